// Dead code elimination, by marking from the side effects as in Cytron et al.'s aggressive algorithm, so that cycles of
// phis and whole constructs can die too.
//
// An `if` or a loop is live if something in it is, or one of its phis. A loop is also live if it may be waiting for
// another invocation. A jump is live with the construct that it leaves. It works on any form, and is linear in the
// number of sources.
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

class LiveFinder {
public:
    explicit LiveFinder(const Code& code) : code_(code), live_(code.size()) {}

    std::vector<uint8_t> run() {
        if (!code_.ops.has_any({Op::if_, Op::loop, Op::block})) {
            walk_straight_code();
        } else {
            link_constructs();
            walk_constructs();
        }
        return std::move(live_);
    }

private:
    void walk_straight_code() {
        for (InstrId index = code_.end_id() - 1; index != no_instr; --index) {
            const Instr& instr = code_[index];
            if (live_[index] == 0 && !instr.has(trait::writes))
                continue;
            live_[index] = 1;
            for (const Value source : code_.sources(instr))
                live_[source.index()] = 1;
        }
    }

    // One backward walk. Most marks fall on earlier instructions, which it has yet to reach. Those that a back edge or
    // a marker puts on later ones wait in `pending_`.
    void walk_constructs() {
        uint8_t* const live = live_.data();
        for (InstrId index = code_.end_id() - 1; index != no_instr; --index) {
            if (live[index] == 0)
                continue;
            reached_ = index;
            propagate(index);
            while (!pending_.empty()) {
                const InstrId later = pending_.back();
                pending_.pop_back();
                propagate(later);
            }
        }
    }

    // Notes each instruction's construct, chains each construct's jumps, and marks the side effects.
    void link_constructs() {
        parent_.resize(code_.size());
        next_jump_.resize(code_.size());
        live_[0] = 1;
        InstrId open, last_shared_read;
        for (const InstrId index : code_.ids()) {
            const Instr& instr = code_[index];
            parent_[index] = open;
            if (!instr.has(trait::control)) {
                live_[index] = instr.has(trait::writes) ? 1 : 0;
                if (instr.has(trait::reads) && may_see_other_invocations(instr))
                    last_shared_read = index;
            } else if (instr.op == Op::if_ || instr.op == Op::loop || instr.op == Op::block) {
                open = index;
            } else if (instr.op == Op::endif || instr.op == Op::endloop || instr.op == Op::endblock) {
                // Nothing follows a loop without an exit, so the shader's shape depends on it.
                if (instr.op == Op::endloop && (next_jump_[open] == 0 || last_shared_read > open))
                    live_[open] = 1;
                open = parent_[open];
            } else if (instr.op == Op::break_ || instr.op == Op::leave) {
                next_jump_[index] = next_jump_[instr.partner()];
                next_jump_[instr.partner()] = index;
            }
        }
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
            for (InstrId jump = next_jump_[partner]; jump != 0; jump = next_jump_[jump])
                mark_edge_source(jump, position);
        } else {
            mark_edge_source(marker, position);
            mark_edge_source(code_[marker].op == Op::loop ? partner : code_[partner].partner(), position);
        }
    }

    [[gnu::always_inline]] void propagate(InstrId index) {
        const Instr& instr = code_[index];
        if (instr.is_constant_or_undef())
            return;
        mark(parent_[index]);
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
            for (InstrId jump = next_jump_[index]; jump != 0; jump = next_jump_[jump])
                mark(jump);
            break;
        default: break;
        }
    }

    const Code& code_;
    std::vector<uint8_t> live_;
    std::vector<InstrId> parent_; // the construct around each instruction
    std::vector<InstrId> next_jump_; // a list for each loop or block, which starts at its marker
    std::vector<InstrId> pending_;
    InstrId reached_;
};

} // namespace

[[gnu::flatten]] std::vector<uint8_t> find_live(const Code& code) {
    return code.is_all_live ? std::vector<uint8_t>(code.size(), 1) : LiveFinder(code).run();
}

void remove_dead_code(Shader& shader) {
    if (shader.is_all_live)
        return;
    const std::vector<uint8_t> live = find_live(shader);
    std::vector<InstrId> order;
    order.reserve(shader.size());
    for (const InstrId index : shader.ids())
        if (live[index] != 0)
            order.push_back(index);
    if (order.size() + 1 != shader.size())
        reorder(shader, order);
    shader.is_all_live = true;
}

void reorder(Shader& shader, std::span<const InstrId> order) {
    std::vector<InstrId> new_index(shader.size());
    for (size_t i = 0; i < order.size(); ++i)
        new_index[order[i]] = first_instr + i;

    Code code;
    code.is_all_live = shader.is_all_live && order.size() + 1 == shader.size();
    code.is_simplified = shader.is_simplified;
    code.instrs.reserve(order.size() + 1);
    code.source_pool.resize(shader.source_pool.size());
    uint32_t pooled = 0;
    for (const InstrId index : order) {
        const Instr& original = shader[index];
        Instr& instr = code.instrs.emplace_back(original);
        const bool is_control = original.has(trait::control), is_edge = is_control && original.op != Op::if_;
        // An edge's sources match the phis after its destination in turn, and go when those do.
        const InstrId* phi = is_edge ? &new_index[shader.destination(index)] : nullptr;
        instr.first_source = pooled;
        for (const Value source : shader.sources(original))
            if (!is_edge || *++phi != 0)
                code.source_pool[pooled++] = source.with_index(new_index[source.index()]);
        if (is_edge)
            instr.source_count = pooled - instr.first_source;
        if (is_control || original.op == Op::phi)
            instr.imm[0] = new_index[original.partner()];
        code.ops.add(original.op);
    }
    code.source_pool.resize(pooled);
    static_cast<Code&>(shader) = std::move(code);
}

} // namespace tepui::nir
