// Proves that an allocation is right, as regalloc2's checker does. It runs the allocated program on symbols: each
// register and slot holds the name of a value of the original program, or nothing. Inserted moves carry names about,
// and every original instruction must find its sources' names in the registers that it was given. At a join a register
// keeps its name only if all the edges agree, and blocks run again until nothing changes. Each bank runs along its own
// graph.
//
// It uses no liveness, death mark or value number of the allocated program, so a mistake in the allocator's analyses
// cannot hide itself. Each run of a block costs its instructions plus the size of the register files.
#include "compiler/mir/allocation/check.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/mir/form/text.h"
#include "util/error.h"

namespace tepui::mir {
namespace {

// A value and which half of it; a pair's second unit has the odd number.
using Symbol = uint32_t;
using SymbolicState = std::vector<Symbol>;

class Checker {
public:
    Checker(const Program& before, const Program& after, std::span<const Clone> clones, const Allocation& result,
            Edges edges)
        : before_(before), after_(after), target_(*after.target), result_(result), edges_(edges),
          originals_(after.instrs.size(), no_instr), entries_(after.blocks.size()) {
        for (const InstrId id : before.order)
            originals_[id] = id;
        for (const Clone& clone : clones)
            originals_[clone.instr] = clone.original;
        for (size_t bank = 0; bank < target_.banks.size(); ++bank) {
            const Bank& description = target_.banks[bank];
            offsets_[bank] = size_;
            if (description.edges == edges)
                size_ += description.memory ? result.used[bank]
                                            : std::max(description.first + description.size,
                                                       description.extra_first + description.extra_count);
        }
    }

    void run() {
        if (size_ == 0)
            return;
        entries_[0].assign(size_, none);
        for (std::set<BlockId> work{BlockId(0)}; !work.empty();) {
            const BlockId id = work.extract(work.begin()).value();
            state_ = entries_[id];
            // Only joins need their state again.
            if (after_.preds_of(after_.blocks[id], edges_).size() < 2)
                entries_[id] = {};
            for (const InstrId instr : after_.instrs_of(after_.blocks[id]))
                execute(instr);
            for (const BlockId succ : after_.blocks[id].successors(edges_))
                if (succ != no_block && flow(id, succ))
                    work.insert(succ);
        }
    }

    // The original instructions are all there, in order and unchanged, and operands keep their constraints.
    void check_structure() {
        for (const BlockId id : after_.block_ids()) {
            const Block& block = after_.blocks[id];
            const std::span<const InstrId> expected = before_.instrs_of(before_.blocks[id]);
            auto next = expected.begin();
            // Only a rematerialisable instruction may be missing, if each of its uses got a clone.
            const auto skip_removed = [&](InstrId until) {
                for (; next != expected.end() && *next != until; ++next)
                    if (!before_.instrs[*next].has(Instr::Rematerializable))
                        complain(*next, "is missing or out of order");
            };
            bool spill_code = false;
            bool ended = false;
            for (const InstrId instr_id : after_.instrs_of(block)) {
                const Instr& instr = after_.instrs[instr_id];
                check_operands(instr_id, block.logical);
                if (ended)
                    complain(instr_id, "follows the terminator");
                if (originals_[instr_id] != instr_id) {
                    spill_code = spill_code || instr.opcode == pseudo::Spill || instr.opcode == pseudo::Reload;
                    continue;
                }
                skip_removed(instr_id);
                if (next++ == expected.end())
                    complain(instr_id, "is in the wrong block");
                if (std::exchange(spill_code, false) && before_.instrs[instr_id].has(Instr::NoSpillBefore))
                    complain(instr_id, "has spill code before it, in a no-spill region");
                ended = instr.has(Instr::Terminator);
            }
            skip_removed(no_instr);
        }
    }

private:
    [[noreturn]] void complain(InstrId id, const char* problem) const {
        fail(ErrorKind::Internal, "register allocation is wrong: `{}` {}", print(after_, after_.instrs[id]), problem);
    }

    uint32_t units(const Operand& operand) const { return operand.count * target_.size_of(operand.type); }
    bool followed(const Operand& operand) const {
        return operand.is_register() && target_.bank_of(operand.type).edges == edges_;
    }
    // The part of a state that an operand's registers or slots are.
    Symbol* cells(SymbolicState& state, const Operand& operand) const {
        return state.data() + offsets_[target_.classes[operand.type].bank] + operand.reg;
    }
    bool share(const Operand& a, const Operand& b) const {
        return a.is_register() && b.is_register() && target_.classes[a.type].bank == target_.classes[b.type].bank &&
               a.reg < b.reg + units(b) && b.reg < a.reg + units(a);
    }
    // What a unit of an operand of the original program holds.
    Symbol symbol(const Operand& original, uint32_t unit) const {
        const uint32_t size = target_.size_of(original.type);
        const ValueId value = before_.value_at(original, unit / size);
        return value == no_value ? none : 2 * value + unit % size;
    }

    // Checks that an operand lies within the budget, is aligned, and is where it was fixed.
    void check_range(InstrId id, const Operand& operand, const Operand& original) const {
        const RegisterClass& type = target_.classes[operand.type];
        const Bank& bank = target_.banks[type.bank];
        const uint64_t end = uint64_t{operand.reg} + units(operand);
        uint32_t alignment = type.size;
        while (alignment < units(operand) && alignment < bank.tuple_alignment)
            alignment *= 2;
        const bool ordinary = operand.reg >= bank.first && end <= bank.first + result_.used[type.bank] &&
                              (type.limit == 0 || end <= type.limit);
        const bool extra = operand.reg >= bank.extra_first && end <= bank.extra_first + bank.extra_count;
        if (!(ordinary || extra) || operand.reg % alignment != 0 ||
            (!bank.memory && result_.used[type.bank] > result_.budget[type.bank]))
            complain(id, "has an operand outside its registers, or misaligned");
        if (original.has(Operand::Fixed) && operand.reg != original.reg)
            complain(id, "has a fixed operand in another register");
    }

    // Checks that an instruction is its original with registers added, and that those meet its constraints.
    void check_operands(InstrId id, bool lanes_known) const {
        const Instr& instr = after_.instrs[id];
        const bool has_original = originals_[id] != no_instr;
        const Instr& original = has_original ? before_.instrs[originals_[id]] : instr;
        const Operand* operands = after_.operands.data() + instr.first_operand;
        const Operand* originals = (has_original ? before_ : after_).operands.data() + original.first_operand;
        if ((!has_original && instr.opcode < pseudo::Copy) || instr.opcode != original.opcode ||
            instr.payload != original.payload || instr.def_count != original.def_count ||
            instr.src_count != original.src_count)
            complain(id, "is not an instruction of the original program");
        for (uint32_t i = 0; i < instr.def_count + instr.src_count; ++i) {
            const Operand& operand = operands[i];
            if (operand.count != originals[i].count || operand.payload != originals[i].payload ||
                (instr.opcode != pseudo::Phi && operand.type != originals[i].type) ||
                (!operand.is_register() && operand.bits() != originals[i].bits()))
                complain(id, "has a changed operand");
            if (!operand.is_register() || (instr.opcode == pseudo::Phi && i != 0))
                continue;
            check_range(id, operand, originals[i]);
            if (!lanes_known && target_.bank_of(operand.type).edges == Edges::Logical)
                complain(id, "touches a per-lane register where the lane mask is not its block's");
        }
        for (uint32_t d = 0; d < instr.def_count && instr.opcode != pseudo::Phi; ++d) {
            if (originals[d].has(Operand::Tied) && operands[d].reg != operands[instr.def_count + originals[d].tie].reg)
                complain(id, "has a def away from the source that it is tied to");
            for (uint32_t i = d + 1; i < instr.def_count + instr.src_count; ++i) {
                const bool tied = originals[d].has(Operand::Tied) && i == instr.def_count + originals[d].tie;
                const bool apart = i < instr.def_count || originals[d].has(Operand::EarlyClobber) ||
                                   originals[i].has(Operand::LateKill);
                if (apart && !tied && share(operands[d], operands[i]) &&
                    (i < instr.def_count || matters(operands[d], operands[i], has_original ? &originals[i] : nullptr)))
                    complain(id, "has operands that must not share a register");
            }
        }
    }

    // Whether a def overlaps a part of the source that is not undefined.
    bool matters(const Operand& def, const Operand& src, const Operand* original) const {
        for (uint32_t unit = 0; unit < units(src); ++unit)
            if (src.reg + unit - def.reg < units(def) && (original == nullptr || symbol(*original, unit) != none))
                return true;
        return false;
    }

    // An inserted Copy, Swap, Spill or Reload carries whatever its sources hold.
    void execute_move(const Instr& instr) {
        carried_.clear();
        for (const Operand& src : after_.srcs(instr))
            if (followed(src))
                carried_.insert(carried_.end(), cells(state_, src), cells(state_, src) + units(src));
        if (instr.opcode == pseudo::Swap)
            std::rotate(carried_.begin(), carried_.begin() + carried_.size() / 2, carried_.end());
        size_t next = 0;
        for (const Operand& def : after_.defs(instr))
            for (uint32_t unit = 0; followed(def) && unit < units(def); ++unit)
                cells(state_, def)[unit] = next < carried_.size() ? carried_[next++] : none;
    }

    void expect(InstrId id, SymbolicState& state, const Operand& place, const Operand& original) const {
        for (uint32_t unit = 0; followed(place) && unit < units(place); ++unit)
            if (symbol(original, unit) != none && cells(state, place)[unit] != symbol(original, unit))
                complain(id, "reads a register that does not hold its source");
    }

    void define(SymbolicState& state, const Operand& place, const Operand& original) const {
        for (uint32_t unit = 0; followed(place) && unit < units(place); ++unit)
            cells(state, place)[unit] = symbol(original, unit);
    }

    void execute(InstrId id) {
        const Instr& instr = after_.instrs[id];
        if (originals_[id] == no_instr)
            return execute_move(instr);
        if (instr.opcode == pseudo::Phi)
            return;
        const Instr& original = before_.instrs[originals_[id]];
        for (unsigned i = 0; i < instr.src_count; ++i) {
            // The moves for a Copy of the input stand before it, so its source must by now be in the def's register.
            const bool copy = instr.opcode == pseudo::Copy;
            if (!copy || read_later(before_.defs(original)[i].value))
                expect(id, state_, copy ? after_.defs(instr)[i] : after_.srcs(instr)[i], before_.srcs(original)[i]);
        }
        for (unsigned i = 0; i < instr.def_count; ++i)
            define(state_, after_.defs(instr)[i], before_.defs(original)[i]);
    }

    bool read_later(ValueId value) {
        if (read_.empty()) {
            read_.resize(before_.values.size());
            for (const InstrId id : before_.order)
                before_.for_each_value(before_.srcs(before_.instrs[id]), [&](ValueId source) { read_[source] = 1; });
        }
        return read_[value] != 0;
    }

    // Passes the state along an edge, on which each phi's source must already be in the phi's register. Returns whether
    // the successor has to run, or to run again.
    bool flow(BlockId from, BlockId to) {
        SymbolicState arriving = state_;
        const std::span<const BlockId> preds = after_.preds_of(after_.blocks[to], edges_);
        const auto index = size_t(std::lower_bound(preds.begin(), preds.end(), from) - preds.begin());
        for (const InstrId id : after_.instrs_of(after_.blocks[to])) {
            if (after_.instrs[id].opcode != pseudo::Phi)
                break;
            const Operand& def = after_.defs(after_.instrs[id])[0];
            if (!followed(def))
                continue;
            expect(id, state_, def, before_.srcs(before_.instrs[id])[index]);
            define(arriving, def, before_.defs(before_.instrs[id])[0]);
        }
        SymbolicState& entry = entries_[to];
        if (entry.empty() || preds.size() < 2) {
            entry = std::move(arriving);
            return true;
        }
        bool changed = false;
        for (size_t i = 0; i < entry.size(); ++i) {
            changed = changed || (entry[i] != arriving[i] && entry[i] != none);
            entry[i] = entry[i] == arriving[i] ? entry[i] : none;
        }
        return changed;
    }

    const Program& before_;
    const Program& after_;
    const Target& target_;
    const Allocation& result_;
    Edges edges_;
    std::vector<InstrId> originals_; // for each instruction, the original that it is or repeats
    Counts offsets_{};
    uint32_t size_ = 0;
    std::vector<SymbolicState> entries_;
    SymbolicState state_;
    std::vector<Symbol> carried_;
    std::vector<uint8_t> read_;
};

} // namespace

void check_allocation(const Program& before, const Program& after, std::span<const Clone> clones,
                      const Allocation& result) {
    Checker linear(before, after, clones, result, Edges::Linear);
    linear.check_structure();
    linear.run();
    Checker(before, after, clones, result, Edges::Logical).run();
}

} // namespace tepui::mir
