// The kernel's amdgpu driver, over the simulated Radeon of src/amd/device.
#pragma once

#include "amd/device/commands/queue.h"
#include "drm-uapi/amdgpu_drm.h"
#include "mesa/formats/address_library.h"
#include "mesa/shim/amdgpu/address_space.h"
#include "mesa/shim/device.h"

// What a real board answered, from Mesa's stub device.
struct amdgpu_device;

namespace tepui::shim {

struct AmdgpuContext {
    struct Ring {
        std::unique_ptr<amd_device::Queue> queue;
        uint64_t last_job = 0;
    };

    // By engine and number.
    std::map<std::pair<uint32_t, uint32_t>, Ring> rings;
    uint32_t power_state = AMDGPU_CTX_STABLE_PSTATE_NONE;
    bool is_lost = false;
};

// Each open file has an address space of its own, and so a GPU of its own.
struct AmdgpuFile final : DriverFile {
    AmdgpuFile(const amd_device::Model& model, const rdna::ImageSupport& images);

    amd_device::Gpu gpu;
    AddressSpace addresses{gpu.memory};
    HandleTable<AmdgpuContext> contexts{"context"};
};

class AmdgpuDevice final : public Device {
public:
    AmdgpuDevice(const amd_device::Model& model, const amdgpu_device& board);

    bool is_submit(unsigned number) const override { return number == DRM_AMDGPU_CS; }

private:
    struct Job;

    bool answer_driver(File& file, unsigned number, const Request& request) override;
    AmdgpuFile& state_of(File& file);

    // info.cpp
    void answer_info(File& file, const drm_amdgpu_info& query);
    drm_amdgpu_info_hw_ip engine_info(uint32_t type) const;
    uint32_t read_register(uint32_t address) const;

    // buffers.cpp
    void adopt(Buffer& buffer, uint32_t handle) override;
    void release(File& file, const std::shared_ptr<Buffer>& buffer) override;
    bool answer_buffers(File& file, unsigned number, const Request& request);
    uint32_t create_gem(File& file, const drm_amdgpu_gem_create_in& wanted);
    void change_addresses(File& file, const drm_amdgpu_gem_va& change);

    // submit.cpp
    void answer_context(File& file, const Request& request);
    void submit(File& file, const Request& request);
    void read_chunk(File& file, const drm_amdgpu_cs_chunk& chunk, Job& job, JobSyncs& syncs);
    void run(AmdgpuFile& state, AmdgpuContext& context, const Job& job);
    void check_fence(File& file, const drm_amdgpu_fence& fence);
    bool answer_fences(File& file, unsigned number, const Request& request);

    const amd_device::Model& model_;
    const amdgpu_device& board_;
    mesa::AddressLibrary tiler_;
    runtime::Counters work_; // of all files
};

} // namespace tepui::shim
