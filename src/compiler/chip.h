// The description of a chip: all that code outside its back end may know about it.
//
// Each family lists its chips in a chips.cpp beside its back end. The list of targets, the C API, the Vulkan driver's
// properties, the refusals for limits and the manual's table all read these descriptions. A name is only ever looked
// up to find one; after that, code asks for the family or for a property.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "compiler/features.h"
#include "compiler/stage.h"
#include "util/error.h"

namespace tepui {

// The chips of a family share a back end, a simulator and a form of launch description.
enum class Family : uint8_t { V3d, Adreno, Rdna, Tgsi };

constexpr const char* family_name(Family family) {
    constexpr const char* names[] = {"v3d", "adreno", "rdna", "tgsi"};
    return names[unsigned(family)];
}

struct RegisterFile {
    const char* name;
    uint32_t registers; // the most that one shader can have
    uint32_t bits; // of a register, for each invocation; for the whole wave if it is scalar
    bool scalar = false;
};

inline constexpr uint32_t no_limit = ~0U;

// No code could run a shader that needs more, so it is refused. See check_limits() in compiler/link/check_limits.h.
struct ChipLimits {
    uint32_t workgroup_invocations = no_limit;
    uint32_t workgroup_side = no_limit; // invocations along one axis
    uint32_t shared_bytes = no_limit;
    uint32_t attributes = no_limit; // of four components
    uint32_t geometry_input_components = no_limit; // of each vertex
    uint32_t geometry_vertices = no_limit; // that one invocation emits
    uint32_t geometry_invocations = no_limit;
    uint32_t varying_components = no_limit; // that a fragment shader reads
    uint32_t color_targets = no_limit;
    uint32_t patch_vertices = no_limit;
    uint32_t tess_vertex_components = no_limit; // of each vertex that a tessellation shader reads or writes
    uint32_t tess_patch_components = no_limit;
    uint32_t feedback_components = no_limit; // in one buffer's record
    uint32_t views = no_limit;
};

struct ChipFeatures {
    uint32_t subgroup_size = 0; // of a compute shader, unless it asks for another; 0 if the Gallium driver decides
    uint32_t other_subgroup_size = 0; // that CompileOptions::wave_size may ask for; 0 if that option is ignored
    // An access past the end of a buffer is harmless. Otherwise robust buffer access needs checks in the code.
    bool checks_bounds = true;
    // Only the inputs that a shader reads take room, so the back end counts them against the limits once it has laid
    // them out. Otherwise every location up to the highest takes four components.
    bool packs_inputs = true;
};

// What Mesa 25.0.7's Vulkan driver offers on the chip. tepui compiles more than that, so going beyond is a warning.
struct VulkanDriver {
    const char* name;
    uint32_t shared_bytes;
    uint32_t push_constant_bytes;
    uint32_t storage_buffer_bytes;
    FeatureSet offers;
};

struct Chip {
    const char* name; // as given to --target, and stored in containers
    const char* hardware; // a few words for people
    Family family;
    uint32_t generation; // in the family's own numbering; the Direct3D shader model for TGSI
    std::vector<Stage> stages; // in pipeline order
    std::vector<RegisterFile> register_files;
    ChipLimits limits;
    ChipFeatures features;
    FeatureSet compiles = FeatureSet::all(); // a shader that uses any other feature is refused
    FeatureSet opengl_offers; // Mesa 25.0.7's OpenGL driver for the chip, where tepui serves one
    std::optional<VulkanDriver> vulkan;

    FeatureSet mesa_offers() const { return opengl_offers + (vulkan ? vulkan->offers : FeatureSet()); }
    bool has_stage(Stage stage) const { return std::find(stages.begin(), stages.end(), stage) != stages.end(); }

    // Refuses a shader that needs more than `limit` of something. `what` is a plural, such as "colour targets".
    void check_limit(uint64_t needed, uint64_t limit, const char* what, const Place& place = {}) const {
        if (needed > limit)
            fail_at(place, ErrorKind::Limit, "the shader needs {} {}, but {} allows {}", needed, what, name, limit);
    }
};

} // namespace tepui
