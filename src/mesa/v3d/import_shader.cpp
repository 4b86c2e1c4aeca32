#include "mesa/v3d/import_shader.h"

#include <algorithm>

#include "mesa/v3d/driver_abi.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

constexpr uint32_t push_constant_bytes = 128;

// The back end knows these by its own names. To it, any other varying is a plain one, under Mesa's number.
constexpr std::pair<gl_varying_slot, uint32_t> fixed_function_varyings[] = {{VARYING_SLOT_POS, location::position},
                                                                            {VARYING_SLOT_PSIZ, location::point_size},
                                                                            {VARYING_SLOT_LAYER, location::layer}};

uint32_t location_of_varying(unsigned slot) {
    if (slot >= 255 / 4)
        fail(ErrorKind::Unsupported, "the driver cannot link varying slot {}", slot);
    for (const auto& [special, location] : fixed_function_varyings)
        if (special == slot)
            return location;
    return slot;
}

} // namespace

v3d::Slot from_varying_slot(v3d_varying_slot slot) {
    return {uint16_t(location_of_varying(v3d_slot_get_slot(slot))), v3d_slot_get_component(slot)};
}

v3d_varying_slot to_varying_slot(v3d::Slot slot) {
    for (const auto& [special, location] : fixed_function_varyings)
        if (location == slot.location)
            return v3d_slot_from_slot_and_component(special, slot.component);
    return v3d_slot_from_slot_and_component(uint8_t(slot.location), slot.component);
}

nir::VariableId V3dImporter::HeldOutput::variable(nir::Builder& b, unsigned component) {
    std::optional<nir::VariableId>& variable = components_.at(component);
    if (!variable)
        variable = b.shader().add_variable({});
    return *variable;
}

void V3dImporter::HeldOutput::store(nir::Builder& b, unsigned first_component, nir::Value value) {
    for (unsigned i = 0; i < value.components(); ++i)
        b.store_local(variable(b, first_component + i), value.channel(i));
}

nir::Value V3dImporter::HeldOutput::load(nir::Builder& b, unsigned first_component, unsigned count) {
    std::array<nir::Value, 4> parts;
    for (unsigned i = 0; i < count; ++i)
        parts[i] = b.load_local(variable(b, first_component + i));
    return b.vec(nir::Values(parts.data(), count));
}

nir::Value V3dImporter::HeldOutput::find(nir::Builder& b, unsigned component) const {
    const std::optional<nir::VariableId>& variable = components_.at(component);
    return variable ? b.load_local(*variable) : nir::Value();
}

nir::Value V3dImporter::load_word(quniform_contents contents, uint32_t data) {
    return driver_word(request_, contents, data).load(b);
}

uint32_t V3dImporter::location_of(const IoSlot& io) {
    const bool is_varying = request_.stage() != (io.is_output ? MESA_SHADER_FRAGMENT : MESA_SHADER_VERTEX);
    return is_varying ? location_of_varying(io.slot) : Importer::location_of(io);
}

// A load here dominates all later ones, which therefore become this one. See V3dDriverAbi::may_repeat().
void V3dImporter::emit_prologue() {
    if (request_.stage() == MESA_SHADER_COMPUTE)
        b.load_num_workgroups();
}

Binding V3dImporter::bind(const Resource& wanted, nir::Value index) {
    Resource resource = wanted;
    if (wanted.kind == ResourceKind::Texture && request_.is_vulkan())
        resource.set = nir_instr_as_tex(&current())->backend_flags;
    return Importer::bind(resource, index);
}

bool V3dImporter::import_intrinsic(const nir_intrinsic_instr& intrinsic) {
    switch (intrinsic.intrinsic) {
    case nir_intrinsic_load_view_index: define(intrinsic.def, load_word(QUNIFORM_VIEW_INDEX)); return true;
    case nir_intrinsic_load_base_workgroup_id: {
        std::array<nir::Value, 3> base;
        for (uint32_t axis = 0; axis < base.size(); ++axis)
            base[axis] = load_word(QUNIFORM_WORK_GROUP_BASE, axis);
        define(intrinsic.def, base);
        return true;
    }
    case nir_intrinsic_load_uniform:
        if (const std::optional<uint64_t> offset = shader().constant(value(intrinsic.src[0]))) {
            const auto first = uint32_t(nir_intrinsic_base(&intrinsic) + *offset);
            uniform_bytes_named_ = std::max(uniform_bytes_named_, first + 4 * intrinsic.def.num_components);
        }
        return false;
    default: return false;
    }
}

// Both drivers have the texture state apply all swizzles, and so put the identity into the key. Any other is done here.
bool V3dImporter::import_texture(const nir_tex_instr& tex) {
    import_standard(tex);
    if (nir_tex_instr_is_query(&tex) || tex.op == nir_texop_tg4 || tex.def.num_components != 4 ||
        tex.texture_index >= request_.key.num_tex_used)
        return true;
    const bool is_float = nir_alu_type_get_base_type(tex.dest_type) == nir_type_float;
    std::array<nir::Value, 4> texel;
    for (unsigned i = 0; i < texel.size(); ++i) {
        const uint8_t swizzle = request_.key.tex[tex.texture_index].swizzle[i];
        texel[i] = swizzle <= PIPE_SWIZZLE_W   ? channel(tex.def, swizzle)
                   : swizzle == PIPE_SWIZZLE_0 ? b.u32(0)
                                               : b.u32(is_float ? as_bits(1) : 1);
    }
    define(tex.def, texel);
    return true;
}

nir::Shader import_for_v3d(const V3dRequest& request, const nir::Tuning& tuning) {
    const shader_info& info = request.source.info;
    if (request.stage() == MESA_SHADER_COMPUTE && (info.workgroup_size_variable || info.cs.has_variable_shared_mem))
        fail(ErrorKind::Unsupported,
             "the size of a workgroup and of its shared memory must be known when it is compiled");
    const std::unique_ptr<V3dImporter> importer = request.precedes_rasteriser() ? make_vertex_importer(request, tuning)
                                                  : request.stage() == MESA_SHADER_FRAGMENT
                                                      ? make_fragment_importer(request, tuning)
                                                      : std::make_unique<V3dImporter>(request, tuning);
    nir::Shader shader = importer->run();
    // OpenGL's uniforms are counted in slots of four words, except in the driver's own shaders.
    shader.interface.uniform_bytes = request.is_vulkan()
                                         ? push_constant_bytes
                                         : std::max(16 * request.source.num_uniforms, importer->uniform_bytes_named());
    return shader;
}

} // namespace tepui::mesa
