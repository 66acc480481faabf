"""Test error on six tables with text or many-valued ids, beside three tools. About 20 minutes."""

import argparse
import sys

import numpy as np
import pandas as pd
from contestants import contest
from tasks import Task, cut, error, table

PEERS = {"FLAML": "FLAML", "AutoGluon": "AutoGluon_neural", "skrub": "skrub"}


def with_ids(data: pd.DataFrame, *ids: str) -> pd.DataFrame:
    """Spell ids as labels, so that no tool takes them for quantities."""
    return data.assign(**{name: name + data[name].astype(str) for name in ids})


def fine_foods() -> pd.DataFrame:
    """Amazon reviews, from McAuley and Leskovec (2013)."""
    return table("modeldata", "training_data")


def movie_ratings() -> pd.DataFrame:
    """MovieLens, from Harper and Konstan (2015)."""
    data = with_ids(table("dslabs", "movielens"), "movieId", "userId")
    return data.assign(timestamp=pd.to_datetime(data["timestamp"], unit="s"))


def lecture_ratings() -> pd.DataFrame:
    """Students' ratings of lectures at ETH Zurich, from the lme4 package."""
    return with_ids(table("lme4", "InstEval"), "s", "d", "dept")


def college_earnings() -> pd.DataFrame:
    """US Department of Education, College Scorecard."""
    return table("causaldata", "scorecard").dropna(subset="earnings_med")


def artwork_years() -> pd.DataFrame:
    """The Tate collection. An id follows the order of acquisition, so it is left out."""
    return table("modeldata", "tate_text", "id")


def retweets() -> pd.DataFrame:
    """The Trump Twitter Archive. The target is the logarithm of a tweet's retweets."""
    data = table("dslabs", "trump_tweets")[["source", "text", "created_at", "retweet_count"]]
    sent = pd.to_datetime(data["created_at"]).dt.tz_localize(None)
    return data.assign(created_at=sent, retweet_count=np.log1p(data["retweet_count"]))


TASKS = {
    "fine_foods": Task(fine_foods, "score", "binary", "product"),
    "movie_ratings": Task(movie_ratings, "rating", "regression", time="timestamp"),
    "lecture_ratings": Task(lecture_ratings, "y", "regression", "s"),
    "college_earnings": Task(college_earnings, "earnings_med", "regression", "unitid"),
    "artwork_years": Task(artwork_years, "year", "regression", "artist"),
    "retweets": Task(retweets, "retweet_count", "regression", time="created_at"),
}


def errors_on(task: Task, given: argparse.Namespace) -> dict[str, float]:
    data = task.load()
    if task.kind != "regression":
        data[task.target] = pd.factorize(data[task.target], sort=True)[0]
    train, test = cut(data, task, 0)
    if given.development:
        train, test = cut(train, task, 0)
    errors = {}
    for name in [*given.peers, "nextfold"]:
        budget = given.budget if name == "nextfold" else given.peer_budget
        try:
            predicted, took, _ = contest(
                PEERS.get(name, name), train, test, task, budget, given.patience
            )
            errors[name] = error(test[task.target], predicted)
            print(
                f"{task.load.__name__}, {name}: {errors[name]:.4g}, {took:.0f} s", file=sys.stderr
            )
        except (TimeoutError, RuntimeError) as failure:
            errors[name] = np.nan
            print(f"{task.load.__name__}: {failure}", file=sys.stderr)
    return errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--budget", type=int, default=30, help="nextfold's seconds")
    parser.add_argument("--peer-budget", type=int, default=60, help="each peer's seconds")
    parser.add_argument("--patience", type=int, default=150, help="seconds until a tool is ended")
    parser.add_argument(
        "--development", action="store_true", help="cut the development rows, and spare the test"
    )
    given = parser.parse_args()
    results = pd.DataFrame({name: errors_on(TASKS[name], given) for name in given.tasks}).T
    shown = results.map(
        lambda value: "no result" if np.isnan(value) else f"{value:#.4g}".strip(".")
    )
    if given.peers:
        ratios = results["nextfold"] / results[given.peers].min(axis=1)
        shown["nextfold ÷ best peer"] = ratios.map("{:.3f}".format)
        mean = np.exp(np.log(ratios).mean(skipna=False))
        shown.loc["geometric mean"] = [""] * results.shape[1] + [f"{mean:.3f}"]
    print(shown.to_markdown(disable_numparse=True))
