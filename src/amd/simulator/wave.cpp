// Runs a wave: its control instructions, branches and exports, the state of its registers, and the queues that
// s_waitcnt drains. Cycles are estimated with the model of isa/timing.h, as if the wave ran alone.
#include "amd/simulator/wave.h"

#include <algorithm>

#include "amd/isa/timing.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {

Wave::Wave(const Executable& executable, Environment& environment)
    : executable_(executable), environment_(environment), all_lanes_(low_mask(executable.config().wave_size)),
      values_(executable.config().vgpr_count), vgprs_(executable.config().vgpr_count) {}

void Wave::start(unsigned index) {
    undefined_sgpr_bits_.fill(~0U);
    loading_sgprs_.fill(false);
    std::fill(vgprs_.begin(), vgprs_.end(), environment_.counters.trap_undefined ? Vgpr{} : Vgpr{.undefined = 0});
    for (Queue* queue : {&vmem_, &lds_, &smem_})
        queue->clear();
    for (Queue& queue : exports_)
        queue.clear();
    condition_code = {0, 1};
    flat_scratch_ = {};
    pc_ = latency_ = steps_ = cycle_ = 0;
    index_ = index;
    ended_ = storing_ = false;
}

bool Wave::run() {
    const std::span<const Step> steps = executable_.steps();
    uint32_t current = pc_;
    try {
        while (pc_ < steps.size()) {
            current = pc_++;
            ++steps_;
            if (!execute(steps[current]))
                return !ended_;
            cycle_ += steps[current].cycles;
        }
    } catch (const Error& error) {
        executable_.fault(current, error.what());
    }
    fail(ErrorKind::Fault, "the wave runs off the end of the code");
}

// Returns false if the wave stops, at a barrier or at its end.
bool Wave::execute(const Step& step) {
    switch (step.op->unit) {
    case Unit::Valu:
    case Unit::SlowValu:
    case Unit::DoubleValu:
        latency_ = result_latency(step.op->unit);
        execute_vector_alu(*this, step);
        break;
    case Unit::Salu: execute_scalar_alu(*this, step); break;
    case Unit::Smem: execute_scalar_load(*this, step); break;
    case Unit::Vmem: (is_mimg(step.instr.encoding) ? execute_image : execute_vector_memory)(*this, step); break;
    case Unit::Lds: execute_lds(*this, step); break;
    case Unit::Export: execute_export(step); break;
    case Unit::Branch: execute_branch(step); break;
    case Unit::Control: return execute_control(step);
    }
    return true;
}

bool Wave::execute_control(const Step& step) {
    const Instr& instr = step.instr;
    switch (instr.op) {
    case Op::s_waitcnt: wait(WaitCounts::unpack(instr.imm)); break;
    case Op::s_waitcnt_vscnt: storing_ &= instr.imm != 0 || instr.reg[Src0] != null_reg; break;
    case Op::s_nop: cycle_ += instr.imm & 15; break;
    case Op::s_code_end: fail(ErrorKind::Fault, "the wave runs into the padding after the code");
    case Op::s_barrier:
        if (!lds_.empty())
            fail(ErrorKind::Fault, "an LDS access is still outstanding: it needs an s_waitcnt first");
        return false;
    case Op::s_endpgm:
        ended_ = true;
        environment_.counters.executed_instructions += steps_;
        environment_.counters.estimated_cycles += cycle_ + 1;
        return false;
    case Op::s_setreg_b32:
        if (instr.imm != hwreg_flat_scratch_lo && instr.imm != hwreg_flat_scratch_hi)
            fail(ErrorKind::Fault, "the simulator models no hardware register but FLAT_SCRATCH");
        flat_scratch_[instr.imm - hwreg_flat_scratch_lo] = read_defined(instr.reg[Src0], 1, instr, "the address");
        break;
    case Op::s_sendmsg: {
        if (instr.imm != message_gs_alloc_req)
            fail(ErrorKind::Fault, "the simulator models no message but GS_ALLOC_REQ");
        const uint64_t counts = read_defined(m0, 1, instr, "m0");
        environment_.sink->allocate(*this, get_field(counts, 0, 11), get_field(counts, 12, 11));
        break;
    }
    default: break; // hints and cache control
    }
    return true;
}

void Wave::execute_branch(const Step& step) {
    const Instr& instr = step.instr;
    Scalar tested{1};
    if (step.op->has(OpFlag::ReadsScc))
        tested = condition_code;
    else if (instr.op == Op::s_cbranch_vccz || instr.op == Op::s_cbranch_vccnz)
        tested = read(vcc, size() / 32, instr);
    else if (instr.op != Op::s_branch)
        tested.bits = active();
    // One bit that is certainly set decides the branch, whatever the others hold.
    if (tested.undefined != 0 && (tested.bits & ~tested.undefined) == 0)
        fail(ErrorKind::Fault, "the condition is undefined");
    const bool on_zero =
        instr.op == Op::s_cbranch_scc0 || instr.op == Op::s_cbranch_vccz || instr.op == Op::s_cbranch_execz;
    if ((tested.bits == 0) == on_zero) {
        environment_.counters.check_steps(steps_);
        pc_ = step.target;
    }
}

void Wave::execute_export(const Step& step) {
    const LaneMask lanes = active();
    std::array<const Lanes*, 4> channels{};
    for (unsigned i = 0; i < 4; ++i)
        if (step.sizes[Src0 + i] != 0)
            channels[i] = &read_defined_lanes(step.instr.reg[Src0 + i], lanes, "the exported value");
    environment_.sink->receive(*this, step.instr, channels);
    const ExportKind kind = export_kind(step.instr);
    drain_exports(kind, WaitCounts::max_exp - 1);
    mark(exports_[unsigned(kind)].emplace_back(Outstanding{&step, lanes, cycle_ + result_latency(Unit::Export)}), true);
}

bool Wave::is_storing() const {
    const auto is_atomic = [](const Outstanding& entry) { return entry.step->op->is_atomic(); };
    return !ended_ && (storing_ || std::any_of(vmem_.begin(), vmem_.end(), is_atomic));
}

LaneMask Wave::active() const {
    if (((undefined_sgpr_bits_[exec] | uint64_t{undefined_sgpr_bits_[exec_hi]} << 32) & all_lanes_) != 0)
        fail(ErrorKind::Fault, "EXEC is undefined for some lane");
    return (sgprs_[exec] | uint64_t{sgprs_[exec_hi]} << 32) & all_lanes_;
}

Scalar Wave::read(Reg reg, unsigned size, const Instr& instr, Type type) const {
    if (is_scalar_register(reg)) {
        if (loading_sgprs_[reg] || loading_sgprs_[reg + size - 1])
            fail_wait(reg, "read");
        if (size == 1)
            return {sgprs_[reg], undefined_sgpr_bits_[reg]};
        return {sgprs_[reg] | uint64_t{sgprs_[reg + 1]} << 32,
                undefined_sgpr_bits_[reg] | uint64_t{undefined_sgpr_bits_[reg + 1]} << 32};
    }
    if (reg == literal)
        return {instr.literal};
    if (reg == scc)
        return condition_code;
    if (reg == null_reg)
        return {};
    return {inline_constant_value(reg, size == 2 ? Type::B64 : type == Type::Mask ? Type::B32 : type)};
}

uint64_t Wave::read_defined(Reg reg, unsigned size, const Instr& instr, const char* what) const {
    const Scalar value = read(reg, size, instr);
    if (value.undefined != 0)
        fail(ErrorKind::Fault, "{} is undefined", what);
    return value.bits;
}

void Wave::write(Reg reg, unsigned size, Scalar value) {
    if (reg >= exec && std::any_of(exports_.begin(), exports_.end(), [](const Queue& queue) { return !queue.empty(); }))
        fail(ErrorKind::Fault, "EXEC is written while an export is outstanding: it needs an s_waitcnt first");
    for (unsigned i = 0; i < size && reg != null_reg; ++i) {
        if (loading_sgprs_[reg + i])
            fail_wait(reg + i, "overwritten");
        sgprs_[reg + i] = uint32_t(value.bits >> 32 * i);
        undefined_sgpr_bits_[reg + i] = uint32_t(value.undefined >> 32 * i);
    }
}

const Lanes& Wave::read_defined_lanes(Reg reg, LaneMask lanes, const char* what) {
    const Lanes& values = read_lanes(reg, lanes);
    if (const LaneMask undefined = undefined_lanes(reg) & lanes; undefined != 0)
        fail(ErrorKind::Fault, "{} in v{} is undefined in lane {}", what, reg - first_vgpr,
             std::countr_zero(undefined));
    return values;
}

uint64_t Wave::flat_scratch() const {
    const auto& [low, high] = flat_scratch_;
    if (!low || !high)
        fail(ErrorKind::Fault, "FLAT_SCRATCH has not been set");
    return *low | uint64_t{*high} << 32;
}

// Loads through one path write in order. Sampled and unsampled ones take different paths.
void Wave::check_overwrite(const Step& step, LaneMask lanes) const {
    auto sampled = [](const Step& s) { return clause_kind(s.instr) == ClauseKind::Sample; };
    const Reg first = operand_reg(step.instr, Dst);
    for (const Queue* queue : {&vmem_, &lds_}) {
        for (const Outstanding& other : *queue) {
            const Reg other_first = operand_reg(other.step->instr, Dst);
            const bool overlaps = first < other_first + other.step->sizes[Dst] && other_first < first + step.sizes[Dst];
            const bool ordered = other.step->op->unit == step.op->unit && sampled(*other.step) == sampled(step);
            if (overlaps && !ordered && (other.lanes & lanes) != 0 && other.step->sizes[Dst] != 0)
                fail_wait(std::max(first, other_first), "overwritten");
        }
    }
}

void Wave::deliver(const Step& step, LaneMask lanes, std::span<const Lanes> data, std::span<const LaneMask> undefined) {
    const bool lds = step.op->unit == Unit::Lds;
    if (!lds && step.op->has(OpFlag::Stores) && step.instr.encoding != Encoding::Scratch) {
        if (const LaneMask helpers = lanes & environment_.helpers; helpers != 0)
            fail(ErrorKind::Fault, "helper lane {} writes to memory", std::countr_zero(helpers));
        storing_ |= step.sizes[Dst] == 0;
    }
    if (step.sizes[Dst] == 0 && !lds)
        return;
    Queue& queue = lds ? lds_ : vmem_;
    drain(queue, WaitCounts::max_vm - 1);
    latency_ = 0;
    for (unsigned i = 0; i < step.sizes[Dst]; ++i) {
        const Reg reg = operand_reg(step.instr, Dst, i);
        if (LaneMask& loading = vgprs_[reg - first_vgpr].loading; (loading & lanes) != 0) {
            check_overwrite(step, lanes);
            loading &= ~lanes;
        }
        Lanes& values = write_lanes(reg, lanes, undefined[i]);
        for_each_bit(lanes, [&](unsigned lane) { values[lane] = data[i][lane]; });
    }
    mark(queue.emplace_back(Outstanding{&step, lanes, cycle_ + result_latency(step.op->unit)}), true);
}

void Wave::deliver_scalars(const Step& step, std::span<const Scalar> data) {
    for (unsigned i = 0; i < data.size(); ++i)
        write(step.instr.reg[Dst] + i, 1, data[i]);
    mark(smem_.emplace_back(Outstanding{&step, 0, cycle_ + result_latency(Unit::Smem)}), true);
}

// Marks the registers that an instruction owns, or frees them.
void Wave::mark(const Outstanding& entry, bool outstanding) {
    const Step& step = *entry.step;
    auto update = [&](LaneMask& mask) { mask = outstanding ? mask | entry.lanes : mask & ~entry.lanes; };
    for (unsigned i = 0; i < step.sizes[Dst]; ++i) {
        const Reg reg = operand_reg(step.instr, Dst, i);
        if (is_vgpr(reg))
            update(vgprs_[reg - first_vgpr].loading);
        else
            loading_sgprs_[reg] = outstanding;
    }
    for (unsigned slot = Src0; slot <= Src3 && step.op->unit == Unit::Export; ++slot)
        if (step.sizes[slot] != 0)
            update(vgprs_[step.instr.reg[slot] - first_vgpr].exporting);
}

// Finishes the oldest entries until `left` remain. Those may own the same registers, so they are marked again.
void Wave::drain(Queue& queue, size_t left) {
    if (queue.size() <= left)
        return;
    const auto end = queue.end() - left;
    for (auto entry = queue.begin(); entry != end; ++entry) {
        mark(*entry, false);
        cycle_ = std::max(cycle_, entry->finish);
    }
    queue.erase(queue.begin(), end);
    for (const Outstanding& entry : queue)
        mark(entry, true);
}

// An export of another kind may still hold the same register.
void Wave::drain_exports(ExportKind kind, size_t left) {
    if (exports_[unsigned(kind)].size() <= left)
        return;
    drain(exports_[unsigned(kind)], left);
    for (const Queue& queue : exports_)
        for (const Outstanding& entry : queue)
            mark(entry, true);
}

void Wave::wait(WaitCounts counts) {
    drain(vmem_, counts.vm);
    for (unsigned kind = 0; kind < export_kind_count; ++kind)
        drain_exports(ExportKind(kind), counts.exp);
    drain(lds_, counts.lgkm);
    // Scalar loads return in any order.
    if (counts.lgkm == 0)
        drain(smem_, 0);
}

void Wave::fail_wait(Reg reg, const char* access) {
    fail(ErrorKind::Fault, "{:c}{} is {} before an s_waitcnt covers the instruction that last used it",
         is_vgpr(reg) ? 'v' : 's', reg % first_vgpr, access);
}

void run_workgroup(std::span<Wave> waves) {
    for (bool waiting = true; waiting;) {
        waiting = false;
        uint64_t steps = 0;
        for (Wave& wave : waves) {
            if (wave.ended() || !wave.run())
                continue;
            waiting = true;
            wave.environment().counters.check_steps(steps += wave.steps());
        }
    }
}

} // namespace tepui::rdna
