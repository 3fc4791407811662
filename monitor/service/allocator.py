"""Makes the C library give large buffers back to the system."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
LARGE = 4 << 20  # bytes; from here on NumPy asks for huge pages, so fresh memory costs few faults


def limit_hoarding() -> None:
    """Left alone, glibc comes to serve up to 32 MiB from each thread's heap, which then stays at its peak."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGE)
        mallopt(M_TRIM_THRESHOLD, 2 * LARGE)
