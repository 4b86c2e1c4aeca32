// Flushes 16-bit denormals to zero, for a shader that demands it. What the chip's half arithmetic and its conversions
// do with them is not documented, so the code leaves nothing to it.
//
// The pass must come before lower_to_words(), while the types still show which values are halves. It takes one walk.
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// Flushes the half that starts at bit `first` of `value`.
Value flush_half_at(nir::Builder& b, Value value, unsigned first = 0) {
    const unsigned bits = b.bit_size(value);
    const Value exponent = b.iand(value, b.constant(uint64_t{0x7c00} << first, bits));
    const Value is_tiny = b.ieq(exponent, b.constant(0, bits));
    return b.bcsel(is_tiny, b.iand(value, b.constant(~(uint64_t{0x3ff} << first), bits)), value);
}

std::optional<Value> flush_operation(nir::Builder& b, const nir::Instr& instr, nir::Values given) {
    // These only change a sign.
    if (instr.op == Op::fneg || instr.op == Op::fabs)
        return std::nullopt;
    const nir::OpInfo& op = instr.info();
    std::array<Value, 4> sources;
    for (unsigned i = 0; i < instr.source_count; ++i) {
        const bool is_half = op.source_types[i].base == BaseType::Float && b.bit_size(given[i]) == 16;
        sources[i] = is_half ? flush_half_at(b, given[i]) : given[i];
    }
    if (instr.op == Op::unpack_half_low || instr.op == Op::unpack_half_high)
        sources[0] = flush_half_at(b, sources[0], instr.op == Op::unpack_half_low ? 0 : 16);
    const Value result = b.copy(instr, nir::Values(sources.data(), instr.source_count));
    if (instr.op == Op::pack_half)
        return flush_half_at(b, flush_half_at(b, result), 16);
    return op.result_type.base == BaseType::Float && instr.bit_size == 16 ? flush_half_at(b, result) : result;
}

} // namespace

void flush_half_denormals(nir::Shader& shader) {
    if ((shader.interface.float_controls.flushes_denormals & 16) != 0)
        nir::lower_instructions(shader, nir::ops_with(nir::trait::alu), flush_operation);
}

} // namespace tepui::ir3
