// The SPIR-V capabilities that the reader takes, and the features that they stand for.
#pragma once

#include <optional>

#include "compiler/features.h"

namespace tepui::spirv {

struct CapabilityRow {
    uint32_t capability;
    std::optional<ShaderFeature> feature; // what a driver must offer before a module may declare it
    // Producers declare some capabilities by habit, so only a real use of those makes a shader need the feature.
    bool counts_if_declared = false;
};

// Null for a capability that is refused.
const CapabilityRow* find_capability(uint32_t capability);

} // namespace tepui::spirv
