#include "compiler/nir/analysis/aliasing.h"

namespace tepui::nir {

void settle_read_only_loads(Shader& shader, uint32_t first_write) {
    const bool has_write = first_write < shader.size();
    for (const InstrId index : shader.ids()) {
        Instr& instr = shader.instrs[index];
        // In a loop, a write also comes before the loads above it.
        if (instr.op == Op::loop && index < first_write && first_write <= instr.partner())
            first_write = index;
        if (instr.has_flag(flag::unclobbered) && (!has_write || index >= first_write))
            instr.flags = (instr.flags & ~flag::unclobbered) | (has_write ? 0 : flag::reorderable);
    }
}

} // namespace tepui::nir
