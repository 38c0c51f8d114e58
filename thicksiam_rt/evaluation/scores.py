"""Turn runs into the figures that papers quote."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from thicksiam_rt.evaluation import metrics
from thicksiam_rt.evaluation.clips import Track
from thicksiam_rt.evaluation.runs import Run
from thicksiam_rt.io.tables import Floats


@dataclass(frozen=True, eq=False)
class Scores:
    tracks: int
    runs: int
    success_curve: Floats
    precision_curve: Floats

    @property
    def success(self) -> float:
        return float(self.success_curve.mean())

    @property
    def precision_5(self) -> float:
        return float(self.precision_curve[5])

    @property
    def precision_20(self) -> float:
        return float(self.precision_curve[20])

    def as_dict(self) -> dict[str, float]:
        return {
            "success": self.success,
            "precision_5": self.precision_5,
            "precision_20": self.precision_20,
            "precision_0_to_30": float(self.precision_curve[:31].mean()),
            "tracks": self.tracks,
            "runs": self.runs,
        }


def score(runs: Iterable[Run]) -> Scores:
    """Average over each run's labelled frames, then over a track's runs, then over tracks."""
    tracks = _group(runs, lambda run: [str(id(run.track))]).values()
    if not tracks:
        raise ValueError("there is no labelled track to score")

    def mean(curve: Callable[[Run], Floats]) -> Floats:
        means = [np.mean([curve(run) for run in track], axis=0) for track in tracks]
        return np.asarray(np.mean(means, axis=0))

    return Scores(
        len(tracks),
        sum(map(len, tracks)),
        mean(lambda run: metrics.success_curve(run.overlaps)),
        mean(lambda run: metrics.precision_curve(run.errors)),
    )


GROUPINGS: dict[str, Callable[[Track], Iterable[str]]] = {
    "class": lambda track: [track.category] if track.category else [],
    "attribute": lambda track: track.attributes,
    "track": lambda track: [track.name],
}


def score_by(runs: Iterable[Run], grouping: str) -> dict[str, Scores]:
    """Scores for each "class", "attribute" or "track"."""
    groups = _group(runs, lambda run: GROUPINGS[grouping](run.track))
    return {
        name: score(groups[name]) for name in (groups if grouping == "track" else sorted(groups))
    }


def ok_shares(runs: Iterable[Run], gone_for: int = 10) -> tuple[float, float]:
    """How often `ok` is true where the target shows, and once it has been absent for a while.

    The second counts from the `gone_for`-th absent frame on, and is NaN if there is none.
    """
    visible: list[bool] = []
    gone: list[bool] = []
    for run in runs:
        shows, steps = ~np.isnan(run.truth[:, 0]), np.arange(len(run.frames))
        absent_for = steps - np.maximum.accumulate(np.where(shows, steps, 0))
        visible += run.ok[1:][shows[1:]].tolist()
        gone += run.ok[absent_for >= gone_for].tolist()
    return float(np.mean(visible or np.nan)), float(np.mean(gone or np.nan))


def _group(runs: Iterable[Run], names: Callable[[Run], Iterable[str]]) -> dict[str, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        for name in names(run):
            groups[name].append(run)
    return groups
