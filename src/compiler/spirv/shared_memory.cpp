// Lays out and initialises shared memory.
//
// Variables follow one another in the order of their first use. Blocks, which a shader lays out itself, all start at
// offset 0 and so are views of the same bytes.
#include <set>

#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {

// Without a block, strides are ignored even if the module has the capability. A type without offsets or strides gets
// natural ones in either layout.
Layout Reader::shared_layout() const {
    const bool is_explicit = has_shared_blocks_ && declared_features_.has(ShaderFeature::ExplicitSharedLayout);
    return is_explicit ? Layout::Explicit : Layout::Std430;
}

Pointer Reader::add_shared_variable(TypeRow row) {
    require(entry_.stage == Stage::Compute, "only a compute shader has shared memory");
    const Type& type = types_[row];
    Pointer pointer{Space::Shared, shared_layout()};
    const auto layout = unsigned(pointer.layout);
    pointer.type = row;
    if (pointer.layout == Layout::Explicit && (type.qualifiers & qualifier::block) != 0)
        need(ShaderFeature::ExplicitSharedLayout);
    else
        pointer.offset = align_up(interface_.shared_bytes, std::max<uint32_t>(type.alignment[layout], 4));
    const uint32_t end = align_up(checked_size(uint64_t{pointer.offset} + type.size[layout]), 4);
    interface_.shared_bytes = std::max(interface_.shared_bytes, end);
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
