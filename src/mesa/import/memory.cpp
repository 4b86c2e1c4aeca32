// Loads, stores and atomics on memory that has offsets, and the barriers between them.
#include <algorithm>

#include "mesa/import/walk.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

// Where an access has its sources. An atomic's value comes last, after the value to compare with if it has one.
struct MemoryIntrinsic {
    nir_intrinsic_op intrinsic;
    Op op;
    int offset;
    int buffer = -1;
    bool is_displaced = false; // its last source and its base are unsigned words to add to a 64-bit address
};
constexpr MemoryIntrinsic memory_intrinsics[] = {
    {nir_intrinsic_load_uniform, Op::load_uniform, 0},
    {nir_intrinsic_load_push_constant, Op::load_uniform, 0},
    {nir_intrinsic_load_ubo, Op::load_ubo, 1, 0},
    {nir_intrinsic_load_ubo_vec4, Op::load_ubo, 1, 0},
    {nir_intrinsic_load_constant, Op::load_constant, 0},
    {nir_intrinsic_load_ssbo, Op::load_ssbo, 1, 0},
    {nir_intrinsic_store_ssbo, Op::store_ssbo, 2, 1},
    {nir_intrinsic_ssbo_atomic, Op::atomic_ssbo, 1, 0},
    {nir_intrinsic_ssbo_atomic_swap, Op::atomic_ssbo, 1, 0},
    {nir_intrinsic_load_shared, Op::load_shared, 0},
    {nir_intrinsic_store_shared, Op::store_shared, 1},
    {nir_intrinsic_shared_atomic, Op::atomic_shared, 0},
    {nir_intrinsic_shared_atomic_swap, Op::atomic_shared, 0},
    {nir_intrinsic_load_scratch, Op::load_scratch, 0},
    {nir_intrinsic_store_scratch, Op::store_scratch, 1},
    {nir_intrinsic_load_global, Op::load_global, 0},
    {nir_intrinsic_load_global_constant, Op::load_global, 0},
    {nir_intrinsic_load_global_2x32, Op::load_global, 0},
    {nir_intrinsic_store_global, Op::store_global, 1},
    {nir_intrinsic_store_global_2x32, Op::store_global, 1},
    {nir_intrinsic_global_atomic, Op::atomic_global, 0},
    {nir_intrinsic_global_atomic_2x32, Op::atomic_global, 0},
    {nir_intrinsic_global_atomic_swap, Op::atomic_global, 0},
    {nir_intrinsic_global_atomic_swap_2x32, Op::atomic_global, 0},
    {nir_intrinsic_load_global_amd, Op::load_global, 0, -1, true},
    {nir_intrinsic_store_global_amd, Op::store_global, 1, -1, true},
    {nir_intrinsic_global_atomic_amd, Op::atomic_global, 0, -1, true},
    {nir_intrinsic_global_atomic_swap_amd, Op::atomic_global, 0, -1, true},
};

struct CounterIntrinsic {
    nir_intrinsic_op intrinsic;
    nir::AtomicOp op;
    int step = 0; // what it adds, if that is not a source
};
constexpr CounterIntrinsic counter_intrinsics[] = {
    {nir_intrinsic_atomic_counter_read, nir::AtomicOp::Add},
    {nir_intrinsic_atomic_counter_inc, nir::AtomicOp::Add, 1},
    {nir_intrinsic_atomic_counter_pre_dec, nir::AtomicOp::Add, -1},
    {nir_intrinsic_atomic_counter_post_dec, nir::AtomicOp::Add, -1},
    {nir_intrinsic_atomic_counter_add, nir::AtomicOp::Add},
    {nir_intrinsic_atomic_counter_min, nir::AtomicOp::UMin},
    {nir_intrinsic_atomic_counter_max, nir::AtomicOp::UMax},
    {nir_intrinsic_atomic_counter_and, nir::AtomicOp::And},
    {nir_intrinsic_atomic_counter_or, nir::AtomicOp::Or},
    {nir_intrinsic_atomic_counter_xor, nir::AtomicOp::Xor},
    {nir_intrinsic_atomic_counter_exchange, nir::AtomicOp::Exchange},
    {nir_intrinsic_atomic_counter_comp_swap, nir::AtomicOp::CompareExchange},
};

Value add_bytes(nir::Builder& b, Value offset, uint32_t bytes) {
    return bytes == 0 ? offset : b.iadd(offset, b.constant(uint64_t(int32_t(bytes)), b.bit_size(offset)));
}

// Builds an access whose sources are the buffer's index, if it has one, and then `rest`.
Value build_access(nir::Builder& b, const nir::Instr& model, Value index, std::array<Value, 3> rest) {
    const std::array sources{index, rest[0], rest[1], rest[2]};
    return b.copy(model, Values(sources).subspan(1 - model.info().offset_source, model.info().source_count));
}

// nir needs each component to be aligned, or each half of a 64-bit one.
void check_alignment(const nir_intrinsic_instr& intrinsic, unsigned bit_size) {
    if (bit_size == 1)
        refuse("{} of a 1-bit value", nir_intrinsic_infos[intrinsic.intrinsic].name);
    if (nir_intrinsic_has_align_mul(&intrinsic) &&
        (nir_intrinsic_align_mul(&intrinsic) | nir_intrinsic_align_offset(&intrinsic)) % std::min(bit_size / 8, 4U) !=
            0)
        refuse("a misaligned {}", nir_intrinsic_infos[intrinsic.intrinsic].name);
}

nir::Scope scope_of(mesa_scope scope) {
    return scope <= SCOPE_SUBGROUP    ? nir::Scope::Subgroup
           : scope <= SCOPE_WORKGROUP ? nir::Scope::Workgroup
                                      : nir::Scope::Device;
}

} // namespace

Binding Importer::bind_descriptor(Value) {
    refuse("a buffer that is named by its descriptor");
}

uint32_t Importer::barrier_memory(uint32_t memory) const {
    if (shader_.stage() != Stage::Compute)
        memory &= ~nir::memory_bit(nir::Memory::Shared);
    if (shader_.stage() != Stage::TessControl)
        memory &= ~nir::memory_bit(nir::Memory::Output);
    return memory;
}

Binding Importer::Walk::bind(Resource wanted, Value index, uint32_t table_size) {
    if (const std::optional<uint64_t> element = index ? shader_.constant(index) : 0) {
        wanted.binding += uint32_t(*element);
        index = {};
    } else {
        wanted.array_size = std::max(table_size, wanted.binding + 1) - wanted.binding;
    }
    // Dead code has no need of a row, and its numbers may mean nothing.
    return b.reachable() ? importer_.bind(wanted, index) : Binding{};
}

Binding Importer::Walk::bind_buffer(ResourceKind kind, Value number) {
    // Some of the drivers' own shaders pass the whole pair of index and offset.
    if (number.components() > 2)
        return importer_.bind_descriptor(number);
    Binding binding = bind({.kind = kind}, resize(number.channel(0), BaseType::Uint, 32),
                           kind == ResourceKind::UniformBuffer   ? source_.info.num_ubos
                           : kind == ResourceKind::StorageBuffer ? source_.info.num_ssbos
                                                                 : source_.info.num_abos);
    binding.index = binding.index ? binding.index : b.u32(0);
    return binding;
}

// To be called just before the access is built.
uint8_t Importer::Walk::access_flags(const nir_intrinsic_instr& intrinsic, Op op) {
    const unsigned access = nir_intrinsic_has_access(&intrinsic) ? nir_intrinsic_access(&intrinsic) : 0;
    const nir::OpInfo& info = nir::info(op);
    const uint8_t flags = (access & ACCESS_NON_UNIFORM) != 0 ? nir::flag::non_uniform : 0;
    if (info.memory != nir::Memory::Buffer && info.memory != nir::Memory::Image)
        return flags;
    const bool writes = info.has(nir::trait::writes), is_restricted = (access & ACCESS_RESTRICT) != 0;
    if (writes && !is_restricted && b.reachable())
        importer_.first_aliasing_write_ = std::min(importer_.first_aliasing_write_, shader_.size());
    if (info.has(nir::trait::pure) || (writes && info.has(nir::trait::reads)))
        return flags;
    if ((access & (ACCESS_COHERENT | ACCESS_VOLATILE)) != 0)
        return flags | nir::flag::coherent;
    if (writes)
        return flags;
    if ((access & ACCESS_CAN_REORDER) != 0 || intrinsic.intrinsic == nir_intrinsic_load_global_constant)
        return flags | nir::flag::reorderable;
    if ((access & ACCESS_NON_WRITEABLE) != 0)
        return flags | (is_restricted ? nir::flag::reorderable : nir::flag::unclobbered);
    return flags;
}

nir::AtomicOp Importer::Walk::atomic_of(const nir_intrinsic_instr& intrinsic) const {
    const char* name = nir_intrinsic_infos[intrinsic.intrinsic].name;
    const bool is_wide_allowed = importer_.options().has_wide_atomics;
    if (intrinsic.def.bit_size != 32 && (intrinsic.def.bit_size != 64 || !is_wide_allowed))
        refuse("{} on {} bits", name, intrinsic.def.bit_size);
    switch (nir_intrinsic_atomic_op(&intrinsic)) {
    case nir_atomic_op_iadd: return nir::AtomicOp::Add;
    case nir_atomic_op_imin: return nir::AtomicOp::IMin;
    case nir_atomic_op_imax: return nir::AtomicOp::IMax;
    case nir_atomic_op_umin: return nir::AtomicOp::UMin;
    case nir_atomic_op_umax: return nir::AtomicOp::UMax;
    case nir_atomic_op_iand: return nir::AtomicOp::And;
    case nir_atomic_op_ior: return nir::AtomicOp::Or;
    case nir_atomic_op_ixor: return nir::AtomicOp::Xor;
    case nir_atomic_op_xchg: return nir::AtomicOp::Exchange;
    case nir_atomic_op_cmpxchg: return nir::AtomicOp::CompareExchange;
    case nir_atomic_op_fadd: return nir::AtomicOp::FAdd;
    case nir_atomic_op_fmin:
    case nir_atomic_op_fmax:
        if (is_wide_allowed)
            return nir_intrinsic_atomic_op(&intrinsic) == nir_atomic_op_fmin ? nir::AtomicOp::FMin
                                                                             : nir::AtomicOp::FMax;
        break;
    default: break;
    }
    refuse("{} with the operation {}", name, unsigned(nir_intrinsic_atomic_op(&intrinsic)));
}

bool Importer::Walk::import_memory_access(const nir_intrinsic_instr& intrinsic) {
    const auto* row = std::ranges::find(memory_intrinsics, intrinsic.intrinsic, &MemoryIntrinsic::intrinsic);
    if (row == std::end(memory_intrinsics))
        return import_counter(intrinsic);

    Value offset = operand(intrinsic, row->offset);
    if (offset.components() == 2)
        offset = b.pack_64(offset.channel(0), offset.channel(1));
    unsigned last = nir_intrinsic_infos[intrinsic.intrinsic].num_srcs - 1;
    if (row->is_displaced) {
        offset = b.iadd(offset, b.pack_64(operand(intrinsic, last--), b.u32(0)));
        offset = b.iadd(offset, b.constant(uint32_t(nir_intrinsic_base(&intrinsic)), 64));
    } else if (nir_intrinsic_has_base(&intrinsic)) {
        const uint32_t first = row->op == Op::load_constant ? first_constant_byte_ : 0;
        offset = add_bytes(b, offset, first + nir_intrinsic_base(&intrinsic));
    }
    if (intrinsic.intrinsic == nir_intrinsic_load_uniform) {
        offset = b.imul(offset, b.u32(importer_.options().uniform_unit));
    } else if (intrinsic.intrinsic == nir_intrinsic_load_ubo_vec4) {
        offset = b.imul(offset, b.u32(16));
        offset = add_bytes(b, offset, nir_intrinsic_component(&intrinsic) * intrinsic.def.bit_size / 8);
    }

    Binding buffer;
    if (row->buffer >= 0)
        buffer = bind_buffer(row->op == Op::load_ubo ? ResourceKind::UniformBuffer : ResourceKind::StorageBuffer,
                             operand(intrinsic, row->buffer));
    nir::Instr model{.op = row->op};
    model.imm[0] = buffer.resource;
    model.flags = buffer.flags | access_flags(intrinsic, row->op);

    if (!model.has(nir::trait::writes)) {
        check_alignment(intrinsic, intrinsic.def.bit_size);
        load_memory(intrinsic.def, model, buffer.index, offset);
    } else if (model.info().has_result) {
        model.components = 1;
        model.bit_size = intrinsic.def.bit_size;
        model.imm[2] = uint32_t(atomic_of(intrinsic));
        const Value compare = model.atomic() == nir::AtomicOp::CompareExchange ? operand(intrinsic, last - 1) : Value();
        define(intrinsic.def, build_access(b, model, buffer.index, {offset, operand(intrinsic, last), compare}));
    } else {
        const nir_def& stored = *intrinsic.src[0].ssa;
        check_alignment(intrinsic, stored.bit_size);
        for_each_run(nir_intrinsic_write_mask(&intrinsic), [&](unsigned first, unsigned count) {
            Scalars parts;
            for (unsigned i = 0; i < count; ++i)
                parts.push_back(channel(stored, first + i));
            // Later passes see only the alignment that they can prove, so small components are joined here.
            const unsigned first_byte = first * stored.bit_size / 8;
            if (stored.bit_size < 32 && count * stored.bit_size % 32 == 0 && nir_intrinsic_has_align_mul(&intrinsic) &&
                (nir_intrinsic_align_mul(&intrinsic) | (nir_intrinsic_align_offset(&intrinsic) + first_byte)) % 4 == 0)
                parts = reinterpret(parts, 32);
            build_access(b, model, buffer.index, {add_bytes(b, offset, first_byte), b.vec(parts)});
        });
    }
    return true;
}

void Importer::Walk::load_memory(const nir_def& result, nir::Instr model, Value index, Value offset) {
    Scalars parts;
    model.bit_size = result.bit_size;
    while (parts.size() < result.num_components) {
        model.components = uint8_t(std::min(result.num_components - parts.size(), 4U));
        parts.append(build_access(b, model, index, {add_bytes(b, offset, parts.size() * result.bit_size / 8)}));
    }
    define(result, parts);
}

// OpenGL's atomic counters, where the driver has not turned them into storage buffers.
bool Importer::Walk::import_counter(const nir_intrinsic_instr& intrinsic) {
    const auto* row = std::ranges::find(counter_intrinsics, intrinsic.intrinsic, &CounterIntrinsic::intrinsic);
    if (row == std::end(counter_intrinsics))
        return false;
    const Binding buffer = bind_buffer(ResourceKind::AtomicCounterBuffer, b.u32(nir_intrinsic_base(&intrinsic)));
    const Value offset = add_bytes(b, operand(intrinsic, 0), nir_intrinsic_range_base(&intrinsic));
    if (intrinsic.intrinsic == nir_intrinsic_atomic_counter_read) {
        define(intrinsic.def, b.load_ssbo(1, 32, buffer.index, offset, buffer.resource, nir::flag::coherent));
        return true;
    }
    const unsigned last = nir_intrinsic_infos[intrinsic.intrinsic].num_srcs - 1;
    const Value value = row->step != 0 ? b.u32(row->step) : operand(intrinsic, last);
    const Value compare = row->op == nir::AtomicOp::CompareExchange ? operand(intrinsic, 1) : Value();
    const uint8_t flags = access_flags(intrinsic, Op::atomic_ssbo);
    const Value before = b.atomic_ssbo(buffer.index, offset, value, compare, buffer.resource, row->op, flags);
    define(intrinsic.def, intrinsic.intrinsic == nir_intrinsic_atomic_counter_pre_dec ? b.iadd(before, value) : before);
    return true;
}

void Importer::Walk::import_barrier(const nir_intrinsic_instr& intrinsic) {
    using nir::Memory;
    constexpr std::pair<unsigned, Memory> kinds[] = {{nir_var_mem_ssbo | nir_var_mem_global, Memory::Buffer},
                                                     {nir_var_image, Memory::Image},
                                                     {nir_var_mem_shared, Memory::Shared},
                                                     {nir_var_shader_out, Memory::Output}};
    const mesa_scope waits = nir_intrinsic_execution_scope(&intrinsic), sees = nir_intrinsic_memory_scope(&intrinsic);
    uint32_t memory = 0;
    for (const auto& [modes, kind] : kinds)
        if (sees > SCOPE_INVOCATION && (nir_intrinsic_memory_modes(&intrinsic) & modes) != 0)
            memory |= nir::memory_bit(kind);
    memory = importer_.barrier_memory(memory);

    // Nothing outside the workgroup can see shared memory.
    const bool is_local = memory == nir::memory_bit(Memory::Shared);
    const nir::Scope visible = std::min(scope_of(sees), is_local ? nir::Scope::Workgroup : nir::Scope::Device);
    const nir::Scope waiting = std::min(scope_of(waits), nir::Scope::Workgroup);
    if (memory != 0 && (waits <= SCOPE_INVOCATION || visible > waiting))
        b.memory_barrier(memory, visible);
    if (waits > SCOPE_INVOCATION)
        b.control_barrier(memory, waiting);
}

// The invocations take the words in turn.
void Importer::Walk::zero_shared_memory() {
    const Interface& interface = shader_.interface;
    const Value invocation = b.load_local_invocation_index();
    const Value offset = b.begin_loop(std::array{b.ishl(invocation, b.u32(2))})[0];
    b.break_if(b.uge(offset, b.u32(interface.shared_bytes)));
    b.store_shared(offset, b.u32(0));
    b.end_loop(std::array{b.iadd(offset, b.u32(4 * interface.workgroup_invocations()))});
    b.control_barrier(nir::memory_bit(nir::Memory::Shared), nir::Scope::Workgroup);
}

} // namespace tepui::mesa
