// Inputs, system values and fragment outputs, in the shapes that the hardware has.
#include <algorithm>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/rewriter.h"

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

// A varying divided by w is linear on the screen, and so is 1 / w.
nir::Value interpolate_at_offset(nir::Builder& b, nir::Instr model, nir::Value offset) {
    const Interpolation interpolation = model.interpolation();
    model.op = nir::Op::load_varying;
    model.source_count = 0;
    const nir::Value centre = split_input(b, model, {});
    const auto moved = [&](nir::Value value) {
        return b.fadd(value, b.fadd(b.fmul(b.derivative(nir::Op::ddx_fine, value), offset.channel(0)),
                                    b.fmul(b.derivative(nir::Op::ddy_fine, value), offset.channel(1))));
    };
    if (interpolation != Interpolation::Smooth)
        return interpolation == Interpolation::Flat ? centre : moved(centre);
    const nir::Value inverse_w = b.load_frag_coord().channel(3);
    return b.fdiv(moved(b.fmul(centre, inverse_w)), moved(inverse_w));
}

// Collects the colours, and stores whole targets at the end.
class InputOutputLowering : public nir::Rewriter {
public:
    InputOutputLowering(nir::Shader& shader, const VariantKey& key) : Rewriter(shader), key_(key) {}

    void store_colours() {
        for (uint32_t target = 0; target < colours_.size(); ++target) {
            std::array<nir::Value, 4>& colour = colours_[target];
            auto count = unsigned(colour.rend() -
                                  std::find_if(colour.rbegin(), colour.rend(), [](nir::Value v) { return bool(v); }));
            if (count == 0)
                continue;
            std::replace(colour.begin(), colour.end(), nir::Value(), b.u32(0));
            if (is_half_target(b.shader(), key_, target)) {
                colour = {b.pack_half(colour[0], colour[1]), b.pack_half(colour[2], colour[3])};
                count = (count + 1) / 2;
            }
            b.store_output(b.vec(nir::Values(colour.data(), count)), target, 0);
        }
    }

private:
    void visit(uint32_t index, const nir::Instr& instr) override {
        using nir::Op;
        switch (instr.op) {
        case Op::load_input:
        case Op::load_vertex_input:
        case Op::load_varying:
        case Op::load_varying_centroid: return map(index, split_input(b, instr, translate_sources(instr)));
        case Op::load_varying_at_offset:
            return map(index, interpolate_at_offset(b, instr, translate(old.source(instr, 0))));
        case Op::load_base_vertex: return map(index, load_stream_word(b, {UniformKind::DrawParameter, 0, 0}));
        case Op::load_base_instance: return map(index, load_stream_word(b, {UniformKind::DrawParameter, 0, 1}));
        case Op::load_draw_id: return map(index, load_stream_word(b, {UniformKind::DrawParameter, 0, 2}));
        default: break;
        }
        if (instr.op != Op::store_output || b.shader().stage() != Stage::Fragment ||
            instr.location() >= location::first_builtin)
            return Rewriter::visit(index, instr);
        if (instr.location() >= colours_.size())
            fail_at(b.shader().place(instr.line), ErrorKind::Limit,
                    "the shader writes colour target %u, but V3D has %zu", instr.location(), colours_.size());
        const nir::Value value = translate(old.source(instr, 0));
        for (unsigned i = 0; i < value.components(); ++i)
            colours_[instr.location()][instr.component() + i] = b.shader().scalar(value, i);
    }

    const VariantKey& key_;
    std::array<std::array<nir::Value, 4>, 8> colours_{};
};

} // namespace

bool is_half_target(const nir::Shader& fragment, const VariantKey& key, uint32_t target) {
    const auto& outputs = fragment.interface.outputs;
    return key.narrow_color_targets &&
           std::none_of(outputs.begin(), outputs.end(), [target](const tepui::Varying& output) {
               return output.location == target && output.type != BaseType::Float;
           });
}

void lower_io(nir::Shader& shader, const VariantKey& key) {
    InputOutputLowering lowering(shader, key);
    lowering.run();
    lowering.store_colours();
}

nir::Value load_stream_word(nir::Builder& b, const Uniform& uniform) {
    return b.load_driver_constant(uint32_t(uniform.kind) | uniform.resource << 16,
                                  uniform.data | uniform.element << 16);
}

Uniform stream_word_of(const nir::Instr& instr) {
    return {UniformKind(instr.kind() & 0xff), uint16_t(instr.kind() >> 16), instr.slot() & 0xffff,
            uint16_t(instr.slot() >> 16)};
}

} // namespace tepui::v3d
