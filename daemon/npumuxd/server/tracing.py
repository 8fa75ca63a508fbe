"""One client at a time may trace. Its trace ends with its connection."""

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Spans, Trace

from ..runtime.runtime import Runtime
from ..scheduler.tracer import Tracer
from .control import Client

SPANS_A_PACKET = 96
"""With the longest names, these fill one."""


class Tracing:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._client: Client | None = None
        self._tracer: Tracer | None = None

    def answer(self, client: Client, question: Trace) -> Spans:
        if self._tracer is None and client.on_close is None:
            self._client, self._tracer = client, self._runtime.begin_trace()
            client.on_close = self._end
        if self._tracer is None or client is not self._client:
            raise AclError(Code.RT_OVER_LIMIT, "another trace is being recorded")
        if question.is_last:
            self._runtime.end_trace()
        spans = self._tracer.spans
        page = tuple(spans.popleft() for _ in range(min(len(spans), SPANS_A_PACKET)))
        return Spans(page, len(spans), self._tracer.dropped)

    def _end(self) -> None:
        self._runtime.end_trace()
        self._client = self._tracer = None
