"""Features as each kind of learner needs them. Everything here is learned from training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextfold.features.derived import Features
from nextfold.saving import saved
from nextfold.splits import Fold

# native: categories as codes, gaps kept. ordered: categories as mean targets, gaps filled.
# linear: standardised and one-hot. smooth: also without skew. additive: also bends.
Style = Literal["native", "ordered", "linear", "smooth", "additive"]

_STATISTICS_ROWS = 5_000
_BLOCK = 16_384  # rows encoded at once, which bounds the memory of their copies
_MOST_DUMMIES = 100
_MOST_DENSE_NUMBERS = 120
_MOST_NATIVE_LEVELS = 64  # LightGBM sorts the levels at every split, so more go by their means
_FEW_LEVELS = 20
_PRIOR_ROWS = 10
_HARMONICS = {"day": 4, "week": 3, "year": 3}


@saved
@dataclass(frozen=True)
class Levels:
    """A value for each code of one category column. The last is for a missing or unseen one."""

    column: int
    values: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        codes = np.fmin(features[:, self.column], len(self.values) - 1)
        return self.values[codes.astype(np.intp)]


@saved
@dataclass(frozen=True)
class TreeEncoder:
    """Numbers are centred first, so that large ones keep their differences in float32.

    The last ``coded`` columns are category codes.
    """

    numbers: np.ndarray
    centres: np.ndarray
    fills: np.ndarray | None
    levels: tuple[Levels, ...]
    coded: int

    def __call__(self, features: np.ndarray) -> np.ndarray:
        encoded = np.empty((len(features), len(self.numbers) + len(self.levels)), np.float32)
        for start in range(0, len(features), _BLOCK):
            block = slice(start, start + _BLOCK)
            numbers = (features[block, self.numbers] - self.centres).clip(-1e30, 1e30)
            if self.fills is not None:
                numbers = np.where(np.isnan(numbers), self.fills, numbers)
            encoded[block, : len(self.numbers)] = numbers
        for i, levels in enumerate(self.levels, start=len(self.numbers)):
            encoded[:, i] = levels(features)
        return encoded


@saved
@dataclass(frozen=True)
class DenseEncoder:
    """Standardised numbers, then their bends, gap flags, waves and one-hot categories."""

    numbers: np.ndarray
    skewed: np.ndarray
    shifts: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    limits: np.ndarray
    bent: np.ndarray
    knots: np.ndarray
    gapped: np.ndarray
    waves: np.ndarray
    frequencies: np.ndarray
    levels: tuple[Levels, ...]
    dummies: int

    def __call__(self, features: np.ndarray) -> np.ndarray:
        numbers = features[:, self.numbers]
        if len(self.skewed):
            numbers[:, self.skewed] = np.log(np.maximum(numbers[:, self.skewed], 0) + self.shifts)
        gaps = np.isnan(numbers)
        numbers = ((numbers - self.centres) / self.spreads).clip(-self.limits, self.limits)
        numbers[gaps] = 0
        parts = [numbers]
        if len(self.bent):
            parts.append(np.maximum(numbers[:, self.bent] - self.knots, 0))
        if len(self.gapped):
            parts.append(gaps[:, self.gapped])
        if len(self.waves):
            angles = features[:, self.waves] * (2 * np.pi * self.frequencies)
            parts += [np.nan_to_num(wave(angles)) / self.frequencies for wave in (np.sin, np.cos)]
        if self.levels:
            dummies = np.zeros((len(features), self.dummies + 1))
            for levels in self.levels:
                dummies[np.arange(len(features)), levels(features)] = 1
            parts.append(dummies[:, :-1])
        return np.hstack(parts) if len(parts) > 1 else numbers


@saved
@dataclass(frozen=True)
class WithMeans:
    """An encoder that gets the categories with many values as their means."""

    means: tuple[Levels, ...]
    encoder: TreeEncoder | DenseEncoder

    def __call__(self, features: np.ndarray) -> np.ndarray:
        features = features.copy(order="K")
        for means in self.means:
            features[:, means.column] = means(features)
        return self.encoder(features)


Encoder = TreeEncoder | DenseEncoder | WithMeans


def coded_columns(encoder: Encoder) -> int:
    """How many of the last columns are category codes."""
    inner = encoder.encoder if isinstance(encoder, WithMeans) else encoder
    return inner.coded if isinstance(inner, TreeEncoder) else 0


def most_dense_columns(features: Features, rows: np.ndarray) -> int:
    """About how wide a dense encoding of ``rows`` is."""
    is_category = np.array(features.kinds) == "category"
    levels = np.nan_to_num(np.fmax.reduce(rows)[is_category]) + 1
    return int(
        3 * min((~is_category).sum(), _MOST_DENSE_NUMBERS) + levels.clip(max=_MOST_DUMMIES).sum()
    )


def learn_encoder(
    style: Style,
    features: Features,
    rows: np.ndarray,
    signal: np.ndarray,
    ignore: tuple[str, ...],
    inner_cuts: Callable[[], list[Fold]],
) -> tuple[Encoder, np.ndarray]:
    """An encoder, and these training rows encoded.

    ``signal`` is what the learner will predict. Features of a kind in ``ignore`` are left out.
    """
    kinds = np.array([kind if kind not in ignore else "" for kind in features.kinds])
    if "elapsed" in ignore:
        kinds[list(features.date_parts)] = ""
    categories = np.flatnonzero(kinds == "category").tolist()
    many = [column for column in categories if _has_many_values(rows, column, style)]
    if not many:
        return _learn(style, kinds, rows, signal)
    cuts, scored, means = inner_cuts(), rows.copy(order="K"), []
    # A row's own target would give it away, and so would those of its group or of its future.
    for column in many:
        codes, counts, _ = _counted(rows, column)
        scored[:, column], kinds[column] = 0, "number"
        for cut in cuts:
            of_others = _means(codes[cut.train], signal[cut.train], len(counts))
            scored[cut.validation, column] = of_others[codes[cut.validation]]
        means.append(Levels(column, _means(codes, signal, len(counts))))
    encoder, encoded = _learn(style, kinds, scored, signal)
    return WithMeans(tuple(means), encoder), encoded


def _has_many_values(rows: np.ndarray, column: int, style: Style) -> bool:
    _, counts, common = _counted(rows, column)
    if style == "ordered":
        return bool(np.count_nonzero(counts) > _FEW_LEVELS)
    return bool(common.sum() > (_MOST_NATIVE_LEVELS if style == "native" else _MOST_DUMMIES))


def _means(codes: np.ndarray, signal: np.ndarray, size: int) -> np.ndarray:
    """The mean signal of each of ``size`` codes, drawn toward that of all (Micci-Barreca 2001)."""
    sums = np.bincount(codes, signal - signal.mean(), size)
    return sums / (np.bincount(codes, minlength=size) + _PRIOR_ROWS)


def _learn(
    style: Style, kinds: np.ndarray, rows: np.ndarray, signal: np.ndarray
) -> tuple[TreeEncoder | DenseEncoder, np.ndarray]:
    varies = np.fmin.reduce(rows) < np.fmax.reduce(rows)
    gaps = np.isnan(rows)
    gapped = gaps.any(axis=0) & ~gaps.all(axis=0)
    useful = (varies | gapped) & (kinds != "category") & (kinds != "")
    if style in ("native", "ordered"):
        trees = _learn_trees(style, kinds, rows, useful, gapped, signal)
        return trees, trees(rows)
    numbers = np.flatnonzero(useful & (kinds == "number"))
    if len(numbers) > _MOST_DENSE_NUMBERS:
        useful[numbers] = False
        useful[numbers[most_related(rows[:, numbers], signal, _MOST_DENSE_NUMBERS)]] = True
    dense = _learn_dense(style, kinds, rows, useful, gapped)
    return dense, dense(rows)


def _learn_trees(
    style: Style,
    kinds: np.ndarray,
    rows: np.ndarray,
    useful: np.ndarray,
    gapped: np.ndarray,
    signal: np.ndarray,
) -> TreeEncoder:
    numbers = np.flatnonzero(useful)
    centres = _medians(rows)[numbers]
    # Gaps that training saw sort below every value. Others stand for a typical row.
    below = np.nan_to_num(np.fmin.reduce(rows)[numbers] - centres)
    fills = np.where(gapped[numbers], np.maximum(2 * below - 1, -1e30), 0)
    levels = []
    for column in np.flatnonzero(kinds == "category").tolist():
        codes, counts, common = _counted(rows, column)
        if style == "native":
            levels.append(Levels(column, np.where(common, common.cumsum() - 1, np.nan)))
        else:
            levels.append(Levels(column, _means(codes, signal, len(counts))))
    if style == "native":
        return TreeEncoder(numbers, centres, None, tuple(levels), len(levels))
    return TreeEncoder(numbers, centres, fills, tuple(levels), 0)


def most_related(rows: np.ndarray, signal: np.ndarray, count: int) -> np.ndarray:
    """The ``count`` columns that correlate most with ``signal``, by value or by size, in order."""
    step = len(rows) // _STATISTICS_ROWS + 1
    rows, signal = rows[::step], signal[::step] - signal[::step].mean()
    values = np.nan_to_num(rows - _medians(rows))
    strengths = np.zeros(rows.shape[1])
    # Sizes also find a bend, or a part in an interaction.
    for columns, aim in (
        (values, signal),
        (np.abs(values), signal),
        (np.abs(values), np.abs(signal)),
    ):
        spreads = columns.std(axis=0) * aim.std()
        products = np.abs((aim - aim.mean()) @ columns)
        strengths = np.maximum(strengths, products / np.where(spreads > 0, spreads, np.inf))
    return np.sort(np.argsort(-strengths, kind="stable")[:count])


def _medians(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values[:: len(values) // _STATISTICS_ROWS + 1], axis=0)
    middle = ordered[(~np.isnan(ordered)).sum(axis=0) // 2, np.arange(values.shape[1])]
    return np.nan_to_num(middle)


def _counted(rows: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Codes with gaps last, their counts, and which are common enough to learn from."""
    gap = np.nan_to_num(np.fmax.reduce(rows[:, column])) + 2
    codes = np.fmin(rows[:, column], gap).astype(np.intp)
    counts = np.bincount(codes, minlength=int(gap) + 1)
    return codes, counts, counts >= (5 if np.count_nonzero(counts) > _FEW_LEVELS else 1)


def _learn_dense(
    style: Style,
    kinds: np.ndarray,
    rows: np.ndarray,
    useful: np.ndarray,
    gapped: np.ndarray,
) -> DenseEncoder:
    cyclic = np.isin(kinds, list(_HARMONICS))
    numbers = np.flatnonzero(useful & ~cyclic & (kinds != "months"))
    values = rows[:, numbers]
    curved = (kinds[numbers] == "number") & (style != "linear")

    centres, spreads = _moments(values)
    skewed, shifts = np.empty(0, np.intp), np.empty(0)
    if curved.any():
        skew = np.nanmean(((values - centres) / spreads)[:: len(rows) // 5_000 + 1] ** 3, axis=0)
        skewed = np.flatnonzero(curved & (skew > 2) & (np.fmin.reduce(values) >= 0))
        shifts = np.array([np.quantile(x[x > 0], 0.05) for x in values[:, skewed].T])
        values[:, skewed] = np.log(values[:, skewed] + shifts)
        centres, spreads = _moments(values)

    bends = []
    for i in np.flatnonzero(curved & (style == "additive")):
        column = (values[:: len(rows) // _STATISTICS_ROWS + 1, i] - centres[i]) / spreads[i]
        knots = np.unique(np.nanquantile(column, [0.1, 0.3, 0.5, 0.7, 0.9], method="lower"))
        bends += [(i, x) for x in knots if np.fmin.reduce(column) < x < np.fmax.reduce(column)]

    waves = [
        (i, k + 1) for i in np.flatnonzero(useful & cyclic) for k in range(_HARMONICS[kinds[i]])
    ]

    levels, dummies = [], 0
    for category in np.flatnonzero(kinds == "category").tolist():
        _, counts, common = _counted(rows, category)
        kept = np.argsort(-counts, kind="stable")[: common.sum()]
        slots = np.full(len(counts), -1)
        slots[kept] = dummies + np.arange(len(kept))
        levels.append(Levels(category, slots))
        dummies += len(kept)

    return DenseEncoder(
        numbers=numbers,
        skewed=skewed,
        shifts=shifts,
        centres=centres,
        spreads=spreads,
        limits=np.where(curved, 5.0, 1e12),
        bent=np.array([i for i, _ in bends], np.intp),
        knots=np.array([knot for _, knot in bends]),
        gapped=np.flatnonzero(gapped[numbers]),
        waves=np.array([i for i, _ in waves], np.intp),
        frequencies=np.array([k for _, k in waves]),
        levels=tuple(levels),
        dummies=dummies,
    )


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(values)
    centres, spreads = values.mean(axis=0, where=known), values.std(axis=0, where=known)
    # A spread that is only rounding would turn the first other value into a huge one.
    is_real = spreads > 1e-13 * np.abs(centres)
    return centres, np.where(is_real, spreads, np.abs(centres) + (centres == 0))
