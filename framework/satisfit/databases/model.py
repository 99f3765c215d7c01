"""The model of a database: what `learn` returns for one, and what its model file holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath, write_text
from satisfit.base.seeds import settle
from satisfit.databases import codec, summary
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.distributions import storage
from satisfit.models.validation import Validation, require_rate
from satisfit.plugin.registry import Registry
from satisfit.rules.parts import Progress, silent

if TYPE_CHECKING:
    from satisfit.databases.sampling import DatabaseDraw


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

    @classmethod
    def load(cls, path: StrPath, registry: Registry) -> "DatabaseModel":
        with storage.opened(path, registry) as data:
            parts = {name: codec.decode(part, registry) for name, part in data["database"].items()}
            return cls(**parts, registry=registry)

    def save(self, path: StrPath) -> None:
        """Write a model file, atomically."""
        parts = {name: codec.encode(getattr(self, name)) for name in ("layout", "plans", "kept", "facts")}
        storage.write(path, {"database": parts})

    @property
    def report(self) -> dict[str, Any]:
        """What `learn --json` prints: the tables, their keys and links, and the rules."""
        return summary.report_of(self.layout, self.plans, self.facts)

    def summary(self, whole: bool = False) -> str:
        """What `satisfit learn` prints or, if `whole`, what `satisfit show` does."""
        return summary.summarise(self.layout, self.plans, self.facts, whole)

    def export(self, path: StrPath) -> None:
        """`.sql` has a query for the rows that break each law, and `.rules` lists the rules for a reader."""
        from satisfit.databases.checking.queries import to_sql

        suffix = Path(path).suffix.lower()
        if suffix == ".json":
            return self.save(path)
        if suffix not in (".sql", ".rules"):
            raise SatisfitError(f"{path}: the rules of several tables are exported as .sql, .rules or .json.")
        return write_text(path, (to_sql if suffix == ".sql" else summary.to_rules)(self.plans, self.layout))

    def validate(
        self,
        data: Any,
        *,
        table: str | None = None,
        strict: bool = False,
        tolerate: float = 0.0,
        encoding: str | None = None,
    ) -> Validation:
        """The bad and the unusual rows of a database, each with its table, key and broken rules."""
        from satisfit.databases.access.sources import open_database
        from satisfit.databases.checking.validation import Checker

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
        return self._draw(n, scale, seed).frames()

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
        from satisfit.databases.access import writing

        draw = self._draw(n, scale, seed)
        if scheduler:
            draw.write_on_cluster(target, scheduler, progress)
        else:
            writing.write(draw.blocks(progress), self.layout, target, verbatim)

    def _draw(self, n: int | None, scale: float | None, seed: int | None) -> "DatabaseDraw":
        from satisfit.databases.sampling import DatabaseDraw

        if n is not None and scale is not None:
            raise SatisfitError("-n and --scale both set the size. Give one of them.")
        if n is not None:
            scale = n / max([1, *(plan.size for plan in self.plans.values() if not plan.kept)])
        if scale is not None and not (math.isfinite(scale) and scale > 0):
            raise SatisfitError("the size of a drawn database must be above 0. Give a larger -n or --scale.")
        return DatabaseDraw(self.layout, self.plans, self.kept, scale or 1.0, settle(seed), self.registry)
