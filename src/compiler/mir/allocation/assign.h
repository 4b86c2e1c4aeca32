// Register assignment. It walks the blocks in layout order, in which a def comes before its uses, and tracks the
// contents of every register. A value may change its register between instructions and on edges, so assignment does not
// fail while pressure is within the budget. Mesa's ACO and ir3 work in the same way; see Colombet et al.,
// "Graph-Coloring and Treescan Register Allocation Using Repairing".
//
// To keep such moves rare, the walk follows a *plan*: a preferred register for each bundle (bundles.h), which is
// reserved for the time that the bundle is live. A plan is only advice, and correctness never depends on it.
//
//   plan_ahead.cpp  plans the merge sets before the walk
//   plan.cpp        keeps the reservations, and picks a register for a single value
//   assign.cpp      the walk, and instructions without constraints
//   displace.cpp    instructions with constraints, for which other values may have to move
//   edges.cpp       the copies on edges, and the output
#pragma once

#include <bitset>

#include "compiler/mir/allocation/bundles.h"
#include "compiler/mir/allocation/parallel_copy.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {

// Gives every value of a memory bank its slot, and returns the number of slots used.
uint32_t assign_slots(Program& program, BankId bank);

// Returns no_bank, or a bank that is too fragmented for some instruction, in which case no code has changed.
// Allocation::budget is an input, and so is Allocation::used for memory banks. Phis, groups and the input's copies
// stay in the program, for the checker to see; the moves that they need are made before them.
BankId assign_registers(Program& program, const AllocateOptions& options, Allocation& result);

using RegisterSet = std::bitset<max_registers>;

// The state of one bank.
struct RegisterFile {
    const Bank* bank = nullptr;
    uint32_t begin = 0; // the ordinary registers
    uint32_t end = 0;
    uint32_t cursor = 0; // where a search starts
    uint32_t top = 0; // one past the highest ordinary register used
    uint32_t step = 1; // 2 if all values are pairs, whose first units then hold the reservations of both
    bool has_pairs = false;
    bool planned_ahead = false;
    PoolVector<ValueId> owner; // for each unit, the value that is in it now
    PoolVector<uint32_t> reserved; // for each register, a list of the segments for which it is planned
    std::array<uint64_t, max_registers / 64> ordinary{};
    std::array<uint64_t, max_registers / 64> free{}; // of the ordinary registers

    bool is_ordinary(Register reg) const { return reg >= begin && reg < end; }
    uint32_t limit_of(const RegisterClass& type) const { return type.limit != 0 ? std::min(type.limit, end) : end; }
    bool is_free(Register reg, uint32_t size) const {
        return owner[reg] == no_value && owner[reg + size - 1] == no_value;
    }
    // A size is 1 or 2, so 2 * size - 1 has a bit for each unit.
    void occupy(Register reg, uint32_t size, ValueId value) {
        owner[reg] = owner[reg + size - 1] = value;
        free[reg / 64] &= ~(uint64_t{2 * size - 1} << reg % 64);
        if (reg < end)
            top = std::max<uint32_t>(top, reg + size);
    }
    void vacate(Register reg, uint32_t size) {
        owner[reg] = owner[reg + size - 1] = no_value;
        free[reg / 64] |= uint64_t{2 * size - 1} << reg % 64 & ordinary[reg / 64];
    }
};

// Plans the merge sets of one bank, and adds their reservations to `file`.
void plan_ahead(const Program& program, Bundles& bundles, BankId bank, RegisterFile& file);

class Assigner {
public:
    Assigner(Program& program, const AllocateOptions& options, Allocation& result);
    BankId run();

private:
    // An operand of the present instruction that needs particular registers.
    struct Request {
        Operand* operand; // a source, or an untied def
        Operand* tied; // the def that is tied to this source, or null
        bool is_def;
        uint32_t units;
    };
    struct Relocation {
        ValueId value;
        Register reg;
    };
    // A move that is to be inserted. The program is changed only at the end, so positions hold during the walk.
    struct Code {
        BlockId block;
        uint32_t position;
        Move move;
        InstrId reserve = no_instr; // for a move between slots: the Reserve instruction
    };

    RegisterFile& file_of(ClassId type) { return files_[target_.classes[type].bank]; }
    uint32_t size_of(ValueId value) const { return program_.class_of(value).size; }
    bool in_registers(const Operand& operand) const {
        return operand.is_register() && (register_classes_ >> operand.type & 1) != 0;
    }
    uint32_t limit_of(ClassId type) { return file_of(type).limit_of(target_.classes[type]); }

    void occupy(ValueId value, Register reg) {
        const RegisterClass& type = program_.class_of(value);
        where_[value] = reg;
        files_[type.bank].occupy(reg, type.size, value);
    }
    void vacate(ValueId value) {
        const RegisterClass& type = program_.class_of(value);
        files_[type.bank].vacate(where_[value], type.size);
    }

    // plan.cpp
    void plan_fixed();
    void plan_fixed_operand(const Operand& operand, uint32_t time);
    void reserve(RegisterFile& file, Register reg, uint32_t size, uint32_t segments);
    void commit(uint32_t bundle, ClassId type, Register reg);
    void commit_set(const MergeSet& set, Register base);
    uint32_t first_conflict(RegisterFile& file, Register reg, uint32_t size, uint32_t segments);
    uint32_t gap_after(const RegisterFile& file, Register reg, uint32_t end) const;
    uint32_t set_conflicts(const MergeSet& set, Register base, uint32_t enough);
    void plan_set(const MergeSet& set);
    void unreserve(RegisterFile& file, Register reg, uint32_t segments);
    void review_plan(MergeSet& set);
    Register planned_register(ValueId value);
    Register planned_base(const Operand& operand);
    Register search_register(ValueId value, uint32_t segments, Register hint, const RegisterSet* barred);
    bool is_usable(ValueId value, Register reg, const RegisterSet* barred);
    Register choose_register(ValueId value, Register hint, const RegisterSet* barred);
    void note_placement(ValueId value, Register reg, uint32_t from);
    void note_departure(ValueId value, Register reg);

    // assign.cpp
    void enter_block();
    bool place_phis();
    void leave_block();
    bool place_instr(const Instr& instr);
    bool is_plain(const Instr& instr);
    bool place_plain(const Instr& instr);
    Register hint_for(const Instr& instr, const Operand& def) const;
    void finish_instr(const Instr& instr);

    // displace.cpp
    bool place_in_bank(const Instr& instr, BankId bank);
    bool in_this_file(const Operand& operand) { return operand.is_register() && &file_of(operand.type) == file_; }
    void list_requests(const Instr& instr);
    bool place_requests(const Instr& instr);
    bool repack(const Instr& instr);
    // Whether the value must survive the present instruction's writes.
    bool outlives_reads(ValueId value) const { return leaving_[value] != stamp_; }
    bool admits(const Request& request, Register base) const;
    uint32_t moves_needed(const Request& request, Register base, uint32_t enough = 1) const;
    Register base_in_place(const Request& request);
    Register find_free_range(const Instr& instr, const Request& request);
    Register find_cheapest_range(const Request& request);
    Register find_tightest_range(const Request& request);
    bool should_duplicate(const Request& request, ValueId value, Register base) const;
    void claim(const Request& request, Register base);
    void displace(ValueId value);
    void displace_from(Register reg, uint32_t size, bool all);
    Register find_new_register(ValueId value);
    uint32_t freedom(ValueId value) const;
    bool place_displaced();
    void emit_relocations();
    Register any_register(ClassId type);

    // edges.cpp
    Register* arrivals(BlockId block, uint32_t pred_index);
    void add_moves(BlockId block, uint32_t position, const RegisterSet& busy, BankId bank);
    void lower_copy(const Instr& instr);
    void resolve_edge(BlockId block, BankId bank, uint32_t index);
    void resolve_slots(BlockId block, BankId bank, uint32_t index);
    void add_phi_moves(const Block& block, BankId bank, uint32_t index);
    const Operand* reserved_for(const Instr& reserve, ClassId slot_type) const;
    void add_code(Edits& edits, const Code& code);
    void emit();

    Program& program_;
    const Target& target_;
    const AllocateOptions& options_;
    Allocation& result_;
    uint64_t register_classes_ = 0; // a mask of those that are not slots
    Bundles bundles_;
    std::array<RegisterFile, max_banks> files_;
    PoolVector<Register> where_; // for each value that is in a register
    BankId failed_ = no_bank;

    BlockId block_{0};
    uint32_t position_ = 0;
    PoolVector<Register> entry_; // parallel to Program::live: each value's register at the block's start
    PoolVector<Register> arrivals_; // the same at the end of each predecessor of a join
    PoolVector<uint32_t> first_arrival_;

    // The state of place_in_bank(), for one instruction's operands in one bank. stamp_ counts its calls, so that tables
    // by value need no clearing.
    RegisterFile* file_ = nullptr;
    PoolVector<Request> requests_;
    RegisterSet read_locked_; // claimed while the sources are read
    RegisterSet write_locked_; // claimed while the defs are written
    PoolVector<uint32_t> leaving_; // stamp_ for the sources whose registers the defs can take
    PoolVector<uint32_t> moved_; // stamp_ for the values in origins_
    uint32_t stamp_ = 0;
    bool repacking_ = false;
    PoolVector<Relocation> origins_; // where the values that were picked up came from
    PoolVector<Relocation> duplicates_; // copies of values that also stay where they are
    PoolVector<ValueId> displaced_; // picked up, and not yet put down

    CopySequencer sequencer_;
    PoolVector<Move> moves_;
    PoolVector<Move> sequence_;
    PoolVector<Code> code_;
    PoolVector<Register> spare_slots_; // for each class: a slot that breaks cycles
};

} // namespace tepui::mir
