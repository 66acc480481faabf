import io
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from nextfold.planning import plan
from nextfold.report.diagram import draw_splits
from nextfold.splits.plan import Fold, Plan

pytestmark = pytest.mark.filterwarnings("error")
TRAIN, GAP, PURGED = (0, 114, 178), (34, 34, 34), (204, 121, 167)
VALIDATION, TEST = (230, 159, 0), (0, 158, 115)


def frame(rows, **columns):
    return pd.DataFrame({"y": np.random.default_rng(0).normal(size=rows), **columns})


def image(made):
    return np.asarray(Image.open(io.BytesIO(made.diagram())))


def columns_of(pixels, colour):
    """The image columns that hold a vertical run of this colour, below the legend."""
    marked = (pixels[100:-76, 120:960] == colour).all(axis=-1)
    return np.flatnonzero((marked[2:] & marked[1:-1] & marked[:-2]).any(axis=0))


def test_the_test_set_is_drawn_where_it_lies():
    pixels = image(plan(frame(100, t=pd.date_range("2024", periods=100)), target="y", time="t"))
    assert columns_of(pixels, TEST)[[0, -1]] == pytest.approx([672, 839], abs=3)
    assert columns_of(pixels, VALIDATION)[[0, -1]] == pytest.approx([336, 671], abs=3)


def test_a_gap_and_a_purge_of_one_row_stay_visible():
    made = plan(frame(50_000, t=np.arange(50_000)), target="y", time="t", gap=1, label_delay=2)
    pixels = image(made)
    assert len(columns_of(pixels, GAP)) and len(columns_of(pixels, PURGED))


def test_many_folds_keep_the_image_small():
    pixels = image(plan(frame(40), target="y", split="monte-carlo", folds=1000))
    assert len(pixels) < 900
    assert len(columns_of(pixels, VALIDATION)) > 600


@pytest.mark.parametrize("rule", ["group", "time-per-group", "hybrid", "group-time"])
def test_users_text_is_not_read_as_mathematics(rule):
    name, labels = r"$\bad{$ 機", [rf"$\no{i // 20}$" for i in range(200)]
    table = frame(200, t=np.arange(200) % 20, **{name: labels})
    pixels = image(plan(table, target="y", group=name, time="t", split=rule))
    assert all(len(columns_of(pixels, colour)) for colour in (TRAIN, VALIDATION, TEST))


def test_threads_and_the_callers_settings_change_nothing():
    made = plan(frame(8), target="y")
    expected = made.diagram()
    style = {"savefig.bbox": "tight", "figure.facecolor": "black"}
    with matplotlib.rc_context(style), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: made.diagram(), range(2))) == [expected] * 2


def test_a_nested_run_shows_every_group_tested_and_the_folds_inside():
    data = frame(90, g=np.arange(90) // 5)
    whole = plan(data, target="y", group="g", test_size=0)
    cuts = []
    for group in range(18):
        test, rest = np.flatnonzero(data["g"] == group), np.flatnonzero(data["g"] != group)
        folds = Fold(rest[:40], rest[40:]), Fold(rest[40:], rest[:40])
        cuts.append(Plan("group", rest, test, folds))
    pixels = np.asarray(Image.open(io.BytesIO(draw_splits(whole.table, whole, cuts))))
    assert len(columns_of(pixels, TEST)) > 800
    assert len(columns_of(pixels, VALIDATION)) == pytest.approx(840 * 17 / 18, abs=25)
