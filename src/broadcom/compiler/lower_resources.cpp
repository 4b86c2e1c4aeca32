// Textures, images and arrays of descriptors. The TMU takes its descriptors from the uniform stream, knows no
// gradients and answers no queries, and an image store must bring its texel already packed.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/lower.h"
#include "broadcom/compiler/lower_texels.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::v3d {
namespace {

// The level is absent for level 0.
nir::Value size_of(nir::Builder& b, uint32_t row, uint16_t element, unsigned components, nir::Value level) {
    const Resource& resource = b.shader().interface.resources[row];
    const unsigned axes = resource.dim == ImageDim::Cube ? 2 : resource.axes();
    std::array<nir::Value, 4> size;
    for (unsigned i = 0; i < components; ++i) {
        size[i] = load_stream_word(b, {UniformKind::TextureSize, uint16_t(row), i < axes ? i : 3, element});
        if (i < axes && level && b.shader().constant(level) != 0)
            size[i] = b.umax(b.ushr(size[i], level), b.u32(1));
    }
    return b.vec(nir::Values(size.data(), components));
}

// How a cube's face coordinates, from 0 to 1, change as the direction changes by `change`.
nir::Value face_gradient(nir::Builder& b, nir::Value direction, nir::Value change) {
    const nir::Value size = b.fabs(direction);
    const nir::Value z_leads = b.fge(size.channel(2), b.fmax(size.channel(0), size.channel(1)));
    const nir::Value y_leads = b.fge(size.channel(1), size.channel(0));
    const auto major_last = [&](nir::Value v) {
        const nir::Value x = v.channel(0), y = v.channel(1), z = v.channel(2);
        return b.bcsel(z_leads, v, b.bcsel(y_leads, b.vec({x, z, y}), b.vec({y, z, x})));
    };
    const nir::Value at = major_last(direction), by = major_last(change);
    const nir::Value inverse = b.frcp(at.channel(2));
    const nir::Value on_face = b.fsub(by.channels(0, 2), b.fmul(at.channels(0, 2), b.fmul(by.channel(2), inverse)));
    return b.fmul(on_face, b.fmul(inverse, b.f32(0.5F)));
}

nir::Value level_from_gradients(nir::Builder& b, uint32_t row, uint16_t element, const nir::TexSources& sources) {
    const ImageDim dim = b.shader().interface.resources[row].dim;
    const auto squared_length = [&](nir::Value gradient) {
        if (dim == ImageDim::Cube)
            gradient = face_gradient(b, sources[nir::tex_source::coord].channels(0, 3), gradient);
        if (dim != ImageDim::Rect)
            gradient = b.fmul(gradient, b.u2f(size_of(b, row, element, gradient.components(), {})));
        return b.fdot(gradient, gradient);
    };
    const nir::Value longest =
        b.fmax(squared_length(sources[nir::tex_source::ddx]), squared_length(sources[nir::tex_source::ddy]));
    return b.fmul(b.flog2(longest), b.f32(0.5F));
}

uint16_t element_of(const nir::Builder& b, nir::Value index) {
    return index ? uint16_t(b.shader().constant(index).value()) : 0;
}

std::optional<nir::Value> lower_texture(nir::Builder& b, const nir::Instr& instr, nir::Values given) {
    using nir::Op;
    namespace source = nir::tex_source;
    nir::TexSources sources;
    std::copy(given.begin(), given.end(), sources.begin());
    const auto row = uint16_t(instr.resource());
    const uint16_t element = element_of(b, sources[source::index]);
    switch (instr.op) {
    case Op::tex_size: return size_of(b, row, element, instr.components, sources[source::lod]);
    case Op::tex_levels: return load_stream_word(b, {UniformKind::TextureLevels, row, 0, element});
    case Op::tex_samples: return load_stream_word(b, {UniformKind::TextureSamples, row, 0, element});
    case Op::tex_grad:
        sources[source::lod] = level_from_gradients(b, row, element, sources);
        sources[source::ddx] = sources[source::ddy] = {};
        break;
    default:
        if (b.shader().stage() == Stage::Fragment)
            return std::nullopt;
        if (!sources[source::lod])
            sources[source::lod] = b.f32(0);
    }
    return b.texture(Op::tex_lod, instr.components, sources, row, instr.sampler(), 0, uint8_t(instr.flags));
}

std::optional<nir::Value> lower_access(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
    if (instr.has(nir::trait::texture))
        return lower_texture(b, instr, sources);
    const uint16_t element = element_of(b, sources[0]);
    if (instr.op == nir::Op::ssbo_size)
        return load_stream_word(b, {UniformKind::BufferSize, uint16_t(instr.resource()), 0, element});
    if (instr.op == nir::Op::image_size)
        return size_of(b, instr.resource(), element, instr.components, {});
    store_packed_texel(b, instr, sources, element);
    return nir::Value();
}

// The TMU's offsets have four bits. Where the size of a texel is known, the coordinate takes the rest.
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
        const nir::Value size = size_of(b, instr.resource(), element_of(b, sources[source::index]), axes, {});
        moved = b.fadd(moved, b.fdiv(b.i2f(texels), b.u2f(size)));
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

const nir::OpSet& descriptor_ops() {
    using nir::Op;
    static const nir::OpSet ops{Op::load_ubo,      Op::load_ssbo,  Op::store_ssbo,  Op::ssbo_size,
                                Op::atomic_ssbo,   Op::image_load, Op::image_store, Op::image_atomic,
                                Op::image_size,    Op::tex,        Op::tex_bias,    Op::tex_lod,
                                Op::tex_grad,      Op::tex_gather, Op::tex_fetch,   Op::tex_fetch_sample,
                                Op::tex_query_lod, Op::tex_size,   Op::tex_levels,  Op::tex_samples};
    return ops;
}

// Which source is a descriptor index that is not a constant.
std::optional<unsigned> find_varying_index(const nir::Code& code, const nir::Instr& instr, nir::Values sources) {
    for (unsigned i = 0; i < (instr.has(nir::trait::texture) ? 2U : 1U); ++i)
        if (sources[i] && !code.constant(sources[i]))
            return i;
    return std::nullopt;
}

// A branch for each descriptor. An index past the end takes the last.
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

void lower_resources(nir::Shader& shader, const qpu::Device& device) {
    using nir::Op;
    // Twice if both a texture and its sampler are indexed.
    while (has_varying_index(shader)) {
        nir::lower_instructions(shader, descriptor_ops(), branch_on_index);
        nir::remove_dead_code(shader);
    }
    nir::lower_projectors(shader);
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
    nir::OpSet ops{Op::tex_size,  Op::tex_levels, Op::tex_samples, Op::tex_grad,
                   Op::ssbo_size, Op::image_size, Op::image_store};
    if (shader.stage() != Stage::Fragment)
        ops.add({Op::tex, Op::tex_bias});
    nir::lower_instructions(shader, ops, lower_access);
}

} // namespace tepui::v3d
