"""Track one clip and write its results."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from thicksiam_rt.analysis.ground import Ground
from thicksiam_rt.analysis.options import Options, PathName, as_paths
from thicksiam_rt.analysis.outputs import STANDARD_OUTPUT, Outputs, check_paths, kind_of
from thicksiam_rt.analysis.steps import follow_frames
from thicksiam_rt.io.atomic import replacing
from thicksiam_rt.io.frames import FrameError, open_frames

INSTALL_GEO = 'pip install "thicksiam-rt[geo]"'


@dataclass(frozen=True)
class Summary:
    frames: int
    targets: int
    lost: int
    """How many targets were lost on the last frame."""
    files: tuple[Path, ...]
    notes: tuple[str, ...]
    """What was left out of the results, and how to get it."""


def track_clip(
    source: PathName,
    outputs: PathName | Iterable[PathName],
    options: Options,
    progress: Callable[[int, int | None], object] | None = None,
) -> Summary:
    """Follow targets through a video or a folder of frames, and write each of ``outputs``.

    A file's suffix says what goes in it: ``.csv``, ``.txt`` (MOTChallenge), ``.geojson``,
    ``.mp4`` (annotated video) or ``.html`` (report). ``progress`` is called with the frames done
    and their total. A bad frame raises `FrameError` after the tracks so far have been saved.
    """
    paths = as_paths(outputs)
    frames = open_frames(source, options.start, options.end)
    check_paths(paths, chain([frames.path], frames.files, options.files()))
    ground = Ground(frames, options)
    notes = _check_ground(ground, paths, frames.path, options)
    with ExitStack() as staging, closing(follow_frames(frames, ground, options)) as steps:
        # A bad box, model or first frame fails here, before anything is written.
        first = next(steps)
        drafts = {p: staging.enter_context(replacing(p)) for p in paths if p != STANDARD_OUTPUT}
        done, targets = 0, 0
        stop: FrameError | KeyboardInterrupt | None = None
        with ExitStack() as writing:
            title = frames.path.resolve().name
            writers = Outputs([drafts.get(path, path) for path in paths], title, ground, writing)
            try:
                for step in chain([first], steps):
                    writers.write(step)
                    done, targets = done + 1, max(targets, max(step.results, default=0))
                    if progress:
                        progress(done, frames.count)
            except (FrameError, KeyboardInterrupt) as error:
                if not done:
                    raise
                stop = error
            reason = (str(stop) or "interrupted") if stop else None
            writers.finish(reason)
        if stop:
            kept = ", ".join(str(_keep(draft, path)) for path, draft in drafts.items())
            where = (
                f"; the tracks up to frame {first.number + done - 1} are in {kept}" if kept else ""
            )
            raise type(stop)(f"{reason}{where}") from stop
    lost = sum(result.state == "lost" for result in step.results.values())
    return Summary(done, targets, lost, tuple(drafts), notes)


def _check_ground(
    ground: Ground, paths: list[Path], source: Path, options: Options
) -> tuple[str, ...]:
    lacks_rasterio = ground.geotiff and not find_spec("rasterio")
    if not ground.located and any(kind_of(path) == "geojson" for path in paths):
        if lacks_rasterio:
            raise ValueError(f"GeoJSON needs rasterio: {INSTALL_GEO}")
        raise ValueError(
            f"GeoJSON holds longitudes and latitudes, and {source} has no georeferenced GeoTIFF "
            "frames: write .csv instead"
        )
    notes = {
        f"the frames are georeferenced; for WGS84 positions, {INSTALL_GEO}": lacks_rasterio,
        "for speeds, give --fps": ground.located and not ground.fps,
        "--gsd was not used: the frames are georeferenced": ground.located and options.gsd,
    }
    return tuple(note for note, applies in notes.items() if applies)


def _keep(draft: Path, path: Path) -> Path:
    """Save an unfinished result, but never over a file that may be a finished one."""
    number, free = 0, path
    while free.is_file():
        number += 1
        free = path.with_stem(f"{path.stem}.partial{number if number > 1 else ''}")
    if draft != path:
        draft.replace(free.resolve())
    return free
