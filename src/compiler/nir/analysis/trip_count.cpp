// A trip count is found by simulation: the arithmetic behind the exit conditions is run on constants, one iteration
// after another. That needs no closed form, so it also copes with float counters, shifts and wrapping. It costs the
// number of iterations times the size of that slice of the loop, and both are bounded.
#include "compiler/nir/analysis/trip_count.h"

#include <algorithm>

#include "compiler/nir/form/evaluate.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

bool is_exit_if(const Code& code, InstrId index) {
    return code[index].op == Op::if_ && code[code[index].partner()].has_flag(flag::unreached);
}

bool stores_constant(const Code& code, const Instr& store) {
    for (const Value source : code.sources(store))
        for (unsigned i = 0; i < source.components(); ++i)
            if (!code.def(code.scalar(source, i)).is_constant_or_undef())
                return false;
    return true;
}

// The scalar arithmetic that a loop's exits depend on. Whatever else it reads is unknown.
class ExitSlice {
public:
    ExitSlice(const Code& code, InstrId loop, const OuterConstant& outer) : code_(code), loop_(loop), outer_(outer) {}

    // Adds the instructions that a condition depends on, through the back edge too.
    void add(Value condition) {
        size_t next = nodes_.size();
        include(condition);
        for (; next < nodes_.size(); ++next) {
            const InstrId index = nodes_[next].index;
            if (code_[index].op == Op::phi)
                include(edge_value(code_[loop_].partner(), index));
            else
                for (const Value source : code_.sources(code_[index]))
                    include(source);
        }
    }

    void start() {
        std::sort(nodes_.begin(), nodes_.end(), [](const Node& a, const Node& b) { return a.index < b.index; });
        pass_edge(loop_);
    }

    void next_iteration() { pass_edge(code_[loop_].partner()); }

    bool knows_a_condition() const {
        return std::any_of(nodes_.begin(), nodes_.end(),
                           [&](const Node& node) { return node.value && code_[node.index].bit_size == 1; });
    }

    std::optional<uint64_t> value_of(Value value) const {
        if (code_.def(value).op == Op::constant)
            return code_.def(value).constant_bits();
        if (value.index() < loop_)
            return value.components() == 1 ? outer_(value) : std::nullopt;
        const Node* node = find(value.index());
        return node != nullptr ? node->value : std::nullopt;
    }

private:
    static constexpr size_t max_nodes = 48;

    struct Node {
        InstrId index;
        std::optional<uint64_t> value;
        std::optional<uint64_t> incoming;
    };

    Value edge_value(InstrId edge, InstrId phi) const { return code_.source(code_[edge], phi - loop_ - 1); }

    const Node* find(InstrId index) const {
        const auto node = std::find_if(nodes_.begin(), nodes_.end(), [&](const Node& n) { return n.index == index; });
        return node == nodes_.end() ? nullptr : &*node;
    }

    void include(Value value) {
        const Instr& instr = code_.def(value);
        const bool computable = instr.has(trait::alu) || (instr.op == Op::phi && instr.partner() == loop_);
        if (value.index() > loop_ && computable && instr.components == 1 && nodes_.size() < max_nodes &&
            find(value.index()) == nullptr)
            nodes_.push_back({value.index(), {}, {}});
    }

    // Enters the loop by `edge` and computes one iteration. All phis take their values at once, since one may feed
    // another.
    void pass_edge(InstrId edge) {
        for (Node& node : nodes_)
            if (code_[node.index].op == Op::phi)
                node.incoming = value_of(edge_value(edge, node.index));
        for (Node& node : nodes_)
            node.value = code_[node.index].op == Op::phi ? node.incoming : compute(code_[node.index]);
    }

    std::optional<uint64_t> compute(const Instr& instr) const {
        uint64_t inputs[4] = {};
        bool known = true;
        for (unsigned i = 0; i < instr.source_count; ++i) {
            const std::optional<uint64_t> input = value_of(code_.source(instr, i));
            // One operand can decide a logical operation, as in `i < 4 && unknown`.
            if (instr.bit_size == 1 && ((instr.op == Op::iand && input == 0U) || (instr.op == Op::ior && input == 1U)))
                return input;
            known = known && input;
            inputs[i] = input.value_or(0);
        }
        if (!known)
            return std::nullopt;
        const uint64_t* const rows[] = {inputs, inputs + 1, inputs + 2, inputs + 3};
        uint64_t result = 0;
        const unsigned bits =
            operand_bits(instr.info(), [&](unsigned i) { return code_.bit_size(code_.source(instr, i)); });
        evaluate(instr.op, bits, instr.bit_size, rows, &result, 1);
        return result;
    }

    const Code& code_;
    InstrId loop_;
    const OuterConstant& outer_;
    PoolVector<Node> nodes_;
};

// Finds the loops whose unrolling would make every index of an array constant, so that the array can live in registers.
// Each value gets the set of enclosing loops whose counters it depends on, or `unknown` if it depends on anything else.
// The analysis is optimistic: every loop phi is taken to be a counter until its back edge shows otherwise.
class CounterAnalysis {
public:
    CounterAnalysis(const Shader& shader, const Tuning& tuning)
        : shader_(shader), depends_(shader.size()), not_counter_(shader.size()), frees_(shader.size()) {
        const uint64_t max_scalars = uint64_t{4} * std::max(64U, tuning.register_budget);
        stays_indexed_.resize(shader.variables.size(), tuning.has_constant_data ? 1 : 0);
        if (shader.ops.has(Op::store_var))
            for (const Instr& instr : shader.instrs)
                if (instr.op == Op::store_var && !stores_constant(shader, instr))
                    stays_indexed_[instr.variable()] = 0;
        for (size_t i = 0; i < shader.variables.size(); ++i)
            if (uint64_t(shader.variables[i].length) * shader.variables[i].components > max_scalars)
                stays_indexed_[i] = 1;
    }

    Counters run() {
        // A walk that refutes an assumption may have relied on it, so it is repeated.
        for (int walks = 0; walks < 6 && walk(); ++walks) {
        }
        return {std::move(depends_), std::move(frees_)};
    }

private:
    static constexpr uint32_t unknown = Counters::unknown;

    struct OpenLoop {
        InstrId start;
        uint32_t bounds = unknown; // what its constant exit depends on
    };

    uint32_t depends(Value value) const { return depends_[value.index()]; }

    bool walk() {
        std::fill(frees_.begin(), frees_.end(), 0);
        changed_ = false;
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            depends_[index] = dependence_of(index);
            if (instr.op == Op::loop)
                loops_.push_back({index});
            else if (instr.op == Op::endloop)
                close_loop(instr);
            else if (instr.op == Op::load_var || instr.op == Op::store_var)
                note_access(instr);
            else if (is_exit_if(shader_, index) && !loops_.empty() && loops_.back().bounds == unknown)
                loops_.back().bounds = std::min(unknown, depends(shader_.source(instr, 0)));
        }
        return changed_;
    }

    uint32_t dependence_of(InstrId index) const {
        const Instr& instr = shader_[index];
        if (instr.op == Op::phi && shader_[instr.partner()].op == Op::loop && not_counter_[index] == 0 &&
            loops_.size() < 31)
            return depends(shader_.source(shader_[instr.partner()], index - instr.partner() - 1)) |
                   1U << (loops_.size() - 1);
        // An `if` that follows the counters passes on the value of one arm.
        if (instr.op == Op::phi && shader_[instr.partner()].op == Op::endif) {
            const Instr &end = shader_[instr.partner()], &start = shader_[end.partner()];
            uint32_t mask = depends(shader_.source(start, 0));
            for (const Instr* edge : {&shader_[start.partner()], &end})
                if (const uint32_t position = index - instr.partner() - 1; position < edge->source_count)
                    mask |= depends(shader_.source(*edge, position));
            return mask;
        }
        if (!instr.has(trait::alu) && instr.op != Op::vec)
            return instr.op == Op::constant ? 0 : unknown;
        uint32_t mask = 0;
        for (const Value source : shader_.sources(instr))
            mask |= depends(source);
        return mask;
    }

    void refute(uint8_t& refuted) {
        changed_ = changed_ || refuted == 0;
        refuted = 1;
    }

    void want_unrolled(uint32_t mask) {
        for_each_bit(mask & low_mask(loops_.size()) & ~unknown,
                     [&](unsigned depth) { frees_[loops_[depth].start] = 1; });
    }

    void note_access(const Instr& access) {
        const uint32_t mask = depends(shader_.source(access, 0));
        if (mask >= unknown)
            refute(stays_indexed_[access.variable()]);
        else if (stays_indexed_[access.variable()] == 0)
            want_unrolled(mask);
    }

    void close_loop(const Instr& back_edge) {
        const OpenLoop loop = loops_.back();
        for (uint32_t i = 0; i < back_edge.source_count; ++i)
            if (depends_[loop.start + 1 + i] < unknown &&
                (loop.bounds | depends(shader_.source(back_edge, i))) >= unknown)
                refute(not_counter_[loop.start + 1 + i]);
        // This loop can only be unrolled once the outer loops that its bound depends on have been.
        if (frees_[loop.start] != 0)
            want_unrolled(loop.bounds);
        depends_[loop.start] = loop.bounds;
        loops_.pop_back();
    }

    const Shader& shader_;
    std::vector<uint32_t> depends_;
    std::vector<uint8_t> not_counter_; // loop phis that turned out to be no counters
    std::vector<uint8_t> stays_indexed_; // for each variable: unrolling cannot free it, or need not
    std::vector<uint8_t> frees_;
    std::vector<OpenLoop> loops_;
    bool changed_ = false;
};

} // namespace

std::optional<TripCount> find_trip_count(const Code& code, InstrId loop, uint32_t max_iterations,
                                         const OuterConstant& outer) {
    const InstrId end = code[loop].partner();
    if (code[end].has_flag(flag::unreached))
        return TripCount{0, no_instr, false};

    constexpr size_t max_exits = 8;
    PoolVector<TripCount> exits;
    ExitSlice slice(code, loop, outer);
    for (InstrId index = loop + 1; index < end && exits.size() < max_exits; ++index) {
        if (is_exit_if(code, index)) {
            exits.push_back({0, index, true});
            slice.add(code.source(code[index], 0));
        }
        if (code[index].op == Op::if_ || code[index].op == Op::loop)
            index = code.end_of(index);
    }

    slice.start();
    for (uint32_t iteration = 0; iteration <= max_iterations && !exits.empty(); ++iteration, slice.next_iteration()) {
        for (TripCount& exit : exits) {
            const std::optional<uint64_t> taken = slice.value_of(code.source(code[exit.exit], 0));
            if (taken == 1U)
                return TripCount{iteration, exit.exit, exit.exact};
            exit.exact = exit.exact && taken;
        }
        // No condition is known by now, so give up instead of simulating to the limit.
        if (iteration == 2 && !slice.knows_a_condition())
            break;
    }
    return std::nullopt;
}

Counters find_counters(const Shader& shader, const Tuning& tuning) {
    return CounterAnalysis(shader, tuning).run();
}

} // namespace tepui::nir
