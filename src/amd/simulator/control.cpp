// The instructions that steer a wave or talk to the hardware around it: branches, jumps, barriers, hardware registers,
// messages and exports.
#include "amd/simulator/program_cache.h"
#include "amd/simulator/wave.h"
#include "util/error.h"

namespace tepui::rdna {

void ExportSink::message(const Wave&, uint32_t) {
    fail(ErrorKind::Fault, "this stage cannot send the message");
}

void Wave::execute_control(const Step& step) {
    const Instr& instr = step.instr;
    switch (instr.op) {
    case Op::s_waitcnt_vscnt: {
        const uint64_t left = (read_defined(instr.reg[Src0], 1, instr, "the count") + instr.imm) & 63;
        stores_finished_ = std::max(stores_finished_, stores_issued_ - std::min(stores_issued_, left));
        break;
    }
    case Op::s_nop: cycle_ += instr.imm & 15; break;
    case Op::s_sleep: pause_after_ = 0; break;
    case Op::s_code_end: fail(ErrorKind::Fault, "the wave runs into the padding after the code");
    case Op::s_trap: fail(ErrorKind::Fault, "the shader traps");
    case Op::s_barrier:
        // A barrier need not order memory, so in general only a race is a fault (workgroup.cpp). In tepui's own suites
        // every barrier does.
        if (environment_.counters.trap_undefined && !queues_[LdsQueue].empty())
            fail(ErrorKind::Fault, "an LDS access is still outstanding: it needs an s_waitcnt first");
        state_ = State::AtBarrier;
        break;
    case Op::s_endpgm:
        state_ = State::Ended;
        environment_.counters.executed_instructions += steps_;
        environment_.counters.estimated_cycles += cycle_ + 1;
        environment_.counters.charge({part_->code_hash(), 1, cycle_ + 1 - part_started_});
        break;
    case Op::s_getpc_b64: write(instr.reg[Dst], 2, {part_->address_of(*next_)}); break;
    case Op::s_setpc_b64:
    case Op::s_swappc_b64: {
        const uint64_t target = read_defined(instr.reg[Src0], 2, instr, "the address");
        write(instr.reg[Dst], step.sizes[Dst], {part_->address_of(*next_)});
        jump(target);
        break;
    }
    case Op::s_round_mode: float_mode_.bits = (float_mode_.bits & 0xf0) | (instr.imm & 15); break;
    case Op::s_denorm_mode: float_mode_.bits = (float_mode_.bits & 15) | (instr.imm & 15) << 4; break;
    case Op::s_getreg_b32: {
        const HardwareField field = HardwareField::unpack(instr.imm);
        set_sgpr(instr.reg[Dst], get_field(hardware_register(field.id), field.lowest, field.width));
        break;
    }
    case Op::s_setreg_b32:
    case Op::s_setreg_imm32_b32: set_hardware_register(step); break;
    case Op::s_sendmsg: send_message(instr); break;
    default: break; // hints and cache control
    }
}

// What is outstanding stays so: a vertex shader waits for the loads of its prolog.
void Wave::jump(uint64_t address) {
    if (environment_.programs == nullptr)
        fail(ErrorKind::Fault, "there is no other part of the shader to jump to");
    environment_.counters.check_steps(steps_);
    std::shared_ptr<const Executable> target = environment_.programs->find(environment_.memory, address, config());
    environment_.counters.charge({part_->code_hash(), 1, cycle_ - part_started_});
    part_started_ = cycle_;
    // The step that is running must outlive the jump.
    earlier_part_.swap(later_part_);
    later_part_ = std::move(target);
    enter(*later_part_);
}

uint32_t Wave::hardware_register(unsigned id) const {
    constexpr uint32_t dx10_clamp = 1 << 8;
    switch (id) {
    case HwMode: return float_mode_.bits | dx10_clamp;
    case HwFlatScratchLo: return uint32_t(flat_scratch());
    case HwFlatScratchHi: return flat_scratch() >> 32;
    case HwShaderCycles: return get_field(clock(), 0, 20);
    default: fail(ErrorKind::Fault, "the simulator does not model this hardware register");
    }
}

void Wave::set_hardware_register(const Step& step) {
    const HardwareField field = HardwareField::unpack(step.instr.imm);
    const uint64_t value = read_defined(step.instr.reg[Src0], 1, step.instr, "the value");
    const uint64_t mask = low_mask(field.width) << field.lowest;
    if (field.id == HwMode && mask <= 0xff)
        float_mode_.bits = (float_mode_.bits & ~mask) | (value << field.lowest & mask);
    else if ((field.id == HwFlatScratchLo || field.id == HwFlatScratchHi) && mask == low_mask(32))
        flat_scratch_[field.id - HwFlatScratchLo] = value;
    else if (field.id != HwPopsPacker) // pixel waves that overlap never run at the same time here
        fail(ErrorKind::Fault, "the simulator does not model a write to these bits of a hardware register");
}

void Wave::send_message(const Instr& instr) {
    const bool is_legacy = traits(generation()).has_legacy_stages;
    if (instr.imm == message_dealloc_vgprs && !is_legacy) {
        if (scratch_stores_ > stores_finished_)
            fail(ErrorKind::Fault, "it frees the wave's scratch too, and a store there is still outstanding");
        // Nothing may be read from a VGPR any more.
        for (Vgpr& state : vgprs_)
            state.undefined = ~LaneMask{0};
        return;
    }
    if (instr.imm == message_ordered_ps_done && is_legacy)
        return;
    if (instr.imm != message_gs_alloc_req)
        return environment_.sink->message(*this, instr.imm);
    const uint64_t counts = read_defined(m0, 1, instr, "m0");
    environment_.sink->allocate(*this, get_field(counts, 0, 11), get_field(counts, 12, 11));
}

void Wave::execute_branch(const Step& step) {
    const Instr& instr = step.instr;
    Scalar tested{1};
    if (step.op->has(OpFlag::ReadsScc))
        tested = condition_code;
    else if (instr.op == Op::s_cbranch_vccz || instr.op == Op::s_cbranch_vccnz)
        tested = read_sgprs(vcc, size() / 32);
    else if (instr.op != Op::s_branch)
        tested.bits = active();
    // One bit that is certainly set decides the branch, whatever the others hold.
    if (tested.undefined != 0 && (tested.bits & ~tested.undefined) == 0)
        fail_undefined("the condition");
    const bool on_zero =
        instr.op == Op::s_cbranch_scc0 || instr.op == Op::s_cbranch_vccz || instr.op == Op::s_cbranch_execz;
    if ((tested.bits == 0) != on_zero)
        return;
    environment_.counters.check_steps(steps_);
    next_ = part_->steps().data() + step.target;
    if (steps_ > pause_after_ && next_ <= &step)
        state_ = State::Paused;
}

void Wave::execute_export(const Step& step) {
    const LaneMask lanes = active();
    std::array<const Lanes*, 4> channels{};
    // There a lane may hold the colour of a neighbour that is not active.
    const bool is_dual_source = step.instr.target == DualSource0 || step.instr.target == DualSource1;
    for (unsigned i = 0; i < 4; ++i)
        if (const Reg reg = step.instr.reg[Src0 + i]; step.sizes[Src0 + i] != 0)
            channels[i] =
                is_dual_source ? &read_lanes(reg, lanes) : &read_defined_lanes(reg, lanes, "the exported value");
    environment_.sink->receive(*this, step.instr, channels);
    hold_sources(FirstExportQueue + unsigned(export_kind(step.instr)), step, lanes);
}

} // namespace tepui::rdna
