// What a shader core asks of the units that understand descriptors. The core takes the operands from its registers,
// sorts the lanes by the descriptors that they name, and makes one request for each. It also narrows the results.
#pragma once

#include "freedreno/simulator/lanes.h"
#include "runtime/memory.h"

namespace tepui::adreno {

// A descriptor of a bindless set, or of the stage's own table for its kind.
struct DescriptorId {
    uint32_t index = 0;
    bool bindless = false;
    uint8_t set = 0;
};

struct BufferRange {
    uint64_t address = 0;
    uint64_t bytes = 0;
};

// Four components of 32 bits in each lane. Lanes that were not asked for may get anything.
using Texels = std::array<Row, 4>;

// The operands of a request are indexed by lane, and null where the instruction has none. Halves have been widened.
// They can be read in all of range_of(lanes), where lanes that were not asked for hold anything.
using LaneWords = const uint32_t*;

// An instruction of category 5 that names a texture. Coordinates and levels are integers for isam, isaml, isamm and
// getsize, and floats otherwise.
struct TextureRequest {
    const Instruction& instruction;
    DescriptorId texture;
    DescriptorId sampler;
    LaneMask lanes = 0;
    // The lanes whose coordinates may be compared for an implicit level of detail: none outside a fragment shader.
    LaneMask quad_lanes = 0;

    std::array<LaneWords, 3> coordinates{};
    LaneWords reference = nullptr;
    LaneWords layer = nullptr;
    LaneWords sample = nullptr;
    LaneWords level = nullptr; // or the bias of samb
    std::array<LaneWords, 3> offsets{};
    std::array<LaneWords, 3> ddx{};
    std::array<LaneWords, 3> ddy{};
};

// resinfo, and the typed forms of ldib, stib and atomic.b. Helper lanes have been taken out of those that write.
struct ImageRequest {
    const Instruction& instruction;
    DescriptorId image;
    LaneMask lanes = 0;

    std::array<LaneWords, 4> coordinates{};
    // The components that stib stores, or an atomic's operand and then the value that it compares with.
    std::array<LaneWords, 4> data{};
    runtime::AtomicOp atomic = runtime::AtomicOp::Add;
};

// One stage's descriptors. Waves on several threads call it at once. A descriptor that is not valid is a fault.
class Resources {
public:
    virtual ~Resources() = default;

    // For ldc.
    virtual BufferRange uniform_buffer(runtime::Memory& memory, DescriptorId id) const = 0;
    // For the untyped forms of ldib, stib and atomic.b, and for isam.v, which finds it among the textures.
    virtual BufferRange storage_buffer(runtime::Memory& memory, DescriptorId id, bool is_texture) const = 0;
    // Says whether the texture holds integers. A prefetch has no type of its own, and needs that to narrow its result.
    virtual bool look_up(runtime::Memory& memory, const TextureRequest& request, Texels& result) const = 0;
    virtual void access_image(runtime::Memory& memory, const ImageRequest& request, Texels& result) const = 0;
};

} // namespace tepui::adreno
