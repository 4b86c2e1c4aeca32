// Inserts the stores, reloads and rematerialisations that the spiller has decided on, and turns the phis that got no
// register into phis of slots.
#include "compiler/mir/spilling/spiller.h"
#include "util/bits.h"

namespace tepui::mir {

void Spiller::rewrite_spilled_phis() {
    // The walk is over, so store() must put each store at the end of its def's block.
    block_ = no_block;
    for (const Code& phi : spilled_phis_) {
        const Instr& instr = program_.instr_at(phi.position);
        Operand& def = program_.defs(instr)[0];
        def = program_.operand(states_[phi.value].slot);
        for (Operand& src : program_.srcs(instr))
            src = src.is_undefined() ? Operand::undefined(def.type) : program_.operand(store_for_phi(src.value));
    }
}

// A rematerialisable value may have left its register without a store, so its store goes right after its def.
ValueId Spiller::store_for_phi(ValueId value) {
    if (states_[value].slot != no_value || states_[value].remat == no_instr)
        return store(value, none);
    const BlockId home = uses_.def_block(value);
    stores_.push_back({value, home, region_end(program_, program_.blocks[home], uses_.def_position(value))});
    return add_slot(value);
}

void Spiller::insert(Edits& edits, const Code& code, uint16_t opcode, ValueId to, ValueId from) {
    const Operand operands[] = {program_.operand(to), program_.operand(from)};
    const uint32_t location = location_near(program_, program_.blocks[code.block], code.position);
    edits.insert(code.block, code.position, add_inserted(program_, opcode, {operands, 1}, {operands + 1, 1}, location));
}

// The copy of the instruction is recorded, so that the checker knows what it computes.
void Spiller::insert_clone(Edits& edits, const Code& code) {
    const InstrId original = states_[code.value].remat;
    const Instr model = program_.instrs[original];
    const PoolVector<Operand> operands(program_.defs(model).begin(),
                                       program_.defs(model).begin() + 1 + model.src_count);
    const InstrId id =
        add_inserted(program_, model.opcode, {operands.data(), 1}, std::span(operands).subspan(1), model.location);
    program_.instrs[id].payload = model.payload;
    program_.instrs[id].flags |= Instr::Rematerializable;
    clones_.push_back({id, original});
    edits.insert(code.block, code.position, id);
}

// On each edge into a block with phis of slots, holds a register of each class free to move them through.
void Spiller::reserve_on_edges(Edits& edits) {
    PoolVector<Operand> defs;
    for (size_t first = 0, end = 0; first < spilled_phis_.size(); first = end) {
        uint64_t types = 0;
        for (; end < spilled_phis_.size() && spilled_phis_[end].block == spilled_phis_[first].block; ++end)
            types |= uint64_t{1} << program_.values[spilled_phis_[end].value].type;
        for (const BlockId pred : program_.preds_of(program_.blocks[spilled_phis_[first].block], edges_)) {
            defs.clear();
            for_each_bit(types,
                         [&](unsigned type) { defs.push_back(program_.operand(program_.add_value(ClassId(type)))); });
            const uint32_t position = body_end(program_, program_.blocks[pred]);
            edits.insert(pred, position,
                         add_inserted(program_, pseudo::Reserve, defs, {},
                                      location_near(program_, program_.blocks[pred], position)));
        }
    }
}

// Moves stores up to join earlier ones in a batch. Storing a value earlier costs no register.
void Spiller::gather_stores() {
    std::stable_sort(stores_.begin(), stores_.end(), [](const Code& a, const Code& b) {
        return a.block != b.block ? a.block < b.block : a.position < b.position;
    });
    const Code* leader = nullptr;
    uint32_t count = 0;
    for (Code& code : stores_) {
        if (leader == nullptr || leader->block != code.block || count == description_.spill_batch ||
            uses_.def_position(code.value) >= leader->position) {
            leader = &code;
            count = 0;
        }
        code.position = leader->position;
        ++count;
    }
}

void Spiller::emit() {
    rewrite_spilled_phis();
    if (description_.spill_batch > 1)
        gather_stores();
    Edits edits;
    // At one position the stores come first, since they free the registers that the reloads take.
    for (const Code& code : stores_)
        insert(edits, code, pseudo::Spill, states_[code.value].slot, code.value);
    for (const Code& code : reloads_)
        if (states_[code.value].remat == no_instr)
            insert(edits, code, pseudo::Reload, code.value, states_[code.value].slot);
    for (const Code& code : reloads_)
        if (states_[code.value].remat != no_instr)
            insert_clone(edits, code);
    reserve_on_edges(edits);
    edits.apply(program_);
}

} // namespace tepui::mir
