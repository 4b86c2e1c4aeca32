// Selects accesses to buffers, global memory, scratch and shared memory, and barriers. A uniform load of memory that
// nothing has written goes through the scalar unit. The others are vector accesses, whose address is split among a
// VGPR, an SGPR and an immediate offset.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

unsigned access_bytes(const nir::Shader& shader, const nir::Instr& instr) {
    if (instr.info().value_source < 0)
        return instr.components * instr.bit_size / 8;
    const nir::Value value = shader.source(instr, instr.info().value_source);
    return value.components() * shader.bit_size(value) / 8;
}

Op sized_access(const nir::Shader& shader, const nir::Instr& instr, Op load, Op store) {
    return with_size(instr.has(nir::trait::writes) ? store : load, access_bytes(shader, instr));
}

Fields load_fields(const nir::Instr& instr) {
    return {.glc = instr.has_flag(nir::flag::coherent), .reorderable = instr.is_pure()};
}

} // namespace

Op atomic_opcode(Op head, nir::AtomicOp op) {
    using enum Atomic;
    static constexpr Atomic by_nir_op[] = {Add, SMin, SMax, UMin, UMax, And, Or, Xor, Swap, CompareSwap};
    return with_atomic(head, by_nir_op[unsigned(op)]);
}

bool Selector::select_memory(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::ssbo_size: set(e_.b.split(get_source(instr, 0), 2)); return true;
    case NirOp::load_global_constant:
    case NirOp::load_ubo:
    case NirOp::load_ssbo:
    case NirOp::store_ssbo:
    case NirOp::atomic_ssbo: wants_scalar() ? select_scalar_load(instr) : select_buffer_access(instr); return true;
    case NirOp::load_scratch:
    case NirOp::store_scratch: select_scratch_access(instr); return true;
    case NirOp::load_global:
    case NirOp::store_global:
    case NirOp::atomic_global: select_global_access(instr); return true;
    case NirOp::load_shared:
    case NirOp::store_shared:
    case NirOp::atomic_shared: select_shared_access(instr); return true;
    default: return false;
    }
}

// Moves the constant part of an offset into the immediate, as far as it stays below `limit`. `has_scalar` says that the
// instruction can add an SGPR. nir's sum wraps modulo 2^32, but the hardware's does so only for a VGPR, and only with
// `vector_wraps`. In the other cases the split needs a base that is known not to be negative.
Selector::Address Selector::split_address(Value offset, uint32_t limit, bool has_scalar, bool vector_wraps) {
    const nir::SplitOffset split = nir::split_offset(*shader_, offset);
    if (split.base && (split.constant < 0 || ((!vector_wraps || (has_scalar && is_scalar(split.base))) &&
                                              upper_bound(split.base) >> 31 != 0)))
        return has_scalar && is_scalar(offset) ? Address{.scalar = get(offset)} : Address{e_.to_vgpr(get(offset))};
    const uint32_t low = uint32_t(split.constant) % limit, high = uint32_t(split.constant) - low;
    const bool scalar = has_scalar && (!split.base || is_scalar(split.base));
    Operand base = imm(high);
    if (split.base)
        base =
            high == 0 ? get(split.base) : e_.shared(scalar ? Op::s_add_i32 : Op::v_add_nc_u32, base, get(split.base));
    if (scalar)
        return {.scalar = base.is_register() || high == 0 ? base : e_.to_sgpr(base), .offset = int32_t(low)};
    return {.vector = e_.to_vgpr(base), .offset = int32_t(low)};
}

Operand Selector::atomic_data(const NirInstr& instr) {
    const unsigned value = instr.info().value_source;
    const Operand data = e_.to_vgpr(get_source(instr, value));
    return source(instr, value + 1) ? e_.b.collect({data, e_.to_vgpr(get_source(instr, value + 1))}) : data;
}

// Emits a load, a store or an atomic, and takes its result. A buffer atomic returns the old value over its data, which
// is then `tied_source`, and only does so if glc is set.
void Selector::emit_access(Op op, Emitter::List srcs, Fields fields, std::optional<unsigned> tied_source) {
    const NirInstr& instr = (*shader_)[index_];
    const OpInfo& opcode = info(op);
    if (tied_source)
        fields.glc = uses_.count[index_] != 0;
    std::optional<Operand> result;
    if (tied_source ? fields.glc : opcode.types[Dst] != Type::None) {
        result = tied_source ? e_.b.value(Vgpr, srcs.begin()[*tied_source].count).tied(*tied_source)
                             : e_.b.value(Vgpr, instr.components);
        set_loaded(*result);
    }
    // Helper lanes must not write what others can see, but they need their own scratch.
    const bool visible = opcode.has(OpFlag::Stores) && opcode.encoding != Encoding::Scratch;
    if (visible)
        masks_.begin_side_effect();
    e_.emit(uint16_t(op), result ? std::span(&*result, 1) : Emitter::Operands(), srcs, fields);
    if (visible)
        masks_.end_side_effect();
}

void Selector::select_scalar_load(const NirInstr& instr) {
    const Value offset = source(instr, 1);
    const Operand base = get_source(instr, 0);
    const Address address =
        is_scalar(offset) ? split_address(offset, scalar_offset_limit, true) : Address{.scalar = get_scalar(offset)};
    set_loaded(e_.scalar_load(base, instr.components * instr.bit_size / 32,
                              address.scalar.is_register() ? address.scalar : special(null_reg),
                              {.imm = address.offset, .reorderable = !instr.has_flag(nir::flag::unclobbered)}));
}

void Selector::select_buffer_access(const NirInstr& instr) {
    const Operand buffer = get_source(instr, 0);
    const Address address = split_address(source(instr, instr.info().offset_source), 4096, true);
    Fields fields = load_fields(instr);
    fields.imm = address.offset;
    fields.offen = address.vector.is_register();
    if (instr.op == NirOp::atomic_ssbo)
        return emit_access(atomic_opcode(Op::buffer_atomic_swap, instr.atomic()),
                           {address.vector, buffer, address.scalar, atomic_data(instr)}, fields, 3);
    const Op op = sized_access(*shader_, instr, Op::buffer_load_dword, Op::buffer_store_dword);
    if (instr.op == NirOp::store_ssbo)
        emit_access(op, {address.vector, buffer, address.scalar, get_vgprs(source(instr, 2))}, fields);
    else
        emit_access(op, {address.vector, buffer, address.scalar}, fields);
}

void Selector::select_global_access(const NirInstr& instr) {
    const Value pointer = source(instr, 0);
    const std::optional<uint64_t> fixed = shader_->constant(pointer);
    if (!fixed && def(pointer).op != NirOp::pack_64)
        unsupported(def(pointer));
    auto half = [&](unsigned i) { return e_.to_vgpr(fixed ? imm(*fixed >> 32 * i) : get_source(def(pointer), i)); };
    const Operand address = e_.b.collect({half(0), half(1)}), base = special(null_reg);
    Fields fields = load_fields(instr);
    if (instr.op == NirOp::atomic_global) {
        fields.glc = 1;
        return emit_access(atomic_opcode(Op::global_atomic_swap, instr.atomic()), {address, base, atomic_data(instr)},
                           fields);
    }
    const Op op = sized_access(*shader_, instr, Op::global_load_dword, Op::global_store_dword);
    if (instr.op == NirOp::store_global)
        emit_access(op, {address, base, get_vgprs(source(instr, 1))}, fields);
    else
        emit_access(op, {address, base}, fields);
}

void Selector::select_scratch_access(const NirInstr& instr) {
    const Address address = split_address(source(instr, 0), 2048, true, false);
    const Operand scalar = address.scalar.is_register()
                               ? address.scalar
                               : special(address.vector.is_register() ? null_reg : no_scratch_address);
    const Op op = sized_access(*shader_, instr, Op::scratch_load_dword, Op::scratch_store_dword);
    if (instr.op == NirOp::store_scratch)
        emit_access(op, {address.vector, scalar, get_vgprs(source(instr, 1))}, {.imm = address.offset});
    else
        emit_access(op, {address.vector, scalar}, {.imm = address.offset});
}

// ds_read2 and ds_write2 move 8 bytes that are aligned to only 4.
void Selector::select_shared_pair(const NirInstr& instr) {
    Address address = split_address(source(instr, 0), 512, false);
    // The two offsets count words.
    if (address.offset % 4 != 0)
        address = {e_.to_vgpr(get_source(instr, 0))};
    if (instr.op == NirOp::load_shared)
        return emit_access(Op::ds_read2_b32, {address.vector}, {.imm = address.offset});
    const Value data = source(instr, 1);
    emit_access(Op::ds_write2_b32, {address.vector, get_vgprs(data.channel(0)), get_vgprs(data.channel(1))},
                {.imm = address.offset});
}

void Selector::select_shared_access(const NirInstr& instr) {
    if (access_bytes(*shader_, instr) == 8 && (known_bits(source(instr, 0)).zeros & 7) != 7)
        return select_shared_pair(instr);
    const Address address = split_address(source(instr, 0), 65536, false);
    const Fields fields{.imm = address.offset};
    if (instr.op == NirOp::atomic_shared) {
        const Op op = atomic_opcode(uses_.count[index_] != 0 ? Op::ds_add_rtn_u32 : Op::ds_add_u32, instr.atomic());
        const Operand data = get_vgprs(source(instr, 1));
        if (op == Op::ds_cmpst_rtn_b32)
            return emit_access(op, {address.vector, get_vgprs(source(instr, 2)), data}, fields);
        return emit_access(op, {address.vector, data}, fields);
    }
    const Op op = sized_access(*shader_, instr, Op::ds_read_b32, Op::ds_write_b32);
    if (instr.op == NirOp::store_shared)
        emit_access(op, {address.vector, get_vgprs(source(instr, 1))}, fields);
    else
        emit_access(op, {address.vector}, fields);
}

// The accesses of one wave keep their order, so a workgroup of one wave needs no fence. The waves of a larger one may
// run on two compute units, each with an L0 cache of its own. Device scope must get past the L1 cache too.
void Selector::select_barrier(const NirInstr& instr) {
    const bool several_waves =
        shader_->stage() == Stage::Compute && shader_->interface.workgroup_invocations() > e_.wave_size;
    const bool among_waves = instr.scope() != nir::Scope::Subgroup && several_waves;
    const bool global =
        (instr.memory() & (nir::memory_bit(nir::Memory::Buffer) | nir::memory_bit(nir::Memory::Image))) != 0;
    int32_t flags = 0;
    if (among_waves && instr.op == NirOp::control_barrier)
        flags |= FenceBarrier | FenceLds;
    if (among_waves && (instr.memory() & nir::memory_bit(nir::Memory::Shared)) != 0)
        flags |= FenceLds;
    if (global && instr.scope() == nir::Scope::Device)
        flags |= FenceMemory | FenceL0 | FenceL1;
    else if (global && among_waves)
        flags |= FenceMemory | FenceL0;
    e_.emit(Fence, {}, {}, {.imm = flags});
}

} // namespace tepui::rdna
