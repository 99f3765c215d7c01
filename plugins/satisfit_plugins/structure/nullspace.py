"""Short integer vectors w for which `x @ w` is the same in nearly every row x."""

import math

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dpotrf

from satisfit import Floats, Ints, Rng, subset_length

_THIN, _FLAT, _ZERO = 0.1, 1e-9, 1e-6
"""Variances of standardised rows: what junk may leave of a constant sum, and what floats do; and a size."""
_TRIMS = 4
_MOST_WEIGHT, _MOST_DENOMINATOR = 1000, 6
"""Larger weights are what rounding makes of a direction that is constant by accident."""
_WORK, _FEWEST_TRIES, _MOST_TRIES = 1e9, 2, 60


def constant_directions(cells: Floats, outliers: int) -> Floats:
    """A basis, one vector a line, of the directions in which the rows do not vary, but for so many outliers.

    Junk makes such a direction thin instead of flat, and lies far out along it. So the rows that lie
    furthest out along the thin directions are left out, until none is thin that is not flat.
    """
    scale = np.maximum(cells.std(axis=0), _ZERO)
    cells = (cells - cells.mean(axis=0)) / scale
    moments, kept = cells.T @ cells, len(cells)
    if not dpotrf(moments / kept - _THIN * np.eye(len(scale)))[1]:  # Cholesky: no direction is thin.
        return np.zeros((0, len(scale)))
    mean, scatter = np.zeros(len(scale)), moments
    for _ in range(_TRIMS):
        spreads, directions = np.linalg.eigh(scatter / kept - np.outer(mean, mean))
        thin = spreads < _THIN
        if (spreads[thin] < _FLAT).all():
            break
        distances = np.square((cells - mean) @ directions[:, thin]) @ (1 / (spreads[thin] + _ZERO))
        out = cells[np.argsort(-distances)[:outliers]]
        kept = len(cells) - len(out)
        mean, scatter = -out.sum(axis=0) / kept, moments - out.T @ out
    return (directions[:, spreads < _FLAT] / scale[:, None]).T


def length(weights: Ints) -> float:
    """The nats that it takes to write the vector."""
    used = weights[weights != 0]
    signs = len(used) * math.log(2) * (used.min() < 0)
    sizes = (1 + 2 * np.log(np.abs(used))).sum() * (np.abs(used).max() > 1)
    return subset_length(len(weights), len(used)) + float(signs + sizes)


def short_basis(basis: Floats, rng: Rng) -> list[Ints]:
    """Independent integer vectors of the same span, the sparsest that were found.

    This is information-set decoding: in echelon form on a random set of pivots, a sparse vector is one of
    the lines whenever just one of its entries is a pivot.
    """
    rank, width = basis.shape
    basis = np.linalg.qr(basis.T)[0].T
    found: dict[bytes, Ints] = {}
    work = rank * rank * width + 2e4 * width
    for _ in range(1 if rank == 1 else int(np.clip(_WORK / work, _FEWEST_TRIES, _MOST_TRIES))):
        pivots = qr(basis * np.exp(4 * rng.random(width)), mode="r", pivoting=True)[1][:rank]
        found |= {line.tobytes(): line for line in _whole(np.linalg.solve(basis[:, pivots], basis))}
    chosen: list[Ints] = []
    spanned = np.zeros((rank, rank))
    for line in sorted(found.values(), key=lambda line: (_clumsiness(line), np.flatnonzero(line).tolist())):
        rest = basis @ line
        rest -= (spanned @ rest) @ spanned
        if (norm := np.linalg.norm(rest)) > _ZERO:
            spanned[len(chosen)] = rest / norm
            chosen.append(line)
            if len(chosen) == rank:
                break
    return chosen


def _clumsiness(line: Ints) -> float:
    """The size of its weights, with a plain sum preferred to a difference."""
    return float(np.abs(line).sum() * (1.5 if line.min() < 0 else 1))


def _whole(lines: np.ndarray) -> Ints:
    """Those lines that a small factor makes whole, scaled so, with most of their weight positive."""
    whole = []
    for factor in range(1, _MOST_DENOMINATOR + 1):
        least = np.where(np.abs(lines) > _ZERO, np.abs(lines), np.inf).min(axis=1, keepdims=True)
        scaled = lines * (factor / least)
        rounded = np.round(scaled)
        done = (np.abs(scaled - rounded) < 1e-4).all(axis=1)
        whole.append(rounded[done & (np.abs(rounded).max(axis=1) <= _MOST_WEIGHT)].astype(np.int64))
        lines = lines[~done]
    found = np.concatenate(whole)
    first = found[np.arange(len(found)), (found != 0).argmax(axis=1)]
    return found * np.sign(2 * np.sign(found).sum(axis=1) + np.sign(first))[:, None]
