// One RDNA shader with what a driver gives it: its table of uniforms and descriptors, user SGPRs and scratch.
#pragma once

#include "amd/compiler/launch.h"
#include "amd/simulator/launch.h"
#include "compiler/compiled.h"
#include "driver/rdna/staged_images.h"

namespace tepui::driver {

// What the stages before the rasteriser reach besides the application's resources.
struct RdnaBuffers {
    std::vector<rdna::Buffer> attributes; // for each location
    rdna::Buffer offchip_ring, factor_ring, copy_ring, attribute_ring;
    std::array<rdna::Buffer, max_streams> geometry_rings;
    std::array<rdna::Buffer, max_feedback_buffers> feedback;
    uint32_t captured_vertices = 0; // of each primitive
};

class RdnaShader {
public:
    RdnaShader(const CompiledShader& shader, const StagedImages& images);

    const rdna::ShaderLaunch& info() const { return info_; }

    // Writes the table for a draw or dispatch, and gives a launcher that points to it.
    template <typename Launcher>
    Launcher& bind(const Launch& launch, const RdnaBuffers& buffers = {}) {
        if (!launcher_ || counters_ != &launch.counters) {
            allocate(launch);
            launcher_ = std::make_unique<Launcher>(executable_, launch.memory, launch.counters,
                                                   scratch_ ? &*scratch_ : nullptr);
            launcher_->environment().images = StagedImages::support();
            counters_ = &launch.counters;
        }
        write_table(launch, buffers);
        return static_cast<Launcher&>(*launcher_);
    }

private:
    void allocate(const Launch& launch);
    rdna::Buffer store_sample_positions(const Launch& launch);
    void write_table(const Launch& launch, const RdnaBuffers& buffers);
    void write_entry(const rdna::TableEntry& entry, const Launch& launch, const RdnaBuffers& buffers);

    const StagedImages& images_;
    rdna::ShaderLaunch info_;
    rdna::Executable executable_;
    std::unique_ptr<rdna::Launcher> launcher_;
    const runtime::Counters* counters_ = nullptr;
    runtime::ScopedRegion table_, scratch_, borders_, sample_positions_;
    std::vector<runtime::Texel> border_colors_;
};

} // namespace tepui::driver
