// What the tests on mir's text form share.
#pragma once

#include <algorithm>
#include <string>

#include "compiler/mir/form/text.h"
#include "compiler/mir/passes.h"
#include "compiler/mir/tests/machines.h"
#include "util/error.h"

namespace tepui::mir::test {

inline std::string test_opcode_text(const Instr& instr) {
    const std::string name = instr.opcode < std::size(test_opcode_names) ? test_opcode_names[instr.opcode]
                                                                         : fmt::format("op{}", instr.opcode);
    return instr.payload == 0 ? name : fmt::format("{}:bits={:#x}", name, instr.payload);
}

inline Program prepared(const Machine& machine, std::string_view text) {
    Program program = parse(text, machine.target, test_opcode_names);
    validate(program);
    prepare(program);
    return program;
}

inline Allocation allocate_checked(Program& program, const Counts& budget = {}) {
    return allocate(program, {.budget = budget, .check = true});
}

// The opcodes of a block, or of the whole program, separated by spaces.
inline std::string opcodes_of(const Program& program, BlockId block = no_block) {
    std::string out;
    for (const InstrId id :
         block == no_block ? std::span<const InstrId>(program.order) : program.instrs_of(program.blocks[block])) {
        Instr bare;
        bare.opcode = program.instrs[id].opcode;
        out += (out.empty() ? "" : " ") + print(program, bare, test_opcode_text);
    }
    return out;
}

// The message that `action` fails with, or "".
template <typename Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error.describe();
    }
    return "";
}

} // namespace tepui::mir::test

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
