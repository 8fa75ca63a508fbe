"""`npumux metrics`: serves Prometheus metrics. It is a client, so no scraper delays the daemon."""

import signal
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import click
from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from npumux_protocol.messages import CacheStatus, DeviceStatus, TenantStatus
from npumux_protocol.waits import bucket_of, upper_seconds

from ..client import connect
from ..text import printable
from .jobs import jobs_of
from .usage import Usage

TENANT_LABELS = 100
LABEL_LENGTH = 64
OTHERS = "(others)"
_WAIT_BUCKETS = [bucket_of(1000 * 4**power) for power in range(2, 13)]
"""The histogram's buckets, from 16 µs to 17 s."""


class DaemonCollector(Collector):
    """Collects the daemon's status. Tenants with one name share series, which outlive them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._totals = defaultdict[str, Usage](Usage)
        self._job_seconds = defaultdict[tuple[str, str], float](float)
        self._seen: dict[tuple[int, int], Usage] = {}

    def collect(self) -> list[Metric]:
        with self._lock:
            try:
                with connect() as client:
                    devices, tenants, cache = client.inspect()
            except click.ClickException:
                return [_up(0)]
            gains = self._gains(tenants)
            return [
                _up(1),
                *_of_devices(devices),
                *self._of_tenants(tenants, gains),
                *self._of_jobs(tenants, gains),
                *_of_cache(cache),
            ]

    def _gains(self, tenants: list[TenantStatus]) -> dict[int, Usage]:
        """What each tenant has used since the last scrape."""
        before, self._seen = self._seen, {(each.id, each.pid): Usage.of(each) for each in tenants}
        return {key[0]: usage - before.get(key, Usage()) for key, usage in self._seen.items()}

    def _of_jobs(self, tenants: list[TenantStatus], gains: dict[int, Usage]) -> Iterator[Metric]:
        """The label is not called `job`, since Prometheus gives that name to each scrape target."""
        groups = defaultdict[tuple[str, str], list[TenantStatus]](list)
        for job in jobs_of(tenants):
            labels = printable(job.name)[:LABEL_LENGTH], str(job.uid)
            if labels not in self._job_seconds and len(self._job_seconds) >= TENANT_LABELS:
                labels = OTHERS, ""
            groups[labels] += job.tenants
            self._job_seconds[labels] += sum(gains[each.id].device_seconds for each in job.tenants)
        names = ["name", "uid"]
        seconds = CounterMetricFamily(
            "npumux_job_device_seconds", "Time for which it held a device", labels=names
        )
        memory = GaugeMetricFamily("npumux_job_memory_bytes", "Device memory in use", labels=names)
        processes = GaugeMetricFamily("npumux_job_processes", "Its tenants", labels=names)
        for labels, total in self._job_seconds.items():
            seconds.add_metric(labels, total)
            memory.add_metric(labels, sum(each.memory_used for each in groups[labels]))
            processes.add_metric(labels, len(groups[labels]))
        yield from (seconds, memory, processes)

    def _of_tenants(self, tenants: list[TenantStatus], gains: dict[int, Usage]) -> Iterator[Metric]:
        groups = defaultdict[str, list[TenantStatus]](list)
        for tenant in tenants:
            label = printable(tenant.name)[:LABEL_LENGTH]
            if label not in self._totals and len(self._totals) >= TENANT_LABELS:
                label = OTHERS
            groups[label].append(tenant)
            self._totals[label] += gains[tenant.id]

        for name, text, field in (
            ("memory_bytes", "Device memory in use", "memory_used"),
            ("queued_commands", "Commands in its streams", "queued"),
            ("suspended_processes", "Its processes that are suspended", "suspended"),
        ):
            gauge = GaugeMetricFamily(f"npumux_tenant_{name}", text, labels=["tenant"])
            for label in self._totals:
                gauge.add_metric([label], sum(getattr(each, field) for each in groups[label]))
            yield gauge
        for name, text, field in (
            ("device_seconds", "Time for which it held a device", "device_seconds"),
            ("preemptions", "Times that it lost a device", "preemptions"),
            ("deadline_misses", "Deadlines that it missed", "misses"),
        ):
            counter = CounterMetricFamily(f"npumux_tenant_{name}", text, labels=["tenant"])
            for label, usage in self._totals.items():
                counter.add_metric([label], getattr(usage, field))
            yield counter
        waits = HistogramMetricFamily(
            "npumux_tenant_wait_seconds", "Waits for a device", labels=["tenant"]
        )
        for label, usage in self._totals.items():
            buckets = [
                (
                    str(upper_seconds(most)),
                    sum(n for each, n in usage.waits.items() if each <= most),
                )
                for most in _WAIT_BUCKETS
            ]
            waits.add_metric([label], [*buckets, ("+Inf", usage.waits.total())], usage.wait_seconds)
        yield waits


def _up(value: int) -> Metric:
    return GaugeMetricFamily("npumux_up", "Whether the daemon answers", value)


def _of_devices(devices: list[DeviceStatus]) -> Iterator[Metric]:
    for kind, name, text, field in (
        (CounterMetricFamily, "busy_seconds", "Time for which it was held", "busy_seconds"),
        (GaugeMetricFamily, "memory_used_bytes", "Its memory in use", "memory_used"),
        (GaugeMetricFamily, "memory_bytes", "All its memory", "memory_total"),
    ):
        metric = kind(f"npumux_device_{name}", text, labels=["device"])
        for device in devices:
            metric.add_metric([str(device.id)], getattr(device, field))
        yield metric


def _of_cache(cache: CacheStatus) -> Iterator[Metric]:
    for name in ("hits", "misses", "joins"):
        yield CounterMetricFamily(
            f"npumux_kernel_cache_{name}", f"The cache's {name}", getattr(cache, name)
        )


def serve(host: str, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(DaemonCollector())
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        raise click.ClickException(f"cannot listen on {host} port {port}: {error}") from None
    click.echo(f"Serving http://{host}:{server.server_port}/metrics")
    with suppress(KeyboardInterrupt):
        signal.pause()
