import pytest

from npumux_tools.workloads.files import read_workload
from rig.workloads import invoke

VERSION_1 = """
version = 1
about = "Every key."
duration = "2s"
warmup = "100ms"
seed = 7
compute = false

[devices]
count = 2
policy = "priority"
floor = "10%"
preempt = 2
memory = "4G"

[[tenants]]
name = "a"
count = 2
device = 1
priority = 3
weight = 2
cap = "50%"
deadline = "20ms"
memory = "1G"
start = "1ms"
alone = true
arrivals = { poisson = "100/s" }
request = [
  { duration = "200us", repeat = 10, priority = 1 },
  { duration = "1ms", operator = "SoftmaxV2", inputs = ["float32[2, 3]"], attributes = { axes = [1] } },
]
expect = { p50 = "1s", p99 = "2s", p99_slowdown = 9, min_share = 1, max_share = "60%", max_misses = 5 }

[[tenants]]
name = "b"
arrivals = { csv = "times.csv", column = "at", unit = "ms" }
request = { duration = "1ms" }

[[tenants]]
name = "c"
command = "echo 'two words'"
"""  # noqa: E501
SMALL = '[[tenants]]\nname = "a"\nrequest = { duration = "1ms" }\n'


def stated(table):
    return [value for key, value in table if key in table.model_fields_set]


def test_version_1_opens_whole(write):
    workload = read_workload(write(VERSION_1))
    a, b, c = workload.tenants
    assert (workload.duration, workload.warmup, workload.seed) == (2 * 10**9, 10**8, 7)
    assert stated(workload.devices) == [2, "priority", 0.1, 2, 4 << 30]
    assert (a.count, a.device, a.priority, a.weight, a.cap) == (2, [1], 3, 2, 0.5)
    assert (a.deadline, a.memory, a.start, a.arrivals.poisson) == (2 * 10**7, 1 << 30, 10**6, 10**7)
    assert [*map(stated, a.steps)] == [
        [200_000, 10, 1],
        [10**6, "SoftmaxV2", [("float32", (2, 3))], {"axes": [1]}],
    ]
    assert stated(a.expect) == [{"p50": 10**9, "p99": 2 * 10**9}, 9, 0.01, 0.6, 5]
    assert (b.arrivals.csv, b.arrivals.column, b.arrivals.unit) == ("times.csv", "at", "ms")
    assert c.command == ["echo", "two words"]


def test_a_file_as_people_type_it_is_the_same(write):
    text = VERSION_1
    for clean, typed in {
        '"4G"': '"4 GiB"',
        '"200us"': '"0.2 MS"',
        '"100/s"': '"6000 / min"',
        '"50%"': "50",
        '"priority"': '"Priority"',
        "[devices]": "[Devices]",
        "max_share": "Max-Share",
        "\n": "\r\n\r\n",
    }.items():
        text = text.replace(clean, typed)
    assert read_workload(write("\ufeff" + text, "typed.toml")) == read_workload(write(VERSION_1))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "tenants: it is missing"),
        ("duration = 5s", "it is not TOML"),
        ("a = " + "[" * 5000, "it is not TOML"),
        ("version = 3\n" + SMALL, "version: this npumux reads versions 1 and 2"),
        ("duration = 5\n" + SMALL, "duration: '5' is not a duration: write it like"),
        ('warmup = "5s"\n' + SMALL, "warmup must be shorter than duration"),
        ('duration = "24h"\n' + SMALL, "duration: it makes over 50,000,000 requests"),
        (SMALL + "priorty = 1", "tenants[0]: there is no key 'priorty' (did you mean priority?)"),
        (SMALL + "cap = 0.3", "tenants[0].cap: '0.3' is not a percentage from 1 to 100"),
        (SMALL + "device = 1", "tenants[0].device: it must be below devices.count, 1"),
        (SMALL + "arrivals = { poisson = 5 }", "tenants[0].arrivals.poisson: '5' is not a rate"),
        (SMALL + 'arrivals = { every = "1s", clients = 1 }', "give exactly one of"),
        (SMALL + 'arrivals = { csv = "gone.csv" }', "gone.csv: No such file"),
        (SMALL + 'command = "true"', "tenants[0]: give either a request or a command"),
        (SMALL + 'expect = { p999 = "1s" }', """'p999' is not one: write it like p95, "p99.9\""""),
        (SMALL + "replicas = 2", "clients need count instead"),
        (SMALL + 'replicas = "most"', """'most' is neither a number nor "all\""""),
        (SMALL + "ranks = 2", "a does not fit: it needs 2 of the devices, and 1 are open"),
        (SMALL.replace("}", ', repeat = { column = "n" } }'), "'n' needs arrivals from a csv"),
        (SMALL.replace("}", ", repeat = { uniform = [3, 1] } }"), "repeat.uniform: it must be two"),
        (SMALL.replace("}", ", repeat = 0 }"), "request[0].repeat: it should be greater"),
        (SMALL.replace("}", ", step = 1 }"), "step goes only with profile"),
        (SMALL + "[plan]\nweights = { b = [1] }", "plan.weights: there is no tenant 'b'"),
        (SMALL * 2, "tenants[1].name: 'a' is taken"),
        (SMALL + '[devices]\npolicy = "fair"', "devices: there is no policy 'fair'"),
        (SMALL.replace("duration", "operator"), "request[0].duration: --simulate needs it"),
    ],
)
def test_a_mistake_is_reported_with_its_key(write, text, cause):
    result = invoke(write(text), "--simulate")
    assert result.exit_code == 2
    assert cause in result.output


@pytest.mark.parametrize("key", ['"p99.9"', "p99.9", "P99_9"])
def test_any_percentile_can_be_expected(write, key):
    (tenant,) = read_workload(write(SMALL + f'expect = {{ {key} = "2s", p5 = "1s" }}')).tenants
    assert [*tenant.expect.percentiles.items()] == [("p5", 10**9), ("p99.9", 2 * 10**9)]


def test_an_output_never_replaces_the_workload(write):
    path = write(SMALL)
    assert invoke(path, "--simulate", "--trace", path).exit_code == 2
    assert path.read_text() == SMALL
