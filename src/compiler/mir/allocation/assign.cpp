// The walk of register assignment over blocks and instructions; assign.h has the overview. It needs liveness, and
// pressure within the budget. It leaves a register in every operand. Its cost is linear in the instructions, plus the
// live values of each block.
#include "compiler/mir/allocation/assign.h"

#include "util/bits.h"

namespace tepui::mir {
namespace {

uint32_t register_banks(const Target& target) {
    uint32_t mask = 0;
    for (size_t bank = 0; bank < target.banks.size(); ++bank)
        mask |= target.banks[bank].memory ? 0 : 1U << bank;
    return mask;
}

} // namespace

Assigner::Assigner(Program& program, const AllocateOptions& options, Allocation& result)
    : program_(program), target_(*program.target), options_(options), result_(result),
      bundles_(coalesce(program, register_banks(target_))), where_(program.values.size(), no_register),
      entry_(program.live.size()), sequencer_(target_) {
    const uint32_t paired = banks_of_pairs(program);
    for_each_bit(register_banks(target_), [&](unsigned id) {
        RegisterFile& file = files_[id];
        file.bank = &target_.banks[id];
        file.top = file.cursor = file.begin = file.bank->first;
        file.end = file.begin + result.budget[id];
        file.step = 1 + (paired >> id & 1);
        file.owner.assign(std::max(file.end, file.bank->extra_first + file.bank->extra_count) + 2, no_value);
        file.reserved.assign(file.owner.size(), none);
        for (uint32_t word = 0; word * 64 < file.end; ++word)
            file.ordinary[word] =
                low_mask(file.end - word * 64) & ~low_mask(file.begin - std::min(file.begin, word * 64));
    });
    for (ClassId type = 0; type < ClassId(target_.classes.size()); ++type) {
        file_of(type).has_pairs |= target_.size_of(type) == 2;
        register_classes_ |= uint64_t{!target_.bank_of(type).memory} << type;
    }
    first_arrival_.reserve(program.blocks.size());
    uint32_t total = 0;
    for (const Block& block : program.blocks) {
        first_arrival_.push_back(total);
        total += block.live_in.size() * std::max(block.preds[0].size(), block.preds[1].size());
    }
    arrivals_.resize(total);
}

// A block starts with its values where one of its predecessors leaves them, so that this edge needs no copies. An empty
// predecessor is preferred, because if it stays empty it costs no jump.
void Assigner::enter_block() {
    const Block& block = program_.blocks[block_];
    std::array<const Register*, 2> model{};
    for (const Edges edges : {Edges::Logical, Edges::Linear}) {
        const std::span<const BlockId> preds = program_.preds_of(block, edges);
        uint32_t index = 0;
        for (uint32_t i = 1; i < preds.size() && preds[i] < block_; ++i)
            if (program_.blocks[preds[i]].instrs.size() == 0)
                index = i;
        model[unsigned(edges)] = arrivals(block_, index);
    }
    const bool empty = block.instrs.size() == 0;
    for (RegisterFile& file : files_) {
        if (file.bank != nullptr && !empty && block.in(file.bank->edges)) {
            std::fill_n(file.owner.begin(), file.top, no_value);
            std::fill(file.owner.begin() + file.end, file.owner.end(), no_value);
            file.free = file.ordinary;
        }
    }
    const std::span<const ValueId> live = program_.live_in(block);
    for (uint32_t i = 0; i < live.size(); ++i) {
        const Bank& bank = target_.bank_of(program_.values[live[i]].type);
        if (bank.memory)
            continue;
        where_[live[i]] = model[unsigned(bank.edges)][i];
        if (!empty)
            occupy(live[i], where_[live[i]]);
    }
}

// Phis that find their planned register free go first, so that no other takes it.
bool Assigner::place_phis() {
    const Block& block = program_.blocks[block_];
    const uint32_t end = body_begin(program_, block);
    for (const bool planned_only : {true, false}) {
        for (uint32_t at = block.instrs.begin; at < end; ++at) {
            const Instr& phi = program_.instr_at(at);
            const Operand& def = program_.defs(phi)[0];
            if (!in_registers(def) || where_[def.value] != no_register)
                continue;
            const Register planned = bundles_.of(def.value).reg;
            if (planned_only && (planned == no_register || !file_of(def.type).is_free(planned, size_of(def.value))))
                continue;
            const Register reg = choose_register(def.value, program_.srcs(phi)[0].reg, nullptr);
            if (reg == no_register && !place_in_bank(phi, target_.classes[def.type].bank))
                return false;
            occupy(def.value, reg == no_register ? def.reg : reg);
            note_placement(def.value, where_[def.value], read_time(block.instrs.begin));
        }
    }
    // Making room may have moved other values. That needs no code here, since the edges bring each value to wherever
    // the block expects it.
    for (; position_ < end; ++position_)
        if (Operand& def = program_.defs(program_.instr_at(position_))[0]; in_registers(def))
            def.reg = where_[def.value];
    const std::span<const ValueId> live = program_.live_in(block);
    for (uint32_t i = 0; i < live.size(); ++i)
        entry_[block.live_in.begin + i] = where_[live[i]];
    for (uint32_t at = block.instrs.begin; at < end; ++at)
        if (const Operand& def = program_.defs(program_.instr_at(at))[0]; in_registers(def) && def.has(Operand::Dies))
            vacate(def.value);
    return true;
}

// Records where the live values and the sources of phis are, for the successors and for the copies on the edges.
void Assigner::leave_block() {
    for (const Edges edges : {Edges::Logical, Edges::Linear}) {
        for (const BlockId id : program_.blocks[block_].successors(edges)) {
            if (id == no_block)
                continue;
            const Block& succ = program_.blocks[id];
            Register* regs = arrivals(id, pred_index(program_, succ, edges, block_));
            for (const ValueId value : program_.live_in(succ)) {
                if (edges_of(program_, program_.values[value].type) == edges)
                    *regs = where_[value];
                ++regs;
            }
        }
        for_each_phi_source(program_, block_, edges, [&](Operand& src) {
            if (in_registers(src))
                src.reg = where_[src.value];
        });
    }
}

// The register of the source that a def would like to share, or no_register.
Register Assigner::hint_for(const Instr& instr, const Operand& def) const {
    const size_t index = instr.opcode == pseudo::Copy ? &def - program_.defs(instr).data()
                         : def.has(Operand::Prefers)  ? def.tie
                                                      : none;
    if (index == none)
        return no_register;
    const Operand& src = program_.srcs(instr)[index];
    const bool comparable = src.is_register() && target_.classes[src.type].bank == target_.classes[def.type].bank;
    return comparable && program_.value_at(src, 0) != no_value ? where_[program_.value_at(src, 0)] : no_register;
}

// Whether the instruction has only single values without constraints, and at most one def. Most have.
inline bool Assigner::is_plain(const Instr& instr) {
    const std::span<const Operand> operands = program_.operands_of(instr);
    bool is_plain = instr.def_count <= 1 && !options_.skip_optimistic && !has_constraints(operands);
    for (const Operand& operand : operands)
        is_plain &= !operand.is_register() || (operand.value != no_value && in_registers(operand));
    return is_plain;
}

// The fast path: sources stay where they are, and the def takes a free register. It changes nothing if it fails.
inline bool Assigner::place_plain(const Instr& instr) {
    for (Operand& src : program_.srcs(instr)) {
        if (src.is_register())
            src.reg = where_[src.value];
        if (src.has(Operand::Dies))
            file_of(src.type).vacate(src.reg, target_.size_of(src.type));
    }
    if (instr.def_count == 0 || !program_.defs(instr)[0].is_register())
        return true;
    Operand& def = program_.defs(instr)[0];
    const bool has_hint = instr.opcode == pseudo::Copy || def.has(Operand::Prefers);
    def.reg = choose_register(def.value, has_hint ? hint_for(instr, def) : no_register, nullptr);
    if (def.reg == no_register) {
        for (const Operand& src : program_.srcs(instr))
            if (src.has(Operand::Dies))
                occupy(src.value, src.reg);
        return false;
    }
    occupy(def.value, def.reg);
    note_placement(def.value, def.reg, write_time(position_));
    if (def.has(Operand::Dies))
        vacate(def.value);
    return true;
}

// With every operand placed, makes the instruction's changes to the registers.
void Assigner::finish_instr(const Instr& instr) {
    const auto each_value = [&](std::span<const Operand> operands, auto visit) {
        for (const Operand& operand : operands)
            for (unsigned i = 0; in_registers(operand) && i < operand.count; ++i)
                visit(program_.value_at(operand, i), operand.reg + i * target_.size_of(operand.type),
                      program_.dies_at(operand, i));
    };
    each_value(program_.srcs(instr), [&](ValueId value, Register, bool dies) {
        if (dies)
            vacate(value);
    });
    each_value(program_.defs(instr), [&](ValueId value, Register reg, bool dies) {
        occupy(value, reg);
        if (dies)
            vacate(value);
    });
}

bool Assigner::place_instr(const Instr& instr) {
    if (!is_plain(instr) || !place_plain(instr)) {
        uint32_t banks = 0;
        for (const Operand& operand : program_.operands_of(instr))
            if (in_registers(operand))
                banks |= 1U << target_.classes[operand.type].bank;
        for (; banks != 0; banks &= banks - 1)
            if (!place_in_bank(instr, BankId(std::countr_zero(banks))))
                return false;
        finish_instr(instr);
    }
    if (instr.opcode == pseudo::Copy)
        lower_copy(instr);
    return true;
}

BankId Assigner::run() {
    plan_fixed();
    uint32_t with_sets = 0;
    for (const MergeSet& set : bundles_.sets)
        with_sets |= 1U << target_.classes[set.type].bank;

    for_each_bit(with_sets, [&](unsigned bank) { plan_ahead(program_, bundles_, BankId(bank), files_[bank]); });
    for (block_ = BlockId(0); block_ < program_.blocks.size(); ++block_) {
        const Range instrs = program_.blocks[block_].instrs;
        position_ = instrs.begin;
        enter_block();
        if (!place_phis())
            return failed_;
        for (; position_ < instrs.end; ++position_)
            if (!place_instr(program_.instr_at(position_)))
                return failed_;
        leave_block();
    }
    emit();
    return no_bank;
}

BankId assign_registers(Program& program, const AllocateOptions& options, Allocation& result) {
    return Assigner(program, options, result).run();
}

} // namespace tepui::mir
