// What the key adds to a fragment shader. The rasteriser neither clips to planes nor smooths lines, so the shader
// starts by discarding for those. It ends by sending its colours to the targets that exist, through what the blender
// lacks: alpha to coverage, alpha to one, swapped channels and logic operations.
#include <numbers>

#include "mesa/v3d/import_shader.h"
#include "mesa/v3d/logic_op.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

class V3dFragmentImporter final : public V3dImporter {
public:
    V3dFragmentImporter(const V3dRequest& request, const nir::Tuning& tuning)
        : V3dImporter(request, tuning), key_(request.fragment_key()) {}

    void emit_prologue() override {
        nir::Value least;
        for_each_bit(key_.base.ucp_enables, [&](unsigned plane) {
            const nir::Value distance =
                b.load_varying(1, 32, VARYING_SLOT_CLIP_DIST0 + plane / 4, plane % 4, Interpolation::Smooth);
            least = least ? b.fmin(least, distance) : distance;
        });
        if (least)
            b.demote_if(b.flt(least, b.f32(0)));
        if (key_.line_smoothing && key_.is_lines) {
            const nir::Value coverage = line_coverage();
            b.demote_if(b.fge(b.f32(0), coverage));
            line_coverage_ = b.fmin(coverage, b.f32(1));
        }
    }

    bool import_intrinsic(const nir_intrinsic_instr& intrinsic) override {
        // A pixel has four multisample flags even if it has one sample.
        if (intrinsic.intrinsic != nir_intrinsic_load_sample_mask_in || key_.msaa)
            return V3dImporter::import_intrinsic(intrinsic);
        const nir::Value flags = b.load_sample_mask_in();
        define(intrinsic.def, b.umin(flags, b.u32(1)));
        return true;
    }

    nir::Value load_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        if (io.is_output)
            return outputs_.at(io.slot).load(b, model.component(), model.components);
        if (const nir::Value whole = rasteriser_input(io.slot))
            return whole.channels(model.component(), model.components);
        nir::Instr load = model;
        if (load.op == nir::Op::load_varying_centroid && !key_.msaa)
            load.op = nir::Op::load_varying;
        return b.copy(load, sources);
    }

    void store_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        if (io.is_second_source || io.slot == FRAG_RESULT_STENCIL)
            fail(ErrorKind::Unsupported, "V3D has no {}",
                 io.is_second_source ? "dual-source blending" : "stencil export");
        outputs_.at(io.slot).store(b, model.component(), sources[0]);
    }

    void emit_epilogue() override {
        Interface& interface = shader().interface;
        interface.outputs.clear();
        // The state tracker has moved the pixel's centre already.
        interface.fragment.pixel_center_integer = false;

        const nir::Value depth = outputs_[FRAG_RESULT_DEPTH].find(b, 0);
        if (depth)
            b.store_output(depth, location::depth, 0);
        const nir::Value samples = sample_mask();
        if (samples)
            b.store_output(samples, location::sample_mask, 0);
        for_each_bit(key_.cbufs, [&](unsigned target) { store_colour(target); });

        // With depth writes and queries off, it does not matter that a pixel is discarded after its depth test.
        const bool has_effects = source().info.num_images != 0 || source().info.num_ssbos != 0;
        if (key_.can_earlyz_with_discard && !depth && !samples && !has_effects && !interface.outputs.empty())
            interface.fragment.early_fragment_tests = true;
    }

private:
    struct Colour {
        std::array<nir::Value, 4> channels;
        unsigned count = 0; // as declared; zero if the shader has no such colour
        bool is_integer = false;
    };

    // The driver draws a smooth line wider than it is. Coverage is 1/2 at the true edge, and falls by 1 over the
    // diagonal of a pixel.
    nir::Value line_coverage() {
        // The coordinate comes scaled by w, towards 1.
        const nir::Value scaled = b.load_line_coord();
        const nir::Value from_edge = b.fsub(scaled, b.f32(1));
        const nir::Value across = b.fmul(from_edge, b.load_frag_coord().channel(3));
        const nir::Value from_middle = b.fabs(b.fadd(across, b.f32(0.5F)));
        const nir::Value pixels = b.fmul(from_middle, load_word(QUNIFORM_AA_LINE_WIDTH));
        const nir::Value width = load_word(QUNIFORM_LINE_WIDTH);
        const nir::Value inside = b.fsub(b.fmul(width, b.f32(0.5F)), pixels);
        const nir::Value slope = b.fmul(inside, b.f32(1 / std::numbers::sqrt2_v<float>));
        return b.fadd(slope, b.f32(0.5F));
    }

    // The value of an input that the stage before does not supply, or an absent one.
    nir::Value rasteriser_input(unsigned slot) {
        if (slot == VARYING_SLOT_POS)
            return b.load_frag_coord();
        if (slot == VARYING_SLOT_PRIMITIVE_ID && !key_.has_gs)
            return b.load_primitive_id();
        const unsigned unit = slot - VARYING_SLOT_TEX0;
        if (slot == VARYING_SLOT_PNTC || (unit < 8 && (key_.point_sprite_mask >> unit & 1) != 0))
            return b.vec({b.load_point_coord(), b.f32(0), b.f32(1)});
        return {};
    }

    Colour colour_for(unsigned target) {
        Colour colour;
        const auto fill_from = [&](unsigned slot) {
            nir_foreach_shader_out_variable(variable, &source()) {
                const glsl_type* const type = glsl_without_array(variable->type);
                if (slot - variable->data.location >= glsl_count_attribute_slots(variable->type, false))
                    continue;
                colour.count = std::max(colour.count, variable->data.location_frac + glsl_get_vector_elements(type));
                colour.is_integer = glsl_type_is_integer(type);
            }
            for (unsigned i = 0; i < 4; ++i)
                if (const nir::Value value = outputs_.at(slot).find(b, i))
                    colour.channels[i] = value;
        };
        fill_from(FRAG_RESULT_COLOR);
        fill_from(FRAG_RESULT_DATA0 + target);
        if (std::ranges::count(colour.channels, nir::Value()) == 4)
            return {};
        // The outputs of a shader that came as TGSI have no types.
        colour.is_integer |= ((key_.int_color_rb | key_.uint_color_rb) >> target & 1) != 0;
        if (nir::Value& alpha = colour.channels[3]; alpha && line_coverage_ && !colour.is_integer)
            alpha = b.fmul(alpha, line_coverage_);
        return colour;
    }

    nir::Value sample_mask() {
        const nir::Value written = outputs_[FRAG_RESULT_SAMPLE_MASK].find(b, 0);
        const Colour first = key_.sample_alpha_to_coverage ? colour_for(0) : Colour();
        if (!first.channels[3] || first.is_integer)
            return written;
        const nir::Value covered = b.alpha_to_coverage(first.channels[3]);
        return written ? b.iand(written, covered) : covered;
    }

    void store_colour(unsigned target) {
        Colour colour = colour_for(target);
        if (colour.count == 0)
            return;
        shader().interface.outputs.push_back(
            {.location = target, .type = colour.is_integer ? BaseType::Uint : BaseType::Float});
        std::ranges::replace(colour.channels, nir::Value(), b.u32(0));
        if (key_.sample_alpha_to_one && !colour.is_integer) {
            colour.channels[3] = b.f32(1);
            colour.count = 4;
        }
        if ((key_.swap_color_rb >> target & 1) != 0) {
            std::swap(colour.channels[0], colour.channels[2]);
            colour.count = std::max(colour.count, 3U);
        }
        const nir::Value whole = b.vec(colour.channels);
        if (!store_with_logic_op(b, key_, target, whole))
            b.store_output(whole.channels(0, colour.count), target, 0);
    }

    const v3d_fs_key& key_;
    std::array<HeldOutput, FRAG_RESULT_MAX> outputs_; // by slot
    nir::Value line_coverage_;
};

} // namespace

std::unique_ptr<V3dImporter> make_fragment_importer(const V3dRequest& request, const nir::Tuning& tuning) {
    return std::make_unique<V3dFragmentImporter>(request, tuning);
}

} // namespace tepui::mesa
