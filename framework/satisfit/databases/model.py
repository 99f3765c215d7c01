"""The model of a database: what `learn` returns for one, and what its model file holds."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, write_text
from satisfit.base.seeds import settle
from satisfit.databases import codec
from satisfit.databases.drawing.blocks import Drawing, report_losses
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.distributions import storage
from satisfit.plugin.registry import Registry
from satisfit.rules.parts import Progress, silent

if TYPE_CHECKING:
    import pyarrow as pa

    from satisfit.models.validation import Validation


@dataclass(repr=False)
class DatabaseModel:
    """Related tables: their layout, the rules within and across them, and a sampler of whole databases."""

    layout: Layout
    plans: dict[str, Plan]
    """By table, parents first."""
    kept: Mapping[str, Mapping[str, list[Any]]]
    """The columns of the reference tables, as they were."""
    facts: dict[str, Any]
    registry: Registry

    def __repr__(self) -> str:
        return f"<DatabaseModel, {len(self.plans)} tables and {len(self.layout.links)} links>"

    def to_json(self) -> dict[str, Any]:
        return {name: codec.encode(getattr(self, name)) for name in ("layout", "plans", "kept", "facts")}

    @classmethod
    def from_json(cls, data: dict[str, Any], registry: Registry) -> "DatabaseModel":
        return cls(**codec.decode({"dict": list(map(list, data.items()))}, registry), registry=registry)

    @classmethod
    def load(cls, path: StrPath, registry: Registry) -> "DatabaseModel":
        with storage.opened(path, registry) as data:
            return cls.from_json(data["database"], registry)

    def save(self, path: StrPath) -> None:
        """Write a model file, atomically."""
        storage.write(path, {"database": self.to_json()})

    @property
    def report(self) -> dict[str, Any]:
        """What `learn --json` prints: the tables, their keys and links, and the rules."""
        from satisfit.databases.summary import report_of

        return report_of(self.layout, self.plans, self.facts)

    def summary(self, whole: bool = False) -> str:
        """What `satisfit learn` prints or, if `whole`, what `satisfit show` does."""
        from satisfit.databases.summary import summarise

        return summarise(self.layout, self.plans, self.facts, whole)

    def export(self, path: StrPath) -> None:
        """`.sql` has a query for the rows that break each law, and `.rules` lists the rules for a reader."""
        from satisfit.databases.checking.queries import to_sql
        from satisfit.databases.summary import to_rules

        suffix = Path(path).suffix.lower()
        if suffix == ".json":
            return self.save(path)
        if suffix not in (".sql", ".rules"):
            raise SatisfitError(f"{path}: the rules of several tables are exported as .sql, .rules or .json.")
        return write_text(path, (to_sql if suffix == ".sql" else to_rules)(self.plans, self.layout))

    def validate(
        self,
        data: Any,
        *,
        table: str | None = None,
        strict: bool = False,
        tolerate: float = 0.0,
        encoding: str | None = None,
    ) -> "Validation":
        """The bad and the unusual rows of a database, each with its table, key and broken rules."""
        from satisfit.databases.access.sources import open_database
        from satisfit.databases.checking.validation import Checker
        from satisfit.models.validation import require_rate

        require_rate(tolerate)
        with open_database(data, encoding) as (connection, stored):
            found = Checker(self.plans, self.layout, connection, stored).validate(table)
        return replace(found, strict=strict, tolerate=tolerate)

    def sample(
        self, n: int | None = None, *, scale: float | None = None, seed: int | None = None
    ) -> dict[str, Any]:
        """A dataframe for each table: of the library that they came in, and else of pandas.

        Every table but the reference tables has `scale` times its rows. Or the longest has about `n`.
        """
        import pyarrow as pa

        from satisfit.databases.access.outputs import typed
        from satisfit.tables.frames import from_arrow_to

        parts: dict[str, list[pa.Table]] = {name: [] for name in self.layout.tables}
        for block in self._blocks(self._scale(n, scale), settle(seed), silent):
            for name, rows in block.items():
                parts[name].append(typed(self.layout.tables[name], rows))
        library = self.layout.frames or "pandas"
        return {name: from_arrow_to(library, pa.concat_tables(own)) for name, own in parts.items()}

    def write(
        self,
        target: StrPath,
        n: int | None = None,
        *,
        scale: float | None = None,
        seed: int | None = None,
        scheduler: str | None = None,
        verbatim: bool = False,
        progress: Progress = silent,
    ) -> None:
        """Draw as `sample` does, in flat memory, into a database or a folder of CSV files.

        With the address of a Dask `scheduler`, its workers write Parquet parts into the folder.
        """
        from satisfit.databases.access import cluster, writing

        scale, seed = self._scale(n, scale), settle(seed)
        if scheduler:
            task = partial(_write_part, self.to_json(), scale, seed)
            blocks = Drawing(self.plans, scale, seed, self.registry).blocks + 1
            cluster.write_parts(task, blocks, self.layout, target, scheduler, progress)
        else:
            writing.write(self._blocks(scale, seed, progress), self.layout, target, verbatim)

    def _scale(self, n: int | None, scale: float | None) -> float:
        if n is not None and scale is not None:
            raise SatisfitError("-n and --scale both set the size. Give one of them.")
        if n is not None:
            scale = n / max(1, *(plan.size for plan in self.plans.values() if not plan.kept))
        if scale is not None and not (math.isfinite(scale) and scale > 0):
            raise SatisfitError("the size of a drawn database must be above 0. Give a larger -n or --scale.")
        return scale or 1.0

    def _blocks(self, scale: float, seed: int, progress: Progress) -> Iterator[dict[str, "pa.Table"]]:
        from satisfit.databases.access.outputs import declared_checks

        lost, drawn = Counter[str](), Counter[str]()
        with declared_checks(self.layout) as checks:
            drawing = Drawing(self.plans, scale, seed, self.registry, checks)
            for number in range(drawing.blocks + 1):
                progress(f"drew {drawn.total():,} of about {sum(drawing.sizes.values()):,} rows")
                rows, missing = self.block(drawing, number)
                lost.update(missing)
                drawn.update({name: len(own) for name, own in rows.items()})
                yield rows
        report_losses(lost, drawn)

    def block(self, drawing: Drawing, number: int) -> tuple[dict[str, "pa.Table"], dict[str, int]]:
        """Its rows, and how many were discarded. Block 0 holds the tables that all others share."""
        from satisfit.databases.access.outputs import drawn_rows, kept_rows

        data, rows = drawing.block(number), {}
        for name in drawing.tables(number):
            table, chosen = self.layout.tables[name], data.chosen[name]
            rows[name] = (
                kept_rows(table, self.kept[name])
                if name in self.kept
                else drawn_rows(table, data.frames[name], len(chosen)).filter(chosen)
            )
        return rows, {name: data.size(name) - len(own) for name, own in rows.items()}


def _write_part(
    data: dict[str, Any], scale: float, seed: int, folder: Path, number: int
) -> tuple[dict[str, int], dict[str, int]]:
    """One block, on a worker. Returns the rows that were discarded, and those that were written."""
    from satisfit.databases.access.outputs import declared_checks
    from satisfit.databases.access.writing import write_part

    model = DatabaseModel.from_json(data, Registry.installed())
    with declared_checks(model.layout) as checks:
        rows, lost = model.block(Drawing(model.plans, scale, seed, model.registry, checks), number)
    write_part(rows, model.layout, folder, number)
    return lost, {name: len(own) for name, own in rows.items()}
