// The command processor of one queue: it reads PM4 packets from indirect buffers, keeps the queue's registers, and
// starts copies, draws and dispatches. It takes the packets that RADV emits, and refuses any other by name.
#pragma once

#include <span>

#include "amd/device/draw_call.h"
#include "amd/device/gpu.h"
#include "amd/device/registers/registers.h"

namespace tepui::amd_device {

enum class Engine : uint8_t { Graphics, Compute };

// The words that follow a packet's header.
struct Packet : std::span<const uint32_t> {
    // Of the two words from `first`.
    uint64_t value_at(size_t first) const { return (*this)[first] | uint64_t{(*this)[first + 1]} << 32; }
    uint64_t address_at(size_t first) const { return value_at(first) << 16 >> 16; }
};

class Queue {
public:
    Queue(Gpu& gpu, Engine engine) : gpu_(gpu), engine_(engine), registers_(gpu.model.generation) {}

    // Runs a submitted indirect buffer, with those that it calls and chains to. Registers keep their values after it.
    void run(uint64_t address, uint32_t words);

    const Registers& registers() const { return registers_; }

private:
    struct PacketKind;
    // Where the processor is in an indirect buffer.
    struct Position {
        uint64_t address;
        uint32_t words_left;
    };

    // queue.cpp
    static const PacketKind* find_kind(uint32_t opcode);
    void run_packet();
    void advance(uint32_t words);
    void ignore(Packet packet);
    void indirect_buffer(Packet packet);
    void execute_conditionally(Packet packet);
    void set_predication(Packet packet);
    void context_control(Packet packet);
    void clear_state(Packet packet);
    template <uint32_t Space>
    void set_registers(Packet packet);
    template <uint32_t Space>
    void load_registers(Packet packet);
    template <uint32_t Space>
    void set_register_pairs(Packet packet);

    // transfers.cpp
    void write_data(Packet packet);
    void copy_data(Packet packet);
    void dma_data(Packet packet);
    void atomic_mem(Packet packet);
    void wait_reg_mem(Packet packet);

    // events.cpp
    void event_write(Packet packet);
    void write_zpass(Packet packet);
    void release_mem(Packet packet);
    void acquire_mem(Packet packet);
    void update_streamout_buffer(Packet packet);

    // launches.cpp
    void set_base(Packet packet);
    void index_base(Packet packet);
    void index_buffer_size(Packet packet);
    void index_type(Packet packet);
    void num_instances(Packet packet);
    void draw_auto(Packet packet);
    void draw_index(Packet packet);
    void draw_index_offset(Packet packet);
    void draw_indirect(Packet packet);
    void draw_indirect_multi(Packet packet);
    void draw_from_arguments(uint64_t address, Packet packet, bool indexed);
    DrawCall indexed_call(uint32_t first_index, uint32_t count, uint32_t buffer_indices) const;
    void draw(const DrawCall& call);
    void dispatch_direct(Packet packet);
    void dispatch_indirect(Packet packet);
    void dispatch(const std::array<uint32_t, 3>& size, uint32_t initiator);

    Gpu& gpu_;
    Engine engine_;
    Registers registers_;
    // The submitted buffer, and above it the one that it has called.
    std::vector<Position> positions_;
    uint32_t chains_ = 0;
    bool skips_predicated_ = false;
    uint64_t arguments_base_ = 0, index_base_ = 0;
    uint32_t buffer_indices_ = 0, instances_ = 1;
};

} // namespace tepui::amd_device
