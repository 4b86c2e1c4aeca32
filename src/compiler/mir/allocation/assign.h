// The register allocator proper. It walks the blocks in layout order, which is a dominance order, with the contents
// of every register; values may change registers between instructions and on edges.
//
//   plan_ahead.cpp packs the rows before the walk
//   plan.cpp       picks registers for webs and rows from reservations of future time
//   assign.cpp     the walk, and the optimistic path: operands that are in place or find a free range
//   displace.cpp   the pessimistic path: clears a range by moving what lives there
//   edges.cpp      the copies on edges, and the output
#pragma once

#include <bitset>

#include "compiler/mir/allocation/parallel_copy.h"
#include "compiler/mir/allocation/webs.h"
#include "compiler/mir/passes.h"

namespace tepui::mir {

constexpr uint32_t widest_batch = 8; // the limit of Bank::spill_batch

// Returns the number of slots used.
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
    bool has_pairs = false;
    bool planned_ahead = false;
    std::vector<ValueId> owner;
    std::vector<uint32_t> reserved; // for each register, a list of the spans for which it is planned
    std::array<uint64_t, max_registers / 64> ordinary{};
    std::array<uint64_t, max_registers / 64> free{}; // of the ordinary registers

    bool is_ordinary(Register reg) const { return reg >= begin && reg < end; }
    bool is_free(Register reg, uint32_t size) const { return owner[reg] == none && owner[reg + size - 1] == none; }
};

void plan_ahead(const Program& program, Webs& webs, BankId bank, RegisterFile& file);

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
    struct Code {
        BlockId block;
        uint32_t position;
        Move move;
        uint32_t reserve = none; // for a move between slots: the Reserve instruction
    };

    RegisterFile& file_of(ClassId type) { return files_[target_.classes[type].bank]; }
    uint32_t size_of(ValueId value) const { return program_.class_of(value).size; }
    const Instr& instr_at(uint32_t position) const { return program_.instrs[program_.order[position]]; }
    bool in_registers(const Operand& operand) const {
        return operand.is_register() && !target_.bank_of(operand.type).memory;
    }
    uint32_t limit_of(ClassId type) {
        const uint32_t limit = target_.classes[type].limit;
        return limit != 0 ? std::min(limit, file_of(type).end) : file_of(type).end;
    }

    // plan.cpp
    void plan_fixed();
    void reserve(RegisterFile& file, Register reg, uint32_t size, uint32_t spans);
    void commit(uint32_t web, ClassId type, Register reg);
    void commit_row(const Row& row, Register base);
    uint32_t first_conflict(RegisterFile& file, Register reg, uint32_t size, uint32_t spans);
    uint32_t gap_after(const RegisterFile& file, Register reg, uint32_t end) const;
    uint32_t row_conflicts(const Row& row, Register base, uint32_t enough);
    void plan_row(const Row& row);
    void unreserve(RegisterFile& file, Register reg, uint32_t spans);
    void review_plan(Row& row);
    Register planned_register(ValueId value);
    Register planned_base(const Operand& operand);
    Register choose_register(ValueId value, Register wish, bool ordinary_only, const RegisterSet* barred);
    void note_placement(ValueId value, Register reg, uint32_t from);
    void note_departure(ValueId value, Register reg);

    // assign.cpp
    void occupy(ValueId value, Register reg);
    void vacate(ValueId value);
    void enter_block();
    bool place_phis();
    void leave_block();
    bool place_instr(const Instr& instr);
    bool is_plain(const Instr& instr);
    bool place_plain(const Instr& instr);
    Register wish_for(const Instr& instr, const Operand& def) const;
    void finish_instr(const Instr& instr);

    // displace.cpp
    bool place_in_bank(const Instr& instr, BankId bank);
    void list_requests(const Instr& instr);
    void begin_attempt(const Instr& instr);
    bool place_requests(const Instr& instr);
    bool repack(const Instr& instr);
    bool outlives_reads(ValueId value) const { return leaving_[value] != stamp_; }
    bool admits(const Request& request, Register base) const;
    uint32_t moves_needed(const Request& request, Register base) const;
    Register base_in_place(const Request& request);
    Register find_free_range(const Instr& instr, const Request& request);
    Register find_cheapest_range(const Request& request);
    Register find_tightest_range(const Request& request);
    bool should_duplicate(const Request& request, ValueId value, Register base) const;
    void claim(const Request& request, Register base);
    void displace(ValueId value);
    void displace_from(Register reg, uint32_t size, bool all);
    Register find_home(ValueId value);
    uint32_t freedom(ValueId value) const;
    bool rehouse();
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
    Webs webs_;
    std::array<RegisterFile, max_banks> files_;
    std::vector<Register> where_; // for each value that is in a register
    BankId failed_ = no_bank;

    BlockId block_ = 0;
    uint32_t position_ = 0;
    std::vector<Register> entry_; // parallel to Program::live: each value's register at the block's start
    std::vector<Register> arrivals_; // the same at the end of each predecessor of a join
    std::vector<uint32_t> first_arrival_;

    // One instruction's operands in one bank.
    RegisterFile* file_ = nullptr;
    std::vector<Request> requests_;
    RegisterSet read_locked_; // claimed while the sources are read
    RegisterSet write_locked_; // claimed while the defs are written
    RegisterSet clobbered_;
    std::vector<uint32_t> leaving_; // stamp_ for the sources whose registers the defs can take
    std::vector<uint32_t> moved_; // stamp_ for the values in origins_
    uint32_t stamp_ = 0;
    bool repacking_ = false;
    std::vector<Relocation> origins_; // where the values that were picked up came from
    std::vector<Relocation> duplicates_;
    std::vector<ValueId> homeless_;

    CopySequencer sequencer_;
    std::vector<Move> moves_;
    std::vector<Move> sequence_;
    std::vector<Code> code_;
    std::vector<Register> spare_slots_; // for each class: a slot that breaks cycles
};

} // namespace tepui::mir
