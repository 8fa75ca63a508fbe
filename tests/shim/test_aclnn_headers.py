"""The vendor's headers that are not one operator's own."""

import subprocess

import pytest

from npumux_tools.toolkit import toolkit_folder

PROGRAM = """
#include "aclnn/opdev/op_errno.h"
#include "aclnnop/aclnn_ops_nn.h"
ACLNN_API int status = ACLNN_ERR_PARAM_INVALID;
size_t declared = sizeof(&aclnnSoftplus);
#ifdef __cplusplus
std::array<bool, 3> mask;
#endif
"""


@pytest.mark.parametrize(("compiler", "language"), [("cc", "c"), ("c++", "c++")])
def test_a_program_compiles_against_them(compiler, language):
    command = [compiler, "-fsyntax-only", "-x", language, "-I", toolkit_folder() / "include", "-"]
    done = subprocess.run(command, input=PROGRAM, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
