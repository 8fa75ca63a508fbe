"""Each user may record one trace at a time. It ends with its connection."""

from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Spans, Trace

from ..runtime.runtime import Runtime
from ..scheduler.tracer import Feed
from .control import Client

SPANS_A_PACKET = 96
"""With the longest names, these fill one."""


class Tracing:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._traces: dict[int, tuple[Client, Feed]] = {}

    def answer(self, client: Client, question: Trace) -> Spans:
        uid = client.identity.uid
        if uid not in self._traces and client.on_close is None:
            self._traces[uid] = client, self._runtime.begin_trace(client.identity)
            client.on_close = partial(self._end, uid)
        reader, feed = self._traces.get(uid, (None, None))
        if feed is None or reader is not client:
            raise AclError(Code.RT_OVER_LIMIT, "another trace is being recorded")
        if question.is_last:
            self._runtime.end_trace(feed)
        spans = feed.spans
        page = tuple(spans.popleft() for _ in range(min(len(spans), SPANS_A_PACKET)))
        return Spans(page, len(spans), feed.dropped)

    def _end(self, uid: int) -> None:
        self._runtime.discard_trace(self._traces.pop(uid)[1])
