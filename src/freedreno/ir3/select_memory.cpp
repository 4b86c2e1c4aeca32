// Selection of memory accesses. Storage buffers, images and uniform buffers are reached through a descriptor. Global,
// local and private memory are reached by address. Arrays in registers and the constant file are indexed through a0.x.
#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {
namespace {

// What the offset field of ldg and stg can reach.
constexpr uint64_t max_global_words = 256;

void set_atomic(adreno::Instruction& instruction, nir::AtomicOp op) {
    using adreno::Atomic;
    constexpr Atomic atomics[] = {Atomic::Add, Atomic::Min, Atomic::Max, Atomic::Min,      Atomic::Max,
                                  Atomic::And, Atomic::Or,  Atomic::Xor, Atomic::Exchange, Atomic::CompareExchange};
    instruction.atomic = atomics[unsigned(op)];
    instruction.type = op == nir::AtomicOp::IMin || op == nir::AtomicOp::IMax ? adreno::Type::S32 : adreno::Type::U32;
    instruction.size = 1;
}

// Local memory is shared memory in a compute shader. Other stages use it to pass vertices, with opcodes of their own.
adreno::Op transfer_op(const nir::OpInfo& access, const Context& context) {
    using adreno::Op;
    if (access.memory == nir::Memory::Buffer)
        return access.has_result ? Op::Ldg : Op::Stg;
    if (access.memory == nir::Memory::Scratch)
        return access.has_result ? Op::Ldp : Op::Stp;
    if (context.stage() == Stage::Compute || (context.core.shares_hull_inputs && context.is_in_control_wave()))
        return access.has_result ? Op::Ldl : Op::Stl;
    return access.has_result ? Op::Ldlw : Op::Stlw;
}

} // namespace

Selector::DescriptorNumber Selector::descriptor_number(Value descriptor) {
    const bool bindless = shader_.def(descriptor).op == nir::Op::bindless_handle;
    const Value value = bindless ? shader_.source(shader_.def(descriptor), 0) : descriptor;
    const std::optional<uint64_t> constant = value ? shader_.constant(value) : 0;
    return {value, constant.value_or(~0U), bindless, !constant && is_divergent(value.index()),
            uint8_t(bindless ? shader_.def(descriptor).descriptor_set() : 0)};
}

// Sets how `instruction` finds its buffer or image, and returns the operand that numbers the descriptor.
Source Selector::descriptor(Instruction& instruction, const nir::Instr& instr) {
    const DescriptorNumber number = descriptor_number(shader_.source(instr, 0));
    // An atomic always takes the number from a register.
    const bool direct = number.constant < 256 && instr.op != nir::Op::atomic_ssbo && instr.op != nir::Op::image_atomic;
    instruction.access = adreno::access_of(number.bindless, direct, number.per_lane);
    instruction.base = number.set;
    return direct ? byte_or_register(number.value) : in_register(number.value);
}

void Selector::select_by_descriptor(nir::InstrId index, const nir::Instr& instr) {
    using adreno::Op;
    const nir::OpInfo& op = instr.info();
    const ImageShape shape = ImageShape::of(instr);
    const bool image = instr.has(nir::trait::image);
    if (shape.multisampled)
        refuse(instr);
    if (suits_texture_unit(instr))
        return load_through_texture_unit(index, instr);
    constexpr adreno::Type texel_types[] = {adreno::Type::F32, adreno::Type::S32, adreno::Type::U32, adreno::Type::U32};
    const unsigned bits = instr.op == nir::Op::store_ssbo ? shader_.bit_size(shader_.source(instr, 2)) : instr.bit_size;
    const bool moves_halves = !image && bits == 16;
    const adreno::Type untyped = moves_halves ? adreno::Type::U16 : adreno::Type::U32;
    Instruction instruction{.type = image ? texel_types[unsigned(shape.texel_type)] : untyped,
                            .typed = image || bits == 8,
                            .dimensions = 1};
    const Source number = descriptor(instruction, instr);

    if (instr.op == nir::Op::image_size) {
        const mir::Operand size = b_.value(Full, 3);
        instruction = {.op = Op::ResinfoB,
                       .type = adreno::Type::U32,
                       .access = instruction.access,
                       .base = instruction.base,
                       .dimensions = instr.components,
                       .size = 1};
        emit(instruction, size, {{}, {}, number});
        return define(index, size);
    }
    const mir::Operand address = tuple(shader_.source(instr, 1));
    instruction.dimensions = address.count;
    if (op.value_source < 0) {
        instruction.op = Op::LdibB;
        instruction.size = uint8_t(std::bit_width(unsigned(uses_.components[index])));
        define(index, b_.value(moves_halves ? Half : Full, instruction.size));
        emit(instruction, selected_[index].value, {address, {}, number});
        code_.templates.back().coherent = instr.has_flag(nir::flag::coherent);
    } else if (!op.has_result) {
        const mir::Operand data = tuple(shader_.source(instr, op.value_source));
        instruction.op = Op::StibB;
        instruction.size = data.count;
        emit(instruction, {}, {address, data, number});
    } else {
        // The operands must be in the registers after the result, so all are one tuple that the result is tied to.
        // Its first part is given a value, or it could lie on an operand that an earlier atomic is still reading.
        instruction.op = Op::AtomicB;
        set_atomic(instruction, instr.atomic());
        mir::Operand operands = b_.collect({immediate(0), fresh_register(shader_.source(instr, op.value_source))});
        if (instr.atomic() == nir::AtomicOp::CompareExchange)
            operands = b_.collect({operands, fresh_register(shader_.source(instr, op.value_source + 1))});
        const mir::Operand result = b_.value(Full, operands.count);
        emit(instruction, result.tied(2), {address, {}, number, operands}).flags |= mir::Instr::SideEffects;
        define(index, b_.split(result, 0));
    }
}

// A buffer that is known by its address, at an offset in words.
void Selector::select_by_base_address(nir::InstrId index, const nir::Instr& instr) {
    using adreno::Op;
    const bool loads = instr.op == nir::Op::load_ssbo;
    const Value base = shader_.source(instr, 0);
    const Value offset = shader_.source(instr, 1);
    const Value data = loads ? shader_.result(index) : shader_.source(instr, 2);
    const uint64_t words = shader_.constant(offset).value_or(max_global_words);
    const bool is_near = words < max_global_words;
    // The seventh generation does not scale the offset.
    const bool takes_bytes = context_.core.generation >= 7;
    const Source distance = is_near       ? Source()
                            : takes_bytes ? binary(Op::ShlB, Full, source(offset, Consts), 2)
                                          : in_register(offset);
    if (loads)
        define(index, b_.value(Full, data.components()));
    emit({.op = is_near ? (loads ? Op::Ldg : Op::Stg) : (loads ? Op::LdgA : Op::StgA),
          .type = adreno::Type::U32,
          .size = uint8_t(data.components()),
          .shift = uint8_t(takes_bytes && !is_near ? 0 : 2),
          .offset = is_near ? int32_t(4 * words) : 0},
         selected_[index].value,
         {b_.collect({in_register(base.channel(0)), in_register(base.channel(1))}),
          loads ? Source() : tuple(data),
          {},
          distance});
}

void Selector::select_by_address(nir::InstrId index, const nir::Instr& instr) {
    using adreno::Op;
    const nir::OpInfo& op = instr.info();
    const Value offset = shader_.source(instr, 0);
    const bool global = op.memory == nir::Memory::Buffer;
    const auto whole_address = [&] {
        if (const std::optional<uint64_t> constant = global ? shader_.constant(offset) : std::nullopt)
            return b_.collect({immediate(uint32_t(*constant)), immediate(uint32_t(*constant >> 32))});
        const nir::Instr& pair = shader_.def(offset);
        return global ? b_.collect({fresh_register(shader_.source(pair, 0)), fresh_register(shader_.source(pair, 1))})
                      : in_register(offset);
    };
    if (op.has_result && op.value_source >= 0) {
        Instruction instruction{.op = global ? Op::AtomicG : Op::AtomicL, .dimensions = 1};
        set_atomic(instruction, instr.atomic());
        mir::Operand operands = in_register(shader_.source(instr, 1));
        if (instr.atomic() == nir::AtomicOp::CompareExchange)
            operands = b_.collect({operands, fresh_register(shader_.source(instr, 2))});
        define(index, b_.value(Full));
        emit(instruction, selected_[index].value, {whole_address(), operands}).flags |= mir::Instr::SideEffects;
        return;
    }
    // The instruction can add a small constant. Wholly constant addresses share one register that holds 0.
    const nir::SplitOffset split = nir::split_offset(shader_, offset);
    const bool fits = !global && split.constant >= 0 && split.constant < 4096;
    if (!split.base && fits && zero_in_ != b_.block()) {
        zero_ = immediate(0);
        zero_in_ = b_.block();
    }
    const mir::Operand address = !fits ? whole_address() : split.base ? in_register(split.base) : zero_;
    const Value data = op.has_result ? shader_.result(index) : shader_.source(instr, 1);
    const Instruction instruction{.op = transfer_op(op, context_),
                                  .type = class_of(data) == Half ? adreno::Type::U16 : adreno::Type::U32,
                                  .size = uint8_t(data.components()),
                                  .offset = fits ? int32_t(split.constant) : 0};
    if (op.has_result)
        define(index, b_.value(class_of(data), data.components()));
    emit(instruction, selected_[index].value, {address, op.has_result ? Source() : tuple(data)});
    code_.templates.back().coherent = instr.has_flag(nir::flag::coherent);
}

// Each component of an array is a tuple of its own, so that a0.x is the index without scaling. An indexed store reads
// the whole tuple and writes it in place.
void Selector::select_variable(nir::InstrId index, const nir::Instr& instr) {
    const nir::Variable& variable = shader_.variables[instr.variable()];
    const Value position = shader_.source(instr, 0);
    const std::optional<uint64_t> element = shader_.constant(position);
    const Class type = variable.bit_size == 16 ? Half : Full;
    const Instruction move = adreno::move_of(type == Half ? adreno::Type::U16 : adreno::Type::U32);
    const adreno::Operand relative{.kind = adreno::Operand::RelativeRegister, .half = type == Half};
    const bool loads = instr.op == nir::Op::load_var;
    std::array<mir::Operand, 4> parts;
    for (unsigned i = 0; i < variable.components; ++i) {
        const mir::Operand array = arrays_[instr.variable()][i];
        parts[i] = mir::Operand::undefined(type);
        if (((loads ? uses_.components[index] : instr.write_mask()) >> i & 1) == 0)
            continue;
        const Value data = loads ? Value{} : shader_.source(instr, 1).channel(i);
        if (element && loads) {
            parts[i] = b_.read(b_.split(array, unsigned(*element)));
        } else if (element) {
            b_.assign(b_.split(array, unsigned(*element)), fresh_register(data));
        } else if (loads) {
            parts[i] = b_.value(type);
            emit(move, parts[i], {relative, {}, {}, array, address_register(position)});
        } else {
            const mir::Operand address = address_register(position);
            const Source stored = shader_.constant(data) ? source(data, AnyImmediate) : in_register(data);
            Instruction store = move;
            store.dst = relative;
            emit(store, array.tied(stored.value.is_register() ? 1 : 0), {stored, {}, {}, array, address});
        }
    }
    if (loads)
        define(index, b_.collect({parts.data(), variable.components}));
}

// Users read c<a0.x + N> directly for as long as a0.x holds the index. For those that come later or need a register,
// every word that this block reads with the same index is copied now. mir removes the copies that nothing uses.
void Selector::select_indexed_const(nir::InstrId index, const nir::Instr& instr) {
    if (!shader_.source(instr, 0) || selected_[index].value.is_register())
        return;
    address_register(shader_.source(instr, 0));
    for (nir::InstrId load = index; load != nir::no_instr; load = next_indexed_load_[load])
        define(load, to_register(source(Value(load), Consts)));
}

void Selector::select_barrier(nir::InstrId index, const nir::Instr& instr) {
    const uint32_t global = nir::memory_bit(nir::Memory::Buffer) | nir::memory_bit(nir::Memory::Image);
    const bool orders_global = (instr.memory() & global) != 0;
    // A patch's invocations share a wave, so its outputs need no fence.
    uint32_t unordered = instr.memory() & ~nir::memory_bit(nir::Memory::Output);
    // Shaders often call memoryBarrierShared() just before barrier(), which orders the same memory.
    if (const nir::Instr& previous = shader_[index - 1]; previous.op == nir::Op::memory_barrier)
        unordered &= ~previous.memory();
    if (unordered != 0)
        emit({.op = adreno::Op::Fence, .global = orders_global, .local = orders_global, .reads = true, .writes = true},
             {}, {});
    // From the seventh generation on, a fence does not show what other workgroups have written.
    if (context_.core.generation >= 7 && (unordered & global) != 0)
        emit({.op = adreno::Op::Ccinv}, {}, {});
    // The lanes of one wave are always in step.
    if (instr.op == nir::Op::control_barrier && instr.scope() != nir::Scope::Subgroup && context_.barrier_waves() > 1) {
        emit({.op = adreno::Op::Bar, .global = true}, {}, {});
        code_.has_barrier = true;
    }
}

void Selector::store_to_const_file(const nir::Instr& instr) {
    const mir::Operand data = tuple(shader_.source(instr, 0));
    const Instruction store = store_to_consts(instr.slot(), data.count);
    emit(store, {}, {{}, data, {}, store.reads_a1() ? a1_register(instr.slot() - store.slot) : Source()});
}

Source Selector::byte_or_register(Value value) {
    const uint64_t constant = shader_.constant(value).value_or(256);
    return constant < 256 ? Source(adreno::immediate_operand(int32_t(constant))) : in_register(value);
}

void Selector::copy_to_const_file(const nir::Instr& instr) {
    if (shader_.constant(shader_.source(instr, 0)) == push_constant_registers)
        return void(emit({.op = adreno::Op::Stsc,
                          .type = adreno::Type::U32,
                          .slot = uint16_t(instr.slot()),
                          .rows = uint16_t(4 * instr.rows())},
                         {}, {byte_or_register(shader_.source(instr, 1))}));
    Instruction instruction{.op = adreno::Op::LdcK, .rows = uint16_t(instr.rows())};
    const Source number = descriptor(instruction, instr);
    emit(instruction, {}, {byte_or_register(shader_.source(instr, 1)), {}, number, a1_register(instr.slot())});
}

// Loads only from the first to the last component that something reads.
void Selector::select_uniform_row(nir::InstrId index, const nir::Instr& instr) {
    const unsigned skipped = std::countr_zero(unsigned(uses_.components[index]));
    Instruction instruction{.op = adreno::Op::Ldc,
                            .size = uint8_t(std::bit_width(unsigned(uses_.components[index])) - skipped),
                            .slot = uint8_t(skipped)};
    const Source number = descriptor(instruction, instr);
    mir::Operand words = b_.value(Full, instruction.size);
    emit(instruction, words, {byte_or_register(shader_.source(instr, 1)), {}, number});
    for (unsigned i = 0; i < skipped; ++i)
        words = b_.collect({mir::Operand::undefined(Full), words});
    define(index, words);
}

void Selector::select_memory(nir::InstrId index, const nir::Instr& instr) {
    switch (instr.info().memory) {
    case nir::Memory::Variable: return select_variable(index, instr);
    case nir::Memory::Shared:
    case nir::Memory::Scratch: return select_by_address(index, instr);
    case nir::Memory::Image: return select_by_descriptor(index, instr);
    // A global access starts with its address, and that of a storage buffer with its descriptor.
    case nir::Memory::Buffer:
        if (instr.info().offset_source == 0)
            return select_by_address(index, instr);
        return shader_.source(instr, 0).components() == 2 ? select_by_base_address(index, instr)
                                                          : select_by_descriptor(index, instr);
    default: refuse(instr);
    }
}

} // namespace tepui::ir3
