"""The sweep's comparison must notice a device that is only a little wrong."""

import pytest
import torch
from torch.testing._internal.opinfo.core import OpInfo, SampleInput

from as_tenant.sweep.comparison import WIDER, Case

ENTRY = OpInfo("tanh", dtypes=torch.testing._internal.common_dtype.floating_types())


def mismatches(dtype, backward, spoil):
    def function(x):
        return spoil(x.tanh()) if x.device.type == "npu" else x.tanh()

    sample = SampleInput(torch.linspace(-1, 1, 50, dtype=dtype, requires_grad=backward))
    return [each.text for each in Case(ENTRY, sample, dtype, backward, function).mismatches()]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("dtype", WIDER)
def test_one_more_rounding_passes_and_a_small_error_does_not(dtype, backward):
    error = {torch.float32: 2e-5, torch.float16: 0.02, torch.bfloat16: 0.15}[dtype]
    assert mismatches(dtype, backward, lambda y: y * (1 + torch.finfo(dtype).eps)) == []
    (text,) = mismatches(dtype, backward, lambda y: y * (1 + error))
    assert text.startswith("values")


def test_another_dtype_and_shape_hide_no_wrong_value():
    found = mismatches(torch.float16, False, lambda y: y.float().view(5, 10) + 0.1)
    assert [each.split()[0] for each in found] == ["dtype", "shape", "values"]


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_result_that_is_not_finite_is_wrong(value):
    assert mismatches(torch.float32, False, lambda y: y.masked_fill(y > 0.75, value))
