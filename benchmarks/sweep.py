"""20 small experiments as one sweep, beside the plain engine's script run once for each.

Both sides take the steps of recipes/grouped.py with 20 seeds, test score and reload included, and
are timed as whole processes. This takes as long as the 20 plain runs do: try ``--runs 3`` first.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXPERIMENT = """
data = "machines.csv"
target = "wear"
group = "machine_id"
folds = 3
algorithms = ["Baseline", "Linear", "Decision Tree"]
explain = 1
blend = false
final_model = "average"
"""


def seconds(folder: Path, *arguments: object) -> float:
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stdout + finished.stderr)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    seeds = range(parser.parse_args().runs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = runpy.run_path(str(ROOT / "recipes/grouped.py"))["load"]()
        data.to_csv(folder / "machines.csv", index=False)
        (folder / "machines.toml").write_text(EXPERIMENT)
        script = ROOT / "benchmarks/plain/grouped.py"
        plain = sum(seconds(folder, script, "--output", f"plain{n}", "--seed", n) for n in seeds)
        command = "-m", "nextfold", "sweep", "machines.toml", "--seeds", *seeds, "--output"
        times = {
            "plain engine, one script after another": plain,
            "`nextfold sweep`": seconds(folder, *command, "all"),
            "`nextfold sweep --workers 1`": seconds(folder, *command, "one", "--workers", 1),
        }
        for output in ("all", "one"):
            rows = json.loads((folder / output / "sweep.json").read_text())["runs"]
            assert sum(row["test"] is not None for row in rows) == len(seeds)
    print(f"| {len(seeds)} experiments | seconds | times faster |\n|---|---|---|")
    for work, value in times.items():
        print(f"| {work} | {value:.1f} | {plain / value:.1f} |")


if __name__ == "__main__":
    main()
