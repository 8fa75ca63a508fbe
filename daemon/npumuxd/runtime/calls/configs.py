"""Checks the lists of options that come with an allocation or with `aclskOptimize`."""

from typing import Any

from npumux_protocol.c_api.layouts import layout
from npumux_protocol.codes import AclError, Code, unsupported

from .caller import Caller, invalid
from .dispatch import serves

_MOST_OPTIONS = 64
_RESERVED, _MODULE_ID, _DEVICE_ID, _VA_FLAG = range(4)
_SUPER_KERNEL_OPTIONS = range(18)
_DEBUG_SYNC_ALL = 4


@serves("check_malloc_config")
def check_malloc_config(caller: Caller, attributes: tuple[bytes, ...], is_pinned: bool) -> None:
    """A module id only labels memory in the vendor's logs, so any will do."""
    for attribute in _unpacked("aclrtMallocAttribute", attributes):
        kind, value = attribute["attr"], attribute["value"]
        if kind == _DEVICE_ID and not is_pinned:
            if caller.device(value["deviceId"]) != caller.context.device:
                raise unsupported("allocating on another device than the context's")
        elif kind == _VA_FLAG and is_pinned:
            if value["vaFlag"]:
                raise unsupported("ACL_RT_MEM_ATTR_VA_FLAG other than 0")
        elif kind not in (_RESERVED, _MODULE_ID):
            raise invalid(f"attribute {kind} is not an aclrtMallocAttrType that this call takes")


@serves("check_super_kernel_options")
def syncs_all(_: Caller, options: tuple[bytes, ...]) -> bool:
    """Whether launches are to be kept apart. The other options tune code for an NPU's cores."""
    result = False
    for option in _unpacked("aclskOption", options):
        kind = option["optionType"]
        if kind not in _SUPER_KERNEL_OPTIONS:
            raise AclError(Code.INVALID_PARAM, f"{kind} is not an aclskOptionType")
        if kind == _DEBUG_SYNC_ALL:
            result = bool(option["debugSync"]["debugSyncAll"])
    return result


def _unpacked(struct: str, items: tuple[bytes, ...]) -> list[dict[str, Any]]:
    if len(items) > _MOST_OPTIONS:
        raise AclError(Code.INVALID_PARAM, f"a call takes at most {_MOST_OPTIONS} options")
    return [*map(layout(struct).unpack, items)]
