"""Reading and checking a clean CSV file, beside ``pandas.read_csv``, at 300,000 and 3 million rows.

Each figure is the best of three fresh processes. Memory is the rise of the process's peak.
nextfold's figures include the dates, the group codes and the checks; pandas leaves dates as text.

The task "batches" passes the file through as ``predict`` does: it is read, turned into the
model's matrix and written again, beside ``read_csv(chunksize=...)`` with ``to_csv``.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from nextfold.settings import TableSettings
from nextfold.table import Schema, open_table, read_batches, write_batches
from nextfold.table.csv import write_csv

OPTIONS = {"target": "units", "group": "store", "time": "date"}
TASKS = ["whole", "batches"]
KEPT = ["date", "store", "price"]


def pandas_in_batches(path):
    with open(path.with_name("out.csv"), "w") as file:
        for number, rows in enumerate(pd.read_csv(path, chunksize=100_000, parse_dates=["date"])):
            rows[KEPT].to_csv(file, header=number == 0, index=False)


def nextfold_in_batches(path):
    settings, table = open_table(sales(20_000), OPTIONS, TableSettings)
    schema = Schema.learn(table, np.arange(20_000), settings, group_is_input=True)
    price = schema.sources.index("price")
    frames = (
        batch.cells[KEPT[:2]].assign(price=schema.matrix(batch.frame)[:, price])
        for batch in read_batches(path, schema, table.reading)
    )
    write_batches(frames, path.with_name("out.csv"), "csv")


READERS = {
    "pandas whole": pd.read_csv,
    "nextfold whole": lambda path: open_table(path, OPTIONS, TableSettings),
    "pandas batches": pandas_in_batches,
    "nextfold batches": nextfold_in_batches,
}


def sales(rows):
    random = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")
    stores = pd.Index([f"store-{number:05d}" for number in range(20_000)])
    return pd.DataFrame(
        {
            "date": days[random.integers(len(days), size=rows)],
            "store": stores[random.integers(len(stores), size=rows)],
            "channel": random.choice(["web", "shop", "phone"], rows),
            "promo": random.integers(2, size=rows),
            "visits": random.poisson(300, rows),
            "price": random.lognormal(3, 1, rows).round(2),
            "rain": np.where(random.random(rows) < 0.1, np.nan, random.random(rows).round(4)),
            **{f"sensor_{number}": random.normal(size=rows).round(6) for number in range(2)},
            "units": random.gamma(2, 50, rows).round(1),
        }
    )


def peak_megabytes():
    """This process's own peak. On Linux, ``getrusage`` would start from the parent's."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def read_once(reader, path):
    memory, cpu, wall = peak_megabytes(), time.process_time(), time.perf_counter()
    READERS[reader](path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps([wall, cpu, peak_megabytes() - memory]))


def measure(reader, path, repeats):
    """Wall seconds, CPU seconds and megabytes."""
    command = [sys.executable, __file__, "--once", reader, str(path)]
    return np.min([json.loads(subprocess.check_output(command)) for _ in range(repeats)], axis=0)


def main(sizes, tasks, repeats):
    print("| task | rows | file | pandas | nextfold | wall ratio | CPU ratio | its peak | ours |")
    print("|---|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sales.csv"
        for rows in sizes:
            write_csv(sales(rows), path)
            for task in tasks:
                peer = measure(f"pandas {task}", path, repeats)
                own = measure(f"nextfold {task}", path, repeats)
                print(
                    f"| {task} | {rows:,} | {path.stat().st_size / 1e6:.0f} MB | {peer[0]:.2f} s | "
                    f"{own[0]:.2f} s | {own[0] / peer[0]:.2f}x | {own[1] / peer[1]:.2f}x | "
                    f"{peer[2]:.0f} MB | {own[2]:.0f} MB |"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[300_000, 3_000_000])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.once:
        read_once(given.once[0], Path(given.once[1]))
    else:
        main(given.rows, given.tasks, given.repeats)
