// NGG: a primitive shader asks for room, and then exports both the vertices and the primitives of its subgroup.
#pragma once

#include "amd/simulator/graphics/subgroups.h"

namespace tepui::rdna {

struct PrimitiveShaderState {
    bool passthrough = true; // v0 holds the primitive as it is to be exported
    uint32_t amplification = 1; // threads for each input primitive
    VertexLayout layout;
    bool has_primitive_id = false; // as one more parameter, of each primitive
    uint32_t output_vertices = 1; // of a primitive
    bool first_vertex_provokes = false;
    uint32_t max_vertices = 256; // that a subgroup takes in
    SubgroupVgprs vgprs;
    bool has_geometry_shader = false;
};

class PrimitiveLauncher : public SubgroupLauncher {
public:
    using SubgroupLauncher::SubgroupLauncher;
    // Appends what the subgroup exports.
    void run(const PrimitiveShaderState& state, const Subgroup& subgroup, runtime::ShadedVertices& vertices,
             std::vector<runtime::Primitive>& primitives);

    void receive(const Wave& wave, const Instr& instr, const ExportChannels& channels) override;
    void allocate(const Wave& wave, uint32_t vertices, uint32_t primitives) override;

private:
    using PrimitiveWords = std::vector<std::optional<uint32_t>>;

    static void store_primitives(const Wave& wave, const Lanes* values, LaneMask lanes, PrimitiveWords& words);
    void receive_shared_parameter(const Wave& wave, const Instr& instr, const ExportChannels& channels);
    void append_primitives(std::vector<runtime::Primitive>& primitives) const;

    PrimitiveShaderState state_;
    runtime::ShadedVertices* output_ = nullptr;
    bool allocated_ = false;
    PrimitiveWords exported_primitives_, primitive_ids_, first_parameters_;
    std::span<const Wave> subgroup_waves_;
};

} // namespace tepui::rdna
