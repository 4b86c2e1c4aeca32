// What the mutating builds of the simulated GPUs share; see ci/check-mutations. After a job that has a shader which is
// new to the process, the job runs again from the same memory for each mutant of that shader, and a line is appended to
// the file $TEPUI_MUTATIONS:
//
//     PROGRAM'S HASH <tab> STAGE <tab> KIND <tab> INDEX <tab> fault, differs or same <tab> THE FAULT, OR THE CODE
//     NEARBY
//
// The program then goes on with the results of its own code.
#pragma once

#include <functional>

#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::runtime {

struct Mutant {
    const char* kind = ""; // of what was taken out
    uint32_t index = 0;
    std::string nearby; // the code, on one line
    std::function<void()> run; // the job, with this code in the shader's place
};

class MutantRunner {
public:
    // Runs the job as it is, and lets its fault through. State outside memory is for the job to reset.
    MutantRunner(Memory& memory, Counters& counters, std::function<void()> job);
    // Leaves memory and the counters as the job did.
    ~MutantRunner();
    MutantRunner(const MutantRunner&) = delete;

    // Does nothing for code that it has seen. A long program gives an even sample of its `count` mutants, so that it
    // does not outweigh the others.
    void try_mutants(std::span<const uint8_t> code, const char* stage, size_t count,
                     const std::function<Mutant(size_t)>& make);
    // For Mutant::run: runs the job with other bytes at an address.
    void run_patched(uint64_t address, std::span<const uint8_t> code);

private:
    struct Buffer {
        std::span<uint8_t> live;
        std::vector<uint8_t> before, after;
        std::vector<size_t> clock_offsets; // of the words that differ from run to run
    };

    void find_clocks();
    bool differs_from_original();
    void restore(std::vector<uint8_t> Buffer::*bytes) const;

    Memory& memory_;
    Counters& counters_;
    Counters counters_after_;
    std::function<void()> job_;
    std::vector<Buffer> buffers_;
    bool knows_clocks_ = false;
};

} // namespace tepui::runtime
