import os
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from npumux_tools.monitor import metrics
from rig.processes import NPUMUX, eventually
from rig.tenants import Delayer


@contextmanager
def serving(directory):
    """Yields a function that scrapes it."""
    env = {**os.environ, "NPUMUX_DIR": str(directory)}
    command = [NPUMUX, "metrics", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:

        def scrape():
            connection = HTTPConnection(url.hostname, url.port)
            connection.request("GET", url.path)
            text = connection.getresponse().read().decode()
            connection.close()
            return samples_of(text_string_to_metric_families(text))

        try:
            url = urlsplit(process.stdout.readline().split()[1])
            assert url.hostname == "127.0.0.1"
            yield scrape
        finally:
            process.terminate()


def samples_of(families):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_counters_follow_a_name_and_outlive_its_processes(npumux_daemon):
    name = 'a"} 1 \\ {b'
    seconds = "npumux_tenant_device_seconds_total", name
    with serving(npumux_daemon.directory) as scrape:
        for expected in (0.03, 0.06):
            tenant = Delayer(npumux_daemon, name=name, devices=1)
            tenant.hold(29_999).answer()
            assert scrape()[seconds] == pytest.approx(expected)
            tenant.process.kill()
            eventually(lambda: not npumux_daemon.tenants())
        samples = scrape()
    assert samples[seconds] == pytest.approx(0.06)
    assert samples["npumux_device_busy_seconds_total", "1"] == pytest.approx(0.06)
    assert samples["npumux_tenant_wait_seconds_count", name] == 4
    assert samples["npumux_up",] == 1


def test_labels_are_bounded(daemon, monkeypatch):
    monkeypatch.setenv("NPUMUX_DIR", str(daemon.directory))
    monkeypatch.setattr(metrics, "TENANT_LABELS", 2)
    for name in ("a" * 200, "b", "c", "d"):
        Delayer(daemon, name=name)
    samples = samples_of(metrics.DaemonCollector().collect())
    waits = {key[1]: n for key, n in samples.items() if key[0].endswith("wait_seconds_count")}
    assert waits == {"a" * 64: 1, "b": 1, "(others)": 2}


def test_with_no_daemon_it_says_so(tmp_path):
    with serving(tmp_path) as scrape:
        assert scrape() == {("npumux_up",): 0}


def test_a_jobs_series_add_up_its_processes(daemon):
    labels = 'a"b', str(os.getuid())
    with serving(daemon.directory) as scrape:
        for _ in range(2):
            assert Delayer(daemon, job=labels[0]).hold(9_999).answer() == "done"
        samples = scrape()
    assert samples["npumux_job_processes", *labels] == 2
    assert samples["npumux_job_device_seconds_total", *labels] == pytest.approx(0.02)
