"""``thicksiam ablate``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thicksiam_rt.cli.train import Batch, Device, Minutes, Rate, Seed, Steps, Workers, split_names


def ablate(
    clips: Annotated[Path, Argument(help="One labelled clip, or a folder of them.")],
    data: Annotated[list[Path], Option(help="A training set. Repeat to compare several.")],
    out: Annotated[Path, Option(help="Folder for the runs, the models and ablation.md.")],
    sources: Annotated[
        list[str] | None,
        Option(help="Comma-separated COCO sources that make one training set. Repeat to compare."),
    ] = None,
    small: Annotated[bool, Option("--small", help="Use networks the size of 'fast'.")] = False,
    truth: Annotated[Path | None, Option(help="Truth to use instead, as for 'eval'.")] = None,
    robust: Annotated[bool, Option("--robust", help="Five runs a track, not one.")] = False,
    minutes: Minutes = None,
    steps: Steps = None,
    batch: Batch = None,
    rate: Rate = None,
    seed: Seed = 0,
    device: Device = "auto",
    workers: Workers = None,
) -> None:
    """Make the paper's ablation tables. --steps or --minutes is for each network trained."""
    from thicksiam_rt.evaluation import find_clips
    from thicksiam_rt.io.atomic import replacing
    from thicksiam_rt.training.ablation import Ablation, training_sets
    from thicksiam_rt.training.loop import Options
    from thicksiam_rt.training.plan import Plan

    found = find_clips(clips, truth)
    if found.failures:
        raise ValueError(found.failures[0])
    paths = tuple(str(path.resolve(strict=True)) for path in data)
    plan = Plan(paths, steps=steps, minutes=minutes, batch=batch, rate=rate, seed=seed)
    sets = training_sets(plan, [split_names(group) for group in sources or ()])
    options = Options(device, workers, validate=False)
    tables = Ablation(found.clips, out, options, small, robust).report(sets)
    print(tables)
    with replacing(out / "ablation.md") as temporary:
        temporary.write_text(tables + "\n", encoding="utf-8")
