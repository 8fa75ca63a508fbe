import json

import pytest

from rig.workloads import invoke, kernel_details, simulate, tenant

# Two streams overlap until 400 us. After the host's gap, step 2 has two kernels 5 us apart.
KERNELS = (0, 300), (200, 200, "Cast", 3), (1000, 100, "Add", 2, 2), (1105, 395, "Add", 2, 2)
OP_SUMMARY = """Device_id,Stream ID,Op Name,Task Start Time(us),Task Duration(us),Block Num
7,2,Add,1793871655181000.855\t,500,1
7,2,MatMul,1793871655180000.855\t,400,1
7,N/A,hcom_allReduce__1,1793871655180400.855\t,300,0
"""
OLD_SUMMARY = "Op Name,Task Start Time,Task Duration(us)\nMatMul,{},400\nAdd,{},500\n"


def trace_view():
    def event(phase, name, pid, start, **more):
        at = f"{1_704_161_511_420_000 + start}.204"
        return {"ph": phase, "name": name, "pid": pid, "tid": 3, "ts": at, **more}

    return json.dumps(
        [
            event("X", "ProfilerStep#1", 1, -50, dur=100),
            event("X", "ProfilerStep#2", 1, 50, dur=2000),
            event("s", "torch_to_npu", 1, 20, cat="async_npu", id=9),
            event("f", "torch_to_npu", 800, 200, cat="async_npu", id=9),
            event("X", "EVENT_WAIT", 800, 0, dur=9000, args={"Task Type": "EVENT_WAIT"}),
            *(event("X", "Add", 800, start, dur=length) for start, length, *_ in KERNELS),
            {"ph": "M", "name": "process_name", "pid": 800, "args": {"name": "Ascend Hardware"}},
        ]
    )


def replay(write, profile, keys="", top='duration = "100ms"', others="", name="p.csv"):
    """The microseconds that one request takes, and for which it holds the device."""
    write(profile, name)
    request = f'{{ profile = "p.*"{keys} }}'
    text = top + tenant(request=request, arrivals='{ every = "1s" }') + others
    row = simulate(write(text))[0]["a"]
    return round(row["worst_seconds"] * 1e6), round(row["share"] * 1e5)


@pytest.mark.parametrize(
    "profile",
    [
        kernel_details(*KERNELS),
        "Exported on Monday\r\n\r\n" + kernel_details(*KERNELS).replace("\n", "\r\n"),
        OP_SUMMARY,
        OLD_SUMMARY.format(7_000_000_000, 7_001_000_000),
        OLD_SUMMARY.format(7_000_000.831, 7_001_000.831),
        OLD_SUMMARY.format(7_000_000, 7_001_000),
        trace_view(),
        f'{{"traceEvents": {trace_view()}}}',
    ],
    ids=range(8),
)
def test_alone_a_replay_takes_as_long_as_the_profile(write, profile):
    assert replay(write, profile) == (1500, 900)


@pytest.mark.parametrize("profile", [kernel_details(*KERNELS), trace_view()], ids=["csv", "json"])
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (", step = 1", (400, 400)),
        (", step = 2, repeat = 3", (1500, 1500)),
        (", step = [1, 2]", (1500, 900)),
        (', window = ["100us", "1.1ms"]', (900, 300)),
    ],
)
def test_a_step_or_a_window_is_chosen(write, profile, keys, expected):
    assert replay(write, profile, keys) == expected


def test_at_level_2_a_neighbour_gets_in_at_the_hosts_gap(write):
    """It takes the device at 400 us, for 2 ms. Then both kernels of step 2 run."""
    top = 'duration = "100ms"\ndevices = { preempt = 2 }'
    batch = tenant("batch", priority=-1, request='{ duration = "2ms" }')
    assert replay(write, kernel_details(*KERNELS), top=top, others=batch) == (2900, 900)


def test_our_own_trace_replays(write, tmp_path):
    text = 'duration = "10ms"' + tenant(arrivals='{ every = "3ms" }') + tenant("b", priority=-1)
    invoke(write(text), "--simulate", "--trace", tmp_path / "ours.json")
    trace = (tmp_path / "ours.json").read_text()
    assert replay(write, trace, ', tenant = "a"', name="p.json") == (10_000, 4000)
    result = invoke(write(tenant(request='{ profile = "p.json" }')), "--simulate")
    assert "it has several tenants, ['a', 'b']" in result.output
    result = invoke(write(tenant(request='{ profile = "p.json", tenant = "b" }')), "--simulate")
    assert "p.json was recorded beside other tenants" in result.stderr


@pytest.mark.parametrize(("level", "is_warned"), [(2, False), (3, True)])
def test_level_3_with_a_profile_is_pointed_out(write, level, is_warned):
    write(kernel_details(*KERNELS), "p.csv")
    path = write('duration = "10ms"' + tenant(request='{ profile = "p.csv" }'))
    result = invoke(path, "--simulate", "--policy", f"share/{level}")
    assert ("Ascend hardware cannot" in result.stderr) == is_warned
    assert "takes 1.50 ms and holds the device for 60% of it (4 kernels, 2 streams" in result.stdout


@pytest.mark.parametrize(
    ("profile", "keys", "cause"),
    [
        ("Name,Duration(us)\nAdd,1\n", "", "it has no column 'Start Time(us)'"),
        (kernel_details(), "", "it has no kernels"),
        (kernel_details((0, 0)), "", "its kernels take no time"),
        (kernel_details((0, "N/A")), "", "line 2: 'N/A' is not a number"),
        (kernel_details(*KERNELS), ", step = 3", "it has no step 3 (it has steps 1 to 2)"),
        (OP_SUMMARY, ", step = 1", "it has no steps"),
        (OP_SUMMARY + "6,2,Add,1,1,1", "", "it has several devices, [6, 7]"),
        (OP_SUMMARY + "7,2,Add,1.79387E+15,1,1", "", "'1.79387E+15' has lost its last digits"),
        (trace_view()[:-30], "", "it is not a whole trace"),
    ],
    ids=range(9),
)
def test_a_bad_profile_is_refused_with_its_cause(write, profile, keys, cause):
    write(profile, "p.csv")
    result = invoke(write(tenant(request=f'{{ profile = "p.csv"{keys} }}')), "--simulate")
    assert result.exit_code == 2
    assert cause in result.output
