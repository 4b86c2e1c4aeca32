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

// The hardware's sine and cosine are accurate only from -pi to pi, so whole turns are subtracted first.
Value reduce_angle(nir::Builder& b, Value angle) {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    const unsigned bits = b.bit_size(angle);
    const Value wide = b.f2f(angle, 32);
    return b.f2f(b.ffma(b.fround_even(b.fmul(wide, b.f32(1 / turn))), b.f32(-turn), wide), bits);
}

// A value that is linear on the screen, with its derivatives.
struct Plane {
    Value center, dx, dy;

    static Plane of(nir::Builder& b, Value value) {
        return {value, b.derivative(Op::ddx, value), b.derivative(Op::ddy, value)};
    }
    Value at(nir::Builder& b, Value offset) const {
        return b.ffma(dy, offset.channel(1), b.ffma(dx, offset.channel(0), center));
    }
};

class SystemLowering : public nir::Rewriter {
public:
    explicit SystemLowering(Context& context) : Rewriter(context.shader), context_(context) {}

    // A lane is a helper if it covers no sample or has been demoted, which a new variable tracks. Returns whether that
    // variable was added, since it must then be promoted to SSA values.
    bool lower() {
        if (old.ops.has(Op::is_helper))
            helper_ = b.add_local(b.ieq(b.load_sample_mask_in(), b.u32(0)));
        if (old.ops.has_any({Op::load_varying_at_offset, Op::load_varying_at_sample}))
            find_planes();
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

    // The perspective weights are linear on the screen once they are divided by w, and so is 1 / w. Derivatives are
    // taken at the start of the shader, where all lanes of a quad are active.
    void find_planes() {
        inverse_w_ = Plane::of(b, frag_coord().channel(3));
        if (context_.conventions.shades_each_sample)
            inverse_w_.center = inverse_w_.at(b, b.fneg(sample_offset(b.load_sample_id())));
        const Value inverse_w = inverse_w_.center;
        weights_over_w_ = Plane::of(b, b.fmul(load_register(b, Semantic::PerspectiveWeights, 2), inverse_w));
        linear_weights_ = Plane::of(b, load_register(b, Semantic::LinearWeights, 2));
    }

    Value interpolate_at(const nir::Instr& load, Value offset) {
        if (load.interpolation() == Interpolation::Flat)
            return b.load_varying(load.components, 32, load.location(), load.component(), Interpolation::Flat);
        const bool smooth = load.interpolation() == Interpolation::Smooth;
        Value weights = (smooth ? weights_over_w_ : linear_weights_).at(b, offset);
        if (smooth)
            weights = b.fmul(weights, b.frcp(inverse_w_.at(b, offset)));
        return b.load_interpolated(load.components, 32, weights, load.location(), load.component());
    }

    // x and y arrive as integers with four bits of fraction, with the centre of a pixel at a half.
    Value frag_coord() {
        const Value raw = load_register(b, Semantic::FragCoord, 4);
        const Value sixteenths = b.u2f(raw.channels(0, 2), 32);
        Value position = b.fmul(sixteenths, b.f32(1.0F / 16));
        if (b.shader().interface.fragment.pixel_center_integer)
            position = b.fadd(position, b.f32(-0.5F));
        return b.vec({position, raw.channels(2, 2)});
    }

    Value sample_offset(Value sample) { return b.target_alu(2, 32, sample, {}, {}, SampleOffset); }

    // The id along an axis of size 1 is known to be 0.
    Value local_id() {
        const Value id = b.load_local_invocation_id();
        const auto axis = [&](unsigned i) {
            return b.shader().interface.workgroup_size[i] == 1 ? b.u32(0) : id.channel(i);
        };
        return b.vec({axis(0), axis(1), axis(2)});
    }

    Value workgroup_side(unsigned axis) {
        const Conventions& conventions = context_.conventions;
        if (conventions.most_invocations == 0)
            return b.u32(b.shader().interface.workgroup_size[axis]);
        return b.load_uniform(1, 32, b.u32(conventions.size_offset + 4 * axis));
    }

    Value count_subgroups(uint32_t lanes) {
        Value invocations = b.u32(1);
        for (unsigned axis = 0; axis < 3; ++axis)
            invocations = b.imul(invocations, workgroup_side(axis));
        const Value rounded = b.iadd(invocations, b.u32(lanes - 1));
        return b.udiv(rounded, b.u32(lanes));
    }

    Value local_index() {
        if (context_.stage() != Stage::Compute)
            return b.load_local_invocation_index();
        const Value id = local_id();
        const Value row = b.iadd(b.imul(id.channel(2), workgroup_side(1)), id.channel(1));
        return b.iadd(b.imul(row, workgroup_side(0)), id.channel(0));
    }

    // The hardware drops the fraction of an array layer, so half a layer is added. Rounding before that sends ties to
    // the even layer.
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
        Value& layer = parts[resource.axes()];
        if (context_.conventions.layers_round_to_even)
            layer = b.fround_even(layer);
        layer = b.fadd(layer, b.f32(0.5F));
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
        const uint32_t subgroup_lanes = context_.conventions.subgroup_lanes;
        if (instr.has(nir::trait::sampler) && !instr.has(nir::trait::query))
            return round_layer(instr);
        switch (instr.op) {
        case Op::fsin:
        case Op::fcos: return b.alu(instr.op, reduce_angle(b, translate(old.source(instr, 0))));
        case Op::load_varying_at_offset: return interpolate_at(instr, translate(old.source(instr, 0)));
        case Op::load_varying_at_sample: return interpolate_at(instr, sample_offset(translate(old.source(instr, 0))));
        case Op::load_sample_pos: {
            const Value offset = sample_offset(b.load_sample_id());
            return b.fadd(offset, b.f32(0.5F));
        }
        case Op::load_frag_coord: return frag_coord();
        case Op::image_size: return count_cubes(instr);
        case Op::is_helper: return b.load_local(helper_.value());
        case Op::load_local_invocation_id: return local_id();
        case Op::load_local_invocation_index: return local_index();
        case Op::load_subgroup_size: return b.u32(subgroup_lanes);
        case Op::load_subgroup_invocation:
        case Op::load_subgroup_id: {
            const Value index = local_index();
            return b.alu(instr.op == Op::load_subgroup_id ? Op::udiv : Op::umod, index, b.u32(subgroup_lanes));
        }
        case Op::load_num_subgroups: return count_subgroups(subgroup_lanes);
        default: return {};
        }
    }

    Context& context_;
    std::optional<nir::VariableId> helper_;
    Plane inverse_w_, weights_over_w_, linear_weights_;
};

// Nearly every compute shader reads its local id, but few along an axis of size 1.
bool reads_known_local_id(const nir::Shader& shader) {
    const auto is_known = [&](Value source) {
        for (unsigned i = 0; shader.def(source).op == Op::load_local_invocation_id && i < source.components(); ++i)
            if (shader.interface.workgroup_size[source.swizzle(i)] == 1)
                return true;
        return false;
    };
    return shader.ops.has(Op::load_local_invocation_id) &&
           std::ranges::any_of(shader.instrs, [&](const nir::Instr& instr) {
               return std::ranges::any_of(shader.sources(instr), is_known);
           });
}

} // namespace

Value load_register(nir::Builder& b, Semantic semantic, unsigned components) {
    return b.load_vector_argument(components, 32, uint32_t(semantic), 0);
}

void lower_system(Context& context, const nir::OpSet& missing_alu) {
    nir::Shader& shader = context.shader;
    // The next copy expands these, which is this pass's own or else that of lower_bindings().
    shader.form.lowered.add(missing_alu);
    const bool has_layers = std::ranges::any_of(shader.interface.resources, &Resource::arrayed);
    const bool has_work =
        has_layers || reads_known_local_id(shader) ||
        shader.ops.has_any({Op::fsin, Op::fcos, Op::load_varying_at_offset, Op::load_varying_at_sample,
                            Op::load_sample_pos, Op::load_frag_coord, Op::image_size, Op::is_helper,
                            Op::load_local_invocation_index, Op::load_subgroup_size, Op::load_subgroup_invocation,
                            Op::load_subgroup_id, Op::load_num_subgroups});
    if (has_work && SystemLowering(context).lower())
        nir::optimize(context.shader, context.tuning);
}

} // namespace tepui::ir3
