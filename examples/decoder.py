"""A Llama-style decoder block as one super kernel, checked against PyTorch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import npumux
from npumux import Operator

TOKENS, HEADS, KEY_HEADS, HEAD, INNER = 128, 8, 2, 64, 1408
WIDTH, EPSILON = HEADS * HEAD, 1e-6
WEIGHTS = {
    "wq": (WIDTH, WIDTH),
    "wk": (KEY_HEADS * HEAD, WIDTH),
    "wv": (KEY_HEADS * HEAD, WIDTH),
    "wo": (WIDTH, WIDTH),
    "w_gate_up": (2 * INNER, WIDTH),
    "w_down": (WIDTH, INNER),
}


def sample_inputs() -> dict[str, NDArray[np.float32]]:
    random = np.random.default_rng(0)
    angles = np.outer(np.arange(TOKENS), np.tile(10_000 ** -(np.arange(0, HEAD, 2) / HEAD), 2))
    inputs = {
        "x": random.normal(size=(1, TOKENS, WIDTH)),
        "cos": np.cos(angles)[:, None],
        "sin": np.sin(angles)[:, None],
        "norm1": random.uniform(0.5, 1.5, WIDTH),
        "norm2": random.uniform(0.5, 1.5, WIDTH),
        **{name: random.normal(0, shape[1] ** -0.5, shape) for name, shape in WEIGHTS.items()},
    }
    return {name: array.astype(np.float32) for name, array in inputs.items()}


def decoder_block() -> npumux.Graph:
    norm = Operator("RmsNorm", epsilon=EPSILON)
    builder = npumux.GraphBuilder("decoder", ["x", "cos", "sin", "norm1", "norm2", *WEIGHTS], ["y"])
    builder.add(norm, ["x", "norm1"], ["normed"])
    for name in "qkv":
        builder.add("Linear", ["normed", f"w{name}"], [name])
        builder.reshape(name, lambda shape: (*shape[:2], -1, HEAD), name)
    return (
        builder.add("RotaryPositionEmbedding", ["q", "cos", "sin"], ["turned_q"])
        .add("RotaryPositionEmbedding", ["k", "cos", "sin"], ["turned_k"])
        .add(
            Operator("Attention", scale=HEAD**-0.5, causal=True),
            ["turned_q", "turned_k", "v"],
            ["heads"],
        )
        .reshape("heads", lambda shape: (*shape[:2], -1), "joined")
        .add("Linear", ["joined", "wo"], ["attended"])
        .add("Add", ["x", "attended"], ["h"])
        .add(norm, ["h", "norm2"], ["normed"])
        .add("Linear", ["normed", "w_gate_up"], ["gate_up"])
        .add("SwiGlu", ["gate_up"], ["gated"])
        .add("Linear", ["gated", "w_down"], ["down"])
        .add("Add", ["h", "down"], ["y"])
        .build()
    )


def in_pytorch(inputs: dict[str, NDArray[np.float32]]) -> Any:
    import torch
    from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

    x, cos, sin, norm1, norm2, wq, wk, wv, wo, w_gate_up, w_down = map(
        torch.from_numpy, inputs.values()
    )

    def turned(heads: Any) -> Any:
        first, second = heads.chunk(2, -1)
        return heads * cos + torch.cat((-second, first), -1) * sin

    normed = rms_norm(x, (WIDTH,), norm1, EPSILON)
    q, k, v = (linear(normed, weight).unflatten(-1, (-1, HEAD)) for weight in (wq, wk, wv))
    q, k, v = (each.transpose(1, 2) for each in (turned(q), turned(k), v))
    heads = scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    h = x + linear(heads.transpose(1, 2).flatten(2), wo)
    gate, up = linear(rms_norm(h, (WIDTH,), norm2, EPSILON), w_gate_up).chunk(2, -1)
    return (h + linear(silu(gate) * up, w_down)).numpy()


if __name__ == "__main__":
    inputs, block = sample_inputs(), decoder_block().fuse()
    ours, theirs = block(*inputs.values()).numpy(), in_pytorch(inputs)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
    name, workspace_bytes, _ = block.compile(*inputs.values())
    print(f"kernel {name[:16]}, with {workspace_bytes >> 10} KiB of workspace")
    print(f"matches PyTorch to within {abs(ours - theirs).max():.0e}")
