// What the old chips leave to the fragment shader. Mesa compiles a variant for each comparison function; here such
// state is a constant that the driver uploads, so one compile is right for all of it.
#include <algorithm>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/bits.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

Value load_state(nir::Builder& b, Launch& launch, StateConstant wanted) {
    std::vector<StateConstant>& known = launch.state_constants;
    const auto found = std::find_if(known.begin(), known.end(), [&](const StateConstant& entry) {
        return entry.kind == wanted.kind && entry.row == wanted.row && entry.element == wanted.element;
    });
    wanted.slot =
        launch.constant_data_slot + divide_up(b.shader().interface.constant_data.size(), 4) + (found - known.begin());
    if (found == known.end())
        known.push_back(wanted);
    return b.load_uniform(4, 32, b.u32(16 * wanted.slot));
}

Value load_window_transform(nir::Builder& b, Launch& launch) {
    return load_state(b, launch, {.kind = StateKind::WindowTransform});
}

Value renumber_pixel(nir::Builder& b, Launch& launch) {
    const Value position = b.load_frag_coord(), transform = load_window_transform(b, launch);
    Value pixel = b.vec({position.channel(0), b.ffma(position.channel(1), transform.channel(0), transform.channel(1))});
    if (b.shader().interface.fragment.pixel_center_integer)
        pixel = b.fadd(pixel, b.f32(-0.5F));
    return b.vec({pixel, position.channels(2, 2)});
}

// These chips have only depth formats from 0 to 1, to which the reference is clamped.
Value compare_in_shader(nir::Builder& b, const nir::Instr& lookup, nir::TexSources sources, Launch& launch) {
    namespace from = nir::tex_source;
    Value reference = std::exchange(sources[from::comparator], {});
    if (sources[from::projector])
        reference = b.fmul(reference, b.frcp(sources[from::projector]));
    const Value depth = b.texture(lookup.op, 4, sources, lookup.resource(), lookup.sampler()).channel(0);
    const Value element = sources[lookup.sampler() == lookup.resource() ? from::index : from::sampler_index];
    const Value results = load_state(
        b, launch,
        {.row = lookup.sampler(), .element = uint32_t(element ? b.shader().constant(element).value_or(0) : 0)});
    // As `precise`, the difference is not turned back into two comparisons, which would each need it again.
    const uint8_t flags = std::exchange(b.alu_flags, nir::flag::exact);
    const Value difference = b.fsub(b.fsat(reference), depth);
    const Value greater = b.flt(b.f32(0), difference), less = b.flt(difference, b.f32(0));
    b.alu_flags = flags;
    return b.bcsel(less, results.channel(0), b.bcsel(greater, results.channel(2), results.channel(1)));
}

std::optional<Value> lower_old_lookup(nir::Builder& b, const nir::Instr& lookup, nir::Values given,
                                      const tgsi::Limits& limits, Launch& launch) {
    namespace from = nir::tex_source;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    if (!limits.shadow_targets && sources[from::comparator])
        return compare_in_shader(b, lookup, sources, launch);
    // The driver would make this same 2D lookup, but with a copy that starts a phase.
    if (!limits.copies_1d_coordinates || sources[from::coord].components() != 1)
        return std::nullopt;
    sources[from::coord] = sources[from::coord].splat(2);
    return b.copy(lookup, sources);
}

} // namespace

void lower_fragment_state(nir::Shader& shader, const tgsi::Limits& limits, Launch& launch) {
    nir::lower_instructions(shader, {Op::load_frag_coord, Op::ddy, Op::tex, Op::tex_bias, Op::tex_lod, Op::tex_grad},
                            [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) -> std::optional<Value> {
                                if (instr.op == Op::load_frag_coord)
                                    return renumber_pixel(b, launch);
                                if (instr.op != Op::ddy)
                                    return lower_old_lookup(b, instr, sources, limits, launch);
                                const Value slope = b.copy(instr, sources);
                                return b.fmul(slope, load_window_transform(b, launch).channel(2));
                            });
}

} // namespace tepui::ntt
