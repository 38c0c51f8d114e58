"""Statistics of real satellite video, as benchmarks/fit_simulator.py measures them."""

import numpy as np

from thicksiam_rt.simulation.drawing import Rng

FPS = 25.0
PERCENTILES = (5, 25, 50, 75, 95)

# Percentiles over 208 tracks of SV248S (IPIU Lab, Xidian University).
LENGTH = (4.29, 5.19, 6.35, 8.37, 14.99)  # px
SPEED = (0.12, 0.29, 0.5, 0.78, 1.09)  # px a frame
TURN_RATE = (0.07, 0.16, 0.27, 0.56, 1.14)  # degrees a frame, at a track's sharpest

# Percentiles over 48 model-labelled movers in SatSOT's car_01 (Chinese Academy of Sciences).
CONTRAST = (28.35, 56.0, 98.0, 140.88, 174.25)  # grey levels, at a mover's brightest pixel

# Chosen so that rendered frames measure as that clip does: edges with a sigma of 0.76 px, and
# noise of 1.01 grey levels over one frame and 1.95 over eight.
BLUR = 0.8
FAST_NOISE = 0.9
SLOW_NOISE = 2.03
SLOW_NOISE_FRAMES = 8


def draw(rng: Rng, percentiles: tuple[float, ...]) -> float:
    """A value from the middle 90% of a measured distribution."""
    return float(np.interp(rng.uniform(PERCENTILES[0], PERCENTILES[-1]), PERCENTILES, percentiles))
