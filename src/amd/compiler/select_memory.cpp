// Selects accesses to buffers, global memory and scratch, and barriers. A uniform load of memory that nothing has
// written goes through the scalar unit. The others are vector accesses, whose address is split among a VGPR, an SGPR
// and an immediate offset.
#include "amd/compiler/selector.h"
#include "util/bits.h"

namespace tepui::rdna {
namespace {

constexpr uint32_t buffer_offset_limit = 4096;
constexpr int32_t global_offset_limit = 2048; // its offset has a sign

Fields load_fields(const nir::Instr& instr) {
    return {.glc = instr.has_flag(nir::flag::coherent), .reorderable = instr.is_pure()};
}

} // namespace

unsigned access_bytes(const nir::Shader& shader, const nir::Instr& instr) {
    if (instr.info().value_source < 0)
        return instr.components * instr.bit_size / 8;
    const nir::Value value = shader.source(instr, instr.info().value_source);
    return value.components() * shader.bit_size(value) / 8;
}

Op sized_access(const nir::Shader& shader, const nir::Instr& instr, Op load, Op store) {
    return with_size(instr.has(nir::trait::writes) ? store : load, access_bytes(shader, instr));
}

Op atomic_opcode(const nir::Instr& instr, Op head, Op wide_head) {
    using enum Atomic;
    static constexpr Atomic by_nir_op[] = {Add, SMin, SMax,        UMin, UMax, And, Or,
                                           Xor, Swap, CompareSwap, FAdd, FMin, FMax};
    return with_atomic(instr.bit_size == 64 ? wide_head : head, by_nir_op[unsigned(instr.atomic())]);
}

bool Selector::select_memory(const NirInstr& instr) {
    switch (instr.op) {
    case NirOp::ubo_size:
    case NirOp::ssbo_size: set(get_word(source(instr, 0).channel(1), 0)); return true;
    case NirOp::load_global_constant:
    case NirOp::load_ubo:
    case NirOp::load_ssbo:
    case NirOp::store_ssbo:
    case NirOp::atomic_ssbo: wants_scalar() ? select_scalar_load(instr) : select_buffer_access(instr); return true;
    case NirOp::load_buffer:
    case NirOp::store_buffer: select_ring_access(instr); return true;
    case NirOp::load_scratch:
    case NirOp::store_scratch: select_scratch_access(instr); return true;
    case NirOp::load_global:
    case NirOp::store_global:
    case NirOp::atomic_global:
        wants_scalar() ? select_scalar_global_load(instr) : select_global_access(instr);
        return true;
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
    // An index into a table of descriptors is never negative.
    const bool is_table = (*shader_)[index_].op == NirOp::load_global_constant;
    const auto may_wrap = [&] {
        // A constant that only fills the base's low zeros carries nothing into the upper bits.
        const nir::KnownBits bits = known_bits(split.base);
        return bits.maximum >> 31 != 0 && (split.constant & ~uint64_t{bits.zeros}) != 0;
    };
    if (split.base &&
        (split.constant < 0 || ((!vector_wraps || (has_scalar && is_scalar(split.base))) && !is_table && may_wrap())))
        return has_scalar && is_scalar(offset) ? Address{.scalar = get(offset)} : Address{e_.to_vgpr(get(offset))};
    const uint32_t low = uint32_t(split.constant) % limit, high = uint32_t(split.constant) - low;
    if (!has_scalar || (split.base && !is_scalar(split.base)))
        return {.vector = add_in_vgpr(split.base, high), .offset = int32_t(low)};
    const Operand base = !split.base ? imm(high)
                         : high == 0 ? get(split.base)
                                     : e_.shared(Op::s_add_i32, imm(high), get(split.base));
    return {.scalar = base.is_register() || high == 0 ? base : e_.to_sgpr(base), .offset = int32_t(low)};
}

// The base may be absent. Neighbouring accesses share the sum.
Operand Selector::add_in_vgpr(Value base, uint32_t number) {
    return e_.to_vgpr(!base         ? imm(number)
                      : number == 0 ? get(base)
                                    : e_.shared(Op::v_add_nc_u32, imm(number), get(base)));
}

// The new value, and then the one to compare with.
Operand Selector::atomic_data(const NirInstr& instr) {
    const unsigned value = instr.info().value_source;
    const Operand data = get_vgprs(source(instr, value));
    return source(instr, value + 1) ? e_.b.collect({data, get_vgprs(source(instr, value + 1))}) : data;
}

void Selector::count_load(Operand result) {
    result_.loaded_vgprs += result.count;
    result_.wide_loads += result.count > 1 ? 1 : 0;
}

// The result of a sparse load, which has one more word for its status. A load that fails writes only that word, so all
// start as zeros, which become its last source.
Operand Selector::status_result(unsigned words, Sources& srcs) {
    std::array<Operand, 5> zeros;
    for (unsigned i = 0; i <= words; ++i)
        zeros[i] = e_.move(Vgpr, imm(0));
    srcs.push_back(e_.b.collect(std::span(zeros).first(words + 1)));
    const Operand result = e_.b.value(Vgpr, words + 1);
    statuses_[index_] = e_.b.split(result, words);
    return result.tied(uint8_t(srcs.size() - 1));
}

// Emits a load, a store or an atomic, and takes its result. A buffer atomic returns the old value over its data, which
// is then `tied_source`, and only does so if glc is set.
void Selector::emit_access(Op op, Sources srcs, Fields fields, std::optional<unsigned> tied_source) {
    const NirInstr& instr = (*shader_)[index_];
    const OpInfo& opcode = info(op);
    const bool is_vector_atomic = opcode.is_atomic() && opcode.unit == Unit::Vmem;
    if (is_vector_atomic)
        fields.glc = uses_.count[index_] != 0;
    std::optional<Operand> result;
    if (is_vector_atomic ? fields.glc : opcode.types[Dst] != Type::None) {
        const unsigned words =
            opcode.has(OpFlag::Formatted) ? opcode.variant / 4 : instr.components * divide_up(instr.bit_size, 32);
        result = tied_source  ? e_.b.value(Vgpr, srcs[*tied_source].count).tied(*tied_source)
                 : fields.tfe ? status_result(words, srcs)
                              : e_.b.value(Vgpr, words);
        set_loaded(*result);
        if (opcode.unit == Unit::Vmem)
            count_load(*result);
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
    const Operand base = get_sgprs(source(instr, 0));
    const Address address =
        is_scalar(offset) ? split_address(offset, scalar_offset_limit, true) : Address{.scalar = get_scalar(offset)};
    set_loaded(e_.scalar_load(base, instr.components * instr.bit_size / 32,
                              address.scalar.is_register() ? address.scalar : special(null_reg),
                              {.imm = address.offset, .reorderable = !instr.has_flag(nir::flag::unclobbered)}));
}

void Selector::select_buffer_access(const NirInstr& instr) {
    const Operand buffer = get_sgprs(source(instr, 0));
    const Address address = split_address(source(instr, instr.info().offset_source), buffer_offset_limit, true);
    Fields fields = load_fields(instr);
    fields.imm = address.offset;
    fields.offen = address.vector.is_register();
    if (instr.op == NirOp::atomic_ssbo)
        return emit_access(atomic_opcode(instr, Op::buffer_atomic_swap, Op::buffer_atomic_swap_x2),
                           {address.vector, buffer, address.scalar, atomic_data(instr)}, fields, 3);
    const Op op = sized_access(*shader_, instr, Op::buffer_load_dword, Op::buffer_store_dword);
    if (instr.op == NirOp::store_ssbo)
        emit_access(op, {address.vector, buffer, address.scalar, get_vgprs(source(instr, 2))}, fields);
    else
        emit_access(op, {address.vector, buffer, address.scalar}, fields);
}

// load_buffer and store_buffer. The scalar offset takes no part in swizzling or in a vertex buffer's range check, so a
// constant moves only between the vector offset and the immediate.
void Selector::select_ring_access(const NirInstr& instr) {
    const uint32_t kind = instr.kind();
    const bool stores = instr.op == NirOp::store_buffer;
    const Value element = source(instr, 1), displacement = source(instr, 2);
    const nir::SplitOffset split = displacement ? nir::split_offset(*shader_, displacement) : nir::SplitOffset{};
    const bool splits = split.constant >= 0;
    const Value base = splits ? split.base : displacement;
    const uint32_t constant = instr.addend() + (splits ? uint32_t(split.constant) : 0);
    const uint32_t low = constant % buffer_offset_limit, high = constant - low;
    Fields fields{.imm = int32_t(low),
                  .glc = (kind & BufferCoherent) != 0,
                  .offen = base || high != 0,
                  .idxen = bool(element),
                  .reorderable = instr.is_pure(),
                  .slc = (kind & BufferStreaming) != 0,
                  .format = kind & BufferFormatMask};
    Operand address = fields.offen ? add_in_vgpr(base, high) : special(first_vgpr);
    if (element)
        address = fields.offen ? e_.b.collect({get_vgprs(element), address}) : get_vgprs(element);
    Operand scalar = get_scalar(source(instr, 3));
    if (is_constant(scalar) && !find_inline_constant(scalar.value, Type::B32))
        scalar = e_.to_sgpr(scalar);
    Sources srcs{address, get_sgprs(source(instr, 0)), scalar};
    if (stores)
        srcs.push_back(get_vgprs(source(instr, 4)));
    const Op head = stores                              ? Op::buffer_store_dword
                    : fields.format != 0                ? Op::tbuffer_load_format_x
                    : kind & BufferUsesDescriptorFormat ? Op::buffer_load_format_x
                                                        : Op::buffer_load_dword;
    const unsigned bytes = kind & BufferOneByte ? 1 : kind & BufferTwoBytes ? 2 : access_bytes(*shader_, instr);
    emit_access(with_size(head, bytes), std::move(srcs), fields);
}

// Splits a 64-bit address into an immediate within the bounds, and either a pair of VGPRs, or a pair of SGPRs and an
// unsigned word in either file. `vector` has what is not the scalar base, and is no register if there is none.
Selector::Address Selector::split_global_address(Value address, int32_t lowest, int32_t limit) {
    const nir::SplitOffset split = nir::split_offset(*shader_, address);
    const bool fits = split.base && split.constant >= lowest && split.constant < limit;
    const Value base = fits ? split.base : address;
    const auto offset = int32_t(fits ? split.constant : 0);
    for (unsigned i = 0; i < 2 && def(base).op == NirOp::iadd; ++i) {
        const Value pointer = source(def(base), i);
        const NirInstr& widened = def(source(def(base), 1 - i));
        if (is_scalar(pointer) && widened.op == NirOp::pack_64 && constant(source(widened, 1)) == 0U)
            return {get_source(widened, 0), get_sgprs(pointer), offset};
    }
    if (is_scalar(base) || wants_scalar())
        return {imm(0), get_sgprs(base), offset};
    return {get_vgprs(base), special(null_reg), offset};
}

// The word after the last may not be mapped, so three words take two loads.
void Selector::select_scalar_global_load(const NirInstr& instr) {
    const Address address = split_global_address(source(instr, 0), 0, scalar_offset_limit);
    const bool has_offset = address.vector.is_register() || address.vector.value != 0;
    const Operand offset = has_offset ? e_.to_sgpr(address.vector) : special(null_reg);
    for (unsigned first = 0, count = 0; first < instr.components; first += count) {
        count = std::bit_floor(instr.components - first);
        const Fields fields{.imm = address.offset + int32_t(4 * first), .reorderable = instr.is_pure()};
        const Operand words = e_.scalar_load(address.scalar, count, offset, fields);
        for (unsigned i = 0; i < count; ++i)
            set(e_.b.split(words, i), first + i);
    }
}

void Selector::select_global_access(const NirInstr& instr) {
    const Address address = split_global_address(source(instr, 0), -global_offset_limit, global_offset_limit);
    Sources srcs{e_.to_vgpr(address.vector), address.scalar};
    Fields fields = load_fields(instr);
    fields.imm = address.offset;
    if (instr.op != NirOp::load_global)
        srcs.push_back(instr.op == NirOp::atomic_global ? atomic_data(instr) : get_vgprs(source(instr, 1)));
    const Op op = instr.op == NirOp::atomic_global
                      ? atomic_opcode(instr, Op::global_atomic_swap, Op::global_atomic_swap_x2)
                      : sized_access(*shader_, instr, Op::global_load_dword, Op::global_store_dword);
    emit_access(op, std::move(srcs), fields);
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

// The accesses of one wave keep their order, so a workgroup of one wave needs no fence. The waves of a larger one may
// run on two compute units, each with an L0 cache of its own. Device scope must get past the L1 cache too.
void Selector::select_barrier(const NirInstr& instr) {
    const bool among_waves = instr.scope() != nir::Scope::Subgroup && arguments_.workgroup_threads > e_.wave_size;
    const bool among_groups = instr.scope() == nir::Scope::Device;
    const bool invalidates =
        (instr.memory() & (nir::memory_bit(nir::Memory::Buffer) | nir::memory_bit(nir::Memory::Image))) != 0;
    int32_t flags = 0;
    if (among_waves && instr.op == NirOp::control_barrier)
        flags |= FenceBarrier | FenceLds;
    if (among_waves && (instr.memory() & nir::memory_bit(nir::Memory::Shared)) != 0)
        flags |= FenceLds;
    if ((among_waves || among_groups) && (invalidates || (instr.memory() & finished_stores) != 0))
        flags |= FenceMemory | (invalidates ? FenceL0 : 0) | (invalidates && among_groups ? FenceL1 : 0);
    e_.emit(Fence, {}, {}, {.imm = flags});
}

} // namespace tepui::rdna
