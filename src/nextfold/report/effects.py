"""The effect of a leading input as one sentence, and as a curve or as bars."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from nextfold.explain.results import Effect, Shape
from nextfold.report import words
from nextfold.report.canvas import Chart, Mark, chart

_BARS = ("label", "weekday", "presence")
# A turn back by less than this share of a curve's height is taken for the model's own noise.
_LEAST_TURN = 0.25


@dataclass(frozen=True)
class Bar:
    """``start`` and ``width`` are percentages of the room for bars, whose middle is zero."""

    label: str
    change: str
    start: float
    width: float


@dataclass(frozen=True)
class Picture:
    title: str
    sentence: str
    curve: Chart | None
    bars: list[Bar]


def picture(effect: Effect, target: str) -> Picture:
    shape = effect.shape
    assert shape is not None
    said = sentence(effect, target)
    changes = [change * (1 if shape.label is None else 100) for change in shape.changes]
    if shape.scale in _BARS:
        return Picture(effect.input, said, None, _bars(shape, changes))
    x = [float(value) for value in shape.x]
    ends = (x[0], x[len(x) // 2], x[-1]) if len(x) > 2 else x
    names = {value: _value(shape, value) for value in ends} if shape.scale == "date" else None
    points = list(zip(x, changes, strict=True))
    marks = [
        Mark("line", "guide", [(x[0], 0), (x[-1], 0)]),
        Mark("line", "model", points),
        Mark("dots", "model", points),
    ]
    x_label = {"hour": "Hour of the day", "level": "Recent level"}.get(shape.scale, effect.input)
    y_label = f"Change in {target:.20}" if shape.label is None else "Change in points"
    is_whole = all(value.is_integer() for value in x)
    curve = chart(
        effect.input, (x_label, y_label), marks, height=200, names=names, whole=(is_whole, False)
    )
    return Picture(effect.input, said, curve, [])


def sentence(effect: Effect, target: str) -> str:
    """For example: 'As "price" goes from 2.04 to 3.96, the predicted "units" falls by 62.3.'"""
    shape = effect.shape
    assert shape is not None
    changes, name = shape.changes, f'"{effect.input}"'
    subject = f'the predicted "{target}"'
    if shape.label is not None:
        subject = f'the probability of "{shape.label}"'
    low, high = changes.index(min(changes)), changes.index(max(changes))
    height = changes[high] - changes[low]

    def at(place: int) -> str:
        return _value(shape, shape.x[place])

    if shape.scale in ("weekday", "hour"):
        when = "on" if shape.scale == "weekday" else "at"
        return (
            f"By {name}, {subject} is highest {when} {at(high)}, "
            f"{_amount(shape, height)} more than {when} {at(low)}."
        )
    if shape.scale in _BARS:
        return (
            f"Where {name} is {at(high)}, {subject} is {_amount(shape, height)} higher "
            f"than where it is {at(low)}."
        )
    if shape.scale == "level":
        name = f"the recent level of {name}"
    net = changes[-1] - changes[0]
    if abs(net) >= (1 - _LEAST_TURN) * height:
        verb = "rises" if net > 0 else "falls"
        return (
            f"As {name} goes from {at(0)} to {at(-1)}, {subject} {verb} by {_amount(shape, net)}."
        )
    ends = (changes[0], changes[-1])
    is_peak = changes[high] - max(ends) >= min(ends) - changes[low]
    turn, other, side = (high, low, "higher") if is_peak else (low, high, "lower")
    return (
        f"{words.capital(subject)} is {'highest' if is_peak else 'lowest'} where {name} is near "
        f"{at(turn)}, {_amount(shape, height)} {side} than at {at(other)}."
    )


def _bars(shape: Shape, changes: list[float]) -> list[Bar]:
    longest = max(map(abs, changes)) or 1
    pairs = list(zip(shape.x, changes, strict=True))
    if shape.scale == "label":
        pairs.sort(key=lambda pair: -pair[1])
    return [
        Bar(
            str(label) or "(blank)",
            f"{'+' * (change > 0)}{words.figure(change)}",
            round(50 + 50 * min(change, 0) / longest, 1),
            round(50 * abs(change) / longest, 1),
        )
        for label, change in pairs
    ]


def _value(shape: Shape, value: float | str) -> str:
    if isinstance(value, str):
        return (f'"{value}"' if value else "blank") if shape.scale == "label" else value
    if shape.scale == "hour":
        return f"{value:02.0f}:00"
    if shape.scale == "date":
        is_short = float(shape.x[-1]) - float(shape.x[0]) < 3 * 86_400
        moment = datetime(1970, 1, 1) + timedelta(seconds=value)
        return moment.isoformat(" ", "minutes") if is_short else moment.date().isoformat()
    if value.is_integer():
        return f"{value:.0f}"
    apart = (d for d in range(3, 12) if len({words.figure(float(x), d) for x in shape.x}) > 2)
    return words.figure(value, next(apart, 3))


def _amount(shape: Shape, change: float) -> str:
    if shape.label is None:
        return words.figure(abs(change))
    return f"{words.figure(100 * abs(change), 2)} percentage points"
