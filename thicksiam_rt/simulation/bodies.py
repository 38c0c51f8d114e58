"""Routes over the ground, and the vehicles that move along them. Points are ``x + yj``."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from thicksiam_rt.simulation import fitted
from thicksiam_rt.simulation.drawing import Array

# Ground is drawn with soft edges before it is blurred; vehicles get the same softness here.
_BLUR = math.hypot(fitted.BLUR, 0.3)
_TRAIN_PIECES = 10
_SAMPLES = 600
_GREY = (0.114, 0.587, 0.299)


@dataclass(frozen=True)
class Route:
    """A curve, sampled at distances ``marks`` along it."""

    marks: Array
    points: Array

    @classmethod
    def from_headings(cls, marks: Array, radians: Array) -> "Route":
        """The curve with these headings, whose distance 0 is at the origin."""
        points = np.cumsum(np.exp(1j * radians) * np.gradient(marks))
        return cls(marks, points - np.interp(0, marks, points))

    def at(self, distance: Array | float) -> Array:
        return np.asarray(np.interp(distance, self.marks, self.points))

    def direction(self, distance: Array | float) -> Array:
        chord = np.interp(distance, self.marks, np.gradient(self.points))
        return np.asarray(chord / np.abs(chord))

    def lane(self, offset: float) -> "Route":
        """The parallel route, ``offset`` to the right."""
        return Route(self.marks, self.points + 1j * offset * self.direction(self.marks))

    def crossing(self, distance: float) -> "Route":
        """The straight route at right angles, whose distance 0 is on this one."""
        return Route(self.marks, self.at(distance) + 1j * self.direction(distance) * self.marks)


@dataclass(frozen=True)
class Piece:
    """A rigid part of a body. Its points are relative to its centre, with the nose along +x."""

    offset: float
    """How far ahead of the body's centre it rides."""
    texture: Array
    """Blurred uint8 BGRA, with the colour multiplied by the alpha."""
    texel: float
    outline: Array
    samples: Array


class Body:
    """A sprite at its size on the ground. One that bends is cut into pieces."""

    def __init__(self, sprite: Array, length: float, width: float, bends: bool = False) -> None:
        count = _TRAIN_PIECES if bends else 1
        step = length / count
        columns = math.ceil(step * np.clip(90 / length, 1, 6))
        texel: float = step / columns
        rows = max(round(width / texel), 1)
        self.length, self.width = length, rows * texel
        weighted = np.dstack([sprite[..., :3], np.full(sprite.shape[:2], 255)]) * sprite[..., 3:]
        scaled = cv2.resize(weighted, (columns * count, rows), interpolation=cv2.INTER_AREA)
        self.pieces = [
            _make_piece(part, (number + 0.5) * step - length / 2, texel, _SAMPLES // count)
            for number, part in enumerate(np.split(scaled, count, axis=1))
        ]

    def set_contrast(self, ground: Array, contrast: float, percentile: float) -> None:
        """Repaint, so that this percentile of its pixels is ``contrast`` levels off the ground."""
        behind = [piece.texture[..., 3:] / 255 * ground for piece in self.pieces]
        rises = [p.texture[..., :3] - base for p, base in zip(self.pieces, behind, strict=True)]
        alpha = np.stack([piece.texture[..., 3] for piece in self.pieces])
        levels = np.abs(np.stack(rises) @ _GREY)[alpha > alpha.max() / 2]
        gain = min(contrast / max(np.percentile(levels, percentile), 1), 1.5)
        for piece, base, rise in zip(self.pieces, behind, rises, strict=True):
            piece.texture[..., :3] = (base + gain * rise).round().clip(0, 255)


def _make_piece(image: Array, offset: float, texel: float, count: int) -> Piece:
    rows, columns = np.nonzero(image[..., 3] >= image[..., 3].max() / 2)
    middle = complex(image.shape[1], image.shape[0]) / 2
    cells = np.stack([columns, rows], 1).astype(np.int32)
    corners = cv2.convexHull(cells) + np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.int32)
    outline = cv2.convexHull(corners.reshape(-1, 2))[:, 0] @ (1, 1j) - middle
    samples = (
        cells[np.linspace(0, len(cells) - 1, count).astype(int)] @ (1, 1j) + 0.5 + 0.5j - middle
    )
    border = math.ceil(3 * _BLUR / texel)
    padded = np.pad(image, ((border, border), (border, border), (0, 0))).astype(np.float32)
    texture = cv2.convertScaleAbs(cv2.GaussianBlur(padded, (0, 0), _BLUR / texel))
    return Piece(offset, texture, texel, outline * texel, samples * texel)


class Mover:
    """A body that is ``distances[i]`` along a route on frame ``i``."""

    def __init__(
        self,
        body: Body,
        route: Route,
        distances: Array,
        *,
        backwards: bool = False,
        elevated: bool = False,
    ) -> None:
        self.body = body
        self.elevated = elevated
        """Whether it is on top of the bridge, and so never hidden by it."""
        sign = -1 if backwards else 1
        along = distances[:, None] + sign * np.array([piece.offset for piece in body.pieces])
        self.centres = route.at(along)
        self.directions = sign * route.direction(along)
        self.outline = self._place([piece.outline for piece in body.pieces])
        """The corners of its silhouette on the ground, frames x points."""

    def samples(self) -> Array:
        """Points spread evenly over its silhouette on the ground, frames x points."""
        return self._place([piece.samples for piece in self.body.pieces])

    def _place(self, shapes: list[Array]) -> Array:
        return np.hstack(
            [
                self.centres[:, [n]] + self.directions[:, [n]] * shape
                for n, shape in enumerate(shapes)
            ]
        )
