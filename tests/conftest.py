import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings

from satisfit.cli import main

# The tests run side by side, where idle threads of one process spin on the other's core.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
# Property-based tests are seeded like the others, and none is timed.
settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run `satisfit ...` in this process."""

    def run(*arguments, registry=None):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments], registry)
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
