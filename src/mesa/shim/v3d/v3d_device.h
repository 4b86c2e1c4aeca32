// The kernel's v3d driver, over the simulated V3D of src/broadcom/device.
#pragma once

#include "broadcom/device/gpu.h"
#include "drm-uapi/v3d_drm.h"
#include "mesa/shim/device.h"

namespace tepui::shim {

class V3dDevice final : public Device {
public:
    explicit V3dDevice(const v3d_device::Model& model);

    bool is_submit(unsigned number) const override;

private:
    // An entry in the list that a submit carries, other than its sync objects.
    struct Extension {
        uint32_t id;
        uint64_t address;
    };

    bool answer_driver(File& file, unsigned number, const Request& request) override;
    void adopt(Buffer& buffer, uint32_t handle) override;
    uint64_t parameter(uint32_t which) const;

    // submit.cpp
    std::vector<Extension> read_syncs(const File& file, uint32_t flags, uint64_t extensions,
                                      std::initializer_list<uint32_t> waits, uint32_t signal, JobSyncs& syncs);
    void submit_cl(File& file, const Request& request, JobSyncs& syncs);
    void submit_tfu(File& file, const Request& request, JobSyncs& syncs);
    void submit_csd(File& file, const Request& request, JobSyncs& syncs);
    void run_csd(const File& file, const drm_v3d_submit_csd& submit);
    template <typename Job>
    void run(const Job& job);

    // cpu_jobs.cpp
    void submit_cpu(File& file, const Request& request, JobSyncs& syncs);
    void dispatch_indirect(const File& file, const drm_v3d_indirect_csd& job, const Buffer& counts);
    void write_timestamps(const File& file, const drm_v3d_timestamp_query& job, const Buffer& pool);
    void reset_timestamps(const File& file, const drm_v3d_reset_timestamp_query& job, const Buffer& pool);
    void copy_timestamps(const File& file, const drm_v3d_copy_timestamp_query& job, const Buffer& results,
                         const Buffer& pool);

    v3d_device::Gpu gpu_;
};

} // namespace tepui::shim
