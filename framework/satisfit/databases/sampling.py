"""`sample`, for a database: its blocks as Arrow tables, drawn here or by the workers of a Dask cluster."""

import operator
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from satisfit.base.cluster import dask_client
from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.base.text import printable
from satisfit.databases import codec
from satisfit.databases.access.outputs import declared_checks, drawn_rows, kept_rows, typed
from satisfit.databases.access.writing import new_folder, write_part
from satisfit.databases.addresses import target_kind
from satisfit.databases.drawing.blocks import Drawing
from satisfit.databases.families.plans import Plan
from satisfit.databases.layout import Layout
from satisfit.plugin.registry import Registry
from satisfit.rules.parts import Progress, silent
from satisfit.tables.frames import from_arrow_to

_NOTICED_LOSS = 0.01
"""Of a table's rows, the share that may be discarded without a word. Sizes vary that much by chance."""


@dataclass
class DatabaseDraw:
    """One draw of a `DatabaseModel`, which counts each table's rows as they are `drawn` or `lost`."""

    layout: Layout
    plans: Mapping[str, Plan]
    kept: Mapping[str, Mapping[str, list[Any]]]
    scale: float
    seed: int
    registry: Registry
    drawn: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)

    def blocks(self, progress: Progress = silent, only: int | None = None) -> Iterator[dict[str, pa.Table]]:
        """Each block's rows by table. Block 0 holds the tables that all others share."""
        with declared_checks(self.layout) as checks:
            drawing = Drawing(self.plans, self.scale, self.seed, self.registry, checks)
            for number in range(drawing.blocks + 1) if only is None else [only]:
                progress(f"drew {self.drawn.total():,} of about {sum(drawing.sizes.values()):,} rows")
                data, rows = drawing.block(number), {}
                for name in drawing.tables(number):
                    table, chosen = self.layout.tables[name], data.chosen[name]
                    if name in self.kept:
                        rows[name] = kept_rows(table, self.kept[name])
                    else:
                        rows[name] = drawn_rows(table, data.frames[name], len(chosen)).filter(chosen)
                    self.drawn[name] += len(rows[name])
                    self.lost[name] += len(chosen) - len(rows[name])
                yield rows
        if only is None:
            self.report_losses()

    def frames(self) -> dict[str, Any]:
        parts: dict[str, list[pa.Table]] = {name: [] for name in self.layout.tables}
        for block in self.blocks():
            for name, rows in block.items():
                parts[name].append(typed(self.layout.tables[name], rows))
        library = self.layout.frames or "pandas"
        return {name: from_arrow_to(library, pa.concat_tables(own)) for name, own in parts.items()}

    def write_on_cluster(self, target: StrPath, scheduler: str, progress: Progress) -> None:
        """The scheduler hands a lost worker's blocks to the others, which draw the same rows."""
        if target_kind(target) != "folder":
            raise SatisfitError(
                "with --scheduler the workers write Parquet parts. Give -o a folder/ that they can reach."
            )
        blocks = Drawing(self.plans, self.scale, self.seed, self.registry).blocks + 1
        encoded = codec.encode((self.layout, self.plans, self.kept, self.scale, self.seed))
        with new_folder(Path(target), self.layout) as draft, dask_client(scheduler) as client:
            import distributed

            # As the result of a task, the model travels to the cluster once, and not with every block.
            submit = partial(client.submit, pure=False)
            task = submit(operator.getitem, [partial(_write_part, encoded, draft.resolve())], 0)
            futures = [submit(operator.call, task, number) for number in range(blocks)]
            for done, future in enumerate(distributed.as_completed(futures, loop=client.loop), 1):
                try:
                    drawn, lost = future.result()
                except (distributed.KilledWorker, distributed.CancelledError, OSError, ImportError) as error:
                    raise SatisfitError(
                        f"the cluster at {scheduler} could not draw a block: {error}. Check that each worker"
                        f" has satisfit, and can write to {Path(target).resolve()}."
                    ) from None
                self.drawn.update(drawn)
                self.lost.update(lost)
                progress(f"drew {done:,} of {blocks:,} blocks")
            self.report_losses()

    def report_losses(self) -> None:
        for name, count in self.lost.items():
            words = f"{count:,} rows of table {printable(name)} were discarded: no cells were found that keep"
            if count and not self.drawn[name]:
                raise SatisfitError(
                    f"all {words} its keys, CHECKs and rules. Try a larger --scale, or see: satisfit show"
                )
            if count > max(1, _NOTICED_LOSS * self.drawn[name]):
                warnings.warn(f"{words} its keys, CHECKs and rules.", stacklevel=2)


def _write_part(encoded: Any, folder: Path, number: int) -> tuple[Counter[str], Counter[str]]:
    """One block, on a worker."""
    registry = Registry.installed()
    layout, plans, kept, scale, seed = codec.decode(encoded, registry)
    draw = DatabaseDraw(layout, plans, kept, scale, seed, registry)
    (rows,) = draw.blocks(only=number)
    write_part(rows, layout, folder, number)
    return draw.drawn, draw.lost
