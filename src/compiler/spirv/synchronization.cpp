// Barriers, and demotion to a helper invocation.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

using nir::Memory;

uint32_t memory_mask(uint64_t semantics) {
    uint32_t mask = 0;
    if ((semantics & (SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsAtomicCounterMemoryMask)) != 0)
        mask |= nir::memory_bit(Memory::Buffer);
    if ((semantics & SpvMemorySemanticsWorkgroupMemoryMask) != 0)
        mask |= nir::memory_bit(Memory::Shared);
    if ((semantics & SpvMemorySemanticsImageMemoryMask) != 0)
        mask |= nir::memory_bit(Memory::Image);
    return mask;
}

nir::Scope scope_of(uint64_t scope) {
    if (scope == SpvScopeSubgroup || scope == SpvScopeInvocation)
        return nir::Scope::Subgroup;
    return scope == SpvScopeWorkgroup ? nir::Scope::Workgroup : nir::Scope::Device;
}

} // namespace

bool Reader::read_synchronization() {
    switch (opcode()) {
    case SpvOpMemoryBarrier: emit_memory_barrier(constant_at(1), constant_at(2)); break;
    case SpvOpControlBarrier: read_control_barrier(); break;
    case SpvOpDemoteToHelperInvocation:
        require_stage(Stage::Fragment);
        b.demote_if(b.boolean(true));
        break;
    case SpvOpIsHelperInvocationEXT: set_number(load_built_in(SpvBuiltInHelperInvocation)); break;
    default: return read_stage_instruction();
    }
    return true;
}

void Reader::emit_memory_barrier(uint64_t scope, uint64_t semantics) {
    const uint32_t memory =
        memory_mask(semantics) & ~(entry_.stage == Stage::Compute ? 0 : nir::memory_bit(Memory::Shared));
    if (memory == 0 || scope == SpvScopeInvocation)
        return;
    // Nothing outside the workgroup can see shared memory.
    const bool only_shared = memory == nir::memory_bit(Memory::Shared);
    b.memory_barrier(memory, only_shared ? std::min(scope_of(scope), nir::Scope::Workgroup) : scope_of(scope));
}

void Reader::read_control_barrier() {
    const nir::Scope waits = std::min(scope_of(constant_at(1)), nir::Scope::Workgroup);
    uint32_t memory = memory_mask(constant_at(3));
    if (entry_.stage == Stage::TessControl) {
        // A barrier also orders the patch's outputs, whatever its semantics say.
        emit_memory_barrier(constant_at(2), constant_at(3));
        b.control_barrier(nir::memory_bit(Memory::Output), waits);
        return;
    }
    if (waits == nir::Scope::Workgroup) {
        require_stage(Stage::Compute);
        memory |= nir::memory_bit(Memory::Shared); // older glslang leaves this out of barrier()
    }
    if (scope_of(constant_at(2)) > waits &&
        (memory != nir::memory_bit(Memory::Shared) || waits != nir::Scope::Workgroup))
        emit_memory_barrier(constant_at(2), constant_at(3));
    b.control_barrier(memory, waits);
}

void Reader::require_stage(Stage stage) const {
    if (entry_.stage != stage)
        invalid("this belongs in a {} shader, not in a {} shader", stage_name(stage), stage_name(entry_.stage));
}

} // namespace tepui::spirv
