"""Write results whole or not at all, and never over a file that is not bedside's own."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from bedside.core.errors import InputError
from bedside.core.option_names import option
from bedside.study.store.moves import move_together

MANIFEST = ".bedside-files"
PARTIAL = ".bedside-partial-"
IN_USE = (5, 32)  # Windows' errors for moving a folder with an open file, and the file itself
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
        for target in _folders(folder, names):
            with _workspace(target):
                pass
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
    # The manifest arrives first and leaves last, so that it lists whatever a power cut leaves.
    files = {MANIFEST: "\n".join(files).encode(), **files}
    folder = folder.resolve()
    with _explained(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
    with _explained(folder), _workspace(folder) as aside:
        new, old = aside / "new", aside / "old"
        for name in files:
            (new / name).parent.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (new / name).write_bytes(content)
        earlier = [name for name in _own_files(folder) if not _is_input(folder / name, inputs)]
        if not folder.exists():
            new.rename(folder)
        elif _can_be_swapped(folder, earlier):
            shutil.copymode(folder, new)
            retired = folder.with_name(aside.name)
            move_together([(folder, retired), (retired / aside.name / "new", folder)], aside / "plan")
        else:
            out = [(folder / name, old / name) for name in earlier]
            move_together(out + [(new / name, folder / name) for name in files], aside / "plan")
        for target in _folders(folder, files):
            _clear_leftovers(target)


def write_file(path: Path, content: bytes, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Write one file whole or not at all."""
    _refuse_input(path, inputs)
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} exists. Give {option('overwrite', True)} to replace it, or choose another file."
        )
    with _explained(path), _workspace(path, path.parent) as aside:
        (aside / "new").write_bytes(content)
        (aside / "new").replace(path)
        _clear_leftovers(path)


def _folders(folder: Path, names: Iterable[str]) -> set[Path]:
    return {folder, *((folder / name).parent for name in names)}


@contextmanager
def _workspace(target: Path, place: Path | None = None) -> Iterator[Path]:
    """Not `tempfile`'s, which on Windows only its owner can open, and which hangs where it cannot write."""
    aside = (place or _nearest_existing(target)) / f".{target.name}{PARTIAL}{uuid4().hex[:8]}"
    aside.mkdir()
    try:
        yield aside
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def _clear_leftovers(target: Path) -> None:
    """Of this run, and of any that was killed while writing to the same place."""
    for place in (target, target.parent):
        for leftover in place.glob(f".{glob.escape(target.name)}{PARTIAL}*"):
            shutil.rmtree(leftover, ignore_errors=True)


def _can_be_swapped(folder: Path, earlier: list[str]) -> bool:
    """Whether it holds earlier results and nothing else, and can be moved."""
    if not earlier or Path.cwd().is_relative_to(folder) or os.path.ismount(folder):
        return False
    own = {folder / place for name in earlier for place in (Path(name), *Path(name).parents)}
    return os.access(folder.parent, os.W_OK) and all(
        (path in own and not path.is_symlink()) or PARTIAL in str(path.relative_to(folder))
        for path in folder.rglob("*")
    )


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
    except ChildProcessError:
        raise InputError(f"The process that puts the files in {target} was stopped. Run it again.") from None
    except OSError as error:
        remedy = "Choose another place."
        if getattr(error, "winerror", None) in IN_USE:
            remedy = "Close any of its files that Excel or Word has open, or choose another place."
        raise InputError(
            f"Cannot write to {target}: {error.strerror}. Nothing was changed. {remedy}"
        ) from None
