#include "compiler/nir/analysis/linear_offset.h"

#include <algorithm>
#include <bit>

namespace tepui::nir {

// One forward walk marks the sums and products that have a constant term somewhere inside. Only those are worth taking
// apart.
OffsetAnalysis::OffsetAnalysis(const Shader& shader)
    : shader_(shader), known_(find_known_bits(shader)), hides_constant_(shader.size()) {
    for (const InstrId index : shader.ids()) {
        const Instr& instr = shader[index];
        if (instr.op == Op::constant)
            hides_constant_[index] = 1;
        else if (instr.bit_size != 32 || instr.components != 1)
            continue;
        else if (is_sum(instr))
            hides_constant_[index] =
                hides_constant_[shader.source(instr, 0).index()] | hides_constant_[shader.source(instr, 1).index()];
        else if (constant_factor(instr))
            hides_constant_[index] = hides_constant_[shader.source(instr, 0).index()];
    }
}

bool OffsetAnalysis::is_sum(const Instr& instr) const {
    // An `or` of values that share no bit is their sum.
    if (instr.op == Op::ior)
        return (known_[shader_.source(instr, 0).index()].zeros | known_[shader_.source(instr, 1).index()].zeros) == ~0U;
    return instr.op == Op::iadd || instr.op == Op::isub;
}

std::optional<uint32_t> OffsetAnalysis::constant_factor(const Instr& instr) const {
    if (instr.op != Op::imul && instr.op != Op::ishl)
        return std::nullopt;
    const std::optional<uint64_t> operand = shader_.constant(shader_.source(instr, 1));
    if (!operand)
        return std::nullopt;
    return instr.op == Op::imul ? uint32_t(*operand) : 1U << (*operand & 31);
}

// Adds value * factor to the sum. False if that takes more terms than there is room for.
bool OffsetAnalysis::add_terms(LinearOffset& sum, Value value, uint32_t factor, unsigned depth) const {
    constexpr unsigned max_depth = 8;
    const Instr& instr = shader_.def(value);
    if (instr.op == Op::constant) {
        sum.constant += factor * instr.imm[0];
        return true;
    }
    const bool scaled = instr.components == 1 && constant_factor(instr);
    if (depth < max_depth && scaled)
        return add_terms(sum, shader_.source(instr, 0), factor * *constant_factor(instr), depth + 1);
    if (depth < max_depth && hides_constant_[value.index()] != 0)
        return add_terms(sum, shader_.source(instr, 0), factor, depth + 1) &&
               add_terms(sum, shader_.source(instr, 1), instr.op == Op::isub ? 0 - factor : factor, depth + 1);
    if (sum.term_count == LinearOffset::max_terms)
        return false;
    // The terms stay sorted, so that equal sums compare equal.
    unsigned position = sum.term_count++;
    for (; position != 0 && sum.terms[position - 1].value.bits() > value.bits(); --position)
        sum.terms[position] = sum.terms[position - 1];
    sum.terms[position] = {value, factor};
    return true;
}

LinearOffset OffsetAnalysis::decompose(Value offset) const {
    LinearOffset sum;
    // Of a 64-bit address only a constant is split off, and nothing is known about its alignment.
    if (shader_.bit_size(offset) != 32) {
        const SplitOffset split = split_offset(shader_, offset);
        const bool fits = split.base && split.constant == int32_t(split.constant);
        return {.terms = {{{fits ? split.base : offset, 1}}},
                .term_count = 1,
                .constant = fits ? uint32_t(split.constant) : 0,
                .align = 1};
    }
    if (!add_terms(sum, offset, 1, 0))
        sum = {.terms = {{{offset, 1}}}, .term_count = 1};
    for (unsigned i = 0; i < sum.term_count; ++i) {
        const unsigned zeros =
            std::countr_zero(sum.terms[i].factor) + std::countr_one(known_[sum.terms[i].value.index()].zeros);
        sum.align = std::min(sum.align, 1U << std::min(zeros, 30U));
    }
    return sum;
}

} // namespace tepui::nir
