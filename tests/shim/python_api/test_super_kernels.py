import os
import re

import numpy as np
import pytest

import npumux
from npumux import Event, GraphBuilder, Operator, Stream
from rig.python_api import hold

pytestmark = pytest.mark.tenant


def forked_and_joined(x, scale=2.0, second=None, swaps_events=False, options=""):
    main, side, events = npumux.current_stream(), Stream(), [Event(), Event()]
    with npumux.super_kernel(options) as kernel:
        y = x * scale
        events[0].record()
        z = x + 1
        events[1].record()
        for event in reversed(events) if swaps_events else events:
            side.wait(event)
        with side:
            result = (second or Operator("Sub"))(y, z)
        main.wait(side)
    return kernel, result


def queued(daemon):
    npumux.device_count()
    return daemon.tenants()[os.getpid()].queued


def test_a_graph_becomes_one_command(daemon):
    builder = GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["t"]).add("Abs", ["t"], ["t"])
    graph, x = builder.add("Square", ["t"], ["y"]).build(), npumux.tensor([3])
    for operation, commands in [(graph, 3), (graph.fuse(), 1), (graph.fuse("debug-sync-all=1"), 3)]:
        release = hold(npumux.current_stream())
        result = operation(x)
        assert queued(daemon) == 1 + commands
        release()
        assert result.numpy() == [9]


def test_scopes_that_differ_in_ids_and_addresses_share_a_kernel(daemon):
    first, one = forked_and_joined(npumux.tensor([5.0]))
    before = daemon.cache()
    with Stream():
        second, other = forked_and_joined(npumux.tensor([9.0]), options="early-start=0")
    assert re.fullmatch("[0-9a-f]{64}", first.compiled.name)
    assert first.compiled == second.compiled
    assert (one.numpy(), other.numpy()) == ([4], [8])
    assert (daemon.cache().hits, daemon.cache().misses) == (before.hits + 1, before.misses)


def test_whatever_matters_changes_the_name():
    x, sub = npumux.tensor([5.0]), Operator("Sub")
    kernels = [
        forked_and_joined(x),
        forked_and_joined(npumux.tensor([5.0, 6])),
        forked_and_joined(x.astype("float32")),
        forked_and_joined(x, scale=3.0),
        forked_and_joined(x, second=Operator("Add")),
        forked_and_joined(x, second=lambda y, z: sub(z, y)),
        forked_and_joined(x, second=lambda y, z: sub.run([y, z], [y])),
        forked_and_joined(x, second=sub.placed(task_type="dynamic")),
        forked_and_joined(x, second=sub.placed(cube_cores=1)),
        forked_and_joined(x, second=sub.placed(vector_cores=1)),
        forked_and_joined(x, swaps_events=True),
    ]
    assert len({kernel.compiled.name for kernel, _ in kernels}) == len(kernels)


def test_it_launches_again_on_the_same_tensors():
    x = npumux.tensor([5.0])
    kernel, result = forked_and_joined(x)
    x.assign([100])
    kernel.launch()
    assert result.numpy() == [99]


def test_core_counts_are_the_maxima_and_must_fit():
    def cores(*counts):
        builder = GraphBuilder("g", ["x"], ["y"])
        for cube, vector in counts:
            builder.add(Operator("Neg").placed(cube_cores=cube, vector_cores=vector), ["x"], ["y"])
        return builder.build().fuse().compile([1]).cores

    assert cores((4, 0), (2, 16), (0, 8)) == (4, 16)
    assert cores((20, 40)) == (20, 40)
    assert cores((99, 0)) is None
    with pytest.raises(
        npumux.ArgumentError, match="21 cube and 1 vector cores, and the device has 20"
    ):
        cores((21, 0), (0, 1))


def test_it_gives_up_the_device_while_it_waits_and_sends_midway():
    producer, sent, ready = Stream(), Event(), Event()
    x, late = npumux.tensor([1]), npumux.zeros(1, "int64")
    release = hold(producer)
    with producer:
        npumux.run("Fills", [late], [late], value=40)
        ready.record()
    with npumux.super_kernel():
        early = x + x
        sent.record()
        npumux.current_stream().wait(ready)
        total = early + late
    with Stream(priority=7) as other:
        other.wait(sent)
        assert (early * 10).numpy() == [20]
    assert not npumux.current_stream().is_done()
    release()
    assert total.numpy() == [42]


def test_it_keeps_the_order_of_each_stream_that_it_spans():
    side, x = Stream(), npumux.zeros(1)
    release = hold(side)
    with side:
        npumux.run("Fills", [x], [x], value=2)
    with npumux.super_kernel(), side:
        npumux.run("Mul", [x, x], [x])
    with side:
        after = x + 1
    release()
    assert after.numpy() == [5]


def test_a_scope_holds_graphs_delays_and_nothing_at_all():
    graph = GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["t"]).add("Square", ["t"], ["y"])
    start, end = Event(), Event()
    with npumux.super_kernel():
        start.record()
        result = graph.build().fuse()([3])
        npumux.run("Delay", [], microseconds=5000)
        result = graph.build()(result)
        end.record()
    assert result.numpy() == [81]
    assert end.seconds_since(start) >= 0.005
    with npumux.super_kernel():
        pass
    npumux.synchronize()


def test_a_fault_names_its_node():
    with npumux.super_kernel():
        result = npumux.run("Gather", [-npumux.tensor([1.0]), [5]])[0]
    with pytest.raises(npumux.Error, match=r"node 1, take: .*index 5"):
        result.numpy()


def test_a_scope_that_fails_launches_nothing():
    x = npumux.tensor([2])

    def scope(misuse):
        with npumux.super_kernel():
            npumux.run("Neg", [x], [x])
            misuse()

    for misuse, words in [
        (x.numpy, "cannot be awaited"),
        (npumux.synchronize, "cannot be awaited"),
        (lambda: scope(None), "inside another"),
        (lambda: [Event().record() for _ in range(257)], "at most 256 events"),
        (lambda: [npumux.run("Neg", [x], [x]) for _ in range(4096)], "at most 4096 operators"),
    ]:
        with pytest.raises(npumux.ArgumentError, match=words):
            scope(misuse)
    assert x.numpy() == [2]


def test_the_longest_scope_runs():
    x = npumux.zeros(1)
    with npumux.super_kernel():
        for _ in range(4096):
            x = x + np.float32([1])
    assert x.numpy() == [4096]


def test_options_are_read_as_the_vendor_reads_them():
    graph = GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["y"]).build()
    graph.fuse(" Preload-Code = max : split-mode=1:stream-fusion=1:func-align=512:")
    with pytest.warns(UserWarning, match="'profiling' has no value"):
        graph.fuse("profiling")
    for options, words in [
        ("speed=11", "no option 'speed'"),
        ("profiling=1:profiling=1", "given twice"),
        ("early-start=", "early-start is ''"),
        ("early-start=3", "early-start is '3'"),
    ]:
        with pytest.raises(npumux.ArgumentError, match=words):
            graph.fuse(options)
