"""Matrix products, and linear algebra."""

from collections.abc import Callable

import torch

from .tensors import Functions, Tensor, aten, named

_QR_MODES = {0: "reduced", 1: "complete", 2: "r"}


def _scaled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(
        addend: Tensor, x: Tensor, y: Tensor, beta: float | None, alpha: float | None
    ) -> Tensor:
        factors = {"beta": beta, "alpha": alpha}.items()
        return function(addend, x, y, **{key: each for key, each in factors if each is not None})

    return call


def svd(x: Tensor, is_full: bool, has_vectors: bool) -> tuple[Tensor, ...]:
    u, sigma, vh = torch.linalg.svd(x, is_full)
    return (sigma, u, vh.mH) if has_vectors else (sigma, None, None)


FUNCTIONS: Functions = {
    **named("Ger Mv Dot Inverse Trace Slogdet Cdist Pdist TriangularSolve"),
    **{name: _scaled(each) for name, each in named("Addbmm Baddbmm Addmm Addr").items()},
    "Addmv": lambda addend, x, y, alpha, beta: torch.addmv(addend, x, y, beta=beta, alpha=alpha),
    "LinalgCross": lambda x, y, dim: torch.linalg.cross(x, y, dim=dim),
    "LinalgCholesky": lambda x, upper: torch.linalg.cholesky(x, upper=upper),
    "LinalgQr": lambda x, mode: torch.linalg.qr(x, _QR_MODES[mode]),
    "Svd": svd,
    "CdistBackward": lambda slope, x, y, apart, p: aten._cdist_backward(
        slope.contiguous(), x, y, p, apart.contiguous()
    ),
}
