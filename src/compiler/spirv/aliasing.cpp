#include "compiler/spirv/aliasing.h"

namespace tepui::spirv {

void settle_read_only_loads(nir::Shader& shader, uint32_t first_write) {
    const bool has_write = first_write < shader.size();
    for (const nir::InstrId index : shader.ids()) {
        nir::Instr& instr = shader.instrs[index];
        // In a loop, a write also comes before the loads above it.
        if (instr.op == nir::Op::loop && index < first_write && first_write <= instr.partner())
            first_write = index;
        if (instr.has_flag(nir::flag::unclobbered) && (!has_write || index >= first_write))
            instr.flags = (instr.flags & ~nir::flag::unclobbered) | (has_write ? 0 : nir::flag::reorderable);
    }
}

} // namespace tepui::spirv
