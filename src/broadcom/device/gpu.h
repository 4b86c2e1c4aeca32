// A simulated V3D as the kernel driver sees it: memory, and three kinds of job. A job runs to its end inside the call,
// and one job runs at a time. A fault is an Error that names the packet or instruction; the GPU stays usable after it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "broadcom/qpu/device.h"
#include "runtime/compressed.h"
#include "runtime/counters.h"
#include "runtime/memory.h"

namespace tepui::runtime {
class WorkerPool;
}

namespace tepui::v3d_device {

class Bins;
class Programs;

// The core of one board, as its identification registers describe it.
struct Model {
    const qpu::Device& core;
    uint8_t version; // 42 or 71, as v3d_packet.xml counts
    uint8_t revision;
    uint8_t slices;
    uint8_t qpus_per_slice;
    uint32_t vpm_bytes;

    unsigned qpus() const { return slices * qpus_per_slice; }
};

inline constexpr Model raspberry_pi_4{qpu::v3d42, 42, 14, 2, 4, 64 * 1024};
inline constexpr Model raspberry_pi_5{qpu::v3d71, 71, 7, 4, 4, 64 * 1024};

// The executor runs from `start` until it reaches `end`. Branches may take it through other buffers on the way.
struct ControlList {
    uint32_t start = 0;
    uint32_t end = 0;

    bool empty() const { return start == end; }
};

// A frame. A job that only loads, clears and stores tiles may have an empty binning list.
struct ClJob {
    ControlList binning;
    ControlList rendering;
    uint32_t tile_alloc_address = 0;
    uint32_t tile_alloc_size = 0;
    uint32_t tile_state_address = 0;
};

// The registers of the texture formatting unit, under the hardware's names. Only 7.1 has `ioc`.
struct TfuJob {
    uint32_t icfg = 0, iia = 0, iis = 0, ica = 0, iua = 0, ioa = 0, ios = 0, ioc = 0;
    std::array<uint32_t, 4> coef{};
};

// The registers of the compute shader dispatcher, CFG0 to CFG6.
struct CsdJob {
    std::array<uint32_t, 7> cfg{};
};

class Gpu {
public:
    // `threads` is how many host threads share a job's work.
    explicit Gpu(const Model& model, unsigned threads = 1);
    ~Gpu();

    void run(const ClJob& job);
    void run(const TfuJob& job);
    void run(const CsdJob& job);

    runtime::WorkerPool& workers() { return *workers_; }
    Programs& programs() { return *programs_; }
    // What this job's binning list left for its rendering list. It is empty at the start of each job.
    Bins& bins() { return *bins_; }

    const Model& model;
    // Each buffer object is a region, with unmapped pages on both sides. None comes or goes during a job, but between
    // jobs the host may rewrite any byte, shader code included.
    runtime::Memory memory;
    // Totals over all jobs. Workers count apart, and the thread that runs the job adds their counts here.
    runtime::Counters counters;
    // Backs the tile buffers of a rendering list. It is kept between jobs only to spare the host its page faults.
    std::vector<uint32_t> tile_memory;
    // Without one, a lookup in a BC or ASTC texture is an error.
    runtime::BlockDecoder block_decoder = nullptr;

private:
    std::unique_ptr<runtime::WorkerPool> workers_;
    std::unique_ptr<Programs> programs_;
    std::unique_ptr<Bins> bins_;
};

// The units behind Gpu::run(), each in its own folder. Binning is skipped if its list is empty.
void run_binning(Gpu& gpu, const ClJob& job);
void run_rendering(Gpu& gpu, const ClJob& job);
void run_tfu(Gpu& gpu, const TfuJob& job);
void run_compute(Gpu& gpu, const CsdJob& job);

} // namespace tepui::v3d_device
