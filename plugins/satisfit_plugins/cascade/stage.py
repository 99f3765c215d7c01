"""One column of a cascade: its distribution given the earlier columns, and what it shows to later ones."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from satisfit import Bools, Column, Floats, Schema, Table
from satisfit.conditions import DatePart, values
from satisfit_plugins.cascade.forecast import Forecast, Shown
from satisfit_plugins.cascade.margin import Margin, Numbers, margin_from_json
from satisfit_plugins.cascade.mixture import Mixture, Targets, Uniforms, normal_scores
from satisfit_plugins.cascade.network import Array, Network, activations

BELLS = 3
"""About the first forecast, so that its errors may be skewed or have two peaks. Other forecasts get one."""
_DATE_PARTS = {"day": {"weekday": 7, "month": 12}, "second": {"weekday": 7, "month": 12, "hour": 24}}


@dataclass(frozen=True)
class Expected:
    """What the earlier columns say of some rows: a line for each forecast, and for each copy."""

    scores: Floats
    copies: Floats


@dataclass(frozen=True)
class Stage:
    """A `network` turns signals of the earlier columns into a `Mixture` over the column's `margin`."""

    margin: Margin
    cuts: tuple[float, ...] = ()
    """The entry at which each bin but the first begins."""
    marks: tuple[tuple[float, float], ...] = ()
    """Runs of entries, as the first and the last. A signal says whether a row's entry is in each."""
    ramps: int = 0
    """So many signals tell an entry's place: each rises along one piece of the column."""
    forecasts: tuple[Forecast, ...] = ()
    """The best first."""
    copies: tuple[Forecast, ...] = ()
    """Formulas that often give the number exactly."""
    reads: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For earlier columns, the places of the signals that the network reads after the first forecast."""
    network: Network | None = None
    """Without one, the column is independent of the earlier ones."""

    @property
    def column(self) -> Column:
        return self.margin.column

    @property
    def parents(self) -> tuple[str, ...]:
        """The columns that it depends on, roughly the weightiest first."""
        formulas = (*self.copies, *self.forecasts) if self.network else ()
        return tuple(dict.fromkeys([*self.reads, *(name for each in formulas for name in each.sources)]))

    @property
    def parameters(self) -> int:
        """Its cells and the inputs that were kept. The weights are too far shrunk to count one by one."""
        return len(self.margin.counts) + (3 * self.network.sizes[0] if self.network else 0)

    @property
    def _date_parts(self) -> dict[Any, int]:
        return {} if self.column.private else _DATE_PARTS.get(self.column.unit, {})

    def _span(self, entries: Any) -> tuple[Floats, Floats]:
        return self.margin.span(np.array(entries, float if self.column.numeric else int))

    @cached_property
    def _bells(self) -> list[int]:
        """The forecast of each."""
        return [0] * BELLS + list(range(1, len(self.forecasts))) if self.forecasts else []

    @cached_property
    def mixture(self) -> Mixture:
        errors = np.array([self.forecasts[place].error for place in self._bells])
        return Mixture(np.concatenate([[0], self._span(self.cuts)[0], [1]]), len(self.copies), errors)

    def expect(self, shown: Mapping[str, Shown], rows: int) -> Expected:
        scores, copies = np.empty((len(self.forecasts), rows)), np.empty((len(self.copies), rows))
        for line, forecast in zip(scores, self.forecasts, strict=True):
            line[:] = forecast.scores(self.margin, shown, rows)
        if isinstance(self.margin, Numbers):
            for line, copy in zip(copies, self.copies, strict=True):
                line[:] = self.margin.scale.number(self.margin.scale.nearest(copy.total(shown, rows)))
        return Expected(scores, copies)

    def inputs(self, shown: Mapping[str, Shown], expected: Expected, dtype: type, rows: slice) -> Array:
        signals = (shown[name].signals[places, rows] for name, places in self._places.items())
        return np.concatenate([expected.scores[:1, rows].clip(-8, 8), *signals], dtype=dtype)

    @cached_property
    def _places(self) -> dict[str, Array]:
        return {name: np.array(places, np.intp) for name, places in self.reads.items()}

    def targets(
        self, entries: Array, span: tuple[Floats, Floats], expected: Expected, dtype: type
    ) -> Targets:
        return self.mixture.targets(
            *span, self._copied(entries, expected), expected.scores[self._bells], dtype
        )

    def _copied(self, entries: Array, expected: Expected) -> Bools:
        if self.copies and isinstance(self.margin, Numbers):
            entries = self.margin.scale.number(self.margin.scale.nearest(entries))
        return np.asarray(expected.copies == entries)

    def advance(
        self, table: Table, shown: dict[str, Any], empty: Bools, uniforms: Uniforms, weighed: bool
    ) -> Floats:
        """Draw this column's `empty` cells, and add it to those `shown`.

        Returns the log chances of its other cells if they are to be `weighed`, and else zeros.
        """
        entries, expected = table.cells(self.column.name), self.expect(shown, len(table))
        weighed, outputs = weighed and not empty.all(), None
        # In double precision, a row's score does not depend on the rows beside it.
        dtype = np.float64 if weighed else np.float32
        if self.network and (weighed or empty.any()):
            outputs = activations(self.network.layers, self.inputs(shown, expected, dtype, slice(None)))[-1]
        if empty.any():
            np.copyto(entries, self._draw(outputs, expected, uniforms), "unsafe", empty)
        span = self.margin.span(entries)
        shown[self.column.name] = self.show(table, span, expected)
        if not weighed:
            return np.zeros(len(table))
        chances = span[1]
        if outputs is not None:
            chances = chances * self.mixture.ratios(outputs, self.targets(entries, span, expected, dtype))
        return np.where(empty, 0, self.margin.log_prob(entries, chances))

    def _draw(self, outputs: Array | None, expected: Expected, uniforms: Uniforms) -> Array:
        if outputs is None:
            return self.margin.entries_at(uniforms(expected.scores.shape[1]))
        places, copies = self.mixture.draw(outputs, expected.scores[self._bells], uniforms)
        entries, rows = self.margin.entries_at(places), np.flatnonzero(copies >= 0)
        entries[rows] = expected.copies[copies[rows], rows]
        return entries

    @cached_property
    def _marked(self) -> tuple[Floats, Floats]:
        """Where the marks begin and end."""
        first, last = np.array(self.marks).reshape(-1, 2).T
        return self._span(first)[0][:, None], np.add(*self._span(last))[:, None]

    def show(self, table: Table, span: tuple[Floats, Floats], expected: Expected) -> Shown:
        """Most signals have a mean of about 0, which speeds the training."""
        entries, places = table.cells(self.column.name), span[0] + span[1] / 2
        numbers, scores = self.margin.numbers(entries), normal_scores(places)
        if (blank := np.isnan(numbers)).any():
            median = self.margin.numbers(self.margin.entries_at(np.array([0.5 + span[1][blank][0] / 2])))
            numbers[blank], scores[blank] = np.nan_to_num(median), 0
        low, high = self._marked
        signals: list[Array] = [((low <= places) & (places < high)) - (high - low).astype(np.float32)]
        if self.ramps:
            signals += [scores[None], self._ramps(places), self._copied(entries, expected)]
            if self.forecasts:
                signals.append(np.arcsinh((scores - expected.scores[:1]) / self.forecasts[0].error) / 2)
        for part, count in self._date_parts.items():
            signals.append(
                values(DatePart(part, self.column.name), table) % count == np.arange(count)[:, None]
            )
        return Shown(
            entries, len(self.column.levels), numbers, scores, np.concatenate(signals, dtype=np.float32)
        )

    def _ramps(self, places: Floats) -> Array:
        """A date's fall again, since what goes with one week seldom lasts."""
        steps = np.arange(self.ramps, dtype=np.float32)[:, None]
        if self.column.unit:
            return 2 * np.maximum(0, 1 - np.abs((places * (self.ramps - 1)).astype(np.float32) - steps))
        means = 1 - (steps + 0.5) / self.ramps
        return ((places * self.ramps).astype(np.float32) - steps).clip(0, 1) - means

    def to_json(self) -> dict[str, Any]:
        formulas = {key: list(map(astuple, getattr(self, key))) for key in ("forecasts", "copies")}
        plain = {
            "cuts": self.cuts,
            "marks": self.marks,
            "ramps": self.ramps,
            "reads": list(self.reads.items()),
        }
        return {
            "column": self.column.name,
            "margin": self.margin.to_json(),
            **json.loads(json.dumps(plain | formulas)),
            "network": self.network and self.network.to_json(),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], schema: Schema, earlier: Mapping[str, "Stage"]) -> Self:
        forecasts, copies = (tuple(map(Forecast.from_json, data[key])) for key in ("forecasts", "copies"))
        stage = cls(
            margin_from_json(data["margin"], schema.column(data["column"])),
            tuple(data["cuts"]),
            tuple(map(tuple, data["marks"])),
            int(data["ramps"]),
            forecasts,
            copies,
            {name: tuple(places) for name, places in data["reads"]},
            data["network"] and Network.from_json(data["network"]),
        )
        if not earlier.keys() >= {
            *stage.reads,
            *(name for each in forecasts + copies for name in each.sources),
        }:
            raise ValueError(f"column {stage.column.name!r} depends on a later one")
        try:
            sound = stage._is_sound(earlier)
        except IndexError:
            sound = False
        if not sound:
            raise ValueError(f"the stage of column {stage.column.name!r} is malformed")
        return stage

    @cached_property
    def signals(self) -> int:
        """How many it shows."""
        placing = 1 + self.ramps + len(self.copies) + bool(self.forecasts) if self.ramps else 0
        return len(self._marked[0]) + placing + sum(self._date_parts.values())

    def _is_sound(self, earlier: Mapping[str, "Stage"]) -> bool:
        inputs = bool(self.forecasts) + sum(map(len, self.reads.values()))
        return (
            all(
                len(effects) == len(earlier[name].column.levels)
                for each in self.forecasts
                for name, effects in each.effects
            )
            and 0 <= self.ramps <= self.signals <= 10_000
            and bool((np.diff(self.mixture.edges) > 0).all() and (self.mixture.errors > 0).all())
            and all(set(places) <= set(range(earlier[name].signals)) for name, places in self.reads.items())
            and (
                not self.network
                or (self.network.sizes[0], self.network.sizes[-1]) == (inputs, self.mixture.outputs)
            )
        )
