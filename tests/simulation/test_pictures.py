import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thicksiam_rt.simulation import sprites, terrain

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(st.sampled_from(sprites.KINDS), generators)
def test_a_sprite_is_tightly_cropped(kind, rng):
    sprite = sprites.make_sprite(kind, rng)
    assert sprite.dtype == np.float32 and 64 <= sprite.shape[1] <= 256
    assert sprite.min() >= 0 and sprite[..., :3].max() <= 255 and sprite[..., 3].max() == 1
    solid = sprite[..., 3] > 0.5
    assert all(edge.any() for edge in (solid[0], solid[-1], solid[:, 0], solid[:, -1]))


@given(st.none() | st.sampled_from(terrain.KINDS), st.integers(1, 160), generators)
def test_terrain_comes_in_any_size(kind, size, rng):
    ground = terrain.make_terrain(rng, size, kind)
    assert ground.shape == (size, size, 3) and ground.dtype == np.uint8


def test_a_town_is_far_busier_than_water():
    rng = np.random.default_rng(0)
    town, water = (terrain.make_terrain(rng, 256, kind).mean(2) for kind in ("town", "water"))
    assert np.diff(town).std() > 3 * np.diff(water).std() > 0


def test_an_unknown_kind_is_refused():
    with pytest.raises(ValueError, match="car, lorry"):
        sprites.make_sprite("bus", np.random.default_rng(0))
    with pytest.raises(ValueError, match="town, industry"):
        terrain.make_terrain(np.random.default_rng(0), 8, "moon")
