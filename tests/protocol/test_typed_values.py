import pytest

from npumux_protocol.durations import parse_duration
from npumux_protocol.locations import without_toolkit
from npumux_protocol.settings import Settings, read_settings
from npumux_protocol.sizes import format_size, parse_size


@pytest.mark.parametrize(
    "text",
    ["4G", "4g", "4GB", "4 GiB", " 4\N{NO-BREAK SPACE}gib\r\n", "4.0Gi", "4096M", "4294967296"],
)
def test_a_size_may_be_typed_in_many_ways(text):
    assert parse_size(text) == 4 * 2**30


@pytest.mark.parametrize("text", ["", "G", "-1G", "0", "1,5G", "1.5", "4X", "1e9", "9" * 5000])
def test_a_bad_size_is_quoted(text):
    with pytest.raises(ValueError, match=repr(text)[:20]):
        parse_size(text)


def test_sizes_are_shown_in_binary_units():
    assert [*map(format_size, (0, 1023, 1536, 2**31))] == ["0 B", "1023 B", "1.5 KiB", "2.0 GiB"]


def test_blank_settings_count_as_unset():
    environment = {"NPUMUX_NAME": "", "NPUMUX_PRIORITY": " +7\r", "NPUMUX_MEMORY": " "}
    assert read_settings(environment, "app") == Settings("app", priority=7)


def test_only_the_toolkit_leaves_an_environment():
    environment = {
        "LD_PRELOAD": "/v/npumux_toolkit/lib64/libnpumux.so:/lib/other.so",
        "ASCEND_HOME_PATH": "/v/npumux_toolkit",
        "EMPTY": "",
        "PATH": "/bin::/usr/bin",
    }
    expected = {"LD_PRELOAD": "/lib/other.so", "EMPTY": "", "PATH": "/bin::/usr/bin"}
    assert without_toolkit(environment) == expected


@pytest.mark.parametrize("text", ["1500us", "1500 µs", "1.5ms", " 1.5 MS\r", ".0015s"])
def test_a_duration_as_people_type_it(text):
    assert parse_duration(text) == 1_500_000


@pytest.mark.parametrize("text", ["", "5", "-1s", "1,5s", "1m", "25h", "9" * 5000 + "s"])
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a duration|longer than a day"):
        parse_duration(text)
