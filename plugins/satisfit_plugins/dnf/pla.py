"""Berkeley PLA files, the format of espresso. The formula is the ON-set of one output."""

import os
import re
from urllib.parse import quote, unquote

import numpy as np

from satisfit import Formula, SatisfitError, Space
from satisfit.engines.textfiles import TextFile
from satisfit_plugins.dnf.encoding import as_dnf
from satisfit_plugins.dnf.formula import DNF

_MOST_CELLS = 1 << 30
_SIZES = (".i", ".o", ".p")
_TYPES_WITH_ON_SET = ("f", "fd", "fr", "fdr")


class _Pla(TextFile):
    """The `keywords`, each with its line and its values, and the `cubes`, each as one word."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self.keywords: dict[str, tuple[int, list[str]]] = {}
        self.cubes: list[str] = []
        cube, first_line, ended = "", 0, False
        for first, *words in map(str.split, self.lines(comment=r"(?<!\S)#.*")):
            if ended:
                raise self.error(f"{first[:20]!r} follows the end mark .e. Keep one PLA per file.")
            if first.lower() in (".e", ".end"):
                ended = True
            elif first.startswith("."):
                self._add_keyword(first.lower(), words)
            elif not self.keywords.keys() >= {".i", ".o"}:
                raise self.error(f"{first[:20]!r} comes before .i and .o. Start with '.i INPUTS' and '.o 1'.")
            else:
                # A long cube may continue on the next lines.
                first_line = first_line if cube else self.line
                cube += "".join([first, *words]).replace("|", "")
                if len(cube) >= self.size(".i") + self.size(".o"):
                    self._add_cube(cube, first_line)
                    cube = ""
        if cube:
            self._add_cube(cube, first_line)
        if not self.keywords.keys() >= {".i", ".o"}:
            raise self.error("no .i and .o lines. A PLA starts with '.i INPUTS' and '.o OUTPUTS'.")
        if ".p" in self.keywords and self.size(".p") != len(self.cubes):
            found = f".p promises {self.size('.p')} cubes, but the file has {len(self.cubes)}"
            raise self.error(f"{found}. If it is complete, correct or remove .p.", self.keywords[".p"][0])

    def _add_keyword(self, keyword: str, values: list[str]) -> None:
        if keyword not in (*_SIZES, ".ilb", ".ob", ".type"):
            raise self.error(f"{keyword[:20]!r} is not supported. Use only .i .o .p .ilb .ob .type and .e.")
        if keyword in self.keywords:
            raise self.error(f"a second {keyword}. Keep one.")
        value, least = " ".join(values), int(keyword == ".o")
        if keyword in _SIZES and not (re.fullmatch("[0-9]{1,8}", value) and int(value) >= least):
            raise self.error(f"{keyword} needs a whole number from {least} to 99999999, not {value[:20]!r}.")
        if keyword == ".type" and value.lower() not in _TYPES_WITH_ON_SET:
            raise self.error(f".type {value[:20]!r} lists no ON-set. Convert it to type f, fd, fr or fdr.")
        self.keywords[keyword] = self.line, values

    def _add_cube(self, cube: str, line: int) -> None:
        n, outputs = self.size(".i"), self.size(".o")
        if wrong := re.search("[^-012xX]", cube[:n]) or re.search("[^-01234~]", cube[n:]):
            raise self.error(f"{wrong[0]!r} in a cube. Inputs are 0, 1 or -, and outputs 0, 1, - or ~.", line)
        if len(cube) != n + outputs:
            wanted = f"{n} inputs and {outputs} outputs"
            raise self.error(f"this cube does not have {wanted}, as .i and .o say.", line)
        self.cubes.append(cube)

    def size(self, keyword: str) -> int:
        return int(self.keywords[keyword][1][0])

    def labels(self, keyword: str, sized_by: str) -> list[str]:
        if keyword not in self.keywords:
            return []
        line, words = self.keywords[keyword]
        labels, size = [self.checked_name(unquote(word), line) for word in words], self.size(sized_by)
        if not len(set(labels)) == len(labels) == size:
            found = f"{keyword} has {len(labels)} names, {len(set(labels))} of them distinct"
            raise self.error(f"{found}, but {sized_by} is {size}. Give each its own name.", line)
        return labels

    def output(self, name: str) -> int:
        """The place of the output with that name or number. The only one needs neither."""
        count, labels = self.size(".o"), self.labels(".ob", ".o")
        if name in labels:
            return labels.index(name)
        if re.fullmatch("[0-9]{1,8}", name) and 1 <= int(name) <= count:
            return int(name) - 1
        if count == 1 and not name:
            return 0
        problem = f"has no output {name!r}" if name else f"has {count} outputs"
        choices = ", ".join(map(repr, labels)) or f"a number from 1 to {count}"
        raise SatisfitError(f"{self.path} {problem}. Say which one with --set pla.output=NAME: {choices}.")


def read_pla(path: str | os.PathLike[str], output: str = "") -> Formula:
    """Read the rows for which an output is 1. `output` is its `.ob` name, or its number from 1."""
    pla = _Pla(path)
    n, names = pla.size(".i"), pla.labels(".ilb", ".i")
    cells = np.frombuffer("".join(pla.cubes).encode(), np.uint8).reshape(-1, n + pla.size(".o"))
    chosen = cells[:, n + pla.output(str(output))]
    inputs = cells[(chosen == ord("1")) | (chosen == ord("4")), :n]
    read = (inputs == ord("0")) | (inputs == ord("1"))
    literals = 2 * np.nonzero(read)[1] + (inputs[read] == ord("1"))
    return Formula(DNF.from_literals(n, read.sum(axis=1), literals), Space(n), tuple(names) or None)


def write_pla(formula: Formula) -> str:
    """Write a one-output PLA. Characters that would break a name become `%20` and the like."""
    if formula.space.weights:
        raise SatisfitError("a PLA cannot hold variable weights. Export the formula as .dnf instead.")
    g = as_dnf(formula)
    if g.size * g.n > _MOST_CELLS:
        raise SatisfitError(f"as a PLA the formula takes {g.size * g.n:,} bytes. Export it as .dnf instead.")
    cells = np.full((g.size, g.n + 3), ord("-"), np.uint8)
    cells[g.owners, g.literals >> 1] = ord("0") + (g.literals & 1)
    cells[:, g.n :] = list(b" 1\n")
    labels = f".ilb {' '.join(map(_label, formula.names))}\n" if formula.names else ""
    return f".i {g.n}\n.o 1\n{labels}.p {g.size}\n{cells.tobytes().decode()}.e\n"


def _label(name: str) -> str:
    if not name:
        raise SatisfitError("a PLA cannot hold a column with an empty name. Name it, or export as .dnf.")
    return "".join(quote(char) if char in " #%\\" or not char.isprintable() else char for char in name)
