// Transform feedback, which the VPC does: it copies words of each primitive's vertices to up to four buffers.
#pragma once

#include <span>

#include "freedreno/device/gpu.h"
#include "runtime/primitive.h"

namespace tepui::adreno {

inline constexpr unsigned vertex_streams = 4;

// Appends the primitives to the stream's buffers, if the stream is enabled, and advances VPC_SO_BUFFER_OFFSET and the
// stream's counts. A primitive that does not fit in one of the buffers is written to none.
void stream_out(Gpu& gpu, unsigned stream, const runtime::ShadedVertices& vertices,
                std::span<const runtime::Primitive> primitives);

} // namespace tepui::adreno
