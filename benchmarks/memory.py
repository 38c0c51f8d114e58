"""Resident memory over a long life, for each target, and at the limits. Linux only.

python benchmarks/memory.py
"""

import itertools
import resource
import time
from pathlib import Path

import numpy as np

from thicksiam_rt import MultiTracker, Tracker, checks
from thicksiam_rt.timing import moving_targets


def megabytes(field: int = 1) -> float:
    """Resident memory, or with field 0 the address space."""
    return int(Path("/proc/self/statm").read_text().split()[field]) * resource.getpagesize() / 1e6


def long_life() -> None:
    frames, (box,) = moving_targets(1)
    tracker, seen = Tracker(device="cpu", threads=1), 0
    tracker.init(frames[0], box)
    for count, frame in enumerate(itertools.islice(itertools.cycle(frames), 1, 1_000_001), 1):
        seen += tracker.update(frame).ok
        if count in (1000, 100_000, 1_000_000):
            print(f"{count} updates: {megabytes():.1f} MB, target seen in {seen}", flush=True)
    for count in range(1, 10_001):
        tracker = Tracker(device="cpu", threads=1)
        tracker.init(frames[0], box)
        tracker.update(frames[1])
        if count in (100, 10_000):
            print(f"{count} trackers made and dropped: {megabytes():.1f} MB", flush=True)


def many_targets() -> None:
    frames, boxes = moving_targets(10_000)
    many, before = MultiTracker(device="cpu", threads=1), megabytes()
    for count, box in enumerate(boxes, 1):
        many.add(frames[0], box)
        if count in (100, 1000, 10_000):
            many.update(frames[0])
            grown = megabytes() - before
            print(
                f"{count} targets: +{grown:.1f} MB, {1e3 * grown / count:.1f} kB each", flush=True
            )


def past_the_limits() -> None:
    """With 200 MB of address space to spare."""
    tracker, frame = Tracker(device="cpu"), np.zeros((64, 64), np.uint8)
    cap = int(1e6 * (megabytes(0) + 200))
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    for attempt in (
        lambda: tracker.init(np.broadcast_to(frame[0, 0], (10**6, 10**6)), (1, 1, 5, 5)),
        lambda: tracker.init(frame, (0, 0, 1e9, 1e9)),
        lambda: checks.check_target_count(10**9),
    ):
        start = time.perf_counter()
        try:
            attempt()
        except ValueError as error:
            print(f"refused in {1e6 * (time.perf_counter() - start):.0f} µs: {error}")
        else:
            raise SystemExit("a call past the limits was accepted")


if __name__ == "__main__":
    long_life()
    many_targets()
    past_the_limits()
