// Geometry shaders run in the wave of their vertex shader, with a lane for each vertex that they may emit.
#include <algorithm>
#include <map>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

Value header_field(nir::Builder& b, unsigned shift, unsigned bits) {
    return b.iand(b.ushr(b.load_geometry_header(), b.u32(shift)), b.u32((1U << bits) - 1));
}

Value varying_address(nir::Builder& b, const Context& context, Value vertex, const nir::Instr& access) {
    const uint32_t stride = context.launch.vertex_stride;
    const Value primitive = header_field(b, header::primitive_shift, 6);
    const Value base =
        b.iadd(b.umul24(primitive, b.u32(stride * context.primitive_vertices)), b.imul(vertex, b.u32(stride)));
    return b.iadd(base, b.u32(16 * access.location() + 4 * access.component()));
}

class EmitLowering : public nir::Rewriter {
public:
    explicit EmitLowering(Context& context) : Rewriter(context.shader), context_(context) {}

    void lower() {
        for (const nir::Instr& instr : old.instrs)
            for (unsigned i = 0; instr.op == Op::store_output && i < old.source(instr, 0).components(); ++i)
                kept_.try_emplace(4 * instr.location() + instr.component() + i);
        kept_.try_emplace(4 * vertex_flags_location);
        for (auto& entry : kept_)
            entry.second = add_variable(0);
        emitted_ = add_variable(0);
        flags_ = add_variable(strip_start_flag);
        mine_ = header_field(b, header::output_shift, 10);
        run();
        b.terminate_if(b.uge(mine_, get(emitted_)));
        for (const auto& [word, variable] : kept_)
            b.store_output(get(variable), word / 4, word % 4);
    }

private:
    uint32_t add_variable(uint32_t initial) {
        const uint32_t variable = b.shader().add_variable({});
        set(variable, b.u32(initial));
        return variable;
    }
    Value get(uint32_t variable) { return b.load_var(variable, b.u32(0)); }
    void set(uint32_t variable, Value value) { b.store_var(variable, b.u32(0), value); }

    // A lane follows the outputs until its own vertex has been emitted.
    void keep(uint32_t word, Value value) {
        const Value emitted = get(emitted_);
        set(kept_[word], b.bcsel(b.uge(mine_, emitted), value, get(kept_[word])));
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        switch (instr.op) {
        case Op::store_output: {
            const Value value = translate(old.source(instr, 0));
            for (unsigned i = 0; i < value.components(); ++i)
                keep(4 * instr.location() + instr.component() + i, value.channel(i));
            return;
        }
        case Op::emit_vertex:
            keep(4 * vertex_flags_location, get(flags_));
            set(flags_, b.u32(0));
            return set(emitted_, b.iadd(get(emitted_), b.u32(1)));
        case Op::end_primitive: return set(flags_, b.u32(strip_start_flag));
        case Op::load_invocation_id: return map(index, header_field(b, header::invocation_shift, 5));
        case Op::load_vertex_input: {
            const Value vertex = b.umin(translate(old.source(instr, 0)), b.u32(context_.primitive_vertices - 1));
            return map(index, b.load_shared(instr.components, 32, varying_address(b, context_, vertex, instr),
                                            nir::flag::reorderable));
        }
        default:
            if (!instr.has(nir::trait::writes) || instr.info().memory == nir::Memory::Variable)
                return Rewriter::visit(index, instr);
            write_once(index, instr);
        }
    }

    // Only the first lane of an invocation writes to memory. The others of that invocation follow it in the wave.
    void write_once(uint32_t index, const nir::Instr& instr) {
        b.begin_if(b.ieq(mine_, b.u32(0)), nir::Hint::Keep);
        const Value result = b.copy(instr, translate_sources(instr));
        if (!result)
            return void(b.end_if());
        const Value zero = b.u32(0);
        b.begin_else({&result, 1});
        const Value first = b.end_if({&zero, 1})[0];
        const Value invocation = b.iand(b.load_geometry_header(), b.u32(0xf83f));
        map(index, share_among(invocation, first));
    }

    // The lanes with the same `group` get the `value` of the first of them.
    Value share_among(Value group, Value value) {
        b.begin_loop();
        const Value leader = b.read_first_lane(1, 32, value);
        b.break_if(b.ieq(group, b.read_first_lane(1, 32, group)), {&leader, 1});
        return b.end_loop()[0];
    }

    Context& context_;
    std::map<uint32_t, uint32_t> kept_; // the variable for each output word
    uint32_t emitted_ = 0;
    uint32_t flags_ = 0;
    Value mine_;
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
    const std::vector<uint8_t> live = nir::find_live(copy);
    for (uint32_t index = 1; index < copy.size(); ++index)
        if (const nir::Instr& instr = copy[index]; live[index] != 0 && instr.has(nir::trait::reads) &&
                                                   touches_buffer_or_image(instr) &&
                                                   !instr.has_flag(nir::flag::reorderable))
            fail_at(copy.place(instr.line), ErrorKind::Unsupported,
                    "a630 does not support a geometry shader that writes to memory and emits over 64 vertices which "
                    "depend on an atomic operation, or on memory that is not restrict and readonly");
}

} // namespace

void lower_geometry(Context& context) {
    if (context.stage() == Stage::Geometry) {
        check_waves_agree(context);
        EmitLowering(context).lower();
        nir::optimize(context.shader, context.tuning);
    } else if (context.is_chained()) {
        nir::lower_instructions(
            context.shader, {Op::store_output}, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
                const Value value = sources[0];
                if (16 * instr.location() < context.launch.vertex_stride && instr.location() < location::first_builtin)
                    b.store_shared(varying_address(b, context, header_field(b, header::vertex_shift, 5), instr), value);
                return std::optional(Value{});
            });
    }
}

} // namespace tepui::ir3
