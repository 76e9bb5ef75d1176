"""Rows of cells, which stay text until numbers are asked for, so that `007` is never changed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.errors import InputError
from wavefair.core.lists import first_of_each
from wavefair.core.types import Bools, Floats, Ints
from wavefair.formats.notes import use
from wavefair.formats.source import RowError
from wavefair.formats.tables import roles
from wavefair.formats.tables.numbers import AMBIGUOUS, doubtful_point, parse_numbers, without_groups
from wavefair.formats.tables.texts import coded, distinct_texts
from wavefair.formats.tables.units import Sizes, factor, parse_unit
from wavefair.formats.tables.writing import unescaped

Column = int | str
"""A column's place, or its role. A role that no column holds reads as empty cells."""

WHOLE_UNITS = "B", "bit"
MARKS = "#%'"  # of comments and of escaped ids
_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#UNCALCULATED"}
YES = "1", "1.0", "true", "yes", "y", "x"
NO = "0", "0.0", "false", "no", "n"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows of any width. Each distinct text is stored once.

    Attributes
    ----------
    texts, codes
        The distinct cells, with the empty one first; and every cell, as an index into them.
    starts, widths, filled, row_numbers : (num_rows,)
        Where each row begins in `codes`, its width, its width up to the last cell that holds
        something, and its place in the file, from 1.
    noun
        What messages call a row. Only the cells of a `row` are stripped of spaces.
    may_be_cut
        Whether the last row lacks a line end.
    marks
        Those of `MARKS` that the cells may hold. Looking at every cell for one is slow.
    """

    texts: Sequence[str]
    codes: Ints
    starts: Ints
    widths: Ints
    filled: Ints
    row_numbers: Ints
    noun: str
    header: tuple[str, ...] = ()
    separator: str = ""
    may_be_cut: bool = False
    marks: str = MARKS

    @classmethod
    def of(
        cls,
        rows: Iterable[Sequence[str]],
        noun: str,
        header: Iterable[str] = (),
        *,
        is_stripped: bool = False,
    ) -> Self:
        """Store these rows. If no cell has spaces around it, `is_stripped` spares the look."""
        texts, codes, widths = coded(rows, strip=noun == "row" and not is_stripped)
        starts = np.cumsum(widths, dtype=np.int32) - widths + 1
        last = np.maximum.accumulate(np.arange(len(codes), dtype=np.int32) * (codes > 0))
        filled = np.maximum(last[starts + widths - 1] + 1 - starts, 0)
        numbers = np.arange(1, len(widths) + 1, dtype=np.int32)
        return cls(texts, codes, starts, widths, filled, numbers, noun, tuple(header))

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, row: int) -> list[str]:
        """Return the cells up to the last that holds something."""
        return [self.texts[code] for code in self.codes[self.starts[row] :][: self.filled[row]]]

    def take(self, rows: ArrayLike | slice) -> Self:
        by_row = ("starts", "widths", "filled", "row_numbers")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def renamed(self, columns: Sequence[Column], names: Mapping[str, str]) -> Self:
        """Give the cells of these columns the texts that `names` has for theirs."""
        if not names:
            return self
        texts, code = distinct_texts([*self.texts, *(names.get(text, text) for text in self.texts)])
        codes = self.codes.copy()
        places = self._places(columns)
        codes[places] = code[len(self.texts) + codes[places]]
        return replace(self, texts=texts, codes=codes)

    def with_texts(self, column: Column, texts: Sequence[str]) -> Self:
        """Give each row's cell in this column a new text. An empty cell stays empty."""
        distinct, code = distinct_texts([*self.texts, *texts])
        codes = self.codes.copy()
        is_filled = self.is_filled(column)
        codes[self._places([column])[is_filled, 0]] = code[len(self.texts) :][is_filled]
        return replace(self, texts=distinct, codes=codes)

    def error(self, row: int, problem: str) -> InputError:
        return RowError(f"{self.noun} {self.row_numbers[row]}: {problem}")

    def find(self, column: Column) -> int | None:
        return roles.find(self.header, column) if isinstance(column, str) else column

    def has(self, role: str) -> bool:
        return self.find(role) is not None

    def named(self, name: str) -> int | None:
        """Return the column that the user calls so, whatever its role."""
        for at, own in enumerate(self.header):
            if roles.is_named(own, name):
                use(own)
                return at
        return None

    def needs(self, *columns: Column) -> None:
        absent = [each for each in columns if isinstance(each, str) and not self.has(each)]
        if absent:
            raise InputError(roles.lacking(self.header, absent))

    def name(self, column: Column) -> str:
        place = self.find(column)
        if place is None:
            return str(column)
        if place < len(self.header) and self.header[place]:
            return self.header[place]
        return f"column {place + 1}"

    def unit(self, column: Column) -> str:
        """Return the unit in a column's name, spelled as `Mbit/s`, `kB` or `km`; or nothing.

        A column that is given by its place is taken to hold rates.
        """
        if self.find(column) is None:
            return ""
        return roles.stated_unit(self.name(column), column if isinstance(column, str) else "rate")

    def unit_error(self, column: Column, choices: str) -> InputError:
        unit = self.unit(column)
        problem = f"is in {unit}, which cannot be converted" if unit else "names no unit"
        return InputError(
            f"{self.name(column)!r} {problem}. Give it in {choices}, with the unit in brackets."
        )

    def cells(self, *columns: Column) -> Ints:
        """Return (num_rows, columns) indices into `texts`; 0 where the cell is empty."""
        return self.codes[self._places(columns)]

    def texts_of(self, column: Column) -> list[str]:
        return [self.texts[code] for code in self.cells(column)[:, 0].tolist()]

    def is_filled(self, column: Column) -> Bools:
        return self.cells(column)[:, 0] > 0

    def distinct(self, *columns: Column) -> tuple[list[str], Ints]:
        """Return the texts of these columns, and (num_rows, columns) indices into them."""
        codes = self.cells(*columns)
        is_present = np.zeros(len(self.texts), bool)
        is_present[codes] = True
        present = np.flatnonzero(is_present)
        index = np.empty(len(self.texts), np.int32)
        index[present] = np.arange(len(present))
        return [self.texts[code] for code in present.tolist()], index[codes]

    def ids(self, *columns: Column, may_be_empty: bool = False) -> tuple[list[str], Ints]:
        """Like `distinct`, for cells that name something."""
        if not may_be_empty:
            for column in columns:
                self._require_ids(column)
        texts, indices = self.distinct(*columns)
        if self.noun == "row" and "'" in self.marks:
            texts = unescaped(texts)
        return texts, indices

    def select(self, column: Column, test: Callable[[str], object]) -> Bools:
        """Return (num_rows,): whether the cell passes the test."""
        texts, indices = self.distinct(column)
        return np.fromiter(map(test, texts), bool, len(texts))[indices[:, 0]]

    def matches(self, column: Column, values: Iterable[str]) -> Bools:
        wanted = {value.casefold() for value in values}
        return self.select(column, lambda text: text.strip().casefold() in wanted)

    def flags(self, column: Column, *, if_empty: bool = False) -> Bools:
        """Return (num_rows,) truth values, from 1 or 0, true or false, or yes or no."""
        yes = self.matches(column, [*YES, ""] if if_empty else YES)
        no = self.matches(column, [*NO, ""])
        self.require(yes | no, column, "write 1 or 0")
        return yes

    def number_block(
        self, *columns: Column, are_percent: bool = False, are_whole: bool = False
    ) -> Floats:
        """Return (num_rows, columns) numbers that share one decimal mark; NaN if empty or `NA`."""
        texts, indices = self.distinct(*columns)

        def refuse(position: int, problem: str) -> InputError:
            row, place = np.argwhere(indices == position)[0]
            return self.error(row, f"{self.name(columns[place])} {texts[position]!r} {problem}.")

        spelled = [text.removesuffix("%") + "%" for text in texts] if are_percent else texts
        comma_likely = self.separator == ";"
        if are_whole:
            spelled = without_groups(spelled, comma_likely=comma_likely)
        if comma_likely:
            position = doubtful_point(spelled, self.texts)
            if position is not None:
                raise refuse(position, AMBIGUOUS)
        return parse_numbers(spelled, refuse, comma_likely=comma_likely)[indices]

    def numbers(self, column: Column, *, are_whole: bool = False) -> Floats:
        """Return (num_rows,) numbers. If they should be whole, `1,200` is no decimal."""
        are_percent = "percent" in roles.words(self.name(column))
        return self.number_block(column, are_percent=are_percent, are_whole=are_whole)[:, 0]

    def quantities(self, column: Column, unit: str, sizes: Sizes | None = None) -> Floats:
        """Return (num_rows,) numbers in `unit`, converted from any that the column names."""
        numbers = self.numbers(column, are_whole=self.unit(column) in WHOLE_UNITS)
        if self.unit(column) in ("", unit) or np.isnan(numbers).all():
            return numbers
        stated = parse_unit(self.unit(column))
        wanted = parse_unit(unit)
        scale = factor(stated, wanted, sizes or {}) if stated and wanted else None
        if scale is None:
            raise self.unit_error(column, unit)
        return numbers * scale

    def within(self, column: Column, least: float, most: float, remedy: str = "") -> Floats:
        """Like `numbers`, refusing one outside this range."""
        numbers = self.numbers(column)
        is_bad = (numbers < least) | (numbers > most) | np.isinf(numbers)
        self.require(~is_bad, column, remedy or f"give a number from {least:g} to {most:g}")
        return numbers

    def counts(self, column: Column, below: int, least: int = 0) -> Ints:
        """Return (num_rows,) whole numbers up to, but not including, `below`."""
        self.needs(column)
        unit = parse_unit(self.unit(column))
        if unit and unit.name not in ("slots", "packets"):
            raise InputError(
                f"{self.name(column)!r} is in {unit.name}. Give a count, with no unit."
            )
        numbers = self.numbers(column, are_whole=True)
        is_good = (numbers >= least) & (numbers < below) & (numbers == np.floor(numbers))
        self.require(is_good, column, f"give a whole number from {least} to {below - 1:,}")
        return numbers.astype(np.int32)

    def require(self, is_good: Bools, column: Column, remedy: str) -> None:
        """Refuse the first row that is not good, quoting its cell in `column`."""
        bad_rows = np.flatnonzero(~is_good)
        if bad_rows.size:
            row = bad_rows[0]
            text = self.texts[self.cells(column)[row, 0]][:100]
            shown = repr(text) if text else "empty"
            raise self.error(row, f"{self.name(column)} is {shown}; {remedy}.")

    def require_once(
        self, keys: Ints, column: Column, what: str, remedy: str = "merge the two"
    ) -> None:
        """Refuse the first row whose key an earlier row has."""
        first, group = first_of_each(keys)
        is_first = first[group] == np.arange(len(self))
        self.require(is_first, column, f"an earlier row has {what}, so {remedy}")

    def _require_ids(self, column: Column) -> None:
        self.needs(column)
        self.require(self.is_filled(column), column, f"fill it in, or delete the {self.noun}")
        if "#" in self.marks and self.noun == "row":
            self.require(~self.select(column, _ERRORS.__contains__), column, "mend its formula")

    def _places(self, columns: Sequence[Column]) -> Ints:
        found = [len(self.codes) if at is None else at for at in map(self.find, columns)]
        places = np.array(found, np.int32)
        by_column = places[:, None]  # NumPy is slow along a short last axis
        return ((self.starts + by_column) * (self.filled > by_column)).T
