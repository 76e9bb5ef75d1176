"""Results as tables: for pandas, and for a notebook."""

import html
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wavefair.core.errors import check_choice

if TYPE_CHECKING:
    from pandas import DataFrame

Columns: TypeAlias = Mapping[str, Sequence[object] | NDArray[np.generic]]
"""A table, as columns of one length by their names."""

_SHOWN_ROWS = 10  # in a notebook; `to_frame` has them all


class Tabular(ABC):
    """A result with a summary and tables."""

    @abstractmethod
    def summary(self) -> str:
        """Return the verdict and the main figures, for people."""

    @abstractmethod
    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        """Return what builds each kind of table that this result has, the main one first."""

    def to_frame(self, kind: str | None = None) -> "DataFrame":
        """Return a pandas table of one kind: `links`, `flows`, `nodes`, `radios` or `users`.

        By default it is the result's main one. A kind that the result lacks is refused with the
        kinds that it has.
        """
        tables = self._tables()
        build = tables[check_choice("kind", kind or next(iter(tables)), tables)]
        try:
            from pandas import DataFrame
        except ModuleNotFoundError as error:
            error.add_note("to_frame needs pandas. Install it with: pip install pandas")
            raise
        return DataFrame(dict(build()))

    def _repr_html_(self) -> str:
        kind, build = next(iter(self._tables().items()))
        columns = build()
        count = len(next(iter(columns.values()), ()))
        rows = [_row("th", list(columns))]
        for row in range(min(count, _SHOWN_ROWS)):
            rows.append(_row("td", [column[row] for column in columns.values()]))
        page = f"<pre>{html.escape(self.summary())}</pre><table>{''.join(rows)}</table>"
        if count > _SHOWN_ROWS:
            page += f"<p>The first {_SHOWN_ROWS} of {count:,} {kind}; to_frame() has all.</p>"
        # Or a notebook would set the text between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


def _row(tag: str, values: Sequence[object]) -> str:
    cells = "".join(f"<{tag}>{html.escape(_text(value))}</{tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def _text(value: object) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.4g}"
    return "" if value is None else str(value)
