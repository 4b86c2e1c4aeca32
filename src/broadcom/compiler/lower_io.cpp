// Puts inputs and fragment outputs into the shapes that the hardware has, in one copy of the shader.
//
// Inputs become scalar loads. V3D interpolates each varying in one way and at one point, so any other way is computed
// from that value: a varying without perspective on 3.3, at an offset, or at the centroid if it is also read at the
// centre. Colours are gathered and stored once at the end, as the words that the tile buffer takes, and what a target
// held before is loaded whole in the same form.
//
// It needs each output to be stored outside control flow, as nir's linker leaves them.
#include <algorithm>
#include <bitset>

#include "broadcom/compiler/inputs.h"
#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::v3d {
namespace {

// Each component is read by an instruction of its own, so the scheduler may place them apart.
nir::Value split_input(nir::Builder& b, nir::Instr model, nir::Values sources) {
    std::array<nir::Value, 4> parts;
    const unsigned count = model.components;
    const std::optional<nir::Value> vertex = sources.empty() ? std::nullopt : std::optional(sources[0]);
    model.components = 1;
    for (unsigned i = 0; i < count; ++i, ++model.imm[1])
        parts[i] = b.copy(model, vertex ? nir::Values(&*vertex, 1) : nir::Values());
    return b.vec(nir::Values(parts.data(), count));
}

bool is_stored_times_w(const nir::Instr& load, const qpu::Device& device) {
    return load.interpolation() == Interpolation::NoPerspective && !device.has_interpolation_flags;
}

// A varying's value at `offset` from where it was interpolated, extrapolated from its derivatives. That is exact for
// what is linear on the screen: a varying without perspective, or one with perspective once it is divided by w.
nir::Value move_varying(nir::Builder& b, nir::Value centre, Interpolation interpolation, nir::Value offset) {
    const auto moved = [&](nir::Value value) {
        const nir::Value across = b.fmul(b.derivative(nir::Op::ddx_fine, value), offset.channel(0));
        return b.fadd(value, b.fadd(across, b.fmul(b.derivative(nir::Op::ddy_fine, value), offset.channel(1))));
    };
    if (interpolation != Interpolation::Smooth)
        return interpolation == Interpolation::Flat ? centre : moved(centre);
    const nir::Value inverse_w = b.load_frag_coord().channel(3);
    const nir::Value over_w = moved(b.fmul(centre, inverse_w));
    return b.fdiv(over_w, moved(inverse_w));
}

// From the pixel's centre to the first covered one of its four samples.
nir::Value offset_of_first_sample(nir::Builder& b, nir::Value covered) {
    constexpr float positions[4][2] = {{-0.125F, -0.375F}, {0.375F, -0.125F}, {-0.375F, 0.125F}, {0.125F, 0.375F}};
    nir::Value offset = b.f32(0).splat(2);
    for (unsigned sample = 4; sample-- > 0;) {
        const nir::Value is_covered = b.ine(b.iand(covered, b.u32(1U << sample)), b.u32(0));
        offset = b.bcsel(is_covered, b.vec({b.f32(positions[sample][0]), b.f32(positions[sample][1])}), offset);
    }
    return offset;
}

bool reads_centre(nir::Op op) {
    using nir::Op;
    return op == Op::load_varying || op == Op::load_varying_sample || op == Op::load_varying_at_offset ||
           op == Op::load_varying_at_sample;
}

class InputOutputLowering : public nir::Rewriter {
public:
    InputOutputLowering(nir::Shader& shader, const CompileContext& context)
        : Rewriter(shader), device_(context.device), abi_(context.abi), key_(context.key),
          shades_samples_(key_.multisampled && (key_.sample_shading || needs_sample_shading(old, shader.interface))) {
        for (const nir::Instr& instr : old.instrs) {
            if (reads_centre(instr.op))
                read_at_centre_.set(instr.location());
            if (instr.op == nir::Op::load_framebuffer || instr.op == nir::Op::load_output) {
                uint32_t& channels = targets_.at(instr.location()).channels_read;
                channels = std::max(channels, instr.component() + instr.components);
            }
        }
    }

    void store_colours() {
        for (uint32_t number = 0; number < targets_.size(); ++number) {
            b.line = targets_[number].line;
            if (const nir::Value words = words_of(targets_[number].colour, number))
                b.store_output(words, number, 0);
            for (uint32_t sample = 0; sample < samples_per_pixel; ++sample)
                if (const nir::Value words = words_of(targets_[number].samples[sample], number))
                    b.store_output_sample(words, number, 0, sample);
        }
    }

private:
    using Colour = std::array<nir::Value, 4>;
    struct Target {
        Colour colour;
        std::array<Colour, samples_per_pixel> samples; // instead of that, if each has its own
        uint32_t channels_read = 0;
        SourceLine line; // of its last store
    };

    // A target gets its channels up to the last that the shader wrote, with zero in any gap.
    nir::Value words_of(Colour colour, uint32_t target) {
        auto count = unsigned(colour.rend() -
                              std::find_if(colour.rbegin(), colour.rend(), [](nir::Value v) { return bool(v); }));
        if (count == 0)
            return {};
        std::replace(colour.begin(), colour.end(), nir::Value(), b.u32(0));
        if (is_half_target(b.shader(), abi_, target)) {
            colour = {b.pack_half(colour[0], colour[1]), b.pack_half(colour[2], colour[3])};
            count = (count + 1) / 2;
        }
        return b.vec(nir::Values(colour.data(), count));
    }

    nir::Value old_colour(const nir::Instr& load, uint32_t sample) {
        const uint32_t target = load.location(), channels = targets_[target].channels_read;
        if (!is_half_target(b.shader(), abi_, target))
            return b.load_framebuffer(channels, 32, target, 0, sample).channels(load.component(), load.components);
        const nir::Value words = b.load_framebuffer((channels + 1) / 2, 32, target, 0, sample);
        Colour colour;
        for (unsigned i = 0; i < channels; ++i)
            colour[i] = b.alu(i % 2 == 0 ? nir::Op::unpack_half_low : nir::Op::unpack_half_high, words.channel(i / 2));
        return b.vec(nir::Values(&colour[load.component()], load.components));
    }

    // Framebuffer fetch. The tile buffer gives all samples of the pixel, and the shader picks its own.
    nir::Value fetch_colour(const nir::Instr& load) {
        nir::Value colour = old_colour(load, 0);
        for (uint32_t sample = 1; key_.multisampled && sample < samples_per_pixel; ++sample) {
            const nir::Value other = old_colour(load, sample), own = b.load_sample_id();
            colour = b.bcsel(b.ieq(own, b.u32(sample)), other, colour);
        }
        return colour;
    }

    // The offset is from the pixel's centre. Where samples are shaded, which a driver may turn on for any shader of a
    // multisampled pipeline, the varying arrives interpolated at the sample instead.
    nir::Value at_offset(const nir::Instr& load, nir::Value offset) {
        if (key_.multisampled) {
            const nir::Value from_centre = b.fsub(b.load_sample_pos(), b.f32(0.5F));
            offset = b.fsub(offset, from_centre);
        }
        return move_varying(b, at_centre(load), load.interpolation(), offset);
    }

    nir::Value at_centre(const nir::Instr& load) {
        const bool times_w = is_stored_times_w(load, device_);
        const nir::Instr model = {.op = nir::Op::load_varying,
                                  .components = load.components,
                                  .bit_size = load.bit_size,
                                  .flags = load.flags,
                                  .imm = {load.location(), load.component(),
                                          uint32_t(times_w ? Interpolation::Smooth : load.interpolation())}};
        const nir::Value value = split_input(b, model, {});
        return times_w ? b.fmul(value, b.load_frag_coord().channel(3)) : value;
    }

    // The hardware interpolates a varying at one place. If that must be the centre, the shader finds the centroid.
    nir::Value at_centroid(const nir::Instr& load) {
        if (load.interpolation() == Interpolation::Flat || shades_samples_)
            return at_centre(load);
        if (device_.has_interpolation_flags && !read_at_centre_[load.location()])
            return split_input(b, load, {});
        const nir::Value centre = at_centre(load), covered = b.load_sample_mask_in();
        const nir::Value is_whole = b.ieq(covered, abi_.global_word(UniformKind::AllSamples).load(b));
        return b.bcsel(is_whole, centre, at_offset(load, offset_of_first_sample(b, covered)));
    }

    nir::Value at_sample(const nir::Instr& load) {
        if (!key_.multisampled)
            return at_centre(load);
        const nir::Value sample = translate(old.source(load, 0));
        return at_offset(load, offset_of_first_sample(b, b.ishl(b.u32(1), sample)));
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        using nir::Op;
        switch (instr.op) {
        case Op::load_input:
        case Op::load_vertex_input: return map(index, split_input(b, instr, translate_sources(instr)));
        case Op::load_varying:
        case Op::load_varying_sample: return map(index, at_centre(instr));
        case Op::load_varying_centroid: return map(index, at_centroid(instr));
        case Op::load_varying_at_offset: return map(index, at_offset(instr, translate(old.source(instr, 0))));
        case Op::load_varying_at_sample: return map(index, at_sample(instr));
        case Op::load_framebuffer: return map(index, old_colour(instr, instr.sample_index()));
        case Op::load_output: return map(index, fetch_colour(instr));
        case Op::load_point_coord:
            // Only a point has these varyings, and reading them elsewhere would take two of the shader's own.
            if (!key_.points)
                return map(index, b.f32(0).splat(2));
            break;
        default: break;
        }
        const bool is_store = instr.op == Op::store_output || instr.op == Op::store_output_sample;
        if (!is_store || b.shader().stage() != Stage::Fragment || instr.location() >= location::first_builtin)
            return Rewriter::visit(index, instr);
        Target& target = targets_.at(instr.location());
        target.line = instr.line;
        Colour& colour = instr.op == Op::store_output ? target.colour : target.samples.at(instr.sample_index());
        const nir::Value value = translate(old.source(instr, 0));
        for (unsigned i = 0; i < value.components(); ++i)
            colour[instr.component() + i] = b.shader().scalar(value, i);
    }

    const qpu::Device& device_;
    const BindingAbi& abi_;
    const VariantKey& key_;
    const bool shades_samples_; // varyings arrive interpolated at the sample, not at the pixel's centre
    std::bitset<location::count> read_at_centre_;
    std::array<Target, 8> targets_{};
};

} // namespace

bool is_integer_target(const nir::Shader& fragment, uint32_t target) {
    const auto& outputs = fragment.interface.outputs;
    return std::any_of(outputs.begin(), outputs.end(), [target](const tepui::Varying& output) {
        return output.location == target && output.type != BaseType::Float;
    });
}

bool is_half_target(const nir::Shader& fragment, const BindingAbi& abi, uint32_t target) {
    return abi.takes_halves(target) && !is_integer_target(fragment, target);
}

// Interpolating v * w with perspective, and dividing by the pixel's w, gives v without perspective.
std::vector<Slot> varyings_times_w(const nir::Shader& fragment, const qpu::Device& device) {
    std::vector<Slot> slots;
    for (const nir::Instr& instr : fragment.instrs)
        if ((is_varying(instr) || reads_centre(instr.op)) && is_stored_times_w(instr, device))
            for (unsigned i = 0; i < instr.components; ++i)
                slots.push_back({uint16_t(instr.location()), uint8_t(instr.component() + i)});
    return slots;
}

void lower_io(nir::Shader& shader, const CompileContext& context) {
    InputOutputLowering lowering(shader, context);
    lowering.run();
    lowering.store_colours();
}

} // namespace tepui::v3d
