#include "mesa/v3d/null_pointers.h"

#include <algorithm>
#include <utility>

#include "compiler/nir/form/rewriter.h"

namespace tepui::mesa {
namespace {

constexpr uint32_t null_buffer = ~0U; // Mesa's index for a null pointer

// For each value, the first constant other than null that reaches it through selects and phis.
std::vector<uint32_t> trace_buffer_indices(const nir::Shader& shader) {
    std::vector<uint32_t> indices(shader.size(), null_buffer);
    // Only a back edge carries a value to an earlier place, so the walks are few.
    for (bool changed = true; std::exchange(changed, false);) {
        const auto flow = [&](nir::Value from, nir::InstrId to) {
            if (indices[to] == null_buffer && indices[from.index()] != null_buffer) {
                indices[to] = indices[from.index()];
                changed = true;
            }
        };
        for (const nir::InstrId index : shader.ids()) {
            const nir::Instr& instr = shader[index];
            if (instr.op == nir::Op::constant)
                indices[index] = uint32_t(instr.constant_bits());
            for (uint32_t i = 0; i < instr.source_count; ++i) {
                if (instr.op == nir::Op::bcsel && i > 0)
                    flow(shader.source(instr, i), index);
                else if (instr.has(nir::trait::control) && instr.op != nir::Op::if_)
                    flow(shader.source(instr, i), shader.destination(index) + 1 + i);
            }
        }
    }
    return indices;
}

class BufferIndexSettling : public nir::Rewriter {
public:
    BufferIndexSettling(nir::Shader& shader, const nir::OpSet& accesses, std::vector<uint32_t> indices)
        : Rewriter(shader), accesses_(accesses), indices_(std::move(indices)) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (!accesses_.has(instr.op))
            return Rewriter::visit(index, instr);
        const uint32_t buffer = indices_[old.source(instr, 0).index()];
        if (buffer == null_buffer)
            fail(ErrorKind::Unsupported, "v3dv cannot choose a storage buffer at run time");
        const nir::Values given = translate_sources(instr);
        std::vector<nir::Value> sources(given.begin(), given.end());
        sources[0] = b.u32(buffer);
        map(index, b.copy(instr, sources));
    }

    const nir::OpSet& accesses_;
    std::vector<uint32_t> indices_;
};

} // namespace

void settle_buffer_indices(nir::Shader& shader) {
    const nir::OpSet accesses{nir::Op::load_ssbo, nir::Op::store_ssbo, nir::Op::atomic_ssbo, nir::Op::ssbo_size};
    const auto has_chosen_buffer = [&](const nir::Instr& instr) {
        return accesses.has(instr.op) && !shader.constant(shader.source(instr, 0));
    };
    if (std::ranges::any_of(shader.instrs, has_chosen_buffer)) {
        std::vector<uint32_t> indices = trace_buffer_indices(shader);
        BufferIndexSettling(shader, accesses, std::move(indices)).run();
    }
}

} // namespace tepui::mesa
