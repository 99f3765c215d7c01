"""What the readers of formula files share: lines, errors that name their line, and the layout of DIMACS."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from satisfit.base.arrays import Ints
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, read_text

LITERAL = re.compile(r"[-+]?[0-9]{1,40}")


class TextFile:
    """A file's text. During a loop over its lines, `line` is the current one's number, and afterwards 0."""

    def __init__(self, path: StrPath) -> None:
        self.path, self.line = path, 0
        # Bytes that are not UTF-8 do no harm in a comment. A file from DOS may end with Ctrl-Z.
        self.text = read_text(path, errors="surrogateescape").rstrip("\x1a")

    def lines(self, comment: str = "") -> Iterator[str]:
        """The lines that are not blank once the pattern `comment` is taken out of them, stripped."""
        text = re.sub(comment, "", self.text, flags=re.MULTILINE) if comment else self.text
        return filter(None, self.visit(enumerate(map(str.strip, text.split("\n")), 1)))

    def visit(self, numbered: Iterable[tuple[int, str]]) -> Iterator[str]:
        """A loop over texts that were put aside with the numbers of their lines."""
        for self.line, text in numbered:
            yield text
        self.line = 0

    def error(self, message: str, line: int = 0) -> SatisfitError:
        """An error at that line, or else at the current one, if there is one."""
        line = line or self.line
        return SatisfitError(f"{self.path}, line {line}: {message}" if line else f"{self.path}: {message}")

    def checked_name(self, name: str, line: int = 0) -> str:
        """The name, unless it has bytes that no output could hold."""
        if re.search("[\ud800-\udfff]", name):
            raise self.error(f"the name {name[:40]!a} is not UTF-8 text. Correct it, or save as UTF-8.", line)
        return name


class Dimacs(TextFile):
    """A header, lists of literals that each end with 0, and *statements*, which are all the other lines.

    `kind` and `noun` are "cnf" and "clause", or "dnf" and "term". The pattern `header` has the groups `n` and
    `count`, and n must be among `sizes`.
    """

    def __init__(self, path: StrPath, kind: str, noun: str, header: str, sizes: range) -> None:
        super().__init__(path)
        self.text = re.sub(r"\n[^\S\n]*%[\s0]*\Z", "", self.text)  # SATLIB's files end so.
        lines, wanted = self.lines(), f"'p {kind} VARIABLES {noun.upper()}S'"
        self._noun, self._lists, self._statements = noun, dict[int, str](), dict[int, str]()
        while (text := next(lines, "")).startswith(("c", "C")):
            self._statements[self.line] = text
        if not text:
            raise self.error(f"no {wanted} line. Is it a DIMACS {kind.upper()} file?")
        if not (found := re.fullmatch(header, text, re.IGNORECASE)):
            other = re.match(rf"p\s+(?!{kind})([cd]nf)\b", text.lower())
            fix = f"Name the file .{other[1]}" if other else "Put that line first"
            raise self.error(f"found {text[:40]!r} in place of {wanted}. {fix}.")
        self.header, self.header_line, self.n = found, self.line, int(found["n"])
        if self.n not in sizes:
            raise self.error(f"{self.n:,} variables. Declare between {sizes[0]} and {sizes[-1]:,}.")
        for text in lines:
            (self._lists if text[0] in "-+0123456789" else self._statements)[self.line] = text

    def statements(self) -> Iterator[str]:
        return self.visit(self._statements.items())

    def literals(self, words: list[str]) -> list[int]:
        for word in words:
            if not LITERAL.fullmatch(word):
                raise self.error(f"{word[:40]!r} is not a literal. Write whole numbers, as in '1 -2 0'.")
            if abs(int(word)) > self.n:
                raise self.error(f"literal {word} is beyond the header's {self.n} variables. Correct either.")
        return list(map(int, words))

    def lists(self, others: int = 0) -> tuple[Ints, Ints]:
        """Each list's length, and all their literals. The header also counts `others`, such as XOR lines."""
        numbers = _in_bulk(" ".join(self._lists.values()).encode(errors="replace"), self.n)
        if numbers is None:
            words = map(str.split, self.visit(self._lists.items()))
            numbers = np.array([each for line in words for each in self.literals(line)], np.int64)
        if len(numbers) and numbers[-1]:
            message = f"the last {self._noun} has no closing 0. Add it, unless the file was cut short."
            raise self.error(message, max(self._lists))
        lengths = np.diff(np.flatnonzero(numbers == 0), prepend=-1) - 1
        if (count := len(lengths) + others) != (promised := int(self.header["count"])):
            found = f"the header promises {promised:,} {self._noun}s but the file has {count:,}"
            raise self.error(f"{found}. If the file is complete, correct the header.", self.header_line)
        return lengths, numbers[numbers != 0]


def _in_bulk(data: bytes, n: int) -> Ints | None:
    """The numbers, if all are plain and at most `n` in size. numpy does not check where a minus stands."""
    padded = np.frombuffer(b" " + data + b" ", np.uint8)
    signs = np.flatnonzero(padded == ord("-"))
    misplaced = (padded[signs - 1] > ord(" ")) | (padded[signs + 1] < ord("0"))
    if data.translate(None, b"0123456789- \t") or misplaced.any():
        return None
    numbers = np.fromstring(data, np.int64, sep=" ")
    return numbers if -n <= numbers.min(initial=0) and numbers.max(initial=0) <= n else None
