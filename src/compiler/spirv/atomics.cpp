// Atomics on integers and floats of 32 and 64 bits.
//
// nir has fewer kinds than SPIR-V: counting and subtracting are sums, and an atomic load or store of memory is a
// coherent plain one. The ordering that an atomic asks for becomes barriers on either side of it.
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

using nir::AtomicOp;

std::optional<AtomicOp> atomic_op_of(uint32_t opcode) {
    switch (opcode) {
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange: return AtomicOp::Exchange;
    case SpvOpAtomicCompareExchange: return AtomicOp::CompareExchange;
    case SpvOpAtomicLoad:
    case SpvOpAtomicIIncrement:
    case SpvOpAtomicIDecrement:
    case SpvOpAtomicISub:
    case SpvOpAtomicIAdd: return AtomicOp::Add;
    case SpvOpAtomicSMin: return AtomicOp::IMin;
    case SpvOpAtomicUMin: return AtomicOp::UMin;
    case SpvOpAtomicSMax: return AtomicOp::IMax;
    case SpvOpAtomicUMax: return AtomicOp::UMax;
    case SpvOpAtomicAnd: return AtomicOp::And;
    case SpvOpAtomicOr: return AtomicOp::Or;
    case SpvOpAtomicXor: return AtomicOp::Xor;
    case SpvOpAtomicFAddEXT: return AtomicOp::FAdd;
    case SpvOpAtomicFMinEXT: return AtomicOp::FMin;
    case SpvOpAtomicFMaxEXT: return AtomicOp::FMax;
    default: return std::nullopt;
    }
}

ShaderFeature wide_atomic_feature(Space space, BaseType base) {
    if (space == Space::Texel)
        return ShaderFeature::Int64Images;
    if (base == BaseType::Float)
        return ShaderFeature::Float64Atomics;
    return space == Space::Shared ? ShaderFeature::SharedInt64Atomics : ShaderFeature::BufferInt64Atomics;
}

constexpr uint32_t acquires =
    SpvMemorySemanticsAcquireMask | SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;
constexpr uint32_t releases =
    SpvMemorySemanticsReleaseMask | SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;

} // namespace

bool Reader::read_atomics() {
    const std::optional<AtomicOp> op = atomic_op_of(opcode());
    if (op)
        read_atomic(*op);
    return op.has_value();
}

Value Reader::atomic_operand(unsigned bit_size) {
    switch (opcode()) {
    case SpvOpAtomicLoad: return b.constant(0, bit_size);
    case SpvOpAtomicIIncrement: return b.constant(1, bit_size);
    case SpvOpAtomicIDecrement: return b.constant(~uint64_t{0}, bit_size);
    case SpvOpAtomicISub: return b.ineg(number(6, 1, bit_size));
    case SpvOpAtomicStore: return number(4, 1, bit_size);
    case SpvOpAtomicCompareExchange: return number(7, 1, bit_size);
    default: return number(6, 1, bit_size);
    }
}

void Reader::read_atomic(AtomicOp op) {
    const bool is_store = opcode() == SpvOpAtomicStore;
    const uint32_t first = is_store ? 1 : 3;
    Pointer pointer = pointer_at(first);
    pointer.qualifiers |= qualifier::coherent;
    const Type& type = types_[pointer.type];
    if (type.kind != TypeKind::Number || type.components != 1 || type.bit_size < 32)
        unsupported("only atomics on scalars of 32 or 64 bits are supported");
    require(pointer.space == Space::Shared || pointer.space >= Space::StorageBuffer, "this memory has no atomics");
    require(op < AtomicOp::FAdd || type.base == BaseType::Float, "the pointer does not point to a float");
    if (type.bit_size == 64)
        need(wide_atomic_feature(pointer.space, type.base));
    else if (op >= AtomicOp::FAdd)
        need(ShaderFeature::Float32Atomics);
    const uint64_t scope = constant_at(first + 1), semantics = constant_at(first + 2);
    const Value value = atomic_operand(type.bit_size);
    const Value compare = op == AtomicOp::CompareExchange ? number(8, 1, type.bit_size) : Value();

    if ((semantics & releases) != 0)
        emit_memory_barrier(scope, semantics);
    Value result;
    if (pointer.space != Space::Texel && is_store)
        store_part(pointer, value);
    else if (pointer.space != Space::Texel && opcode() == SpvOpAtomicLoad)
        result = load_part(pointer);
    else
        result = emit_atomic(pointer, op, value, compare);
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
        return b.atomic_ssbo(buffer_index(pointer), offset, value, compare, pointer.slot, op, flags);
    return pointer.space == Space::Shared ? b.atomic_shared(offset, value, compare, op)
                                          : b.atomic_global(offset, value, compare, op);
}

} // namespace tepui::spirv
