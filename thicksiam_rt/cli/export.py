"""``thicksiam export``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    run: Annotated[Path, Argument(help="The folder that `thicksiam train` wrote.")],
    out: Annotated[Path, Option(help="The model folder to write.")],
) -> None:
    """Turn a training run into a model for `Tracker(model=...)` and `--model`."""
    from thicksiam_rt.training import checkpoint
    from thicksiam_rt.training import export as exporter

    print(f"wrote {exporter.export(checkpoint.load_network(run), out)}")
