// The parts of the stand-in for ir3, the compiler that turnip and freedreno share. compile.cpp runs them in order.
#pragma once

#include <map>

#include "freedreno/ir3/variant.h"
#include "mesa/import/importer.h"

// Mesa's macros must not reach tepui's headers.
#include "ir3_nir.h"

namespace tepui::mesa {

// What Mesa calls the inputs and outputs that the shader has in each location.
struct Ir3Slots {
    struct Input {
        uint8_t slot = 0;
        bool follows_shade_model = false;
    };
    struct Output {
        uint8_t slot = 0;
        uint8_t view = 0;
    };

    // A location is the driver location, except for a fragment shader's outputs.
    std::map<uint32_t, Input> inputs;
    std::map<uint32_t, Output> outputs;
    bool has_second_color = false; // for dual-source blending
    bool reads_framebuffer = false;
};

struct Ir3Import {
    nir::Shader shader;
    Ir3Slots slots;
    bool rounds_halves_to_nearest = false;
};

// The driver's constants must have been laid out in `variant`. The result is not yet optimised.
Ir3Import import_for_ir3(const nir_shader& source, const ir3_shader_variant& variant, const nir::Tuning& tuning);
// Where the drivers put the descriptors of the rows that import_for_ir3() has made. The shader's constant data is the
// uniform buffer with the number `constant_buffer`.
std::vector<ir3::DescriptorPlace> place_descriptors(const Interface& interface, const nir_shader& source,
                                                    uint32_t constant_buffer);

// Fills in the layout of the constant file, which a binning variant shares.
void describe_constants(ir3_shader_variant& variant, const ir3::ShaderLaunch& launch,
                        std::span<const ir3::DescriptorPlace> places);
// Fills in the code, and all else that the drivers read of a variant.
void describe_variant(ir3_shader_variant& variant, const nir_shader& source, const Ir3Import& imported,
                      const ir3::Variant& compiled);

} // namespace tepui::mesa
