// What a driver needs, besides the text, to bind state to a TGSI shader. Members are only ever appended.
#pragma once

#include <vector>

#include "gallium/auxiliary/tgsi/program.h"

namespace tepui::ntt {

// Consecutive slots of a file, for the elements of one row of Interface::resources.
struct ResourceSlots {
    tgsi::File file = tgsi::File::Null; // Sampler, Image, Buffer, or Constant for a uniform buffer
    uint32_t first = 0;
    uint32_t row = 0;
    // For a texture. If this is `row`, each element has its own sampler.
    uint32_t sampler_row = 0;
    uint32_t sampler_element = 0;

    void fields(auto& archive) { archive(file, first, row, sampler_row, sampler_element); }
};

enum class StateKind : uint8_t {
    // For a sampler: the result where the reference is less than the texel, equal to it, and greater. Each is 0 or 1.
    ShadowComparison,
    // gl_FragCoord.y is x times the chip's row plus y. z is -1 if rows are numbered against the API's y, and else 1.
    WindowTransform,
};

// A vec4 of CONST[0] that the driver fills from its own state.
struct StateConstant {
    uint32_t slot = 0;
    StateKind kind = StateKind::ShadowComparison;
    uint32_t row = 0; // of Interface::resources
    uint32_t element = 0;

    void fields(auto& archive) { archive(slot, kind, row, element); }
};

struct Launch {
    std::vector<uint32_t> attributes; // the location that each input of a vertex shader reads
    std::vector<ResourceSlots> resources;
    // CONST[0] holds the default block, and from this slot on Interface::constant_data.
    uint32_t constant_data_slot = 0;
    // Unless this is empty, CONST[0] holds only these of those slots.
    std::vector<uint32_t> constant_slots;
    bool integers_as_floats = false; // integer and boolean uniforms are converted as they are uploaded
    std::vector<StateConstant> state_constants; // their slots follow the constant data
    bool instance_id_has_base = false; // INSTANCEID counts from the base instance, as Vulkan's index does

    void fields(auto& archive) {
        archive(attributes, resources, constant_data_slot, constant_slots, integers_as_floats, state_constants,
                instance_id_has_base);
    }
};

} // namespace tepui::ntt
