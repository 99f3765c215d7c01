"""The codec. Whole rows are scored and drawn exactly; partial ones by likelihood weighting, a heuristic."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from satisfit import (
    MISSING,
    Bools,
    Distribution,
    Floats,
    Rng,
    Schema,
    Table,
    TableSampler,
    Uniform,
    batches,
    parallel_map,
    printable,
)
from satisfit_plugins.cascade.counted_trees import TreeStage
from satisfit_plugins.cascade.stage import Stage

_PARTICLES, _FEWEST, _MOST = 65_536, 8, 32_768
"""The tries at unknown cells for one call, and for each of its rows."""
_CHOICES = (32, 256)
"""The least and the most tries from which a completion is chosen."""
_SHARING = 8
"""So many equal rows in a run choose from the same tries."""
_LEAST_ACCEPTANCE = 1 / 100
_BATCH = 200_000
_BLOCK, _SHARED_CELLS = 2048, 40_000
"""The rows that go through the stages together, so that their arrays stay in the cache; and the cells whose
work is worth sharing among the cores."""
_NAMED = 4


@dataclass(frozen=True)
class Cascade(Distribution):
    schema: Schema
    stages: tuple[Stage | TreeStage, ...]
    checkpoint: Any = field(default=None, compare=False)
    """Where the training of each stage stopped. A refit goes on from there; it is not saved."""

    @property
    def kind(self) -> str:
        return "cascade"

    def _unknown(self, table: Table) -> list[Bools]:
        entries = [(stage, table.cells(stage.column.name)) for stage in self.stages]
        return [np.isnan(cells) if stage.column.numeric else cells == MISSING for stage, cells in entries]

    def _in_order(self, table: Table) -> Bools:
        """The rows in which no known cell comes after an unknown one. One try at those is exact."""
        unknown = np.array(self._unknown(table))
        return np.asarray((unknown[1:] >= unknown[:-1]).all(axis=0))

    def _pass(
        self, rows: Table, rng: Rng, *, to_the_end: bool = True, weighed: bool = True, copies: int = 0
    ) -> tuple[Table, Floats]:
        """Draw each unknown cell given the earlier ones. The weight is the chance of the known cells.

        Where each row comes as so many `copies`, all rows share their random numbers. Then the scores of
        like rows differ by what the rows hold, and not by chance.
        """
        shared_seed = int(rng.integers(2**63)) if 0 < copies < _BLOCK else None

        def through(job: tuple[int, int]) -> tuple[Table, Floats]:
            block, own = rows[job[0] : job[0] + _BLOCK], np.random.default_rng(shared_seed or job[1])

            def uniforms(count: int) -> Floats:
                if not shared_seed:
                    return own.random(count)
                return np.resize((own.permutation(copies) + own.random(copies)) / copies, count)

            table = Table.of(self.schema, block.codes.copy(order="F"), block.numbers.copy(order="F"))
            logs, shown, unknown = np.zeros(len(table)), dict[str, Any](), self._unknown(table)
            while not to_the_end and unknown and unknown[-1].all():
                unknown.pop()
            for stage, empty in zip(self.stages, unknown, strict=False):
                logs += stage.advance(table, shown, empty, uniforms, weighed)
            return table, logs

        jobs = [(start, int(rng.integers(2**63))) for start in range(0, max(1, len(rows)), _BLOCK)]
        long = len(rows) * len(self.stages) >= _SHARED_CELLS
        tables, logs = zip(*(parallel_map(through, jobs) if long else map(through, jobs)), strict=True)
        return Table.concatenate(tables), np.concatenate(logs)

    def log_prob(self, table: Table) -> Floats:
        logs, rng = np.empty(len(table)), np.random.default_rng(0)
        whole = self._in_order(table)
        for rows, copies in ((np.flatnonzero(whole), 1), (np.flatnonzero(~whole), _copies((~whole).sum()))):
            for batch in batches(len(rows), copies, _BATCH):
                weights = self._pass(
                    table[np.repeat(rows[batch], copies)], rng, to_the_end=False, copies=copies
                )[1]
                logs[rows[batch]] = np.logaddexp.reduce(weights.reshape(-1, copies), axis=1) - np.log(copies)
        return logs

    def accepts(self, table: Table) -> Bools:
        return np.ones(len(table), bool)

    def sampler(self, given: Table | None = None) -> TableSampler:
        """With `given`, a draw is kept in proportion to its weight, up to 100 times the mean weight."""
        start = Table.unknown(self.schema, 1) if given is None else given

        def tries(count: int, rng: Rng) -> tuple[Table, Floats]:
            return self._pass(start[np.zeros(count, np.intp)], rng, to_the_end=False)

        if self._in_order(start)[0]:
            return lambda count, rng: self._pass(start[np.zeros(count, np.intp)], rng, weighed=False)[0]
        pilot = tries(_MOST // 4, np.random.default_rng(0))[1]
        mean = np.logaddexp.reduce(pilot) - np.log(len(pilot))
        ceiling = min(pilot.max(), mean - np.log(_LEAST_ACCEPTANCE))
        rate = np.exp(np.minimum(pilot - ceiling, 0)).mean()

        def sample(count: int, rng: Rng) -> Table:
            kept, have = [Table.empty(self.schema)], 0
            while have < count:
                table, logs = tries(min(_BATCH, int((count - have) / rate) + 8), rng)
                kept.append(table[rng.random(len(table)) < np.exp(np.minimum(logs - ceiling, 0))])
                have += len(kept[-1])
            return self._pass(Table.concatenate(kept)[:count], rng, weighed=False)[0]

        return sample

    def complete(self, table: Table, rng: Rng) -> Table:
        if self._in_order(table).all():
            return self._pass(table, rng, weighed=False)[0]
        filled, copies = [Table.empty(self.schema)], int(np.clip(_copies(len(table)), *_CHOICES))
        for batch in batches(len(table), copies, _BATCH):
            rows = table[batch]
            leading = np.append(True, (keys := rows.keys())[1:] != keys[:-1])
            leading[::_SHARING] = True
            tries, logs = self._pass(rows[np.repeat(np.flatnonzero(leading), copies)], rng, to_the_end=False)
            own = (np.cumsum(leading) - 1)[:, None] * copies + np.arange(copies)
            best = own[np.arange(len(rows)), (logs[own] + rng.gumbel(size=own.shape)).argmax(axis=1)]
            filled.append(self._pass(tries[best], rng, weighed=False)[0])
        return Table.concatenate(filled)

    def describe(self) -> str:
        lines = ["Each column is drawn in turn, given the earlier ones:"]
        for stage in self.stages:
            names = ", ".join(stage.parents[:_NAMED])
            more = f" and {len(stage.parents) - _NAMED} more" * (len(stage.parents) > _NAMED)
            lines.append(printable(f"  {stage.column.name}{f', given {names}{more}' * bool(names)}"))
        return "\n".join(lines)

    def description_length(self) -> float:
        """About a nat for each fitted value, as in Akaike's criterion."""
        return float(sum(stage.parameters for stage in self.stages))

    def to_json(self) -> dict[str, Any]:
        return {"stages": [stage.to_json() for stage in self.stages]}

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, rule: Uniform | None) -> Self:
        earlier: dict[str, Any] = {}
        if all("trees" in entry for entry in data["stages"]):
            for stage in (TreeStage.from_json(entry, schema) for entry in data["stages"]):
                if not earlier.keys() >= set(stage.parents):
                    raise ValueError(f"column {stage.column.name!r} depends on a later one")
                earlier[stage.column.name] = stage
        else:
            for entry in data["stages"]:
                earlier[entry["column"]] = Stage.from_json(entry, schema, earlier)
        if len(earlier) != len(schema.discrete) + len(schema.numeric):
            raise ValueError("a column has no stage")
        return cls(schema, tuple(earlier.values()))


def _copies(rows: int) -> int:
    """A power of two, so that a block holds whole rows' copies."""
    return int(np.clip(_PARTICLES >> int(rows).bit_length(), _FEWEST, _MOST))
