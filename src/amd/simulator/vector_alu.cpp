// The handlers of vector ALU instructions that stay within each lane and within 32 bits, and the choice among all
// handlers. The arithmetic itself is in the kernels (vector_ops.h).
#include <utility>

#include "amd/simulator/vector_instr.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

KernelCall read_sources(VectorInstr& v, unsigned half = 0) {
    const Lanes* first = &v.source(0, half);
    KernelCall call{{first, first, first}, &v.result, v.count, v.wave.float_mode()};
    if (v.step.source_count > 1)
        call.in[1] = &v.source(1, half);
    if (v.step.source_count > 2)
        call.in[2] = &v.source(2, half);
    return call;
}

void run_kernel(const Step& step, const KernelCall& call) {
    const RoundingScope rounding(call.mode, step);
    step.kernel(call);
}

// A result that fills whole runs of lanes goes straight to its register.
void compute_and_write(VectorInstr& v, KernelCall call) {
    const bool direct = !v.step.modified_result && v.lanes == low_mask(v.count);
    if (direct)
        call.out = &v.wave.write_lanes(v.step.instr.reg[Dst], v.lanes, v.undefined, v.step.latency);
    run_kernel(v.step, call);
    if (!direct)
        v.write_result();
}

void run_arithmetic(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    compute_and_write(v, read_sources(v));
}

void run_move(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Lanes& values = v.source(0);
    v.store(step.instr.reg[Dst], values, v.undefined);
}

void run_packed(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    Lanes low;
    for (unsigned half = 0; half < 2; ++half) {
        run_kernel(step, read_sources(v, half));
        v.finish_result();
        if (half == 0)
            fill_lanes(low, v.count, [&](size_t i) { return v.result[i] & 0xffff; });
    }
    fill_lanes(v.result, v.count, [&](size_t i) { return low[i] | v.result[i] << 16; });
    v.store(step.instr.reg[Dst], v.result, v.undefined);
}

// Only the chosen source has to be there, and defined.
void run_select(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Scalar mask = wave.read(step, Src2);
    const Lanes& no = v.source_for(0, v.lanes & ~mask.bits);
    const LaneMask undefined_no = std::exchange(v.undefined, 0);
    const Lanes& yes = v.source_for(1, v.lanes & mask.bits);
    v.undefined = mask.undefined | (v.undefined & mask.bits) | (undefined_no & ~mask.bits);
    fill_lanes(v.result, v.count, mask.bits, [&](size_t i, bool set) { return select_bits(set, yes[i], no[i]); });
    v.write_result();
}

// OpInfo::condition has a bit each for less, equal and greater. With the one for unordered, it is the opposite test.
template <typename Value>
LaneMask compare_values(unsigned condition, unsigned count, const Lanes& a, const Lanes& b, Value value) {
    const auto where = [&](auto test) {
        return lanes_where(count, [&](size_t i) { return test(value(a[i]), value(b[i])); });
    };
    const LaneMask inverted = condition >= 8 ? ~LaneMask{0} : 0;
    switch (condition >= 8 ? 15 - condition : condition) {
    case 1: return inverted ^ where([](auto x, auto y) { return x < y; });
    case 2: return inverted ^ where([](auto x, auto y) { return x == y; });
    case 3: return inverted ^ where([](auto x, auto y) { return x <= y; });
    case 4: return inverted ^ where([](auto x, auto y) { return x > y; });
    case 5: return inverted ^ where([](auto x, auto y) { return (x < y) | (x > y); });
    case 6: return inverted ^ where([](auto x, auto y) { return x >= y; });
    default: return inverted ^ where([](auto x, auto y) { return (x <= y) | (x > y); });
    }
}

void run_comparison(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Lanes& a = v.source(0);
    const Lanes& b = v.source(1);
    const Type type = step.op->types[Src0];
    const uint32_t flushed = flushed_bits(wave.float_mode(), Type::F32, FloatMode::KeepInputs);
    // With their top bits flipped, unsigned numbers are in the order of signed ones.
    const uint32_t bias = type == Type::B32 ? sign_bit : 0;
    v.write_comparison(
        is_float(type)
            ? compare_values(step.op->condition, v.count, a, b,
                             [flushed](uint32_t x) { return as_float(flush_float(x, flushed)); })
            : compare_values(step.op->condition, v.count, a, b, [bias](uint32_t x) { return int32_t(x ^ bias); }));
}

void run_class_test(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Lanes& values = v.source(0);
    const Lanes& classes = v.source(1);
    const bool half = step.op->types[Src0] == Type::F16;
    v.write_comparison(lanes_where(v.count, [&](size_t i) {
        return classes[i] >> (half ? float_class(values[i], 5, 10) : float_class(values[i], 8, 23)) & 1;
    }));
}

// A difference is the sum with the complement, and its borrows are the complements of the carries.
void run_with_carry(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Op op = step.instr.op;
    const bool reversed = op == Op::v_subrev_co_u32 || op == Op::v_subrev_co_ci_u32;
    const LaneMask flip = op == Op::v_add_co_u32 || op == Op::v_add_co_ci_u32 ? 0 : ~LaneMask{0};
    const uint32_t *a = v.source(0).data(), *b = v.source(1).data();
    if (reversed)
        std::swap(a, b);
    const Scalar carried = step.sizes[Src2] != 0 ? wave.read(step, Src2) : Scalar{};
    v.undefined |= carried.undefined;
    const auto addend = [=](size_t i) { return b[i] ^ uint32_t(flip); };
    fill_lanes(v.result, v.count, carried.bits ^ flip, [=](size_t i, bool carry) { return a[i] + addend(i) + carry; });
    const LaneMask carries = flip ^ lanes_where(v.count, [&](size_t i) {
                                 return int32_t((a[i] & addend(i)) | ((a[i] | addend(i)) & ~v.result[i])) < 0;
                             });
    if (step.instr.clamp)
        fill_lanes(v.result, v.count, carries,
                   [&](size_t i, bool over) { return select_bits(over, ~flip, v.result[i]); });
    v.write_result();
    v.write_mask(step.instr.reg[Sdst], carries);
}

// One member of the attribute's Parameter, from the primitive of each quad.
void spread_parameter(VectorInstr& v, uint32_t Parameter::*member, Lanes& out) {
    const Environment& environment = v.wave.environment();
    const Instr& instr = v.step.instr;
    for (unsigned quad = 0; quad < v.count / 4; ++quad) {
        const size_t index = environment.quad_parameters[quad] + 4 * instr.target + instr.channel;
        const bool present = index < environment.parameters.size();
        if (!present && get_field(v.lanes, 4 * quad, 4) != 0)
            fail(ErrorKind::Fault, "the stage has no such attribute");
        uint32_t bits = present ? environment.parameters[index].*member : 0;
        if (instr.encoding == Encoding::Vop3Interp)
            bits = as_bits(half_to_float(bits >> 16 * instr.high));
        for (unsigned i = 0; i < 4; ++i)
            out[4 * quad + i] = bits;
    }
}

void run_interpolation(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Instr& instr = step.instr;
    if (wave.read_defined(m0, 1, instr, "m0") != wave.environment().primitive_mask)
        fail(ErrorKind::Fault, "m0 does not hold the primitive mask");
    if (instr.op == Op::v_interp_mov_f32) {
        spread_parameter(v,
                         instr.imm == 0   ? &Parameter::p10
                         : instr.imm == 1 ? &Parameter::p20
                                          : &Parameter::p0,
                         v.result);
        return v.write_result();
    }
    // The first step starts from p0, and the second from the result of the first.
    const bool first = instr.op == Op::v_interp_p1_f32 || instr.op == Op::v_interp_p1ll_f16;
    Lanes slope;
    spread_parameter(v, first ? &Parameter::p10 : &Parameter::p20, slope);
    if (first)
        spread_parameter(v, &Parameter::p0, v.buffers[2]);
    const Lanes& base = first ? v.buffers[2] : v.raw(instr.op == Op::v_interp_p2_f16 ? 1 : 2, v.lanes);
    compute_and_write(v, {{&v.raw(0, v.lanes), &slope, &base}, &v.result, v.count, wave.float_mode()});
}

void describe_operands(Step& step) {
    for (unsigned i = 0; i < 3; ++i) {
        const bool is_destination = i == 2 && step.op->has(OpFlag::ReadsDst) && step.sizes[Src2] == 0;
        step.sources[i] = step.instr.reg[is_destination ? Dst : Slot(Src0 + i)];
        if (is_destination || step.sizes[Src0 + i] != 0) {
            step.source_count = i + 1;
            step.modified_sources |= has_source_modifiers(step, i) << i;
        }
    }
    step.modified_result = has_result_modifiers(step);
    if (is_dpp(step.instr.encoding) || is_dpp8(step.instr.encoding))
        step.dpp = dpp_pattern(step.instr);
}

} // namespace

Handler prepare_vector_alu(Step& step) {
    const Instr& instr = step.instr;
    const OpInfo& op = *step.op;
    describe_operands(step);
    if (const Handler handler = find_cross_lane_handler(instr.op))
        return handler;
    if (const Handler handler = find_wide_handler(step))
        return handler;
    if (op.encoding == Encoding::Vopc)
        return op.condition == 0 ? run_class_test : handler_for_host<run_comparison>();
    if (instr.op == Op::v_mov_b32 && !step.modified_result)
        return handler_for_host<run_move>();
    if (instr.op == Op::v_cndmask_b32)
        return handler_for_host<run_select>();
    if (step.sizes[Sdst] != 0)
        return handler_for_host<run_with_carry>();
    step.kernel = find_float_kernel(instr.op);
    if (op.has(OpFlag::ReadsM0))
        return handler_for_host<run_interpolation>();
    if (instr.clamp && !is_float(op.types[Dst]))
        step.kernel = find_integer_kernel(instr.op, true);
    else if (step.kernel == nullptr)
        step.kernel = find_integer_kernel(instr.op, false);
    if (step.kernel == nullptr)
        fail(ErrorKind::Fault, "the simulator does not model {}", instr.clamp ? "clamp on this opcode" : "the opcode");
    return is_pair(op.types[Dst]) ? handler_for_host<run_packed>() : handler_for_host<run_arithmetic>();
}

} // namespace tepui::rdna
