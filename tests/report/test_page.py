"""Reports of real runs: their words, and how they lay out in headless Chromium."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
from functools import cache
from html import escape

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.report import summary_html, summary_text, write_report
from nextfold.runs import reload

SCRIPT, FORMULA, MATH = "<script>document.title=1</script>", "=1+1", "$x$"
LONG = "a_very_long_column_name_" * 5
PANEL = {"group": FORMULA, "time": "date"}
RUNS = {
    "regression": {"target": "y", "group": FORMULA},
    "binary": {"target": "flag", "threshold": "sensitivity>=0.9", "subgroups": [SCRIPT]},
    "multiclass": {"target": "<b>kind", "split": "hybrid", **PANEL},
    "panel": {"target": "walk", "split": "time", "horizon": "4d", **PANEL},
    "sites": {"target": "y", "group": FORMULA, "split": "leave-one-group-out", "reference": "old"},
    "patients": {"target": "ill", "group": FORMULA, "metric": "auc", "score_by": "group"},
    "monte-carlo": {"target": "y", "split": "monte-carlo", "folds": 100, "test_size": 0},
    "closed": {"target": "y", "test": False},
}


def hostile_table():
    rng, (group, day) = np.random.default_rng(0), np.divmod(np.arange(1200), 40)
    x = rng.normal(size=1200)
    y = x + rng.normal(0, 0.5, 1200)
    kind = np.array([FORMULA, SCRIPT, MATH], object)[np.digitize(y, [-0.5, 0.5])]
    kind[day == 39] = "late"
    columns = {SCRIPT: x, MATH: rng.normal(size=1200), LONG: rng.normal(size=1200)}
    return pd.DataFrame(
        columns
        | {FORMULA: [f"<i>{code}" for code in group], "y": y, "flag": y > 1, "<b>kind": kind}
        | {"date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")}
        | {"old": y + rng.normal(0, 0.1, 1200), "ill": group % 2 == 0}
        | {"walk": 2 * day + rng.normal(size=(30, 40)).cumsum(axis=1).ravel() * 5}
    )


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    reload.keep_server()

    @cache
    def folder(name):
        output = tmp_path_factory.mktemp("report") / name
        options = {"features": [SCRIPT, MATH, LONG], "algorithms": ["Baseline", "Linear"]}
        options |= {"budget": 20}
        return nf.run(hostile_table(), output=output, **options, **RUNS[name]).path

    return folder


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Send one DevTools command to a Chromium of our own, through its driver on loopback."""
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing("chromium and chromedriver are not on PATH")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path_factory.mktemp('chromium')}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = {"goog:chromeOptions": {"binary": binary, "args": flags}}

    def send(method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        connection.request(method, path, json.dumps(body or {}))
        with connection.getresponse() as response:
            value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            started = next(line for line in process.stdout if "successfully" in line)
            port = int(re.findall(r"\d+", started)[-1])
            opened = send("POST", "/session", {"capabilities": {"alwaysMatch": options}})
            base = f"/session/{opened['sessionId']}"
            yield lambda path, **body: send("POST", f"{base}/{path}", body)
            send("DELETE", base)
        finally:
            process.terminate()


def show(browser, folder, width, height):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser("goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=size)
    browser("url", url=(folder / "report.html").as_uri())
    return lambda script: browser("execute/sync", script=f"return {script}", args=[])


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize(("width", "height"), [(1280, 800), (360, 740)])
def test_the_page_fits_and_names_stay_text(browser, runs, name, width, height):
    ask = show(browser, runs(name), width, height)
    assert ask("document.documentElement.scrollWidth") <= width
    first_screen = ".tiles" if width < 700 else "header"
    assert ask(f"document.querySelector('{first_screen}').getBoundingClientRect().bottom") < height
    assert ask("document.querySelectorAll('script, b, i:not(.bar)').length") == 0
    assert ask("performance.getEntriesByType('resource').length") == 0
    assert ask("document.querySelector('img').naturalWidth") > 0
    assert ask("document.querySelectorAll('svg .model').length") >= 2
    text = ask("document.body.innerText")
    assert SCRIPT in text
    assert MATH in text
    assert not re.search(r"\b(None|nan|NaN)\b", text)


def test_the_page_prints_on_a_few_pages(browser, runs):
    show(browser, runs("panel"), 1280, 800)
    pages = re.findall(rb"/Type /Page\b", base64.b64decode(browser("print")))
    assert 2 <= len(pages) <= 8


def words_of(folder):
    return " ".join(summary_text(folder).split())


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("regression", ["The model beats the median.", "count 6 groups, not rows", "random split"]),
        ("regression", ["only 6 groups", "--outer-folds all", "Plain AutoML did not run"]),
        ("sites", ["The model does worse than the reference.", '"old" scores']),
        ("patients", ["AUC by group", "One vote for each row"]),
        ("binary", ["Chosen on validation for sensitivity>=0.9", "a specificity of"]),
        ("binary", ['positive class "True" from a probability of', "95% interval"]),
        ("multiclass", ["Known groups", "New groups", 'so never predicted: "late"']),
        ("panel", ["Strongest simple rule", "1 to 4 days", "window of 4d", "known in advance"]),
        ("monte-carlo", ["no test score is claimed", "standard error", "not for new data"]),
        ("closed", ["The test set is not scored yet.", "nextfold test RUN"]),
    ],
)
def test_terminal_page_and_notebook_say_the_same(runs, name, phrases):
    page, fragment = (runs(name) / "report.html").read_text("utf-8"), summary_html(runs(name))
    for phrase in [*phrases, "selected the model"]:
        assert phrase in words_of(runs(name))
        assert escape(phrase).replace("&quot;", "&#34;") in page
        assert escape(phrase).replace("&quot;", "&#34;") in fragment
    assert "<script" not in page + fragment
    assert "<a " not in page  # The engine did not run, so it has no report to link to.


@pytest.mark.parametrize(
    ("name", "headings"),
    [
        ("binary", ["ROC curve", "Precision and recall", "Gains by decile", "Log loss by &lt;scr"]),
        ("panel", ["(the worst)", "Score by lead", "Bias by lead"]),
        ("sites", ["Mean absolute error by =1+1<", "by =1+1, on validation"]),
        ("patients", ["By row and by group"]),
    ],
)
def test_each_kind_of_run_gets_its_charts(runs, name, headings):
    page = (runs(name) / "report.html").read_text("utf-8")
    found = "".join(re.findall("<h3>.*?</h3>", page))
    assert all(heading in found for heading in headings)
    assert "<td>undefined" not in page
    assert re.findall("<h2>(.*?)</h2>", page)[-1] == "Methods"


def test_monte_carlo_draws_every_candidate(runs):
    page = (runs("monte-carlo") / "report.html").read_text("utf-8")
    candidates = len(nf.load(runs("monte-carlo")).metrics["leaderboard"])
    assert page.count("<h3>Scores of the cuts") == page.count("<h3>Convergence") == candidates


def test_earlier_looks_undefined_scores_and_control_codes(runs, tmp_path):
    folder = shutil.copytree(runs("binary"), tmp_path / "copy")
    metrics = json.loads((folder / "metrics.json").read_text("utf-8"))
    metrics |= {"earlier_looks": 2, "notes": ["\x1b[2Jwiped"]}
    metrics["test"] |= dict.fromkeys(["model", "interval", "gain", "gain_interval"])
    metrics["test"] |= {"verdict": "inconclusive", "reason": "auc is undefined on these rows"}
    metrics["validation"]["folds"] = [None] * 5
    (folder / "metrics.json").write_text(json.dumps(metrics))
    write_report(folder)
    for text in (words_of(folder), (folder / "report.html").read_text("utf-8")):
        assert "2 neighbouring runs already scored these same test rows" in text
        assert re.search(r"better\)(: |<strong>)undefined", text)
    assert "\x1b" not in summary_text(folder)
