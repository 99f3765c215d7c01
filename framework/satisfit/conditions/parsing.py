"""Rules from text. They are parsed, and never run as code."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, read_text
from satisfit.conditions import nodes as n
from satisfit.conditions.constraint import Constraint, Standing
from satisfit.conditions.meaning import Meaning
from satisfit.conditions.syntax import Node, tree_of
from satisfit.conditions.vocabulary import Vocabulary, shown
from satisfit.data.schema import Schema
from satisfit.plugin.registry import Registry

MOST_CHARACTERS = 20_000_000
"""Room for a table of several 100,000 rows. It keeps a data file, given by mistake, from being parsed."""
_NO_RULE = re.compile(r"\s*((#|--|//).*)?")


def parse(
    text: str,
    schema: Schema,
    source: str = "",
    *,
    open_columns: bool = False,
    registry: Registry | None = None,
) -> n.Condition:
    """The condition that one rule states. An error starts with `source`, such as `--given`, and the rule.

    A value that its column lacks is taken for a slip, unless the columns are open to new values. Named
    functions are those of the `registry`, by default of the installed plugins.
    """
    with _at(f"{source} {shown(text)}".lstrip()):
        _require_short(len(text))
        return Meaning(Vocabulary(schema, open_columns, registry), len(text)).rule(tree_of(text))


def is_rules_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".rules")


def read_rules(path: StrPath, schema: Schema, registry: Registry | None = None) -> list[Constraint]:
    """The rules of a `.rules` file, one to a line."""
    return RulesFile(path).constraints(schema, registry=registry)


class RulesFile:
    """A file's rules, before they are matched with any table's columns."""

    def __init__(self, path: StrPath) -> None:
        self.path = path
        self.trees: dict[int, Node] = {}
        """By its line, each rule without the word for its standing."""
        self.standings: dict[int, Standing] = {}
        with _at(str(path)):
            _require_short(os.path.getsize(path) if os.path.isfile(path) else 0)
        for line, text in enumerate(read_text(path).split("\n"), 1):
            if not _NO_RULE.fullmatch(text):
                with _at(f"{path}, line {line}"):
                    tree = tree_of(text)
                word, tree = (tree.parts[0].text, tree.parts[1]) if tree.kind == "standing" else ("law", tree)
                self.trees[line], self.standings[line] = tree, cast(Standing, word.rstrip(": \t").lower())

    def declarations(self) -> Iterator[tuple[Node, list[str], bool]]:
        """Of each rule `column in (...)`: the column, its values, and whether it ends `ignoring case`."""
        for tree in self.trees.values():
            if tree.kind == "in" and not tree.parts[1].text:
                subject, _, listed, caseless = tree.parts
                yield subject, [value.content for value in listed.parts], bool(caseless.text)

    def constraints(
        self, schema: Schema, *, open_columns: bool = False, registry: Registry | None = None
    ) -> list[Constraint]:
        """A rule `column in (...)` declares its values, so the file fits a table that lacks some of them."""
        words = Vocabulary(schema, open_columns, registry)
        for subject, values, _ in self.declarations():
            if column := words.find(subject):
                words.declared.setdefault(column.name, set()).update(values)
        found = []
        for line, tree in self.trees.items():
            with _at(f"{self.path}, line {line}"):
                condition = Meaning(words, len(tree.text)).rule(tree)
            found.append(Constraint(condition, standing=self.standings[line]))
            while words.doubts:
                warnings.warn(f"{self.path}, line {line}: {words.doubts.pop()}", stacklevel=2)
        return found


def _require_short(length: int) -> None:
    if length > MOST_CHARACTERS:
        raise SatisfitError(f"rules take at most {MOST_CHARACTERS:,} bytes. Use a model or a formula file.")


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except SatisfitError as error:
        raise SatisfitError(f"{place}: {error}") from None
