"""The truth about small spaces, found by listing their rows, and the tools that every check shares."""

from fractions import Fraction

import numpy as np

from satisfit.base.arrays import Bits, Floats, Rng
from satisfit.base.errors import TooHardError
from satisfit.data.names import Names
from satisfit.data.space import Space
from satisfit.rules.concept import Concept

MAX_ROWS = 1 << 20
GIVE_A_TABLE = "With --data FILE, or `tables`, give rows"


class CheckError(AssertionError):
    """A part broke its definition. The message gives the input, what was promised and what was found."""


class UntestedError(CheckError):
    """A check found nothing to try a part on. The message says what to give it."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise CheckError(message)


def small_space(n: int, trait: str | None = None) -> Space:
    """The cube on `n` bits, at least 8; or one with two `categorical` columns or three `weighted` bits."""
    if trait == "categorical":
        return Space(n, groups=(range(1, 4), range(n - 4, n)))
    if trait == "weighted":
        return Space(n, weights={0: Fraction(1, 5), 4: Fraction(2, 3), n - 1: Fraction(7, 10)})
    return Space.cube(n)


def listed(space: Space) -> tuple[Bits, Floats]:
    """Every row, and its own share of the space."""
    if space.size > MAX_ROWS:
        raise TooHardError(
            f"the checks list every row, at most {MAX_ROWS:,}. Use a smaller n than {space.n}."
        )
    rows = space.enumerate()
    return rows, np.exp(space.log_measure(rows))


def uniform_on(concept: Concept, space: Space) -> tuple[Bits, Floats]:
    """The rows that satisfy `concept`, and the probability of each under the uniform distribution on them."""
    rows, shares = listed(space)
    valid = concept(rows)
    return rows[valid], shares[valid] / shares[valid].sum()


def true_share(concept: Concept, space: Space) -> Fraction:
    """The exact share of `space` that satisfies `concept`."""
    rows, _ = uniform_on(concept, space)
    if not space.weights:
        return Fraction(len(rows), space.size)
    bits = list(space.weights)
    patterns, counts = np.unique(rows[:, bits], axis=0, return_counts=True)
    weighted = sum(
        space.share(dict(zip(bits, pattern, strict=True))) * count
        for pattern, count in zip(patterns.tolist(), counts.tolist(), strict=True)
    )
    return weighted * Fraction(1 << len(bits), space.size)


def draw_from(concept: Concept, space: Space, count: int, rng: Rng) -> Bits:
    """Exactly uniform draws that rely on no generator."""
    rows, chances = uniform_on(concept, space)
    return rows[rng.choice(len(rows), count, p=chances)]


def spell(row: Bits) -> str:
    return "".join(map(str, row.tolist()))


def quote(concept: Concept, space: Space) -> str:
    """The concept and its space on one short line, for a message."""
    text = "; ".join(line.strip() for line in concept.describe(Names.plain(space)).splitlines())
    where = f"{space.n} bits" + "".join(f", {trait}" for trait in sorted(space.traits))
    return f"[{text if len(text) <= 120 else text[:117] + '...'}] ({where})"
