// One thread's view of the TMU, the texture and memory unit.
//
// A thread makes a request by writing the TMU's registers; the write of the address or of the first coordinate comes
// last and starts it. Results return in order through a queue that ldtmu reads. Here a request takes effect as soon as
// it starts, and only its results wait. The queues have the hardware's sizes, and overflowing one is a fault, because
// the hardware would hang.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "broadcom/qpu/device.h"
#include "broadcom/simulator/texture_states.h"
#include "broadcom/simulator/value.h"
#include "runtime/memory.h"

namespace tepui::qpu {

// The lanes that a register write reaches, and those that have a multisample flag.
struct LaneState {
    LaneMask written = all_lanes;
    LaneMask live = all_lanes;
    // The write is of an address in the thread's scratch memory.
    bool is_scratch = false;
    bool traps_undefined = true; // as in Counters
};

class Tmu {
public:
    // From a request to its result, in instructions. Mesa's scheduler assumes this figure.
    static constexpr uint64_t latency = 100;

    Tmu(runtime::Memory& memory, const TextureStates& states, unsigned threads)
        : memory_(memory), states_(states), threads_(threads) {}

    void reset();
    // A word from wrtmuc or tmuc, or the uniform of tmuau.
    void configure(uint32_t word);
    // With unnamed registers, the first two writes of a lookup each take a uniform.
    bool wants_implicit_config() const { return config_count_ < 2; }
    // `instruction` is the count of instructions that the thread has issued, and `now` its clock in cycles.
    void write(Magic name, const Value& value, LaneState lanes, uint64_t instruction, uint64_t now);
    // Both return the time at which the thread can go on.
    uint64_t read(Value& result, uint64_t instruction, bool needs_switch);
    uint64_t wait_for_writes();
    // The next ldtmu finds its result waiting.
    void note_switch() {
        reads_since_switch_ = 0;
        results_from_before_switch_ = result_count_;
    }
    // Whether one of the thread's latest stores or atomics wrote to that word. ldunifa would not see such a write.
    bool has_lately_written(uint32_t address) const;

    uint64_t requests() const { return requests_; }
    bool is_busy() const { return result_count_ > 0 || has_unwaited_writes_; }
    // Each throws a fault if the thread may not give up the QPU now; the second if it may not block or end.
    void check_switch() const;
    void check_idle(const char* when) const;

private:
    // The registers of a texture request. S, T and R are the coordinates, and Index is the layer.
    enum Parameter : uint8_t { S, T, R, Index, Bias, Reference, Offset, ParameterCount };
    class TextureRequest;

    struct Result {
        Value value;
        uint64_t ready_at = 0;
    };

    Value& push_result();
    void note_write();
    void remember_write(const Value& addresses, LaneMask lanes, uint32_t bytes);
    void finish_request();

    void access_memory(const Value& addresses, LaneState lanes);
    void load_memory(const Value& addresses, LaneMask lanes, uint32_t type);
    void store_memory(const Value& addresses, LaneMask lanes, uint32_t type, bool is_scratch);
    runtime::Region* find_plain_region(const Value& addresses, LaneMask lanes, uint32_t bytes) const;
    void update_memory(const Value& addresses, LaneMask lanes, uint32_t operation);

    struct AtomicOperands {
        runtime::AtomicOp op;
        uint32_t operand, compare;
    };
    AtomicOperands atomic_operands(uint32_t operation, unsigned lane) const;

    // Carries out the texture or image request that the write of register `last` has started.
    void access_texture(Magic last, LaneState lanes);
    bool has(Parameter parameter) const { return parameters_written_ >> parameter & 1; }
    void set(Parameter parameter, const Value& value);

    runtime::Memory& memory_;
    const TextureStates& states_;
    unsigned threads_;
    uint64_t now_ = 0;

    std::array<Value, ParameterCount> parameters_;
    uint8_t parameters_written_ = 0;
    // The words of tmud, or of tmu and tmul.
    std::array<Value, tmu_input_entries> data_;
    uint8_t data_count_ = 0;
    std::array<uint32_t, 3> config_{};
    uint8_t config_count_ = 0;
    uint8_t write_count_ = 0;
    // A byte for each of the next memory accesses, the lowest first.
    uint32_t memory_config_ = ~0U;

    std::array<Result, tmu_output_entries> results_;
    uint8_t first_result_ = 0, result_count_ = 0, results_from_before_switch_ = 0;
    bool has_unwaited_writes_ = false;
    uint64_t writes_done_at_ = 0;

    // Only the first ldtmu after a switch is sure to find its result waiting. A thread starts at 1, because it has not
    // yet switched.
    uint32_t reads_since_switch_ = 1;
    // Counts of issued instructions: at the latest ldtmu that might have had to wait, and at the latest write.
    std::optional<uint64_t> unsure_read_at_;
    uint64_t written_at_ = 0;

    struct Written {
        Lanes addresses{};
        LaneMask lanes = 0;
        uint32_t bytes = 0;
    };
    std::array<Written, 4> latest_writes_;
    uint32_t write_total_ = 0;
    uint64_t requests_ = 0;

    // A register may be spilled while it is undefined in lanes that do not need it. Where the scratch memory is a
    // driver's buffer, which cannot hold that fact, it is kept here by address.
    std::unordered_map<uint32_t, Origin> undefined_spills_;
};

// The operation code of a plain load or store. The other codes are atomics.
inline constexpr uint32_t tmu_regular_operation = 15;

} // namespace tepui::qpu
