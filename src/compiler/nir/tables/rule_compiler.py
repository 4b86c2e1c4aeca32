"""Turns the rules of algebraic_rules.py into C++ matchers."""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from opcodes import BY_NAME, Opcode, fixed_bits


@dataclass(frozen=True)
class Rule:
    pattern: ast.Call
    replacement: ast.expr
    condition: str
    inexact: bool
    text: str


def parse_rule(text: str) -> Rule:
    body, _, condition = text.lstrip("~").partition(" if ")
    pattern, replacement = (ast.parse(side.strip(), mode="eval").body for side in body.split(" -> "))
    assert isinstance(pattern, ast.Call), text
    return Rule(pattern, replacement, condition, text.startswith("~"), text)


def callee(call: ast.Call) -> str:
    assert isinstance(call.func, ast.Name)
    return call.func.id


def literal(node: ast.expr) -> int | float | None:
    if isinstance(node, (ast.Call, ast.Name)):
        return None
    value: int | float = ast.literal_eval(node)
    return value


def is_constant(node: ast.expr) -> bool:
    return literal(node) is not None or (isinstance(node, ast.Name) and node.id.isupper())


def spellings(node: ast.expr) -> Iterator[ast.expr]:
    """Every operand order that the builder can leave; it always puts a constant second."""
    if not isinstance(node, ast.Call):
        yield node
        return
    for arguments in itertools.product(*(list(spellings(argument)) for argument in node.args)):
        yield ast.Call(node.func, list(arguments), [])
        if "commutative" in BY_NAME[callee(node)].traits and not is_constant(arguments[1]):
            yield ast.Call(node.func, [arguments[1], arguments[0], *arguments[2:]], [])


def shape(node: ast.expr, names: dict[str, int]) -> str:
    """The pattern with its variables numbered, so that symmetric spellings compare equal."""
    if isinstance(node, ast.Call):
        return f"{callee(node)}({','.join(shape(argument, names) for argument in node.args)})"
    if isinstance(node, ast.Name):
        return f"{node.id.isupper()}{names.setdefault(node.id, len(names))}"
    return repr(literal(node))


@dataclass
class Matcher:
    """The nested `if` statements that match one spelling of a rule."""

    rule: Rule
    steps: list[str] = field(default_factory=list)
    bound: set[str] = field(default_factory=set)
    temporaries: int = 0

    def match(self, node: ast.expr, value: str) -> None:
        number = literal(node)
        if isinstance(number, float):
            self.steps.append(f"if (m.is_float({value}, {number}F, {str(self.rule.inexact).lower()}))")
        elif number is not None:
            self.steps.append(f"if (m.is_int({value}, {int(number)}))")
        elif isinstance(node, ast.Name) and node.id in self.bound:
            self.steps.append(f"if ({value} == {node.id})")
        elif isinstance(node, ast.Name):
            self.bound.add(node.id)
            test = f"m.is_constant({node.id})" if node.id.isupper() else "true"
            self.steps.append(f"if ([[maybe_unused]] const Value {node.id} = {value}; {test})")
        else:
            assert isinstance(node, ast.Call)
            self.temporaries += 1
            name = f"t{self.temporaries}"
            test = "is_inexact_op" if self.rule.inexact else "is_op"
            self.steps.append(f"if (const Value {name} = {value}; m.{test}({name}, Op::{callee(node)}))")
            self.match_arguments(node, [f"m.source({name}, {i})" for i in range(len(node.args))])

    def match_arguments(self, call: ast.Call, values: list[str]) -> None:
        assert len(call.args) == len(BY_NAME[callee(call)].sources), self.rule.text
        # Plain variables match anything, so the parts that can fail go first.
        pairs = sorted(zip(call.args, values), key=lambda pair: isinstance(pair[0], ast.Name) and pair[0].id.islower())
        for argument, value in pairs:
            self.match(argument, value)


def own_bits(node: ast.expr) -> str | None:
    """A C++ expression for the node's size, unless its context decides that."""
    if isinstance(node, ast.Name):
        return f"m.bits({node.id})"
    if not isinstance(node, ast.Call) or callee(node) not in BY_NAME:
        return None
    opcode = BY_NAME[callee(node)]
    if fixed_bits(opcode.result):
        return str(fixed_bits(opcode.result))
    return None if opcode.result.endswith("*") else operand_bits(node, opcode)


def operand_bits(call: ast.Call, opcode: Opcode) -> str | None:
    unsized = (own_bits(argument) for argument, kind in zip(call.args, opcode.sources) if not fixed_bits(kind))
    return next((bits for bits in unsized if bits), None)


def build(node: ast.expr, bits: str) -> str:
    """C++ that builds the node. Braced lists keep the order of evaluation the same under every compiler."""
    number = literal(node)
    if isinstance(number, float):
        return f"m.builder.float_constant({number}F, {bits})"
    if number is not None:
        return f"m.builder.constant(uint64_t({int(number)}), {bits})"
    if isinstance(node, ast.Name):
        return node.id
    assert isinstance(node, ast.Call)
    if callee(node) not in BY_NAME:
        arguments = (f"Op::{argument.value}" if isinstance(argument, ast.Constant) else ast.unparse(argument)
                     for argument in node.args)
        return f"{callee(node)}(m.builder, {', '.join(arguments)})"
    opcode = BY_NAME[callee(node)]
    keeps_size = not fixed_bits(opcode.result) and not opcode.result.endswith("*")
    unsized = operand_bits(node, opcode) or (bits if keeps_size else "32")
    sources = (build(argument, str(fixed_bits(kind) or unsized)) for argument, kind in zip(node.args, opcode.sources))
    return f"m.build(Op::{opcode.name}, {{{', '.join(sources)}}}, {bits})"


def opcodes_in(node: ast.expr) -> list[str]:
    """The opcodes that building the node can add: those with only constant operands fold away."""
    calls = (call for call in ast.walk(node) if isinstance(call, ast.Call) and callee(call) in BY_NAME)
    return sorted({callee(call) for call in calls if not folds(call)})


def folds(node: ast.expr) -> bool:
    return all(folds(argument) for argument in node.args) if isinstance(node, ast.Call) else is_constant(node)


def statements(rule: Rule, avoid_lowered: bool) -> Iterator[str]:
    seen = set()
    for spelling in spellings(rule.pattern):
        key = ast.dump(spelling) if rule.condition else shape(spelling, {})
        if key in seen:
            continue
        seen.add(key)
        assert isinstance(spelling, ast.Call)
        matcher = Matcher(rule)
        matcher.match_arguments(spelling, [f"s[{i}]" for i in range(len(spelling.args))])
        tests = ["m.may_be_inexact()"] if rule.inexact else []
        if avoid_lowered:
            tests += [f"m.has(Op::{name})" for name in opcodes_in(rule.replacement)]
        if rule.condition:
            tests.append(f"({rule.condition})" if tests else rule.condition)
        guard = [f"if ({' && '.join(tests)})"] if tests else []
        result = f"if (const Value result = {build(rule.replacement, 'bits')}) return result;"
        yield " ".join([*matcher.steps, *guard, result])


def by_root(texts: list[str]) -> dict[str, list[Rule]]:
    groups: dict[str, list[Rule]] = {}
    for rule in map(parse_rule, texts):
        groups.setdefault(callee(rule.pattern), []).append(rule)
    return groups
