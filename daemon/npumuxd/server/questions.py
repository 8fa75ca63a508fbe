"""Answers what is asked on the control socket, as far as the asker's rule allows."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack

from npumux_protocol.codes import AclError, Code
from npumux_protocol.command_lines import python_program
from npumux_protocol.messages import (
    Attach,
    ChooseDevices,
    DevicesChosen,
    Granted,
    Hold,
    Inspect,
    ListFindings,
    Message,
    OpenSegment,
    Order,
    Survey,
    Trace,
    Variable,
)
from npumux_protocol.settings import (
    HINTS,
    VISIBLE_DEVICES,
    Settings,
    decode_environment,
    read_settings,
)
from npumux_protocol.wire import MalformedError

from ..plugins.policies import find_policy
from ..runtime.runtime import Runtime
from .control import Client
from .sessions import Sessions
from .tracing import Tracing

log = logging.getLogger(__name__)

_DEEDS = {
    "set": "set the hints of",
    "set-stream": "set the hints of a stream of",
    "suspend": "suspended",
    "resume": "resumed",
    "evict": "evicted",
    "policy": "set the policy",
}
_LOGGED_VALUES = (*HINTS, "name", "floor", "preempt", "device", "at")


class Questions:
    def __init__(self, runtime: Runtime, sessions: Sessions, step: Callable[[], None]) -> None:
        """`step` brings the core up to date."""
        self.refusal: str | None = None
        """Why no tenant is taken any more."""
        self._runtime = runtime
        self._sessions = sessions
        self._step = step
        self._tracing = Tracing(runtime)

    def answer(self, client: Client, question: Message, fd: int | None) -> None:
        match question:
            case Survey():
                wanted = decode_environment(question.environment).get(VISIBLE_DEVICES)
                client.answer(self._runtime.inventory(client.identity, wanted))
            case Attach() if fd is not None:
                self._attach(client, question, fd)
            case OpenSegment():
                self._sessions.open_segment(client, question)
            case Hold() if fd is not None:
                client.hold(fd)
                client.answer(Granted())
            case ChooseDevices() if fd is not None:
                self._step()
                client.answer(DevicesChosen(self._choose_devices(client, question, fd)))
            case Inspect():
                self._step()
                rows = self._runtime.status(client.identity)
                for row in (self._runtime.cache_status(), *rows, Granted()):
                    client.answer(row)
            case Order():
                self._step()
                self._order(client, question)
                client.answer(Granted())
                self._step()
            case ListFindings():
                self._step()
                client.answer(self._runtime.findings(client.identity, question.first))
            case Trace():
                self._step()
                client.answer(self._tracing.answer(client, question))
            case _:
                raise MalformedError(
                    f"{type(question).__name__} is not a question, or lacks a pidfd"
                )

    def _order(self, client: Client, order: Order) -> None:
        """Passes the order on, and logs who gave it."""
        values = decode_environment(order.values)
        if order.verb == "inject" and not order.tenant and "device" not in values:
            sessions = self._sessions.by_tenant.values()
            own = (str(each.tenant) for each in sessions if each.client.pid == client.pid)
            order = order._replace(tenant=next(own, ""))
        asker = f"user {client.identity.uid}, pid {client.pid},"
        try:
            addressee = self._runtime.obey(order, client.identity, find_policy)
        except AclError as error:
            if error.code == Code.RT_NO_PERMISSION:
                deed = f"{order.verb!r:.20} {order.tenant!r:.300}"
                client.log.warning("%s was refused %s: %s", asker, deed, error.message)
            raise
        if order.verb != "policy" or values.keys() - {"device"}:
            # An administrator's commands are on record however many lines that user has caused.
            is_limited = order.stream or not self._runtime.is_admin(client.identity)
            level = logging.WARNING if order.verb == "inject" else logging.INFO
            deed = _describe(order.verb, addressee, values)
            (client.log if is_limited else log).log(level, "%s %s", asker, deed)

    def _choose_devices(self, client: Client, question: ChooseDevices, pidfd: int) -> str:
        devices = question.devices
        if not devices:
            settings = _read_settings(question.environment)
            device, cancel = self._runtime.book_device(client.identity, settings, question.busy)
            with ExitStack() as undo:
                undo.callback(cancel)
                client.hold(pidfd, on_exit=cancel)
                undo.pop_all()
            devices = (device,)
        return self._runtime.visible_numbers(client.identity, devices)

    def _attach(self, client: Client, request: Attach, pidfd: int) -> None:
        if client.on_close is not None:
            raise MalformedError("it attached twice, or while it traces")
        if self.refusal is not None:
            raise AclError(Code.RT_DEV_SETUP_ERROR, self.refusal)
        program = request.program.decode(errors="replace")
        script = python_program(request.command_lines[:2])
        settings = _read_settings(request.environment, program, script)
        # Those who have just come or gone must be counted.
        self._step()
        try:
            self._runtime.check_newcomer(client.identity, settings)
        except AclError as error:
            client.log.warning("refused %r, pid %d: %s", settings.name, client.pid, error.message)
            raise
        self._sessions.attach(client, settings, pidfd)


def _read_settings(variables: Iterable[Variable], program: str = "", script: str = "") -> Settings:
    try:
        return read_settings(decode_environment(variables), program, script)
    except ValueError as error:
        raise AclError(Code.INVALID_PARAM, str(error)) from None


def _describe(verb: str, addressee: str, values: Mapping[str, str]) -> str:
    """An order that has been carried out, in words for the log."""
    details = [f"{name} {_plain(values[name])}" for name in _LOGGED_VALUES if name in values]
    if verb == "inject":
        return f"injected {values['fault']}: {', '.join(filter(None, [addressee, *details]))}"
    deed = f"{_DEEDS[verb]} {addressee}".strip()
    return f"{deed}: {', '.join(details)}" if details else deed


def _plain(text: str) -> str:
    return f"{text if text.isprintable() else repr(text):.80}"
