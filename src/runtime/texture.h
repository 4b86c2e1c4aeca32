// Textures and storage images, and what a texture unit does with them.
//
// A Texture and a Sampler are plain data, with the fields of a hardware descriptor, so a simulator can decode its own
// descriptors into them or look them up in a table. Texels lie in simulated memory. Unless a Placement says
// otherwise they are packed: layer after layer, each with its whole chain of levels; in a level, slices, rows, texels,
// then samples.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "runtime/compressed.h"
#include "runtime/format.h"
#include "runtime/memory.h"

namespace tepui::runtime {

// A rectangle texture is D2 with an unnormalised sampler. A multisampled one is D2 with several samples.
enum class Dimension : uint8_t { D1, D2, D3, Cube, Buffer };
enum class Swizzle : uint8_t { R, G, B, A, Zero, One };

// A chip's own arrangement of levels, layers and tiles.
class Placement {
public:
    // For each of `count` texels, or blocks of a compressed format: its distance from the texture's address, which may
    // be negative. `slice` is the third coordinate of a 3D texture, and the layer or face of any other. `sample` is
    // null for a filtered lookup.
    virtual void find_offsets(unsigned level, const uint32_t* x, const uint32_t* y, const uint32_t* slice,
                              const uint32_t* sample, uint32_t* offsets, size_t count) const = 0;

protected:
    ~Placement() = default;
};

struct Texture {
    uint64_t address = 0; // of level 0 of the first layer; 0 when nothing is bound, which reads as 0, 0, 0, 1
    Format format;
    Dimension dimension = Dimension::D2;
    bool is_array = false;
    std::array<uint32_t, 3> size{1, 1, 1}; // of level 0; 1 on the axes that the dimension lacks
    uint32_t layers = 1; // a cube has 6, in the order +x, -x, +y, -y, +z, -z; a cube array 6 for each cube
    uint8_t levels = 1; // stored in memory
    uint8_t samples = 1;
    // The levels that shaders see. Every level number that they pass counts from base_level.
    uint8_t base_level = 0;
    uint8_t max_level = 255;
    float min_lod = 0; // a view's own limit, counted from base_level: no level below it is read
    std::array<Swizzle, 4> swizzle{Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A};
    const Placement* placement = nullptr;
    BlockDecoder block_decoder = nullptr; // for BC and ASTC

    // These count levels as stored. All but the first two describe the packed arrangement.
    std::array<uint32_t, 3> level_size(unsigned level) const {
        return {std::max(size[0] >> level, 1U), std::max(size[1] >> level, 1U), std::max(size[2] >> level, 1U)};
    }
    std::array<uint32_t, 3> level_blocks(unsigned level) const;
    uint64_t level_offset(unsigned level) const;
    uint64_t layer_bytes() const { return level_offset(levels); }
    uint64_t total_bytes() const { return layer_bytes() * layers; }
    // In a compressed format, `at` counts blocks.
    uint64_t texel_address(unsigned level, uint32_t layer, const std::array<uint32_t, 3>& at) const;

    // textureQueryLevels().
    uint32_t query_levels() const {
        return address == 0 ? 0 : std::max(std::min<int>(levels - 1, max_level) - base_level + 1, 0);
    }
    // textureSize() and imageSize(): the size on each axis, then the layers or cubes of an array, then zeros.
    Texel query_size(uint32_t level) const;
};

enum class Filter : uint8_t { Nearest, Linear };
enum class MipFilter : uint8_t { None, Nearest, Linear };
// What filtering makes of the texels whose weights are not zero.
enum class Reduction : uint8_t { Average, Min, Max };
enum class Wrap : uint8_t { Repeat, MirroredRepeat, ClampToEdge, ClampToBorder, MirrorClampToEdge };
// In the order of Vulkan and OpenGL: bit 0 passes on less, bit 1 on equal, bit 2 on greater.
enum class Compare : uint8_t { Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always };

// It has no branches, so that a loop over lanes can be vectorised. A NaN passes only NotEqual and Always.
inline bool passes(Compare compare, float value, float stored) {
    const unsigned relation = unsigned(value < stored) | unsigned(value == stored) << 1 | unsigned(value > stored) << 2;
    const auto unequal = unsigned(Compare::NotEqual);
    return ((unsigned(compare) & relation) != 0) | ((relation == 0) & ((unsigned(compare) & unequal) == unequal));
}

struct Sampler {
    Filter mag_filter = Filter::Nearest;
    Filter min_filter = Filter::Nearest;
    MipFilter mip_filter = MipFilter::None;
    std::array<Wrap, 3> wrap{Wrap::Repeat, Wrap::Repeat, Wrap::Repeat};
    Compare compare = Compare::LessEqual; // used by lookups that carry a reference
    bool unnormalized = false; // coordinates count texels
    float lod_bias = 0;
    float min_lod = -1000;
    float max_lod = 1000;
    Texel border{};
    Reduction reduction = Reduction::Average;
    uint8_t max_anisotropy = 1;
    bool seamless_cubes = true; // otherwise each face wraps by itself
    // If not 0, a coordinate is rounded to so many bits of a texel before the nearest texel is chosen. Pixels whose
    // coordinates lie on the border of two texels then agree, whatever their last bit.
    uint8_t subtexel_bits = 0;
};

// Whether a lookup's result depends on its level of detail, and so on the coordinates of the lanes around it.
inline bool depends_on_lod(const Texture& texture, const Sampler& sampler) {
    // Drivers turn mipmaps off by a limit that rounds to the base level.
    const bool stays_in_base =
        sampler.mip_filter == MipFilter::None || texture.query_levels() <= 1 ||
        (sampler.mip_filter == MipFilter::Nearest && std::max(sampler.min_lod, sampler.max_lod) <= 0.5F);
    return !stays_in_base || sampler.min_filter != sampler.mag_filter || sampler.max_anisotropy > 1;
}

// One lane's filtered lookup. Components that the dimension lacks are ignored.
struct Lookup {
    std::array<float, 3> coord{}; // for a cube, a direction
    float layer = 0; // of an array: rounded to nearest even, and clamped
    std::optional<float> lod; // an explicit level; without one, ddx and ddy give it
    float bias = 0;
    std::array<float, 3> ddx{};
    std::array<float, 3> ddy{};
    std::array<int32_t, 3> offset{};
    std::optional<float> reference; // makes it a shadow lookup, whose result is (passed, 0, 0, 1) before the swizzle
};

// For an implicit level: sets ddx and ddy of a quad's lookups from its coordinates. Lane 1 is at x + 1, lane 2 at y
// + 1.
void set_quad_gradients(std::span<Lookup, 4> quad);

// For hardware whose shaders choose the cube face: the lookup of a face, at coordinates s and t from 0 to 1.
std::array<float, 3> cube_direction(unsigned face, float s, float t);

Texel sample(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup);
// textureGather(): one component, after the swizzle, of the four texels that linear filtering of the base level reads.
Texel gather(Memory& memory, const Texture& texture, const Sampler& sampler, const Lookup& lookup, unsigned component);
// textureQueryLod(): the level that would be read, and the level before clamping.
std::array<float, 2> query_lod(const Texture& texture, const Sampler& sampler, const Lookup& lookup);

// One texel, named by integers. For a cube, `layer` counts faces.
struct TexelIndex {
    std::array<int32_t, 3> coord{};
    int32_t layer = 0;
    int32_t level = 0;
    int32_t sample = 0;
};

// Sorts the coordinates of texelFetch() or imageLoad(), whose layer follows the last axis, into an index.
TexelIndex texel_index(const Texture& texture, std::span<const uint32_t> coordinates);

// texelFetch() and imageLoad(), with the swizzle. Out of range, these read zeros and write nothing, as hardware does.
Texel fetch(Memory& memory, const Texture& texture, const TexelIndex& index);
void image_store(Memory& memory, const Texture& texture, const TexelIndex& index, const Texel& texel);
uint32_t image_atomic(Memory& memory, const Texture& texture, const TexelIndex& index, AtomicOp op, uint32_t operand,
                      uint32_t compare = 0);
// For hardware whose shaders pack their texels themselves. Nothing, if the index is out of range.
std::optional<uint64_t> address_to_write(const Texture& texture, const TexelIndex& index);

} // namespace tepui::runtime
