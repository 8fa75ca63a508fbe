"""Arithmetic on complex tensors, against PyTorch on the CPU."""

import pytest
import torch
from torch.testing import assert_close

FUNCTIONS = {
    "two tensors": lambda z, w: (z + w) * (z - w) / w,
    "with reals": lambda z, w: (z * w.real + w.imag) / w.real.exp(),
    "real numbers": lambda z, _: (2 * z + 1) / 3 - 0.5,
    "complex numbers": lambda z, w: (z * 2j - (1 + 1j)) / (3 - 1j) + w.real * 1j,
    "alpha": lambda z, w: z.add(w, alpha=2j).sub(z, alpha=1 - 1j),
    "in place": lambda z, w: z.clone().mul_(w).add_(1j).div_(w).sub_(w),
    "powers": lambda z, w: z**2 + z**0.5 + z**3 + z**w,
    "functions": lambda z, _: -z.exp() + z.log() + z.sqrt() + z.sin() * z.cos() + z.reciprocal(),
    "magnitude and angle": lambda z, _: torch.polar(z.abs(), z.angle()),
    "conjugate": lambda z, w: z * w.conj(),
    "equality": lambda z, w: torch.where(z == z[0], w, z) + (z != w),
    "reductions": lambda z, w: z.sum(0) + w.mean(1, keepdim=True) + z[0].prod(),
    "joining": lambda z, w: torch.cat([z[:, ::2], w.T.contiguous()[:3]], 1).expand(2, 3, 5) * 1,
    "indexing": lambda z, _: z[[2, 0]] + z.index_select(0, torch.tensor([1], device=z.device)),
    "filling": lambda z, _: torch.zeros_like(z) + torch.ones_like(z) + torch.full_like(z, 2 - 1j),
    "conversion": lambda z, _: z.real.to(torch.complex64) + z.to(torch.float32),
}


@pytest.mark.filterwarnings("ignore:Casting complex values")
@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_complex64(function):
    z, w = torch.randn(2, 3, 4, dtype=torch.complex64)
    assert_close(function(z.npu(), w.npu()).cpu(), function(z, w), rtol=1e-4, atol=1e-5)


def test_rotary_embedding_by_multiplication_has_a_gradient():
    x, angles = torch.randn(2, 5, 3, 8, requires_grad=True), torch.randn(5, 1, 4)

    def rotated(x, angles):
        pairs = torch.view_as_complex(x.reshape(2, 5, 3, 4, 2))
        return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(3)

    found, expected = rotated(x.npu(), angles.npu()).cpu(), rotated(x, angles)
    assert_close(found, expected)
    slope = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(each, x, slope) for each in (found, expected)))
