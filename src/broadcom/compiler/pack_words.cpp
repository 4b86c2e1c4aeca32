// Reads the packer's words out as instructions.
#include "broadcom/compiler/packer.h"
#include "broadcom/qpu/coding.h"

namespace tepui::v3d {

qpu::Alu Packer::alu_for(uint32_t step, qpu::Unit unit) const {
    if (step == no_step)
        return {};
    const Operands& own = operands_[step];
    qpu::Alu alu = steps_[step].alu;
    for (unsigned i = 0; i < steps_[step].source_count(); ++i)
        alu.sources[i].reg = own.sources[i] != 0 ? register_of(own.sources[i])
                                                 : machine_.uniforms.small_immediate(steps_[step].uniforms[i]).value();
    if (own.dest != 0)
        alu.dest = register_of(own.dest);
    const bool is_move = alu.op == qpu::Op::Mov || alu.op == qpu::Op::Fmov;
    if (is_move && !qpu::has_op(device_, unit, alu.op)) {
        alu.op = alu.op == qpu::Op::Mov ? qpu::Op::Or : qpu::Op::Fmin;
        alu.sources[1] = alu.sources[0];
    }
    return alu;
}

qpu::Instruction Packer::instruction_at(Time time) const {
    const Word& own = at(time);
    qpu::Instruction instruction;
    instruction.add = alu_for(own.steps[0], qpu::Unit::Add);
    instruction.mul = alu_for(own.steps[1], qpu::Unit::Mul);
    instruction.signals = own.signals;
    if (qpu::has_signal_address(device_, instruction) && own.signal_dest != 0)
        instruction.signal_dest = register_of(own.signal_dest);
    return instruction;
}

PackedBlock Packer::finish_block() const {
    PackedBlock block;
    block.reserve(words_.size() + qpu::branch_delay_slots + 1);
    Time needed_until = never; // an empty word stays only where the hardware counts on it
    uint32_t location = 0;
    for (Time time = 0; time < size(); ++time) {
        const Word& own = at(time);
        const bool is_empty = own.signals == 0 && own.steps[0] == no_step && own.steps[1] == no_step;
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
