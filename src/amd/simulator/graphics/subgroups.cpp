// docs/amd.md lists the registers that a subgroup's waves start with.
#include "amd/simulator/graphics/subgroups.h"

namespace tepui::rdna {

void form_subgroups(const SubgroupLimits& limits, std::span<const VertexInput> vertices,
                    std::span<const runtime::Primitive> primitives, const std::function<void(Subgroup&)>& run) {
    // For each vertex, the last subgroup that listed it, and where.
    struct Listing {
        uint32_t subgroup = 0;
        uint16_t index = 0;
    };
    std::vector<Listing> listings(vertices.size());
    uint32_t number = 1;
    Subgroup subgroup;
    const auto flush = [&] {
        if (!subgroup.primitives.empty())
            run(subgroup);
        subgroup.vertices.clear();
        subgroup.primitives.clear();
        ++number;
    };
    for (const runtime::Primitive& primitive : primitives) {
        const auto is_private = [&](unsigned i) {
            return !limits.shares_provoking_vertices && i == primitive.provoking;
        };
        const auto is_new = [&](unsigned i) {
            return is_private(i) || listings[primitive.vertices[i]].subgroup != number;
        };
        for (uint32_t invocation = 0; invocation < limits.invocations; ++invocation) {
            size_t needed = subgroup.vertices.size();
            for (unsigned i = 0; i < primitive.count; ++i)
                needed += is_new(i) ? 1 : 0;
            if (subgroup.primitives.size() >= limits.primitives || (needed > limits.vertices && invocation == 0))
                flush();
            Subgroup::Input input{.primitive_id = primitive.id, .invocation = invocation};
            for (unsigned i = 0; i < primitive.count; ++i) {
                Listing own;
                Listing& listing = is_private(i) ? own : listings[primitive.vertices[i]];
                if (listing.subgroup != number) {
                    listing = {number, uint16_t(subgroup.vertices.size())};
                    subgroup.vertices.push_back(vertices[primitive.vertices[i]]);
                }
                input.vertices[i] = listing.index;
            }
            subgroup.primitives.push_back(input);
        }
    }
    flush();
}

// EXEC stays undefined: the shader must set it from the counts in s3.
std::span<Wave> SubgroupLauncher::start_subgroup(const Subgroup& subgroup, uint32_t threads, SubgroupVgprs vgprs,
                                                 bool passthrough) {
    if (threads > 256)
        fail(ErrorKind::Fault, "a subgroup has at most 256 threads");
    const std::span<Wave> waves = start_waves(threads);
    for (Wave& wave : waves) {
        const uint32_t vertices = share_of(wave, subgroup.vertices.size()), index = wave.index();
        const uint32_t inputs = share_of(wave, subgroup.primitives.size()), first = index * wave.size();
        load_merged_sgprs(wave);
        wave.set_sgpr(sgpr(3), vertices | inputs << 8 | index << 16 | index << 24 | waves.size() << 28);
        wave.set_sgpr(sgpr(4), subgroup.offchip_offset);
        const auto load = [&](unsigned vgpr, auto value) {
            if (vgpr < vgprs.primitive)
                load_vgpr(wave, vgpr, inputs, [&](unsigned lane) { return value(subgroup.primitives[first + lane]); });
        };
        using Input = Subgroup::Input;
        const auto pair = [](const Input& input, unsigned i) {
            return input.vertices[i] | input.vertices[i + 1] << 16;
        };
        load(0, [&](const Input& input) {
            return passthrough ? input.vertices[0] | input.vertices[1] << 10 | input.vertices[2] << 20 : pair(input, 0);
        });
        load(1, [&](const Input& input) { return pair(input, 2); });
        load(2, [](const Input& input) { return input.primitive_id; });
        load(3, [](const Input& input) { return input.invocation | 0x700; }); // with the edge flags
        load(4, [&](const Input& input) { return pair(input, 4); });
        load_vertices(wave, 5, vgprs.vertex, subgroup.vertices);
    }
    return waves;
}

} // namespace tepui::rdna
