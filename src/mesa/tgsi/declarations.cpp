// Declares a shader's properties, inputs, outputs and resources as Gallium's drivers expect them.
//
// Resources and a fragment shader's inputs and outputs are declared for each variable, whether or not the optimised
// code still uses it, because the state tracker binds by the variables. Other inputs and outputs are declared by the
// accesses to them, at their driver locations, which stream output also counts in.
#include <algorithm>

#include "mesa/tgsi/adapter.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

tgsi_texture_type texture_type_of(const glsl_type* type, bool shadow) {
    const bool array = glsl_sampler_type_is_array(type);
    const auto pick = [&](std::array<tgsi_texture_type, 4> types) { return types[(shadow ? 2 : 0) + (array ? 1 : 0)]; };
    switch (glsl_get_sampler_dim(type)) {
    case GLSL_SAMPLER_DIM_1D:
        return pick({TGSI_TEXTURE_1D, TGSI_TEXTURE_1D_ARRAY, TGSI_TEXTURE_SHADOW1D, TGSI_TEXTURE_SHADOW1D_ARRAY});
    case GLSL_SAMPLER_DIM_2D:
    case GLSL_SAMPLER_DIM_EXTERNAL:
        return pick({TGSI_TEXTURE_2D, TGSI_TEXTURE_2D_ARRAY, TGSI_TEXTURE_SHADOW2D, TGSI_TEXTURE_SHADOW2D_ARRAY});
    case GLSL_SAMPLER_DIM_CUBE:
        return pick(
            {TGSI_TEXTURE_CUBE, TGSI_TEXTURE_CUBE_ARRAY, TGSI_TEXTURE_SHADOWCUBE, TGSI_TEXTURE_SHADOWCUBE_ARRAY});
    case GLSL_SAMPLER_DIM_3D: return TGSI_TEXTURE_3D;
    case GLSL_SAMPLER_DIM_RECT: return shadow ? TGSI_TEXTURE_SHADOWRECT : TGSI_TEXTURE_RECT;
    case GLSL_SAMPLER_DIM_MS: return array ? TGSI_TEXTURE_2D_ARRAY_MSAA : TGSI_TEXTURE_2D_MSAA;
    case GLSL_SAMPLER_DIM_BUF: return TGSI_TEXTURE_BUFFER;
    default: fail(ErrorKind::Unsupported, "TGSI has no textures of the type {}", glsl_get_type_name(type));
    }
}

// ureg's tables have fixed sizes, and only a debugging build checks them.
uint32_t checked_slot(int64_t slot, uint32_t count, const char* file) {
    if (slot < 0 || slot >= count)
        fail(ErrorKind::Limit, "the shader needs {} {}, and Gallium has {}", file, slot, count);
    return uint32_t(slot);
}

unsigned channels_of(const nir_variable& variable) {
    const unsigned count = glsl_get_vector_elements(glsl_without_array(variable.type));
    return low_mask(count != 0 ? count : 4) << variable.data.location_frac & TGSI_WRITEMASK_XYZW;
}

bool is_tessellation_level(unsigned slot) {
    return slot == VARYING_SLOT_TESS_LEVEL_INNER || slot == VARYING_SLOT_TESS_LEVEL_OUTER;
}

} // namespace

Declarations::Declarations(nir_shader& source, const Consumer& consumer)
    : source_(source), consumer_(consumer),
      ureg_(ureg_create(pipe_shader_type_from_mesa(source.info.stage)), ureg_destroy) {
    if (!ureg_)
        throw std::bad_alloc();
    return_types_.fill(TGSI_RETURN_TYPE_FLOAT);
    ureg_setup_shader_info(ureg(), &source.info);
    if (source.info.use_legacy_math_rules && consumer.screen.caps.legacy_math_rules)
        ureg_property(ureg(), TGSI_PROPERTY_LEGACY_MATH_RULES, 1);
    if (source.info.stage == MESA_SHADER_FRAGMENT) {
        declare_fragment_inputs();
        declare_fragment_outputs();
    }
    declare_samplers_and_counters();
    declare_images();
    declare_buffers();
}

// Without TEXCOORD, the state tracker has already moved the varyings up to make room for the texture coordinates.
Declarations::Semantic Declarations::varying_semantic(unsigned slot) const {
    if (!consumer_.screen.caps.tgsi_texcoord && slot >= VARYING_SLOT_VAR0 && slot < VARYING_SLOT_PATCH0)
        return {TGSI_SEMANTIC_GENERIC, slot - VARYING_SLOT_VAR0};
    unsigned name = 0, index = 0;
    tgsi_get_gl_varying_semantic(gl_varying_slot(slot), true, &name, &index);
    return {tgsi_semantic(name), index};
}

void Declarations::declare_fragment_inputs() {
    unsigned arrays = 0;
    nir_foreach_shader_in_variable(variable, &source_) {
        const auto& data = variable->data;
        const Semantic semantic = varying_semantic(data.location);
        const tgsi_interpolate_mode mode =
            semantic.name == TGSI_SEMANTIC_POSITION
                ? TGSI_INTERPOLATE_LINEAR
                : tgsi_get_interp_mode(glsl_interp_mode(data.interpolation), semantic.name == TGSI_SEMANTIC_COLOR);
        const tgsi_interpolate_loc where = data.sample     ? TGSI_INTERPOLATE_LOC_SAMPLE
                                           : data.centroid ? TGSI_INTERPOLATE_LOC_CENTROID
                                                           : TGSI_INTERPOLATE_LOC_CENTER;
        const unsigned count = glsl_count_attribute_slots(variable->type, false);
        ureg_DECL_fs_input_centroid_layout(ureg(), semantic.name, semantic.index, mode, where, data.driver_location,
                                           channels_of(*variable), glsl_type_is_array(variable->type) ? ++arrays : 0,
                                           count);
        centroid_.resize(std::max<size_t>(centroid_.size(), data.driver_location + count));
        std::fill_n(centroid_.begin() + data.driver_location, count, where == TGSI_INTERPOLATE_LOC_CENTROID);
    }
    // The draw module's polygon stipple adds a position input, and assumes the default origin.
    const shader_info& info = source_.info;
    if ((info.inputs_read & VARYING_BIT_POS) == 0 && !BITSET_TEST(info.system_values_read, SYSTEM_VALUE_FRAG_COORD))
        return;
    ureg_property(ureg(), TGSI_PROPERTY_FS_COORD_ORIGIN,
                  info.fs.origin_upper_left ? TGSI_FS_COORD_ORIGIN_UPPER_LEFT : TGSI_FS_COORD_ORIGIN_LOWER_LEFT);
    ureg_property(ureg(), TGSI_PROPERTY_FS_COORD_PIXEL_CENTER,
                  info.fs.pixel_center_integer ? TGSI_FS_COORD_PIXEL_CENTER_INTEGER
                                               : TGSI_FS_COORD_PIXEL_CENTER_HALF_INTEGER);
}

uint32_t Declarations::fragment_output(unsigned result, unsigned source_index) {
    if (result == FRAG_RESULT_COLOR)
        ureg_property(ureg(), TGSI_PROPERTY_FS_COLOR0_WRITES_ALL_CBUFS, 1);
    unsigned name = 0, index = 0;
    tgsi_get_gl_frag_result_semantic(gl_frag_result(result), &name, &index);
    return ureg_DECL_output(ureg(), tgsi_semantic(name), index + source_index).Index;
}

// virglrenderer needs the colours in order.
void Declarations::declare_fragment_outputs() {
    std::vector<int> results;
    nir_foreach_shader_out_variable(variable, &source_) results.push_back(variable->data.location);
    std::ranges::sort(results);
    for (const int result : results)
        fragment_output(result, 0);
}

void Declarations::declare_samplers_and_counters() {
    nir_foreach_uniform_variable(variable, &source_) {
        const glsl_type* element = glsl_without_array(variable->type);
        if (glsl_contains_atomic(variable->type)) {
            const unsigned first = variable->data.offset / 4, count = glsl_atomic_size(variable->type) / 4;
            ureg_DECL_hw_atomic(ureg(), first, first + count - 1,
                                checked_slot(variable->data.binding, PIPE_MAX_HW_ATOMIC_BUFFERS, "counter buffer"), 0);
        }
        // Each sampler in a struct has been given a variable of its own.
        if (!glsl_type_is_sampler(element) && !glsl_type_is_texture(element))
            continue;
        const bool shadow = !consumer_.is_r300 && glsl_type_is_sampler(element) && glsl_sampler_type_is_shadow(element);
        const glsl_base_type texel = glsl_get_sampler_result_type(element);
        const tgsi_return_type type = texel == GLSL_TYPE_INT    ? TGSI_RETURN_TYPE_SINT
                                      : texel == GLSL_TYPE_UINT ? TGSI_RETURN_TYPE_UINT
                                                                : TGSI_RETURN_TYPE_FLOAT;
        for (unsigned i = 0; i < std::max(glsl_get_aoa_size(variable->type), 1U); ++i) {
            const uint32_t slot = checked_slot(variable->data.binding + i, PIPE_MAX_SAMPLERS, "sampler");
            ureg_DECL_sampler(ureg(), slot);
            ureg_DECL_sampler_view(ureg(), slot, texture_type_of(element, shadow), type, type, type, type);
            return_types_[slot] = type;
        }
    }
}

void Declarations::declare_images() {
    nir_foreach_image_variable(variable, &source_) {
        const auto& data = variable->data;
        for (unsigned i = 0; i < glsl_type_get_image_count(variable->type); ++i) {
            const uint32_t slot = checked_slot(data.binding + i, PIPE_MAX_SHADER_IMAGES, "image");
            ureg_DECL_image(ureg(), slot, texture_type_of(glsl_without_array(variable->type), false), data.image.format,
                            (data.access & ACCESS_NON_WRITEABLE) == 0, false);
            image_formats_[slot] = data.image.format;
        }
    }
}

// Of the constant buffers this only notes the sizes. write_tokens() declares them, when it knows what is read.
void Declarations::declare_buffers() {
    nir_foreach_variable_with_modes(variable, &source_, nir_var_mem_ubo) {
        const auto first = int(variable->data.driver_location);
        if (first < 0)
            continue;
        if (first != 0 || !source_.info.first_ubo_is_default_ubo)
            first_uniform_buffer_ = std::min<uint32_t>(first_uniform_buffer_, first);
        // A block without a name has a variable for each member, and such an array is no array of blocks.
        const bool is_block = glsl_type_is_interface(glsl_without_array(variable->type));
        for (unsigned i = 0; i < std::max(is_block ? glsl_get_aoa_size(variable->type) : 0, 1U); ++i)
            constants_[checked_slot(first + i, PIPE_MAX_CONSTANT_BUFFERS, "constant buffer")] =
                divide_up(glsl_get_explicit_size(variable->interface_type, false), 16);
    }
    std::optional<uint32_t> lowest;
    nir_foreach_variable_with_modes(variable, &source_, nir_var_mem_ssbo) lowest =
        std::min<uint32_t>(lowest.value_or(~0U), variable->data.binding);
    first_storage_buffer_ = consumer_.options.lower_ssbo_bindings ? lowest.value_or(0) : 0;
    for (unsigned i = 0; i < source_.info.num_ssbos; ++i)
        ureg_DECL_buffer(ureg(), first_storage_buffer_ + i, false);
}

uint32_t Declarations::input(const nir_intrinsic_instr& load, unsigned channels) {
    const nir_io_semantics io = nir_intrinsic_io_semantics(&load);
    const uint32_t first = nir_intrinsic_base(&load);
    if (source_.info.stage == MESA_SHADER_FRAGMENT)
        return first;
    if (source_.info.stage == MESA_SHADER_VERTEX) {
        for (unsigned i = 0; i < io.num_slots; ++i)
            ureg_DECL_vs_input(ureg(), checked_slot(first + i, PIPE_MAX_ATTRIBS, "attribute"));
        return first;
    }
    const Semantic semantic = varying_semantic(io.location);
    const unsigned count = is_tessellation_level(io.location) ? 1 : io.num_slots;
    return ureg_DECL_input_layout(ureg(), semantic.name, semantic.index, first, channels, 0, count).Index;
}

uint32_t Declarations::output(const nir_intrinsic_instr& access, unsigned channels) {
    const nir_io_semantics io = nir_intrinsic_io_semantics(&access);
    if (source_.info.stage == MESA_SHADER_FRAGMENT)
        return fragment_output(io.location, io.dual_source_blend_index);
    // Two bits for each channel say which of a geometry shader's streams it belongs to.
    unsigned streams = 0;
    for_each_bit(channels, [&](unsigned channel) { streams |= io.gs_streams & 3U << 2 * channel; });
    const Semantic semantic = varying_semantic(io.location);
    const unsigned count = is_tessellation_level(io.location) ? 1 : io.num_slots;
    return ureg_DECL_output_layout(ureg(), semantic.name, semantic.index, streams, nir_intrinsic_base(&access),
                                   channels, 0, count, io.invariant)
        .Index;
}

uint32_t Declarations::output(const nir_variable& variable) {
    const Semantic semantic = varying_semantic(variable.data.location);
    const glsl_type* type =
        nir_is_arrayed_io(&variable, source_.info.stage) ? glsl_get_array_element(variable.type) : variable.type;
    return ureg_DECL_output_layout(ureg(), semantic.name, semantic.index, 0, variable.data.driver_location,
                                   TGSI_WRITEMASK_XYZW, 0, nir_variable_count_slots(&variable, type), false)
        .Index;
}

uint32_t Declarations::system_value(gl_system_value value) {
    return ureg_DECL_system_value(ureg(), tgsi_get_sysval_semantic(value), 0).Index;
}

// Drivers take a geometry shader's primitive number only as an input, which follows the others.
uint32_t Declarations::primitive_id_input() {
    const nir_variable* variable =
        nir_find_variable_with_location(&source_, nir_var_shader_in, VARYING_SLOT_PRIMITIVE_ID);
    const uint32_t index = variable != nullptr ? variable->data.driver_location : source_.num_inputs;
    return ureg_DECL_input_layout(ureg(), TGSI_SEMANTIC_PRIMID, 0, index, TGSI_WRITEMASK_X, 0, 1).Index;
}

tgsi_return_type Declarations::return_type(uint32_t sampler) const {
    return return_types_[checked_slot(sampler, PIPE_MAX_SAMPLERS, "sampler")];
}

pipe_format Declarations::image_format(uint32_t image) const {
    return image_formats_[checked_slot(image, PIPE_MAX_SHADER_IMAGES, "image")];
}

} // namespace tepui::mesa
