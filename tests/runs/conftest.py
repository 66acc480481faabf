import shutil

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.runs import reload


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A folder with a table and real runs of it, which tests only read."""
    folder = tmp_path_factory.mktemp("made")
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"store": np.repeat(np.arange(30), 4), "price": random.normal(size=120)})
    rows["units"] = 20 - 4 * rows.price + random.normal(size=120)
    rows["size"] = np.where(rows.units > 20, "007", "=big")
    rows["share"] = random.uniform(1, 2, size=120)
    rows.to_csv(folder / "sales.csv", index=False)
    usual = {"target": "units", "group": "store", "features": "price", "folds": 2}
    variants = {
        "scored": {},
        "closed": {"test": False, "algorithms": "Baseline"},
        "other_folds": {"test": False, "folds": 3},
        "classes": {"target": "size", "weight": "share"},
    }
    reload.keep_server()
    for name, changes in variants.items():
        options = {"algorithms": "Linear", "jobs": 1, "engine": "off"} | usual | changes
        nf.run(folder / "sales.csv", output=folder / name, **options)
    return folder


@pytest.fixture
def copied(made, tmp_path):
    """The same, moved elsewhere and free to change."""
    return shutil.copytree(made, tmp_path / "copied")
