"""What `Model.report` and `Model.score` give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from satisfit.base.arrays import Bools, Floats
from satisfit.base.files import StrPath, write_text
from satisfit.distributions.fitted import Fitted


class Report(dict[str, Any]):
    """The record of how a model was learned: a plain dict of JSON data, which can be called for its page."""

    model: Fitted

    def __call__(self, path: StrPath | None = None, rows: Any = None) -> str:
        """The HTML page, which is also written to `path`. A model keeps no rows: give some to compare."""
        from satisfit.exports.page import to_page
        from satisfit.tables import read_like

        table = None if rows is None else read_like(rows, self.model.schema, blank_rows=False)
        page = to_page(self.model, table)
        if path is not None:
            write_text(path, page)
        return page


@dataclass(frozen=True)
class Scores:
    """One entry per row. `log_prob` is normalised, in nats; `reason` is empty for an accepted row."""

    accepted: Bools
    log_prob: Floats
    reason: NDArray[np.object_]
    index: Any = None
    """That of the DataFrame that was scored."""
    library: str = ""
    """Whose DataFrame that was."""

    def to_frame(self) -> Any:
        """The three as columns of a DataFrame: of the kind that was scored, or else of pandas."""
        from satisfit.tables.frames import from_arrow_to, pandas_module

        columns = {key: getattr(self, key) for key in ("accepted", "log_prob", "reason")}
        if self.library in ("", "pandas"):
            return pandas_module().DataFrame(columns, self.index)
        import pyarrow

        return from_arrow_to(self.library, pyarrow.table(columns))
