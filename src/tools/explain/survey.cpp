// One walk finds the latest access to memory that each value depends on, and a second one over each innermost loop
// follows that through the back edge.
#include "tools/explain/survey.h"

#include <algorithm>
#include <bit>

#include "compiler/nir/analysis/analysis.h"
#include "util/bits.h"

namespace tepui::tools {
namespace {

using nir::InstrId;
using nir::Op;

// One that takes long. Private arrays and shared memory are near, and so is a uniform at a constant address.
bool is_far_access(const nir::Shader& shader, const nir::Instr& instr) {
    const nir::Memory memory = instr.info().memory;
    if (instr.op == Op::load_ubo)
        return !shader.constant(shader.source(instr, 1));
    return instr.components != 0 && !instr.has(nir::trait::query | nir::trait::writes) &&
           (instr.has(nir::trait::texture) || memory == nir::Memory::Buffer || memory == nir::Memory::Image);
}

bool computes_doubles(const nir::Shader& shader, const nir::Instr& instr) {
    return instr.has(nir::trait::alu) && nir::instruction_cost(instr) != 0 &&
           shader.bit_size(shader.source(instr, 0)) == 64 && instr.info().source_types[0].base == BaseType::Float;
}

class Surveyor {
public:
    explicit Surveyor(const nir::Shader& shader)
        : shader_(shader), uses_(nir::find_uses(shader)), needs_(shader.size()) {}

    Survey run(const std::map<uint32_t, TripCount>& trips) {
        Survey survey;
        for (const InstrId index : shader_.ids()) {
            const nir::Instr& instr = shader_[index];
            const InstrId first = follow(index);
            if (first != nir::no_instr && is_far_access(shader_, instr))
                survey.dependent_accesses.push_back(
                    {instr.line, shader_[first].line, words_of(first) + words_of(index)});
            if (computes_doubles(shader_, instr))
                survey.double_lines.push_back(instr.line);
        }
        for (const auto& [start, count] : trips) {
            const nir::Instr& loop = shader_[InstrId(start)];
            survey.loops.push_back({loop.line, shader_[loop.partner()].line, count, independent_words(InstrId(start))});
        }
        return survey;
    }

private:
    uint32_t words_of(InstrId access) const {
        return uint32_t(std::popcount(uses_.components[access])) * divide_up(shader_[access].bit_size, 32);
    }

    // Returns the latest access that the instruction's sources need, and passes it on to the instruction's results.
    InstrId follow(InstrId index) {
        const nir::Instr& instr = shader_[index];
        const bool is_edge = instr.has(nir::trait::control) && instr.op != Op::if_;
        InstrId latest = nir::no_instr;
        for (uint32_t i = 0; i < instr.source_count; ++i) {
            const InstrId needed = needs_[shader_.source(instr, i).index()];
            latest = std::max(latest, needed);
            if (is_edge) {
                InstrId& phi = needs_[shader_.destination(index) + 1 + i];
                phi = std::max(phi, needed);
            }
        }
        if (instr.op != Op::phi)
            needs_[index] = is_far_access(shader_, instr) ? index : latest;
        return latest;
    }

    uint32_t independent_words(InstrId loop) {
        uint32_t words = 0;
        for (const InstrId index : nir::InstrRange{loop + 1, shader_[loop].partner()}) {
            const nir::Instr& instr = shader_[index];
            const bool is_access = is_far_access(shader_, instr), needs_this_loop = follow(index) > loop;
            if (instr.op == Op::loop || instr.has(nir::trait::writes | nir::trait::barrier) ||
                (needs_this_loop && (is_access || instr.op == Op::if_)))
                return 0;
            words += is_access ? words_of(index) : 0;
        }
        return words;
    }

    const nir::Shader& shader_;
    nir::Uses uses_;
    std::vector<InstrId> needs_;
};

} // namespace

void Survey::append(const Survey& other) {
    loops.insert(loops.end(), other.loops.begin(), other.loops.end());
    dependent_accesses.insert(dependent_accesses.end(), other.dependent_accesses.begin(),
                              other.dependent_accesses.end());
    double_lines.insert(double_lines.end(), other.double_lines.begin(), other.double_lines.end());
}

void name_inputs(nir::Shader& shader) {
    const nir::OpSet loads{Op::load_input, Op::load_varying, Op::load_varying_centroid, Op::load_varying_sample};
    for (nir::Instr& instr : shader.instrs) {
        if (instr.name != 0 || !loads.has(instr.op))
            continue;
        const auto row = std::ranges::find_if(shader.interface.inputs, [&](const Varying& input) {
            return input.location == instr.location() && instr.component() - input.component < input.components;
        });
        if (row != shader.interface.inputs.end() && !row->name.empty())
            instr.name = shader.add_name(std::string(input_prefix) + row->name);
    }
}

Survey survey_stage(const nir::Shader& shader, const UniformValues& values) {
    return Surveyor(shader).run(count_trips(shader, values));
}

} // namespace tepui::tools
