"""The choices of the tracking loop. `fast` and `paper` are two sets of them."""

from dataclasses import asdict, dataclass
from typing import Literal

from thicksiam_rt import _core


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's. Change one with `dataclasses.replace(PAPER, ...)`."""

    scales: int = 3
    scale_step: float = 1.03
    scale_penalty: float = 0.9745
    scale_rate: float = 0.65
    """How far the size moves towards the best scale's."""
    upsampling: int = 16
    window_weight: float = 0.176
    """The share of the cosine window in the blended score map."""
    filter: Literal["none", "kf", "rkf", "adaptive"] = "rkf"
    """`kf` filters the centre, and `rkf` the size too. `adaptive` weighs each peak by the filter's
    prior in place of the cosine window, and coasts while it sees nothing."""
    convergence_frames: int = 50
    """N: the frames for which the network's centre is used, while the filter converges."""
    size_weight: float = 0.3
    """Alpha: the weight of the newest size against the mean of the earlier ones."""
    refresh_frames: int = 0
    """Frames between updates of the running template; 0 keeps the first template alone."""
    refresh_rate: float = 0.5
    first_template_share: float = 0.5
    patience: float = 10.0
    """Seconds for which a hidden target is searched, at most."""

    def __post_init__(self) -> None:
        if self.filter not in _core.Filter.__members__:
            choices = ", ".join(_core.Filter.__members__)
            raise ValueError(f"filter must be one of {choices}, not {self.filter!r}")

    def native(self, fps: float) -> _core.Settings:
        fields = asdict(self)
        fields.update(filter=_core.Filter[self.filter], fps=fps)
        del fields["refresh_rate"], fields["first_template_share"]
        return _core.Settings(**fields)


PAPER = Settings()
FAST = Settings(scales=1, filter="adaptive", refresh_frames=6)
