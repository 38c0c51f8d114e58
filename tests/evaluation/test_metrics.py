import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thicksiam_rt.evaluation import metrics

box = st.tuples(*[st.floats(-20, 20)] * 2, *[st.floats(1, 30)] * 2)
NAN = [np.nan] * 4


def test_scores_worked_by_hand():
    truth = [[0, 0, 10, 10]] * 3 + [NAN]
    boxes = [[0, 0, 10, 10], [5, 0, 10, 10], NAN, [0, 0, 10, 10]]
    np.testing.assert_allclose(metrics.overlaps(boxes, truth), [1, 1 / 3, 0, np.nan])
    np.testing.assert_allclose(metrics.centre_errors(boxes, truth), [0, 5, np.inf, np.nan])
    assert metrics.success(boxes, truth) == pytest.approx((20 + 7 + 0) / 21 / 3)
    assert metrics.precision(boxes, truth, 5) == pytest.approx(2 / 3)
    assert metrics.precision(boxes, truth, 4) == pytest.approx(1 / 3)


def test_truth_without_labels_has_no_score():
    with pytest.raises(ValueError, match="no labelled frame"):
        metrics.success([[0, 0, 1, 1]], [NAN])


@given(box, box)
def test_upright_polygons_overlap_as_boxes_do(a, b):
    corners = [[x, y, x + w, y, x + w, y + h, x, y + h] for x, y, w, h in (a, b)]
    assert metrics.overlaps(a, b) == metrics.overlaps(b, a)
    assert metrics.polygon_overlaps(*corners)[0] == pytest.approx(metrics.overlaps(a, b), abs=1e-3)


def test_a_diamond_covers_half_its_square():
    diamond, square = [1, 0, 2, 1, 1, 2, 0, 1], [0, 0, 2, 0, 2, 2, 0, 2]
    assert metrics.polygon_overlaps(diamond, square) == pytest.approx(0.5)
