// What the stages before the rasteriser share: the VGPRs that describe a vertex, and the exports that finish it.
#pragma once

#include "amd/simulator/launch.h"
#include "runtime/primitive.h"

namespace tepui::rdna {

// For a vertex shader: the vertex, its place in a hull shader's group, the primitive and the instance. For an
// evaluation shader: u, v, the patch's place in its group, and the patch.
using VertexInput = std::array<uint32_t, 4>;

// What the registers promise that each vertex exports.
struct VertexLayout {
    uint32_t misc_outputs = 0; // a mask of MiscOutput; unless it is empty, they follow the position
    uint32_t distance_exports = 0; // which come next
    uint32_t parameters = 0;
    uint32_t first_distance = 0; // 4 if only the second vector of distances is exported

    unsigned last_position() const { return Pos0 + unsigned{misc_outputs != 0} + distance_exports; }
};

using ExportChannels = std::array<const Lanes*, 4>;

// A launcher whose waves take a vertex in each lane.
class VertexLauncher : public Launcher {
public:
    using Launcher::Launcher;

protected:
    // Gives the wave its share of `vertices`, in `components` VGPRs from `first_vgpr` on.
    static void load_vertices(Wave& wave, unsigned first_vgpr, unsigned components,
                              std::span<const VertexInput> vertices);
    // A merged stage has an address in s[0:1], and its other user SGPRs from s8 on.
    void load_merged_sgprs(Wave& wave) const;

    // Makes room for `count` more vertices, which have four words for each parameter.
    void begin_exports(const VertexLayout& layout, runtime::ShadedVertices& vertices, uint32_t count);
    bool is_vertex_export(unsigned target) const;
    // Takes the given lanes of an export for which is_vertex_export() holds.
    void store_vertices(const Wave& wave, const Instr& instr, const ExportChannels& channels, LaneMask lanes);
    bool has_all_positions() const { return positioned_ == exported_vertices_; }

    uint32_t first_vertex_ = 0, exported_vertices_ = 0;

private:
    void store_channel(unsigned target, unsigned channel, uint32_t first, const Lanes& values, LaneMask lanes);

    VertexLayout layout_;
    runtime::ShadedVertices* vertices_ = nullptr;
    uint32_t positioned_ = 0;
    std::array<LaneMask, 8> positioned_lanes_{}; // of each wave
};

// The rules of every export before the rasteriser.
void check_geometry_export(const Wave& wave, const Instr& instr, bool has_room, bool is_last);

} // namespace tepui::rdna
