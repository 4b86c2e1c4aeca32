// Texture lookups, storage images and input attachments. An image is a handle, known while reading, to a resource.
#include <utility>

#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

namespace source = nir::tex_source;

bool is_sparse(uint32_t opcode) {
    return opcode >= SpvOpImageSparseSampleImplicitLod && opcode <= SpvOpImageSparseRead;
}

} // namespace

bool Reader::read_image() {
    switch (opcode()) {
    case SpvOpSampledImage: read_sampled_image(); break;
    case SpvOpImage: set_handle(image_at(3)); break;
    case SpvOpImageSparseSampleImplicitLod:
    case SpvOpImageSparseSampleExplicitLod:
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleExplicitLod: read_sample(false, false, false); break;
    case SpvOpImageSparseSampleDrefImplicitLod:
    case SpvOpImageSparseSampleDrefExplicitLod:
    case SpvOpImageSampleDrefImplicitLod:
    case SpvOpImageSampleDrefExplicitLod: read_sample(false, true, false); break;
    case SpvOpImageSampleProjImplicitLod:
    case SpvOpImageSampleProjExplicitLod: read_sample(true, false, false); break;
    case SpvOpImageSampleProjDrefImplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod: read_sample(true, true, false); break;
    case SpvOpImageSparseGather:
    case SpvOpImageGather: read_sample(false, false, true); break;
    case SpvOpImageSparseDrefGather:
    case SpvOpImageDrefGather: read_sample(false, true, true); break;
    case SpvOpImageSparseFetch:
    case SpvOpImageSparseRead:
    case SpvOpFragmentFetchAMD:
    case SpvOpImageFetch:
    case SpvOpImageRead: read_fetch(); break;
    case SpvOpImageSparseTexelsResident: set_number(b.ieq(number32(3), b.u32(0))); break;
    // No image is compressed, so each sample is the fragment of its own number.
    case SpvOpFragmentMaskFetchAMD: set_number(b.u32(0x76543210)); break;
    case SpvOpImageWrite: read_image_write(); break;
    case SpvOpImageTexelPointer: read_texel_pointer(); break;
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
    case SpvOpImageQueryLod:
    case SpvOpImageQueryLevels:
    case SpvOpImageQuerySamples: read_image_query(); break;
    default: return false;
    }
    return true;
}

Handle Reader::handle_at(uint32_t operand) {
    if (!type_of(operand).is_handle())
        wrong_id(operand, "an image or a sampler");
    Handle handle = handles_[value_id(operand).value.index()];
    if ((id_at(operand).flags & nir::flag::non_uniform) != 0)
        handle.qualifiers |= qualifier::non_uniform;
    return handle;
}

Handle Reader::image_at(uint32_t operand) {
    const Handle handle = handle_at(operand);
    if (handle.image == none)
        wrong_id(operand, "an image");
    return handle;
}

Value Reader::add_handle(const Handle& handle) {
    spend(1);
    handles_.push_back(handle);
    return Value(nir::InstrId(handles_.size() - 1));
}

void Reader::set_handle(const Handle& handle) {
    require(result_type().is_handle(), "the result type is not an image");
    set_result(std::array{add_handle(handle)});
}

void Reader::read_sampled_image() {
    Handle handle = image_at(3);
    const Handle sampler = handle_at(4);
    handle.sampler = sampler.sampler;
    handle.sampler_index = sampler.sampler_index;
    handle.qualifiers |= sampler.qualifiers;
    set_handle(handle);
}

ImageOperands Reader::read_image_operands(uint32_t operand, const Resource& image) {
    ImageOperands operands;
    const uint32_t mask = operand < count_ ? word(operand++) : 0;
    if ((mask & SpvImageOperandsBiasMask) != 0)
        operands.bias = number32(operand++);
    if ((mask & SpvImageOperandsLodMask) != 0)
        operands.lod = number32(operand++);
    if ((mask & SpvImageOperandsGradMask) != 0) {
        operands.ddx = number32(operand++, image.axes());
        operands.ddy = number32(operand++, image.axes());
    }
    for (const uint32_t bit : {SpvImageOperandsConstOffsetMask, SpvImageOperandsOffsetMask})
        if ((mask & bit) != 0)
            operands.offset = number32(operand++, image.axes());
    if ((mask & SpvImageOperandsConstOffsetsMask) != 0)
        read_gather_offsets(operand++, operands);
    if ((mask & SpvImageOperandsSampleMask) != 0)
        operands.sample = number32(operand++);
    if ((mask & SpvImageOperandsMinLodMask) != 0) {
        need(ShaderFeature::MinLod);
        operands.min_lod = number32(operand++);
    }
    constexpr uint32_t coherent = SpvImageOperandsMakeTexelAvailableMask | SpvImageOperandsMakeTexelVisibleMask |
                                  SpvImageOperandsNonPrivateTexelMask | SpvImageOperandsVolatileTexelMask;
    operands.qualifiers = (mask & coherent) != 0 ? qualifier::coherent : 0;
    if ((mask & SpvImageOperandsOffsetsMask) != 0)
        read_gather_offsets(count_ - 1, operands);
    if (mask >= 2 * SpvImageOperandsOffsetsMask)
        unsupported("the image operands after Offsets are not supported");
    require(!operands.offset || image.dim != ImageDim::Cube, "a cube lookup has an offset");
    if (operands.offset && shader_.constant(reduce_components(b, Op::ior, operands.offset)) == 0)
        operands.offset = {};
    return operands;
}

void Reader::read_gather_offsets(uint32_t operand, ImageOperands& operands) {
    const Type& array = type_of(operand);
    require(array.kind == TypeKind::Array && array.length == 4 && array.parts == 4 && array.components == 2 &&
                array.bit_size != 1,
            "the gather's offsets are not four pairs");
    for (unsigned i = 0; i < 4; ++i)
        operands.gather_offsets[i] = to_32_bits(parts_of(value_id(operand))[i], BaseType::Int);
}

void Reader::read_sample(bool projective, bool compares, bool gathers) {
    const Handle handle = image_at(3);
    Resource& image = interface_.resources[handle.image];
    require(handle.sampler != none && image.kind != ResourceKind::StorageImage && !image.multisampled &&
                image.dim != ImageDim::Buffer,
            "the image cannot be sampled");
    require(!projective || (!image.arrayed && image.dim != ImageDim::Cube), "this image has no projective lookup");
    require(!gathers || image.axes() == 2 || image.dim == ImageDim::Cube, "this image has no gather");
    image.shadow |= compares;
    interface_.resources[handle.sampler].shadow |= compares;

    nir::TexSources sources;
    const unsigned coordinates = image.coordinates();
    const Value coordinate = number32(4, coordinates + (projective ? 1 : 0));
    sources[source::coord] = coordinate.channels(0, coordinates);
    if (projective)
        sources[source::projector] = coordinate.channel(coordinates);
    if (compares)
        sources[source::comparator] = number32(5);
    const ImageOperands operands = read_image_operands(compares || gathers ? 6 : 5, image);
    sources[source::texel_offset] = operands.offset;

    if (gathers)
        return read_gather(sources, handle, operands, compares ? 0 : uint32_t(constant_at(5)) & 3);
    Op op = operands.bias ? Op::tex_bias : Op::tex;
    sources[source::lod] = operands.bias;
    sources[source::min_lod] = operands.min_lod;
    if (operands.ddx) {
        op = Op::tex_grad;
        sources[source::lod] = {};
        sources[source::ddx] = operands.ddx;
        sources[source::ddy] = operands.ddy;
    } else if (operands.lod || !has_derivatives()) {
        op = Op::tex_lod;
        sources[source::lod] = operands.lod ? operands.lod : b.f32(0);
        if (const Value least = std::exchange(sources[source::min_lod], {}))
            sources[source::lod] = b.fmax(sources[source::lod], least);
    } else if (entry_.stage == Stage::Compute) {
        op = Op::tex_grad;
        add_gradients(sources, image.axes());
    }
    const Value texel = sample(op, compares ? 1 : 4, sources, handle);
    set_texel(texel);
    if (compares && (decorations_of(id_at(2)).qualifiers & qualifier::vector_shadow) != 0)
        note_depth_mode(handle, texel);
}

void Reader::read_gather(nir::TexSources sources, const Handle& handle, const ImageOperands& operands,
                         uint32_t channel) {
    // With AMD's capability, a gather that names no level finds one as other lookups do.
    const bool is_implicit = !operands.lod && entry_.stage == Stage::Fragment &&
                             (operands.bias || declared_features_.has(ShaderFeature::GatherLevels));
    const Op op = is_implicit ? Op::tex_gather_bias : Op::tex_gather;
    sources[source::lod] = !is_implicit ? operands.lod : operands.bias ? operands.bias : b.f32(0);
    if (sources[source::lod])
        need(ShaderFeature::GatherLevels);
    if (!operands.gather_offsets[0])
        return set_texel(sample(op, 4, sources, handle, channel));
    Columns texels; // a gather's last component is the texel at its offset
    for (unsigned i = 0; i < 4; ++i) {
        sources[source::texel_offset] = operands.gather_offsets[i];
        texels[i] = sample(op, 4, sources, handle, channel).channel(3);
    }
    set_texel(b.vec(texels));
}

Value Reader::sample(Op op, unsigned components, nir::TexSources sources, const Handle& handle, uint32_t channel) {
    // Fetches and size queries need no sampler, and name the image in its place.
    const bool filters = nir::info(op).has(nir::trait::sampler);
    sources[source::index] = handle.image_index;
    sources[source::sampler_index] = filters ? handle.sampler_index : handle.image_index;
    const bool is_query = nir::info(op).has(nir::trait::query);
    const uint8_t flags = access_flags(handle.qualifiers & qualifier::non_uniform) |
                          (is_query || is_sparse(opcode()) ? 0 : b.alu_flags & nir::flag::relaxed);
    return b.texture(op, components, sources, handle.image, filters ? handle.sampler : handle.image, channel, flags);
}

// Prepares the vector that the OpCompositeConstruct after a shadow2D() stands for.
void Reader::note_depth_mode(const Handle& handle, Value comparison) {
    const Value mode = b.load_depth_mode(handle.image), zero = b.f32(0), one = b.f32(1);
    const auto is = [&](DepthMode wanted) { return b.ieq(mode, b.u32(uint32_t(wanted))); };
    const Value is_alpha = is(DepthMode::Alpha), is_red = is(DepthMode::Red);
    const Value red = b.bcsel(is_alpha, zero, comparison);
    const Value green_and_blue = b.bcsel(is_red, zero, red);
    const Value alpha = b.bcsel(b.ior(is_alpha, is(DepthMode::Intensity)), comparison, one);
    vector_shadow_id_ = word(2);
    vector_shadow_ = b.vec({red, green_and_blue, green_and_blue, alpha});
}

// The source of a storage image's access that has either.
Value Reader::sample_or_level(const Resource& image, const ImageOperands& operands) {
    require(image.multisampled == bool(operands.sample), "only a multisampled image takes a sample, and it needs one");
    if (image.multisampled) {
        need(ShaderFeature::MultisampledImages);
        return operands.sample;
    }
    if (!operands.lod || image.dim == ImageDim::Buffer || shader_.constant(operands.lod) == 0)
        return {};
    need(ShaderFeature::ImageLevels);
    return operands.lod;
}

void Reader::read_fetch() {
    const Handle handle = image_at(3);
    const Resource& image = interface_.resources[handle.image];
    const ImageOperands operands =
        opcode() == SpvOpFragmentFetchAMD ? ImageOperands{.sample = number32(5)} : read_image_operands(5, image);
    if (image.kind == ResourceKind::StorageImage) {
        const Value coordinate = number32(4, std::min(image.coordinates(), 3U));
        return set_texel(b.image_load(handle.image_index, coordinate, sample_or_level(image, operands), handle.image,
                                      access_flags(handle.qualifiers | operands.qualifiers)));
    }
    require(image.multisampled == bool(operands.sample), "only a multisampled image takes a sample, and it needs one");
    require(image.dim != ImageDim::Cube, "a cube's texels cannot be fetched");
    nir::TexSources sources;
    sources[source::coord] = number32(4, image.coordinates());
    if (image.kind == ResourceKind::InputAttachment) {
        require_stage(Stage::Fragment);
        sources[source::coord] = add_texel_offset(sources[source::coord], b.f2i(b.load_frag_coord().channels(0, 2)));
    }
    if (operands.offset)
        sources[source::coord] = add_texel_offset(sources[source::coord], operands.offset);
    sources[source::lod] = operands.sample ? operands.sample : operands.lod ? operands.lod : b.u32(0);
    set_texel(sample(operands.sample ? Op::tex_fetch_sample : Op::tex_fetch, 4, sources, handle));
}

Value Reader::add_texel_offset(Value coordinate, Value offset) {
    return for_each_component(b, coordinate, [&](Value axis, unsigned i) {
        return i < offset.components() ? b.iadd(axis, offset.channel(i)) : axis;
    });
}

void Reader::read_image_write() {
    const Handle handle = image_at(1);
    const Resource& image = interface_.resources[handle.image];
    require(image.kind == ResourceKind::StorageImage, "only a storage image can be written");
    const Value coordinate = number32(2, std::min(image.coordinates(), 3U));
    const Value given =
        type_of(3).bit_size == 64 ? repack(number(3).channel(0), 32) : number32(3, number(3).components());
    const Value texel = for_each_component(
        b, given.splat(4), [&](Value, unsigned i) { return i < given.components() ? given.channel(i) : b.u32(0); });
    const ImageOperands operands = read_image_operands(4, image);
    const Value sample = sample_or_level(image, operands);
    b.image_store(handle.image_index, coordinate, sample, texel, handle.image,
                  write_flags(handle.qualifiers | operands.qualifiers));
}

void Reader::read_texel_pointer() {
    const Pointer variable = pointer_at(3);
    require(types_[variable.type].kind == TypeKind::Image, "the operand does not point to an image");
    const Handle handle = handles_[load_part(variable).index()];
    require(handle.image != none && interface_.resources[handle.image].kind == ResourceKind::StorageImage &&
                result_type().kind == TypeKind::Pointer,
            "only a storage image has texel pointers");
    const Resource& image = interface_.resources[handle.image];
    Pointer pointer{Space::Texel};
    pointer.qualifiers = handle.qualifiers;
    pointer.type = result_type().element;
    require(types_[pointer.type].kind == TypeKind::Number && types_[pointer.type].components == 1,
            "a texel pointer must point to a scalar");
    pointer.slot = handle.image;
    pointer.element.dynamic = handle.image_index;
    pointer.dynamic_offset = number32(4, std::min(image.coordinates(), 3U));
    pointer.outer = sample_or_level(image, {.sample = image.multisampled ? number32(5) : Value()});
    set_pointer(2, type_row(1), pointer);
}

void Reader::read_image_query() {
    const Handle handle = image_at(3);
    const Resource& image = interface_.resources[handle.image];
    const unsigned size_components = image.coordinates() - (image.dim == ImageDim::Cube ? 1 : 0);
    const bool wants_size = opcode() == SpvOpImageQuerySize || opcode() == SpvOpImageQuerySizeLod;
    const auto set_size = [&](Value size) {
        require(number_result_type().components <= size.components(), "the result type does not fit the image");
        set_number(to_result_size(size.channels(0, result_type().components)));
    };
    nir::TexSources sources;
    if (image.kind == ResourceKind::StorageImage) {
        const uint8_t flags = access_flags(handle.qualifiers & qualifier::non_uniform);
        require(wants_size || opcode() == SpvOpImageQuerySamples, "a storage image has no levels to ask about");
        if (!wants_size)
            need(ShaderFeature::MultisampledImages);
        set_size(wants_size ? b.image_size(size_components, 32, handle.image_index, handle.image, flags)
                            : b.image_samples(handle.image_index, handle.image, flags));
    } else if (wants_size) {
        sources[source::lod] = opcode() == SpvOpImageQuerySizeLod ? number32(4) : b.u32(0);
        set_size(sample(Op::tex_size, size_components, sources, handle));
    } else if (opcode() == SpvOpImageQueryLod) {
        require_derivatives();
        require(handle.sampler != none, "the image has no sampler");
        const Value axes = number32(4, image.axes());
        sources[source::coord] = image.arrayed ? b.vec({axes, b.u32(0)}) : axes;
        set_texel(sample(Op::tex_query_lod, 2, sources, handle));
    } else {
        set_size(sample(opcode() == SpvOpImageQueryLevels ? Op::tex_levels : Op::tex_samples, 1, sources, handle));
    }
}

// Gives 32-bit channels the size and the number that the shader asks for.
Value Reader::fit_texel(Value texel, const Type& type) {
    require(type.kind == TypeKind::Number && type.components <= texel.components() && type.bit_size != 1,
            "the result type does not fit the image");
    // A 64-bit texel has only red, which came as two words.
    if (type.bit_size == 64 && texel.components() == 4) {
        const Value zero = b.constant(0, 64);
        texel = b.vec({b.pack_64(texel.channel(0), texel.channel(1)), zero, zero, b.constant(1, 64)});
    }
    texel = texel.channels(0, type.components);
    if (b.bit_size(texel) == type.bit_size)
        return texel;
    return b.convert(type.base == BaseType::Float ? Op::f2f : Op::u2u, texel, type.bit_size);
}

// A sparse instruction's result is the residency code and the texel.
void Reader::set_texel(Value texel) {
    const Type& type = result_type();
    if (!is_sparse(opcode()))
        return set_number(fit_texel(texel, type));
    need(ShaderFeature::SparseResidency);
    require(type.kind == TypeKind::Struct && type.length == 2, "the result type is not a struct of two members");
    // The components of a gather with four offsets come from four lookups.
    Value code = b.u32(0);
    for (unsigned i = 0; i < texel.components() && b.reachable(); ++i)
        code = b.ior(code, b.texel_residency(Value(shader_.scalar(texel, i).index())));
    set_pair({code, fit_texel(texel, types_[members_[type.detail + 1].type])});
}

} // namespace tepui::spirv
