// The state of the spiller, whose method spill.cpp describes. A value is *held* while it is in a register. The walk
// takes one *step* at a time: a single instruction, or a whole no-spill region.
#pragma once

#include "compiler/mir/spilling/spill.h"

namespace tepui::mir {

class Spiller {
public:
    Spiller(Program& program, BankId bank, uint32_t budget, bool everything, std::vector<Clone>& clones)
        : program_(program), bank_(bank), description_(program.target->banks[bank]), edges_(description_.edges),
          slot_move_units_(slot_move_units(*program.target, bank)), budget_(budget),
          has_slots_(program.target->can_spill(bank)), everything_(everything && has_slots_), clones_(clones),
          uses_(program, bank), states_(program.values.size()), profile_(pressure_profile(program, bank)),
          held_(program.values.size()), entries_(program.blocks.size()), exits_(program.blocks.size()) {}

    void run();

private:
    using Time = NextUses::Time;

    // What is known of one value. `next` is the time of its next use, while it is held.
    struct State {
        Time next = 0;
        ValueId slot = no_value; // its copy in memory, once it has one
        InstrId remat = no_instr; // the instruction that rematerialises it
        uint32_t pinned_until = 0; // the present step reads it, up to this position
        uint32_t votes = 0; // at a join: the predecessors that have it in a register
        bool feeds_slot = false; // its last use is a phi of slots
    };
    // A store, reload or spilled phi that has been decided on. The program is changed only at the end, so positions
    // hold.
    struct Code {
        ValueId value;
        BlockId block;
        uint32_t position;
    };
    // A live-in value or phi that could be held at the start of a block.
    struct Candidate {
        ValueId value;
        Time rank; // the lowest keep their registers
        uint32_t phi; // its position, or none
    };

    bool in_bank(ValueId value) const { return program_.class_of(value).bank == bank_; }
    uint32_t size_of(ValueId value) const { return program_.class_of(value).size; }
    bool evictable(ValueId value) const { return states_[value].remat != no_instr || has_slots_; }
    bool needs_no_store(ValueId value) const {
        return states_[value].remat != no_instr || states_[value].slot != no_value;
    }
    std::span<const ValueId> saved(Range range) const { return {saved_.data() + range.begin, range.size()}; }

    template <typename Visit>
    void for_each_in_bank(std::span<const Operand> operands, Visit visit) {
        program_.for_each_value(operands, [&](ValueId value) {
            if (in_bank(value))
                visit(value);
        });
    }

    template <typename Visit>
    void for_each_phi(const Block& block, Visit visit) {
        const uint32_t end = body_begin(program_, block);
        for (uint32_t position = block.instrs.begin; position < end; ++position)
            if (const ValueId def = program_.defs(program_.instr_at(position))[0].value; in_bank(def))
                visit(def, position);
    }

    void find_rematerializable();
    void find_loop_peaks();
    Range save_held();
    void hold(ValueId value, uint32_t position);
    void release(ValueId value);
    ValueId add_slot(ValueId value);
    ValueId store(ValueId value, uint32_t position);
    [[noreturn]] void refuse() const;

    // spill.cpp: within a block.
    Time eviction_score(ValueId value) const;
    ValueId find_victim(Time horizon) const;
    void evict_batch(ValueId victim);
    void evict(ValueId value);
    bool make_room(uint32_t units, Time horizon);
    void reload(ValueId value);
    bool is_missing(ValueId value) const;
    void prefetch(uint32_t reloaded);
    bool touches_bank(const Instr& instr) const;
    void take_step();
    bool evict_after_use(const Instr& instr);
    void execute(const Instr& instr);

    // spill_joins.cpp: between blocks.
    uint32_t list_candidates(const Block& block, bool header);
    void spill_phi(ValueId def, uint32_t position);
    void enter_block(const Block& block);
    void join_edges(const Block& block);

    // spill_output.cpp
    void rewrite_spilled_phis();
    ValueId store_for_phi(ValueId value);
    void insert(Edits& edits, const Code& code, uint16_t opcode, ValueId to, ValueId from);
    void insert_clone(Edits& edits, const Code& code);
    void reserve_on_edges(Edits& edits);
    void gather_stores();
    void emit();

    Program& program_;
    BankId bank_;
    const Bank& description_;
    Edges edges_;
    uint32_t slot_move_units_;
    uint32_t budget_;
    bool has_slots_;
    bool everything_;
    std::vector<Clone>& clones_;
    NextUses uses_;
    PoolVector<State> states_;
    std::vector<uint32_t> profile_; // the pressure before spilling
    PoolVector<uint32_t> loop_peaks_;

    BlockId block_{0};
    Range step_;
    uint32_t position_ = 0;
    ValueSet held_; // in registers now
    uint32_t used_ = 0;
    PoolVector<ValueId> leaving_;
    PoolVector<Candidate> candidates_;
    bool slot_phis_ = false;

    PoolVector<ValueId> saved_;
    PoolVector<Range> entries_; // in saved_: what each block holds at its start
    PoolVector<Range> exits_;
    PoolVector<Code> stores_;
    PoolVector<Code> reloads_;
    PoolVector<Code> spilled_phis_;
};

} // namespace tepui::mir
