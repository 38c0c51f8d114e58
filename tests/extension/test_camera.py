import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from thicksiam_rt import _core

GROUND = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 260)), 1.5)


@given(st.floats(-11, 11), st.floats(-11, 11))
def test_finds_the_shift_that_scipy_made(x, y):
    shifted = ndimage.shift(GROUND, (y, x), mode="reflect")
    found = _core.follow_landmarks(shifted, _core.pick_landmarks(GROUND))
    assert found[:2] == pytest.approx([x, y], abs=0.06)


def test_one_large_mover_is_not_taken_for_the_camera():
    moved = GROUND.copy()
    moved[20:110, 20:120] = GROUND[23:113, 24:124]
    found = _core.follow_landmarks(moved, _core.pick_landmarks(GROUND))
    assert found[:2] == pytest.approx([0, 0], abs=0.02)


def test_noise_gives_no_shift_and_no_doubt():
    first, second = np.random.default_rng(1).normal(size=(2, 200, 200))
    assert _core.follow_landmarks(second, _core.pick_landmarks(first)) == [0, 0, 0]


def test_a_cut_gives_no_shift_but_doubt():
    x, y, doubt = _core.follow_landmarks(GROUND[::-1], _core.pick_landmarks(GROUND))
    assert (x, y) == (0, 0) and doubt > 1
