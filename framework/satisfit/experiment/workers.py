"""Where trials run: on this machine's cores, or on a Dask cluster. Both yield results as they finish."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing.connection import Connection

from satisfit.base.cluster import dask_client
from satisfit.base.errors import SatisfitError
from satisfit.experiment.trial import Result, Trial

Runner = Callable[[Trial], Result]


def on_cores(run: Runner, trials: Sequence[Trial], jobs: int | None) -> Generator[Result, None, None]:
    """Run `jobs` trials at a time; by default one per core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs = min(jobs or cores, len(trials))
    if jobs <= 1:
        yield from map(run, trials)
        return
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    scratch = tempfile.mkdtemp(prefix="satisfit-")
    pool = ProcessPoolExecutor(jobs, context, _end_with, (lifeline, scratch))
    try:
        for future in as_completed([pool.submit(run, trial) for trial in trials]):
            yield future.result()
        pool.shutdown()
    except BrokenProcessPool:
        raise SatisfitError(
            "a worker died, perhaps out of memory. Finished trials are kept; run again with fewer --jobs."
        ) from None
    finally:
        held_end.close()
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)


def _end_with(lifeline: Connection, scratch: str) -> None:
    """End this worker, and remove its files, when the sweep closes its end of the pipe or is killed."""

    def wait() -> None:
        lifeline.poll(None)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def on_cluster(run: Runner, trials: Sequence[Trial], scheduler: str) -> Generator[Result, None, None]:
    """Run one trial per worker thread. The scheduler hands a lost worker's trials to the others."""
    with dask_client(scheduler) as client:
        import distributed

        futures = {client.submit(run, _with_full_paths(trial), pure=False): trial for trial in trials}
        for future in distributed.as_completed(futures, loop=client.loop):
            trial = futures.pop(future)
            try:
                result = replace(future.result(), trial=trial)
            except distributed.KilledWorker:
                result = Result(trial=trial, status="failed", error="every worker that ran it died")
            except (distributed.CancelledError, OSError, ImportError) as error:
                raise SatisfitError(
                    f"the cluster at {scheduler} could not run a trial: {error}. Finished trials are kept; "
                    "check that the scheduler is up and that each worker has satisfit, then run again."
                ) from None
            # Else the scheduler would run the trial again if the worker that holds its result died.
            future.release()
            yield result


def _with_full_paths(trial: Trial) -> Trial:
    """A worker has a working folder of its own."""
    target = os.path.abspath(trial.target_file) if trial.target_file else trial.target
    return replace(trial, target=target, data=trial.data and os.path.abspath(trial.data))
