"""Tell the user how a run is going, on the terminal and in its log."""

import json
import sys
from pathlib import Path

from torch import Tensor

from thicksiam_rt.evaluation.scores import Scores
from thicksiam_rt.training.checkpoint import RunState

LOG_NAME = "log.jsonl"
FORMAT_VERSION = 1
SECONDS_A_LINE = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Progress:
    def __init__(self, run: Path, state: RunState) -> None:
        self._log = run / LOG_NAME
        self._state = state
        self._losses: list[Tensor] = []
        self._busy = self._waiting = 0.0

    def add_step(self, loss: Tensor, seconds: float, waiting: float) -> None:
        # Reading a loss would wait for the GPU, so they are kept until a line is due.
        self._losses.append(loss)
        self._busy += seconds
        self._waiting += waiting
        if self._busy >= SECONDS_A_LINE or self._state.share_done >= 1:
            self._report()

    def validated(self, scores: Scores) -> None:
        success, precision = scores.success, scores.precision_5
        say(f"validation: success {success:.3f}, precision at 5 px {precision:.3f}")
        self._write(success=success, precision_5=precision)

    def _report(self) -> None:
        state = self._state
        assert state.plan.batch
        steps = len(self._losses)
        loss = float(sum(self._losses)) / steps
        speed, waiting = steps * state.plan.batch / self._busy, self._waiting / self._busy
        done = min(state.share_done, 1)
        say(
            f"{done:4.0%}  step {state.step}  loss {loss:.4f}  {speed:.1f} pairs/s  "
            f"{waiting:.0%} waiting for pairs  {state.seconds * (1 / done - 1) / 60:.1f} min left"
        )
        self._write(loss=loss, pairs_per_second=speed, waiting=waiting)
        self._losses.clear()
        self._busy = self._waiting = 0.0

    def _write(self, **figures: float) -> None:
        when = {"version": FORMAT_VERSION, "step": self._state.step, "seconds": self._state.seconds}
        with self._log.open("a") as log:
            print(json.dumps(when | figures), file=log)
