"""Procedural top views of vehicles."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from thicksiam_rt.simulation.drawing import Array, Colour, Rng, fill, smooth_noise, vary

PAINTS: dict[str, list[Colour]] = {
    "bright": [(245, 245, 245), (235, 238, 242), (215, 212, 208), (205, 228, 240)],
    "dark": [(22, 22, 24), (38, 34, 32), (52, 30, 22), (26, 26, 50), (48, 50, 50)],
    "coloured": [(50, 50, 200), (200, 120, 50), (60, 205, 235), (50, 130, 235), (110, 160, 70)],
}
_GLASS = (48, 40, 34)


class _Sheet:
    """A drawing mirrored about its long axis. Tail to nose is 0..1, and y is in the same unit."""

    def __init__(self, length: int, width: float) -> None:
        self.length = length
        self.image = np.zeros((int(length * width) + 10, length + 8, 4), np.uint8)

    def part(self, outline: ArrayLike, colour: Colour) -> None:
        """Draw a shape on both sides of the axis."""
        for side in (1, -1):
            points = np.asarray(outline) * (1, side) * self.length + (4, len(self.image) / 2)
            fill(self.image, points, (*colour, 255))

    def body(self, profile: list[tuple[float, float]], colour: Colour) -> None:
        """Draw a shape around the axis from ``(x, half width)`` pairs."""
        self.part(profile + [(x, -y) for x, y in reversed(profile)], colour)

    def slab(self, start: float, end: float, half: float, colour: Colour) -> None:
        self.body([(start, half), (end, half)], colour)


def _car(rng: Rng, paint: Array) -> _Sheet:
    half = rng.uniform(0.2, 0.28)
    sheet = _Sheet(64, 2 * half)
    sheet.body([(0, half * 0.7), (0.06, half), (0.88, half), (1, half * 0.6)], paint)
    # Saloon, hatchback, van and pickup differ in where the cabin starts and ends.
    back, front = [(0.16, 0.74), (0.05, 0.74), (0.02, 0.86), (0.42, 0.76)][rng.integers(4)]
    glass = paint + (_GLASS - paint) * rng.uniform(0.3, 0.95)
    if back > 0.4:
        sheet.slab(0.04, back - 0.03, half * 0.75, paint * rng.uniform(0.4, 0.9))
    sheet.body([(back, half * 0.7), (front - 0.04, half * 0.85), (front, half * 0.5)], glass)
    sheet.slab(back + rng.uniform(0.02, 0.1), front - 0.14, half * 0.72, paint * 1.05)
    return sheet


def _lorry(rng: Rng, paint: Array) -> _Sheet:
    half = 0.5 / rng.uniform(2.8, 5.8)
    sheet = _Sheet(112, 2 * half)
    cab = 1 - half * rng.uniform(1.5, 2.1)
    sheet.slab(0.02, 0.95, half * 0.6, (40, 40, 42))
    cab_paint = paint if rng.random() < 0.4 else make_paint(rng)
    sheet.body([(cab, half * 0.92), (0.98, half * 0.92), (1, half * 0.7)], cab_paint)
    sheet.slab(0.955, 0.975, half * 0.75, _GLASS)
    end = cab - rng.uniform(0.01, 0.05)
    sheet.slab(0, end, half, paint)
    load = rng.integers(4)
    if load == 0:  # ribbed container
        for x in np.arange(0.05, end - 0.03, 0.09):
            sheet.slab(x, x + 0.005, half * 0.9, paint * 0.85)
    elif load == 1:  # open bed
        sheet.slab(0.04, end - 0.04, half * 0.65, paint * rng.uniform(0.55, 0.9))
    elif load == 2:  # drawbar trailer
        sheet.slab(end * 0.48, end * 0.5, half, paint * 0.4)
    return sheet


def _ship(rng: Rng, paint: Array) -> _Sheet:
    half = 0.5 / rng.uniform(3.2, 7)
    sheet = _Sheet(252, 2 * half)
    bow = rng.uniform(0.55, 0.86)
    hull = [(0, half * rng.uniform(0.55, 0.95)), (0.07, half)]
    hull += [(bow + (1 - bow) * t, half * (1 - t**2)) for t in np.linspace(0, 1, 7)]
    sheet.body(hull, paint * rng.uniform(0.7, 1.2))
    sheet.body([(0.012 + x * 0.97, y * 0.85) for x, y in hull], paint)
    house = vary(rng, PAINTS["bright"]) * 0.6 + paint * 0.4
    style = rng.integers(3)
    if style == 0:  # containers
        for x in np.arange(0.22, bow - 0.05, 0.065):
            for y in (0.02 * half, 0.44 * half):
                corners = np.array([(0, 0), (0.055, 0), (0.055, half * 0.36), (0, half * 0.36)])
                sheet.part(corners + np.array((x, y)), (make_paint(rng) + paint) / 2)
    elif style == 1:  # hatches and a pipe
        hatch, pitch = paint * rng.uniform(0.55, 1.3), rng.uniform(0.09, 0.16)
        for x in np.arange(0.22, bow - 0.08, pitch):
            sheet.slab(x, x + pitch * 0.75, half * 0.6, hatch)
        sheet.slab(0.2, bow, 0.002, house)
    start, end = (0.2, bow) if style == 2 else (0.07, 0.17)
    sheet.slab(start - 0.015, end, half * 0.72, paint * 0.45)
    sheet.slab(start, end, half * 0.7, house)
    sheet.slab(start + 0.02, start + 0.05, half * 0.25, house * 0.4)
    return sheet


def _plane(rng: Rng, paint: Array) -> _Sheet:
    # Airliner, propeller plane, delta and business jet: half span, sweep, root chord, engines.
    shapes = [
        (0.47, 0.2, 0.19, 2),
        (0.52, 0.02, 0.12, 2),
        (0.3, 0.4, 0.48, 0),
        (0.42, 0.15, 0.2, 0),
    ]
    span, sweep, chord, engines = shapes[rng.choice(4, p=(0.5, 0.2, 0.12, 0.18))]
    span, sweep = span * rng.uniform(0.88, 1.08), sweep * rng.uniform(0.85, 1.15)
    sheet = _Sheet(192, 2 * span)
    half, root = rng.uniform(0.042, 0.062), rng.uniform(0.58, 0.66)
    wing = paint * rng.uniform(0.78, 1)
    trim = make_paint(rng) if rng.random() < 0.4 else wing
    for share in (0.34, 0.62)[: rng.integers(1, 3) if engines else 0]:
        x, y = root - sweep * share, span * share
        pod = [(x - 0.04, y - 0.016), (x + 0.07, y - 0.022), (x + 0.07, y + 0.022), (x, y + 0.016)]
        sheet.part(pod, trim)
    tip = root - sweep
    sheet.part([(root, 0), (tip, span), (tip - 0.05, span), (root - chord, 0)], wing)
    tail = span * rng.uniform(0.3, 0.42)
    sheet.part([(0.15, 0), (0.045, tail), (0.005, tail), (0.04, 0)], wing)
    hull = [(0, 0.008), (0.22, half), (0.86, half), (0.95, half * 0.65), (1, 0.008)]
    sheet.body(hull, paint * 0.85)
    sheet.body([(x, y * 0.65) for x, y in hull], paint)
    sheet.slab(0.02, 0.17, 0.006, trim * 0.7)
    sheet.slab(0.93, 0.942, half * 0.5, _GLASS)
    return sheet


def _train(rng: Rng, paint: Array) -> _Sheet:
    half = 0.5 / rng.uniform(14.5, 17.5)
    sheet = _Sheet(252, 2 * half)
    sheet.slab(0.01, 0.97, half * 0.6, paint * 0.3)
    wagons, freight, gap = int(rng.integers(4, 9)), rng.random() < 0.4, rng.uniform(0.006, 0.014)
    for start in np.arange(wagons) / wagons:
        colour = (paint * 4 + make_paint(rng)) / 5 if freight else paint
        end = start + 1 / wagons - gap
        nose = half * (0.4 if end > 0.95 else 1)
        sheet.body([(start, half), (end - 0.03, half), (end, nose)], colour)
        sheet.slab(start + 0.03, end - 0.04, half * 0.3, colour * rng.uniform(0.7, 0.95))
    return sheet


_PAINTERS: dict[str, Callable[[Rng, Array], _Sheet]] = {
    "car": _car,
    "lorry": _lorry,
    "ship": _ship,
    "plane": _plane,
    "train": _train,
}
KINDS = tuple(_PAINTERS)


def make_paint(rng: Rng, tone: str | None = None) -> Array:
    """A vehicle's BGR colour, of a tone in ``PAINTS`` or of any."""
    paint = vary(rng, PAINTS[tone or str(rng.choice(list(PAINTS), p=(0.55, 0.22, 0.23)))], 0.07)
    # Haze washes colours out.
    return np.asarray(paint + (paint.mean() - paint) * rng.uniform(0.1, 0.7))


def make_sprite(kind: str, rng: Rng, tone: str | None = None) -> Array:
    """A tightly cropped vehicle heading along +x: float32 HxWx4, BGR 0..255 and alpha 0..1.

    ``tone`` is "bright", "dark" or "coloured"; by default it is drawn at random.
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    paint = make_paint(rng, tone)
    drawn = _PAINTERS[kind](rng, paint).image
    x, y, w, h = cv2.boundingRect((drawn[..., 3] > 127).astype(np.uint8))
    sprite = drawn[y : y + h, x : x + w].astype(np.float32)
    alpha = sprite[..., 3:] / 255
    # Clear pixels take the paint's colour, so that resizing leaves no dark fringe.
    colour = np.where(alpha > 0.1, sprite[..., :3] / np.maximum(alpha, 0.1), paint)
    colour *= 1 + 0.035 * smooth_noise(rng, h, w, w / 4, 3)[..., None]
    return np.dstack([colour.clip(0, 255), alpha]).astype(np.float32)
