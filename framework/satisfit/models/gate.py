"""`validate` and `repair`, for a source of any kind."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from satisfit.base.files import StrPath
from satisfit.conditions import is_rules_file
from satisfit.models.checking import check
from satisfit.models.checking.batch import Batch, batches_for_model
from satisfit.models.checking.rules_files import batch_for_rules
from satisfit.models.model import Model
from satisfit.models.sources import load
from satisfit.models.validation import Validation, require_rate
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings

if TYPE_CHECKING:
    from satisfit.models.repairing import Repair


def validate(
    source: StrPath | Model,
    rows: Any,
    *,
    strict: bool = False,
    tolerate: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    **reading: Any,
) -> Validation:
    """The rows that are bad or unusual under a model, a `.rules` file or a formula file, and why.

    With `strict`, unusual rows fail too. The gate passes if at most the share `tolerate` of the rows fail.
    An empty cell is a blank. `reading` holds options of `read_table`, such as `header`.
    """
    require_rate(tolerate)
    return replace(
        check(_batches(source, rows, settings, registry, reading)), strict=strict, tolerate=tolerate
    )


def repair(
    source: StrPath | Model,
    rows: Any,
    output: StrPath | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    **reading: Any,
) -> "Repair":
    """All the rows, with those that `validate` calls bad mended where one small change is clearly likeliest.

    They are written to `output`, if one is given.
    """
    from satisfit.models.repairing import repair_batch

    progress = reading.pop("progress", lambda message: None)

    return repair_batch(_batches(source, rows, settings, registry, reading), output, progress)


def _batches(
    source: StrPath | Model,
    rows: Any,
    settings: Mapping[str, Any] | None,
    registry: Registry | None,
    reading: Mapping[str, Any],
) -> list[Batch]:
    if not isinstance(source, Model) and is_rules_file(source):
        Settings(settings).refuse_unused()
        return [batch_for_rules(source, rows, registry, **reading)]
    model = source if isinstance(source, Model) else load(source, settings=settings, registry=registry)
    return batches_for_model(model, rows, reading)
