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
    // With `passthrough`, on RDNA3: the hardware makes room for all that came in, and takes no GS_ALLOC_REQ.
    bool allocates_itself = false;
    // On RDNA3: the address of the attribute ring, and where the subgroup's part starts, in multiples of 512 bytes.
    uint64_t attribute_ring = 0;
    uint32_t attribute_offset = 0;

    // Each thread has a record in the ring, with its vertex's parameters and then its primitive's.
    uint32_t attribute_stride() const { return 16 * (layout.parameters + uint32_t{has_primitive_id}); }
    uint32_t attribute_bytes() const { return 256 * attribute_stride(); }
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
    void make_room(uint32_t vertices, uint32_t primitives);
    uint64_t attribute_address(uint32_t thread, unsigned parameter) const;
    void read_attributes(const Wave& wave, bool of_primitives);
    void append_primitives(std::vector<runtime::Primitive>& primitives) const;

    PrimitiveShaderState state_;
    runtime::ShadedVertices* output_ = nullptr;
    bool allocated_ = false;
    PrimitiveWords exported_primitives_, primitive_ids_, first_parameters_;
    std::span<const Wave> subgroup_waves_;
};

} // namespace tepui::rdna
