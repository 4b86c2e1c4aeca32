// The shaders that jobs point at, decoded and validated once.
//
// A job gives only the address of its code. The length is found by reading up to the switch that ends the program, and
// since drivers reuse buffers for other code, a remembered program counts only while memory still holds its bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <vector>

#include "broadcom/device/programs/memory_use.h"
#include "broadcom/simulator/program.h"
#include "runtime/memory.h"
#include "runtime/worker_pool.h"

namespace tepui::v3d_device {

// The fields that name a shader in a shader record, or in the compute dispatcher's registers.
struct ShaderAddress {
    uint32_t code = 0;
    uint32_t uniforms = 0;
    // Otherwise two threads share a QPU.
    bool four_way_threadable = false;
    bool starts_in_last_segment = false;
};

struct Shader {
    std::shared_ptr<const qpu::Program> program;
    uint32_t uniforms_address = 0;
    MemoryUse memory_use;

    // For WorkerPool::for_each(), where a worker runs one thread at a time with its own number as the thread index.
    // Writes to memory must come in the job's order to give the same bytes each time, and the driver has set scratch
    // memory aside for only as many thread indices as the chip has.
    unsigned max_workers(unsigned qpus) const {
        if (memory_use.writes)
            return 1;
        return memory_use.spills ? qpus * qpu::max_threads : runtime::WorkerPool::max_size;
    }
};

// Any thread may call load().
class Programs {
public:
    Programs(const qpu::Device& device, runtime::Memory& memory) : device_(device), memory_(memory) {}

    // Throws a fault if the code is not in memory, does not end or breaks a restriction of the hardware. For a known
    // program the cost is a comparison of its bytes, so call it once for a draw and not for each thread.
    Shader load(const ShaderAddress& address);

    // If set, it hears of each load that succeeds, from one thread at a time.
    std::function<void(const ShaderAddress&, const Shader&)> on_load;

private:
    struct Entry {
        std::vector<uint8_t> code;
        std::shared_ptr<const qpu::Program> program;
        MemorySurvey survey;
    };

    Entry decode(std::span<const uint8_t> rest_of_buffer, qpu::Threading threading) const;

    const qpu::Device& device_;
    runtime::Memory& memory_;
    std::mutex mutex_;
    // By address, threads and whether it starts in its last segment.
    std::map<std::tuple<uint32_t, uint8_t, bool>, Entry> entries_;
    size_t code_bytes_ = 0;
};

} // namespace tepui::v3d_device
