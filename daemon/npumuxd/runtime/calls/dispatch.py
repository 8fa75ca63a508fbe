"""Serves a `Call`: finds its function, checks its arguments and sends the one reply."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.codes import AclError
from npumux_protocol.messages import Call

from ..process import ViolationError
from ..tenant import Tenant
from .caller import Caller, Result

Handler = TypeVar("Handler", bound=Callable[..., Result])

_HANDLERS: dict[int, tuple[Callable[..., Result], list[Any]]] = {}


def serves(*names: str) -> Callable[[Handler], Handler]:
    """Registers a function as the daemon's side of these ACL functions.

    Its parameters after the caller are the C function's, less those marked `out` or `count`.
    Text and structs come and go as bytes, and arrays as tuples.
    """

    def register(handler: Handler) -> Handler:
        types = list(get_type_hints(handler).values())[1:-1]
        for name in names:
            _HANDLERS[CALLS.index(name)] = handler, types
        return handler

    return register


def parameter_types(function: int) -> list[Any]:
    return _HANDLERS[function][1]


def serve(tenant: Tenant, call: Call) -> None:
    handler, types = _HANDLERS.get(call.function, (None, []))
    if not handler or len(types) != len(call.arguments) or not all(map(_is, call.arguments, types)):
        raise ViolationError(f"its call of function {call.function} does not match the table")
    tenant.process.charge(2)
    caller = Caller(tenant, call.ticket, call.thread, call.context)
    try:
        result = handler(caller, *call.arguments)
    except AclError as error:
        caller.answer(error)
    else:
        if not caller.is_deferred:
            caller.answer(result)


def _is(value: Any, annotation: Any) -> bool:
    if type(value) is tuple and get_origin(annotation) is tuple:
        return all(type(item) is get_args(annotation)[0] for item in value)
    return type(value) is annotation
