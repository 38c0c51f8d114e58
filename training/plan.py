"""What a training run is asked to do. Its checkpoints carry a copy."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Plan:
    """Everything that decides a run's weights. None leaves a choice to the recipe."""

    data: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    recipe: str | None = None
    network: str | None = None
    init: str | None = None
    imagenet: str | None = None
    """A safetensors file of ImageNet weights, or "none" to start from random ones."""
    steps: int | None = None
    minutes: float | None = None
    batch: int | None = None
    """Pairs a step, over all processes."""
    rate: float | None = None
    seed: int = 0
    freeze: int = 0
    """Leave the stem and this many blocks as they start: far cheaper for the large networks."""
    window: int | None = None
    """Train on search crops of this size. Unpadded networks then track at full size as well."""

    def __post_init__(self) -> None:
        for name in ("steps", "minutes", "batch", "rate"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be above 0, not {value}")
        if self.freeze < 0:
            raise ValueError(f"freeze must be 0 or more, not {self.freeze}")
        if not 0 <= self.seed < 2**63:
            raise ValueError(f"seed must be from 0 to 2**63 - 1, not {self.seed}")
        if self.steps and self.minutes:
            raise ValueError("give steps or minutes, not both")
        if self.init and (self.network or self.imagenet):
            raise ValueError("init brings its own network and weights: drop network and imagenet")
        if self.sources and not self.data:
            raise ValueError("sources chooses among the images of data, and no data was given")

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Plan":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        lists: dict[str, Any] = {name: tuple(fields[name]) for name in ("data", "sources")}
        return cls(**fields | lists)

    def share_done(self, step: int, seconds: float) -> float:
        if self.steps:
            return step / self.steps
        assert self.minutes
        return seconds / (60 * self.minutes)
