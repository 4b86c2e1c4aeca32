// `tepui run` for a fragment shader: it shades every pixel of an image once.
#pragma once

#include "driver/device.h"

namespace tepui::tools {

// The fragment shader after a vertex shader that gives each float input the pixel's normalised position, as
// (x, y, 0, 1). Other inputs are zero. Or after the vertex shader among `modules`, whose attributes 0 and 1 are then
// the corners of the unit square.
driver::Program compile_for_picture(std::string_view target, std::span<const Module> modules, const VariantKey& key,
                                    const CompileOptions& options);

struct Picture {
    uint32_t width = 256, height = 256;
    std::vector<uint8_t> rgba; // row 0 is the one at gl_FragCoord.y = 0.5

    // An empty one of a size such as "640x480". Throws a usage Error.
    static Picture of_size(const std::string& text);
};

// Fills the picture with colour target 0. Discarded pixels stay transparent.
void shade_picture(driver::Device& device, const driver::Program& program, driver::Bindings& bindings,
                   Picture& picture);

} // namespace tepui::tools
