"""The operators that ATen computes.

A family maps each name to a function. That takes the signature's inputs in order, less those that
are ignored or refused, and returns a value for each parameter that is written, or None to leave it.
If it has a keyword `out`, that is the first of those. An `Inplace` form shares the plain one's
function. In the families that widen, half precision arrives as float32, as in the cube unit.
"""

import os

# Otherwise importing PyTorch loads torch_npu if it is installed, and an engine is no tenant.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
