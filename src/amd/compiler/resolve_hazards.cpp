// Cures RDNA3's hazards, which docs/amd-internals.md lists: dependences that the hardware does not see by itself. Most
// take an s_waitcnt_depctr. isa/hazards.cpp checks the result by another method.
//
// A forward data-flow analysis carries the recent writes along every path, and inserts the cures as it goes. The code
// is walked again until no loop brings anything new to its head, which is mostly twice. It must follow every pass that
// removes or reorders instructions.
#include <algorithm>
#include <bitset>

#include "amd/compiler/machine_code.h"
#include "amd/compiler/registers_used.h"
#include "amd/isa/validate.h"

namespace tepui::rdna {
namespace {

using Registers = std::bitset<512>;

// A VGPR that the vector ALU has written, and what has been issued since.
struct RecentWrite {
    static constexpr uint8_t lifetime = 8, most_exec_writes = 2;
    Reg reg;
    bool is_transcendental = false; // and its result may not be there yet
    uint8_t valus = 0, transcendentals = 0, exec_writes = 0;

    bool operator==(const RecentWrite&) const = default;
};

struct HazardState {
    std::vector<RecentWrite> writes;
    // The lane masks that the vector ALU has read last, and those that have been rewritten since, by which unit.
    Registers masks, masks_by_salu, masks_by_valu;
    bool follows_cmpx = false;

    // Says whether the other path brings anything new.
    bool merge(const HazardState& other) {
        const size_t before = weight();
        for (const RecentWrite& write : other.writes)
            if (std::ranges::find(writes, write) == writes.end())
                writes.push_back(write);
        masks |= other.masks;
        masks_by_salu |= other.masks_by_salu;
        masks_by_valu |= other.masks_by_valu;
        follows_cmpx |= other.follows_cmpx;
        return weight() != before;
    }

    size_t weight() const {
        return writes.size() + masks.count() + masks_by_salu.count() + masks_by_valu.count() + (follows_cmpx ? 1 : 0);
    }
};

class HazardResolver {
public:
    explicit HazardResolver(MachineCode& code)
        : code_(code), in_(std::move(code.lines)), arriving_(code.label_count), is_wave64_(code.wave_size == 64) {}

    // Says whether the head of a loop has got more than it had.
    bool walk() {
        code_.lines.clear();
        code_.lines.reserve(in_.size() + in_.size() / 8);
        state_ = {};
        std::vector<bool> is_behind(arriving_.size());
        bool changed = false;
        for (const Line& line : in_) {
            if (line.is_label()) {
                arriving_[line.label].merge(state_);
                state_ = arriving_[line.label];
                is_behind[line.label] = true;
                code_.lines.push_back(line);
                continue;
            }
            step(line);
            if (line.is_branch())
                changed |= arriving_[line.label].merge(state_) && is_behind[line.label];
            if (ends_path(line.instr.op))
                state_ = {};
        }
        return changed;
    }

private:
    // Forwarding mixes up two sources that were written shortly before and after a scalar write to EXEC.
    bool reads_across_exec(const RecentWrite& early, const Registers& reads) const {
        return is_wave64_ && early.exec_writes != 0 && std::ranges::any_of(state_.writes, [&](const RecentWrite& late) {
                   return reads[late.reg] && late.valus < early.valus && early.valus - late.valus <= 3 &&
                          late.valus <= 4 &&
                          (late.exec_writes < early.exec_writes || late.exec_writes == RecentWrite::most_exec_writes);
               });
    }

    // A mask of Dependency.
    unsigned needed_waits(const OpInfo& op, const Registers& reads) const {
        unsigned waits = 0;
        // The next part of the shader knows nothing of this one.
        const bool leaves = &op == &info(Op::s_setpc_b64);
        for (const RecentWrite& write : state_.writes)
            if (leaves ||
                (op.is_valu() && reads[write.reg] && (write.is_transcendental || reads_across_exec(write, reads))))
                waits |= Dependency::ValuVgprs;
        if (leaves ? state_.masks_by_salu.any() : (reads & state_.masks_by_salu).any())
            waits |= Dependency::SaluSgprs;
        if (const Registers early = reads & state_.masks_by_valu; early.any())
            waits |= Dependency::ValuVcc | Dependency::ValuSgprs;
        return waits;
    }

    void note_waits(unsigned waits) {
        if (waits & Dependency::ValuVgprs)
            state_.writes.clear();
        if (waits & Dependency::SaluSgprs)
            state_.masks_by_salu.reset();
        if (waits & (Dependency::ValuVgprs | Dependency::ValuVcc))
            state_.masks_by_valu.reset();
    }

    void note_valu(const Instr& instr, const Registers& reads, const Registers& written) {
        const bool is_slow = is_transcendental(instr.op);
        std::erase_if(state_.writes, [&](RecentWrite& write) {
            write.transcendentals += is_slow ? 1 : 0;
            ++write.valus;
            if (write.valus >= 6 || write.transcendentals >= 2)
                write.is_transcendental = false;
            write.transcendentals = write.is_transcendental ? write.transcendentals : 0;
            return written[write.reg] || write.valus >= RecentWrite::lifetime;
        });
        for_each_write(instr, code_.wave_size, [&](Reg reg) {
            if (is_vgpr(reg))
                state_.writes.push_back({reg, is_slow});
        });
        static const Registers ported_scalars = ~Registers() >> (512 - exec);
        if ((reads & ported_scalars).any())
            state_.masks.reset();
        state_.masks_by_valu |= state_.masks & written;
        if (is_wave64_ && info(instr.op).types[Src2] == Type::Mask && instr.reg[Src2] < exec)
            state_.masks.set(instr.reg[Src2]).set(instr.reg[Src2] + 1);
        state_.follows_cmpx = info(instr.op).has(OpFlag::WritesExec);
    }

    void step(const Line& line) {
        const Instr& instr = line.instr;
        const OpInfo& op = info(instr.op);
        Registers reads, written;
        if (op.is_valu() || op.unit == Unit::Salu) {
            for_each_read(instr, code_.wave_size, [&](Reg reg) { reads.set(reg); });
            for_each_write(instr, code_.wave_size, [&](Reg reg) { written.set(reg); });
        }
        if (state_.follows_cmpx &&
            (instr.op == Op::v_permlane16_b32 || instr.op == Op::v_permlanex16_b32 || instr.op == Op::v_permlane64_b32))
            step({make_instr(Op::v_nop), line.location});
        if (const unsigned waits = needed_waits(op, reads)) {
            code_.add(make_instr(Op::s_waitcnt_depctr, {}, uint16_t(~waits)), line.location).epilog = line.epilog;
            note_waits(waits);
        }
        code_.lines.push_back(line);
        if (op.is_valu()) {
            note_valu(instr, reads, written);
        } else if (op.unit == Unit::Salu) {
            state_.masks_by_valu.reset();
            state_.masks_by_salu |= state_.masks & written;
            for (RecentWrite& write : state_.writes)
                write.exec_writes += writes_exec(instr) && write.exec_writes < RecentWrite::most_exec_writes ? 1 : 0;
        } else if (op.unit >= Unit::Vmem && op.unit != Unit::ParameterLoad) {
            note_waits(Dependency::ValuVgprs); // these do that unasked
        }
    }

    MachineCode& code_;
    const std::vector<Line> in_;
    std::vector<HazardState> arriving_; // by label
    HazardState state_;
    const bool is_wave64_;
};

// A parameter load may overtake the instructions that still use its VGPR. For the vector ALU it has a field that says
// how many may be outstanding. Behind a label, any VGPR may just have been used.
void guard_parameter_loads(MachineCode& code) {
    constexpr int32_t most_outstanding = 15;
    const std::vector<Line> lines = std::move(code.lines);
    code.lines.clear();
    std::array<int32_t, 512> last_use{}; // counted in vector instructions, as are the next three
    int32_t now = most_outstanding, last_label = 0, last_transcendental = -1;
    Registers held_by_memory;
    for (Line line : lines) {
        const OpInfo& op = info(line.instr.op);
        const auto for_each_use = [&](auto visit) {
            for_each_read(line.instr, code.wave_size, visit);
            for_each_write(line.instr, code.wave_size, visit);
        };
        if (line.is_label()) {
            last_label = last_transcendental = now;
            held_by_memory.set();
        } else if (op.is_valu()) {
            ++now;
            for_each_use([&](Reg reg) { last_use[reg] = now; });
            last_transcendental = is_transcendental(line.instr.op) ? now : last_transcendental;
            held_by_memory.reset();
        } else if (op.unit == Unit::Vmem || op.unit == Unit::Lds) {
            for_each_use([&](Reg reg) { held_by_memory.set(reg); });
        } else if (op.unit == Unit::ParameterLoad) {
            if (held_by_memory[line.instr.reg[Dst]]) {
                code.add(make_instr(Op::s_waitcnt_depctr, {}, uint16_t(~Dependency::MemorySources)), line.location);
                held_by_memory.reset();
            }
            // Transcendentals finish out of order, so behind one the count means nothing.
            const int32_t used = std::max(last_use[line.instr.reg[Dst]], last_label), since = now - used;
            line.instr.imm = since >= most_outstanding ? most_outstanding : last_transcendental >= used ? 0 : since;
        }
        code.lines.push_back(line);
    }
}

} // namespace

void resolve_hazards(MachineCode& code) {
    HazardResolver resolver(code);
    while (resolver.walk()) {
    }
    if (std::ranges::any_of(code.lines, [](const Line& line) { return line.instr.op == Op::lds_param_load; }))
        guard_parameter_loads(code);
}

} // namespace tepui::rdna
