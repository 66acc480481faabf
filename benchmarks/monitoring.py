"""How often `nextfold score` says "worse": on unchanged data, and after the errors have grown.

    python benchmarks/monitoring.py [errors] [runs] [--repeats 400] [--runs 40] [--seed 1]

`errors` simulates a model's errors and applies the command's comparison, which is quick.
`runs` trains and scores real runs, and also counts inputs that are called drifted.
"""

import argparse
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import nextfold as nf
from nextfold.monitoring.change import compare_scores, measure
from nextfold.runs import reload
from nextfold.scoring import Metric, Truth
from nextfold.scoring.scored import Scored
from nextfold.scoring.units import time_blocks, usable_units

GROWTH = 1.5


@dataclass(frozen=True)
class Layout:
    """``groups`` have their own level and noise. ``memory`` is the correlation from day to day."""

    rows: int
    groups: int = 0
    days: int = 0
    memory: float = 0.0

    def noise(self, random, share=1.0):
        """The errors of ``share`` times as many units, and each row's group and day."""
        if self.days:
            days, series = round(self.days * share), max(self.groups, 1)
            shocks = random.normal(size=(days + 100, series + 1)) * np.sqrt(1 - self.memory**2)
            paths = lfilter([1], [1, -self.memory], shocks, axis=0)[100:]
            day, group = np.divmod(np.arange(days * series), series)
            return ((paths[:, 1:] + paths[:, :1]) / np.sqrt(2)).ravel(), group, day
        if not self.groups:
            return random.normal(size=round(self.rows * share)), None, None
        groups = max(round(self.groups * share), 1)
        sizes = np.ceil(random.lognormal(0, 0.7, groups) * self.rows / self.groups).astype(int)
        group = np.repeat(np.arange(groups), sizes)
        level, spread = random.normal(size=groups), random.lognormal(0, 0.3, groups)
        noise = level[group] + spread[group] * random.normal(size=len(group))
        return noise / np.sqrt(2), group, None


LAYOUTS = {
    "200 rows": Layout(200),
    "8 groups": Layout(160, groups=8),
    "40 groups": Layout(400, groups=40),
    "120 days, weak memory": Layout(120, days=120, memory=0.3),
    "120 days, strong memory": Layout(120, days=120, memory=0.8),
    "20 series of 60 days": Layout(1_200, groups=20, days=60, memory=0.5),
}
TARGETS = {"mae": "mae", "rmse, skewed": "rmse", "logloss, 15% positive": "logloss", "auc": "auc"}


def scored(layout, metric, random, share, growth):
    noise, group, day = layout.noise(random, share)
    units = {} if not layout.groups else {"group": group}
    units |= {} if day is None else {"time": time_blocks(day)}
    units = usable_units(units, new_groups=day is None)
    signal = random.normal(size=len(noise))
    if metric.name in ("logloss", "auc"):
        # The signal fades, and the model does not know.
        odds = 2 * signal / growth**2 + noise - 2.9 / growth**0.7
        actual = (random.random(len(noise)) < expit(odds)).astype(int)
        chance = expit(1.7 * signal - 2.5)
        predicted = np.column_stack([1 - chance, chance])
    else:
        noise = np.exp(0.7 * noise) - np.exp(0.245) if metric.name == "rmse" else noise
        actual, predicted = signal + growth * noise, signal
    return measure(Scored(Truth(actual, units=units), predicted, predicted), metric, "test")


def errors(repeats, seed):
    print(f"| test set | metric | unchanged: a third, as many, three times the rows | x{GROWTH} |")
    print("|---|---|---|---|")
    for name, layout in LAYOUTS.items():
        for title, metric_name in TARGETS.items():
            metric, random = Metric.named(metric_name, 1), np.random.default_rng(seed)
            worse = np.zeros(4)
            for _ in range(repeats):
                then = scored(layout, metric, random, 1, 1)
                for case, (share, growth) in enumerate([(1 / 3, 1), (1, 1), (3, 1), (1, GROWTH)]):
                    now = scored(layout, metric, random, share, growth)
                    change = compare_scores(then, now, metric.greater_is_better)
                    worse[case] += (change.verdict == "worse") / repeats
            unchanged = ", ".join(f"{rate:.1%}" for rate in worse[:3])
            print(f"| {name} | {title} | {unchanged} | {worse[3]:.0%} |", flush=True)


def tables(layout, random):
    """A run's table, and newer rows: unchanged, and with larger errors and a shifted input."""
    noise, group, day = layout.noise(random, 6)
    data = pd.DataFrame(random.normal(size=(len(noise), 2)), columns=["a", "b"])
    order = np.arange(len(noise))
    if day is not None:
        data["date"], order = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D"), day
    elif group is not None:
        data["unit"], order = group, group
        data["b"] += random.normal(size=group.max() + 1)[group]
    is_new = order >= (order.max() + 1) * 5 / 6
    unchanged = data.assign(y=2 * data.a + data.b + noise)
    changed = data.assign(a=data.a + is_new)
    changed["y"] = 2 * changed.a + changed.b + noise * np.where(is_new, GROWTH, 1)
    return unchanged[~is_new], unchanged, changed


def runs(repeats, seed):
    print(
        f"\n| real runs | worse, unchanged | worse, x{GROWTH} | drift, unchanged | drift, shifted |"
    )
    print("|---|---|---|---|---|")
    options = {
        "200 rows": {},
        "40 groups": {"group": "unit"},
        "120 days, weak memory": {"time": "date", "horizon": "7d"},
    }
    reload.keep_server()
    for name, own in options.items():
        random, found = np.random.default_rng(seed), []
        for _ in range(repeats):
            old, *newer = tables(LAYOUTS[name], random)
            with tempfile.TemporaryDirectory() as folder:
                usual = {"target": "y", "algorithms": "Linear", "engine": "off", "jobs": 1}
                run = nf.run(old, output=Path(folder, "run"), **usual, **own)
                results = [run.score(data).record for data in newer]
            drifted = [any(each.drifted for each in result.drift) for result in results]
            found.append([*(result.worse for result in results), *drifted])
        counts = " | ".join(f"{count} of {repeats}" for count in np.sum(found, axis=0))
        print(f"| {name} | {counts} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["errors", "runs"])
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    if "errors" in asked.parts:
        errors(asked.repeats, asked.seed)
    if "runs" in asked.parts:
        runs(asked.runs, asked.seed)


if __name__ == "__main__":
    main()
