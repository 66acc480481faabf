"""What a random split would have claimed, measured on development rows alone."""

from dataclasses import replace

import numpy as np

from nextfold.sampling import sample
from nextfold.search.budget import Allowance
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.trials import validate
from nextfold.splits.inner import InnerCuts
from nextfold.splits.plan import Cut

_QUICK = {
    "learning_rate": 0.2,
    "num_leaves": 31,
    "min_data_in_leaf": 5,
    "max_bin": 127,
    "feature_fraction": 1.0,
    "bagging_fraction": 1.0,
}
_ROWS, _ROWS_WITH_TEXT = 4_000, 1_000  # that a cut trains on


def random_split_claim(development: Development) -> tuple[float, float]:
    """One quick model's score on random cuts, and on the plan's folds of the same sizes."""
    context, seed = development.context, development.context.seed
    most_rows = _ROWS_WITH_TEXT if development.rows.inputs.texts else _ROWS
    sides = [development.cv[k] for k in development.stopping_folds]
    planned = [(sample(a, most_rows, seed), sample(b, most_rows // 2, seed)) for a, b in sides]
    pool = np.unique(np.concatenate([side for cut in planned for side in cut]))
    rng = np.random.default_rng(seed)
    random: list[Cut] = []
    for train, validation in planned:
        drawn = rng.permutation(pool)
        rest = drawn[len(validation) :]
        random.append((np.sort(rest[: len(train)]), np.sort(drawn[: len(validation)])))

    def score(cv: list[Cut], inner_cuts: InnerCuts) -> float:
        cuts = replace(development, cv=cv, context=replace(context, inner_cuts=inner_cuts))
        quick = Candidate("quick", "nextfold", "LightGBM", _QUICK, stages=2)
        predicted = validate(quick.for_rows(cuts.fewest_rows), cuts, Allowance()).predicted
        criterion = replace(cuts.criterion, overlapping=False)  # Random cuts overlap by chance.
        return criterion.score(predicted)

    return score(random, InnerCuts()), score(planned, context.inner_cuts)
