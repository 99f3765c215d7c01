"""One trial: draw rows, learn from them in a process that has only the rows, and compare with the target."""

import signal
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from satisfit.base.errors import SatisfitError
from satisfit.data.table import Table
from satisfit.experiment.stopwatch import Usage, measure
from satisfit.experiment.trial import Result, Trial
from satisfit.models.alignment import translator
from satisfit.models.distances import Distance, distance
from satisfit.models.model import Model
from satisfit.models.sources import load
from satisfit.models.targets import generate, with_junk
from satisfit.plugin.registry import cause_of
from satisfit.tables import write_tables

_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_PILOT_DRAWS, _LEAST_DRAWS, _MOST_DRAWS = 5_000, 40_000, 250_000
_VALIDITY_DRAWS = 20_000
_COSTS = ("seconds", "cpu_seconds", "peak_mb")


def load_target(trial: Trial) -> Model:
    """The trial's target. A random one is the same as `satisfit generate` makes from that seed."""
    if trial.target_file:
        return load(trial.target_file, settings=trial.options)
    if trial.target is None or trial.n is None:
        raise SatisfitError("this trial has no target. Name a class and n, or a file.")
    return generate(trial.target, trial.n, seed=trial.seed, **trial.options)


def trial_rows(trial: Trial, target: Model) -> Iterable[Table]:
    """The rows that the learner gets, in batches and in the target's columns."""
    clean = [target.read(trial.data)] if trial.rows is None else target.batches(trial.rows, seed=trial.seed)
    return with_junk(clean, trial.noise, trial.seed)


def run_trial(
    trial: Trial, *, folder: Path | None = None, timeout: float | None = None, blas_threads: int | None = None
) -> Result:
    """Run a trial. If its target, learner or scoring fails, the result says so; nothing is raised.

    `folder` keeps `rows.csv`, `model.json` and the learner's `stdout` and `stderr`. `timeout` is in seconds,
    and applies to the learner, as does `blas_threads`, which limits the cores that it uses.
    """
    result = Result(trial=trial, status="failed")
    with tempfile.TemporaryDirectory(prefix="satisfit-") as scratch:
        folder = folder or Path(scratch)
        try:
            target = None if trial.target is None else load_target(trial)
            data = trial.data
            if target is not None and (data is None or trial.noise):
                data = str(folder / "rows.csv")
                write_tables(trial_rows(trial, target), target.schema, data)
            limits = (*_THREAD_VARIABLES, "SATISFIT_JOBS") if blas_threads else ()
            threads = dict.fromkeys(limits, str(blas_threads))
            usage = measure(_command(trial, str(data), folder), folder, timeout=timeout, environment=threads)
            result = replace(result, **{name: getattr(usage, name) for name in _COSTS})
            if usage.timed_out:
                return replace(result, status="timeout", error=f"still running after {timeout:g} s")
            if usage.status:
                return replace(result, error=_last_words(usage, folder))
            model = load(folder / "model.json")
            result = replace(
                result, verdict=model.verdict, chosen=model.concept_class, stage=model.report["stage"]
            )
            if target is not None:
                apart, valid = _distance(target, model, trial.seed), _valid_share(target, model, trial.seed)
                result = replace(result, tv=apart.tv, tv_low=apart.low, tv_high=apart.high, valid=valid)
            return replace(result, status="ok")
        except ChildProcessError:
            # The sweep is being killed. That says nothing of the trial, so it must not be recorded.
            raise
        except Exception as error:
            return replace(result, error=cause_of(error))


def _command(trial: Trial, data: str, folder: Path) -> list[str]:
    # -P keeps the working folder off the import path, as the `satisfit` script does.
    command = [sys.executable, "-P", "-m", "satisfit", "learn", "--json", f"--output={folder / 'model.json'}"]
    command += [f"--class={trial.learn}", f"--seed={trial.seed}"]
    command += [f"--{role.replace('_', '-')}={name}" for role, name in trial.parts.items()]
    command += [f"--set={key}={value}" for key, value in trial.settings.items()]
    return [*command, *trial.arguments, "--", data]


def _last_words(usage: Usage, folder: Path) -> str:
    if usage.status < 0:
        return f"the learner was ended by a signal: {signal.strsignal(-usage.status)}"
    lines = (folder / "stderr").read_text(errors="replace").strip().splitlines()
    last = lines[-1].removeprefix("error: ") if lines else f"exit status {usage.status}"
    return last.replace(f"{folder}/", "")


def _distance(target: Model, model: Model, seed: int) -> Distance:
    """Exact on small spaces. Else its standard error is at most 0.001, and half that below a TV of 0.05."""
    pilot = distance(target, model, draws=_PILOT_DRAWS, seed=seed + 1)
    if pilot.exact:
        return pilot
    draws = np.clip(pilot.high * (1 - pilot.low) / 0.0005**2, _LEAST_DRAWS, _MOST_DRAWS)
    return distance(target, model, draws=int(draws), seed=seed)


def _valid_share(target: Model, model: Model, seed: int) -> float:
    batches = map(translator(model.schema, target.schema), model.batches(_VALIDITY_DRAWS, seed=seed + 1))
    valid = sum(int(target.distribution.accepts(rows[~rows.faulty()]).sum()) for rows in batches)
    return valid / _VALIDITY_DRAWS
