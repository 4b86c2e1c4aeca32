// Expands the operations and system values that the hardware lacks, or has in another form: many ALU operations,
// layered lookups, interpolation at an offset, the helper flag, and the indices of invocations and
// subgroups. Nothing here depends on the driver; see lower_bindings.cpp for what does.
//
// It must follow the passes that build such operations themselves. No later rule brings an expanded ALU operation back.
// It takes one walk, and optimize() again only if the shader asks whether it is a helper.
#include <algorithm>
#include <numbers>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// In a compute shader, even where a wave has twice as many lanes.
constexpr uint32_t subgroup_lanes = adreno::single_wave_lanes;

// The hardware's sine and cosine are accurate only from -pi to pi, so whole turns are subtracted first.
Value reduce_angle(nir::Builder& b, Value angle) {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    const unsigned bits = b.bit_size(angle);
    const Value wide = b.f2f(angle, 32);
    return b.f2f(b.ffma(b.fround_even(b.fmul(wide, b.f32(1 / turn))), b.f32(-turn), wide), bits);
}

// A varying divided by w is linear on the screen, and so is 1 / w. Both can therefore be moved to the offset along
// their derivatives, and divided there.
Value interpolate_at_offset(nir::Builder& b, const nir::Instr& instr, Value offset) {
    const Value value =
        b.load_varying(instr.components, 32, instr.location(), instr.component(), instr.interpolation());
    const auto shift = [&](Value linear) {
        const Value moved = b.ffma(b.derivative(Op::ddx, linear), offset.channel(0), linear);
        return b.ffma(b.derivative(Op::ddy, linear), offset.channel(1), moved);
    };
    if (instr.interpolation() != Interpolation::Smooth)
        return instr.interpolation() == Interpolation::Flat ? value : shift(value);
    const Value inverse_w = b.load_frag_coord().channel(3);
    const Value over_w = shift(b.fmul(value, inverse_w));
    return b.fmul(over_w, b.frcp(shift(inverse_w)));
}

class SystemLowering : public nir::Rewriter {
public:
    explicit SystemLowering(Context& context) : Rewriter(context.shader), context_(context) {}

    // A lane is a helper if it covers no sample or has been demoted, which a new variable tracks. Returns whether that
    // variable was added, since it must then be promoted to SSA values.
    bool lower() {
        if (old.ops.has(Op::is_helper))
            helper_ = b.add_local(b.ieq(b.load_sample_mask_in(), b.u32(0)));
        run();
        return helper_.has_value();
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op == Op::demote_if && helper_) {
            const Value was_helper = b.load_local(*helper_);
            b.store_local(*helper_, b.ior(was_helper, translate(old.source(instr, 0))));
        }
        if (const Value replacement = expand(instr))
            map(index, replacement);
        else
            Rewriter::visit(index, instr);
    }

    // The id along an axis of size 1 is known to be 0.
    Value local_id() {
        const Value id = b.load_local_invocation_id();
        const auto axis = [&](unsigned i) {
            return b.shader().interface.workgroup_size[i] == 1 ? b.u32(0) : id.channel(i);
        };
        return b.vec({axis(0), axis(1), axis(2)});
    }

    Value local_index() {
        const std::array<uint32_t, 3> size = b.shader().interface.workgroup_size;
        const Value id = local_id();
        const Value row = b.iadd(b.imul(id.channel(2), b.u32(size[1])), id.channel(1));
        return b.iadd(b.imul(row, b.u32(size[0])), id.channel(0));
    }

    // The hardware drops the fraction of an array layer, so half a layer is added. Rounding before that sends ties to
    // the even layer, as on the other targets.
    Value round_layer(const nir::Instr& lookup) {
        const Resource& resource = b.shader().interface.resources[lookup.resource()];
        if (!resource.arrayed)
            return {};
        nir::TexSources sources;
        std::ranges::copy(translate_sources(lookup), sources.begin());
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < resource.coordinates(); ++i)
            parts[i] = sources[nir::tex_source::coord].channel(i);
        const uint8_t flags = std::exchange(b.alu_flags, nir::flag::exact);
        parts[resource.axes()] = b.fadd(b.fround_even(parts[resource.axes()]), b.f32(0.5F));
        b.alu_flags = flags;
        sources[nir::tex_source::coord] = b.vec(nir::Values(parts.data(), resource.coordinates()));
        return b.copy(lookup, sources);
    }

    // A storage cube is described as an array of its faces, so the size query counts six for each cube.
    Value count_cubes(const nir::Instr& query) {
        const Resource& resource = b.shader().interface.resources[query.resource()];
        if (resource.dim != ImageDim::Cube || query.components < 3)
            return {};
        const Value size = b.copy(query, translate_sources(query));
        return b.vec({size.channel(0), size.channel(1), b.udiv(size.channel(2), b.u32(6))});
    }

    Value expand(const nir::Instr& instr) {
        const bool compute = context_.stage() == Stage::Compute;
        if (instr.has(nir::trait::sampler) && !instr.has(nir::trait::query))
            return round_layer(instr);
        switch (instr.op) {
        case Op::fsin:
        case Op::fcos: return b.alu(instr.op, reduce_angle(b, translate(old.source(instr, 0))));
        case Op::load_varying_at_offset:
            if (context_.key.sample_shading)
                fail_at(b.shader().place(instr.line), ErrorKind::Unsupported,
                        "{} does not support interpolateAtOffset where every sample is shaded", context_.chip.name);
            return interpolate_at_offset(b, instr, translate(old.source(instr, 0)));
        case Op::image_size: return count_cubes(instr);
        case Op::is_helper: return b.load_local(helper_.value());
        case Op::load_local_invocation_id: return local_id();
        case Op::load_local_invocation_index: return local_index();
        case Op::load_subgroup_size: return b.u32(compute ? subgroup_lanes : context_.lanes());
        case Op::load_subgroup_invocation: return compute ? b.umod(local_index(), b.u32(subgroup_lanes)) : Value{};
        case Op::load_subgroup_id: return compute ? b.udiv(local_index(), b.u32(subgroup_lanes)) : Value{};
        case Op::load_num_subgroups:
            return b.u32(divide_up(b.shader().interface.workgroup_invocations(), subgroup_lanes));
        default: return {};
        }
    }

    Context& context_;
    std::optional<nir::VariableId> helper_;
};

} // namespace

void lower_system(Context& context, const nir::OpSet& missing_alu) {
    nir::Shader& shader = context.shader;
    // The next copy expands these, which is this pass's own or else that of lower_bindings().
    shader.form.lowered.add(missing_alu);
    const bool has_layers = std::ranges::any_of(shader.interface.resources, &Resource::arrayed);
    const bool has_work =
        has_layers ||
        shader.ops.has_any({Op::fsin, Op::fcos, Op::load_varying_at_offset, Op::image_size, Op::is_helper,
                            Op::load_local_invocation_id, Op::load_local_invocation_index, Op::load_subgroup_size,
                            Op::load_subgroup_invocation, Op::load_subgroup_id, Op::load_num_subgroups});
    if (has_work && SystemLowering(context).lower())
        nir::optimize(context.shader, context.tuning);
}

} // namespace tepui::ir3
