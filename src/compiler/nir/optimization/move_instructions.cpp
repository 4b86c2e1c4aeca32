// Code motion: loop-invariant code motion, and sinking.
//
// Hoisting saves work in every iteration but holds a register throughout the loop, so it stops at a budget. Sinking
// moves a pure instruction into the one branch that uses it, and one with only constant sources to its first use, which
// shortens live ranges.
//
// Both need the strict form and keep it. They give some instructions a new place, "just before instruction N", and then
// reorder the array once, so nothing is rebuilt and the cost is linear.
#include <algorithm>
#include <utility>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

// `before[i]` is the instruction, itself unmoved, that i now precedes, or no_instr if i stays. Constants go to the very
// start, since a user may move above them.
void apply_moves(Shader& shader, const PoolVector<InstrId>& before) {
    if (std::all_of(before.begin(), before.end(), [](InstrId place) { return place == 0; }))
        return;
    // For each place, a linked list of the instructions that go there, in their old order.
    PoolVector<InstrId> first(shader.size());
    PoolVector<InstrId> next(shader.size());
    for (InstrId index = shader.end_id() - 1; index != no_instr; --index) {
        const InstrId place = shader[index].is_constant_or_undef() ? first_instr
                              : before[index] != 0                 ? before[index]
                                                                   : index;
        next[index] = std::exchange(first[place], index);
    }
    PoolVector<InstrId> order;
    order.reserve(shader.size());
    for (const InstrId place : shader.ids()) {
        const bool stays = before[place] == 0 && !shader[place].is_constant_or_undef();
        for (InstrId index = first[place]; index != 0; index = next[index])
            if (index != place || !stays)
                order.push_back(index);
        if (stays)
            order.push_back(place);
    }
    reorder(shader, order);
}

bool is_modifier(const Instr& instr) {
    return instr.op == Op::fneg || instr.op == Op::fabs || instr.op == Op::vec;
}

// A read that costs about as much as a copy, so holding its result in a register gains nothing.
bool is_cheap_load(const Code& code, const Instr& instr) {
    return instr.op == Op::load_driver_constant || instr.op == Op::load_scalar_argument ||
           instr.op == Op::load_workgroup_id || (instr.op == Op::load_const_file && !code.source(instr, 0)) ||
           (instr.op == Op::load_uniform && code.constant(code.source(instr, 0)));
}

class Hoisting {
public:
    Hoisting(const Shader& shader, uint32_t budget)
        : shader_(shader), budget_(budget), pressure_(estimate_pressure(shader)), before_(shader.size()),
          anchor_(shader.size()) {}

    PoolVector<InstrId> run() {
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            anchor_[index] = instr.is_constant_or_undef() ? no_instr : index;
            const bool opens = instr.op == Op::loop || instr.op == Op::if_;
            const bool closes = instr.op == Op::endloop || instr.op == Op::endif;
            // A loop whose end is never reached runs once, and counts as a branch.
            if (instr.op == Op::loop && !shader_[instr.partner()].has_flag(flag::unreached))
                open_loop(index);
            else if (instr.op == Op::endloop && !instr.has_flag(flag::unreached))
                loops_.pop_back();
            else if (!loops_.empty() && (opens || closes))
                loops_.back().open_ifs += opens ? 1 : -1;
            else if (!loops_.empty() && loops_.back().open_ifs == 0)
                consider(index, instr);
        }
        return std::move(before_);
    }

private:
    struct OpenLoop {
        InstrId start;
        int open_ifs = 0;
    };

    void open_loop(InstrId start) {
        if (loops_.empty())
            peak_ = *std::max_element(pressure_.begin() + start, pressure_.begin() + shader_[start].partner());
        loops_.push_back({start});
    }

    // Only arithmetic moves, since a load might be out of bounds in a loop that exits at once. Modifiers and cheap
    // loads move only if a user does.
    void consider(InstrId index, const Instr& instr) {
        const bool follows_users = is_modifier(instr) || is_cheap_load(shader_, instr);
        if (!follows_users && !instr.has(trait::alu) && instr.op != Op::fdot && instr.op != Op::target_alu)
            return;
        InstrId latest;
        for (const Value source : shader_.sources(instr))
            latest = std::max(latest, anchor_[source.index()]);
        if (latest > loops_.back().start || instr.bit_size == 1)
            return;
        if (follows_users) {
            anchor_[index] = latest;
            return;
        }
        if (peak_ + instr.components > budget_)
            return;
        peak_ += instr.components;
        // Go on out of the enclosing loops, for as long as the instruction is invariant there too.
        size_t depth = loops_.size() - 1;
        for (int steps = 0;
             steps < 4 && depth != 0 && latest < loops_[depth - 1].start && loops_[depth - 1].open_ifs == 0; ++steps)
            --depth;
        move_before(index, loops_[depth].start);
    }

    // Takes along the modifiers and cheap loads that were waiting to see whether a user would move.
    void move_before(InstrId root, InstrId loop) {
        anchor_[root] = loop - 1;
        pending_.push_back(root);
        while (!pending_.empty()) {
            const InstrId index = pending_.back();
            pending_.pop_back();
            if (index < loop || shader_[index].is_constant_or_undef() ||
                (before_[index] != 0 && before_[index] <= loop))
                continue;
            before_[index] = loop;
            for (const Value source : shader_.sources(shader_[index]))
                pending_.push_back(source.index());
        }
    }

    const Shader& shader_;
    uint32_t budget_;
    uint32_t peak_ = 0; // of the outermost open loop
    std::vector<uint32_t> pressure_;
    PoolVector<InstrId> before_;
    PoolVector<InstrId> anchor_; // the last instruction that a value has to follow
    PoolVector<OpenLoop> loops_;
    PoolVector<InstrId> pending_;
};

// Walks backwards, so that the users of an instruction have their final places before it gets its own.
class Sinking {
public:
    explicit Sinking(const Shader& shader)
        : shader_(shader), region_(shader.size()), first_use_(shader.size()), last_use_(shader.size()),
          before_(shader.size()) {
        PoolVector<InstrId> open{no_instr};
        for (const InstrId index : shader.ids()) {
            const Op op = shader[index].op;
            region_[index] = open.back();
            if (op == Op::else_ || op == Op::endif || op == Op::endloop)
                open.pop_back();
            if (op == Op::if_ || op == Op::else_ || op == Op::loop)
                open.push_back(index);
        }
    }

    PoolVector<InstrId> run() {
        for (InstrId index = shader_.end_id() - 1; index != no_instr; --index) {
            const Instr& instr = shader_[index];
            if (first_use_[index] != 0 && may_sink(instr))
                before_[index] = choose_place(index, instr);
            const InstrId position = before_[index] != 0 ? before_[index] : index;
            for (const Value source : shader_.sources(instr)) {
                InstrId& first = first_use_[source.index()];
                first = first == 0 ? position : std::min(first, position);
                last_use_[source.index()] = std::max(last_use_[source.index()], position);
            }
        }
        return std::move(before_);
    }

private:
    static constexpr size_t max_levels = 16;

    static bool may_sink(const Instr& instr) {
        return instr.is_pure() && !instr.has(trait::quad | trait::convergent) && !instr.is_constant_or_undef();
    }

    // A region is named by the marker that opens it.
    InstrId start_of(InstrId region) const {
        return shader_[region].op == Op::else_ ? shader_[shader_[region].partner()].partner() : region;
    }

    // The first use, or the construct around it, in the deepest branch that holds all uses and is in no further loop.
    InstrId choose_place(InstrId index, const Instr& instr) const {
        InstrId place = first_use_[index];
        InstrId region = region_[place];
        for (size_t level = 0; region != region_[index]; ++level, region = region_[start_of(region)]) {
            if (level == max_levels || region == 0)
                return no_instr;
            if (shader_[region].op == Op::loop || last_use_[index] > shader_[region].partner())
                place = start_of(region);
        }
        const bool enters_branch = region_[place] != region_[index];
        const auto is_fixed = [&](Value source) { return !source || shader_.def(source).is_constant_or_undef(); };
        const std::span<const Value> sources = shader_.sources(instr);
        return enters_branch || std::all_of(sources.begin(), sources.end(), is_fixed) ? place : no_instr;
    }

    const Shader& shader_;
    PoolVector<InstrId> region_; // a closing marker belongs to the region that it ends
    PoolVector<InstrId> first_use_;
    PoolVector<InstrId> last_use_;
    PoolVector<InstrId> before_;
};

} // namespace

void hoist_invariants(Shader& shader, uint32_t register_budget) {
    if (!shader.ops.has(Op::loop))
        return;
    remove_dead_code(shader);
    apply_moves(shader, Hoisting(shader, register_budget).run());
}

void sink_instructions(Shader& shader) {
    remove_dead_code(shader);
    apply_moves(shader, Sinking(shader).run());
}

} // namespace tepui::nir
