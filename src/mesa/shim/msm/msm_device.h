// The kernel's msm driver, over the simulated Adreno of src/freedreno/device.
#pragma once

#include "drm-uapi/msm_drm.h"
#include "freedreno/device/gpu.h"
#include "mesa/shim/device.h"
#include "mesa/shim/msm/address_space.h"
#include "runtime/worker_pool.h"

namespace tepui::shim {

// Each open file has its own page tables, and so its own Gpu.
struct MsmFile final : DriverFile {
    struct Queue {
        uint32_t last_fence = 0;
        uint32_t faults = 0;
    };

    MsmFile(const adreno::Model& model, runtime::WorkerPool& workers) : gpu(model, workers), addresses(gpu.memory) {}

    Queue& queue(uint32_t id);

    adreno::Gpu gpu;
    AddressSpace addresses;
    // Queue 0 is there from the start.
    std::map<uint32_t, Queue> queues{{0, Queue{}}};
    uint32_t last_queue = 0;
    // When this rises, the drivers take their device to be lost.
    uint64_t faults = 0;
};

class MsmDevice final : public Device {
public:
    explicit MsmDevice(const adreno::Model& model);

    bool is_submit(unsigned number) const override { return number == DRM_MSM_GEM_SUBMIT; }

private:
    // What the kernel keeps with a buffer, for all files.
    struct Attributes {
        uint32_t flags = MSM_BO_WC;
        std::vector<char> name, metadata;
    };

    bool answer_driver(File& file, unsigned number, const Request& request) override;
    void adopt(Buffer& buffer, uint32_t handle) override;
    void release(File& file, const std::shared_ptr<Buffer>& buffer) override;

    MsmFile& state_of(File& file);
    uint64_t parameter(File& file, uint32_t which);
    void new_buffer(File& file, const Request& request);
    void answer_buffer_info(File& file, const Request& request);
    // Gives the buffer an address, unless it has one.
    uint64_t address_of(File& file, uint32_t handle);
    void set_address(File& file, uint32_t handle, uint64_t address);

    // msm_submit.cpp
    bool answer_queue(File& file, unsigned number, const Request& request);
    std::vector<adreno::CommandStream> read_streams(File& file, const drm_msm_gem_submit& submit);
    void submit(File& file, const Request& request);

    const adreno::Model& model_;
    runtime::WorkerPool workers_;
    runtime::Counters counters_; // of all files
    std::map<const Buffer*, Attributes> attributes_;
};

} // namespace tepui::shim
