"""The files that a run writes: checked before it starts, moved into place when it ends."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from thicksiam_rt.analysis import exports
from thicksiam_rt.analysis.ground import Ground
from thicksiam_rt.analysis.spool import Spool
from thicksiam_rt.analysis.steps import Step
from thicksiam_rt.io import video

if TYPE_CHECKING:
    from thicksiam_rt.analysis.report import Report

STANDARD_OUTPUT = Path("-")
KINDS = {
    ".csv": "csv",
    ".txt": "mot",
    ".geojson": "geojson",
    ".json": "geojson",
    ".html": "report",
    ".htm": "report",
    **dict.fromkeys(video.SUFFIXES, "video"),
}
PLAYBACK_FPS = 25.0


def kind_of(path: Path) -> str:
    kind = "csv" if path == STANDARD_OUTPUT else KINDS.get(path.suffix.lower())
    if kind is None:
        raise ValueError(
            f"cannot tell what to write to {path}: end its name in .csv, .txt (MOTChallenge), "
            ".geojson, .mp4 or .html"
        )
    return kind


def check_paths(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output of no known kind, one named twice, and one that is an input."""
    places: set[Path] = set()
    existing = {}
    for path in outputs:
        kind_of(path)
        if path.resolve() in places:
            raise ValueError(f"{path} is named twice as an output")
        places.add(path.resolve())
        if path.exists():
            existing[_identity(path)] = path
    for path in inputs if existing else ():
        if path.exists() and _identity(path) in existing:
            raise ValueError(f"{existing[_identity(path)]} is an input: choose another output name")


class Outputs:
    """Feeds each step to every writer. The files are complete once ``stack`` has closed."""

    def __init__(self, paths: list[Path], title: str, ground: Ground, stack: ExitStack) -> None:
        self._writers: list[Callable[[Step], object]] = []
        self._endings: list[Callable[[str | None], object]] = []
        self._title, self._ground, self._stack = title, ground, stack
        self._report: Report | None = None
        if any(kind_of(path) in ("geojson", "report") for path in paths):
            self._spool = stack.enter_context(closing(Spool(ground.has_speed)))
            self._writers.append(self._spool.add)
        for path in paths:
            if kind_of(path) == "video":
                self._open_video(path)
            elif path == STANDARD_OUTPUT:
                self._open_text("csv", sys.stdout)
            else:
                file = stack.enter_context(path.open("w", encoding="utf-8", newline=""))
                self._open_text(kind_of(path), file)

    def write(self, step: Step) -> None:
        for writer in self._writers:
            writer(step)

    def finish(self, warning: str | None) -> None:
        for ending in self._endings:
            ending(warning)

    def _open_text(self, kind: str, file: TextIO) -> None:
        if kind == "csv":
            file.write(exports.csv_header(self._ground))
            self._writers.append(lambda s: file.write("".join(exports.csv_rows(s, self._ground))))
        elif kind == "mot":
            self._writers.append(lambda step: file.write("".join(exports.mot_rows(step))))
        elif kind == "geojson":
            self._endings.append(lambda _: exports.write_geojson(file, self._spool))
        else:
            from thicksiam_rt.analysis.report import Report

            ground = self._ground
            report = self._report or Report(self._spool, self._title, ground.fps, ground.has_speed)
            if not self._report:
                self._report = report
                self._writers.append(report.add)
            self._endings.append(lambda warning: file.write(report.html(warning)))

    def _open_video(self, path: Path) -> None:
        from thicksiam_rt.analysis.annotate import Annotator

        annotate = Annotator()
        writer = video.VideoWriter(path, self._ground.fps or PLAYBACK_FPS)
        encoding = self._stack.enter_context(ExitStack())
        encoding.enter_context(writer)
        # First, so that the report is put together in the memory that the encoder gives back.
        self._endings.insert(0, lambda _: encoding.close())
        self._writers.append(lambda step: writer.write(annotate(step)))


def _identity(path: Path) -> tuple[int, int]:
    """The same for two names of one file, through links and on disks that ignore case."""
    status = path.stat()
    return status.st_dev, status.st_ino
