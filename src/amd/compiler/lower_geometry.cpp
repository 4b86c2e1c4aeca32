// A vertex and a geometry shader as one NGG primitive shader, whose threads talk through LDS.
//
// Vertex threads store their outputs; geometry threads read them. An emitted vertex takes the next free slot from a
// counter, so the vertices come out dense, and the primitive that it completes is stored in its thread's own run of
// words, so the primitives keep their order. Then thread N exports word N and slot N.
#include <algorithm>

#include "amd/compiler/lower.h"
#include "amd/compiler/select.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;
using nir::Values;

constexpr uint32_t subgroup_threads = 256, lds_limit = 65536, null_primitive = 1U << 31, max_invocations = 32;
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

class VertexToLds : public nir::Rewriter {
public:
    VertexToLds(nir::Shader& shader, const VertexLayout& layout) : Rewriter(shader), layout_(layout) {}

    // What the geometry shader reads and the vertex shader does not write is zero.
    void store_all() {
        run();
        layout_.for_each([&](uint32_t location, uint32_t component) {
            const Value value = outputs_[4 * location + component];
            b.store_shared(
                layout_.address(b, input_vertices_address, b.load_local_invocation_index(), location, component),
                value ? value : b.u32(0));
        });
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op != nir::Op::store_output)
            return Rewriter::visit(index, instr);
        const Value value = translate(old.source(instr, 0));
        for (unsigned i = 0; i < value.components(); ++i)
            outputs_[4 * instr.location() + instr.component() + i] = value.channel(i);
    }

    const VertexLayout& layout_;
    std::array<Value, 4 * location::count> outputs_;
};

class GeometryToLds : public nir::Rewriter {
public:
    GeometryToLds(nir::Shader& shader, const VertexLayout& inputs, const VertexLayout& outputs,
                  uint32_t outputs_address, bool first_vertex_provokes)
        : Rewriter(shader), geometry_(shader.interface.geometry), inputs_(inputs), outputs_(outputs),
          outputs_address_(outputs_address), first_variable_(shader.variables.size()),
          first_vertex_provokes_(first_vertex_provokes) {
        shader.variables.resize(first_variable_ + FirstOutput + outputs.bytes() / 4);
        for (uint32_t i = 0; first_variable_ + i < shader.variables.size(); ++i)
            set(i, b.u32(0));
    }

private:
    enum State : uint8_t { Emitted, StripLength, LastSlot, SlotBefore, FirstOutput };

    Value get(uint32_t state) { return b.load_var(first_variable_ + state, b.u32(0)); }
    void set(uint32_t state, Value value) { b.store_var(first_variable_ + state, b.u32(0), value); }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        switch (instr.op) {
        case nir::Op::load_vertex_input: {
            const Value vertex = input_vertex(translate(old.source(instr, 0)));
            const Value address =
                inputs_.address(b, input_vertices_address, vertex, instr.location(), instr.component());
            return map(index, b.load_shared(instr.components, 32, address, nir::flag::reorderable));
        }
        case nir::Op::store_output: {
            const Value value = translate(old.source(instr, 0));
            for (unsigned i = 0; i < value.components(); ++i)
                set(FirstOutput + outputs_.offset(instr.location(), instr.component() + i) / 4, value.channel(i));
            return;
        }
        case nir::Op::emit_vertex: return emit_vertex();
        case nir::Op::end_primitive: return set(StripLength, b.u32(0));
        default: Rewriter::visit(index, instr);
        }
    }

    // The threads of a primitive's vertices come two to a register, in v0, v1 and v4.
    Value input_vertex(Value which) {
        Value thread;
        for (uint32_t i = 0; i < vertex_count(geometry_.input); ++i) {
            const Value pair = b.load_input(1, 32, i < 4 ? i / 2 : 4, 0);
            const Value half = i % 2 == 0 ? b.iand(pair, b.u32(0xffff)) : b.ushr(pair, b.u32(16));
            thread = thread ? b.bcsel(b.ieq(which, b.u32(i)), half, thread) : half;
        }
        return thread;
    }

    // Every other triangle of a strip is turned round, and keeps its provoking vertex in place.
    Value primitive_word(Value slot, Value length) {
        const Value last = get(LastSlot), before = get(SlotBefore);
        if (geometry_.output == Primitive::Points)
            return slot;
        if (geometry_.output == Primitive::Lines)
            return b.ior(last, b.ishl(slot, b.u32(10)));
        const Value odd = b.ine(b.iand(length, b.u32(1)), b.u32(0));
        std::array corners{before, last, slot};
        Value& other = corners[first_vertex_provokes_ ? 2 : 0];
        corners[1] = b.bcsel(odd, other, last);
        other = b.bcsel(odd, last, other);
        return b.ior(b.ior(corners[0], b.ishl(corners[1], b.u32(10))), b.ishl(corners[2], b.u32(20)));
    }

    void emit_vertex() {
        const Value emitted = get(Emitted), length = get(StripLength), limit = b.u32(geometry_.max_vertices);
        const Value has_room = b.ult(emitted, limit);
        b.begin_if(has_room);
        const Value slot = b.atomic_shared(b.u32(vertex_counter_address), b.u32(1), {}, nir::AtomicOp::Add);
        outputs_.for_each([&](uint32_t location, uint32_t component) {
            b.store_shared(outputs_.address(b, outputs_address_, slot, location, component),
                           get(FirstOutput + outputs_.offset(location, component) / 4));
        });
        const Value complete = b.uge(length, b.u32(vertex_count(geometry_.output) - 1));
        const Value place = b.iadd(b.imul(b.load_local_invocation_index(), limit), emitted);
        b.store_shared(b.iadd(b.imul(place, b.u32(4)), b.u32(primitive_words_address)),
                       b.bcsel(complete, primitive_word(slot, length), b.u32(null_primitive)));
        set(SlotBefore, get(LastSlot));
        set(LastSlot, slot);
        b.end_if();
        set(Emitted, b.iadd(emitted, b.b2i(has_room)));
        set(StripLength, b.iadd(length, b.u32(1)));
    }

    GeometryInfo geometry_;
    const VertexLayout &inputs_, &outputs_;
    uint32_t outputs_address_, first_variable_;
    bool first_vertex_provokes_;
};

void size_subgroup(const GeometryInfo& geometry, uint32_t input_bytes, uint32_t output_bytes, ShaderLaunch& launch) {
    const uint32_t inputs = vertex_count(geometry.input);
    launch.amplification = std::max(geometry.max_vertices, 1U);
    if (launch.amplification > subgroup_threads)
        fail(ErrorKind::Limit, "a gfx1030 geometry shader emits at most 256 vertices, and this one declares {}",
             geometry.max_vertices);
    if (geometry.invocations > max_invocations)
        fail(ErrorKind::Limit, "a gfx1030 geometry shader has at most {} invocations, and this one declares {}",
             max_invocations, geometry.invocations);
    const uint32_t bytes = inputs * input_bytes + launch.amplification * output_bytes;
    if (input_vertices_address + bytes > lds_limit)
        fail(ErrorKind::Limit, "the geometry shader's vertices need {} bytes of LDS, and gfx1030 has {}",
             input_vertices_address + bytes, lds_limit);
    // A quarter of the LDS lets several subgroups share a compute unit.
    const uint32_t fitting = std::max((lds_limit / 4 - input_vertices_address) / std::max(bytes, 1U), 1U);
    const uint32_t most =
        std::min({fitting, subgroup_threads / std::max(inputs, launch.amplification), launch.wave_size});
    // The hardware keeps a primitive's invocations together, or else gives each a subgroup of its own.
    launch.max_primitives = std::max(most - most % geometry.invocations, 1U);
    // Where the least limit is more than the primitives can use, the rest needs no room.
    launch.max_vertices = std::max(launch.max_primitives * inputs, min_subgroup_vertices);
    launch.lds_bytes = input_vertices_address + launch.max_primitives * bytes;
}

Value own_primitive_word(Builder& b) {
    return b.iadd(b.imul(b.load_local_invocation_index(), b.u32(4)), b.u32(primitive_words_address));
}

} // namespace

std::vector<nir::Shader> merge_geometry(const nir::Shader* vertex, const nir::Shader& geometry, ShaderLaunch& launch) {
    const VertexLayout inputs(geometry, nir::Op::load_vertex_input), outputs(geometry, nir::Op::store_output);
    size_subgroup(geometry.interface.geometry, inputs.bytes(), outputs.bytes(), launch);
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
    VertexToLds(parts[VertexPart], inputs).store_all();
    parts[GeometryPartIndex] = geometry;
    GeometryToLds(parts[GeometryPartIndex], inputs, outputs, outputs_address, launch.first_vertex_provokes).run();
    nir::promote_variables(parts[GeometryPartIndex]);

    Builder primitives(parts[PrimitiveExportPart]);
    primitives.store_output(primitives.load_shared(1, 32, own_primitive_word(primitives)), 0, 0);

    parts[VertexExportPart].interface.outputs = geometry.interface.outputs;
    Builder b(parts[VertexExportPart]);
    outputs.for_each([&](uint32_t location, uint32_t component) {
        const Value address = outputs.address(b, outputs_address, b.load_local_invocation_index(), location, component);
        b.store_output(b.load_shared(1, 32, address), location, component);
    });
    return parts;
}

} // namespace tepui::rdna
