// The "texture type" of a texture state record or a TFU job, as a format of the runtime.
#pragma once

#include <cstdint>

#include "runtime/format.h"

namespace tepui::v3d_device {

struct TextureType {
    runtime::Format format;
    bool is_depth = false;

    // The hardware filters nothing as wide as a 32-bit float, and of depths only the results of comparing them.
    bool can_filter() const { return !format.is_integer() && !is_depth && format.info().bits[0] < 32; }
};

// A type that does not exist, or that no driver uses, is a fault that names it.
TextureType texture_type(uint32_t number);

} // namespace tepui::v3d_device
