// Steers indexed stores round a fault of Mesa's TGSI interpreter, which softpipe and the draw module run shaders on.
//
// The interpreter runs four invocations at once. It indexes a source for each of them, but a destination by the first
// one's address register alone, which is stale if that invocation has not taken the branch. So a store stays indexed
// only if all four reach it with one index. Any other becomes a select into each element, which also drops a store that
// is out of bounds. Branches pick a short run of elements first, so that a long array is not slow.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "mesa/tgsi/adapter.h"

namespace tepui::mesa {
namespace {

constexpr uint32_t longest_run_of_selects = 16;

bool is_indexed_store(const nir::Code& code, const nir::Instr& instr) {
    return instr.op == nir::Op::store_var && !code.constant(code.source(instr, 0));
}

// For each instruction, whether it is a store that the interpreter may misplace.
std::vector<bool> find_divergent_stores(const nir::Shader& shader) {
    const std::vector<uint8_t> divergent = nir::find_divergence(shader);
    std::vector<bool> found(shader.size());
    std::vector<bool> is_partial{false}; // for each open construct, whether some invocations may be left out of it
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        if (instr.op == nir::Op::if_ || instr.op == nir::Op::loop)
            is_partial.push_back(is_partial.back() || divergent[index] != 0);
        else if (instr.op == nir::Op::endif || instr.op == nir::Op::endloop)
            is_partial.pop_back();
        else if (is_indexed_store(shader, instr))
            found[index] = is_partial.back() || divergent[shader.source(instr, 0).index()] != 0;
    }
    return found;
}

class DivergentStoreLowering final : public nir::Rewriter {
public:
    DivergentStoreLowering(nir::Shader& shader, std::vector<bool> chosen)
        : Rewriter(shader), chosen_(std::move(chosen)) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (!chosen_[index])
            return Rewriter::visit(index, instr);
        const nir::Values sources = translate_sources(instr);
        store_among(instr, sources[0], sources[1], 0, b.shader().variables[instr.variable()].length);
    }

    // Stores to the element `index`, if it is one of those from `first` up to `end`.
    void store_among(const nir::Instr& store, nir::Value index, nir::Value value, uint32_t first, uint32_t end) {
        if (end - first > longest_run_of_selects) {
            const uint32_t middle = first + (end - first) / 2;
            b.begin_if(b.ult(index, b.u32(middle)));
            store_among(store, index, value, first, middle);
            b.begin_else();
            store_among(store, index, value, middle, end);
            b.end_if();
            return;
        }
        for (uint32_t element = first; element < end; ++element) {
            const nir::Value position = b.u32(element);
            const nir::Value matches = b.ieq(index, position);
            const nir::Value merged = b.bcsel(matches, value, b.load_var(store.variable(), position));
            b.store_var(store.variable(), position, merged, store.write_mask());
        }
    }

    const std::vector<bool> chosen_;
};

} // namespace

void lower_divergent_stores(nir::Shader& shader) {
    // A geometry shader runs one invocation at a time.
    if (shader.stage() == Stage::Geometry || !shader.ops.has(nir::Op::store_var))
        return;
    std::vector<bool> chosen = find_divergent_stores(shader);
    if (std::ranges::count(chosen, true) != 0)
        DivergentStoreLowering(shader, std::move(chosen)).run();
}

} // namespace tepui::mesa
