"""Our metrics and result files against the got10k toolkit."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from thicksiam_rt.evaluation import find_clips, read_results, run_clip, score, write_results

pytest.importorskip("got10k")
EXAMPLE = Path(__file__).parents[2] / "examples" / "got10k_experiment.py"


@pytest.fixture
def data(tmp_path, make_clip):
    for name, count in (("car_01", 30), ("car_02", 17)):
        folder = tmp_path / "data" / name
        make_clip(folder / "img", folder / "groundtruth_rect.txt", count)
    return tmp_path / "data"


def test_the_toolkit_reads_our_results_and_scores_them_as_we_do(data, tmp_path):
    rng = np.random.default_rng(0)

    class Wanderer:
        def init(self, frame, box):
            self.box = np.array(box)

        def update(self, frame):
            return True, (self.box + rng.uniform(0, [15, 3, 9, 9])).round(3)

    runs = []
    for clip in find_clips(data).clips:
        own = run_clip(Wanderer, clip)
        write_results(tmp_path / "results/wanderer", clip, own)
        runs += own
    experiment = runpy.run_path(str(EXAMPLE))["Experiment"](data, tmp_path)
    theirs, ours = experiment.report(["wanderer"])["wanderer"]["overall"], score(runs)
    assert 0.02 < ours.success < 0.9
    np.testing.assert_allclose(ours.success_curve, theirs["success_curve"])
    np.testing.assert_allclose(ours.precision_curve, theirs["precision_curve"])


def test_our_tracker_runs_inside_the_toolkit(data, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(data), str(tmp_path)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    report = json.loads((tmp_path / "reports/ThickSiam/performance.json").read_text())
    saved = tmp_path / "results/ThickSiam"
    ours = score(run for clip in find_clips(data).clips for run in read_results(saved, clip))
    assert ours.precision_5 > 0.9
    assert ours.success == pytest.approx(report["ThickSiam"]["overall"]["success_score"], abs=2e-3)
