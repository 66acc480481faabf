"""Do 90% prediction intervals hold 86% to 94% of outcomes, and are they tighter than they were?

simulated  The intervals alone, around forecasts of known quality.
runs       Whole runs on simulated panels.
real       The interval score on the real regression tasks, beside the first release's method.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import nextfold as nf
from nextfold.runs.reload import keep_server
from nextfold.scoring import Problem, Validation, resolve_metric
from nextfold.scoring.calibration import Conditions, calibrate
from nextfold.settings import Settings
from nextfold.splits.plan import Fold, Plan
from nextfold.table import Target
from nextfold.table.table import Groups, Table, Times

LEVEL, BAND = 0.9, (0.86, 0.94)
PAST, WINDOW, FOLDS = 60, 14, 5
Rng = np.random.Generator


def interval_score(actual: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """The width, plus a penalty for each miss (Gneiting and Raftery 2007). Lower is better."""
    missed = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * missed))


def released_half_width(validation: pd.DataFrame, units: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The first release's method: one symmetric width, which may grow with the prediction."""
    predicted = validation["prediction"].to_numpy()
    errors, sizes = np.abs(validation["actual"].to_numpy() - predicted), np.bincount(units)
    weights, count = 1 / sizes[units], np.count_nonzero(sizes)
    covariance = np.cov(errors, predicted, aweights=weights)
    rises = covariance[0, 1] > 0.2 * np.sqrt(covariance[0, 0] * covariance[1, 1])
    slope = covariance[0, 1] / covariance[1, 1] * (rises and count >= 20 and len(errors) >= 200)
    typical, centre = (np.average(each, weights=weights) for each in (errors, predicted))

    def spread(values: np.ndarray) -> np.ndarray:
        return np.maximum(typical + slope * (values - centre), typical / 5)

    level = LEVEL * (1 + 1 / len(errors)) + 0.1 / count * (sizes.max() > 1)
    ratios = errors / spread(predicted)
    return spread(at) * np.quantile(ratios, min(level, 1), weights=weights, method="inverted_cdf")


def interval_scores(folder: Path, groups: pd.Series | None = None) -> dict[str, float]:
    """A regression run's intervals, and the first release's around the same predictions.

    ``groups`` is the group column of the table that the run was given.
    """
    validation, test = (
        pd.read_csv(folder / f"{n}_predictions.csv") for n in ("validation", "test")
    )
    rows = validation["row"].to_numpy()
    units = rows if groups is None else pd.factorize(groups)[0][rows]
    actual, predicted = test["actual"].to_numpy(), test["prediction"].to_numpy()
    half = released_half_width(validation, units, predicted)
    ours, theirs = test[["lower", "upper"]].to_numpy().T, (predicted - half, predicted + half)
    return {
        "score": interval_score(actual, *ours),
        "released score": interval_score(actual, *theirs),
        "coverage": float(np.mean((ours[0] <= actual) & (actual <= ours[1]))),
        "released coverage": float(np.mean(np.abs(actual - predicted) <= half)),
    }


def autoregressive(memory: float, shocks: np.ndarray) -> np.ndarray:
    values = shocks.copy()
    for day in range(1, values.shape[1]):
        values[:, day] += memory * values[:, day - 1]
    return values


def panel(rng: Rng, series: int, days: int, memory: float, tails: bool = False) -> tuple:
    """Each series' level, and its values by day. Every second series is five times as noisy."""
    shocks = rng.standard_t(4, (series, days)) if tails else rng.normal(size=(series, days))
    noise = np.where(np.arange(series) % 2, 5, 1)[:, None]
    levels = rng.normal(0, 30, (series, 1))
    return levels, levels + noise * autoregressive(memory, shocks)


def forecasts(levels: np.ndarray, values: np.ndarray, memory: float, origin: int, leads: int):
    """The best forecast from one origin, with each row's lead and scale."""
    lead = np.arange(1, leads + 1)
    predicted = levels + memory**lead * (values[:, [origin]] - levels)
    scale = np.abs(np.diff(values[:, origin - 28 : origin + 1])).mean(axis=1, keepdims=True)
    return np.broadcast_arrays(predicted, lead, scale)


def covered(rng: Rng, series: int, memory: float, tails: bool) -> dict[str, float]:
    """One draw: calibrate on five windows, then predict twice as far as any of them reached."""
    end = PAST + FOLDS * WINDOW
    levels, values = panel(rng, 2 * series, end + 2 * WINDOW, memory, tails)
    (levels, _), (values, unseen) = np.split(levels, 2), np.split(values, 2)
    codes, days = np.indices(values.shape)
    rows = np.arange(values.size).reshape(values.shape)
    starts = range(PAST, end, WINDOW)
    folds = [Fold(rows[:, :at].ravel(), rows[:, at : at + WINDOW].ravel()) for at in starts]
    sides = rows[:, :end].ravel(), rows[:, end:].ravel()
    plan = Plan("time", *sides, tuple(folds), known_groups=True, forward=True)
    frame = pd.DataFrame({"y": values.ravel()})
    groups = Groups("series", codes.ravel(), np.arange(series))
    table = Table(frame, frame["y"], len(frame), groups, Times("day", days.ravel().astype(float)))
    settings = Settings(target="y", task="regression")
    target = Target.learn(frame["y"], settings)
    problem = Problem(table, plan, settings, target, resolve_metric("mae", target))

    windows = [forecasts(levels, values, memory, at - 1, WINDOW) for at in starts]
    predicted, lead, scale = np.concatenate(windows, axis=1).reshape(3, -1)
    validated = np.concatenate([fold.validation for fold in folds])
    validation = Validation(validated, np.repeat(range(FOLDS), series * WINDOW), predicted)
    calibration = calibrate(problem, validation, None, Conditions(None, lead, scale))

    def inside(actual: np.ndarray, predicted: np.ndarray, scale: np.ndarray) -> np.ndarray:
        conditions = Conditions(None, lead.ravel(), scale.ravel())
        lower, upper = calibration.interval(predicted.ravel(), conditions)
        return ((lower <= actual.ravel()) & (actual.ravel() <= upper)).reshape(actual.shape)

    predicted, lead, scale = forecasts(levels, values, memory, end - 1, 2 * WINDOW)
    held = inside(values[:, end:], predicted, scale)
    shares = {f"lead {n + 1}": share for n, share in enumerate(held.mean(axis=0))}
    if series > 1:
        guess = np.full(predicted.shape, np.median(values[:, :end]))
        new = inside(unseen[:, end:], guess, scale * np.nan)
        shares |= {"quiet": held[::2].mean(), "noisy": held[1::2].mean(), "new": new.mean()}
    return shares


def row_of(name: str, draws: list[dict[str, float]], validated: int) -> dict[str, str]:
    means = pd.DataFrame(draws).mean()
    leads = means.filter(like="lead")
    parts = {"each validated lead": leads[:validated], "each lead beyond": leads[validated:]}
    row = {"series": name} | {
        title: f"{part.min():.1%} to {part.max():.1%}" for title, part in parts.items() if len(part)
    }
    row |= {title: f"{share:.1%}" for title, share in means.drop(leads.index).items()}
    return row | {"86% to 94%": "met" if means.between(*BAND).all() else "MISSED"}


def simulated(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    kinds = {"white noise": 0.0, "AR(1), 0.7": 0.7, "random walk": 1.0}
    cells = [(n, name, False) for n in (1, 12, 100) for name in kinds] + [(12, "random walk", True)]
    for series, name, tails in cells:
        rng, count = np.random.default_rng(options.seed), max(options.draws // series, 2)
        draws = [covered(rng, series, kinds[name], tails) for _ in range(count)]
        yield row_of(f"{series}: {name}{', heavy tails' * tails}", draws, WINDOW)


def runs(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    """Leads are pooled by the week, since a run costs far more than a draw."""
    for name, memory in {"white noise": 0.0, "random walk": 1.0}.items():
        draws = []
        for number in range(options.runs):
            _, values = panel(np.random.default_rng([options.seed, number]), 24, 420, memory)
            codes, days = np.indices(values.shape).reshape(2, -1)
            dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
            data = pd.DataFrame({"series": codes, "date": dates, "y": values.ravel()})
            roles = {"target": "y", "group": "series", "time": "date", "split": "time"}
            with TemporaryDirectory() as folder:
                run = nf.run(data, **roles, horizon="28d", budget=4, output=Path(folder, "run"))
                test = pd.read_csv(run.path / "test_predictions.csv")
            held = test["actual"].between(test["lower"], test["upper"])
            weeks = held.groupby((test["lead"] - 1) // 7).mean().add_prefix("lead week ")
            noisy = test["series"] % 2 == 1
            draws.append({**weeks, "quiet": held[~noisy].mean(), "noisy": held[noisy].mean()})
        yield row_of(f"24: {name}", draws, 4)


def real(options: argparse.Namespace) -> Iterator[dict[str, str]]:
    from tasks import TASKS, cut

    ratios = defaultdict(list)
    for name in options.tasks or [name for name in TASKS if TASKS[name].kind == "regression"]:
        task, data = TASKS[name], TASKS[name].load()
        roles = {"target": task.target, "group": task.group or (), "time": task.time or ()}
        roles |= {"split": "time" if task.time else "group", "budget": options.budget}
        for number in (0, 1):
            train, test = cut(data, task, number)
            with TemporaryDirectory() as folder:
                run = nf.run(train, test_data=test, output=Path(folder, "run"), **roles)
                found = interval_scores(run.path, train[task.group] if task.group else None)
            found["ratio"] = found["score"] / found["released score"]
            ratios[name].append(found["ratio"])
            yield {"task": f"{name}, cut {number + 1}"} | {k: f"{v:.4g}" for k, v in found.items()}
    yield {"task": "geometric mean", "ratio": f"{np.exp(np.log([*ratios.values()]).mean()):.4g}"}


PARTS: dict[str, Callable] = {"simulated": simulated, "runs": runs, "real": real}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--draws", type=int, default=2_400, help="series in each simulated cell")
    parser.add_argument("--runs", type=int, default=6, help="whole runs of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="*")
    parser.add_argument("--budget", type=float, default=15)
    arguments = parser.parse_args()
    keep_server()
    for part in arguments.parts:
        shown = pd.DataFrame(PARTS[part](arguments)).fillna("")
        print(shown.to_markdown(index=False, disable_numparse=True), end="\n\n")
