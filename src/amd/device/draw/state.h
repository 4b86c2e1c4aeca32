// Decodes the registers of the fixed-function units into the runtime's terms.
#pragma once

#include "amd/device/draw_call.h"
#include "amd/device/gpu.h"
#include "amd/device/programs.h"
#include "amd/device/registers/fields.h"
#include "amd/device/registers/registers.h"
#include "runtime/draw/assembly.h"
#include "runtime/draw/state.h"
#include "util/error.h"

namespace tepui::amd_device {

// For a setting that the driver does not use under `tepui exec`, or whose effect is not modelled.
inline void refuse_if(bool is_set, const char* setting) {
    if (is_set)
        fail(ErrorKind::Unsupported, "{} is not simulated", setting);
}

[[noreturn]] inline void refuse_value(const char* field, uint32_t value) {
    fail(ErrorKind::Unsupported, "{} = {} is not simulated", field, value);
}

runtime::DrawCall decode_draw_call(runtime::Memory& memory, const Registers& registers, const DrawCall& call);

// The clipper, the set-up unit and the scan converter. `samples` is that of the attachments, or 0 if there are none.
runtime::SetupState decode_setup(const Registers& registers, unsigned samples);

// Whether alpha to coverage takes its alpha from the depth export, and not from the first colour.
bool takes_alpha_with_depth(const Registers& registers);

// All that follows the last geometry stage.
class OutputState {
public:
    OutputState(const Gpu& gpu, const Registers& registers);
    OutputState(const OutputState&) = delete;
    OutputState& operator=(const OutputState&) = delete;

    runtime::DrawState draw;
    bool runs_pixel_shader = false;
    bool counts_samples = false;

private:
    runtime::Attachment attach(uint64_t base, rdna::ImageShape shape, runtime::Format format, unsigned level,
                               uint32_t first_slice, uint32_t last_slice);
    runtime::Attachment color_attachment(unsigned target);
    void decode_colors();
    void decode_depth_stencil();
    void decode_pixel_control();

    const Gpu& gpu_;
    const Registers& registers_;
    // What the attachments' placements point to.
    std::array<rdna::ImageLayout, runtime::max_color_targets + 2> layouts_;
    unsigned layout_count_ = 0, samples_ = 0;
};

} // namespace tepui::amd_device
