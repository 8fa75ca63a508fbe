import numpy as np
import pytest

import npumux
from npumux import GraphBuilder, GraphError, Operator, Spec
from rig.python_api import memory_used

pytestmark = pytest.mark.tenant

X = np.arange(6, dtype=np.float32).reshape(2, 3)
both_ways = pytest.mark.parametrize(
    "finish", [lambda graph: graph, npumux.Graph.fuse], ids=["plain", "fused"]
)


def chain(length, operation="Neg"):
    builder = GraphBuilder("chain", ["x"], ["y"]).add(operation, ["x"], ["t"])
    for _ in range(length - 2):
        builder.add(operation, ["t"], ["t"])
    return builder.add(operation, ["t"], ["y"])


@both_ways
def test_a_graph_nests_and_follows_its_inputs_shapes(finish):
    square = GraphBuilder("square", ["a"], ["b"]).add("Mul", ["a", "a"], ["b"]).build()
    graph = finish(
        GraphBuilder("outer", ["x", "w"], ["left", "right"])
        .add(square, ["x"], ["t"])
        .add(square.fuse(), ["t"], ["t"])
        .add("Linear", ["t", "w", None], ["u"])
        .add(Operator("Split", split_dim=-1, num_split=2), ["u"], ["left", "right"])
        .build()
    )
    for x in (X, np.stack([X, -X]), X[:0]):
        left, right = graph.run([x, X])
        assert np.array_equal(np.concatenate([left, right], -1), x**4 @ X.T)
    assert graph.infer(Spec((9, 3), "float32"), X) == [((9, 1), "float32")] * 2


@both_ways
def test_a_view_gets_the_shape_of_the_tensor_underneath(finish):
    seen = []

    def as_shape(*shape):
        return lambda given: seen.append(given) or shape

    graph = (
        GraphBuilder("views", ["x"], ["flat", "tall"])
        .reshape("x", as_shape(6), "x")
        .reshape("x", as_shape(3, -1), "again")
        .add("Neg", ["x"], ["flat"])
        .add("Neg", ["again"], ["tall"])
        .build()
    )
    flat, tall = finish(graph).run([X])
    assert (flat.shape, tall.numpy().tolist()) == ((6,), [[0, -1], [-2, -3], [-4, -5]])
    assert seen == [(2, 3), (2, 3)]
    assert graph.compile(X).workspace_bytes == 0


def test_inference_may_reshape_an_output_and_no_more():
    def graph(infer):
        return GraphBuilder("g", ["x"], ["y"], infer).add("Neg", ["x"], ["y"]).build()

    assert graph(lambda x: [Spec(x.shape[::-1], x.dtype)])(X).shape == (3, 2)
    with pytest.raises(GraphError, match=r"'y' is float32\[2, 3\], but its inference gives int32"):
        graph(lambda x: [Spec(x.shape, "int32")])(X)


@both_ways
def test_outputs_may_be_inputs_and_nodes_may_write_inputs(finish):
    swap = (
        GraphBuilder("swap", ["a", "b"], ["c", "d"])
        .add("Neg", ["b"], ["c"])
        .add("Neg", ["a"], ["d"])
    )
    a, b = npumux.tensor([1]), npumux.tensor([2])
    finish(swap.build()).run([a, b], [a, b])
    assert (a.numpy(), b.numpy()) == ([-2], [-1])
    finish(GraphBuilder("count", ["n"], []).add("Mul", ["n", "n"], ["n"]).build()).run([a])
    assert a.numpy() == [4]


def test_mistakes_in_building_name_the_node_and_tensor():
    def builder():
        return GraphBuilder("g", ["x"], ["y"]).add("Neg", ["x"], ["t"])

    for mistake, words in [
        (
            lambda: builder().add(None, ["t"], ["y"]),
            r"node 1, which writes \['y'\], has no operation",
        ),
        (lambda: builder().add("Add", ["t", "u"], ["y"]), r"node 1 \(Add\) reads 'u' before"),
        (lambda: builder().add("Neg", ["y"], ["y"]), "reads 'y' before"),
        (lambda: builder().reshape("u", list, "v").add("Neg", ["v"], ["y"]), "reads 'u' before"),
        (lambda: builder().add("Neg", "t", ["y"]), "give a list"),
        (lambda: builder().build(), "no node writes its output 'y'"),
        (lambda: GraphBuilder("g", ["x", "x"], ["y"]), "'x' is named twice"),
        (lambda: GraphBuilder("g", ["x"], ["y", "y"]), "'y' is named twice"),
        (lambda: GraphBuilder("g", ["x"], ["x"]), "'x' is named twice"),
    ]:
        with pytest.raises(GraphError, match=f"graph 'g': .*{words}"):
            mistake()


def test_mistakes_that_need_shapes_leave_nothing_allocated(daemon):
    kept = []
    for operation, reshape, words in [
        ("Nonsense", list, r"\(Nonsense of 'v'\): npumux has no operator"),
        ("Neg", lambda _: [7], r"view 'v' of 't': shape \[2, 3\] has 6 elements"),
        ("Neg", lambda shape: [shape[5]], "view 'v' of 't': IndexError"),
        ("MatMul", list, "it takes x1, x2, bias"),
    ]:
        inner = GraphBuilder("in", ["x"], ["y"]).add("Neg", ["x"], ["t"]).reshape("t", reshape, "v")
        inner.add(operation, ["v"], ["y"])
        outer = GraphBuilder("out", ["x"], ["y"]).add(inner.build(), ["x"], ["y"]).build()
        with pytest.raises(
            GraphError, match=f"graph 'out': node 0 .*graph 'in': node 1.*{words}"
        ) as caught:
            outer(X)
        kept.append(caught)
    assert memory_used(daemon) == 0


@both_ways
def test_the_largest_graph_runs(finish):
    inputs, outputs = ([f"{stem}{n}" for n in range(256)] for stem in "xy")
    builder = GraphBuilder("wide", inputs, outputs)
    for n in range(256):
        builder.add(Operator("Adds", value=n), [inputs[n]], [f"t{n}"])
    with pytest.raises(GraphError, match="past 256 internal tensors"):
        builder.add("Neg", ["x0"], ["extra"])
    for n in range(512):
        builder.add("Neg", [f"t{n % 256}"], [f"t{n % 256}"])
    for n in range(256):
        builder.add("Add", [f"t{n}", "t255"], [outputs[n]])
    with pytest.raises(GraphError, match=r"node 1024 .* the most is 1024"):
        builder.add("Neg", ["x0"], ["y0"])
    results = finish(builder.build()).run(
        [np.full(n + 1, 1000, np.float32)[:1] for n in range(256)]
    )
    assert [each.numpy()[0] for each in results] == [2255 + n for n in range(256)]
    with pytest.raises(GraphError, match="257 inputs, and the most is 256"):
        GraphBuilder("wider", [*inputs, "more"], outputs)


def test_nesting_has_limits():
    thousand = chain(1024).build()
    assert chain(4, thousand).build().fuse()(X).numpy().tolist() == X.tolist()
    with pytest.raises(GraphError, match="at most 4096 operators"):
        chain(1024, chain(1024, thousand).build()).build()(X)
    graph = Operator("Neg")
    for _ in range(64):
        graph = GraphBuilder("deep", ["x"], ["y"]).add(graph, ["x"], ["y"]).build()
    assert graph(X).numpy().tolist() == (-X).tolist()
    with pytest.raises(GraphError, match="more than 64 deep"):
        GraphBuilder("deep", ["x"], ["y"]).add(graph, ["x"], ["y"])


def test_a_small_workspace_stays_with_its_super_kernel(daemon):
    graph = chain(4).build().fuse()
    for length in (16, 1600, 16):
        assert graph(np.arange(length, dtype=np.float32)).numpy().tolist() == [*range(length)]
    assert memory_used(daemon) == 2 * 6400
    del graph
    assert memory_used(daemon) == 0


@pytest.mark.tenant(memory="20M")
def test_internals_share_a_workspace_that_counts_in_the_quota():
    graph, small, large = chain(100).build(), npumux.zeros(1 << 20), Spec((3 << 19,), "float32")
    assert graph.compile(small).workspace_bytes == 8 << 20
    graph(small).numpy()
    del small
    with pytest.raises(npumux.OutOfMemoryError, match=r"12\.0 MiB asked"):
        graph(npumux.zeros(*large))
