// The fixed-function tessellator: from a patch's levels to points of its domain, and the primitives between them.
//
// It follows the OpenGL and Vulkan specifications, in their terms. Coordinates are multiples of 2^-16, so 1 - u and
// 1 - u - v are exact. An outer edge's points depend on its own level alone and are symmetric about its middle, so
// patches that share an edge leave no crack.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/primitive.h"
#include "util/tess_mode.h"

namespace tepui::runtime {

inline constexpr unsigned max_tess_level = 64;

using tepui::inner_level_count;
using tepui::outer_level_count;
using tepui::TessDomain;
using tepui::TessLevels;
using tepui::TessMode;
using tepui::TessSpacing;

// A triangle's third coordinate is 1 - u - v.
struct TessPoint {
    float u = 0;
    float v = 0;
};

struct TessellatedPatch {
    std::vector<TessPoint> points; // the evaluation shader runs once for each
    unsigned vertices_per_primitive = 3; // 1, 2 or 3
    std::vector<uint32_t> indices; // into `points`, primitive after primitive

    uint32_t primitive_count() const { return uint32_t(indices.size() / vertices_per_primitive); }
    // For a list of vertices in which the points start at `first`. All primitives get the patch's id.
    void append_primitives(uint32_t first, uint32_t id, Provoking provoking, std::vector<Primitive>& primitives) const;
};

class Tessellator {
public:
    // The result lasts until the next call, which costs nothing if its arguments are the same. It is empty when the
    // patch is discarded: when an outer level is not above zero.
    const TessellatedPatch& tessellate(const TessMode& mode, const TessLevels& levels);

private:
    TessMode mode_;
    TessLevels levels_;
    TessellatedPatch patch_;
};

} // namespace tepui::runtime
