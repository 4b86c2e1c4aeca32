// Interpolation of a pixel's attributes. RDNA2's instructions read the parameters themselves. RDNA3 first loads them
// into the first three lanes of each quad of a VGPR, and its instructions then pick those lanes.
#include "amd/simulator/vector_instr.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

void check_primitive_mask(const Wave& wave, const Instr& instr) {
    if (wave.read_defined(m0, 1, instr, "m0") != wave.environment().primitive_mask)
        fail(ErrorKind::Fault, "m0 does not hold the primitive mask");
}

const Parameter& parameter_of(const Wave& wave, const Instr& instr, unsigned quad) {
    const Environment& environment = wave.environment();
    const size_t index = environment.quad_parameters[quad] + 4 * instr.target + instr.channel;
    if (index >= environment.parameters.size())
        fail(ErrorKind::Fault, "the stage has no such attribute");
    return environment.parameters[index];
}

// One member of the attribute's Parameter, from the primitive of each quad.
void spread_parameter(VectorInstr& v, uint32_t Parameter::*member, Lanes& out) {
    const Instr& instr = v.step.instr;
    for (unsigned quad = 0; quad < v.count / 4; ++quad) {
        uint32_t bits = get_field(v.lanes, 4 * quad, 4) != 0 ? parameter_of(v.wave, instr, quad).*member : 0;
        if (instr.encoding == Encoding::Vop3Interp)
            bits = as_bits(half_to_float(bits >> 16 * instr.high));
        for (unsigned i = 0; i < 4; ++i)
            out[4 * quad + i] = bits;
    }
}

void run_interpolation(Wave& wave, const Step& step) {
    VectorInstr v(wave, step);
    const Instr& instr = step.instr;
    check_primitive_mask(wave, instr);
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
    v.compute_and_write({{&v.raw(0, v.lanes), &slope, &base}, &v.result, v.count, wave.float_mode()});
}

// The source as one lane of each quad has it, whether that lane is active or not.
const Lanes& source_from_quad(VectorInstr& v, unsigned index, unsigned lane) {
    const LaneMask undefined = v.undefined;
    const Lanes& values = v.source(index);
    v.undefined = undefined | (v.wave.undefined_lanes(v.step.sources[index]) >> lane & first_of_quads) * 15;
    fill_lanes(v.buffers[index], v.count, [&](size_t i) { return values[(i & ~size_t{3}) + lane]; });
    return v.buffers[index];
}

void run_interpolation_in_registers(Wave& wave, const Step& step) {
    wave.wait({.exp = uint8_t(step.instr.imm)});
    VectorInstr v(wave, step);
    const bool first = step.instr.op == Op::v_interp_p10_f32 || step.instr.op == Op::v_interp_p10_f16_f32;
    const Lanes& slope = source_from_quad(v, 0, first ? 1 : 2);
    const Lanes& base = first ? source_from_quad(v, 2, 0) : v.source(2);
    v.compute_and_write({{&slope, &v.source(1), &base}, &v.result, v.count, wave.float_mode()});
}

} // namespace

Handler find_interpolation_handler(const Step& step) {
    if (step.instr.encoding == Encoding::Vinterp)
        return handler_for_host<run_interpolation_in_registers>();
    return step.op->has(OpFlag::ReadsM0) ? handler_for_host<run_interpolation>() : nullptr;
}

// It writes the whole of every quad that has an active lane.
void execute_parameter_load(Wave& wave, const Step& step) {
    check_primitive_mask(wave, step.instr);
    const LaneMask lanes = whole_quads(wave.active()), undefined = 0;
    Lanes values;
    for_each_bit(lanes & first_of_quads, [&](unsigned lane) {
        const Parameter& parameter = parameter_of(wave, step.instr, lane / 4);
        std::ranges::copy(std::array{parameter.p0, parameter.p10, parameter.p20, 0U}, &values[lane]);
    });
    wave.deliver(step, lanes, {&values, 1}, {&undefined, 1});
}

} // namespace tepui::rdna
