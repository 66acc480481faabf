"""Hill climbing: small changes to the parameters of the best candidate that has any."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nextfold.learners import FAMILIES
from nextfold.search.candidates import Candidate


def variation(ranked: Sequence[Candidate], rows: int, seed: int) -> Candidate | None:
    """An untried neighbour of one of ``ranked``, which holds all that were tried, best first."""
    rng = np.random.default_rng([seed, len(ranked)])
    tried = [_recipe(candidate) for candidate in ranked]
    for parent in ranked:
        space = FAMILIES[parent.algorithm].space if parent.algorithm in FAMILIES else {}
        changes = [
            {name: value}
            for name, values in space.items()
            for value in _next_to(parent.params[name], values)
        ]
        for place in rng.permutation(len(changes)):
            child = replace(
                parent,
                name=f"Tuned {parent.algorithm} {len(ranked) + 1}",
                source="nextfold",
                params=parent.params | changes[place],
                stages=None,
            ).for_rows(rows)
            if _recipe(child) not in tried:
                return child
    return None


def _next_to(value: Any, values: Sequence[Any]) -> list[Any]:
    """The nearest of ``values`` on either side."""
    below, above = [x for x in values if x < value], [x for x in values if x > value]
    return below[-1:] + above[:1]


def _recipe(candidate: Candidate) -> Candidate:
    """All that decides what a candidate learns."""
    return replace(candidate, name="", source="nextfold", stages=None, transform="none")
