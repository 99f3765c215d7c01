import subprocess
import sys
import time

import numpy as np
import pytest

import satisfit
from satisfit.experiment import Trial, load_target, measure, run_trial, trial_rows


def test_true_distance_and_valid_share_agree_with_enumeration(tmp_path):
    (tmp_path / "target.dnf").write_text("p dnf 8 2\n1 2 3 0\n-1 4 5 6 0\n")
    trial = Trial(target=str(tmp_path / "target.dnf"), rows=300, learn="ltf")
    result = run_trial(trial, folder=tmp_path)

    x = satisfit.cube(8)
    valid = (x[:, 0] & x[:, 1] & x[:, 2] | (1 - x[:, 0]) & x[:, 3] & x[:, 4] & x[:, 5]) == 1
    model = satisfit.load(tmp_path / "model.json")
    learned = model.predict(x)
    assert (result.status, result.chosen, result.verdict) == ("ok", "ltf", model.verdict)
    assert result.tv == pytest.approx(abs(valid / valid.sum() - learned / learned.sum()).sum() / 2)
    assert result.tv > 0.05
    assert result.valid == pytest.approx(valid[learned].mean(), abs=0.02)
    assert min(result.seconds, result.cpu_seconds, result.peak_mb) > 0


def test_rows_come_from_the_target_apart_from_the_junk():
    trial = Trial(target="dnf", n=40, options={"terms": 2, "width": 15}, rows=5000, noise=0.1, seed=3)
    target = load_target(trial)
    rows = satisfit.Table.concatenate(list(trial_rows(trial, target)))
    assert len(rows) == 5000
    assert target.predict(rows).mean() == pytest.approx(0.9, abs=0.02)


def test_a_trial_that_shares_the_machine_keeps_its_learner_to_one_core(monkeypatch):
    asked = {}

    def spy(command, folder, *, timeout, environment):
        asked.update(environment)
        raise RuntimeError

    monkeypatch.setattr("satisfit.experiment.run.measure", spy)
    run_trial(Trial(target="dnf", n=5, rows=10), blas_threads=1)
    assert asked["SATISFIT_JOBS"] == asked["OPENBLAS_NUM_THREADS"] == "1"


def test_a_failing_learner_is_recorded_with_its_message(tmp_path):
    result = run_trial(Trial(target=None, data=str(tmp_path / "absent.csv")))
    assert (result.status, result.tv) == ("failed", None)
    assert "absent.csv" in result.error


def test_a_failing_target_is_recorded_with_its_message():
    result = run_trial(Trial(target="dnf", n=5, rows=10, options={"colour": 1}))
    assert result.status == "failed"
    assert "colour" in result.error


def test_a_late_learner_is_stopped_and_recorded():
    result = run_trial(Trial(target="dnf", n=10, rows=50), timeout=0.01)
    assert (result.status, result.tv) == ("timeout", None)


def test_peak_memory_is_the_commands_own(tmp_path):
    ballast = np.ones(200_000_000, np.uint8)
    idle, busy = (
        measure([sys.executable, "-S", "-c", f"b'x' * {size}"], tmp_path).peak_mb for size in (0, 100_000_000)
    )
    assert idle < 100 < busy < ballast.size / 1e6


def test_a_measured_command_ends_with_its_caller(tmp_path):
    import psutil

    child = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
    script = (
        "import sys, pathlib; from satisfit.experiment import measure\n"
        f"measure([sys.executable, '-c', {child!r}], pathlib.Path(sys.argv[1]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as caller:
        while caller.poll() is None and not (
            tmp_path.joinpath("stdout").exists() and (pid := _pid(tmp_path))
        ):
            time.sleep(0.05)
        command = psutil.Process(pid)
        caller.kill()
    assert psutil.wait_procs([command], timeout=60) == ([command], [])


def _pid(folder):
    return int((folder / "stdout").read_text() or 0)
