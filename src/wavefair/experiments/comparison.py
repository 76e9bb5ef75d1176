"""What `compare` returns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wavefair.core.tabular import Columns, Tabular
from wavefair.experiments import statistics
from wavefair.experiments.cases import TIME, Case, Outcome
from wavefair.experiments.tables import VERSION, Row, case_rows, columns_of, text_table

_TRAFFIC_HEADLINE = ("delivered_percent", "mean_delay", "p99_delay", "dropped")
_COUNTS = ("collisions", "longest_wait", "dropped")
_HEADINGS = {
    "active_percent": "active %",
    "short_percent": "short %",
    "mean_rate": "mean rate",
    "p5_rate": "5th percentile",
    "pooled_p5_rate": "pooled 5th",
    "longest_wait": "longest wait",
    "delivered_percent": "delivered %",
    "mean_delay": "mean delay",
    "p99_delay": "99% delay",
    "upper_bound": "upper bound",
    TIME: "ms per slot",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """Finished cases. `rows` has one row for each, and `means` one for each policy and setting."""

    cases: Sequence[Case]
    outcomes: Sequence[Outcome]

    @cached_property
    def rows(self) -> list[Row]:
        return case_rows(self._finished)

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["error"] is not None]

    @property
    def notes(self) -> list[str]:
        """What was merged, dropped or assumed in reading the files."""
        told = (f"{row['network']}: {row['notes']}" for row in self.rows if row.get("notes"))
        return list(dict.fromkeys(told))

    @cached_property
    def means(self) -> list[Row]:
        """Each figure's mean and sample deviation (`_std`), over the networks and the seeds."""
        return statistics.means(self._finished)

    @cached_property
    def differences(self) -> list[Row]:
        """Each later policy less the first on the same networks, from `low` to `high` at 95%."""
        return statistics.differences(self._finished)

    def to_dict(self) -> dict[str, Any]:
        """Return the `--json` object."""
        return {
            "version": VERSION,
            "problem": self.cases[0].problem.name,
            "means": self.means,
            "differences": self.differences,
            "cases": self.rows,
        }

    def summary(self) -> str:
        """Return the main figures as a table, and then the paired differences, for people."""
        tables = [self._means_table()]
        if any(row["low"] is not None for row in self.differences):
            baseline = self.differences[0]["baseline"]
            title = (
                f"Less {baseline} on the same networks, with {statistics.CONFIDENCE:.0%} intervals:"
            )
            tables.append(f"{title}\n{self._differences_table()}")
        return "\n\n".join(tables)

    __repr__ = summary

    def _tables(self) -> Mapping[str, Callable[[], Columns]]:
        return {
            "means": lambda: columns_of(self.means),
            "differences": lambda: columns_of(self.differences),
            "cases": lambda: columns_of(self.rows),
        }

    @property
    def _finished(self) -> list[statistics.Finished]:
        return list(map(statistics.Finished, self.cases, self.outcomes))

    @property
    def _labels(self) -> list[str]:
        """The columns that tell the rows apart."""
        names = list(self.means[0])
        setting = [name for name in names[: names.index("cases")] if name != "policy"]
        varied = [name for name in setting if len({row[name] for row in self.means}) > 1]
        return [*varied, "policy"]

    @property
    def _headline(self) -> Sequence[str]:
        if "mean_delay" in self.means[0]:
            return _TRAFFIC_HEADLINE
        return self.cases[0].problem.headline

    def _means_table(self) -> str:
        wanted = [*self._headline, "pooled_p5_rate", "upper_bound", TIME]
        figures = [name for name in wanted if name in self.means[0]]
        labels = self._labels
        counts = ["cases", "failed"] if self.failed else ["cases"]
        rows = [
            _texts(row, [*labels, *counts])
            | {_HEADINGS.get(name, name): _spread(row, name) for name in figures}
            for row in self.means
        ]
        return text_table(rows, left=len(labels))

    def _differences_table(self) -> str:
        found = {row["figure"] for row in self.differences}
        blank = {_HEADINGS.get(name, name): "" for name in self._headline if name in found}
        labels = self._labels
        rows: dict[tuple[str, ...], dict[str, str]] = {}
        for row in self.differences:
            texts = _texts(row, labels)
            shown = rows.setdefault(tuple(texts.values()), texts | blank)
            if (figure := str(row["figure"])) in self._headline:
                shown[_HEADINGS.get(figure, figure)] = _lead(row)
        return text_table(list(rows.values()), left=len(labels))


def _texts(row: Row, names: Sequence[str]) -> dict[str, str]:
    return {name: "" if row.get(name) is None else str(row[name]) for name in names}


def _digits(figure: str) -> int:
    if figure.endswith("_rate"):
        return 3
    return 0 if figure in _COUNTS else 2


def _spread(row: Row, name: str) -> str:
    if row[name] is None:
        return ""
    if name == TIME:
        ms = 1e3 * row[name]
        return f"{ms:.{max(0, 2 - math.floor(math.log10(ms or 1)))}f}"
    text = f"{row[name]:.{_digits(name)}f}"
    if (deviation := row.get(f"{name}_std")) is not None:
        text += f" ± {deviation:.{_digits(name)}f}"
    return text


def _lead(row: Row) -> str:
    digits = _digits(row["figure"])
    text = f"{row['difference']:+z.{digits}f}"
    if row["high"] is not None:
        text += f" ± {row['high'] - row['difference']:.{digits}f}"
    return text
