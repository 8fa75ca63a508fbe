import sys
from pathlib import Path

import pytest
import torch

import npumux

DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"


@pytest.mark.tenant
@pytest.mark.parametrize("name", DTYPES.split())
def test_every_bit_makes_the_round_trip(name):
    dtype = getattr(torch, name)
    torch.manual_seed(0)
    noise = torch.randint(2 if name == "bool" else 256, (96 * dtype.itemsize,), dtype=torch.uint8)
    whole = noise.view(dtype).reshape(2, 3, 4, 4)
    channels_last = whole.contiguous(memory_format=torch.channels_last)
    for data in (whole, channels_last, whole[1, 1:, ::2].mT, whole[1, 2, 3, 3], whole[:, :0]):
        back = npumux.tensor(data).torch()
        assert (back.shape, back.dtype) == (data.shape, dtype)
        assert back.flatten().view(torch.uint8).equal(data.flatten().contiguous().view(torch.uint8))


@pytest.mark.tenant
def test_what_is_more_than_its_memory():
    negated = torch.tensor([1 + 2j]).conj().imag
    assert npumux.tensor(negated).numpy() == [-2]
    assert npumux.tensor(torch.ones(1, requires_grad=True), torch.int8).spec == ((1,), "int8")
    for data, words in [
        (torch.zeros(1, dtype=torch.complex64), "dtype complex64 is not supported"),
        (torch.zeros((1,) * 9), "at most 8 dimensions"),
        (torch.zeros(1, device="meta"), "on meta is not host data"),
        (torch.zeros(1).to_sparse(), "sparse_coo"),
    ]:
        with pytest.raises(npumux.ArgumentError, match=words):
            npumux.tensor(data)


def test_the_decoder_example_matches_pytorch(daemon):
    done = daemon.npumux(
        "run", "--", sys.executable, Path(__file__).parents[2] / "examples" / "decoder.py"
    )
    assert "matches PyTorch" in done.stdout, done.stderr
