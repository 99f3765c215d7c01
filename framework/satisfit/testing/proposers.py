"""Proposers, run by the search for constraints on small tables with and without constraints."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from satisfit.base.arrays import Rng
from satisfit.conditions import Constraint, columns_of, holds, is_check, is_discrete, lower, parse, to_text
from satisfit.data.schema import BLANK, Column, Schema
from satisfit.data.table import Table
from satisfit.engines.growing import grow
from satisfit.expression import evaluate
from satisfit.rules.policy import SHORT_LIST
from satisfit.rules.proposers import Contrast, Proposer, Reference, Revision
from satisfit.testing.codec import plain_json
from satisfit.testing.enumeration import GIVE_A_TABLE, UntestedError, require
from satisfit.testing.randomness import require_seeded

_ROWS, _PEOPLE = 1000, 60
_MOST_BROKEN = 0.1
"""Twice the share of exceptions that any rule may have. An offer that more rows break is a mistake."""
_MARGIN = 12.0
"""Honest lengths let a constraint on independent columns gain this much more about once in e**12 runs."""


def check_proposer(proposer: Proposer, tables: Sequence[Table] = (), *, seed: int = 0) -> str:
    """Check that offers are sound, seeded and true of the rows, and that none is false or lists records.

    The proposer is run under each reference, on tables with common kinds of constraint and on `tables`,
    which should hold its own kind. If it offers nothing on any of them, that is an `UntestedError`.
    """
    rng = np.random.default_rng(seed)
    offers = 0
    trials: list[tuple[str, Table, Reference]] = [
        ("a table with several constraints", _planted(rng), "uniform"),
        ("a skewed table", _planted(rng, skewed=True), "density"),
        ("a table with numbers, dates and blanks", _everyday(rng), "independent"),
        ("a table with keys and text", _keyed(rng), "independent"),
        ("a table of digits", _digits(rng), "uniform"),
    ]
    for table in tables:
        bits = table.schema.discrete == table.schema.columns and not table.schema.large
        trials += [(table.source, table, "uniform" if bits else "independent")]
    for name, table, reference in trials:
        run = partial(_offers, proposer, table, reference, f"on {name} the proposer")
        offers += len(set(require_seeded(run, f"on {name} the proposer", "offers", seed)[0]))

    on = "on independent columns of numbers the proposer"
    for false in _offers(proposer, _numbers(rng), "independent", on, rng)[1]:
        require(False, f"{on} has `{false.text()}` kept. Its length must pay for all it might have said.")
    references: tuple[Reference, ...] = ("uniform", "independent")
    for reference in references:
        on = f"on independent columns, under the reference '{reference}', the proposer"
        for false in _offers(proposer, _noise(rng), reference, on, rng)[1]:
            require(False, f"{on} has `{false.text()}` kept. Its length must pay for all it might have said.")
        on = f"on {_PEOPLE} people who are each listed often, the proposer"
        stored = " ".join(
            to_text(c.condition) for c in _offers(proposer, _people(rng), reference, on, rng)[1]
        )
        named = sum(f"person{number:02}" in stored for number in range(_PEOPLE))
        require(named <= SHORT_LIST, f"{on} lists {named} of them. That needs `contrast.keep_records`.")
    if not offers:
        raise UntestedError(
            f"it offers nothing on {len(trials)} tables. {GIVE_A_TABLE} that hold its constraint."
        )
    return f"{offers} sound offers on {len(trials)} tables; nothing kept on independent columns"


def _offers(
    proposer: Proposer, table: Table, reference: Reference, on: str, rng: Rng
) -> tuple[list[Constraint], list[Constraint]]:
    """The constraints that are offered, and those that are kept."""
    offered: list[Constraint] = []
    errors: list[Exception] = []

    def examined(contrast: Contrast) -> list[Constraint | Revision]:
        try:
            return list(_examine(proposer, replace(contrast, source=table), on, offered))
        except Exception as error:  # The search would only warn of it.
            errors.append(error)
            return []

    def draw(constraints: Sequence[Constraint], count: int) -> Table:
        size = count * (8 if constraints else 1)
        if reference == "uniform":
            drawn = Table.from_bits(table.schema, table.schema.space.draw(size, rng))
        else:
            codes, numbers = (_resampled(cells, table, size, rng) for cells in (table.codes, table.numbers))
            drawn = Table.of(table.schema, codes, numbers)
        for constraint in constraints:
            drawn = drawn[holds(constraint.condition, drawn)]
        return drawn[:count]

    rows = table.distinct()
    kept = grow(
        rows, {"checked": examined}, draw, reference=reference, rng=rng, margin=_MARGIN, rounds=2, redraws=0
    )
    if errors:
        raise errors[0]
    return offered, [constraint for constraint in kept if len(columns_of(constraint.condition)) > 1]


def _resampled(cells: np.ndarray, table: Table, count: int, rng: Rng) -> np.ndarray:
    chosen = rng.choice(len(table), (count, cells.shape[1]), p=table.weights / table.total)
    return np.take_along_axis(cells, chosen, axis=0)


def _examine(
    proposer: Proposer, contrast: Contrast, on: str, offered: list[Constraint]
) -> Iterator[Constraint | Revision]:
    def cells() -> list[bytes]:
        return [t.keys().tobytes() + t.weights.tobytes() for t in (contrast.rows, contrast.draws)]

    before = cells()
    for offer in proposer(contrast):
        revision = offer if isinstance(offer, Revision) else Revision((offer,))
        for new in revision.new:
            require(isinstance(new, Constraint), f"{on} yields {new!r}. Yield a Constraint or a Revision.")
            _check_constraint(new, contrast, f"{on} offers `{new.text()}`,")
            offered.append(new)
        stated = {constraint.condition for constraint in contrast.constraints}
        require(
            all(old.condition in stated for old in revision.old),
            f"{on} revises a constraint that is not among `contrast.constraints`",
        )
        if not any(is_check(new.condition, contrast.schema) for new in revision.new):
            yield offer
    require(cells() == before, f"{on} changes the rows or the draws, which other proposers share")


def _check_constraint(constraint: Constraint, contrast: Contrast, on: str) -> None:
    schema, rows, condition = contrast.schema, contrast.rows, constraint.condition
    names = {column.name for column in schema.columns}
    require(names.issuperset(columns_of(condition)), f"{on} which names a column that the table lacks")
    require(0 <= constraint.length < math.inf, f"{on} of length {constraint.length}. Give 0 or more nats.")
    # Draws have no keys or text, and distinct rows have no repeats.
    rows, draws = (contrast.table,) * 2 if is_check(condition, schema) else (rows, contrast.draws[:2000])
    broken = rows.weights[~holds(condition, rows)].sum() / rows.total
    require(broken <= _MOST_BROKEN, f"{on} which {broken:.0%} of the rows break")
    truth = holds(condition, draws)
    forms = {
        "saved and loaded": Constraint.from_json(json.loads(plain_json(constraint.to_json(), on))).condition,
        "written as a rule and read": parse(to_text(condition, schema), schema),
    }
    for form, again in forms.items():
        require(np.array_equal(holds(again, draws), truth), f"{on} which changes its meaning when {form}")
    if contrast.reference != "independent" and is_discrete(condition, schema):
        same = np.array_equal(evaluate(lower(condition, schema), draws.bits()), truth)
        require(same, f"{on} which changes its meaning when it is turned into bits")


def _labels(name: str, stem: str, count: int) -> Column:
    return Column(name, "categorical", tuple(f"{stem}{number:02}" for number in range(count)))


def _noise(rng: Rng, count: int = _ROWS) -> Table:
    """Booleans, labels and small integers."""
    columns = [Column(f"x{at}") for at in range(10)] + [_labels(f"c{at}", "v", 4) for at in range(4)]
    columns += [Column(f"n{at}", "categorical", tuple("123456")) for at in range(3)]
    sizes = [len(column.levels) for column in columns]
    return Table.of(Schema(tuple(columns)), rng.integers(0, sizes, (count, len(sizes)), np.int16))


def _numbers(rng: Rng) -> Table:
    columns = (*(Column(f"r{at}", "real", (), decimals=2) for at in range(4)), Column("whole", "integer", ()))
    numbers = np.column_stack(
        [rng.uniform(0, [1, 5, 5, 100], (_ROWS, 4)).round(2), rng.integers(1, 200, _ROWS)]
    )
    return Table.of(Schema(columns), np.empty((_ROWS, 0), np.int16), numbers)


def _keyed(rng: Rng) -> Table:
    columns = (Column("ticket", "key", (), spelling="T-[0-9]", fresh=(10**6, 1, 0)), Column("paid"))
    tickets = np.array([f"T-{number}" for number in 10**5 + rng.permutation(10**5)[:_ROWS]], object)
    table = Table.of(Schema(columns), rng.integers(0, 2, (_ROWS, 1), np.int16))
    return replace(table, texts={"ticket": tickets})


def _digits(rng: Rng) -> Table:
    """The last is a check digit, as in a barcode."""
    digits = rng.integers(0, 10, (_ROWS, 4), np.int16)
    digits[:, 3] = -(digits[:, :3] @ [3, 1, 3]) % 10
    columns = tuple(Column(f"d{at}", "categorical", tuple("0123456789")) for at in range(4))
    return Table.of(Schema(columns), digits)


def _planted(rng: Rng, skewed: bool = False) -> Table:
    table = _noise(rng, 100 * _ROWS)
    x, c, n = np.split(table.codes, [10, 14], axis=1)
    x[:, 9] = x[:, 7] ^ x[:, 8]
    c[:, 3] = c[:, 2] // 2
    valid = (x[:, :6].sum(axis=1) <= 3) & (x[:, 6] <= x[:, 7]) & (c[:, 0] != c[:, 1]) & (n.sum(axis=1) == 7)
    valid &= (c[:, 0] + c[:, 2]) % 4 != 1
    if skewed:
        valid &= rng.random(len(table)) < 0.7 ** (x[:, 0] + c[:, 0])
    return table[valid][:_ROWS]


def _everyday(rng: Rng) -> Table:
    columns = (
        _labels("shop", "shop", 8),
        _labels("town", "town", 3),
        Column("paid"),
        Column("note", "categorical", ("", "late", 'it\'s "free"')),
        Column("same", "categorical", ("always",)),
        Column("start", "integer", (), unit="day"),
        Column("end", "integer", (), unit="day"),
        Column("nights", "integer", ()),
        Column("price", "real", (), decimals=2),
        Column("tip", "real", (), decimals=2, blanks=True),
    )
    shop, paid, note = rng.integers(0, [[8], [2], [3]], (3, _ROWS))
    start, nights = rng.integers(19_000, 19_700, _ROWS), rng.geometric(0.1, _ROWS)
    tip = np.where(paid, rng.integers(0, 40, _ROWS) / 4, BLANK)
    codes = np.column_stack([shop, shop % 3, paid, note, 0 * shop]).astype(np.int16)
    numbers = np.column_stack([start, start + nights, nights, 12.5 * nights, tip])
    return Table.of(Schema(columns), codes, numbers)


def _people(rng: Rng) -> Table:
    columns = (_labels("name", "person", _PEOPLE), _labels("city", "city", 9), _labels("illness", "ill", 7))
    people = np.column_stack([np.arange(_PEOPLE), *(rng.permutation(_PEOPLE) % size for size in (9, 7))])
    return Table.of(Schema(columns), np.repeat(people, 10, axis=0).astype(np.int16))
