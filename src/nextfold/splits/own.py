"""The user's own folds: a column of labels, pairs of positions or masks, or any splitter."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.splits.plan import Fold
from nextfold.splits.request import MAX_FOLDS, Request, check_fold_limit
from nextfold.splits.sampled import cut, reserve_units
from nextfold.table.names import counted

TEST_LABEL = "test"
_TRAIN_LABELS = ("train", "-1", "-1.0")


def _labels(request: Request, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's label code, and the labels in lower case, with 9 before 10."""
    assert request.table.fold_labels is not None
    codes, labels = pd.factorize(request.table.fold_labels[rows], sort=True)
    check_fold_limit(len(labels), len(rows), "Use a --fold-column with fewer labels.")
    labels = np.array([str(label).strip().lower() for label in labels])
    order = np.lexsort((labels, np.strings.str_len(labels) * np.strings.isdigit(labels)))
    return np.argsort(order)[codes], labels[order]


def reserve_labels(request: Request) -> Fold:
    """Reserve the rows labelled "test", or else whole labels, as the folds hold out."""
    rows = request.rows
    codes, labels = _labels(request, rows)
    if TEST_LABEL in labels:
        return cut(rows, (labels == TEST_LABEL)[codes])
    scored = ~np.isin(labels, _TRAIN_LABELS)
    spare = (request.settings.folds or 2) if request.settings.test_size is None else 0
    if scored.sum() <= spare:
        return Fold(rows, rows[:0])
    among = scored[codes]
    test = reserve_units(request, rows[among], codes[among]).validation
    return cut(rows, np.isin(rows, test, kind="table"))


def label_folds(request: Request, outer: Fold) -> list[Fold]:
    rows, name = outer.train, request.settings.fold_column
    codes, labels = _labels(request, rows)
    if TEST_LABEL in labels:
        raise InputError(
            f'"{name}" labels rows as "test", but another option decides the test set. '
            "Leave out --test-size and --test-data, or rename the label."
        )
    scored = np.flatnonzero(~np.isin(labels, _TRAIN_LABELS))
    if len(labels) < 2 or not len(scored):
        raise InputError(
            f'Cannot make folds: "{name}" has {counted(len(scored), "label")} to validate on '
            "outside the test set, and needs two. Add labels or use --test-size 0."
        )
    return [cut(rows, codes == code) for code in scored]


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str)


def splitter_folds(request: Request, rows: np.ndarray, splitter: Any) -> list[Fold]:
    """Let a scikit-learn splitter cut the development rows, in the table's order."""
    table = request.table
    groups = table.groups.codes[rows] if table.groups else None
    try:
        folds = read_pairs(
            splitter.split(table.frame.iloc[rows], table.target.iloc[rows], groups), len(rows)
        )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The cv splitter refused the development rows: {error}") from error
    if any(len(s) and not 0 <= s[0] <= s[-1] < len(rows) for f in folds for s in _sides(f)):
        raise InputError(
            f"The cv splitter gave positions outside the {len(rows):,} development rows. "
            "For positions in the whole table, pass cv=list(splitter.split(...))."
        )
    return [Fold(rows[fold.train], rows[fold.validation]) for fold in folds]


def read_pairs(pairs: Any, rows: int) -> list[Fold]:
    """Turn (train, validation) pairs of positions or masks into folds. The audit judges them."""
    if not isinstance(pairs, Iterable) or isinstance(pairs, str):
        raise InputError(
            f"Cannot use cv={pairs!r}. Give (train, validation) pairs or a splitter; "
            "for a number of folds, use folds=."
        )
    folds = []
    for number, pair in enumerate(islice(pairs, MAX_FOLDS + 1), start=1):
        check_fold_limit(number, rows, "Give cv fewer folds.")
        sides = list(islice(pair, 3)) if isinstance(pair, Iterable) else []
        if len(sides) != 2:
            raise InputError(f"Fold {number} of cv is not a pair. Give (train, validation).")
        folds.append(Fold(_positions(sides[0], rows, number), _positions(sides[1], rows, number)))
    if not folds:
        raise InputError("cv holds no folds. A generator can be read only once: pass a list.")
    return folds


def _positions(side: Any, rows: int, number: int) -> np.ndarray:
    plain = isinstance(side, Iterable) and not hasattr(side, "__array__")
    values = np.asarray(list(side) if plain else side)
    if values.dtype.kind == "b" and values.shape == (rows,):
        return np.flatnonzero(values)
    if values.ndim == 1 and (values.dtype.kind in "iu" or not len(values)):
        return np.sort(values.astype(np.int64))
    raise InputError(
        f"Fold {number} of cv has a side of shape {values.shape} and type {values.dtype}. "
        f"Give whole zero-based positions, or a mask of {rows:,} booleans."
    )


def _sides(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    return fold.train, fold.validation


def reserve_unmentioned(request: Request, folds: list[Fold], *, apart: bool, later: bool) -> Fold:
    """Reserve the rows that no fold mentions, as far as they keep the rule's promises."""
    rows = request.rows
    mentioned = np.zeros(len(rows), dtype=bool)
    for fold in folds:
        mentioned |= np.isin(rows, np.concatenate(_sides(fold)))
    scored = ~mentioned
    if apart:
        scored &= ~np.isin(request.groups.codes[rows], request.groups.codes[rows[mentioned]])
    if later and mentioned.any():
        timing = request.timing
        ready = timing.gap.shift(timing.values[rows[mentioned]].max())
        if timing.known is not None:
            ready = max(ready, timing.known[rows[mentioned]].max())
        scored &= timing.values[rows] > ready + timing.slack
    return Fold(rows[mentioned], rows[scored], {"in_no_fold": rows[~mentioned & ~scored]})


def within_development(request: Request, outer: Fold, folds: list[Fold]) -> list[Fold]:
    """Take the other rows out of the folds. Positions that are out of range stay, for the audit."""
    outside = np.ones(request.table.main_rows, dtype=bool)
    outside[outer.train] = False
    removed = np.flatnonzero(outside)
    kept = []
    for fold in folds:
        train, validation = (side[~np.isin(side, removed)] for side in _sides(fold))
        if (len(train) and len(validation)) or not all(map(len, _sides(fold))):
            kept.append(Fold(train, validation))
    if not kept:
        raise InputError(
            "No fold of cv has training and validation rows outside the test set. "
            "Use test_size=0, or pass a splitter, which cuts the development rows."
        )
    return kept
