// Register allocation from end to end: spills each bank to its budget, assigns registers, checks the result, and
// removes the pseudo instructions.
//
// In SSA form, a program whose pressure is within the budget can be given registers without further spills, if values
// may be moved (Hack, "Register Allocation for Programs in SSA Form"). So spilling and assignment are separate passes,
// and each normally runs once.
#include <optional>

#include "compiler/mir/allocation/assign.h"
#include "compiler/mir/allocation/check.h"
#include "compiler/mir/spilling/spill.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::mir {
namespace {

// Undoes Builder::end_group(): hands the group's registers back to its members, and appends them to `order`.
void unpack_group(Program& program, const Instr& group, PoolVector<InstrId>& order) {
    const IdRange<InstrId> members = group_members(group);
    const Operand* def = program.defs(group).data();
    const Operand* outside = program.srcs(group).data();
    for (const InstrId id : members) {
        Instr& member = program.instrs[id];
        for (Operand& src : program.srcs(member)) {
            const Operand* placed = nullptr;
            for (InstrId earlier = members.first; src.is_register() && earlier < id && placed == nullptr; ++earlier)
                if (const uint32_t index = program.find_def(program.defs(program.instrs[earlier]), src); index != none)
                    placed = &program.defs(program.instrs[earlier])[index];
            if (src.is_register())
                src.reg = (placed != nullptr ? placed : outside++)->reg;
        }
        for (Operand& own : program.defs(member))
            own.reg = def++->reg;
        member.flags |= id == members.first ? group.flags & Instr::NoSpillBefore : Instr::NoSpillBefore;
        order.push_back(id);
    }
}

// The moves that the input's phis and copies need have been inserted by now, so those themselves can go.
void remove_pseudos(Program& program) {
    PoolVector<InstrId> order;
    order.reserve(program.order.size());
    for (Block& block : program.blocks) {
        const auto begin = uint32_t(order.size());
        for (const InstrId id : program.instrs_of(block)) {
            const Instr& instr = program.instrs[id];
            if (instr.opcode == pseudo::Group)
                unpack_group(program, instr, order);
            else if (instr.opcode != pseudo::Phi && (instr.opcode != pseudo::Copy || instr.has(Instr::Inserted)))
                order.push_back(id);
        }
        block.instrs = {begin, uint32_t(order.size())};
    }
    program.order = std::move(order);
}

class AllocationRun {
public:
    AllocationRun(Program& program, const AllocateOptions& options)
        : program_(program), target_(*program.target), options_(options) {}

    // Pressure is exact, but an instruction's tuples, alignments and fixed operands can still leave gaps that nothing
    // fits. That is rare. The bank is then spilled to a margin below its budget, which doubles on each failure, up to
    // the point where nothing else is live.
    Allocation run() {
        if (options_.check) {
            validate(program_);
            original_.emplace(program_);
        }
        for (;;) {
            Allocation result;
            clones_.clear();
            fit_banks(result);
            if (options_.after_spilling)
                options_.after_spilling();
            const BankId failed = assign_registers(program_, options_, result);
            if (failed == no_bank) {
                if (options_.check)
                    check_allocation(*original_, program_, clones_, result);
                remove_pseudos(program_);
                return result;
            }
            if (margins_[failed] >= result.budget[failed])
                fail(ErrorKind::Limit, "the operands of one instruction do not fit into {} {} registers",
                     result.budget[failed], target_.banks[failed].name);
            margins_[failed] = 2 * margins_[failed] + 1;
            if (original_)
                program_ = *original_;
        }
    }

private:
    // Settles each bank in turn: a register bank is spilled if it must be, and a memory bank gets its slots.
    void fit_banks(Allocation& result) {
        pressure_ = measure_pressure(program_);
        Counts hosted{};
        for (BankId bank = 0; bank < BankId(target_.banks.size()); ++bank) {
            const Bank& description = target_.banks[bank];
            if (!description.memory) {
                const uint32_t budget =
                    options_.budget[bank] != 0 ? std::min(options_.budget[bank], description.size) : description.size;
                result.budget[bank] = budget - std::min(budget, hosted[bank]);
                fit_bank(bank, result);
            } else if (has_slots(bank)) {
                result.used[bank] = assign_slots(program_, bank);
                // Cycles between slots may take a spare single and a spare pair.
                constexpr uint32_t spare_slots = 4;
                if (description.host != no_bank && result.used[bank] != 0) {
                    const uint32_t hosts = divide_up(result.used[bank] + spare_slots, description.slots_per_host);
                    result.budget[bank] = options_.budget[bank] != 0 ? std::min(hosts, options_.budget[bank]) : hosts;
                    hosted[description.host] += result.budget[bank];
                }
            }
        }
    }

    // Only the spiller makes slots, so only the values that were added need a look.
    bool has_slots(BankId bank) const {
        const auto in_bank = [&](const ValueInfo& info) { return target_.classes[info.type].bank == bank; };
        return original_ && std::any_of(program_.values.begin() + ptrdiff_t(original_->values.size()),
                                        program_.values.end(), in_bank);
    }

    void fit_bank(BankId bank, Allocation& result) {
        uint32_t& budget = result.budget[bank];
        const bool stressed =
            (options_.tight_registers || options_.spill_all) && target_.can_spill(bank) && pressure_.peak[bank] != 0;
        const uint32_t minimum = stressed || margins_[bank] != 0 ? minimum_budget(program_)[bank] : 0;
        if (stressed && options_.tight_registers)
            budget = std::min(budget, align_up(std::max(minimum + 1, pressure_.peak[bank] / 2), 2));
        const bool everything = (stressed && options_.spill_all) || margins_[bank] >= budget;
        if (pressure_.required[bank] <= budget && margins_[bank] == 0 && !(everything && budget != 0))
            return;
        if (!original_)
            original_.emplace(program_);
        const uint32_t goal = std::max(std::min(minimum, budget), budget - std::min(budget, margins_[bank]));
        const uint32_t reserve = std::min<uint32_t>(target_.banks[bank].spill_reserve, goal);
        budget -= reserve;
        spill(program_, bank, goal - reserve, everything, clones_, result);
        check_fixed_operands(bank, budget);
        // A rematerialised instruction keeps its sources live for longer, which adds to the pressure of later banks.
        if (std::any_of(target_.banks.begin() + bank + 1, target_.banks.end(),
                        [](const Bank& later) { return !later.memory; }))
            pressure_ = measure_pressure(program_);
    }

    void check_fixed_operands(BankId bank, uint32_t budget) const {
        const Bank& description = target_.banks[bank];
        for (const InstrId id : program_.order) {
            const Instr& instr = program_.instrs[id];
            for (const Operand& operand : program_.operands_of(instr)) {
                if (!operand.has(Operand::Fixed) || target_.classes[operand.type].bank != bank)
                    continue;
                if (const uint32_t end = operand.reg + program_.units_of(operand) - description.first; end > budget)
                    fail(ErrorKind::Limit, "the shader needs {} {} registers for its fixed operands, and has {}", end,
                         description.name, budget);
            }
        }
    }

    Program& program_;
    const Target& target_;
    const AllocateOptions& options_;
    std::optional<Program> original_; // kept once the spiller changes the program, and for the checker
    Pressure pressure_;
    Counts margins_{};
    std::vector<Clone> clones_;
};

} // namespace

Allocation allocate(Program& program, const AllocateOptions& options) {
    return AllocationRun(program, options).run();
}

} // namespace tepui::mir
