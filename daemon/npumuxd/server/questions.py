"""Answers what is asked on the control socket, as far as the asker's rule allows."""

from collections.abc import Callable

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import (
    Attach,
    Granted,
    Hold,
    Inspect,
    ListFindings,
    Message,
    OpenSegment,
    Order,
    Survey,
    Trace,
)
from npumux_protocol.settings import VISIBLE_DEVICES, decode_environment, read_settings
from npumux_protocol.wire import MalformedError

from ..plugins.policies import find_policy
from ..runtime.runtime import Runtime
from .control import Client
from .sessions import Sessions
from .tracing import Tracing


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
            case Inspect():
                self._step()
                rows = self._runtime.status(client.identity)
                for row in (self._runtime.cache_status(), *rows, Granted()):
                    client.answer(row)
            case Order():
                self._step()
                if question.verb == "inject":
                    self._inject(client, question)
                else:
                    self._runtime.obey(question, client.identity, find_policy)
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

    def _inject(self, client: Client, order: Order) -> None:
        """Passes the order on, and logs it. One that names no target means the asker's process."""
        values, tenant = decode_environment(order.values), order.tenant
        if not tenant and "device" not in values:
            sessions = self._sessions.by_tenant.values()
            own = (str(each.tenant) for each in sessions if each.client.pid == client.pid)
            tenant = next(own, "")
        self._runtime.obey(Order("inject", tenant, order.values), client.identity, find_policy)
        details = [f"tenant {tenant!r}"] * bool(tenant)
        details += [f"{name} {values[name]}" for name in ("device", "at") if name in values]
        asker = client.identity.uid, client.pid
        client.log.warning(
            "user %d, pid %d, injected %s: %s", *asker, values["fault"], ", ".join(details)
        )

    def _attach(self, client: Client, request: Attach, pidfd: int) -> None:
        if client.on_close is not None:
            raise MalformedError("it attached twice, or while it traces")
        if self.refusal is not None:
            raise AclError(Code.RT_DEV_SETUP_ERROR, self.refusal)
        environment = decode_environment(request.environment)
        try:
            settings = read_settings(environment, request.program.decode(errors="replace"))
        except ValueError as error:
            raise AclError(Code.INVALID_PARAM, str(error)) from None
        # Those who have just come or gone must be counted.
        self._step()
        try:
            self._runtime.check_newcomer(client.identity, settings)
        except AclError as error:
            client.log.warning("refused %r, pid %d: %s", settings.name, client.pid, error.message)
            raise
        self._sessions.attach(client, settings, pidfd)
