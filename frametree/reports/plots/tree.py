"""The tree drawn from left to right, so that each rule has a line of its own.

Every text is measured first. Each subtree then gets a band of the page as tall as its contents,
and each depth a column as wide as its widest box, so nothing can overlap.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final

from frametree.errors import ParameterError, import_extra
from frametree.reports.plots.canvas import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    LINE,
    ORANGE,
    fit_text,
    new_figure,
    text_style,
)
from frametree.reports.rules.outline import Step, outline, readable_depth
from frametree.reports.rules.view import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

READABLE: Final = (64, 8)  # Ends and depth drawn unless asked for more.
LARGEST: Final = (256, 24)

# In inches.
_MARGIN: Final = 0.2
_PADDING: Final = 0.06
_ROW_GAP: Final = 0.09
_COLUMN_GAP: Final = 0.26
_BAR: Final = 0.9


@dataclass
class _Box:
    step: Step
    label: "Text"
    result: list["Text"]
    children: list["_Box"] = field(default_factory=list)
    band: float = 0.0
    top: float = 0.0
    middle: float = 0.0


def plot_tree(view: View, max_depth: int | None = None) -> "Figure":
    tree = view.tree
    whole = outline(view, readable_depth(tree, *READABLE) if max_depth is None else max_depth)
    deepest = max(step.depth for step in whole.steps)
    if deepest > (most := readable_depth(tree, *LARGEST)):
        raise ParameterError(
            f"At max_depth={max_depth} the picture would be too large to read: it holds at most "
            f"{LARGEST[0]} ends and {LARGEST[1]} levels. Pass max_depth={most}, or use to_text()."
        )
    figure = new_figure(1, 1, layout="none")
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    style = {**text_style(), "va": "center", "color": INK, "size": FONT_SIZE}

    def write(words: str, width: int, lines: int = 8, **changes: Any) -> "Text":
        return axes.text(0, 0, fit_text(words, width, lines), **style | changes)

    boxes = []
    for step in whole.steps:
        result = []
        if step.outcome:
            details = f"{step.figures}\n{step.comment}".strip()
            result = [write(step.outcome, 40, 3, weight="bold"), write(details, 40, 4, color=GREY)]
        boxes.append(_Box(step, write(step.condition, 30 if step.outcome else 22), result))

    lefts = _column_lefts(boxes, deepest)
    results_left = max(lefts[box.step.depth] + _box_size(box)[0] for box in boxes) + _COLUMN_GAP
    widest_result = max(_size(text)[0] for box in boxes for text in box.result)
    width = max(results_left + _BAR + 2 * _PADDING + widest_result + _MARGIN, 5.0)
    title = write(whole.title, int(width * 8), 3, size=FONT_SIZE + 2, weight="bold", va="top")
    title.set_position((_MARGIN, _MARGIN))
    top = _size(title)[1] + 1.5 * _MARGIN
    for warning in whole.warnings:
        text = write(warning, int(width * 10), 6, color=ORANGE, weight="bold", va="top")
        text.set_position((_MARGIN, top))
        top += _size(text)[1] + _MARGIN
        width = max(width, _size(text)[0] + 2 * _MARGIN)
    bottom = _stack(boxes, top)
    for box in boxes:
        _draw_box(axes, box, lefts, results_left)
    for note in _few(whole.notes):
        text = write(note, int(width * 12), 8, size=FONT_SIZE - 1, color=GREY, va="top")
        text.set_position((_MARGIN, bottom + _PADDING))
        bottom += _size(text)[1] + _PADDING
        width = max(width, _size(text)[0] + 2 * _MARGIN)
    width = max(width, _size(title)[0] + 2 * _MARGIN)
    height = bottom + _MARGIN
    figure.set_size_inches(width, height)
    axes.set(xlim=(0, width), ylim=(height, 0))
    return figure


def _few(notes: list[str], most: int = 16) -> list[str]:
    more = [f"The rule table has {len(notes) - most:,} more notes."]
    return notes if len(notes) <= most + 1 else notes[:most] + more


def _size(text: "Text") -> tuple[float, float]:
    extent = text.get_window_extent().transformed(text.figure.dpi_scale_trans.inverted())
    return extent.width, extent.height


def _box_size(box: _Box) -> tuple[float, float]:
    width, height = _size(box.label)
    return width + 2 * _PADDING, height + 2 * _PADDING


def _column_lefts(boxes: list[_Box], deepest: int) -> list[float]:
    """An end has nothing to its right, so only branches widen a column."""
    widths = [0.0] * (deepest + 1)
    for box in boxes:
        if not box.result:
            widths[box.step.depth] = max(widths[box.step.depth], _box_size(box)[0])
    return [_MARGIN + sum(widths[:depth]) + depth * _COLUMN_GAP for depth in range(deepest + 1)]


def _stack(boxes: list[_Box], top: float) -> float:
    """Give every box its height on the page, and return where the last one ends."""
    waiting: list[_Box] = []
    for box in reversed(boxes):
        if not box.result:
            box.children = [waiting.pop(), waiting.pop()]
        own = max(_box_size(box)[1], sum(_size(text)[1] + 0.02 for text in box.result)) + _ROW_GAP
        box.band = max(own, sum(child.band for child in box.children))
        waiting.append(box)
    boxes[0].top = top
    for box in boxes:
        if box.children:
            upper, lower = box.children
            upper.top = box.top + (box.band - upper.band - lower.band) / 2
            lower.top = upper.top + upper.band
    for box in reversed(boxes):
        middles = [child.middle for child in box.children] or [box.top + box.band / 2]
        reach = (_box_size(box)[1] + _ROW_GAP) / 2
        box.middle = min(
            max(sum(middles) / len(middles), box.top + reach), box.top + box.band - reach
        )
    return top + boxes[0].band


def _draw_box(axes: "Axes", box: _Box, lefts: list[float], results_left: float) -> None:
    patches = import_extra("matplotlib.patches", "plot")
    left = lefts[box.step.depth]
    middle = box.middle
    width, height = _box_size(box)
    corner = (left, middle - height / 2)
    shape = "round,pad=0,rounding_size=0.05"
    axes.add_patch(patches.FancyBboxPatch(corner, width, height, shape, fc="#f3f5f8", ec=LINE))
    box.label.set_position((left + _PADDING, middle))
    for child in box.children:
        end = lefts[child.step.depth]
        bend = end - _COLUMN_GAP / 2
        heights = [middle, middle, child.middle, child.middle]
        axes.plot([left + width, bend, bend, end], heights, color=GREY, linewidth=0.9)
    if not box.result:
        return
    axes.plot(
        [left + width, results_left + _BAR], [middle, middle], ":", color=LINE, lw=1, zorder=0
    )
    corner = (results_left, middle - 0.08)
    axes.add_patch(patches.Rectangle(corner, _BAR * box.step.strength, 0.16, color=BLUE, lw=0.6))
    heights = [_size(text)[1] + 0.02 for text in box.result]
    top = middle - sum(heights) / 2
    for text, own in zip(box.result, heights, strict=True):
        text.set_position((results_left + _BAR + 2 * _PADDING, top + own / 2))
        top += own
