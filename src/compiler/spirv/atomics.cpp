// Atomics.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

using nir::AtomicOp;

std::optional<AtomicOp> plain_atomic(uint32_t opcode) {
    switch (opcode) {
    case SpvOpAtomicExchange: return AtomicOp::Exchange;
    case SpvOpAtomicIAdd: return AtomicOp::Add;
    case SpvOpAtomicSMin: return AtomicOp::IMin;
    case SpvOpAtomicUMin: return AtomicOp::UMin;
    case SpvOpAtomicSMax: return AtomicOp::IMax;
    case SpvOpAtomicUMax: return AtomicOp::UMax;
    case SpvOpAtomicAnd: return AtomicOp::And;
    case SpvOpAtomicOr: return AtomicOp::Or;
    case SpvOpAtomicXor: return AtomicOp::Xor;
    default: return std::nullopt;
    }
}

constexpr uint32_t acquires =
    SpvMemorySemanticsAcquireMask | SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;
constexpr uint32_t releases =
    SpvMemorySemanticsReleaseMask | SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;

} // namespace

bool Reader::read_atomics() {
    if (const std::optional<AtomicOp> op = plain_atomic(opcode())) {
        read_atomic(*op, 6);
        return true;
    }
    switch (opcode()) {
    case SpvOpAtomicLoad:
    case SpvOpAtomicIIncrement:
    case SpvOpAtomicIDecrement:
    case SpvOpAtomicISub: read_atomic(AtomicOp::Add, 6); break;
    case SpvOpAtomicStore: read_atomic(AtomicOp::Exchange, 4); break;
    case SpvOpAtomicCompareExchange: read_atomic(AtomicOp::CompareExchange, 7); break;
    default: return false;
    }
    return true;
}

void Reader::read_atomic(AtomicOp op, uint32_t value_operand) {
    const bool is_store = opcode() == SpvOpAtomicStore;
    const uint32_t first = is_store ? 1 : 3;
    Pointer pointer = pointer_at(first);
    pointer.qualifiers |= qualifier::coherent;
    const Type& type = types_[pointer.type];
    if (type.kind != TypeKind::Number || type.components != 1 || type.bit_size != 32)
        unsupported("only atomics on 32-bit scalars are supported");
    require(pointer.space == Space::Shared || pointer.space >= Space::StorageBuffer, "this memory has no atomics");
    const uint64_t scope = constant_at(first + 1), semantics = constant_at(first + 2);

    Value value, result;
    switch (opcode()) {
    case SpvOpAtomicLoad: value = b.u32(0); break;
    case SpvOpAtomicIIncrement: value = b.u32(1); break;
    case SpvOpAtomicIDecrement: value = b.u32(~0U); break;
    case SpvOpAtomicISub: value = b.ineg(number(value_operand, 1, 32)); break;
    default: value = number(value_operand, 1, 32);
    }
    if ((semantics & releases) != 0)
        emit_memory_barrier(scope, semantics);
    if (pointer.space != Space::Texel && is_store)
        store_part(pointer, value);
    else if (pointer.space != Space::Texel && opcode() == SpvOpAtomicLoad)
        result = load_part(pointer);
    else
        result = emit_atomic(pointer, op, value, op == AtomicOp::CompareExchange ? number(8, 1, 32) : Value());
    if ((semantics & acquires) != 0)
        emit_memory_barrier(scope, semantics);
    if (!is_store)
        set_number(result);
}

Value Reader::emit_atomic(const Pointer& pointer, AtomicOp op, Value value, Value compare) {
    const uint16_t qualifiers = pointer.qualifiers & (qualifier::non_uniform | qualifier::restricted);
    const uint8_t flags = pointer.space == Space::Shared ? 0 : write_flags(qualifiers);
    if (pointer.space == Space::Texel)
        return b.image_atomic(pointer.element.dynamic, pointer.dynamic_offset, pointer.outer, value, compare,
                              pointer.slot, op, flags);
    const Value offset = offset_value(pointer);
    if (pointer.space == Space::StorageBuffer)
        return b.atomic_ssbo(index_value(pointer.element), offset, value, compare, pointer.slot, op, flags);
    return pointer.space == Space::Shared ? b.atomic_shared(offset, value, compare, op)
                                          : b.atomic_global(offset, value, compare, op);
}

} // namespace tepui::spirv
