// Gives each texture coordinate that is made of varyings a location of its own, laid out as the lookup reads it.
//
// i915 and r300 read a coordinate from an input only unswizzled. Anything else costs a MOV, and with it one of their
// four phases. The linker packs varyings without knowing that, so the vertex shader here writes such components a
// second time, and locations that nothing reads any more are dropped.
//
// It needs a linked pair. It works on a copy of the fragment shader, and changes nothing if the result would need more
// sets of texture coordinates than the chip has.
#include <algorithm>
#include <map>
#include <set>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "gallium/auxiliary/ntt/nir_passes.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr uint32_t no_varying_word = ~0U;

// For each channel of a new location, 4 * location + component of the varying that it repeats.
using CoordinateWords = std::array<uint32_t, 4>;
using CoordinateLocations = std::map<CoordinateWords, Varying>;

// Makes one lookup read a new location, if its operands are all varyings and are not already in their places.
std::optional<Value> read_placed_coordinate(nir::Builder& b, const nir::Instr& instr, nir::Values sources,
                                            uint32_t first_free, CoordinateLocations& placed) {
    nir::Shader& shader = b.shader();
    const Value original = b.copy(instr, sources);
    const LookupLayout layout = lay_out_lookup(shader, shader.def(original));
    CoordinateWords words;
    std::set<uint32_t> offsets;
    std::set<Interpolation> interpolations;
    for (unsigned i = 0; i < 4; ++i) {
        words[i] = no_varying_word;
        if (!layout.channels[i])
            continue;
        const Value scalar = shader.scalar(layout.channels[i]);
        const nir::Instr& load = shader.def(scalar);
        if (load.op != Op::load_varying || load.location() >= location::first_builtin)
            return original;
        words[i] = load.location() * 4 + load.component() + scalar.swizzle();
        offsets.insert(words[i] - i);
        interpolations.insert(load.interpolation());
    }
    if (interpolations.size() != 1 || (offsets.size() == 1 && *offsets.begin() % 4 == 0))
        return original;
    const Varying fresh{"coordinate",           uint32_t(first_free + placed.size()), 0, 4, BaseType::Float,
                        *interpolations.begin()};
    const Value whole =
        b.load_varying(4, 32, placed.try_emplace(words, fresh).first->second.location, 0, fresh.interpolation);
    nir::TexSources moved;
    std::copy(sources.begin(), sources.end(), moved.begin());
    moved[nir::tex_source::coord] = whole.channels(0, sources[nir::tex_source::coord].components());
    if (moved[nir::tex_source::comparator])
        moved[nir::tex_source::comparator] = whole.channel(info(layout.target).reference & 3);
    for (const unsigned which : {nir::tex_source::projector, nir::tex_source::lod})
        if (moved[which])
            moved[which] = whole.channel(3);
    return b.copy(instr, moved);
}

std::set<uint32_t> varying_locations_read(const nir::Shader& shader) {
    std::set<uint32_t> locations;
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == Op::load_varying || instr.op == Op::load_varying_centroid ||
            instr.op == Op::load_varying_at_offset)
            locations.insert(instr.location());
    return locations;
}

void store_placed_coordinates(nir::Shader& vertex, const CoordinateLocations& placed, const std::set<uint32_t>& read) {
    nir::lower_instructions(
        vertex, {Op::store_output}, [&](nir::Builder& b, const nir::Instr& store, nir::Values sources) {
            const Value value = sources[0];
            const uint32_t first = store.location() * 4 + store.component();
            for (const auto& [words, varying] : placed) {
                for (unsigned i = 0, end = 0; i < 4; i = std::max(end, i + 1)) {
                    std::vector<Value> run;
                    for (end = i; end < 4 && words[end] - first < value.components(); ++end)
                        run.push_back(value.channel(words[end] - first));
                    if (!run.empty())
                        b.store_output(b.vec(run), varying.location, i);
                }
            }
            const bool keep = store.location() >= location::first_builtin || read.contains(store.location());
            return keep ? std::nullopt : std::optional(Value());
        });
}

} // namespace

void place_coordinates(nir::Shader& vertex, nir::Shader& fragment) {
    const std::set<uint32_t> before = varying_locations_read(fragment);
    if (before.empty() || *before.rbegin() >= location::first_builtin / 2)
        return;
    nir::Shader changed = fragment;
    CoordinateLocations placed;
    const size_t sets = sets_for_varyings(fragment);
    nir::lower_instructions(
        changed, {Op::tex, Op::tex_bias}, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
            const bool room =
                placed.size() < sets && !(instr.op == Op::tex_bias && sources[nir::tex_source::projector]);
            return room ? read_placed_coordinate(b, instr, sources, *before.rbegin() + 1, placed) : std::nullopt;
        });
    nir::remove_dead_code(changed);
    const std::set<uint32_t> read = varying_locations_read(changed);
    if (placed.empty() || read.size() > std::max(sets, before.size()))
        return;
    fragment = std::move(changed);
    store_placed_coordinates(vertex, placed, read);
    for (std::vector<Varying>* list : {&vertex.interface.outputs, &fragment.interface.inputs}) {
        std::erase_if(*list, [&](const Varying& v) {
            return v.location < location::first_builtin && !read.contains(v.location);
        });
        for (const auto& entry : placed)
            list->push_back(entry.second);
    }
}

} // namespace tepui::ntt
