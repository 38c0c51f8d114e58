"""Make whole batches in worker processes, each a function of the seed, the step and the rank."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset


class Pairs(Protocol):
    def batch(self, rng: np.random.Generator, size: int) -> dict[str, NDArray[Any]]: ...


@dataclass
class Batches(Dataset[dict[str, Tensor]]):
    """No random state outlives a step, so neither workers nor a restart change the pairs."""

    pairs: Pairs
    size: int
    seed: int
    rank: int

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        rng = np.random.default_rng([self.seed, step, self.rank])
        return {k: torch.from_numpy(v) for k, v in self.pairs.batch(rng, self.size).items()}

    def stream(self, first_step: int, workers: int, pinned: bool) -> Iterator[dict[str, Tensor]]:
        _use_one_thread()
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(first_step),
            num_workers=workers,
            pin_memory=pinned,
            worker_init_fn=_use_one_thread,
        )
        return iter(loader)


def to_device(batch: dict[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    moved = {name: value.to(device, non_blocking=True) for name, value in batch.items()}
    return {
        name: value.contiguous(memory_format=torch.channels_last) if value.ndim == 4 else value
        for name, value in moved.items()
    }


def _use_one_thread(worker: int = 0) -> None:
    # A forked worker inherits the setting, and would hang on stopping a pool it does not have.
    if cv2.getNumThreads() > 1:
        cv2.setNumThreads(1)
