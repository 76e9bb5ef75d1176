"""Linear and integer programs, solved reproducibly by HiGHS."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavefair.core.lists import Lists
from wavefair.core.threads import interruptibly
from wavefair.core.types import Bools, Floats


class Solution(NamedTuple):
    values: Floats | None
    """The best point found, if any."""
    bound: float
    """No point is worth more than this."""
    prices: Floats
    """For a linear program, each row's dual value."""


class Program:
    """Maximises ``gain @ x`` over a box, under rows that are added as they become known."""

    def __init__(
        self,
        gain: Floats,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        whole: Bools | bool = False,
        max_nodes: int | None = None,
        **options: str | float,
    ) -> None:
        import highspy

        self._highs: Any = highspy.Highs()
        self._columns = np.arange(len(gain), dtype=np.int32)
        options |= {"output_flag": False, "threads": 1, "random_seed": 0, "mip_rel_gap": 0.0}
        if max_nodes is not None:
            options["mip_max_nodes"] = max_nodes
        for name, value in options.items():
            self._highs.setOptionValue(name, value)
        self._highs.addVars(len(gain), _filled(lower, len(gain)), _filled(upper, len(gain)))
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self.set_gain(gain)
        self._is_integer = bool(np.any(whole))
        if self._is_integer:
            abandoned = threading.Event()
            self._is_abandoned = abandoned
            self._highs.cbMipInterrupt += lambda event: event.interrupt(abandoned.is_set())
            kinds = np.full(len(gain), whole, np.uint8)
            self._highs.changeColsIntegrality(len(gain), self._columns, kinds)

    @property
    def pivots(self) -> int:
        """The simplex steps of the last solve."""
        return self._highs.getInfo().simplex_iteration_count

    def set_gain(self, gain: Floats) -> None:
        self._highs.changeColsCost(len(gain), self._columns, _filled(gain, len(gain)))

    def add_rows(self, rows: Lists, at_most: ArrayLike, coefficients: ArrayLike = 1.0) -> None:
        count = len(rows.start) - 1
        entries = len(rows.items)
        self._highs.addRows(
            count,
            _filled(-np.inf, count),
            _filled(at_most, count),
            entries,
            rows.start[:-1],
            rows.items,
            _filled(coefficients, entries),
        )

    def add_columns(self, columns: Lists, gain: Floats, coefficients: ArrayLike) -> None:
        """Add variables of at least 0, each with the rows that it stands in."""
        count = len(gain)
        entries = len(columns.items)
        self._highs.addCols(
            count,
            gain,
            _filled(0, count),
            _filled(np.inf, count),
            entries,
            columns.start[:-1],
            columns.items,
            _filled(coefficients, entries),
        )

    def solve(self, start: ArrayLike | None = None) -> Solution:
        import highspy

        highs = self._highs
        if start is not None:
            highs.setSolution(len(self._columns), self._columns, _filled(start, len(self._columns)))
        if not self._is_integer:
            self._run()
        else:
            try:
                interruptibly(self._run)
            except KeyboardInterrupt:
                self._is_abandoned.set()
                raise
        info = highs.getInfo()
        solution = highs.getSolution()
        has_point = info.primal_solution_status == highspy.kSolutionStatusFeasible
        bound = info.mip_dual_bound if self._is_integer else info.objective_function_value
        return Solution(
            np.array(solution.col_value) if has_point else None,
            bound if has_point else np.inf,
            np.maximum(solution.row_dual, 0),
        )

    def _run(self) -> None:
        import highspy

        # HiGHS keeps one thread pool, and the caller may size it otherwise before or after us.
        if self._highs.run() == highspy.HighsStatus.kError:
            self._highs.resetGlobalScheduler(True)
            self._highs.run()
        self._highs.resetGlobalScheduler(True)


def _filled(values: ArrayLike, count: int) -> NDArray[np.float64]:
    return np.full(count, values, np.float64)
