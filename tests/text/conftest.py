import json

import numpy as np
import pandas as pd
import pytest

import satisfit
from satisfit.tables import to_frame, with_fresh_keys

REGISTRY = satisfit.Registry.installed()


@pytest.fixture
def read():
    """Read columns beside one of noise, so that there is always something to learn."""

    def table(columns, **options):
        frame = pd.DataFrame(columns)
        frame["noise"] = np.random.default_rng(0).normal(size=len(frame)).round(3)
        return satisfit.read_table(frame, registry=REGISTRY, **options)

    return table


@pytest.fixture
def remade():
    """A table's rows over again, with their keys and text made up under its saved schema."""

    def frame(table, count=1000, seed=0, **options):
        rows = table[np.arange(count) % len(table)]
        schema = satisfit.Schema.from_json(json.loads(json.dumps(table.schema.to_json())))
        rows = satisfit.Table.of(schema, rows.codes, rows.numbers)
        return to_frame(
            next(with_fresh_keys([rows], np.random.default_rng(seed), registry=REGISTRY, **options))
        )

    return frame
