"""Init, its config file, and finalize."""

import json
import re
from typing import Any

from npumux_protocol.codes import AclError, Code, unsupported

from .caller import Caller
from .dispatch import serves

_SECTIONS_THAT_ASK_FOR_WORK = ("dump", "profiler")
_CORE_FAULT_DUMPS = [{"dump_scene": each} for each in ("lite_exception", "aic_err_brief_dump")]
"""These ask for a dump only if an AI Core faults, which cannot happen. torch_npu always asks."""


@serves("aclInit")
def init(caller: Caller, config: bytes, is_as_before: bool) -> None:
    tenant = caller.tenant
    if tenant.options.init_count == 0:
        if not is_as_before:
            message = "the config must be the same as at this process's first aclInit"
            raise AclError(Code.INVALID_PARAM, message)
        tenant.options.default_device = _default_device(_read_config(config))
    tenant.options.init_count += 1
    if tenant.options.init_count > 1:
        raise AclError(Code.REPEAT_INITIALIZE, "ACL is initialised already, and stays usable")


def _read_config(config: bytes) -> dict[str, Any]:
    try:
        sections = json.loads(config) if config.strip(b"\xef\xbb\xbf \t\r\n") else {}
    except (ValueError, RecursionError) as error:
        raise AclError(Code.PARSE_FILE, f"the config file is not JSON: {error}") from None
    if not isinstance(sections, dict):
        raise AclError(Code.PARSE_FILE, "the config file must hold a JSON object")
    for name in _SECTIONS_THAT_ASK_FOR_WORK:
        if sections.get(name) and sections[name] not in _CORE_FAULT_DUMPS:
            raise unsupported(f'"{name}" in the config file (remove it)')
    return sections


def _default_device(sections: dict[str, Any]) -> int | None:
    match sections.get("defaultDevice", {}):
        case {"default_device": str(text)} if re.fullmatch("[0-9]{1,9}", text):
            return int(text)
        case dict(section) if "default_device" not in section:
            return None
    message = '"defaultDevice" must be like {"default_device": "0"}, with the id in quotes'
    raise AclError(Code.INVALID_PARAM, message)


@serves("aclopSetModelDir")
def set_model_directory(caller: Caller) -> None:
    if caller.tenant.options.has_model_directory:
        raise AclError(Code.REPEAT_INITIALIZE, "the directory can be set only once")
    caller.tenant.options.has_model_directory = True


@serves("aclFinalize")
def finalize(caller: Caller) -> tuple[bool, int]:
    return _drop_references(caller, caller.tenant.options.init_count)


@serves("aclFinalizeReference")
def finalize_reference(caller: Caller) -> tuple[bool, int]:
    return _drop_references(caller, 1)


def _drop_references(caller: Caller, count: int) -> tuple[bool, int]:
    """Says whether the shim is to detach, which it does if it holds nothing, and what is left."""
    tenant = caller.tenant
    if tenant.options.init_count == 0:
        raise AclError(Code.REPEAT_FINALIZE, "ACL is not initialised")
    tenant.options.init_count -= count
    if not tenant.options.init_count:
        tenant.options.default_device = None
        tenant.options.has_model_directory = False
        tenant.options.is_finalized = (
            not tenant.contexts.by_handle and not tenant.allocator.block_count
        )
    if tenant.options.is_finalized:
        tenant.callbacks.internal.dismiss_takers(AclError(Code.UNINITIALIZE, "ACL is finalized"))
    return tenant.options.is_finalized, tenant.options.init_count
