// Builds in the fragment shader what the old chips lack: shadow comparisons, and the API's choice of origin for pixel
// coordinates. It also makes 1D lookups 2D where the driver would do that at a higher cost.
//
// Mesa compiles a variant for each comparison function. Here such state is a constant that the driver uploads, so one
// compile is right for all of it. The pass leaves those reads as load_driver_constant, and lower_bindings() gives them
// their slots. It is one copy of the shader.
#include <algorithm>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

// The immediate `kind` holds the kind and the channel, and `slot` the sampler's row and element.
Value load_state(nir::Builder& b, const StateWord& word) {
    return b.load_driver_constant(4 * uint32_t(word.kind) + word.channel, word.row << 16 | (word.element & 0xffff));
}

Value load_window_transform(nir::Builder& b, unsigned channel) {
    return load_state(b, {StateKind::WindowTransform, channel});
}

Value renumber_pixel(nir::Builder& b) {
    const Value position = b.load_frag_coord(), scale = load_window_transform(b, 0),
                offset = load_window_transform(b, 1);
    Value pixel = b.vec({position.channel(0), b.ffma(position.channel(1), scale, offset)});
    if (b.shader().interface.fragment.pixel_center_integer)
        pixel = b.fadd(pixel, b.f32(-0.5F));
    return b.vec({pixel, position.channels(2, 2)});
}

// The state constant holds the result for each of the three outcomes, and so describes any comparison function. The
// reference is clamped, because these chips have only depth formats from 0 to 1.
Value compare_in_shader(nir::Builder& b, const nir::Instr& lookup, nir::TexSources sources) {
    namespace from = nir::tex_source;
    Value reference = std::exchange(sources[from::comparator], {});
    if (sources[from::projector])
        reference = b.fmul(reference, b.frcp(sources[from::projector]));
    const Value depth = b.texture(lookup.op, 4, sources, lookup.resource(), lookup.sampler()).channel(0);
    const Value element = sources[lookup.sampler() == lookup.resource() ? from::index : from::sampler_index];
    const auto sampler_element = uint32_t(element ? b.shader().constant(element).value_or(0) : 0);
    std::array<Value, 3> results;
    for (unsigned i = 0; i < results.size(); ++i)
        results[i] = load_state(b, {StateKind::ShadowComparison, i, lookup.sampler(), sampler_element});
    // Marking it `precise` stops the algebraic rules from turning the two tests of the difference into comparisons,
    // each of which the selector would make with a subtraction of its own.
    const uint8_t flags = std::exchange(b.alu_flags, nir::flag::exact);
    const Value difference = b.fsub(b.fsat(reference), depth);
    const Value greater = b.flt(b.f32(0), difference), less = b.flt(difference, b.f32(0));
    b.alu_flags = flags;
    return b.bcsel(less, results[0], b.bcsel(greater, results[2], results[1]));
}

std::optional<Value> lower_old_lookup(nir::Builder& b, const nir::Instr& lookup, nir::Values given,
                                      const tgsi::Limits& limits) {
    namespace from = nir::tex_source;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    if (!limits.shadow_targets && sources[from::comparator])
        return compare_in_shader(b, lookup, sources);
    // The driver would make this same 2D lookup, but with a copy that starts a phase.
    if (!limits.copies_1d_coordinates || sources[from::coord].components() != 1)
        return std::nullopt;
    sources[from::coord] = sources[from::coord].splat(2);
    return b.copy(lookup, sources);
}

} // namespace

StateWord state_word_of(const nir::Instr& load) {
    return {StateKind(load.kind() / 4), load.kind() % 4, load.slot() >> 16, load.slot() & 0xffff};
}

void lower_fragment_state(nir::Shader& shader, const tgsi::Limits& limits) {
    nir::lower_instructions(shader, {Op::load_frag_coord, Op::ddy, Op::tex, Op::tex_bias, Op::tex_lod, Op::tex_grad},
                            [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) -> std::optional<Value> {
                                if (instr.op == Op::load_frag_coord)
                                    return renumber_pixel(b);
                                if (instr.op != Op::ddy)
                                    return lower_old_lookup(b, instr, sources, limits);
                                const Value slope = b.copy(instr, sources);
                                return b.fmul(slope, load_window_transform(b, 2));
                            });
}

} // namespace tepui::ntt
