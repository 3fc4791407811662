"""The decorator of the small kernels that every sample passes through."""

from monitor.jit.compiler import kernel

# LLVM inlines them, which compiles far faster than Numba's own inlining. They hold no references to count.
inlined = kernel(forceinline=True, _nrt=False)
