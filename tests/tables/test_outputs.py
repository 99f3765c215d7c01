"""An output that cannot be written is one clear error, as early as possible, and loses nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import satisfit
from satisfit.base.files import write_text
from satisfit.cli import main


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
@pytest.mark.parametrize("command", ["validate a.rules rows.csv", "generate dnf", "--version"])
def test_stdout_on_a_full_disk_is_not_taken_for_bad_rows(saved, tmp_path, command):
    saved("a\n1\n"), saved("a >= 0\n", "a.rules")
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "satisfit", *command.split()],
            stdout=full,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
        )
    assert done.returncode == 2
    assert done.stderr.count(b"\n") == 1
    assert b"No space left" in done.stderr


def test_an_unwritable_folder_is_found_before_the_rows_are_read(tmp_path, capsys):
    tmp_path.chmod(0o555)
    # Permissions do not hold the superuser back, but nobody can make a file in /proc.
    folder = Path("/proc") if os.access(tmp_path, os.W_OK) else tmp_path
    with pytest.raises(SystemExit, match="2"):
        main(["learn", "no such rows.csv", "-o", str(folder / "model.json")])
    assert "model.json: cannot write it" in capsys.readouterr().err


def test_a_read_only_file_is_not_replaced(saved, tmp_path, capsys):
    (path := saved("old")).chmod(0o444)
    with pytest.raises(satisfit.SatisfitError, match="read-only"):
        write_text(path, "new")
    with pytest.raises(SystemExit, match="2"):
        main(["learn", "no such rows.csv", "-o", str(path)])
    assert "read-only" in capsys.readouterr().err
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
