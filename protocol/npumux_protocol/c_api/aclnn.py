"""The C prototypes of an `aclnn` operator, as they follow from its signature."""

from ..names import snake_case
from ..operators.signature import Attribute, Input, Operand, Parameter, Scalar, Signature
from .declarations import Function, shim


def aclnn_functions(signature: Signature) -> tuple[Function, Function]:
    """An operator's two phases: the one that checks a call, and the one that launches it."""
    name = f"aclnn{signature.name}"
    parameters = ", ".join(
        f"{'nullable ' * each.optional}{c_type(each)} {each.name}" for each in signature.parameters
    )
    return (
        shim(
            f"aclnnStatus {name}GetWorkspaceSize({parameters}, "
            "out uint64_t* workspaceSize, out aclOpExecutor** executor)"
        ),
        shim(
            f"aclnnStatus {name}(nullable void* workspace, uint64_t workspaceSize, "
            "aclOpExecutor* executor, nullable aclrtStream stream)"
        ),
    )


def c_type(parameter: Parameter) -> str:
    if isinstance(parameter, Attribute | Scalar):
        return parameter.kind.value
    assert isinstance(parameter, Operand)
    is_const = parameter.const or isinstance(parameter, Input)
    return f"{'const ' * is_const}aclTensor{'List' * parameter.many}*"


def header_stem(signature: Signature) -> str:
    """An in-place form is declared in the header of the plain one."""
    return signature.header or snake_case(signature.name.removeprefix("Inplace"))
