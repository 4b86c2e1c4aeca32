// Brings a selected program into the form that the scheduler and the allocator need: SSA without variables or dead
// code, no value that one instruction wants in two places, and liveness computed. Selectors rely on the removal of dead
// code, as they emit values that a later pattern may fold away. Each step is linear in the program, or in its live
// sets.
#include "compiler/mir/lowering/prepare.h"

#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {
namespace {

// Finds the instructions that are needed, in one walk from the end. Only a back edge can use a value whose def the walk
// has passed. That def is then revived, with all that it needs, so dead cycles of phis are found too.
class DeadCodeSearch {
public:
    explicit DeadCodeSearch(const Program& program) : program_(program), states_(program.values.size(), unseen) {}

    // The positions of the dead instructions.
    PoolVector<uint32_t> run() {
        PoolVector<uint32_t> dead;
        for (auto position = uint32_t(program_.order.size()); position-- > 0;) {
            const Instr& instr = program_.instr_at(position);
            if (!is_needed(instr)) {
                dead.push_back(position);
                program_.for_each_value(program_.defs(instr), [&](ValueId value) { states_[value] = position; });
                continue;
            }
            use_sources(instr);
            while (!revived_.empty()) {
                const Instr& revived = program_.instr_at(revived_.back());
                revived_.pop_back();
                program_.for_each_value(program_.defs(revived), [&](ValueId value) { states_[value] = used; });
                use_sources(revived);
            }
        }
        const auto is_revived = [&](uint32_t position) { return is_needed(program_.instr_at(position)); };
        dead.erase(std::remove_if(dead.begin(), dead.end(), is_revived), dead.end());
        return dead;
    }

private:
    // Any other state is the position of a def that has seemed dead so far.
    static constexpr uint32_t unseen = none;
    static constexpr uint32_t used = none - 1;

    bool is_needed(const Instr& instr) const {
        if (instr.has(Instr::SideEffects | Instr::Terminator) || instr.def_count == 0)
            return true;
        for (const Operand& def : program_.defs(instr)) {
            // A def that is no register stands for something that mir does not track, such as a special register.
            if (!def.is_register())
                return true;
            for (unsigned i = 0; i < def.count; ++i)
                if (states_[program_.value_at(def, i)] == used)
                    return true;
        }
        return false;
    }

    void use_sources(const Instr& instr) {
        program_.for_each_value(program_.srcs(instr), [&](ValueId value) {
            if (const uint32_t state = std::exchange(states_[value], used); state < used)
                revived_.push_back(state);
        });
    }

    const Program& program_;
    PoolVector<uint32_t> states_; // for each value
    PoolVector<uint32_t> revived_;
};

} // namespace

void remove_dead_code(Program& program) {
    const PoolVector<uint32_t> dead = DeadCodeSearch(program).run();
    Edits edits;
    for (auto next = dead.rbegin(); next != dead.rend(); ++next) {
        const uint32_t position = *next;
        edits.remove(position);
        // If it began a no-spill region, the next instruction now does.
        if (!program.instr_at(position).has(Instr::NoSpillBefore) && position + 1 < program.order.size())
            program.instr_at(position + 1).flags &= ~Instr::NoSpillBefore;
    }
    edits.apply(program);
}

// A value is in one register at a time. If an instruction constrains it twice, as in the tuple (x, x), the second use
// gets a copy. With the copy in the program, pressure counts its register.
void copy_repeated_sources(Program& program) {
    struct Claim {
        InstrId instr = no_instr;
        bool placed = false; // in a particular register, rather than only kept out of some
    };
    PoolVector<Claim> claims(program.values.size());
    Edits edits;
    for (const BlockId block : program.block_ids()) {
        for (uint32_t position = program.blocks[block].instrs.begin; position < program.blocks[block].instrs.end;
             ++position) {
            const InstrId id = program.order[position];
            if (!has_constraints(program.operands_of(program.instrs[id])))
                continue;
            const Instr instr = program.instrs[id];
            const uint64_t tied = tied_sources(program, instr);
            for (unsigned s = 0; s < instr.src_count; ++s) {
                const Operand src = program.srcs(instr)[s];
                const bool placed = src.count > 1 || src.has(Operand::Fixed) || is_tied(tied, s);
                for (unsigned i = 0; i < src.count && (placed || src.has(Operand::LateKill)); ++i) {
                    const ValueId value = program.value_at(src, i);
                    if (value == no_value)
                        continue;
                    if (claims[value].instr != id || !(placed || claims[value].placed)) {
                        claims[value] = {id, placed};
                        continue;
                    }
                    const Operand original = program.operand(value);
                    const Operand copy = program.operand(program.add_value(src.type, program.values[value].name));
                    const InstrId added = program.add_instr(pseudo::Copy, {&copy, 1}, {&original, 1});
                    program.instrs[added].location = instr.location;
                    program.instrs[added].flags = instr.flags & Instr::NoSpillBefore;
                    program.value_at(program.srcs(instr)[s], i) = copy.value;
                    edits.insert(block, position, added);
                }
            }
        }
    }
    edits.apply(program);
}

void prepare(Program& program) {
    lower_variables(program);
    remove_dead_code(program);
    copy_repeated_sources(program);
    update_liveness(program);
}

} // namespace tepui::mir
