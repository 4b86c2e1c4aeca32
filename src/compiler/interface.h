// What a shader needs from the outside: its resources, uniforms, inputs and outputs. A driver binds state by it.
// The reader fills it in, linking trims and renumbers the inputs and outputs, and the back end may add to it.
// It is stored with compiled shaders, so members and enumerators are only ever appended (see util/archive.h).
#pragma once

#include <array>
#include <string>
#include <vector>

#include "compiler/stage.h"
#include "util/error.h"
#include "util/tess_mode.h"

namespace tepui {

enum class BaseType : uint8_t { Float, Int, Uint, Bool };

// A scalar, vector or matrix in a block, or an array of them. Structs are flattened into names like "light[1].color".
struct Uniform {
    std::string name;
    BaseType type = BaseType::Float; // a Bool is a 32-bit word, true when not zero
    uint8_t rows = 1;
    uint8_t columns = 1;
    bool row_major = false;
    uint32_t offset = 0; // in bytes, like the strides
    uint32_t array_size = 0; // 0 if it is no array
    uint32_t array_stride = 0;
    uint32_t matrix_stride = 0;
    std::vector<uint32_t> initial; // the initialiser's words, tightly packed in column order; empty for none
    uint8_t bit_size = 32; // of a component; in `initial`, one of 64 bits has two words and any other one

    void fields(auto& archive) {
        archive(name, type, rows, columns, row_major, offset, array_size, array_stride, matrix_stride, initial,
                bit_size);
    }
};

enum class ResourceKind : uint8_t {
    UniformBuffer,
    StorageBuffer,
    AtomicCounterBuffer, // accessed like a storage buffer
    SampledImage, // a texture and its sampler
    Texture,
    Sampler,
    StorageImage,
    InputAttachment,
};

enum class ImageDim : uint8_t { D1, D2, D3, Cube, Rect, Buffer };

// One binding: a buffer, image or sampler, or an array of them. Instructions name it by its row in the interface.
struct Resource {
    std::string name; // for a block, its type's name
    ResourceKind kind = ResourceKind::UniformBuffer;
    uint32_t set = 0;
    uint32_t binding = 0;
    bool has_binding = true; // OpenGL shaders may leave it to the application
    uint32_t array_size = 1; // descriptors; instructions choose one with their index source

    uint32_t size = 0; // buffers: bytes, without a final unsized array
    std::vector<Uniform> members; // buffers of OpenGL programs

    ImageDim dim = ImageDim::D2;
    bool arrayed = false;
    bool shadow = false;
    bool multisampled = false;
    BaseType texel_type = BaseType::Float;
    uint32_t format = 0; // storage images: SPIR-V's Image Format, 0 if unknown

    // Components of a coordinate: the axes, then the layer.
    unsigned axes() const { return std::array{1, 2, 3, 3, 2, 1}[unsigned(dim)]; }
    unsigned coordinates() const { return axes() + (arrayed ? 1 : 0); }

    void fields(auto& archive) {
        archive(name, kind, set, binding, has_binding, array_size, size, members, dim, arrayed, shadow, multisampled,
                texel_type, format);
    }
};

// A location holds four 32-bit components. Those below `first_builtin` are attributes, varyings or colour targets.
namespace location {
inline constexpr uint32_t first_patch = 96; // in the tessellation stages, those from here on belong to the whole patch
inline constexpr uint32_t first_builtin = 128;
inline constexpr uint32_t position = 128;
inline constexpr uint32_t point_size = 129;
inline constexpr uint32_t clip_distance = 130; // and 131
inline constexpr uint32_t cull_distance = 132; // and 133
inline constexpr uint32_t layer = 134;
inline constexpr uint32_t viewport_index = 135;
inline constexpr uint32_t primitive_id = 136; // a geometry shader's output, a fragment shader's flat input
inline constexpr uint32_t clip_vertex = 137;
inline constexpr uint32_t depth = 138;
inline constexpr uint32_t sample_mask = 139;
inline constexpr uint32_t stencil = 140;
inline constexpr uint32_t tess_level_outer = 141; // four floats of the patch
inline constexpr uint32_t tess_level_inner = 142; // two
inline constexpr uint32_t shading_rate = 143; // of the primitive, in SPIR-V's encoding
inline constexpr uint32_t count = 144;
} // namespace location

// How a fragment shader's input varies over the primitive, and where in the pixel it is evaluated. PerVertex is not
// interpolated: the shader reads each vertex's value with load_vertex_input.
enum class Interpolation : uint8_t { Smooth, Flat, NoPerspective, PerVertex };
enum class SamplePoint : uint8_t { Center, Centroid, Sample };

// Consecutive components of one location. Arrays, matrices and blocks have a row for each location that they cover.
// A 64-bit number takes two components, the low word first, so a vector of three or four of them takes two rows.
struct Varying {
    std::string name;
    uint32_t location = 0;
    uint8_t component = 0;
    uint8_t components = 4;
    BaseType type = BaseType::Float;
    Interpolation interpolation = Interpolation::Smooth;
    SamplePoint sample_point = SamplePoint::Center;
    bool relaxed_precision = false;
    bool has_location = true; // false if the reader chose it; OpenGL stages are then matched by name
    uint32_t element = 0; // which of its variable's array elements and matrix columns this is
    uint8_t bit_size = 32; // 64 if the components are halves of numbers; smaller types are widened to 32
    bool upper_half = false; // the second row of a 64-bit vector
    uint8_t location_shift = 0; // see attribute()
    bool per_patch = false;
    uint8_t stream = 0; // of a geometry shader's output

    // The number by which the API knows a vertex input. Both rows of a 64-bit vector have that of the first, and OpenGL
    // does not count the second in the numbers of later attributes either.
    uint32_t attribute() const { return location - location_shift; }

    void fields(auto& archive) {
        archive(name, location, component, components, type, interpolation, sample_point, relaxed_precision,
                has_location, element, bit_size, upper_half, location_shift, per_patch, stream);
    }
};

enum class Primitive : uint8_t { Points, Lines, LinesAdjacency, Triangles, TrianglesAdjacency };

constexpr unsigned vertex_count(Primitive primitive) {
    return std::array{1, 2, 4, 3, 6}[unsigned(primitive)];
}

struct GeometryInfo {
    Primitive input = Primitive::Points;
    Primitive output = Primitive::Points; // lines and triangles are strips
    uint32_t max_vertices = 0;
    uint32_t invocations = 1;
    uint8_t streams = 1; // mask of those that it emits to; only stream 0 is rasterised

    void fields(auto& archive) { archive(input, output, max_vertices, invocations, streams); }
};

// Either tessellation stage may state any part of this. Linking gives both stages the whole.
struct TessellationInfo {
    TessMode mode;
    uint32_t input_vertices = 0; // of the patches that are drawn
    uint32_t output_vertices = 0; // the control shader's invocations; 0 while no stage has stated it
    // Which parts of the mode have been stated. These are not stored.
    bool has_domain = false;
    bool has_spacing = false;
    bool has_order = false;

    void fields(auto& archive) { archive(mode, input_vertices, output_vertices); }
};

inline constexpr uint32_t max_patch_vertices = 32;
inline constexpr unsigned max_streams = 4;
inline constexpr unsigned max_feedback_buffers = 4;

// Consecutive components of one output location, and where transform feedback writes them in each vertex's record.
struct FeedbackOutput {
    std::string name;
    uint32_t location = 0;
    uint8_t component = 0;
    uint8_t components = 4;
    uint8_t buffer = 0;
    uint8_t stream = 0; // the same for all outputs of a buffer
    uint32_t offset = 0; // in bytes, a multiple of 4

    void fields(auto& archive) { archive(name, location, component, components, buffer, stream, offset); }
};

// Transform feedback. After linking only the last stage before the rasteriser has any.
struct FeedbackInfo {
    std::vector<FeedbackOutput> outputs;
    std::array<uint32_t, max_feedback_buffers> strides{}; // in bytes; 0 for a buffer that is not used

    void fields(auto& archive) { archive(outputs, strides); }
};

// What a fragment shader promises about the depth that it writes, compared with the rasteriser's.
enum class DepthLayout : uint8_t { Any, Greater, Less, Unchanged };
// Which invocations exclude one another between begin_interlock and end_interlock.
enum class Interlock : uint8_t { None, Pixel, Sample };

struct FragmentInfo {
    bool origin_upper_left = true;
    bool pixel_center_integer = false;
    bool early_fragment_tests = false;
    // Worked out from the final nir. A driver may shade fewer pixels where these are false.
    bool has_side_effects = true;
    bool depends_on_position = true; // two pixels of a primitive can differ although their varyings are alike
    bool per_sample = false; // it must run once for each covered sample; only with VariantKey::multisampled
    bool post_depth_coverage = false; // load_sample_mask_in has only the samples that passed the early tests
    bool early_and_late_tests = false; // tests may also run early, in spite of side effects
    DepthLayout depth_layout = DepthLayout::Any;
    bool dual_source = false; // colour location 1 is the second source for blending target 0
    uint8_t fetched_targets = 0; // mask of the colour targets that it reads with load_output
    Interlock interlock = Interlock::None;

    void fields(auto& archive) {
        archive(origin_upper_left, pixel_center_integer, early_fragment_tests, has_side_effects, depends_on_position,
                per_sample, post_depth_coverage, early_and_late_tests, depth_layout, dual_source, fetched_targets,
                interlock);
    }
};

// What the shader demands of float arithmetic. Each is a mask of bit sizes, such as 16 | 64. For a size that is in
// neither of the first two, the chip may do with denormals as it likes.
struct FloatControls {
    uint8_t keeps_denormals = 0;
    uint8_t flushes_denormals = 0;
    uint8_t rounds_to_zero = 0;

    void fields(auto& archive) { archive(keeps_denormals, flushes_denormals, rounds_to_zero); }
};

// What load_pipeline_state asks for. It follows from the key or from another stage, so no back end sees it.
enum class PipelineState : uint8_t { PatchVertices, DomainIsTriangles, ViewIndex };

// With VariantKey::view_mask, the driver draws once for each view and puts its number in the Uniform of this name.
inline constexpr const char* view_index_uniform = "gl_ViewIndex";

// An output of an OpenGL shader by its full name, such as "Block[1].light.color[2]".
struct OutputName {
    std::string name;
    uint32_t location = 0;
    uint8_t component = 0;
    uint8_t components = 4;
    uint8_t stream = 0;
};

// Where a shader's meaning depends on draw state. The reader notes it, and link::settle_key_uses() acts on it.
struct KeyUses {
    std::vector<uint32_t> shade_model_inputs; // rows of Interface::inputs that are flat if the shade model is
    bool mask_needs_multisampling = false; // OpenGL, unlike Vulkan, ignores the sample mask if a pixel has one sample
    bool shades_samples = false; // it has a `sample` input, or reads the sample's number or position
    std::vector<OutputName> output_names; // for VariantKey::feedback_varyings
};

// One stage's side of the contract with the driver and with its neighbours.
struct Interface {
    Stage stage = Stage::Compute;
    std::array<uint32_t, 3> workgroup_size{1, 1, 1};
    uint32_t shared_bytes = 0;
    GeometryInfo geometry;
    FragmentInfo fragment;

    // The default block, which load_uniform reads: Vulkan's push constants, or OpenGL's loose uniforms.
    uint32_t uniform_bytes = 0;
    std::vector<Uniform> uniforms;
    std::vector<Resource> resources;
    std::vector<Varying> inputs;
    std::vector<Varying> outputs;
    // Read-only tables, which load_constant reads.
    std::vector<uint32_t> constant_data;
    // The source is GLSL 1.20 or older, or GLSL ES 1.00, which lets a chip hold its integers in floats.
    bool narrow_integers = false;
    TessellationInfo tessellation;
    FeedbackInfo feedback;
    FloatControls float_controls;
    KeyUses key_uses; // not stored

    uint32_t workgroup_invocations() const { return workgroup_size[0] * workgroup_size[1] * workgroup_size[2]; }

    void fields(auto& archive) {
        archive(stage, workgroup_size, shared_bytes, geometry, fragment, uniform_bytes, uniforms, resources, inputs,
                outputs, constant_data, narrow_integers, tessellation, feedback, float_controls);
    }
};

} // namespace tepui
