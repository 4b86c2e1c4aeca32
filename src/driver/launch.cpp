#include "driver/launch.h"

#include "util/error.h"

namespace tepui::driver {

const Descriptor& StageState::descriptor(uint32_t row, uint32_t index) const {
    if (row >= resources.size())
        fail(ErrorKind::Fault, "the shader uses resource {}, and has {}", row, resources.size());
    if (index >= resources[row].size())
        fail(ErrorKind::Fault, "the shader uses element {} of {}, which has {}", index, interface->resources[row].name,
             resources[row].size());
    return resources[row][index];
}

uint32_t StageState::uniform_word(uint32_t byte_offset) const {
    uint32_t word = 0;
    if (size_t{byte_offset} + 4 <= uniforms.size())
        std::memcpy(&word, &uniforms[byte_offset], 4);
    return word;
}

std::array<float, 4> Launch::frag_coord(const runtime::Quad& quad, unsigned lane) const {
    const FragmentInfo& info = stage(Stage::Fragment).interface->fragment;
    const float centre = info.pixel_center_integer ? 0 : 0.5F;
    const auto y = float(quad.lane_y(lane));
    return {float(quad.lane_x(lane)) + centre,
            (info.origin_upper_left ? float(framebuffer_height) - 1 - y : y) + centre, quad.z[lane],
            quad.inverse_w[lane]};
}

} // namespace tepui::driver
