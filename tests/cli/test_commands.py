import json
import os
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import nextfold as nf
from nextfold.cli import COMMANDS, main
from nextfold.cli.flags import from_text
from nextfold.records.files import read_json
from nextfold.runs import reload
from nextfold.settings import Settings

TARGET = "[bold]units[/x]"
EXPERIMENT = f"""
data = "../sales.csv"
target = "{TARGET}"
time = "day"
folds = 4
algorithms = ["Linear"]
jobs = 1
engine = "off"
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    rows = pd.DataFrame(
        {"day": range(60), "price": [3, 1, -200, 2, 5] * 12, "shop": ["a", "b"] * 30}
    )
    rows[TARGET] = rows.price.clip(0) * 2 + rows.day % 7 / 10
    rows.to_csv(folder / "sales.csv", index=False)
    (folder / "settings").mkdir()
    (folder / "settings/sales.toml").write_text(EXPERIMENT)
    reload.keep_server()
    flags = f"--folds 2 --missing -200 --no-test --no-blend --output {folder / 'closed'}"
    assert main(["run", str(folder / "settings/sales.toml"), *flags.split()]) == 0
    return folder


@pytest.fixture
def cli(project, tmp_path, monkeypatch, capfd):
    """Run a command in a copy of the project, expect a status, and return what it printed."""
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project"))

    def cli(command, status=0):
        capfd.readouterr()
        found = main(shlex.split(command))
        printed = capfd.readouterr()
        assert found == status, printed.err
        assert "Traceback" not in printed.err
        return printed.out if status < 2 else printed.err

    return cli


def test_flags_override_the_file(project):
    settings = read_json(project / "closed/run.json")["settings"]
    expected = {"folds": 2, "missing": ["-200"], "test": False, "blend": False, "time": ["day"]}
    assert {key: settings[key] for key in expected} == expected
    assert not (project / "closed/test_predictions.csv").exists()


def test_json_is_all_that_is_printed_and_the_recorded_command_repeats_the_run(cli):
    first = json.loads(cli("run settings/sales.toml --missing -200 --gap 2 --json"))
    assert first == {"output": first["output"], **nf.load(first["output"]).metrics}
    again = cli(nf.load(first["output"]).manifest.command.removeprefix("nextfold") + " --output b")
    assert TARGET in again
    assert "report.html" in again
    assert nf.load("b").metrics["test"] == first["test"]


def test_every_mistake_is_listed_at_once(cli):
    flags = "--targt day --blnd --group shopp --algorithms Lineer,LightGBM --folds=x"
    message = cli(f"run sales.csv {flags}", 2)
    for word in ("target", "blend", "shop", "Linear"):
        assert f'Did you mean "{word}"?' in message
    assert '--folds cannot be "x"' in message


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnu", 'Did you mean "run"?'),
        ("run", "Give a table"),
        ("run sales.csv --target", "--target"),
        ("run sales.csv --target day --cv 3", 'Unknown option "cv"'),
        ("run absent.toml", "Cannot read"),
        ("run settings/sales.toml --output closed", "overwritten"),
        ("run sales.csv --target '\x1b[2J'", "2J"),
        ("verify settings", "is not a run"),
        ("verify closed --dta sales.csv", "--data"),
        ("predict closed sales.csv", "Give a value for --output."),
        ("predict closed sales.csv --output p.xlsx", '--output "p.csv"'),
        ("plan settings/sales.toml --budgte 1", 'Unknown option "budgte"'),
        ("predict closed sales.csv --output sales.csv", "overwritten"),
        ("predict closed sales.csv --output p.csv --model all", "--refit-all"),
        ("predict closed sales.csv --output p.csv --by-group", "made with --group"),
        ("run sales.csv --target day --engine-options mode=Explain", "is no flag"),
        ("run sales.csv --target day --total-time-limit 9", "--budget"),
        ("run sales.csv --target day --data sales.csv", "Give one of them"),
        ("score closed sales.csv --output closed/check", "stays as it is"),
        ("compare", "no runs"),
        ("sweep", "at least one"),
        ("sweep settings/sales.toml --grid budget", "budget=10,60"),
        ("sweep settings/sales.toml --grid budgte=1,2", 'Did you mean "budget"?'),
        ("sweep settings/sales.toml --output closed", "not a sweep"),
    ],
)
def test_a_mistake_has_status_2_and_a_way_out(cli, command, message):
    printed = cli(command, 2)
    assert message in printed
    assert "\x1b" not in printed


def test_plan_takes_the_file_of_a_run(cli):
    printed = json.loads(cli("plan settings/sales.toml --test-size 0.5 --output plan --json"))
    assert printed["plan"]["rule"] == "time"
    assert read_json("plan/splits.json")["test"] == list(range(30, 60))


def test_plan_takes_the_flags_of_a_run_and_says_how_the_file_was_read(cli):
    printed = cli("plan settings/sales.toml --budget 5 --no-test --algorithms Linear LightGBM")
    assert "Read 60 rows and 4 columns" in printed
    assert "use --missing -200" in printed


def test_a_run_says_what_it_may_have_misread(cli):
    assert "--missing" not in nf.load("closed").summary()
    assert "use --missing -200" in " ".join(cli("run settings/sales.toml --no-test").split())


def test_one_row_is_one_row(cli):
    pd.read_csv("sales.csv").head(1).to_csv("one.csv", index=False)
    assert "Wrote 1 row to" in cli("predict closed one.csv --output p.csv")


def test_predict_writes_a_row_for_each_and_gives_notices(cli):
    rows = pd.DataFrame({"day": [500, 3], "price": [1, 2], "shop": ["[red]new", "a"]})
    rows.to_csv("new.csv", index=False)
    printed = cli("predict closed new.csv --output out/p.csv")
    for words in ("Using the model without a test score", '"[red]new"', "further ahead"):
        assert words in printed
    with pytest.warns(nf.PredictionNotice):
        expected = nf.load("closed").predict_frame(rows, keep="day")
    expected.insert(0, "row", [0, 1])
    pd.testing.assert_frame_equal(pd.read_csv("out/p.csv"), expected)


def test_the_life_of_a_run(cli):
    assert json.loads(cli("test closed --json"))["test"]["rows"] == 12
    assert "only once" in cli("test closed", 2)
    assert json.loads(cli("verify closed --json"))["passed"]
    shutil.move("sales.csv", "moved.csv")
    assert "The results match." in cli("reproduce closed --output again --data moved.csv")
    assert len(json.loads(cli("compare closed again --json"))["runs"]) == 2
    shutil.copy("moved.csv", "closed/report.html")
    assert "report.html differs" in cli("verify closed", 1)


@pytest.mark.parametrize(("text", "value"), [("5", 5), ("all", "all")])
def test_outer_folds_takes_a_number_or_all(text, value):
    options = {"target": "y", "outer_folds": from_text("outer_folds", text)}
    assert Settings(**options).outer_folds == value


def test_a_model_that_holds_code_needs_trust_and_its_own_python(cli, monkeypatch):
    options = {"target": TARGET, "features": "price", "algorithms": "Baseline", "engine": "off"}
    nf.run("sales.csv", candidates={"own": DecisionTreeRegressor()}, output="own", **options)
    for command in ("predict own sales.csv --output p.csv", "score own sales.csv --output s"):
        assert "use --trust" in cli(command, 2)
        with monkeypatch.context() as other:
            other.setattr("platform.python_version", lambda: "3.99.0")
            assert "this is Python 3.99" in cli(f"{command} --trust", 2)
        cli(f"{command} --trust")


def test_a_reader_that_has_left_is_no_error(cli):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "nextfold", "verify", "closed"]
    finished = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (0, b"")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_that_starts_with_its_summary(capfd, name):
    assert main([name, "--help"]) == 0
    assert COMMANDS[name][1].split()[0] in capfd.readouterr().out


@pytest.mark.parametrize(
    ("command", "unloaded"),
    [
        ("--help", {"numpy", "pydantic", "cyclopts", "rich"}),
        ("run --help", {"numpy"}),
        ("plan settings/sales.toml", {"supervised", "lightgbm"}),
    ],
)
def test_a_command_imports_only_what_it_needs(cli, command, unloaded):
    arguments = [sys.executable, "-X", "importtime", "-m", "nextfold", *command.split()]
    lines = subprocess.run(
        arguments, capture_output=True, text=True, check=True
    ).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "nextfold.cli" in imported
    assert not imported & unloaded
