"""The still part of a scene: terrain, the ways that vehicles use, bridges and clouds."""

import cv2
import numpy as np

from thicksiam_rt.simulation import fitted
from thicksiam_rt.simulation.bodies import Route
from thicksiam_rt.simulation.camera import bounds
from thicksiam_rt.simulation.drawing import Array, Rng, beside, fill, smooth_noise, stroke, vary
from thicksiam_rt.simulation.terrain import CONCRETE, draw_road, make_terrain, weather

MAX_SIDE = 4096
_TERRAINS = {"ship": ("water",), "plane": ("apron",)}
_LAND = ("town", "town", "industry", "suburb", "fields")


class Scenery:
    """A picture of the ground whose top-left corner is at the ground point ``origin``."""

    def __init__(self, rng: Rng, kind: str, seen: Array, surface: Array) -> None:
        """Cover the points ``seen``, with ways (or water) of the colour ``surface``."""
        x, y, w, h = bounds(seen.ravel())
        if max(w, h) > MAX_SIDE:
            raise ValueError(f"the scene would be over {MAX_SIDE} px across: ask for fewer frames")
        self._rng, self._kind, self._surface = rng, kind, surface
        self.origin = complex(int(x) - 3, int(y) - 3)
        terrain = str(rng.choice(_TERRAINS.get(kind, _LAND)))
        self.image = make_terrain(rng, int(max(w, h)) + 7, terrain)[
            : int(h) + 7, : int(w) + 7
        ].copy()
        if kind == "ship":
            self.image = cv2.convertScaleAbs(self.image + (surface - self.image.mean((0, 1))))
        self.cover: Array = np.zeros(self.image.shape[:2], np.uint8)
        """How far a bridge or cloud hides what is beneath, 0..255."""

    def add_way(self, route: Route, lane_width: float) -> None:
        """A road, taxiway or railway, with a lane on either side of the route."""
        line, surface = self._line(route), self._surface
        if self._kind in ("car", "lorry"):
            draw_road(self.image, self._rng, line, 3 * lane_width + 2, surface)
        elif self._kind == "plane":
            self._band(self.image, line, lane_width * 0.8, surface)
            stroke(self.image, line, surface * (0.85, 1.25, 1.35))
        elif self._kind == "train":
            self._band(self.image, line, 3 * lane_width + 3, surface)
            for rail in (-1.2, -0.8, -0.2, 0.2, 0.8, 1.2):
                stroke(self.image, beside(line, rail * lane_width), surface * 0.82)

    def add_bridge(self, route: Route, width: float, sun: complex) -> None:
        line, deck = self._line(route), vary(self._rng, CONCRETE) * self._rng.uniform(0.7, 1.1)
        shadow = np.zeros_like(self.cover)
        self._band(shadow, line + np.array((sun.real, sun.imag)) * 2.5, width, np.array([150]))
        self.image = (self.image * (1 - shadow[..., None] / 255)).astype(np.uint8)
        self._band(self.image, line, width - 1, deck * 0.7 + 70)
        draw_road(self.image, self._rng, line, max(width - 5, 2), deck)
        self._band(self.cover, line, width - 1, np.array([255]))

    def add_cloud(self, hidden: Array) -> None:
        """A cloud that is opaque over the ground points ``hidden``, and thins out around them."""
        height, width = self.cover.shape
        points = hidden - self.origin
        outside = np.full_like(self.cover, 255)
        hull = cv2.convexHull(np.stack([points.real, points.imag], 1).astype(np.float32))
        fill(outside, hull[:, 0], [0])
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5)
        billows = smooth_noise(self._rng, height, width, 22)
        opacity = np.exp(-((distance / (8 * np.exp(0.5 * billows))) ** 1.5))[..., None]
        cloud = (222 + 9 * billows).clip(0, 255)[..., None]
        self.image = (self.image + (cloud - self.image) * opacity).astype(np.uint8)
        self.cover = cv2.convertScaleAbs(opacity[..., 0], alpha=255)

    def finish(self) -> None:
        """Wear the new surfaces, and blur everything as the optics do."""
        self.image = cv2.GaussianBlur(weather(self._rng, self.image, 0.03), (0, 0), fitted.BLUR)

    def _line(self, route: Route) -> Array:
        points = route.points[::3] - self.origin
        return np.stack([points.real, points.imag], 1)

    @staticmethod
    def _band(image: Array, line: Array, width: float, colour: Array) -> None:
        fill(image, np.vstack([beside(line, width / 2), beside(line, -width / 2)[::-1]]), colour)
