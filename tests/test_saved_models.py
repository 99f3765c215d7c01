"""Every model file of a released format opens whole. Never regenerate one; add a folder for a new version.

Beside each file is a table of rows, with the log probability that the model gave them when it was saved.
"""

import csv
import json
from pathlib import Path

import pytest

import satisfit

MODELS = Path(__file__).parent / "models"
FILES = sorted(MODELS.glob("*/*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_file_still_means_the_same(path, tmp_path):
    model = satisfit.load(path)
    with path.with_suffix(".csv").open() as table:
        saved = [float(row["log_prob"]) for row in csv.DictReader(table)]
    assert model.score_samples(path.with_suffix(".csv")) == pytest.approx(saved)
    assert model.report == json.loads(path.read_text())["report"]
    assert model.predict(model.sample(20, seed=0)).all()
    model.save(tmp_path / "again.json")
    assert satisfit.load(tmp_path / "again.json").summary() == model.summary()


@pytest.mark.parametrize("path", sorted(MODELS.glob("v3/*.json")), ids=lambda path: path.stem)
def test_its_rules_on_keys_and_text_are_kept_and_its_draws_pass_them(path):
    model = satisfit.load(path)
    assert [check.to_json() for check in model.checks] == json.loads(path.read_text())["checks"]
    assert model.validate(path.with_suffix(".csv")) and model.validate(
        model.sample(50, seed=0, as_frame=True)
    )


def test_a_released_model_of_a_database_draws_tables_that_pass_its_rules(tmp_path):
    model = satisfit.load(path := MODELS / "v3" / "databases" / "shop.json")
    assert "total = sum(quantity * price) over order_lines" in model.summary()
    tables = model.sample(scale=0.5, seed=0)
    assert model.validate(tables)
    tables["orders"].loc[0, "total"] += 1
    assert [row.table for row in model.validate(tables).bad] == ["orders"]
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(path.read_text())


def test_every_installed_class_has_a_saved_file():
    saved = "".join(path.read_text() for path in FILES)
    built_in = [
        plugin for plugin in satisfit.Registry.installed().plugins if plugin.origin.startswith("satisfit ")
    ]
    names = [item.name for plugin in built_in for role, item in plugin.announced if role == "class"]
    stored = [{"joint": "conjunction"}.get(name, name) for name in names]
    assert [name for name in stored if f'{{"class":"{name}","data"' not in saved] == []
