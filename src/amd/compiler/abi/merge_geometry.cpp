// Merges a vertex or evaluation shader and a geometry shader into one NGG primitive shader, since RDNA runs the two as
// one stage. Its threads pass data through LDS (the local data share), which holds, in this order:
//
//   a counter of the emitted vertices
//   a word for each primitive that might be emitted, null at first
//   the outputs of the stage before, for each input vertex
//   the emitted vertices
//
// An emitted vertex takes the next free slot from the counter, so the vertices come out dense with no compaction. The
// primitive that it completes is stored in its thread's own run of words, so the primitives keep their order. At the
// end, thread N exports primitive word N and vertex slot N. The result has no geometry intrinsic left.
#include <algorithm>

#include "amd/compiler/abi/ngg_streamout.h"
#include "amd/compiler/arguments.h"
#include "compiler/nir/passes.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;

constexpr uint32_t subgroup_threads = 256;
constexpr uint32_t primitive_words_address = 16,
                   input_vertices_address = primitive_words_address + 4 * subgroup_threads;

class GeometryToLds : public GeometryWithInputs {
public:
    GeometryToLds(nir::Shader& shader, const VertexLayout& inputs, const VertexLayout& outputs,
                  uint32_t outputs_address, bool first_vertex_provokes)
        : GeometryWithInputs(shader, {}, inputs, input_vertices_address), outputs_(outputs),
          outputs_address_(outputs_address), first_vertex_provokes_(first_vertex_provokes),
          last_slot_(b.add_local(b.u32(0))), slot_before_(b.add_local(b.u32(0))) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        stream_ = instr.op == nir::Op::emit_vertex ? instr.stream() % max_streams : stream_;
        GeometryWithInputs::visit(index, instr);
    }

    // The primitive that the vertex in `slot` completes, with 10 bits for each vertex. Every other triangle of a strip
    // has two corners exchanged to keep its winding, and those must not include the provoking vertex.
    Value primitive_word(Value slot, Value length) {
        const Value last = b.load_local(last_slot_), before = b.load_local(slot_before_);
        if (geometry_.output == Primitive::Points)
            return b.ior(slot, b.u32(stream_mark(stream_)));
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

    const VertexLayout& outputs_;
    uint32_t outputs_address_;
    bool first_vertex_provokes_;
    uint32_t stream_ = 0; // of the instruction at hand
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
    launch.max_vertices =
        std::max<uint32_t>(launch.max_primitives * inputs, traits(launch.generation).min_subgroup_vertices);
    launch.lds_bytes = input_vertices_address + launch.max_primitives * bytes;
}

Value own_primitive_word(Builder& b) {
    return b.iadd(b.imul(b.load_local_invocation_index(), b.u32(4)), b.u32(primitive_words_address));
}

} // namespace

Parts merge_geometry(const nir::Shader* before, const nir::Shader& geometry, const Chip& chip, ShaderLaunch& launch) {
    const VertexLayout inputs(geometry, nir::Op::load_vertex_input), outputs(geometry, nir::Op::store_output);
    size_subgroup(geometry.interface.geometry, inputs.bytes(), outputs.bytes(), chip, launch);
    const uint32_t outputs_address = input_vertices_address + launch.max_primitives *
                                                                  vertex_count(geometry.interface.geometry.input) *
                                                                  inputs.bytes();

    Parts parts(PartCount, empty_part(geometry));
    Builder clear(parts[ClearPart]);
    clear.store_shared(clear.u32(vertex_counter_address), clear.u32(0));
    clear.store_shared(own_primitive_word(clear), clear.u32(null_primitive));

    if (before)
        parts[VertexPart] = *before;
    store_geometry_inputs(parts[VertexPart], inputs, input_vertices_address);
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
    if (launch.counted_streams != 0) {
        nir::Shader& capture = *parts.insert(parts.begin(), empty_part(geometry));
        Builder own(capture);
        const Value word = own.load_shared(1, 32, own_primitive_word(own));
        const Value corners = own.u32(vertex_count(geometry.interface.geometry.output));
        capture_primitives(own, geometry.interface.feedback, {word, corners, outputs, outputs_address},
                           subgroup_threads / launch.wave_size, launch);
        chip.check_limit(launch.lds_bytes, chip.limits.shared_bytes, "bytes of LDS for its geometry stage");
    }
    return parts;
}

} // namespace tepui::rdna
