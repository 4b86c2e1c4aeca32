// The texture shader state and sampler state records that a driver leaves in GPU memory, for the TMU.
#pragma once

#include "broadcom/device/gpu.h"
#include "broadcom/simulator/texture_states.h"

namespace tepui::v3d_device {

// It costs nothing to make: the decoded records are kept by each host thread.
class TextureRecords final : public qpu::TextureStates {
public:
    explicit TextureRecords(const Gpu& gpu) : gpu_(gpu) {}

    qpu::TextureState find(runtime::Memory& memory, const qpu::TextureQuery& query) const override;

private:
    const Gpu& gpu_;
};

} // namespace tepui::v3d_device
