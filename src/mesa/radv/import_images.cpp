// Texture lookups and storage images. RADV has put the descriptors in place, projected cube directions, rounded layers,
// and turned queries into arithmetic on descriptors.
#include "ac_shader_util.h"
#include "mesa/radv/importer.h"

namespace tepui::mesa {
namespace {

namespace tex_position = nir::tex_source;

static_assert(unsigned{ac_image_cube} == rdna::DimCube && unsigned{ac_image_2darraymsaa} == rdna::Dim2DMsaaArray);

// The map of a pixel's samples to its stored fragments, for an image that has no such map.
constexpr uint32_t identity_fragment_mask = 0x76543210;

// That map is an image of its own, with one sample.
rdna::ImageDim without_samples(rdna::ImageDim dim) {
    return dim == rdna::Dim2DMsaaArray ? rdna::Dim2DArray : dim == rdna::Dim2DMsaa ? rdna::Dim2D : dim;
}

nir::Op radv_lookup_of(const nir_tex_instr& tex) {
    switch (tex.op) {
    case nir_texop_tex: return nir::Op::tex;
    case nir_texop_txb: return nir::Op::tex_bias;
    case nir_texop_txl: return nir::Op::tex_lod;
    case nir_texop_txd: return nir::Op::tex_grad;
    case nir_texop_lod: return nir::Op::tex_query_lod;
    case nir_texop_txf:
    case nir_texop_fragment_mask_fetch_amd: return nir::Op::tex_fetch;
    case nir_texop_txf_ms:
    case nir_texop_fragment_fetch_amd: return nir::Op::tex_fetch_sample;
    case nir_texop_tg4:
        if (nir_tex_instr_src_index(&tex, nir_tex_src_bias) >= 0)
            return nir::Op::tex_bias;
        return tex.is_gather_implicit_lod && nir_tex_instr_src_index(&tex, nir_tex_src_lod) < 0 ? nir::Op::tex
                                                                                                : nir::Op::tex_gather;
    default: fail(ErrorKind::Unsupported, "tepui does not take the texture operation {} from RADV", unsigned(tex.op));
    }
}

} // namespace

nir::Value RadvImporter::resized(Value given, nir_alu_type type, unsigned bit_size) {
    const nir_alu_type base = nir_alu_type_get_base_type(type);
    const nir::Op op = base == nir_type_float ? nir::Op::f2f : base == nir_type_int ? nir::Op::i2i : nir::Op::u2u;
    return b.bit_size(given) == bit_size ? given : b.convert(op, given, bit_size);
}

// The texture unit saturates an integer that it narrows. A 64-bit texel has only red, and then its alpha.
void RadvImporter::define_texel(const nir_def& def, Value texel, nir_alu_type type, bool is_sparse) {
    std::vector<Value> parts;
    for (unsigned i = 0; i + (is_sparse ? 1 : 0) < def.num_components; ++i) {
        Value part = texel.channel(std::min(i, texel.components() - 1));
        if (def.bit_size == 64) {
            part = i % 3 != 0 ? b.constant(0, 64) : b.pack_64(texel.channel(i & 2), texel.channel(i | 1));
        } else if (def.bit_size == 16 && nir_alu_type_get_base_type(type) == nir_type_uint) {
            part = b.umin(part, b.u32(UINT16_MAX));
        } else if (def.bit_size == 16 && nir_alu_type_get_base_type(type) == nir_type_int) {
            part = b.imax(part, b.u32(uint32_t(INT16_MIN)));
            part = b.imin(part, b.u32(INT16_MAX));
        }
        parts.push_back(resized(part, type, def.bit_size));
    }
    if (is_sparse)
        parts.push_back(b.u2u(b.texel_residency(texel.channel(0)), def.bit_size));
    define(def, parts);
}

nir::TexSources RadvImporter::texture_sources(const nir_tex_instr& tex) {
    nir::TexSources sources;
    for (unsigned i = 0; i < tex.num_srcs; ++i) {
        const nir_src& given = tex.src[i].src;
        const auto wide = [&] {
            return given.ssa->bit_size == 32 ? value(given)
                                             : resized(value(given), nir_tex_instr_src_type(&tex, i), 32);
        };
        switch (tex.src[i].src_type) {
        case nir_tex_src_texture_handle: sources[tex_position::index] = descriptor_of(*given.ssa); break;
        case nir_tex_src_sampler_handle: sources[tex_position::sampler_index] = descriptor_of(*given.ssa); break;
        // The back end's own two are the coordinate and the offset of a lookup that only some of a quad may reach.
        case nir_tex_src_backend1:
        case nir_tex_src_coord: sources[tex_position::coord] = wide(); break;
        case nir_tex_src_backend2:
        case nir_tex_src_offset: sources[tex_position::texel_offset] = rdna::pack_texel_offset(b, wide()); break;
        case nir_tex_src_comparator: sources[tex_position::comparator] = tex.is_shadow ? wide() : Value(); break;
        case nir_tex_src_ddx: sources[tex_position::ddx] = wide(); break;
        case nir_tex_src_ddy: sources[tex_position::ddy] = wide(); break;
        case nir_tex_src_min_lod: sources[tex_position::min_lod] = wide(); break;
        // A multisampled texture has one level, and the sample takes the level's place.
        case nir_tex_src_lod:
            if (nir_tex_instr_src_index(&tex, nir_tex_src_ms_index) >= 0)
                break;
            [[fallthrough]];
        case nir_tex_src_ms_index:
        case nir_tex_src_bias: sources[tex_position::lod] = wide(); break;
        // The descriptors have taken these into account.
        case nir_tex_src_texture_offset:
        case nir_tex_src_sampler_offset:
        case nir_tex_src_plane: break;
        default:
            fail(ErrorKind::Unsupported, "tepui does not take the texture source {} from RADV",
                 unsigned(tex.src[i].src_type));
        }
    }
    return sources;
}

bool RadvImporter::import_texture(const nir_tex_instr& tex) {
    if (tex.op == nir_texop_samples_identical)
        return false;
    const nir::Op op = radv_lookup_of(tex);
    const bool fetches_mask = tex.op == nir_texop_fragment_mask_fetch_amd, gathers = tex.op == nir_texop_tg4;
    nir::TexSources sources = texture_sources(tex);
    if (!nir::info(op).has(nir::trait::sampler))
        sources[tex_position::sampler_index] = {};
    uint32_t kind = rdna::buffer_kind;
    if (tex.sampler_dim != GLSL_SAMPLER_DIM_BUF) {
        const auto dim = rdna::ImageDim(ac_get_sampler_dim(request_.options.gfx_level, tex.sampler_dim, tex.is_array));
        kind = rdna::image_kind(fetches_mask ? without_samples(dim) : dim);
    }
    const std::pair<bool, rdna::ImageFlag> flags[] = {
        {tex.sampler_dim == GLSL_SAMPLER_DIM_RECT, rdna::ImageUnnormalized},
        {tex.is_sparse, rdna::ImageSparse},
        {gathers, rdna::ImageGathers}};
    for (const auto& [holds, flag] : flags)
        kind |= holds ? uint32_t{flag} : 0;
    const unsigned components = sources[tex_position::comparator] && !gathers ? 1 : 4;
    Value texel =
        b.texture(op, components, sources, kind, 0, gathers && !tex.is_shadow ? tex.component : 0, nir::flag::bindless);
    if (fetches_mask) {
        const Value has_mask = b.ine(b.unpack_64_high(sources[tex_position::index].channel(0)), b.u32(0));
        texel = b.bcsel(has_mask, texel.channel(0), b.u32(identity_fragment_mask));
    }
    define_texel(tex.def, texel, tex.dest_type, tex.is_sparse);
    return true;
}

bool RadvImporter::import_image_access(const Intrinsic& intrinsic) {
    const nir_intrinsic_op given = intrinsic.intrinsic;
    const bool is_sparse = given == nir_intrinsic_bindless_image_sparse_load;
    const bool fetches_mask = given == nir_intrinsic_bindless_image_fragment_mask_load_amd;
    const bool swaps = given == nir_intrinsic_bindless_image_atomic_swap;
    const nir::Op op = given == nir_intrinsic_bindless_image_load || is_sparse || fetches_mask ? nir::Op::image_load
                       : given == nir_intrinsic_bindless_image_store                           ? nir::Op::image_store
                       : given == nir_intrinsic_bindless_image_atomic || swaps                 ? nir::Op::image_atomic
                                                                                               : nir::Op::nop;
    if (op == nir::Op::nop)
        return false;
    const auto integer = [&](unsigned source) { return resized(operand(intrinsic, source), nir_type_uint, 32); };
    const Value descriptor = descriptor_of(*intrinsic.src[0].ssa);
    Value coordinate = resized(operand(intrinsic, 1), nir_type_int, 32), sample_or_level;
    uint32_t kind = is_sparse ? uint32_t{rdna::ImageSparse} : 0;
    unsigned axes = 1;
    if (const glsl_sampler_dim shape = nir_intrinsic_image_dim(&intrinsic); shape == GLSL_SAMPLER_DIM_BUF) {
        kind |= rdna::buffer_kind;
    } else {
        const auto dim =
            rdna::ImageDim(ac_get_image_dim(request_.options.gfx_level, shape, nir_intrinsic_image_array(&intrinsic)));
        axes = rdna::image_address({.op = rdna::Op::image_load, .dim = without_samples(dim)}).coordinates;
        kind |= rdna::image_kind(fetches_mask ? without_samples(dim) : dim);
        const unsigned level = op == nir::Op::image_store ? 4 : 3;
        if (dim != without_samples(dim)) {
            sample_or_level = fetches_mask ? Value() : integer(2);
        } else if (op != nir::Op::image_atomic && shader().constant(integer(level)).value_or(1) != 0 &&
                   !nir_src_is_undef(intrinsic.src[level])) {
            sample_or_level = integer(level);
            kind |= rdna::ImageHasLevel;
        }
    }
    coordinate = coordinate.channels(0, std::min(axes, coordinate.components()));
    const uint8_t flags = nir::flag::bindless | access_flags(intrinsic, op);
    if (op == nir::Op::image_load) {
        const Value texel = b.image_load(descriptor, coordinate, sample_or_level, kind, flags);
        define_texel(intrinsic.def, texel, fetches_mask ? nir_type_uint : nir_intrinsic_dest_type(&intrinsic),
                     is_sparse);
    } else if (op == nir::Op::image_store) {
        const Value data = operand(intrinsic, 3);
        const Value words = b.bit_size(data) == 64 ? b.vec(reinterpret(std::array{data.channel(0)}, 32))
                                                   : resized(data, nir_intrinsic_src_type(&intrinsic), 32);
        b.image_store(descriptor, coordinate, sample_or_level, words, kind, flags);
    } else {
        const Value data = operand(intrinsic, swaps ? 4 : 3), compared = swaps ? operand(intrinsic, 3) : Value();
        define(intrinsic.def,
               b.intrinsic(op, 1, intrinsic.def.bit_size, {descriptor, coordinate, sample_or_level, data, compared},
                           {kind, 0, uint32_t(atomic_of(intrinsic))}, flags));
    }
    return true;
}

} // namespace tepui::mesa
