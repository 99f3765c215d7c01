"""The densifier for decision trees."""

import heapq
import math
from contextlib import suppress

import numpy as np

from satisfit import Bits, Candidate, Floats, Ints, SatisfitError, Task, TooHardError
from satisfit_plugins.dnf.formula import DNF
from satisfit_plugins.dnf.learning.densifier import find_terms, plain_rows
from satisfit_plugins.dnf.learning.evidence import excess_evidence
from satisfit_plugins.dnf.tree.branches import Branch, tree_of
from satisfit_plugins.dnf.tree.pruning import Node, prune
from satisfit_plugins.dnf.tree.tree import Tree

_LEAVES, _QUICK_LEAVES, _BIAS_ROWS = 4096, 1024, 20_000
"""Budgets: the leaves grown before pruning, those in a quick fit, and the rows read for a leaf's bias."""


def grow_tree(task: Task, *, effort: float = 1.0, max_leaves: int = _LEAVES) -> list[Candidate]:
    """Learn a decision tree from its valid rows. The tree is final: no SQ learner follows.

    A heuristic. The paper learns a tree as the DNF of its valid leaves; this finds that DNF first, because
    the upper tests of a tree often bias no column, and then arranges its terms into a tree. Where the terms
    are decided, a biased column may split a leaf further. A tree grown from biases alone competes with it,
    or in a refit the warm start.
    `effort` is that of the search for terms.
    """
    if max_leaves < 2:
        raise SatisfitError(f"max_leaves is {max_leaves}; a tree with a test has at least 2.")
    rows, n = plain_rows(task), task.space.n
    grown = _QUICK_LEAVES if task.quick else max(_LEAVES, max_leaves)
    start = DNF.from_terms(n, task.start.valid_paths) if isinstance(task.start, Tree) else None
    found = find_terms(rows, task, start=start, effort=effort)
    task.progress("arranging the terms into a tree")
    candidates = []
    if found.listed is not None:
        with suppress(TooHardError):
            listed = tree_of(found.listed, task.space, max_leaves)
            candidates.append(Candidate(listed, final=True, label="listed"))
        if candidates and not found.g.size:
            return candidates
    guides = dict.fromkeys([found.g, start or DNF.from_terms(n, [])])
    trees = [prune(_overgrow(rows, Branch.root(guide, task.space), grown), n, max_leaves) for guide in guides]
    score, tree = max(trees, key=lambda scored: scored[0])
    return [*candidates, Candidate(tree, final=True)] if score > 0 else candidates


def _overgrow(rows: Bits, root: Branch, leaves: int) -> list[Node]:
    """Split the fullest leaf again and again. The first labels are the DNF's, or else mark dense leaves."""
    nodes: list[Node] = []
    queue: list[tuple[int, int, Branch, Ints]] = []

    def add(branch: Branch, members: Ints, log_volume: float) -> Node:
        dense = len(members) > len(rows) * math.exp(log_volume)
        nodes.append(Node(len(members), log_volume, {} in branch.terms if root.terms else dense))
        if len(members):
            heapq.heappush(queue, (-len(members), len(nodes) - 1, branch, members))
        return nodes[-1]

    add(root, np.arange(len(rows)), 0.0)
    while queue and len(nodes) + 2 < 2 * leaves:
        _, place, branch, members = heapq.heappop(queue)
        node, bit = nodes[place], branch.next_bit()
        if bit is None and (bit := _most_biased(rows[members[:_BIAS_ROWS]], branch.chances)) is None:
            continue
        node.bit, node.split = bit, True
        values = rows[members, bit]
        for value, chance in enumerate((1 - branch.chances[bit], branch.chances[bit])):
            log_volume = node.log_volume + math.log(chance)
            node.children.append(add(branch.child(bit, value), members[values == value], log_volume))
    return nodes


def _most_biased(rows: Bits, chances: Floats) -> int | None:
    """The bit that is furthest from its chance, if it is far enough that the test might survive pruning."""
    ones, total = rows.sum(axis=0, dtype=np.int32), len(rows)
    evidence = excess_evidence(ones, total, chances) + excess_evidence(total - ones, total, 1 - chances)
    bit = int(evidence.argmax())
    return bit if evidence[bit] > math.log(2 * len(chances)) else None
