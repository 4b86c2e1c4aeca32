// Buffers, images, local and private memory, arrays in registers, and the indexed constant file.
#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {
namespace {

void set_atomic(adreno::Instruction& instruction, nir::AtomicOp op) {
    using adreno::Atomic;
    constexpr Atomic atomics[] = {Atomic::Add, Atomic::Min, Atomic::Max, Atomic::Min,      Atomic::Max,
                                  Atomic::And, Atomic::Or,  Atomic::Xor, Atomic::Exchange, Atomic::CompareExchange};
    instruction.atomic = atomics[unsigned(op)];
    instruction.type = op == nir::AtomicOp::IMin || op == nir::AtomicOp::IMax ? adreno::Type::S32 : adreno::Type::U32;
    instruction.size = 1;
}

adreno::Op transfer_op(const nir::OpInfo& access, Stage stage) {
    using adreno::Op;
    if (access.memory == nir::Memory::Buffer)
        return access.has_result ? Op::Ldg : Op::Stg;
    if (access.memory == nir::Memory::Scratch)
        return access.has_result ? Op::Ldp : Op::Stp;
    if (stage == Stage::Compute)
        return access.has_result ? Op::Ldl : Op::Stl;
    return access.has_result ? Op::Ldlw : Op::Stlw;
}

adreno::Operand small_number(uint32_t value) {
    return {.kind = adreno::Operand::Immediate, .value = int32_t(value)};
}

} // namespace

mir::Operand Selector::descriptor_number(Value index, uint32_t first, Class type) {
    if (const std::optional<uint64_t> constant = index ? shader_.constant(index) : 0)
        return immediate(first + uint32_t(*constant), type);
    return binary(adreno::Op::AddU, type, source(index, Consts), int32_t(first));
}

Source Selector::descriptor(Instruction& instruction, const nir::Instr& instr) {
    using adreno::Access;
    const Value index = shader_.source(instr, 0);
    uint32_t first = context_.launch.slots[instr.resource()].descriptor;
    if (instr.op == nir::Op::ssbo_size && context_.launch.byte_ranges)
        first += shader_.interface.resources[instr.resource()].array_size;
    const uint64_t number = first + (index ? shader_.constant(index).value_or(256) : 0);
    // An atomic always takes the number from a register.
    const bool direct = number < 256 && instr.op != nir::Op::atomic_ssbo && instr.op != nir::Op::image_atomic;
    const bool per_lane = index && divergent_[index.index()] != 0;
    const Access access = direct ? Access::Direct : per_lane ? Access::PerLane : Access::Uniform;
    instruction.access = Access(unsigned(access) + (context_.launch.bindless ? unsigned(Access::Bindless) : 0));
    return direct ? Source(small_number(uint32_t(number))) : descriptor_number(index, first, Full);
}

void Selector::select_by_descriptor(uint32_t index, const nir::Instr& instr) {
    using adreno::Op;
    const nir::OpInfo& op = instr.info();
    const Resource& resource = shader_.interface.resources[instr.resource()];
    const bool image = resource.kind == ResourceKind::StorageImage;
    if (resource.multisampled)
        refuse(instr);
    constexpr adreno::Type texel_types[] = {adreno::Type::F32, adreno::Type::S32, adreno::Type::U32, adreno::Type::U32};
    Instruction instruction{.type = image ? texel_types[unsigned(resource.texel_type)] : adreno::Type::U32,
                            .typed = image,
                            .dimensions = 1};
    const Source number = descriptor(instruction, instr);

    if (instr.op == nir::Op::ssbo_size || instr.op == nir::Op::image_size) {
        const mir::Operand size = b_.value(Full, 3);
        instruction = {.op = Op::ResinfoB,
                       .type = adreno::Type::U32,
                       .access = instruction.access,
                       .dimensions = instr.components,
                       .size = 1};
        emit(instruction, size, {{}, {}, number});
        return define(index,
                      image || context_.launch.byte_ranges ? size : binary(Op::ShlB, Full, b_.split(size, 0), 2));
    }
    const mir::Operand address = tuple(shader_.source(instr, 1));
    instruction.dimensions = address.count;
    if (op.value_source < 0) {
        instruction.op = Op::LdibB;
        instruction.size = uint8_t(std::bit_width(unsigned(uses_.components[index])));
        define(index, b_.value(Full, instruction.size));
        emit(instruction, selected_[index].value, {address, {}, number});
        code_.templates.back().coherent = instr.has_flag(nir::flag::coherent);
    } else if (!op.has_result) {
        const mir::Operand data = tuple(shader_.source(instr, op.value_source));
        instruction.op = Op::StibB;
        instruction.size = data.count;
        emit(instruction, {}, {address, data, number});
    } else {
        // The result's register is followed by the operands.
        instruction.op = Op::AtomicB;
        set_atomic(instruction, instr.atomic());
        mir::Operand operands =
            b_.collect({mir::Operand::undefined(Full), fresh_register(shader_.source(instr, op.value_source))});
        if (instr.atomic() == nir::AtomicOp::CompareExchange)
            operands = b_.collect({operands, fresh_register(shader_.source(instr, op.value_source + 1))});
        const mir::Operand result = b_.value(Full, operands.count);
        emit(instruction, result.tied(2), {address, {}, number, operands}).flags |= mir::Instr::SideEffects;
        define(index, b_.split(result, 0));
    }
}

void Selector::select_by_address(uint32_t index, const nir::Instr& instr) {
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
    const nir::SplitOffset split = nir::split_offset(shader_, offset);
    const bool fits = !global && split.constant >= 0 && split.constant < 4096;
    if (!split.base && fits && zero_in_ != b_.block()) {
        zero_ = immediate(0);
        zero_in_ = b_.block();
    }
    const mir::Operand address = !fits ? whole_address() : split.base ? in_register(split.base) : zero_;
    const Value data = op.has_result ? shader_.result(index) : shader_.source(instr, 1);
    const Instruction instruction{.op = transfer_op(op, shader_.stage()),
                                  .type = class_of(data) == Half ? adreno::Type::U16 : adreno::Type::U32,
                                  .size = uint8_t(data.components()),
                                  .offset = fits ? int32_t(split.constant) : 0};
    if (op.has_result)
        define(index, b_.value(class_of(data), data.components()));
    emit(instruction, selected_[index].value, {address, op.has_result ? Source() : tuple(data)});
    code_.templates.back().coherent = instr.has_flag(nir::flag::coherent);
}

void Selector::select_variable(uint32_t index, const nir::Instr& instr) {
    const nir::Variable& variable = shader_.variables[instr.variable()];
    const Value position = shader_.source(instr, 0);
    const std::optional<uint64_t> element = shader_.constant(position);
    const Class type = variable.bit_size == 16 ? Half : Full;
    const adreno::Type bits = type == Half ? adreno::Type::U16 : adreno::Type::U32;
    const Instruction move{.op = adreno::Op::Mov, .type = bits, .source_type = bits};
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

// Users read c<a0.x + N> while a0.x holds the index. For those that come later or need a register, every word that this
// block reads with the index is copied now; the copies that nothing uses are removed.
void Selector::select_indexed_const(uint32_t index, const nir::Instr& instr) {
    if (!shader_.source(instr, 0) || selected_[index].value.is_register())
        return;
    address_register(shader_.source(instr, 0));
    for (uint32_t load = index; load != 0; load = next_indexed_load_[load])
        define(load, to_register(source(Value(load), Consts)));
}

void Selector::select_barrier(const nir::Instr& instr) {
    const uint32_t global = nir::memory_bit(nir::Memory::Buffer) | nir::memory_bit(nir::Memory::Image);
    const bool orders_global = (instr.memory() & global) != 0;
    if (instr.memory() != 0)
        emit({.op = adreno::Op::Fence, .global = orders_global, .local = orders_global, .reads = true, .writes = true},
             {}, {});
    // The lanes of one wave are always in step.
    if (instr.op == nir::Op::control_barrier && instr.scope() != nir::Scope::Subgroup && context_.barrier_waves() > 1) {
        emit({.op = adreno::Op::Bar, .global = true}, {}, {});
        code_.has_barrier = true;
    }
}

void Selector::select_memory(uint32_t index, const nir::Instr& instr) {
    if (instr.op == nir::Op::store_const_file) {
        const mir::Operand data = tuple(shader_.source(instr, 0));
        const uint32_t page = instr.slot() & ~255U;
        if (page != const_page_.first)
            const_page_ = {page,
                           compute({.op = adreno::Op::Mov, .type = adreno::Type::U16, .source_type = adreno::Type::U16},
                                   A1, {constant_source(page, Half, AnyImmediate)})};
        emit({.op = adreno::Op::Stc,
              .type = adreno::Type::U32,
              .access = page == 0 ? adreno::Access::Direct : adreno::Access::Uniform,
              .size = data.count,
              .slot = uint8_t(instr.slot())},
             {}, {{}, data, {}, page == 0 ? Source() : const_page_.second});
    } else if (instr.op == nir::Op::load_ubo_row) {
        const unsigned skipped = std::countr_zero(unsigned(uses_.components[index]));
        Instruction instruction{.op = adreno::Op::Ldc,
                                .size = uint8_t(std::bit_width(unsigned(uses_.components[index])) - skipped),
                                .slot = uint8_t(instr.component() + skipped)};
        const Source number = descriptor(instruction, instr);
        const Value row = shader_.source(instr, 1);
        const uint64_t constant_row = shader_.constant(row).value_or(256);
        mir::Operand words = b_.value(Full, instruction.size);
        emit(instruction, words,
             {constant_row < 256 ? Source(small_number(uint32_t(constant_row))) : in_register(row), {}, number});
        for (unsigned i = 0; i < skipped; ++i)
            words = b_.collect({mir::Operand::undefined(Full), words});
        define(index, words);
    } else if (instr.info().memory == nir::Memory::Variable) {
        select_variable(index, instr);
    } else if (instr.info().memory == nir::Memory::Shared || instr.info().memory == nir::Memory::Scratch ||
               instr.op == nir::Op::load_global || instr.op == nir::Op::store_global ||
               instr.op == nir::Op::atomic_global) {
        select_by_address(index, instr);
    } else if (instr.info().immediate_names[0] != nullptr &&
               instr.info().immediate_names[0] == std::string_view("resource")) {
        select_by_descriptor(index, instr);
    } else {
        refuse(instr);
    }
}

} // namespace tepui::ir3
