// The few operations of Program and Target that are too long for their headers.
#include "compiler/mir/form/mir.h"

#include <algorithm>
#include <utility>

#include "util/error.h"

namespace tepui::mir {
namespace {

// Each tuple operand owns its components, because passes rewrite and mark them.
[[gnu::noinline]] void copy_components(Program& program, std::span<Operand> operands) {
    for (Operand& operand : operands) {
        if (operand.count <= 1)
            continue;
        const uint32_t first = std::exchange(operand.value, ValueId(program.components.size()));
        for (unsigned i = 0; i < operand.count; ++i)
            program.components.push_back({program.components[first + i].value});
    }
}

} // namespace

bool Target::can_spill(BankId bank) const {
    return std::any_of(classes.begin(), classes.end(),
                       [&](const RegisterClass& type) { return type.bank == bank && type.spill_class != no_class; });
}

Counts Target::largest_budget() const {
    Counts budget{};
    for (size_t i = 0; i < banks.size(); ++i)
        budget[i] = banks[i].size;
    return budget;
}

uint32_t Program::find_def(std::span<const Operand> list, const Operand& source) const {
    for (uint32_t i = 0; i < list.size(); ++i)
        if (list[i].is_register() && value_at(list[i], 0) == value_at(source, 0))
            return i;
    return none;
}

ValueId Program::add_value(ClassId type, uint32_t name) {
    values.push_back({.name = name, .type = type});
    return ValueId(values.size() - 1);
}

InstrId Program::add_instr(uint16_t opcode, std::span<const Operand> defs, std::span<const Operand> srcs) {
    if (defs.size() > UINT16_MAX || srcs.size() > UINT16_MAX)
        fail(ErrorKind::Limit, "an instruction or a join has more than {} operands", UINT16_MAX);
    const Instr instr{.first_operand = uint32_t(operands.size()),
                      .opcode = opcode,
                      .def_count = uint16_t(defs.size()),
                      .src_count = uint16_t(srcs.size())};
    instrs.push_back(instr);
    Operand* out = operands.extend(defs.size() + srcs.size());
    unsigned counts = 0;
    for (const Operand& def : defs)
        counts |= (*out++ = def).count;
    for (const Operand& src : srcs)
        counts |= (*out++ = src).count;
    if (counts > 1)
        copy_components(*this, std::span(operands).subspan(instr.first_operand));
    return InstrId(instrs.size() - 1);
}

} // namespace tepui::mir
