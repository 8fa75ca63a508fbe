"""What a process sets for its own work: timeouts, and options that a CPU meets as it is."""

from npumux_protocol.codes import AclError, Code, unsupported
from npumux_protocol.enums import StreamAttribute
from npumux_protocol.limits import SETTING_BYTES

from .caller import SECOND, Caller, invalid, timeout_ns
from .dispatch import serves

_SYSTEM_OPTIONS = range(4)
_DEBUG_KERNEL = 1
_SATURATION, _INF_NAN = 0, 1
_CUBE_CORES, _VECTOR_CORES = 0, 1
_LONGEST_TIMEOUT_US = (2**32 - 1) * 1000
_COMPILE_OPTIONS = range(17)
_COMPILE_DEFAULTS = {10: b"disable"}
"""`ACL_OP_JIT_COMPILE`, as on an Ascend 910B."""


@serves("aclSetCompileopt")
def set_compile_option(caller: Caller, option: int, value: bytes) -> None:
    """They all tune the vendor's compiler, so they are only kept to be read back."""
    if option not in _COMPILE_OPTIONS or len(value) > SETTING_BYTES:
        message = f"option {option} is not an aclCompileOpt, or has over {SETTING_BYTES} bytes"
        raise AclError(Code.INVALID_PARAM, message)
    caller.tenant.options.compile[option] = value


@serves("aclGetCompileoptSize")
def get_compile_option_size(caller: Caller, option: int) -> int:
    value = (_COMPILE_DEFAULTS | caller.tenant.options.compile).get(option)
    return len(value) + 1 if value else 0


@serves("aclGetCompileopt")
def get_compile_option(caller: Caller, option: int, length: int) -> bytes:
    if not (size := get_compile_option_size(caller, option)):
        raise AclError(Code.API_NOT_SUPPORT, f"option {option} is not set")
    if length < size:
        raise AclError(Code.FAILURE, f"the value needs {size} bytes, and length is {length}")
    return (_COMPILE_DEFAULTS | caller.tenant.options.compile)[option]


@serves("aclmdlInitDump")
def open_dump(caller: Caller) -> None:
    """Nothing is dumped until `aclmdlSetDump`, which is refused."""
    _check_initialized(caller)
    if caller.tenant.options.is_dump_open:
        raise AclError(Code.REPEAT_INITIALIZE, "aclmdlInitDump has been called already")
    caller.tenant.options.is_dump_open = True


@serves("aclmdlFinalizeDump")
def close_dump(caller: Caller) -> None:
    _check_initialized(caller)
    if not caller.tenant.options.is_dump_open:
        raise AclError(Code.DUMP_NOT_RUN, "aclmdlInitDump has not been called")
    caller.tenant.options.is_dump_open = False


def _check_initialized(caller: Caller) -> None:
    if caller.tenant.options.init_count == 0:
        raise AclError(Code.UNINITIALIZE, "ACL is not initialised (call aclInit first)")


@serves("aclrtSetOpWaitTimeout")
def set_wait_timeout(caller: Caller, seconds: int) -> None:
    caller.tenant.contexts.wait_timeout_ns = timeout_ns(seconds)


@serves("aclrtSetOpExecuteTimeOut")
def set_timeout_in_seconds(caller: Caller, seconds: int) -> None:
    set_timeout(caller, seconds * 1_000_000)


@serves("aclrtSetOpExecuteTimeOutWithMs")
def set_timeout_in_milliseconds(caller: Caller, milliseconds: int) -> None:
    set_timeout(caller, milliseconds * 1000)


@serves("aclrtSetOpExecuteTimeOutV2")
def set_timeout(caller: Caller, microseconds: int) -> int:
    actual = min(max(microseconds, 0), _LONGEST_TIMEOUT_US)
    caller.tenant.account.command_limit_ns = actual * 1000
    return actual


@serves("aclrtGetOpExecuteTimeout")
def get_timeout(caller: Caller) -> int:
    return -(-caller.tenant.account.command_limit_ns // (SECOND // 1000))


@serves("aclrtSetSysParamOpt")
def set_system_option(caller: Caller, option: int, value: int) -> None:
    caller.tenant.options.system[option] = _checked(option, value)


@serves("aclrtGetSysParamOpt")
def get_system_option(caller: Caller, option: int) -> int:
    return _checked(option, caller.tenant.options.system.get(option, 0))


@serves("aclrtCtxSetSysParamOpt")
def set_context_option(caller: Caller, option: int, value: int) -> None:
    caller.context.options[option] = _checked(option, value)


@serves("aclrtCtxGetSysParamOpt")
def get_context_option(caller: Caller, option: int) -> int:
    _checked(option, 0)
    if option not in caller.context.options:
        raise AclError(Code.RT_SYSPARAMOPT_NOT_SET, f"option {option} is not set in this context")
    return caller.context.options[option]


def _checked(option: int, value: int) -> int:
    """Results are deterministic and commands never overlap, so only one option asks for more."""
    if option not in _SYSTEM_OPTIONS or value not in (0, 1):
        raise AclError(Code.INVALID_PARAM, f"option {option} does not exist, or takes no {value}")
    if option == _DEBUG_KERNEL and value:
        raise unsupported("ACL_OPT_ENABLE_DEBUG_KERNEL")
    return value


@serves("aclrtSetDeviceSatMode")
def set_overflow_mode(caller: Caller, mode: int) -> None:
    """Only the chip's own mode can be set."""
    current = get_overflow_mode(caller)
    if mode not in (_SATURATION, _INF_NAN):
        raise invalid(f"{mode} is not an aclrtFloatOverflowMode")
    if mode != current:
        raise unsupported(
            "ACL_RT_OVERFLOW_MODE_SATURATION: overflow gives infinity"
            if mode == _SATURATION
            else f"ACL_RT_OVERFLOW_MODE_INFNAN: {caller.tenant.machine.config.chip.name} saturates"
        )


@serves("aclrtGetDeviceSatMode")
def get_overflow_mode(caller: Caller) -> int:
    _ = caller.context
    return _SATURATION if caller.tenant.machine.config.chip.saturates else _INF_NAN


@serves("aclrtSetStreamOverflowSwitch")
def set_overflow_switch(caller: Caller, handle: int, flag: int) -> None:
    """torch_npu sets it for each stream of a chip that saturates. The status cannot be read."""
    stream = caller.stream(handle)
    if flag not in (0, 1):
        raise invalid(f"the flag is {flag}, not 0 or 1")
    if not caller.tenant.machine.config.chip.saturates:
        raise unsupported("the overflow switch on a chip where overflow gives infinity")
    stream.attributes[StreamAttribute.FLOAT_OVERFLOW_CHECK] = flag


@serves("aclrtGetStreamOverflowSwitch")
def get_overflow_switch(caller: Caller, handle: int) -> int:
    return caller.stream(handle).attributes.get(StreamAttribute.FLOAT_OVERFLOW_CHECK, 0)


@serves("aclrtSetDeviceResLimit")
def set_core_limit(caller: Caller, device_id: int, kind: int, cores: int) -> None:
    """An operator takes one thread, so it keeps to any limit."""
    if not 0 < cores <= _cores(caller, kind):
        raise invalid(f"the limit is {cores}, not from 1 to {_cores(caller, kind)}")
    caller.tenant.options.core_limits[caller.device(device_id), kind] = cores


@serves("aclrtGetDeviceResLimit")
def get_core_limit(caller: Caller, device_id: int, kind: int) -> int:
    return caller.tenant.options.core_limits.get(
        (caller.device(device_id), kind), _cores(caller, kind)
    )


@serves("aclrtResetDeviceResLimit")
def reset_core_limits(caller: Caller, device_id: int) -> None:
    for kind in (_CUBE_CORES, _VECTOR_CORES):
        caller.tenant.options.core_limits.pop((caller.device(device_id), kind), None)


@serves("aclrtGetResInCurrentThread")
def get_thread_core_limit(caller: Caller, kind: int) -> int:
    return caller.tenant.options.core_limits.get(
        (caller.context.device, kind), _cores(caller, kind)
    )


def _cores(caller: Caller, kind: int) -> int:
    chip = caller.tenant.machine.config.chip
    cores = {_CUBE_CORES: chip.cube_cores, _VECTOR_CORES: chip.vector_cores}
    if kind not in cores:
        raise invalid(f"{kind} is not an aclrtDevResLimitType")
    return cores[kind]
