"""Run one tracker over many clips, in parallel, and pick up where an earlier attempt stopped."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from thicksiam_rt.evaluation.clips import Clip
from thicksiam_rt.evaluation.runs import Run, TrackerFactory, plan_runs, run_clip
from thicksiam_rt.io.atomic import replacing
from thicksiam_rt.jobs import run_jobs, source_fingerprint

FORMAT_VERSION = 1
_ARRAYS = ("regions", "ok", "scores")


class ClipOutcome(NamedTuple):
    clip: Clip
    runs: list[Run]
    """Empty if the clip failed."""
    error: str | None = None
    reused: bool = False


class Cache(NamedTuple):
    """Where finished clips are kept, and a text that differs for every other tracker or option."""

    folder: Path
    fingerprint: str


def run_clips(
    make_tracker: TrackerFactory,
    clips: Sequence[Clip],
    robust: bool = False,
    oriented: bool = False,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    cache: Cache | None = None,
) -> Iterator[ClipOutcome]:
    """Yield each clip's runs, or its error, as it finishes. Only clips on disk are cached."""
    waiting = []
    for clip in clips:
        path = _cache_path(cache, clip, robust, oriented)
        runs = plan_runs(clip.tracks, robust, oriented) if path else []
        if path and _restore(path, runs):
            yield ClipOutcome(clip, runs, reused=True)
        else:
            waiting.append((clip, path))
    work = partial(run_clip, make_tracker, robust=robust, oriented=oriented)
    for outcome in run_jobs(work, [clip for clip, _ in waiting], jobs, scheduler):
        clip, path = waiting[outcome.index]
        if path and outcome.value:
            _store(path, outcome.value)
        yield ClipOutcome(clip, outcome.value or [], outcome.error)


def _cache_path(cache: Cache | None, clip: Clip, *options: bool) -> Path | None:
    if cache is None or not isinstance(clip.frames, Path):
        return None
    try:
        frames = source_fingerprint(clip.frames)
    except (ValueError, OSError):
        return None  # the run itself reports it, as this clip's failure
    spans = [(track.first, track.truth.shape) for track in clip.tracks]
    identity = FORMAT_VERSION, cache.fingerprint, options, frames, clip.fps, spans
    digest = hashlib.sha256(ascii(identity).encode())
    for track in clip.tracks:
        digest.update(track.truth.tobytes())
    return cache.folder / f"{digest.hexdigest()[:32]}.npz"


def _store(path: Path, runs: list[Run]) -> None:
    arrays = {f"{name}{i}": getattr(run, name) for i, run in enumerate(runs) for name in _ARRAYS}
    with replacing(path) as temporary:
        np.savez(temporary, format_version=FORMAT_VERSION, **arrays)


def _restore(path: Path, runs: list[Run]) -> bool:
    """Fill `runs` from a file. One that is missing or damaged only means doing the work again."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            for i, run in enumerate(runs):
                for name in _ARRAYS:
                    getattr(run, name)[:] = arrays[f"{name}{i}"]
            return bool(arrays["format_version"] == FORMAT_VERSION)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return False
