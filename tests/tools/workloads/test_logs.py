import json
import re

import pytest

from npumux_tools.workloads.files import WorkloadError
from npumux_tools.workloads.inputs.logs import read_log
from npumux_tools.workloads.spec import Arrivals
from rig.workloads import invoke, tenant

AZURE = """TIMESTAMP,ContextTokens,GeneratedTokens\r
2023-11-16 18:15:46.6805900,1000,10\r
2023-11-16 18:15:50.6805901,100,30\r
2023-11-16 18:16:46.6805900,513,20"""
BURSTGPT = """Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type
5,ChatGPT,472,18,490,Conversation log
172805,GPT-4,100,40,140,API log
172825,ChatGPT,417,0,417,Conversation log
172845,ChatGPT,90,10,100,API log
5269973,ChatGPT,29,3,32,API log
"""


def times(write, text, encoding="utf-8", **keys):
    arrivals = Arrivals.model_validate({"csv": "times.csv", **keys})
    return read_log(arrivals, [], write(text, "times.csv", encoding).parent).times.tolist()


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("0\n0.5\n2\n", {}),
        ("\ufeffTime\r\n2\r\n\r\n0\r\n5.00E-01\r\n", {}),
        ('"id","At "\n"a, b","0"\nc,500\n,\nd,2000', {"column": "at", "unit": "ms"}),
        ("sep=;\nid;at\na;0\nb;0,5\nc;2\n;\n", {"column": "at"}),
        ("at\tnote\n0\tx\n500 ms\ty\n2s\tz\n", {}),
        ("at\n0\n0,5\n2\n", {}),
        ("at\r0\r0.5\r2\r", {}),
        ("Requests, 2024\n\nat;n\n0;7\n0,5;7\n2;7\n", {"column": "at"}),
        ("Requests on Monday\n\nat,n\n0,7\n0.5,7\n2,7\n", {}),
        (",at\n0,0\n1,0.5\n2,2\n", {}),
        ("Unnamed: 0,request_id,at\n0,7,0\n1,8,0.5\n2,9,2\n", {}),
        ("n,Arrival (ms)\n7,0\n7,500\n7,2000\n", {"column": "arrival"}),
        ("time_us\n0\n500000\n2000000\n", {}),
        ("at\n1714557601.5\n1714557602\n1714557603.5\n", {}),
        ("at\n1714557601500\n1714557602000\n1714557603500\n", {}),
        ("at\n1714557601000000001\n1714557601500000001\n1714557603000000001\n", {}),
        ("2024-05-01T23:59:59Z\n2024-05-01T23:59:59.5Z\n2024-05-02T02:00:01+02:00\n", {}),
        ("at\n5/31/2024 11:59:59 PM\n5/31/2024 11:59:59.5 PM\n6/1/2024 12:00:01 AM\n", {}),
        ("at\n31.05.2024 23:59:59\n31.05.2024 23:59:59,5\n01.06.2024 00:00:01\n", {}),
        ("at\n01/05/2024 10:00:59\n01/05/2024 10:00:59.5\n01/05/2024 10:01:01\n", {}),
        ("at\n10:00:00\n10:00:00.5\n10:00:02\n", {}),
        ("at\n1\n60\n60.5\n62\n63\n", {"window": ["1min", "63s"]}),
    ],
)
def test_times_as_they_are_published_and_saved(write, text, keys):
    assert times(write, text, **keys) == [0, 500_000_000, 2_000_000_000]


@pytest.mark.parametrize(
    ("heading", "encoding"),
    [("Début", "utf-16"), ("Début", "cp1252"), ("Début", "utf-8-sig"), ("请求时间", "gbk")],
)
def test_the_encodings_that_excel_saves(write, heading, encoding):
    assert times(write, f"n\t{heading}\r\n7\t1\r\n", encoding, column=heading) == [10**9]


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("", {}, "it is empty"),
        ("at\n", {}, "it has no times"),
        ("at\n1\n\nsoon\n", {}, "line 4: 'soon' is not a time"),
        ("at\n1\n1,2,3\n", {}, "line 3: '1,2,3' is not a time"),
        ("at\n-1\n", {}, "line 2: '-1' is negative"),
        ("1,5\n2,5\n", {}, "'1,5' may be one number or two"),
        ('at,n\n"1,500",1\n', {}, "the comma in '1,500' may mark thousands or decimals"),
        ("at,n\n1,5,7\n", {}, "line 2: its 3 cells do not match the 2 headings"),
        ("id,at\na,1\nTotal,1\n", {"column": "at"}, "line 3: it looks like a total"),
        ("A,b\n1,2\n", {"column": "at"}, "it has no column 'at' (its headings are ['A', 'b'])"),
        ("at,At\n1,2\n", {"column": "at"}, "more than one column 'at'"),
        ("at\n1/2/2024 9:00\n2/2/2024 9:00\n", {}, "'2/2/2024 9:00' may have its day or its month"),
        ("at\n2024-05-01 09:00Z\n2024-05-01 09:01\n", {}, "only some rows have a time zone"),
        ("at\n23:59:59\n00:00:01\n", {}, "may pass midnight"),
        ("at\n15:46\n", {}, "'15:46' may be hours or minutes"),
        ("at\n15:46.7\n", {}, "'15:46.7' is not a time"),
        ("at\n1.71E+09\n", {}, "'1.71E+09' has lost its last digits"),
        ("at\n1714557601\n0\n", {}, "line 3: '0' is another kind of time"),
        ("at\n1\n", {"window": ["1h", "2h"]}, "the window has no rows"),
    ],
)
def test_times_that_are_wrong_or_ambiguous(write, text, keys, cause):
    with pytest.raises(WorkloadError, match=re.escape(cause)):
        times(write, text, **keys)


def report(write, log, arrivals="", top="version = 2", **keys):
    write(log, "log.csv")
    path = write(top + tenant(arrivals=f'{{ csv = "log.csv"{arrivals} }}', **keys))
    result = invoke(path, "--simulate", "--json")
    assert result.exit_code == 0, result.output
    answer = json.loads(result.stdout)
    return answer, answer["runs"][0]["tenants"][0], result.stderr


def test_an_azure_log_gives_each_request_its_cost(write):
    request = """[
        { duration = "100ms", repeat = { column = "ContextTokens", scale = 0.001953125 } },
        { duration = "1ms", repeat = { column = "GeneratedTokens" } },
    ]"""
    answer, row, warnings = report(write, AZURE, request=request)
    assert (answer["logs"], warnings) == ([{"tenant": "a", "rows": 3, "rows_used": 3}], "")
    assert (row["finished"], row["p50_seconds"], row["worst_seconds"]) == (3, 0.21, 0.22)


def test_a_window_of_burstgpt_is_sped_up_and_loses_its_failures(write):
    request = '{ duration = "1s", repeat = { column = "Response tokens" } }'
    _, row, _ = report(write, BURSTGPT, ', window = ["2d", "2d 1h"], speed = 20', request=request)
    # The second request comes 2 s after the first, waits 38 s for it, and takes 10 s.
    assert (row["finished"], row["p50_seconds"], row["worst_seconds"]) == (2, 40, 48)


def test_a_duration_comes_from_a_column_in_its_unit(write):
    request = '{ duration = { column = "took" } }'
    _, row, _ = report(write, "at,Took (ms)\n0,2.5\n", request=request)
    assert row["worst_seconds"] == 0.0025


def test_version_1_keeps_its_duration_and_says_what_it_cut(write):
    answer, row, warnings = report(write, AZURE, top="")
    assert (answer["duration_seconds"], row["finished"]) == (5, 2)
    assert "uses only 2 of 3 rows" in warnings


def test_a_log_of_many_days_needs_a_window(write):
    write(BURSTGPT, "log.csv")
    result = invoke(write("version = 2" + tenant(arrivals='{ csv = "log.csv" }')), "--simulate")
    assert (result.exit_code, "its log lasts 61.0 days" in result.output) == (2, True)


@pytest.mark.parametrize("headings", ["tokens,size,TIMESTAMP", "tokens,id,at"])
def test_the_times_need_not_come_first(write, headings):
    folder = write(f"{headings}\n7,1,0\n9,2,2\n", "times.csv").parent
    log = read_log(Arrivals.model_validate({"csv": "times.csv"}), ["tokens"], folder)
    assert log.times.tolist() == [0, 2_000_000_000]
