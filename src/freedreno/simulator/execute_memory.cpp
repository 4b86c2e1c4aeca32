// Category 6: loads, stores and atomics. Through a descriptor, an access out of range reads zero and writes nothing, as
// on the hardware; by address, it is a fault.
#include <algorithm>

#include "freedreno/simulator/wave.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

runtime::AtomicOp atomic_op_of(const Instruction& instruction) {
    using runtime::AtomicOp;
    switch (instruction.atomic) {
    case Atomic::Add: return AtomicOp::Add;
    case Atomic::Sub: return AtomicOp::Sub;
    case Atomic::Exchange: return AtomicOp::Exchange;
    case Atomic::CompareExchange: return AtomicOp::CompareExchange;
    case Atomic::Min: return is_signed(instruction.type) ? AtomicOp::SMin : AtomicOp::UMin;
    case Atomic::Max: return is_signed(instruction.type) ? AtomicOp::SMax : AtomicOp::UMax;
    case Atomic::And: return AtomicOp::And;
    case Atomic::Or: return AtomicOp::Or;
    case Atomic::Xor: return AtomicOp::Xor;
    default: fail(ErrorKind::Fault, "the simulator does not model this atomic operation");
    }
}

unsigned element_bytes(const Instruction& instruction) {
    if (instruction.type == Type::U64)
        return 8;
    if (instruction.op == Op::Ldc || info(instruction.op).is_atomic || !is_half(instruction.type))
        return 4;
    return instruction.type == Type::U8 ? 1 : 2;
}

// How many registers of data a store or an atomic has.
unsigned data_registers(const Instruction& instruction) {
    if (info(instruction.op).is_atomic)
        return instruction.atomic_operands();
    return info(instruction.op).is_store ? instruction.size : 0;
}

// An atomic's new value comes first, and the one to compare with second. Those of atomic.b follow its result.
Operand data_operand(const Instruction& instruction) {
    return instruction.op == Op::AtomicB ? register_operand(int32_t(instruction.dst.value + instruction.atomic_words()))
                                         : instruction.b;
}

// A copy of a constant size is a single move.
void copy_element(void* to, const void* from, unsigned bytes) {
    if (bytes == 4)
        std::memcpy(to, from, 4);
    else
        std::memcpy(to, from, bytes);
}

} // namespace

// One load, store or atomic, which is told each lane's place in memory. A lane that is told none loads zeros.
class Wave::Transfer {
public:
    Transfer(Wave& wave, const Instruction& instruction)
        : wave_(wave), instruction_(instruction), is_store_(info(instruction.op).is_store),
          is_atomic_(info(instruction.op).is_atomic), bytes_(element_bytes(instruction)),
          results_(is_store_ ? 0 : instruction.size * instruction.atomic_words()) {
        for (unsigned i = 0; i < data_registers(instruction); ++i)
            data_[i] = wave.registers_.read(nth_register(data_operand(instruction), i), Widen::Zero, wave.range_,
                                            wave.buffers_[data_buffer + i]);
        for (unsigned i = 0; i < results_; ++i)
            fill_lanes(wave.results_[i].data(), 0, wave.range_);
    }

    unsigned bytes() const { return bytes_; }

    // The usual case, in tight loops: words of which none can be undefined, at offset_of(lane) in bytes that the host
    // has in one piece. Returns the lanes that it has left for the calls below, which see to everything else.
    LaneMask in_window(std::span<uint8_t> window, LaneMask lanes, auto offset_of) {
        const uint64_t size = uint64_t{4} * instruction_.size;
        if (is_atomic_ || bytes_ != 4 || wave_.registers_.tracks_undefined() || window.size() < size ||
            window.size() > no_offset || reinterpret_cast<uintptr_t>(window.data()) % 4 != 0)
            return lanes;
        const LaneRange range = range_of(lanes);
        Row offsets;
        for (unsigned lane = range.first; lane < range.end; ++lane) {
            const uint64_t offset = offset_of(lane);
            offsets[lane] = offset <= window.size() - size && offset % 4 == 0 ? uint32_t(offset) : no_offset;
        }
        const LaneMask left = lanes_holding(offsets.data(), no_offset, lanes);
        move_words(window.data(), offsets, lanes & ~left);
        return left;
    }

    // In memory that is the wave's or its workgroup's own.
    void in_region(runtime::Region& region, uint64_t address, unsigned lane, unsigned elements) {
        if ((address & (bytes_ - 1)) != 0)
            fail(ErrorKind::Fault, "lane {} has a misaligned address", lane);
        if (wave_.registers_.tracks_undefined())
            track(region, address, lane, elements);
        uint8_t* place = region.at(address, 0).data();
        for (unsigned i = 0; i < elements; ++i, place += bytes_) {
            if (is_store_)
                copy_element(place, &data_[i][lane], bytes_);
            else if (!is_atomic_)
                copy_element(&wave_.results_[i][lane], place, bytes_);
        }
        if (is_atomic_)
            run_atomic(region, address, lane);
    }

    // The bytes from `address` to the end of its region, or of the buffer. None, if this access may not touch them.
    std::span<uint8_t> window_at(uint64_t address, uint64_t most_bytes) const {
        const runtime::Region* region = wave_.memory_->find(address, 1);
        if (region == nullptr || (is_store_ && region->read_only))
            return {};
        return region->at(address, std::min(most_bytes, region->address() + region->size() - address));
    }

    // The lanes mostly stay in one region, which saves the search for it.
    void in_memory(uint64_t address, unsigned lane, unsigned elements) {
        const uint64_t size = uint64_t{bytes_} * elements;
        if (region_ == nullptr || !region_->contains(address, size))
            region_ = is_store_ || is_atomic_ ? &wave_.memory_->writable(address, size)
                                              : &wave_.memory_->readable(address, size);
        in_region(*region_, address, lane, elements);
    }

    // The elements from byte `offset` on that lie inside the buffer.
    void in_buffer_at(BufferRange buffer, uint64_t offset, unsigned lane) {
        if (offset + uint64_t{bytes_} * instruction_.size <= buffer.bytes)
            in_memory(buffer.address + offset, lane, instruction_.size);
        else if (offset + bytes_ <= buffer.bytes)
            in_memory(buffer.address + offset, lane, unsigned((buffer.bytes - offset) / bytes_));
    }

    void in_buffer(BufferRange buffer, LaneMask lanes, auto offset_of) {
        for_each_lane(in_window(window_at(buffer.address, buffer.bytes), lanes, offset_of),
                      [&](unsigned lane) { in_buffer_at(buffer, offset_of(lane), lane); });
    }

    void write_results(unsigned mask = ~0U) {
        for (unsigned i = 0; i < results_; ++i)
            if ((mask >> i & 1) != 0)
                wave_.registers_.write(nth_register(instruction_.dst, i), wave_.results_[i].data(), wave_.executing_,
                                       ~undefined_[i]);
    }

private:
    // The buffers before this one are left for addresses.
    static constexpr unsigned data_buffer = 4;

    static constexpr uint32_t no_offset = ~0U;

    void move_words(uint8_t* window, const Row& offsets, LaneMask lanes) {
        if (lanes == 0)
            return;
        // Many loads are from one place for the whole wave.
        const uint32_t first = offsets[lowest_lane(lanes)];
        const bool is_uniform =
            !is_store_ && lanes == wave_.executing_ && lanes_holding(offsets.data(), first, lanes) == lanes;
        for (unsigned i = 0; i < instruction_.size; ++i, window += 4) {
            const uint32_t* data = data_[i];
            uint32_t* result = wave_.results_[i].data();
            if (is_store_) {
                for_each_lane(lanes,
                              [=, &offsets](unsigned lane) { std::memcpy(window + offsets[lane], data + lane, 4); });
            } else if (is_uniform) {
                std::memcpy(result, window + first, 4);
                fill_lanes(result, result[0], wave_.range_);
            } else {
                for_each_lane(lanes,
                              [=, &offsets](unsigned lane) { std::memcpy(result + lane, window + offsets[lane], 4); });
            }
        }
    }

    // Only scratch and shared memory can hold an undefined value, as when a register that nothing wrote is spilled.
    void track(runtime::Region& region, uint64_t address, unsigned lane, unsigned elements) {
        const LaneMask bit = LaneMask{1} << lane;
        for (unsigned i = 0; i < (is_store_ ? elements : data_registers(instruction_)); ++i) {
            const RegisterUse from = nth_register(data_operand(instruction_), i);
            if (is_store_ && region.tracks_undefined())
                region.set_defined(address + uint64_t{i} * bytes_, bytes_, (wave_.registers_.defined(from) & bit) != 0);
            else
                wave_.registers_.require(from, bit, "the data");
        }
        for (unsigned i = 0; i < elements && !is_store_; ++i)
            if (!region.is_defined(address + uint64_t{i} * bytes_, bytes_))
                undefined_[i] |= bit;
    }

    // Only an atomic in the GPU's memory can meet those of other host threads.
    void run_atomic(runtime::Region& region, uint64_t address, unsigned lane) {
        const runtime::AtomicOp op = atomic_op_of(instruction_);
        if (bytes_ == 8)
            return run_wide_atomic(op, address, lane);
        const uint32_t operand = data_[0][lane], compare = data_[1] != nullptr ? data_[1][lane] : 0;
        uint32_t& old = wave_.results_[0][lane];
        if (&region == region_) {
            old = wave_.memory_->atomic(op, address, operand, compare);
            return;
        }
        uint8_t* place = region.at(address, 4).data();
        std::memcpy(&old, place, 4);
        const uint32_t value = runtime::apply_atomic(op, old, operand, compare);
        std::memcpy(place, &value, 4);
        runtime::track_atomic(region, op, address, operand);
    }

    void run_wide_atomic(runtime::AtomicOp op, uint64_t address, unsigned lane) {
        const auto pair = [&](unsigned i) {
            return data_[i] != nullptr ? uint64_t{data_[i + 1][lane]} << 32 | data_[i][lane] : 0;
        };
        const uint64_t old = wave_.memory_->atomic64(op, address, pair(0), pair(2));
        wave_.results_[0][lane] = uint32_t(old);
        wave_.results_[1][lane] = uint32_t(old >> 32);
    }

    Wave& wave_;
    const Instruction& instruction_;
    bool is_store_;
    bool is_atomic_;
    unsigned bytes_;
    unsigned results_; // registers
    std::array<const uint32_t*, 4> data_{};
    std::array<LaneMask, 4> undefined_{};
    runtime::Region* region_ = nullptr;
};

void Wave::access_global(const Instruction& instruction, LaneMask lanes) {
    const uint32_t* low = need(instruction.a, 0, lanes, "the address", buffers_[0]);
    const uint32_t* high = need(instruction.a, 1, lanes, "the address", buffers_[1]);
    const uint32_t* index =
        instruction.d.kind != Operand::None ? need(instruction.d, 0, lanes, "the address", buffers_[2]) : nullptr;
    const int64_t offset = instruction.offset + 4 * instruction.slot;
    Transfer transfer(*this, instruction);
    const auto address_of = [&](unsigned lane) {
        const uint64_t indexed = index != nullptr ? uint64_t{index[lane]} << instruction.shift : 0;
        return (uint64_t{high[lane]} << 32 | low[lane]) + indexed + offset;
    };
    if (const runtime::Region* region = lanes != 0 ? memory_->find(address_of(lowest_lane(lanes)), 1) : nullptr)
        lanes = transfer.in_window(transfer.window_at(region->address(), region->size()), lanes,
                                   [&](unsigned lane) { return address_of(lane) - region->address(); });
    for_each_lane(lanes, [&](unsigned lane) { transfer.in_memory(address_of(lane), lane, instruction.size); });
    transfer.write_results();
}

// Local and private memory. The latter keeps the bytes of each lane together.
void Wave::access_on_chip(const Instruction& instruction, LaneMask lanes) {
    const bool is_private = info(instruction.op).space[0] == 'p';
    runtime::Region* region = is_private ? private_memory_.get() : local_memory;
    const uint64_t size = is_private ? shader_->private_bytes : region != nullptr ? region->size() : 0;
    const uint32_t* addresses = need(instruction.a, 0, lanes, "the address", buffers_[0]);
    Transfer transfer(*this, instruction);
    const uint64_t bytes = uint64_t{transfer.bytes()} * instruction.size;
    if (size != 0)
        lanes = transfer.in_window(region->bytes(), lanes, [&](unsigned lane) {
            const uint32_t address = addresses[lane] + instruction.offset;
            return address + bytes <= size ? address + (is_private ? lane * size : 0) : ~uint64_t{0};
        });
    for_each_lane(lanes, [&](unsigned lane) {
        const uint32_t address = addresses[lane] + instruction.offset;
        if (size != 0 && address + bytes <= size)
            transfer.in_region(*region, address + (is_private ? lane * size : region->address()), lane,
                               instruction.size);
        else if (!shader_->forgiving || size == 0)
            fail(ErrorKind::Fault, "lane {} reaches byte {} of {} memory, which has {}", lane, address,
                 is_private ? "private" : "local", size);
    });
    transfer.write_results();
}

// A uniform buffer is addressed in vec4s, and a storage buffer in elements, but in halves for an atomic of 64
// bits.
void Wave::access_buffer(const Instruction& instruction, LaneMask lanes) {
    const bool is_uniform = instruction.op == Op::Ldc;
    const uint32_t* indices = need(instruction.a, 0, lanes, "the address", buffers_[0]);
    Transfer transfer(*this, instruction);
    const uint64_t stride = is_uniform ? 16 : instruction.type == Type::U64 ? 2 : transfer.bytes();
    const uint64_t offset = is_uniform ? 4 * instruction.slot : 0;
    const auto offset_of = [&](unsigned lane) { return stride * (indices[lane] + instruction.offset) + offset; };
    for_each_descriptor(instruction, 0, instruction.c.value, lanes, [&](DescriptorId id, LaneMask same) {
        transfer.in_buffer(is_uniform ? resources().uniform_buffer(*memory_, id)
                                      : resources().storage_buffer(*memory_, id, false),
                           same, offset_of);
    });
    transfer.write_results();
}

// isam.v.
void Wave::load_elements(const Instruction& lookup) {
    Instruction load = lookup;
    load.size = uint8_t(std::bit_width(lookup.mask));
    const uint32_t* indices = need(lookup.a, 0, executing_ & alive, "the address", buffers_[0]);
    Transfer transfer(*this, load);
    const auto offset_of = [&](unsigned lane) { return uint64_t{transfer.bytes()} * (indices[lane] + lookup.offset); };
    for_each_descriptor(lookup, 0, direct_texture(lookup), executing_, [&](DescriptorId id, LaneMask same) {
        transfer.in_buffer(resources().storage_buffer(*memory_, id, true), same, offset_of);
    });
    transfer.write_results(lookup.mask);
}

void Wave::access_image(const Instruction& instruction, LaneMask lanes) {
    const OpInfo& op = info(instruction.op);
    const bool is_query = instruction.op == Op::ResinfoB;
    ImageRequest request{.instruction = instruction};
    for (unsigned i = 0; i < instruction.dimensions && !is_query; ++i)
        request.coordinates[i] = need(instruction.a, i, lanes, "the address", buffers_[i]);
    if (instruction.offset != 0) {
        for (unsigned lane = range_.first; lane < range_.end; ++lane)
            buffers_[0][lane] = request.coordinates[0][lane] + instruction.offset;
        request.coordinates[0] = buffers_[0].data();
    }
    const bool has_spare_data = shader_->core.has_byte_storage && may_store_byte(instruction);
    for (unsigned i = 0; i < data_registers(instruction); ++i)
        request.data[i] = need(data_operand(instruction), i, i != 0 && has_spare_data ? 0 : lanes, "the data",
                               buffers_[4 + i], widen_for(instruction.type));
    if (op.is_atomic)
        request.atomic = atomic_op_of(instruction);
    const unsigned components = op.is_store ? 0 : is_query ? 3 : instruction.size;
    for (unsigned i = 0; i < components; ++i)
        fill_lanes(results_[i].data(), 0, range_);
    for_each_descriptor(instruction, 0, instruction.c.value, lanes, [&](DescriptorId id, LaneMask same) {
        request.image = id;
        request.lanes = same;
        Texels texels;
        resources().access_image(*memory_, request, texels);
        for (unsigned i = 0; i < components; ++i)
            merge_lanes(results_[i].data(), texels[i].data(), same);
    });
    write_texels(instruction.dst, unsigned(low_mask(components)), is_float(instruction.type), executing_, all_lanes);
}

void Wave::execute_memory(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    if (executing_ == 0 || (instruction.discards_result() && !op.is_atomic))
        return;
    // Helpers and killed lanes have no side effects, but they still spill to their own private memory.
    const bool has_effect = (op.is_store || op.is_atomic) && instruction.op != Op::Stp;
    const LaneMask lanes = has_effect ? executing_ & alive : executing_;
    switch (instruction.op) {
    case Op::Stc:
    case Op::Stsc:
    case Op::LdgK:
    case Op::LdcK: return write_consts(instruction);
    case Op::Getfiberid: return write_lane_numbers(instruction);
    case Op::Shfl: return execute_shuffle(instruction);
    case Op::Ldlv: return load_varyings(instruction);
    case Op::ResinfoB: return access_image(instruction, lanes);
    default: break;
    }
    if (instruction.c.kind != Operand::None)
        return instruction.typed ? access_image(instruction, lanes) : access_buffer(instruction, lanes);
    return op.space[0] == 'g' ? access_global(instruction, lanes) : access_on_chip(instruction, lanes);
}

} // namespace tepui::adreno
