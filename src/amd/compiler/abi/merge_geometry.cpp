// Merges a vertex and a geometry shader into one NGG primitive shader, since RDNA runs the two as one stage. Its
// threads pass data through LDS (the local data share), which holds, in this order:
//
//   a counter of the emitted vertices
//   a word for each primitive that might be emitted, null at first
//   the outputs of the vertex shader, for each input vertex
//   the emitted vertices
//
// An emitted vertex takes the next free slot from the counter, so the vertices come out dense with no compaction. The
// primitive that it completes is stored in its thread's own run of words, so the primitives keep their order. At the
// end, thread N exports primitive word N and vertex slot N. The result has no geometry intrinsic left.
#include <algorithm>

#include "amd/compiler/abi/primitive_shader.h"
#include "amd/compiler/arguments.h"
#include "compiler/nir/lowering/outputs.h"
#include "compiler/nir/passes.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;
using nir::Values;

constexpr uint32_t subgroup_threads = 256, null_primitive = 1U << 31;
constexpr uint32_t primitive_words_address = 16,
                   input_vertices_address = primitive_words_address + 4 * subgroup_threads;

// The components of each location that instructions with this opcode touch. A vertex takes 16 bytes for each.
class VertexLayout {
public:
    VertexLayout(const nir::Shader& shader, nir::Op op) {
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

    uint32_t bytes() const { return bytes_; }
    bool has(uint32_t location, uint32_t component) const { return (masks_[location] >> component & 1) != 0; }
    uint32_t offset(uint32_t location, uint32_t component) const { return offsets_[location] + 4 * component; }
    Value address(Builder& b, uint32_t base, Value vertex, uint32_t location, uint32_t component) const {
        return b.iadd(b.imul(vertex, b.u32(bytes_)), b.u32(base + offset(location, component)));
    }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (uint32_t i = 0; i < 4 * location::count; ++i)
            if (has(i / 4, i % 4))
                visit(i / 4, i % 4);
    }

private:
    std::array<uint8_t, location::count> masks_{};
    std::array<uint32_t, location::count> offsets_{};
    uint32_t bytes_ = 0;
};

// What the geometry shader reads and the vertex shader does not write is zero.
void store_vertex_outputs(nir::Shader& vertex, const VertexLayout& layout) {
    nir::rewrite_outputs(vertex, [&](Builder& b, const nir::OutputValues& outputs) {
        layout.for_each([&](uint32_t location, uint32_t component) {
            const Value address =
                layout.address(b, input_vertices_address, b.load_local_invocation_index(), location, component);
            const Value value = outputs[4 * location + component];
            b.store_shared(address, value ? value : b.u32(0));
        });
    });
}

class GeometryToLds : public nir::GeometryRewriter {
public:
    GeometryToLds(nir::Shader& shader, const VertexLayout& inputs, const VertexLayout& outputs,
                  uint32_t outputs_address, bool first_vertex_provokes)
        : GeometryRewriter(shader, {}), geometry_(shader.interface.geometry), inputs_(inputs), outputs_(outputs),
          outputs_address_(outputs_address), first_vertex_provokes_(first_vertex_provokes),
          last_slot_(b.add_local(b.u32(0))), slot_before_(b.add_local(b.u32(0))) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op != nir::Op::load_vertex_input)
            return GeometryRewriter::visit(index, instr);
        const Value vertex = input_vertex(translate(old.source(instr, 0)));
        const Value address = inputs_.address(b, input_vertices_address, vertex, instr.location(), instr.component());
        map(index, b.load_shared(instr.components, 32, address, nir::flag::reorderable));
    }

    // The threads of a primitive's vertices come two to a register, in v0, v1 and v4.
    Value input_vertex(Value which) {
        Value thread;
        for (uint32_t i = 0; i < vertex_count(geometry_.input); ++i) {
            const Value pair = b.load_vector_argument(1, 32, primitive_vgpr::vertex_pairs[i / 2], 0);
            const Value half = i % 2 == 0 ? b.iand(pair, b.u32(0xffff)) : b.ushr(pair, b.u32(16));
            thread = thread ? b.bcsel(b.ieq(which, b.u32(i)), half, thread) : half;
        }
        return thread;
    }

    // The primitive that the vertex in `slot` completes, with 10 bits for each vertex. Every other triangle of a strip
    // has two corners exchanged to keep its winding, and those must not include the provoking vertex.
    Value primitive_word(Value slot, Value length) {
        const Value last = b.load_local(last_slot_), before = b.load_local(slot_before_);
        if (geometry_.output == Primitive::Points)
            return slot;
        if (geometry_.output == Primitive::Lines)
            return b.ior(last, b.ishl(slot, b.u32(10)));
        const Value odd = b.ine(b.iand(length, b.u32(1)), b.u32(0));
        std::array corners{before, last, slot};
        Value& other = corners[first_vertex_provokes_ ? 2 : 0];
        corners[1] = b.bcsel(odd, other, last);
        other = b.bcsel(odd, last, other);
        const Value first_two = b.ior(corners[0], b.ishl(corners[1], b.u32(10)));
        return b.ior(first_two, b.ishl(corners[2], b.u32(20)));
    }

    void write_vertex() override {
        const Value count = emitted(), length = strip_length(), limit = b.u32(geometry_.max_vertices);
        const Value slot = b.atomic_shared(b.u32(vertex_counter_address), b.u32(1), {}, nir::AtomicOp::Add);
        outputs_.for_each([&](uint32_t location, uint32_t component) {
            const Value address = outputs_.address(b, outputs_address_, slot, location, component);
            b.store_shared(address, output(4 * location + component));
        });
        const Value complete = b.uge(length, b.u32(vertex_count(geometry_.output) - 1));
        const Value place = b.iadd(b.imul(b.load_local_invocation_index(), limit), count);
        const Value word_address = b.iadd(b.imul(place, b.u32(4)), b.u32(primitive_words_address));
        b.store_shared(word_address, b.bcsel(complete, primitive_word(slot, length), b.u32(null_primitive)));
        b.store_local(slot_before_, b.load_local(last_slot_));
        b.store_local(last_slot_, slot);
    }

    GeometryInfo geometry_;
    const VertexLayout &inputs_, &outputs_;
    uint32_t outputs_address_;
    bool first_vertex_provokes_;
    nir::VariableId last_slot_, slot_before_; // of the two vertices that were emitted last
};

// Chooses how many input primitives a subgroup takes, within its threads and the LDS.
void size_subgroup(const GeometryInfo& geometry, uint32_t input_bytes, uint32_t output_bytes, const Chip& chip,
                   ShaderLaunch& launch) {
    const uint32_t inputs = vertex_count(geometry.input);
    launch.amplification = std::max(geometry.max_vertices, 1U);
    const uint32_t bytes = inputs * input_bytes + launch.amplification * output_bytes;
    const uint32_t lds_limit = chip.limits.shared_bytes;
    chip.check_limit(input_vertices_address + bytes, lds_limit, "bytes of LDS for the vertices of its geometry stage");
    // A quarter of the LDS lets several subgroups share a compute unit.
    const uint32_t fitting = std::max((lds_limit / 4 - input_vertices_address) / std::max(bytes, 1U), 1U);
    const uint32_t most =
        std::min({fitting, subgroup_threads / std::max(inputs, launch.amplification), launch.wave_size});
    // The hardware keeps a primitive's invocations together, or else gives each a subgroup of its own.
    launch.max_primitives = std::max(most - most % geometry.invocations, 1U);
    // The hardware has a minimum for this limit, but LDS is only needed for the vertices that the primitives can use.
    launch.max_vertices = std::max(launch.max_primitives * inputs, min_subgroup_vertices);
    launch.lds_bytes = input_vertices_address + launch.max_primitives * bytes;
}

Value own_primitive_word(Builder& b) {
    return b.iadd(b.imul(b.load_local_invocation_index(), b.u32(4)), b.u32(primitive_words_address));
}

} // namespace

std::vector<nir::Shader> merge_geometry(const nir::Shader* vertex, const nir::Shader& geometry, const Chip& chip,
                                        ShaderLaunch& launch) {
    const VertexLayout inputs(geometry, nir::Op::load_vertex_input), outputs(geometry, nir::Op::store_output);
    size_subgroup(geometry.interface.geometry, inputs.bytes(), outputs.bytes(), chip, launch);
    const uint32_t outputs_address = input_vertices_address + launch.max_primitives *
                                                                  vertex_count(geometry.interface.geometry.input) *
                                                                  inputs.bytes();

    std::vector<nir::Shader> parts(PartCount);
    for (nir::Shader& part : parts) {
        part.interface.stage = Stage::Geometry;
        part.form = geometry.form;
    }
    Builder clear(parts[ClearPart]);
    clear.store_shared(clear.u32(vertex_counter_address), clear.u32(0));
    clear.store_shared(own_primitive_word(clear), clear.u32(null_primitive));

    if (vertex)
        parts[VertexPart] = *vertex;
    store_vertex_outputs(parts[VertexPart], inputs);
    parts[GeometryMainPart] = geometry;
    GeometryToLds(parts[GeometryMainPart], inputs, outputs, outputs_address, launch.first_vertex_provokes).run();
    nir::promote_variables(parts[GeometryMainPart]);

    Builder primitives(parts[PrimitiveExportPart]);
    primitives.export_channels(primitives.load_shared(1, 32, own_primitive_word(primitives)), {}, {}, {},
                               PrimitiveTarget, ExportDone);

    parts[VertexExportPart].interface.outputs = geometry.interface.outputs;
    Builder b(parts[VertexExportPart]);
    outputs.for_each([&](uint32_t location, uint32_t component) {
        const Value address = outputs.address(b, outputs_address, b.load_local_invocation_index(), location, component);
        b.store_output(b.load_shared(1, 32, address), location, component);
    });
    return parts;
}

} // namespace tepui::rdna
