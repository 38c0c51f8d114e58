"""What a tracker says about one target on one frame."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

Box = tuple[float, float, float, float]
Point = tuple[float, float]
State = Literal["tracking", "occluded", "lost"]


@dataclass(slots=True)
class Result:
    """One target on one frame. Unpacks as ``ok, box``, like the result of an OpenCV tracker."""

    box: Box
    """Upright ``x, y, w, h`` in pixels; the best guess while the target is hidden."""
    score: float
    """How sure the tracker is that it sees the target, from 0 to 1."""
    state: State
    velocity: Point
    """Pixels a frame over the ground: the camera's own motion is taken out."""
    angle: float
    """Direction of the long axis in degrees, clockwise from the x axis, in -90..90."""
    oriented_size: Point
    """Length along the long axis, and width across it."""

    @property
    def ok(self) -> bool:
        """Whether the target is seen on this frame."""
        return self.state == "tracking"

    @property
    def centre(self) -> Point:
        x, y, w, h = self.box
        return x + w / 2, y + h / 2

    @property
    def oriented_box(self) -> tuple[Point, Point, float]:
        """``(centre, (length, width), angle)``, the form of OpenCV's rotated rectangles."""
        return self.centre, self.oriented_size, self.angle

    @property
    def corners(self) -> tuple[Point, ...]:
        """The four corners of the oriented box, clockwise."""
        (x, y), (length, width) = self.centre, self.oriented_size
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return tuple(
            (x + (u * length * cos - v * width * sin), y + (u * length * sin + v * width * cos))
            for u, v in ((-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5))
        )

    def __iter__(self) -> Iterator[Any]:
        return iter((self.ok, self.box))

    def __getitem__(self, index: int) -> Any:
        return (self.ok, self.box)[index]
