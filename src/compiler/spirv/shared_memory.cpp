// Lays out and initialises shared memory.
#include <set>

#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {

Pointer Reader::add_shared_variable(TypeRow type) {
    require(entry_.stage == Stage::Compute, "only a compute shader has shared memory");
    Pointer pointer{Space::Shared, Layout::Std430};
    pointer.type = type;
    pointer.offset =
        align_up(interface_.shared_bytes, std::max<uint32_t>(types_[type].alignment[unsigned(pointer.layout)], 4));
    interface_.shared_bytes = align_up(checked_size(pointer.offset + types_[type].size[unsigned(pointer.layout)]), 4);
    return pointer;
}

// These variables come first in shared memory, so one loop clears them all, with every invocation taking its share.
void Reader::zero_shared_variables() {
    // From version 1.4 on, an entry point lists every variable that it uses.
    const bool lists_all = words_[1] >= 0x10400;
    const std::set<uint32_t> listed(entry_.interface.begin(), entry_.interface.end());
    for (const uint32_t id : zeroed_shared_variables_)
        if (entry_.stage == Stage::Compute && (!lists_all || listed.contains(id)))
            bind_variable(ids_[id]);
    if (interface_.shared_bytes == 0)
        return;
    const nir::VariableId next_offset = b.add_variable({});
    b.store_element(next_offset, 0, b.ishl(b.load_local_invocation_index(), b.u32(2)));
    b.begin_loop(nir::Hint::None);
    const Value offset = b.load_element(next_offset, 0);
    b.begin_if(b.uge(offset, b.u32(interface_.shared_bytes)), nir::Hint::None);
    b.emit_break();
    b.end_if();
    b.store_shared(offset, b.u32(0));
    b.store_element(next_offset, 0, b.iadd(offset, b.u32(4 * interface_.workgroup_invocations())));
    b.end_loop();
    b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Workgroup);
}

} // namespace tepui::spirv
