// What such arithmetic costs depends on the target: Adreno does it once in the preamble, and V3D may pack it beside
// other work. So the saving is not estimated. The edit is made, and the result is compiled.
#include "tools/explain/uniform_work.h"

#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"
#include "compiler/source_trace.h"
#include "util/bits.h"

namespace tepui::tools {
namespace {

using nir::InstrId;
using nir::Op;

// For each value that the rest of the shader reads, and that is computed from uniforms and constants alone, roughly how
// many operations that takes. The others get 0.
std::vector<uint32_t> find_uniform_results(const nir::Shader& shader) {
    constexpr uint32_t most_work = 1000;
    std::vector<uint8_t> is_uniform(shader.size());
    std::vector<uint32_t> work(shader.size()), results(shader.size());
    is_uniform[nir::no_instr] = 1; // an absent source
    for (const InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        const nir::Values sources = shader.sources(instr);
        const bool is_load = instr.op == Op::load_uniform || instr.op == Op::load_ubo;
        const bool is_arithmetic = instr.has(nir::trait::alu) || instr.op == Op::vec || instr.op == Op::fdot;
        is_uniform[index] =
            (is_load || is_arithmetic || instr.op == Op::constant) &&
            std::ranges::all_of(sources, [&](nir::Value source) { return is_uniform[source.index()] != 0; });
        // A new uniform holds whole words, so a condition stays, and its operands are the results.
        if (is_uniform[index] != 0 && is_arithmetic && instr.bit_size >= 32) {
            work[index] = nir::instruction_cost(instr);
            for (const nir::Value source : sources)
                work[index] = std::min(most_work, work[index] + work[source.index()]);
        } else if (is_uniform[index] == 0 || !is_load) {
            for (const nir::Value source : sources)
                results[source.index()] = work[source.index()];
        }
    }
    return results;
}

class Precomputing final : public nir::Rewriter {
public:
    Precomputing(nir::Shader& shader, const std::vector<uint32_t>& results) : Rewriter(shader), results_(results) {}

private:
    void visit(InstrId index, const nir::Instr& instr) override {
        if (results_[index] == 0)
            return Rewriter::visit(index, instr);
        Interface& interface = b.shader().interface;
        const uint32_t bytes = instr.components * instr.bit_size / 8;
        const uint32_t offset = align_up(interface.uniform_bytes, instr.components == 1 ? bytes : 16);
        interface.uniforms.push_back({.rows = instr.components, .offset = offset, .bit_size = instr.bit_size});
        interface.uniform_bytes = offset + bytes;
        map(index, b.load_uniform(instr.components, instr.bit_size, b.u32(offset)));
    }

    const std::vector<uint32_t>& results_;
};

} // namespace

void UniformWork::append(const UniformWork& other) {
    lines.insert(lines.end(), other.lines.begin(), other.lines.end());
    names.insert(names.end(), other.names.begin(), other.names.end());
}

UniformWork precompute_uniform_work(nir::Shader& shader) {
    const std::vector<uint32_t> results = find_uniform_results(shader);
    std::vector<InstrId> order;
    for (const InstrId index : shader.ids())
        if (results[index] != 0)
            order.push_back(index);
    std::stable_sort(order.begin(), order.end(), [&](InstrId a, InstrId b) { return results[a] > results[b]; });
    constexpr size_t most_names = 4;
    UniformWork found;
    for (const InstrId index : order) {
        found.lines.push_back(shader[index].line);
        const std::string name = AssignedName(shader.names[shader[index].name]).variables;
        if (!name.empty() && found.names.size() < most_names &&
            std::ranges::find(found.names, name) == found.names.end())
            found.names.push_back(name);
    }
    if (!order.empty()) {
        Precomputing(shader, results).run();
        nir::remove_dead_code(shader);
    }
    return found;
}

} // namespace tepui::tools
