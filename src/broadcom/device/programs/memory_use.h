// What a shader can do to memory, found before it runs, so that a job knows whether the order of its threads matters.
#pragma once

#include <cstdint>
#include <vector>

#include "broadcom/simulator/program.h"
#include "runtime/memory.h"

namespace tepui::v3d_device {

// Each is true if in doubt.
struct MemoryUse {
    // Stores or atomics on buffers, images or shared memory: on anything but the thread's own scratch memory.
    bool writes = false;
    bool atomics = false;
    // It stores to scratch memory, which it finds by its thread index.
    bool spills = false;
};

// The code does not tell all, because the operation of a TMU request is in a uniform: an increment looks like a load.
class MemorySurvey {
public:
    MemorySurvey() = default;
    explicit MemorySurvey(const qpu::Program& program);

    MemoryUse with_uniforms(const runtime::Memory& memory, uint32_t uniforms_address) const;

private:
    MemoryUse from_code_;
    // Positions in the uniform stream: of words that configure memory accesses, and of a lookup's third word.
    std::vector<uint32_t> access_words_, mode_words_;
};

} // namespace tepui::v3d_device
