"""`satisfit fourier`. Each command imports its own code, so that `--help` stays quick."""

import inspect
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from satisfit import SatisfitError
from satisfit.commands import AsJson, Encoding, Seed, SheetName, emit, guard_output, guard_plot, progress
from satisfit_plugins.fourier.cli import experiments as experiment_cli
from satisfit_plugins.fourier.cli.options import FormatOptions, Function, Plot, given, opened

app = typer.Typer(
    help="Spectra of Boolean functions, learners from labels or queries, and experiments. True is +1.",
    no_args_is_help=True,
)
app.add_typer(experiment_cli.app, name="experiment")

_MAX_LISTED = 10**6


class Method(StrEnum):
    LOW_DEGREE = "low-degree"
    LMN = "lmn"
    KM = "km"
    MANSOUR = "mansour"
    JUNTA = "junta"


class Bucketing(StrEnum):
    HASHES = "hashes"
    PREFIXES = "prefixes"


Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write; - is stdout.")]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether line 1 holds names.")]
Drop = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave a column out. Repeats.")]
SearchOption = Annotated[
    Bucketing | None, typer.Option(help="Buckets by random hashes (default), or by prefixes as published.")
]
MaxQueries = Annotated[int | None, typer.Option(min=1, help="The most membership queries to spend.")]


@app.command()
def spectrum(
    source: Function,
    exact: Annotated[
        bool | None, typer.Option("--exact/--sampled", help="By default, exact up to 26 variables.")
    ] = None,
    epsilon: Annotated[
        float, typer.Option(min=0, max=1, help="The weight that the concentrating set may miss.")
    ] = 0.05,
    top: Annotated[int, typer.Option(min=0, max=_MAX_LISTED, help="How many coefficients to list.")] = 10,
    rho: Annotated[
        list[float] | None, typer.Option(min=-1, max=1, help="For noise stability. Repeats.")
    ] = None,
    samples: Annotated[int | None, typer.Option(help="Random walks, when sampling.")] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The smallest coefficient sought, when sampling.")
    ] = None,
    coefficients: Annotated[Path | None, typer.Option(help="Write the concentrating set as CSV.")] = None,
    plot: Plot = None,
    options: FormatOptions = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Coefficients, weight by degree, L1 norm, influences, noise stability and concentration."""
    from satisfit import settle
    from satisfit_plugins.fourier import api
    from satisfit_plugins.fourier.cli import reports

    guard_plot(plot, Path(source))
    guard_output(coefficients, Path(source), plot)
    seed = settle(seed)
    with progress() as show:
        show("computing the spectrum")
        function = opened(source, options)
        result = api.spectrum(function, exact=exact, samples=samples, threshold=threshold, seed=seed)
        data = reports.report(result, epsilon=epsilon, top=top, **given(rho=rho))
        if coefficients:
            reports.write_coefficients(result, epsilon, coefficients)
        if plot:
            reports.plot(result, plot)
    emit(data | {"seed": None if result.exact else seed}, reports.summary(data, result.function), as_json)


@app.command()
def heavy(
    source: Function,
    threshold: Annotated[float, typer.Option(max=1, help="The smallest coefficient sought.")] = 0.1,
    search: SearchOption = None,
    max_queries: MaxQueries = None,
    options: FormatOptions = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """The large coefficients of any degree, by membership queries (Kushilevitz-Mansour)."""
    from satisfit import settle
    from satisfit_plugins.fourier import api
    from satisfit_plugins.fourier.cli import reports

    seed, function = settle(seed), api.as_function(opened(source, options))
    tuning = given(search=search, max_queries=max_queries)
    with progress() as show:
        show("searching")
        found = api.heavy_coefficients(function, threshold=threshold, seed=seed, **tuning)
    entries = reports.coefficient_entries(found.coefficients, function)
    data = vars(found) | {"coefficients": entries, "exact": False, "seed": seed}
    emit(data, reports.heavy_summary(found, function), as_json)


@app.command()
def learn(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A table of labelled rows, or a function.")],
    method: Annotated[
        Method, typer.Option(help="km and mansour query a function; lmn is low-degree.")
    ] = Method.LOW_DEGREE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the predictor.")] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The label column; by default the last.")
    ] = None,
    degree: Annotated[int | None, typer.Option(min=0, help="low-degree, junta: the highest degree.")] = None,
    plain: Annotated[bool, typer.Option("--plain", help="low-degree: plain averages, as published.")] = False,
    rows: Annotated[
        int | None, typer.Option(help="low-degree, junta: examples to draw from a function.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="km: the smallest coefficient sought (0.05).")
    ] = None,
    epsilon: Annotated[float | None, typer.Option(help="mansour: the error allowed (0.01).")] = None,
    search: SearchOption = None,
    max_queries: MaxQueries = None,
    drop: Drop = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Numbers that are categories.")
    ] = None,
    missing: Annotated[
        str | None, typer.Option(help="An empty cell is an error, a row to drop, or a value.")
    ] = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    options: FormatOptions = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Learn a predictor from labelled rows or membership queries, and measure its held-out error."""
    from satisfit_plugins.fourier.learning import learners

    guard_output(output, Path(source))
    by_method: dict[Method, Any] = {
        Method.KM: learners.learn_km,
        Method.MANSOUR: learners.learn_mansour,
        Method.JUNTA: learners.learn_junta,
    }
    learner = by_method.get(method, learners.learn_low_degree)
    parameters = inspect.signature(learner).parameters
    tuning = given(
        degree=degree,
        plain=plain or None,
        rows=rows,
        threshold=threshold,
        epsilon=epsilon,
        search=search,
        max_queries=max_queries,
    )
    reading = given(
        label=label,
        drop=drop,
        categorical=categorical,
        missing=missing,
        header=header,
        encoding=encoding,
        sheet=sheet,
    )
    for key in [*(tuning.keys() - parameters), *(() if "labels" in parameters else reading)]:
        raise SatisfitError(f"--{key.replace('_', '-')} does not apply to --method {method}. Leave it out.")
    with progress() as show:
        show(f"learning by {method}")
        predictor = learner(opened(source, options), seed=seed, **tuning, **reading)
        if output:
            predictor.save(output)
    if str(output) != "-":
        emit(predictor.report, predictor.summary(), as_json)


@app.command()
def predict(
    predictor: Annotated[Path, typer.Argument(help="A file that `satisfit fourier learn -o` wrote.")],
    data: Annotated[Path, typer.Argument(help="A table of rows. Columns are matched by name.")],
    output: Output = Path("-"),
    drop: Drop = None,
    header: Header = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    """Apply a saved predictor to rows. Writes one `prediction` for each, spelt like the labels."""
    from satisfit import write_columns
    from satisfit_plugins.fourier.learning.predictor import Predictor

    guard_output(output, predictor, data)
    loaded = Predictor.load(predictor)
    truths = loaded.predict(str(data), **given(drop=drop, header=header, encoding=encoding, sheet=sheet))
    write_columns({"prediction": loaded.spell(truths)}, output)


@app.command("rows")
def labelled_rows(
    source: Function,
    count: Annotated[int, typer.Option("-n", min=0, help="How many rows.")],
    output: Output = Path("-"),
    options: FormatOptions = None,
    seed: Seed = None,
) -> None:
    """Draw uniform rows, and label them with the function's value."""
    from satisfit import stream, write_columns
    from satisfit_plugins.fourier.functions.labelled import draw_labelled
    from satisfit_plugins.fourier.functions.sources import as_function

    guard_output(output, Path(source))
    function = as_function(opened(source, options))
    write_columns(draw_labelled(function, count, stream(seed, "rows")).columns(), output)


@app.command()
def layer(
    source: Function,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save it as a .bench netlist.")
    ] = None,
    options: FormatOptions = None,
    as_json: AsJson = False,
) -> None:
    """Bring a circuit into layered form (Fact 2.1)."""
    from satisfit import write_text
    from satisfit_plugins.fourier.functions.netlist import bench_text
    from satisfit_plugins.fourier.functions.sources import as_function

    guard_output(output, Path(source))
    function = as_function(opened(source, options))
    original = function.circuit()
    circuits = {"given": original, "layered": original.layered()}
    if output:
        write_text(output, bench_text(circuits["layered"], function.variables))
    if str(output) != "-":
        keys = ("size", "depth", "bottom_fan_in")
        data = {name: {key: getattr(circuit, key) for key in keys} for name, circuit in circuits.items()}
        emit(data, "\n".join(f"{name:8} {circuit.describe()}" for name, circuit in circuits.items()), as_json)
