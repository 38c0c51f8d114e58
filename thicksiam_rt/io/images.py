"""Find and decode the frames of a folder."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", *TIFF_SUFFIXES)


def list_images(folder: Path) -> list[Path]:
    """The frames in a folder, in natural order: ``f2`` comes before ``f10``."""
    images = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "." and not path.is_dir()
    ]
    # Among numbered frames, a picture with no number is a stray such as preview.png.
    images = [path for path in images if re.search("[0-9]", path.stem)] or images
    images.sort(key=_natural_key)
    for first, second in pairwise(images):
        if _natural_key(first) == _natural_key(second):
            raise ValueError(
                f"{first} and {second.name} name the same frame: keep one of them in the folder"
            )
    return images


def read_image(path: Path) -> NDArray[Any]:
    """A grey or BGR image at its own bit depth."""
    reader = _read_tiff if path.suffix.lower() in TIFF_SUFFIXES else _read_picture
    try:
        return reader(path)
    except OSError:
        raise
    except Exception as error:  # Each codec has an error class of its own.
        raise ValueError(f"{path.name} is damaged or is not an image") from error


def _read_picture(path: Path) -> NDArray[Any]:
    import cv2
    import imagecodecs

    # From bytes, because imread cannot open non-ASCII paths on Windows.
    data = path.read_bytes()
    # OpenCV's PNG decoder prints its complaints straight to the terminal.
    if data.startswith(b"\x89PNG"):
        return _grey_or_bgr(imagecodecs.png_decode(data))
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise ValueError("OpenCV cannot decode it")
    return image


def _read_tiff(path: Path) -> NDArray[Any]:
    # OpenCV misreads the band layouts that GIS tools write.
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        image: NDArray[Any] = page.asarray()
        if page.axes == "SYX":
            image = np.moveaxis(image, 0, -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            image = page.colormap.T[image]
        nodata = page.nodata if "GDAL_NODATA" in page.tags else None
    image = _grey_or_bgr(image)
    # Zero is dark enough as it stands, but a marker such as -9999 would swamp the contrast.
    if (nodata and image.dtype != np.uint8) or image.dtype not in ("u1", "u2", "i2", "f4", "f8"):
        absent = image == nodata if nodata else False
        image = np.where(absent, np.float32("nan"), image.astype(np.float32))
    return image


def _grey_or_bgr(image: NDArray[Any]) -> NDArray[Any]:
    """From grey or RGB with any further bands. Contiguous, as OpenCV's drawing needs."""
    if image.ndim == 2:
        return image
    return (
        np.stack([image[..., band] for band in (2, 1, 0)], axis=-1)
        if image.shape[2] >= 3
        else image[..., 0].copy()
    )


def _natural_key(path: Path) -> list[int | str]:
    parts = re.split("([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
