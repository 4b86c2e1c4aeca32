// Texture lookups and storage images.
#include "mesa/import/walk.h"

namespace tepui::mesa {
namespace {

namespace tex_source = nir::tex_source;

Resource describe_image(ResourceKind kind, uint32_t unit, glsl_sampler_dim dim, bool arrayed) {
    Resource image{.kind = kind, .binding = unit, .arrayed = arrayed};
    image.multisampled = dim == GLSL_SAMPLER_DIM_MS || dim == GLSL_SAMPLER_DIM_SUBPASS_MS;
    switch (dim) {
    case GLSL_SAMPLER_DIM_1D: image.dim = ImageDim::D1; break;
    case GLSL_SAMPLER_DIM_3D: image.dim = ImageDim::D3; break;
    case GLSL_SAMPLER_DIM_CUBE: image.dim = ImageDim::Cube; break;
    case GLSL_SAMPLER_DIM_RECT: image.dim = ImageDim::Rect; break;
    case GLSL_SAMPLER_DIM_BUF: image.dim = ImageDim::Buffer; break;
    default: image.dim = ImageDim::D2; break;
    }
    return image;
}

unsigned size_components(const Resource& image) {
    return image.coordinates() - (image.dim == ImageDim::Cube ? 1 : 0);
}

Op lookup_of(nir_texop op, bool has_derivatives) {
    switch (op) {
    case nir_texop_tex: return has_derivatives ? Op::tex : Op::tex_lod;
    case nir_texop_txb: return has_derivatives ? Op::tex_bias : Op::tex_lod;
    case nir_texop_txl: return Op::tex_lod;
    case nir_texop_txd: return Op::tex_grad;
    case nir_texop_tg4: return Op::tex_gather;
    case nir_texop_txf: return Op::tex_fetch;
    case nir_texop_txf_ms: return Op::tex_fetch_sample;
    case nir_texop_lod: return Op::tex_query_lod;
    case nir_texop_txs: return Op::tex_size;
    case nir_texop_query_levels: return Op::tex_levels;
    case nir_texop_texture_samples: return Op::tex_samples;
    default: refuse("the texture operation {}", unsigned(op));
    }
}

unsigned position_of(nir_tex_src_type type) {
    switch (type) {
    // A handle goes to Importer::bind() as an index.
    case nir_tex_src_texture_handle:
    case nir_tex_src_texture_offset: return tex_source::index;
    case nir_tex_src_sampler_handle:
    case nir_tex_src_sampler_offset: return tex_source::sampler_index;
    case nir_tex_src_coord: return tex_source::coord;
    case nir_tex_src_projector: return tex_source::projector;
    case nir_tex_src_comparator: return tex_source::comparator;
    case nir_tex_src_bias:
    case nir_tex_src_lod:
    case nir_tex_src_ms_index: return tex_source::lod;
    case nir_tex_src_ddx: return tex_source::ddx;
    case nir_tex_src_ddy: return tex_source::ddy;
    case nir_tex_src_offset: return tex_source::texel_offset;
    case nir_tex_src_min_lod: refuse("a lookup with a least level of detail");
    case nir_tex_src_texture_deref:
    case nir_tex_src_sampler_deref: refuse("a texture that is still a variable");
    default: refuse("the texture source {}", unsigned(type));
    }
}

// The first `count` components, with zeros for those that are missing.
Value with_components(nir::Builder& b, Value value, unsigned count) {
    if (value.components() >= count)
        return value.channels(0, count);
    return nir::for_each_component(
        b, value.splat(count), [&](Value, unsigned i) { return i < value.components() ? value.channel(i) : b.u32(0); });
}

} // namespace

uint32_t Importer::Walk::end_of_sampler_array(uint32_t unit) const {
    nir_foreach_uniform_variable(variable, &source_) {
        const uint32_t count = glsl_type_get_sampler_count(variable->type);
        if (count > 1 && unit - variable->data.binding < count)
            return variable->data.binding + count;
    }
    return std::max<uint32_t>(BITSET_LAST_BIT(source_.info.textures_used), source_.info.num_textures);
}

nir::TexSources Importer::Walk::gather_sources(const nir_tex_instr& tex, Op op, const Resource& texture) {
    nir::TexSources sources;
    for (unsigned i = 0; i < tex.num_srcs; ++i) {
        // A multisampled texture has one level, and the sample takes the level's place.
        if (tex.src[i].src_type == nir_tex_src_lod && op == Op::tex_fetch_sample)
            continue;
        const nir_tex_src_type role = tex.src[i].src_type;
        if ((role == nir_tex_src_texture_handle || role == nir_tex_src_sampler_handle) &&
            !importer_.options().takes_handles)
            refuse("a bindless texture");
        Value& source = sources[position_of(role)];
        source = resize(value(*tex.src[i].src.ssa), base_type_of(nir_tex_instr_src_type(&tex, i)), 32);
    }
    Value &coord = sources[tex_source::coord], &offset = sources[tex_source::texel_offset];
    if (coord)
        coord = with_components(b, coord, texture.coordinates());
    if (offset)
        offset = with_components(b, offset, texture.axes());
    if (offset && shader_.constant(nir::reduce_components(b, Op::ior, offset)) == 0U)
        offset = {};

    const bool fetches = op == Op::tex_fetch || op == Op::tex_fetch_sample;
    if (offset && fetches)
        coord = b.iadd(coord, with_components(b, std::exchange(offset, {}), coord.components()));
    Value& lod = sources[tex_source::lod];
    if (!lod && (fetches || op == Op::tex_lod || op == Op::tex_size))
        lod = b.u32(0);
    if (op == Op::tex_gather && lod && shader_.constant(lod) != 0U)
        refuse("a gather with a level of detail");
    if (op == Op::tex_gather || op == Op::tex_levels || op == Op::tex_samples)
        lod = {};
    return sources;
}

void Importer::Walk::import_texture(const nir_tex_instr& tex) {
    if (tex.is_sparse)
        refuse("a sparse lookup");
    // No driver that tepui serves compresses its samples, so it is always right to say that they may differ.
    if (tex.op == nir_texop_samples_identical)
        return define(tex.def, b.constant(0, tex.def.bit_size));
    const Op op = lookup_of(tex.op, nir_shader_supports_implicit_lod(const_cast<nir_shader*>(&source_)));
    const bool is_query = nir::info(op).has(nir::trait::query), filters = nir::info(op).has(nir::trait::sampler);

    Resource wanted = describe_image(ResourceKind::Texture, tex.texture_index, tex.sampler_dim, tex.is_array);
    wanted.shadow = tex.is_shadow;
    wanted.texel_type = is_query ? BaseType::Float : base_type_of(tex.dest_type);
    nir::TexSources sources = gather_sources(tex, op, wanted);

    Value &index = sources[tex_source::index], &sampler_index = sources[tex_source::sampler_index];
    const bool is_combined = filters && tex.sampler_index == tex.texture_index && sampler_index == index;
    wanted.kind = is_combined ? ResourceKind::SampledImage : ResourceKind::Texture;
    const Binding texture = bind(wanted, index, index ? end_of_sampler_array(tex.texture_index) : 0);
    Binding sampler = texture;
    if (filters && !is_combined)
        sampler = bind({.kind = ResourceKind::Sampler, .binding = tex.sampler_index, .shadow = tex.is_shadow},
                       sampler_index, sampler_index ? end_of_sampler_array(tex.sampler_index) : 0);
    index = texture.index ? texture.index : b.u32(0);
    sampler_index = sampler.index ? sampler.index : b.u32(0);

    const bool compares = sources[tex_source::comparator] && op != Op::tex_gather;
    const bool is_scalar = compares && (tex.is_new_style_shadow || !importer_.options().keeps_vector_shadows);
    const unsigned components = op == Op::tex_size        ? size_components(wanted)
                                : op == Op::tex_query_lod ? 2
                                : is_query || is_scalar   ? 1
                                                          : 4;
    const uint8_t flags = (tex.texture_non_uniform || tex.sampler_non_uniform ? nir::flag::non_uniform : 0) |
                          (tex.def.bit_size == 16 && !is_query ? nir::flag::relaxed : 0);
    const auto look_up = [&] {
        return b.texture(op, components, sources, texture.resource, sampler.resource,
                         op == Op::tex_gather && !tex.is_shadow ? tex.component : 0, flags);
    };
    Value result;
    if (nir_tex_instr_has_explicit_tg4_offsets(const_cast<nir_tex_instr*>(&tex))) {
        // A gather's last component is the texel at its offset.
        Scalars texels;
        for (const auto& offset : tex.tg4_offsets) {
            sources[tex_source::texel_offset] = b.vec({b.u32(offset[0]), b.u32(offset[1])});
            texels.push_back(look_up().channel(3));
        }
        result = b.vec(texels);
    } else {
        result = look_up();
    }
    result = is_scalar ? result.splat(4) : with_components(b, result, tex.def.num_components);
    define(tex.def, resize(result, base_type_of(tex.dest_type), tex.def.bit_size));
}

bool Importer::Walk::import_image_access(const nir_intrinsic_instr& intrinsic) {
    Op op = Op::nop;
    nir_alu_type type = nir_type_uint;
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_bindless_image_load:
    case nir_intrinsic_image_load: op = Op::image_load, type = nir_intrinsic_dest_type(&intrinsic); break;
    case nir_intrinsic_bindless_image_store:
    case nir_intrinsic_image_store: op = Op::image_store, type = nir_intrinsic_src_type(&intrinsic); break;
    case nir_intrinsic_bindless_image_atomic:
    case nir_intrinsic_bindless_image_atomic_swap:
    case nir_intrinsic_image_atomic:
    case nir_intrinsic_image_atomic_swap: op = Op::image_atomic; break;
    case nir_intrinsic_bindless_image_size:
    case nir_intrinsic_image_size: op = Op::image_size; break;
    case nir_intrinsic_bindless_image_samples:
    case nir_intrinsic_image_samples: op = Op::image_samples; break;
    default: return false;
    }
    const std::string_view name = nir_intrinsic_infos[intrinsic.intrinsic].name;
    if (name.starts_with("bindless_") && !importer_.options().takes_handles)
        refuse("a bindless image");
    // Without this option the range base is not set, and may hold what the intrinsic had there before it was lowered.
    const uint32_t base = source_.options->lower_image_offset_to_range_base ? nir_intrinsic_range_base(&intrinsic) : 0;
    Resource wanted = describe_image(ResourceKind::StorageImage, base, nir_intrinsic_image_dim(&intrinsic),
                                     nir_intrinsic_image_array(&intrinsic));
    // Where there is a format, it decides the type, so that all accesses to one image share a row.
    const pipe_format format = nir_intrinsic_format(&intrinsic);
    wanted.format = format;
    wanted.texel_type = format == PIPE_FORMAT_NONE         ? base_type_of(type)
                        : util_format_is_pure_sint(format) ? BaseType::Int
                        : util_format_is_pure_uint(format) ? BaseType::Uint
                                                           : BaseType::Float;
    const auto integer = [&](unsigned source) { return resize(operand(intrinsic, source), BaseType::Int, 32); };
    const Binding image = bind(wanted, integer(0), source_.info.num_images);
    const Value index = image.index ? image.index : b.u32(0);
    const auto finish = [&](Value result) {
        result = with_components(b, result, intrinsic.def.num_components);
        define(intrinsic.def, resize(result, base_type_of(type), intrinsic.def.bit_size));
        return true;
    };

    const unsigned last = nir_intrinsic_infos[intrinsic.intrinsic].num_srcs - 1;
    if (op == Op::image_load || op == Op::image_store || op == Op::image_size) {
        const nir::Instr& level = shader_.def(shader_.scalar(operand(intrinsic, last)));
        if (!level.is_constant_or_undef() || level.constant_bits() != 0)
            refuse("an access to an image at a level of detail");
    }
    const uint8_t flags = access_flags(intrinsic, op);
    if (op == Op::image_size)
        return finish(b.image_size(size_components(wanted), 32, index, image.resource, flags));
    if (op == Op::image_samples)
        return finish(b.image_samples(index, image.resource, flags));

    const Value coord = with_components(b, integer(1), std::min(wanted.coordinates(), 3U));
    const Value sample = wanted.multisampled ? integer(2) : Value();
    if (op == Op::image_load)
        return finish(b.image_load(index, coord, sample, image.resource, flags));
    if (op == Op::image_atomic) {
        const nir::AtomicOp atomic = atomic_of(intrinsic);
        const Value compare = atomic == nir::AtomicOp::CompareExchange ? operand(intrinsic, 3) : Value();
        return finish(
            b.image_atomic(index, coord, sample, operand(intrinsic, last), compare, image.resource, atomic, flags));
    }
    const Value texel = with_components(b, resize(operand(intrinsic, 3), base_type_of(type), 32), 4);
    b.image_store(index, coord, sample, texel, image.resource, flags);
    return true;
}

} // namespace tepui::mesa
