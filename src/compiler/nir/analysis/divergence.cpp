// Divergence analysis finds the values that may differ between the lanes of a subgroup. A back end keeps the others in
// scalar registers, and branches on them without masking lanes.
//
// Everything starts uniform. Divergence then spreads through a graph, from definitions to uses and from branches to the
// phis that they decide (Coutinho et al., "Divergence Analysis and Optimizations"). It needs the strict form: a value
// only leaves a loop through a phi, so that phi alone has to reflect that lanes leave at different times. The cost is
// linear in the number of sources.
#include "compiler/nir/analysis/analysis.h"

namespace tepui::nir {
namespace {

class DivergenceGraph {
public:
    explicit DivergenceGraph(const Code& code)
        : code_(code), first_edge_(2 * size_t(code.size())), divergent_(first_edge_.size()) {
        edges_.reserve(code.source_pool.size() + 1);
        edges_.push_back({});
    }

    std::vector<uint8_t> run() {
        for (const InstrId index : code_.ids())
            connect(index);
        while (!pending_.empty()) {
            const uint32_t node = pending_.back();
            pending_.pop_back();
            for (uint32_t edge = first_edge_[node]; edge != 0; edge = edges_[edge].next)
                mark(edges_[edge].to);
        }
        divergent_.resize(code_.size());
        return std::move(divergent_);
    }

private:
    // The edges that leave a node form a linked list.
    struct Edge {
        uint32_t to = 0;
        uint32_t next = 0;
    };

    // Each instruction is a node, and each `if` has this second one. It is marked if only some of the lanes that are in
    // the enclosing loop may reach the branches, which makes a break in them divergent.
    uint32_t partial(InstrId start) const { return code_.size() + start; }

    void mark(uint32_t node) {
        if (divergent_[node] == 0) {
            divergent_[node] = 1;
            pending_.push_back(node);
        }
    }

    void link(uint32_t from, uint32_t to) {
        if (from < code_.size() && code_[InstrId(from)].is_constant_or_undef())
            return;
        edges_.push_back({to, first_edge_[from]});
        first_edge_[from] = uint32_t(edges_.size() - 1);
    }

    bool in_if() const { return !open_.empty() && code_[open_.back()].op == Op::if_; }

    void connect(InstrId index) {
        const Instr& instr = code_[index];
        if (instr.op == Op::phi) {
            const Instr& marker = code_[instr.partner()];
            // After a divergent `if` or loop, lanes arrive by different edges. In a loop header all active lanes come
            // by the same one.
            if (marker.op != Op::loop)
                link(marker.partner(), index);
        } else if (instr.op == Op::if_) {
            link(code_.source(instr, 0).index(), index);
            link(index, partial(index));
            if (in_if())
                link(partial(open_.back()), partial(index));
            open_.push_back(index);
        } else if (instr.has(trait::control)) {
            connect_edge(index, instr);
        } else if (instr.has(trait::divergent) || instr.op == Op::load_var || instr.has_flag(flag::coherent)) {
            mark(index);
        } else if (!instr.has(trait::uniform)) {
            for (const Value source : code_.sources(instr))
                if (source)
                    link(source.index(), index);
        }
    }

    void connect_edge(InstrId index, const Instr& instr) {
        for (uint32_t i = 0; i < instr.source_count; ++i)
            link(code_.source(instr, i).index(), code_.destination(index) + 1 + i);
        if (instr.op == Op::loop) {
            open_.push_back(index);
        } else if (instr.op == Op::endif || instr.op == Op::endloop) {
            open_.pop_back();
        } else if (instr.op == Op::break_ && in_if()) {
            link(partial(open_.back()), index);
            link(index, instr.partner());
        }
    }

    const Code& code_;
    PoolVector<uint32_t> first_edge_;
    std::vector<uint8_t> divergent_;
    PoolVector<Edge> edges_;
    PoolVector<uint32_t> pending_;
    PoolVector<InstrId> open_; // the ifs and loops around the current instruction
};

} // namespace

std::vector<uint8_t> find_divergence(const Shader& shader) {
    return DivergenceGraph(shader).run();
}

} // namespace tepui::nir
