"""``report.html``: one file with no script and no outside resource."""

import base64
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from nextfold.report import canvas, charts, effects, tables, words
from nextfold.report.methods import methods, threshold_goal
from nextfold.report.record import Record
from nextfold.report.summary import summarise
from nextfold.table import describe_reading

_ENGINE_REPORT = "automl/README.html"
_STATUS_ORDER = ("failed", "caution", "passed")


def render_report(folder: Path) -> str:
    record = Record.read(folder)
    run, metrics, chosen_by = record.run, record.metrics, record.run.calibration.chosen_by
    page = templates().get_template("report.html")
    return page.render(
        summary=summarise(record),
        run=run,
        metrics=metrics,
        metric=words.capital(record.metric),
        baseline=words.capital(record.baseline),
        shown=metrics.test or metrics.validation,
        side="test" if metrics.test else "validation",
        outer_cuts=record.outer_cuts,
        checked=[f for status in _STATUS_ORDER for f in record.findings if f.status == status],
        skipped=[each for each in record.findings if each.status not in _STATUS_ORDER],
        diagram=base64.b64encode((folder / "splits.png").read_bytes()).decode(),
        threshold_goal=chosen_by and threshold_goal(chosen_by),
        engine_report=_ENGINE_REPORT if (folder / _ENGINE_REPORT).is_file() else None,
        reading=describe_reading(run.reading),
        methods=methods(record),
    )


def render_summary(folder: Path) -> str:
    summary = summarise(Record.read(folder))
    return templates().get_template("notebook.html").render(summary=summary)


@cache
def templates() -> Environment:
    """The Jinja environment: it escapes everything, and a missing value is an error."""
    environment = Environment(
        loader=PackageLoader("nextfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "canvas": canvas,
        "charts": charts,
        "effects": effects,
        "tables": tables,
        "words": words,
    }
    environment.filters |= {
        "figure": words.figure,
        "span": words.span,
        "capital": words.capital,
        "counted": words.counted,
        "count": "{:,.0f}".format,
        "percent": "{:.0%}".format,
        "largest": tables.largest,
    }
    return environment
