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

void number_descriptors(Context& context) {
    constexpr uint32_t table_sizes[] = {128, 16, 64, 16};
    const std::vector<Resource>& resources = context.shader.interface.resources;
    for (const bool bindless : {false, true}) {
        std::array<uint64_t, 4> used{};
        const auto take = [&](DescriptorTable table, uint32_t count) {
            return uint32_t((used[bindless ? 0 : table] += count) - count);
        };
        context.launch.bindless = bindless;
        context.launch.slots.clear();
        for (const Resource& resource : resources) {
            const ResourceKind kind = resource.kind;
            const bool has_byte_views = kind == ResourceKind::StorageBuffer && context.launch.byte_ranges;
            const uint32_t first = take(table_of(kind), resource.array_size * (has_byte_views ? 2 : 1));
            const bool own_sampler = kind == ResourceKind::SampledImage;
            context.launch.slots.push_back({first, own_sampler ? take(Samplers, resource.array_size) : first});
        }
        context.launch.slots.push_back({take(UniformBuffers, 1)});
        context.launch.slots.push_back({take(UniformBuffers, 1)});
        if (std::equal(used.begin(), used.end(), table_sizes, std::less_equal()))
            return;
    }
}

// The hardware's sine and cosine are only good from -pi to pi.
Value reduce_angle(nir::Builder& b, Value angle) {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    const unsigned bits = b.bit_size(angle);
    const Value wide = b.f2f(angle, 32);
    return b.f2f(b.ffma(b.fround_even(b.fmul(wide, b.f32(1 / turn))), b.f32(-turn), wide), bits);
}

// A varying divided by w is linear on the screen, and so is 1 / w.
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
    return b.fmul(shift(b.fmul(value, inverse_w)), b.frcp(shift(inverse_w)));
}

class SystemLowering : public nir::Rewriter {
public:
    explicit SystemLowering(Context& context) : Rewriter(context.shader), context_(context) {}

    // Says whether it added a variable.
    bool lower() {
        if (old.ops.has(Op::is_helper)) {
            helper_ = b.shader().add_variable({.bit_size = 1});
            b.store_var(*helper_, b.u32(0), b.ieq(b.load_sample_mask_in(), b.u32(0)));
        }
        run();
        return helper_.has_value();
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op == Op::demote_if && helper_)
            b.store_var(*helper_, b.u32(0), b.ior(b.load_var(*helper_, b.u32(0)), translate(old.source(instr, 0))));
        if (const Value replacement = expand(instr))
            map(index, replacement);
        else
            Rewriter::visit(index, instr);
    }

    Value driver_word(ConstKind kind, uint32_t component = 0) {
        return b.load_driver_constant(uint32_t(kind), component);
    }
    Value driver_vector(ConstKind kind) {
        return b.vec({driver_word(kind, 0), driver_word(kind, 1), driver_word(kind, 2)});
    }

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

    // The chip wants half a layer added. Rounding first sends ties to the even layer, as on the other targets.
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

    // A storage cube is described as an array of its faces.
    Value count_cubes(const nir::Instr& query) {
        const Resource& resource = b.shader().interface.resources[query.resource()];
        if (resource.dim != ImageDim::Cube || query.components < 3)
            return {};
        const Value size = b.copy(query, translate_sources(query));
        return b.vec({size.channel(0), size.channel(1), b.udiv(size.channel(2), b.u32(6))});
    }

    Value expand(const nir::Instr& instr) {
        const bool compute = context_.stage() == Stage::Compute;
        switch (instr.op) {
        case Op::fsin:
        case Op::fcos: return b.alu(instr.op, reduce_angle(b, translate(old.source(instr, 0))));
        case Op::load_varying_at_offset:
            if (context_.key.sample_shading)
                fail_at(b.shader().place(instr.line), ErrorKind::Unsupported,
                        "a630 does not support interpolateAtOffset where every sample is shaded");
            return interpolate_at_offset(b, instr, translate(old.source(instr, 0)));
        case Op::tex:
        case Op::tex_bias:
        case Op::tex_lod:
        case Op::tex_grad:
        case Op::tex_gather: return round_layer(instr);
        case Op::image_size: return count_cubes(instr);
        case Op::is_helper: return b.load_var(helper_.value_or(0), b.u32(0));
        case Op::load_base_vertex: return driver_word(ConstKind::BaseVertex);
        case Op::load_base_instance: return driver_word(ConstKind::BaseInstance);
        case Op::load_draw_id: return driver_word(ConstKind::DrawId);
        case Op::load_num_workgroups: return driver_vector(ConstKind::NumWorkgroups);
        case Op::load_workgroup_id:
            return context_.key.dispatch_base ? b.iadd(b.load_workgroup_id(), driver_vector(ConstKind::BaseWorkgroup))
                                              : Value{};
        case Op::load_local_invocation_id: return local_id();
        case Op::load_local_invocation_index: return local_index();
        // Fragment waves are twice as wide.
        case Op::load_subgroup_size: return b.u32(context_.stage() == Stage::Fragment ? 128 : 64);
        case Op::load_subgroup_invocation: return compute ? b.iand(local_index(), b.u32(63)) : Value{};
        case Op::load_subgroup_id: return compute ? b.ushr(local_index(), b.u32(6)) : Value{};
        case Op::load_num_subgroups: return b.u32(divide_up(b.shader().interface.workgroup_invocations(), 64));
        default: return {};
        }
    }

    Context& context_;
    std::optional<uint32_t> helper_;
};

} // namespace

void lower_system(Context& context) {
    number_descriptors(context);
    nir::lower_projectors(context.shader);
    // This walk also expands the ALU operations that the hardware lacks.
    context.shader.form.lowered.add({Op::fsub,
                                     Op::ffract,
                                     Op::fdiv,
                                     Op::fmod,
                                     Op::frem,
                                     Op::flrp,
                                     Op::fpow,
                                     Op::fldexp,
                                     Op::frexp_mantissa,
                                     Op::frexp_exponent,
                                     Op::fquantize16,
                                     Op::isign,
                                     Op::imul_high,
                                     Op::umul_high,
                                     Op::uadd_carry,
                                     Op::usub_borrow,
                                     Op::udiv,
                                     Op::umod,
                                     Op::idiv,
                                     Op::irem,
                                     Op::imod,
                                     Op::uror,
                                     Op::bitfield_uextract,
                                     Op::bitfield_iextract,
                                     Op::bitfield_insert,
                                     Op::unpack_half_high});
    if (SystemLowering(context).lower())
        nir::optimize(context.shader, context.tuning);
}

} // namespace tepui::ir3
