from collections import defaultdict

import numpy as np
import pytest

from thicksiam_rt.analysis import Options, follow


def paths(clip, **options):
    """For each id, rows of frame index and centre on the ground, while it is seen."""
    found = defaultdict(list)
    for step in follow(clip, Options(auto=True, fps=10, **options)):
        for target, result in step.results.items():
            if result.ok:
                found[target].append((step.number - 1, *step.steady_centre(target)))
    return {target: np.array(path) for target, path in found.items()}, step


def follows(path, car):
    return np.abs(path[:, 1:] - car[:2] - path[:, :1] * car[2:4]).max() < 5


@pytest.mark.parametrize("drift", [(0, 0), (0.4, -0.3)])
def test_each_mover_gets_one_track_and_a_parked_car_none(make_clip, drift):
    bright, dark = (30, 50, 1, 0), (140, 130, -0.8, -0.3, 20)
    newcomer, leaver, parked = (-50, 90, 1.5, 0), (150, 40, 2, 0), (100, 145, 0, 0)
    movers = [bright, dark, newcomer, leaver]
    found, last = paths(make_clip(cars=[*movers, parked], count=90, drift=drift))
    ids = [[key for key, path in found.items() if follows(path, car)] for car in movers]
    assert sorted(ids) == [[1], [2], [3], [4]] and len(found) == 4
    assert len(found[ids[0][0]]) > 80 and len(found[ids[1][0]]) > 80 and len(found[ids[2][0]]) > 40
    assert ids[3][0] not in last.results


def test_a_chosen_target_is_not_found_again(make_clip):
    found, _ = paths(make_clip(cars=[(40, 60, 1, 0), (40, 120, 1, 0)]), boxes=[(36, 117, 8, 6)])
    assert list(found) == [1, 2] and follows(found[1], (40, 120, 1, 0))


@pytest.mark.parametrize("count", [1, 40])
def test_drifting_ground_alone_has_no_movers(make_clip, count):
    assert paths(make_clip(cars=[], count=count, drift=(2, -1)))[0] == {}
