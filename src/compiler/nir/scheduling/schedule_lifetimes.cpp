// Lifetimes are intervals of the program order, stretched over loops. Finding them takes three walks.
#include "compiler/nir/scheduling/schedule_lifetimes.h"

#include <algorithm>

namespace tepui::nir {
namespace {

class LifetimeSearch {
public:
    LifetimeSearch(const Shader& shader, const ScheduleCallbacks& callbacks, Lifetimes& out)
        : shader_(shader), callbacks_(callbacks), out_(out) {}

    void run() {
        number_components();
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            if (!define(index, instr))
                use_sources(index, instr);
        }
        find_blocks();
    }

private:
    void number_components() {
        out_.results.resize(shader_.size());
        uint32_t count = 0;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            out_.results[index].first_component = count;
            count += instr.components;
            int until_offset = instr.info().offset_source;
            for (const Value source : shader_.sources(instr))
                if (until_offset-- != 0)
                    out_.results[source.index()].has_non_offset_use = true;
        }
        out_.components.resize(count);
    }

    // A modifier takes no register: its users read its source. So does a constant added to an offset, which goes into
    // the access.
    bool is_modifier(InstrId index, const Instr& instr) const {
        if (!instr.has(trait::alu) || instr.components != 1)
            return false;
        const bool displaces = instr.op == Op::iadd && !out_.results[index].has_non_offset_use &&
                               shader_.constant(shader_.source(instr, 1));
        return displaces || callbacks_.is_modifier(shader_, index);
    }

    // Returns whether it is an alias.
    bool define(InstrId index, const Instr& instr) {
        if (instr.components == 0)
            return false;
        Lifetimes::Result& result = out_.results[index];
        const bool is_constant = instr.is_constant_or_undef();
        const bool is_alias = result.is_alias = !is_constant && (instr.op == Op::vec || is_modifier(index, instr));
        if (!is_alias && !is_constant)
            result.weight = int32_t(callbacks_.weight(shader_, index));
        for (uint32_t i = 0, own = result.first_component; i < instr.components; ++i, ++own)
            out_.components[own] = {is_alias ? out_.read_for(shader_.source(instr, i), 0) : own, index};
        return is_alias;
    }

    void use_sources(InstrId index, const Instr& instr) {
        // What the then-branch hands on waits through the else-branch.
        const InstrId use = instr.op == Op::else_ ? instr.partner() : index;
        const InstrId innermost = loops_.empty() ? no_instr : loops_.back();
        for (const Value source : shader_.sources(instr)) {
            for (unsigned i = 0; source && i < source.components(); ++i) {
                Lifetimes::Component& read = out_.components[out_.read_for(source, i)];
                // A value from outside a loop lives to the end of the outermost one that it enters.
                const InstrId end = read.def >= innermost
                                        ? use
                                        : shader_[*std::upper_bound(loops_.begin(), loops_.end(), read.def)].partner();
                read.last_use = std::max(read.last_use, end);
            }
        }
        if (instr.op == Op::loop)
            loops_.push_back(index);
        else if (instr.op == Op::endloop)
            loops_.pop_back();
    }

    void find_blocks() {
        int32_t live = 0;
        Lifetimes::Block* block = nullptr;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            Lifetimes::Result& result = out_.results[index];
            for (unsigned i = 0; result.weight != 0 && i < instr.components; ++i) {
                if (const InstrId last = out_.components[result.first_component + i].last_use) {
                    result.born += result.weight;
                    out_.results[last].dying += result.weight;
                }
            }
            if (instr.has(trait::control) || instr.op == Op::phi)
                block = nullptr;
            else if (block == nullptr)
                block = &out_.blocks.emplace_back(Lifetimes::Block{index, index, live, live, live});
            live += result.born - result.dying;
            if (block != nullptr) {
                block->end_instr = index + 1;
                block->live_out = live;
                block->incoming_peak = std::max(block->incoming_peak, live);
            }
        }
    }

    const Shader& shader_;
    const ScheduleCallbacks& callbacks_;
    Lifetimes& out_;
    PoolVector<InstrId> loops_; // those that are open, outermost first
};

} // namespace

Lifetimes::Lifetimes(const Shader& shader, const ScheduleCallbacks& callbacks) {
    LifetimeSearch(shader, callbacks, *this).run();
}

} // namespace tepui::nir
