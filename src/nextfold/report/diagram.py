"""``splits.png``: the outer cut on top, then each fold. A nested run shows every outer cut."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import dates, font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from PIL import Image

from nextfold.report import diagram_pixels as pixels
from nextfold.splits.plan import Fold, Plan
from nextfold.splits.rules import RULES
from nextfold.table.names import counted
from nextfold.table.table import Table

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_LEGEND = {
    pixels.BLANK: ("", "#ffffff"),
    pixels.DEVELOPMENT: ("development", "#56b4e9"),
    pixels.TRAIN: ("train", "#0072b2"),
    pixels.GAP: ("gap", "#222222"),
    pixels.PURGED: ("purged", "#cc79a7"),
    pixels.VALIDATION: ("validation", "#e69f00"),
    pixels.TEST: ("test", "#009e73"),
    pixels.UNUSED: ("not used", "#e2e2e2"),
}
_PALETTE = (to_rgba_array([colour for _, colour in _LEGEND.values()]) * 255).round().astype("u1")
_FONT = "DejaVu Sans"
_TEXT: dict[str, Any] = {"family": _FONT, "color": "#222222", "parse_math": False, "usetex": False}
_DPI, _WIDTH = 120, 1200
_LEFT, _PLOT, _TOP, _BOTTOM = 120, 840, 100, 76  # pixels
_MOST_STRIPS, _MOST_PANELS, _MOST_LABELLED = 200, 6, 20
_STRIP, _LEVEL_SPACE = 30, 22  # pixels: a band's height, and the space between the two levels
_MOST_NAMED, _MOST_SLOTS = 30, 100


@dataclass(frozen=True)
class _Band:
    """One cut of the picture. A band without a name is too thin to be labelled."""

    name: str
    cut: Fold
    is_outer: bool
    height: int
    space_below: int


def draw_splits(table: Table, plan: Plan, outer_cuts: Sequence[Plan] = ()) -> bytes:
    """Draw a plan as a PNG: along time, groups or rows, whichever the rule cuts.

    With the ``outer_cuts`` of a nested run, draw those, and the folds inside the first of them.
    """
    rule = RULES.get(plan.rule, RULES["column"])
    is_panel, inner = rule.needs == ("group", "time"), outer_cuts[0] if outer_cuts else plan
    outers, folds = _outer_bands(plan, outer_cuts, is_panel), _fold_bands(inner, is_panel)
    bands, sorting = [*outers, *folds], [band.cut for band in (outers if outer_cuts else folds)]
    roles = ((pixels.roles(table, band.cut, band.is_outer), band.height) for band in bands)
    axis, caption, names = _choose_axis(table, plan, outer_cuts, by_time=rule.order is not None)
    if is_panel and (groups := table.groups):
        line = pixels.panel_lines(groups, pixels.group_order(groups, plan, sorting, table.times))
        grids = [pixels.panel(axis, line, role, height) for role, height in roles]
        caption += f"; one line for each {groups.name}{_part(line.max() + 1, len(groups.labels))}"
    else:
        random = np.random.default_rng(0)
        grids = [pixels.strip(axis, role, height, random) for role, height in roles]

    grid, middles = _stacked(grids, [band.space_below for band in bands])
    bottom = _BOTTOM + (0 if names is None else 40)
    figure, axes = _canvas(len(grid), bottom)
    _paint(figure, axes, axis, grid, names)
    _label_cuts(axes, table, plan, bands, middles)
    title = counted(len(inner.folds), "fold") + _part(len(folds), len(inner.folds))
    if outer_cuts:
        drawn = _part(len(outers), len(outer_cuts))
        title = f"{counted(len(outer_cuts), 'outer cut')}{drawn}, and the {title} of the first"
    title = f"{plan.rule}, {title}" + (f". New: {plan.question}" if plan.question else "")
    top = 1 - 18 / figure.bbox.height
    figure.text(20 / _WIDTH, top, _drawable(title, 115), va="top", size=11, **_TEXT)
    axes.set_xlabel(_drawable(caption, 110), size=9, **_TEXT)
    return _png(figure)


def _outer_bands(plan: Plan, outer_cuts: Sequence[Plan], is_panel: bool) -> list[_Band]:
    if not outer_cuts:
        return [_Band("outer cut", plan.outer, True, 160 if is_panel else _STRIP, _LEVEL_SPACE)]
    numbers = pixels.evenly(len(outer_cuts), _MOST_PANELS // 2 if is_panel else _MOST_LABELLED)
    height, space = (120, 10) if is_panel else (_STRIP, 10) if len(numbers) <= 6 else (14, 4)
    spaces = [space] * (len(numbers) - 1) + [_LEVEL_SPACE]
    return [
        _Band(f"outer cut {number + 1:,}", outer_cuts[number].outer, True, height, below)
        for number, below in zip(numbers, spaces, strict=True)
    ]


def _fold_bands(plan: Plan, is_panel: bool) -> list[_Band]:
    numbers = pixels.evenly(len(plan.folds), _MOST_PANELS if is_panel else _MOST_STRIPS)
    named, height, space = numbers, 120 if is_panel else _STRIP, 10
    if len(numbers) > _MOST_LABELLED:
        named = numbers[pixels.evenly(len(numbers), 6)]
        height, space = max(3, 500 // len(numbers)), 0
    return [
        _Band(f"fold {n + 1:,}" if n in named else "", plan.folds[n], False, height, space)
        for n in numbers
    ]


def _choose_axis(
    table: Table, plan: Plan, outer_cuts: Sequence[Plan], by_time: bool
) -> tuple[pixels.RowAxis, str, np.ndarray | None]:
    """Return the horizontal axis, its caption, and the groups' names where they fit."""
    groups, times, rows = table.groups, table.times, len(table.target)
    by_group = plan.new_groups and not plan.known_groups
    if times and (by_time or (plan.rule == "column" and not by_group)):
        return pixels.time_axis(times), times.name + f" ({times.zone})" * bool(times.zone), None
    # Sorting by random cuts that overlap would make the first look special.
    folds = [] if plan.rule in ("shuffle", "monte-carlo") else list(plan.folds)
    folds = [each.outer for each in outer_cuts] or folds
    sorted_by = "sorted by the cut that holds them out" if folds else "test last"
    if groups and by_group:
        order = pixels.group_order(groups, plan, folds, None)
        axis = pixels.slot_axis(np.argsort(order)[groups.codes], len(order))
        names = groups.labels[order] if len(order) <= _MOST_NAMED else None
        return axis, f"{groups.name}: {len(order):,} groups, {sorted_by}", names
    if rows <= _MOST_SLOTS or plan.rule == "column":
        return pixels.slot_axis(np.arange(rows), rows), "row of the table", None
    return pixels.slot_axis(pixels.row_places(rows, plan, folds), rows), f"rows, {sorted_by}", None


def _part(shown: int, count: int) -> str:
    return f" ({shown} of {count:,} drawn)" if shown < count else ""


def _stacked(bands: list[np.ndarray], spaces: list[int]) -> tuple[np.ndarray, list[float]]:
    """Join the bands into one grid, and return it with the height of each band's middle."""
    parts, middles, top = [], [], 0
    for band, space in zip(bands, spaces, strict=True):
        parts += [band, np.full((space, band.shape[1]), pixels.BLANK)]
        middles.append(top + len(band) / 2)
        top += len(band) + space
    return np.concatenate(parts), middles


def _canvas(height: int, bottom: int) -> tuple[Figure, Axes]:
    total = _TOP + height + bottom
    figure = Figure((_WIDTH / _DPI, total / _DPI), _DPI, facecolor="white")
    figure.set_layout_engine("none")
    axes = figure.add_axes((_LEFT / _WIDTH, bottom / total, _PLOT / _WIDTH, height / total))
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.set(yticks=[], ylim=(height, 0), facecolor="none")
    axes.grid(False)
    axes.tick_params(labelsize=8, colors="#222222")
    return figure, axes


def _paint(
    figure: Figure, axes: Axes, axis: pixels.RowAxis, grid: np.ndarray, names: np.ndarray | None
) -> None:
    column = np.arange(_PLOT) * axis.width // _PLOT
    image = grid[:, column]
    if axis.width <= _MOST_SLOTS:
        image[:, np.flatnonzero(np.diff(column))] = pixels.BLANK
    figure.figimage(_PALETTE[image], _LEFT, round(axes.bbox.y0), origin="upper")
    axes.set_xlim(*np.array([axis.start, axis.end]))
    if isinstance(axis.start, np.datetime64):
        locator = dates.AutoDateLocator("UTC", minticks=3, maxticks=10)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC", usetex=False))
    elif names is not None:
        labels = [_drawable(str(name), 12) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=40, ha="right", **_TEXT)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
        number = "{x:.10g}" if axis.continuous else "{x:,.0f}"
        axes.xaxis.set_major_formatter(StrMethodFormatter(number))
    shown = [_LEGEND[int(role)] for role in np.flatnonzero(np.bincount(grid.ravel())) if role]
    legend = axes.legend(
        handles=[Patch(facecolor=colour, label=name) for name, colour in shown],
        loc="lower left",
        bbox_to_anchor=(0, 1 + 10 / len(grid)),
        ncols=len(shown),
        borderaxespad=0,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.2,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set(**_TEXT)


def _label_cuts(
    axes: Axes, table: Table, plan: Plan, bands: list[_Band], middles: list[float]
) -> None:
    place: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center", **_TEXT}
    axes.text(1.012, -14, "trained | scored", size=8, **place)
    for band, middle in zip(bands, middles, strict=True):
        if not band.name:
            continue
        sides = band.cut.train, band.cut.validation
        sizes = ["{:,} | {:,} rows".format(*map(len, sides))]
        if table.groups and plan.new_groups:
            counts = map(table.groups.count, sides)
            sizes.append("{:,} | {:,} groups".format(*counts))
        has_one_line = band.is_outer and band.height < _STRIP
        text = sizes[-1] if has_one_line else "\n".join(sizes)
        axes.text(-0.012, middle, band.name, ha="right", size=9, **place)
        axes.text(1.012, middle, text, size=8, linespacing=1, **place)


def _drawable(text: str, width: int) -> str:
    """Shorten a user's text, and put a box for each character that the font lacks."""
    text = " ".join(text.split())
    text = text if len(text) <= width else text[: width - 1] + "…"
    font = font_manager.get_font(font_manager.findfont(_FONT))
    return "".join(letter if font.get_char_index(ord(letter)) else "□" for letter in text)


def _png(figure: Figure) -> bytes:
    """Encode the canvas itself, so that the caller's savefig settings play no part."""
    canvas, out = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(out, "png")
    return out.getvalue()
