"""Make frames of any depth, and targets of any size, fit to look at."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thicksiam_rt.io.frames import Frame
from thicksiam_rt.result import Result

Picture = NDArray[Any]

# Bright against both desert and water, as BGR.
COLOURS = [
    (64, 220, 255),
    (255, 200, 40),
    (110, 255, 110),
    (255, 120, 255),
    (40, 150, 255),
    (220, 255, 90),
    (130, 110, 255),
    (255, 160, 170),
]


class Stretch:
    """Maps frames to 8-bit BGR. The first frame with any contrast sets the levels for all."""

    def __init__(self) -> None:
        self._levels: tuple[float, float] | None = None

    def __call__(self, frame: Frame) -> Picture:
        if frame.dtype != np.uint8:
            self._levels = self._levels or _levels(frame)
            low, high = self._levels or (0.0, 1.0)
            scaled = np.subtract(frame, low, dtype=np.float32) * np.float32(255 / (high - low))
            frame = np.nan_to_num(scaled, copy=False).clip(0, 255).astype(np.uint8)
        frame = np.ascontiguousarray(frame)
        return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame


def colour(target: int) -> tuple[int, int, int]:
    return COLOURS[(target - 1) % len(COLOURS)]


def magnify(picture: Picture, target: int, result: Result, side: int) -> Picture:
    """A square close-up of a target, with its box drawn just clear of it."""
    (x, y), (w, h) = result.centre, result.box[2:]
    zoom = side / max(32.0, 2.2 * max(w, h))
    # OpenCV puts a pixel's centre on whole numbers, half a pixel before ours.
    left, top = ((side - 1) / 2 - zoom * (centre - 0.5) for centre in (x, y))
    matrix = np.array([[zoom, 0, left], [0, zoom, top]])
    close_up = cv2.warpAffine(picture, matrix, (side, side), flags=cv2.INTER_CUBIC)
    if result.state != "lost":
        corners = (np.array(result.corners) - (x, y)) * zoom
        draw_line(close_up, corners + 2 * np.sign(corners) + side / 2, target, result.ok, True)
    return close_up


def draw_line(picture: Picture, points: Any, target: int, seen: bool, closed: bool) -> None:
    """A smooth line in the target's colour, or in white while the target is not seen."""
    sixteenths = np.round((np.asarray(points) - 0.5) * 16).astype(np.int32)
    shade = colour(target) if seen else (255, 255, 255)
    cv2.polylines(picture, [sixteenths], closed, shade, 1, cv2.LINE_AA, shift=4)


def _levels(frame: Frame) -> tuple[float, float] | None:
    stride = max(1, min(frame.shape[:2]) // 256)
    values = frame[::stride, ::stride]
    # Zero usually fills the corners of a map-projected frame.
    values = values[np.isfinite(values) & (values != 0)]
    if not values.size:
        return None
    low, high = np.percentile(values, (0.1, 99.9))
    if low == high:
        low, high = min(values.min(), 0), max(values.max(), 0)
    # The margin leaves room for targets brighter or darker than all the ground.
    margin = 0.1 * (float(high) - float(low))
    return float(low) - margin, float(high) + margin
