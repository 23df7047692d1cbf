"""Settings for the whole process, which only a command may make. They change no result."""

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as malloc.h numbers them
_KEPT_BYTES = 128 * 2**20


def tune() -> None:
    """Call it before NumPy and OpenCV are imported."""
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):  # we have threads of our own; theirs only spin
        os.environ.setdefault(library, "1")
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # or Python would spend a third of a second on collecting before it ends
    if platform.libc_ver()[0] == "glibc":
        # By default each large array gets fresh pages from the system, which takes a sixth of a run.
        for setting, value in ((_ARENA_MAX, 1), (_MMAP_THRESHOLD, _KEPT_BYTES), (_TRIM_THRESHOLD, 2 * _KEPT_BYTES)):
            ctypes.CDLL(None).mallopt(setting, value)
