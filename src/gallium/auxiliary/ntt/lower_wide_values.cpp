// Holds each 64-bit value in two channels, which is how TGSI has doubles and long integers.
//
// The shader is made scalar, since consumers agree only on one such value to an instruction. Arithmetic for which the
// driver has an instruction becomes a target_alu on pairs of words. nir::lower_int64() then splits what is left: phis,
// selects, variables, accesses, and any integer operation that the driver lacks. merge_scalars() later forms vectors
// again. The pass costs three copies, and does nothing to a shader without 64-bit values.
#include <algorithm>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_floats.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/passes.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr uint32_t double_sign = 0x80000000; // these two are high words
constexpr uint32_t double_one = 0x3ff00000;

// NOP if TGSI has no instruction for it.
tgsi::Opcode wide_opcode(Op op, bool wide_source, bool wide_result) {
    using enum tgsi::Opcode;
    struct Conversion {
        Op op;
        tgsi::Opcode widening, narrowing, wide;
    };
    constexpr Conversion conversions[] = {{Op::f2f, F2D, D2F, NOP},
                                          {Op::f2i, F2I64, D2I, D2I64},
                                          {Op::f2u, F2U64, D2U, D2U64},
                                          {Op::i2f, I2D, I642F, I642D},
                                          {Op::u2f, U2D, U642F, U642D}};
    constexpr std::pair<Op, tgsi::Opcode> others[] = {
        {Op::fadd, DADD},   {Op::fmul, DMUL},   {Op::fdiv, DDIV},   {Op::ffma, DMAD},     {Op::fmin, DMIN},
        {Op::fmax, DMAX},   {Op::frcp, DRCP},   {Op::frsq, DRSQ},   {Op::fsqrt, DSQRT},   {Op::ffract, DFRAC},
        {Op::ffloor, DFLR}, {Op::fceil, DCEIL}, {Op::fsign, DSSG},  {Op::ftrunc, DTRUNC}, {Op::fround_even, DROUND},
        {Op::flt, DSLT},    {Op::fge, DSGE},    {Op::feq, DSEQ},    {Op::fneu, DSNE},     {Op::fldexp, DLDEXP},
        {Op::iadd, U64ADD}, {Op::imul, U64MUL}, {Op::idiv, I64DIV}, {Op::irem, I64MOD},   {Op::udiv, U64DIV},
        {Op::umod, U64MOD}, {Op::ineg, I64NEG}, {Op::iabs, I64ABS}, {Op::isign, I64SSG},  {Op::imin, I64MIN},
        {Op::imax, I64MAX}, {Op::umin, U64MIN}, {Op::umax, U64MAX}, {Op::ishl, U64SHL},   {Op::ishr, I64SHR},
        {Op::ushr, U64SHR}, {Op::ilt, I64SLT},  {Op::ige, I64SGE},  {Op::ult, U64SLT},    {Op::uge, U64SGE},
        {Op::ieq, U64SEQ},  {Op::ine, U64SNE},
    };
    for (const Conversion& row : conversions)
        if (row.op == op)
            return !wide_source ? row.widening : wide_result ? row.wide : row.narrowing;
    for (const auto& [other, opcode] : others)
        if (other == op)
            return opcode;
    return NOP;
}

// Builds one operation. Its 64-bit sources and result are vectors of two words.
class PairBuilder {
public:
    PairBuilder(nir::Builder& builder, const nir::Instr& instr, const tgsi::Limits& limits)
        : b(builder), instr_(instr), limits_(limits) {}

    // Absent if the operation is left to lower_int64().
    Value build(tgsi::Opcode opcode, const std::array<Value, 3>& sources) {
        using enum tgsi::Opcode;
        if (opcode != NOP && limits_.has(opcode))
            return apply(opcode, sources[0], sources[1], sources[2]);
        const Value x = sources[0];
        switch (instr_.op) {
        case Op::fneg: return negated(x);
        case Op::fabs: return b.vec({x.channel(0), b.iand(x.channel(1), b.u32(~double_sign))});
        case Op::b2f: return with_high_word(b.ineg(b.b2i(x)), double_one);
        case Op::fsat: {
            const Value positive = apply(DMAX, x, b.u32(0).splat(2));
            return apply(DMIN, positive, with_high_word(b.u32(~0U), double_one));
        }
        case Op::ffloor: return apply(DADD, x, negated(apply(DFRAC, x)));
        case Op::fsqrt: return apply(DRCP, apply(DRSQ, x));
        case Op::isub: return limits_.has(U64ADD) ? apply(U64ADD, x, apply(I64NEG, sources[1])) : Value();
        default: return {};
        }
    }

private:
    Value apply(tgsi::Opcode opcode, Value x, Value y = {}, Value z = {}) {
        const bool pair = info(opcode).result == tgsi::Type::Wide;
        return b.intrinsic(Op::target_alu, pair ? 2 : 1, pair ? 32 : instr_.bit_size, {x, y, z}, {uint32_t(opcode)},
                           instr_.flags & nir::flag::exact);
    }
    Value negated(Value x) { return b.vec({x.channel(0), b.ixor(x.channel(1), b.u32(double_sign))}); }
    // The double with this high word where the mask is set, and otherwise zero.
    Value with_high_word(Value mask, uint32_t word) {
        const Value high = b.iand(mask, b.u32(word));
        return b.vec({b.u32(0), high});
    }

    nir::Builder& b;
    const nir::Instr& instr_;
    const tgsi::Limits& limits_;
};

std::optional<Value> lower_wide_operation(nir::Builder& b, const nir::Instr& instr, nir::Values sources,
                                          const tgsi::Limits& limits) {
    const bool wide_source = b.bit_size(sources[0]) == 64, wide_result = instr.bit_size == 64;
    if (!wide_source && !wide_result)
        return std::nullopt;
    std::array<Value, 3> pairs;
    for (size_t i = 0; i < sources.size(); ++i) {
        const Value low = b.bit_size(sources[i]) == 64 ? b.unpack_64_low(sources[i]) : Value();
        pairs[i] = low ? b.vec({low, b.unpack_64_high(sources[i])}) : sources[i];
    }
    const nir::OpInfo& op = instr.info();
    const bool has_double = (wide_source && op.source_types[0].base == BaseType::Float) ||
                            (wide_result && op.result_type.base == BaseType::Float);
    if (has_double && !limits.has(tgsi::Opcode::DADD))
        refuse_feature(b.shader(), instr.line, limits, "doubles");
    const Value result = PairBuilder(b, instr, limits).build(wide_opcode(instr.op, wide_source, wide_result), pairs);
    if (!result && has_double)
        refuse_feature(b.shader(), instr.line, limits, fmt::format("{} for doubles", op.name));
    if (!result)
        return std::nullopt;
    return wide_result ? b.pack_64(result.channel(0), result.channel(1)) : result;
}

} // namespace

void lower_wide_values(nir::Shader& shader, const tgsi::Limits& limits) {
    // lower_operations() refuses what this pass cannot take.
    const auto has_size = [&](unsigned bits) {
        return std::ranges::any_of(shader.instrs, [&](const nir::Instr& instr) {
            return instr.bit_size == bits && !instr.is_constant_or_undef();
        });
    };
    if (!limits.has_integers() || !has_size(64) || has_size(16) || has_size(8))
        return;
    shader.form.scalar = true;
    shader.form.lowered.add({Op::fmod, Op::frem, Op::flrp});
    for (const Op op : {Op::fceil, Op::ftrunc, Op::fround_even, Op::fsign})
        if (!limits.has(wide_opcode(op, true, true)))
            shader.form.lowered.add(op);
    nir::simplify(shader);
    nir::expand_doubles(shader, {Op::frexp_mantissa, Op::frexp_exponent});
    nir::lower_instructions(shader, nir::ops_with(nir::trait::alu),
                            [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                                return lower_wide_operation(b, instr, sources, limits);
                            });
    nir::lower_int64(shader);
    shader.form.scalar = false;
    shader.form.lowered.remove(Op::phi);
}

} // namespace tepui::ntt
