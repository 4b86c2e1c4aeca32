// Category 6, one lane after another. Through a descriptor, an access out of range reads zero and writes nothing, as
// on the hardware; by address, it is a fault.
#include "freedreno/simulator/wave.h"
#include "util/error.h"
#include "util/half.h"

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

} // namespace

// The region and the address of an access by address. Private memory keeps the bytes of each lane together.
std::pair<runtime::Region*, uint64_t> Wave::locate(const Instruction& instruction, unsigned lane, unsigned bytes) {
    const Op op = instruction.op;
    const uint32_t low = need(instruction.a, 0, lane, "the address");
    if (op == Op::Ldg || op == Op::Stg || op == Op::AtomicG) {
        const uint64_t address =
            (uint64_t{need(instruction.a, 1, lane, "the address")} << 32 | low) + instruction.offset;
        return {op == Op::Ldg ? &memory_->readable(address, bytes) : &memory_->writable(address, bytes), address};
    }
    const bool is_private = op == Op::Ldp || op == Op::Stp;
    const uint64_t size = is_private ? shader_->private_bytes : local_memory != nullptr ? local_memory->size() : 0;
    const uint32_t address = low + instruction.offset;
    if (uint64_t{address} + bytes > size)
        fail(ErrorKind::Fault, "lane {} reaches byte {} of {} memory, which has {}", lane, address,
             is_private ? "private" : "local", uint32_t(size));
    if (is_private)
        return {private_memory_.get(), lane * size + address};
    return {local_memory, local_memory->address() + address};
}

// A load, store or atomic by address.
void Wave::transfer(const Instruction& instruction, unsigned lane) {
    const OpInfo& op = info(instruction.op);
    // Helpers and killed lanes have no side effects, but they still spill to their own private memory.
    const bool silent = (alive >> lane & 1) == 0 && instruction.op != Op::Stp;
    if (silent && (op.is_store || op.is_atomic))
        return op.is_atomic ? store(nth_register(instruction.dst, 0), lane, 0, true) : void();
    const unsigned bytes = instruction.type == Type::U8 ? 1 : is_half(instruction.type) ? 2 : 4;
    const auto [region, first] = locate(instruction, lane, bytes * instruction.size);
    if (first % bytes != 0)
        fail(ErrorKind::Fault, "lane {} has a misaligned address", lane);
    for (unsigned i = 0; i < instruction.size; ++i) {
        const uint64_t address = first + i * bytes;
        uint8_t* place = &region->bytes()[address - region->address()];
        uint32_t old = 0;
        std::memcpy(&old, place, bytes);
        const bool was_defined = region->is_defined(address, bytes);
        if (op.is_store) {
            const RegisterUse from = nth_register(instruction.b, i);
            const uint32_t value =
                region->tracks_undefined() ? load(from, lane) : need(instruction.b, i, lane, "the data");
            std::memcpy(place, &value, bytes);
            region->set_defined(address, bytes, (defined(from) >> lane & 1) != 0);
            continue;
        }
        if (op.is_atomic) {
            // The new value comes first here, and the one to compare with second.
            const bool compares = instruction.atomic == Atomic::CompareExchange;
            const uint32_t value =
                runtime::apply_atomic(atomic_op_of(instruction), old, need(instruction.b, 0, lane, "the data"),
                                      compares ? need(instruction.b, 1, lane, "the data") : 0);
            std::memcpy(place, &value, bytes);
            runtime::track_atomic(*region, atomic_op_of(instruction), address,
                                  need(instruction.b, 0, lane, "the data"));
        }
        store(nth_register(instruction.dst, i), lane, old, was_defined);
    }
}

// A storage buffer is accessed untyped, as words, and an image through its format.
void Wave::access_image(const Instruction& instruction, const runtime::Texture& image, unsigned lane) {
    const bool silent = (alive >> lane & 1) == 0;
    if (silent && instruction.op != Op::LdibB)
        return instruction.op == Op::AtomicB ? store(nth_register(instruction.dst, 0), lane, 0, true) : void();
    std::array<uint32_t, 4> coordinates{};
    for (unsigned i = 0; i < instruction.dimensions; ++i)
        coordinates[i] = need(instruction.a, i, lane, "the address");
    const runtime::TexelIndex index = runtime::texel_index(image, coordinates);
    // 0 stands for a word that is out of range.
    const auto word_address = [&](unsigned i) {
        return uint64_t{coordinates[0]} + i < image.size[0] ? image.address + 4 * (uint64_t{coordinates[0]} + i) : 0;
    };

    runtime::Texel data{};
    if (instruction.op == Op::AtomicB) {
        // After the result come the operand and the value to compare with, if there is one.
        const uint32_t operand = need(instruction.dst, 1, lane, "the data");
        const uint32_t compare =
            need(instruction.dst, instruction.atomic == Atomic::CompareExchange ? 2 : 1, lane, "the data");
        data[0] = runtime::image_atomic(*memory_, image, index, atomic_op_of(instruction), operand, compare);
    } else if (instruction.op == Op::StibB) {
        for (unsigned i = 0; i < instruction.size; ++i) {
            data[i] = need(instruction.b, i, lane, "the data");
            if (instruction.type == Type::F16)
                data[i] = as_bits(half_to_float(uint16_t(data[i])));
            if (!instruction.typed && word_address(i) != 0)
                memory_->store(word_address(i), data[i]);
        }
        return instruction.typed ? runtime::image_store(*memory_, image, index, data) : void();
    } else if (instruction.typed) {
        data = runtime::fetch(*memory_, image, index);
    } else {
        for (unsigned i = 0; i < instruction.size; ++i)
            data[i] = word_address(i) != 0 ? memory_->load(word_address(i)) : 0;
    }
    store_texel(instruction, low_mask(instruction.size), lane, data, true);
}

void Wave::access_descriptor(const Instruction& instruction, unsigned lane) {
    const uint32_t number = need(instruction.c, 0, lane, "the descriptor");
    const DescriptorTable& table = instruction.op == Op::Ldc ? shader_->uniform_buffers : shader_->images;
    const runtime::Texture& resource = descriptor(instruction, table, number).texture;
    if (instruction.op == Op::ResinfoB)
        return store_texel(instruction, 7, lane, resource.query_size(0), true);
    if (instruction.op != Op::Ldc)
        return access_image(instruction, resource, lane);
    const uint64_t first = 4 * uint64_t{need(instruction.a, 0, lane, "the address")} + instruction.slot;
    for (unsigned i = 0; i < instruction.size; ++i) {
        const uint32_t value = first + i < resource.size[0] ? memory_->load(resource.address + 4 * (first + i)) : 0;
        store(nth_register(instruction.dst, i), lane, value, true);
    }
}

void Wave::execute_memory(const Instruction& instruction) {
    const bool uniform = instruction.access == Access::Uniform || instruction.access == Access::BindlessUniform;
    std::optional<uint32_t> first_number;
    for_each_lane(uniform && instruction.op != Op::Stc ? executing() & alive : 0, [&](unsigned lane) {
        const uint32_t number = need(instruction.c, 0, lane, "the descriptor");
        if (first_number.value_or(number) != number)
            fail(ErrorKind::Fault, "lanes disagree on a descriptor that is marked uniform");
        first_number = number;
    });
    for_each_lane(executing(), [&](unsigned lane) {
        if (instruction.op == Op::Stc) {
            const uint32_t first =
                instruction.slot + (uniform ? need(register_operand(a1), 0, lane, "the address") : 0);
            for (unsigned i = 0; i < instruction.size; ++i)
                shader_->set_const(first + i, need(instruction.b, i, lane, "the data"));
        } else if (instruction.c.kind != Operand::None) {
            access_descriptor(instruction, lane);
        } else {
            transfer(instruction, lane);
        }
    });
}

} // namespace tepui::adreno
