"""The manual's examples are true: each page's `console` and `python` blocks, in order, beside only `docs`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TRAINED = re.compile(r"(?<=AUC 0\.5)\d|(?<=moved it by 0\.)\d+|(?<=100\.0% {22})\d+")
"""Digits that come from training a cascade's networks, and so differ from one processor to another."""


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        for command, shown in COMMAND.findall(code):
            if command.startswith("satisfit ") and not set(command) & set("|<>&"):
                outcome = cli(*shlex.split(command.replace("\\\n", " "), comments=True)[1:])
                status, printed = outcome.code, outcome.out + outcome.err
            else:
                shell = subprocess.run(
                    ["bash", "-c", command], capture_output=True, text=True, env=environment()
                )
                status, printed = shell.returncode, shell.stdout + shell.stderr
            assert status == int(command.endswith("# exits with 1")), f"{command}\n{printed}"
            assert missing(shown, printed) == [], f"{command}\n{printed}"


def missing(shown, printed):
    """The parts of what is shown that were not printed. `...` stands for anything, and spacing is free."""
    printed = " ".join(printed.split())
    shown = TRAINED.sub("...", shown) if "(cascade," in shown else shown
    parts = [" ".join(part.split()) for line in shown.splitlines() for part in line.split("...")]
    return [part for part in parts if part not in printed]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_cited_files_exist(page):
    text = BLOCK.sub("", page.read_text())
    links = [link for link in re.findall(r"\]\(([^)#]+)", text) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []
    cited = re.findall(r"`((?:framework|plugins|tests)/[\w/]+\.py)", text)
    assert [path for path in cited if not (ROOT / path).exists() and page.name != "plugins.md"] == []


def environment():
    """With this interpreter's `satisfit` first on the path."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
