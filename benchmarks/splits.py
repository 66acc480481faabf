"""Group folds beside scikit-learn's, and each rule's growth from 1 to 10 million rows.

Times are CPU seconds. Memory is the peak resident size beyond the table, read every 20 ms.
"""

import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import psutil
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from nextfold.audit import audit, raise_if_failed
from nextfold.errors import InputError
from nextfold.report.diagram import draw_splits
from nextfold.settings import PlanSettings
from nextfold.splits import make_plan
from nextfold.splitter import Splitter
from nextfold.table import open_table

IDS = 50_000
SIZES = (1_000_000, 10_000_000)
TIMED = {"time": "day", "gap": "2d", "label_delay": "4d"}
PANEL = {"group": "id", **TIMED}
RULES = {
    "kfold": {},
    "shuffle": {},
    "monte-carlo": {"folds": 12},
    "leave-one-out": {},
    "group": {"group": "id"},
    "leave-one-group-out": {"group": "site"},
    "time": TIMED,
    "time-per-group": PANEL,
    "leave-one-period-out": {**TIMED, "period": "quarter"},
    "hybrid": PANEL,
    "group-time": PANEL,
    "column": {"fold_column": "site"},
}


def synthetic(rows):
    """Rows in random order, with uneven text ids, 1,000 days, and a class that follows the id."""
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 0.7, IDS)
    code = random.choice(IDS, rows, p=weights / weights.sum())
    return pd.DataFrame(
        {
            "id": pd.Categorical.from_codes(code, [f"customer-{i}" for i in range(IDS)]),
            "site": pd.Categorical.from_codes(code % 10, list("abcdefghij")),
            "day": np.datetime64("2020-01-01", "us")
            + random.integers(0, 1000, rows).astype("m8[D]"),
            "x": random.normal(size=rows),
            "y": random.random(rows) < random.beta(1, 4, IDS)[code],
        }
    )


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return result, time.process_time() - start


def beside_scikit_learn():
    frame = synthetic(2_000_000)
    X, ids, classes = frame[["x"]], frame["id"].astype(str), frame["y"].to_numpy()

    def measure(splitter, y):
        folds, seconds = timed(lambda: list(splitter.split(X, y, ids)))
        counts = [len(rows) if y is None else y[rows].sum() for _, rows in folds]
        return seconds, np.ptp(counts) / np.mean(counts)

    print(
        "| 5 folds, 2M rows, 50,000 text ids | scikit-learn s | nextfold s | times faster ", end=""
    )
    print("| spread of folds, scikit-learn | spread, nextfold |\n" + "|---" * 6 + "|")
    peers = {"group": (GroupKFold(), None), "stratified group": (StratifiedGroupKFold(), classes)}
    for name, (peer, y) in peers.items():
        (theirs, their_spread), (ours, our_spread) = measure(peer, y), measure(Splitter(), y)
        print(
            f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} "
            f"| {their_spread:.3%} | {our_spread:.3%} |"
        )


def steps(settings, table):
    plan, planning = timed(make_plan, table, settings)
    findings, auditing = timed(audit, table, plan, settings)
    raise_if_failed(findings)
    return planning, auditing, timed(draw_splits, table, plan)[1]


def with_peak(work, *arguments):
    """Return the result, or None for a refusal, and the most gigabytes that the process grew by."""
    memory = psutil.Process().memory_info
    sizes = [memory().rss]
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, *arguments)
        while wait([future], timeout=0.02).not_done:
            sizes.append(memory().rss)
    refused = isinstance(future.exception(), InputError)
    return None if refused else future.result(), (max(sizes) - sizes[0]) / 1e9


def growth():
    frames = [synthetic(rows) for rows in SIZES]
    print("\n| rule | 1M rows, s | 10M rows, s | growth (10 is linear) ", end="")
    print("| 10M: plan, audit, diagram, s | 10M: peak GB |\n" + "|---" * 6 + "|")
    for rule, options in RULES.items():
        options = {"target": "y", "split": rule, **options}
        opened = (open_table(frame, options, PlanSettings) for frame in frames)
        ((small, _), _), ((large, peak), seconds) = (timed(with_peak, steps, *o) for o in opened)
        if large is None:
            cells = ["refused", f"refused in {seconds:.1f}", "", ""]
        else:
            parts = ", ".join(f"{part:.1f}" for part in large)
            cells = [
                f"{sum(small):.2f}",
                f"{sum(large):.1f}",
                f"{sum(large) / sum(small):.1f}",
                parts,
            ]
        print(f"| {rule} | {' | '.join(cells)} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    beside_scikit_learn()
    growth()
