// As in a subgroup, EXEC stays undefined, and s3 counts the lanes of each half.
#include "amd/simulator/graphics/hull.h"

namespace tepui::rdna {

TessLevels read_factors(runtime::Memory& memory, uint64_t address, TessDomain domain, uint32_t patch) {
    const size_t outer = outer_level_count(domain), inner = inner_level_count(domain);
    address += uint64_t{4} * patch * factor_words(domain);
    TessLevels levels;
    memory.read(address, levels.outer.data(), 4 * outer);
    if (inner != 0)
        memory.read(address + 4 * outer, levels.inner.data(), 4 * inner);
    else
        std::swap(levels.outer[0], levels.outer[1]); // an isoline's segments come first, as in Direct3D
    return levels;
}

void HullLauncher::run(const PatchGroup& group) {
    const size_t outputs = group.patches.size() * group.output_points;
    const size_t threads = std::max(group.vertices.size(), outputs);
    if (threads > 256)
        fail(ErrorKind::Fault, "a group of patches has at most 256 input and 256 output control points");
    const std::span<Wave> waves = start_waves(threads);
    for (Wave& wave : waves) {
        const uint32_t lanes = share_of(wave, outputs), first = wave.index() * wave.size();
        load_merged_sgprs(wave);
        wave.set_sgpr(sgpr(2), group.offchip_offset);
        wave.set_sgpr(sgpr(3), share_of(wave, group.vertices.size()) | lanes << 8);
        wave.set_sgpr(sgpr(4), group.factor_offset);
        const auto patch = [&](unsigned lane) { return (first + lane) / group.output_points; };
        load_vgpr(wave, 0, lanes, [&](unsigned lane) { return group.patches[patch(lane)].id; });
        load_vgpr(wave, 1, lanes,
                  [&](unsigned lane) { return patch(lane) | (first + lane) % group.output_points << 8; });
        load_vertices(wave, 2, group.vertex_vgprs, group.vertices);
    }
    run_workgroup(waves);
}

} // namespace tepui::rdna
