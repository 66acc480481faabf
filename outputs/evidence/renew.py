"""Replace the evidence with a new run of each recipe, and rewrite its table.

Arguments choose recipes.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from nextfold.records import read_manifest, read_metrics, write_manifest
from nextfold.report import write_report
from nextfold.report.words import figure, span

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PAGE = """# Evidence

One run of each recipe, without its models. Scores on synthetic data check the implementation and
claim nothing more. Each recipe credits the authors of its data. The baseline is the median or the
class frequencies, and the verdict is against the strongest simple rule. Where plain AutoML is the
model, the recipe has `engine="only"`.

| run | data | metric | test score | 95% interval | baseline | plain AutoML | verdict |
|---|---|---|---|---|---|---|---|
{rows}

Versions: {versions}.

| to | run from the project's root |
|---|---|
| Verify and reproduce them all | `python3 go.py outputs/evidence/reproduce.py` |
| Run one recipe afresh | `python3 go.py recipes/NAME.py --output NEW_FOLDER` |
| Replace this folder's runs and table | `python3 go.py outputs/evidence/renew.py` |
"""


def slim(run: Path) -> None:
    """Keep the small files. The engine's page, with its megabytes of plots, stays only where the
    run's model is the engine's."""
    manifest = read_manifest(run)
    kept = {"leaderboard.csv", "nextfold.json", "params.json"}
    kept |= {"README.html"} if manifest.settings.engine == "only" else set()
    for path in [run / "model", *run.glob("automl/*")]:
        if path.name not in kept:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_report(run)  # It links only to pages that exist.
    write_manifest(run, manifest)


def runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.rglob("run.json"))


def row(run: Path, data: str) -> str:
    name, metrics = run.relative_to(HERE).as_posix(), read_metrics(run)
    test = metrics.test
    automl = figure(test.automl.baseline) if test.automl else "not run"
    if read_manifest(run).settings.engine == "only":
        automl = "is the model"
    return (
        f"| [{name}]({name}/report.html) | {data} | {metrics.metric} | {figure(test.model)} "
        f"| {span(test.interval)} | {figure(test.baseline)} | {automl} | {test.verdict} |"
    )


rows = []
for recipe in sorted(ROOT.glob("recipes/*.py")):
    output = HERE / recipe.stem
    if recipe.stem in sys.argv[1:] or not sys.argv[1:]:
        shutil.rmtree(output, ignore_errors=True)
        subprocess.run([sys.executable, recipe, "--output", output], cwd=ROOT, check=True)
        for run in runs_in(output):
            slim(run)
    data = "synthetic" if "claim nothing" in recipe.read_text(encoding="utf-8") else "real"
    rows += [row(run, data) for run in runs_in(output)]
versions = read_metrics(HERE / "grouped").versions
listed = ", ".join(f"{name} {version}" for name, version in versions.items())
(HERE / "README.md").write_text(PAGE.format(rows="\n".join(rows), versions=listed))
