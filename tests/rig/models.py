"""Small ONNX models, `atc`, and what an inference program does with `acl.mdl`."""

import numpy as np
import onnx
from click.testing import CliRunner
from onnx import numpy_helper, parser

import acl
from npumux_tools.atc.command import atc as atc_command

from .pyacl import D2H, DTYPES, Tensor, ok

GEAR = "ascend_mbatch_shape_data"
WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) - 5
NUMPY_TYPES = {code: dtype for dtype, code in DTYPES.items()}


def build(text, opsets="", **weights):
    """From ONNX's own text form. Each node is named for its operator."""
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17{opsets}]> graph {text}')
    for node in model.graph.node:
        node.name = f"/{node.op_type}"
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(each), name) for name, each in weights.items()
    )
    return model


def save(folder, model, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def linear():
    """`y` is relu(x @ WEIGHTS), and `total` is its sum for each row."""
    text = """(float[N, 4] x) => (float[N, 3] y, float[N] total) {
        product = MatMul(x, w)
        y = Relu(product)
        total = ReduceSum<keepdims = 0>(y, axis)
    }"""
    return build(text, w=WEIGHTS, axis=[1])


def negation():
    return build("(float[N, 3, H, W] image) => (float[N, 3, H, W] out) { out = Neg(image) }")


def endless():
    """It counts up to its input, which takes about a microsecond for each step."""
    return build(
        """(int64 steps) => (float[1] count) {
            count = Loop(steps, go, zero) <body = step (int64 i, bool on, float[1] before) =>
                (bool still, float[1] after) { still = Identity(on) after = Add(before, one) }>
        }""",
        go=True,
        zero=np.zeros(1, np.float32),
        one=np.ones(1, np.float32),
    )


def atc(source, *flags, status=0):
    """Returns what it said."""
    common = f"--model={source}", "--framework=5", f"--output={source.with_suffix('')}"
    arguments = [*common, "--soc_version", "Ascend910B4", *map(str, flags)]
    done = CliRunner().invoke(atc_command, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def convert(folder, model, *flags):
    atc(save(folder, model), *flags)
    return folder / "model.om"


def dataset(*buffers):
    handle = acl.mdl.create_dataset()
    for each in buffers:
        ok(acl.mdl.add_dataset_buffer(handle, each))
    return handle


def room(size):
    return acl.create_data_buffer(ok(acl.rt.malloc(size, 0)) if size else 0, size)


def read(buffer, dtype, shape):
    array, address = np.empty(shape, dtype), acl.get_data_buffer_addr(buffer)
    ok(acl.rt.memcpy(array.ctypes.data, array.nbytes, address, array.nbytes, D2H))
    return array


class Loaded:
    def __init__(self, path=None, model_id=None):
        self.id = model_id or ok(acl.mdl.load_from_file(str(path)))
        self.desc = acl.mdl.create_desc()
        ok(acl.mdl.get_desc(self.desc, self.id))

    def ports(self, role):
        """Each one's name, dtype, dims and size."""

        def get(what, index):
            return getattr(acl.mdl, f"get_{role}_{what}")(self.desc, index)

        return [
            (
                get("name_by_index", index),
                NUMPY_TYPES[get("data_type", index)].name,
                ok(get("dims", index))["dims"],
                get("size_by_index", index),
            )
            for index in range(getattr(acl.mdl, f"get_num_{role}s")(self.desc))
        ]

    def feed(self, *arrays, has_shapes=False):
        tensors = [*map(Tensor, arrays)]
        gear = [room(size) for name, *_, size in self.ports("input") if name == GEAR]
        inputs = dataset(*(each.buffer for each in tensors), *gear)
        for index, each in enumerate(tensors * has_shapes):
            ok(acl.mdl.set_dataset_tensor_desc(inputs, each.desc, index))
        return inputs

    def rooms(self):
        return dataset(*(room(size) for *_, size in self.ports("output")))

    def results(self, outputs):
        found = []
        for index in range(acl.mdl.get_dataset_num_buffers(outputs)):
            desc = acl.mdl.get_dataset_tensor_desc(outputs, index)
            axes = range(acl.get_tensor_desc_num_dims(desc))
            shape = [ok(acl.get_tensor_desc_dim_v2(desc, axis)) for axis in axes]
            dtype = NUMPY_TYPES[acl.get_tensor_desc_type(desc)]
            found.append(read(acl.mdl.get_dataset_buffer(outputs, index), dtype, shape))
        return found

    def run(self, inputs):
        ok(acl.mdl.execute(self.id, inputs, outputs := self.rooms()))
        return self.results(outputs)


def rows(count):
    return np.arange(4 * count, dtype=np.float32).reshape(count, 4) % 7 - 2


def check_linear(results, x):
    y = np.maximum(x @ WEIGHTS, 0)
    assert [each.tolist() for each in results] == [y.tolist(), y.sum(1).tolist()]
