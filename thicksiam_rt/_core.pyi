"""The per-frame arithmetic, in C++. Calls release the GIL and never copy a frame."""

from enum import Enum
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Frame: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float32]
_Targets: TypeAlias = NDArray[np.float64]

TARGET_COLUMNS: int
REPORT_COLUMNS: int
SNAPSHOT_SIDE: int

def crop(frame: _Frame, x: float, y: float, step_x: float, step_y: float, size: int) -> _Floats:
    """Blue, green and red planes, (3, size, size), centred on (x, y); NaN outside the frame."""

def measure_tone(planes: _Floats, side: int) -> tuple[float, float]:
    """Level and contrast (mean and deviation) of a crop's central side x side pixels."""

def normalise(planes: _Floats, side: int, contrast: float, past: _Floats | None = None) -> _Floats:
    """A network input: the crop less its central level, over the template's contrast.

    `side` is the template's size. `past`, the same ground in grey on an earlier frame (NaN where
    unknown), adds the plane of what changed.
    """

def upsample(scores: _Floats, factor: int) -> _Floats:
    """Bicubic, as OpenCV's resize."""

def pick_landmarks(frame: _Frame) -> _Floats: ...
def follow_landmarks(frame: _Frame, landmarks: _Floats) -> list[float]:
    """The ground's shift in x and y since the landmarks were picked, and its uncertainty."""

@final
class Geometry:
    def __init__(
        self,
        template_size: int,
        search_size: int,
        stride: int,
        context: float,
        square: bool,
        min_side: float,
        planes: int,
        outputs: int,
    ) -> None: ...
    def step(self, width: float, height: float, /) -> tuple[float, float]: ...

class Filter(Enum):
    none = 0
    kf = 1
    rkf = 2
    adaptive = 3

@final
class Settings:
    def __init__(
        self,
        scales: int,
        scale_step: float,
        scale_penalty: float,
        scale_rate: float,
        upsampling: int,
        window_weight: float,
        filter: Filter,
        convergence_frames: int,
        size_weight: float,
        refresh_frames: int,
        patience: float,
        fps: float,
    ) -> None: ...

@final
class Loop:
    """The steps of the tracking loop. It keeps no state: targets are rows of the caller's array."""

    def __init__(self, geometry: Geometry, settings: Settings, rgb: bool) -> None: ...
    def windows(self) -> list[int]: ...
    def start(self, frame: _Frame, targets: _Targets, box: tuple[float, ...]) -> None: ...
    def predict(self, targets: _Targets, camera: list[float]) -> dict[int, list[int]]:
        """Move on a frame. Returns the rows to search, by the size of their window."""

    def crop_search(
        self, frame: _Frame, targets: _Targets, grounds: _Floats, rows: list[int], window: int
    ) -> _Floats: ...
    def correct(
        self, frame: _Frame, targets: _Targets, rows: list[int], window: int, responses: _Floats
    ) -> None: ...
    def templates_due(self, targets: _Targets) -> list[int]: ...
    def crop_templates(
        self, frame: _Frame, targets: _Targets, grounds: _Floats, rows: list[int]
    ) -> _Floats: ...
    def remember(self, frame: _Frame, targets: _Targets, grounds: _Floats) -> None: ...
