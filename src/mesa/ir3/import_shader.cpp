// Imports a shader as turnip and freedreno hand it to ir3: with their descriptors bindless, their push constants
// already places in the constant file, and, once Mesa's passes for the ABI have run, stages passing vertices through
// memory.
//
// Whatever the driver keeps in the constant file becomes a load of the default block, whose offsets are therefore those
// of the file. A descriptor becomes a row of Interface::resources with its set and number, which place_descriptors()
// reads back.
#include <algorithm>

#include "compiler/nir/form/idioms.h"
#include "freedreno/ir3/lower.h"
#include "mesa/ir3/adapter.h"
#include "util/format/u_format.h"

namespace tepui::mesa {
namespace {

using nir::Op;
using nir::Value;

// Resource::set for a descriptor in the stage's own tables.
constexpr uint32_t not_bindless = ~0U;
// Resource::array_size where any number of descriptors may follow.
constexpr uint32_t rest_of_set = 1U << 24;

// The words of IR3_CONST_ALLOC_PRIMITIVE_PARAM.
constexpr std::pair<nir_intrinsic_op, uint32_t> primitive_parameters[] = {
    {nir_intrinsic_load_vs_primitive_stride_ir3, 0}, {nir_intrinsic_load_vs_vertex_stride_ir3, 1},
    {nir_intrinsic_load_hs_patch_stride_ir3, 2},     {nir_intrinsic_load_patch_vertices_in, 3},
    {nir_intrinsic_load_tess_param_base_ir3, 4},     {nir_intrinsic_load_tess_factor_base_ir3, 6},
};

constexpr std::pair<nir_intrinsic_op, ir3::Semantic> input_registers[] = {
    {nir_intrinsic_load_tcs_header_ir3, ir3::Semantic::ControlHeader},
    {nir_intrinsic_load_rel_patch_id_ir3, ir3::Semantic::PatchInBatch},
    {nir_intrinsic_load_tess_coord_xy, ir3::Semantic::TessCoord},
    {nir_intrinsic_load_view_index, ir3::Semantic::ViewIndex},
};

constexpr std::pair<nir_op, Op> byte_dot_products[] = {
    {nir_op_udot_4x8_uadd, Op::udot_4x8},
    {nir_op_sdot_4x8_iadd, Op::sdot_4x8},
    {nir_op_sudot_4x8_iadd, Op::sudot_4x8},
};

// The value that `source` is a copy of, if an instruction with this opcode makes it.
const nir_alu_instr* made_by(nir_op op, nir_scalar& source) {
    source = nir_scalar_chase_movs(source);
    if (!nir_scalar_is_alu(source) || nir_scalar_alu_op(source) != op)
        return nullptr;
    return nir_instr_as_alu(source.def->parent_instr);
}

bool moves_bytes(const nir_intrinsic_instr& access) {
    return (access.intrinsic == nir_intrinsic_load_ssbo && access.def.bit_size == 8) ||
           (access.intrinsic == nir_intrinsic_store_ssbo && access.src[0].ssa->bit_size == 8);
}

class Ir3Importer final : public Importer {
public:
    Ir3Importer(const nir_shader& source, const ir3_shader_variant& variant, const nir::Tuning& tuning)
        : Importer(source, tuning, {.takes_handles = true}), variant_(variant) {}

    Ir3Import import() {
        rounds_halves_to_nearest_ = nir_is_rounding_mode_rtne(source().info.float_controls_execution_mode, 16);
        nir::Shader result = run();
        // Mesa has moved the pixel's centre already.
        result.interface.fragment.pixel_center_integer = false;
        return {std::move(result), std::move(slots_), rounds_halves_to_nearest_};
    }

private:
    bool is_fragment() const { return source().info.stage == MESA_SHADER_FRAGMENT; }

    // Arithmetic.

    bool import_alu(const nir_alu_instr& alu) override {
        rounds_halves_to_nearest_ |= alu.op == nir_op_f2f16_rtne;
        const auto* dot = std::ranges::find(byte_dot_products, alu.op, &std::pair<nir_op, Op>::first);
        if (dot != std::end(byte_dot_products) && variant_.compiler->has_dp4acc) {
            const Value first = value(alu, 0), second = value(alu, 1);
            define(alu.def, b.alu(dot->second, first, second, value(alu, 2)));
        } else if (alu.op == nir_op_imul24) {
            const Value first = value(alu, 0);
            define(alu.def, b.imul24(first, value(alu, 1)));
        } else if (alu.op == nir_op_icsel_eqz) {
            const Value tested = value(alu, 0);
            const Value is_zero = b.ieq(tested, b.constant(0, b.bit_size(tested)));
            const Value if_zero = value(alu, 1);
            define(alu.def, b.bcsel(is_zero, if_zero, value(alu, 2)));
        } else if (alu.op == nir_op_f2f32 && alu.def.num_components <= 4) {
            define(alu.def, nir::for_each_component(b, value(alu, 0),
                                                    [&](Value narrow, unsigned i) { return widen(alu, narrow, i); }));
        } else {
            return false;
        }
        return true;
    }

    // What was narrowed only because it is mediump may keep all its bits.
    Value widen(const nir_alu_instr& alu, Value narrow, unsigned component) {
        nir_scalar origin{alu.src[0].src.ssa, alu.src[0].swizzle[component]};
        if (made_by(nir_op_f2fmp, origin) == nullptr)
            return b.f2f(narrow, 32);
        const nir_scalar wide = nir_scalar_chase_alu_src(origin, 0);
        return b.f2f(channel(*wide.def, wide.comp), 32);
    }

    // Descriptors.

    Binding bind(const Resource& wanted, Value index) override {
        Resource row = wanted;
        row.set = not_bindless;
        row.multisampled &= row.kind != ResourceKind::StorageImage; // the hardware's have one sample
        if (index && shader().def(index).op == Op::bindless_handle) {
            row.set = shader().def(index).descriptor_set();
            index = shader().source(shader().def(index), 0);
            // turnip names the buffer's byte view, but the back end may merge bytes into wider accesses.
            if (row.kind == ResourceKind::StorageBuffer && moves_bytes(*nir_instr_as_intrinsic(&current())))
                index = b.iadd(index, b.u32(~0U));
            const std::optional<uint64_t> number = shader().constant(index);
            row.binding = uint32_t(number.value_or(0));
            row.array_size = number ? 1 : rest_of_set;
            index = number ? Value() : index;
        }
        // A load at a variable offset gets a row of its own, which holds the bytes that Mesa knows it to stay within.
        if (row.kind == ResourceKind::UniformBuffer) {
            const nir_intrinsic_instr& load = *nir_instr_as_intrinsic(&current());
            if (load.intrinsic == nir_intrinsic_load_ubo && nir_intrinsic_range(&load) < 1U << 16 &&
                !shader().constant(value(load.src[1]))) {
                row.format = nir_intrinsic_range_base(&load);
                row.size = row.format + nir_intrinsic_range(&load);
            }
        }
        return {row_for(row), index};
    }

    // Intrinsics.

    uint32_t first_word_of(ir3_const_alloc_type part) const {
        return 4 * ir3_const_state(&variant_)->allocs.consts[part].offset_vec4;
    }

    bool load_constant_file(const nir_def& result, uint32_t word, Value bytes = {}) {
        const Value first = b.u32(4 * word);
        define(result, b.load_uniform(result.num_components, result.bit_size, bytes ? b.iadd(bytes, first) : first));
        return true;
    }

    // The drivers make an offset in words by shifting one in bytes.
    Value in_bytes(const nir_src& words) {
        nir_scalar origin{words.ssa, 0};
        const bool is_shifted = made_by(nir_op_ushr, origin) != nullptr || made_by(nir_op_ishr, origin) != nullptr;
        if (is_shifted && shader().constant(value(*nir_instr_as_alu(origin.def->parent_instr), 1)) == 2U) {
            const nir_scalar bytes = nir_scalar_chase_alu_src(origin, 0);
            return channel(*bytes.def, bytes.comp);
        }
        return b.ishl(value(words), b.u32(2));
    }

    bool import_driver_constant(const nir_intrinsic_instr& intrinsic) {
        const nir_intrinsic_op op = intrinsic.intrinsic;
        for (const auto& [known, word] : primitive_parameters)
            if (op == known)
                return load_constant_file(intrinsic.def, first_word_of(IR3_CONST_ALLOC_PRIMITIVE_PARAM) + word);
        if (op == nir_intrinsic_load_primitive_location_ir3)
            return load_constant_file(intrinsic.def, first_word_of(IR3_CONST_ALLOC_PRIMITIVE_MAP) +
                                                         nir_intrinsic_driver_location(&intrinsic));
        if (op == nir_intrinsic_load_const_ir3)
            return load_constant_file(intrinsic.def, nir_intrinsic_base(&intrinsic), in_bytes(intrinsic.src[0]));
        // The back end knows these by itself.
        if (op == nir_intrinsic_load_subgroup_size ||
            (op == nir_intrinsic_load_workgroup_size && !source().info.workgroup_size_variable))
            return false;
        driver_param_info parameter{};
        if (!ir3_get_driver_param_info(&source(), const_cast<nir_intrinsic_instr*>(&intrinsic), &parameter))
            return false;
        // Those with a source have a vec4 for each view.
        const Value view = nir_intrinsic_infos[op].num_srcs != 0 ? value(intrinsic.src[0]) : Value();
        return load_constant_file(intrinsic.def, first_word_of(IR3_CONST_ALLOC_DRIVER_PARAMS) + parameter.offset,
                                  view ? b.ishl(view, b.u32(4)) : view);
    }

    // Memory at an address and an offset in words. It is a storage buffer to nir, with the address for its index.
    void access_at_address(const nir_intrinsic_instr& intrinsic) {
        const bool loads = intrinsic.intrinsic == nir_intrinsic_load_global_ir3;
        const Value address = value(intrinsic.src[loads ? 0 : 1]);
        const Value offset = in_bytes(intrinsic.src[loads ? 1 : 2]);
        const uint32_t row = row_for({.kind = ResourceKind::StorageBuffer, .set = not_bindless});
        if (!loads)
            return void(b.store_ssbo(address, offset, value(intrinsic.src[0]), row));
        // Nothing writes an evaluation shader's inputs while it runs.
        const bool is_constant = (nir_intrinsic_access(&intrinsic) & ACCESS_CAN_REORDER) != 0 ||
                                 source().info.stage == MESA_SHADER_TESS_EVAL;
        define(intrinsic.def, b.load_ssbo(intrinsic.def.num_components, intrinsic.def.bit_size, address, offset, row,
                                          is_constant ? nir::flag::reorderable : 0));
    }

    void access_local_memory(const nir_intrinsic_instr& intrinsic) {
        const bool loads = intrinsic.intrinsic == nir_intrinsic_load_shared_ir3;
        const Value offset = b.iadd(value(intrinsic.src[loads ? 0 : 1]), b.u32(nir_intrinsic_base(&intrinsic)));
        if (loads)
            define(intrinsic.def,
                   b.load_shared(intrinsic.def.num_components, intrinsic.def.bit_size, offset, nir::flag::reorderable));
        else
            b.store_shared(offset, value(intrinsic.src[0]));
    }

    bool import_intrinsic(const nir_intrinsic_instr& intrinsic) override {
        const nir_def& result = intrinsic.def;
        switch (intrinsic.intrinsic) {
        case nir_intrinsic_load_deref:
        case nir_intrinsic_store_deref: return false;
        case nir_intrinsic_bindless_resource_ir3:
            define(result, b.bindless_handle(value(intrinsic.src[0]), nir_intrinsic_desc_set(&intrinsic)));
            return true;
        case nir_intrinsic_load_global_ir3:
        case nir_intrinsic_store_global_ir3: access_at_address(intrinsic); return true;
        case nir_intrinsic_load_shared_ir3:
        case nir_intrinsic_store_shared_ir3: access_local_memory(intrinsic); return true;
        case nir_intrinsic_load_gs_header_ir3: define(result, b.load_geometry_header()); return true;
        case nir_intrinsic_load_frag_coord_unscaled_ir3: define(result, b.load_frag_coord()); return true;
        case nir_intrinsic_load_sample_id_no_per_sample: define(result, b.load_sample_id()); return true;
        case nir_intrinsic_load_layer_id: define(result, load_layer()); return true;
        case nir_intrinsic_image_samples:
        case nir_intrinsic_bindless_image_samples: define(result, b.constant(1, result.bit_size)); return true;
        case nir_intrinsic_load_sample_pos_from_id:
            define(result, b.target_alu(2, 32, value(intrinsic.src[0]), {}, {}, ir3::SampleOffset));
            return true;
        default: break;
        }
        for (const auto& [known, semantic] : input_registers) {
            if (intrinsic.intrinsic == known) {
                define(result, ir3::load_register(b, semantic, result.num_components));
                return true;
            }
        }
        return import_driver_constant(intrinsic);
    }

    // Inputs and outputs.

    uint32_t location_of(const IoSlot& io) override {
        return is_fragment() && io.is_output ? Importer::location_of(io) : io.driver_location;
    }

    // The layer reaches a fragment shader as a varying, which the shader need not have declared.
    Value load_layer() {
        const nir_variable* declared =
            nir_find_variable_with_location(const_cast<nir_shader*>(&source()), nir_var_shader_in, VARYING_SLOT_LAYER);
        const uint32_t location = declared != nullptr ? declared->data.driver_location : source().num_inputs;
        slots_.inputs[location] = {VARYING_SLOT_LAYER};
        return b.load_varying(1, 32, location, 0, Interpolation::Flat);
    }

    // freedreno describes the colour targets as textures, at the end of the fragment stage's set.
    Value load_framebuffer(const IoSlot& io, uint32_t target) {
        const ir3_compiler_options& options = variant_.compiler->options;
        slots_.reads_framebuffer = true;
        const glsl_base_type type = glsl_get_base_type(glsl_without_array(io.variable->type));
        const uint32_t row = row_for({.kind = ResourceKind::Texture,
                                      .set = uint32_t(options.bindless_fb_read_descriptor),
                                      .binding = options.bindless_fb_read_slot + target,
                                      .arrayed = true,
                                      .multisampled = true,
                                      .texel_type = !glsl_base_type_is_integer(type) ? BaseType::Float
                                                    : type == GLSL_TYPE_UINT         ? BaseType::Uint
                                                                                     : BaseType::Int});
        nir::TexSources sources;
        const Value pixel = b.f2i(b.load_frag_coord().channels(0, 2), 32);
        sources[nir::tex_source::coord] = b.vec({pixel, load_layer()});
        sources[nir::tex_source::lod] = b.load_sample_id();
        sources[nir::tex_source::index] = sources[nir::tex_source::sampler_index] = b.u32(0);
        return b.texture(Op::tex_fetch_sample, 4, sources, row, row);
    }

    Value load_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        if (io.is_output) {
            const bool fetches = io.variable != nullptr && io.variable->data.fb_fetch_output;
            const Value whole =
                fetches ? load_framebuffer(io, model.location()) : b.load_local(held_output(model.location()).variable);
            return whole.channels(model.component(), model.components);
        }
        if (is_fragment() && io.slot == VARYING_SLOT_POS)
            return Importer::load_io(io, model, sources);
        const bool is_color = io.slot == VARYING_SLOT_COL0 || io.slot == VARYING_SLOT_COL1 ||
                              io.slot == VARYING_SLOT_BFC0 || io.slot == VARYING_SLOT_BFC1;
        const bool follows_shade_model =
            is_fragment() && is_color && io.variable != nullptr && io.variable->data.interpolation == INTERP_MODE_NONE;
        slots_.inputs[model.location()] = {uint8_t(io.slot), follows_shade_model};
        if (follows_shade_model && variant_.key.rasterflat)
            return b.load_varying(model.components, 32, model.location(), model.component(), Interpolation::Flat);
        return b.copy(model, sources);
    }

    // The hardware takes outputs from registers when the shader ends, so until then they are variables.
    struct HeldOutput {
        nir::VariableId variable;
        uint8_t written = 0;
    };

    HeldOutput& held_output(uint32_t location) {
        const auto [entry, is_new] = held_.try_emplace(location);
        if (is_new)
            entry->second.variable = shader().add_variable({.components = 4});
        return entry->second;
    }

    void hold(uint32_t location, Ir3Slots::Output slot, uint32_t component, Value data) {
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < 4; ++i)
            parts[i] = data.channel(std::min(i - component, data.components() - 1));
        const auto mask = uint8_t(low_mask(data.components()) << component);
        HeldOutput& held = held_output(location);
        const Value whole = b.vec(parts);
        b.store_var(held.variable, b.u32(0), whole, mask);
        held.written |= mask;
        slots_.outputs[location] = slot;
    }

    uint8_t fragment_slot(const IoSlot& io) {
        const bool is_remapped = variant_.key.force_dual_color_blend && io.slot == FRAG_RESULT_DATA1;
        slots_.has_second_color |= io.is_second_source || is_remapped;
        const bool has_two_colors =
            io.slot == FRAG_RESULT_COLOR && (source().info.fs.color_is_dual_source || io.is_second_source);
        return uint8_t((has_two_colors ? unsigned(FRAG_RESULT_DATA0) : io.slot) + (io.is_second_source ? 1 : 0));
    }

    void store_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        const Value data = sources.back();
        const uint8_t slot = is_fragment() ? fragment_slot(io) : uint8_t(io.slot);
        if (model.op == Op::store_output)
            return hold(model.location(), {slot}, model.component(), data);
        // The position of a shader that draws all views at once. Each view has a driver location of its own.
        TEPUI_CHECK(io.variable != nullptr && io.variable->data.per_view);
        const Value wanted = sources[0];
        for (uint8_t view = 0; view < uint8_t(glsl_get_length(io.variable->type)); ++view) {
            b.begin_if(b.ieq(wanted, b.u32(view)));
            hold(model.location() + view, {slot, view}, model.component(), data);
            b.end_if();
        }
    }

    void emit_epilogue() override {
        for (const auto& [location, held] : held_) {
            const Value whole = b.load_local(held.variable);
            for (unsigned i = 0; i < 4; ++i)
                if ((held.written >> i & 1) != 0)
                    b.store_output(whole.channel(i), location, i);
        }
    }

    const ir3_shader_variant& variant_;
    Ir3Slots slots_;
    std::map<uint32_t, HeldOutput> held_;
    bool rounds_halves_to_nearest_ = false;
};

} // namespace

Ir3Import import_for_ir3(const nir_shader& source, const ir3_shader_variant& variant, const nir::Tuning& tuning) {
    return Ir3Importer(source, variant, tuning).import();
}

std::vector<ir3::DescriptorPlace> place_descriptors(const Interface& interface, const nir_shader& source,
                                                    uint32_t constant_buffer) {
    std::vector<ir3::DescriptorPlace> places;
    for (const Resource& row : interface.resources) {
        ir3::DescriptorPlace& place = places.emplace_back(ir3::DescriptorPlace{row.binding, row.binding});
        const bool is_image = row.kind == ResourceKind::StorageImage;
        if (row.set != not_bindless)
            place.set = row.set;
        else if (is_image)
            place.first += source.info.num_ssbos;
        if (row.kind == ResourceKind::UniformBuffer)
            place.first_indexed_byte = row.format;
        if (is_image && row.format != PIPE_FORMAT_NONE)
            place.stored_components = uint8_t(util_format_get_nr_components(pipe_format(row.format)));
    }
    places.resize(places.size() + 2);
    places[interface.resources.size() + ir3::constant_data_row].first = constant_buffer;
    return places;
}

} // namespace tepui::mesa
