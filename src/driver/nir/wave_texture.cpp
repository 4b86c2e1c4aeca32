// The interpreter's texture lookups and storage images.
#include "compiler/nir/form/evaluate.h"
#include "driver/nir/wave.h"

namespace tepui::driver::interpreter {
namespace {

// The runtime gathers from the base level, so the level that the lookup would read is made the base.
runtime::Texture from_level_of(const runtime::Lookup& lookup, runtime::Texture texture, runtime::Sampler sampler) {
    sampler.mip_filter = std::min(sampler.mip_filter, runtime::MipFilter::Nearest);
    texture.base_level += unsigned(runtime::query_lod(texture, sampler, lookup)[0]);
    return texture;
}

} // namespace

runtime::Lookup Wave::lookup_of(const nir::Instr& instr, unsigned lane) const {
    namespace slot = nir::tex_source;
    const Resource& resource = shader_.interface.resources[instr.resource()];
    const float divisor = source(slot::projector) ? real(source(slot::projector), lane) : 1;
    runtime::Lookup lookup;
    for (unsigned axis = 0; axis < resource.axes(); ++axis) {
        lookup.coord[axis] = real(source(slot::coord), lane, axis) / divisor;
        lookup.ddx[axis] = real(source(slot::ddx), lane, axis);
        lookup.ddy[axis] = real(source(slot::ddy), lane, axis);
        lookup.offset[axis] = int8_t(word(source(slot::texel_offset), lane, axis));
    }
    lookup.layer = real(source(slot::coord), lane, resource.axes());
    if (source(slot::comparator))
        lookup.reference = real(source(slot::comparator), lane) / divisor;
    if (instr.op == nir::Op::tex_bias || instr.op == nir::Op::tex_gather_bias)
        lookup.bias = real(source(slot::lod), lane);
    if (instr.op == nir::Op::tex_lod || instr.op == nir::Op::tex_gather)
        lookup.lod = real(source(slot::lod), lane);
    else if (instr.has(nir::trait::quad) && shader_.stage() != Stage::Fragment && instr.op != nir::Op::tex_query_lod)
        lookup.lod = 0;
    return lookup;
}

runtime::Texel Wave::texture_lane(const nir::Instr& instr, unsigned lane) {
    namespace slot = nir::tex_source;
    const Resource& resource = shader_.interface.resources[instr.resource()];
    const Descriptor& descriptor = state_->descriptor(instr.resource(), word(source(slot::index), lane));
    const runtime::Texture& texture = descriptor.texture;
    const uint32_t level = word(source(slot::lod), lane);
    switch (instr.op) {
    case nir::Op::tex_size: return texture.query_size(level);
    case nir::Op::tex_levels: return {texture.query_levels()};
    case nir::Op::tex_samples: return {texture.samples};
    case nir::Op::tex_fetch:
    case nir::Op::tex_fetch_sample: {
        runtime::Texel coordinates{};
        for (unsigned c = 0; c < 4; ++c)
            coordinates[c] = word(source(slot::coord), lane, c) + word(source(slot::texel_offset), lane, c);
        runtime::TexelIndex index = runtime::texel_index(texture, coordinates);
        (instr.op == nir::Op::tex_fetch ? index.level : index.sample) = int32_t(level);
        return runtime::fetch(launch_->memory, texture, index);
    }
    default: break;
    }

    runtime::Sampler sampler =
        resource.kind == ResourceKind::SampledImage
            ? descriptor.sampler
            : state_->descriptor(instr.sampler(), word(source(slot::sampler_index), lane)).sampler;
    if (source(slot::min_lod))
        sampler.min_lod = std::max(sampler.min_lod, std::min(real(source(slot::min_lod), lane), sampler.max_lod));
    runtime::Lookup lookup = lookup_of(instr, lane);
    if (instr.has(nir::trait::quad) && !lookup.lod) {
        const unsigned first = lane & ~3U;
        runtime::Lookup quad[4] = {lookup_of(instr, first), lookup_of(instr, first + 1), lookup_of(instr, first + 2)};
        runtime::set_quad_gradients(quad);
        lookup.ddx = quad[0].ddx;
        lookup.ddy = quad[0].ddy;
    }
    if (instr.op == nir::Op::tex_gather || instr.op == nir::Op::tex_gather_bias)
        return runtime::gather(launch_->memory, source(slot::lod) ? from_level_of(lookup, texture, sampler) : texture,
                               sampler, lookup, instr.channel());
    if (instr.op != nir::Op::tex_query_lod)
        return runtime::sample(launch_->memory, texture, sampler, lookup);
    const std::array<float, 2> lod = runtime::query_lod(texture, sampler, lookup);
    return {as_bits(lod[0]), as_bits(lod[1])};
}

void Wave::texture(const nir::Instr& instr) {
    const bool half =
        instr.bit_size == 16 && shader_.interface.resources[instr.resource()].texel_type == BaseType::Float;
    for_each_bit(active_, [&](unsigned lane) {
        const runtime::Texel texel = texture_lane(instr, lane);
        for (unsigned c = 0; c < instr.components; ++c)
            result(c)[lane] = half ? nir::float_to_bits(as_float(texel[c]), 16) : texel[c] & low_mask(instr.bit_size);
    });
}

uint64_t Wave::image_atomic(const nir::Instr& instr, unsigned lane, const runtime::Texture& texture,
                            const runtime::TexelIndex& index) {
    const std::optional<uint64_t> address = runtime::address_to_write(texture, index);
    if (address && texture.format.bytes() * 8 != instr.bit_size)
        fail(ErrorKind::Fault, "atomic operation on an image whose texels have {} bytes, not {}",
             texture.format.bytes(), instr.bit_size / 8);
    return address ? atomic(instr, lane, *address) : 0;
}

void Wave::image(const nir::Instr& instr) {
    for_each_bit(instr.has(nir::trait::writes) ? active_ & ~silenced_ : active_, [&](unsigned lane) {
        const auto words = [&](unsigned i) {
            const nir::Value value = i < instr.source_count ? source(i) : nir::Value();
            return runtime::Texel{word(value, lane, 0), word(value, lane, 1), word(value, lane, 2),
                                  word(value, lane, 3)};
        };
        const runtime::Texture& texture = state_->descriptor(instr.resource(), words(0)[0]).texture;
        runtime::TexelIndex index = runtime::texel_index(texture, words(1));
        const bool is_multisampled = shader_.interface.resources[instr.resource()].multisampled;
        (is_multisampled ? index.sample : index.level) = int32_t(words(2)[0]);
        if (instr.op == nir::Op::image_atomic) {
            result()[lane] = image_atomic(instr, lane, texture, index);
            return;
        }
        runtime::Texel texel{};
        if (instr.op == nir::Op::image_size)
            texel = texture.query_size(0);
        else if (instr.op == nir::Op::image_load)
            texel = runtime::fetch(launch_->memory, texture, index);
        else if (instr.op == nir::Op::image_samples)
            texel[0] = texture.samples;
        else
            runtime::image_store(launch_->memory, texture, index, words(3));
        for (unsigned c = 0; c < instr.components; ++c)
            result(c)[lane] = texel[c];
    });
}

} // namespace tepui::driver::interpreter
