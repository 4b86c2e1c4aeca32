// Dead code elimination, by marking from the side effects as in Cytron et al.'s aggressive algorithm, so that cycles of
// phis and whole constructs can die too.
//
// An `if` or a loop is live if something in it is, or one of its phis. A loop is also live if it may be waiting for
// another invocation. A jump is live with the construct that it leaves. It works on any form, and is linear in the
// number of sources.
#include <cstring>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

// Whether a load can return what another invocation writes while this one runs.
bool may_see_other_invocations(const Instr& load) {
    const Memory memory = load.info().memory;
    return (memory == Memory::Buffer || memory == Memory::Image || memory == Memory::Shared) &&
           !load.has_flag(flag::reorderable | flag::unclobbered);
}

// One backward walk. Most marks fall on earlier instructions, which it has yet to reach. Those that a back edge or a
// marker puts on later ones wait in `pending_`.
class LiveFinder {
public:
    explicit LiveFinder(const Code& code) : code_(code), live_(code.size()) { links_.extend(code.size()); }

    PoolVector<uint8_t> run() {
        const Instr* const instrs = code_.instrs.data();
        const Value* const pool = code_.source_pool.data();
        uint8_t* const live = live_.data();
        Links* const links = links_.data();
        live[no_instr] = 1;
        InstrId open;
        for (InstrId index = code_.end_id() - 1; index != no_instr; --index) {
            const Instr& instr = instrs[index];
            const Traits traits = instr.info().traits;
            if ((traits & trait::control) != 0 || instr.op == Op::phi) {
                open = step_over_control(index, open);
                continue;
            }
            links[index].parent = open;
            if ((traits & trait::reads) != 0 && may_see_other_invocations(instr))
                next_shared_read_ = index;
            if (live[index] == 0 && (traits & trait::writes) == 0)
                continue;
            const std::span<const Value> sources(pool + instr.first_source, instr.source_count);
            live[instr.is_constant_or_undef() ? no_instr : open] = 1;
            live[index] = 1;
            for (const Value source : sources)
                live[source.index()] = 1;
        }
        return std::move(live_);
    }

private:
    // Known for what the walk has passed.
    struct Links {
        InstrId parent; // the construct around the instruction
        InstrId next_jump; // a list for each loop or block, which starts at its marker
    };

    // For a marker, jump or phi. `open` is the construct around what follows it; returns that around what precedes it.
    InstrId step_over_control(InstrId index, InstrId open) {
        const Instr& instr = code_[index];
        reached_ = index;
        if (instr.op == Op::endif || instr.op == Op::endloop || instr.op == Op::endblock) {
            links_[instr.partner()] = {open, no_instr};
            open = instr.partner();
        } else if (instr.op == Op::break_ || instr.op == Op::leave) {
            step_over_jump(index, instr);
        } else if (instr.op == Op::loop && (links_[index].next_jump == 0 || next_shared_read_ < instr.partner())) {
            // Nothing follows a loop without an exit, so the shader's shape depends on it.
            live_[index] = 1;
        }
        if (index == open)
            open = links_[index].parent;
        links_[index].parent = open;

        if (live_[index] != 0)
            propagate(index);
        while (!pending_.empty()) {
            const InstrId later = pending_.back();
            pending_.pop_back();
            propagate(later);
        }
        return open;
    }

    // Catches up on what the jump's construct and its phis could not mark while the jump was unknown.
    void step_over_jump(InstrId index, const Instr& jump) {
        links_[index].next_jump = std::exchange(links_[jump.partner()].next_jump, index);
        live_[index] = live_[jump.partner()];
        const InstrId first_phi = code_[jump.partner()].partner() + 1;
        for (uint32_t i = 0; i < jump.source_count; ++i)
            if (live_[first_phi + i] != 0)
                mark_edge_source(index, i);
    }

    void mark(InstrId index) {
        if (live_[index] == 0) {
            live_[index] = 1;
            if (index > reached_)
                pending_.push_back(index);
        }
    }

    void mark_edge_source(InstrId edge, uint32_t position) {
        if (position < code_[edge].source_count)
            mark(code_.source(code_[edge], position).index());
    }

    void propagate_phi(InstrId index) {
        const InstrId marker = code_[index].partner();
        const uint32_t position = index - marker - 1;
        const InstrId partner = code_[marker].partner();
        mark(marker);
        if (code_[marker].op == Op::endloop) {
            for (InstrId jump = marker > reached_ ? links_[partner].next_jump : no_instr; jump != 0;
                 jump = links_[jump].next_jump)
                mark_edge_source(jump, position);
        } else {
            mark_edge_source(marker, position);
            mark_edge_source(code_[marker].op == Op::loop ? partner : code_[partner].partner(), position);
        }
    }

    void propagate(InstrId index) {
        const Instr& instr = code_[index];
        if (instr.is_constant_or_undef())
            return;
        mark(links_[index].parent);
        if (instr.op == Op::phi || instr.has(trait::control))
            return propagate_control(index, instr);
        for (const Value source : code_.sources(instr))
            mark(source.index());
    }

    void propagate_control(InstrId index, const Instr& instr) {
        switch (instr.op) {
        case Op::phi: propagate_phi(index); break;
        case Op::if_:
            mark(code_.source(instr, 0).index());
            mark(instr.partner());
            mark(code_.end_of(index));
            break;
        case Op::loop:
        case Op::block:
            mark(instr.partner());
            for (InstrId jump = links_[index].next_jump; jump != 0; jump = links_[jump].next_jump)
                mark(jump);
            break;
        default: break;
        }
    }

    const Code& code_;
    PoolVector<uint8_t> live_;
    PoolVector<Links> links_;
    PoolVector<InstrId> pending_;
    InstrId reached_;
    InstrId next_shared_read_{max_instructions};
};

} // namespace

PoolVector<uint8_t> find_live(const Code& code) {
    return code.is_all_live ? PoolVector<uint8_t>(code.size(), 1) : LiveFinder(code).run();
}

void remove_dead_code(Shader& shader) {
    if (shader.is_all_live)
        return;
    const PoolVector<uint8_t> live = find_live(shader);
    if (std::memchr(live.data(), 0, live.size()) != nullptr) {
        PoolVector<InstrId> order;
        InstrId* next = order.extend(live.size());
        for (const InstrId index : shader.ids()) {
            *next = index;
            next += live[index];
        }
        reorder(shader, {order.data(), next});
    }
    shader.is_all_live = true;
}

void reorder(Shader& shader, std::span<const InstrId> order) {
    PoolVector<InstrId> new_indices(shader.size());
    InstrId* const new_index = new_indices.data();
    for (size_t i = 0; i < order.size(); ++i)
        new_index[order[i]] = first_instr + i;

    Code code;
    code.is_all_live = shader.is_all_live && order.size() + 1 == shader.size();
    code.is_simplified = shader.is_simplified;
    Instr* next = code.instrs.extend(order.size());
    Value* const pool = code.source_pool.extend(shader.source_pool.size());
    uint32_t pooled = 0;
    for (const InstrId index : order) {
        const Instr& original = shader[index];
        const std::span<const Value> sources = shader.sources(original);
        const Op op = original.op;
        Instr& instr = *next++ = original;
        instr.first_source = pooled;
        code.ops.add(op);
        const bool is_control = info(op).has(trait::control);
        if (is_control || op == Op::phi)
            instr.imm[0] = new_index[original.partner()];
        if (!is_control || op == Op::if_) {
            for (const Value source : sources)
                pool[pooled++] = source.with_index(new_index[source.index()]);
            continue;
        }
        // An edge's sources match the phis after its destination in turn, and go when those do.
        const InstrId* phi = new_index + shader.destination(index);
        for (const Value source : sources)
            if (*++phi != 0)
                pool[pooled++] = source.with_index(new_index[source.index()]);
        instr.source_count = pooled - instr.first_source;
    }
    code.source_pool.resize(pooled);
    static_cast<Code&>(shader) = std::move(code);
}

} // namespace tepui::nir
