#include "amd/compiler/abi/geometry_inputs.h"

namespace tepui::rdna {

VertexLayout::VertexLayout(const nir::Shader& shader, nir::Op op) {
    for (const nir::Instr& instr : shader.instrs) {
        const unsigned count =
            instr.op == nir::Op::store_output ? shader.source(instr, 0).components() : instr.components;
        if (instr.op == op)
            masks_[instr.location()] |= ((1 << count) - 1) << instr.component();
    }
    for (uint32_t location = 0; location < location::count; ++location) {
        offsets_[location] = bytes_;
        bytes_ += masks_[location] != 0 ? 16 : 0;
    }
}

// What the geometry shader reads and the stage before does not write is zero.
void store_geometry_inputs(nir::Shader& before, const VertexLayout& layout, uint32_t address) {
    nir::rewrite_outputs(before, [&](nir::Builder& b, const nir::OutputValues& outputs) {
        layout.for_each([&](uint32_t location, uint32_t component) {
            const nir::Value place = layout.address(b, address, b.load_local_invocation_index(), location, component);
            const nir::Value value = outputs[4 * location + component];
            b.store_shared(place, value ? value : b.u32(0));
        });
    });
}

void GeometryWithInputs::visit(nir::InstrId index, const nir::Instr& instr) {
    if (instr.op != nir::Op::load_vertex_input)
        return GeometryRewriter::visit(index, instr);
    const nir::Value vertex = input_vertex(translate(old.source(instr, 0)));
    const nir::Value address = inputs_.address(b, address_, vertex, instr.location(), instr.component());
    map(index, b.load_shared(instr.components, 32, address, nir::flag::reorderable));
}

// The threads of a primitive's vertices come two to a register, in v0, v1 and v4.
nir::Value GeometryWithInputs::input_vertex(nir::Value which) {
    nir::Value thread;
    for (uint32_t i = 0; i < vertex_count(geometry_.input); ++i) {
        const nir::Value pair = b.load_vector_argument(1, 32, primitive_vgpr::vertex_pairs[i / 2], 0);
        const nir::Value half = i % 2 == 0 ? b.iand(pair, b.u32(0xffff)) : b.ushr(pair, b.u32(16));
        thread = thread ? b.bcsel(b.ieq(which, b.u32(i)), half, thread) : half;
    }
    return thread;
}

} // namespace tepui::rdna
