// Positions go to the fields of a runtime::Vertex, and parameters to its varyings, which stand for the parameter cache.
#include "amd/simulator/graphics/vertex_exports.h"

namespace tepui::rdna {

void check_geometry_export(const Wave& wave, const Instr& instr, bool has_room, bool is_last) {
    if (!has_room || instr.compr)
        fail(ErrorKind::Fault, "no room has been allocated for this export");
    if ((instr.done != 0) != is_last)
        fail(ErrorKind::Fault, "`done` belongs on the primitive and on the last position");
    if (wave.active() == 0)
        fail(ErrorKind::Fault, "an export with no active lane can hang the chip");
}

void VertexLauncher::load_vertices(Wave& wave, unsigned first_vgpr, unsigned components,
                                   std::span<const VertexInput> vertices) {
    const uint32_t first = wave.index() * wave.size(), lanes = share_of(wave, vertices.size());
    for (unsigned i = 0; i < components; ++i)
        load_vgpr(wave, first_vgpr + i, lanes, [&](unsigned lane) { return vertices[first + lane][i]; });
}

void VertexLauncher::load_merged_sgprs(Wave& wave) const {
    if (user_sgprs.size() < 2)
        fail(ErrorKind::Fault, "a merged stage has an address in s[0:1]");
    wave.set_sgpr(sgpr(0), user_sgprs[0].value_or(0));
    wave.set_sgpr(sgpr(1), user_sgprs[1].value_or(0));
    load_scratch_offset(wave, sgpr(5));
    load_user_sgprs(wave, sgpr(8), 2);
}

void VertexLauncher::begin_exports(const VertexLayout& layout, runtime::ShadedVertices& vertices, uint32_t count) {
    layout_ = layout;
    vertices_ = &vertices;
    first_vertex_ = vertices.size();
    exported_vertices_ = count;
    positioned_ = 0;
    positioned_lanes_ = {};
    vertices.resize(first_vertex_ + count);
}

bool VertexLauncher::is_vertex_export(unsigned target) const {
    return (target >= Pos0 && target <= layout_.last_position()) ||
           (target >= Param0 && target < Param0 + layout_.parameters);
}

void VertexLauncher::store_vertices(const Wave& wave, const Instr& instr, const ExportChannels& channels,
                                    LaneMask lanes) {
    if (instr.target == Pos0 + 1 &&
        (((layout_.misc_outputs & MiscPointSize) != 0 && channels[0] == nullptr) ||
         ((layout_.misc_outputs & (MiscLayer | MiscViewport)) != 0 && channels[2] == nullptr)))
        fail(ErrorKind::Fault, "the export lacks the point size, layer or viewport that the rasteriser reads");
    if (const LaneMask past = lanes & ~low_mask(share_of(wave, exported_vertices_)); past != 0)
        fail(ErrorKind::Fault, "thread {} is past the room that was allocated for vertices",
             wave.index() * wave.size() + std::countr_zero(past));
    if (instr.done) {
        positioned_ += std::popcount(lanes & ~positioned_lanes_[wave.index()]);
        positioned_lanes_[wave.index()] |= lanes;
    }
    for (unsigned i = 0; i < 4; ++i)
        if (channels[i] != nullptr)
            store_channel(instr.target, i, first_vertex_ + wave.index() * wave.size(), *channels[i], lanes);
}

void VertexLauncher::store_channel(unsigned target, unsigned channel, uint32_t first, const Lanes& values,
                                   LaneMask lanes) {
    runtime::ShadedVertices& vertices = *vertices_;
    const auto each = [&](auto store) { for_each_bit(lanes, [&](unsigned i) { store(first + i, values[i]); }); };
    const unsigned first_distances = Pos0 + 1 + unsigned{layout_.misc_outputs != 0};
    if (target >= Param0) {
        each([&](uint32_t v, uint32_t bits) { vertices.varyings(v)[4 * (target - Param0) + channel] = bits; });
    } else if (target == Pos0) {
        each([&](uint32_t v, uint32_t bits) { vertices[v].position[channel] = as_float(bits); });
    } else if (target >= first_distances) {
        const unsigned index = layout_.first_distance + 4 * (target - first_distances) + channel;
        each([&](uint32_t v, uint32_t bits) { vertices[v].distances[index] = as_float(bits); });
    } else if (channel == 0) {
        each([&](uint32_t v, uint32_t bits) { vertices[v].point_size = as_float(bits); });
    } else if (channel == 2) {
        each([&](uint32_t v, uint32_t bits) {
            vertices[v].layer = (layout_.misc_outputs & MiscLayer) != 0 ? get_field(bits, 0, 13) : 0;
            vertices[v].viewport = (layout_.misc_outputs & MiscViewport) != 0 ? get_field(bits, 16, 4) : 0;
        });
    }
}

} // namespace tepui::rdna
