// From the driver's NIR and key to the nir that the V3D back end takes.
#pragma once

#include "broadcom/compiler/launch.h"
#include "mesa/import/importer.h"
#include "mesa/v3d/request.h"

namespace tepui::mesa {

// The result has all that the key asks of the code, and is ready for nir::optimize().
//
// Each resource has the driver's number for it in `binding`. A texture that v3dv fetches from has in `set` the entry of
// the key's samplers that gives the size of the result.
nir::Shader import_for_v3d(const V3dRequest& request, const nir::Tuning& tuning);

// What all stages have in common.
class V3dImporter : public Importer {
public:
    V3dImporter(const V3dRequest& request, const nir::Tuning& tuning)
        : Importer(request.source, tuning), request_(request) {}

    bool import_intrinsic(const nir_intrinsic_instr& intrinsic) override;
    bool import_texture(const nir_tex_instr& tex) override;
    Binding bind(const Resource& wanted, nir::Value index) override;
    uint32_t location_of(const IoSlot& io) override;
    void emit_prologue() override;

    // The end of the last word of the default block that the code names by a constant.
    uint32_t uniform_bytes_named() const { return uniform_bytes_named_; }

protected:
    // The components of one output, held in variables until the key's code needs them.
    class HeldOutput {
    public:
        void store(nir::Builder& b, unsigned first_component, nir::Value value);
        nir::Value load(nir::Builder& b, unsigned first_component, unsigned count);
        // Absent if the code so far has not touched it.
        nir::Value find(nir::Builder& b, unsigned component) const;

    private:
        nir::VariableId variable(nir::Builder& b, unsigned component);

        std::array<std::optional<nir::VariableId>, 4> components_;
    };

    nir::Value load_word(quniform_contents contents, uint32_t data = 0);

    const V3dRequest& request_;

private:
    uint32_t uniform_bytes_named_ = 0;
};

std::unique_ptr<V3dImporter> make_vertex_importer(const V3dRequest& request, const nir::Tuning& tuning);
std::unique_ptr<V3dImporter> make_fragment_importer(const V3dRequest& request, const nir::Tuning& tuning);

// Between Mesa's names for a component of a varying and the back end's.
v3d::Slot from_varying_slot(v3d_varying_slot slot);
v3d_varying_slot to_varying_slot(v3d::Slot slot);

} // namespace tepui::mesa
