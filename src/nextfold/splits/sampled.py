"""Rules that draw rows, or whole groups, at random."""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState

from nextfold.errors import InputError
from nextfold.splits.dealing import Units, deal_rows, pick_rows
from nextfold.splits.plan import Fold
from nextfold.splits.request import DEFAULT_FOLDS, Request, check_fold_limit
from nextfold.table.names import counted

_MONTE_CARLO_CUTS = 200


def cut(rows: np.ndarray, scored: np.ndarray) -> Fold:
    """Score the marked rows and train on the others."""
    return Fold(rows[~scored], rows[scored])


def reserve_rows(request: Request) -> Fold:
    rows = request.rows
    size = max(1, round(request.share("test_size") * len(rows)))
    return cut(rows, pick_rows(len(rows), size, request.classes_of(rows), request.random(0)))


def reserve_groups(request: Request) -> Fold:
    return reserve_units(request, request.rows, request.groups.codes[request.rows])


def reserve_units(request: Request, rows: np.ndarray, codes: np.ndarray) -> Fold:
    """Reserve whole units. A default test size leaves enough of them for the folds."""
    units = Units.gather(codes, request.classes_of(rows))
    share, keep = request.share("test_size"), 2
    is_drawn = request.rule in ("shuffle", "monte-carlo")  # which need no unit for each fold
    if request.settings.test_size is None and not is_drawn:
        keep = request.settings.folds or min(DEFAULT_FOLDS, round(len(units) * (1 - share)))
    return cut(rows, units.pick(share, request.random(0), max(2, keep)))


def row_folds(request: Request, outer: Fold) -> list[Fold]:
    rows = outer.train
    count = _partition_count(request, outer, len(rows), "row")
    classes = request.classes_of(rows)
    return _repeated(
        request, rows, count, lambda random: deal_rows(len(rows), count, classes, random)
    )


def group_folds(request: Request, outer: Fold) -> list[Fold]:
    rows = outer.train
    units = Units.gather(request.groups.codes[rows], request.classes_of(rows))
    count = _partition_count(request, outer, len(units), "group")
    return _repeated(request, rows, count, lambda random: units.deal(count, random))


def _repeated(
    request: Request, rows: np.ndarray, count: int, deal: Callable[[RandomState], np.ndarray]
) -> list[Fold]:
    """Deal the rows into ``count`` folds, once for each of the ``repeats``."""
    repeats, random = request.settings.repeats, request.random(1)
    check_fold_limit(count * repeats, len(rows), "Use fewer --repeats or --folds.")
    deals = [deal(random) for _ in range(repeats)]
    return [cut(rows, fold == number) for fold in deals for number in range(count)]


def each_row(request: Request, outer: Fold) -> list[Fold]:
    return each_unit(request, outer, outer.train, "row", "Use --split kfold.")


def each_group(request: Request, outer: Fold) -> list[Fold]:
    codes = request.groups.codes[outer.train]
    return each_unit(request, outer, codes, "group", "Use --split group.")


def each_unit(
    request: Request, outer: Fold, codes: np.ndarray, noun: str, way_out: str
) -> list[Fold]:
    """Make one fold for each unit of the development rows."""
    units = Units.gather(codes)
    _require_units(request, outer, len(units), 2, noun)
    if request.settings.folds not in (None, len(units)):
        raise InputError(
            f'Cannot make {counted(request.settings.folds, "fold")}: "{request.rule}" makes one '
            f"for each {noun}, here {len(units):,}. Leave --folds out."
        )
    check_fold_limit(len(units), len(codes), way_out)
    return [cut(outer.train, units.of_row == number) for number in range(len(units))]


def random_cuts(request: Request, outer: Fold) -> list[Fold]:
    """Repeat a random cut of rows, or of whole groups when there are groups."""
    rows, settings, random = outer.train, request.settings, request.random(1)
    train_share, share = settings.train_size, request.share("validation_size")
    if train_share and settings.validation_size is None:
        share = min(share, 1 - train_share)
    if train_share and train_share + share > 1 + 1e-9:
        raise InputError(
            f"--train-size {train_share:g} and --validation-size {share:g} add up to more than "
            "all the rows. Lower one of them."
        )

    def picker(among: np.ndarray, size: float, keep: int) -> Callable[[], np.ndarray]:
        classes = request.classes_of(among)
        if request.table.groups:
            units = Units.gather(request.groups.codes[among], classes)
            _require_units(request, outer, len(units), keep + 1, "group")
            return lambda: units.pick(size / len(among), random, keep)
        _require_units(request, outer, len(among), keep + 1, "row")
        whole = min(max(1, round(size)), len(among) - keep)
        return lambda: pick_rows(len(among), whole, classes, random)

    default = _MONTE_CARLO_CUTS if request.rule == "monte-carlo" else DEFAULT_FOLDS
    count = request.fold_count(rows, default)
    draw = picker(rows, share * len(rows), keep=1)
    folds = [cut(rows, draw()) for _ in range(count)]
    if train_share:
        for number, fold in enumerate(folds):
            kept = picker(fold.train, train_share * len(rows), keep=0)()
            folds[number] = Fold(fold.train[kept], fold.validation)
    return folds


def _partition_count(request: Request, outer: Fold, available: int, noun: str) -> int:
    if request.settings.folds == 1:
        raise InputError(
            f'Cannot make 1 fold with "{request.rule}": it would have nothing to train on. '
            "Use --folds 2 or more, or --split shuffle for a single cut."
        )
    _require_units(request, outer, available, request.settings.folds or 2, noun)
    return min(available, request.fold_count(outer.train))


def _require_units(request: Request, outer: Fold, available: int, needed: int, noun: str) -> None:
    if available >= needed:
        return
    owner, other = {
        "row": ("the table", "add rows"),
        "group": (f'"{getattr(request.table.groups, "name", "")}"', "choose another --group"),
        "period": ("the table", "choose a shorter --period"),
    }[noun]
    reserved = len(outer.validation) > 0
    ways = [f"use --folds {available}"] if available >= 2 else ["use --test-size 0"] * reserved
    way_out = " or ".join([*ways, other])
    raise InputError(
        f"Cannot make {needed:,} folds: {owner} has {counted(available, noun)}"
        f"{' outside the test set' * reserved}. {way_out[0].upper()}{way_out[1:]}."
    )
