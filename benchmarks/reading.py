"""Reading and checking a clean CSV file, beside ``pandas.read_csv``, at 300,000 and 3 million rows.

Each figure is the best of three fresh processes. Memory is the rise of the process's peak.
nextfold's figures include the dates, the group codes and the checks; pandas leaves dates as text.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from nextfold.settings import TableSettings
from nextfold.table import open_table
from nextfold.table.csv import write_csv

SIZES = (300_000, 3_000_000)
REPEATS = 3
OPTIONS = {"target": "units", "group": "store", "time": "date"}
READERS = {"pandas": pd.read_csv, "nextfold": lambda path: open_table(path, OPTIONS, TableSettings)}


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


def measure(reader, path):
    """Wall seconds, CPU seconds and megabytes."""
    command = [sys.executable, __file__, reader, str(path)]
    return np.min([json.loads(subprocess.check_output(command)) for _ in range(REPEATS)], axis=0)


def main():
    print("| rows | file | read_csv | nextfold | wall ratio | CPU ratio | its peak | our peak |")
    print("|---|---|---|---|---|---|---|---|")
    ours = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sales.csv"
        for rows in SIZES:
            write_csv(sales(rows), path)
            peer, own = measure("pandas", path), measure("nextfold", path)
            ours.append(own)
            print(
                f"| {rows:,} | {path.stat().st_size / 1e6:.0f} MB | {peer[0]:.2f} s | "
                f"{own[0]:.2f} s | {own[0] / peer[0]:.2f}x | {own[1] / peer[1]:.2f}x | "
                f"{peer[2]:.0f} MB | {own[2]:.0f} MB |"
            )
    wall, _, memory = ours[1] / ours[0]
    print(f"\n{SIZES[1] // SIZES[0]}x the rows: {wall:.1f}x the time and {memory:.1f}x the memory.")


if __name__ == "__main__":
    read_once(*sys.argv[1:]) if sys.argv[1:] else main()
