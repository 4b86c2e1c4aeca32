// If-conversion: runs both branches of a cheap `if`, and turns its phis into selects. A divergent branch runs both
// sides anyway, so this saves the mask handling and gives the scheduler longer blocks.
//
// Only branches without side effects qualify, except that a discard takes the branch's condition along. Inner ifs are
// decided first, and their cost counts towards the outer one. It is one walk to choose and one copy.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

constexpr uint64_t unflattenable = uint64_t{1} << 40;

// What it costs to run an instruction for the lanes that did not ask for it.
uint64_t speculation_cost(const Code& code, const Instr& instr, const Tuning& tuning) {
    if (instr.op == Op::phi || instr.has(trait::discard))
        return 0;
    if (!instr.has(trait::pure))
        return unflattenable;
    // The branch may be what keeps an index in bounds, or what spares a lookup.
    const auto is_fixed = [&](Value source) { return !source || code.def(source).op == Op::constant; };
    const Values sources = code.sources(instr);
    const bool reads_memory = instr.has(trait::texture) ||
                              (instr.info().memory == Memory::UniformBuffer && !tuning.has_free_ubo_loads) ||
                              instr.has(trait::image) || instr.op == Op::ssbo_size || instr.op == Op::ubo_size ||
                              instr.op == Op::load_global_constant;
    const bool indexed =
        (instr.info().offset_source >= 0 || instr.op == Op::load_vertex_input || instr.op == Op::load_indexed_input) &&
        !std::all_of(sources.begin(), sources.end(), is_fixed);
    if ((reads_memory || indexed) && tuning.has_branches)
        return unflattenable;
    if (instr.has(trait::alu) || instr.op == Op::fdot)
        return instruction_cost(instr) * (instr.has(trait::slow) ? 2 : 1);
    return instr.has(trait::quad) || instr.op == Op::target_alu ? 2 : 0;
}

// Not zero for each `if` that is to be flattened.
PoolVector<uint8_t> choose_ifs(const Code& code, const Tuning& tuning) {
    PoolVector<uint8_t> chosen(code.size());
    PoolVector<uint64_t> costs{0};
    for (const InstrId index : code.ids()) {
        const Instr& instr = code[index];
        if (instr.op == Op::if_) {
            costs.push_back(0);
        } else if (instr.op == Op::endif) {
            const uint64_t cost = costs.back();
            const Hint hint = code[instr.partner()].hint();
            const bool forced = !tuning.has_branches || hint == Hint::Expand;
            const bool flatten =
                cost < unflattenable && (forced || (cost <= tuning.flatten_cost && hint != Hint::Keep));
            chosen[instr.partner()] = flatten ? 1 : 0;
            costs.pop_back();
            // The selects take the place of the moves that the phis would have needed, but an outer `if` pays for them.
            costs.back() =
                flatten ? std::min(unflattenable, costs.back() + cost + instr.source_count / 2) : unflattenable;
        } else if (instr.op != Op::else_) {
            costs.back() = std::min(unflattenable, costs.back() + speculation_cost(code, instr, tuning));
        }
    }
    return chosen;
}

class Flattening : public Rewriter {
public:
    Flattening(Shader& shader, const PoolVector<uint8_t>& chosen) : Rewriter(shader), chosen_(chosen) {
        visit_only({Op::terminate_if, Op::demote_if});
    }

private:
    bool visit_construct(InstrId start, const Instr& instr) override {
        if (chosen_[start] == 0)
            return false;
        const InstrId middle = instr.partner();
        const Value condition = translate(old.source(instr, 0));
        if (b.shader().constant(condition))
            return false;
        enter_branch(condition);
        enqueue_step(old[middle].partner());
        enqueue_range(middle + 1, old[middle].partner());
        enqueue_step(middle);
        enqueue_range(start + 1, middle);
        return true;
    }

    // The conditions are only needed by discards; what is left unused is dead code.
    void enter_branch(Value condition) {
        if (old.ops.has_any({Op::terminate_if, Op::demote_if}))
            paths_.push_back(paths_.empty() ? condition : b.iand(paths_.back(), condition));
    }

    // Called after each branch, with the marker that ends it.
    void resume(InstrId marker, uint8_t /*action*/) override {
        const InstrId end = old.destination(marker);
        const Instr& start = old[old[end].partner()];
        const Value condition = translate(old.source(start, 0));
        const bool tracks_paths = !paths_.empty();
        if (tracks_paths)
            paths_.pop_back();
        if (marker != end) {
            if (tracks_paths)
                enter_branch(b.inot(condition));
            return;
        }
        b.line = start.line;
        for (uint32_t i = 0; i < old[end].source_count; ++i) {
            if (!is_live(end + 1 + i))
                continue;
            const Value then_value = translate(old.source(old[start.partner()], i));
            const Value else_value = translate(old.source(old[end], i));
            b.alu_flags = is_relaxed(then_value) && is_relaxed(else_value) ? flag::relaxed : 0;
            map(end + 1 + i, b.bcsel(condition, then_value, else_value));
        }
        b.alu_flags = 0;
    }

    bool is_relaxed(Value value) const { return b.shader().def(value).has_flag(flag::relaxed); }

    void visit(InstrId index, const Instr& instr) override {
        if (paths_.empty()) {
            Rewriter::visit(index, instr);
            return;
        }
        const Value condition = b.iand(paths_.back(), translate(old.source(instr, 0)));
        b.copy(instr, {&condition, 1});
    }

    const PoolVector<uint8_t>& chosen_;
    PoolVector<Value> paths_; // for each open branch, the lanes that take it
};

} // namespace

bool flatten_ifs(Shader& shader, const Tuning& tuning) {
    if (!shader.ops.has(Op::if_))
        return false;
    remove_dead_code(shader);
    const PoolVector<uint8_t> chosen = choose_ifs(shader, tuning);
    if (std::find(chosen.begin(), chosen.end(), 1) == chosen.end())
        return false;
    Flattening(shader, chosen).run();
    return true;
}

} // namespace tepui::nir
