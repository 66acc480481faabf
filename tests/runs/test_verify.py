import os
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

import nextfold as nf
from nextfold.records import read_manifest, write_manifest
from nextfold.records.files import read_json, write_json
from nextfold.records.manifest import PlanFingerprints
from nextfold.splits import Plan


def having(status, verification):
    return {check.id for check in verification.checks if check.status == status}


def forge(run, name, change):
    """Change a file and renew the checksums, so that only recomputing can tell."""
    if name.endswith(".json"):
        change(content := read_json(run / name))
        write_json(run / name, content)
    else:
        change(content := pd.read_csv(run / name))
        content.to_csv(run / name, index=False)
    write_manifest(run, read_manifest(run))


@pytest.mark.parametrize("name", ["scored", "classes"])
def test_a_moved_run_passes_every_check(copied, name):
    assert len(having("passed", nf.verify(nf.load(copied / name)))) == 6


def test_a_closed_test_set_is_not_shown_as_passed(made):
    found = nf.verify(made / "closed")
    assert found.passed
    assert having("not checked", found) == {"scores", "targets"}


def test_the_data_is_optional(copied):
    moved = (copied / "sales.csv").rename(copied / "moved.csv")
    assert having("not checked", nf.verify(copied / "scored")) == {"data", "audit", "targets"}
    assert len(having("passed", nf.verify(copied / "scored", moved))) == 6
    with pytest.raises(nf.InputError, match="no file"):
        nf.verify(copied / "scored", copied / "sales.csv")


@pytest.mark.parametrize("change", [lambda rows: rows[1:], lambda rows: rows.drop(columns="units")])
def test_other_data_fails(made, change):
    found = nf.verify(made / "scored", change(pd.read_csv(made / "sales.csv")))
    assert having("failed", found) == {"data"}


@pytest.mark.parametrize(
    "name", ["model/tested/arrays.npz", "report.html", "metrics.json", "splits.json"]
)
def test_a_changed_or_missing_file_is_named(copied, name):
    run = copied / "scored"
    (run / name).write_text("[1]")
    assert f"{name} differs from its checksum." in nf.verify(run).differences
    (run / name).unlink()
    assert nf.verify(run).differences == [f"{name} is missing."]


def test_a_changed_manifest_is_named(copied):
    manifest = read_json(copied / "scored/run.json")
    write_json(copied / "scored/run.json", manifest | {"command": "another"})
    assert nf.verify(copied / "scored").differences == ["run.json differs from its checksum."]


def test_an_added_file_is_mentioned(copied):
    (copied / "scored/notes.txt").write_text("mine")
    found = nf.verify(copied / "scored")
    assert found.passed
    assert "notes.txt" in str(found)


@pytest.mark.parametrize(
    ("key", "value"), [("model", 0.001), ("interval", [0, 1]), ("verdict", "worse")]
)
def test_a_forged_figure_is_named(copied, key, value):
    forge(copied / "scored", "metrics.json", lambda metrics: metrics["test"].update({key: value}))
    found = nf.verify(copied / "scored")
    assert having("failed", found) == {"scores"}
    assert found.differences[0].startswith(f"test.{key}")


def test_forged_targets_are_found_in_the_data(copied):
    forge(copied / "scored", "test_predictions.csv", lambda rows: rows.update({"actual": [0.0]}))
    assert having("failed", nf.verify(copied / "scored")) == {"scores", "targets"}


def test_forged_folds_fail_the_audit(copied):
    def leak(splits):
        fold = splits["folds"][0]
        fold["train"] = sorted([*fold["train"], fold["validation"].pop()])

    run = copied / "scored"
    forge(run, "splits.json", leak)
    assert having("failed", nf.verify(run)) == {"splits", "audit"}
    fingerprints = Plan.from_json(read_json(run / "splits.json")).fingerprints()
    write_manifest(
        run, replace(read_manifest(run), plan_fingerprints=PlanFingerprints(**fingerprints))
    )
    assert having("failed", nf.verify(run)) == {"audit"}


def test_nothing_outside_the_folder_counts_as_its_file(copied):
    run = copied / "scored"
    manifest = read_json(run / "run.json")
    manifest["checksums"]["../splits.png"] = manifest["checksums"]["splits.png"]
    write_json(run / "run.json", manifest)
    (run / "splits.png").rename(copied / "splits.png")
    (run / "splits.png").symlink_to(copied / "splits.png")
    (run / "metrics.json").unlink()
    os.mkfifo(run / "metrics.json")
    missing = {f"{name} is missing." for name in ("../splits.png", "splits.png", "metrics.json")}
    assert missing <= set(nf.verify(run).differences)


def test_nothing_is_unpickled_and_the_engine_stays_unloaded(made):
    script = """
import sys
from nextfold.cli import main
seen = []
sys.addaudithook(lambda event, arguments: event == "pickle.find_class" and seen.append(arguments))
print(main(["verify", sys.argv[1]]), seen, "supervised" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, made / "scored"], text=True)
    assert printed.splitlines()[-1] == "0 [] False"
