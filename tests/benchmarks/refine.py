"""`refine` from 30 valid rows: its distance and its questions, beside PyConA's if that is installed.

PyConA asks about parts of rows, which a validator cannot judge, and needs a list of candidates that holds the
target's constraints. It gets all clauses of up to two literals and the target's own longer ones, or for
Sudoku every comparison of two cells; in both cases less those that the 30 rows break.
"""

import operator
import time
from importlib.util import find_spec
from itertools import combinations, product
from statistics import median

import numpy as np
from harness import markdown, parser, wanted
from pysat.formula import CNF

import satisfit
from satisfit import Conjunction, Formula, Model, Predicate, Space
from satisfit import expression as ex

ROWS, DRAWS, CLOSE = 30, 20_000, 0.02


def feature_model(name, shuffled=False):
    def made(options, rng):
        path = options.data / "feature-models" / f"{name}.dimacs"
        rows, clauses = satisfit.load(path).sample(DRAWS + ROWS, seed=seed_of(rng)), CNF(str(path)).clauses
        n = rows.shape[1]
        order = rng.permutation(n) if shuffled else np.arange(n)
        signs = np.array([[(k in own) - (-k in own) for own in clauses] for k in order + 1])
        tests = [(np.abs(own) - 1, clause(own)) for own in clauses]
        short = [own for size in (1, 2) for own in combinations([*range(-n, 0), *range(1, n + 1)], size)]
        known = {frozenset(own) for own in clauses}
        others = [own for own in short if frozenset(own) not in known and sum(own)]
        peer = None if shuffled else (tests, [(np.abs(own) - 1, clause(own)) for own in others])
        return rows[:, order], lambda rows: (rows @ signs + (signs < 0).sum(axis=0) > 0).all(axis=-1), peer

    return made


def clause(literals):
    def test(*cells):
        first, *rest = (cell == int(k > 0) for cell, k in zip(cells, literals, strict=True))
        for other in rest:
            first = first | other
        return first

    return test


def knapsack(items, conflicts, limits=1):
    def made(options, rng):
        weights = rng.integers(1, 100, (limits, items))
        pairs = [np.isin(range(items), rng.choice(items, 2, replace=False)) for _ in range(conflicts)]
        weights, most = np.vstack([weights, pairs]), [*(weights.sum(axis=1) * 35 // 100), *[1] * conflicts]
        rules = [
            ex.Threshold(tuple(np.flatnonzero(own).tolist()), tuple((-own[own > 0]).tolist()), -int(top))
            for own, top in zip(weights, most, strict=True)
        ]
        rule = Conjunction(items, (Predicate(items, ex.And(tuple(rules))),))
        rows = Model.from_formula(Formula(rule, Space.cube(items))).sample(DRAWS + ROWS, seed=seed_of(rng))
        return rows, lambda rows: (rows @ weights.T <= most).all(axis=-1), None

    return made


def sudoku(options, rng):
    pairs = list(combinations(range(16), 2))
    units = [(at // 4, at % 4, at // 8 * 2 + at % 4 // 2) for at in range(16)]
    apart = [(a, b) for a, b in pairs if any(map(operator.eq, units[a], units[b]))]
    grids = [()]
    for at in range(16):
        rivals = [a for a, b in apart if b == at]
        grids = [(*own, new) for own in grids for new in range(1, 5) if all(own[a] != new for a in rivals)]
    signs = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    others = [
        (pair, sign) for pair, sign in product(pairs, signs) if sign != operator.ne or pair not in apart
    ]
    left, right = np.array(apart).T
    peer = [(pair, operator.ne) for pair in apart], others
    return (
        rng.choice(grids, DRAWS + ROWS),
        lambda rows: (rows[..., left] != rows[..., right]).all(axis=-1),
        peer,
    )


def seed_of(rng):
    return int(rng.integers(2**32))


def by_pycona(rows, target, others):
    """The number of QuAcq's questions. It ends with the target."""
    import cpmpy
    import pycona

    cells = cpmpy.intvar(int(rows.min()), int(rows.max()), shape=rows.shape[1], name="x")
    others = [(scope, test) for scope, test in others if test(*rows.T[list(scope)]).all()]
    target, others = ([test(*cells[list(scope)]) for scope, test in own] for own in (target, others))
    learner = pycona.QuAcq(pycona.ActiveCAEnv(findc=pycona.FindC2()))
    instance = pycona.ProblemInstance(variables=cells, bias=target + others)
    learned = learner.learn(instance, pycona.ConstraintOracle(target)).cl
    exact = not cpmpy.Model(cpmpy.all(learned) != cpmpy.all(target)).solve()
    return f"{learner.env.metrics.membership_queries_count:,}{'' if exact else ' (not exact)'}"


CASES = {
    "JHipster": (feature_model("JHipster"), True),
    **{
        f"{name}, columns shuffled": (feature_model(name, shuffled=True), True)
        for name in ("JHipster", "7z", "LLVM", "axtls_2_1_4", "HiPAcc")
    },
    "knapsack: 30 items, 10 conflicts": (knapsack(30, 10), False),
    "knapsack: 50 items, 20 conflicts": (knapsack(50, 20), False),
    "3 knapsacks: 30 items, 10 conflicts": (knapsack(30, 10, 3), False),
    "Sudoku, 4×4": (sudoku, False),
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--budget", type=int, default=3000)
    options, lines = arguments.parse_args(), []
    for name, (made, needs_data) in CASES.items():
        found = options.data and (options.data / "feature-models" / f"{name.split(',')[0]}.dimacs").exists()
        if not wanted(name, options) or (needs_data and not found):
            continue
        runs, asked = [], ""
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            rows, valid, peer = made(options, np.random.default_rng(seed))
            start = time.process_time()
            model = satisfit.refine(rows[:ROWS], valid, budget=options.budget, seed=seed)
            seconds = time.process_time() - start
            assert model.rule is model.distribution, "the distance below is that of two uniform distributions"
            distance = 1 - min(model.predict(rows[ROWS:]).mean(), valid(model.sample(DRAWS, seed=0)).mean())
            runs.append((distance, model.report["refinement"]["answers"], seconds))
            if peer and options.baselines and not asked and find_spec("pycona"):
                asked = by_pycona(rows[:ROWS], *peer)
        distances, answers, seconds = zip(*runs, strict=True)
        close = f"{sum(own <= CLOSE for own in distances)} of {len(runs)}"
        figures = ", ".join(f"{own:.3f}" for own in distances)
        lines.append([name, figures, close, f"{median(answers):,.0f}", f"{median(seconds):.0f}", asked])
    print(markdown(["target", "TV", f"within {CLOSE}", "questions", "CPU s", "PyConA's questions"], lines))
