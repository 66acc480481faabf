"""How far ahead the scored rows of some cuts lie."""

from dataclasses import asdict
from typing import Any

import numpy as np

from nextfold.scoring.problem import Problem
from nextfold.scoring.simple import ahead
from nextfold.splits.origins import cut_origins
from nextfold.splits.plan import Fold
from nextfold.timeline import Origins, read_timing


def how_far_ahead(problem: Problem, cuts: tuple[Fold, ...]) -> dict[str, Any] | None:
    timing = read_timing(problem.table, problem.settings)
    if timing is None or not problem.plan.forward:
        return None
    origins = Origins.joined([cut_origins(timing, problem.plan.rule, cut) for cut in cuts])
    return asdict(ahead(timing, np.concatenate([cut.validation for cut in cuts]), origins))
