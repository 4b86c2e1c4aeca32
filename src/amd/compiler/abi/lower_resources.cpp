// What tepui's own binding ABI lowers while it still knows the shader's resources and inputs. RADV has done the same
// before its back end runs.
//
//   lower-sample-inputs   marks the loads of inputs that are declared `sample`
//   lower-intrinsics      puts texture operands in the hardware's form, and expands what has no instruction
//   lower-non-uniform     loops over the descriptors that differ between lanes
//
// Each copies the shader once, and only if it has something to do. The last follows all optimisation, which might
// otherwise move a descriptor's use out of its loop.
#include <algorithm>
#include <limits>

#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/pass_runner.h"
#include "compiler/nir/passes.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;
using nir::Values;
using NirOp = nir::Op;

// The change in the two coordinates on a cube's face, by the quotient rule. `major` is twice the major axis.
Value project_gradient(Builder& b, Value gradient, Value face, Value major, Value scale, Value on_face) {
    const Value x = gradient.channel(0), y = gradient.channel(1), z = gradient.channel(2);
    const Value is_z = b.fge(face, b.f32(4)), is_x = b.flt(face, b.f32(2));
    const Value is_negative = b.flt(major, b.f32(0)), minus_one = b.f32(-1);
    const Value sign = b.bcsel(is_negative, minus_one, b.f32(1));
    const Value signed_x = b.fmul(x, sign), signed_z = b.fmul(z, sign), other_s = b.bcsel(is_z, signed_x, x);
    const Value along_s = b.bcsel(is_x, b.fneg(signed_z), other_s), is_not_y = b.ior(is_x, is_z);
    const Value along_t = b.bcsel(is_not_y, b.fneg(y), signed_z);
    const Value along_major = b.fmul(b.bcsel(is_z, z, b.bcsel(is_x, x, y)), sign);
    const Value shrink = b.fmul(along_major, b.fadd(scale, scale)), along = b.vec({along_s, along_t});
    return b.fmul(b.fsub(along, b.fmul(shrink, on_face)), scale);
}

// The shader projects the direction onto the cube. The hardware then takes two coordinates from 1 to 2 on that face,
// and 8 * layer + face. Explicit gradients must be projected too.
void project_onto_cube(Builder& b, nir::TexSources& sources) {
    namespace tex = nir::tex_source;
    const Value direction = sources[tex::coord];
    const auto of_direction = [&](Op op) {
        return machine_alu(b, op, direction.channel(0), direction.channel(1), direction.channel(2));
    };
    const Value major = of_direction(Op::v_cubema_f32), face = of_direction(Op::v_cubeid_f32);
    const Value scale = b.frcp(b.fabs(major)),
                on_face = b.vec({of_direction(Op::v_cubesc_f32), of_direction(Op::v_cubetc_f32)});
    for (const unsigned which : {tex::ddx, tex::ddy})
        if (sources[which])
            sources[which] = project_gradient(b, sources[which], face, major, scale, on_face);
    const Value place = b.ffma(on_face, scale, b.f32(1.5F));
    sources[tex::coord] =
        b.vec({place, direction.components() == 4 ? b.ffma(direction.channel(3), b.f32(8), face) : face});
}

// A fetch takes no offset, so that is added to its coordinate. A layer is rounded here, since the hardware would
// truncate it. Outside a fragment shader there are no derivatives, so a plain lookup takes level 0.
Value lower_texture(Builder& b, nir::Instr instr, Values given) {
    namespace tex = nir::tex_source;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    const Resource& resource = b.shader().interface.resources[instr.resource()];
    const bool fetches = instr.op == NirOp::tex_fetch || instr.op == NirOp::tex_fetch_sample;
    const Value offset = sources[tex::texel_offset], coordinate = sources[tex::coord];
    std::array<Value, 4> parts;
    for (unsigned i = 0; i < coordinate.components(); ++i) {
        parts[i] = coordinate.channel(i);
        if (offset && i < offset.components() && fetches)
            parts[i] = b.iadd(parts[i], offset.channel(i));
        else if (i == resource.axes() && !fetches) {
            const Value rounded = b.fround_even(parts[i]);
            parts[i] = b.fmax(rounded, b.f32(0));
        }
    }
    sources[tex::coord] = b.vec(Values(parts.data(), coordinate.components()));
    sources[tex::texel_offset] = offset && !fetches ? pack_texel_offset(b, offset) : Value();
    if (resource.dim == tepui::ImageDim::Cube && !fetches)
        project_onto_cube(b, sources);
    if (instr.op == NirOp::tex && b.shader().stage() != Stage::Fragment) {
        instr.op = NirOp::tex_lod;
        sources[tex::lod] = b.u32(0);
    }
    return b.copy(instr, sources);
}

// Where the coordinate does not change, the hardware gives 0 for the unclamped level. It should be minus infinity.
Value query_lod(Builder& b, const nir::Instr& instr, Values sources) {
    const Value levels = lower_texture(b, instr, sources), coordinate = sources[nir::tex_source::coord];
    Value change = b.f32(0);
    for (unsigned i = 0; i < coordinate.components(); ++i)
        for (const NirOp along : {NirOp::ddx, NirOp::ddy})
            change = b.fadd(change, b.fabs(b.derivative(along, coordinate.channel(i))));
    const Value lowest = b.f32(std::numeric_limits<float>::lowest());
    return b.vec({levels.channel(0), b.bcsel(b.feq(change, b.f32(0)), lowest, levels.channel(1))});
}

// Loads do not say whether their input is declared `sample`. Only the interface does.
std::optional<Value> move_to_sample(Builder& b, const nir::Instr& instr, Values) {
    for (const Varying& row : b.shader().interface.inputs) {
        if (row.sample_point == SamplePoint::Sample && row.location == instr.location() &&
            instr.component() < row.component + row.components &&
            row.component < instr.component() + instr.components) {
            nir::Instr moved = instr;
            moved.op = NirOp::load_varying_sample;
            return b.copy(moved, {});
        }
    }
    return std::nullopt;
}

// Extrapolates from the pixel's centre along the derivatives.
Value interpolate_at_offset(Builder& b, const nir::Instr& instr, Value offset) {
    const Value center =
        b.load_varying(instr.components, 32, instr.location(), instr.component(), instr.interpolation());
    if (instr.interpolation() == Interpolation::Flat)
        return center;
    const Value across = b.ffma(b.derivative(NirOp::ddx_fine, center), offset.channel(0), center);
    return b.ffma(b.derivative(NirOp::ddy_fine, center), offset.channel(1), across);
}

std::optional<Value> lower_intrinsic(Builder& b, const nir::Instr& instr, Values sources) {
    if (instr.op == NirOp::tex_query_lod)
        return query_lod(b, instr, sources);
    if (instr.has(nir::trait::texture))
        return lower_texture(b, instr, sources);
    if (instr.op == NirOp::load_varying_at_offset)
        return interpolate_at_offset(b, instr, sources[0]);
    if (instr.bit_size != 1)
        return std::nullopt;
    // Lanes exchange words, not bits of a mask.
    std::array<Value, 2> widened{sources[0], sources.back()};
    widened[0] = b.b2i(widened[0]);
    nir::Instr on_words = instr;
    on_words.bit_size = 32;
    return b.ine(b.copy(on_words, Values(widened.data(), instr.source_count)), b.u32(0));
}

// A descriptor lies in SGPRs, so it must be the same in all lanes. Each turn of this loop, which AMD's compilers call a
// waterfall, serves the lanes that have the same index as the first one still active.
std::optional<Value> loop_over_descriptors(Builder& b, const nir::Instr& instr, Values given) {
    if (!instr.has_flag(nir::flag::non_uniform))
        return std::nullopt;
    std::vector<Value> sources(given.begin(), given.end());
    b.begin_loop({}, nir::Hint::Keep);
    Value chosen = b.boolean(true);
    for (unsigned i = 0; i < (instr.has(nir::trait::texture) ? 2U : 1U); ++i) {
        if (const Value index = sources[i]; index && !b.shader().constant(index)) {
            sources[i] = b.read_first_lane(1, 32, index);
            chosen = b.iand(chosen, b.ieq(b.ixor(index, sources[i]), b.u32(0)));
        }
    }
    b.begin_if(chosen, nir::Hint::Keep);
    const Value result = b.copy(instr, sources);
    b.emit_break(Values(&result, result ? 1 : 0));
    b.end_if();
    const Values results = b.end_loop();
    return results.empty() ? Value() : results[0];
}

void lower_non_uniform(nir::Shader& shader) {
    nir::OpSet ops;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.has_flag(nir::flag::non_uniform) && !instr.has(nir::trait::alu))
            ops.add(instr.op);
    if (!shader.ops.has_any(ops))
        return;
    nir::lower_instructions(shader, ops, loop_over_descriptors);
    nir::remove_dead_code(shader);
}

void lower_sample_inputs(nir::Shader& shader) {
    if (has_sample_inputs(shader.interface))
        nir::lower_instructions(shader, {NirOp::load_varying}, move_to_sample);
}

} // namespace

bool has_sample_inputs(const Interface& interface) {
    return interface.stage == Stage::Fragment &&
           std::any_of(interface.inputs.begin(), interface.inputs.end(),
                       [](const Varying& row) { return row.sample_point == SamplePoint::Sample; });
}

void lower_resources(nir::Shader& shader, const CompileOptions& options) {
    using enum nir::Op;
    const nir::Passes passes(options, shader);
    const auto after_types = [&] {
        passes.run("lower-sample-inputs", lower_sample_inputs, shader);
        passes.run("lower-intrinsics", nir::lower_instructions, shader,
                   nir::OpSet{tex, tex_query_lod, tex_bias, tex_lod, tex_grad, tex_gather, tex_fetch, tex_fetch_sample,
                              load_varying_at_offset, read_first_lane, read_lane, shuffle, reduce, inclusive_scan,
                              exclusive_scan},
                   lower_intrinsic);
    };
    lower_for_selection(shader, options, {.after_types = after_types});
    passes.run("lower-non-uniform", lower_non_uniform, shader);
}

} // namespace tepui::rdna
