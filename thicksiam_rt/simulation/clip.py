"""Write a scene as an OTB-style clip."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from thicksiam_rt.simulation.scene import Scene

MAX_PIXELS = 10**9  # about 1.5 GB of PNG files


def save_clip(scene: Scene, folder: str | os.PathLike[str]) -> None:
    """Write ``img/0001.png...``, ``groundtruth_rect.txt`` and ``truth.csv`` to a new folder.

    A folder that holds anything is refused, and a failure leaves no part of a clip behind.
    """
    folder, (width, height) = Path(folder), scene.size
    # Frames grow with the target's path, so a clip's bytes grow as the cube of its length.
    if len(scene) * width * height > MAX_PIXELS:
        raise ValueError(
            f"{len(scene)} frames of {width}x{height} are over the limit of {MAX_PIXELS:,} pixels "
            "for a saved clip: ask for fewer frames"
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} is in use: give a new or empty folder for the clip")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
        partial = Path(name)
        (partial / "img").mkdir()
        for number, frame in enumerate(scene, 1):
            # cv2.imwrite cannot open every non-ASCII path, and hides the reason for a failure.
            (partial / "img" / f"{number:04}.png").write_bytes(cv2.imencode(".png", frame)[1].data)
        np.savetxt(partial / "groundtruth_rect.txt", scene.truth, "%.3f", ",")
        steps = np.arange(len(scene))
        table = np.c_[steps + 1, steps / scene.fps, scene.boxes, scene.angles, scene.visible]
        header = "frame,seconds,x,y,w,h,angle,visible"
        np.savetxt(partial / "truth.csv", table, "%d" + ",%.3f" * 7, header=header, comments="")
        for item in list(partial.iterdir()):
            item.rename(folder / item.name)
