// Checks the input contract of docs/mir.md, so that a selector's mistake is reported with its instruction and does not
// surface as a wrong allocation. The passes assume all of these rules without checking them. It takes one walk, and a
// liveness analysis on a copy of the program.
#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/form/text.h"
#include "compiler/mir/passes.h"
#include "util/error.h"

namespace tepui::mir {
namespace {

void validate_target(const Target& target) {
    TEPUI_CHECK(target.banks.size() <= max_banks && target.classes.size() <= 64);
    for (size_t id = 0; id < target.banks.size(); ++id) {
        const Bank& bank = target.banks[id];
        TEPUI_CHECK(bank.first + bank.size < max_registers && bank.extra_first + bank.extra_count < max_registers);
        TEPUI_CHECK(bank.extra_count <= 8 && bank.spill_batch >= 1 && bank.spill_batch <= widest_batch);
        TEPUI_CHECK(bank.extra_count == 0 || bank.extra_first >= bank.first + bank.size);
        TEPUI_CHECK(bank.host == no_bank || (bank.host > id && bank.slots_per_host != 0));
    }
    for (const RegisterClass& type : target.classes) {
        TEPUI_CHECK(type.bank < target.banks.size() && (type.size == 1 || type.size == 2));
        TEPUI_CHECK((type.spill_class != no_class) == target.can_spill(type.bank));
        if (type.spill_class == no_class)
            continue;
        const RegisterClass& home = target.classes[type.spill_class];
        TEPUI_CHECK(home.bank > type.bank && target.banks[home.bank].memory && home.size == type.size);
        TEPUI_CHECK(target.banks[home.bank].edges == target.banks[type.bank].edges);
    }
}

class Validator {
public:
    explicit Validator(const Program& program)
        : program_(program), target_(*program.target), writer_(program.values.size(), no_instr) {}

    void run() {
        validate_target(target_);
        for (block_ = BlockId(0); block_ < program_.blocks.size(); ++block_) {
            const Block& block = program_.blocks[block_];
            for (const Edges edges : {Edges::Logical, Edges::Linear})
                check_edges(block, edges);
            check_order(block);
            for (const InstrId id : program_.instrs_of(block))
                check_instr(block, id);
        }
        check_dominance();
    }

private:
    void require(bool condition, const char* rule) const {
        if (!condition)
            fail(ErrorKind::Internal, "invalid mir in block {}: {}", block_, rule);
    }

    void require(bool condition, const Instr& instr, const char* rule) const {
        if (!condition)
            fail(ErrorKind::Internal, "invalid mir in block {}, at `{}`: {}", block_, print(program_, instr), rule);
    }

    void check_edges(const Block& block, Edges edges) const {
        const std::span<const BlockId> preds = program_.preds_of(block, edges);
        const auto [next, taken] = block.successors(edges);
        if (!block.in(edges))
            return require(preds.empty() && next == no_block && taken == no_block, "a mask block has logical edges");
        require(block_ == 0 ? preds.empty() : !preds.empty() && preds[0] < block_,
                "no earlier block leads here, or one leads to block 0");
        require(taken == no_block || next != no_block, "a block with a taken edge needs another");
        for (const BlockId pred : preds) {
            const Block& from = program_.blocks[pred];
            require(preds.size() == 1 || from.successors(edges)[1] == no_block, "an edge to here is critical");
            const BlockId entered = block.loop == block_ && pred < block_ ? block.outer_loop : block.loop;
            require(entered == no_block || (pred >= entered && pred <= program_.blocks[entered].loop_end),
                    "a loop is entered past its header");
            const Instr* last = from.instrs.size() == 0 ? nullptr : &program_.instrs[program_.instrs_of(from).back()];
            // The copies on an edge go before the terminator, and could overwrite what it reads.
            if (preds.size() > 1 && last != nullptr && last->has(Instr::Terminator))
                for (const Operand& src : program_.srcs(*last))
                    require(!src.is_register() || edges_of(program_, src.type) != edges, *last,
                            "a terminator before a join reads a register");
        }
    }

    // Checks where in its block each kind of instruction stands.
    void check_order(const Block& block) const {
        const uint32_t body = body_begin(program_, block);
        for (uint32_t position = block.instrs.begin; position < block.instrs.end; ++position) {
            const Instr& instr = program_.instr_at(position);
            require((instr.opcode == pseudo::Entry) == (position == 0), instr, "the program starts with its one Entry");
            require(instr.opcode != pseudo::Phi || position < body, instr, "phis come first");
            require(!instr.has(Instr::Terminator) || position + 1 == block.instrs.end, instr,
                    "a terminator comes last");
            const bool leads_on = block.successors(Edges::Linear)[0] != no_block;
            require(!instr.has(Instr::NoSpillBefore) ||
                        (position > body && (!instr.has(Instr::Terminator) || !leads_on)),
                    instr, "a no-spill region lies within its block's body");
        }
    }

    void check_operand(const Block& block, const Instr& instr, const Operand& operand) const {
        if (!operand.is_register())
            return;
        require(operand.type < target_.classes.size() && !target_.bank_of(operand.type).memory, instr,
                "an operand is of no register class");
        require(block.in(edges_of(program_, operand.type)), instr, "a mask block has only linear operands");
        program_.for_each_value({&operand, 1}, [&](ValueId value) {
            require(value < program_.values.size() && program_.values[value].type == operand.type, instr,
                    "an operand and its value differ in class");
        });
        if (!operand.has(Operand::Fixed))
            return;
        const Bank& bank = target_.bank_of(operand.type);
        const bool exists =
            operand.reg >= bank.first && operand.reg + program_.units_of(operand) <= bank.first + bank.size;
        require(exists && operand.reg % alignment_of(target_, operand) == 0, instr,
                "a fixed register is outside its bank or misaligned");
    }

    void check_def(const Instr& instr, InstrId id, const Operand& def) {
        const std::span<const Operand> srcs = program_.srcs(instr);
        // Passes keep the tied sources in a mask of 64 bits.
        require(!def.has(Operand::Tied | Operand::Prefers) || def.tie < std::min<size_t>(srcs.size(), 64), instr,
                "a def is tied to no source");
        if (def.has(Operand::Tied))
            require(srcs[def.tie].type == def.type && srcs[def.tie].count == def.count && !def.has(Operand::Fixed) &&
                        !srcs[def.tie].has(Operand::Fixed),
                    instr, "tied operands have one class and count, and are not fixed");
        for (unsigned i = 0; i < def.count; ++i) {
            const ValueId value = program_.value_at(def, i);
            require(value != no_value && (writer_[value] == no_instr || program_.values[value].variable), instr,
                    "a value has exactly one def");
            writer_[value] = id;
        }
    }

    void check_instr(const Block& block, InstrId id) {
        const Instr& instr = program_.instrs[id];
        const std::span<const Operand> defs = program_.defs(instr);
        const std::span<const Operand> srcs = program_.srcs(instr);
        for (const Operand& operand : program_.operands_of(instr))
            check_operand(block, instr, operand);
        for (const Operand& def : defs)
            check_def(instr, id, def);
        require(instr.opcode <= pseudo::Group || instr.opcode == pseudo::Copy, instr,
                "only mir itself makes this instruction");
        require(!instr.has(Instr::Rematerializable) || (defs.size() == 1 && defs[0].count == 1 && !instr.is_pseudo()),
                instr, "a rematerialisable instruction has one def of one value");
        if (instr.opcode == pseudo::Phi) {
            require(defs.size() == 1 && defs[0].count == 1, instr, "a phi has one def of one value");
            require(srcs.size() > 1 && srcs.size() == program_.preds_of(block, edges_of(program_, defs[0].type)).size(),
                    instr, "a phi stands at a join, with a source for each predecessor");
        }
        require(instr.opcode != pseudo::Copy || defs.size() == srcs.size(), instr, "a copy has a source for each def");
        for (size_t i = 0; i < srcs.size() && (instr.opcode == pseudo::Phi || instr.opcode == pseudo::Copy); ++i) {
            const Operand& def = defs[instr.opcode == pseudo::Phi ? 0 : i];
            require(def.count == 1 && srcs[i].count == 1 && srcs[i].type == def.type &&
                        ((def.flags | srcs[i].flags) & ~Operand::Dies) == 0,
                    instr, "phis and copies take single values of one class, without constraints");
        }
    }

    // A value that is live on entry has a use that its def does not dominate.
    void check_dominance() {
        Program copy = program_;
        compute_live_in(copy);
        const std::span<const ValueId> undominated = copy.live_in(copy.blocks[0]);
        for (block_ = BlockId(0); block_ < program_.blocks.size(); ++block_) {
            for (const InstrId id : program_.instrs_of(program_.blocks[block_])) {
                const Instr& instr = program_.instrs[id];
                program_.for_each_value(program_.srcs(instr), [&](ValueId value) {
                    if (std::binary_search(undominated.begin(), undominated.end(), value) &&
                        !program_.values[value].variable)
                        fail(ErrorKind::Internal,
                             "invalid mir: a use of %{}, such as `{}` in block {}, is reached without its def", value,
                             print(program_, instr), block_);
                    require(writer_[value] == no_instr || !program_.instrs[writer_[value]].has(Instr::Terminator),
                            instr, "a terminator's def is used");
                });
            }
        }
    }

    const Program& program_;
    const Target& target_;
    std::vector<InstrId> writer_;
    BlockId block_ = BlockId(0);
};

} // namespace

void validate(const Program& program) {
    Validator(program).run();
}

} // namespace tepui::mir
