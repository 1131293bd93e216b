"""Several renames as one step. No system has a call for that, so they are made by a process of their own,
which finishes them even if the run is killed. It runs this file, which so imports nothing of bedside's."""

import json
import sys
from contextlib import ExitStack, suppress
from pathlib import Path


def move_together(moves: list[tuple[Path, Path]], plan: Path) -> None:
    """Make all the moves or none. `plan` is a place for a scratch file."""
    import subprocess
    from multiprocessing.spawn import get_executable

    plan.write_text(json.dumps([[str(path) for path in move] for move in moves]), encoding="ascii")
    with subprocess.Popen(
        [get_executable(), "-I", "-S", __file__, plan],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,  # out of reach of Ctrl-C, and of a signal to the run's whole group
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as mover:
        try:
            fault = mover.communicate()[0]
        finally:  # the caller is about to clear away what is being moved
            while mover.poll() is None:
                with suppress(KeyboardInterrupt):
                    mover.wait()
    if fault:
        raise OSError(*json.loads(fault))
    if mover.returncode or plan.exists():  # a program that embeds Python may ignore the plan, and succeed
        raise ChildProcessError


def move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make all the moves, or undo those that were made."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()


if __name__ == "__main__":
    try:
        planned = json.loads(Path(sys.argv[1]).read_bytes())
        Path(sys.argv[1]).unlink()
        move_all([(Path(source), Path(target)) for source, target in planned])
    except OSError as error:
        json.dump([error.errno, error.strerror, None, getattr(error, "winerror", None)], sys.stdout)
