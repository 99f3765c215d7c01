"""Opening a SOURCE: a model file, or a formula file in a format that a plugin reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from satisfit.base.errors import SatisfitError
from satisfit.base.files import StrPath
from satisfit.distributions import storage
from satisfit.distributions.distribution import FormulaUniform
from satisfit.distributions.toolkit import Toolkit
from satisfit.models.model import Model
from satisfit.models.texts import model_type
from satisfit.plugin.registry import Registry
from satisfit.plugin.settings import Settings


def load(
    path: StrPath, *, settings: Mapping[str, Any] | None = None, registry: Registry | None = None
) -> Model:
    """`satisfit.load` for one table, whose rows it takes to be independent."""
    options = Settings(settings)
    model = open_source(path, options, registry or Registry.installed())
    options.refuse_unused()
    return model


def open_source(path: StrPath, settings: Settings, registry: Registry) -> Model:
    form = registry.format_of(path)
    if form is None or form.reader is None:
        with storage.opened(path, registry) as data:
            saved = None if "database" in data else storage.decode(data, registry)
        if saved is None:
            raise SatisfitError(
                f"{path}: this is a model of several tables, which serves sample, validate, show and export."
                " For anything else, learn one of them with --table NAME."
            )
    else:
        formula = settings.bind(registry.resolve(form.reader), (form.name,))(Path(path))
        saved = storage.Saved(FormulaUniform(formula, Toolkit(registry)), {})
    if settings.values and (rule := saved.distribution.rule):
        rule.toolkit.settings = settings
        for role in ("counter", "generator"):
            for part in registry.parts(role).values():
                if part.concept == rule.kind:
                    settings.bind(registry.resolve(part.target), (role, part.name))
    return model_type(saved.distribution)(
        saved.distribution, registry, saved.report, saved.checks, saved.families
    )
