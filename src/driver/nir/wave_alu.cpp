// The interpreter's arithmetic. It is the table that constant folding uses, under the shader's float controls.
#include <algorithm>
#include <cfenv>
#include <cmath>

#include "compiler/nir/form/evaluate.h"
#include "driver/nir/wave.h"

namespace tepui::driver::interpreter {
namespace {

uint64_t flushed(uint64_t pattern, unsigned bits) {
    const uint64_t sign = uint64_t{1} << (bits - 1), exponent = nir::float_to_bits(INFINITY, bits);
    return (pattern & exponent) == 0 ? pattern & sign : pattern;
}

// The table flushes only results. A comparison must flush its operands too, or a denormal that was loaded would differ
// from the same one computed.
bool compares_denormal(nir::Op op, unsigned bits, const uint64_t* const* operands, unsigned count) {
    const nir::OpInfo& info = nir::info(op);
    if (bits != 32 || info.result_type.base != BaseType::Bool || info.source_types[0].base != BaseType::Float)
        return false;
    const auto is_denormal = [](uint64_t pattern) { return (pattern & 0x7fffffff) - 1 < 0x7fffff; };
    return std::any_of(operands[0], operands[0] + count, is_denormal) ||
           std::any_of(operands[1], operands[1] + count, is_denormal);
}

// One lane's operation, with the host rounding towards zero. The host has no 16-bit floats, so such a result is
// computed as a double and then cut down.
uint64_t evaluate_towards_zero(nir::Op op, unsigned bits, unsigned result_bits, std::array<uint64_t, 4> operands) {
    const nir::OpInfo& info = nir::info(op);
    const bool is_half = result_bits == 16, widens = is_half && info.source_types[0].base == BaseType::Float;
    for (unsigned i = 0; i < info.source_count && widens; ++i)
        if (info.source_types[i].base == BaseType::Float)
            operands[i] = nir::float_to_bits(nir::float_from_bits<double>(operands[i], bits), 64);
    const uint64_t* sources[] = {&operands[0], &operands[1], &operands[2], &operands[3]};
    uint64_t result = 0;
    std::fesetround(FE_TOWARDZERO);
    nir::evaluate(op, widens ? 64 : bits, is_half ? 64 : result_bits, sources, &result, 1, true);
    std::fesetround(FE_TONEAREST);
    if (!is_half)
        return result;
    const auto wide = std::bit_cast<double>(result);
    const uint64_t nearest = nir::float_to_bits(wide, 16);
    return std::fabs(nir::float_from_bits<double>(nearest, 16)) > std::fabs(wide) ? nearest - 1 : nearest;
}

uint64_t evaluate_controlled(const FloatControls& controls, nir::Op op, unsigned bits, unsigned result_bits,
                             std::array<uint64_t, 4> operands) {
    const nir::OpInfo& info = nir::info(op);
    const unsigned flushed_sizes = controls.flushes_denormals | (32 & ~controls.keeps_denormals);
    for (unsigned i = 0; i < info.source_count; ++i) {
        const unsigned size = info.source_types[i].bit_size != 0 ? info.source_types[i].bit_size : bits;
        if (info.source_types[i].base == BaseType::Float && (flushed_sizes & size) != 0)
            operands[i] = flushed(operands[i], size);
    }
    const bool makes_float = info.result_type.base == BaseType::Float;
    // These two have a rounding of their own.
    const bool follows_mode = makes_float && op != nir::Op::fround_even && op != nir::Op::fquantize16;
    const uint64_t* sources[] = {&operands[0], &operands[1], &operands[2], &operands[3]};
    uint64_t result = 0;
    if (follows_mode && (controls.rounds_to_zero & result_bits) != 0)
        result = evaluate_towards_zero(op, bits, result_bits, operands);
    else
        nir::evaluate(op, bits, result_bits, sources, &result, 1, true);
    return makes_float && (flushed_sizes & result_bits) != 0 ? flushed(result, result_bits) : result;
}

} // namespace

void Wave::evaluate(nir::Op op, unsigned bits, unsigned result_bits, const uint64_t* const* operands, uint64_t* results,
                    unsigned count) const {
    const FloatControls& controls = shader_.interface.float_controls;
    if ((controls.flushes_denormals | controls.rounds_to_zero) == 0 && !compares_denormal(op, bits, operands, count))
        return nir::evaluate(op, bits, result_bits, operands, results, count, (controls.keeps_denormals & 32) != 0);
    for (unsigned lane = 0; lane < count; ++lane) {
        std::array<uint64_t, 4> values{};
        for (unsigned i = 0; i < nir::info(op).source_count; ++i)
            values[i] = operands[i][lane];
        results[lane] = evaluate_controlled(controls, op, bits, result_bits, values);
    }
}

void Wave::alu(const nir::Instr& instr) {
    const std::span<const nir::Value> sources = shader_.sources(instr);
    const unsigned bits = nir::operand_bits(instr.info(), [&](unsigned i) { return shader_.bit_size(sources[i]); });
    const bool all_active = active_ == low_mask(lanes_);
    for (unsigned c = 0; c < instr.components; ++c) {
        const uint64_t* operands[4] = {};
        for (size_t i = 0; i < sources.size(); ++i)
            operands[i] = read(sources[i], c).data();
        Register computed;
        evaluate(instr.op, bits, instr.bit_size, operands, (all_active ? result(c) : computed).data(), lanes_);
        if (!all_active)
            write_active(result(c), computed);
    }
}

void Wave::dot(const nir::Instr& instr) {
    Register sum{}, product{};
    for (unsigned c = 0; c < source(0).components(); ++c) {
        const uint64_t* factors[] = {read(source(0), c).data(), read(source(1), c).data()};
        evaluate(nir::Op::fmul, instr.bit_size, instr.bit_size, factors, (c == 0 ? sum : product).data(), lanes_);
        const uint64_t* terms[] = {sum.data(), product.data()};
        if (c != 0)
            evaluate(nir::Op::fadd, instr.bit_size, instr.bit_size, terms, sum.data(), lanes_);
    }
    write_active(result(), sum);
}

} // namespace tepui::driver::interpreter
