import av
import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from thicksiam_rt.io.frames import FrameError, open_frames


def save(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), np.full((8, 8), value, np.uint8))[1])


def encode(path, codec="libx264", count=40, times=None):
    """Noise, so that the frames outweigh the headers."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream(codec, 10, width=64, height=64, pix_fmt="yuv420p")
        for index in range(count):
            pixels = rng.integers(0, 255, (64, 64, 3), np.uint8)
            frame = av.VideoFrame.from_ndarray(pixels, format="bgr24")
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path):
    folder = tmp_path / "東京 été"
    for value, name in enumerate(["f1.png", "F2.PNG", "f10.Tif", "f11.JPEG", "f100.bmp"]):
        save(folder / name, 10 * value)
    save(folder / "preview.png", 200)
    for stray in ("._f1.png", "Thumbs.db", "f3.txt"):
        (folder / stray).write_text("stray")
    assert [frame[0, 0] for frame in open_frames(folder)] == [0, 10, 20, 30, 40]
    assert [frame[0, 0] for frame in open_frames(folder, 2, 3)] == [10, 20]
    assert open_frames(folder, 2, 99).count == 4


def test_two_files_for_one_frame_are_refused(tmp_path):
    save(tmp_path / "1.tif", 0)
    save(tmp_path / "1.jpg", 0)
    with pytest.raises(ValueError, match="same frame"):
        open_frames(tmp_path)


@pytest.mark.parametrize("planar", ["contig", "separate"])
@pytest.mark.parametrize("bands", [3, 4, 6])
def test_tiff_bands_become_bgr_at_full_depth(tmp_path, planar, bands):
    pixels = np.random.default_rng(0).integers(0, 4096, (9, 11, bands), np.uint16)
    stored = np.moveaxis(pixels, -1, 0) if planar == "separate" else pixels
    tifffile.imwrite(
        tmp_path / "1.tif", stored, photometric="minisblack", planarconfig=planar, compression="lzw"
    )
    (frame,) = open_frames(tmp_path)
    np.testing.assert_array_equal(frame, pixels[..., [2, 1, 0]])


@pytest.mark.parametrize("bands", [3, 4])
def test_a_16_bit_png_is_bgr_at_full_depth(tmp_path, bands):
    pixels = np.random.default_rng(0).integers(0, 4096, (9, 11, bands), np.uint16)
    cv2.imwrite(str(tmp_path / "1.png"), pixels)
    (frame,) = open_frames(tmp_path)
    np.testing.assert_array_equal(frame, pixels[..., :3])


def test_a_no_data_marker_becomes_nan(tmp_path):
    pixels = np.array([[-9999, 700]], np.int16)
    tifffile.imwrite(tmp_path / "1.tif", pixels, extratags=[(42113, "s", 0, "-9999")])
    (frame,) = open_frames(tmp_path)
    np.testing.assert_array_equal(frame, [[np.nan, 700]])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_cut_image_is_reported_with_its_number(tmp_path, suffix, kept):
    data = cv2.imencode(suffix, np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))[1]
    (tmp_path / f"7{suffix}").write_bytes(data)
    (tmp_path / f"8{suffix}").write_bytes(data[: int(kept * len(data))])
    frames = iter(open_frames(tmp_path))
    next(frames)
    with pytest.raises(FrameError, match=rf"frame 2 .*8\{suffix}"):
        next(frames)


def test_a_span_of_a_video_is_exact(tmp_path):
    frames = open_frames(encode(tmp_path / "été.mp4"), 11, 13)
    assert (frames.fps, frames.count) == (10, 3)
    np.testing.assert_array_equal(list(frames), list(open_frames(frames.path))[10:13])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")]
)
def test_a_cut_video_gives_its_good_frames_then_names_the_next(tmp_path, name, codec):
    path = encode(tmp_path / name, codec)
    assert len(list(open_frames(path))) == 40
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(FrameError) as failure:
        frames.extend(open_frames(path))
    assert 10 < len(frames) < 40
    assert f"frame {len(frames) + 1} " in str(failure.value)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.avi", "mpeg4")])
def test_dropped_frames_are_not_an_early_end(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, 20, [*range(10), *range(15, 25)])
    assert len(list(open_frames(path))) == 20


@pytest.mark.parametrize(
    ("name", "span", "cause"),
    [
        ("absent.mp4", (), "does not exist"),
        ("notes.txt", (), "video"),
        (".", (), "no JPEG"),
        ("a.mp4", (0,), "counts from 1"),
        ("a.mp4", (3, 2), "before start"),
        ("a.mp4", (6,), "has 5 frames"),
    ],
)
def test_a_bad_source_names_the_cause(tmp_path, name, span, cause):
    (tmp_path / "notes.txt").write_text("not a video\n" * 100)
    encode(tmp_path / "a.mp4", count=5)
    with pytest.raises((ValueError, OSError), match=cause):
        open_frames(tmp_path / name, *span)


@given(st.sampled_from([".png", ".tif", ".jpg"]), st.integers(0, 400), st.binary(max_size=4))
def test_any_damage_gives_a_frame_or_a_frame_error(tmp_path_factory, suffix, place, noise):
    folder = tmp_path_factory.mktemp("damaged")
    data = bytearray(cv2.imencode(suffix, np.arange(192, dtype=np.uint8).reshape(8, 8, 3))[1])
    data[place : place + len(noise)] = noise
    (folder / f"1{suffix}").write_bytes(data)
    try:
        (frame,) = open_frames(folder)
    except FrameError as error:
        assert "frame 1" in str(error)
    else:
        assert frame.size and frame.shape[2:] in ((), (3,))
