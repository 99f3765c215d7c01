"""A learned model, or a formula used as one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats, Ints, batches
from satisfit.base.errors import SatisfitError, TooHardError, require_accuracy
from satisfit.base.files import StrPath
from satisfit.base.seeds import stream
from satisfit.data.schema import Schema
from satisfit.data.table import Table
from satisfit.distributions import sampling
from satisfit.distributions.distribution import FormulaUniform, Uniform
from satisfit.distributions.fitted import Fitted
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.conditioning import Conditioning, Given
from satisfit.models.drawing import Draws
from satisfit.models.results import Report, Scores
from satisfit.plugin.registry import Registry
from satisfit.rules.concept import Concept, Formula
from satisfit.rules.estimate import Count
from satisfit.rules.parts import Progress, silent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from satisfit.judging.verdict import Verdict
    from satisfit.models.covering import Cover
    from satisfit.models.repairing import Repair
    from satisfit.models.validation import Validation

_SCORED_CELLS = 1 << 20
"""At once: a second or two of a density's work, so that progress moves."""


class Model(Fitted):
    """A distribution over a table's rows, and the `report` of how it was learned (empty for a formula).

    `rows` is anything that `satisfit.learn` takes. Columns are matched by name, or by position where one
    side has no names.
    """

    @property
    def report(self) -> Report:
        """A dict. Call it for an HTML page: `model.report("report.html", rows)`."""
        return self._report

    @report.setter
    def report(self, facts: dict[str, Any]) -> None:
        self._report = Report(facts)
        self._report.model = self

    @classmethod
    def from_formula(cls, formula: Formula, registry: Registry | None = None) -> "Model":
        """The uniform distribution on a formula's satisfying assignments."""
        registry = registry or Registry.installed()
        return cls(FormulaUniform(formula, Toolkit(registry)), registry)

    @classmethod
    def from_concept(
        cls,
        concept: Concept,
        schema: Schema,
        report: dict[str, Any] | None = None,
        registry: Registry | None = None,
    ) -> "Model":
        """The same for a concept on a table's own columns. `report` is plain JSON to keep with it."""
        registry = registry or Registry.installed()
        return cls(Uniform(concept, schema, Toolkit(registry)), registry, report)

    def __repr__(self) -> str:
        verdict = f", {self.verdict}" if self.verdict else ""
        return f"<Model {self.concept_class}, {len(self.schema.columns)} columns{verdict}>"

    def _repr_html_(self) -> str:
        from satisfit.exports.page import to_fragment

        return to_fragment(self)

    def count(
        self,
        given: Given = None,
        *,
        epsilon: float = 0.05,
        delta: float = 0.05,
        seed: int | None = None,
        counter: str | None = None,
    ) -> Count:
        """The number of rows that the rule accepts; with numeric columns, of combinations of the others.

        Exact if `.exact`, else within a factor `1 + epsilon` except with probability `delta`. A learned
        model answers from its stored count when that is accurate enough.
        """
        require_accuracy(epsilon, delta)
        rule, wanted = self.rule, Conditioning.of(given, self.schema) if given else Conditioning()
        if given and not wanted.is_discrete(self.schema):
            raise SatisfitError(
                f"a count is over the columns that are not numeric, so it cannot be given {wanted.text}."
                " Learn that column with --categorical."
            )
        if rule is not self.distribution and self.schema.numeric and not self.schema.discrete:
            raise SatisfitError(
                "every column of this model is numeric, so it has no number of rows to count."
            )
        if counter is not None:
            toolkit = Toolkit(self.registry, {"counter": counter}, rule.toolkit.settings)
            toolkit.require_fit(getattr(rule.concept, "g", rule.concept).kind, "the source is of class")
            rule = rule.using(toolkit)
        elif (
            not given
            and (stored := rule.stored)
            and (stored.heuristic or (stored.epsilon <= epsilon and stored.delta <= delta))
        ):
            return Count.of(stored, rule.space)
        return wanted.narrowed(rule).count(
            wanted.cells, epsilon=epsilon, delta=delta, rng=stream(seed, "count")
        )

    def sample(self, n: int = 1, *, as_frame: bool | None = None, **options: Any) -> Any:
        """`n` rows in the input's own values: a DataFrame if it was learned from one, else an array.

        The options are those of `batches`.
        """
        rows = Table.concatenate([Table.empty(self.schema), *self.batches(n, **options)])
        return self._native(rows, as_frame)

    def batches(
        self,
        n: int,
        *,
        seed: int | None = None,
        given: Given = None,
        unique: bool = False,
        exclude: Any = None,
        even: bool = False,
    ) -> Iterator[Table]:
        """`n` independent draws in batches, so that memory stays flat.

        `given` maps columns to values, or lists conditions as text. `unique` allows no repeats, and `exclude`
        none of those rows. `even` ignores the skew and draws evenly from the rule.
        """
        from satisfit.tables import with_fresh_keys

        if n < 0 or n % 1:
            raise SatisfitError(f"cannot draw {n} rows; ask for a whole number, 0 or more.")
        exclude = None if exclude is None else self.read(exclude, blank_rows=False)
        size = None
        if (unique or exclude is not None) and not (self.schema.numeric or self.rule.space.weights):
            with suppress(TooHardError):  # The count only lets too large a request be refused at once.
                size = self.count(given, epsilon=0.01, seed=seed)
        draws = Draws(self, Conditioning.of(given, self.schema), even, unique, exclude, size)
        rng = stream(seed, "keys")

        def redraw(places: Ints) -> Table:
            more = replace(draws, unique=False)(len(places), stream(int(rng.integers(2**62)), "sample"))
            return Table.concatenate(list(more))

        # Where no column is modelled, the texts are what was drawn.
        tables, keep = draws(int(n), stream(seed, "sample")), not self.schema.modelled
        return with_fresh_keys(
            tables, rng, keep=keep, checks=self.checks, registry=self.registry, redraw=redraw
        )

    def complete(self, rows: Any, *, seed: int | None = None, as_frame: bool | None = None) -> Any:
        """These rows with their unknown cells filled in by a draw. A DataFrame keeps its index."""
        from satisfit.tables import library_of

        filled = self._native(self.completed(rows, seed=seed), as_frame, library_of(rows))
        if hasattr(rows, "iloc") and hasattr(filled, "iloc"):
            filled.index = rows.index
        return filled

    def completed(self, rows: Any, *, copies: int = 1, seed: int | None = None) -> Table:
        """`copies` completions of each row, in order. A row that no valid row agrees with is an error."""
        from satisfit.tables import with_fresh_keys

        table = self.read(rows)
        whole = table[table.complete() | table.faulty()]
        scores = self.score(whole)
        for place in np.flatnonzero(~scores.accepted)[:1]:
            raise SatisfitError(
                f"{whole.place(place)} cannot be made valid: {scores.reason[place]}. Make some cells ?."
            )
        repeated = table[np.repeat(np.arange(len(table)), copies)]
        rng = stream(seed, "complete")
        filled = sampling.complete(self.distribution, repeated, rng)

        def redraw(places: Ints) -> Table:
            return sampling.complete(self.distribution, repeated[places], rng)

        # Several completions of one row are alternatives, which need not differ in what it gives.
        rules: dict[str, Any] = {"checks": self.checks, "redraw": redraw if copies == 1 else None}
        return next(
            with_fresh_keys([filled], stream(seed, "keys"), keep=True, registry=self.registry, **rules)
        )

    def score(self, rows: Any, *, progress: Progress = silent) -> Scores:
        """For each row: whether it is accepted, its log probability, and why it fails."""
        from satisfit.tables import library_of

        table = self.read(rows)
        log_prob = _where_known(table, self.distribution.log_prob, -np.inf, progress)
        accepted = np.isfinite(log_prob)
        if self.distribution is not self.distribution.rule:
            accepted &= self.predict(table)
        reason = np.full(len(table), "", object) if table.faults is None else table.faults.astype(object)
        unexplained = ~accepted & (reason == "")
        if unexplained.any():
            reason[unexplained] = self.distribution.explain(table[unexplained])
        return Scores(
            accepted, log_prob, reason, rows.index if hasattr(rows, "iloc") else None, library_of(rows)
        )

    def score_samples(self, rows: Any) -> Floats:
        """Each row's log probability in nats, with unknown cells summed out; `-inf` where it has no mass."""
        return _where_known(self.read(rows), self.distribution.log_prob, -np.inf)

    def predict(self, rows: Any) -> Bools:
        """The rule as a classifier. Its error is small relative to the number of valid rows (Theorem 1.2)."""
        return _where_known(self.read(rows), self.distribution.accepts, False)

    def check(
        self, rows: Any, *, epsilon: float = 0.05, delta: float = 0.05, seed: int | None = None
    ) -> "Verdict":
        """Do these rows look drawn from the model?"""
        from satisfit.judging.verdict import check_rows

        require_accuracy(epsilon, delta)
        rng = stream(seed, "check")
        return check_rows(
            self.distribution, self.read(rows, blank_rows=False), epsilon=epsilon, delta=delta, rng=rng
        )

    def validate(
        self, rows: Any, *, strict: bool = False, tolerate: float = 0.0, **reading: Any
    ) -> "Validation":
        """As `satisfit.validate`. An empty cell is a blank, not an unknown."""
        from satisfit.models.checking import check
        from satisfit.models.checking.batch import batches_for_model

        return check(batches_for_model(self, rows, reading), strict, tolerate)

    def repair(self, rows: Any, output: StrPath | None = None, **reading: Any) -> "Repair":
        """As `satisfit.repair`."""
        from satisfit.models.checking.batch import batches_for_model
        from satisfit.models.repairing import repair_batch

        return repair_batch(batches_for_model(self, rows, reading), output)

    def cover(
        self,
        strength: int = 2,
        *,
        columns: Sequence[str] = (),
        seed: int | None = None,
        progress: Progress = silent,
    ) -> "Cover":
        """Few valid rows that hold every possible pair of values, or at strength 3 every triple."""
        from satisfit.models.covering import cover

        return cover(self, strength, columns, seed, progress)

    def plot(self, path: StrPath | None = None, columns: Sequence[str] = ()) -> "Figure":
        """What `show --plot` draws. With a `path` it is also saved, as .png, .svg or .pdf."""
        from satisfit.exports.picture import draw_model

        return draw_model(self, path, columns)

    def describe(self) -> str:
        """The whole rule, in the user's column names."""
        from satisfit.exports.listing import listing

        return listing(self)

    def summary(self, whole: bool = False) -> str:
        """What `satisfit learn` prints; with `whole`, what `show` does."""
        from satisfit.exports.summary import summarise

        return summarise(self, whole=whole)

    def export(self, path: StrPath, *, table: str = "data", discrete_only: bool = False) -> None:
        """Write the rule in the format that the suffix names. `table` is what a `.sql` query selects from."""
        from satisfit.exports import export

        export(self, path, table, discrete_only)

    def read(self, rows: Any, **options: Any) -> Table:
        """These rows under the model's schema. The options are those of `read_like`."""
        if isinstance(rows, Table) and rows.schema is self.schema:
            return rows
        from satisfit.tables import read_like

        return read_like(rows, self.schema, **options)

    def _native(self, table: Table, as_frame: bool | None, library: str = "") -> Any:
        from satisfit.tables import to_array, to_frame

        framed = self.schema.frame if as_frame is None else as_frame
        return to_frame(table, library) if framed else to_array(table)


def _where_known(
    table: Table, measure: Callable[[Table], NDArray[Any]], otherwise: float, progress: Progress = silent
) -> NDArray[Any]:
    """`measure` of each row, or `otherwise` where the row holds a value that the model has never seen."""
    values, known = np.full(len(table), otherwise), ~table.faulty()
    for batch in batches(len(table), len(table.schema.columns), _SCORED_CELLS):
        progress(f"scored {batch.start:,} of {len(table):,} rows")
        if (own := known[batch]).any():
            values[batch][own] = measure(table[batch] if own.all() else table[batch][own])
    return values
