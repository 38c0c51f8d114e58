"""The state of every target, as arrays with one row each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from thicksiam_rt import _core
from thicksiam_rt.result import Result, State

States = NDArray[np.float64]
_STATE_NAMES: tuple[State, ...] = ("tracking", "occluded", "lost")


def _to_result(report: list[float]) -> Result:
    """From the leading columns of a state, which `Report` in cpp_ext/target.h lays out."""
    x, y, w, h, score, state, vx, vy, angle, length, width = report
    return Result((x, y, w, h), score, _STATE_NAMES[int(state)], (vx, vy), angle, (length, width))


class Targets:
    """The first `len(ids)` rows of each array are in use; the rest is room to grow."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self.rows: dict[int, int] = {}
        self.arrays: dict[str, NDArray[Any]] = {}

    def append(self, target: int, **values: NDArray[Any]) -> None:
        """Add one row to each named array."""
        row = len(self.ids)
        for name, value in values.items():
            array = self.arrays.get(name, value[:0])
            if row == len(array):
                grown = np.empty((2 * row or 1, *value.shape[1:]), value.dtype)
                grown[:row] = array
                array = self.arrays[name] = grown
            array[row] = value[0]
        self.rows[target] = row
        self.ids.append(target)

    def _row_of(self, target: int) -> int:
        if target not in self.rows:
            raise KeyError(f"no target has the id {target!r}")
        return self.rows[target]

    def remove(self, target: int) -> None:
        row, last = self._row_of(target), len(self.ids) - 1
        for array in self.arrays.values():
            array[row] = array[last]
        self.ids[row] = self.ids[last]
        self.rows[self.ids[row]] = row
        del self.rows[target], self.ids[last]

    def result(self, target: int) -> Result:
        row = self._row_of(target)
        return _to_result(self.arrays["states"][row, : _core.REPORT_COLUMNS].tolist())

    def results(self) -> dict[int, Result]:
        """In the order in which the targets were added."""
        if not self.ids:
            return {}
        reports = self.arrays["states"][: len(self.ids), : _core.REPORT_COLUMNS].tolist()
        return {target: _to_result(reports[row]) for target, row in self.rows.items()}

    def save(self) -> dict[str, Any]:
        arrays = {name: array[: len(self.ids)].copy() for name, array in self.arrays.items()}
        return {"rows": dict(self.rows), "arrays": arrays}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Targets":
        targets = cls()
        targets.rows = dict(saved["rows"])
        targets.ids = sorted(targets.rows, key=targets.rows.__getitem__)
        # Copied, since joblib and Dask hand workers read-only arrays.
        targets.arrays = {name: np.array(array) for name, array in saved["arrays"].items()}
        return targets
