"""An origin-destination matrix, as the table of flows that it stands for."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.limits import MAX_FLOWS, check_limit
from wavefair.formats.notes import note
from wavefair.formats.tables import reader, roles
from wavefair.formats.tables.ids import plain_id
from wavefair.formats.tables.numbers import is_number
from wavefair.formats.tables.table import Table
from wavefair.formats.tables.units import parse_unit
from wavefair.formats.tables.workbook import TOP_ROWS


def matrix_header(table: Table, nodes: Iterable[str]) -> int | None:
    """Find the row of a corner and then nodes: these, or those that begin the rows."""
    known = set(map(plain_id, nodes))
    labels = known | set(map(plain_id, table.distinct(0)[0])) - {""}
    for row in range(min(len(table) - 1, TOP_ROWS)):
        corner, *names = map(_without_rate, table.row(row))
        if plain_id(corner) in known or (is_number(corner) and any(map(str.isdigit, corner))):
            return None  # the rows of nodes have begun
        is_wide = len(names) + 1 >= table.filled[row + 1]
        if is_wide and names and 2 * sum(plain_id(name) in labels for name in names) >= len(names):
            return row
    return None


def flows_of_matrix(table: Table, row: int) -> Table:
    """Return `source`, `target` and `demand` for each cell that is not 0 or on the diagonal.

    Rows send to columns, unless the corner names the target first.
    """
    header = table.row(row)
    body = reader.without_footer(reader.below_row(table, row), 0)
    columns = [at for at in range(1, len(header)) if _holds_demands(body, at)]
    roles.watch([header[at] for at in range(1, len(header)) if at not in columns])
    names = list(map(_without_rate, body.header))
    labels, label = body.ids(0)
    body.require_once(label[:, 0], 0, "that node")
    if len({names[at] for at in columns}) < len(columns):
        raise InputError("two columns name the same node. Merge them.")
    values = body.number_block(*columns) if columns else np.zeros((0, 0))
    filled = np.argwhere((values != 0) & ~np.isnan(values))
    check_limit("flows", len(filled), MAX_FLOWS + len(body), "Merge some.")

    flows = []
    row_numbers = []
    for at, place in filled.tolist():
        sender = labels[label[at, 0]]
        receiver = names[columns[place]]
        if plain_id(sender) == plain_id(receiver):
            note("Left out the diagonal, whose traffic crosses no link.")
        else:
            flows.append((sender, receiver, str(values[at, place])))
            row_numbers.append(body.row_numbers[at])
    if not flows:
        raise InputError("the matrix has no demand between two nodes. Give one above 0.")
    row_role, column_role = _row_and_column_roles(header[0])
    note(f"Read a matrix, with a row for each {row_role} and a column for each {column_role}.")
    titles = [cell for above in range(row) for cell in table.row(above)]
    unit = _stated_unit([*titles, header[0]], [body.header[at] for at in columns])
    found = Table.of(
        flows, "row", (row_role, column_role, f"demand ({unit})" if unit else "demand")
    )
    return replace(found, row_numbers=np.array(row_numbers))


def _holds_demands(body: Table, column: int) -> bool:
    """Whether a column is no total, holds no remarks, and is not left out by choice."""
    texts = list(filter(None, body.distinct(column)[0]))
    if texts and not any(is_number(text) or text[0].isdigit() for text in texts):
        return False
    is_ignored = column in roles.chosen_columns(body.header, "ignore")
    return not is_ignored and body.name(column).casefold() not in reader.SUMMARIES


def _row_and_column_roles(corner: str) -> tuple[str, str]:
    """Read a corner such as `from/to`, `to \\ from` or `destination`."""
    for word in roles.words(corner):
        if roles.fit(word, "source") and word != "node":
            break
        if roles.is_plainly(word, "target"):
            return "target", "source"
    return "source", "target"


def _bracketed(name: str) -> str:
    """Return the rate in brackets after a node's name. Other brackets belong to the name."""
    found = roles.UNIT.search(name)
    unit = parse_unit(found[1]) if found else None
    return unit.name if unit and unit.per else ""


def _without_rate(name: str) -> str:
    return roles.UNIT.sub("", name) if _bracketed(name) else name


def _stated_unit(captions: list[str], columns: list[str]) -> str:
    """Return the one unit in the titles, the corner or the columns' names."""
    stated = {roles.stated_unit(captions[-1], "demand"), *map(_bracketed, columns)}
    for title in captions[:-1]:  # its other words may be anything, so only a rate counts
        unit = parse_unit(roles.stated_unit(title, "demand"))
        if unit and unit.per:
            stated.add(unit.name)
    units = sorted(stated - {""})
    if len(units) > 1:
        raise InputError(f"the matrix is in both {units[0]} and {units[1]}. Give it in one unit.")
    return units[0] if units else ""
