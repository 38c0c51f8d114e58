import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_clip():
    """Write frames of a bright square that moves a pixel a frame, and return its boxes."""

    def make(images, truth=None, count=12, suffix=".png", row=20):
        images.mkdir(parents=True)
        boxes = np.array([[10.0 + i, row, 6, 6] for i in range(count)])
        ground = np.random.default_rng(0).integers(60, 80, (64, 96, 3), np.uint8)
        for i in range(count):
            frame = ground.copy()
            frame[row : row + 6, 10 + i : 16 + i] = 240
            cv2.imwrite(str(images / f"{i + 1}{suffix}"), frame)
        if truth:
            truth.parent.mkdir(exist_ok=True)
            np.savetxt(truth, boxes, fmt="%g", delimiter=",")
        return boxes

    return make


@pytest.fixture(scope="session")
def scheduler():
    """The address of a real Dask cluster on the loopback interface."""
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield cluster.scheduler_address
