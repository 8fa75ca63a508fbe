"""The answers to `npu-smi info -l`, `-m` and `-t TYPE`, which are mostly lines of `name : value`.

Parsers depend on the order. Most queries end a chip's fields with its id, `common` begins them
with it, and only the chip's own `board` answer has a `Chip Name`.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version

from npumux_protocol.chip import parse_chip

from .readings import TEMPERATURE, UNKNOWN, Reading


def cards(devices: list[Reading]) -> Iterator[str]:
    yield from _fields({"Total Count": len(devices)})
    for device in devices:
        yield ""
        yield from _fields({"NPU ID": device.id, "Chip Count": 1})


def mapping(devices: list[Reading]) -> Iterator[str]:
    rows = [(each.id, 0, each.id, f"Ascend {each.chip_name}") for each in devices]
    for row in (("NPU ID", "Chip ID", "Chip Logic ID", "Chip Name"), *rows):
        yield "\t" + "".join(f"{cell:<31}" for cell in row).rstrip()


def query(kind: str, device: Reading, is_of_chip: bool) -> list[str]:
    """The answer to `-t KIND`, about a whole card or, with `-c`, about its chip."""
    if kind == "board" and not is_of_chip:
        return _card_board(device)
    body, chip_id = QUERIES[kind](device), _fields({"Chip ID": 0})
    if is_of_chip:
        return body
    if kind == "health":
        body = _fields({"Health": device.health})
    card = _fields({"NPU ID": device.id, "Chip Count": 1})
    return [*card, "", *(chip_id + body if kind == "common" else body + chip_id)]


def _card_board(device: Reading) -> list[str]:
    return _fields(
        {
            "NPU ID": device.id,
            "Product Name": "npumux",
            **_unknown("Model", "Manufacturer", "Serial Number"),
            "Software Version": version("npumux"),
            **_unknown("Firmware Version", "Board ID", "PCB ID", "BOM ID", "PCIe Bus Info"),
            "Slot ID": device.id,
            **_unknown("Class ID", "PCI Vendor ID", "PCI Device ID"),
            **_unknown("Subsystem Vendor ID", "Subsystem Device ID"),
            "Chip Count": 1,
        }
    )


def _chip_board(device: Reading) -> list[str]:
    return _fields(
        {
            "NPU ID": device.id,
            "Chip ID": 0,
            "Chip Type": "Ascend",
            "Chip Name": device.chip_name,
            "Chip Version": "V1",
            **_unknown("Board ID", "PCB ID", "BOM ID", "VDie ID", "NDie ID"),
            "Chip Position ID": device.id,
            **_unknown("PCIe Bus Info", "Firmware Version"),
        }
    )


def _common(device: Reading) -> list[str]:
    return _fields(
        {
            "Memory Usage Rate(%)": 0,
            "HBM Usage Rate(%)": device.used_percent,
            "Aicore Usage Rate(%)": device.busy_percent,
            **_unknown("Aicore Freq(MHZ)", "Aicore curFreq(MHZ)"),
            "Aicore Count": parse_chip(f"Ascend{device.chip_name}").cube_cores,
            "Temperature(C)": TEMPERATURE,
            "NPU Real-time Power(W)": UNKNOWN,
        }
    )


def _usages(device: Reading) -> list[str]:
    return _fields(
        {
            "DDR Capacity(MB)": 0,
            "DDR Usage Rate(%)": 0,
            "DDR Hugepages Total(page)": 0,
            "DDR Hugepages Usage Rate(%)": 0,
            "HBM Capacity(MB)": device.total_mb,
            "HBM Usage Rate(%)": device.used_percent,
            "Aicore Usage Rate(%)": device.busy_percent,
            "Aivector Usage Rate(%)": device.busy_percent,
            "Aicpu Usage Rate(%)": 0,
            "Ctrlcpu Usage Rate(%)": 0,
            "DDR Bandwidth Usage Rate(%)": 0,
            "HBM Bandwidth Usage Rate(%)": 0,
            "NPU Utilization(%)": device.busy_percent,
        }
    )


def _memory(device: Reading) -> list[str]:
    return _fields(
        {
            "DDR Capacity(MB)": 0,
            "DDR Clock Speed(MHz)": 0,
            "HBM Capacity(MB)": device.total_mb,
            "HBM Clock Speed(MHz)": UNKNOWN,
            "HBM Temperature(C)": TEMPERATURE,
        }
    )


def _processes(device: Reading) -> list[str]:
    return [
        f"\tProcess id:{pid:<7} Process name:{name:17.17} Process memory(MB):{memory_mb}"
        for pid, name, memory_mb in device.processes
    ] or ["\tNo process in device."]


def _health(device: Reading) -> list[str]:
    cause = f"npumux inject {device.fault}" if device.fault else UNKNOWN
    return _fields(
        {"Health Status": device.health, "Error Code": UNKNOWN, "Error Information": cause}
    )


QUERIES: dict[str, Callable[[Reading], list[str]]] = {
    "board": _chip_board,
    "common": _common,
    "health": _health,
    "memory": _memory,
    "power": lambda _: _fields({"NPU Real-time Power(W)": UNKNOWN}),
    "proc-mem": _processes,
    "temp": lambda _: _fields({"NPU Temperature (C)": TEMPERATURE}),
    "usages": _usages,
}
"""For each type of `-t`, the lines about one chip."""


def _unknown(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, UNKNOWN)


def _fields(values: Mapping[str, object]) -> list[str]:
    return [f"\t{name:30} : {value}" for name, value in values.items()]
