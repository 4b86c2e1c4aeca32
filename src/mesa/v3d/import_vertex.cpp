// What the key adds to a vertex or geometry shader: attributes whose red and blue are swapped, and the distances to the
// user clip planes. The back end lays the outputs out later.
#include <algorithm>
#include <bitset>
#include <map>

#include "mesa/v3d/import_shader.h"
#include "util/bits.h"

namespace tepui::mesa {
namespace {

bool has_output(const nir_shader& source, gl_varying_slot slot) {
    nir_foreach_shader_out_variable(variable, &source) if (variable->data.location == int(slot)) return true;
    return false;
}

class V3dVertexImporter final : public V3dImporter {
public:
    V3dVertexImporter(const V3dRequest& request, const nir::Tuning& tuning)
        : V3dImporter(request, tuning), is_geometry_(request.stage() == MESA_SHADER_GEOMETRY),
          clipped_(has_output(source(), VARYING_SLOT_CLIP_VERTEX) ? VARYING_SLOT_CLIP_VERTEX : VARYING_SLOT_POS) {
        for (const v3d_varying_slot slot : request.used_outputs())
            is_used_.set(slot.slot_and_component);
        // A shader that computes distances of its own has no planes, and the key only says which are enabled.
        const bool has_distances =
            has_output(source(), VARYING_SLOT_CLIP_DIST0) || has_output(source(), VARYING_SLOT_CLIP_DIST1);
        planes_ = has_distances || !request.key.is_last_geometry_stage ? 0 : request.key.ucp_enables;
    }

    nir::Value load_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        if (io.is_output)
            return outputs_[io.slot].load(b, model.component(), model.components);
        if (is_geometry_ || (uint64_t{request_.vertex_key().va_swap_rb_mask} >> io.slot & 1) == 0)
            return b.copy(model, sources);
        std::array<nir::Value, 4> parts;
        for (unsigned i = 0; i < model.components; ++i) {
            const unsigned component = model.component() + i;
            parts[i] = b.load_input(1, 32, model.location(), component % 2 == 0 ? 2 - component : component);
        }
        return b.vec(nir::Values(parts.data(), model.components));
    }

    // A vertex shader's stores wait for its end, since the back end wants them outside control flow.
    void store_io(const IoSlot& io, const nir::Instr& model, nir::Values sources) override {
        outputs_[io.slot].store(b, model.component(), sources[0]);
        if (is_geometry_)
            b.copy(model, sources);
    }

    bool import_intrinsic(const nir_intrinsic_instr& intrinsic) override {
        if (intrinsic.intrinsic == nir_intrinsic_emit_vertex)
            store_distances();
        return V3dImporter::import_intrinsic(intrinsic);
    }

    // What the variant does not need is left out already here, so that no pass spends time on computing it.
    void emit_epilogue() override {
        if (is_geometry_)
            return;
        for (const auto& [slot, held] : outputs_) {
            const bool is_fixed_function = slot == VARYING_SLOT_POS || slot == VARYING_SLOT_PSIZ;
            for (unsigned component = 0; component < 4; ++component)
                if (const nir::Value value = held.find(b, component);
                    value && (is_fixed_function || is_used_[slot * 4 + component]))
                    b.store_output(value, location_of({true, slot}), component);
        }
        store_distances();
    }

private:
    void store_distances() {
        for_each_bit(planes_, [&](unsigned plane) {
            std::array<nir::Value, 4> normal;
            for (unsigned axis = 0; axis < 4; ++axis)
                normal[axis] = load_word(QUNIFORM_USER_CLIP_PLANE, 4 * plane + axis);
            const nir::Value point = outputs_[clipped_].load(b, 0, 4);
            b.store_output(b.fdot(b.vec(normal), point), VARYING_SLOT_CLIP_DIST0 + plane / 4, plane % 4);
        });
    }

    const bool is_geometry_;
    const unsigned clipped_; // the slot of the point that the planes are tested against
    uint32_t planes_ = 0;
    std::bitset<256> is_used_; // by slot * 4 + component
    std::map<unsigned, HeldOutput> outputs_; // by slot
};

} // namespace

std::unique_ptr<V3dImporter> make_vertex_importer(const V3dRequest& request, const nir::Tuning& tuning) {
    return std::make_unique<V3dVertexImporter>(request, tuning);
}

} // namespace tepui::mesa
