"""`satisfit count`, `check` and `distance`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import satisfit
from satisfit.cli.options import Data, Given, open_model
from satisfit.cli.reading import FILE, Reading, reads
from satisfit.commands import AsJson, Delta, Epsilon, Options, Seed, Source, emit, pairs, progress, remark


def count(
    context: typer.Context,
    source: Source,
    given: Given = None,
    epsilon: Epsilon = 0.05,
    delta: Delta = 0.05,
    seed: Seed = None,
    counter: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count afresh with this counter.")
    ] = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Count the rows that a rule accepts: exactly where that is cheap, else within a factor 1 + epsilon."""
    from satisfit.distributions.fitted import count_sentence

    with progress() as say:
        say("counting")
        model = open_model(context, source, options)
        found = model.count(given, epsilon=epsilon, delta=delta, seed=seed, counter=counter)
    emit(found.to_json() if as_json else None, "" if as_json else count_sentence(found, model), as_json)


@reads("drop", "where", "weight", *FILE)
def check(
    context: typer.Context,
    source: Source,
    data: Data,
    reading: Reading,
    epsilon: Epsilon = 0.05,
    delta: Delta = 0.05,
    seed: Seed = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Test whether these rows look drawn from SOURCE. Exits with 1 if they are rejected."""
    from satisfit.base.seeds import settle
    from satisfit.exports.summary import coverage_fact, lay_out, verdict_facts

    seed = settle(seed)
    with progress() as say:
        say("testing")
        model = open_model(context, source, options)
        table = model.read(data, blank_rows=False, **reading)
        remark(table.notes)
        report = model.check(table, epsilon=epsilon, delta=delta, seed=seed).to_json()
        size = model.count(seed=seed).to_json() if model.schema.discrete else {"log2_count": None}
    text = lay_out([*verdict_facts(report), coverage_fact(report)])
    emit({"class": model.concept_class, **report, **size, "seed": seed}, text, as_json)
    raise typer.Exit(int(report["verdict"] == "rejected"))


def distance(
    context: typer.Context,
    a: Annotated[Path, typer.Argument(metavar="A", help="A model file or a formula file.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another, on the same columns.")],
    draws: Annotated[int, typer.Option(min=1, help="Draws, where the space is too large to list.")] = 200_000,
    delta: Delta = 0.05,
    seed: Seed = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Measure the total variation distance between two sources."""
    from satisfit.models.sources import open_source
    from satisfit.plugin.settings import Settings

    settings = Settings(dict(pairs(options, "--set")))
    with progress() as say:
        say("measuring")
        first, second = (open_source(path, settings, context.obj) for path in (a, b))
        settings.refuse_unused()
        found = satisfit.distance(first, second, draws=draws, delta=delta, seed=seed, progress=say)
    interval = f"estimate; {100 * (1 - delta):.6g}% interval {found.low:.4f} to {found.high:.4f}"
    text = f"total variation {found.tv:.4f} ({'exact, by enumeration' if found.exact else interval})"
    emit(asdict(found) | {"interval": [found.low, found.high]}, text, as_json)
