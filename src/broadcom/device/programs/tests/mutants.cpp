#include "broadcom/device/programs/tests/mutants.h"

#include <string_view>

#include "broadcom/qpu/coding.h"

namespace tepui::v3d_device {
namespace {

// The last thrsw of a program is its end.
size_t index_of_end(const qpu::Program& program) {
    return program.instructions().size() - 1 - qpu::switch_delay_slots;
}

// Null for a nop that is in no delay slot.
const char* kind_of_nop(const qpu::Program& program, size_t index) {
    for (size_t distance = 1; distance <= std::min<size_t>(index, qpu::max_hazard_distance); ++distance) {
        const qpu::Effects& earlier = program.effects()[index - distance];
        if (program.instructions()[index - distance].branch)
            return "branch-nop";
        if (earlier.has(qpu::use::Switch) && distance <= qpu::switch_delay_slots)
            return index > index_of_end(program) ? "end-nop" : "switch-nop";
        if (earlier.has(qpu::use::UnifaWrite))
            return "unifa-nop";
        if (earlier.has(qpu::use::Varying) && distance == 1)
            return "ldvary-nop";
    }
    return nullptr;
}

const char* kind_of_switch(const qpu::Program& program, size_t index) {
    if (index == index_of_end(program))
        return "end-switch";
    const auto switches = [&](size_t i) { return program.effects()[i].has(qpu::use::Switch); };
    return switches(index + 1) || (index > 0 && switches(index - 1)) ? "last-switch" : "switch";
}

const char* kind_of_wait(const qpu::Alu& alu) {
    if (alu.op == qpu::Op::Tmuwt || alu.op == qpu::Op::Vpmwt)
        return qpu::info(alu.op).name;
    return alu.op == qpu::Op::Barrierid ? "barrier" : nullptr;
}

void delete_instruction(std::vector<qpu::Instruction>& code, size_t deleted) {
    const auto moved = [deleted](int64_t index) { return index - (index > int64_t(deleted) ? 1 : 0); };
    for (size_t i = 0; i < code.size(); ++i) {
        if (std::optional<qpu::Branch>& branch = code[i].branch) {
            const int64_t target = qpu::branch_target_index(*branch, i);
            branch->offset +=
                int32_t((moved(target) - target - moved(int64_t(i)) + int64_t(i)) * qpu::instruction_bytes);
        }
    }
    code.erase(code.begin() + ptrdiff_t(deleted));
}

} // namespace

std::vector<Mutation> find_mutations(const qpu::Program& program) {
    std::vector<Mutation> mutations;
    for (uint32_t i = 0; i < program.instructions().size(); ++i) {
        const qpu::Instruction& instruction = program.instructions()[i];
        for (const char* kind :
             {instruction.is_nop() ? kind_of_nop(program, i) : nullptr,
              instruction.has(qpu::sig::Thrsw) ? kind_of_switch(program, i) : nullptr, kind_of_wait(instruction.add)})
            if (kind != nullptr)
                mutations.push_back({i, kind});
    }
    return mutations;
}

std::vector<uint64_t> mutate(const qpu::Program& program, const Mutation& mutation) {
    std::vector<qpu::Instruction> code(program.instructions().begin(), program.instructions().end());
    qpu::Instruction& victim = code[mutation.index];
    if (victim.is_nop())
        delete_instruction(code, mutation.index);
    else if (std::string_view(mutation.kind).ends_with("switch"))
        victim.signals &= ~qpu::sig::Thrsw;
    else
        victim.add = {};
    std::vector<uint64_t> words;
    words.reserve(code.size());
    for (const qpu::Instruction& instruction : code)
        words.push_back(qpu::encode(program.device(), instruction));
    return words;
}

} // namespace tepui::v3d_device
