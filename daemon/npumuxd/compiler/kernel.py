"""A kernel: an operator, or a sequence of them, with dtypes, shapes and attributes fixed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from npumux_protocol.codes import AclnnCode, Code
from npumux_protocol.messages import AttributeSpec, Builtin, Values
from npumux_protocol.operators.signature import Access
from npumux_protocol.wire import Codec

SEQUENCE = "sequence"
"""The function of a recipe that holds a `Program`."""
INSTALLED = "installed:"
"""The prefix of the function of an operator that a package has added."""
EXTRAS = ("images", "onnx", "torch")
"""The optional libraries. A function that needs one has its name and a colon as a prefix."""
LOAD_MODEL, EXECUTE_MODEL, SWEEP_MODELS = "onnx:load", "onnx:execute", "onnx:sweep"
INSPECT_JPEG = "images:inspect"


class Layout(NamedTuple):
    """Where the elements of one operand lie, counted from its address."""

    dtype: str
    """Empty for an operand that is left out."""
    dims: tuple[int, ...] = ()
    byte_strides: tuple[int, ...] = ()
    span: int = 0
    """The bytes from its first element to the end of its last."""
    constant: bytes = b""
    """The elements of an input that the host gave with the call."""
    slot: int = 0
    """The index of its address among those of a launch."""
    via: tuple[str, ...] = ()
    """The dtypes that it passes through, from memory to the function."""
    access: int = Access.READ.value
    """For an input, the `Access` that the function makes. An output is always written."""


ABSENT = Layout("")


class Recipe(NamedTuple):
    """All that an engine needs to run a kernel."""

    function: str
    inputs: tuple[Layout, ...] = ()
    outputs: tuple[Layout, ...] = ()
    attributes: tuple[AttributeSpec, ...] = ()
    scalars: Values = ()
    """The scalars that are fixed. The others come with each launch."""
    scalar_via: tuple[str, ...] = ()
    """If the first scalar stands in for an input, the dtypes that it passes through."""
    program: bytes = b""
    cube_math_type: int | None = None
    """If the operator has that parameter, its value, which only the overflow check heeds."""

    def accesses(self, count: int) -> tuple[Access, ...]:
        """What the function does with the memory behind each of a launch's `count` addresses."""
        found = [Access.NONE] * count
        uses = [(each, Access(each.access)) for each in self.inputs]
        for layout, access in (*uses, *((each, Access.WRITE) for each in self.outputs)):
            if layout.span > len(layout.constant):
                found[layout.slot] |= access
        return tuple(found)


class Instruction(NamedTuple):
    """One operator of a graph or super kernel, with the addresses of its operands."""

    node: int
    """Its index in the whole kernel, for error messages."""
    recipe: int
    slots: tuple[int, ...]
    offsets: tuple[int, ...]
    """Each operand is this far past the launch's address in that slot."""
    scalars: bytes


class Program(NamedTuple):
    recipes: tuple[Recipe, ...]
    instructions: tuple[Instruction, ...]


PROGRAMS: Codec[Program] = Codec([Program])


class Piece(NamedTuple):
    """One command, and the events that come before and after it."""

    recipe: Recipe
    delay_ns: int | None = None
    receives: tuple[int, ...] = ()
    sends: tuple[int, ...] = ()


class Blueprint(NamedTuple):
    """The result of a compilation, from which `build` makes a kernel."""

    name: str
    pieces: tuple[Piece, ...]
    spans: Values
    """The bytes that must lie behind each address of a launch."""
    facts: Values
    """For an `aclnn` call, the bytes of workspace that it would ask for on the chip. For another
    operator, each output's dtype, rank and dims. For an outline, the bytes of its workspace, which
    is the last address, its cube and vector cores, and each internal's offset."""
    accesses: Values = ()
    """For an outline, the `Access` to each address. An operator's follow from its recipe."""
    chip_refusal: str = ""
    chip_refusal_code: int = 0


@dataclass(eq=False, frozen=True, slots=True)
class Kernel:
    """A compiled call, which a tenant launches with addresses and scalars."""

    id: int
    """Unique for the daemon's life, and never shown to a tenant."""
    name: str
    recipe: Recipe
    delay_ns: int | None = None
    spans: Values = ()
    facts: Values = ()
    stages: tuple[tuple[Piece, "Kernel"], ...] = ()
    """The commands of a super kernel that cannot run as a single one."""
    size: int = 0
    """Its weight in the cache: the bytes of its source, or of its programs if that is more."""
    charge: object = None
    """Keeps a tenant's copy on that tenant's account."""
    accesses: tuple[Access, ...] = ()
    """Whether it reads or writes the memory behind each address of a launch, or does both."""
    chip_refusal: str = ""
    """Why the simulated chip would refuse the call, in one line. It is empty if the chip accepts
    it. A graph or super kernel has the first refusal among its parts."""
    chip_refusal_code: int = 0
    """The code with which the chip refuses an operator."""

    @property
    def is_fused(self) -> bool:
        return self.recipe.function == SEQUENCE

    @property
    def extra(self) -> str | None:
        prefix = self.recipe.function.partition(":")[0]
        return prefix if prefix in EXTRAS else None

    @property
    def needs_device(self) -> bool:
        return self.recipe.function not in (LOAD_MODEL, SWEEP_MODELS, INSPECT_JPEG)

    @property
    def fault(self) -> Code:
        if self.extra == "images":
            return Code.RT_AICPU_EXCEPTION
        is_model = self.recipe.function == EXECUTE_MODEL
        return Code.RT_MODEL_EXECUTE if is_model else Code.RT_AICORE_EXCEPTION


def code_of(value: int) -> Code | AclnnCode:
    """Restores the type of an error code that has crossed from the compile process."""
    return AclnnCode(value) if value in list(AclnnCode) else Code(value)


def build(blueprint: Blueprint, ids: Iterator[int], size: int) -> Kernel:
    name, pieces, first = blueprint.name, blueprint.pieces, blueprint.pieces[0]
    is_one_command = len(pieces) == 1 and not first.receives and not first.sends
    staged = () if is_one_command else pieces
    stages = tuple((each, Kernel(next(ids), name, each.recipe, each.delay_ns)) for each in staged)
    stated = tuple(map(Access, blueprint.accesses))
    return Kernel(
        next(ids),
        name,
        first.recipe if is_one_command else Recipe(SEQUENCE),
        first.delay_ns if is_one_command else None,
        blueprint.spans,
        blueprint.facts,
        stages,
        size=max(size, sum(len(each.recipe.program) for each in pieces)),
        accesses=stated or first.recipe.accesses(len(blueprint.spans)),
        chip_refusal=blueprint.chip_refusal,
        chip_refusal_code=blueprint.chip_refusal_code,
    )


BUILTIN_KERNELS = {
    Builtin.COPY.value: Kernel(
        Builtin.COPY.value,
        "copy",
        Recipe("copy"),
        spans=(0, 0),
        accesses=(Access.WRITE, Access.READ),
    ),
    Builtin.FILL.value: Kernel(
        Builtin.FILL.value, "memset", Recipe("fill"), spans=(0,), accesses=(Access.WRITE,)
    ),
}
