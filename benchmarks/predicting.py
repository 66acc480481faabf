"""`nextfold predict` from a cold start, beside plain mljar-supervised; and on a very long file.

    python benchmarks/predicting.py [cold] [stream] [--rows 20000000]

Every figure is of a whole process. The table is synthetic: six numbers and a category.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import nextfold as nf
from nextfold.table import write_batches

# A child's peak memory starts at its parent's, so a small process of its own starts each one.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""
PLAIN_FIT = """
import pandas as pd
from supervised import AutoML
data = pd.read_csv("train.csv")
automl = AutoML(results_path="plain", algorithms=["LightGBM"], explain_level=0, verbose=0)
automl.fit(data.drop(columns=["y", "machine"]), data["y"])
"""
PLAIN_PREDICT = """
import pandas as pd
from supervised import AutoML
rows = pd.read_csv("new.csv").drop(columns="machine")
pd.DataFrame({"prediction": AutoML(results_path="plain").predict(rows)}).to_csv("plain.csv")
"""


def table(rows: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(rows, 6)).round(3), columns=list("abcdef"))
    data["kind"] = random.choice(["pump", "fan", "press"], rows)
    data["machine"] = random.integers(200, size=rows)
    wear = 3 * data.a + np.sin(2 * data.b) * data.c + (data.kind == "pump")
    return data.assign(y=wear + random.normal(0, 0.5, rows))


def measured(*arguments: str) -> tuple[float, float, float]:
    """The wall seconds, CPU seconds and peak megabytes of one Python process."""
    # Bytecode is kept, as in an installation, so the first round pays for compiling it.
    cached = {"PYTHONPYCACHEPREFIX": str(Path("bytecode").resolve()), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", METER, sys.executable, *arguments]
    printed = subprocess.check_output(command, env=os.environ | cached, text=True)
    wall, cpu, peak = map(float, printed.split())
    return wall, cpu, peak


def predicted(run: str, data: str, output: str) -> tuple[float, float, float]:
    figures = measured("-m", "nextfold", "predict", run, data, "--output", output)
    Path(output).unlink()
    return figures


def cold(repeats: int) -> None:
    measured("-c", PLAIN_FIT)
    nf.run("train.csv", target="y", group="machine", budget=5, engine="off", output="default")
    table(100, 1).drop(columns="y").to_csv("new.csv", index=False)
    ways = {
        "plain mljar, LightGBM": lambda: measured("-c", PLAIN_PREDICT),
        "`nextfold predict`, LightGBM": lambda: predicted("lightgbm", "new.csv", "p.csv"),
        "`nextfold predict`, the default blend": lambda: predicted("default", "new.csv", "p.csv"),
    }
    rounds = np.array([[way() for way in ways.values()] for _ in range(repeats)]).min(axis=0)
    print(f"| 100 rows, best of {repeats} | seconds | CPU seconds | MB | times faster |")
    print("|---|---|---|---|---|")
    for name, (wall, cpu, peak) in zip(ways, rounds, strict=True):
        print(f"| {name} | {wall:.2f} | {cpu:.2f} | {peak:.0f} | {rounds[0, 0] / wall:.1f} |")


def stream(rows: int) -> None:
    piece = table(min(rows, 100_000), 2).drop(columns="y")
    pieces = rows // len(piece)
    print(
        f"\n| {pieces * len(piece):,} rows, LightGBM | MB read | seconds | CPU seconds | peak MB |"
    )
    print("|---|---|---|---|---|")
    for kind in ("csv", "parquet"):
        path = Path(f"long.{kind}")
        write_batches([piece] * pieces, path, kind)
        wall, cpu, peak = predicted("lightgbm", path.name, f"p.{kind}")
        size = path.stat().st_size / 2**20
        print(f"| {kind} to {kind} | {size:.0f} | {wall:.1f} | {cpu:.1f} | {peak:.0f} |")
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cold", "stream"])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=4)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        table(2_000, 0).to_csv("train.csv", index=False)
        options = {"algorithms": "LightGBM", "budget": 5, "engine": "off"}
        nf.run("train.csv", target="y", group="machine", output="lightgbm", **options)
        if "cold" in asked.parts:
            cold(asked.repeats)
        if "stream" in asked.parts:
            stream(asked.rows)


if __name__ == "__main__":
    main()
