"""The operators that ATen computes.

Each module maps the functions that signatures name to Python callables. A callable takes the
signature's parameters in order, without the outputs and without those that are ignored or refused.
It returns a value for each tensor that is written, or None to leave that tensor as it is. If it has
a keyword `out`, it is also given the first of those tensors. With `outputs`, it is given all of
them by name.

In the modules that `running.py` lists as widening, half precision arrives as float32.
"""

import os

# Otherwise importing PyTorch loads torch_npu if it is installed, and an engine is no tenant.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
