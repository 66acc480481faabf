import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nextfold.cli import main
from nextfold.settings import Settings
from nextfold.settings.parse import read_experiment
from nextfold.table import open_table


@pytest.fixture(autouse=True)
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n};{n // 4 + 1:02}/01/2024;00{n % 4};{n % 7},5;{n % 9}" for n in range(80)]
    Path("sales.csv").write_text("\n".join(['row;date;store;"a ""price""";units', *rows]))


def opened(path):
    options = read_experiment(path)
    return open_table(options.pop("data"), options, Settings)[0]


def test_the_file_is_ready_to_run(capsys):
    assert main(["init", "sales.csv", "--output", "work/e.toml"]) == 0
    settings = opened("work/e.toml")
    assert (settings.target, settings.time, settings.drop) == ("units", ("date",), ("row",))
    assert '# group = "store"' in Path("work/e.toml").read_text()
    assert "The target is only a guess" in capsys.readouterr().out


def test_flags_are_kept():
    flags = ["--target", 'A "price"', "--group", "store", "--missing", "-200"]
    assert main(["init", "sales.csv", *flags]) == 0
    settings = opened("experiment.toml")
    assert (settings.target, settings.group, settings.time) == ('a "price"', ("store",), ())
    assert settings.missing == ("-200",)


def test_nothing_is_overwritten(capsys):
    Path("experiment.toml").write_text("mine")
    assert main(["init", "sales.csv"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert Path("experiment.toml").read_text() == "mine"


def test_what_a_run_would_refuse_is_shown(capsys):
    rows = "".join(f"0{day}/04/2024,{day}:00,1\n" for day in range(1, 6))
    Path("few.csv").write_text("Date,Time,y\n" + rows)
    assert main(["init", "few.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["times"][0] == ["Date", "Time"]
    assert "--date-order" in result["mistakes"][0]


def test_a_panel_id_of_any_name_is_suggested_and_doubts_are_shown(capsys):
    rows = [f"2024-01-{n // 4 + 1:02},0{n % 4},{n % 3},{n if n % 9 else -999}" for n in range(80)]
    Path("panel.csv").write_text("\n".join(["Datum,Filiale,Aktion,Menge", *rows]))
    assert main(["init", "panel.csv"]) == 0
    printed = capsys.readouterr().out
    assert "Could be the group: Filiale\n" in printed
    assert 'The file sets the time to "Datum".' in printed
    assert "use --missing -999" in printed


def test_a_time_of_day_of_any_name_joins_the_date(capsys):
    rows = "".join(f"2024-01-0{n // 4 + 1},0{n % 4}:30,{n % 5}\n" for n in range(24))
    Path("hours.csv").write_text("Datum,Uhrzeit,y\n" + rows)
    assert main(["init", "hours.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["times"][0], result["groups"]) == (["Datum", "Uhrzeit"], [])


@pytest.mark.parametrize(
    ("step", "rows", "horizon"),
    [("h", 500, "1d"), ("D", 400, "14d"), ("MS", 120, "6mo"), ("MS", 30, "1mo")],
)
def test_a_horizon_is_suggested_from_the_step(capsys, step, rows, horizon):
    dates = pd.date_range("2010", periods=rows, freq=step)
    pd.DataFrame({"date": dates, "y": np.arange(rows) % 30}).to_csv("series.csv", index=False)
    assert main(["init", "series.csv"]) == 0
    assert f"Could be the horizon: {horizon}\n" in capsys.readouterr().out
    assert f'# horizon = "{horizon}"' in Path("experiment.toml").read_text()


def test_text_columns_are_shown(capsys):
    rows = "".join(f"order {n} came late and was cold,{n}\n" for n in range(30))
    Path("notes.csv").write_text("note,y\n" + rows)
    assert main(["init", "notes.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"][0]["kind"] == "text"
    assert '# text = ["note"]' in Path("experiment.toml").read_text()
