// Turns the packer's bundles into instructions, once every value has its final place.
#include "broadcom/compiler/packer.h"
#include "broadcom/qpu/coding.h"

namespace tepui::v3d {

qpu::Alu Packer::alu_for(uint32_t uop, qpu::Unit unit) const {
    if (uop == no_uop)
        return {};
    const Operands& own = operands_[uop];
    qpu::Alu alu = uops_[uop].alu;
    for (unsigned i = 0; i < uops_[uop].source_count(); ++i)
        alu.sources[i].reg = own.sources[i] != 0 ? register_of(own.sources[i])
                                                 : machine_.uniforms.small_immediate(uops_[uop].uniforms[i]).value();
    if (own.dest != 0)
        alu.dest = register_of(own.dest);
    // Before 7.1 the add ALU has no move, so "or x, x" or "fmin x, x" stands for one.
    const bool is_move = alu.op == qpu::Op::Mov || alu.op == qpu::Op::Fmov;
    if (is_move && !qpu::has_op(device_, unit, alu.op)) {
        alu.op = alu.op == qpu::Op::Mov ? qpu::Op::Or : qpu::Op::Fmin;
        alu.sources[1] = alu.sources[0];
    }
    return alu;
}

qpu::Instruction Packer::instruction_at(Time time) const {
    const Bundle& own = at(time);
    qpu::Instruction instruction;
    instruction.add = alu_for(own.uops[0], qpu::Unit::Add);
    instruction.mul = alu_for(own.uops[1], qpu::Unit::Mul);
    instruction.signals = own.signals;
    if (qpu::has_signal_address(device_, instruction) && own.signal_dest != 0)
        instruction.signal_dest = register_of(own.signal_dest);
    return instruction;
}

PackedBlock Packer::finish_block() const {
    PackedBlock block;
    block.reserve(bundles_.size() + qpu::branch_delay_slots + 1);
    Time needed_until = never; // an empty bundle stays only where the hardware counts on it
    uint32_t location = 0;
    for (Time time = 0; time < size(); ++time) {
        const Bundle& own = at(time);
        const bool is_empty = own.signals == 0 && own.uops[0] == no_uop && own.uops[1] == no_uop;
        if (is_empty && own.switch_slot < 0 && time > needed_until)
            continue;
        const unsigned delay = own.uses & qpu::use::UnifaWrite    ? qpu::unifa_delay_slots
                               : own.uses & qpu::use::SfuRegister ? qpu::sfu_register_delay_slots
                               : own.uses & qpu::use::Varying     ? 1
                                                                  : 0;
        needed_until = std::max(needed_until, time + Time(delay));
        location = own.location != 0 ? own.location : location;
        block.push_back({instruction_at(time), own.uniform, own.uses, location, own.switch_slot >= 0});
    }
    return block;
}

} // namespace tepui::v3d
