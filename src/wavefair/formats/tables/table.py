"""The one reader of tables: CSV, TSV, spaced text and workbooks, each also gzipped.

Every cell stays text until a caller asks for numbers, so ids such as `007` are never changed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, product
from typing import Any, Self

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.files import FilePath
from wavefair.core.limits import check_limit
from wavefair.core.types import Bools, Floats, Ints
from wavefair.formats.source import PlacedError, decode, line_error, naming, read_bytes
from wavefair.formats.tables import rows as splitting
from wavefair.formats.tables.numbers import parse_numbers
from wavefair.formats.tables.spreadsheet import unescaped

MAX_ROWS = 50_000_000
MAX_ROW_BYTES = 16 * 2**20

_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


def column_words(name: str) -> set[str]:
    """Return the words of a column name: `avgRSSI (dBm)` has avg, rssi and dbm."""
    return set(
        re.findall(
            r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[xyz])(?=[A-Z])", " ", name).casefold()
        )
    )


def column_key(name: str) -> str:
    """Return a column name without case, spaces or punctuation: `Min. Share` is `minshare`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def header_keys(names: Sequence[str]) -> set[str]:
    """Return the keys that these columns answer to: `Weight (Mbit/s)` also to `weight`."""
    return {column_key(spelling) for name in names for spelling in (name, _UNIT.sub("", name))}


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The rows of a file that hold something. Each distinct text is stored once.

    Attributes
    ----------
    texts
        The distinct cells, stripped of spaces; the first is the empty one.
    codes
        Every cell in reading order, as an index into `texts`.
    starts, widths : (num_rows,)
        Where each row begins in `codes`, and how many cells it has.
    row_numbers : (num_rows,)
        Each row's place in the file, from 1.
    header, titles
        The column names and the rows above them, once `below_header` has found them.
    may_be_cut
        Whether the last row lacks a line end.
    noun
        What messages call a row: `link` or `node` for the records of a structured file.
    """

    path: FilePath
    texts: Sequence[str]
    codes: Ints
    starts: Ints
    widths: Ints
    row_numbers: Ints
    separator: str = ""
    may_be_cut: bool = False
    header: tuple[str, ...] = ()
    titles: tuple[tuple[str, ...], ...] = ()
    notes: tuple[str, ...] = ()
    noun: str = "row"

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, row: int) -> list[str]:
        start = self.starts[row]
        return [self.texts[code] for code in self.codes[start : start + self.widths[row]]]

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(
            self,
            starts=self.starts[rows],
            widths=self.widths[rows],
            row_numbers=self.row_numbers[rows],
        )

    def error(self, row: int, problem: str) -> InputError:
        """Build a refusal that names the file and the row."""
        return line_error(self.path, self.row_numbers[row], problem, self.noun)

    def below_header(self, *required: Sequence[str]) -> Self | None:
        """Return the rows below the one that names every required column, or None.

        Each argument lists the names that one column may have.
        """
        row = self.header_row(*required)
        return None if row is None else self._below(row)

    def header_row(self, *required: Sequence[str]) -> int | None:
        """Find the header, passing over a title such as `Links from 1 to 9`."""
        wanted = [set(map(column_key, names)) for names in required]
        first = None
        for row in range(min(len(self), splitting.TOP_ROWS)):
            cells = self.row(row)[: self.filled_widths[row]]
            if all(names & header_keys(cells) for names in wanted):
                first = row if first is None else first
                is_wordy = self.separator == " " and len(cells) > self.widths[-1] + (
                    cells[0] == "#"
                )
                if not (is_wordy or any(cell[:1].isdigit() for cell in cells)):
                    return row
        return first

    def with_header(self, header: Sequence[str]) -> Self:
        """Name the columns, and refuse rows that do not fit them."""
        body = replace(self, header=tuple(header)).without_comments()
        for row in np.flatnonzero(body.filled_widths > len(header))[:1]:
            raise body.error(
                row,
                f"{body.filled_widths[row]} cells stand under {len(header)} column names. Name "
                "each column, and put quotes around a cell that holds the separator.",
            )
        if (
            self.may_be_cut
            and len(body)
            and body.widths[-1] < body.widths[:-1].min(initial=len(header))
        ):
            raise body.error(
                -1, "the file ends in the middle of this row. It looks truncated; export it again."
            )
        return body

    def without_comments(self) -> Self:
        """Drop the rows that start with `# `, and those of one cell that starts with `#`."""
        first = self.column(0)
        marked = [code for code in _present(first).tolist() if self.texts[code].startswith("#")]
        if not marked:
            return self
        spaced = [code for code in marked if self.texts[code][1:2] in ("", " ")]
        comment = np.isin(first, spaced) | (np.isin(first, marked) & (self.filled_widths == 1))
        return self.take(~comment)

    def find(self, *names: str) -> int | None:
        """Return the column with the earliest of these names that the header has, or None."""
        exact = [column_key(name) for name in self.header]
        bare = [column_key(_UNIT.sub("", name)) for name in self.header]
        for keys, key in product((exact, bare), map(column_key, names)):
            if keys.count(key) > 1:
                name = self.header[keys.index(key)]
                raise PlacedError(f"{self.path}: two columns are named {name!r}. Rename one.")
            if key in keys:
                return keys.index(key)
        return None

    def index(self, *names: str) -> int:
        """Like `find`, for a column that must be there."""
        if (column := self.find(*names)) is None:
            found = ", ".join(self.header[:12]) or "nothing"
            raise PlacedError(f"{self.path}: each {self.noun} needs {names[0]}, but has: {found}.")
        return column

    def unit(self, column: int) -> str:
        """Return what stands in brackets after a column's name, in lower case."""
        found = _UNIT.search(self._name(column))
        return found[1].strip().lower() if found else ""

    def column(self, column: int) -> Ints:
        """Return (num_rows,) indices into `texts`; 0 where the cell is empty."""
        return np.where(self.widths > column, self.codes.take(self.starts + column, mode="clip"), 0)

    def ids(self, *columns: int) -> tuple[list[str], Ints]:
        """Return the distinct ids, and (num_rows, columns) indices."""
        codes = np.column_stack([self.column(column) for column in columns])
        for row, place in np.argwhere(codes == 0)[:1]:
            raise self.error(
                row,
                f"{self._name(columns[place])} is empty in {str(self.row(row))[:100]}. "
                f"Fill it in, or delete the {self.noun}.",
            )
        present, indices = _factorized(codes)
        ids = list(map(self.texts.__getitem__, present.tolist()))
        return unescaped(ids) if self.noun == "row" else ids, indices

    def numbers(self, column: int) -> Floats:
        """Return (num_rows,) numbers, with NaN where a cell is empty or says `NA`."""
        return self.number_block([column], "%" in self._name(column))[:, 0]

    def number_block(self, columns: Sequence[int], are_percent: bool = False) -> Floats:
        """Return (num_rows, len(columns)) numbers that share one decimal mark."""
        places = np.asarray(columns, dtype=np.int32)
        inside = self.widths[:, None] > places
        codes = np.where(inside, self.codes.take(self.starts[:, None] + places, mode="clip"), 0)
        present, indices = _factorized(codes)

        def refuse(position: int, problem: str) -> InputError:
            row, place = np.argwhere(indices == position)[0]
            text = self.texts[present[position]]
            return self.error(row, f"{self._name(columns[place])} {text!r} {problem}.")

        texts = [self.texts[code] for code in present.tolist()]
        if are_percent:
            texts = [text.removesuffix("%") + "%" for text in texts]
        return parse_numbers(texts, refuse, comma_likely=self.separator == ";")[indices]

    def matches(self, column: int, values: Iterable[str]) -> Bools:
        """Return (num_rows,): whether the cell is one of `values`, in any letter case."""
        wanted = {value.casefold() for value in values}
        present, indices = _factorized(self.column(column))
        found = [self.texts[code].strip().casefold() in wanted for code in present.tolist()]
        return np.array(found, dtype=bool)[indices]

    def flags(self, column: int, *, if_empty: bool) -> Bools:
        """Return (num_rows,) truth values, from 1 or 0, true or false, or yes or no."""
        yes = self.matches(column, ["1", "1.0", "true", "yes", "y", "x", *[""] * if_empty])
        no = self.matches(column, ["0", "0.0", "false", "no", "n", ""])
        self.require(yes | no, column, "write 1 or 0")
        return yes

    def require(self, is_good: Bools, column: int, remedy: str) -> None:
        """Refuse the first row that is not good, quoting its cell in `column`."""
        for row in np.flatnonzero(~is_good)[:1]:
            text = self.texts[self.column(column)[row]]
            raise self.error(
                row, f"{self._name(column)} is {repr(text) if text else 'empty'}; {remedy}."
            )

    def counts(self, column: int, below: int) -> Ints:
        """Return (num_rows,) whole numbers from 0 up to, but not including, `below`."""
        numbers = self.numbers(column)
        is_good = (numbers >= 0) & (numbers < below) & (numbers == np.floor(numbers))
        self.require(is_good, column, f"give a whole number from 0 to {below - 1:,}")
        return numbers.astype(np.int32)

    @cached_property
    def filled_widths(self) -> Ints:
        """(num_rows,) each row's width without the empty cells at its end."""
        if self.codes[self.starts + self.widths - 1].all():
            return self.widths
        filled = np.flatnonzero(self.codes)
        return filled[np.searchsorted(filled, self.starts + self.widths) - 1] + 1 - self.starts

    def _name(self, column: int) -> str:
        return "".join(self.header[column : column + 1]) or f"column {column + 1}"

    def _below(self, row: int) -> Self:
        header = self.row(row)
        body = self.take(slice(row + 1, None))
        repeated = np.ones(len(body), dtype=bool)  # as in files that were joined
        for column, code in enumerate(self.codes[self.starts[row] :][: len(header)][:8]):
            repeated &= body.column(column) == code
        if self.separator == " ":
            header = [name for name in header if name not in ("#", "%", "")]
        titles = tuple(tuple(self.row(above)) for above in range(row))
        return replace(body.take(~repeated), titles=titles).with_header(header)


def read_table(
    path: FilePath,
    *,
    known_columns: Iterable[str] = (),
    max_rows: int = MAX_ROWS,
    content: bytes | str | None = None,
) -> Table:
    """Read every row that holds something; then call `below_header` or `matrix.as_matrix`.

    Parameters
    ----------
    known_columns
        Names that a header may hold, which help to find the separator and the sheet.
    content
        The file's bytes or text, if they were read already.
    """
    known = set(map(column_key, known_columns))

    def is_header(row: Sequence[str]) -> bool:
        return bool(known) and len(known & header_keys(row)) > 1

    content = read_bytes(path) if content is None else content
    with naming(path):
        if isinstance(content, bytes) and splitting.is_workbook(content):
            rows, notes = splitting.workbook_rows(content, is_header)
            table = replace(_table(path, *splitting.coded(iter(rows))), notes=notes)
        else:
            _check_lines(content, max_rows)
            text = content if isinstance(content, str) else decode(path, content)
            separator = splitting.find_separator(text, is_header)
            table = _table(path, *splitting.split_text(text, separator))
            table = replace(table, separator=separator, may_be_cut=text[-1:] not in "\r\n")
        if not len(table):
            raise InputError("the file is empty. Export it again.")
    return table


def read_columns(
    path: FilePath,
    *required: Sequence[str],
    max_rows: int = MAX_ROWS,
    content: bytes | str | None = None,
) -> Table:
    """Read the rows below a header that names these columns, each by any of its names."""
    table = read_table(path, known_columns=chain(*required), max_rows=max_rows, content=content)
    if (rows := table.below_header(*required)) is None:
        header = ", ".join(names[0] for names in required)
        raise PlacedError(f"{path}: no row names the columns {header}. Add such a header.")
    return rows


def _check_lines(content: Any, max_rows: int) -> None:
    """Refuse text or bytes with too many rows, or with an endless one."""
    ends = ("\n", "\r") if isinstance(content, str) else (b"\n", b"\r")
    lines = content.count(ends[0]) or content.count(ends[1])
    if lines > max_rows + splitting.TOP_ROWS:
        check_limit("rows", lines, max_rows, "Split the file.")
    for stop in range(MAX_ROW_BYTES, len(content), MAX_ROW_BYTES):
        if all(content.find(end, stop - MAX_ROW_BYTES, stop) < 0 for end in ends):
            raise InputError(f"a row is past the limit of {MAX_ROW_BYTES:,} bytes. Give a table.")


def _table(path: FilePath, cells: Ints, widths: Ints, texts: list[str]) -> Table:
    """Strip the texts, and drop the empty rows."""
    if (stripped := list(map(str.strip, texts))) != texts:
        code_of: dict[str, int] = defaultdict(count().__next__)
        cells = np.fromiter(map(code_of.__getitem__, stripped), np.int32)[cells]
        texts = list(code_of)
    starts = np.cumsum(widths, dtype=np.int32) - widths
    kept = np.flatnonzero(widths).astype(np.int32)
    kept = kept[np.maximum.reduceat(cells, starts[kept]) > 0]
    return Table(path, texts, cells, starts[kept], widths[kept], kept + 1)


def _present(codes: Ints) -> Ints:
    return np.flatnonzero(np.bincount(codes.ravel()))


def _factorized(codes: Ints) -> tuple[Ints, Ints]:
    """Return the codes that occur, and each cell's index among them."""
    present = _present(codes)
    index = np.zeros(present.max(initial=0) + 1, np.int32)
    index[present] = np.arange(len(present))
    return present, index[codes]
