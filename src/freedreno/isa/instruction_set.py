"""Read a6xx.xml with expat, and expand each family's groups and choices into flat forms for the templates."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)

    def __getitem__(self, name: str) -> str:
        return self.attributes[name]

    def get(self, name: str) -> str:
        return self.attributes.get(name, "")


def read_document(path: Path) -> Element:
    stack = [Element("", {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        stack[-1].children.append(Element(tag, attributes))
        stack.append(stack[-1].children[-1])

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: stack.pop()
    parser.Parse(path.read_bytes(), True)
    return stack[0].children[0]


def camel(name: str) -> str:
    return "".join(part.capitalize() for part in re.split(r"[._]", name))


class Bits:
    """A number scattered over a word, written as ranges such as "32:39 9:13", the least significant first."""

    def __init__(self, text: str) -> None:
        self.pieces: list[tuple[int, int, int]] = []  # position in the word, width, position in the number
        self.width = 0
        for piece in text.split():
            ends = [int(end) for end in piece.split(":")]
            width = ends[-1] - ends[0] + 1
            self.pieces.append((ends[0], width, self.width))
            self.width += width
        self.mask = self.place((1 << self.width) - 1)

    def place(self, value: int) -> int:
        return sum((value >> start & (1 << width) - 1) << low for low, width, start in self.pieces)

    def gather(self) -> str:
        return " | ".join(f"(word >> {low} & {(1 << width) - 1:#x}) << {start}" for low, width, start in self.pieces)

    def scatter(self) -> str:
        return " | ".join(f"(bits >> {start} & {(1 << width) - 1:#x}) << {low}" for low, width, start in self.pieces)


@dataclass
class Op:
    name: str
    category: int
    traits: list[str]
    space: str
    variant: int
    opcode_bits: int
    first_form: int
    form_count: int


class Form:
    """One way through a family's choices: a fixed set of fields, operands and text."""

    def __init__(self, family: Element, parts: list[Element]) -> None:
        common = [Element("field", {"member": "jp", "bits": "59"}), Element("field", {"member": "sy", "bits": "60"})]
        self.fields = common + [part for part in parts if part.tag == "field"]
        self.operands = [part for part in parts if part.tag == "operand"]
        cases = [part for part in parts if part.tag == "case"]
        self.settings = [setting.split("=") for case in cases for setting in case.get("set").split()]
        tests = [f"({case['test']})" for case in cases if case.get("test")]
        self.test = " && ".join([f"i.{member} == {value}" for member, value in self.settings] + tests) or "true"
        self.needs = " && ".join(f"core.{part['needs']}" for part in parts if part.get("needs")) or "true"
        self.fixed = int(family["category"]) << 61
        for part in parts:
            if part.tag == "fixed":
                self.fixed |= Bits(part["bits"]).place(int(part["value"]))
        self.variable = 0
        for part in self.fields + self.operands:
            for name in ("bits", "full", "converts"):
                mask = Bits(part.get(name)).mask
                if mask & (self.variable | self.fixed | Bits(family["opcode"]).mask):
                    raise ValueError(f"{family['syntax']}: {part['member']} overlaps another field")
                self.variable |= mask
        texts = {part["name"]: part["is"] for part in parts if part.tag == "text"}
        self.syntax = family["syntax"]
        for _ in texts:
            self.syntax = re.sub(r"\{(\w+)\}", lambda found: texts.get(found[1], found[0]), self.syntax)

    def bit(self, name: str) -> str:
        """The position of the "full" or "converts" bit, if the form has one."""
        return next((operand[name] for operand in self.operands if operand.get(name)), "")

    def tokens(self) -> list[tuple[str, str]]:
        """The syntax as (kind, text) pairs: a literal, the op's name or space, an operand or another member."""
        result = []
        for index, piece in enumerate(re.split(r"[{}]", self.syntax)):
            if index % 2 == 0:
                result += [("Literal", piece)] if piece else []
            elif piece in ("name", "space"):
                result.append((camel(piece), piece))
            else:
                result.append(("Operand" if piece in ("dst", "a", "b", "c", "d") else "Member", piece))
        return result

    def codec(self, member: str) -> str:
        return camel(next(operand["codec"] for operand in self.operands if operand["member"] == member))


class InstructionSet:
    def __init__(self, path: Path) -> None:
        root = read_document(path)
        self.groups = {child["name"]: child for child in root.children if child.tag == "group"}
        self.prefixes = [child["member"] for child in root.children if child.tag == "prefix"]
        self.spellings = {child["member"]: child for child in root.children if child.tag in ("prefix", "spelling")}
        self.forms: list[Form] = []
        self.ops: list[Op] = []
        for family in root.children:
            if family.tag == "family":
                self.add_family(family)
        self.traits = sorted({trait for op in self.ops for trait in op.traits})
        printed = {text for form in self.forms for kind, text in form.tokens() if kind == "Member"}
        self.members = self.prefixes + sorted(printed)

    def variants(self, trait: str) -> str:
        """The enumerators of the ops with this trait, in the order of their variant numbers."""
        ops = sorted((op for op in self.ops if trait in op.traits), key=lambda op: op.variant)
        return ", ".join(f"Op::{camel(op.name)}" for op in ops)

    def add_family(self, family: Element) -> None:
        forms = [Form(family, parts) for parts in self.expand(family)]
        for op in family.children:
            if op.tag == "op":
                traits = (family.get("traits") + " " + op.get("traits")).split()
                opcode_bits = Bits(family["opcode"]).place(int(op["code"]))
                self.ops.append(Op(op["name"], int(family["category"]), traits, op.get("space"),
                                   int(op.get("variant") or 0), opcode_bits, len(self.forms), len(forms)))
        self.forms += forms

    def expand(self, parent: Element) -> list[list[Element]]:
        ways: list[list[Element]] = [[parent]]
        for child in parent.children:
            if child.tag == "use":
                options = self.expand(self.groups[child["group"]])
            elif child.tag == "choice":
                options = [way for case in child.children for way in self.expand(case)]
            else:
                options = [[child]]
            ways = [way + option for way in ways for option in options]
        return ways
