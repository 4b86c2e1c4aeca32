// Checks a program in one walk, with no knowledge of the compiler. Waits are followed through straight-line code only,
// and a VGPR only while EXEC stays the same, so every complaint is certain. The simulator checks the rest, lane by
// lane.
#include "amd/isa/validate.h"

#include <algorithm>

#include "amd/isa/text.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

// How many different values cross the constant bus.
unsigned scalar_values_read(const Instr& instr, unsigned wave_size) {
    unsigned count = 0;
    for (const Slot slot : {Src0, Src1, Src2}) {
        const Reg reg = instr.reg[slot];
        const unsigned size = operand_size(instr, slot, wave_size);
        bool counts = size != 0 && (is_scalar_register(reg) || reg == literal || reg == scc);
        for (unsigned before = Src0; before < slot; ++before)
            counts &= instr.reg[before] != reg || operand_size(instr, Slot(before), wave_size) != size;
        count += counts;
    }
    return count;
}

const char* find_register_hazard(const Instr& instr, Slot slot, unsigned size) {
    const Reg reg = operand_reg(instr, slot);
    if (is_vgpr(reg) && info(instr.op).types[slot] == Type::Mask)
        return "a lane mask must be scalar";
    if (is_vgpr(reg))
        return reg + size > 512 && (slot != Src0 || instr.nsa_dwords == 0) ? "an operand runs past v255" : nullptr;
    if (!is_scalar_register(reg) || size == 1)
        return nullptr;
    if (reg % std::min(size, 4u) != 0)
        return "an SGPR tuple is misaligned";
    const bool named_pair = size == 2 && (reg == vcc || reg == exec);
    return reg + size > sgpr_count && !named_pair ? "an operand runs past s105" : nullptr;
}

const char* find_lane_hazard(const Instr& instr) {
    const bool reads_lane = instr.op == Op::v_readlane_b32 || instr.op == Op::v_readfirstlane_b32;
    const bool permutes = instr.op == Op::v_permlane16_b32 || instr.op == Op::v_permlanex16_b32;
    if ((reads_lane || permutes || instr.op == Op::v_swap_b32) && !is_vgpr(instr.reg[Src0]))
        return "the first source must be a VGPR";
    if (instr.op == Op::v_writelane_b32 && is_vgpr(instr.reg[Src0]))
        return "the value must be scalar";
    if (((permutes || info(instr.op).has(OpFlag::IgnoresExec)) && is_vgpr(instr.reg[Src1])) ||
        (permutes && is_vgpr(instr.reg[Src2])))
        return "the lane select must be scalar";
    return nullptr;
}

// Follows the counters of s_waitcnt, to find a register that is used before its operation is known to be done.
class WaitChecker {
public:
    explicit WaitChecker(unsigned wave_size) : wave_size_(wave_size) {}

    void forget() { wait({0, 0, 0}); }

    // The register that the instruction touches too early, if any.
    std::optional<Reg> step(const Instr& instr) {
        const OpInfo& op = info(instr.op);
        if (instr.op == Op::s_waitcnt)
            wait(WaitCounts::unpack(instr.imm));
        std::optional<Reg> early;
        for (unsigned slot = 0; slot < SlotCount; ++slot) {
            // Results of one queue arrive in order, so one may overwrite another.
            const bool queued = slot == Dst && (op.unit == Unit::Vmem || op.unit == Unit::Lds);
            for (unsigned i = 0, size = operand_size(instr, Slot(slot), wave_size_); i < size; ++i) {
                const auto reg = Reg(operand_reg(instr, Slot(slot), i) % 512);
                const Pending& pending = pending_[reg];
                const bool harmless =
                    (queued && pending.unit == op.unit) || (pending.unit == Unit::Export && slot >= Src0);
                if (is_outstanding(reg) && !harmless)
                    early = reg;
            }
        }
        if (writes_exec(instr) && is_exporting())
            early = exec;
        issue(instr);
        return early;
    }

private:
    struct Pending {
        uint32_t clock = 0, number = 0;
        Unit unit = Unit::Control;
        uint8_t queue = 0;
    };
    struct Queue {
        uint32_t issued = 0, finished = 0;
    };
    // There is a queue for each unit, and the last unit has one for each kind of export.
    static constexpr unsigned first_export_queue = unsigned(Unit::Export);

    bool is_outstanding(Reg reg) const {
        const Pending& pending = pending_[reg];
        return (!is_vgpr(reg) || pending.clock > vgprs_since_) && pending.number > queues_[pending.queue].finished;
    }

    bool is_exporting() const {
        return std::any_of(queues_.begin() + first_export_queue, queues_.end(),
                           [](const Queue& queue) { return queue.finished != queue.issued; });
    }

    void wait(WaitCounts counts) {
        auto drain = [&](unsigned index, unsigned left) {
            Queue& queue = queues_[index];
            queue.finished = std::max(queue.finished, queue.issued - std::min(queue.issued, left));
        };
        drain(unsigned(Unit::Vmem), counts.vm);
        drain(unsigned(Unit::Lds), counts.lgkm);
        if (counts.lgkm == 0)
            drain(unsigned(Unit::Smem), 0);
        for (unsigned kind = 0; kind < export_kind_count; ++kind)
            drain(first_export_queue + kind, counts.exp);
    }

    void issue(const Instr& instr) {
        const OpInfo& op = info(instr.op);
        const unsigned results = operand_size(instr, Dst, wave_size_);
        if (writes_exec(instr))
            vgprs_since_ = ++clock_;
        if (op.unit < Unit::Smem || (op.unit == Unit::Vmem && results == 0))
            return;
        const bool is_export = op.unit == Unit::Export;
        const auto index = uint8_t(unsigned(op.unit) + (is_export ? unsigned(export_kind(instr)) : 0));
        // A full counter holds the operation back until the oldest is done.
        Queue& queue = queues_[index];
        if (op.unit != Unit::Smem &&
            queue.issued - queue.finished == (is_export ? WaitCounts::max_exp : WaitCounts::max_vm))
            ++queue.finished;
        const Pending pending{++clock_, ++queue.issued, op.unit, index};
        for (unsigned i = 0; i < results; ++i)
            pending_[operand_reg(instr, Dst, i) % 512] = pending;
        for (const Slot slot : {Src0, Src1, Src2, Src3})
            if (is_export && operand_size(instr, slot, wave_size_) != 0)
                pending_[instr.reg[slot]] = pending;
    }

    unsigned wave_size_;
    uint32_t clock_ = 0, vgprs_since_ = 0;
    std::array<Pending, 512> pending_{};
    std::array<Queue, first_export_queue + export_kind_count> queues_{};
};

const char* find_clause_hazard(const Program& program, uint32_t index, const std::vector<bool>& is_target) {
    const uint32_t length = program.instrs[index].imm + 1;
    if (length < 2 || length > max_clause_length || index + length >= program.instrs.size())
        return "a clause holds 2 to 63 instructions, all within the program";
    const ClauseKind kind = clause_kind(program.instrs[index + 1]);
    for (uint32_t i = index + 1; i <= index + length; ++i) {
        if (kind == ClauseKind::None || clause_kind(program.instrs[i]) != kind)
            return "a clause holds memory instructions of one kind";
        if (is_target[i])
            return "a branch enters the clause";
    }
    return nullptr;
}

} // namespace

bool writes_exec(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    const auto names_exec = [&](Slot slot) { return op.types[slot] != Type::None && (instr.reg[slot] | 1) == exec_hi; };
    return op.has(OpFlag::WritesExec) || names_exec(Dst) || names_exec(Sdst);
}

bool has_output_modifiers(Op op) {
    const Type type = info(op).types[Dst];
    return is_float(type) && op != Op::v_frexp_mant_f32 && op != Op::v_frexp_mant_f16 && op != Op::v_frexp_mant_f64;
}

const char* find_prefetch_hazard(const Program& program) {
    const auto last = std::find_if(program.instrs.rbegin(), program.instrs.rend(),
                                   [](const Instr& instr) { return instr.op != Op::s_code_end; });
    if (last - program.instrs.rbegin() < prefetch_dwords || program.offsets.back() % instruction_line_dwords != 0)
        return "the code must end with three whole lines of s_code_end, which the chip fetches ahead";
    return nullptr;
}

ClauseKind clause_kind(const Instr& instr) {
    const OpInfo& op = info(instr.op);
    if (op.unit == Unit::Smem)
        return ClauseKind::Scalar;
    if (op.unit != Unit::Vmem || op.is_atomic())
        return ClauseKind::None;
    const bool flat = !is_buffer(instr.encoding) && !is_mimg(instr.encoding);
    if (op.has(OpFlag::Stores))
        return flat ? ClauseKind::FlatStore : ClauseKind::Store;
    return flat ? ClauseKind::Flat : op.has(OpFlag::Sampled) ? ClauseKind::Sample : ClauseKind::Load;
}

const char* find_operand_hazard(const Instr& instr, unsigned wave_size) {
    const OpInfo& op = info(instr.op);
    for (unsigned slot = 0; slot < SlotCount; ++slot)
        if (const unsigned size = operand_size(instr, Slot(slot), wave_size); size != 0)
            if (const char* hazard = find_register_hazard(instr, Slot(slot), size))
                return hazard;
    if (op.unit == Unit::Smem && instr.reg[Dst] >= m0)
        return "a scalar load cannot write m0 or exec";
    if (op.unit == Unit::Smem && op.types[Src0] == Type::B128 && instr.imm < 0)
        return "a scalar buffer load takes no negative offset";
    if (op.types[Dst] != Type::None && !is_vgpr(operand_reg(instr, Dst)) && instr.reg[Dst] >= zero)
        return "the result must be a register";
    if (is_buffer(instr.encoding) && instr.reg[Src2] == literal)
        return "a buffer offset cannot be a literal";
    if (op.unit == Unit::Vmem && op.has(OpFlag::Stores) && instr.dlc)
        return "stores and atomics must not set dlc";
    if (op.unit == Unit::Vmem && !op.has(OpFlag::Stores) && instr.glc != instr.dlc)
        return "a coherent load sets both glc and dlc, to pass both caches";
    if (!op.is_valu())
        return nullptr;
    const bool float_result = is_float(op.types[Dst]);
    if ((instr.omod != 0 || (instr.clamp && float_result)) && !has_output_modifiers(instr.op))
        return "the opcode takes no output modifier";
    if (scalar_values_read(instr, wave_size) > (op.has(OpFlag::NarrowBus) ? 1 : 2))
        return "more scalar values than the constant bus carries";
    return find_lane_hazard(instr);
}

std::vector<Hazard> find_hazards(const Program& program, unsigned wave_size) {
    std::vector<Hazard> hazards;
    const auto count = uint32_t(program.instrs.size());
    auto report = [&](uint32_t index, const char* message) {
        if (message)
            hazards.push_back({index, fmt::format("byte 0x{:x}, `{}`: {}", 4 * program.offsets[index],
                                                  print(program.instrs[index], wave_size), message)});
    };
    std::vector<bool> is_target(count + 1);
    for (uint32_t i = 0; i < count; ++i) {
        if (info(program.instrs[i].op).unit != Unit::Branch)
            continue;
        if (const std::optional<uint32_t> target = program.branch_target(i))
            is_target[*target] = true;
        else
            report(i, "the branch does not land on an instruction");
    }
    WaitChecker waits(wave_size);
    for (uint32_t i = 0; i < count; ++i) {
        const Instr& instr = program.instrs[i];
        report(i, find_operand_hazard(instr, wave_size));
        if (instr.op == Op::s_clause)
            report(i, find_clause_hazard(program, i, is_target));
        if (const std::optional<Reg> reg = waits.step(instr))
            report(i, *reg == exec
                          ? "EXEC is written while an export is outstanding: it needs an s_waitcnt first"
                          : fmt::format("{:c}{} needs an s_waitcnt first", is_vgpr(*reg) ? 'v' : 's', *reg % first_vgpr)
                                .c_str());
        if (ends_path(instr.op) || instr.op == Op::s_swappc_b64)
            waits.forget();
    }
    return hazards;
}

} // namespace tepui::rdna
