// The packets that move, add and compare words of memory and registers. The drivers build queries, events, streamout
// counters and conditional rendering from them.
#include "freedreno/device/commands/command_processor.h"

#include <chrono>
#include <thread>

#include "util/error.h"

namespace tepui::adreno {
namespace {

// Only another thread of the program can end a wait. The kernel gives up on a GPU that makes no progress, too.
constexpr std::chrono::seconds longest_wait{2};

template <typename Number>
bool satisfies(reg::cp_cond_function function, Number value, Number reference) {
    switch (function) {
    case reg::WRITE_ALWAYS: return true;
    case reg::WRITE_LT: return value < reference;
    case reg::WRITE_LE: return value <= reference;
    case reg::WRITE_EQ: return value == reference;
    case reg::WRITE_NE: return value != reference;
    case reg::WRITE_GE: return value >= reference;
    case reg::WRITE_GT: return value > reference;
    }
    fail(ErrorKind::Fault, "there is no comparison {}", reg::name_of(function));
}

} // namespace

void CommandProcessor::store_words(uint64_t address, std::span<const uint32_t> words) {
    gpu_.memory.write(address, words.data(), words.size_bytes());
}

void CommandProcessor::copy_memory(const Packet& packet) {
    const uint64_t bytes = uint64_t{4} * packet.get(reg::CP_MEMCPY_0_DWORDS);
    const uint8_t* from = gpu_.memory.view(packet.pair(1), bytes).data();
    std::memmove(gpu_.memory.writable_view(packet.pair(3), bytes).data(), from, bytes);
}

// The destination comes first, and then the addresses of as many terms as the packet has room for.
void CommandProcessor::add_memory(const Packet& packet) {
    const size_t bytes = packet.is_set(reg::CP_MEM_TO_MEM_0_DOUBLE) ? 8 : 4;
    constexpr Field negations[] = {reg::CP_MEM_TO_MEM_0_NEG_A, reg::CP_MEM_TO_MEM_0_NEG_B, reg::CP_MEM_TO_MEM_0_NEG_C};
    const size_t terms = (packet.size() - 3) / 2;
    if (terms > std::size(negations))
        fail(ErrorKind::Unsupported, "a sum of {} terms is not simulated", terms);
    uint64_t sum = 0;
    for (size_t i = 0; i < terms; ++i) {
        uint64_t term = 0;
        gpu_.memory.read(packet.pair(3 + 2 * i), &term, bytes);
        sum += packet.is_set(negations[i]) ? -term : term;
    }
    gpu_.memory.write(packet.pair(1), &sum, bytes);
}

void CommandProcessor::load_registers(const Packet& packet) {
    const unsigned shift = packet.is_set(reg::CP_MEM_TO_REG_0_SHIFT_BY_2) ? 2 : 0;
    for (uint32_t i = 0; i < std::max(packet.get(reg::CP_MEM_TO_REG_0_CNT), 1U); ++i)
        write_register(packet.get(reg::CP_MEM_TO_REG_0_REG) + i, gpu_.memory.load(packet.pair(1) + 4 * i) << shift);
}

void CommandProcessor::store_registers(const Packet& packet) {
    if (packet.is_set(reg::CP_REG_TO_MEM_0_ACCUMULATE))
        fail(ErrorKind::Unsupported, "accumulating is not simulated");
    const uint32_t count = std::max(packet.get(reg::CP_REG_TO_MEM_0_CNT), 1 + packet.get(reg::CP_REG_TO_MEM_0_64B));
    for (uint32_t i = 0; i < count; ++i)
        gpu_.memory.store(packet.pair(1) + 4 * i, read_register(packet.get(reg::CP_REG_TO_MEM_0_REG) + i));
}

// The register is masked by the first source and rotated, and then the second is added to it or its bits are set.
void CommandProcessor::modify_register(const Packet& packet) {
    const auto source = [&](Field is_register, uint32_t word) {
        return packet.is_set(is_register) ? read_register(word) : word;
    };
    const uint32_t number = packet.get(reg::CP_REG_RMW_0_DST_REG);
    const uint32_t masked = read_register(number) & source(reg::CP_REG_RMW_0_SRC0_IS_REG, packet[1]);
    const uint32_t rotated = std::rotl(masked, int(packet.get(reg::CP_REG_RMW_0_ROTATE)));
    const uint32_t operand = source(reg::CP_REG_RMW_0_SRC1_IS_REG, packet[2]);
    write_register(number, packet.is_set(reg::CP_REG_RMW_0_SRC1_ADD) ? rotated + operand : rotated | operand);
}

// The three packets have their fields in the same places.
void CommandProcessor::move_scratch(uint32_t opcode, const Packet& packet) {
    const uint32_t first = packet.get(reg::CP_REG_TO_SCRATCH_0_SCRATCH);
    const uint32_t number = packet.get(reg::CP_REG_TO_SCRATCH_0_REG);
    const size_t count =
        opcode == reg::CP_SCRATCH_WRITE ? packet.size() - 1 : packet.get(reg::CP_REG_TO_SCRATCH_0_CNT) + 1;
    if (first + count > scratch_.size())
        fail(ErrorKind::Fault, "there are only {} scratch words", scratch_.size());
    for (uint32_t i = 0; i < count; ++i) {
        if (opcode == reg::CP_SCRATCH_TO_REG)
            write_register(number + i, scratch_[first + i]);
        else
            scratch_[first + i] = opcode == reg::CP_SCRATCH_WRITE ? packet[1 + i] : read_register(number + i);
    }
}

// CP_WAIT_REG_MEM and CP_COND_WRITE5 start with the same five words.
bool CommandProcessor::compares_true(const Packet& packet) {
    const auto source = reg::poll_memory_type(packet.get(reg::CP_WAIT_REG_MEM_0_POLL));
    if (source != reg::POLL_MEMORY && source != reg::POLL_REGISTER)
        fail(ErrorKind::Unsupported, "{} is not simulated", reg::name_of(source));
    const uint32_t word = source == reg::POLL_MEMORY ? gpu_.memory.load(packet.pair(1)) : read_register(packet[1]);
    const uint32_t value = word & packet.get(reg::CP_WAIT_REG_MEM_4_MASK);
    const uint32_t reference = packet.get(reg::CP_WAIT_REG_MEM_3_REF);
    const auto function = reg::cp_cond_function(packet.get(reg::CP_WAIT_REG_MEM_0_FUNCTION));
    return packet.is_set(reg::CP_WAIT_REG_MEM_0_SIGNED_COMPARE) ? satisfies<int32_t>(function, value, reference)
                                                                : satisfies(function, value, reference);
}

void CommandProcessor::wait_for(const Packet& packet) {
    const auto deadline = std::chrono::steady_clock::now() + longest_wait;
    while (!compares_true(packet)) {
        if (std::chrono::steady_clock::now() > deadline)
            fail(ErrorKind::Fault, "it has waited {} s for the word at {:#x}, which nothing has set",
                 longest_wait.count(), packet.pair(1));
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void CommandProcessor::write_if(const Packet& packet) {
    if (!compares_true(packet))
        return;
    if (packet.is_set(reg::CP_COND_WRITE5_0_WRITE_MEMORY))
        store_words(packet.pair(5), packet.from(7));
    else
        write_register(packet[5], packet[7]);
}

void CommandProcessor::test_register(const Packet& packet) {
    const uint32_t bit = read_register(packet.get(reg::CP_REG_TEST_0_REG)) >> packet.get(reg::CP_REG_TEST_0_BIT) & 1;
    const uint32_t place = packet.get(reg::CP_REG_TEST_0_PRED_BIT);
    test_bits_ = (test_bits_ & ~(1U << place)) | bit << place;
    if (packet.is_set(reg::CP_REG_TEST_0_PRED_UPDATE)) {
        const uint32_t mask = packet.need(3).get(reg::CP_REG_TEST_PRED_MASK);
        test_bits_ = (test_bits_ & ~mask) | (packet.get(reg::CP_REG_TEST_PRED_VAL) & mask);
    }
}

uint32_t CommandProcessor::skip_unless_memory(const Packet& packet) {
    const bool runs = gpu_.memory.load(packet.pair(0)) != 0 &&
                      gpu_.memory.load<int32_t>(packet.pair(2)) < int32_t(packet.get(reg::CP_COND_EXEC_4_REF));
    return runs ? 0 : packet.get(reg::CP_COND_EXEC_5_DWORDS);
}

uint32_t CommandProcessor::skip_unless_mode(const Packet& packet) const {
    const auto mode = reg::compare_mode(packet.get(reg::CP_COND_REG_EXEC_0_MODE));
    if (mode != reg::RENDER_MODE && mode != reg::PRED_TEST)
        fail(ErrorKind::Unsupported, "the condition {} is not simulated", reg::name_of(mode));
    const bool runs = mode == reg::RENDER_MODE ? packet.is_set(reg::CP_COND_REG_EXEC_0_SYSMEM)
                                               : (test_bits_ >> packet.get(reg::CP_COND_REG_EXEC_0_PRED_BIT) & 1) != 0;
    return runs ? 0 : get_field(packet[1], 0, 24);
}

} // namespace tepui::adreno
