"""Sub-pixel shapes and noise textures. A pixel's centre is at (0.5, 0.5)."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Colour = Sequence[float] | Array
Rng = np.random.Generator

_FRACTION_BITS = 4
_UNIT_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def _fixed_point(points: ArrayLike) -> Array:
    return np.asarray(((np.asarray(points) - 0.5) * 2**_FRACTION_BITS).round(), np.int32)


def fill(image: Array, polygons: ArrayLike, colour: Colour) -> None:
    """Fill one polygon (points x 2) or several that do not overlap (polygons x points x 2)."""
    points = _fixed_point(polygons)
    shapes = [points] if points.ndim == 2 else list(points)
    cv2.fillPoly(image, shapes, np.asarray(colour, float).tolist(), cv2.LINE_AA, _FRACTION_BITS)


def stroke(image: Array, lines: ArrayLike, colour: Colour, width: float = 1) -> None:
    """Draw one line (points x 2) or several (lines x points x 2)."""
    points = _fixed_point(lines)
    shapes = [points] if points.ndim == 2 else list(points)
    ink = np.asarray(colour, float).tolist()
    cv2.polylines(image, shapes, False, ink, max(1, round(width)), cv2.LINE_AA, _FRACTION_BITS)


def rotation(radians: float) -> Array:
    """The matrix that turns row vectors clockwise on the screen: ``points @ rotation(a)``."""
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([(cos, sin), (-sin, cos)])


def rectangles(centres: ArrayLike, sizes: ArrayLike, radians: float = 0.0) -> Array:
    """Corners (... x 4 x 2) of rectangles that share an angle."""
    corners = (np.asarray(sizes)[..., None, :] * _UNIT_SQUARE) @ rotation(radians)
    return np.asarray(corners + np.asarray(centres)[..., None, :])


def beside(line: Array, distance: ArrayLike) -> Array:
    """The curve that runs ``distance`` to the right of a line."""
    tangent = np.gradient(line, axis=0)
    normal = tangent[:, ::-1] * (-1, 1) / np.linalg.norm(tangent, axis=1, keepdims=True)
    return np.asarray(line + normal * np.asarray(distance)[..., None])


def smooth_noise(rng: Rng, height: int, width: int, grain: float, octaves: int = 4) -> Array:
    """Cloud-like float32 noise of about unit spread, whose largest features are ``grain`` px."""
    total = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        cell = max(grain / 2**octave, 1)
        shape = int(height / cell) + 2, int(width / cell) + 2
        total = np.asarray(cv2.resize(total, shape[::-1], interpolation=cv2.INTER_CUBIC))
        total += rng.standard_normal(shape, np.float32) * np.float32(0.9 * 0.65**octave)
    return cv2.resize(total, (width, height), interpolation=cv2.INTER_LINEAR)


def vary(rng: Rng, palette: Sequence[Colour], spread: float = 0.12) -> Array:
    """One colour of a palette, a little lighter or darker and a little tinted."""
    colour = np.asarray(palette[int(rng.integers(len(palette)))], np.float64)
    return np.asarray((colour * rng.normal(1, spread) + rng.normal(0, 2, 3)).clip(4, 255))
