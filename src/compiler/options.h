// What goes into a compile: the modules, the state that they are compiled for, and the options.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/stage.h"
#include "util/tess_mode.h"

namespace tepui {

// The value of one specialisation constant.
struct Specialization {
    uint32_t id = 0;
    // As typed: "64", "0x40", "0.5" or "true", read by the constant's own type. If empty, `bits` is the value.
    std::string text;
    uint64_t bits = 0;
};

// How many descriptors the pipeline layout has at one binding.
struct DescriptorCount {
    uint32_t set = 0;
    uint32_t binding = 0;
    uint32_t count = 0;
};

// One stage's SPIR-V.
struct Module {
    std::vector<uint32_t> words;
    std::string path; // for messages
    std::string entry; // empty for the only entry point, or else "main"
    std::vector<Specialization> specializations;
    bool opengl = false; // made by the OpenGL route, and linked by name
    std::vector<DescriptorCount> descriptor_counts; // the sizes of the arrays that it declares without one
};

// How shadow2D() and its kin spread a comparison's result over their four components.
enum class DepthMode : uint8_t { Luminance, Intensity, Alpha, Red };

struct SamplerDepthMode {
    std::string sampler; // Resource::name
    DepthMode mode = DepthMode::Luminance;

    bool operator==(const SamplerDepthMode&) const = default;
};

// Draw state that changes the code, so that a driver keeps one variant of a shader for each key that it meets. Part of
// it is applied by link::lower_for_key(), and the rest by the back ends. The defaults give the right result with every
// texture and colour target.
struct VariantKey {
    uint8_t clip_planes = 0; // mask of enabled user clip planes
    bool flat_shade = false; // OpenGL's shade model, for gl_Color and gl_SecondaryColor
    bool two_sided_color = false; // back faces take gl_BackColor
    bool points = false; // the primitives that reach the rasteriser are points
    uint8_t color_targets = 1; // how many gl_FragColor goes to
    // The caller's promise that 16-bit floats hold every channel of the colour targets, or of the textures.
    bool narrow_color_targets = false;
    bool narrow_textures = false;
    bool clamp_vertex_color = false; // gl_FrontColor and its kin, to [0, 1]
    std::vector<SamplerDepthMode> depth_modes; // samplers that are not listed have Luminance
    bool dispatch_base = false; // workgroup ids may start above 0
    // V3D also stores the position as four varyings, in both variants, as it does in Mesa's shader-db figures.
    bool position_as_varyings = false;
    bool lines = false; // the primitives that reach the rasteriser are lines
    uint32_t instance_attributes = 0; // mask of the vertex attributes that advance with the instance
    bool robust_buffer_access = false; // an access outside a bound buffer must stay harmless
    bool first_vertex_provokes = false; // flat varyings come from a primitive's first vertex, not from its last
    bool sample_shading = false; // every sample is shaded, even if the fragment shader does not ask for that
    bool multisampled = false; // the framebuffer has several samples in a pixel
    uint8_t patch_vertices =
        0; // of the patches that are drawn; 0 for as many as the control shader puts out, or else 3
    TessLevels default_tess_levels{{1, 1, 1, 1}, {1, 1}}; // for an evaluation shader that has no control shader
    uint32_t view_mask = 0; // the views of multiview, each drawn into the layer of its number; 0 without multiview
    // The names given to glTransformFeedbackVaryings, for shaders that state no xfb_offset.
    std::vector<std::string> feedback_varyings;
    bool separate_feedback = false; // each of those has a buffer of its own

    bool operator==(const VariantKey&) const = default;
};

// Ways to force the paths that few shaders reach. The result stays correct, and gets slower.
struct Stress {
    bool fallback_scheduler = false;
    bool skip_optimistic_ra = false;
    bool tight_registers = false;
    bool spill_all = false;
    bool min_threads = false;
};

class PassObserver;

// How to compile, and what to report. Only the stress modes and the wave size change the code.
struct CompileOptions {
    Stress stress;
    bool validate = false; // run nir's validator, the allocation checker and the hardware validator
    bool listing = false; // fill CompiledShader::listing
    bool print_nir = false; // fill CompiledPipeline::nir
    bool shader_db_line = false; // fill Statistics::shader_db_line; the TGSI targets always do
    uint32_t wave_size = 0; // 32 or 64 where the target has both; 0 lets it choose
    bool explain = false; // fill CompiledShader::explanation
    std::shared_ptr<PassObserver> observer; // is offered the program after each pass; see pass_runner.h
};

} // namespace tepui
