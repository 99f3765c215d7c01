"""The paper's special case (Section 1.1), in which learning a histogram is learning a decision tree.

Let every piece be a product of halves and whole sides, cut out by a tree, and let all pieces that have any
mass be equally high. Then the halves that a draw falls into are a uniform satisfying assignment of that
tree, and the draw is uniform within them. So the distance between two such histograms is exactly that
between the uniform distributions on their trees.
"""

from dataclasses import replace

import numpy as np

from satisfit import Column, Concept, Conjunction, DirectTask, Schema, Table
from satisfit.expression import to_terms

from ..densities.axis import Axis
from ..densities.cell_rule import CellRule
from ..densities.density import shares
from ..densities.flat import Box, Flat, log_volume
from ..densities.grid import Grid
from ..densities.restricted import Restricted
from ..distribution import Histogram
from ..targets import unit_cube


def bit_schema(grid: Grid) -> Schema:
    """The grid's columns, with each number as one bit: whether it lies in its upper half."""
    numeric = zip(grid.schema.numeric, grid.sizes[grid.discrete :], strict=True)
    halves = (Column(column.name, "categorical", ("lower", "upper")[:size]) for column, size in numeric)
    return Schema((*grid.schema.discrete, *halves))


def histogram_of(tree: Concept, grid: Grid | None = None) -> Histogram:
    """The histogram with a piece for each valid leaf; by default on [0,1]^n, bit `i` being `x_i >= 1/2`."""
    grid = grid or unit_cube(tree.n, 2)
    columns, codes = bit_schema(grid).bit_sources
    boxes: list[Box] = []
    for path in to_terms(tree.expression()):
        box: Box = {}
        for bit, value in path.items():
            column = int(columns[bit])
            box[column] = box.get(column, True) & ((np.arange(grid.sizes[column]) == codes[bit]) == value)
        if all(held.any() for held in box.values()):
            boxes.append({column: held for column, held in box.items() if not held.all()})
    return Histogram(grid, Flat.of(grid, boxes, shares(np.array([log_volume(box, grid) for box in boxes]))))


def _halved(axis: Axis) -> Axis:
    low, high = axis.edges[0], axis.edges[-1]
    middle = (low + high) // 2 if axis.integer else (low + high) / 2
    edges = np.unique([low, round(middle, axis.decimals) if axis.lattice else middle, high])
    return replace(axis, edges=edges, extents=np.diff(edges))


def learn_through_tree(task: DirectTask) -> Histogram:
    """Halve each numeric column's range, learn a tree from the rows' halves, and turn it into a histogram."""
    table = task.table
    grid = Grid(table.schema, tuple(map(_halved, Grid.fit(table, 2).axes)))
    halves = replace(Table.of(bit_schema(grid), grid.locate(table)), weights=table.weights)
    tree, whole = task.learn_rule("tree", halves).concept, Flat.whole(grid)
    density = histogram_of(tree, grid).density if tree.kind == "tree" else whole
    rules = [tree] if tree.kind == "tree" and not grid.axes else []
    if task.known is not None:
        density = Restricted.normalised(density, CellRule(task.known, grid), task.rng)
        rules.append(task.known)
    rule = rules[0] if len(rules) == 1 else Conjunction.of(table.schema.space.n, rules)
    return Histogram(grid, density, whole, task.uniform(rule) if rules else None)
