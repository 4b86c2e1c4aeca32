// Derivatives. A fragment shader has nir's opcodes for them. In a compute shader each four neighbouring lanes form a
// quad, and a derivative is the difference of two shuffles, so a back end needs nothing new.
#include <utility>

#include "compiler/spirv/reader.h"

namespace tepui::spirv {

bool Reader::has_derivatives() const {
    return entry_.stage == Stage::Fragment || derivative_group_ != DerivativeGroup::None;
}

void Reader::require_derivatives() {
    if (derivative_group_ == DerivativeGroup::None)
        require_stage(Stage::Fragment);
    else
        need(ShaderFeature::ComputeDerivatives);
}

Value Reader::derivative(Op op, Value value) {
    // OpenGL's extension defines this for a compute shader that states no arrangement of quads.
    if (opengl_ && entry_.stage == Stage::Compute && !has_derivatives())
        return b.constant(0, b.bit_size(value)).splat(value.components());
    require_derivatives();
    const unsigned bit_size = b.bit_size(value);
    value = to_32_bits(value, BaseType::Float);
    if (entry_.stage == Stage::Fragment) {
        value = b.derivative(op, value);
    } else {
        // Bit 0 of a lane is its column in the quad, and bit 1 its row.
        const Value step = b.u32(op == Op::ddx || op == Op::ddx_fine ? 1 : 2);
        const Value ignored = op == Op::ddx || op == Op::ddy ? b.u32(3) : step, lane = b.load_subgroup_invocation();
        const Value first = b.iand(lane, b.inot(ignored));
        const Value from = move_between_lanes(b, Op::shuffle, value, first);
        value = b.fsub(move_between_lanes(b, Op::shuffle, value, b.ior(first, step)), from);
    }
    return bit_size == 32 ? value : b.f2f(value, bit_size);
}

// Gives a compute shader's lookup the gradients that a texture unit would find for a fragment shader's.
void Reader::add_gradients(nir::TexSources& sources, unsigned axes) {
    using namespace nir::tex_source;
    Value position = sources[coord].channels(0, axes);
    if (sources[projector])
        position = b.fdiv(position, sources[projector]);
    const Value bias = std::exchange(sources[lod], {}), scale = bias ? b.fexp2(bias) : b.f32(1);
    sources[ddx] = b.fmul(derivative(Op::ddx, position), scale);
    sources[ddy] = b.fmul(derivative(Op::ddy, position), scale);
}

// With DerivativeGroup::Quads, the four lanes of a quad must be a square of invocations. So the invocations are dealt
// to the lanes square by square. Returns the invocation's x, and its row counted through all of z.
Value Reader::position_by_quads() {
    const Value lane = b.load_local_invocation_index(), one = b.u32(1);
    const Value quad = b.ushr(lane, b.u32(2)), quads_across = b.u32(interface_.workgroup_size[0] / 2);
    const Value left = b.ishl(b.umod(quad, quads_across), one), top = b.ishl(b.udiv(quad, quads_across), one);
    return b.vec({b.ior(left, b.iand(lane, one)), b.ior(top, b.iand(b.ushr(lane, one), one))});
}

Value Reader::local_invocation_index() {
    require_stage(Stage::Compute);
    if (derivative_group_ != DerivativeGroup::Quads)
        return b.load_local_invocation_index();
    const Value position = position_by_quads();
    return b.iadd(b.imul(position.channel(1), b.u32(interface_.workgroup_size[0])), position.channel(0));
}

Value Reader::local_invocation_id() {
    require_stage(Stage::Compute);
    if (derivative_group_ == DerivativeGroup::Quads) {
        const Value position = position_by_quads(), height = b.u32(interface_.workgroup_size[1]);
        return b.vec({position.channel(0), b.umod(position.channel(1), height), b.udiv(position.channel(1), height)});
    }
    return for_each_component(b, b.load_local_invocation_id(), [&](Value id, unsigned axis) {
        return interface_.workgroup_size[axis] == 1 ? b.u32(0) : id;
    });
}

} // namespace tepui::spirv
