// Decoding and validating a program, and two analyses that are each one walk over it.
#include "broadcom/simulator/program.h"

#include <algorithm>

#include "broadcom/qpu/coding.h"
#include "util/code_hash.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

RegSet without(const RegSet& set, const RegSet& removed) {
    return {set.rf & ~removed.rf, uint8_t(set.acc & ~removed.acc)};
}

RegSet joined(const RegSet& a, const RegSet& b) {
    return {a.rf | b.rf, uint8_t(a.acc | b.acc)};
}

bool derives_from_tidx(const Alu& alu, const RegSet& derived) {
    const auto sources = std::span(alu.sources).first(info(alu.op).source_count);
    return alu.op == Op::Tidx ||
           std::any_of(sources.begin(), sources.end(), [&](const Source& source) { return derived.has(source.reg); });
}

} // namespace

Program::Program(const Device& device, std::span<const uint8_t> code, Threading threading, SwitchBeforeRead rule)
    : device_(device), threading_(threading), code_hash_(hash_of_code(code)),
      instructions_(decode_program(device, words_from_bytes(code))) {
    if (const std::optional<Violation> violation = find_violation(device, instructions_, threading))
        fail(ErrorKind::Fault, "{}", describe(device, instructions_, *violation));
    effects_.reserve(instructions_.size());
    for (const Instruction& instruction : instructions_)
        effects_.push_back(effects_of(device, instruction));
    find_registers_read_first();
    find_scratch_accesses();
    steps_ = make_steps(*this, rule);
}

// Only the writes before the first branch count, since every thread makes those. A late write is left out, and a
// conditional or packed write keeps part of the old value, so it is a read.
void Program::find_registers_read_first() {
    RegSet written;
    bool has_branched = false;
    for (size_t i = 0; i < instructions_.size(); ++i) {
        const Instruction& instruction = instructions_[i];
        RegSet reads = effects_[i].reads;
        for (const Alu* alu : {&instruction.add, &instruction.mul})
            if (alu->cond != Cond::Always || alu->pack != Pack::None)
                reads.add(alu->dest);
        registers_read_first_ = joined(registers_read_first_, without(reads, written));
        has_branched |= instruction.branch.has_value();
        if (!has_branched)
            written = joined(written, effects_[i].writes);
    }
}

// Compilers compute a thread's scratch address once, at the start, and keep it in a register. So it is enough to follow
// the registers in the order in which the code lies.
void Program::find_scratch_accesses() {
    accesses_scratch_.resize(instructions_.size());
    RegSet derived;
    for (size_t i = 0; i < instructions_.size(); ++i) {
        RegSet next = without(derived, effects_[i].writes);
        for (const Alu* alu : {&instructions_[i].add, &instructions_[i].mul}) {
            if (!derives_from_tidx(*alu, derived))
                continue;
            next.add(alu->dest);
            if (alu->dest == magic(Magic::Tmua) || alu->dest == magic(Magic::Tmuau))
                accesses_scratch_[i] = true;
        }
        derived = next;
    }
}

bool Program::has_barrier() const {
    return std::any_of(effects_.begin(), effects_.end(), [](const Effects& each) { return each.has(use::Sync); });
}

std::string Program::describe_at(uint32_t index, const std::string& message) const {
    return describe(device_, instructions_, {index, message});
}

} // namespace tepui::qpu
