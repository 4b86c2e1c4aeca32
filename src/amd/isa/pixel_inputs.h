// The VGPRs that a pixel wave can start with: the bits of SPI_PS_INPUT_ENA. Those enabled are packed from v0 up.
#pragma once

#include <cstdint>

namespace tepui::rdna {

enum class PixelInput : uint8_t {
    PerspectiveSample = 0,
    PerspectiveCenter = 1,
    PerspectiveCentroid = 2,
    PullModel = 3, // i / w, j / w and 1 / w
    LinearSample = 4,
    LinearCenter = 5,
    LinearCentroid = 6,
    LineStipple = 7,
    PositionX = 8,
    PositionY,
    PositionZ,
    PositionW,
    FrontFace,
    Ancillary,
    SampleCoverage,
    FixedPosition,
};
constexpr unsigned pixel_input_count = 16;
// Masks of the inputs that are barycentrics.
constexpr uint32_t perspective_inputs = 0x0f, barycentric_inputs = 0x7f;

constexpr unsigned vgprs_of(PixelInput input) {
    return input == PixelInput::PullModel ? 3 : input < PixelInput::LineStipple ? 2 : 1;
}

} // namespace tepui::rdna
