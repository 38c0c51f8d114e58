"""Run the tracker over a clip, a frame at a time."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from thicksiam_rt.analysis.ground import Fix, Ground
from thicksiam_rt.analysis.options import Options, PathName
from thicksiam_rt.io.frames import Frame, FrameSource, open_frames
from thicksiam_rt.result import Point, Result

if TYPE_CHECKING:
    from thicksiam_rt.analysis.auto import Spotter


@dataclass(frozen=True)
class Step:
    """One frame, and every target on it."""

    number: int
    """The frame's number in the whole clip, from 1."""
    frame: Frame
    results: dict[int, Result]
    fixes: dict[int, Fix]
    """Each target's speed and place on the ground, as far as they can be known."""
    drift: Point
    """How far the ground has moved in the image since the first frame."""

    def steady_centre(self, target: int) -> Point:
        """Where a target is, in the pixels of the first frame."""
        x, y = self.results[target].centre
        return x - self.drift[0], y - self.drift[1]


def follow(source: PathName, options: Options) -> Generator[Step, None, None]:
    """Yield a `Step` for each frame of a video or a folder of frames."""
    frames = open_frames(source, options.start, options.end)
    return follow_frames(frames, Ground(frames, options), options)


def follow_frames(
    frames: FrameSource, ground: Ground, options: Options
) -> Generator[Step, None, None]:
    from thicksiam_rt import MultiTracker

    boxes = options.start_boxes()
    tracker = MultiTracker(
        model=options.model, device=options.device, threads=options.threads, fps=ground.fps
    )
    spotter: Spotter | None = None
    drift = (0.0, 0.0)
    for number, frame in enumerate(frames, frames.start):
        if number == frames.start:
            chosen = [tracker.add(frame, box) for box in boxes]
            results = {target: tracker.result(target) for target in chosen}
            if options.auto:
                from thicksiam_rt.analysis import auto

                spotter = auto.Spotter(frames, ground.fps, tracker, chosen)
        else:
            results = tracker.update(frame)
            drift = drift[0] + tracker.camera_shift[0], drift[1] + tracker.camera_shift[1]
        if spotter:
            results = spotter.revise(number, frame, drift)
        ground.move_to(number, drift)
        yield Step(number, frame, results, ground.fixes(results), drift)
