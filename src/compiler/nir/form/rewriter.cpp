#include "compiler/nir/form/rewriter.h"

#include <algorithm>
#include <utility>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/builder_inline.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

// Leaves the shader empty, with room for a little more than it had, so that the copy rarely has to grow.
Code take_code(Shader& shader) {
    Code code = std::exchange<Code>(shader, Code{});
    shader.instrs.reserve(code.size() + code.size() / 8 + 16);
    shader.source_pool.reserve(code.source_pool.size() + code.source_pool.size() / 8 + 32);
    return code;
}

class InstrLowering : public Rewriter {
public:
    InstrLowering(Shader& shader, const OpSet& ops, const LowerInstr& lower) : Rewriter(shader), lower_(lower) {
        visit_only(ops);
    }

private:
    void visit(InstrId index, const Instr& instr) override {
        b.alu_flags = instr.flags & (flag::exact | flag::relaxed);
        const std::optional<Value> replacement = lower_(b, instr, translate_sources(instr));
        b.alu_flags = 0;
        if (replacement)
            map(index, *replacement);
        else
            Rewriter::visit(index, instr);
    }

    const LowerInstr& lower_;
};

struct PlainCopy : Rewriter {
    explicit PlainCopy(Shader& shader) : Rewriter(shader) { visit_only({}); }
};

} // namespace

void lower_instructions(Shader& shader, const OpSet& ops, const LowerInstr& lower) {
    if (shader.ops.has_any(ops))
        InstrLowering(shader, ops, lower).run();
}

void simplify(Shader& shader) {
    PlainCopy(shader).run();
}

void lower_alu(Shader& shader, const OpSet& ops) {
    shader.form.lowered.add(ops);
    if (shader.ops.has_any(ops))
        simplify(shader);
}

Rewriter::Rewriter(Shader& shader) : old(take_code(shader)), b(shader), live_(find_live(old)), map_(old.size()) {}

void Rewriter::run() {
    enqueue_range(first_instr, old.end_id());
    while (!work_.empty()) {
        const Work work = work_.back();
        work_.pop_back();
        switch (work.step) {
        case Step::Range: copy_range(work.first, work.end); break;
        case Step::Else: b.begin_else(translate_edge(old[work.first].partner(), old[work.first])); break;
        case Step::EndIf: receive_phis(work.first, b.end_if(translate_edge(work.first, old[work.first]))); break;
        case Step::EndExitIf: b.end_if(); break;
        case Step::MapPhis: map_phis(work.end, old[work.first]); break;
        case Step::EndLoop: finish_loop(work.first); break;
        case Step::EndBlock: b.end_block(); break;
        case Step::Resume: resume(work.first, work.action); break;
        }
    }
}

[[gnu::always_inline]] inline bool Rewriter::copy_unchanged(InstrId index, const Instr& instr, Values old_sources) {
    std::array<Value, 4> sources;
    for (size_t i = 0; i < old_sources.size(); ++i) {
        const Value source = old_sources[i];
        sources[i] = translate(source);
        if (map_[source.index()].unchanged_levels != rule_depth)
            return false;
    }
    const InstrId next = b.shader().end_id();
    const Value result = b.copy_verbatim(instr, {sources.data(), old_sources.size()});
    map_[index] = {result, result.index() == next ? rule_depth : 0U};
    if (uint32_t& name = b.shader().instrs[result.index()].name; name == 0)
        name = instr.name;
    return true;
}

// The fast path. Most instructions are far from anything that the pass has changed, so the rules would find nothing new
// in them.
[[gnu::always_inline]] inline bool Rewriter::copy_verbatim(InstrId index, const Instr& instr) {
    if (!instr.has(trait::alu) || instr.components != 1 || !old.is_simplified || b.shader().form.lowered.has(instr.op))
        return false;
    // The usual number of sources gets code without loops.
    const Values sources = old.sources(instr);
    return sources.size() == 2 ? copy_unchanged(index, instr, sources.first(2)) : copy_unchanged(index, instr, sources);
}

void Rewriter::visit(InstrId index, const Instr& instr) {
    if (!b.reachable() || !copy_verbatim(index, instr))
        rebuild(index, instr);
}

void Rewriter::rebuild(InstrId index, const Instr& instr) {
    const InstrId next = b.shader().end_id();
    const Value result = b.copy(instr, translate_sources(instr));
    map(index, result);
    // An older value has taken its place, which the rules may see differently.
    if (result.index() < next) {
        map_[index].unchanged_levels = 0;
    } else if (instr.has(trait::alu) && b.shader().def(result).op == instr.op) {
        bool looks_the_same = true;
        for (const Value source : old.sources(instr))
            looks_the_same &= map_[source.index()].unchanged_levels != 0;
        map_[index].unchanged_levels = looks_the_same ? rule_depth : 1;
    }
}

Value Rewriter::translate_slowly(Value old_value) {
    if (!old_value)
        return {};
    Mapping& mapped = map_[old_value.index()];
    // Constants and undefs are copied when they are first used, so unused ones vanish.
    if (!mapped.value) {
        const Instr& instr = old.def(old_value);
        TEPUI_CHECK(instr.is_constant_or_undef() || !b.reachable() || tolerates_unmapped_);
        const Value made = instr.op == Op::constant ? b.constant(instr.constant_bits(), instr.bit_size)
                                                    : b.undef(instr.components, instr.bit_size);
        if (!instr.is_constant_or_undef())
            return made.swizzled_like(old_value);
        mapped = {made, rule_depth};
    }
    return old_value.components() == 1 ? b.shader().scalar(mapped.value, old_value.swizzle())
                                       : mapped.value.swizzled_like(old_value);
}

Values Rewriter::translate_sources(const Instr& instr) {
    translated_.clear();
    Value* next = translated_.extend(instr.source_count);
    for (const Value source : old.sources(instr))
        *next++ = translate(source);
    return translated_;
}

void Rewriter::map(InstrId old_index, Value new_value) {
    // The rules cannot see into a load or a phi, but they would notice two that have become one.
    const auto is_opaque = [](const Instr& instr) {
        return !instr.has(trait::alu) && !instr.is_constant_or_undef() && instr.op != Op::vec && instr.op != Op::fdot;
    };
    const Instr& made = b.shader().def(new_value);
    const bool is_new = new_value.index() > newest_mapped_;
    newest_mapped_ = std::max(newest_mapped_, new_value.index());
    map_[old_index] = {new_value, is_new && is_opaque(made) && is_opaque(old[old_index]) ? rule_depth : 0U};
    if (old[old_index].name != 0 && new_value)
        b.name(new_value, old[old_index].name);
}

void Rewriter::enqueue_range(InstrId first, InstrId end) {
    if (first < end)
        work_.push_back({Step::Range, first, end});
}

void Rewriter::enqueue_step(InstrId index, uint8_t action) {
    work_.push_back({Step::Resume, index, no_instr, action});
}

void Rewriter::copy_range(InstrId first, InstrId end) {
    for (InstrId index = first; index < end && b.reachable(); ++index) {
        const Instr& instr = old[index];
        if (live_[index] == 0 || instr.op == Op::phi || instr.is_constant_or_undef())
            continue;
        b.line = instr.line;
        if (!instr.has(trait::control)) {
            if (!unvisited_.has(instr.op))
                visit(index, instr);
            else if (!copy_verbatim(index, instr))
                rebuild(index, instr);
        } else if (instr.op == Op::leave) {
            if (!visit_jump(index, instr))
                b.leave(labels_[instr.partner()]);
        } else if (instr.op == Op::break_) {
            if (!visit_jump(index, instr))
                b.emit_break(translate_edge(old[instr.partner()].partner(), instr));
        } else {
            // The rest of the range is queued first, so that it is copied after the construct.
            enqueue_range(old.end_of(index) + 1, end);
            if (!visit_construct(index, instr))
                copy_construct(index);
            return;
        }
    }
}

void Rewriter::copy_construct(InstrId index) {
    const Instr& instr = old[index];
    if (instr.op == Op::if_) {
        copy_if(index);
    } else if (instr.op == Op::loop) {
        copy_loop(index);
    } else {
        labels_.resize(old.size());
        labels_[index] = b.begin_block();
        work_.push_back({Step::EndBlock, index});
        enqueue_range(index + 1, instr.partner());
    }
}

void Rewriter::copy_if(InstrId index) {
    const Instr& instr = old[index];
    const InstrId middle = instr.partner();
    const InstrId end = old[middle].partner();
    const Value condition = translate(old.source(instr, 0));
    const bool then_exits = old[middle].has_flag(flag::unreached);
    const bool else_exits = old[end].has_flag(flag::unreached);

    if ((then_exits || else_exits) && b.shader().form.simplify) {
        // The other branch continues after the `if`, so what it defines needs no phi.
        if (!(then_exits && else_exits))
            work_.push_back({Step::MapPhis, then_exits ? end : middle, end});
        enqueue_range((then_exits ? middle : index) + 1, then_exits ? end : middle);
        work_.push_back({Step::EndExitIf, index});
        enqueue_range((then_exits ? index : middle) + 1, then_exits ? middle : end);
        b.begin_if(then_exits ? condition : b.inot(condition), instr.hint());
        return;
    }
    work_.push_back({Step::EndIf, end});
    enqueue_range(middle + 1, end);
    work_.push_back({Step::Else, middle});
    enqueue_range(index + 1, middle);
    b.begin_if(condition, instr.hint());
}

bool is_invariant_phi(const Code& code, InstrId loop, uint32_t position) {
    const Instr& back_edge = code[code[loop].partner()];
    if (back_edge.has_flag(flag::unreached))
        return true;
    const Value next = code.source(back_edge, position);
    return next == code.result(loop + 1 + position) || next == code.source(code[loop], position) ||
           code.def(next).op == Op::undef;
}

bool gains_from_copy(const Code& code) {
    for (const InstrId index : code.ids()) {
        const Instr& instr = code[index];
        if (instr.op == Op::loop) {
            for (uint32_t i = 0; i < instr.source_count; ++i)
                if (is_invariant_phi(code, index, i))
                    return true;
        } else if (instr.has_flag(flag::unreached) && (instr.op != Op::else_ || instr.partner() != index + 1)) {
            return true; // copy_if() has a branch to move, or a loop runs only once
        }
    }
    return !code.is_simplified;
}

void Rewriter::copy_loop(InstrId index) {
    const Instr& instr = old[index];
    translated_.clear();
    for (uint32_t i = 0; i < instr.source_count; ++i)
        if (is_live(index + 1 + i) && !is_invariant_phi(old, index, i))
            translated_.push_back(pass_to_phi(index, instr, i));
    const Values phis = b.begin_loop(translated_, instr.hint());
    size_t next = 0;
    for (uint32_t i = 0; i < instr.source_count; ++i) {
        const InstrId phi = index + 1 + i;
        if (is_live(phi) && is_invariant_phi(old, index, i))
            map(phi, translate(old.source(instr, i)));
        else if (is_live(phi))
            receive_phi(phi, phis[next++]);
    }
    work_.push_back({Step::EndLoop, index});
    enqueue_range(index + 1, instr.partner());
}

void Rewriter::finish_loop(InstrId index) {
    const InstrId end = old[index].partner();
    translated_.clear();
    for (uint32_t i = 0; i < old[end].source_count && b.reachable(); ++i)
        if (is_live(index + 1 + i) && !is_invariant_phi(old, index, i))
            translated_.push_back(pass_to_phi(index, old[end], i));
    b.line = old[end].line;
    receive_phis(end, b.end_loop(translated_));
}

Values Rewriter::translate_edge(InstrId marker, const Instr& edge) {
    translated_.clear();
    for (uint32_t i = 0; i < edge.source_count && b.reachable(); ++i)
        if (is_live(marker + 1 + i))
            translated_.push_back(pass_to_phi(marker, edge, i));
    return translated_;
}

void Rewriter::receive_phis(InstrId marker, Values phis) {
    size_t next = 0;
    for (InstrId index = marker + 1; next < phis.size() && b.reachable(); ++index)
        if (is_live(index))
            receive_phi(index, phis[next++]);
}

void Rewriter::map_phis(InstrId marker, const Instr& edge) {
    // All are translated before any is mapped, because a back edge may pass one phi to another.
    receive_phis(marker, translate_edge(marker, edge));
}

} // namespace tepui::nir
