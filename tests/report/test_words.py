import pytest

from nextfold.report import charts, words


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
    assert words.distance({"min": low, "max": high, "unit": unit}) == text


@pytest.mark.parametrize("values", [[0, 0], [5, 5], [-3e-12, 1e-12], [1e9, 1e9 + 4], [-1e18, 1e18]])
def test_charts_keep_any_values_inside_their_axes(values):
    chart = charts.predicted_against_actual({"actual": values, "prediction": values})
    for x, y in (point for mark in chart.marks for point in mark.points):
        assert charts.LEFT <= x <= charts.WIDTH - charts.RIGHT
        assert charts.TOP <= y <= chart.height - charts.BOTTOM
    assert len({text for _, text in chart.x_ticks}) == len(chart.x_ticks) >= 2
