"""Real models with their real weights give ONNX Runtime's own answers, bit for bit."""

import numpy as np
import onnxruntime
import pytest

from rig.models import Loaded
from rig.pyacl import start

pytestmark = pytest.mark.timeout(600)


def plain(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


@pytest.mark.tenant
def test_resnet18(pretrained):
    start()
    images = np.random.default_rng(0).standard_normal((8, 3, 224, 224), np.float32)
    model, session = Loaded(pretrained / "resnet18.om"), plain(pretrained / "resnet18.onnx")
    expected = np.concatenate([session.run(None, {"images": each[None]})[0] for each in images])
    assert np.array_equal(model.run(model.feed(images))[0], expected)


@pytest.mark.tenant
@pytest.mark.parametrize("name", ["minilm.om", "minilm.onnx"])
def test_minilm_with_varying_shapes(pretrained, name):
    start()
    model, session = Loaded(pretrained / name), plain(pretrained / "minilm.onnx")
    for shape in [(1, 7), (8, 128), (3, 1)]:
        ids = np.random.default_rng(0).integers(1000, 30_000, shape)
        inputs = {"input_ids": ids, "attention_mask": ids % 5 > 0, "token_type_ids": ids % 2}
        inputs = {key: each.astype(np.int64) for key, each in inputs.items()}
        (found,) = model.run(model.feed(*inputs.values(), has_shapes=True))
        assert np.array_equal(found, session.run(None, inputs)[0])
