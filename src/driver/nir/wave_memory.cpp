// The interpreter's variables and memory. A load out of range gives zero, since passes may move a load out of the
// branch that guards it. A store out of range is a fault, except to a private array, where it is dropped.

#include "driver/nir/wave.h"

namespace tepui::driver::interpreter {

runtime::AtomicOp runtime_atomic(nir::AtomicOp op) {
    using runtime::AtomicOp;
    constexpr AtomicOp ops[] = {
        AtomicOp::Add,  AtomicOp::SMin, AtomicOp::SMax, AtomicOp::UMin,     AtomicOp::UMax,
        AtomicOp::And,  AtomicOp::Or,   AtomicOp::Xor,  AtomicOp::Exchange, AtomicOp::CompareExchange,
        AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax};
    return ops[unsigned(op)];
}

void Wave::access_variable(const nir::Instr& instr) {
    const nir::Variable& variable = shader_.variables[instr.variable()];
    for_each_bit(active_, [&](unsigned lane) {
        const uint32_t index = word(source(0), lane);
        const bool in_range = index < variable.length;
        const uint32_t first = prepared_.variable_register[instr.variable()] + index * variable.components;
        for (unsigned c = 0; c < variable.components; ++c) {
            if (instr.op == nir::Op::load_var)
                result(c)[lane] = in_range ? registers_[first + c][lane] : 0;
            else if (in_range && (instr.write_mask() >> c & 1) != 0)
                registers_[first + c][lane] = read(source(1), c)[lane];
        }
    });
}

// The `size` bytes that lie `skip` past the lane's offset.
Wave::Address Wave::locate(const nir::Instr& instr, unsigned lane, uint32_t skip, uint32_t size) {
    const nir::OpInfo& info = instr.info();
    const uint64_t offset = read(source(info.offset_source))[lane] + skip;
    const auto simulated = [&](uint64_t base, uint64_t limit) {
        if (offset > limit || size > limit - offset)
            return Address{};
        runtime::Memory& memory = launch_->memory;
        const uint64_t address = base + offset;
        const runtime::Region& region =
            info.has(nir::trait::writes) ? memory.writable(address, size) : memory.readable(address, size);
        return Address{&region.bytes()[address - region.address()], address};
    };
    switch (info.memory) {
    case nir::Memory::Uniform: return simulated(state_->uniforms_address, state_->uniforms.size());
    case nir::Memory::Constant:
        return simulated(state_->constant_data_address, shader_.interface.constant_data.size() * 4);
    case nir::Memory::Shared: return shared_ != nullptr ? simulated(shared_->address(), shared_->size()) : Address{};
    case nir::Memory::Scratch:
        return {offset + size <= shader_.scratch_bytes ? &scratch_[lane * shader_.scratch_bytes + offset] : nullptr};
    default: break;
    }
    if (info.offset_source == 0)
        return simulated(0, UINT64_MAX);
    const Descriptor& buffer = state_->descriptor(instr.resource(), word(source(0), lane));
    return simulated(buffer.address, buffer.size);
}

uint64_t Wave::atomic(const nir::Instr& instr, unsigned lane, uint64_t address) {
    const unsigned position = instr.info().value_source;
    const uint64_t value = read(source(position))[lane];
    const uint64_t compare = source(position + 1) ? read(source(position + 1))[lane] : 0;
    const runtime::AtomicOp op = runtime_atomic(instr.atomic());
    return instr.bit_size == 64 ? launch_->memory.atomic64(op, address, value, compare)
                                : launch_->memory.atomic(op, address, uint32_t(value), uint32_t(compare));
}

void Wave::access_memory(const nir::Instr& instr) {
    const nir::OpInfo& info = instr.info();
    const bool writes = info.has(nir::trait::writes);
    const nir::Value value = writes ? source(info.value_source) : shader_.result(pc_);
    const uint32_t size = divide_up(shader_.bit_size(value), 8);
    const bool helpers_write = info.memory == nir::Memory::Scratch;
    for_each_bit(writes && !helpers_write ? active_ & ~silenced_ : active_, [&](unsigned lane) {
        for (unsigned c = 0; c < value.components(); ++c) {
            const Address address = locate(instr, lane, c * size, size);
            if (!writes) {
                result(c)[lane] = 0;
                if (address.bytes != nullptr)
                    std::memcpy(&result(c)[lane], address.bytes, size);
            } else if (address.bytes == nullptr) {
                fail(ErrorKind::Fault, "offset {} is out of range", read(source(info.offset_source))[lane]);
            } else if (info.has_result) {
                result()[lane] = atomic(instr, lane, address.simulated);
            } else {
                std::memcpy(address.bytes, &read(value, c)[lane], size);
            }
        }
    });
}

} // namespace tepui::driver::interpreter
