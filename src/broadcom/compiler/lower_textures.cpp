// Turns texture and image operations into those that the TMU has.
//
// The TMU knows no gradients, has 4-bit texel offsets, sees a multisampled texture as a larger plain
// one, and stores only texels that are already packed. Its descriptors come from the uniform stream, which is the same
// for all lanes and is read in a fixed order, so an index into an array of descriptors must become a branch.
//
// Sizes are asked for by tex_size and image_size of level 0, which the binding ABI answers. Each part copies the shader
// only if it has something to do.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::v3d {
namespace {

// The first `components` of the size of level 0 of the texture that a lookup reads.
nir::Value base_size(nir::Builder& b, const nir::Instr& lookup, const nir::TexSources& sources, unsigned components) {
    return b.texture(nir::Op::tex_size, components, {sources[nir::tex_source::index]}, lookup.resource(),
                     lookup.sampler());
}

// Each level halves the axes, but not the layers.
nir::Value level_size(nir::Builder& b, const nir::Instr& query, const nir::TexSources& sources) {
    const Resource& texture = b.shader().interface.resources[query.resource()];
    const unsigned axes = texture.dim == ImageDim::Cube ? 2 : texture.axes();
    const nir::Value base = base_size(b, query, sources, query.components), level = sources[nir::tex_source::lod];
    std::array<nir::Value, 4> size;
    for (unsigned i = 0; i < query.components; ++i) {
        size[i] = base.channel(i);
        if (i < axes && level && b.shader().constant(level) != 0)
            size[i] = b.umax(b.ushr(size[i], level), b.u32(1));
    }
    return b.vec(nir::Values(size.data(), query.components));
}

// How a cube's face coordinates, from 0 to 1, change as the direction changes by `change`.
nir::Value face_gradient(nir::Builder& b, nir::Value direction, nir::Value change) {
    const nir::Value size = b.fabs(direction);
    const nir::Value z_leads = b.fge(size.channel(2), b.fmax(size.channel(0), size.channel(1)));
    const nir::Value y_leads = b.fge(size.channel(1), size.channel(0));
    const auto major_last = [&](nir::Value v) {
        const nir::Value x = v.channel(0), y = v.channel(1), z = v.channel(2);
        const nir::Value y_last = b.vec({x, z, y});
        return b.bcsel(z_leads, v, b.bcsel(y_leads, y_last, b.vec({y, z, x})));
    };
    const nir::Value at = major_last(direction), by = major_last(change);
    const nir::Value inverse = b.frcp(at.channel(2));
    const nir::Value on_face = b.fsub(by.channels(0, 2), b.fmul(at.channels(0, 2), b.fmul(by.channel(2), inverse)));
    return b.fmul(on_face, b.fmul(inverse, b.f32(0.5F)));
}

// The level of detail as the APIs define it: log2 of the longer of the two gradients, measured in texels.
nir::Value level_from_gradients(nir::Builder& b, const nir::Instr& lookup, const nir::TexSources& sources) {
    const ImageDim dim = b.shader().interface.resources[lookup.resource()].dim;
    const auto squared_length = [&](nir::Value gradient) {
        if (dim == ImageDim::Cube)
            gradient = face_gradient(b, sources[nir::tex_source::coord].channels(0, 3), gradient);
        if (dim != ImageDim::Rect)
            gradient = b.fmul(gradient, b.u2f(base_size(b, lookup, sources, gradient.components())));
        return b.fdot(gradient, gradient);
    };
    const nir::Value along_x = squared_length(sources[nir::tex_source::ddx]);
    const nir::Value longest = b.fmax(along_x, squared_length(sources[nir::tex_source::ddy]));
    return b.fmul(b.flog2(longest), b.f32(0.5F));
}

// Packs an image store, or takes the level out of a size query, or gives a lookup an explicit level: the one that its
// gradients imply, or level 0 outside a fragment shader, where lanes do not form quads.
std::optional<nir::Value> lower_access(nir::Builder& b, const nir::Instr& instr, nir::Values given) {
    using nir::Op;
    namespace source = nir::tex_source;
    if (instr.op == Op::image_store) {
        store_packed_texel(b, instr, given);
        return nir::Value();
    }
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    if (instr.op == Op::tex_size)
        return level_size(b, instr, sources);
    if (instr.op == Op::tex_grad) {
        sources[source::lod] = level_from_gradients(b, instr, sources);
        sources[source::ddx] = sources[source::ddy] = {};
    } else if (!sources[source::lod]) {
        sources[source::lod] = b.f32(0);
    }
    return b.texture(Op::tex_lod, instr.components, sources, instr.resource(), instr.sampler(), 0,
                     uint8_t(instr.flags));
}

// Mesa never gives the TMU a cube's direction but with a major axis of 1 or -1, so nothing says that it takes others.
std::optional<nir::Value> normalise_direction(nir::Builder& b, const nir::Instr& lookup, nir::Values given) {
    if (b.shader().interface.resources[lookup.resource()].dim != ImageDim::Cube)
        return std::nullopt;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    nir::Value& coord = sources[nir::tex_source::coord];
    const nir::Value size = b.fabs(coord.channels(0, 3));
    const nir::Value major = b.fmax(b.fmax(size.channel(0), size.channel(1)), size.channel(2));
    const nir::Value direction = b.fmul(coord.channels(0, 3), b.frcp(major));
    coord = coord.components() == 3 ? direction : b.vec({direction, coord.channel(3)});
    return b.copy(lookup, sources);
}

// The TMU's offsets have four bits. A fetch or a gather may have longer ones, and since its level is known, so is the
// size of a texel: the coordinate takes what does not fit. Other lookups are refused.
std::optional<nir::Value> shorten_offset(nir::Builder& b, const qpu::Device& device, const nir::Instr& instr,
                                         nir::Values given) {
    namespace source = nir::tex_source;
    const nir::Value offset = given[source::texel_offset];
    bool is_constant = true, is_short = true;
    for (unsigned axis = 0; offset && axis < offset.components(); ++axis) {
        const std::optional<uint64_t> bits = b.shader().constant(offset, axis);
        is_constant &= bits.has_value();
        is_short &= bits && uint32_t(*bits + 8) < 16;
    }
    const bool is_fetch = instr.op == nir::Op::tex_fetch, knows_level = is_fetch || instr.op == nir::Op::tex_gather;
    if (!knows_level && is_constant && !is_short)
        fail_at(b.shader().place(instr.line), ErrorKind::Limit, "{} allows texel offsets from -8 to 7", device.name);
    if (!knows_level || is_short)
        return std::nullopt;

    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    const unsigned axes = offset.components();
    sources[source::texel_offset] = b.ishr(b.ishl(offset, b.u32(28)), b.u32(28));
    const nir::Value texels = b.isub(offset, sources[source::texel_offset]), coord = sources[source::coord];
    nir::Value moved = coord.channels(0, axes);
    if (is_fetch) {
        moved = b.iadd(moved, texels);
    } else if (b.shader().interface.resources[instr.resource()].dim == ImageDim::Rect) {
        moved = b.fadd(moved, b.i2f(texels));
    } else {
        const nir::Value size = base_size(b, instr, sources, axes);
        const nir::Value distance = b.i2f(texels);
        moved = b.fadd(moved, b.fdiv(distance, b.u2f(size)));
    }
    sources[source::coord] = coord.components() == axes ? moved : b.vec({moved, coord.channel(axes)});
    return b.copy(instr, sources);
}

// To the TMU, the four samples of a pixel are a square of texels in a texture that is twice as wide and as high.
std::optional<nir::Value> address_sample(nir::Builder& b, const nir::Instr& instr, nir::Values given) {
    if (!b.shader().interface.resources[instr.resource()].multisampled)
        return std::nullopt;
    const bool is_texture = instr.has(nir::trait::texture);
    std::vector<nir::Value> sources(given.begin(), given.end());
    nir::Value& coord = sources[is_texture ? nir::tex_source::coord : 1];
    const nir::Value sample = std::exchange(sources[is_texture ? nir::tex_source::lod : 2], {});
    nir::Value pixel = coord.channels(0, 2);
    if (is_texture && sources[nir::tex_source::texel_offset])
        pixel = b.iadd(pixel, std::exchange(sources[nir::tex_source::texel_offset], {}));
    const nir::Value corner = b.iand(b.vec({sample, b.ushr(sample, b.u32(1))}), b.u32(1));
    const nir::Value texel = b.iadd(b.ishl(pixel, b.u32(1)), corner);
    coord = coord.components() == 2 ? texel : b.vec({texel, coord.channel(2)});
    nir::Instr plain = instr;
    plain.op = is_texture ? nir::Op::tex_fetch : instr.op;
    return b.copy(plain, sources);
}

// Which source is a descriptor index that is not a constant.
std::optional<unsigned> find_varying_index(const nir::Code& code, const nir::Instr& instr, nir::Values sources) {
    for (unsigned i = 0; i < (instr.has(nir::trait::texture) ? 2U : 1U); ++i)
        if (sources[i] && !code.constant(sources[i]))
            return i;
    return std::nullopt;
}

// Builds a chain of ifs with one copy of the access for each descriptor. An index past the end takes the last.
std::optional<nir::Value> branch_on_index(nir::Builder& b, const nir::Instr& instr, nir::Values given) {
    const std::optional<unsigned> which = find_varying_index(b.shader(), instr, given);
    if (!which)
        return std::nullopt;
    std::vector<nir::Value> sources(given.begin(), given.end());
    const nir::Value index = sources[*which];
    const bool also_sampler = instr.has(nir::trait::texture) && instr.sampler() == instr.resource() && sources[1];
    const uint32_t count = b.shader().interface.resources[*which == 0 ? instr.resource() : instr.sampler()].array_size;
    const auto as_edge = [](const nir::Value& value) { return nir::Values(&value, value ? 1 : 0); };
    nir::Value result;
    for (uint32_t element = 0; element < std::max(count, 1U); ++element) {
        const bool is_last = element + 1 >= count;
        if (!is_last)
            b.begin_if(b.ieq(index, b.u32(element)));
        sources[*which] = sources[also_sampler ? 1 : *which] = b.u32(element);
        result = b.copy(instr, sources);
        if (instr.components == 0)
            result = {};
        if (!is_last)
            b.begin_else(as_edge(result));
    }
    for (uint32_t element = 1; element < count; ++element)
        if (const nir::Values phis = b.end_if(as_edge(result)); result)
            result = phis[0];
    return result;
}

bool has_varying_index(const nir::Shader& shader) {
    const auto& rows = shader.interface.resources;
    const auto is_indexed = [&](const nir::Instr& instr) {
        return descriptor_ops().has(instr.op) && find_varying_index(shader, instr, shader.sources(instr));
    };
    return !rows.empty() && std::any_of(shader.instrs.begin(), shader.instrs.end(), is_indexed);
}

} // namespace

const nir::OpSet& descriptor_ops() {
    using nir::Op;
    static const nir::OpSet ops = [] {
        nir::OpSet all = nir::ops_with(nir::trait::texture | nir::trait::image);
        all.add({Op::load_ubo, Op::load_ssbo, Op::store_ssbo, Op::ssbo_size, Op::ubo_size, Op::atomic_ssbo});
        return all;
    }();
    return ops;
}

void branch_on_descriptor_indices(nir::Shader& shader) {
    // It goes round twice if both a texture and its sampler are indexed.
    while (has_varying_index(shader)) {
        nir::lower_instructions(shader, descriptor_ops(), branch_on_index);
        nir::remove_dead_code(shader);
    }
}

void lower_textures(nir::Shader& shader, const qpu::Device& device) {
    using nir::Op;
    const auto& rows = shader.interface.resources;
    if (std::any_of(rows.begin(), rows.end(), [](const Resource& row) { return row.multisampled; }))
        nir::lower_instructions(shader, {Op::tex_fetch_sample, Op::image_load, Op::image_store, Op::image_atomic},
                                address_sample);
    const auto has_offset = [&](const nir::Instr& instr) {
        return instr.has(nir::trait::texture) && shader.source(instr, nir::tex_source::texel_offset);
    };
    if (!rows.empty() && std::any_of(shader.instrs.begin(), shader.instrs.end(), has_offset))
        nir::lower_instructions(shader,
                                {Op::tex, Op::tex_bias, Op::tex_lod, Op::tex_grad, Op::tex_gather, Op::tex_fetch},
                                [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                                    return shorten_offset(b, device, instr, sources);
                                });
    nir::OpSet ops{Op::tex_size, Op::tex_grad, Op::image_store};
    if (shader.stage() != Stage::Fragment)
        ops.add({Op::tex, Op::tex_bias});
    nir::lower_instructions(shader, ops, lower_access);
    // Gradients belong to the direction as it was given, so this comes after they are gone.
    if (std::any_of(rows.begin(), rows.end(), [](const Resource& row) { return row.dim == ImageDim::Cube; }))
        nir::lower_instructions(shader, nir::ops_with(nir::trait::sampler), normalise_direction);
}

} // namespace tepui::v3d
