"""Random operators inside a captured graph, which read the generator's state from the device."""

import pytest
import torch
from torch.nn import functional

DRAWS = {
    "normal": (torch.randn_like, 0, 1),
    "uniform": (lambda x: x.clone().uniform_(2, 4), 3, 1 / 3),
    "integers": (lambda x: torch.randint_like(x, 10), 4.5, 8.25),
    "any byte": (lambda x: x.to(torch.uint8).random_(), 127.5, (256**2 - 1) / 12),
    "exponential": (lambda x: x.clone().exponential_(2), 0.5, 0.25),
    "dropout": (lambda x: functional.dropout(x, 0.2), 1, 0.25),
    "multinomial": (lambda x: torch.multinomial(x[:3], len(x), True), 1, 2 / 3),
}


@pytest.mark.parametrize(("draw", "mean", "variance"), DRAWS.values(), ids=DRAWS)
def test_each_replay_draws_what_an_eager_call_would(draw, mean, variance):
    graph, ones = torch.npu.NPUGraph(), torch.ones(50_000, device="npu")
    with torch.npu.graph(graph):
        drawn = draw(ones)

    def replay():
        graph.replay()
        return drawn.cpu()

    torch.manual_seed(1)
    first, second = replay(), replay()
    assert not first.equal(second)
    moments = torch.var_mean(second.double())
    assert [each.item() for each in moments] == pytest.approx([variance, mean], 0.04, 0.02)
    torch.manual_seed(1)
    assert [draw(ones).cpu().equal(each) for each in (first, second)] == [True, True]
