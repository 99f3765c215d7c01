"""The grammar of a rule, and the tree of its words. What the words mean is left to `meaning`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from satisfit.base.errors import SatisfitError
from satisfit.base.text import printable

MOST_DEPTH = 50
"""Each level takes up to about ten of Python's 1,000 frames when a rule is read, written or exported."""

# A keyword counts only where the grammar expects one, so `day`, `all` and `or` can be names and values.
_GRAMMAR = r"""
?start: whole _END? | STANDING whole _END? -> standing
?whole: rule | rule _WHERE part (_COMMA part)* -> where
part: PART _DEFINED rule
?rule: implication | implication _IFF implication -> iff | implication _XOR implication -> xor
?implication: any
    | any _REQUIRES implication -> requires
    | _IF any _COMMA? _THEN implication -> requires
    | any _EXCLUDES any -> excludes
?any: all (_OR all)*
?all: negation (_AND negation)*
?negation: test | _NOT negation -> not
?test: sum
    | sum (SIGN sum)+ [_WITHIN sum] -> compare
    | sum _IS [DENIAL] sum -> is
    | sum _IS? [DENIAL] _IN atom [CASELESS] -> in
    | sum _IS? [DENIAL] _BETWEEN sum _AND sum -> between
    | sum _IS [DENIAL] _MULTIPLE sum -> multiple
    | sum _MATCHES TEXT -> matches
    | sum _MISMATCHES TEXT -> mismatches
    | sum _DIFFERS sum -> differs
    | sum _DETERMINES atom _AS atom -> determines
    | sum _DETERMINES atom -> fixes
    | QUANTITY (NUMBER | WORD) _OF atom -> quantity
    | PARITY atom -> parity
    | _DIFFERENT atom -> different
?sum: product (PLUS product)*
?product: signed | product TIMES signed
?signed: atom | PLUS signed | NUMBER (WORD | NAME) -> scaled
?atom: PART | WORD | NAME | TEXT | NUMBER | MOMENT | list | WORD "(" items ")" -> call
list: "(" items ")" | "{" items "}" | "[" items "]" -> brackets
items: (RUN* rule (_COMMA RUN* rule)* _COMMA?)?

_IFF.5: /<=+>|<-+>|⇔|↔|iff\b|exactly\s+(when|if)\b|if\s+and\s+only\s+if\b/i
_XOR.4: /xor\b/i
_REQUIRES.4: /=+>|->|⇒|→|(requires?|implies)\b|only\s+if\b/i
_EXCLUDES.4: /excludes\b/i
_IF.4: /if\b/i
_THEN.4: /then\b/i
_OR.4: /or\b|\|\|?|∨/i
_AND.4: /and\b|&&?|∧/i
_NOT.3: /not\b|!(?!=)|~|¬/i
DENIAL.4: /not\b/i
_IS.4: /(is|are)\b/i
_IN.4: /in\b(?=\s*[(\[{])|one\s+of\b|∈/i
CASELESS.5: /ignoring\s+case\b/i
_BETWEEN.4: /between\b/i
_WITHIN.4: /within\b|±/i
_MULTIPLE.4: /(a\s+)?multiple\s+of\b|divisible\s+by\b/i
_DIFFERS.4: /differs\s+from\b/i
_MATCHES.4: /matches\b/i
_MISMATCHES.5: /does\s+not\s+match\b/i
STANDING.6: /(law|window|tendency)\s*:/i
_DETERMINES.4: /determines?\b/i
_AS.4: /as\b/i
_OF.4: /of\b/i
QUANTITY.4: /(exactly|at\s+most|at\s+least|(fewer|less|more)\s+than)(?=\s+([0-9]+|one|two|three)\s+of\b)/i
PARITY.4: /(an\s+)?(odd|even)\s+number\s+of\b/i
_DIFFERENT.4: /all[\s_-]*different(?=\s*[(\[{])/i
SIGN.2: /<=|=<|>=|<>|!=|==?|<|>|≤|≥|≠/
PLUS: /[-+−]/
TIMES.2: /[*\/%×·]|mod\b/i
MOMENT.3: /[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9:.]*[0-9](Z|[-+][0-9]{2}:[0-9]{2})?)?/
    | /[0-9]{4}-(0[1-9]|1[0-2])\b(?!-[0-9]|\.)/
    | /[0-9]{1,2}:[0-9:.]*[0-9]/
NUMBER: /[$€£¥]?([0-9]+(_[0-9]+)*(\.[0-9]+)*\.?|\.[0-9]+)(e[-+]?[0-9]+)?(%(?=\s*([,;)#]|$)))?/i
WORD: /[^\W\d]\w*(\.\w+)*/
NAME: /`([^`\\]|\\.)*`/
TEXT: /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|“[^”]*”|‘[^’]*’/
PART: /@\w+/
_WHERE.4: /where(?=\s+@)/i
_DEFINED.6: ":="
_COMMA: ","
_END: ";"
COMMENT.9: /(#|(--|\/\/)\s).*|\[(in every row kept; )?(weak: )?evidence [0-9,]+\]/
%ignore COMMENT
%ignore /\s+/
"""
# The parser takes 20 microseconds a word, so a run of plain values or rows in a long table is one token.
_CELLS = {
    "TEXT": r'"(?:[^"\\]|\\.)*+"',
    "MOMENT": r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2})?",
    "NUMBER": r"-?[0-9]+(?:\.[0-9]+)?",
    "WORD": r"[^\W\d]\w*+",
}
_CELL = f"(?:{'|'.join(_CELLS.values())})"
_ITEM = rf"{_CELL}|\({_CELL}(?:, ?{_CELL})*+\)"
_RUN = rf"RUN.8: /(?:(?:{_ITEM}), ?){{30,1000}}(?=\s*[^\s)\]}}])/"
_KINDS = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _CELLS.items()))
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}|[nrt\\\"'`])")


class Node(NamedTuple):
    """`kind` is a rule of the grammar or, in capitals, a token. `text` is the node as it was typed."""

    kind: str
    text: str
    parts: tuple["Node", ...] = ()

    @property
    def content(self) -> str:
        """The text without its quotes and escapes."""
        if self.kind not in ("NAME", "TEXT"):
            return self.text
        return _ESCAPE.sub(_unescaped, self.text[1:-1]) if "\\" in self.text else self.text[1:-1]


ABSENT = Node("", "")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[1:] else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(_GRAMMAR + _RUN, parser="lalr", propagate_positions=True)


def tree_of(text: str) -> Node:
    from lark import UnexpectedInput

    try:
        return _node(_parser().parse(text), text, 0)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        raise SatisfitError(_complaint(text, len(text) if ended else error.pos_in_stream or 0)) from None


def _node(tree: Any, text: str, depth: int) -> Node:
    if tree is None:
        return ABSENT
    if isinstance(tree, str):
        return Node(tree.type, str(tree))  # type: ignore[attr-defined]
    if depth > MOST_DEPTH:
        raise SatisfitError(f"it is nested over {MOST_DEPTH} deep. Split it into simpler rules.")
    children = tree.children
    if tree.data in ("list", "brackets", "call"):
        children = [*children[:-1], *children[-1].children]
    parts: list[Node] = []
    for child in children:
        parts += _run(child) if getattr(child, "type", "") == "RUN" else [_node(child, text, depth + 1)]
    return Node(str(tree.data), text[tree.meta.start_pos : tree.meta.end_pos], tuple(parts))


def _run(text: str) -> Iterator[Node]:
    for item in re.findall(_ITEM, text):
        cells = tuple([Node(str(cell.lastgroup), cell[0]) for cell in _KINDS.finditer(item)])
        yield Node("list", item, cells) if item.startswith("(") else cells[0]


def _complaint(text: str, at: int) -> str:
    before, rest = text[:at].strip(), text[at:].strip()
    if not rest:
        if sum(map(text.count, "([{")) > sum(map(text.count, ")]}")):
            return "a bracket is never closed. Close it; a rule takes one line."
        return "the rule ends too soon. Complete it, as in: low + high <= 50"
    if rest[0] in "\"'`":
        fix = "Close each quote, and put an operator between two values"
    elif rest[0] in ")]}":
        fix = "Check the brackets"
    elif re.fullmatch(r"[0-9],[0-9]", before[-1:] + rest[:2]):
        fix = "Write a number with a decimal point and no separators, as in 1250.50"
    elif re.search(r"(?i)\bmatch(es)?$", before):
        fix = 'Put the pattern in quotes, as in: code matches "[A-Z]{2}-[0-9]+"'
    elif rest[0] == ":":
        fix = "Only law, window or tendency comes before a colon"
    elif rest[0] == ",":
        fix = "Join conditions with 'and', or give each a line"
    else:
        fix = 'Put a name with spaces or signs in `backticks`, and such a value in "quotes"'
    place = f"after '{printable(before[-30:])}'" if before else "at the start"
    return f"'{printable(rest[:30])}' was not expected {place}. {fix}."
