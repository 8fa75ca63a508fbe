"""Reads a rank table, the JSON file that says on which server and device each rank runs."""

import json
from typing import Any

from npumux_protocol.codes import AclError, Code


def devices_by_rank(text: bytes) -> tuple[int, ...]:
    try:
        table = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _invalid(f"is not JSON ({error!s:.100})") from None
    match table:
        case {"status": status} if status != "completed":
            raise _invalid(f'has the status {status!r:.40}, not "completed"')
        case {"server_list": [{"device": [_, *_] as entries}]}:
            pairs = sorted(
                (_number(each, "rank_id"), _number(each, "device_id")) for each in entries
            )
        case {"server_list": [_, _, *_] as servers}:
            message = (
                f"the rank table has {len(servers)} servers, but npumux joins only the ranks of "
                "one daemon (list them under one server)"
            )
            raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
        case _:
            raise _invalid('has no "server_list" with a "device" list')
    ranks, devices = zip(*pairs, strict=True)
    if ranks != tuple(range(len(ranks))):
        raise _invalid(f"must have each rank_id from 0 to {len(ranks) - 1} once")
    if len(set(devices)) < len(devices):
        raise _invalid("gives two ranks the same device_id")
    return devices


def _number(entry: Any, key: str) -> int:
    text = str(entry.get(key)).strip() if isinstance(entry, dict) else ""
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise _invalid(f'has a device whose "{key}" is missing or is not a number')
    return int(text)


def _invalid(problem: str) -> AclError:
    return AclError(Code.RT_PARAM_INVALID, f"the rank table {problem}")
