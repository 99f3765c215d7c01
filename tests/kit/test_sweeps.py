"""The sweep's book-keeping, with a stand-in for the learner."""

import json
import socket

import pytest

from satisfit import SatisfitError
from satisfit.experiment import Result, Trial, run_trials, summarise, sweep
from satisfit.experiment.journal import open_journal

TRIALS = [Trial(target="dnf", n=8, rows=rows, seed=seed) for rows in (10, 100) for seed in (0, 1)]


@pytest.fixture
def ran(monkeypatch, tmp_path):
    """The trials that have been run. Those with the seed 7 fail."""
    trials = []

    def run_trial(trial, **limits):
        trials.append(trial)
        if trial.seed == 7:
            return Result(trial=trial, status="failed", error="unlucky")
        return Result(
            trial=trial, status="ok", tv=trial.seed / trial.rows, valid=1.0, seconds=1.0, peak_mb=50.0
        )

    monkeypatch.setattr(sweep, "run_trial", run_trial)
    monkeypatch.chdir(tmp_path)
    return trials


def test_a_file_cut_at_any_byte_resumes_with_no_trial_lost_or_repeated(ran, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    path = tmp_path / "results.jsonl"
    results = run_trials(TRIALS[:2], path, jobs=1)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        ran.clear()
        assert run_trials(TRIALS[:2], path, jobs=1) == results
        assert ran == TRIALS[whole[: size + 1].count(b"\n") : 2]
        assert path.read_bytes() == whole


def test_a_wider_sweep_runs_only_its_new_trials(ran):
    run_trials(TRIALS[1:3], "results.jsonl", jobs=1)
    results = run_trials(TRIALS + TRIALS, "results.jsonl", jobs=1)
    assert ran == [TRIALS[place] for place in (1, 2, 0, 3)]
    assert [result.trial for result in results] == TRIALS


def test_results_saved_again_on_windows_still_count(ran, tmp_path):
    path = tmp_path / "results.jsonl"
    run_trials(TRIALS, path, jobs=1)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    run_trials(TRIALS, path, jobs=1)
    assert ran == TRIALS


def test_a_changed_target_file_makes_a_new_trial(ran, tmp_path):
    for literal in (1, 1, 2):
        (tmp_path / "target.dnf").write_text(f"p dnf 2 1\n{literal} 0\n")
        run_trials([Trial(target="target.dnf", rows=5)], "results.jsonl")
    assert len(ran) == 2


def test_a_failed_trial_counts_as_distance_one_and_runs_again_only_on_request(ran):
    trials = [Trial(target="dnf", n=8, rows=10, seed=seed) for seed in (0, 7)]
    for retry in (False, False, True):
        results = run_trials(trials, "results.jsonl", jobs=1, retry=retry)
    assert [trial.seed for trial in ran] == [0, 7, 7]
    (point,) = summarise(results)
    assert (point.finished, point.median("tv")) == (1, 0.5)


@pytest.mark.parametrize("text", ["a,b\n0,1\n", "no line end", '{"key": 1}\n', "[1]", '{"format": "model"}'])
def test_a_file_of_another_kind_is_refused_and_untouched(ran, tmp_path, text):
    (tmp_path / "precious").write_text(text)
    with pytest.raises(SatisfitError, match="precious, line 1: not the record of a trial"):
        run_trials(TRIALS, "precious", jobs=1)
    assert (tmp_path / "precious").read_text() == text


def test_two_sweeps_cannot_share_a_file(ran):
    with open_journal("results.jsonl"), pytest.raises(SatisfitError, match="another experiment"):
        run_trials(TRIALS, "results.jsonl", jobs=1)


def test_the_command_sweeps_every_combination_and_plots_it(cli, ran, tmp_path):
    options = "--target dnf --class dnf --class auto --counter default,dnf-exact -n 8,9 --rows 10,20"
    options += " --noise 0,0.1 --seeds 2 --set target.terms=2 --set target.terms=3 --set densifier.effort=2"
    outcome = cli("experiment", *options.split(), "--jobs", 1, "--plot", "curves.svg", "--json")
    assert len({trial.key for trial in ran}) == len(ran) == 2**7
    assert ran[-1] == Trial(
        target="dnf",
        n=9,
        options={"terms": "3"},
        rows=20,
        noise=0.1,
        seed=1,
        parts={"counter": "dnf-exact"},
        settings={"densifier.effort": "2"},
    )
    assert [point["tv"] for point in outcome.json["points"]] == [0.05, 0.025] * 32
    assert outcome.json["trials"] == list(
        map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines())
    )
    assert "true total variation" in (tmp_path / "curves.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "no target to learn"),
        ("--class auto", "no target to learn"),
        ("--class nonesuch", "no class 'nonesuch'"),
        ("--class dnf --densifier nonesuch", "no densifier 'nonesuch'"),
        ("--class dnf --set target.colour=1", "target.colour"),
        ("--class dnf --rows many", "--rows many"),
        ("--class dnf --noise 2", "For 2%, write 0.02"),
        ("--class dnf -n 0", "n of 1 or more"),
        ("--class dnf --plot curves.doc", "curves.doc"),
        ("--target absent.opb", "absent.opb"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(cli, ran, tmp_path, options, message):
    outcome = cli("experiment", *options.split(), "--jobs", 1)
    assert outcome.code == 2
    assert message in outcome.err
    assert not ran
    assert not list(tmp_path.iterdir())


def test_an_absent_scheduler_is_one_clear_error(cli, ran, monkeypatch):
    monkeypatch.setattr("satisfit.base.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        outcome = cli(
            "experiment", "--class", "dnf", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        )
    assert outcome.code == 2
    assert "no Dask scheduler answers" in outcome.err


def test_an_option_goes_only_to_the_compared_parts_that_have_it(cli, tmp_path):
    (target := tmp_path / "two.pla").write_text(".i 6\n.o 2\n1----- 10\n-11--- 01\n")
    sweep = "--class dnf --rows 200 --seeds 1 --jobs 1 --densifier default,term-intersection --json"
    options = ("--set", "densifier.s=2", "--set", "pla.output=2", "-o", tmp_path / "results.jsonl")
    trials = cli("experiment", "--target", target, *sweep.split(), *options).json["trials"]
    assert [(trial["settings"], trial["tv"]) for trial in trials] == [({}, 0), ({"densifier.s": "2"}, 0)]


def test_a_target_that_cannot_be_made_at_one_size_is_no_failure_of_the_learner(cli, tmp_path):
    results = tmp_path / "results.jsonl"
    refused = cli("experiment", "--class", "dnf", "-n", "20,3", "--set", "target.width=5", "-o", results)
    assert refused.code == 2
    assert "at most the 3 variables" in refused.err
    assert not results.exists()
