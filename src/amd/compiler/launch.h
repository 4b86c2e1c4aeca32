// What a driver needs to launch an RDNA shader that follows tepui's own binding ABI (abi/). docs/amd.md describes the
// conventions. It is stored with compiled shaders, so members and enumerators are only ever appended (see
// util/archive.h).
#pragma once

#include <array>
#include <vector>

#include "amd/isa/generation.h"
#include "compiler/stage.h"

namespace tepui::rdna {

// One entry of the table of words that s[0:1] points to.
struct TableEntry {
    enum class Kind : uint8_t {
        ScratchAddress, // 2 words, always first
        Uniforms, // a copy of the stage's default block
        UniformsBuffer, // a buffer descriptor for that block, where it is indexed at run time
        ConstantsBuffer, // the same for Interface::constant_data
        Buffers, // for each element of resource `row`: 4 words
        Images, // 8 words; a texel buffer fills the first 4
        Samplers, // 4 words
        VertexBuffer, // the descriptor of the attribute at location `row`, indexed by vertex or instance
        Workgroups, // their number in x, y and z
        DrawParameters, // base vertex, base instance, draw, the vertices of a captured primitive
        // The rest are buffer descriptors, except ColorTarget.
        OffchipRing, // from the control to the evaluation shader
        FactorRing, // from the control shader to the tessellator
        GeometryRing, // stream `row` of a legacy geometry shader, with a swizzled record for each lane
        CopyRing, // all of that ring, as plain bytes
        FeedbackBuffer, // number `row`
        SamplePositions, // x and y of each sample, from 0 to 1
        ColorTarget, // number `row`, as an image with layers
        AttributeRing, // from the last stage before the rasteriser to the pixel waves
    };

    Kind kind = Kind::ScratchAddress;
    Stage stage = Stage::Compute;
    uint32_t row = 0;
    uint32_t first_word = 0;

    void fields(auto& archive) { archive(kind, stage, row, first_word); }
};

// What a fragment shader's attribute holds.
struct Attribute {
    enum class Kind : uint8_t { Smooth, Flat, PointCoord, PrimitiveId, PerVertex };

    Kind kind = Kind::Smooth;
    uint32_t parameter = 0; // the export of the stage before, except for PointCoord

    bool operator==(const Attribute&) const = default;
    void fields(auto& archive) { archive(kind, parameter); }
};

// Where a program before the rasteriser runs.
enum class HardwareStage : uint8_t {
    Primitive, // NGG: a vertex or evaluation shader, alone or with a geometry shader
    Hull, // a vertex and a control shader
    // On RDNA2, transform feedback and streams need these two.
    LegacyGeometry, // a vertex or evaluation shader with a geometry shader
    LegacyVertex, // a vertex or evaluation shader alone, or the copy shader that follows a legacy geometry shader
};

// A primitive shader counts each stream's primitives in streamout's general counters, from this one on.
constexpr unsigned first_stream_counter = 4;

enum DepthOutput : uint8_t { WritesDepth = 1, WritesStencil = 2, WritesSampleMask = 4 };

struct ShaderLaunch {
    static constexpr uint32_t unused_sgpr = ~0U;
    // Scalar loads may read this far past the last entry.
    static constexpr uint32_t table_padding_words = 16;

    Generation generation = Generation::Rdna2;
    uint32_t wave_size = 64;
    uint32_t vgprs = 0; // as allocated
    uint32_t lds_bytes = 0;
    uint32_t scratch_bytes_per_wave = 0;
    uint8_t float_mode = 0xc0; // the bits of a FloatMode
    std::vector<TableEntry> table;
    uint32_t table_words = 0;
    // For each user SGPR after the table's address, the word of the table that it starts with.
    std::vector<uint32_t> user_words;

    // Compute shaders.
    std::array<bool, 3> has_workgroup_id{};
    bool has_group_info = false;
    uint32_t local_id_components = 1;

    // Programs before the rasteriser. A fragment shader has the hardware stage of the one before it.
    HardwareStage hardware_stage = HardwareStage::Primitive;
    uint32_t max_vertices = 0; // that a subgroup may take in
    uint32_t max_primitives = 0; // the same, counting each invocation: 1, or a multiple of the invocations
    uint32_t amplification = 1;
    bool has_misc_export = false;
    uint32_t distance_exports = 0;
    uint32_t parameters = 0; // of each vertex; a fragment shader has those of the stage before
    uint32_t misc_outputs = 0; // a mask of MiscOutput
    bool exports_primitive_id =
        false; // as one more parameter: of each primitive, or in the legacy stage, of each vertex
    bool first_vertex_provokes = false; // of the triangles that a geometry shader emits
    uint32_t instance_attributes = 0; // a mask of the locations that are indexed by instance
    uint32_t patches = 0; // that a hull shader's group takes
    uint32_t offchip_bytes = 0; // that such a group writes
    bool evaluates = false; // the program starts with an evaluation shader
    uint8_t streamout_buffers = 0; // a mask
    uint8_t counted_streams = 0; // a mask of those whose primitives a primitive shader counts and captures itself
    std::array<uint32_t, 4> stream_words{}; // that a legacy geometry shader stores for a vertex of each stream

    // Fragment shaders.
    uint32_t pixel_inputs = 0; // a mask of PixelInput
    std::vector<Attribute> attributes;
    uint32_t color_targets = 0xff; // a mask; the Nth colour export is for its Nth target
    uint8_t packed_colors = 0; // a mask of the colour exports that have 16-bit floats
    bool per_sample = false;
    uint8_t depth_outputs = 0; // a mask of DepthOutput
    bool has_collision_sgpr = false, has_provoking_sgpr = false;
    bool inner_coverage = false; // PixelInput::SampleCoverage only says whether the whole pixel is covered

    bool is_per_instance(uint32_t location) const {
        return location < 32 && (instance_attributes >> location & 1) != 0;
    }

    void fields(auto& archive) {
        archive(wave_size, vgprs, lds_bytes, scratch_bytes_per_wave, table, table_words, user_words, has_workgroup_id,
                has_group_info, local_id_components, max_vertices, max_primitives, amplification, has_misc_export,
                distance_exports, parameters, pixel_inputs, attributes, misc_outputs, exports_primitive_id,
                first_vertex_provokes, instance_attributes, color_targets, per_sample, float_mode, hardware_stage,
                patches, offchip_bytes, evaluates, streamout_buffers, stream_words, depth_outputs, has_collision_sgpr,
                has_provoking_sgpr, inner_coverage, generation, counted_streams, packed_colors);
    }
};

} // namespace tepui::rdna
