import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with two shops' daily sales, and an experiment on them."""
    folder = tmp_path_factory.mktemp("shops")
    price, noise, error = np.random.default_rng(0).normal(size=(3, 120)).round(3)
    columns = {"day": np.arange(120) // 2, "shop": ["007", "7"] * 60, "price": price}
    table = pd.DataFrame(columns | {"noise": noise, "units": (9 * price + error).round(3)})
    table.to_csv(folder / "shops.csv", index=False)
    keys = 'data = "shops.csv"\ntarget = "units"\ntime = "day"\nfolds = 2\nalgorithms = "Linear"\n'
    (folder / "shops.toml").write_text(keys)
    return folder
