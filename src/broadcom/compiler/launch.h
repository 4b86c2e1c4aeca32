// What a driver must know to launch a compiled V3D shader. Plain data, stored through util/archive.h, so members and
// enumerators are only ever appended. docs/v3d.md gives the conventions behind it, and <tepui/launch.h> gives
// C programs the numbers of the enumerators.
#pragma once

#include <compare>
#include <cstdint>
#include <vector>

namespace tepui::v3d {

// How the driver makes one word of the uniform stream from a Uniform's `resource` and `data`.
enum class UniformKind : uint8_t {
    Constant, // data
    BufferWord, // the word at byte `data` of the push constants or the default uniform block
    BufferAddress, // the resource's address + data
    BufferSize, // the resource's size in bytes
    TextureState, // the address of the resource's texture or image state (16-byte aligned) | data
    SamplerState, // the address of the resource's sampler state (8-byte aligned) | data | 2 if it is unnormalised
    TextureSize, // level 0's width, height, depth or array length (in cubes, for a cube array), for data 0 to 3
    TextureLevels,
    TextureSamples,
    ViewportScale, // float; data 0 and 1: half the width and height, in subpixels; data 2: the depth scale
    ViewportDepthOffset, // float
    WorkgroupCount, // along axis `data`
    SharedAddress, // of workgroup slot 0
    SpillAddress, // of thread 0's scratch memory, + data
    FramebufferLayers,
    DrawParameter, // the base vertex, base instance or draw ID, for data 0 to 2
    TextureWrapModes, // 3.3: data | the sampler's wrap modes in bits 10-18
    TextureInverseSize, // 3.3: float; 1 / width or 1 / height, for data 0 and 1
    ConstantDataAddress, // of Interface::constant_data, + data
    DefaultBlockAddress, // of the push constants or the default uniform block, + data
    // Of an image that declares none. Data 0 to 3: the bits of that field, from the lowest up; 4: the TexelEncoding;
    // 5: 1 if the lowest field is blue and the third red, or else 0.
    TexelFormat,
    HalfTextureState, // 3.3: as TextureState, for a state that returns pairs of 16-bit floats
    AllSamples, // a bit for each sample of a pixel: 1 or 15
    WorkgroupBase, // the id of the dispatch's first workgroup, along axis `data`
    TextureIsWide, // 3.3: 1 if 16-bit floats cannot hold the texture's channels, or else 0
    TextureBaseLevel, // 3.3: as a float for data 0, and as an integer for data 1
    Count, // not a kind
};

enum class TexelEncoding : uint8_t { Float, Unorm, Snorm, Int, Uint };

struct Uniform {
    UniformKind kind = UniformKind::Constant;
    uint16_t resource = 0; // a row of the stage's Interface
    uint32_t data = 0;
    uint16_t element = 0; // which of the resource's descriptors

    bool operator==(const Uniform&) const = default;
    void fields(auto& archive) { archive(kind, resource, data, element); }
};

// One 32-bit component of an attribute or varying.
struct Slot {
    uint16_t location = 0;
    uint8_t component = 0;

    auto operator<=>(const Slot&) const = default; // NOLINT(modernize-use-nullptr): a false alarm
    void fields(auto& archive) { archive(location, component); }
};

enum class VaryingMode : uint8_t { Perspective, Linear, Flat };

struct Varying {
    Slot slot;
    VaryingMode mode = VaryingMode::Perspective;
    bool centroid = false;

    void fields(auto& archive) { archive(slot, mode, centroid); }
};

// A vertex's VPM rows on entry: the instance ID, base instance and vertex ID where used, in that order, then the
// attributes by rising location, each from its first component on.
struct VertexInputs {
    bool instance_id = false;
    bool base_instance = false;
    bool vertex_id = false;
    std::vector<Slot> attributes;

    void fields(auto& archive) { archive(instance_id, base_instance, vertex_id, attributes); }
};

inline constexpr int16_t no_row = -1;

// The VPM rows of one output vertex. A vertex shader that feeds a geometry shader has only `varyings`, which then
// include the position.
struct VertexOutputs {
    int16_t clip_position = no_row; // x, y, z, w as floats: binning variants only
    int16_t screen_xy = no_row; // signed integers in the device's subpixels, from the viewport's centre
    int16_t screen_z = no_row; // float, followed by 1 / w: rendering variants only
    int16_t point_size = no_row;
    uint16_t first_varying = 0;
    std::vector<Slot> varyings; // as the next stage reads them; when binning, what transform feedback takes

    uint32_t rows() const { return first_varying + uint32_t(varyings.size()); }
    void fields(auto& archive) { archive(clip_position, screen_xy, screen_z, point_size, first_varying, varyings); }
};

// Output row 0 holds the primitive ID on entry and vertex count << 16 | header_rows at the end. Row 1 + i holds vertex
// i's header: bit 0 starts a primitive, bits 8-15 are its rows and bits 16-23 its layer. The vertices follow.
struct GeometryLaunch {
    std::vector<Slot> inputs; // the rows that ldvpmg_in reads; the column is the vertex
    uint32_t header_rows = 0;
    bool reads_primitive_id = true;

    void fields(auto& archive) { archive(inputs, header_rows, reads_primitive_id); }
};

// ldvary yields the primitive ID, then a point's x and y or a line's one coordinate, where flagged; then `varyings`.
struct FragmentLaunch {
    std::vector<Varying> varyings;
    bool implicit_primitive_id = false;
    bool implicit_point_coord = false;
    bool writes_z = false; // the depth test waits for the shader's depth write to the tile buffer
    bool discards = false;
    bool per_sample = false;
    bool implicit_line_coord = false;
    bool allows_early_z = false; // pixels that will fail the depth test need not be shaded
    // It reads the tile buffer before its last switch, so its first switch must wait for the scoreboard.
    bool locks_on_first_switch = false;
    // It applies clip or cull distances after its early tests, so a draw with it must not write depth or stencil.
    bool clips_after_tests = false;

    void fields(auto& archive) {
        archive(varyings, implicit_primitive_id, implicit_point_coord, writes_z, discards, per_sample,
                implicit_line_coord, allows_early_z, locks_on_first_switch, clips_after_tests);
    }
};

struct ComputeLaunch {
    uint8_t local_index_bits = 6; // the top bits of the second payload register; the slot lies between them and bit 16
    uint32_t shared_bytes = 0; // the distance between workgroup slots
    bool uses_barrier = false;
    bool dispatch_base = false; // the shader adds UniformKind::WorkgroupBase to the workgroup's id

    void fields(auto& archive) { archive(local_index_bits, shared_bytes, uses_barrier, dispatch_base); }
};

struct Launch {
    uint8_t threads = 4;
    bool single_segment = false; // the thread starts past its last switch, so its first thrsw ends it
    uint32_t spill_bytes_per_thread = 0; // spills and private arrays of all 16 lanes; tidx selects the thread's part
    std::vector<Uniform> uniforms;
    VertexInputs vertex_inputs; // vertex stage
    VertexOutputs outputs; // vertex and geometry stages
    GeometryLaunch geometry;
    FragmentLaunch fragment;
    ComputeLaunch compute;

    void fields(auto& archive) {
        archive(threads, single_segment, spill_bytes_per_thread, uniforms, vertex_inputs, outputs, geometry, fragment,
                compute);
    }
};

} // namespace tepui::v3d
