"""Time a tracker on this machine, on a synthetic scene that needs only NumPy."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thicksiam_rt.checks import Frame
from thicksiam_rt.multi_tracker import MultiTracker
from thicksiam_rt.result import Box

_LAP_FRAMES = 48
_LAP_RADIUS = 0.6  # in target lengths; a 6 px car then moves half a pixel a frame
_WIDEST_GRID = 1024  # px; more targets than it has cells share them


@dataclass(frozen=True)
class Timing:
    targets: int
    median_ms: float
    p99_ms: float
    mean_ms: float
    tracking_share: float
    """Of all results. A tracker that has lost its targets does other work than one that has not."""

    @property
    def targets_per_second(self) -> float:
        return self.targets * 1e3 / self.mean_ms


def moving_targets(count: int, length: float = 6) -> tuple[list[Frame], list[Box]]:
    """One lap of bright targets that circle over still ground, and their first boxes."""
    rng = np.random.default_rng(0)
    cell = math.ceil(4 * length + 8)
    cells = min(math.ceil(math.sqrt(count)), max(_WIDEST_GRID // cell, 1))
    margin = 96
    side = cells * cell + 2 * margin
    noise = rng.standard_normal((side + 4, side + 4), np.float32)
    rows = np.add.reduce([noise[i : i + side] for i in range(4)])
    ground = 80 + 2 * np.add.reduce([rows[:, i : i + side] for i in range(4)])
    axis = np.arange(cell, dtype=np.float32) + 0.5 - cell / 2
    frames = []
    for angle in np.linspace(0, 2 * np.pi, _LAP_FRAMES, endpoint=False).tolist():
        x, y = (axis - _LAP_RADIUS * length * turn(angle) for turn in (math.cos, math.sin))
        along = np.clip((length / 2 - abs(x)) / 2 + 0.5, 0, 1)
        across = np.clip((length / 3 - abs(y)) / 2 + 0.5, 0, 1)
        grey = ground.copy()
        grey[margin:-margin, margin:-margin] += np.tile(
            140 * np.outer(across, along), (cells, cells)
        )
        frames.append(grey.clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2))
    left, top = margin + cell / 2 + (_LAP_RADIUS - 0.5) * length, margin + cell / 2 - length / 3
    places = itertools.islice(itertools.cycle(itertools.product(range(cells), repeat=2)), count)
    return frames, [(left + i * cell, top + j * cell, length, length * 2 / 3) for j, i in places]


def time_updates(
    tracker: MultiTracker,
    frames: Sequence[Frame],
    boxes: Sequence[Box],
    updates: int,
    warm_up: int = 12,
) -> Timing:
    """Add the boxes to the tracker, and time `updates` calls as the frames repeat."""
    for box in boxes:
        tracker.add(frames[0], box)
    seconds, tracking = [], 0
    for frame in itertools.islice(itertools.cycle(frames), 1, 1 + warm_up + updates):
        start = time.perf_counter()
        results = tracker.update(frame)
        seconds.append(time.perf_counter() - start)
        tracking += sum(result.ok for result in results.values())
    ms = 1e3 * np.array(seconds[warm_up:])
    median, p99 = np.percentile(ms, (50, 99)).tolist()
    return Timing(len(boxes), median, p99, float(ms.mean()), tracking / len(boxes) / len(seconds))
