// Small lowerings that several back ends share, for hardware that has no projective lookups, or only one of the two
// ways to number the invocations of a workgroup. Each is one copy of the shader, and only if the instruction occurs.
#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {

void lower_projectors(Shader& shader) {
    const auto is_projective = [&](const Instr& instr) {
        return instr.has(trait::texture) && shader.source(instr, tex_source::projector);
    };
    const OpSet lookups{Op::tex, Op::tex_bias, Op::tex_lod, Op::tex_grad};
    if (!shader.ops.has_any(lookups) || std::none_of(shader.instrs.begin(), shader.instrs.end(), is_projective))
        return;
    lower_instructions(shader, lookups, [](Builder& b, const Instr& instr, Values old_sources) -> std::optional<Value> {
        if (!old_sources[tex_source::projector])
            return std::nullopt;
        TexSources sources;
        std::copy(old_sources.begin(), old_sources.end(), sources.begin());
        b.alu_flags = 0;
        const Value scale = b.frcp(std::exchange(sources[tex_source::projector], Value()));
        for (const unsigned divided : {tex_source::coord, tex_source::comparator})
            if (sources[divided])
                sources[divided] = b.fmul(sources[divided], scale);
        return b.copy(instr, sources);
    });
}

void lower_local_id_to_index(Shader& shader) {
    const std::array<uint32_t, 3> size = shader.interface.workgroup_size;
    lower_instructions(shader, {Op::load_local_invocation_id}, [&](Builder& b, const Instr&, Values) {
        Value rest = b.load_local_invocation_index();
        uint32_t remaining = size[0] * size[1] * size[2];
        std::array<Value, 3> id;
        for (unsigned axis = 0; axis < 3; ++axis) {
            if (size[axis] == 1 || size[axis] == remaining) {
                id[axis] = size[axis] == 1 ? b.u32(0) : rest;
            } else {
                // The mask changes nothing, but tells the division that a short multiplication is enough.
                if (!std::has_single_bit(size[axis]))
                    rest = b.iand(rest, b.u32(std::bit_ceil(remaining) - 1));
                id[axis] = b.umod(rest, b.u32(size[axis]));
                rest = b.udiv(rest, b.u32(size[axis]));
            }
            remaining /= size[axis];
        }
        return b.vec(id);
    });
}

void lower_local_index_to_id(Shader& shader) {
    const std::array<uint32_t, 3> size = shader.interface.workgroup_size;
    lower_instructions(shader, {Op::load_local_invocation_index}, [&](Builder& b, const Instr&, Values) {
        const Value id = b.load_local_invocation_id();
        Value index = b.u32(0);
        for (unsigned axis = 3; axis-- != 0;)
            if (size[axis] != 1)
                index = b.iadd(b.imul(index, b.u32(size[axis])), id.channel(axis));
        return index;
    });
}

} // namespace tepui::nir
