// What a driver must set up to run one compiled Adreno shader. docs/adreno.md explains it.
// It is stored with the code, so members and enumerators are only ever appended (see util/archive.h).
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/interface.h"

namespace tepui::ir3 {

// A row is a position in Interface::resources. The two rows past its end stand for the default block and the constant
// data, which are bound as uniform buffers.
inline constexpr uint32_t default_block_row = 0;
inline constexpr uint32_t constant_data_row = 1;

// Words of a uniform buffer that go to the constant file.
struct ConstUpload {
    uint32_t row = 0;
    uint32_t element = 0;
    uint32_t first_word = 0;
    uint32_t words = 0;
    uint32_t first_const = 0;

    void fields(auto& archive) { archive(row, element, first_word, words, first_const); }
};

enum class ConstKind : uint8_t {
    Immediate,
    NumWorkgroups,
    BaseWorkgroup,
    BaseVertex,
    BaseInstance,
    DrawId,
    TessFactors, // the addresses of the two tessellation buffers, the low word first
    TessParameters,
};

// One word of the constant file: `value` itself, or component `value` of what the driver knows.
struct ConstWord {
    ConstKind kind = ConstKind::Immediate;
    uint32_t value = 0;

    void fields(auto& archive) { archive(kind, value); }
};

// What an input or output register holds. The weights are the barycentric coordinates (i, j) of the pixel.
enum class Semantic : uint8_t {
    Location, // an attribute, a varying, a colour target or a built-in location
    VertexId,
    InstanceId, // only in stored code: with the base instance for Vulkan, and without it for OpenGL
    PrimitiveId,
    GeometryHeader,
    VertexFlags,
    PerspectiveWeights,
    LinearWeights,
    FragCoord,
    FrontFacing,
    SampleId,
    SampleMask,
    LocalId,
    PerspectiveCentroidWeights,
    LinearCentroidWeights,
    PerspectiveSampleWeights,
    LinearSampleWeights,
    InstanceInDraw, // counts from 0, since the drivers leave the instance's bit of VFD_ADD_OFFSET off
    ViewIndex,
    ControlHeader, // like the geometry header, for a tessellation control shader
    PatchInBatch, // the patch's place in the buffers that pass data to the evaluation shader
    TessCoord,
};

// Component i, if `mask` has it, is in register first_register + i.
struct RegisterBinding {
    Semantic semantic = Semantic::Location;
    uint32_t location = 0;
    uint8_t mask = 0;
    uint8_t first_register = 0;
    bool half = false;

    void fields(auto& archive) { archive(semantic, location, mask, first_register, half); }
};

// A lookup that the hardware makes before a fragment shader starts, at the coordinates in two varyings.
struct TexturePrefetch {
    uint32_t varying = 0; // the first of two words
    uint8_t texture = 0;
    uint8_t sampler = 0;
    uint8_t mask = 0;
    uint8_t first_register = 0;
    bool half = false;
    bool bindless = false; // the texture and the sampler are numbered in these sets
    uint8_t texture_set = 0;
    uint8_t sampler_set = 0;

    void fields(auto& archive) {
        archive(varying, texture, sampler, mask, first_register, half, bindless, texture_set, sampler_set);
    }
};

enum DescriptorTable : uint8_t { Textures, Samplers, Images, UniformBuffers };

// Storage buffers count as images.
constexpr DescriptorTable table_of(ResourceKind kind) {
    constexpr DescriptorTable tables[] = {UniformBuffers, Images,   Images, Textures,
                                          Textures,       Samplers, Images, Textures};
    return tables[unsigned(kind) % 8];
}

// The first descriptor of a row of resources, in the table of its kind, and in that of the samplers.
struct ResourceSlots {
    uint32_t descriptor = 0;
    uint32_t sampler = 0;

    void fields(auto& archive) { archive(descriptor, sampler); }
};

inline constexpr uint32_t no_varying = ~0U;

struct ShaderLaunch {
    uint32_t full_registers = 0; // in vec4s, for each lane
    uint32_t const_vec4s = 0;
    uint32_t branch_stack = 0; // entries
    uint32_t private_bytes = 0; // for each lane

    std::vector<ConstUpload> uploads;
    uint32_t first_const_word = 0;
    std::vector<ConstWord> const_words;

    bool bindless = false; // all descriptors are in set 0, and the tables are unused
    std::vector<ResourceSlots> slots; // for each row of resources, the default block and the constant data

    std::vector<RegisterBinding> inputs;
    std::vector<RegisterBinding> outputs;
    std::vector<TexturePrefetch> prefetches;

    // Fragment stage: varying word 4 * location + component, then the words that the rasteriser supplies.
    uint32_t varying_words = 0;
    uint32_t point_coord_varying = no_varying;
    uint32_t primitive_id_varying = no_varying;
    // Stages that share a wave: the local memory that each vertex takes.
    uint32_t vertex_stride = 0;
    bool dispatch_base = false; // whether workgroup ids have ConstKind::BaseWorkgroup added
    uint32_t wave_lanes = 0; // 64 or 128
    // The shader can tell where in a word a storage buffer ends. Each one's range is rounded up to words, and the
    // descriptors of its row are followed by as many that view the exact range as bytes.
    bool byte_ranges = false;
    // Tessellation stages: the bytes that each patch takes in the buffer of parameters.
    uint32_t patch_stride = 0;
    // A fragment shader that reads its colour targets takes target n for the texture with this number plus n, and needs
    // the primitive's layer among its varyings.
    uint32_t first_target_texture = 0;
    uint32_t layer_varying = no_varying;
    bool early_preamble = false; // the preamble must run ahead of the waves
    // Four bits for each colour target: the components that come from the preamble's alias.rt, and from no register.
    uint32_t aliased_components = 0;

    void fields(auto& archive) {
        archive(full_registers, const_vec4s, branch_stack, private_bytes, uploads, first_const_word, const_words,
                bindless, slots, inputs, outputs, prefetches, varying_words, point_coord_varying, primitive_id_varying,
                vertex_stride, dispatch_base, wave_lanes, byte_ranges, patch_stride, first_target_texture,
                layer_varying, early_preamble, aliased_components);
    }
};

} // namespace tepui::ir3
