// What tepui's own binding ABI lowers while it still knows the shader's resources and inputs. RADV has done the same
// before its back end runs.
//
//   lower-float-controls  replaces the few operations that do not follow the float mode (float_mode.cpp)
//   lower-intrinsics      puts texture operands in the hardware's form, and expands what has no instruction
//   lower-non-uniform     loops over the descriptors that differ between lanes
//
// Each copies the shader once, and only if it has something to do. The last follows all optimisation, which might
// otherwise move a descriptor's use out of its loop.
#include <algorithm>
#include <limits>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/float_mode.h"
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
    // Only a lookup that finds its own level can clamp it.
    if (instr.op == NirOp::tex_lod && sources[tex::min_lod])
        sources[tex::lod] = b.fmax(sources[tex::lod], sources[tex::min_lod]);
    if (instr.op != NirOp::tex && instr.op != NirOp::tex_bias && instr.op != NirOp::tex_grad)
        sources[tex::min_lod] = {};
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

// An index past the last sample reads zeros.
Value sample_position(Builder& b, Value sample) {
    const Value offset = b.imul(sample, b.u32(8));
    return b.load_ubo(2, 32, driver_descriptor(b, TableEntry::Kind::SamplePositions), offset, 0, nir::flag::bindless);
}

// Extrapolates from the pixel's centre along the derivatives, by an offset or to a sample.
Value extrapolate(Builder& b, Value center, Value offset, Value sample) {
    if (sample) {
        const Value position = sample_position(b, sample);
        offset = b.fadd(position, b.f32(-0.5F));
    }
    const Value across = b.ffma(b.derivative(NirOp::ddx_fine, center), offset.channel(0), center);
    return b.ffma(b.derivative(NirOp::ddy_fine, center), offset.channel(1), across);
}

Value interpolate_at(Builder& b, const nir::Instr& instr, Value offset, Value sample) {
    const Value center =
        b.load_varying(instr.components, 32, instr.location(), instr.component(), instr.interpolation());
    return instr.interpolation() == Interpolation::Flat ? center : extrapolate(b, center, offset, sample);
}

// A point has only its first vertex, and a line's two weights together are that of its second.
Value lower_barycentrics(Builder& b, const nir::Instr& instr, Values sources, const VariantKey& key) {
    if (key.points)
        return b.u32(0).splat(2);
    const Value offset = sources[0], sample = sources[1];
    const uint32_t place = offset || sample ? uint32_t(SamplePoint::Center) : instr.kind();
    Value weights = b.load_barycentrics({}, {}, place, instr.interpolation());
    if (offset || sample)
        weights = extrapolate(b, weights, offset, sample);
    return key.lines ? b.vec({b.fadd(weights.channel(0), weights.channel(1)), b.u32(0)}) : weights;
}

// An instruction names the vertex that it reads, so an index chooses among all three.
Value read_vertex(Builder& b, const nir::Instr& instr, Value vertex) {
    Value result = b.copy(instr, std::array{b.u32(0)});
    for (uint32_t i = 1; i < 3; ++i) {
        const Value number = b.u32(i), other = b.copy(instr, std::array{number});
        result = b.bcsel(b.ieq(vertex, number), other, result);
    }
    return result;
}

std::optional<Value> lower_pixel_intrinsic(Builder& b, const nir::Instr& instr, Values sources, const VariantKey& key) {
    switch (instr.op) {
    case NirOp::load_varying_at_offset: return interpolate_at(b, instr, sources[0], {});
    case NirOp::load_varying_at_sample: return interpolate_at(b, instr, {}, sources[0]);
    case NirOp::load_sample_pos: return sample_position(b, b.load_sample_id());
    case NirOp::load_barycentrics: return lower_barycentrics(b, instr, sources, key);
    case NirOp::load_vertex_input: return read_vertex(b, instr, sources[0]);
    default: return std::nullopt;
    }
}

// The top bit of an unsigned byte is worth the opposite of what it is in a signed one.
Value mixed_dot_product(Builder& b, Value with_signs, Value without, Value addend) {
    const Value low_bits = b.iand(without, b.u32(0x7f7f7f7f)), top_bits = b.iand(without, b.u32(0x80808080));
    const Value of_low_bits = b.sdot_4x8(with_signs, low_bits, addend);
    return b.isub(of_low_bits, b.sdot_4x8(with_signs, top_bits, b.u32(0)));
}

std::optional<Value> lower_intrinsic(Builder& b, const nir::Instr& instr, Values sources, const VariantKey& key,
                                     Generation generation) {
    if (instr.op == NirOp::begin_interlock)
        enter_ordered_section(
            b, [&] { return system_sgpr(b, SystemSgpr::Collision); }, generation);
    if (instr.op == NirOp::end_interlock)
        leave_ordered_section(b, generation);
    if (instr.op == NirOp::begin_interlock || instr.op == NirOp::end_interlock)
        return Value();
    if (instr.op == NirOp::tex_query_lod)
        return query_lod(b, instr, sources);
    if (instr.has(nir::trait::texture))
        return lower_texture(b, instr, sources);
    if (instr.op == NirOp::sudot_4x8)
        return mixed_dot_product(b, sources[0], sources[1], sources[2]);
    if (instr.op == NirOp::read_clock)
        return read_hardware_clock(b, instr.scope() == nir::Scope::Device, generation);
    if (!instr.has(nir::trait::subgroup))
        return lower_pixel_intrinsic(b, instr, sources, key);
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
// A sparse access's status must leave the loop too. `statuses` has those, by the first component of the result.
std::optional<Value> loop_over_descriptors(Builder& b, const nir::Instr& instr, Values given,
                                           std::map<uint32_t, Value>* statuses) {
    if (instr.op == NirOp::texel_residency) {
        const auto found = statuses->find(b.shader().scalar(given[0]).bits());
        return found != statuses->end() ? std::optional(found->second) : std::nullopt;
    }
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
    std::vector<Value> exits;
    if (const Value result = b.copy(instr, sources))
        exits.push_back(result);
    if (statuses != nullptr &&
        (instr.op == NirOp::image_load || (instr.has(nir::trait::texture) && !instr.has(nir::trait::query))))
        exits.push_back(b.texel_residency(exits[0].channel(0)));
    b.emit_break(exits);
    b.end_if();
    const Values results = b.end_loop();
    if (results.size() == 2)
        (*statuses)[b.shader().scalar(results[0]).bits()] = results[1];
    return results.empty() ? Value() : results[0];
}

void lower_non_uniform(nir::Shader& shader) {
    nir::OpSet ops;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.has_flag(nir::flag::non_uniform) && !instr.has(nir::trait::alu))
            ops.add(instr.op);
    if (!shader.ops.has_any(ops))
        return;
    std::map<uint32_t, Value> statuses;
    const bool is_sparse = shader.ops.has(NirOp::texel_residency);
    if (is_sparse)
        ops.add(NirOp::texel_residency);
    nir::lower_instructions(shader, ops, [&](Builder& b, const nir::Instr& instr, Values sources) {
        return loop_over_descriptors(b, instr, sources, is_sparse ? &statuses : nullptr);
    });
    nir::remove_dead_code(shader);
}

} // namespace

void lower_resources(nir::Shader& shader, const VariantKey& key, const CompileOptions& options,
                     const Lowering& lowering) {
    using enum nir::Op;
    const nir::Passes passes(options, shader);
    const auto after_types = [&] {
        passes.run("lower-intrinsics", nir::lower_instructions, shader,
                   nir::OpSet{tex,
                              tex_query_lod,
                              tex_bias,
                              tex_lod,
                              tex_grad,
                              tex_gather,
                              tex_gather_bias,
                              tex_fetch,
                              tex_fetch_sample,
                              load_varying_at_offset,
                              load_varying_at_sample,
                              load_sample_pos,
                              load_barycentrics,
                              load_vertex_input,
                              begin_interlock,
                              end_interlock,
                              read_clock,
                              sudot_4x8,
                              read_first_lane,
                              read_lane,
                              shuffle,
                              reduce,
                              inclusive_scan,
                              exclusive_scan},
                   [&](Builder& b, const nir::Instr& instr, Values sources) {
                       return lower_intrinsic(b, instr, sources, key, lowering.generation);
                   });
        if (lowering.after_types)
            lowering.after_types();
    };
    passes.run("lower-float-controls", lower_float_controls, shader);
    lower_for_selection(shader, options, {lowering.is_robust, after_types, lowering.generation});
    passes.run("lower-non-uniform", lower_non_uniform, shader);
}

} // namespace tepui::rdna
