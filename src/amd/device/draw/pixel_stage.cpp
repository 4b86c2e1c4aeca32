// The hardware rotates a primitive's vertices, and tells the shader by how much. Here a shader that asks sees none.
#include "amd/device/draw/pixel_stage.h"

#include <algorithm>

#include "runtime/thread_cache.h"

namespace tepui::amd_device {
namespace {

using rdna::Parameter;
using rdna::PixelInput;
using runtime::PixelPlace;

// In SPI_PS_INPUT_CNTL.OFFSET. With flat shading it asks for the three vertices' own words, and otherwise for a
// default.
constexpr uint32_t special_offset = 0x20;

struct ParameterBuffer {
    std::vector<Parameter> parameters;
};

Parameter sprite_parameter(uint32_t selection, bool is_flipped) {
    switch (selection) {
    case reg::SPI_PNT_SPRITE_OVERRIDE::SPI_PNT_SPRITE_SEL_1: return {as_bits(1)};
    case reg::SPI_PNT_SPRITE_OVERRIDE::SPI_PNT_SPRITE_SEL_S: return {0, as_bits(1), 0};
    case reg::SPI_PNT_SPRITE_OVERRIDE::SPI_PNT_SPRITE_SEL_T:
        return is_flipped ? Parameter{as_bits(1), 0, as_bits(-1)} : Parameter{0, 0, as_bits(1)};
    default: return {};
    }
}

} // namespace

PixelStage::PixelStage(const DrawContext& context, const runtime::DrawState& state)
    : context_(context), draw_(state), stage_(context, HardwareStage::Pixel) {
    const Registers& registers = context.registers;
    state_ = {.inputs = registers.word<reg::SPI_PS_INPUT_ENA>() & 0xffff,
              .allocated_inputs = registers.word<reg::SPI_PS_INPUT_ADDR>() & 0xffff,
              .has_collision_sgpr = registers.get<reg::SPI_SHADER_PGM_RSRC2_PS>().load_collision_waveid != 0,
              .has_provoking_sgpr = registers.get<reg::SPI_SHADER_PGM_RSRC1_PS>().load_provoking_vtx != 0,
              .color_targets = 0};
    if ((state_.inputs & ~state_.allocated_inputs) != 0)
        fail(ErrorKind::Fault, "SPI_PS_INPUT_ENA has an input that SPI_PS_INPUT_ADDR gives no VGPR");
    refuse_if((state_.inputs >> unsigned(PixelInput::LineStipple) & 1) != 0, "SPI_PS_INPUT_ENA.LINE_STIPPLE_TEX_ENA");
    const auto format_in = [](uint32_t word, unsigned index) {
        const uint32_t format = get_field(word, 4 * index, 4);
        if (format > unsigned(rdna::ExportFormat::ABGR32))
            refuse_value("a pixel export's format", format);
        return rdna::ExportFormat(format);
    };
    const uint32_t color_formats = registers.word<reg::SPI_SHADER_COL_FORMAT>();
    for (unsigned i = 0; i < runtime::max_color_targets; ++i) {
        state_.color_formats[i] = format_in(color_formats, i);
        state_.color_targets |= uint32_t{get_field(registers.word<reg::CB_SHADER_MASK>(), 4 * i, 4) != 0} << i;
    }
    state_.depth_format = format_in(registers.word<reg::SPI_SHADER_Z_FORMAT>(), 0);
    state_.must_export = color_formats != 0 || state_.depth_format != rdna::ExportFormat::Zero;

    const auto control = registers.get<reg::SPI_PS_IN_CONTROL>();
    refuse_if(control.num_prim_interp > 1, "more than one attribute of a primitive");
    has_primitive_attribute_ = control.num_prim_interp != 0;
    if (control.num_interp + control.num_prim_interp > 32)
        fail(ErrorKind::Fault, "a pixel shader has at most 32 attributes");
    for (unsigned i = 0; i < control.num_interp; ++i) {
        attributes_.push_back(registers.get<reg::SPI_PS_INPUT_CNTL_0>(i));
        controls_.has_sprite_attribute |= attributes_.back().pt_sprite_tex != 0;
    }
    controls_.has_sprite_attribute &= registers.get<reg::SPI_INTERP_CONTROL_0>().pnt_sprite_ena != 0;
    constexpr std::array places{PixelPlace::Centre, PixelPlace::Centroid, PixelPlace::Sample};
    const uint32_t location = registers.get<reg::SPI_BARYC_CNTL>().pos_float_location;
    if (location >= places.size())
        refuse_value("SPI_BARYC_CNTL.POS_FLOAT_LOCATION", location);
    controls_.position_place = places[location];
    controls_.shades_samples = state.shader.invocations_per_pixel != 1;
    controls_.front_face_all_bits = registers.get<reg::SPI_BARYC_CNTL>().front_face_all_bits;
    controls_.post_depth_coverage = registers.get<reg::DB_SHADER_CONTROL>().pre_shader_depth_coverage_enable;
    controls_.sample_mask = state.sample_mask;
}

bool PixelStage::sees_vertex_order() const {
    return state_.has_provoking_sgpr ||
           std::any_of(attributes_.begin(), attributes_.end(), [](reg::SPI_PS_INPUT_CNTL_0 attribute) {
               return attribute.flat_shade && (attribute.offset & special_offset) != 0;
           });
}

void PixelStage::append_parameters(const runtime::DrawnPrimitive& primitive, std::vector<Parameter>& parameters) const {
    const uint32_t sprite = context_.registers.word<reg::SPI_INTERP_CONTROL_0>();
    const auto control = context_.registers.get<reg::SPI_INTERP_CONTROL_0>();
    const bool is_point = primitive.corners == 1;
    for (const reg::SPI_PS_INPUT_CNTL_0 attribute : attributes_) {
        const bool is_flat = attribute.flat_shade && control.flat_shade_ena;
        const bool is_special = (attribute.offset & special_offset) != 0;
        using enum rdna::ParameterMode;
        const rdna::ParameterMode mode = is_special                   ? PerVertex
                                         : is_flat                    ? Flat
                                         : attribute.fp16_interp_mode ? SmoothHalves
                                                                      : Smooth;
        for (unsigned channel = 0; channel < 4; ++channel) {
            const unsigned word = 4 * (attribute.offset % special_offset) + channel;
            Parameter& parameter = parameters.emplace_back();
            // RDNA3 marks a primitive's attribute, of which its ID is the only one here.
            if (context_.registers.are_rdna3() && std::bit_cast<reg::rdna3::SPI_PS_INPUT_CNTL_0>(attribute).prim_attr)
                parameter.p0 = channel == 0 ? primitive.id : 0;
            else if (attribute.pt_sprite_tex && controls_.has_sprite_attribute && is_point)
                parameter = sprite_parameter(get_field(sprite, 2 + 3 * channel, 3), control.pnt_sprite_top_1);
            else if (is_special && !is_flat)
                parameter.p0 = as_bits(float(attribute.default_val >> (channel == 3 ? 0 : 1) & 1));
            else
                parameter = rdna::make_parameter(primitive, word, mode);
        }
    }
    if (has_primitive_attribute_)
        parameters.insert(parameters.end(), {{primitive.id}, {}, {}, {}});
}

void PixelStage::shade(unsigned worker, const runtime::FragmentWave& wave, runtime::FragmentOutputs& outputs) {
    std::vector<Parameter>& parameters = runtime::thread_cache<ParameterBuffer>().parameters;
    parameters.clear();
    rdna::RasterizedQuads quads(controls_, wave, outputs);
    for (size_t q = 0, first = 0; q < wave.quads.size(); ++q) {
        if (q == 0 || wave.quads[q].primitive != wave.quads[q - 1].primitive) {
            first = parameters.size();
            append_parameters(*wave.quads[q].primitive, parameters);
        }
        quads.quad_parameters[q] = first;
    }
    quads.parameters = parameters;
    // What the state promises and the shader leaves out must not depend on the worker's last wave.
    if (state_.depth_format != rdna::ExportFormat::Zero)
        outputs.depth = outputs.stencil = outputs.sample_mask = outputs.coverage_alpha = {};
    stage_.run(worker, [&](rdna::PixelLauncher& launcher) { launcher.run(state_, quads, outputs); });
    if (draw_.alpha_to_coverage && !takes_alpha_with_depth(context_.registers))
        outputs.coverage_alpha = outputs.colors[0][3];
}

} // namespace tepui::amd_device
