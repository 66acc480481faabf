"""Random choices of rows or whole units (groups, periods) that keep sizes and classes even.

Each function takes one value a row and returns one value a row. Choices of units depend on the
units' codes and never on the order of the rows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import RandomState

_MAX_CELLS = 20_000_000  # of the units-by-classes table
_PLACED_ONE_BY_ONE = 250  # of the largest units, and as many of the smallest


def pick_rows(count: int, size: int, classes: np.ndarray | None, random: RandomState) -> np.ndarray:
    """Mark ``size`` of ``count`` rows, with each class in proportion."""
    order = _shuffled_by_class(count, classes, random)
    totals = np.array([count]) if classes is None else np.bincount(classes)
    exact = totals * size / count
    quota = np.floor(exact).astype(int)
    # Spare places go to the largest remainders, and to the last row of a class only if they must.
    claim = exact - quota - (quota + 1 >= totals) - (totals == 0) + 1e-9 * random.rand(len(totals))
    quota[np.argsort(-claim, kind="stable")[: size - quota.sum()]] += 1
    picked = np.zeros(count, dtype=bool)
    for start, taken in zip(np.cumsum(totals) - totals, quota, strict=True):
        picked[order[start : start + taken]] = True
    return picked


def deal_rows(
    count: int, folds: int, classes: np.ndarray | None, random: RandomState
) -> np.ndarray:
    """Give each row a fold, like cards, one class after another."""
    fold = np.empty(count, dtype=np.int16)
    fold[_shuffled_by_class(count, classes, random)] = np.arange(count, dtype=np.int32) % folds
    return fold


def _shuffled_by_class(count: int, classes: np.ndarray | None, random: RandomState) -> np.ndarray:
    order = random.permutation(count)
    return order if classes is None else order[np.argsort(classes[order], kind="stable")]


@dataclass(frozen=True)
class Units:
    """Rows gathered into units. ``shares[unit, class]`` is the unit's part of that class."""

    of_row: np.ndarray
    sizes: np.ndarray
    shares: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    @staticmethod
    def gather(codes: np.ndarray, classes: np.ndarray | None = None) -> "Units":
        """Number the units that occur in ``codes`` from 0, in the order of their codes."""
        sizes = np.bincount(codes)
        of_row = (np.cumsum(sizes > 0, dtype=np.int32) - 1)[codes]
        sizes = sizes[sizes > 0]
        if classes is None:
            return Units(of_row, sizes, (sizes / len(codes))[:, None])
        totals = np.bincount(classes)
        width = min(len(totals), max(2, _MAX_CELLS // len(sizes)))
        # Where the table would be too large, the commonest classes share its last column.
        column = np.minimum(np.argsort(np.argsort(totals, kind="stable")), width - 1)
        cells = np.bincount(of_row * width + column[classes], minlength=len(sizes) * width)
        counts = cells.reshape(-1, width)
        return Units(of_row, sizes, counts / np.maximum(counts.sum(axis=0), 1))

    def pick(self, share: float, random: RandomState, keep: int = 1) -> np.ndarray:
        """Mark the rows of whole units that come close to ``share`` of all rows.

        At least one unit is picked, and ``keep`` units are not, where there are that many.
        """
        waiting = self._interleaved(random)
        picked = np.zeros(len(self), dtype=bool)
        missing, room = share * self.sizes.sum(), max(1, len(self) - keep)
        # A unit is passed over when taking it would miss the share by more than leaving it.
        while room and len(waiting := waiting[self.sizes[waiting] < 2 * missing]):
            fitting = np.searchsorted(np.cumsum(self.sizes[waiting]), missing, side="right")
            taken, waiting = np.split(waiting, [min(room, max(1, int(fitting)))])
            picked[taken] = True
            missing, room = missing - self.sizes[taken].sum(), room - len(taken)
        if not picked.any():
            picked[random.choice(np.flatnonzero(self.sizes == self.sizes.min()))] = True
        return picked[self.of_row]

    def _interleaved(self, random: RandomState) -> np.ndarray:
        """Shuffle the units so that every stretch of the order has each kind in proportion."""
        if self.shares.shape[1] == 1:
            return random.permutation(len(self))
        kind = self.shares.argmax(axis=1)
        order = _shuffled_by_class(len(self), kind, random)
        totals = np.bincount(kind)
        rank = np.arange(len(self)) - (np.cumsum(totals) - totals)[kind[order]]
        place = (rank + 0.5) / totals[kind[order]] + 1e-9 * random.rand(len(self))
        return order[np.argsort(place, kind="stable")]

    def deal(self, folds: int, random: RandomState) -> np.ndarray:
        """Give each row its unit's fold. No fold is empty when there are enough units."""
        # Rows count as one more class, so an empty fold is always the cheapest.
        shares = np.column_stack([self.shares, self.sizes / self.sizes.sum()])
        order = random.permutation(len(self))
        order = order[np.argsort(-shares.max(axis=1)[order], kind="stable")]
        ends = max(_PLACED_ONE_BY_ONE, folds)
        large, middle, small = np.split(order, [ends, max(ends, len(order) - ends)])
        # The middle is dealt there and back, kind by kind. The two ends then even out the folds.
        middle = middle[np.argsort(self.shares[middle].argmax(axis=1), kind="stable")]
        turn = np.arange(len(middle)) % (2 * folds)
        fold = np.empty(len(self), dtype=np.int16)
        fold[middle] = np.minimum(turn, 2 * folds - 1 - turn)
        load = np.zeros((folds, shares.shape[1]))
        np.add.at(load, fold[middle], shares[middle])
        for unit in np.concatenate([large, small]):
            # Single precision hides the last bit, so ties break alike on every processor.
            fold[unit] = (load * shares[unit]).sum(axis=1).astype(np.float32).argmin()
            load[fold[unit]] += shares[unit]
        return fold[self.of_row]
