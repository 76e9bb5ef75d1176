"""Rows of figures as CSV, JSON or aligned text."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from wavefair.core.files import FilePath, check_ending
from wavefair.experiments.cases import Case, Outcome
from wavefair.formats.tables.writing import csv_cell, write_lines

Row: TypeAlias = dict[str, Any]

FORMAT, VERSION = "wavefair-results", 1


def network_columns(case: Case) -> Row:
    return {f"network_{name}": _plain(value) for name, value in case.source.settings.items()}


def case_rows(finished: Iterable[tuple[Case, Outcome]]) -> list[Row]:
    """Return a row for each case, all with the same columns: what was run, then what came of it."""
    return aligned(
        (
            {"network": case.source.name, "network_seed": case.source.seed},
            network_columns(case),
            {"policy": case.contender.name, **case.options, "seed": case.seed},
            outcome.figures if outcome.error is None else {"status": "failed"},
            {"error": outcome.error},
        )
        for case, outcome in finished
    )


def aligned(rows: Iterable[Sequence[Mapping[str, Any]]]) -> list[Row]:
    """Join each row's groups of columns, filling in None for those that only other rows have."""
    grouped = list(rows)
    blank = {
        name: None for groups in zip(*grouped, strict=True) for group in groups for name in group
    }
    return [blank | {k: _plain(v) for group in row for k, v in group.items()} for row in grouped]


def columns_of(rows: Sequence[Row]) -> dict[str, list[object]]:
    return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}


def write_rows(rows: Sequence[Row], path: FilePath) -> None:
    """Write `.csv` or `.json`, each also `.gz`."""
    if check_ending(path, "a table") == ".csv":
        write_lines(path, csv_lines(rows))
    else:
        document = {"format": FORMAT, "version": VERSION, "rows": rows}
        write_lines(path, [json.dumps(document, allow_nan=False, indent=1), "\n"])


def csv_lines(rows: Sequence[Row]) -> Iterator[str]:
    if rows:
        yield ",".join(map(_csv_cell, rows[0])) + "\n"
    for row in rows:
        yield ",".join(map(_csv_cell, row.values())) + "\n"


def text_table(rows: Sequence[Mapping[str, str]], *, left: int = 1) -> str:
    """Align the first `left` columns to the left, and the others to the right."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def _plain(value: Any) -> Any:
    """Return a value that fits one cell, and that JSON allows."""
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    is_plain = value is None or isinstance(value, str | int)
    return value if is_plain or (isinstance(value, float) and math.isfinite(value)) else str(value)


def _csv_cell(value: Any) -> str:
    return csv_cell(value) if value is None or isinstance(value, str) else str(value)
