"""What `thicksiam track` costs beyond decoding, and whether its memory grows with the clip.

    python benchmarks/workflow.py ../shared/data/clips/city/video.mp4 --box 559,414,8,5 --start 6

Linux only, for the memory figure.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from thicksiam_rt.analysis import Options, track_clip
from thicksiam_rt.cli.track import parse_box
from thicksiam_rt.io.frames import open_frames
from thicksiam_rt.io.video import VideoWriter


def compare_with_decoding(video: Path, options: Options, folder: Path, repeats: int) -> None:
    def opencv() -> Iterator[object]:
        capture = cv2.VideoCapture(str(video))
        return iter(lambda: capture.read()[0], False)

    runs: dict[str, Callable[[], object]] = {
        "track": lambda: track_clip(video, folder / "t.csv", options),
        "decode with PyAV": lambda: sum(1 for _ in open_frames(video)),
        "decode with OpenCV": lambda: sum(1 for _ in opencv()),
    }
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(1 + repeats):
        for name, run in runs.items():
            began = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - began)
    # The first round pays for start-up.
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:20} {median:6.2f} s   track takes {medians['track'] / median:.2f}x")


def compare_memory(video: Path, folder: Path) -> None:
    """The middle of the scene, played forwards and backwards so that its traffic never jumps."""
    source = open_frames(video, end=200)
    frames = [frame[384:896, 256:768].copy() for frame in source]
    for times in (1, 10):
        clip = folder / f"clip{times}.mp4"
        with VideoWriter(clip, source.fps or 10) as writer:
            for turn in range(times):
                for frame in frames[:: (-1) ** turn]:
                    writer.write(frame)
        # Forked from a small process, since a child starts with its parent's peak.
        launch = (
            "import os,sys;print(os.wait4(os.spawnv(os.P_NOWAIT,sys.argv[1],sys.argv[1:]),0)[2][2])"
        )
        command = [sys.executable, "-c", "from thicksiam_rt.cli.main import main; main()"]
        command += ["track", str(clip), "--auto", "--out", "t.csv"]
        command += ["--video", "t.mp4", "--report", "t.html"]
        peak = int(subprocess.check_output([sys.executable, "-c", launch, *command], cwd=folder))
        page = (folder / "t.html").stat().st_size
        (folder / "t.html").unlink()
        print(
            f"{times * len(frames):5} frames: peak {peak / 1024:.0f} MB, report {page / 1e6:.1f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--box", type=parse_box, required=True)
    parser.add_argument("--start", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    options = Options(boxes=[arguments.box], start=arguments.start)
    with tempfile.TemporaryDirectory() as folder:
        compare_with_decoding(arguments.video, options, Path(folder), arguments.repeats)
        compare_memory(arguments.video, Path(folder))


if __name__ == "__main__":
    main()
