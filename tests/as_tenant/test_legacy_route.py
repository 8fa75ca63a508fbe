"""The legacy `aclop` route, which torch_npu takes under two of its settings, against the CPU."""

import copy
from contextlib import contextmanager

import pytest
import torch
import torch_npu
import transformers
from torch import nn
from torch.nn import functional as F  # noqa: N812
from torch.testing import assert_close

from npumux_protocol.operators import LEGACY

NAMES = {each.name for each in LEGACY}
CLOSE = {"rtol": 1e-3, "atol": 2e-4, "check_device": False}


@contextmanager
def settings(jit_compile=False, internal_format=False):
    torch.npu.set_compile_mode(jit_compile=jit_compile)
    torch.npu.config.allow_internal_format = internal_format
    try:
        # Autograd's own thread would keep the settings that it saw first, for every later test.
        with torch.autograd.set_multithreading_enabled(False):
            yield
        torch.npu.synchronize()
    finally:
        torch.npu.set_compile_mode(jit_compile=False)
        torch.npu.config.allow_internal_format = False


@contextmanager
def reaching(names):
    """Checks that torch_npu sends these operators, so that a case tests what it says it does."""
    with (
        torch.autograd.set_multithreading_enabled(False),
        torch.autograd.profiler.profile() as profile,
    ):
        yield
    assert {*names.split()} <= {each.name for each in profile.function_events}


def results(function, inputs, device):
    """The output, the gradients of inputs and parameters, and the buffers afterwards."""
    state = []
    if isinstance(function, nn.Module):
        function = copy.deepcopy(function).to(device)
        state = [*function.parameters(), *function.buffers()]
    inputs = [each.detach().to(device).requires_grad_(each.is_floating_point()) for each in inputs]
    output = function(*inputs)
    if output.requires_grad:
        output.backward(torch.linspace(-1, 2, output.numel()).view(output.shape).to(output))
    kept = [each.grad if each.requires_grad else each for each in (*inputs, *state)]
    return [each.detach().cpu() for each in (output, *kept) if each is not None]


def assert_as_on_cpu(function, *shapes, **tolerances):
    inputs = [each if torch.is_tensor(each) else torch.randn(each) for each in shapes]
    found, expected = (results(function, inputs, each) for each in ("npu", "cpu"))
    assert_close(found, expected, **(CLOSE | tolerances))


def with_statistics(norm):
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    return norm.eval()


def assigned(x):
    y = x.clone()
    y[1:, 1::2] = x[:3, :2] * 2
    y[[0, 2], [1, 3]] = x[0, :2]
    return y


def inferred(function):
    return torch.no_grad()(function)


def either(on_npu, on_cpu, *arguments):
    """For an operator that only a call of torch_npu's own reaches."""
    return inferred(lambda x: (on_npu if x.is_npu else on_cpu)(x.clone(), *arguments))


IMAGES, VOLUMES, ROWS = (2, 4, 9, 8), (2, 4, 3, 5, 4), (4, 5)
LABELS, PICKS = torch.tensor([1, -100, 0, 4]), torch.tensor([[3, 0], [1, 1], [4, 2], [0, 3]])

# Each case is under the names of the operators that it must reach.
CASES = {
    "Conv2D Conv2DBackpropInput Conv2DBackpropFilter":
        (nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), groups=2), IMAGES),
    "Conv3D Conv3DBackpropInput Conv3DBackpropFilter": (nn.Conv3d(4, 2, 3, (1, 2, 1), 1), VOLUMES),
    "Conv2DTranspose": (nn.ConvTranspose2d(4, 6, 3, 2, 1, (1, 0), groups=2), IMAGES),
    "Conv3DTranspose": (nn.ConvTranspose3d(4, 2, 3, 2, 1, 1), VOLUMES),
    "AvgPoolV2 AvgPoolV2Grad": (nn.AvgPool2d((3, 2), 2, 1, count_include_pad=False), IMAGES),
    "AvgPoolV2": (nn.AvgPool2d(3, 2, 1, ceil_mode=True), IMAGES),
    "AdaptiveAvgPool2d AdaptiveAvgPool2dGrad": (nn.AdaptiveAvgPool2d((2, 3)), IMAGES),
    "MaxPoolWithArgmaxV1 MaxPoolGradWithArgmaxV1":
        (nn.MaxPool2d((3, 2), (2, 1), (1, 0), ceil_mode=True), IMAGES),
    "ResizeNearestNeighborV2 ResizeNearestNeighborV2Grad": (nn.Upsample((13, 16)), IMAGES),
    "ResizeBilinearV2 ResizeBilinearV2Grad": (nn.Upsample((13, 5), mode="bilinear"), IMAGES),
    "ResizeBilinearV2": (nn.UpsamplingBilinear2d((13, 5)), IMAGES),
    "BNInfer BNInferGrad": (with_statistics(nn.BatchNorm2d(4)), IMAGES),
    "BNTrainingReduce BNTrainingUpdate BNTrainingUpdateGrad BNTrainingReduceGrad":
        (nn.BatchNorm2d(4), IMAGES),
    "BN3DTrainingReduce BN3DTrainingUpdate BN3DTrainingUpdateGrad BN3DTrainingReduceGrad":
        (nn.BatchNorm3d(4), VOLUMES),
    "GroupNormSwish": (nn.GroupNorm(2, 4), IMAGES),
    "LayerNormGrad": (nn.LayerNorm((9, 8)), IMAGES),
    "HardSigmoid HardSigmoidGrad HardSwish HardSwishGrad Mish MishGrad SiluGrad":
        (lambda x: F.hardsigmoid(3 * x) + F.hardswish(3 * x) + F.mish(x) + F.silu(x), ROWS),
    "LeakyRelu LeakyReluGrad Elu EluGradV2 SoftplusV2 SoftplusV2Grad":
        (lambda x: F.leaky_relu(x, 0.2) + F.elu(x, 0.5) + F.softplus(x, 2, 1), ROWS),
    "ReluGrad SigmoidGrad TanhGrad GeluGrad":
        (lambda x: x.relu() + x.sigmoid() * x.tanh() + F.gelu(x, approximate="tanh"), ROWS),
    "ClipByValue ClipByValueV2 HardtanhGrad": (lambda x: F.hardtanh(x) + x.clamp(0, 0.5), ROWS),
    "GLU GLUGrad": (nn.GLU(1), IMAGES),
    "PRelu PReluGrad": (nn.PReLU(4), IMAGES),
    "SoftmaxGrad LogSoftmaxGrad": (lambda x: x.softmax(0) + x.log_softmax(1), ROWS),
    "NLLLoss NLLLossGrad": (nn.CrossEntropyLoss(torch.rand(5)), ROWS, LABELS),
    "MseLoss MseLossGrad": (nn.MSELoss(reduction="sum"), ROWS, ROWS),
    "LpLoss L1LossGrad": (lambda x: F.l1_loss(x, torch.ones_like(x)), ROWS),
    "SmoothL1LossV2 SmoothL1LossGradV2": (nn.SmoothL1Loss(beta=0.5), ROWS, ROWS),
    "BinaryCrossEntropy BinaryCrossEntropyGrad":
        (lambda x: F.binary_cross_entropy(x.sigmoid(), x.detach().cos().abs()), ROWS),
    "SigmoidCrossEntropyWithLogitsV2 SigmoidCrossEntropyWithLogitsGradV2":
        (lambda x: F.binary_cross_entropy_with_logits(x, x.detach().cos().abs()), ROWS),
    "Acos Asin Atan Tan Sinh Cosh Expm1 Log1p Erfinv":
        (lambda x: x.acos() + 2 * x.asin() + 3 * x.atan() + 4 * x.tan() + 5 * x.sinh() + x.cosh()
         - x.expm1() - 2 * x.log1p() - 3 * x.erfinv(), torch.linspace(-0.9, 0.9, 7)),
    "Trunc Round NanToNum IsFinite":
        (inferred(lambda x: x.trunc() + 3 * x.round() + x.log().nan_to_num(7) * x.log().isfinite()
         + x.sqrt().nan_to_num(7)), ROWS),
    "Atan2 FloorDiv FloorMod":
        (inferred(lambda x, y: x.atan2(y) + x // y + x % y), ROWS, ROWS),
    "BitwiseAnd BitwiseOr BitwiseXor": (lambda i: (i & 6) + 8 * (i | 1) + 64 * (i ^ 3), PICKS),
    "Lerp AxpyV2 Addcmul Addcdiv":
        (lambda x, y: x.lerp(y, 0.3).add(y, alpha=3).addcmul(x, y, value=2).addcdiv(x, y.exp()),
         ROWS, ROWS),
    "AsStrided": (lambda x: x[1].unfold(0, 3, 1) * 2, ROWS),
    "ViewCopy IndexPutV2 Index": (assigned, ROWS),
    "StridedSlice": (either(torch_npu.npu_indexing, lambda x, *_: x[1:4:2, :5:3],
                            [1, 0], [4, 5], [2, 3]), ROWS),
    "BroadcastTo": (either(torch_npu.npu_broadcast, torch.broadcast_to, (2, *ROWS)), ROWS),
    "OnesLike": (either(torch_npu.one_, torch.ones_like), ROWS),
    "Tile RepeatInterleave Pack":
        (inferred(lambda x: torch.stack([x.repeat(2, 1), x.repeat_interleave(2, 0)], 1)
         + x[0].expand(8, 2, 5).contiguous()), ROWS),
    "ReverseV2 Roll Tril Triu": (lambda x: x.flip(1).roll(2, 0).tril(1) + x.triu(-1), ROWS),
    "PadV3 PadV3Grad MirrorPad":
        (lambda x: F.pad(F.pad(F.pad(x, (1, 2), value=3), (2, 1, 0, 1), "reflect"), (1, 0, 2, 1),
                         "replicate"), IMAGES),
    "ZerosLike Eye Range LinSpace":
        (lambda x: torch.zeros_like(x) + torch.ones_like(x) + torch.eye(4, 5, device=x.device)
         + torch.arange(1, 15, 3, device=x.device) + torch.linspace(1, 2, 5, device=x.device),
         ROWS),
    "OneHot": (lambda i: F.one_hot(i, 6), PICKS),
    "Index": (lambda x, i: x[:, i[:, 0] % 4, :, i[:, 1]], IMAGES, PICKS),
    "InplaceIndexAdd": (lambda x, i: x.index_add(1, i[1], x[:, :2], alpha=2), ROWS, PICKS),
    "ScatterElements": (lambda x, i: x.scatter_add(1, i, x[:, :2].exp()), ROWS, PICKS),
    "MaskedFill MaskedScatter MaskedSelect":
        (lambda x: x.masked_scatter(x < 0, x.exp()).masked_fill(x > 1, 5).masked_select(x > -1),
         ROWS),
    "NonZero": (lambda x: (x > 0).nonzero(), ROWS),
    "EmbeddingDenseGrad": (nn.Embedding(5, 3, padding_idx=1), PICKS),
    "ReduceAll ReduceAny ReduceLogSumExp":
        (lambda x: (x > -1).all(1) + (x > 1).any(1) * x.logsumexp(1), ROWS),
    "ReduceStdWithMean ReduceStdV2Update": (lambda x: x.std(1) + x.var(1, correction=0), ROWS),
    "ArgMaxWithValue ArgMinWithValue": (lambda x: sum(x.max(1)) + 3 * sum(x.min(1)), ROWS),
    "LpNormReduceV2 LpNormUpdateV2":
        (lambda x: sum(x.norm(p, 1) for p in (0, 1, 2.5, -1.5, torch.inf, -torch.inf)), ROWS),
    "Cdist CdistGrad":
        (lambda x, y: sum(torch.cdist(x, y, p) for p in (1, 3, torch.inf)), ROWS, (3, 5)),
    "Cumsum": (lambda x: x.cumsum(1), ROWS),
    "TensorEqual": (lambda x: x * x.equal(x.clone()) + x.equal(-x), ROWS),
    "Sort TopKV2": (lambda x: sum(x.sort(0, True))[:, :2] + sum(x.topk(2, largest=False)), ROWS),
}  # fmt: skip

DRAWS = {
    "StatelessRandomUniformV2": (lambda x: x.uniform_(2, 4), 3, 1 / 3),
    "StatelessRandomNormalV2": (lambda x: x.normal_(1, 2), 1, 4),
    "StatelessBernoulli": (lambda x: x.bernoulli_(0.25), 0.25, 0.1875),
    "StatelessRandperm":
        (lambda x: torch.randperm(len(x), device="npu")[::2] / len(x), 0.5, 1 / 12),
    "MultinomialWithReplacement":
        (lambda x: torch.multinomial(x.new_tensor([1, 0, 3]), len(x), True), 1.5, 0.75),
    "StatelessDropOutGenMask DropOutDoMask": (lambda x: F.dropout(x, 0.2), 1, 0.25),
}  # fmt: skip
RECURRENT = "DynamicRNN DynamicRNNGrad"
CELL = "DynamicRNNV2 DynamicRNNV2Grad"


def test_no_operator_lacks_a_case():
    assert {*" ".join([*CASES, *DRAWS, RECURRENT, CELL, "LayerNormV3"]).split()} == NAMES


@pytest.mark.parametrize("names", CASES)
def test_operators(names):
    with settings(jit_compile=True), reaching(names):
        assert_as_on_cpu(*CASES[names])


def test_layer_norm_for_inference():
    x, weight, bias = torch.randn(IMAGES), torch.randn(8), torch.randn(8)
    with reaching("LayerNormV3"):
        found = torch_npu.npu_layer_norm_eval(x.npu(), [8], weight.npu(), bias.npu(), 1e-3)
    assert_close(found, F.layer_norm(x, [8], weight, bias, 1e-3), **CLOSE)


@pytest.mark.parametrize("names", DRAWS)
def test_random_numbers_have_their_moments(names):
    draw, mean, variance = DRAWS[names]
    with settings(jit_compile=True), reaching(names):
        first, second = (draw(torch.ones(50_000, device="npu")).cpu() for _ in range(2))
    assert not first.equal(second)
    moments = [each.item() for each in torch.var_mean(first.double())]
    assert moments == pytest.approx([variance, mean], 0.04)


class Recurrent(nn.LSTM):
    def forward(self, x):
        y, (h, c) = super().forward(x)
        return torch.cat([y.flatten(), h.flatten(), c.flatten()])


@pytest.mark.parametrize(
    "shape",
    [
        {"num_layers": 3},
        {"bias": False},
        {"num_layers": 2, "bidirectional": True, "batch_first": True},
    ],
    ids=str,
)
def test_an_lstm_beyond_one_plain_layer_always_goes_this_way(shape):
    with reaching(RECURRENT):
        assert_as_on_cpu(Recurrent(4, 6, **shape), (5, 3, 4))


class TwoSteps(nn.LSTMCell):
    def forward(self, x):
        return torch.cat(super().forward(x[1], super().forward(x[0])))


@pytest.mark.parametrize("bias", [True, False])
def test_an_lstm_cell_always_goes_this_way(bias):
    with reaching(CELL):
        assert_as_on_cpu(TwoSteps(4, 6, bias), (2, 3, 4))


def test_an_lstm_over_sequences_of_several_lengths():
    def run(lstm, x):
        y, states = lstm(nn.utils.rnn.pack_padded_sequence(x, [5, 3, 2]))
        return nn.utils.rnn.pad_packed_sequence(y)[0], states

    lstm, x = nn.LSTM(4, 6, 2, bidirectional=True), torch.randn(5, 3, 4)
    expected = run(lstm, x)
    assert_close(run(lstm.npu(), x.npu()), expected, **CLOSE)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def convolutional():
    def block(*shape, **settings):
        return nn.Conv2d(*shape, bias=False, **settings), nn.BatchNorm2d(shape[1]), nn.ReLU(True)

    stem = *block(4, 20, 3, padding=1), nn.MaxPool2d(3, 2, 1)
    body = Residual(*block(20, 20, 3, padding=1, groups=20), *block(20, 20, 1))
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(20, 5)
    return nn.Sequential(*stem, body, *head), IMAGES


class Llama(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1}
        config = transformers.LlamaConfig(vocab_size=64, num_attention_heads=4, **sizes)
        self.model = transformers.LlamaForCausalLM(config)

    def forward(self, tokens):
        return self.model(tokens, labels=tokens).loss


MODELS = {
    "convolutional": convolutional,
    "encoder": lambda: (nn.TransformerEncoderLayer(16, 2, 24, 0, batch_first=True), (2, 5, 16)),
    "llama": lambda: (Llama(), torch.randint(64, (2, 9))),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("chosen", [(True, False), (False, True), (True, True)], ids=str)
def test_a_training_step(model, chosen):
    with settings(*chosen):
        assert_as_on_cpu(*MODELS[model]())


def test_a_tensor_in_a_private_format_can_be_viewed_saved_and_changed(tmp_path):
    def changed(y):
        y[1:, 3:18] *= 2
        torch.save(y, tmp_path / "y.pt")
        return y[1], y[:, 17], y.flatten(1), y.mT, y.half(), torch.load(tmp_path / "y.pt")

    x, weight = torch.randn(IMAGES), torch.randn(20, 4, 3, 3)
    with settings(internal_format=True):
        y = F.conv2d(x.npu(), weight.npu())
        y = torch_npu.npu_format_cast(y, torch_npu.Format.NC1HWC0)
        assert torch_npu.get_npu_format(y) == torch_npu.Format.NC1HWC0
        found = [each.cpu() for each in changed(y)]
    assert_close(found, changed(F.conv2d(x, weight)), rtol=2e-3, atol=2e-4)


def test_what_is_left_names_the_settings(python):
    done = python(
        "import torch, torch_npu; torch.npu.set_compile_mode(jit_compile=True);"
        "torch.ones(4).npu().cummax(0)[0].cpu()"
    )
    assert done.returncode == 1
    assert "npumux has no operator 'Cummax'" in done.stderr
    assert "jit_compile=True or allow_internal_format=True" in done.stderr
