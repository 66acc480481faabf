"""20 small experiments as one sweep, beside the plain engine's script run once for each.

Both sides take the steps of recipes/grouped.py with 20 seeds, test score and reload included, and
are timed as whole processes. A sweep runs nextfold's own search, and leaves the engine out.
This takes as long as the 20 plain runs do, unless ``--plain-runs`` is given.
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
    parser.add_argument("--plain-runs", type=int, help="time only this many, and scale the sum")
    arguments = parser.parse_args()
    seeds = range(arguments.runs)
    timed = seeds[: arguments.plain_runs]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = runpy.run_path(str(ROOT / "recipes/grouped.py"))["load"]()
        data.to_csv(folder / "machines.csv", index=False)
        (folder / "machines.toml").write_text(EXPERIMENT)
        script = ROOT / "benchmarks/plain/grouped.py"
        plain = sum(seconds(folder, script, "--output", f"plain{n}", "--seed", n) for n in timed)
        plain *= len(seeds) / len(timed)
        command = "-m", "nextfold", "sweep", "machines.toml", "--seeds", *seeds, "--output"
        times = {
            f"plain engine, one script after another ({len(timed)} timed)": plain,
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
