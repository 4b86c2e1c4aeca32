"""Reads Mesa's v3d_packet.xml, which describes V3D's control-list packets and the records that they point to.

The XML repeats a packet for each version whose layout differs. Here those are merged into one record with the fields of
all versions and a layout for each, so that the device has one C++ struct, and one piece of code, for both chips.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

VERSIONS = (42, 71)

# Values that the drivers emit and the XML leaves out: {enum or field: (first version, {name: number})}.
UNLISTED_VALUES: dict[str, tuple[int, dict[str, int]]] = {
    "Primitive": (42, {"lines adjacency": 8, "line strip adjacency": 9, "triangles adjacency": 10,
                       "triangle strip adjacency": 11}),
    "Buffer to Load": (71, {f"render target {target}": target for target in range(4, 8)}),
}
# Fields that only give a record its length. Like bits that no field covers, they must be zero.
PADDING = {"pad", "unused", "reserved"}
# The XML's type: (cle::FieldType, the member's type).
PLAIN_TYPES = {"bool": ("Byte", "bool"), "uint": ("Word", "uint32_t"), "int": ("Signed", "int32_t"),
               "address": ("Address", "uint32_t"), "float": ("Float", "float"), "f187": ("Float", "float")}


def words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in words(name))


def versions_of(element: Element) -> list[int]:
    lowest, highest = int(element.get("min_ver", VERSIONS[0])), int(element.get("max_ver", VERSIONS[-1]))
    return [version for version in VERSIONS if lowest <= version <= highest]


def bit_mask(start: int, bits: int) -> int:
    return ((1 << bits) - 1) << start


@dataclass(frozen=True)
class Value:
    name: str
    title: str
    number: int
    versions: tuple[int, ...]


@dataclass
class Field:
    name: str
    title: str
    start: int
    bits: int
    kind: str
    member_type: str
    # Of a fixed-point number, the bits after the point. Of an address, the low bits that other fields take.
    low_bits: int = 0
    minus_one: bool = False
    # If not empty, the only values that the field may hold.
    values: list[Value] = field(default_factory=list)


@dataclass
class Layout:
    fields: list[Field]
    size: int
    unused_bits: int
    # Packets that share a code are told apart by these bits of their first byte.
    id_mask: int
    id: int


@dataclass
class Record:
    name: str
    title: str
    code: int | None
    lists: str
    layouts: dict[int, Layout] = field(default_factory=dict)
    members: dict[str, str] = field(default_factory=dict)
    # The values that fields list for themselves.
    constants: dict[str, int] = field(default_factory=dict)


def read_values(element: Element) -> list[Value]:
    owner = element.attrib["name"]
    listed = [(value.attrib["name"], int(value.attrib["value"]), versions_of(value)) for value in element.iter("value")]
    first_version, unlisted = UNLISTED_VALUES.get(owner, (0, {}))
    listed += [(title, number, [v for v in VERSIONS if v >= first_version]) for title, number in unlisted.items()]
    values = []
    for title, number, versions in listed:
        if element.tag == "enum":
            title = title.removeprefix(owner.removesuffix("s") + " ")
        # An identifier cannot start with a digit: "8i" of "Internal Type" becomes Type8i.
        name = camel(f"{words(owner)[-1]} {title}" if title[0].isdigit() else title)
        values.append(Value(name, title, number, tuple(versions)))
    return values


def read_field(element: Element, enums: dict[str, list[Value]]) -> Field:
    title, start, xml_type = element.attrib["name"], element.attrib["start"], element.attrib["type"]
    result = Field("_".join(words(title)), title, 8 * int(start[:-1]) if start.endswith("b") else int(start),
                   int(element.attrib["size"]), "Byte", camel(xml_type), minus_one=element.get("minus_one") == "true")
    if fixed := re.fullmatch(r"([us])\d+\.(\d+)", xml_type):
        result.kind, result.member_type = "Fixed" if fixed[1] == "u" else "SignedFixed", "float"
        result.low_bits = int(fixed[2])
    elif result.bits > 32:
        result.kind, result.member_type = "Long", "uint64_t"
    elif xml_type in PLAIN_TYPES:
        result.kind, result.member_type = PLAIN_TYPES[xml_type]
        result.values = read_values(element)
    else:
        result.values = enums[camel(xml_type)]
    return result


def read_layout(element: Element, enums: dict[str, list[Value]]) -> Layout:
    fields = [read_field(child, enums) for child in element.iter("field")]
    size = max(((each.start + each.bits + 7) // 8 for each in fields), default=0)
    fields = [each for each in fields if each.name not in PADDING]
    unused_bits = bit_mask(0, 8 * size)
    for each in fields:
        unused_bits &= ~bit_mask(each.start, each.bits)
        if each.kind == "Address":
            inside = [other for other in fields if other is not each and 0 <= other.start - each.start < each.bits]
            each.low_bits = max((other.start + other.bits - each.start for other in inside), default=0)
    sub_id = element.find("field[@name='sub-id']")
    if sub_id is None:
        return Layout(fields, size, unused_bits, 0, 0)
    return Layout([each for each in fields if each.name != "sub_id"], size, unused_bits,
                  bit_mask(0, int(sub_id.attrib["size"])), int(sub_id.attrib["default"]))


def add_layout(record: Record, layout: Layout, versions: list[int]) -> None:
    record.layouts.update(dict.fromkeys(versions, layout))
    for each in layout.fields:
        # One version may give a field an enum and the other a plain number. The member keeps the first type.
        if record.members.setdefault(each.name, each.member_type) != each.member_type:
            each.kind = next(old.kind for old in record.layouts[VERSIONS[0]].fields if old.name == each.name)
        if each.member_type == "uint32_t":
            record.constants.update({value.name: value.number for value in each.values})


def read(path: Path) -> tuple[dict[str, list[Value]], list[Record]]:
    root = ElementTree.parse(path).getroot()
    enums = {camel(element.attrib["name"]): read_values(element) for element in root.iter("enum")}
    records: dict[str, Record] = {}
    for element in root:
        if element.tag != "enum" and versions_of(element):
            title, code = element.attrib["name"], element.get("code")
            # The XML gives Set InstanceID to binning lists only, but both drivers put it in their generic tile lists.
            lists = "BR" if title == "Set InstanceID" else element.get("cl", "BR")
            record = Record(camel(title), title, None if code is None else int(code), lists)
            add_layout(records.setdefault(record.name, record), read_layout(element, enums), versions_of(element))
    return enums, list(records.values())
