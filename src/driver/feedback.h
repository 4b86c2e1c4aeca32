// Transform feedback: the outputs of each primitive's vertices are appended to buffers, before clipping.
#pragma once

#include <array>
#include <cstdint>

#include "compiler/interface.h"
#include "runtime/memory.h"

namespace tepui::driver {

class Executor;
struct GeometryOutput;

struct FeedbackBuffer {
    uint64_t address = 0; // 0 if nothing is bound
    uint32_t size = 0;
    uint32_t offset = 0; // where the next vertex goes; a draw advances it
};
using FeedbackBuffers = std::array<FeedbackBuffer, max_feedback_buffers>;

// What the primitive queries count, for each stream.
struct PrimitiveCounts {
    std::array<uint64_t, max_streams> generated{}, written{};
};

// The feedback of one draw.
class Feedback {
public:
    // `interface` is that of the last stage before the rasteriser. `buffers` is null if feedback is not active.
    Feedback(const Interface& interface, FeedbackBuffers* buffers);

    bool is_active() const { return buffers_ != nullptr; }
    const FeedbackBuffer& buffer(unsigned index) const { return (*buffers_)[index]; }

    // A mask of the buffers that a stream writes, and how many more of its primitives fit in them all.
    unsigned buffers_of(unsigned stream) const;
    uint32_t capacity(unsigned stream, unsigned corners) const;
    uint32_t stride(unsigned index) const { return interface_.feedback.strides[index]; }

    struct Room {
        uint32_t primitives = 0; // that fit in all buffers of the stream
        std::array<uint32_t, max_feedback_buffers> offsets{}; // in bytes, of the first vertex in each buffer
    };
    // Counts `primitives` of `corners` vertices each, and sets room aside for as many as fit. An executor calls it only
    // if its shaders write the buffers themselves.
    Room reserve(unsigned stream, uint32_t primitives, unsigned corners);
    // Does that for all streams, and copies the words from where the executor says that they lie.
    void capture(runtime::Memory& memory, const Executor& executor, const GeometryOutput& geometry);

    PrimitiveCounts counts;

private:
    const Interface& interface_;
    FeedbackBuffers* buffers_;
};

} // namespace tepui::driver
