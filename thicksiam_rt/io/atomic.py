"""Write a file so that it is either complete or untouched."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and move it onto ``path`` if the block ends without an error.

    The temporary path has the same suffix, for writers that choose a format by it. Missing
    folders are made.
    """
    if Path(path).is_dir():
        raise IsADirectoryError(f"{path} is a folder: give the name of a file to write")
    if Path(path).exists() and not Path(path).is_file():
        # Renaming would destroy a device or a pipe, such as /dev/null.
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".partial-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
