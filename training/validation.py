"""Validate by tracking: export the checkpoint and follow targets that training never saw."""

import itertools
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import thicksiam_rt
from thicksiam_rt.evaluation.clips import Clip, Track
from thicksiam_rt.evaluation.runs import run_clip
from thicksiam_rt.evaluation.scores import Scores, score
from thicksiam_rt.simulation import simulate
from thicksiam_rt.training import checkpoint
from thicksiam_rt.training.still_pairs import oval, shrink
from thicksiam_rt.training.stills import Still, read_image

TIME_SHARE = 0.05
FRAMES = 24
CLIPS, CLIPS_AT_FULL_SIZE = 32, 4
_FIRST_SEED = 900_000  # Far from the seeds that models are scored on.


class Validator:
    def __init__(self, held_out: Sequence[Still]) -> None:
        self._held_out = held_out
        self._spent = 0.0
        self._last_cost = 15.0

    def is_due(self, state: checkpoint.RunState) -> bool:
        """At the end, and before that whenever it stays a small share of the run."""
        return state.share_done >= 1 or self._spent + self._last_cost < TIME_SHARE * state.seconds

    def score(self, run: Path) -> Scores:
        from thicksiam_rt.training.export import export

        start = time.perf_counter()
        network = checkpoint.load_network(run)
        count = CLIPS_AT_FULL_SIZE if network.architecture.geometry.template_size > 100 else CLIPS
        clips = itertools.islice(validation_clips(self._held_out), count)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            tracker = partial(thicksiam_rt.MultiTracker, export(network, Path(folder, "model")))
            scores = score(each for clip in clips for each in run_clip(tracker, clip))
        self._last_cost = time.perf_counter() - start
        self._spent += self._last_cost
        return scores


def validation_clips(held_out: Sequence[Still]) -> Iterator[Clip]:
    """Always the same clips: made from the stills, or simulated if there are none."""
    for seed in itertools.count(_FIRST_SEED):
        if held_out:
            yield _drive(held_out, np.random.default_rng(seed))
        else:
            scene = simulate("car", "plain", seed, frames=FRAMES)
            yield Clip(scene.name, list(scene), [Track("target", scene.truth)], scene.fps)


def _drive(stills: Sequence[Still], rng: np.random.Generator) -> Clip:
    """An object of one still, shrunk to 5 to 20 px, crosses the ground of another."""
    still, other = (stills[index] for index in rng.integers(len(stills), size=2))
    x, y, width, height = rng.choice(still.boxes).tolist()
    zoom = min(1.0, 5 * 4 ** rng.random() / math.sqrt(width * height))
    size = np.array([width, height]) * zoom
    velocity = rng.uniform(0.5, 1.5) * np.exp(2j * np.pi * rng.random())
    side = math.ceil(4 * size.max() + 2 * FRAMES)
    target = shrink(read_image(still), x + width / 2, y + height / 2, zoom, side)
    image = read_image(other)
    ground = shrink(image, image.shape[1] / 2, image.shape[0] / 2, max(zoom, 0.5), side)
    cover = oval(side, *size)
    layer = np.dstack([target * cover, cover])
    frames, truth = [], []
    for shift in velocity * (np.arange(FRAMES) - FRAMES / 2):
        pose = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
        moved = cv2.warpAffine(layer, pose, (side, side))
        frame = cv2.GaussianBlur(ground * (1 - moved[..., 3:]) + moved[..., :3], (5, 5), 0.6)
        frames.append(frame + 2 * rng.standard_normal((side, side, 1), np.float32))
        truth.append([*(side / 2 + pose[:, 2] - size / 2), *size])
    return Clip(still.path.name, frames, [Track("target", np.array(truth))], fps=25)
