// What every simulator counts, and what stops a run: a shader that never ends, or one that uses an undefined value.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace tepui::runtime {

inline constexpr uint64_t default_step_limit = 20'000'000;

// What one program has cost. `code` is its hash: see util/code_hash.h.
struct CodeWork {
    uint64_t code = 0;
    uint64_t launches = 0; // threads or waves
    uint64_t cycles = 0;
};

struct Counters {
    // Instructions issued, summed over hardware threads or waves: not over lanes.
    uint64_t executed_instructions = 0;
    // Issue slots plus the stalls that the documented latencies imply, summed likewise.
    uint64_t estimated_cycles = 0;
    // The most instructions that one thread or wave may issue. Those that meet at a barrier share the limit.
    uint64_t step_limit = default_step_limit;
    // Whether it is a fault when a value that nothing wrote reaches a store, an address or a branch. That catches a
    // compiler which reads the wrong register, but also a valid shader that copies what its source left undefined.
    // Without it, lanes and memory that nothing wrote hold arbitrary bits, as on a GPU.
    bool trap_undefined = true;
    // The workgroup that is running, counted from the dispatch's first, for the message of a fault.
    std::optional<std::array<uint32_t, 3>> workgroup;
    // For a profile: whether the cycles are also counted for each program.
    bool counts_by_code = false;
    std::vector<CodeWork> by_code;

    // The same settings with nothing counted, for a worker that counts apart; add() takes its counts back.
    Counters fresh() const {
        return {.step_limit = step_limit, .trap_undefined = trap_undefined, .counts_by_code = counts_by_code};
    }
    void add(const Counters& other) {
        executed_instructions += other.executed_instructions;
        estimated_cycles += other.estimated_cycles;
        for (const CodeWork& work : other.by_code)
            add_by_code(work);
    }
    // Says whose some of the estimated cycles are.
    void charge(const CodeWork& work) {
        if (counts_by_code)
            add_by_code(work);
    }

    // Throws ErrorKind::Fault if a thread or wave that has issued `steps` instructions is past the limit.
    // Only a loop can get there, so a call at each taken branch is enough.
    void check_steps(uint64_t steps) const {
        if (steps > step_limit)
            fail_step_limit();
    }

private:
    void add_by_code(const CodeWork& work);
    [[noreturn]] void fail_step_limit() const;
};

} // namespace tepui::runtime
