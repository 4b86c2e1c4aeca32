// Lowers nir to the operations that RDNA has. It runs the shared lowering, with three passes of its own:
//
//   lower-sample-inputs   marks the loads of inputs that are declared `sample`
//   lower-intrinsics      puts texture operands in the hardware's form, and expands what has no instruction
//   lower-non-uniform     loops over the descriptors that differ between lanes
//
// Each copies the shader once, and only if it has something to do. The last follows all optimisation, which might
// otherwise move a descriptor's use out of its loop.
#include "amd/compiler/lower.h"

#include <algorithm>
#include <limits>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/shared_lowering.h"
#include "compiler/nir/pass_runner.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;
using nir::Values;
using NirOp = nir::Op;

// A fetch takes no offset, so that is added to its coordinate. Other offsets go into one word, 6 bits in each byte. A
// layer is rounded here, since the hardware would truncate it.
std::optional<Value> lower_texture(Builder& b, const nir::Instr& instr, Values given) {
    namespace tex = nir::tex_source;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    const Resource& resource = b.shader().interface.resources[instr.resource()];
    const bool fetches = instr.op == NirOp::tex_fetch || instr.op == NirOp::tex_fetch_sample;
    const Value offset = sources[tex::texel_offset], coordinate = sources[tex::coord];
    if (!offset && (fetches || !resource.arrayed))
        return std::nullopt;
    std::array<Value, 4> parts;
    Value packed = b.u32(0);
    for (unsigned i = 0; i < coordinate.components(); ++i) {
        parts[i] = coordinate.channel(i);
        if (offset && i < offset.components() && fetches)
            parts[i] = b.iadd(parts[i], offset.channel(i));
        else if (offset && i < offset.components())
            packed = b.ior(packed, b.ishl(b.iand(offset.channel(i), b.u32(63)), b.u32(8 * i)));
        else if (i == resource.axes() && !fetches)
            parts[i] = b.fmax(b.fround_even(parts[i]), b.f32(0));
    }
    sources[tex::coord] = b.vec(Values(parts.data(), coordinate.components()));
    sources[tex::texel_offset] = b.shader().constant(packed) == 0U ? Value() : packed;
    return b.copy(instr, sources);
}

// Where the coordinate does not change, the hardware gives 0 for the unclamped level. It should be minus infinity.
Value query_lod(Builder& b, const nir::Instr& instr, Values sources) {
    const Value levels = b.copy(instr, sources), coordinate = sources[nir::tex_source::coord];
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

// Any vector of words will do, except in LDS, where a wide access must be aligned to its size.
bool is_legal_access(const nir::MemoryAccess& access) {
    if (access.bit_size != 32)
        return false;
    if (access.op != NirOp::load_shared && access.op != NirOp::store_shared)
        return true;
    // ds_read2 and ds_write2 need no more than a word's alignment.
    if (access.components == 2)
        return true;
    const uint32_t bytes = std::bit_ceil(4 * access.components);
    return access.align >= bytes && access.align_offset % bytes == 0;
}

} // namespace

bool has_sample_inputs(const Interface& interface) {
    return interface.stage == Stage::Fragment &&
           std::any_of(interface.inputs.begin(), interface.inputs.end(),
                       [](const Varying& row) { return row.sample_point == SamplePoint::Sample; });
}

void lower_for_selection(nir::Shader& shader, const nir::Tuning& tuning, const CompileOptions& options) {
    using enum nir::Op;
    const nir::Capabilities capabilities{.word_accesses = {load_uniform, load_ubo, load_constant},
                                         .local_id = nir::LocalId::CoordinatesOnly,
                                         .is_legal_access = is_legal_access,
                                         .missing_alu = {fsub, fdiv, fmod, frem, flrp, fpow, fquantize16, isign, umul24,
                                                         uadd_carry, usub_borrow, bitfield_insert, udiv, umod, idiv,
                                                         irem, imod},
                                         .has_fma = true,
                                         .hoisting_budget = tuning.register_budget / 2};
    const nir::Passes passes(options, shader);
    nir::lower_to_words(shader, capabilities, options);
    passes.run("lower-sample-inputs", lower_sample_inputs, shader);
    passes.run("lower-intrinsics", nir::lower_instructions, shader,
               nir::OpSet{tex, tex_query_lod, tex_bias, tex_lod, tex_grad, tex_gather, tex_fetch, tex_fetch_sample,
                          load_varying_at_offset, read_first_lane, read_lane, shuffle, reduce, inclusive_scan,
                          exclusive_scan},
               lower_intrinsic);
    nir::shape_memory_accesses(shader, capabilities, options);
    nir::finish_lowering(shader, capabilities, options);
    passes.run("lower-non-uniform", lower_non_uniform, shader);
}

} // namespace tepui::rdna
