"""Reads Mesa's description of a generation's registers, for the templates beside this file."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# In bytes: the configuration, shader, context and user configuration registers. The performance counters lie above.
WRITABLE = (range(0x8000, 0xC000), range(0x28000, 0x29000), range(0x30000, 0x32000))


@dataclass
class Member:
    """A bit-field of a struct. Padding has no name."""

    name: str
    width: int
    values: str = ""


@dataclass
class Register:
    name: str
    address: int  # in words
    members: list[Member]


def members_of(fields: list[dict[str, Any]]) -> list[Member]:
    members = []
    position = 0
    for field in sorted(fields, key=lambda field: tuple(field["bits"])):
        lowest, highest = field["bits"]
        # A few fields are second names for the bits of others.
        if lowest < position:
            continue
        if lowest > position:
            members.append(Member("", lowest - position))
        # The struct has a constant of that name.
        name = "value" if field["name"] == "ADDRESS" else field["name"].lower()
        members.append(Member(name, highest - lowest + 1, field.get("enum_ref", "")))
        position = highest + 1
    return members + ([Member("", 32 - position)] if position < 32 else [])


def read_registers(path: Path) -> list[Register]:
    """The registers that a command stream can write, by address. One without fields has a single `value`."""
    database = json.loads(path.read_text(encoding="utf-8"))
    # Mesa lists a few registers of all generations in a file of their own.
    extra = json.loads(path.with_name("registers-manually-defined.json").read_text(encoding="utf-8"))
    database["register_mappings"] += [entry for entry in extra["register_mappings"] if path.stem in entry["chips"]]
    database["register_types"] = extra["register_types"] | database["register_types"]
    whole = {"fields": [{"name": "value", "bits": [0, 31]}]}
    registers = [
        Register(entry["name"], entry["map"]["at"] // 4,
                 members_of(database["register_types"].get(entry.get("type_ref"), whole)["fields"]))
        for entry in database["register_mappings"]
        if any(entry["map"]["at"] in space for space in WRITABLE)
    ]
    return sorted(registers, key=lambda register: register.address)


def read_enums(path: Path) -> dict[str, dict[str, int]]:
    enums = json.loads(path.read_text(encoding="utf-8"))["enums"]
    return {name: {re.sub(r"^(?=\d)", "X_", entry["name"]): entry["value"] for entry in enum["entries"]}
            for name, enum in enums.items()}
