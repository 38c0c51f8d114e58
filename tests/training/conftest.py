import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def yolo_set(tmp_path_factory):
    """Six noisy images, each with one bright box."""
    folder = tmp_path_factory.mktemp("yolo")
    rng = np.random.default_rng(0)
    for number in range(6):
        image = rng.integers(60, 70, (96, 128, 3), np.uint8)
        x, y = rng.integers(30, 50, 2)
        image[y : y + 16, x : x + 24] = rng.integers(180, 255, 3)
        cv2.imwrite(str(folder / f"{number}.png"), image)
        row = (x + 12) / 128, (y + 8) / 96, 24 / 128, 16 / 96
        (folder / f"{number}.txt").write_text("0 {} {} {} {}".format(*row))
    return folder
