import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from satisfit import SatisfitError
from satisfit.base.jobs import cores, limit_jobs, parallel_map

forking = pytest.mark.skipif(sys.platform != "linux", reason="other platforms use one core")


def slowly(function):
    return lambda item: (time.sleep(0.02), function(item))[1]


@pytest.mark.parametrize("count", [0, 1, 7, 700])
@pytest.mark.parametrize("jobs", [1, 2, 5])
def test_the_results_are_those_of_the_plain_loop(jobs, count):
    offset = np.arange(3)

    def draw(seed):
        return (np.random.default_rng(seed).integers(100, size=3) + offset).tolist()

    with limit_jobs(jobs):
        assert parallel_map(draw, range(count)) == [draw(seed) for seed in range(count)]


@forking
def test_work_is_shared_and_one_job_keeps_it_here():
    meeting = multiprocessing.get_context("fork").Barrier(2)
    with limit_jobs(2):
        assert len(set(parallel_map(lambda _: (meeting.wait(60), os.getpid())[1], range(2)))) == 2
    with limit_jobs(1):
        assert set(parallel_map(lambda _: os.getpid(), range(9))) == {os.getpid()}


def test_maps_nest():
    with limit_jobs(3):
        sums = parallel_map(lambda n: sum(parallel_map(slowly(abs), range(n))), range(5))
    assert sums == [0, 0, 1, 3, 6]


def test_the_first_error_is_raised_whoever_met_it():
    def refuse(item):
        if item > 1:
            raise ValueError(f"item {item}")

    with limit_jobs(3), pytest.raises(ValueError, match="item 2"):
        parallel_map(slowly(refuse), range(8))


def test_what_a_helper_cannot_pickle_or_finish_is_done_again():
    here = os.getpid()
    with limit_jobs(2):
        assert [get() for get in parallel_map(slowly(lambda n: lambda: n), range(4))] == [0, 1, 2, 3]
        assert parallel_map(slowly(lambda n: n if os.getpid() == here else os._exit(1)), [4, 5]) == [4, 5]


def test_another_thread_does_not_fork():
    seen = []
    thread = threading.Thread(target=lambda: seen.append(cores()))
    thread.start()
    thread.join()
    assert seen == [1]


@pytest.mark.parametrize("jobs", [0, -1, 1.5, True])
def test_a_bad_number_of_jobs_is_refused(jobs):
    with pytest.raises(SatisfitError, match="1 or more"), limit_jobs(jobs):
        pass


@forking
def test_an_interrupt_leaves_no_helper_behind():
    program = """
import os, time
from satisfit.base.jobs import limit_jobs, parallel_map
try:
    with limit_jobs(2):
        parallel_map(lambda _: (os.write(1, b"started\\n"), time.sleep(600)), range(2))
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", restore + program], **pipes) as process:
        assert [process.stdout.readline() for _ in range(2)] == [b"started\n"] * 2
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (b"", b"")
