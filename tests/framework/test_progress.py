"""Long work reports phrases that change as it goes on."""

import pandas as pd

import satisfit


def test_scoring_covering_and_comparing_say_how_far_they_are():
    one, other = (satisfit.generate("dnf", 30, terms=2, seed=seed) for seed in (0, 1))
    scoring, covering, comparing = [], [], []
    one.score(one.sample(50_000, seed=0), progress=scoring.append)
    one.cover(1, seed=0, progress=covering.append)
    satisfit.distance(one, other, seed=0, progress=comparing.append)
    assert len(set(scoring)) > 1 and len(set(covering)) > 1
    assert len(set(comparing)) > 1 and comparing[-1] == "compared 200,000 of 200,000 draws"


def test_repair_says_which_rule_and_row_it_is_at(tmp_path):
    (tmp_path / "own.rules").write_text("total = net + tax")
    rows, said = pd.DataFrame({"net": range(1000, 1600), "tax": 222, "total": 7}), []
    satisfit.repair(tmp_path / "own.rules", rows, progress=said.append)
    assert said == [f"mending row {at} of the 600 that break: total = net + tax" for at in (1, 501)]
