// Replaces `block` and `leave`, which stand for early returns, `continue` and `switch`, by plain ifs, breaks and flag
// variables. Back ends then only meet control flow that lane masks can follow. It is one copy of the shader, and
// promote_variables() must follow to reach the strict form.
//
// A leave sets the flag of every block that it leaves, and jumps no further than the innermost loop or block: out of a
// loop by `break`, and to the end of a block by having the rest of each region skipped. Where one branch of an `if`
// never falls through, the rest of the region simply joins the other branch, so the usual early return tests no flag.
//
// That nests one level deeper for each leave, and each level costs a lane mask or a place on a stack. So a block with
// many leaves becomes a loop that runs once, and they become its breaks.
#include <algorithm>
#include <map>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

class BlockLowering : public Rewriter {
public:
    BlockLowering(Shader& shader, bool may_add_loops)
        : Rewriter(shader), outermost_left_(old.size(), old.end_id()), leaves_(old.size()), is_crossed_(old.size()),
          may_add_loops_(may_add_loops) {
        tolerate_unmapped_values();
        visit_only({});
        find_leaves();
        find_crossing_breaks();
    }

private:
    enum Action : uint8_t { CloseRegion, Else, EndIf, EndLoop, EndBlock, StoreEdge, LoadPhis };

    // A loop or block around the code being copied.
    struct Exit {
        InstrId marker; // of the loop or block
        VariableId flag; // a block's own; a loop has that of the block around it
        VariableId break_flag = {}; // of a block that has become a loop: set by a break of the loop around it
    };

    void find_leaves() {
        PoolVector<InstrId> open{no_instr};
        for (const InstrId index : old.ids()) {
            const Op op = old[index].op;
            if (op == Op::if_ || op == Op::loop || op == Op::block) {
                open.push_back(index);
            } else if (op == Op::leave && is_live(index)) {
                outermost_left_[open.back()] = std::min(outermost_left_[open.back()], old[index].partner());
                ++leaves_[old[index].partner()];
            } else if (op == Op::endif || op == Op::endloop || op == Op::endblock) {
                const InstrId inner = open.back();
                open.pop_back();
                outermost_left_[open.back()] = std::min(outermost_left_[open.back()], outermost_left_[inner]);
            }
        }
    }

    // Marks the blocks that become loops and hold a break of the loop around them, and that loop.
    void find_crossing_breaks() {
        PoolVector<InstrId> open;
        for (const InstrId index : old.ids()) {
            const Instr& instr = old[index];
            if (instr.op == Op::block && becomes_loop(index))
                open.push_back(index);
            else if (instr.op == Op::endblock && becomes_loop(instr.partner()))
                open.pop_back();
            for (size_t i = open.size(); instr.op == Op::break_ && i-- > 0 && open[i] > instr.partner();)
                is_crossed_[open[i]] = is_crossed_[instr.partner()] = true;
        }
    }

    // Whether a leave inside this construct jumps to a block outside it.
    bool is_left_early(InstrId start) const { return outermost_left_[start] < start; }
    bool gains_breaks(InstrId loop) const { return is_left_early(loop) || is_crossed_[loop]; }
    bool becomes_loop(InstrId block) const { return may_add_loops_ && leaves_[block] > most_nested_leaves; }
    bool in_block() const {
        return !exits_.empty() && old[exits_.back().marker].op == Op::block && !becomes_loop(exits_.back().marker);
    }

    // Copying a region may open ifs that hold the rest of it. They all end with the region.
    void enqueue_region(InstrId first, InstrId end) {
        open_ifs_.push_back(0);
        enqueue_step(first, CloseRegion);
        enqueue_range(first, end);
    }

    bool visit_construct(InstrId index, const Instr& instr) override {
        if (instr.op == Op::block)
            begin_block(index);
        else if (instr.op == Op::loop)
            begin_loop(index);
        else if (in_block() && is_left_early(index))
            begin_if(index);
        else
            return false;
        return true;
    }

    void begin_block(InstrId index) {
        exits_.push_back({index, add_flag(), is_crossed_[index] ? add_flag() : VariableId()});
        if (becomes_loop(index))
            b.begin_loop({});
        enqueue_step(index, EndBlock);
        enqueue_region(index + 1, old[index].partner());
    }

    VariableId add_flag() { return b.add_local(b.boolean(false)); }

    void end_block(InstrId index) {
        const Exit block = exits_.back();
        exits_.pop_back();
        if (becomes_loop(index)) {
            if (b.reachable())
                b.emit_break();
            b.end_loop();
        }
        if (is_crossed_[index]) {
            b.begin_if(b.load_local(block.break_flag));
            break_from_loop();
            b.end_if();
        }
        if (is_left_early(index))
            skip_rest_if_left();
    }

    // Leaves the innermost of the original loops, or the block on the way there that has become a loop.
    void break_from_loop() {
        const auto exit = std::find_if(exits_.rbegin(), exits_.rend(), [&](const Exit& e) {
            return old[e.marker].op == Op::loop || becomes_loop(e.marker);
        });
        if (old[exit->marker].op == Op::block)
            b.store_local(exit->break_flag, b.boolean(true));
        b.emit_break();
    }

    void begin_loop(InstrId index) {
        exits_.push_back({index, exits_.empty() ? VariableId() : exits_.back().flag});
        enqueue_step(index, EndLoop);
        if (!gains_breaks(index)) {
            copy_construct(index);
            return;
        }
        // A new break has no values for the exit phis, so they go through variables.
        const InstrId end = old[index].partner();
        store_edge(index);
        b.begin_loop({}, old[index].hint());
        load_phis(index);
        enqueue_step(end, StoreEdge);
        enqueue_range(index + 1, end);
    }

    void begin_if(InstrId index) {
        const InstrId middle = old[index].partner();
        const InstrId end = old[middle].partner();
        const Value condition = translate(old.source(old[index], 0));
        const bool then_first = old[middle].has_flag(flag::unreached) || !old[end].has_flag(flag::unreached);
        b.begin_if(then_first ? condition : b.inot(condition), old[index].hint());
        enqueue_step(then_first ? middle : end, Else);
        enqueue_region((then_first ? index : middle) + 1, then_first ? middle : end);
    }

    // `done` is the marker after the branch that has been copied.
    void begin_other_branch(InstrId done) {
        const InstrId end = old.destination(done);
        const InstrId start = old[end].partner();
        const InstrId middle = old[start].partner();
        const InstrId first = (done == middle ? middle : start) + 1;
        const InstrId last = done == middle ? end : middle;
        store_edge(done);
        b.begin_else();
        if (old[done].has_flag(flag::unreached)) {
            ++open_ifs_.back();
            enqueue_step(end, LoadPhis);
            enqueue_step(last, StoreEdge);
            enqueue_range(first, last);
        } else {
            enqueue_step(end, EndIf);
            enqueue_region(first, last);
        }
    }

    void resume(InstrId index, uint8_t action) override {
        switch (Action(action)) {
        case CloseRegion:
            for (; open_ifs_.back() != 0; --open_ifs_.back())
                b.end_if();
            open_ifs_.pop_back();
            break;
        case Else: begin_other_branch(index); break;
        case EndIf:
            store_edge(index);
            b.end_if();
            skip_rest_if_left();
            load_phis(index);
            break;
        case EndLoop:
            exits_.pop_back();
            if (gains_breaks(index)) {
                b.end_loop();
                if (is_left_early(index))
                    skip_rest_if_left();
                load_phis(old[index].partner());
            }
            break;
        case EndBlock: end_block(index); break;
        case StoreEdge: store_edge(index); break;
        case LoadPhis: load_phis(index); break;
        }
    }

    // Follows a construct that a leave may have cut short.
    void skip_rest_if_left() {
        const Value left = b.load_local(exits_.back().flag);
        if (in_block()) {
            b.begin_if(b.inot(left));
            ++open_ifs_.back();
        } else {
            b.break_if(left);
        }
    }

    bool visit_jump(InstrId index, const Instr& jump) override {
        if (jump.op == Op::break_) {
            if (!gains_breaks(jump.partner()))
                return false;
            store_edge(index);
            break_from_loop();
            return true;
        }
        for (auto exit = exits_.rbegin(); exit != exits_.rend() && exit->marker >= jump.partner(); ++exit)
            if (old[exit->marker].op == Op::block)
                b.store_local(exit->flag, b.boolean(true));
        if (!in_block())
            b.emit_break();
        return true;
    }

    VariableId phi_variable(InstrId phi) {
        const auto [entry, is_new] = phi_variables_.try_emplace(phi);
        if (is_new)
            entry->second = b.shader().add_variable({old[phi].name, old[phi].components, old[phi].bit_size});
        return entry->second;
    }

    // Where the control flow changes shape, phis go through variables, and promotion places them anew.
    void store_edge(InstrId edge) {
        const InstrId first_phi = old.destination(edge) + 1;
        for (uint32_t i = 0; i < old[edge].source_count; ++i) {
            if (!is_live(first_phi + i))
                continue;
            const VariableId variable = phi_variable(first_phi + i);
            b.store_local(variable, translate(old.source(old[edge], i)));
        }
    }

    void load_phis(InstrId marker) {
        for (const InstrId phi : old.phis(marker))
            if (is_live(phi))
                map(phi, b.load_local(phi_variable(phi)));
    }

    PoolVector<InstrId> outermost_left_; // for each construct, the first block that a leave inside it names
    PoolVector<uint32_t> leaves_; // for each block, how many name it
    PoolVector<bool> is_crossed_; // see find_crossing_breaks()
    bool may_add_loops_;
    std::map<InstrId, VariableId> phi_variables_;
    PoolVector<Exit> exits_;
    PoolVector<uint32_t> open_ifs_; // for each open region, how many ifs end with it
};

} // namespace

void lower_blocks(Shader& shader, bool may_add_loops) {
    if (shader.ops.has(Op::block))
        BlockLowering(shader, may_add_loops).run();
}

} // namespace tepui::nir
