"""Rotary embedding and attention."""

from collections.abc import Callable

import numpy as np

from ..address_space import Array

SCORES_AT_ONCE = 1 << 22
"""Queries go in blocks, so that memory grows with a sequence's length and not with its square."""


def rotary(
    x: Array, cos: Array, sin: Array, out: Array, distance: int, unzips: bool = False
) -> None:
    if unzips:
        x = np.concatenate((x[..., ::2], x[..., 1::2]), axis=-1)
    pairs = x.reshape(*x.shape[:-1], -1, 2, distance)
    turned = np.stack((-pairs[..., 1, :], pairs[..., 0, :]), axis=-2).reshape(x.shape)
    turned *= sin
    np.multiply(x, cos, out)
    out += turned


def rotary_by_matrix(
    x: Array, cos: Array, sin: Array, rotate: Array | None, out: Array, distance: int, unzips: bool
) -> None:
    """A matrix takes the place of the mode's pairs."""
    if rotate is None:
        rotary(x, cos, sin, out, distance, unzips)
    else:
        np.add(x * cos, x @ rotate * sin, out)


def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    out: Array,
    scale: float,
    layout: str,
    heads: int,
    key_heads: int,
    before: int | None,
    after: int | None,
) -> None:
    """A mask of floats is added to the scores. Any other hides the keys at which it is true."""
    query = _grouped(query, layout[:4], heads, key_heads)
    key, value = (_grouped(each, layout[:4], key_heads, key_heads) for each in (key, value))
    out = _grouped(out, layout[-4:], heads, key_heads)
    batch, _, _, length, _ = query.shape
    keys = key.shape[-2]
    if mask is not None:
        mask = np.broadcast_to(
            mask[:, None] if mask.ndim == 3 else mask, (batch, heads, length, keys)
        )
        mask = _grouped(mask, "BNSD", heads, key_heads)
    rows = max(SCORES_AT_ONCE // max(batch * heads * keys, 1), 16)
    for start in range(0, length, rows):
        block = np.s_[..., start : start + rows, :]
        scores = (query[block] * scale) @ key.swapaxes(-1, -2)
        if mask is not None and mask.dtype.kind == "f":
            scores += mask[block]
        elif mask is not None:
            np.copyto(scores, -np.inf, where=mask[block].astype(bool, copy=False))
        if before is not None or after is not None:
            ahead = np.arange(keys) - np.arange(length)[start : start + rows, None]
            least, most = -(length if before is None else before), keys if after is None else after
            np.copyto(scores, -np.inf, where=(ahead < least) | (ahead > most))
        # A query that sees no key gives zeros.
        scores -= scores.max(-1, keepdims=True, initial=np.finfo(scores.dtype).min)
        np.exp(scores, scores)
        np.divide(scores @ value, np.maximum(scores.sum(-1, keepdims=True), 1), out[block])


def _grouped(x: Array, layout: str, heads: int, key_heads: int) -> Array:
    """A view with axes of batch, key head, head among those that share it, token and element."""
    if layout == "BSH":
        x = x.reshape(*x.shape[:2], heads, x.shape[2] // heads)
    x = x if layout == "BNSD" else x.swapaxes(1, 2)
    return x.reshape(len(x), key_heads, heads // key_heads, *x.shape[2:])


FUNCTIONS: dict[str, Callable[..., object]] = {
    "rotary": rotary,
    "rotary_by_matrix": rotary_by_matrix,
    "attention": attention,
}
