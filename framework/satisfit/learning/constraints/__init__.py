"""Finding the constraints that a table's rows obey. It is done once, before any density is fitted.

The proposers get the earlier rows. Each offer is weighed (`offers`) against shuffled rows (`null_model`), and
checked on rows that its proposer did not see (`standing`), once any junk is set aside (`junk`). The loop of
`engines.growing` then drops those that others imply (`selection`), and goes on to fainter ones (`gaps`). It
is a heuristic, which knows no proposer.
"""

from satisfit.learning.constraints.findings import Findings
from satisfit.learning.constraints.search import find_constraints

__all__ = ["Findings", "find_constraints"]
