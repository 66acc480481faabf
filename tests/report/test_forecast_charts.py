from types import SimpleNamespace

import pandas as pd
import pytest

from nextfold.report import charts
from nextfold.scoring.results import Ahead, PathPoint, SeriesPath


def drawn(history, forecast):
    points = [PathPoint(time=day.date().isoformat(), actual=1.0) for day in history]
    points += [
        PathPoint(time=day.date().isoformat(), actual=9.0, prediction=8.0, lower=7.0, upper=10.0)
        for day in forecast
    ]
    return charts.series(SeriesPath(group=None, chosen_as=None, points=tuple(points)), "y")


def lines(chart):
    return [len(mark.points) for mark in chart.marks if mark.role == "actual"]


def test_no_line_crosses_the_months_between_the_history_and_newer_rows():
    chart = drawn(pd.date_range("2024-03-01", periods=29), pd.date_range("2024-06-01", periods=30))
    assert lines(chart) == [29, 30]
    assert sorted(mark.label for mark in chart.marks if mark.label) == [
        "Actual",
        "Forecast",
        "Interval",
    ]
    assert [text for _, text in chart.x_ticks] == ["2024-03-01", "2024-06-01", "2024-06-30"]


def test_weekends_do_not_break_the_line():
    days = pd.bdate_range("2024-01-01", periods=40)
    assert lines(drawn(days[:30], days[30:])) == [40]


@pytest.mark.parametrize(
    ("distance", "unit", "label"),
    [(14, "days", "Days"), (98, "days", "Weeks"), (425, "days", "Steps"), (14, "cycle", "Steps")],
)
def test_leads_are_named_in_their_unit(distance, unit, label):
    ahead = Ahead(min=1, max=distance, unit=unit)
    scores = SimpleNamespace(ahead=ahead, by_lead=[SimpleNamespace(last_lead=14)])
    assert charts.lead_label(scores) == f"{label} ahead"
