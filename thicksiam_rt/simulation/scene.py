"""A simulated clip: frames drawn on demand, and the exact truth about its target."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from thicksiam_rt.simulation.bodies import Mover
from thicksiam_rt.simulation.camera import Camera, Sensor, bounds, warp
from thicksiam_rt.simulation.drawing import Array
from thicksiam_rt.simulation.scenery import Scenery

MIN_VISIBLE = 0.25
_SHADOW_DEPTH = 0.3


@dataclass(eq=False)
class Scene:
    """A sequence of uint8 BGR frames. Each is drawn when asked for, and is the same every time."""

    kind: str
    condition: str
    seed: int
    fps: float
    count: int
    size: tuple[int, int]
    """Width and height of a frame."""
    target: Mover = field(repr=False)
    traffic: list[Mover] = field(repr=False)
    wakes: list[Mover] = field(repr=False)
    scenery: Scenery = field(repr=False)
    camera: Camera = field(repr=False)
    sensor: Sensor = field(repr=False)
    sun: complex = field(repr=False)
    """The direction in which shadows fall."""

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.condition}-{self.seed}"

    @cached_property
    def boxes(self) -> Array:
        """The upright ``x, y, w, h`` round the whole target on each frame, seen or not."""
        return self.boxes_of(self.target)

    @cached_property
    def visible(self) -> Array:
        """The share of the target that shows on each frame, 0..1."""
        return self.visible_of(self.target)

    @cached_property
    def truth(self) -> Array:
        """`boxes`, with NaN rows where less than a quarter of the target shows."""
        return np.where(self.visible[:, None] < MIN_VISIBLE, np.nan, self.boxes)

    @cached_property
    def angles(self) -> Array:
        """The target's long axis in degrees, clockwise from the x axis, in -90..90."""
        heading = self.target.directions.mean(1) * self.camera.factor
        return np.asarray((np.angle(heading, deg=True) + 90) % 180 - 90)[: self.count]

    def starting_boxes(self) -> list[list[float]]:
        """On the first frame: the target's box, then those of the other vehicles in full view."""
        others = [mover for mover in self.traffic if self.visible_of(mover)[0] == 1]
        return [self.boxes_of(mover)[0].tolist() for mover in (self.target, *others)]

    def boxes_of(self, mover: Mover) -> Array:
        """As `boxes`, for a member of `traffic`."""
        return bounds(self.camera.to_frames(mover.outline))[: self.count]

    def visible_of(self, mover: Mover) -> Array:
        """As `visible`, for a member of `traffic`; vehicles do not count as hiding each other."""
        ground = mover.samples()
        seen, (width, height) = self.camera.to_frames(ground), self.size
        shows = (seen.real >= 0) & (seen.real < width) & (seen.imag >= 0) & (seen.imag < height)
        shows &= ~self.sensor.blocked[:, None]
        cells = ground[shows] - self.scenery.origin
        share = shows.astype(float)
        if not mover.elevated:
            share[shows] -= self.scenery.cover[cells.imag.astype(int), cells.real.astype(int)] / 255
        return np.asarray(share.mean(1))[: self.count]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(self.count))

    def __getitem__(self, index: int) -> Array:
        index = range(self.count)[index]
        image = self._view(self.scenery.image, index, 0, self.size)
        for wake in self.wakes:
            self._paste(image, wake, index, 0)
        for mover in sorted([*self.traffic, self.target], key=lambda mover: mover.elevated):
            self._paste(image, mover, index, self.sun * (1 + mover.body.width / 25))
        return self.sensor.expose(image, index)

    def _view(self, layer: Array, index: int, corner: complex, size: tuple[int, int]) -> Array:
        factor = self.camera.factor[index]
        shift = factor * self.scenery.origin + self.camera.shift[index] - corner
        if factor == 1 and shift == np.round(shift):  # a still camera needs no interpolation
            x, y = -int(shift.real), -int(shift.imag)
            return layer[y : y + size[1], x : x + size[0]].copy()
        return warp(layer, factor, shift, size)

    def _paste(self, image: Array, mover: Mover, index: int, shadow: complex) -> None:
        factor, shift = self.camera.factor[index], self.camera.shift[index]
        x, y, w, h = bounds(mover.outline[index] * factor + shift)
        reach = 4 + abs(shadow)
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        right, bottom = min(int(x + w + reach), self.size[0]), min(int(y + h + reach), self.size[1])
        if right <= left or bottom <= top:
            return
        corner, size = complex(left, top), (right - left, bottom - top)
        layer = np.zeros((size[1], size[0], 4), np.uint8)
        poses = zip(mover.body.pieces, mover.centres[index], mover.directions[index], strict=True)
        for piece, centre, direction in poses:
            turn = factor * direction * piece.texel
            middle = complex(*piece.texture.shape[1::-1]) / 2
            place = factor * centre + shift - corner - turn * middle
            cv2.add(layer, warp(piece.texture, turn, place, size), layer)
        if (
            not mover.elevated
            and (cover := self._view(self.scenery.cover, index, corner, size)).any()
        ):
            cv2.multiply(layer, cv2.merge([~cover] * 4), layer, 1 / 255)
        alpha: Array = cv2.extractChannel(layer, 3)
        shade: Array = cv2.convertScaleAbs(
            warp(alpha, 1, shadow, size), alpha=_SHADOW_DEPTH * bool(shadow)
        )
        through = cv2.cvtColor(cv2.multiply(~alpha, ~shade, scale=1 / 255), cv2.COLOR_GRAY2BGR)
        behind = cv2.multiply(image[top:bottom, left:right], through, scale=1 / 255)
        image[top:bottom, left:right] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))
