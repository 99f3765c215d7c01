"""Counts by Ganak, which learns clauses and so counts formulas that no diagram holds. It cannot sample.

It runs as this file in a process of its own, because nothing else can stop it.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec

INSTALLED = find_spec("pyganak") is not None
"""It has no wheel for Windows or for Intel Macs."""
DELTA = 1e-12
"""Ganak knows a part of the formula by a 128-bit hash, which its Python package cannot turn off. By its own
bound, a count is wrong with probability at most lookups × entries / 2**128. Its cache has under 2**32
entries, and no run makes 10**9 lookups a second for longer than `_LONGEST`."""
_LONGEST = 1e7


def count(clauses: Sequence[Sequence[int]], shown: int, seconds: float) -> int | None:
    """The assignments of variables 1 to `shown` that extend to solutions; None past its time or memory."""
    job = json.dumps([clauses, shown, max(seconds, 0.01)])
    done = subprocess.run([sys.executable, "-P", __file__], input=job, capture_output=True, text=True)
    return None if done.returncode else int(done.stdout.split()[-1], 16)


if __name__ == "__main__":
    from pyganak import Counter

    formula, variables, limit = json.load(sys.stdin)
    signal.setitimer(signal.ITIMER_REAL, min(limit, _LONGEST))
    counter = Counter()
    counter.new_vars(variables)
    counter.add_clauses(formula)
    if counter.nof_vars() > variables:
        counter.set_sampling_set(range(1, variables + 1))
    print(f"\n{counter.count():x}")
