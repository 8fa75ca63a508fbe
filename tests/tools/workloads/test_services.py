"""Placement, replicas, ranks, and the costs of launches and switches."""

import json

import pytest

from rig.workloads import invoke, kernel_details, simulate, tenant

THREE = tenant("a") + tenant("b") + tenant("c")
ONCE = '{ every = "1h" }'


def placed(write, text, top="version = 2", devices="count = 4"):
    path = write(f'{top}\nduration = "10ms"\ndevices = {{ {devices} }}{text}')
    result = invoke(path, "--simulate", "--json")
    if result.exit_code:
        return result.output
    used = [each["tenants"] for each in json.loads(result.stdout)["devices"]]
    return ["".join(name * count for name, count in each.items()) for each in used], result.stderr


def test_version_1_keeps_its_placement_and_points_out_idle_devices(write):
    devices, warning = placed(write, THREE, top="")
    assert devices == ["abc", "", "", ""]
    assert "share device 0 while nobody uses device 1-3" in warning


@pytest.mark.parametrize(
    ("text", "devices", "expected"),
    [
        (THREE, "count = 4", ["a", "b", "c", ""]),
        (tenant("a") + tenant("b", device=0), "count = 2", ["b", "a"]),
        (tenant("a", count=3, device=[2, 0]), "count = 3", ["a", "", "aa"]),
        (tenant("a", replicas='"all"') + tenant("b", ranks=2), "count = 3", ["ab", "ab", "a"]),
        (
            tenant("a", replicas='"all"') + tenant("b", ranks=2),
            'count = 4, placement = "apart"',
            ["b", "b", "a", "a"],
        ),
        (
            tenant("a", replicas='"all"', memory_used='"3G"') + tenant("b", memory_used='"2G"'),
            'count = 3, memory = "4G"',
            ["b", "a", "a"],
        ),
    ],
)
def test_placement(write, text, devices, expected):
    assert placed(write, text, devices=devices) == (expected, "")


def test_a_mix_that_does_not_fit_in_memory_is_refused(write):
    text = tenant("a", memory_used='"20G"') + tenant("b", memory_used='"16 GiB"')
    refusal = placed(write, text, devices="count = 1")
    assert "b does not fit: it uses 16.0 GiB, but device 0 has 32.0 GiB, and a took 20" in refusal


def test_clients_that_think_begin_out_of_step(write):
    keys = {"arrivals": '{ clients = 2, think = "20s" }', "request": '{ duration = "500ms" }'}
    (run,) = simulate(write('duration = "10min"' + tenant(count=4, **keys)))
    assert run["a"]["worst_seconds"] == 0.5


@pytest.mark.parametrize(("balance", "mean_ms"), [("round-robin", 67), ("shortest-queue", 40)])
def test_replicas_split_the_traffic(write, balance, mean_ms):
    """In turn, the third request waits behind the long first one, while a replica is idle."""
    write("at_ms,n\n0,100\n1,10\n19,10\n", "log.csv")
    keys = {
        "arrivals": '{ csv = "log.csv" }',
        "request": '{ duration = "1ms", repeat = { column = "n" } }',
    }
    text = "devices = { count = 2 }" + tenant(replicas=2, balance=f'"{balance}"', **keys)
    (run,) = simulate(write(text))
    assert run["a"]["mean_seconds"] * 1000 == pytest.approx(mean_ms)


@pytest.mark.parametrize(("in_flight", "worst_ms"), [(1, 20), (2, 11)])
def test_requests_in_flight_fill_each_others_gaps(write, in_flight, worst_ms):
    write(kernel_details((0, 1000), (9000, 1000)), "p.csv")
    write("at\n0\n0\n", "log.csv")
    keys = {"arrivals": '{ csv = "log.csv" }', "request": '{ profile = "p.csv" }'}
    (run,) = simulate(write(tenant(in_flight=in_flight, **keys)))
    assert run["a"]["worst_seconds"] == worst_ms / 1000


@pytest.mark.parametrize(
    "request_",
    [
        '[{ duration = "1ms" }, { collective = "2ms" }, { duration = "1ms" }]',
        '{ profile = "p.csv" }',
    ],
)
def test_every_rank_waits_for_the_slowest_at_a_collective(write, request_):
    """Rank 1 is kept from its device for 10 ms, and then rank 0 from 5 ms until 15 ms."""
    write(kernel_details((0, 1000), (1000, 2000, "hcom_allReduce_1", "N/A"), (3000, 1000)), "p.csv")
    text = "devices = { count = 2 }" + tenant(ranks=2, arrivals=ONCE, request=request_)
    hog = {"priority": 1, "arrivals": ONCE, "request": '{ duration = "10ms" }'}
    text += tenant("early", device=1, **hog) + tenant("late", device=0, start='"5ms"', **hog)
    (run,) = simulate(write(text))
    assert (run["a"]["worst_seconds"], run["a"]["share"]) == (0.016, pytest.approx(0.002 / 5))


@pytest.mark.parametrize(("launch", "latency_us"), [("30us", 30 + 1000), ("300us", 3000 + 100)])
def test_a_launch_costs_the_host_time_while_earlier_commands_run(write, launch, latency_us):
    table = tenant(arrivals=ONCE, request='{ duration = "100us", repeat = 10 }')
    (run,) = simulate(write(f'devices = {{ launch = "{launch}" }}{table}'))
    assert run["a"]["worst_seconds"] == latency_us / 1e6


def test_a_switch_costs_the_tenant_that_takes_over(write):
    text = 'devices = { switch = "200us" }' + tenant(priority=1, arrivals=ONCE, start='"3ms"')
    (run,) = simulate(write(text + tenant("b", arrivals=ONCE, request='{ duration = "10ms" }')))
    assert (run["a"]["worst_seconds"], run["b"]["worst_seconds"]) == (0.0012, 0.0114)
