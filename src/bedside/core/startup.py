"""What the command may do to its process, and a library may not do to its caller's."""

import atexit
import gc
import os
import sys

# BLAS reads these as it loads. OMP_NUM_THREADS would also hold Arrow's reading of files to one core.
ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")

may_fork = False
needed_later: list[str] = []  # modules to import while forked workers are busy


def take_over_process() -> None:
    """Call it before any heavy import."""
    global may_fork
    # A caller's threads could hold a lock at the moment of a fork. On a Mac the system's own do.
    may_fork = sys.platform == "linux"
    os.environ |= ONE_THREAD
    # Searching the libraries' objects for garbage, as they load and at the end, slows a small study.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
