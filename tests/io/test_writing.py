import numpy as np
import pytest

from thicksiam_rt.io.atomic import replacing
from thicksiam_rt.io.frames import open_frames
from thicksiam_rt.io.video import VideoWriter


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("good")
    with pytest.raises(KeyError), replacing(path) as draft:
        draft.write_text("half")
        raise KeyError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a.csv", "good")]


def test_a_video_of_odd_and_changing_size_keeps_its_frames_and_colours(tmp_path):
    path = tmp_path / "new folder" / "a.mp4"
    with VideoWriter(path, 29.97) as video:
        for height in (33, 32, 35):
            video.write(np.full((height, 47, 3), (200, 90, 30), np.uint8))
    frames = open_frames(path)
    assert frames.fps == pytest.approx(29.97, abs=0.01)
    np.testing.assert_allclose(list(frames), np.full((3, 34, 48, 3), (200, 90, 30)), atol=5)


def test_a_failed_video_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="uint8"), VideoWriter(tmp_path / "a.mp4", 10) as video:
        video.write(np.zeros((16, 16, 3), np.uint8))
        video.write(np.zeros((16, 16, 3)))
    assert not list(tmp_path.iterdir())
