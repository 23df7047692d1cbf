"""glibc keeps what a thread frees for that thread alone, so each stage's peak would add to the last one's."""

import ctypes
import platform


def give_back() -> None:
    """Returns freed memory to the system. It takes milliseconds, so call it between stages."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
