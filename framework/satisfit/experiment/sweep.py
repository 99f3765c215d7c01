"""Run many trials, each at most once however often the sweep is started."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial

from satisfit.base.files import StrPath
from satisfit.experiment.journal import open_journal
from satisfit.experiment.run import run_trial
from satisfit.experiment.trial import Result, Trial
from satisfit.experiment.workers import on_cluster, on_cores
from satisfit.rules.parts import Progress, silent


def run_trials(
    trials: Iterable[Trial],
    path: StrPath,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    retry: bool = False,
    progress: Progress = silent,
) -> list[Result]:
    """Run the trials that the results file `path` lacks, and return the results of all, in order.

    They run on `jobs` local processes or, given the address of a `scheduler`, on its Dask cluster. Apart
    from time and memory, the results do not depend on where. `retry` runs failed and late trials again.
    Local workers import the main script, so guard it with `if __name__ == "__main__"`.
    """
    wanted = {trial.key: trial for trial in trials}
    with open_journal(path) as journal:
        results = {
            key: result
            for key, trial in wanted.items()
            if (result := journal.find(trial)) and (result.status == "ok" or not retry)
        }
        left = [trial for key, trial in wanted.items() if key not in results]
        # The trials fill the cores. Besides, a sum's rounding depends on how many threads share it.
        run = partial(run_trial, timeout=timeout, blas_threads=1)
        progress(f"{len(results)} of {len(wanted)} trials done")
        running = on_cluster(run, left, scheduler) if scheduler and left else on_cores(run, left, jobs)
        with closing(running):
            for result in running:
                journal.add(result)
                results[result.trial.key] = result
                progress(f"{len(results)} of {len(wanted)} trials done")
    return [results[key] for key in wanted]
