// Geometry shaders, which run in the wave of the stage before them. That stage stores its outputs to local memory, as a
// vertex shader does for a control shader, and the geometry shader loads them from there. Mesa's ir3_nir_lower_tess.c
// describes the convention.
//
// A lane can output only one vertex, so an invocation gets a lane for each vertex that it may emit. Each of them runs
// the whole shader, keeps the one vertex that is its own, and is killed if that vertex is never emitted.
//
// Afterwards both stages store their outputs as any other does, or not at all. The pass must follow lower_subgroups(),
// as it uses the wave's own operations. It takes one walk, and optimize() again for a geometry shader.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/lowering/outputs.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/isa/geometry_header.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

Value varying_address(nir::Builder& b, const Context& context, Value vertex, const nir::Instr& access) {
    const uint32_t stride = context.launch.vertex_stride;
    const bool has_own_field = context.core.shares_hull_inputs && context.stage() == Stage::TessControl;
    const Value primitive = header_field(
        b, context, has_own_field ? adreno::header::hull_primitive_shift : adreno::header::primitive_shift, 6);
    const Value in_primitive = b.imul(vertex, b.u32(stride));
    const Value base =
        b.iadd(b.umul24(primitive, b.u32(stride * context.conventions.primitive_vertices)), in_primitive);
    return b.iadd(base, b.u32(16 * access.location() + 4 * access.component()));
}

class EmitLowering : public nir::GeometryRewriter {
public:
    // No lane belongs to a vertex past the declared number, so such vertices need no test.
    explicit EmitLowering(Context& context)
        : GeometryRewriter(context.shader,
                           {.drops_extra_vertices = false, .strip_start_mark = adreno::strip_start_flag}),
          context_(context), flags_(b.add_local(b.u32(0))),
          own_vertex_(header_field(b, context, adreno::header::output_shift, 10)) {}

    void lower() {
        run();
        b.terminate_if(b.uge(own_vertex_, emitted()));
        for (const uint32_t word : nir::stored_output_words(old))
            b.store_output(output(word), word / 4, word % 4);
        b.store_output(b.load_local(flags_), vertex_flags_location, 0);
    }

private:
    // A lane follows the outputs until its own vertex has been emitted, and keeps them from then on.
    Value unless_emitted(Value fresh, Value kept) { return b.bcsel(b.uge(own_vertex_, emitted()), fresh, kept); }

    void hold_output(uint32_t word, Value value) override {
        GeometryRewriter::hold_output(word, unless_emitted(value, output(word)));
    }

    void write_vertex() override {
        const Value starts = strip_start();
        const Value fresh = b.ior(starts, b.u32(stream_));
        b.store_local(flags_, unless_emitted(fresh, b.load_local(flags_)));
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const nir::Memory memory = instr.info().memory;
        if (instr.op == Op::emit_vertex)
            stream_ = instr.stream();
        if (instr.op == Op::load_invocation_id) {
            map(index, header_field(b, context_, adreno::header::invocation_shift, 5));
        } else if (instr.op == Op::load_vertex_input) {
            map(index, load_chained_input(b, context_, instr, translate(old.source(instr, 0))));
        } else if (instr.has(nir::trait::writes) && memory != nir::Memory::Variable && memory != nir::Memory::Output) {
            write_once(index, instr);
        } else {
            GeometryRewriter::visit(index, instr);
        }
    }

    // Only the first lane of an invocation writes to memory. The others of that invocation follow it in the wave.
    void write_once(nir::InstrId index, const nir::Instr& instr) {
        b.begin_if(b.ieq(own_vertex_, b.u32(0)), nir::Hint::Keep);
        const Value result = b.copy(instr, translate_sources(instr));
        if (!result)
            return void(b.end_if());
        const Value zero = b.u32(0);
        b.begin_else({&result, 1});
        const Value first = b.end_if({&zero, 1})[0];
        // The fields for the primitive and the invocation.
        const Value invocation = b.iand(b.load_geometry_header(), b.u32(0xf83f));
        map(index, share_among(invocation, first));
    }

    // The lanes with the same `group` get the `value` of the first of them. Each turn serves one group.
    Value share_among(Value group, Value value) {
        b.begin_loop();
        const Value leader = b.read_lane(1, 32, value, b.boolean(true));
        b.break_if(b.ieq(group, b.read_lane(1, 32, group, b.boolean(true))), {&leader, 1});
        return b.end_loop()[0];
    }

    Context& context_;
    nir::VariableId flags_; // of this lane's vertex
    Value own_vertex_;
    uint32_t stream_ = 0; // of the vertex that is being emitted
};

// A strip must be in neighbouring lanes, but a shader may have strips of several streams under way at once. It then
// runs once for each stream, which Vulkan allows, and emits only to that one.
class StreamSeparation : public nir::Rewriter {
public:
    using Rewriter::Rewriter;

    void separate() {
        const Value all = b.u32(b.shader().interface.geometry.streams);
        const Value waiting = b.begin_loop({&all, 1}, nir::Hint::Keep)[0];
        stream_ = b.find_lsb(waiting);
        run();
        b.end_primitive(0);
        const Value others = b.iand(waiting, b.iadd(waiting, b.u32(~0U)));
        b.break_if(b.ieq(others, b.u32(0)));
        b.end_loop({&others, 1});
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op != Op::emit_vertex && instr.op != Op::end_primitive)
            return Rewriter::visit(index, instr);
        b.begin_if(b.ieq(stream_, b.u32(instr.stream())));
        Rewriter::visit(index, instr);
        b.end_if();
    }

    Value stream_;
};

bool touches_buffer_or_image(const nir::Instr& instr) {
    return instr.info().memory == nir::Memory::Buffer || instr.info().memory == nir::Memory::Image;
}

uint32_t most_vertices_emitted(const nir::Shader& shader) {
    uint32_t emits = 0;
    uint32_t open_loops = 0;
    for (const nir::Instr& instr : shader.instrs) {
        open_loops += (instr.op == Op::loop ? 1 : 0) - (instr.op == Op::endloop ? 1 : 0);
        if (instr.op == Op::emit_vertex && open_loops != 0)
            return shader.interface.geometry.max_vertices;
        emits += instr.op == Op::emit_vertex ? 1 : 0;
    }
    return std::min(emits, shader.interface.geometry.max_vertices);
}

// Each wave of an invocation runs the whole shader, and they have neither a barrier nor local memory in common. So the
// later ones cannot learn what the first one found in memory before it wrote there. To see whether their vertices
// depend on that, this drops the writes from a copy and looks at the reads that stay.
void check_waves_agree(const Context& context) {
    const auto writes = [](const nir::Instr& instr) {
        return instr.has(nir::trait::writes) && touches_buffer_or_image(instr);
    };
    if (most_vertices_emitted(context.shader) <= context.lanes() || std::ranges::none_of(context.shader.instrs, writes))
        return;
    nir::Shader copy = context.shader;
    const nir::OpSet ops = {Op::store_ssbo,  Op::store_global,  Op::image_store,
                            Op::atomic_ssbo, Op::atomic_global, Op::image_atomic};
    nir::lower_instructions(copy, ops, [](nir::Builder& b, const nir::Instr& instr, nir::Values /*sources*/) {
        return std::optional(instr.components == 0 ? Value{} : b.load_global(1, 32, b.constant(0, 64)));
    });
    nir::optimize(copy, context.tuning);
    const PoolVector<uint8_t> live = nir::find_live(copy);
    for (const nir::InstrId index : copy.ids())
        if (const nir::Instr& instr = copy[index]; live[index] != 0 && instr.has(nir::trait::reads) &&
                                                   touches_buffer_or_image(instr) &&
                                                   !instr.has_flag(nir::flag::reorderable))
            fail_at(copy.place(instr.line), ErrorKind::Unsupported,
                    "{} does not support a geometry shader that writes to memory and emits over 64 vertices which "
                    "depend on an atomic operation, or on memory that is not restrict and readonly",
                    context.chip.name);
}

} // namespace

Value header_field(nir::Builder& b, const Context& context, unsigned shift, unsigned bits) {
    const Value header =
        context.is_in_control_wave() ? load_register(b, Semantic::ControlHeader) : b.load_geometry_header();
    const Value shifted = b.ushr(header, b.u32(shift));
    return b.iand(shifted, b.u32((1U << bits) - 1));
}

Value load_chained_input(nir::Builder& b, const Context& context, const nir::Instr& load, Value vertex, Value row) {
    const Value clamped = b.umin(vertex, b.u32(context.conventions.primitive_vertices - 1));
    const Value first = varying_address(b, context, clamped, load);
    const Value address = row ? b.iadd(first, b.ishl(row, b.u32(4))) : first;
    return b.load_shared(load.components, 32, address, nir::flag::reorderable);
}

void lower_geometry(Context& context) {
    if (context.conventions.vertex_stride == 0)
        return;
    if (context.stage() == Stage::Geometry) {
        check_waves_agree(context);
        const GeometryInfo& shape = context.shader.interface.geometry;
        if (shape.output != Primitive::Points && std::popcount(shape.streams) > 1)
            StreamSeparation(context.shader).separate();
        EmitLowering(context).lower();
        nir::optimize(context.shader, context.tuning);
    } else if (context.is_chained()) {
        nir::lower_instructions(
            context.shader, {Op::store_output}, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                const Value value = sources[0];
                if (16 * instr.location() < context.launch.vertex_stride && instr.location() < location::first_builtin)
                    b.store_shared(
                        varying_address(b, context, header_field(b, context, adreno::header::vertex_shift, 5), instr),
                        value);
                return std::optional(Value{});
            });
    }
}

} // namespace tepui::ir3
