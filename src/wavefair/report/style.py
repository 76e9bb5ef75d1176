"""The colours, labels and figures that all plots share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LegendEntry: TypeAlias = "tuple[Artist, str]"

# From the Okabe-Ito palette, which stays distinct under colour blindness.
SERVED = "#0072b2"
SHORT = "#d1290b"
TIGHT = "#f0b400"
WIRE = "#009e73"
SERIES = ("#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#6a3d9a", "#8c6d31", "#555555")

# Greys, from the darkest.
INK = "#22282e"
FAINT = "#b4bcc4"
UNUSED = "#dfe3e7"
RULE = "#e6e9ec"

_LONGEST_LABEL = 34  # characters, so that names leave room for the plot


def printable(text: str) -> str:
    """Spell out the characters that SVG forbids or that would reorder the text around them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def label(name: object) -> str:
    """Shorten a name in its middle, since long ids often differ only at the end."""
    text = printable(str(name))
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(9, 5.5), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def new_figure(width: float, height: float) -> "Figure":
    """Return a figure that needs no display, and that pyplot does not keep."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def share_legend(figure: "Figure") -> None:
    """Put the first panel's legend beside all panels."""
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside right center", frameon=False)


def add_legend(ax: "Axes", entries: Sequence[LegendEntry], **placement: Any) -> None:
    """Add a legend, by default above the plot. Its labels are never read as maths."""
    if not entries:
        return
    placement = placement or {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 5}
    handles, labels = zip(*entries, strict=True)
    legend = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize=9, **placement)
    for text, name in zip(legend.get_texts(), labels, strict=True):
        text.set(text=name, parse_math=False)  # set late: Matplotlib hides labels such as _a
