// Rewrites variables into SSA values. Selectors use variables for nir's phis, for writes under a lane mask and for
// indexed arrays, so that they need not know where mir's blocks join.
//
// A phi is placed where a variable is live and the incoming values differ. At a loop's header the value on the back
// edge is not known yet, so there a phi is placed if the loop assigns the variable anywhere. Because control flow is
// structured, that takes one walk in layout order and no dominance frontiers, much as in Brandis and Moessenboeck,
// "Single-Pass Generation of Static Single-Assignment Form for Structured Languages". The cost is the size of the
// variables' live sets. Afterwards no Assign is left, and each value has one def.
#include "compiler/mir/analysis/liveness.h"
#include "compiler/mir/lowering/prepare.h"

namespace tepui::mir {
namespace {

class VariableLowering {
public:
    explicit VariableLowering(Program& program) : program_(program), current_(program.values.size()) {}

    void run() {
        if (program_.blocks.size() > 1)
            compute_live_in(program_, true);
        for (const ValueId value : program_.value_ids())
            current_[value] = value;
        index_blocks();
        for (const BlockId id : program_.block_ids()) {
            enter(id);
            for (uint32_t position = program_.blocks[id].instrs.begin; position < program_.blocks[id].instrs.end;
                 ++position)
                rewrite(position);
            leave(id);
        }
        // Phis of the input may read values from later blocks, so they are renamed last.
        for (const InstrId id : given_phis_)
            rename_sources(program_.instrs[id]);
        add_phis();
        edits_.apply(program_);
    }

private:
    struct NewPhi {
        BlockId block;
        uint32_t live_index;
        ValueId def;
    };

    uint32_t stride(const Block& block) const { return std::max(block.preds[0].size(), block.preds[1].size()); }
    Edges graph_of(ValueId value) const { return edges_of(program_, program_.values[value].type); }
    // The values that the predecessors bring for one live variable.
    std::span<ValueId> incoming(BlockId id, uint32_t live_index) {
        const Block& block = program_.blocks[id];
        const Edges edges = graph_of(program_.live_in(block)[live_index]);
        return {incoming_.data() + first_incoming_[id] + live_index * stride(block),
                block.preds[unsigned(edges)].size()};
    }

    // Makes room for what each edge brings, and notes which blocks within loops assign each variable.
    void index_blocks() {
        uint32_t total = 0;
        for (const BlockId id : program_.block_ids()) {
            const Block& block = program_.blocks[id];
            first_incoming_.push_back(total);
            total += block.live_in.size() * stride(block);
            if (block.loop == no_block)
                continue;
            for (const InstrId instr : program_.instrs_of(block))
                program_.for_each_value(program_.defs(program_.instrs[instr]), [&](ValueId value) {
                    if (program_.values[value].variable)
                        assigned_in_.add(value, id);
                });
        }
        assigned_in_.finish(current_.size());
        incoming_.assign(total, no_value);
    }

    ValueId new_version(ValueId variable) {
        ValueInfo info = program_.values[variable];
        info.variable = false;
        program_.values.push_back(info);
        return current_[variable] = ValueId(program_.values.size() - 1);
    }

    bool needs_phi(BlockId id, ValueId variable, std::span<const ValueId> values) const {
        const Block& block = program_.blocks[id];
        const std::span<const BlockId> preds = program_.preds_of(block, graph_of(variable));
        for (size_t i = 0; i < preds.size(); ++i) {
            if (preds[i] >= id) {
                const std::span<const BlockId> blocks = assigned_in_[variable];
                const auto first = std::lower_bound(blocks.begin(), blocks.end(), id);
                return first != blocks.end() && *first <= block.loop_end;
            }
            if (values[i] != values[0])
                return true;
        }
        return false;
    }

    void enter(BlockId id) {
        for (uint32_t i = 0; i < program_.blocks[id].live_in.size(); ++i) {
            const ValueId variable = program_.live_in(program_.blocks[id])[i];
            const std::span<const ValueId> values = incoming(id, i);
            if (needs_phi(id, variable, values))
                phis_.push_back({id, i, new_version(variable)});
            else
                current_[variable] = values.empty() ? no_value : values[0];
        }
    }

    void rename_sources(const Instr& instr) {
        for (Operand& src : program_.srcs(instr))
            for (unsigned i = 0; i < src.count; ++i)
                if (ValueId& value = program_.value_at(src, i); value != no_value)
                    value = current_[value];
    }

    void rewrite(uint32_t position) {
        const Instr& instr = program_.instr_at(position);
        if (instr.opcode == pseudo::Phi) {
            given_phis_.push_back(program_.order[position]);
            return;
        }
        rename_sources(instr);
        for (Operand& def : program_.defs(instr)) {
            for (unsigned i = 0; i < def.count; ++i) {
                ValueId& value = program_.value_at(def, i);
                if (instr.opcode == pseudo::Assign)
                    alias(value, program_.value_at(program_.srcs(instr)[0], i));
                else if (program_.values[value].variable)
                    value = new_version(value);
            }
        }
        if (instr.opcode == pseudo::Assign)
            edits_.remove(position);
    }

    // An Assign becomes no instruction: its def just stands for its source from here on. The source inherits the name,
    // for `explain`.
    void alias(ValueId name, ValueId value) {
        current_[name] = value;
        if (value != no_value && program_.values[value].name == none)
            program_.values[value].name = program_.values[name].name;
    }

    // Passes the present value of each live variable to the successors.
    void leave(BlockId id) {
        for (const Edges edges : {Edges::Logical, Edges::Linear}) {
            for (const BlockId succ : program_.blocks[id].successors(edges)) {
                if (succ == no_block)
                    continue;
                const std::span<const ValueId> live = program_.live_in(program_.blocks[succ]);
                const uint32_t index = pred_index(program_, program_.blocks[succ], edges, id);
                for (uint32_t i = 0; i < live.size(); ++i)
                    if (graph_of(live[i]) == edges)
                        incoming(succ, i)[index] = current_[live[i]];
            }
        }
    }

    void add_phis() {
        PoolVector<Operand> srcs;
        for (const NewPhi& phi : phis_) {
            const Operand def = program_.operand(phi.def);
            srcs.clear();
            for (const ValueId value : incoming(phi.block, phi.live_index))
                srcs.push_back(value == no_value ? Operand::undefined(def.type) : program_.operand(value));
            const Block& block = program_.blocks[phi.block];
            const InstrId id = program_.add_instr(pseudo::Phi, {&def, 1}, srcs);
            program_.instrs[id].location = location_near(program_, block, block.instrs.begin);
            edits_.insert(phi.block, block.instrs.begin, id);
        }
    }

    Program& program_;
    PoolVector<ValueId> current_; // what each variable, and each value read from one, stands for
    PoolVector<ValueId> incoming_;
    PoolVector<uint32_t> first_incoming_;
    Buckets<BlockId> assigned_in_; // the blocks within loops that assign each variable
    PoolVector<NewPhi> phis_;
    PoolVector<InstrId> given_phis_;
    Edits edits_;
};

} // namespace

void lower_variables(Program& program) {
    const auto is_assign = [&](InstrId id) { return program.instrs[id].opcode == pseudo::Assign; };
    if (std::any_of(program.order.begin(), program.order.end(), is_assign))
        VariableLowering(program).run();
}

} // namespace tepui::mir
