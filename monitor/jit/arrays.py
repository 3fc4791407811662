"""Names for the array types that kernels and their callers pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Notes = NDArray[np.int16]
Records = NDArray[np.void]
