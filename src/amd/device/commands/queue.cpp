// The table of packets, the way through indirect buffers, and the packets that steer it or set registers.
#include "amd/device/commands/queue.h"

#include <algorithm>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

// A packet of type 3 that is all header, whatever its count says, and the filler of type 2.
constexpr uint32_t one_word_nop = 0xffff1000, filler_packet = 0x80000000;
constexpr uint32_t any_length = 0x4000;

} // namespace

struct Queue::PacketKind {
    uint8_t opcode;
    const char* name;
    // Null for a packet that RADV can emit but that is not simulated.
    void (Queue::*run)(Packet) = nullptr;
    uint32_t least_words = 1, most_words = any_length;
    bool needs_graphics = false;
    std::optional<rdna::Generation> only_in = std::nullopt;
};

template <uint32_t Space>
void Queue::set_registers(Packet packet) {
    // The index in the upper bits only tells the processor to keep a copy, or to apply the kernel's mask of units.
    const uint32_t first = Space + get_field(packet[0], 0, 16);
    for (uint32_t i = 1; i < packet.size(); ++i)
        registers_.write(first + i - 1, packet[i]);
}

template <uint32_t Space>
void Queue::load_registers(Packet packet) {
    if ((packet[0] & 3) != 0 || packet[2] >> 16 != 0)
        fail(ErrorKind::Unsupported, "only a load of consecutive registers from a plain address is simulated");
    for (uint32_t i = 0; i < get_field(packet[3], 0, 14); ++i)
        registers_.write(Space + packet[2] + i, gpu_.memory.load(packet.address_at(0) + uint64_t{4} * i));
}

// After the number of registers, each three words have two offsets and their values.
template <uint32_t Space>
void Queue::set_register_pairs(Packet packet) {
    if (packet[0] % 2 != 0 || packet.size() != 1 + uint64_t{packet[0]} / 2 * 3)
        fail(ErrorKind::Fault, "its length is not that of {} registers in pairs", packet[0]);
    for (uint32_t pair = 1; pair < packet.size(); pair += 3)
        for (unsigned i = 0; i < 2; ++i)
            registers_.write(Space + get_field(packet[pair], 16 * i, 16), packet[pair + 1 + i]);
}

const Queue::PacketKind* Queue::find_kind(uint32_t opcode) {
    using enum rdna::Generation;
    static constexpr PacketKind kinds[] = {
        {0x10, "NOP", &Queue::ignore},
        {0x11, "SET_BASE", &Queue::set_base, 3, 3, true},
        {0x12, "CLEAR_STATE", &Queue::clear_state, 1, 1, true},
        {0x13, "INDEX_BUFFER_SIZE", &Queue::index_buffer_size, 1, 1, true},
        {0x15, "DISPATCH_DIRECT", &Queue::dispatch_direct, 4, 4},
        {0x16, "DISPATCH_INDIRECT", &Queue::dispatch_indirect, 2, 3},
        {0x1e, "ATOMIC_MEM", &Queue::atomic_mem, 8, 8},
        {0x20, "SET_PREDICATION", &Queue::set_predication, 3, 3, true},
        {0x22, "COND_EXEC", &Queue::execute_conditionally, 4, 4},
        {0x24, "DRAW_INDIRECT", &Queue::draw_indirect, 4, 4, true},
        {0x25, "DRAW_INDEX_INDIRECT", &Queue::draw_indirect, 4, 4, true},
        {0x26, "INDEX_BASE", &Queue::index_base, 2, 2, true},
        {0x27, "DRAW_INDEX_2", &Queue::draw_index, 5, 5, true},
        {0x28, "CONTEXT_CONTROL", &Queue::context_control, 2, 2, true},
        {0x2a, "INDEX_TYPE", &Queue::index_type, 1, 1, true},
        {0x2c, "DRAW_INDIRECT_MULTI", &Queue::draw_indirect_multi, 9, 9, true},
        {0x2d, "DRAW_INDEX_AUTO", &Queue::draw_auto, 2, 2, true},
        {0x2f, "NUM_INSTANCES", &Queue::num_instances, 1, 1, true},
        {0x34, "STRMOUT_BUFFER_UPDATE", &Queue::update_streamout_buffer, 5, 5, true, Rdna2},
        {0x35, "DRAW_INDEX_OFFSET_2", &Queue::draw_index_offset, 4, 4, true},
        {0x37, "WRITE_DATA", &Queue::write_data, 3},
        {0x38, "DRAW_INDEX_INDIRECT_MULTI", &Queue::draw_indirect_multi, 9, 9, true},
        {0x3c, "WAIT_REG_MEM", &Queue::wait_reg_mem, 6, 6},
        {0x3f, "INDIRECT_BUFFER", &Queue::indirect_buffer, 3, 3},
        {0x40, "COPY_DATA", &Queue::copy_data, 5, 5},
        {0x42, "PFP_SYNC_ME", &Queue::ignore, 1, 1, true},
        {0x46, "EVENT_WRITE", &Queue::event_write, 1, 3},
        {0x49, "RELEASE_MEM", &Queue::release_mem, 7, 7},
        {0x4c, "DISPATCH_MESH_INDIRECT_MULTI"},
        {0x4d, "DISPATCH_TASKMESH_GFX"},
        {0x4e, "DISPATCH_MESH_DIRECT"},
        {0x50, "DMA_DATA", &Queue::dma_data, 6, 6},
        {0x58, "ACQUIRE_MEM", &Queue::acquire_mem, 6, 7},
        {0x5e, "LOAD_UCONFIG_REG"},
        {0x5f, "LOAD_SH_REG"},
        {0x61, "LOAD_CONTEXT_REG"},
        {0x63, "LOAD_SH_REG_INDEX", &Queue::load_registers<shader_space>, 4, 4},
        {0x68, "SET_CONFIG_REG", &Queue::set_registers<config_space>, 2},
        {0x69, "SET_CONTEXT_REG", &Queue::set_registers<context_space>, 2, any_length, true},
        {0x76, "SET_SH_REG", &Queue::set_registers<shader_space>, 2},
        {0x79, "SET_UCONFIG_REG", &Queue::set_registers<user_space>, 2},
        {0x7a, "SET_UCONFIG_REG_INDEX", &Queue::set_registers<user_space>, 2},
        {0x9b, "SET_SH_REG_INDEX", &Queue::set_registers<shader_space>, 2},
        {0x9f, "LOAD_CONTEXT_REG_INDEX", &Queue::load_registers<context_space>, 4, 4, true},
        {0xa9, "DISPATCH_TASK_STATE_INIT"},
        {0xaa, "DISPATCH_TASKMESH_DIRECT_ACE"},
        {0xad, "DISPATCH_TASKMESH_INDIRECT_MULTI_ACE"},
        {0xb1, "EVENT_WRITE_ZPASS", &Queue::write_zpass, 2, 2, true, Rdna3},
        {0xb9, "SET_CONTEXT_REG_PAIRS_PACKED", &Queue::set_register_pairs<context_space>, 4, any_length, true, Rdna3},
        {0xbb, "SET_SH_REG_PAIRS_PACKED", &Queue::set_register_pairs<shader_space>, 4, any_length, true, Rdna3},
        {0xbd, "SET_SH_REG_PAIRS_PACKED_N", &Queue::set_register_pairs<shader_space>, 4, 22, true, Rdna3},
    };
    const PacketKind* found = std::partition_point(std::begin(kinds), std::end(kinds),
                                                   [&](const PacketKind& kind) { return kind.opcode < opcode; });
    return found != std::end(kinds) && found->opcode == opcode ? found : nullptr;
}

void Queue::run(uint64_t address, uint32_t words) {
    positions_.assign(1, {address << 16 >> 16, words});
    chains_ = 0;
    while (!positions_.empty()) {
        if (positions_.back().words_left == 0)
            positions_.pop_back();
        else
            run_packet();
    }
}

void Queue::run_packet() {
    const uint64_t address = positions_.back().address;
    const char* name = "the packet";
    try {
        if (address % 4 != 0)
            fail(ErrorKind::Fault, "its address is not a multiple of 4");
        const uint32_t header = gpu_.memory.load(address);
        if (header == one_word_nop || header == filler_packet)
            return advance(1);
        const PacketKind* kind = header >> 30 == 3 ? find_kind(get_field(header, 8, 8)) : nullptr;
        if (kind == nullptr)
            fail(ErrorKind::Fault, "its header 0x{:08x} is unknown", header);
        name = kind->name;
        const uint32_t words = get_field(header, 16, 14) + 1;
        if (kind->run == nullptr)
            fail(ErrorKind::Unsupported, "this packet is not simulated");
        if (kind->only_in && kind->only_in != gpu_.model.generation)
            fail(ErrorKind::Fault, "{} does not have it", gpu_.model.traits().name);
        if (words < kind->least_words || words > kind->most_words)
            fail(ErrorKind::Fault, "it cannot have {} words after its header", words);
        if (kind->needs_graphics && engine_ != Engine::Graphics)
            fail(ErrorKind::Fault, "a compute queue does not take it");
        advance(1 + words);
        if ((header & 1) != 0 && skips_predicated_)
            return;
        const uint8_t* body = gpu_.memory.view(address + 4, uint64_t{4} * words).data();
        (this->*kind->run)({{reinterpret_cast<const uint32_t*>(body), words}});
    } catch (const Error& error) {
        fail(error.kind(), "{} at 0x{:x}: {}", name, address, error.what());
    }
}

void Queue::advance(uint32_t words) {
    Position& position = positions_.back();
    if (words > position.words_left)
        fail(ErrorKind::Fault, "it passes the end of its indirect buffer");
    position.address += uint64_t{4} * words;
    position.words_left -= words;
}

void Queue::ignore(Packet) {}

void Queue::indirect_buffer(Packet packet) {
    const Position target{packet.address_at(0), get_field(packet[2], 0, 20)};
    if (get_field(packet[2], 20, 1) != 0) {
        // A buffer may be chained to more than once, with another way out written into it each time.
        constexpr uint32_t max_chains = 1 << 20;
        if (++chains_ > max_chains)
            fail(ErrorKind::Fault, "the chain of indirect buffers does not end");
        positions_.back() = target;
        return;
    }
    if (positions_.size() == (engine_ == Engine::Graphics ? 2 : 1))
        fail(ErrorKind::Fault, "only the graphics queue can call an indirect buffer, and only one deep");
    positions_.push_back(target);
}

void Queue::execute_conditionally(Packet packet) {
    if (gpu_.memory.load(packet.address_at(0)) == 0)
        advance(get_field(packet[3], 0, 14));
}

// The condition is read once, here.
void Queue::set_predication(Packet packet) {
    enum Operation : uint8_t { Clear = 0, Bool64 = 3, Bool32 = 4 };
    const uint32_t operation = get_field(packet[0], 16, 3);
    skips_predicated_ = false;
    if (operation == Clear)
        return;
    if ((operation != Bool64 && operation != Bool32) || packet[0] >> 31 != 0)
        fail(ErrorKind::Unsupported, "predication on the results of queries is not simulated");
    uint64_t value = 0;
    gpu_.memory.read(packet.address_at(1), &value, operation == Bool64 ? 8 : 4);
    const bool draws_if_set = get_field(packet[0], 8, 1) != 0;
    skips_predicated_ = (value != 0) != draws_if_set;
}

void Queue::context_control(Packet packet) { // NOLINT(readability-convert-member-functions-to-static)
    if (get_field(packet[0] | packet[1], 0, 31) != 0)
        fail(ErrorKind::Unsupported, "shadowing registers in memory is not simulated");
}

void Queue::clear_state(Packet) {
    registers_.clear_context();
}

} // namespace tepui::amd_device
