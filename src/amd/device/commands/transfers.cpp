// The packets that move data between memory, registers and the global data share, or wait for it.
#include <chrono>
#include <cstring>
#include <thread>

#include "amd/device/commands/queue.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

// The numbers by which WRITE_DATA and COPY_DATA name a source or destination. Only 5 differs between the two roles.
enum DataPlace : uint8_t {
    InRegister = 0,
    InMemory = 1,
    InCache = 2,
    InGds = 3,
    InPrivilegedRegister = 4,
    InPacketOrMemory = 5,
    InClock = 9,
};

std::span<uint8_t> gds_bytes(Gpu& gpu, uint64_t offset, uint64_t size) {
    if (!gpu.gds.contains(offset, size))
        fail(ErrorKind::Fault, "{} bytes at offset {} are outside the GDS", size, offset);
    return gpu.gds.at(offset, size);
}

void write_words(Gpu& gpu, Registers& registers, uint32_t place, uint64_t address, std::span<const uint32_t> words) {
    switch (place) {
    case InRegister:
    case InPrivilegedRegister:
        for (const uint32_t word : words)
            registers.write(address++, word);
        break;
    case InMemory:
    case InCache:
    case InPacketOrMemory:
        std::memmove(gpu.memory.writable_view(address, words.size_bytes()).data(), words.data(), words.size_bytes());
        break;
    case InGds:
        std::memcpy(gds_bytes(gpu, address, words.size_bytes()).data(), words.data(), words.size_bytes());
        break;
    default: fail(ErrorKind::Fault, "destination {} is unknown", place);
    }
}

bool wait_is_over(uint32_t function, uint32_t value, uint32_t reference) {
    switch (function) {
    case 0: return true;
    case 1: return value < reference;
    case 2: return value <= reference;
    case 3: return value == reference;
    case 4: return value != reference;
    case 5: return value >= reference;
    case 6: return value > reference;
    default: fail(ErrorKind::Fault, "comparison {} is unknown", function);
    }
}

// No other packet runs meanwhile, so only the host can end a wait, by setting an event. It is given a moment for that.
template <typename Test>
bool poll_until(Test is_over) {
    constexpr unsigned max_milliseconds = 2000;
    for (unsigned waited = 0; waited < max_milliseconds; ++waited) {
        if (is_over())
            return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
}

} // namespace

void Queue::write_data(Packet packet) {
    if (get_field(packet[0], 16, 1) != 0)
        fail(ErrorKind::Unsupported, "writing every word to one address is not simulated");
    write_words(gpu_, registers_, get_field(packet[0], 8, 4), packet.address_at(1), packet.subspan(3));
}

void Queue::copy_data(Packet packet) {
    const size_t count = 1 + get_field(packet[0], 16, 1);
    uint64_t value = 0;
    switch (const uint32_t source = get_field(packet[0], 0, 4)) {
    case InRegister:
    case InPrivilegedRegister:
        for (unsigned i = 0; i < count; ++i)
            value |= uint64_t{registers_.read(packet[1] + i)} << 32 * i;
        break;
    case InMemory:
    case InCache: gpu_.memory.read(packet.address_at(1), &value, 4 * count); break;
    case InGds: std::memcpy(&value, gds_bytes(gpu_, packet[1], 4 * count).data(), 4 * count); break;
    case InPacketOrMemory: value = packet.value_at(1); break;
    case InClock: value = gpu_.timestamp(); break;
    default: fail(ErrorKind::Fault, "source {} is unknown", source);
    }
    const uint32_t words[] = {uint32_t(value), uint32_t(value >> 32)};
    write_words(gpu_, registers_, get_field(packet[0], 8, 4), packet.address_at(3), {words, count});
}

void Queue::dma_data(Packet packet) {
    enum Select : uint8_t { Address, Gds, DataOrNowhere, AddressThroughCache };
    const uint32_t source = get_field(packet[0], 29, 2), destination = get_field(packet[0], 20, 2);
    const uint32_t size = get_field(packet[5], 0, 26);
    if (get_field(packet[5], 26, 4) != 0)
        fail(ErrorKind::Unsupported, "a transfer that names registers or keeps its address is not simulated");
    // A prefetch may reach past its buffer, and a transfer of nothing only waits for the earlier ones.
    if (destination == DataOrNowhere || size == 0)
        return;
    const std::span<uint8_t> to =
        destination == Gds ? gds_bytes(gpu_, packet[3], size) : gpu_.memory.writable_view(packet.address_at(3), size);
    if (source != DataOrNowhere) {
        const uint8_t* from = source == Gds ? gds_bytes(gpu_, packet[1], size).data()
                                            : gpu_.memory.view(packet.address_at(1), size).data();
        std::memmove(to.data(), from, size);
        return;
    }
    if (size % 4 != 0)
        fail(ErrorKind::Fault, "a fill of {} bytes is not one of whole words", size);
    const uint32_t word = packet[1];
    for (uint32_t done = 0; done < size; done += 4)
        std::memcpy(&to[done], &word, 4);
}

// RADV's only use is as a lock: a comparison and exchange that is repeated until it succeeds.
void Queue::atomic_mem(Packet packet) {
    constexpr uint32_t compare_exchange = 72, repeat = 1;
    if (get_field(packet[0], 0, 7) != compare_exchange || get_field(packet[0], 8, 2) != repeat)
        fail(ErrorKind::Unsupported, "operation 0x{:x} is not simulated", packet[0]);
    const auto has_lock = [&] {
        return gpu_.memory.atomic(runtime::AtomicOp::CompareExchange, packet.address_at(1), packet[3], packet[5]) ==
               packet[5];
    };
    if (!poll_until(has_lock))
        fail(ErrorKind::Fault, "it waits for a lock that nothing releases");
}

void Queue::wait_reg_mem(Packet packet) {
    if (get_field(packet[0], 5, 3) != 0)
        fail(ErrorKind::Unsupported, "only a plain wait for a register or a word of memory is simulated");
    const bool in_memory = get_field(packet[0], 4, 1) != 0;
    const auto value = [&] {
        return packet[4] & (in_memory ? gpu_.memory.load(packet.address_at(1)) : registers_.read(packet[1]));
    };
    if (!poll_until([&] { return wait_is_over(get_field(packet[0], 0, 3), value(), packet[3]); }))
        fail(ErrorKind::Fault, "it waits for 0x{:x}, and the word at 0x{:x} stays 0x{:x}", packet[3],
             packet.address_at(1), value());
}

} // namespace tepui::amd_device
