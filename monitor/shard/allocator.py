"""Makes the C library give large buffers back to the system."""

import ctypes
import platform

import pyarrow

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGE = 4 << 20  # bytes; from here on NumPy asks for huge pages, so fresh memory costs few faults

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_hoarding() -> None:
    """Left alone, glibc comes to serve up to 32 MiB from each thread's heap, which then stays at its peak."""
    if _GLIBC:
        _GLIBC.mallopt(M_MMAP_THRESHOLD, LARGE)
        _GLIBC.mallopt(M_TRIM_THRESHOLD, 2 * LARGE)


def release_unused() -> None:
    """By itself glibc gives back only the top of a heap, and not what is free below a lasting object."""
    pyarrow.default_memory_pool().release_unused()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
