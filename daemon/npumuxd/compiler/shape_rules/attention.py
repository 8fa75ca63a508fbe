"""Rotary embedding and attention."""

from collections.abc import Callable

from npumux_protocol.codes import AclError, Code

from ..shapes import Dims, Inference, check_stretches, gives, show

_HALVES, _NEIGHBOURS, _QUARTERS, _NEIGHBOURS_TO_HALVES = range(4)


def rotary(x: Dims, cos: Dims, sin: Dims, mode: int) -> Inference:
    """Each element is paired with the one that is `distance` away."""
    if mode not in (_HALVES, _NEIGHBOURS, _QUARTERS, _NEIGHBOURS_TO_HALVES):
        raise AclError(Code.RT_FEATURE_NOT_SUPPORT, f"npumux has modes 0 to 3, and not {mode}")
    parts = 4 if mode == _QUARTERS else 2
    if not x or x[-1] % parts:
        raise ValueError(f"the last axis of shape {show(x)} does not split into {parts}")
    for name, dims in (("cos", cos), ("sin", sin)):
        check_stretches(name, dims, x)
    distance = 1 if mode == _NEIGHBOURS else x[-1] // parts
    return gives(x, distance=distance, unzips=mode == _NEIGHBOURS_TO_HALVES)


def rotary_by_matrix(x: Dims, cos: Dims, sin: Dims, rotate: Dims | None, mode: int) -> Inference:
    if rotate not in (None, x[-1:] * 2):
        raise ValueError(f"rotate must have shape {show(x[-1:] * 2)}")
    return rotary(x, cos, sin, mode)


def attention(
    query: Dims,
    key: Dims,
    value: Dims,
    mask: Dims | None,
    scale: float,
    layout: str,
    heads: int | None = None,
    key_heads: int = 0,
    causal: bool = False,
    before: int | None = None,
    after: int | None = None,
) -> Inference:
    """Query `i` sees the keys from `i - before` to `i + after` that the mask leaves."""
    key_heads = key_heads or heads or 0
    batch, found, length, width = _as_bnsd("query", query, layout, heads or 0)
    key_batch, found_keys, key_length, key_width = _as_bnsd("key", key, layout, key_heads)
    *values, value_width = _as_bnsd("value", value, layout, key_heads)
    shapes = f"shapes {show(query)}, {show(key)} and {show(value)}"
    if (batch, width) != (key_batch, key_width) or values != [batch, found_keys, key_length]:
        raise ValueError(f"{shapes} do not agree in layout {layout}")
    if heads is not None and (heads, key_heads) != (found, found_keys):
        raise ValueError(f"{shapes} do not have {heads} heads and {key_heads} key heads")
    if not found_keys or found % found_keys:
        raise ValueError(f"{found} heads cannot share {found_keys} key heads")
    if mask is None:
        before = after = None  # The vendor reads these only beside a mask.
    else:
        mask = (mask[0], 1, *mask[1:]) if len(mask) == 3 else mask
        check_stretches("the mask", mask, (batch, found, length, key_length))
    result = {
        "BSH": (batch, length, found * value_width),
        "BNSD": (batch, found, length, value_width),
    }.get(layout, (batch, length, found, value_width))
    after = key_length - length if causal else after
    return gives(
        result,
        scale=scale,
        layout=layout,
        heads=found,
        key_heads=found_keys,
        before=None if before is None or before >= length else max(before, -key_length),
        after=None if after is None or after >= key_length else max(after, -length),
    )


def _as_bnsd(name: str, dims: Dims, layout: str, heads: int) -> Dims:
    if layout == "BSH" and len(dims) == 3 and heads > 0 and dims[2] % heads == 0:
        return dims[0], heads, dims[1], dims[2] // heads
    if layout != "BSH" and len(dims) == 4:
        return (dims[0], dims[2], dims[1], dims[3]) if layout == "BSND" else dims
    with_heads = f" with {heads} heads" if layout == "BSH" else ""
    raise ValueError(f"{name} has shape {show(dims)}, which is not layout {layout}{with_heads}")


SHAPE_RULES: dict[str, Callable[..., Inference]] = {
    "rotary": rotary,
    "rotary_by_matrix": rotary_by_matrix,
    "attention": attention,
}
