"""The model of a flat table whose ids repeat. `flat` learns it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from satisfit.base.errors import TooHardError
from satisfit.base.seeds import settle
from satisfit.data.table import Table
from satisfit.databases import codec
from satisfit.databases.drawing.blocks import BLOCK_ROWS, Drawing
from satisfit.databases.families.plans import Plan
from satisfit.databases.families.related import Reach, Related, paths
from satisfit.databases.families.series import table_of
from satisfit.databases.layout import Layout
from satisfit.models.model import Model


class FamilyModel(Model):
    """A `Model` whose plain draws come family by family. All else treats the rows as independent."""

    @classmethod
    def of(cls, model: Model) -> "FamilyModel":
        own = cls.__new__(cls)
        vars(own).update(vars(model))
        own.report = model.report
        return own

    @cached_property
    def _parts(self) -> tuple[Layout, dict[str, Plan]]:
        parts = codec.decode(self.families, self.registry)
        return parts["layout"], parts["plans"]

    def batches(self, n: int, *, seed: int | None = None, **options: Any) -> Iterator[Table]:
        plain = not options.get("given") and options.get("exclude") is None
        if not plain or options.get("unique") or options.get("even") or n <= 0 or n % 1:
            return super().batches(n, seed=seed, **options)
        return self._families(int(n), settle(seed))

    def _families(self, n: int, seed: int) -> Iterator[Table]:
        """A little more is drawn than is needed, and the last family may be cut short."""
        layout, plans = self._parts
        name = list(plans)[-1]
        size = min(1.1 * n + 200, BLOCK_ROWS / (len(plans) + 1))
        drawing = Drawing(plans, size / plans[name].size, seed, self.registry)
        for number in count(1):
            rows = self._joined(drawing.block(number), layout, plans[name])[:n]
            if not len(rows):
                raise TooHardError("no family of rows was found that keeps the rules. Draw with --unique.")
            yield rows
            if not (n := n - len(rows)):
                return

    def _joined(self, data: Related, layout: Layout, plan: Plan) -> Table:
        name, frame = plan.name, dict(data.frames[plan.name])
        for path in paths(layout.parents(name), layout.links, len(layout.tables)):
            for own in data.frames[path[-1].parent]:
                if own not in frame:
                    frame[own] = data.series(name, Reach(path, own))
        rows = table_of(frame, data.size(name), self.schema)
        valid = data.chosen[name] & rows.complete()
        valid[valid] = self.distribution.accepts(rows[valid])
        if plan.owner and plan.sequential:
            families = data.parents[plan.owner]
            valid &= ~np.isin(families, families[data.chosen[name] & ~valid])
        return rows[valid]
