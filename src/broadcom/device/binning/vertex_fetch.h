// The vertex fetcher, which the hardware calls the VCD: it reads attributes from their arrays, converts them to 32 bits
// and puts them in the VPM.
#pragma once

#include <span>

#include "broadcom/device/binning/draw.h"
#include "broadcom/simulator/vpm.h"

namespace tepui::v3d_device {

// Fills the input rows of a thread that shades up to 16 vertices.
void fetch_vertices(runtime::Memory& memory, const Draw& draw, const ShaderPass& pass,
                    std::span<const InputVertex> vertices, qpu::Vpm& vpm);

} // namespace tepui::v3d_device
