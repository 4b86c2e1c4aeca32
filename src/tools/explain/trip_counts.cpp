// The optimiser finds a trip count by running a loop's exit conditions on constants. Here it is given a copy of the
// shader in which uniforms are constants too: first only those whose values are known, and then the others as
// `guessed_bound`. So a guess still follows the loop's start and step, and two versions of a loop compare fairly.
#include "tools/explain/trip_counts.h"

#include <algorithm>
#include <cstring>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/analysis/trip_count.h"
#include "compiler/nir/form/evaluate.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

using nir::Op;
using nir::Value;

class KnownUniforms {
public:
    // A byte is known if it comes out the same on two different backgrounds.
    KnownUniforms(const Interface& interface, const UniformValues& values)
        : on_zeros_(interface.uniform_bytes, 0), on_ones_(interface.uniform_bytes, 0xff) {
        if (values) {
            values(interface, on_zeros_);
            values(interface, on_ones_);
        }
    }

    std::optional<uint64_t> read(uint64_t offset, size_t bytes) const {
        if (offset + bytes > on_zeros_.size() || std::memcmp(&on_zeros_[offset], &on_ones_[offset], bytes) != 0)
            return std::nullopt;
        uint64_t bits = 0;
        std::memcpy(&bits, &on_zeros_[offset], bytes);
        return bits;
    }

private:
    std::vector<uint8_t> on_zeros_, on_ones_;
};

// The byte of the default block that a scalar was loaded from.
std::optional<uint64_t> uniform_offset(const nir::Code& code, Value scalar) {
    const nir::Instr& load = code.def(scalar);
    const std::optional<uint64_t> start =
        load.op == Op::load_uniform ? code.constant(code.source(load, 0)) : std::nullopt;
    return start ? std::optional(*start + scalar.swizzle() * load.bit_size / 8) : std::nullopt;
}

// The instructions keep their indices: the new constants go at the end, since a constant belongs to no region.
nir::Code with_constant_uniforms(const nir::Shader& shader, const KnownUniforms& known, bool guesses) {
    nir::Code code = static_cast<const nir::Code&>(shader);
    for (const nir::Instr& user : shader.instrs) {
        for (uint32_t i = 0; i < user.source_count && code.size() + 1 < nir::max_instructions; ++i) {
            const Value source = shader.scalar(shader.source(user, i));
            const nir::Instr& load = shader.def(source);
            if (shader.source(user, i).components() != 1 || (load.op != Op::load_uniform && load.op != Op::load_ubo))
                continue;
            const std::optional<uint64_t> offset = uniform_offset(shader, source);
            std::optional<uint64_t> bits = offset ? known.read(*offset, load.bit_size / 8) : std::nullopt;
            const bool is_float = user.has(nir::trait::alu) && user.info().source_types[i].base == BaseType::Float;
            if (!bits && guesses)
                bits = is_float ? nir::float_to_bits(guessed_bound, load.bit_size) : guessed_bound;
            if (!bits)
                continue;
            code.source_pool[user.first_source + i] = Value(code.end_id());
            code.instrs.push_back({.op = Op::constant,
                                   .components = 1,
                                   .bit_size = load.bit_size,
                                   .imm = {uint32_t(*bits), uint32_t(*bits >> 32)}});
        }
    }
    return code;
}

class TripCounter {
public:
    TripCounter(const nir::Shader& shader, const KnownUniforms& known)
        : shader_(shader), given_(with_constant_uniforms(shader, known, false)),
          guessed_(with_constant_uniforms(shader, known, true)) {}

    std::map<uint32_t, TripCount> run() {
        std::vector<uint32_t> breaks(shader_.size());
        for (const nir::Instr& instr : shader_.instrs)
            if (instr.op == Op::break_)
                ++breaks[instr.partner()];
        const auto loops = uint32_t(std::ranges::count(shader_.instrs, Op::loop, &nir::Instr::op));
        // Counting costs a step for each turn, so many loops share one budget.
        const uint32_t most_turns = std::max(1024U, (1U << 20) / loops);
        for (const nir::InstrId index : shader_.ids())
            if (shader_[index].op == Op::loop)
                counts_[index] = count(index, breaks[index], most_turns);
        return std::move(counts_);
    }

private:
    TripCount count(nir::InstrId loop, uint32_t breaks, uint32_t most_turns) {
        constexpr uint32_t most_guessed_turns = 1024;
        follows_counter_ = false;
        const std::optional<nir::TripCount> sure = simulate(given_, loop, most_turns);
        const uint32_t bound = sure ? turns_of(loop, *sure) : UINT32_MAX;
        if (sure && follows_counter_)
            return {std::max(bound, 1U), TripBasis::Guessed, "taken from the middle turn of a loop around it"};
        if (sure && sure->exact && breaks <= 1)
            return {bound, TripBasis::Counted};
        const std::optional<nir::TripCount> guess = simulate(guessed_, loop, most_guessed_turns);
        if (guess && guess->full_turns != 0 && turns_of(loop, *guess) < bound)
            return {turns_of(loop, *guess), TripBasis::Guessed,
                    fmt::format("taking {} as {}", uniform_behind(guess->exit), guessed_bound)};
        if (!sure)
            return {.reason = "no bound on it is known"};
        // A wave leaves with its last lane, so an early exit saves little; but it was written in order to save
        // something.
        return {bound - bound / 8, TripBasis::AtMost, fmt::format("at most {}, and it may leave earlier", bound)};
    }

    std::optional<nir::TripCount> simulate(const nir::Code& code, nir::InstrId loop, uint32_t most_turns) {
        std::map<uint32_t, std::optional<uint64_t>> values;
        return nir::find_trip_count(code, loop, most_turns, [&](Value value) {
            const auto [entry, is_new] = values.try_emplace(value.bits());
            if (uint32_t budget = 64; is_new)
                entry->second = evaluate(code, value, budget);
            return entry->second;
        });
    }

    // The last, unfinished turn counts if most of the work comes before the exit, as in `do ... while`.
    uint32_t turns_of(nir::InstrId loop, const nir::TripCount& trips) const {
        uint32_t before = 0, after = 0;
        for (const nir::InstrId index : nir::InstrRange{loop, shader_[loop].partner()})
            (index < trips.exit ? before : after) += nir::instruction_cost(shader_[index]);
        return trips.full_turns + (trips.exit == nir::no_instr || after == 0 || before > 2 * after + 2 ? 1 : 0);
    }

    // A scalar that was made before the loop. `budget` bounds the size of its expression.
    std::optional<uint64_t> evaluate(const nir::Code& code, Value value, uint32_t& budget) {
        value = code.scalar(value);
        const nir::Instr& instr = code.def(value);
        if (instr.op == Op::constant)
            return instr.constant_bits();
        if (budget == 0)
            return std::nullopt;
        --budget;
        if (instr.op == Op::phi)
            return middle_value(code, value.index(), budget);
        if (!instr.has(nir::trait::alu) || instr.components != 1)
            return std::nullopt;
        uint64_t inputs[4] = {}, result = 0;
        for (unsigned i = 0; i < instr.source_count; ++i) {
            const Value source = code.source(instr, i);
            const std::optional<uint64_t> input =
                source.components() == 1 ? evaluate(code, source, budget) : std::nullopt;
            if (!input)
                return std::nullopt;
            inputs[i] = *input;
        }
        const uint64_t* const rows[] = {inputs, inputs + 1, inputs + 2, inputs + 3};
        const auto bits_of = [&](unsigned i) { return code.bit_size(code.source(instr, i)); };
        nir::evaluate(instr.op, nir::operand_bits(instr.info(), bits_of), instr.bit_size, rows, &result, 1);
        return result;
    }

    // An outer loop's integer counter, halfway through that loop. It gives a triangular loop its mean count.
    std::optional<uint64_t> middle_value(const nir::Code& code, nir::InstrId phi, uint32_t& budget) {
        const nir::InstrId loop = code[phi].partner();
        const uint32_t position = phi - loop - 1;
        if (!counts_.contains(loop) || code[code[loop].partner()].source_count <= position || code[phi].bit_size != 32)
            return std::nullopt;
        const nir::SplitOffset next = nir::split_offset(code, code.source(code[code[loop].partner()], position));
        const std::optional<uint64_t> first = evaluate(code, code.source(code[loop], position), budget);
        if (!first || next.base.index() != phi)
            return std::nullopt;
        follows_counter_ = true;
        return uint32_t(*first + uint64_t(next.constant) * (counts_.at(loop).turns / 2));
    }

    // The name of the nearest uniform that an exit's condition reads and whose value is not known.
    std::string uniform_behind(nir::InstrId exit) const {
        constexpr size_t most_values = 32;
        std::vector<Value> values{given_.source(given_[exit], 0)};
        for (size_t next = 0; next < std::min(values.size(), most_values); ++next) {
            const Value value = given_.scalar(values[next]);
            const nir::Instr& instr = given_.def(value);
            if (instr.op == Op::load_ubo)
                return "the member of " + block_name(instr) + " that bounds it";
            const Uniform* found = nullptr;
            if (const std::optional<uint64_t> offset = uniform_offset(given_, value))
                for (const Uniform& row : shader_.interface.uniforms)
                    found = row.offset <= *offset && (found == nullptr || row.offset > found->offset) ? &row : found;
            if (found != nullptr && !found->name.empty())
                return found->name;
            if (instr.has(nir::trait::alu))
                values.insert(values.end(), given_.sources(instr).begin(), given_.sources(instr).end());
        }
        return "the uniform that bounds it";
    }

    std::string block_name(const nir::Instr& load) const {
        const std::string& name = shader_.interface.resources[load.resource()].name;
        return name.empty() ? "a uniform buffer" : name;
    }

    const nir::Shader& shader_;
    nir::Code given_, guessed_;
    std::map<uint32_t, TripCount> counts_;
    bool follows_counter_ = false; // the latest count depends on middle_value()
};

} // namespace

std::string TripCount::describe() const {
    return basis == TripBasis::Counted ? "counted" : "guessed: " + reason;
}

std::map<uint32_t, TripCount> count_trips(const nir::Shader& shader, const UniformValues& values) {
    const KnownUniforms known(shader.interface, values);
    const bool has_loops = std::ranges::find(shader.instrs, Op::loop, &nir::Instr::op) != shader.instrs.end();
    return has_loops ? TripCounter(shader, known).run() : std::map<uint32_t, TripCount>();
}

const char* basis_name(TripBasis basis) {
    constexpr const char* names[] = {"counted", "at_most", "guessed"};
    return names[unsigned(basis)];
}

} // namespace tepui::tools
