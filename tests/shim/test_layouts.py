"""The struct layouts that Python works out, against what the C compiler makes of the headers."""

import subprocess

from npumux_protocol.c_api.layouts import layout
from npumux_tools.toolkit import toolkit_folder

STRUCTS = (
    *("aclAippInfo", "aclCANNPackageVersion", "aclmdlHW", "aclmdlIODims", "aclmdlIODimsRange"),
    *("aclrtMallocAttribute", "aclrtMallocConfig", "aclrtMemcpyBatchAttr", "aclrtPtrAttributes"),
    *("aclrtStreamAttrValue", "aclrtUtilizationInfo", "aclskOption"),
    *("HcclCommConfig", "HcclSendRecvItem"),
)


def test_sizes_and_offsets_are_the_compilers():
    lines = ['#include "super_kernel/super_kernel.h"', '#include "hccl/hccl.h"']
    for name in STRUCTS:
        size, fields = layout(name)
        lines.append(f"static_assert(sizeof({name}) == {size});")
        lines += [
            f"static_assert(offsetof({name}, {key}) == {field.offset});"
            for key, field in fields.items()
        ]
    command = ["c++", "-std=c++17", "-fsyntax-only", f"-I{toolkit_folder()}/include", "-xc++", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
