// Tessellation. The control shader runs in the wave of its vertex shader, with a lane for each output vertex, and reads
// its inputs from local memory as a geometry shader does. It writes two buffers in global memory:
//
//     factors      for each patch, the record that the tessellator reads; see isa/geometry_header.h
//     parameters   for each patch, its own locations and then those of each vertex, in rows of 16 bytes
//
// The evaluation shader runs in later waves, and reads the parameters. The hardware gives both stages the patch's place
// in the buffers, and the driver gives their addresses. A patch's lanes are in step, so a barrier needs no code.
//
// The pass leaves accesses to storage buffers that have an address for their index. It takes one walk.
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"
#include "freedreno/isa/geometry_header.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

class TessellationLowering : public nir::Rewriter {
public:
    explicit TessellationLowering(Context& context)
        : Rewriter(context.shader), context_(context), layout_(context.conventions.patch.value()),
          domain_(context.shader.interface.tessellation.mode.domain) {}

    void lower() {
        if (context_.stage() == Stage::TessEvaluation)
            return run();
        // A patch may have more lanes than output vertices, since the vertex shader ran in them.
        const Value invocation = invocation_id();
        b.begin_if(b.ult(invocation, b.u32(layout_.vertices)), nir::Hint::Keep);
        run();
        // This is how the later stages come by the id.
        store_factors(0, b.load_primitive_id());
        b.end_if();
    }

private:
    Value invocation_id() { return header_field(b, context_, adreno::header::invocation_shift, 5); }

    Value address_of(ConstKind buffer) {
        const Value low = b.load_driver_constant(uint32_t(buffer), 0, 0);
        return b.vec({low, b.load_driver_constant(uint32_t(buffer), 1, 0)});
    }

    Value scaled_patch(uint32_t stride) {
        const Value patch = load_register(b, Semantic::PatchInBatch);
        return b.umul24(patch, b.u32(stride));
    }

    void store_factors(uint32_t word, Value value) {
        const Value address = address_of(ConstKind::TessFactors);
        const Value record = scaled_patch(adreno::factor_record_words(domain_));
        const Value first = b.ishl(record, b.u32(2));
        b.store_ssbo(address, b.iadd(first, b.u32(4 * word)), value, 0, nir::flag::bindless);
    }

    // A level that the domain lacks would land on the next ones.
    void store_levels(const nir::Instr& store, Value levels) {
        const bool is_outer = store.location() == location::tess_level_outer;
        const uint32_t count = is_outer ? outer_level_count(domain_) : inner_level_count(domain_);
        const uint32_t first = is_outer ? adreno::first_outer_level : adreno::first_inner_level(domain_);
        if (store.component() < count)
            store_factors(first + store.component(),
                          levels.channels(0, std::min(levels.components(), count - store.component())));
    }

    // The first two sources of an access are its vertex and its row, and either may be absent.
    Value parameter_offset(const nir::Instr& access) {
        const Value vertex = old.source(access, 0), row = old.source(access, 1);
        Value rows = scaled_patch(layout_.rows());
        if (vertex) {
            const Value given = translate(vertex);
            const Value clamped = b.umin(given, b.u32(layout_.vertices - 1));
            rows = b.iadd(rows, b.umul24(clamped, b.u32(layout_.vertex_rows)));
        }
        if (row)
            rows = b.iadd(rows, translate(row));
        const uint32_t first =
            vertex ? layout_.patch_rows + access.location() : access.location() - location::first_patch;
        const Value bytes = b.ishl(rows, b.u32(4));
        return b.iadd(bytes, b.u32(16 * first + 4 * access.component()));
    }

    // Nothing writes the evaluation shader's parameters while it runs.
    Value load_parameters(const nir::Instr& load) {
        const uint8_t flags = context_.stage() == Stage::TessEvaluation ? nir::flag::reorderable : 0;
        const Value address = address_of(ConstKind::TessParameters);
        return b.load_ssbo(load.components, 32, address, parameter_offset(load), 0, flags | nir::flag::bindless);
    }

    Value load_control_input(const nir::Instr& load) {
        const Value vertex = translate(old.source(load, 0));
        const Value row = old.source(load, 1) ? translate(old.source(load, 1)) : Value();
        return load_chained_input(b, context_, load, vertex, row);
    }

    void store_output(const nir::Instr& store) {
        const Value value = translate(old.source(store, 2));
        if (store.location() >= location::first_builtin)
            return store_levels(store, value);
        const Value address = address_of(ConstKind::TessParameters);
        b.store_ssbo(address, parameter_offset(store), value, 0, nir::flag::bindless);
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const bool is_control = context_.stage() == Stage::TessControl;
        switch (instr.op) {
        case Op::load_invocation_id: return map(index, invocation_id());
        case Op::load_tess_coord: return map(index, load_register(b, Semantic::TessCoord, 2));
        case Op::load_indexed_input: return map(index, is_control ? load_control_input(instr) : load_parameters(instr));
        case Op::load_output: return map(index, load_parameters(instr));
        case Op::store_indexed_output: return store_output(instr);
        default: return Rewriter::visit(index, instr);
        }
    }

    const Context& context_;
    PatchLayout layout_;
    TessDomain domain_;
};

} // namespace

void lower_tessellation(Context& context) {
    if (!context.conventions.patch)
        return;
    context.launch.patch_stride = 16 * context.conventions.patch->rows();
    TessellationLowering(context).lower();
}

} // namespace tepui::ir3
