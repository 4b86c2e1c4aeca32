// The VFD: it loads a vertex shader's input registers with attributes, and with the vertex and instance numbers.
#pragma once

#include <vector>

#include "freedreno/device/fields.h"
#include "freedreno/simulator/wave.h"
#include "runtime/draw/assembly.h"
#include "runtime/format.h"

namespace tepui::adreno {

// For each lane of a wave. Indices include VFD_INDEX_OFFSET, and instances count from 0.
using WaveVertices = std::array<runtime::InputVertex, single_wave_lanes>;

class VertexFetch {
public:
    VertexFetch(const Words& registers, runtime::Memory& memory);

    void load(Wave& wave, const WaveVertices& vertices, LaneMask lanes) const;

private:
    struct Attribute {
        uint64_t address = 0; // of the first element
        uint32_t stride = 0;
        uint32_t bytes_left = 0; // in the buffer, from the first element on
        std::optional<uint32_t> instances_per_element; // 0 keeps all instances on the first
        runtime::Format format;
        bool is_fixed_point = false;
        uint32_t first_register = 0, write_mask = 0;
    };

    Attribute decode_attribute(unsigned index) const;
    runtime::Texel fetch(const Attribute& attribute, runtime::InputVertex vertex) const;

    const Words& registers_;
    runtime::Memory& memory_;
    uint32_t first_instance_;
    std::vector<Attribute> attributes_;
};

} // namespace tepui::adreno
