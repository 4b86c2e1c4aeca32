// Each hazard opens at one instruction, and closes a few later or at a wait. So each is a small state machine, which
// follows every path from the instruction that opens it. A search gives up after a fixed number of steps, which keeps
// the whole linear. docs/amd-internals.md lists the hazards with their cures.
#include "amd/isa/hazards.h"

#include <bitset>

#include "amd/isa/dual.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

constexpr unsigned most_search_steps = 512;

using RegisterSet = std::bitset<512>;
const RegisterSet all_vgprs = ~RegisterSet() << first_vgpr;
// EXEC is read through a port of its own.
const RegisterSet ported_scalars = ~RegisterSet() >> (512 - exec);

// What the hazards ask of an instruction.
struct Effects {
    Effects(const Instr& of, unsigned wave_size) : instr(of), op(info(of.op)) {
        for_each_operation(instr, [&](const Instr& part) {
            for (unsigned slot = 0; slot < SlotCount; ++slot) {
                const unsigned size = operand_size(part, Slot(slot), wave_size);
                const RegisterSet regs = registers_of(part, Slot(slot), size);
                (slot < Src0 ? writes : reads) |= regs;
                if (slot == Dst && info(part.op).has(OpFlag::ReadsDst))
                    reads |= regs;
            }
        });
    }

    static RegisterSet registers_of(const Instr& instr, Slot slot, unsigned size) {
        RegisterSet regs;
        for (unsigned i = 0; i < size; ++i)
            if (const Reg reg = operand_reg(instr, slot, i); is_vgpr(reg) || is_scalar_register(reg))
                regs.set(reg % regs.size());
        return regs;
    }

    bool waits_for(unsigned dependency) const {
        return instr.op == Op::s_waitcnt_depctr && (instr.imm & dependency) == 0;
    }
    // Memory instructions and exports do so unasked.
    bool waits_for_vgprs() const {
        if (op.unit == Unit::ParameterLoad)
            return instr.imm == 0;
        return waits_for(Dependency::ValuVgprs) || op.unit >= Unit::Vmem || is_buffer(instr.encoding);
    }

    const Instr& instr;
    const OpInfo& op;
    RegisterSet reads, writes;
};

bool overlap(const RegisterSet& one, const RegisterSet& other) {
    return (one & other).any();
}

enum class Verdict : uint8_t { Open, Closed, Broken };

// A transcendental's result is not forwarded.
struct TranscendentalUse {
    static constexpr const char* message =
        "it reads a transcendental's result too soon: that needs an s_waitcnt_depctr with va_vdst(0) first";
    RegisterSet results;
    unsigned valus = 0, transcendentals = 0;

    Verdict meet(const Effects& next) {
        if (!next.op.is_valu())
            return next.waits_for_vgprs() ? Verdict::Closed : Verdict::Open;
        if (overlap(next.reads, results))
            return Verdict::Broken;
        results &= ~next.writes;
        transcendentals += is_transcendental(next.instr.op) ? 1 : 0;
        return ++valus == 6 || transcendentals == 2 ? Verdict::Closed : Verdict::Open;
    }
};

// In a wave64, forwarding mixes up two sources of which one was written just before a scalar write to EXEC, and the
// other just after.
struct PartialForwarding {
    static constexpr const char* message =
        "it reads VGPRs from both sides of a write to EXEC: that needs an s_waitcnt_depctr with va_vdst(0) first";
    RegisterSet early;
    // What each of the vector instructions since has written after EXEC changed. Only the first three count.
    std::array<RegisterSet, 3> late{};
    unsigned valus = 0;
    bool exec_changed = false;

    Verdict meet(const Effects& next) {
        exec_changed |= next.op.unit == Unit::Salu && writes_exec(next.instr);
        if (!next.op.is_valu())
            return next.waits_for_vgprs() ? Verdict::Closed : Verdict::Open;
        const bool has_two_sources = next.op.types[Src1] != Type::None;
        for (unsigned i = 0; i < late.size(); ++i) {
            if (has_two_sources && valus <= i + 5 && overlap(next.reads, early) && overlap(next.reads, late[i]))
                return Verdict::Broken;
            late[i] &= ~next.writes;
        }
        early &= ~next.writes;
        if (exec_changed && valus < late.size())
            late[valus] = next.writes & all_vgprs;
        return ++valus == (exec_changed ? 8 : 3) || (valus > 3 && (late[0] | late[1] | late[2]).none())
                   ? Verdict::Closed
                   : Verdict::Open;
    }
};

// A wave64 keeps the lane mask that it read last, until a vector instruction reads other SGPRs. A write to the mask
// meanwhile is not seen by the next read.
struct MaskWrite {
    static constexpr const char* message =
        "it reads a lane mask that was rewritten just after its use: that needs an s_waitcnt_depctr first";
    RegisterSet mask;
    bool is_rewritten = false, by_valu = false;

    Verdict meet(const Effects& next) {
        const bool is_alu = next.op.is_valu() || next.op.unit == Unit::Salu;
        if (is_rewritten && is_alu && overlap(next.reads, mask))
            return Verdict::Broken;
        if (is_rewritten)
            return covers_write(next) ? Verdict::Closed : Verdict::Open;
        if (next.op.is_valu() && overlap(next.reads, ported_scalars))
            return Verdict::Closed;
        if (is_alu && overlap(next.writes, mask)) {
            mask &= next.writes;
            is_rewritten = true;
            by_valu = next.op.is_valu();
        }
        return Verdict::Open;
    }

    // The scalar unit waits for the vector ALU's SGPRs by itself.
    bool covers_write(const Effects& next) const {
        if (!by_valu)
            return next.waits_for(Dependency::SaluSgprs);
        return next.waits_for(mask[vcc] || mask[vcc + 1] ? Dependency::ValuVcc : Dependency::ValuSgprs) ||
               next.waits_for_vgprs() || next.op.unit == Unit::Salu || next.op.unit == Unit::Smem ||
               next.instr.op == Op::s_cbranch_vccz || next.instr.op == Op::s_cbranch_vccnz;
    }
};

// A parameter load may overtake the vector instructions that use its VGPR, but for as many as its wait_vdst lets stand.
struct ParameterAfterValu {
    static constexpr const char* message =
        "it overwrites a VGPR that a vector instruction may still be using: its wait_vdst is too high";
    RegisterSet used;
    int32_t valus = 0;

    Verdict meet(const Effects& next) {
        if (next.op.unit == Unit::ParameterLoad && overlap(next.writes, used) && next.instr.imm > valus)
            return Verdict::Broken;
        valus += next.op.is_valu() ? 1 : 0;
        return next.waits_for_vgprs() || valus == 15 ? Verdict::Closed : Verdict::Open;
    }
};

// It may also overtake a memory instruction that has not read its VGPRs yet.
struct ParameterAfterMemory {
    static constexpr const char* message =
        "it overwrites a VGPR of a memory instruction: that needs an s_waitcnt_depctr with vm_vsrc(0) first";
    const Effects* access;

    Verdict meet(const Effects& next) const {
        if (next.op.unit == Unit::ParameterLoad && overlap(next.writes, access->reads | access->writes))
            return Verdict::Broken;
        return next.op.is_valu() || next.op.unit == Unit::Export || next.waits_for(Dependency::MemorySources) ||
                       awaits_access(next.instr)
                   ? Verdict::Closed
                   : Verdict::Open;
    }

    bool awaits_access(const Instr& instr) const {
        if (access->op.unit == Unit::Vmem && access->writes.none())
            return instr.op == Op::s_waitcnt_vscnt && instr.imm == 0;
        const WaitCounts counts = WaitCounts::unpack(instr.imm);
        return instr.op == Op::s_waitcnt && (access->op.unit == Unit::Vmem ? counts.vm : counts.lgkm) == 0;
    }
};

// A permute would see the EXEC from before a v_cmpx, and a matrix product the factors from before the last product.
struct NextValu {
    static constexpr const char* message = "it needs a v_nop or another vector instruction before it";
    const Effects* opening;

    Verdict meet(const Effects& next) const {
        const Instr& instr = next.instr;
        if (!next.op.is_valu())
            return Verdict::Open;
        if (opening->op.has(OpFlag::WritesExec))
            return instr.op == Op::v_permlane16_b32 || instr.op == Op::v_permlanex16_b32 ||
                           instr.op == Op::v_permlane64_b32
                       ? Verdict::Broken
                       : Verdict::Closed;
        const unsigned size = operand_size(instr, Src0, 64);
        const RegisterSet factors = Effects::registers_of(instr, Src0, size) | Effects::registers_of(instr, Src1, size);
        return next.op.types[Dst] == Type::Matrix && overlap(factors, opening->writes) ? Verdict::Broken
                                                                                       : Verdict::Closed;
    }
};

class HazardFinder {
public:
    HazardFinder(const Program& program, unsigned wave_size) : program_(program), wave_size_(wave_size) {
        effects_.reserve(program.instrs.size());
        for (const Instr& instr : program.instrs)
            loads_parameters_ |= effects_.emplace_back(instr, wave_size).op.unit == Unit::ParameterLoad;
    }

    std::vector<AluHazard> run() {
        for (uint32_t index = 0; index < effects_.size(); ++index) {
            const Effects& opening = effects_[index];
            if (opening.op.is_valu())
                open_at_valu(index, opening);
            if (loads_parameters_ && (opening.op.unit == Unit::Vmem || opening.op.unit == Unit::Lds))
                search(index, ParameterAfterMemory{&opening});
            if (opening.instr.op == Op::s_sendmsg && opening.instr.imm == message_dealloc_vgprs &&
                (index == 0 || effects_[index - 1].instr.op != Op::s_nop))
                hazards_.push_back({index, "it needs an s_nop before it"});
        }
        return std::move(hazards_);
    }

private:
    void open_at_valu(uint32_t index, const Effects& opening) {
        const RegisterSet results = opening.writes & all_vgprs;
        if (is_transcendental(opening.instr.op))
            search(index, TranscendentalUse{results});
        if (wave_size_ == 64 && results.any())
            search(index, PartialForwarding{results});
        if (wave_size_ == 64 && opening.op.types[Src2] == Type::Mask)
            search(index, MaskWrite{Effects::registers_of(opening.instr, Src2, 2) & ported_scalars});
        if (loads_parameters_)
            search(index, ParameterAfterValu{(opening.reads | opening.writes) & all_vgprs});
        if (opening.op.has(OpFlag::WritesExec) || opening.op.types[Dst] == Type::Matrix)
            search(index, NextValu{&opening});
    }

    template <typename State>
    void search(uint32_t opening, const State& state) {
        steps_left_ = most_search_steps;
        follow(opening + 1, state);
    }

    template <typename State>
    void follow(uint32_t index, State state) {
        for (; index < effects_.size() && steps_left_ > 0; ++index) {
            --steps_left_;
            const Effects& next = effects_[index];
            const Verdict verdict = state.meet(next);
            if (verdict == Verdict::Broken) {
                hazards_.push_back({index, State::message});
                steps_left_ = 0;
            }
            if (verdict != Verdict::Open)
                return;
            if (const auto target = next.op.unit == Unit::Branch ? program_.branch_target(index) : std::nullopt)
                follow(*target, state);
            if (ends_path(next.instr.op))
                return;
        }
    }

    const Program& program_;
    unsigned wave_size_;
    std::vector<Effects> effects_;
    bool loads_parameters_ = false;
    unsigned steps_left_ = 0;
    std::vector<AluHazard> hazards_;
};

} // namespace

std::vector<AluHazard> find_alu_hazards(const Program& program, unsigned wave_size) {
    return HazardFinder(program, wave_size).run();
}

} // namespace tepui::rdna
