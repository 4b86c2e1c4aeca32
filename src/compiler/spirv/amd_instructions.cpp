// AMD's four extended instruction sets. They are built from plain operations, so most work on any chip.
#include <spirv/unified1/AMD_gcn_shader.h>
#include <spirv/unified1/AMD_shader_ballot.h>
#include <spirv/unified1/AMD_shader_trinary_minmax.h>

#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t amd_argument = 5;

enum class AmdSet : uint8_t { MinMax, Ballot, Gcn, VertexParameter };
constexpr std::string_view amd_set_names[] = {"SPV_AMD_shader_trinary_minmax", "SPV_AMD_shader_ballot",
                                              "SPV_AMD_gcn_shader", "SPV_AMD_shader_explicit_vertex_parameter"};

// The face that a direction points to, in the order +x, -x, +y, -y, +z, -z, or the coordinates on that face.
Value cube_face(nir::Builder& b, Value direction, bool wants_index) {
    const Value x = direction.channel(0), y = direction.channel(1), z = direction.channel(2);
    const Value size = b.fabs(direction), larger = b.fmax(size.channel(0), size.channel(1));
    const Value along_z = b.fge(size.channel(2), larger), along_y = b.fge(size.channel(1), size.channel(0));
    const auto pick = [&](Value for_x, Value for_y, Value for_z) {
        return b.bcsel(along_z, for_z, b.bcsel(along_y, for_y, for_x));
    };
    const Value major = pick(x, y, z), is_negative = b.flt(major, b.f32(0));
    if (wants_index) {
        const Value faces = b.vec({b.f32(0), b.f32(2), b.f32(4)});
        const Value positive_face = pick(faces.channel(0), faces.channel(1), faces.channel(2));
        return b.fadd(positive_face, b.b2f(is_negative));
    }
    const Value mirrored = b.bcsel(is_negative, b.fneg(direction), direction), down = b.fneg(y);
    const Value on_face =
        b.vec({pick(b.fneg(mirrored.channel(2)), x, mirrored.channel(0)), pick(down, mirrored.channel(2), down)});
    const Value half = b.f32(0.5F);
    return b.fadd(b.fmul(b.fdiv(on_face, b.fabs(major)), half), half);
}

} // namespace

bool Reader::import_amd_set() {
    const auto* name = std::ranges::find(amd_set_names, string(2));
    if (name == std::end(amd_set_names))
        return false;
    define(1, IdKind::AmdInstructions).data = uint32_t(name - amd_set_names);
    return true;
}

Value Reader::amd_instruction() {
    const uint32_t function = word(4);
    switch (AmdSet(id_at(3).data)) {
    case AmdSet::MinMax: return amd_min_max(function);
    case AmdSet::Ballot: return amd_ballot(function);
    case AmdSet::VertexParameter: break;
    case AmdSet::Gcn:
        if (function == AMD_gcn_shaderTimeAMD)
            return repack(clock(nir::Scope::Subgroup), 64);
        require(function == AMD_gcn_shaderCubeFaceIndexAMD || function == AMD_gcn_shaderCubeFaceCoordAMD,
                "the set has no such instruction");
        return cube_face(b, number(amd_argument, 3, 32), function == AMD_gcn_shaderCubeFaceIndexAMD);
    }
    const Pointer input = pointer_at(amd_argument);
    return interpolate_at_vertex(input, number32(amd_argument + 1));
}

// The nine instructions are the least, the greatest and the middle, each of floats, unsigned and signed integers.
Value Reader::amd_min_max(uint32_t function) {
    const uint32_t position = function - AMD_shader_trinary_minmaxFMin3AMD;
    require(position < 9, "the set has no such instruction");
    const Op min = std::array{Op::fmin, Op::umin, Op::imin}[position % 3];
    const Op max = std::array{Op::fmax, Op::umax, Op::imax}[position % 3];
    const bool wants_least = function < AMD_shader_trinary_minmaxFMax3AMD;
    const Value of_two = alu_on_operands(wants_least ? min : max, amd_argument);
    const Value third = number(amd_argument + 2, of_two.components(), b.bit_size(of_two));
    if (function < AMD_shader_trinary_minmaxFMid3AMD)
        return b.alu(wants_least ? min : max, of_two, third);
    const Value capped = b.alu(min, of_two, third);
    return b.alu(max, alu_on_operands(min, amd_argument), capped);
}

Value Reader::amd_ballot(uint32_t function) {
    begin_subgroup_operation(ShaderFeature::SubgroupShuffle);
    const Value data = number(amd_argument), lane = b.load_subgroup_invocation();
    Value source;
    switch (function) {
    case AMD_shader_ballotWriteInvocationAMD: {
        const Value is_chosen = b.ieq(lane, number32(amd_argument + 2));
        return b.bcsel(is_chosen, number(amd_argument + 1, data.components(), b.bit_size(data)), data);
    }
    case AMD_shader_ballotMbcntAMD: {
        const Value words = repack(b.u2u(data.channel(0), 64), 32);
        return count_lanes(b, b.vec({words, b.u32(0).splat(2)}), lane);
    }
    case AMD_shader_ballotSwizzleInvocationsAMD: {
        const Value in_quad = b.iand(lane, b.u32(3)), first = b.ixor(lane, in_quad);
        source = b.ior(first, extract_component(b, number(amd_argument + 1, 4, 32), in_quad));
        break;
    }
    case AMD_shader_ballotSwizzleInvocationsMaskedAMD: {
        // The three masks change the lane's number within its group of 32.
        const Value masks = b.iand(number(amd_argument + 1, 3, 32), b.u32(31));
        const Value kept = b.iand(lane, b.ior(masks.channel(0), b.u32(~31U)));
        source = b.ixor(b.ior(kept, masks.channel(1)), masks.channel(2));
        break;
    }
    default: invalid("the set has no such instruction");
    }
    // An inactive lane gives zero.
    const Value is_active = has_lane(b, b.ballot(b.boolean(true)), source), zero = b.constant(0, b.bit_size(data));
    return b.bcsel(is_active, move_between_lanes(b, Op::shuffle, data, source), zero);
}

} // namespace tepui::spirv
