"""Procedural ground seen from above, at about one metre a pixel."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from thicksiam_rt.simulation.drawing import (
    Array,
    Colour,
    Rng,
    beside,
    fill,
    rectangles,
    rotation,
    smooth_noise,
    stroke,
    vary,
)

ASPHALT: list[Colour] = [(62, 58, 58), (78, 74, 72), (92, 88, 88), (104, 106, 110), (70, 62, 54)]
CONCRETE: list[Colour] = [(150, 150, 148), (128, 126, 120), (165, 174, 180), (112, 108, 102)]
_SOIL: list[Colour] = [(125, 148, 175), (88, 96, 114), (104, 122, 138), (76, 80, 88)]
_GREEN: list[Colour] = [(62, 92, 72), (70, 108, 96), (58, 74, 62), (84, 124, 126)]
WATER: list[Colour] = [(78, 62, 38), (92, 88, 56), (60, 52, 42), (92, 104, 92), (112, 86, 48)]
_ROOFS: list[Colour] = [
    *CONCRETE,
    *[(228, 232, 234), (205, 216, 226), (190, 196, 200), (88, 108, 160), (160, 128, 96)],
    (82, 78, 80),
]
_CARS: list[Colour] = [(240, 240, 240), (200, 198, 195), (36, 34, 34), (70, 70, 160)]
_SHADOW = (36, 30, 28)

# Each kind of ground: its base colours, the side of a plot, and how often a plot has each use.
_KINDS: dict[str, tuple[list[Colour], float, dict[str, float]]] = {
    "town": (_SOIL + ASPHALT, 85, {"houses": 7, "halls": 1.5, "parking": 1, "trees": 1, "": 1}),
    "industry": (_SOIL + CONCRETE, 110, {"halls": 4, "parking": 2, "houses": 1, "trees": 1, "": 2}),
    "suburb": (_GREEN + _SOIL, 100, {"houses": 3, "trees": 3, "crop": 2, "parking": 1, "": 1}),
    "fields": (_GREEN + _SOIL, 150, {"crop": 7, "trees": 2, "houses": 0.6, "": 1}),
    "apron": (CONCRETE, 160, {"slabs": 6, "halls": 1.2, "parking": 0.6, "crop": 1}),
    "water": (WATER, 0, {}),
}
KINDS = tuple(_KINDS)


def draw_road(image: Array, rng: Rng, line: Array, width: float, colour: Colour) -> None:
    """A road with kerbs and lane marks along a line whose points are a few pixels apart."""
    surface = np.asarray(colour, float)
    stroke(image, line, surface * 0.7 + 255 * rng.uniform(0.1, 0.3), width + 2)
    stroke(image, line, surface, width - 1)
    lanes = int(np.clip(width // 4.5, 1, 4))
    marks = surface + rng.uniform(8, 45)
    for lane in range(1, lanes):
        dashes = beside(line, (lane / lanes - 0.5) * width)
        if 2 * lane != lanes or rng.random() < 0.5:
            dashes = dashes[: len(dashes) // 3 * 3].reshape(-1, 3, 2)[:, :2]
        stroke(image, dashes, marks)


class _Builder:
    """Draws plots on a street grid, which has its own axes around the centre of the image."""

    def __init__(self, rng: Rng, image: Array) -> None:
        self.rng, self.image = rng, image
        self.angle = rng.uniform(0, math.pi)
        self.sun = rotation(rng.uniform(0, math.tau))[0] * rng.uniform(0.6, 1.5)

    def place(self, points: Array) -> Array:
        return np.asarray(points @ rotation(self.angle) + len(self.image) / 2)

    def boxes(self, centres: Array, sizes: Array) -> Array:
        return rectangles(self.place(centres), sizes, self.angle)

    def grid(self, centre: Array, size: Array, pitch: Array, share: float) -> Array:
        counts = np.maximum(size // pitch, 1).astype(int)
        cells = np.indices(tuple(counts)).reshape(2, -1).T - (counts - 1) / 2
        return np.asarray(centre + cells[self.rng.random(len(cells)) < share] * pitch)

    def scatter(self, shapes: Array, palette: list[Colour], colours: int) -> None:
        groups = self.rng.integers(colours, size=len(shapes))
        for group in np.unique(groups):
            fill(self.image, shapes[groups == group], vary(self.rng, palette))

    def houses(self, centre: Array, size: Array) -> None:
        rng = self.rng
        pitch = rng.uniform(9, 20, 2)
        centres = self.grid(centre, size, pitch, rng.uniform(0.65, 0.97))
        centres += rng.normal(0, 1.1, centres.shape)
        sizes = pitch * rng.uniform(0.42, 0.9, centres.shape)
        roofs = self.boxes(centres, sizes)
        fill(self.image, roofs + self.sun * 2.5, _SHADOW)
        self.scatter(roofs, _ROOFS, 6)
        extras = centres + sizes * rng.uniform(-0.4, 0.4, centres.shape)
        self.scatter(self.boxes(extras, sizes * rng.uniform(0.05, 0.45, sizes.shape)), _ROOFS, 3)
        self.trees(centre, size, 0.08)

    def halls(self, centre: Array, size: Array) -> None:
        rng = self.rng
        pitch = size / rng.integers(1, 3, 2) - 0.1
        for middle in self.grid(centre, size, pitch, 0.9):
            extent, colour = pitch * rng.uniform(0.55, 0.88, 2), vary(rng, _ROOFS)
            roof = self.boxes(middle, extent)
            for height in (2.5, 5):
                fill(self.image, roof + self.sun * height, _SHADOW)
            fill(self.image, roof, colour)
            ribs = self.grid(middle, extent, np.array([rng.uniform(5, 14), extent[1]]), 1)
            stroke(self.image, self.boxes(ribs, extent * (0, 0.94))[:, 1:3], colour * 0.88)
            vents = self.grid(middle, extent * 0.9, rng.uniform(6, 14, 2), rng.uniform(0, 0.4))
            self.scatter(self.boxes(vents, rng.uniform(0.5, 3, vents.shape)), _ROOFS, 2)

    def parking(self, centre: Array, size: Array) -> None:
        fill(self.image, self.boxes(centre, size * 0.92), vary(self.rng, ASPHALT))
        bays = self.grid(centre, size * 0.88, np.array([3.6, 10]), self.rng.uniform(0.15, 0.7))
        self.scatter(self.boxes(bays, np.array([0.8, 3.4])), _CARS, 6)

    def trees(self, centre: Array, size: Array, share: float = 0.6) -> None:
        spots = self.grid(centre, size, np.array([6, 6]), share * self.rng.uniform(0.3, 1.5))
        spots = self.place(spots + self.rng.normal(0, 2.5, spots.shape))
        for crowns in np.array_split(self.rng.permutation(spots), 3):
            dots, width = np.stack([crowns, crowns], 1), self.rng.uniform(2, 7)
            stroke(self.image, dots + self.sun * 2, _SHADOW, width)
            stroke(self.image, dots, vary(self.rng, _GREEN) * 0.8, width)

    def crop(self, centre: Array, size: Array) -> None:
        colour = vary(self.rng, _GREEN + _SOIL)
        fill(self.image, self.boxes(centre, size), colour)
        rows = self.grid(centre, size, np.array([self.rng.uniform(3, 9), size[1]]), 0.9)
        stroke(self.image, self.boxes(rows, size * (0, 0.96))[:, 1:3], colour * 0.92)

    def slabs(self, centre: Array, size: Array) -> None:
        colour = vary(self.rng, CONCRETE, 0.05)
        fill(self.image, self.boxes(centre, size), colour)
        pitch = self.rng.uniform(8, 20, 2)
        fill(self.image, self.boxes(self.grid(centre, size, pitch, 0.3), pitch), colour * 0.94)
        stroke(self.image, self.boxes(centre, size * 0.6)[:3], colour * (0.8, 1.15, 1.25))

    def plots(self, centre: Array, size: Array, side: float) -> Iterator[tuple[Array, Array]]:
        """Split a rectangle into the plots that reach the image."""
        reach = np.abs(self.place(centre) - len(self.image) / 2).max() - math.hypot(*size) / 2
        if reach > len(self.image) / 2:
            return
        if size.max() < side * self.rng.uniform(0.8, 1.5):
            yield centre, size
            return
        cut = size * (np.arange(2) == size.argmax())
        share = self.rng.uniform(0.35, 0.65)
        yield from self.plots(centre - cut * (1 - share) / 2, size - cut * (1 - share), side)
        yield from self.plots(centre + cut * share / 2, size - cut * share, side)


def _build(rng: Rng, image: Array, side: float, uses: dict[str, float]) -> None:
    size, builder = len(image), _Builder(rng, image)
    weights = np.array(list(uses.values()))
    street = vary(rng, ASPHALT + CONCRETE[:2])
    for centre, extent in builder.plots(
        rng.uniform(-50, 50, 2), np.full(2, size * 1.5 + 150), side
    ):
        if rng.random() < 0.7:
            stroke(image, builder.boxes(centre, extent)[:3], street, rng.uniform(3, 7))
        if use := rng.choice(list(uses), p=weights / weights.sum()):
            getattr(builder, use)(centre, extent - 7)
    for _ in range(rng.poisson(size / 300)):
        along = np.arange(-size, size, 4.0)
        curve = np.stack([along, along**2 * rng.normal(0, 0.3 / size)], 1)
        line = curve @ rotation(rng.uniform(0, math.tau)) + rng.uniform(0, size, 2)
        draw_road(image, rng, line, rng.uniform(8, 24), vary(rng, ASPHALT))


def weather(rng: Rng, image: Array, strength: float) -> Array:
    """Stain a BGR image with patches of every size, so that no surface is flat."""
    height, width = image.shape[:2]
    stains = smooth_noise(rng, height, width, 90, 5) + 0.6 * smooth_noise(rng, height, width, 4, 2)
    gain = cv2.cvtColor(1 + strength * stains, cv2.COLOR_GRAY2BGR)
    return cv2.multiply(image, gain, dtype=cv2.CV_8U)


def make_terrain(rng: Rng, size: int, kind: str | None = None) -> Array:
    """Sharp uint8 BGR ground, ``size`` pixels square, of one of ``KINDS`` or of any."""
    kind = kind or str(rng.choice(KINDS, p=(0.3, 0.2, 0.17, 0.11, 0.11, 0.11)))
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    palette, side, uses = _KINDS[kind]
    first = vary(rng, palette)
    second = (first + vary(rng, palette)) / 2 if uses else first * 1.1
    blend = cv2.convertScaleAbs(smooth_noise(rng, size, size, 70, 5).clip(-1, 1) + 1, alpha=127)
    ramp = np.linspace(first, second, 256).clip(0, 255).astype(np.uint8)
    image = cv2.applyColorMap(blend, ramp[:, None])
    if uses:
        _build(rng, image, side, uses)
        return weather(rng, image, rng.uniform(0.04, 0.09))
    swell = cv2.resize(smooth_noise(rng, size // 3 + 1, size, 5, 2), (size, size))
    crests = swell * rng.uniform(1, 4) + np.maximum(swell - 2, 0) * rng.uniform(0, 70)
    image = cv2.add(image, cv2.cvtColor(crests, cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U)
    return weather(rng, np.ascontiguousarray(np.rot90(image, int(rng.integers(2)))), 0.025)
