"""Styled matplotlib figures that need no pyplot, and so no window and no global state."""

import io
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from frametree.errors import import_extra
from frametree.reports.formats.plain import text_width, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

INK: Final = "#1f2933"
GREY: Final = "#66727f"
LINE: Final = "#c3cad2"
BLUE: Final = "#2f74b5"
ORANGE: Final = "#d9701e"
FONT_SIZE: Final = 9.5
_LINE_INCHES: Final = 0.17

# Matplotlib's own font has no Chinese, Japanese or Korean; each system has some of these.
_FONTS: Final = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Hiragino Sans GB",
    "Arial Unicode MS",
)


def text_style() -> dict[str, Any]:
    """Keywords for any matplotlib text that holds a user's names, so that they show as written."""
    installed = set(import_extra("matplotlib.font_manager", "plot").get_font_names())
    families = [family for family in _FONTS if family in installed]
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def fit_text(text: str, width: int, most_lines: int) -> str:
    """Wrap for a picture, where even a long word must break and an ellipsis marks a cut."""
    lines = []
    for line in wrap(text.expandtabs(1), width):
        lines.append("")
        for letter in line:
            if text_width(lines[-1] + letter) > width + width // 4:
                lines.append("")
            lines[-1] += letter
    if len(lines) > most_lines:
        # The last line is kept, as it holds the threshold.
        lines[most_lines - 1 :] = [f"…{lines[-1]}"]
    return "\n".join(lines)


def new_figure(width: float, height: float, layout: str = "constrained") -> "Figure":
    """A white figure, sized in inches, that a notebook shows once as a cell's value."""
    figures = import_extra("matplotlib.figure", "plot")
    figure = figures.Figure((width, height), dpi=110, facecolor="white", layout=layout)
    import_extra("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    # IPython learns to draw figures only when pyplot starts, which may never happen.
    figure._repr_png_ = partial(as_png, figure)
    return figure


def new_axes(width: float, height: float) -> "Axes":
    """The only axes of a new figure, sized in inches."""
    return new_panels(width, height)[0]


def new_panels(width: float, height: float, rows: int = 1, columns: int = 1) -> list["Axes"]:
    """The axes of a new figure. Those above or beside each other share their axis."""
    figure = new_figure(width, height)
    grid = figure.subplots(rows, columns, sharex="col", sharey="row", squeeze=False)
    return [_styled(axes) for axes in grid.flat]


def _styled(axes: "Axes") -> "Axes":
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(LINE)
    axes.set_prop_cycle(color=[BLUE, ORANGE, GREY])
    axes.grid(color=LINE, linewidth=0.5, alpha=0.6)
    axes.set_axisbelow(True)
    axes.tick_params(color=LINE, labelcolor=INK, labelsize=FONT_SIZE)
    for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
        text.set(color=INK, **text_style())
    return axes


def figure_of(axes: "Axes") -> "Figure":
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def as_percent(axis: "Axis") -> None:
    axis.set_major_formatter(import_extra("matplotlib.ticker", "plot").PercentFormatter(1))


def show_legend(axes: "Axes", **place: Any) -> None:
    """A legend of the lines that were given a label, which may be a user's words."""
    # Left to itself, matplotlib drops a label that starts with an underscore.
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    legend = axes.legend(lines, [""] * len(lines), frameon=False, fontsize=FONT_SIZE, **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **text_style())


def show_warnings(axes: "Axes", warnings: Sequence[str]) -> None:
    """Put warnings between a figure's title and its first axes, and make room for them."""
    if not warnings:
        return
    figure = figure_of(axes)
    text = fit_text(" ".join(warnings), 84, 8)
    figure.set_figheight(figure.get_figheight() + _LINE_INCHES * len(text.splitlines()))
    axes.set_title(text, color=ORANGE, size=FONT_SIZE, loc="right", **text_style())


def as_png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
