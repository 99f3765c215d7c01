"""The DNF concept, held as sparse arrays, and random targets."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from satisfit import Bits, Bools, Concept, Fixed, Floats, Ints, Names, Rng, SatisfitError, batches, log_choose
from satisfit.engines.bits import CACHE_WORDS, FULL, Words, literal_table, pack, satisfied, spans, unpack
from satisfit.expression import And, Expression, Literal, Or

_LARGEST_PRODUCT = 2_000
_NAMED_FAULTS = 4


@dataclass(frozen=True, eq=False)
class DNF(Concept):
    """An OR of terms. No terms is false everywhere; the empty term is true everywhere.

    Term t is `literals[starts[t] : starts[t + 1]]`, in ascending order with no bit twice. The literal
    "bit has value" is the number `2 * bit + value`.
    """

    kind: ClassVar[str] = "dnf"

    n: int
    starts: Ints
    literals: Ints

    @classmethod
    def from_literals(cls, n: int, widths: ArrayLike, literals: ArrayLike) -> Self:
        """Build from each term's width and all the literals in a row, in any order within a term.

        Repeated literals count once, and contradictory terms are dropped.
        """
        widths, literals = np.asarray(widths, np.int64), np.asarray(literals, np.int64)
        if len(literals) and not 0 <= literals.min() <= literals.max() < 2 * n:
            raise ValueError(f"a term names a bit outside the formula's {n}")
        offsets = np.repeat(np.arange(len(widths)) * (2 * n), widths)
        keys = offsets + literals
        keys.sort()
        clashes = np.flatnonzero(keys[1:] >> 1 == keys[:-1] >> 1)
        if len(clashes):
            possible = np.ones(len(widths), bool)
            possible[keys[clashes[keys[clashes] != keys[clashes + 1]]] // (2 * n)] = False
            kept = np.repeat(possible, widths)
            kept[clashes] = False
            keys, offsets = keys[kept], offsets[kept]
            widths = np.bincount(offsets // (2 * n), minlength=len(widths))[possible]
        keys -= offsets
        return cls(n, _starts(widths), keys)

    @classmethod
    def from_terms(cls, n: int, terms: Iterable[Fixed]) -> Self:
        """Build from terms given as bit -> value, kept in their order."""
        terms = list(terms)
        literals = [2 * int(bit) + bool(value) for term in terms for bit, value in term.items()]
        return cls.from_literals(n, [len(term) for term in terms], literals)

    @cached_property
    def terms(self) -> tuple[dict[int, int], ...]:
        """Each term as bit -> value."""
        pairs = list(zip((self.literals >> 1).tolist(), (self.literals & 1).tolist(), strict=True))
        return tuple(dict(pairs[start:stop]) for start, stop in pairwise(self.starts.tolist()))

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def size(self) -> int:
        """The number of terms, the paper's s."""
        return len(self.starts) - 1

    @property
    def owners(self) -> Ints:
        """The term that each literal belongs to."""
        return np.repeat(np.arange(self.size), self.widths)

    def signed_terms(self) -> list[list[int]]:
        """Each term as DIMACS writes it: `v` or `-v`, counting from 1."""
        signed = (((self.literals >> 1) + 1) * (2 * (self.literals & 1) - 1)).tolist()
        return [signed[start:stop] for start, stop in pairwise(self.starts.tolist())]

    @classmethod
    def from_signed(cls, n: int, widths: ArrayLike, signed: Ints) -> Self:
        """`from_literals` for literals as DIMACS writes them."""
        return cls.from_literals(n, widths, 2 * (np.abs(signed) - 1) + (signed > 0))

    def select(self, terms: Ints | Bools | Sequence[int]) -> Self:
        """The DNF of some of the terms, chosen by index or by mask."""
        widths = self.widths[terms]
        return type(self)(self.n, _starts(widths), self.literals[spans(self.starts[:-1][terms], widths)])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DNF) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[int, bytes, bytes]:
        return self.n, self.starts.tobytes(), self.literals.tobytes()

    def __call__(self, rows: Bits) -> Bools:
        held = np.zeros(len(rows), bool)
        for batch, _, hits in self._blocks(rows):
            held[batch] |= unpack(np.bitwise_or.reduce(hits), batch.stop - batch.start).view(bool)
        return held

    def matches(self, rows: Bits) -> Bools:
        """An `(m, size)` array that says which terms each row satisfies."""
        held = np.empty((self.size, len(rows)), bool)
        for batch, terms, hits in self._blocks(rows):
            held[terms, batch] = unpack(hits, batch.stop - batch.start)
        return held.T

    def masses(self, rows: Bits, weights: Floats) -> Floats:
        """For each term, the total weight of the rows that satisfy it."""
        parts = (weights[batch] @ self.matches(rows[batch]) for batch in batches(len(rows), self.size))
        return sum(parts, np.zeros(self.size))

    def _blocks(self, rows: Bits) -> Iterator[tuple[slice, slice, Words]]:
        for batch in batches(len(rows), self.n, max(1 << 22, 64 * self.n)):
            table = literal_table(pack(rows[batch]))
            for terms in batches(self.size, table.shape[1], CACHE_WORDS):
                starts = self.starts[terms.start : terms.stop + 1]
                lanes = np.full((len(starts) - 1, table.shape[1]), FULL)
                yield batch, terms, satisfied(table, self.literals, starts, lanes)

    def restrict(self, fixed: Fixed) -> "DNF":
        values = np.full(self.n, -1, np.int8)
        values[list(fixed)] = list(fixed.values())
        given, owners = values[self.literals >> 1], self.owners
        possible = np.ones(self.size, bool)
        possible[owners[given == 1 - (self.literals & 1)]] = False
        kept = (given < 0) & possible[owners]
        widths = np.bincount(owners[kept], minlength=self.size)[possible]
        return DNF(self.n, _starts(widths), self.literals[kept])

    def conjoin(self, other: Concept) -> "DNF | None":
        """The product of two DNFs, unless it has thousands of terms."""
        if not isinstance(other, DNF):
            return None
        mine = [frozenset(term) for term in self.signed_terms()]
        product: dict[frozenset[int], None] = {}
        for theirs in map(frozenset, other.signed_terms()):
            if any(term <= theirs for term in mine):
                product[theirs] = None
                continue
            opposite = {-literal for literal in theirs}
            product |= {term | theirs: None for term in mine if opposite.isdisjoint(term)}
            if len(product) > max(_LARGEST_PRODUCT, other.size):
                return None
        signed = np.array([literal for term in product for literal in term], np.int64)
        return DNF.from_signed(self.n, [len(term) for term in product], signed)

    def describe(self, names: Names) -> str:
        if not self.size:
            return "false (no row is valid)"
        lines = [_phrase(term, names) or "true (every row is valid)" for term in self.terms]
        return lines[0] if self.size == 1 else "   " + "\nor ".join(f"({line})" for line in lines)

    def explain(self, rows: Bits, names: Names) -> list[str]:
        """Name the term that each row misses by the fewest literals, and those literals."""
        if not self.size:
            return ["no term: the rule accepts nothing"] * len(rows)
        reasons = []
        for batch in batches(len(rows), len(self.literals)):
            wrong = rows[batch][:, self.literals >> 1] != (self.literals & 1).astype(np.uint8)
            running = np.zeros((len(wrong), len(self.literals) + 1), np.int32)
            np.cumsum(wrong, axis=1, out=running[:, 1:])
            for row, term in zip(rows[batch], np.diff(running[:, self.starts]).argmin(axis=1), strict=True):
                faults = [(bit, value) for bit, value in self.terms[term].items() if row[bit] != value]
                more = f" and {len(faults) - _NAMED_FAULTS} more" if len(faults) > _NAMED_FAULTS else ""
                needs = _phrase(dict(faults[:_NAMED_FAULTS]), names)
                reasons.append(f"no term holds; the nearest, term {term + 1}, needs {needs}{more}")
        return reasons

    def description_length(self) -> float:
        """Each term costs its width, ln C(n, width) for its bits and ln 2 for each sign."""
        return sum(
            terms * (math.log((width + 1) * (width + 2)) + log_choose(self.n, width) + width * math.log(2))
            for width, terms in enumerate(np.bincount(self.widths).tolist())
            if terms
        )

    def expression(self) -> Expression:
        return Or(tuple(And(tuple(Literal(*item) for item in term.items())) for term in self.terms))

    def to_json(self) -> dict[str, Any]:
        return {"n": self.n, "terms": self.signed_terms()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        n, terms = data["n"], data["terms"]
        if type(n) is not int or not 0 <= n < 2**31:
            raise ValueError(f"a DNF's n must be a number of bits, not {n!r}")
        if not isinstance(terms, list) or not all(isinstance(term, list) for term in terms):
            raise TypeError("a DNF's terms must be lists of literals")
        signed = [literal for term in terms for literal in term]
        if not all(type(literal) is int and 0 < abs(literal) <= n for literal in signed):
            raise ValueError(f"a DNF's literals must be whole numbers from 1 to {n}, or their negatives")
        return cls.from_signed(n, [len(term) for term in terms], np.array(signed, np.int64))


def _starts(widths: Ints) -> Ints:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(widths)])


def _phrase(term: Fixed, names: Names) -> str:
    return " and ".join(names.literal(bit, value) for bit, value in term.items())


def random_dnf(
    n: int, *, rng: Rng, terms: int = 5, width: int | str | None = None, variables: int | None = None
) -> DNF:
    """Draw independent terms with random bits and signs.

    `width` is a number or a range such as `"8..14"`, from which each term draws its own; the default is 6,
    or half of a smaller n. With `variables`, all terms share that many random bits, and so overlap more.
    """
    used = n if variables is None else variables
    if terms < 0 or not 0 <= used <= n:
        raise SatisfitError(f"a DNF needs terms >= 0 and variables in 0..{n}; found {terms} and {used}")
    bounds = re.fullmatch(r"(\d+)(?:\.\.(\d+))?", str(min(6, (used + 1) // 2) if width is None else width))
    if not bounds or not int(bounds[1]) <= int(bounds[2] or bounds[1]) <= used:
        raise SatisfitError(
            f"width is {width!r}; give a number or a range such as 8..14, at most the {used} variables"
        )
    widths = rng.integers(int(bounds[1]), int(bounds[2] or bounds[1]) + 1, terms)
    pool = rng.permutation(n)[:used]
    picks = [rng.choice(used, size, replace=False) for size in widths]
    bits = pool[np.concatenate([np.zeros(0, np.int64), *picks])]
    return DNF.from_literals(n, widths, 2 * bits + rng.integers(0, 2, len(bits)))
