"""Fit a text column's model on a fold's training rows, and score those rows out of fold.

The model is ridge regression on TF-IDF. Rows with equal texts are merged, and all inner cuts are
solved together, so the cost follows the number of distinct texts and hardly that of the cuts.
"""

from typing import Any

import numpy as np

from nextfold.features.text_model import TextModel, Vocabulary
from nextfold.ngrams import BUCKETS, Counts, Ngrams
from nextfold.splits import Fold

_FEWEST_TEXTS = 2  # an n-gram of a single text teaches nothing, and may be someone's name
_MOST_BUCKETS = 60_000
_MOST_ENTRIES = 4_000_000  # of the TF-IDF matrix: about 30,000 reviews or 80,000 names
_MOST_WORK = 30_000_000  # entries times signals
_PROSE_WORDS = 20  # words and word pairs in a text
_MOST_SPELLED_WORK = 4_000_000
_MOST_REPEATED = 10_000
_THEMES = 16
_THEME_BUCKETS = 4_000
_THEME_TEXTS = 5_000
_PENALTIES = np.array([1, 3, 10, 30], dtype=np.float32)
_STEPS = 12  # of conjugate gradients, which is enough for prose
_STEPS_IF_SMALL = 25  # names that repeat converge more slowly, and cost little
_SMALL = 500_000  # entries
_MOST_COVARIATES = 30

Sparse = Any  # a scipy.sparse.csr_array


def learn_text(
    column: int,
    ngrams: Ngrams,
    hashes: np.ndarray,
    signals: np.ndarray,
    weights: np.ndarray,
    covariates: np.ndarray,
    cuts: list[Fold],
    seed: int,
) -> tuple[TextModel, np.ndarray]:
    """Return the model, and its outputs for the training rows with out-of-fold scores.

    ``signals`` has the target as one or more columns of numbers. The text is fitted to what a
    linear model of the ``covariates`` leaves of them, or strong inputs would drown its effect.
    """
    used, codes = np.unique(ngrams.codes, return_inverse=True)
    fitted, texts = _affordable(ngrams.texts, used, signals.shape[1], seed)
    vocabulary, frequency = _vocabulary(texts)
    design = _design(vocabulary, texts)

    def merged(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each fitted text, the weight of these rows, and their weighted signals."""
        left = _residuals(signals[rows], covariates[rows], weights[rows]) * weights[rows, None]
        sums = [np.bincount(codes[rows], each, len(used)) for each in (weights[rows], *left.T)]
        table = np.column_stack(sums)[fitted].astype(np.float32)
        return np.repeat(table[:, :1], signals.shape[1], axis=1), table[:, 1:]

    def scores(rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        chosen, places = np.unique(ngrams.codes[rows], return_inverse=True)
        return vocabulary.project(ngrams.texts, chosen, coefficients.T)[places]

    problems = [merged(rows) for rows in (*(cut.train for cut in cuts), np.arange(len(codes)))]
    penalty = _PENALTIES[-1]
    if cuts:
        # Later learners rescale the score, so only its correlation with the target matters.
        rows, trial = cuts[-1].validation, [each[:, [0] * len(_PENALTIES)] for each in problems[-2]]
        actual = _residuals(signals[rows, :1], covariates[rows], weights[rows])[:, 0]
        tried = scores(rows, _ridge(design, trial[0], trial[1], _PENALTIES))
        penalty = _PENALTIES[np.argmax(actual * weights[rows] @ tried / (tried.std(axis=0) + 1e-9))]
    counts, sums = (np.hstack(parts) for parts in zip(*problems, strict=True))
    *of_cuts, of_all = np.hsplit(_ridge(design, counts, sums, penalty), len(problems))

    values, repeats = np.unique(hashes[~np.isnan(hashes)], return_counts=True)
    repeated = values[_commonest(repeats, 2, _MOST_REPEATED)]
    all_weights = np.vstack([of_all.T, _themes(design, frequency, seed)]).astype(np.float16)
    model = TextModel(column, vocabulary, all_weights, signals.shape[1], repeated)
    outputs = model(ngrams)
    outputs[:, : model.scores] = 0  # for the earliest rows of a forward rule, nothing is known
    for cut, coefficients in zip(cuts, of_cuts, strict=True):
        outputs[cut.validation, : model.scores] = scores(cut.validation, coefficients)
    outputs[np.isnan(hashes)] = np.nan
    return model, outputs


def _affordable(
    texts: Counts, used: np.ndarray, signals: int, seed: int
) -> tuple[np.ndarray, Counts]:
    """The places in ``used`` of the texts to fit, in random order, and their counts.

    Runs of characters are most of the cost of prose and little of its signal, so they go first.
    """
    sizes, words = texts.sizes[used], texts.words[used]
    spelled = bool(words.mean() < _PROSE_WORDS or sizes.sum() * signals <= _MOST_SPELLED_WORK)
    order = np.random.default_rng(seed).permutation(len(used))
    entries = np.cumsum((sizes if spelled else words)[order])
    fitted = order[entries <= min(_MOST_ENTRIES, _MOST_WORK // signals)]
    return fitted, texts.take(used[fitted], spelled=spelled)


def _vocabulary(texts: Counts) -> tuple[Vocabulary, np.ndarray]:
    frequency = np.bincount(texts.buckets, minlength=BUCKETS)
    buckets = _commonest(frequency, _FEWEST_TEXTS, _MOST_BUCKETS).astype(np.int32)
    rarity = 1 + np.log(len(texts) / frequency[buckets])
    return Vocabulary(buckets, rarity.astype(np.float16)), frequency[buckets]


def _commonest(counts: np.ndarray, least: int, most: int) -> np.ndarray:
    """The sorted places of the ``most`` largest counts, of those that reach ``least``."""
    places = np.flatnonzero(counts >= least)
    return np.sort(places[np.argsort(-counts[places], kind="stable")[:most]])


def _design(vocabulary: Vocabulary, texts: Counts) -> Sparse:
    from scipy.sparse import csr_array

    text, place, values = vocabulary.tf_idf(texts)
    starts = np.searchsorted(text, np.arange(len(texts) + 1)).astype(np.int32)
    shape = len(texts), len(vocabulary.buckets)
    return csr_array((values.astype(np.float32), place, starts), shape=shape)


def _residuals(signals: np.ndarray, covariates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What a linear model leaves of each signal, in units of that signal's own spread."""
    left = signals - np.average(signals, axis=0, weights=weights)
    left /= np.where(np.ptp(signals, axis=0) > 0, left.std(axis=0), np.inf)
    inputs = covariates[:, : min(_MOST_COVARIATES, len(left) // 50)]
    inputs = inputs - np.average(inputs, axis=0, weights=weights)
    weighted = inputs.T * weights
    return left - inputs @ np.linalg.lstsq(weighted @ inputs, weighted @ left)[0]


def _ridge(design: Sparse, counts: np.ndarray, sums: np.ndarray, penalty: Any) -> np.ndarray:
    """Solve one ridge regression for each column of ``counts`` and ``sums``.

    Conjugate gradients (Hestenes and Stiefel 1952) need only products with the sparse matrix, and
    one product serves all columns.
    """
    scale = _relevance(design, counts, sums)
    residual = scale * (design.T @ sums)
    solution, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("ij,ij->j", residual, residual)
    for _ in range(_STEPS_IF_SMALL if design.nnz < _SMALL else _STEPS):
        image = scale * (design.T @ (counts * (design @ (scale * direction)))) + penalty * direction
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-20)
        solution += step * direction
        residual -= step * image
        size, before = np.einsum("ij,ij->j", residual, residual), size
        direction = residual + size / (before + 1e-20) * direction
    return scale * solution


def _relevance(design: Sparse, counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Scale each n-gram by how far the mean signal of its texts lies from 0, to penalise it less.

    This is the naive Bayes weighting of Wang and Manning (2012), extended to any signal.
    """
    present, trained = design.sign(), (counts > 0).astype(np.float32)
    effect = np.abs(present.T @ (sums / np.maximum(counts, 1e-9))) / (present.T @ trained + 5)
    energy = (design.power(2).T @ trained) * effect**2
    typical = np.sqrt(energy.sum(axis=0) / np.maximum(trained.sum(axis=0), 1))
    return (effect / (typical + 1e-9) + 0.1) ** 0.7


def _themes(design: Sparse, frequency: np.ndarray, seed: int) -> np.ndarray:
    """The main directions among the commonest n-grams: latent semantic analysis."""
    from sklearn.utils.extmath import randomized_svd

    common = _commonest(frequency, 1, _THEME_BUCKETS)
    part = design[:_THEME_TEXTS][:, common]
    themes = np.zeros((min(_THEMES, part.shape[0] // 20, len(common)), design.shape[1]))
    if len(themes):
        themes[:, common] = randomized_svd(part, len(themes), n_iter=2, random_state=seed)[2]
    return themes
