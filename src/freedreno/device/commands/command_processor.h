// The command processor, which reads packets, writes registers and starts the other units.
//
// On the chip it runs ahead of those units, and a stream must wait for them and flush their caches. Here each packet
// has finished before the next one starts, so the waits and flushes have nothing left to do, and a missing one goes
// unseen. Only direct rendering exists: nothing is binned, and there is no GMEM.
#pragma once

#include "freedreno/device/gpu.h"
#include "freedreno/device/registers.h"

namespace tepui::adreno {

// The words after a header.
class Packet : public Words {
public:
    using Words::Words;

    // Throws a fault if there are fewer.
    const Packet& need(size_t words) const;
};

// What it holds beside the registers lasts for one submit, as another process may run between two.
class CommandProcessor {
public:
    explicit CommandProcessor(Gpu& gpu) : gpu_(gpu) {}

    void run(const CommandStream& stream);

private:
    // command_processor.cpp
    // Returns how many words to skip after the packet.
    uint32_t execute(uint32_t opcode, const Packet& packet);
    void write_register(uint32_t number, uint32_t value);
    uint32_t read_register(uint32_t number);
    void call(const CommandStream& stream);
    void set_marker(const Packet& packet) const;
    void control_threads(const Packet& packet) const;
    void require_generation(uint32_t generation) const;

    // draw_packets.cpp
    void set_draw_states(const Packet& packet);
    void run_draw_states();
    void set_predicate(const Packet& packet);
    // Whether the next draw or dispatch takes place. If so, its state is in the registers.
    bool prepare_launch();
    DrawCall draw_call_of(const Packet& packet) const;
    void draw_direct(const Packet& packet);
    void draw_indirect(const Packet& packet);
    void draw_streamed_out(const Packet& packet);
    void dispatch(const Packet& packet, bool is_indirect);

    // memory_packets.cpp
    void store_words(uint64_t address, std::span<const uint32_t> words);
    void copy_memory(const Packet& packet);
    void add_memory(const Packet& packet);
    void load_registers(const Packet& packet);
    void store_registers(const Packet& packet);
    void modify_register(const Packet& packet);
    void move_scratch(uint32_t opcode, const Packet& packet);
    bool compares_true(const Packet& packet);
    void wait_for(const Packet& packet);
    void write_if(const Packet& packet);
    void test_register(const Packet& packet);
    uint32_t skip_unless_memory(const Packet& packet);
    uint32_t skip_unless_mode(const Packet& packet) const;

    Gpu& gpu_;
    unsigned depth_ = 0; // of indirect buffers

    std::array<CommandStream, 32> draw_states_;
    uint32_t due_draw_states_ = 0; // a bit for each that the next launch runs
    bool runs_draw_states_at_once_ = false;
    uint32_t subdraw_size_ = 0;

    // Launches are dropped while both switches are on and the predicate has failed.
    bool predicates_globally_ = false, predicates_locally_ = true, predicate_passes_ = true;
    uint32_t test_bits_ = 0; // what CP_REG_TEST leaves for CP_COND_REG_EXEC
    std::array<uint32_t, 8> scratch_{};
    uint32_t streamout_program_address_ = 0;
};

// CP_EVENT_WRITE, and CP_LOAD_STATE6 with its two siblings.
void write_event(Gpu& gpu, const Packet& packet);
void load_state(Gpu& gpu, const Packet& packet);

} // namespace tepui::adreno
