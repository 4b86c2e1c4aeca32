// Lowers the inputs and outputs of the tessellation stages. The hardware runs the vertex and the control shader as one
// hull shader, for a group of patches at a time, and the evaluation shader later and perhaps elsewhere. So there are
// three places for their data:
//
//   LDS                 for each patch: the vertex shader's outputs, then what the control shader reads back
//   the off-chip ring   for each patch: what the evaluation shader reads, of each vertex and then of the patch
//   the factor ring     for each patch: its levels, which are all that the tessellator reads
//
// A location takes 16 bytes, so that an array can be indexed. A group is one wave, so no barrier has to wait.
#include <algorithm>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/merged_stages.h"
#include "amd/compiler/arguments.h"
#include "compiler/nir/lowering/outputs.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;

// The most that the hardware gives one group.
constexpr uint32_t offchip_block_bytes = 32768;

// Some of one patch's varyings: those of each of its vertices, and then its own.
struct PatchLayout {
    uint32_t vertices = 0, vertex_locations = 0, patch_locations = 0;

    PatchLayout(std::span<const Varying> rows, uint32_t vertex_count) : vertices(vertex_count) {
        for (const Varying& row : rows) {
            if (row.location < location::first_patch)
                vertex_locations = std::max(vertex_locations, row.location + 1);
            else if (row.location < location::first_builtin)
                patch_locations = std::max(patch_locations, row.location + 1 - location::first_patch);
        }
    }

    uint32_t bytes() const { return 16 * (vertices * vertex_locations + patch_locations); }
    bool has(uint32_t location) const {
        return location < vertex_locations || location - location::first_patch < patch_locations;
    }

    // `start` is that of the patch. A vertex that the patch lacks would be another patch's, so it becomes the last.
    Value address(Builder& b, Value start, const nir::Instr& access, Value vertex, Value row) const {
        const uint32_t location = access.location();
        const uint32_t slot = location < location::first_patch
                                  ? location
                                  : vertices * vertex_locations + location - location::first_patch;
        if (vertex) {
            const bool is_inside = b.shader().def(vertex).op == nir::Op::load_invocation_id &&
                                   b.shader().interface.tessellation.output_vertices <= vertices;
            const Value inside = is_inside ? vertex : b.umin(vertex, b.u32(vertices - 1));
            start = b.iadd(start, b.imul(inside, b.u32(16 * vertex_locations)));
        }
        if (row)
            start = b.iadd(start, b.imul(row, b.u32(16)));
        return b.iadd(start, b.u32(16 * slot + 4 * access.component()));
    }
};

Value offchip_start(Builder& b, Value patch, const PatchLayout& layout) {
    const Value offset = b.imul(patch, b.u32(layout.bytes()));
    return b.iadd(offset, system_sgpr(b, SystemSgpr::OffchipOffset));
}

bool is_level(uint32_t location) {
    return location == location::tess_level_outer || location == location::tess_level_inner;
}

// Whether every invocation stores the same levels, outside control flow. The first one's own values will then do.
bool has_plain_levels(const nir::Shader& control) {
    uint32_t depth = 0;
    for (const nir::Instr& instr : control.instrs) {
        depth += instr.op == nir::Op::if_ || instr.op == nir::Op::loop ? 1 : 0;
        depth -= instr.op == nir::Op::endif || instr.op == nir::Op::endloop ? 1 : 0;
        if (instr.op == nir::Op::store_indexed_output && is_level(instr.location()) &&
            (depth != 0 || control.source(instr, 1)))
            return false;
    }
    return true;
}

struct HullLayout {
    static constexpr uint32_t level_words = 8; // the outer ones, the inner ones, and padding

    PatchLayout inputs, held, offchip;
    bool holds_levels;

    uint32_t levels_offset() const { return inputs.bytes() + held.bytes(); }
    uint32_t lds_bytes() const { return levels_offset() + (holds_levels ? 4 * level_words : 0); }
};

// What the control shader may read and the vertex shader does not write is zero.
void store_patch_inputs(nir::Shader& vertex, const Interface& control, const HullLayout& layout) {
    nir::rewrite_outputs(vertex, [&](Builder& b, const nir::OutputValues& outputs) {
        const Value lane = b.load_subgroup_invocation(), patch = b.udiv(lane, b.u32(layout.inputs.vertices));
        const Value earlier_vertices = b.imul(lane, b.u32(16 * layout.inputs.vertex_locations));
        const Value start = b.iadd(earlier_vertices, b.imul(patch, b.u32(layout.lds_bytes() - layout.inputs.bytes())));
        for (const Varying& row : control.inputs) {
            for (uint32_t i = 0; i < row.components && layout.inputs.has(row.location); ++i) {
                const uint32_t word = 4 * row.location + row.component + i;
                const Value address = b.iadd(start, b.u32(4 * word));
                b.store_shared(address, outputs[word] ? outputs[word] : b.u32(0));
            }
        }
    });
}

class ControlLowering final : public nir::Rewriter {
public:
    ControlLowering(nir::Shader& shader, const HullLayout& layout) : Rewriter(shader), layout_(layout) {}

    void lower() {
        const Value place = b.load_vector_argument(1, 32, hull_vgpr::place, 0);
        patch_ = b.iand(place, b.u32(0xff));
        lds_start_ = b.imul(patch_, b.u32(layout_.lds_bytes()));
        levels_.fill(b.u32(0));
        // A level that nothing writes discards the patch.
        for (uint32_t word = 0; layout_.holds_levels && word < levels_.size(); ++word)
            b.store_shared(level_address(word), levels_[word]);
        run();
        store_factors();
    }

private:
    Value level_address(uint32_t word) { return b.iadd(lds_start_, b.u32(layout_.levels_offset() + 4 * word)); }
    Value held_address(const nir::Instr& access, Value vertex, Value row) {
        return layout_.held.address(b, b.iadd(lds_start_, b.u32(layout_.inputs.bytes())), access, vertex, row);
    }

    void store(const nir::Instr& instr, Value vertex, Value row, Value value) {
        if (is_level(instr.location())) {
            const uint32_t first = 4 * (instr.location() - location::tess_level_outer) + instr.component();
            if (layout_.holds_levels)
                b.store_shared(level_address(first), value);
            for (uint32_t i = 0; i < value.components() && !layout_.holds_levels; ++i)
                levels_.at(first + i) = value.channel(i);
            return;
        }
        if (layout_.held.has(instr.location()))
            b.store_shared(held_address(instr, vertex, row), value);
        if (!layout_.offchip.has(instr.location()))
            return;
        const Value address = layout_.offchip.address(b, offchip_start(b, patch_, layout_.offchip), instr, vertex, row);
        b.store_ssbo(driver_descriptor(b, TableEntry::Kind::OffchipRing), address, value, 0, nir::flag::bindless);
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        const auto source = [&](unsigned i) { return translate(old.source(instr, i)); };
        if (instr.op == nir::Op::control_barrier || instr.op == nir::Op::memory_barrier) {
            nir::Instr barrier = instr;
            barrier.imm[0] |= nir::memory_bit(nir::Memory::Shared) | nir::memory_bit(nir::Memory::Buffer);
            b.copy(barrier, {});
            return;
        }
        if (instr.op != nir::Op::load_indexed_input && instr.op != nir::Op::load_output &&
            instr.op != nir::Op::store_indexed_output)
            return Rewriter::visit(index, instr);
        const Value vertex = source(0), row = source(1);
        if (instr.op == nir::Op::store_indexed_output)
            store(instr, vertex, row, source(2));
        else if (instr.op == nir::Op::load_output)
            map(index, b.load_shared(instr.components, 32, held_address(instr, vertex, row)));
        else
            map(index, b.load_shared(instr.components, 32, layout_.inputs.address(b, lds_start_, instr, vertex, row),
                                     nir::flag::reorderable));
    }

    // The first invocation of each patch stores its levels, without gaps.
    void store_factors() {
        const TessDomain domain = b.shader().interface.tessellation.mode.domain;
        const uint32_t outer = outer_level_count(domain), inner = inner_level_count(domain);
        if (layout_.holds_levels)
            b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Workgroup);
        const Value invocation = b.load_invocation_id();
        b.begin_if(b.ieq(invocation, b.u32(0)));
        std::vector<Value> factors;
        for (uint32_t i = 0; i < outer + inner; ++i) {
            const uint32_t word = i < outer ? i : 4 + i - outer;
            factors.push_back(layout_.holds_levels ? b.load_shared(1, 32, level_address(word)) : levels_[word]);
        }
        // The hardware takes an isoline's segments before its lines.
        if (domain == TessDomain::Isolines)
            std::swap(factors[0], factors[1]);
        const Value ring = driver_descriptor(b, TableEntry::Kind::FactorRing);
        const Value offset = b.imul(patch_, b.u32(4 * (outer + inner)));
        const Value group = b.load_scalar_argument(1, 32, merged_sgpr::factor_offset, 0);
        for (uint32_t first = 0; first < factors.size(); first += 4)
            b.store_buffer(ring, {}, offset, group,
                           b.vec(nir::Values(factors).subspan(first, std::min<size_t>(factors.size() - first, 4))),
                           BufferCoherent, 4 * first, nir::flag::bindless);
        b.end_if();
    }

    const HullLayout& layout_;
    Value patch_, lds_start_;
    std::array<Value, 6> levels_; // unless they are in LDS
};

// Chooses how many patches a group takes, within one wave, its LDS and its block of the off-chip ring.
void size_patch_group(const HullLayout& layout, const Chip& chip, ShaderLaunch& launch) {
    const uint32_t lds_limit = chip.limits.shared_bytes;
    chip.check_limit(layout.lds_bytes(), lds_limit, "bytes of LDS for one patch");
    chip.check_limit(layout.offchip.bytes(), offchip_block_bytes, "bytes of control shader outputs for one patch");
    // A quarter of the LDS lets several groups share a compute unit.
    launch.patches = std::max(std::min({launch.wave_size / std::max(layout.inputs.vertices, layout.held.vertices),
                                        lds_limit / 4 / std::max(layout.lds_bytes(), 1U),
                                        offchip_block_bytes / std::max(layout.offchip.bytes(), 1U)}),
                              1U);
    launch.lds_bytes = launch.patches * layout.lds_bytes();
    launch.offchip_bytes = launch.patches * layout.offchip.bytes();
}

} // namespace

Parts merge_tessellation(const nir::Shader* before, const nir::Shader& control, const Interface* evaluation,
                         const Chip& chip, ShaderLaunch& launch) {
    const Interface& interface = control.interface;
    const uint32_t inputs = std::max(interface.tessellation.input_vertices, 1U);
    const uint32_t outputs = std::max(interface.tessellation.output_vertices, 1U);
    chip.check_limit(std::max(inputs, outputs), max_patch_vertices, "vertices in a patch");
    const std::span<const Varying> written = interface.outputs;
    const HullLayout layout{{interface.inputs, inputs},
                            {control.ops.has(nir::Op::load_output) ? written : written.first(0), outputs},
                            {evaluation ? evaluation->inputs : written, outputs},
                            !has_plain_levels(control)};
    size_patch_group(layout, chip, launch);
    Parts parts{before ? *before : empty_part(control), control};
    store_patch_inputs(parts[0], interface, layout);
    ControlLowering(parts[1], layout).lower();
    return parts;
}

void read_patches(nir::Shader& evaluation, HardwareStage stage) {
    const Interface& interface = evaluation.interface;
    const uint32_t vertices = interface.tessellation.output_vertices;
    const PatchLayout layout(interface.inputs, vertices != 0 ? vertices : max_patch_vertices);
    nir::lower_instructions(
        evaluation, {nir::Op::load_indexed_input}, [&](Builder& b, const nir::Instr& instr, nir::Values sources) {
            const Value vertex = sources[0], row = sources[1];
            const Value patch = b.load_vector_argument(1, 32, first_vertex_vgpr(stage) + vertex_vgpr::patch, 0xff);
            const Value address = layout.address(b, offchip_start(b, patch, layout), instr, vertex, row);
            return b.load_ssbo(instr.components, 32, driver_descriptor(b, TableEntry::Kind::OffchipRing), address, 0,
                               nir::flag::bindless | nir::flag::reorderable);
        });
}

} // namespace tepui::rdna
