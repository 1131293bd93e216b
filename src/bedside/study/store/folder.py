"""Write results whole or not at all, and never over a file that is not bedside's own."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from bedside.core.errors import InputError
from bedside.core.option_names import option

MANIFEST = ".bedside-files"
MAIN_FILES = (
    "report.html",
    "calculator.html",
    "model.json",
    "study.toml",
    "tables/coefficients.csv",
    "tables/fit.csv",
    "tables/performance.csv",
)


def check_folder(
    folder: Path, overwrite: bool, inputs: Iterable[Path] = (), names: Iterable[str] = MAIN_FILES
) -> None:
    """Refuse a folder that `publish` could not write. It is cheap, so call it before the long work."""
    with _explained(folder):
        for target in {folder, *((folder / name).parent for name in names)}:
            TemporaryFile(dir=_nearest_existing(target)).close()
        own = _own_files(folder)
        taken = [name for name in names if os.path.lexists(folder / name)]
    if own and not overwrite:
        raise InputError(
            f"{folder} holds earlier results. Give {option('overwrite', True)} to replace them, "
            "or choose another folder."
        )
    for name in taken:
        _refuse_input(folder / name, inputs)
        if name not in own:
            raise InputError(
                f"{folder / name} exists, and bedside did not write it. Move it, or choose another folder."
            )


def publish(folder: Path, files: Mapping[str, bytes], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Write the files aside, then move them into place, replacing the earlier results."""
    inputs = list(inputs)
    check_folder(folder, overwrite, inputs, files)
    files = {**files, MANIFEST: "\n".join(files).encode()}
    with _explained(folder), TemporaryDirectory(prefix=".bedside-", dir=_nearest_existing(folder)) as aside:
        new, old = Path(aside, "new"), Path(aside, "old")
        for name, content in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        if not folder.exists():
            _move_all([(new, folder)])
            return
        earlier = [name for name in _own_files(folder) if not _is_input(folder / name, inputs)]
        _move_all(
            [(folder / name, old / name) for name in earlier]
            + [(new / name, folder / name) for name in files]
        )


def write_file(path: Path, content: bytes, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Write one file whole or not at all."""
    _refuse_input(path, inputs)
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} exists. Give {option('overwrite', True)} to replace it, or choose another file."
        )
    with _explained(path), TemporaryDirectory(prefix=".bedside-", dir=path.parent) as aside:
        Path(aside, "new").write_bytes(content)
        Path(aside, "new").replace(path)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make all the moves, or undo those that were made."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(_move_back, source, target)
            source.rename(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)


def _own_files(folder: Path) -> list[str]:
    """The files of earlier results that are still there."""
    if not (folder / MANIFEST).is_file():
        return []
    listed = [*(folder / MANIFEST).read_text(encoding="utf-8").splitlines(), MANIFEST]
    inside = folder.resolve()
    return [
        n for n in listed if (folder / n).is_file() and (folder / n).parent.resolve().is_relative_to(inside)
    ]


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _is_input(path: Path, inputs: Iterable[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in inputs)


def _refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    if _is_input(path, inputs):
        raise InputError(f"{path} is an input of this run, and is never written to. Choose another place.")


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {target}: {error.strerror}. Nothing was changed. Choose another place."
        ) from None
