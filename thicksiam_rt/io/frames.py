"""Stream the frames of a video or of a folder of images."""

import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thicksiam_rt.io.images import list_images, read_image

Frame = NDArray[Any]

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".wmv")


class FrameError(ValueError):
    """A frame could not be read. The frames before it were good."""


@dataclass(frozen=True)
class FrameSource:
    """Frames ``start`` to ``end`` of a clip, counted from 1. Each iteration reads them anew."""

    path: Path
    start: int
    end: int | None
    fps: float | None
    """Frames a second, where the clip says."""
    count: int | None
    """How many frames lie from ``start`` to ``end``, where the clip says."""
    files: tuple[Path, ...] = ()
    """Every image of a folder, whatever ``start`` and ``end`` are; empty for a video."""
    step: int = 1
    """Above 1, the frames in between are passed over as cheaply as they can be."""

    def __iter__(self) -> Generator[Frame, None, None]:
        return self._read_images() if self.files else self._read_video()

    def _read_images(self) -> Generator[Frame, None, None]:
        for number in range(1, len(self.files) + 1)[self.start - 1 : self.end : self.step]:
            try:
                yield read_image(self.files[number - 1])
            except (ValueError, OSError) as error:
                raise FrameError(f"cannot read frame {number} of {self.path}: {error}") from error

    def _read_video(self) -> Generator[Frame, None, None]:
        import av

        number, first_time, reached = 0, None, 0
        with av.open(str(self.path.resolve()), metadata_errors="ignore") as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            try:
                for picture in container.decode(stream):
                    if picture.is_corrupt:
                        raise FrameError(f"frame {number + 1} of {self.path} is corrupt")
                    number += 1
                    if picture.time is not None and self.fps:
                        first_time = picture.time if first_time is None else first_time
                        reached = round((picture.time - first_time) * self.fps) + 1
                    if number >= self.start and (number - self.start) % self.step == 0:
                        yield _pixels(picture)
                    if number == self.end:
                        return
            except av.FFmpegError as error:
                raise FrameError(
                    f"cannot read frame {number + 1} of {self.path}: {error.strerror}"
                ) from error
            # Time counts as well as frames, since a whole clip may have dropped some.
            declared = _declared_count(container)
            if declared and max(number, reached) < declared - (0 if stream.frames else 1):
                raise FrameError(
                    f"{self.path} ends early: frame {number + 1} of {declared} is missing"
                )
        if number < self.start:
            raise FrameError(f"start is {self.start}, but {self.path} has {number} frames")


def open_frames(
    path: str | os.PathLike[str], start: int = 1, end: int | None = None
) -> FrameSource:
    """Open a video, a folder of frames, or a clip folder that holds its frames in ``img``.

    ``start`` and ``end`` count from 1, and both are included.
    """
    path = Path(path)
    if start < 1:
        raise ValueError(f"start counts from 1, got {start}")
    if end is not None and end < start:
        raise ValueError(f"end ({end}) is before start ({start})")
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    files: list[Path] = []
    if path.is_dir():
        files = list_images(frames_folder(path))
        if not files:
            raise ValueError(f"{path} holds no JPEG, PNG or TIFF frames")
    fps, total = (None, len(files)) if files else _probe(path)
    if total and start > total:
        raise ValueError(f"start is {start}, but {path} has {total} frames")
    count = min(total, end or total) - start + 1 if total else None
    return FrameSource(path, start, end, fps, count, tuple(files))


def frames_folder(path: Path) -> Path:
    """Benchmark clips keep their frames in ``img``, or in ``img1`` for MOTChallenge."""
    return next((path / name for name in ("img", "img1") if (path / name).is_dir()), path)


def _probe(path: Path) -> tuple[float | None, int | None]:
    import av

    try:
        with av.open(str(path.resolve()), metadata_errors="ignore") as container:
            # FFmpeg would show a text file as a video of its letters.
            if not container.streams.video or container.format.name == "tty":
                raise ValueError(f"{path} holds no video")
            rate = container.streams.video[0].average_rate
            return float(rate) if rate else None, _declared_count(container)
    except av.FFmpegError as error:
        raise ValueError(f"cannot open {path} as a video: {error.strerror}") from error


def _declared_count(container: Any) -> int | None:
    stream = container.streams.video[0]
    rate = stream.average_rate or 0
    if stream.duration and "mp4" in container.format.name:
        # A clip trimmed without re-encoding still counts the frames that were cut.
        timed = round(stream.duration * stream.time_base * rate)
        return int(timed if timed < stream.frames - 1 else stream.frames) or None
    if not stream.frames and container.duration and len(container.streams) == 1:
        return round(container.duration / 1e6 * rate) or None
    return int(stream.frames) or None


def _pixels(picture: Any) -> Frame:
    if picture.format.components[0].bits > 8:
        frame: Frame = picture.to_ndarray(format="rgb48le")[..., ::-1]
    else:
        frame = picture.to_ndarray(format="bgr24")
    # Upright, as players show it, since that is where users read their boxes.
    return np.rot90(frame, round(picture.rotation / 90))
