// A simulated Radeon as the kernel driver sees it: memory, and queues that run indirect buffers of PM4 packets. One
// packet runs at a time, to its end, so no cache or pipeline ever needs a flush. A fault is an Error that names the
// packet or instruction.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "amd/simulator/environment.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::runtime {
class WorkerPool;
}

namespace tepui::amd_device {

class DrawEngine;
class Programs;
class Registers;
struct DrawCall;

// What a command stream can notice of one chip.
struct Model {
    const char* target;
    uint32_t render_backend_mask; // each enabled one writes its own count for an occlusion query
    uint32_t clock_khz; // of timestamps
    rdna::Generation generation = rdna::Generation::Rdna2;
    uint32_t ring_sharers = 1; // RDNA3's registers give the size of a ring for each of so many shader engines

    const rdna::GenerationTraits& traits() const { return rdna::traits(generation); }
};

inline constexpr Model navi21{"gfx1030", 0xff0f, 100'000};
inline constexpr Model van_gogh{"gfx1033", 0x3, 100'000};
inline constexpr Model navi31{"gfx1100", 0xffffff, 100'000, rdna::Generation::Rdna3, 6};

// The counters of a pipeline statistics query, in the order in which they are written.
enum Statistic : uint8_t {
    PixelInvocations,
    ClipperPrimitives,
    ClipperInvocations,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    InputPrimitives,
    InputVertices,
    HullInvocations,
    DomainInvocations,
    ComputeInvocations,
    StatisticCount,
};

// What draws and dispatches count, and events write to memory. A query is the difference between two of those.
struct QueryCounters {
    struct Stream {
        uint64_t primitives_written = 0, primitives_needed = 0;
    };

    uint64_t samples_passed = 0;
    // Between the events PIPELINESTAT_START and PIPELINESTAT_STOP.
    bool counts_statistics = true;
    std::array<uint64_t, StatisticCount> statistics{};
    std::array<Stream, 4> streams{};
    // In bytes: where each streamout buffer takes its next vertex. STRMOUT_BUFFER_UPDATE sets and stores these.
    std::array<uint32_t, 4> streamout_offsets{};

    void add(Statistic which, uint64_t count) { statistics[which] += counts_statistics ? count : 0; }
};

class Gpu {
public:
    // `threads` is how many host threads share the work of a draw or dispatch.
    explicit Gpu(const Model& model, const rdna::ImageSupport& images = {}, unsigned threads = 1);
    ~Gpu();

    runtime::WorkerPool& workers() { return *workers_; }
    Programs& programs() { return *programs_; }
    DrawEngine& draw_engine() { return *draw_engine_; }

    // It follows the host's monotonic clock.
    uint64_t timestamp() const;

    const Model& model;
    const rdna::ImageSupport images;
    // Each mapping of a buffer is a region, at the lowest 48 bits of its address. None comes or goes during a packet,
    // but between packets the host may rewrite any byte, shader code included.
    runtime::Memory memory;
    // The global data share, in which primitive shaders count for queries.
    runtime::Region gds{"GDS", 0, 64 * 1024, runtime::Fill::Zero};
    rdna::StreamoutCounters streamout;
    // Totals over all jobs. Workers count apart, and the thread that runs the job adds their counts here.
    runtime::Counters counters;
    QueryCounters queries;
    // If set, it is called where a command stream asks for earlier writes to become visible.
    std::function<void()> on_cache_flush;
    // If set, each draw, and each dispatch (with no DrawCall), is handed to it to be run. The mutation check repeats
    // them.
    std::function<void(const Registers&, const DrawCall*, const std::function<void()>& launch)> around_launch;

private:
    std::unique_ptr<runtime::WorkerPool> workers_;
    std::unique_ptr<Programs> programs_;
    std::unique_ptr<DrawEngine> draw_engine_;
};

} // namespace tepui::amd_device
