import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thicksiam_rt import MultiTracker
from thicksiam_rt.simulation import simulate
from thicksiam_rt.timing import moving_targets

SCENE = simulate("car", "shake", 2, frames=24)
FRAMES = list(SCENE)
spans = st.tuples(st.integers(0, 11), st.integers(12, 23), st.floats(-8, 8), st.floats(0.8, 6))


@settings(max_examples=10)
@given(st.lists(spans, min_size=1, max_size=12))
def test_targets_that_come_and_go_get_the_boxes_they_would_alone(follow, plans):
    many, ids, tracks = MultiTracker(device="cpu"), {}, [[] for _ in plans]
    boxes = [
        SCENE.boxes[start] * (1, 1, zoom, zoom) + (shift, 0, 0, 0)
        for start, _, shift, zoom in plans
    ]
    for number, frame in enumerate(FRAMES):
        results = many.update(frame)
        assert list(results) == sorted(ids.values())
        for index, (start, end, *_) in enumerate(plans):
            if index in ids:
                tracks[index].append(results[ids[index]].box)
            if number == start:
                ids[index] = many.add(frame, boxes[index])
            if number == end:
                many.remove(ids.pop(index))
    for (start, end, *_), box, track in zip(plans, boxes, tracks, strict=True):
        np.testing.assert_allclose(track, follow(FRAMES[start : end + 1], box), atol=1e-4)


def test_threads_do_not_change_the_results():
    frames, boxes = moving_targets(100)
    trackers = [MultiTracker(device="cpu", threads=threads) for threads in (1, 3)]
    for tracker in trackers:
        for box in boxes:
            tracker.add(frames[0], box)
    for frame in frames[1:10]:
        assert trackers[0].update(frame) == trackers[1].update(frame)


def test_an_unknown_id_is_named():
    with pytest.raises(KeyError, match="id 7"):
        MultiTracker().remove(7)
