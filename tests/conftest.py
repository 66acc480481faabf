from itertools import count

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.experiment import finishing
from nextfold.runs import reload


@pytest.fixture(scope="module")
def reload_server():
    reload.keep_server()
    yield
    reload.stop_server()


@pytest.fixture(scope="module")
def first_diagram():
    return []


@pytest.fixture
def one_diagram(monkeypatch, first_diagram):
    """Drawing is much of a small run, so a module that never looks at it can draw only once."""
    start = finishing.start_diagram

    def start_once(plan, reload):
        if not first_diagram:
            first_diagram.append(start(plan, reload)())
        return lambda: first_diagram[0]

    monkeypatch.setattr(finishing, "start_diagram", start_once)


@pytest.fixture
def train(tmp_path, reload_server):
    """nf.run into a fresh folder. The reload check forks from one server, as in a sweep."""
    numbers = count()

    def run(data, **options):
        if "plan" not in options:
            options.setdefault("target", "y")
        options.setdefault("engine", "off")
        options.setdefault("algorithms", ["Baseline", "Linear"])
        options.setdefault("output", tmp_path / f"run{next(numbers)}")
        return nf.run(data, **options)

    return run


@pytest.fixture
def machines():
    """30 machines with 8 rows each, where y = 3a - 2b plus noise."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"machine": [f"m{n // 8:02}" for n in range(240)]})
    data["a"], data["b"] = rng.normal(size=(2, 240))
    return data.assign(y=3 * data["a"] - 2 * data["b"] + rng.normal(0, 0.3, 240))


@pytest.fixture
def days():
    """300 days, where y rises by 0.1 a day and with x."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=300)})
    data["x"] = rng.normal(size=300)
    return data.assign(y=0.1 * np.arange(300) + 2 * data["x"] + rng.normal(0, 0.3, 300))
