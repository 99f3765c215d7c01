"""Finding the constraints that a table's rows obey. It is done once, before any density is fitted.

The proposers are heard on the earlier rows. Each offer is weighed against chance (`offers`), and checked on
rows that its proposer did not see (`standing`), once any junk is set aside (`junk`). Those that others imply
are dropped (`selection`), and draws from the rest show fainter ones (`gaps`). It is a heuristic, which knows
no proposer.
"""

from satisfit.learning.constraints.findings import Findings
from satisfit.learning.constraints.search import find_constraints
from satisfit.rules.proposers import hear

__all__ = ["Findings", "find_constraints", "hear"]
