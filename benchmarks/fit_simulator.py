"""Measure the constants in thicksiam_rt/simulation/fitted.py, and check the simulator against them.

python benchmarks/fit_simulator.py ../shared/data
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from thicksiam_rt.io.frames import open_frames
from thicksiam_rt.io.tables import read_boxes, read_tracks
from thicksiam_rt.simulation import simulate
from thicksiam_rt.simulation.drawing import Array
from thicksiam_rt.simulation.fitted import PERCENTILES

SECOND = 25  # frames; labels jitter too much to be differenced frame by frame


def motion(tracks: list[Array]) -> dict[str, list[float]]:
    """Length (px), speed (px a frame) and sharpest turn (degrees a frame) of each track."""
    found: dict[str, list[float]] = {"LENGTH": [], "SPEED": [], "TURN_RATE": []}
    for boxes in tracks:
        centres = (boxes[:, :2] + boxes[:, 2:] / 2)[::SECOND] @ (1, 1j)
        steps = np.diff(centres) / SECOND
        found["LENGTH"].append(np.nanmedian(boxes[:, 2:].max(1)))
        found["SPEED"].append(np.nanmedian(np.abs(steps)))
        moving = (np.abs(steps[1:]) > 0.1) & (np.abs(steps[:-1]) > 0.1)
        if moving.any():
            turns = np.angle(steps[1:][moving] / steps[:-1][moving], deg=True)
            found["TURN_RATE"].append(np.abs(turns).max() / SECOND)
    return found


def contrast(grey: Array, numbers: Array, boxes: Array) -> float:
    """How far a mover's brightest pixel rises above the empty ground, in grey levels."""
    rises = []
    for number, box in zip(numbers[::10], boxes[::10], strict=True):
        x, y, w, h = box.round().clip(0).astype(int)
        patch = grey[:, y : y + h, x : x + w]
        rises.append((patch[number - 1] - np.median(patch[::5], axis=0)).max())
    return float(np.median(rises))


def blur(frame: Array) -> float:
    """The sigma of the sharper edges, from how much a known further blur flattens them."""

    def slope(sigma: float) -> Array:
        smooth = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), sigma)
        return np.asarray(np.hypot(*np.gradient(smooth)))

    fine, coarse = slope(0.5), slope(1.2)
    edges = (fine > np.percentile(fine, 97)) & (fine == cv2.dilate(fine, np.ones((3, 3))))
    # A step's slope goes as 1 / sqrt(own ** 2 + added ** 2).
    ratio = np.median(fine[edges] / coarse[edges]) ** 2
    return float(np.sqrt((1.2**2 - ratio * 0.5**2) / (ratio - 1)))


def noise(grey: Array, lag: int) -> float:
    """Spread of a pixel over ``lag`` frames, where the ground is flat and nothing passes."""
    slope = np.hypot(*np.gradient(cv2.GaussianBlur(grey[0].astype(np.float32), (0, 0), 1)))
    change = (grey[lag:100].astype(np.float32) - grey[: 100 - lag])[:, slope < np.median(slope)]
    return float(np.sqrt(np.mean(change[np.abs(change) < 12] ** 2) / 2))


def imaging(frames: list[Array], tracks: list[tuple[Array, Array]]) -> dict[str, list[float]]:
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames])
    return {
        "CONTRAST": [contrast(grey, *track) for track in tracks],
        "EDGE_SIGMA": [blur(frame) for frame in grey[::50]],
        "NOISE_OVER_1_FRAME": [noise(grey, 1)],
        "NOISE_OVER_8_FRAMES": [noise(grey, 8)],
    }


def measure_real(data: Path) -> dict[str, list[float]]:
    bridges = data / "clips" / "bridges"
    tracks = [read_boxes(path) for path in sorted((data / "trajectories").glob("*.txt"))]
    movers = list(read_tracks(bridges / "movers.txt").values())
    return motion(tracks) | imaging(list(open_frames(bridges / "img")), movers)


def measure_simulated(seeds: int) -> dict[str, list[float]]:
    scenes = [simulate("car", "plain", seed) for seed in range(seeds)]
    found = motion([scene.boxes for scene in scenes])
    for scene in scenes:
        track = np.arange(len(scene)) + 1, scene.boxes
        for name, values in imaging(list(scene), [track]).items():
            found.setdefault(name, []).extend(values)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with trajectories/ and clips/bridges/")
    parser.add_argument("--seeds", type=int, default=40, help="simulated cars to compare with")
    options = parser.parse_args()
    real, simulated = measure_real(options.data), measure_simulated(options.seeds)
    print(f"Percentiles {PERCENTILES}")
    for name in real:
        for source, found in (("real", real), ("simulated", simulated)):
            print(f"{name:20}{source:10}", np.percentile(found[name], PERCENTILES).round(2))


if __name__ == "__main__":
    main()
