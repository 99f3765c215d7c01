"""Checks that hold a plugin's parts to their definitions, by listing every row of a small space.

Each `check_*` returns a phrase on what it saw, or raises `CheckError`. A pass is evidence, not proof.
"""

from satisfit.testing.codec import check_codec
from satisfit.testing.counting import check_counter, check_generator
from satisfit.testing.distributions import check_distribution
from satisfit.testing.enumeration import CheckError, UntestedError, small_space, true_share
from satisfit.testing.learners import check_densifier, check_sq_learner
from satisfit.testing.oracles import RoundingOracle
from satisfit.testing.plugin import Outcome, check_plugin, run_checks
from satisfit.testing.proposers import check_proposer

__all__ = [
    "CheckError",
    "Outcome",
    "RoundingOracle",
    "UntestedError",
    "check_codec",
    "check_counter",
    "check_densifier",
    "check_distribution",
    "check_generator",
    "check_plugin",
    "check_proposer",
    "check_sq_learner",
    "run_checks",
    "small_space",
    "true_share",
]
