"""The entry point: registers the sub-commands and turns failures into one line."""

import logging
import sys
from typing import NoReturn

import typer

from thicksiam_rt.cli.ablate import ablate
from thicksiam_rt.cli.bench import bench
from thicksiam_rt.cli.demo import demo
from thicksiam_rt.cli.evaluate import evaluate
from thicksiam_rt.cli.export import export
from thicksiam_rt.cli.info import info
from thicksiam_rt.cli.simulate import simulate
from thicksiam_rt.cli.track import track
from thicksiam_rt.cli.train import train

# Which extra brings each optional library.
EXTRAS = {
    "train": ("torch", "onnx", "onnxscript", "safetensors", "huggingface_hub"),
    "geo": ("rasterio",),
    "cluster": ("dask", "distributed"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(simulate)
app.command()(demo)
app.command()(track)
app.command("eval")(evaluate)
app.command()(train)
app.command()(export)
app.command()(ablate)
app.command()(bench)
app.command()(info)


@app.callback()
def thicksiam() -> None:
    """Follow cars, ships, planes and trains through satellite video."""


def main() -> None:
    # These log the damage in a file that the error then names.
    for decoder in ("tifffile", "imagecodecs"):
        logging.getLogger(decoder).addHandler(logging.NullHandler())
    try:
        app()
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        for extra, libraries in EXTRAS.items():
            if library in libraries:
                _fail(f'this needs {library}: pip install "thicksiam-rt[{extra}]"')
        raise
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError, RuntimeError) as error:
        _fail(str(error))


def _fail(message: str) -> NoReturn:
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(1)
