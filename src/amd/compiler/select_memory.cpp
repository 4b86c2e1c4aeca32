// Buffers, scratch, shared memory and barriers.
#include "amd/compiler/selector.h"

namespace tepui::rdna {
namespace {

// By nir::AtomicOp: how far each opcode comes after the family's swap.
constexpr uint8_t atomic_order[] = {2, 4, 6, 5, 7, 8, 9, 10, 0, 1};

struct AccessFamily {
    Op load_byte, load_short, store_byte, store_short;
    std::array<Op, 4> loads, stores;

    Op pick(bool store, unsigned bytes) const {
        if (bytes < 4)
            return store ? (bytes == 1 ? store_byte : store_short) : bytes == 1 ? load_byte : load_short;
        return (store ? stores : loads)[bytes / 4 - 1];
    }
};
constexpr AccessFamily buffer_family{
    Op::buffer_load_ubyte,
    Op::buffer_load_ushort,
    Op::buffer_store_byte,
    Op::buffer_store_short,
    {Op::buffer_load_dword, Op::buffer_load_dwordx2, Op::buffer_load_dwordx3, Op::buffer_load_dwordx4},
    {Op::buffer_store_dword, Op::buffer_store_dwordx2, Op::buffer_store_dwordx3, Op::buffer_store_dwordx4}};
constexpr AccessFamily scratch_family{
    Op::scratch_load_ubyte,
    Op::scratch_load_ushort,
    Op::scratch_store_byte,
    Op::scratch_store_short,
    {Op::scratch_load_dword, Op::scratch_load_dwordx2, Op::scratch_load_dwordx3, Op::scratch_load_dwordx4},
    {Op::scratch_store_dword, Op::scratch_store_dwordx2, Op::scratch_store_dwordx3, Op::scratch_store_dwordx4}};
constexpr AccessFamily global_family{
    Op::global_load_ubyte,
    Op::global_load_ushort,
    Op::global_store_byte,
    Op::global_store_short,
    {Op::global_load_dword, Op::global_load_dwordx2, Op::global_load_dwordx3, Op::global_load_dwordx4},
    {Op::global_store_dword, Op::global_store_dwordx2, Op::global_store_dwordx3, Op::global_store_dwordx4}};
constexpr AccessFamily lds_family{Op::ds_read_u8,
                                  Op::ds_read_u16,
                                  Op::ds_write_b8,
                                  Op::ds_write_b16,
                                  {Op::ds_read_b32, Op::ds_read_b64, Op::ds_read_b96, Op::ds_read_b128},
                                  {Op::ds_write_b32, Op::ds_write_b64, Op::ds_write_b96, Op::ds_write_b128}};

// By nir::AtomicOp: without and with a result.
constexpr Op lds_atomics[][2] = {{Op::ds_add_u32, Op::ds_add_rtn_u32},
                                 {Op::ds_min_i32, Op::ds_min_rtn_i32},
                                 {Op::ds_max_i32, Op::ds_max_rtn_i32},
                                 {Op::ds_min_u32, Op::ds_min_rtn_u32},
                                 {Op::ds_max_u32, Op::ds_max_rtn_u32},
                                 {Op::ds_and_b32, Op::ds_and_rtn_b32},
                                 {Op::ds_or_b32, Op::ds_or_rtn_b32},
                                 {Op::ds_xor_b32, Op::ds_xor_rtn_b32},
                                 {Op::ds_wrxchg_rtn_b32, Op::ds_wrxchg_rtn_b32},
                                 {Op::ds_cmpst_rtn_b32, Op::ds_cmpst_rtn_b32}};

unsigned access_bytes(const nir::Shader& shader, const nir::Instr& instr) {
    if (instr.info().value_source < 0)
        return instr.components * instr.bit_size / 8;
    const nir::Value value = shader.source(instr, instr.info().value_source);
    return value.components() * shader.bit_size(value) / 8;
}

Fields load_fields(const nir::Instr& instr) {
    return {.glc = instr.has_flag(nir::flag::coherent), .reorderable = instr.is_pure()};
}

} // namespace

Op atomic_opcode(Op swap, nir::AtomicOp op) {
    return Op(unsigned(swap) + atomic_order[unsigned(op)]);
}

bool Selector::select_memory(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::ssbo_size: set(e_.b.split(buffer_descriptor(instr), 2)); return true;
    case NirOp::load_uniform:
    case NirOp::load_constant:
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

Operand Selector::buffer_descriptor(const NirInstr& instr) {
    if (instr.op == NirOp::load_uniform || instr.op == NirOp::load_constant)
        return data_.descriptor(*shader_,
                                instr.op == NirOp::load_uniform ? Kind::UniformsBuffer : Kind::ConstantsBuffer);
    return data_.descriptor(*shader_, Kind::Buffers, instr.resource(), get_scalar(source(instr, 0)));
}

// With `vector_wraps`, a VGPR and the instruction's offset add modulo 2^32. Any other register must not be negative.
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

// Emits a load, a store or an atomic, and takes its result. `tied_source` is the data that an atomic overwrites.
void Selector::emit_access(Op op, Emitter::List srcs, Fields fields, std::optional<unsigned> tied_source) {
    const NirInstr& instr = (*shader_)[index_];
    const OpInfo& opcode = info(op);
    if (tied_source)
        fields.glc = uses_.count[index_] != 0;
    std::optional<Operand> result;
    if (tied_source ? fields.glc : opcode.types[Dst] != Type::None) {
        result = tied_source ? e_.b.value(Vgpr, srcs.begin()[*tied_source].count).tied(*tied_source)
                             : e_.b.value(Vgpr, instr.components);
        set_all(*result, 0, instr.components);
    }
    const bool visible = opcode.has(OpFlag::Stores) && opcode.encoding != Encoding::Scratch;
    if (visible)
        masks_.begin_side_effect();
    e_.emit(uint16_t(op), result ? std::span(&*result, 1) : Emitter::Operands(), srcs, fields);
    if (visible)
        masks_.end_side_effect();
}

void Selector::select_scalar_load(const NirInstr& instr) {
    const Value offset = source(instr, instr.info().offset_source);
    const Operand buffer = buffer_descriptor(instr);
    const Address address =
        is_scalar(offset) ? split_address(offset, 1 << 19, true) : Address{.scalar = get_scalar(offset)};
    const unsigned words = std::bit_ceil(unsigned{instr.components});
    const Operand result = e_.b.value(Sgpr, words);
    e_.emit(Op(unsigned(Op::s_buffer_load_dword) + std::countr_zero(words)), {result},
            {buffer, address.scalar.is_register() ? address.scalar : special(null_reg)},
            {.imm = address.offset, .reorderable = !instr.has_flag(nir::flag::unclobbered)});
    set_all(result, 0, instr.components);
}

void Selector::select_buffer_access(const NirInstr& instr) {
    const Operand buffer = buffer_descriptor(instr);
    const Address address = split_address(source(instr, instr.info().offset_source), 4096, true);
    Fields fields = load_fields(instr);
    fields.imm = address.offset;
    fields.offen = address.vector.is_register();
    if (instr.op == NirOp::atomic_ssbo)
        return emit_access(atomic_opcode(Op::buffer_atomic_swap, instr.atomic()),
                           {address.vector, buffer, address.scalar, atomic_data(instr)}, fields, 3);
    const Op op = buffer_family.pick(instr.op == NirOp::store_ssbo, access_bytes(*shader_, instr));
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
    const Op op = global_family.pick(instr.op == NirOp::store_global, access_bytes(*shader_, instr));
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
    const Op op = scratch_family.pick(instr.op == NirOp::store_scratch, access_bytes(*shader_, instr));
    if (instr.op == NirOp::store_scratch)
        emit_access(op, {address.vector, scalar, get_vgprs(source(instr, 1))}, {.imm = address.offset});
    else
        emit_access(op, {address.vector, scalar}, {.imm = address.offset});
}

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
        const Op op = lds_atomics[unsigned(instr.atomic())][uses_.count[index_] != 0];
        const Operand data = get_vgprs(source(instr, 1));
        if (op == Op::ds_cmpst_rtn_b32)
            return emit_access(op, {address.vector, get_vgprs(source(instr, 2)), data}, fields);
        return emit_access(op, {address.vector, data}, fields);
    }
    const Op op = lds_family.pick(instr.op == NirOp::store_shared, access_bytes(*shader_, instr));
    if (instr.op == NirOp::store_shared)
        emit_access(op, {address.vector, get_vgprs(source(instr, 1))}, fields);
    else
        emit_access(op, {address.vector}, fields);
}

// One wave's own accesses keep their order. A workgroup may span two compute units, each with a cache of its own.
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
