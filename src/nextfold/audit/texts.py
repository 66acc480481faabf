"""The caution about texts that recur across a cut with small changes, as reposts and quotes do."""

import numpy as np
import pandas as pd

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Grade, Ruling, judged
from nextfold.ngrams import BUCKETS, word_pairs

_SCORED_ROWS = 500
_TRAINING_ROWS = 20_000
_FEWEST_PAIRS = 7  # shorter texts, such as titles and stock phrases, recur by chance
_ALIKE = 0.7  # share of word pairs in common: two changed words among twenty leave 0.79
_BOILERPLATE = 0.002  # a text like this share of the training rows is a template, not a copy
_FEWEST_FOR_BOILERPLATE = 10
_NEGLIGIBLE = 0.04  # shares of the scored rows
_UNDERMINES = 0.1


def duplicate_texts(case: Evidence) -> Ruling:
    names = [name for name in case.inputs if case.kind(name) == "text"]
    if not names:
        return "not applicable", "No input is free text."
    _, cut = next(case.cuts())
    draw = np.random.default_rng(0).permutation
    scored, train = draw(cut.validation)[:_SCORED_ROWS], draw(cut.train)[:_TRAINING_ROWS]
    shares = {name: _copied(case, name, scored, train).mean() for name in names}
    side = "test" if len(case.plan.test) else "validation"
    faults = (
        f'{share:.0%} of the {side} rows have nearly the same "{name}" as a training row'
        for name, share in shares.items()
        if share >= max(_NEGLIGIBLE, 2 / len(scored))
    )
    way_out = "Copies flatter the score. Remove them, or give them one id and name it in --group."
    grade: Grade = "undermines" if max(shares.values()) >= _UNDERMINES else "caution"
    return judged(grade, faults, way_out, "Few scored texts are near copies of a training text.")


def _copied(case: Evidence, name: str, scored: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Mark the scored rows whose word pairs resemble a training row's (Broder 1997)."""
    from scipy.sparse import csr_array  # slow to import, and few tables get here

    rows = np.concatenate([scored, train])
    codes, texts = pd.factorize(case.table.frame[name].take(rows).astype("str").fillna(""))
    found = word_pairs(texts.to_numpy(object)).take(codes)
    sizes, ones = found.sizes, np.ones(len(found.buckets), dtype=np.int32)
    pairs = csr_array((ones, found.buckets, found.starts), shape=(len(rows), BUCKETS))
    shared = (pairs[: len(scored)] @ pairs[len(scored) :].T).tocoo()
    one, other = shared.row, shared.col + len(scored)
    alike = 2 * shared.data >= _ALIKE * (sizes[one] + sizes[other])
    alike &= sizes[one] >= _FEWEST_PAIRS
    if groups := case.table.groups:  # a known group may well keep its description
        alike &= groups.codes[rows[one]] != groups.codes[rows[other]]
    copies = np.bincount(one[alike], minlength=len(scored))
    return (copies > 0) & (copies < max(_FEWEST_FOR_BOILERPLATE, _BOILERPLATE * len(train)))
