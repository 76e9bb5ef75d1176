"""One self-contained HTML page for a result: no script, and nothing fetched."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from wavefair import __version__
from wavefair.cells.results.result import CellResult
from wavefair.core.files import FilePath, check_ending
from wavefair.formats.source import writing_text
from wavefair.report import tables, traffic
from wavefair.report.drawing import plot_network, plot_routes
from wavefair.report.plots import (
    CHART_ROWS,
    plot_achieved,
    plot_delays,
    plot_multipliers,
    plot_slots,
    plot_waits,
)
from wavefair.report.standings import Result, standings_of
from wavefair.report.style import new_figure, printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { max-width: 960px; margin: 1.5rem auto; padding: 0 1rem; color: #22282e; background: white;
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
header { padding: .8rem 1.1rem; border-left: 8px solid var(--ink); background: var(--paper) }
.met { --ink: #13744f; --paper: #e8f5ef } .relaxed { --ink: #946200; --paper: #fdf4dc }
.missed { --ink: #b3230a; --paper: #fcebe7 }
h1 { margin: 0; font-size: 1.35rem; font-weight: 500 }
h1 b { color: var(--ink); text-transform: uppercase; margin-right: .5em }
h2 { margin: 1.6rem 0 .4rem; font-size: 1.1rem }
p, dt, footer, li { color: #56606a } p { margin: .3rem 0 } footer { margin: 2rem 0 }
dl { display: flex; flex-wrap: wrap; gap: .6rem 1.4rem; margin: 1.1rem 0 }
dl div { display: flex; flex-direction: column-reverse }
dd { margin: 0; font-size: 1.45rem; font-weight: 600 } dt { font-size: .8rem }
img { width: 100% } section { break-inside: avoid }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem .25rem 0; border-bottom: 1px solid #e6e9ec; text-align: left }
th + th, td + td { text-align: right; white-space: nowrap }
</style>
"""

_SVG_SETTINGS: Any = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "wavefair",  # the same result gives the same bytes
    "agg.path.chunksize": 5_000,
}


def write_report(result: Result, path: FilePath, *, slot_ms: float | None = None) -> None:
    """Write the page for a result of `schedule`, `plan` or `allocate`; `slot_ms` adds times."""
    check_ending(path, "a report")
    page = "\n".join(_parts(result, slot_ms))
    with writing_text(path) as file:
        file.write(page)


def _parts(result: Result, slot_ms: float | None) -> Iterator[str]:
    standings = standings_of(result)
    verdict = _text(tables.verdict(result, slot_ms))
    carried = None if isinstance(result, CellResult) else result.carried
    yield f"{_HEAD}<title>wavefair: {result.status}</title>"
    yield f'<header class="{result.status}"><h1><b>{result.status}</b> {verdict}</h1>'
    yield f"<p>{_text(tables.setting(result))}</p></header><dl>"
    if carried:
        figures = traffic.key_figures(carried, slot_ms)
    else:
        figures = tables.key_figures(result, slot_ms)
    for name, value in figures.items():
        yield f"<div><dt>{_text(name)}</dt><dd>{_text(value)}</dd></div>"
    yield "</dl>"
    if carried:
        yield from map(_table, traffic.answers(carried, slot_ms))
        yield _figure("Gateways and routes", plot_routes, result, 5.6)
        yield _figure("Delays", partial(plot_delays, slot_ms=slot_ms), result, 3.4)
    else:
        yield _figure("The network", plot_network, result, 5.6)
        yield _table(tables.bottlenecks(result))
    has_minimums = not carried or standings.required.any()
    if has_minimums:
        yield _figure("Achieved against required", plot_achieved, result, 3.4)
        yield _table(tables.shortfalls(result))
    rows = len(standings.short)
    title = "Slot by slot"
    if rows > CHART_ROWS:
        title += f": the {standings.noun}s that are {'busiest' if carried else 'worst off'}"
    yield _figure(title, plot_slots, result, 1.6 + 0.13 * min(rows, CHART_ROWS))
    history = result.multiplier_history if has_minimums else None
    if history is not None and history.values.any():
        yield _figure("Multipliers over time", plot_multipliers, result, 3.2)
    elif history is not None:
        yield "<h2>Multipliers over time</h2><p>All stayed at 0, or this policy has none.</p>"
    if has_minimums:
        yield _figure("Longest waits", plot_waits, result, 2.4)
    deaf = tables.deaf_nodes(result)
    if deaf.rows:
        yield _table(deaf)
    notes = tables.notes(result)
    if notes:
        yield "<h2>Notes on the input</h2><ul>" + _each("li", notes) + "</ul>"
    yield f"<footer>Made by wavefair {__version__}.</footer></html>\n"


def _figure(title: str, plot: Callable[..., object], result: Result, height: float) -> str:
    from matplotlib import style

    svg = io.BytesIO()
    with style.context(["default", _SVG_SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = new_figure(10, height)
        plot(result, ax=figure.add_subplot())
        figure.savefig(svg, format="svg", dpi=170, metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<section><h2>{title}</h2><img alt="{title}" src="{source}"></section>'


def _table(table: tables.Table) -> str:
    if not table.rows:
        return ""
    rows = "".join(f"<tr>{_each('td', row)}</tr>" for row in table.rows)
    if len(table.header) > 1:
        rows = f"<tr>{_each('th', table.header)}</tr>{rows}"
    more = ""
    if table.total > len(table.rows):
        more = f"<p>Only the first {len(table.rows)} are listed.</p>"
    return f"<section><h2>{table.title}</h2><table>{rows}</table>{more}</section>"


def _each(tag: str, texts: tuple[str, ...]) -> str:
    return "".join(f"<{tag}>{_text(text)}</{tag}>" for text in texts)


def _text(text: str) -> str:
    return html.escape(printable(text))
