import re
import subprocess
import sys

import pytest

import toys
from satisfit import Part
from satisfit.scaffold import KINDS


def test_the_listing_has_parts_options_and_skipped_plugins_with_their_causes(cli):
    registry = toys.registry(counters=[Part("lost", "no_such_module:count", concept="subcube")])
    listing = cli("plugins", "--json", registry=registry).json
    assert [entry["name"] for entry in listing["classes"]] == ["subcube", "odd"]
    assert [entry["name"] for entry in listing["counters"]] == ["halves"]
    assert listing["densifiers"][0]["options"] == {"shared.keep": "1000", "shared.junk": "0.03"}
    assert "no_such_module" in listing["skipped"][0]["cause"]
    text = cli("plugins", registry=registry).out
    assert all(word in text for word in ("halves*", "keep=1000", "Skipped", "no_such_module"))
    assert cli("plugins", "check", "extra", registry=registry).code == 1


def test_checking_an_unknown_plugin_lists_the_choices(cli):
    outcome = cli("plugins", "check", "nonesuch", registry=toys.registry())
    assert outcome.code == 2
    assert "choose from: toys" in outcome.err


def test_a_new_plugin_passes_its_tests_and_loads_by_its_entry_point(cli, install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("plugins", "new", "my-rule").code == 0
    (project,) = tmp_path.iterdir()
    assert project.name == "satisfit-my-rule"
    tests = subprocess.run([sys.executable, "-m", "pytest", "-q", project], capture_output=True, text=True)
    assert "2 passed" in tests.stdout, tests.stdout
    install(project)
    assert cli("plugins", "check", "my-rule", "--json").json["passed"] == 7


@pytest.mark.parametrize("name", ["kept", "../up", "Two Words", "9lives", "dnf", "auto", "plugins"])
def test_a_bad_or_taken_name_writes_nothing(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "satisfit-kept").mkdir()
    outcome = cli("plugins", "new", name)
    assert outcome.code == 2
    assert name in outcome.err
    assert [path.name for path in tmp_path.rglob("*")] == ["satisfit-kept"]


def test_every_other_kind_of_new_plugin_passes_its_tests(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinds = [kind for kind in KINDS if kind != "class"]
    assert [cli("plugins", "new", f"my-{kind}", "--kind", kind).code for kind in kinds] == [0] * 5
    sources = " ".join(f"satisfit-my-{kind}/src" for kind in kinds)
    command = [sys.executable, "-m", "pytest", "-q", "--rootdir=.", "-o", f"pythonpath={sources}", "."]
    tests = subprocess.run(command, capture_output=True, text=True)
    assert re.search(r"^9 passed", tests.stdout, re.MULTILINE), tests.stdout
    assert cli("plugins", "new", "learn", "--kind", "command").code == 2
