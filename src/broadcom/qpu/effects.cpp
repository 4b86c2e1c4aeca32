#include "broadcom/qpu/effects.h"

#include <bit>

#include "util/bits.h"

namespace tepui::qpu {
namespace {

void add_uses(Effects& effects, uint32_t uses) {
    constexpr uint32_t single = use::Peripherals | use::Uniform | use::UnifaWrite;
    effects.doubled |= (effects.uses & uses & single) != 0;
    effects.uses |= uses;
}

void add_write(const Device& device, Effects& effects, Reg reg) {
    // These three copy some lanes of the value to the others, and leave the result where ldunif would.
    if (reg == magic(Magic::R5rep) || reg == magic(Magic::Rep) || reg == magic(Magic::Quad)) {
        reg = device.implicit_dest;
    } else if (reg.file == File::Magic) {
        add_uses(effects, magic_infos[reg.index].uses);
        if (magic_infos[reg.index].uses & use::SfuRegister)
            effects.late_writes.add(acc(4));
    }
    effects.doubled |= effects.writes.has(reg);
    effects.writes.add(reg);
}

void add_alu(const Device& device, Effects& effects, const Alu& alu) {
    const OpInfo& op = info(alu.op);
    for (unsigned i = 0; i < op.source_count; ++i)
        effects.reads.add(alu.sources[i].reg);
    add_uses(effects, op.uses);
    if (op.has_dest)
        add_write(device, effects, alu.dest);
    if (alu.cond != Cond::Always || is_update(alu.flags))
        effects.uses |= use::ReadsFlags;
    if (alu.flags != FlagWrite::None)
        effects.uses |= use::WritesFlags;
}

Effects branch_effects(const Branch& branch) {
    Effects effects;
    const bool moves = branch.moves_uniforms;
    if (branch.cond != BranchCond::Always)
        effects.uses |= use::ReadsFlags;
    if (branch.tests_many_lanes() && branch.lanes != BranchLanes::All)
        effects.uses |= use::ReadsMsf;
    if (branch.takes_uniform())
        effects.uses |= use::Uniform;
    if (branch.target == BranchTarget::Register || (moves && branch.uniform_target == BranchTarget::Register))
        effects.reads.add(rf(branch.rf_index));
    return effects;
}

} // namespace

Reg signal_result(const Device& device, const Instruction& instruction, uint16_t signal) {
    if (signal & (sig::Ldunif | sig::Ldunifa))
        return device.implicit_dest;
    if (!(signal & (addressed_signals | sig::Ldvpm)))
        return {};
    if (device.signals_have_address)
        return instruction.signal_dest;
    return acc(signal == sig::Ldtmu ? 4 : 3);
}

Effects effects_of(const Device& device, const Instruction& instruction) {
    if (instruction.branch)
        return branch_effects(*instruction.branch);
    Effects effects;
    add_alu(device, effects, instruction.add);
    add_alu(device, effects, instruction.mul);
    for_each_bit(instruction.signals, [&](unsigned bit) {
        add_uses(effects, signal_infos[bit].uses);
        add_write(device, effects, signal_result(device, instruction, uint16_t(1 << bit)));
    });
    if (instruction.has(sig::Ldvary))
        effects.late_writes.add(device.implicit_dest);
    return effects;
}

bool writes_magic(const Instruction& instruction, Magic name) {
    const auto alu_writes = [name](const Alu& alu) { return info(alu.op).has_dest && alu.dest == magic(name); };
    return alu_writes(instruction.add) || alu_writes(instruction.mul) ||
           (instruction.has(addressed_signals) && instruction.signal_dest == magic(name));
}

const char* find_conflict(const Device& device, const Instruction& instruction, const Effects& effects) {
    if (effects.doubled)
        return "it uses one peripheral, one destination or the uniform stream twice";
    if (effects.has(use::Uniform) && effects.has(use::UnifaRead))
        return "it loads from both uniform streams";
    if (effects.has(use::TlbRead) && effects.has(use::TlbWrite))
        return "it both reads and writes the tile buffer";
    if (effects.has(use::TmuConfig) && writes_magic(instruction, Magic::Tmuc))
        return "it writes the TMU's configuration twice";
    if ((info(instruction.add.op).uses & use::Sfu) && instruction.add.dest.file != File::Rf)
        return "a special function must write the register file";
    if (instruction.has(sig::Ldvary) && signal_result(device, instruction, sig::Ldvary) == device.implicit_dest)
        return "ldvary's destination is the register that its constant term overwrites";
    const uint32_t peripherals = effects.uses & use::Peripherals & ~device.free_peripherals;
    if (std::popcount(peripherals) <= 1)
        return nullptr;
    for (const uint32_t pair : device.peripheral_pairs)
        if (peripherals == pair)
            return nullptr;
    return "it uses two peripherals that cannot share an instruction";
}

} // namespace tepui::qpu
