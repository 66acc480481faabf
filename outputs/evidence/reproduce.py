"""Verify each evidence run, train it again, and compare. Arguments choose recipes."""

import runpy
import sys
import tempfile
from pathlib import Path

import nextfold as nf

HERE = Path(__file__).parent

failures = 0
for recipe in sys.argv[1:] or sorted(path.stem for path in HERE.parents[1].glob("recipes/*.py")):
    data = runpy.run_path(str(HERE.parents[1] / f"recipes/{recipe}.py"))["load"]()
    runs = sorted(path.parent for path in (HERE / recipe).rglob("run.json"))
    if not runs:
        sys.exit(f"There is no evidence for {recipe}.")
    for run in runs:
        with tempfile.TemporaryDirectory() as scratch:
            again = nf.reproduce(run, Path(scratch, "run"), data)
        differences = nf.verify(run, data).differences + again.differences
        failures += bool(differences)
        print(f"{run.relative_to(HERE)}: {'DIFFERS' if differences else 'reproduced'}")
        for line in differences + again.version_changes:
            print(f"  {line}")
sys.exit(1 if failures else 0)
