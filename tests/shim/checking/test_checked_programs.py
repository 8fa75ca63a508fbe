"""What the shim does for `npumux check`: sites, poison, and watching pinned pages."""

import sys
import textwrap
from pathlib import Path

import pytest

import acl
from rig.gallery import Checked, marked
from rig.native import Native
from rig.pyacl import D2H, ok, start


def test_only_guilty_touches_of_a_watched_page_are_found_and_the_program_runs_on(tmp_path):
    source = Path(__file__).with_name("watched_pages.c")
    checked = Checked(tmp_path, Native(tmp_path, sanitizer=None).build(source, flags=["-g", "-O2"]))
    assert checked.process.stdout.splitlines() == [
        "neighbour dddddddd",
        "recovered, and a child died of 11",
        "downloaded 7",
        "a child has its own 6, and we read 5",
    ], checked.process.stderr
    assert checked.findings == marked(source)


def test_a_site_is_the_users_line_in_any_thread_even_if_the_process_ends_abruptly(tmp_path):
    source = tmp_path / "竞争 é.py"
    program = """
        import contextlib, os, threading
        import acl

        acl.init(), acl.rt.set_device(0)
        memory, context = acl.rt.malloc(8, 0)[0], acl.rt.get_context()[0]
        first, second = acl.rt.create_stream()[0], acl.rt.create_stream()[0]

        def fill():
            acl.rt.set_context(context)
            with contextlib.ExitStack() as stack:  # <- race
                stack.callback(acl.rt.memset_async, memory, 8, 1, 8, first)

        thread = threading.Thread(target=fill)
        thread.start(), thread.join()
        acl.rt.memset_async(memory, 8, 2, 8, second)  # <- race
        os._exit(0)
    """
    source.write_text(textwrap.dedent(program))
    assert Checked(tmp_path, sys.executable, source).findings == marked(source)


@pytest.mark.parametrize(("check", "byte"), [(1, 0xFF), (0, 0)])
def test_fresh_memory_is_poisoned_only_under_check(daemon, check, byte):
    def program(_):
        start()
        fresh, host = ok(acl.rt.malloc(100, 0)), ok(acl.rt.malloc_host(100))
        ok(acl.rt.memcpy(host, 100, fresh, 100, D2H))
        return acl.util.ptr_to_bytes(host, 100)

    assert daemon.tenant(program, check=check).result() == bytes([byte]) * 100
