"""Read Mesa's descriptions of Adreno's registers and packets, as each generation of chips has them."""

import re
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass, field, replace
from pathlib import Path

# Selectors of the performance counters and debug buses are thousands of names that no command stream needs.
UNUSED_ENUMS = re.compile(r"perf|debugbus|shader_id|statetype_id")


@dataclass(frozen=True)
class Field:
    name: str
    word: int
    low: int = 0
    width: int = 32
    stride: int = 0
    shift: int = 0
    radix: int = 0
    is_signed: bool = False
    later: int = 0

    def initializer(self) -> str:
        return (f"{{{self.word:#x}, {self.low}, {self.width}, {self.stride}, {self.shift}, {self.radix}, "
                f"{str(self.is_signed).lower()}, {self.later}}}")


@dataclass
class Description:
    generation: int
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    fields: dict[str, Field] = field(default_factory=dict)
    register_names: dict[int, str] = field(default_factory=dict)
    bitsets: dict[str, ElementTree.Element] = field(default_factory=dict)

    def applies(self, element: ElementTree.Element) -> bool:
        """A variant is a chip or a range of chips. Any other kind depends on a field's value, and always counts."""
        ranges = re.findall(r"A(\d)XX(-(?:A(\d)XX)?)?", element.get("variants", ""))
        return not ranges or any(int(first) <= self.generation <= (int(last or 9) if dash else int(first))
                                 for first, dash, last in ranges)

    def children(self, element: ElementTree.Element, *tags: str) -> list[ElementTree.Element]:
        return [child for child in element if tag_of(child) in tags and self.applies(child)]

    def add_field(self, whole: Field, element: ElementTree.Element, name: str) -> None:
        low = int(element.get("pos") or element.get("low") or 0)
        high = int(element.get("pos") or element.get("high") or whole.width - 1)
        self.fields.setdefault(name, replace(whole, name=name, low=low, width=high - low + 1,
                                             shift=int(element.get("shr", 0)), radix=int(element.get("radix", 0)),
                                             is_signed=element.get("type") in ("int", "fixed")))

    def add_register(self, element: ElementTree.Element, whole: Field) -> None:
        self.add_field(whole, element, whole.name)
        for holder in (self.bitsets.get(element.get("type", "")), element):
            for bits in self.children(holder, "bitfield") if holder is not None else []:
                self.add_field(whole, bits, f"{whole.name}_{bits.attrib['name']}")

    def add_registers(self, parent: ElementTree.Element, outer: Field, count: int, are_mapped: bool) -> None:
        """`outer` has the prefix, the offset and the stride of the array that `parent` may be."""
        for child in self.children(parent, "reg32", "reg64", "array", "stripe"):
            name = "_".join(part for part in (outer.name, child.get("name")) if part)
            place = replace(outer, name=name, word=outer.word + int(child.get("offset", "0"), 0))
            if tag_of(child) == "stripe":
                if child.get("varset") == "chip":
                    self.add_registers(child, place, count, are_mapped)
            elif tag_of(child) == "array":
                place = replace(place, stride=int(child.attrib["stride"], 0))
                if not self.children(child, "reg32", "reg64"):
                    ElementTree.SubElement(child, "reg64" if place.stride == 2 else "reg32")
                self.add_registers(child, place, int(child.attrib["length"], 0), are_mapped)
            else:
                words = 2 if tag_of(child) == "reg64" else 1
                self.add_register(child, replace(place, width=32 * words))
                for index in range(count if are_mapped else 0):
                    for word in range(words):
                        self.register_names.setdefault(place.word + index * place.stride + word, name)


def tag_of(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def read(paths: list[Path], generation: int) -> Description:
    description = Description(generation)
    for root in (ElementTree.parse(path).getroot() for path in paths if path.suffix == ".xml"):
        for element in root.iter():
            name = element.get("name", "")
            if tag_of(element) == "bitset":
                description.bitsets[name] = element
            elif tag_of(element) == "enum" and not UNUSED_ENUMS.search(name):
                description.enums[name] = {value.attrib["name"]: int(value.attrib["value"], 0)
                                           for value in description.children(element, "value") if value.get("value")}
        for domain in description.children(root, "domain"):
            name = domain.attrib["name"]
            if name == "A6XX" or name.startswith("CP_"):
                description.add_registers(domain, Field("" if name == "A6XX" else name, 0), 1, name == "A6XX")
    return description


def read_both(paths: list[Path]) -> tuple[Description, list[Field]]:
    """All that either generation has, placed as in the sixth if that has it, and the list that `Field.later` counts."""
    first, second = read(paths, 6), read(paths, 7)
    later = []
    for name, each in first.fields.items():
        if second.fields.get(name) != each:
            later.append(second.fields.get(name, replace(each, width=0)))
            first.fields[name] = replace(each, later=len(later))
    first.fields = second.fields | first.fields
    for name, values in second.enums.items():
        first.enums[name] |= values
    return first, later
