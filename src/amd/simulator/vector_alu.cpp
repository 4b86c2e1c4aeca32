// The handlers of vector ALU instructions that stay within each lane and within 32 bits, and the choice among all
// handlers. The arithmetic itself is in the kernels (vector_ops.h).
#include <utility>

#include "amd/simulator/vector_instr.h"
#include "util/error.h"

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

void run_arithmetic(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    v.compute_and_write(read_sources(v));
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
        v.run_kernel(read_sources(v, half));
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

// Both halves read before either writes, so the first one's result waits aside if the second reads that register.
void run_dual(Wave& wave, const Step& step) {
    const Step &first = step.halves[0], &second = step.halves[1];
    const Reg reg = first.instr.reg[Dst];
    if (step.instr.reg[Src2] != reg && step.instr.reg[Src3] != reg) {
        first.run(wave, first);
        return second.run(wave, second);
    }
    const Wave::SharedState before = wave.shared_state(reg);
    first.run(wave, first);
    const Wave::SharedState after = wave.shared_state(reg);
    wave.restore(reg, before);
    second.run(wave, second);
    wave.restore(reg, after);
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
    if (instr.op == Op::v_dual)
        return run_dual;
    if (instr.op == Op::v_nop)
        return [](Wave&, const Step&) {};
    describe_operands(step);
    if (const Handler handler = find_product_handler(step))
        return handler;
    if (const Handler handler = find_cross_lane_handler(instr.op))
        return handler;
    if (const Handler handler = find_wide_handler(step))
        return handler;
    if (op.encoding == Encoding::Vopc)
        return op.condition == 0 ? run_class_test : handler_for_host<run_comparison>();
    if (instr.op == Op::v_mov_b32 && !step.modified_result)
        return handler_for_host<run_move>();
    if (instr.op == Op::v_cndmask_b32 || instr.op == Op::v_cndmask_b16)
        return handler_for_host<run_select>();
    if (step.sizes[Sdst] != 0)
        return handler_for_host<run_with_carry>();
    step.kernel = find_float_kernel(instr.op);
    if (const Handler handler = find_interpolation_handler(step))
        return handler;
    if (instr.clamp && !is_float(op.types[Dst]))
        step.kernel = find_integer_kernel(instr.op, true);
    else if (step.kernel == nullptr)
        step.kernel = find_integer_kernel(instr.op, false);
    if (step.kernel == nullptr)
        fail(ErrorKind::Fault, "the simulator does not model {}", instr.clamp ? "clamp on this opcode" : "the opcode");
    return is_pair(op.types[Dst]) ? handler_for_host<run_packed>() : handler_for_host<run_arithmetic>();
}

} // namespace tepui::rdna
