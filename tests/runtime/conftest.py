import numpy as np
import pytest

from thicksiam_rt import Tracker
from thicksiam_rt.simulation import simulate


@pytest.fixture(scope="session")
def scene():
    return simulate("car", "plain", 1, frames=40)


@pytest.fixture(scope="session")
def frames(scene):
    return list(scene)


@pytest.fixture(scope="session")
def follow():
    def boxes(frames, box, **options):
        frames, tracker = iter(frames), Tracker(**options)
        tracker.init(next(frames), box)
        return np.array([tracker.update(frame).box for frame in frames])

    return boxes
