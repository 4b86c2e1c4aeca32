// SSA construction. It turns variables that are only indexed by constants into values, and routes values that are used
// outside their region through phis. It needs a shader without blocks, and leaves the strict form.
//
// Control flow is structured, so one walk that carries the current value of each slot (see promotion_plan.h) does it,
// with no dominance frontiers (Brandis and Mössenböck, "Single-pass generation of static single-assignment form"). The
// cost is linear in the code plus the phis.
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/optimization/promotion_plan.h"
#include "compiler/nir/passes.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

class Promotion : public Rewriter {
public:
    Promotion(Shader& shader, const PromotionPlan& plan)
        : Rewriter(shader), plan_(plan), current_(plan.slots().size()) {
        tolerate_unmapped_values();
        if (!plan.has_escaping_values())
            visit_only({Op::load_var, Op::store_var});
    }

private:
    enum Action : uint8_t { Else, EndIf, EndExitIf, JoinExitIf, EndLoop };

    Value read(uint32_t slot) {
        const PromotedSlot& planned = plan_.slots()[slot];
        return current_[slot] ? current_[slot] : b.undef(planned.components, planned.bit_size);
    }

    void write(uint32_t slot, Value value) {
        const PromotedSlot& planned = plan_.slots()[slot];
        current_[slot] = value;
        if (planned.escaping_value != 0)
            map(planned.escaping_value, read(slot));
        else if (planned.name != 0 && value)
            b.name(value, planned.name);
    }

    // Keeps track of a value that is used outside its region.
    void note_definition(InstrId index) {
        if (const uint32_t slot = plan_.slot_of_value(index); slot != PromotionPlan::no_slot && is_live(index))
            current_[slot] = translate(old.result(index));
    }

    void visit(InstrId index, const Instr& instr) override {
        if (instr.op == Op::store_var && (plan_.is_promoted(instr.variable()) || !plan_.is_read(instr.variable()))) {
            store(instr);
            return;
        }
        if (instr.op == Op::load_var && plan_.is_promoted(instr.variable())) {
            const uint32_t slot = plan_.slot_of(old, instr);
            map(index,
                slot == PromotionPlan::no_slot ? b.constant(0, instr.bit_size).splat(instr.components) : read(slot));
        } else {
            Rewriter::visit(index, instr);
        }
        note_definition(index);
    }

    void store(const Instr& instr) {
        const uint32_t slot = plan_.slot_of(old, instr);
        if (slot == PromotionPlan::no_slot)
            return;
        Value value = translate(old.source(instr, 1));
        if (instr.write_mask() != low_mask(value.components())) {
            const Value before = read(slot);
            std::array<Value, 4> parts;
            for (unsigned i = 0; i < value.components(); ++i)
                parts[i] = ((instr.write_mask() >> i & 1) != 0 ? value : before).channel(i);
            value = b.vec(Values(parts.data(), value.components()));
        }
        write(slot, value);
    }

    // Whether a slot gets a phi after `marker`. An escaping value is defined anew in each iteration of a loop.
    bool needs_phi(uint32_t slot, InstrId marker) const {
        const PromotedSlot& planned = plan_.slots()[slot];
        return planned.last_read > marker && (old[marker].op != Op::loop || planned.escaping_value == 0);
    }

    // The edge's own values, and then those of the slots that the construct at `start` writes.
    Values edge_values(InstrId edge, InstrId start) {
        const InstrId marker = old.destination(edge);
        const Values own = translate_edge(marker, old[edge]);
        passed_.assign(own.begin(), own.end());
        for (const uint32_t slot : plan_.written_in(start))
            if (needs_phi(slot, marker))
                passed_.push_back(read(slot));
        return passed_;
    }

    // Hands out the phis after `marker`: first the old ones, then those of the slots.
    void receive(InstrId marker, InstrId start, Values phis) {
        if (!b.reachable())
            return;
        size_t own = phis.size();
        const std::span<const uint32_t> written = plan_.written_in(start);
        for (auto slot = written.rbegin(); slot != written.rend(); ++slot)
            if (needs_phi(*slot, marker))
                write(*slot, phis[--own]);
        receive_phis(marker, phis.first(own));
        note_phis(marker);
    }

    void note_phis(InstrId marker) {
        for (const InstrId phi : old.phis(marker))
            if (b.reachable())
                note_definition(phi);
    }

    // After one branch of an `if`, gives its slots back the values that they had before it.
    void restore(InstrId start) {
        const std::span<const uint32_t> written = plan_.written_in(start);
        for (auto slot = written.rbegin(); slot != written.rend(); ++slot) {
            write(*slot, saved_.back());
            saved_.pop_back();
        }
    }

    bool visit_construct(InstrId start, const Instr& instr) override {
        if (instr.op == Op::loop) {
            receive(start, start, b.begin_loop(edge_values(start, start), instr.hint()));
            enqueue_step(start, EndLoop);
            enqueue_range(start + 1, instr.partner());
            return true;
        }
        for (const uint32_t slot : plan_.written_in(start))
            saved_.push_back(current_[slot]);
        const InstrId middle = instr.partner();
        const InstrId end = old[middle].partner();
        // A branch that ends in a break goes first, and the other one continues after the `if`, where it needs no phis.
        const bool then_exits = old[middle].has_flag(flag::unreached);
        const bool exits = then_exits || old[end].has_flag(flag::unreached);
        const bool then_first = then_exits || !exits;
        const Value condition = translate(old.source(instr, 0));
        b.begin_if(then_first ? condition : b.inot(condition), instr.hint());
        enqueue_step(start, exits ? JoinExitIf : EndIf);
        enqueue_range((then_first ? middle : start) + 1, then_first ? end : middle);
        enqueue_step(start, exits ? EndExitIf : Else);
        enqueue_range((then_first ? start : middle) + 1, then_first ? middle : end);
        return true;
    }

    bool visit_jump(InstrId index, const Instr& jump) override {
        b.emit_break(edge_values(index, jump.partner()));
        return true;
    }

    void resume(InstrId start, uint8_t action) override {
        const InstrId middle = old[start].partner();
        const InstrId end = old.end_of(start);
        switch (Action(action)) {
        case Else:
            b.begin_else(edge_values(middle, start));
            restore(start);
            break;
        case EndIf: receive(end, start, b.end_if(edge_values(end, start))); break;
        case EndExitIf:
            b.end_if();
            restore(start);
            break;
        case JoinExitIf:
            map_phis(end, old[old[middle].has_flag(flag::unreached) ? end : middle]);
            note_phis(end);
            break;
        case EndLoop:
            b.line = old[end].line;
            receive(end, start, b.end_loop(edge_values(end, start)));
            break;
        }
    }

    const PromotionPlan& plan_;
    PoolVector<Value> current_;
    PoolVector<Value> saved_; // for each open `if`, what its slots held before it
    PoolVector<Value> passed_;
};

} // namespace

bool promote_variables(Shader& shader) {
    TEPUI_CHECK(!shader.ops.has(Op::block));
    if (!shader.ops.has_any({Op::load_var, Op::store_var, Op::if_, Op::loop}))
        return false;
    const PromotionPlan plan(shader);
    if (plan.has_work())
        Promotion(shader, plan).run();
    return plan.has_work();
}

} // namespace tepui::nir
