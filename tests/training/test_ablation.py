from dataclasses import replace

import pytest

from thicksiam_rt.evaluation import Clip, Track
from thicksiam_rt.simulation import simulate
from thicksiam_rt.training import checkpoint
from thicksiam_rt.training.ablation import Ablation, training_sets
from thicksiam_rt.training.loop import Options
from thicksiam_rt.training.plan import Plan


def test_each_set_is_trained_alone_and_with_the_others():
    plan = Plan(("/data/coco", "/data/dior"))
    assert training_sets(plan, []) == {
        "coco": Plan(("/data/coco",)),
        "dior": Plan(("/data/dior",)),
        "all together": plan,
    }
    by_source = training_sets(plan, [("a", "b"), ("c",)])
    assert [each.sources for each in by_source.values()] == [("a", "b"), ("c",), ("a", "b", "c")]


def test_the_tables_cover_networks_filters_and_n(yolo_set, tmp_path):
    scene = simulate("car", "plain", 0, frames=30)
    clip = Clip("car", list(scene), [Track("car", scene.truth)])
    ablation = Ablation([clip], tmp_path, Options("cpu", 0, validate=False), small=True)
    plan = Plan((str(yolo_set),), steps=2, batch=4)
    report = ablation.report({"stills": plan})

    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in report.splitlines()]
    assert [(row[0], row[2]) for row in rows if "stills" in row] == [
        (network, kind) for network in ("baseline", "TRBS-Net") for kind in ("none", "KF", "RKF")
    ]
    sweep = {int(row[0]): row[1] for row in rows if row and row[0].isdigit()}
    assert list(sweep) == list(range(10, 101, 10))
    # The filter's centre takes over within this clip only for a small N.
    assert sweep[10] != sweep[40] == sweep[50] == sweep[100]
    assert not checkpoint.load_network(tmp_path / "runs/small-baseline-1").architecture.thickened
    with pytest.raises(ValueError, match="started with seed 0"):
        ablation.report({"stills": replace(plan, seed=1)})
