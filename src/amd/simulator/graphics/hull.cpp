// As in a subgroup, EXEC stays undefined, and s3 counts the lanes of each half.
#include "amd/simulator/graphics/hull.h"

namespace tepui::rdna {

TessLevels HullLauncher::levels(uint64_t address, TessDomain domain, uint32_t patch) const {
    runtime::Memory& memory = environment_.memory;
    const size_t outer = outer_level_count(domain), inner = inner_level_count(domain);
    address += uint64_t{4} * patch * factor_words(domain);
    TessLevels levels;
    if (common_level_) {
        levels.outer.fill(*common_level_);
        levels.inner.fill(*common_level_);
        return levels;
    }
    memory.read(address, levels.outer.data(), 4 * outer);
    if (inner != 0)
        memory.read(address + 4 * outer, levels.inner.data(), 4 * inner);
    else
        std::swap(levels.outer[0], levels.outer[1]); // an isoline's segments come first, as in Direct3D
    return levels;
}

void HullLauncher::message(const Wave& wave, uint32_t message) {
    if (message != message_hs_tessfactor || traits().has_legacy_stages || common_level_)
        fail(ErrorKind::Fault, "a hull shader can send only RDNA3's HS_TESSFACTOR, and once for its group");
    common_level_ = float(wave.read_defined(m0, 1, {}, "m0") & 1);
}

void HullLauncher::run(const PatchGroup& group) {
    common_level_.reset();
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
        // RDNA3 gives the wave's number, from which the shader works out a vertex's place in the group.
        if (wave.generation() >= Generation::Rdna3) {
            wave.set_sgpr(sgpr(5), wave.index());
            if (group.vertex_vgprs > 1)
                load_vgpr(wave, 3, share_of(wave, group.vertices.size()), [](unsigned) { return 0; });
        }
    }
    run_workgroup(waves);
}

} // namespace tepui::rdna
