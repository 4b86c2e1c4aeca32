<%
import json

grammar = json.loads(inputs[0].read_text(encoding="utf-8"))
names = {("Opcode", row["opcode"]): row["opname"] for row in grammar["instructions"]}
for kind in grammar["operand_kinds"]:
    if kind["kind"] in ("Capability", "BuiltIn", "StorageClass", "ExecutionModel", "ExecutionMode"):
        for row in kind["enumerants"]:
            names[kind["kind"], row["value"]] = row["enumerant"]
%>\
#include "compiler/spirv/names.h"

namespace tepui::spirv {

std::string name_of(NameKind kind, uint32_t number) {
    struct Row {
        NameKind kind;
        uint32_t number;
        const char* name;
    };
    static constexpr Row rows[] = {
% for (kind, number), name in names.items():
        {NameKind::${kind}, ${number}, "${name}"},
% endfor
    };
    for (const Row& row : rows)
        if (row.kind == kind && row.number == number)
            return row.name;
    return (kind == NameKind::Opcode ? "opcode " : "") + std::to_string(number);
}

} // namespace tepui::spirv
