// What a driver may settle about one stage before it is compiled. The defaults are those of tepui's own driver, which
// leaves the layout to the back end and reads it from the launch. Mesa's drivers lay out much of it themselves.
#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "compiler/interface.h"
#include "freedreno/isa/core.h"

namespace tepui::ir3 {

// Where a row of Interface::resources has its descriptors.
struct DescriptorPlace {
    uint32_t first = 0; // the number of element 0
    uint32_t first_sampler = 0;
    std::optional<uint32_t> set; // a bindless set, or else the stage's own table for that kind
    uint32_t first_indexed_byte = 0; // a load at a variable offset lies between this and Resource::size
    uint8_t stored_components = 4; // of an image's format
};

struct ConstRange {
    uint32_t first = 0;
    uint32_t words = 0;
};

// Rows of a uniform buffer that the preamble copies to the constant file.
struct ConstCopy {
    std::optional<uint32_t> set;
    uint32_t descriptor = 0;
    uint32_t first_row = 0;
    ConstRange target;
    bool is_indexed = false; // some load reaches it through a0.x
};
// For ConstCopy::descriptor: the registers in which the seventh generation has push constants. Their rows are words.
inline constexpr uint32_t push_constant_registers = ~0U;

// The stage that takes over the wave when this one ends.
enum class NextStage : uint8_t { None, TessControl, Geometry };

// What a control shader passes on for each patch, in rows of 16 bytes.
struct PatchLayout {
    uint32_t patch_rows = 0;
    uint32_t vertex_rows = 0;
    uint32_t vertices = 1;

    uint32_t rows() const { return patch_rows + vertices * vertex_rows; }
};

struct Conventions {
    // The constant file.
    uint32_t const_vec4s = 0; // the most that the stage may use
    uint32_t reserved_vec4s = 0; // at its start, which the driver fills
    uint32_t most_literals = UINT32_MAX; // further ones are moved to registers
    bool uploads_literals = true; // otherwise they stay in the code, or the preamble stores them
    bool default_block_is_resident = false; // the offset of a load_uniform is a place in the constant file
    bool copies_bindless_uniforms = false; // the preamble fills their ranges, and not the driver
    bool copies_all_uniforms = false;
    std::vector<ConstCopy> reserved_copies; // what the preamble must fill of the reserved part

    // Descriptors. There is a place for each row of ShaderLaunch::slots, or none if the back end is to choose them.
    std::vector<DescriptorPlace> places;
    bool buffers_are_textures = false; // the texture unit can read through a storage buffer's descriptor
    bool buffers_hold_halves = false; // a storage buffer's descriptor counts 16-bit elements
    bool buffers_have_byte_views = false; // the next descriptor is a texture of its bytes

    // Rounding.
    bool layers_round_to_even = true; // otherwise a tie goes to the higher layer
    std::optional<bool> halves_round_to_nearest; // by default they do if the source has 16-bit floats

    // Fragment shaders.
    bool shades_each_sample = false; // gl_FragCoord is then that of the sample
    uint8_t aliasable_targets = 0xff; // a bit for each location that is the colour output of its own number

    // Compute shaders.
    uint32_t subgroup_lanes = adreno::single_wave_lanes;
    bool needs_double_waves = false;
    uint32_t most_invocations = 0; // if the size is set at dispatch; Interface::workgroup_size then bounds each axis
    uint32_t size_offset = 0; // where the default block has that size

    // Stages before the rasteriser.
    NextStage next_stage = NextStage::None;
    // How the stages pass vertices through memory. These three are not set if the driver has lowered that itself.
    uint32_t vertex_stride = 0; // in local memory
    uint32_t primitive_vertices = 0;
    std::optional<PatchLayout> patch; // for the two tessellation stages
    std::optional<std::bitset<location::count>> binning_outputs; // asks for a binning variant with these locations
};

} // namespace tepui::ir3
