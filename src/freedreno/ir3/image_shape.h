// What an instruction must know of a texture or an image. lower_bindings() puts it where the row of the resource was,
// as nir::flag::bindless describes, so that the selector needs no Interface::resources.
#pragma once

#include "compiler/nir/form/shader.h"

namespace tepui::ir3 {

struct ImageShape {
    ImageDim dim = ImageDim::D1;
    bool arrayed = false;
    bool multisampled = false;
    BaseType texel_type = BaseType::Float;

    static ImageShape of(const Resource& row) { return {row.dim, row.arrayed, row.multisampled, row.texel_type}; }
    static ImageShape of(const nir::Instr& access) {
        const uint32_t bits = access.resource();
        return {ImageDim(bits & 0xff), (bits >> 8 & 1) != 0, (bits >> 9 & 1) != 0, BaseType(bits >> 10)};
    }
    uint32_t bits() const {
        return uint32_t(dim) | uint32_t(arrayed) << 8 | uint32_t(multisampled) << 9 | uint32_t(texel_type) << 10;
    }
    unsigned axes() const { return Resource{.dim = dim}.axes(); }
};

} // namespace tepui::ir3
