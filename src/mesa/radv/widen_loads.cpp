#include "mesa/radv/widen_loads.h"

#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"

namespace tepui::mesa {
namespace {

bool is_narrow_constant_load(const nir::Instr& instr) {
    return instr.op == nir::Op::load_ssbo && instr.bit_size < 32 && instr.has_flag(nir::flag::reorderable);
}

class LoadWidener : public nir::Rewriter {
public:
    LoadWidener(nir::Shader& shader, const std::vector<uint8_t>& divergent) : Rewriter(shader), divergent_(divergent) {}

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (!is_narrow_constant_load(instr) || divergent_[index] != 0)
            return Rewriter::visit(index, instr);
        const nir::Value descriptor = translate(old.source(instr, 0)), first = translate(old.source(instr, 1));
        std::array<nir::Value, 4> parts;
        for (unsigned i = 0; i < instr.components; ++i) {
            const nir::Value offset = b.iadd(first, b.u32(i * instr.bit_size / 8));
            const nir::Value aligned = b.iand(offset, b.u32(~3U)), byte = b.iand(offset, b.u32(3));
            const nir::Value word = b.load_ssbo(1, 32, descriptor, aligned, instr.resource(), instr.flags);
            parts[i] = b.u2u(b.ushr(word, b.ishl(byte, b.u32(3))), instr.bit_size);
        }
        map(index, b.vec(nir::Values(parts).first(instr.components)));
    }

    const std::vector<uint8_t>& divergent_;
};

} // namespace

void widen_uniform_loads(nir::Shader& shader) {
    if (std::ranges::none_of(shader.instrs, is_narrow_constant_load))
        return;
    const std::vector<uint8_t> divergent = nir::find_divergence(shader);
    if (std::ranges::any_of(shader.instrs, [&](const nir::Instr& instr) {
            return is_narrow_constant_load(instr) && divergent[&instr - shader.instrs.data()] == 0;
        }))
        LoadWidener(shader, divergent).run();
}

} // namespace tepui::mesa
