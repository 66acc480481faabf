import numpy as np
import pytest

from nextfold.report import canvas, charts, tables, words
from nextfold.scoring.results import Ahead, CurvePoint, Sample, Subgroup


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "undefined"),
        (-0.0, "0"),
        (0.99996, "1.00"),
        (-0.012345, "-0.0123"),
        (17532.4, "17,532"),
        (1.234e-9, "1.23e-09"),
    ],
)
def test_figures(value, text):
    assert words.figure(value) == text


def test_a_narrow_interval_gets_more_digits():
    assert words.span([0.79712, 0.79738]) == "0.7971 to 0.7974"


@pytest.mark.parametrize(
    ("low", "high", "unit", "text"),
    [
        (8, 67, "days", "8 to 67 days"),
        (1, 1, "days", "1 day"),
        (1 / 48, 1064, "days", "30 minutes to 1,064 days"),
        (1, 3, "year", '1 to 3 "year" steps'),
    ],
)
def test_distances(low, high, unit, text):
    assert words.distance(Ahead(min=low, max=high, unit=unit)) == text


@pytest.mark.parametrize("values", [[0, 0], [5, 5], [-3e-12, 1e-12], [1e9, 1e9 + 4], [-1e18, 1e18]])
def test_charts_keep_any_values_inside_their_axes(values):
    chart = charts.predicted_against_actual(Sample(actual=values, prediction=values))
    for x, y in (point for mark in chart.marks for point in mark.points):
        assert canvas.LEFT <= x <= canvas.WIDTH - canvas.RIGHT
        assert canvas.TOP <= y <= chart.height - canvas.BOTTOM
    assert len({text for _, text in chart.x_ticks}) == len(chart.x_ticks) >= 2


@pytest.mark.parametrize(
    ("count", "text"),
    [(0, ""), (1, "a"), (2, "a and b"), (3, "a, b and c"), (5, "a, b, c and 2 more")],
)
def test_lists(count, text):
    assert words.joined("abcde"[:count], most=3) == text


def test_the_precision_curve_is_a_staircase_whose_area_is_the_average_precision():
    # The rows, from the likeliest, are positive, negative, positive and negative.
    found = [(0.9, 0.5, 1, 1), (0.7, 0.5, 0.5, 1 / 2), (0.5, 1, 0.5, 2 / 3), (0.1, 1, 0, 1 / 2)]
    names = ("threshold", "sensitivity", "specificity", "precision")
    chart = charts.precision_recall([CurvePoint(**dict(zip(names, p, strict=True))) for p in found])
    (left, bottom), (right, top) = chart.marks[0].points
    x, y = np.transpose(chart.marks[-1].points)
    area = np.trapezoid((y - bottom) / (top - bottom), (x - left) / (right - left))
    assert area == pytest.approx((1 + 2 / 3) / 2, abs=0.005)


def test_a_forest_plot_keeps_its_order_and_one_wide_interval_does_not_flatten_it():
    def subgroup(gain, ends):
        blank = dict.fromkeys(["baseline", "reason", "model", "interval", "bias", "bias_interval"])
        facts = {"name": "median", "value": "", "rows": 9, "units": {}, "verdict": "inconclusive"}
        return Subgroup(gain=gain, gain_interval=ends, **blank, **facts)

    gains = [(-2, (-3, -1)), (2, (1, 3)), (1, (-900, 900)), (None, None)]
    plot = tables.forest([subgroup(*each) for each in gains])
    worse, better, vague, undefined = plot.whiskers
    assert worse.ends[0] < worse.gain < worse.ends[1] < plot.zero < better.ends[0]
    assert better.gain - worse.gain > 25
    assert vague.ends == (0, 100)
    assert undefined.gain is undefined.ends is None
