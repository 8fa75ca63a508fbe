import pytest

from npumux_tools.workloads.files import WorkloadError, read_times, read_workload
from npumux_tools.workloads.spec import Arrivals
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


def test_version_1_opens_whole(write):
    workload = read_workload(write(VERSION_1))
    a, b, c = workload.tenants
    assert (workload.duration, workload.warmup, workload.seed) == (2 * 10**9, 10**8, 7)
    assert [*dict(workload.devices).values()] == [2, "priority", 0.1, 2, 4 << 30]
    assert (a.count, a.device, a.priority, a.weight, a.cap) == (2, 1, 3, 2, 0.5)
    assert (a.deadline, a.memory, a.start, a.arrivals.poisson) == (2 * 10**7, 1 << 30, 10**6, 10**7)
    assert [step.model for step in a.steps] == [None, None]
    assert [[each for key, each in step if key != "model"] for step in a.steps] == [
        [200_000, None, [], {}, 10, 1],
        [10**6, "SoftmaxV2", [("float32", (2, 3))], {"axes": [1]}, 1, None],
    ]
    assert [*dict(a.expect).values()] == [10**9, 2 * 10**9, 9, 0.01, 0.6, 5]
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
        ("version = 2\n" + SMALL, "version: this npumux reads version 1"),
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
        (SMALL * 2, "tenants[1].name: 'a' is taken"),
        (SMALL + '[devices]\npolicy = "fair"', "devices: there is no policy 'fair'"),
        (SMALL.replace("duration", "operator"), "request[0].duration: --simulate needs it"),
    ],
)
def test_a_mistake_is_reported_with_its_key(write, text, cause):
    result = invoke(write(text), "--simulate")
    assert result.exit_code == 2
    assert cause in result.output


def test_an_output_never_replaces_the_workload(write):
    path = write(SMALL)
    assert invoke(path, "--simulate", "--trace", path).exit_code == 2
    assert path.read_text() == SMALL


def times(write, text, **keys):
    arrivals = Arrivals.model_validate({"csv": "times.csv", **keys})
    return read_times(arrivals, write(text, "times.csv").parent)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("0\n0.5\n2\n", {}),
        ("\ufeffTime\r\n2\r\n\r\n0\r\n5.00E-01\r\n", {}),
        ('"id","At "\n"a, b","0"\nc,500\n,\nd,2000', {"column": "at", "unit": "ms"}),
        ("sep=;\nid;at\na;0\nb;0,5\nc;2\n;\n", {"column": "at"}),
        ("at\tnote\n0\tx\n500 ms\ty\n2s\tz\n", {}),
        ("at\n0\n0,5\n2\n", {}),
    ],
)
def test_times_as_spreadsheets_save_them(write, text, keys):
    assert times(write, text, **keys) == [0, 500_000_000, 2_000_000_000]


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("at\n", {}, "it has no times"),
        ("at\n1\n\nsoon\n", {}, "line 4: 'soon' is not a duration"),
        ("at\n-1\n", {}, "line 2: '-1' is not within a day"),
        ("1,5\n2,5\n", {}, "may be one number or two"),
        ('at,n\n"1,500",1\n', {}, "may mark thousands or decimals"),
        ("id,at\na,1\nTotal,1\n", {"column": "at"}, "line 3: it looks like a total"),
        ("a,b\n1,2\n", {"column": "at"}, "it has no column 'at'"),
    ],
)
def test_times_that_are_wrong_or_ambiguous(write, text, keys, cause):
    with pytest.raises(WorkloadError, match=cause):
        times(write, text, **keys)
