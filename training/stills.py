"""Still images with boxed objects, which training pairs are made from."""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Still:
    path: Path
    boxes: NDArray[np.float32]
    """(n, 4): x, y, w, h in pixels."""
    source_image: str
    """The picture this tile was cut from. Tiles of one picture overlap."""
    source: str
    """The collection it belongs to."""


def read_image(still: Still) -> NDArray[np.uint8]:
    """The still as 8-bit BGR. Deeper images are stretched, since they rarely fill their range."""
    # Decoding from memory opens non-ASCII paths on Windows, and refuses a truncated JPEG.
    encoded = np.fromfile(still.path, np.uint8)
    try:
        image = cv2.imdecode(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(f"{still.path} is not a readable image")
    if image.dtype != np.uint8:
        sample = image[::3, ::3]
        sample = sample[np.isfinite(sample)]
        low, high = np.percentile(sample, (0.1, 99.9)) if sample.size else (0.0, 0.0)
        stretched = (image.astype(np.float32) - low) * (255 / ((high - low) or 1.0))
        image = np.nan_to_num(stretched).clip(0, 255).round()
    return image.astype(np.uint8, copy=False)


class ImageCache:
    """Decoded stills, read-only, of which the least recently used go past `limit_bytes`."""

    def __init__(self, limit_bytes: int = 1 << 30) -> None:
        self._free_bytes = limit_bytes
        self._images: OrderedDict[Path, NDArray[np.uint8]] = OrderedDict()

    def read(self, still: Still) -> NDArray[np.uint8]:
        image = self._images.get(still.path)
        if image is not None:
            self._images.move_to_end(still.path)
            return image
        image = self._images[still.path] = read_image(still)
        image.flags.writeable = False
        self._free_bytes -= image.nbytes
        while self._free_bytes < 0:
            self._free_bytes += self._images.popitem(last=False)[1].nbytes
        return image
