// What a driver needs to launch an RDNA shader that follows tepui's own binding ABI (abi/). docs/amd.md describes the
// conventions. It is stored with compiled shaders, so members and enumerators are only ever appended (see
// util/archive.h).
#pragma once

#include <array>
#include <vector>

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
        DrawParameters, // base vertex, base instance, draw
    };

    Kind kind = Kind::ScratchAddress;
    Stage stage = Stage::Compute;
    uint32_t row = 0;
    uint32_t first_word = 0;

    void fields(auto& archive) { archive(kind, stage, row, first_word); }
};

// What a fragment shader's attribute holds.
struct Attribute {
    enum class Kind : uint8_t { Smooth, Flat, PointCoord, PrimitiveId };

    Kind kind = Kind::Smooth;
    uint32_t parameter = 0; // the export of the stage before, except for PointCoord

    bool operator==(const Attribute&) const = default;
    void fields(auto& archive) { archive(kind, parameter); }
};

struct ShaderLaunch {
    static constexpr uint32_t unused_sgpr = ~0U;
    // Scalar loads may read this far past the last entry.
    static constexpr uint32_t table_padding_words = 16;

    uint32_t wave_size = 64;
    uint32_t vgprs = 0; // as allocated
    uint32_t lds_bytes = 0;
    uint32_t scratch_bytes_per_wave = 0;
    std::vector<TableEntry> table;
    uint32_t table_words = 0;
    // For each user SGPR after the table's address, the word of the table that it starts with.
    std::vector<uint32_t> user_words;

    // Compute shaders.
    std::array<bool, 3> has_workgroup_id{};
    bool has_group_info = false;
    uint32_t local_id_components = 1;

    // Primitive shaders.
    uint32_t max_vertices = 0; // that a subgroup may take in
    uint32_t max_primitives = 0; // the same, counting each invocation: 1, or a multiple of the invocations
    uint32_t amplification = 1;
    bool has_misc_export = false;
    uint32_t distance_exports = 0;
    uint32_t parameters = 0; // of each vertex; a fragment shader has those of the stage before
    uint32_t misc_outputs = 0; // a mask of MiscOutput
    bool exports_primitive_id = false; // as one more parameter, of each primitive
    bool first_vertex_provokes = false; // of the triangles that a geometry shader emits
    uint32_t instance_attributes = 0; // a mask of the locations that are indexed by instance

    // Fragment shaders.
    uint32_t pixel_inputs = 0; // a mask of PixelInput
    std::vector<Attribute> attributes;
    uint32_t color_targets = 0xff; // a mask; the Nth colour export is for its Nth target
    bool per_sample = false;

    bool is_per_instance(uint32_t location) const {
        return location < 32 && (instance_attributes >> location & 1) != 0;
    }

    void fields(auto& archive) {
        archive(wave_size, vgprs, lds_bytes, scratch_bytes_per_wave, table, table_words, user_words, has_workgroup_id,
                has_group_info, local_id_components, max_vertices, max_primitives, amplification, has_misc_export,
                distance_exports, parameters, pixel_inputs, attributes, misc_outputs, exports_primitive_id,
                first_vertex_provokes, instance_attributes, color_targets, per_sample);
    }
};

} // namespace tepui::rdna
