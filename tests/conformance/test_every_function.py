"""Calls all that the headers declare, with nulls and then with handles of the wrong kind."""

import re

import pytest

from npumux_protocol.c_api.declarations import Alias, Home, Opaque
from npumux_protocol.c_api.headers import HEADERS

FUNCTIONS = [function for header in HEADERS for function in header.functions]
LIBRARIES = sorted({header.libraries[0] for header in HEADERS if header.functions})
HANDLES = {
    each.name + "*" * isinstance(each, Opaque)
    for header in HEADERS
    for each in header.declarations
    if isinstance(each, Opaque) or (isinstance(each, Alias) and "*" in each.c_type)
}
ENDS_THE_CONTEXT = re.compile("Finalize|ResetDevice|SetCurrentContext|aclrtCreateContext")

PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct Zero { template <class T> operator T() const { return T{}; } };
long words[4096];
struct Room { template <class T> operator T*() const { return (T*)memset(words, 0, 32768); } };
template <class Result, class... Parameters> void with_zeros(Result (*function)(Parameters...)) {
  function(Parameters{}...);
}
void tell() { const char* message = aclGetRecentErrMsg(); if (message) puts(message); }
"""


@pytest.fixture
def run(daemon, native, tmp_path, request):
    def run(statements):
        includes = "".join(f'#include "{each.path}"\n' for each in HEADERS if each.functions)
        source = tmp_path / f"{request.node.originalname}.cpp"
        body = "".join(f"{each} tell();\n" for each in statements)
        source.write_text(f"{includes}{PRELUDE}int main() {{ aclrtSetDevice(0);\n{body}}}\n")
        return native.run(daemon, native.build(source, LIBRARIES)).splitlines()

    return run


def test_what_is_not_implemented_fails_by_name(run):
    names = [each.name for each in FUNCTIONS if each.home is Home.NOWHERE]
    assert "aclrtLaunchKernel" in names
    lines = run([*(f"with_zeros({name});" for name in names), 'printf("%d", aclrtSetGroup(0));'])
    expected = [f"{name}: 207000: npumux does not implement this" for name in names]
    assert lines == [*expected, "207000aclrtSetGroup: 207000: npumux does not implement this"]


def test_nulls_crash_nothing(run):
    working = [each for each in FUNCTIONS if each.home is not Home.NOWHERE and not each.is_variadic]
    calls = [
        f"with_zeros({each.name});" for each in working if not ENDS_THE_CONTEXT.search(each.name)
    ]
    lines = run([*calls, 'printf("%d", aclrtSynchronizeDevice());'])
    assert "aclrtMalloc: 100000: devPtr is null" in lines
    assert lines[-1] == "0"


def test_a_handle_of_the_wrong_kind_is_refused(run):
    def argument(parameter):
        if parameter.c_type.removeprefix("const ") in HANDLES and not parameter.is_array:
            return f"({parameter.c_type})wrong"
        return "Room()" if "*" in parameter.c_type or parameter.is_array else "Zero()"

    calls = {
        each.name: f"{each.name}({', '.join(map(argument, each.parameters))});"
        for each in FUNCTIONS
        if each.home is not Home.NOWHERE
    }
    takers = {name: call for name, call in calls.items() if "wrong" in call}
    lines = run(["void* wrong = aclCreateFloatArray(nullptr, 0);", *takers.values()])
    copy_nothing = {f"aclrt{each}Async" for each in ("Memcpy", "Memcpy2d", "Memset", "MemsetD32")}
    take_it = {"aclGetFloatArraySize", "aclDestroyFloatArray"}
    assert set(takers) - {line.partition(":")[0] for line in lines} == copy_nothing | take_it
