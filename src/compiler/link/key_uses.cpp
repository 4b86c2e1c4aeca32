// Settles the parts of a shader whose meaning depends on draw state.
//
// The reader knows nothing of the key, so it reads a shader as written and notes where state matters: the colour inputs
// that follow the shade model, everything about samples, the depth mode of shadow2D(), the view and the patch. This
// pass needs those notes, and leaves neither them nor any load_depth_mode or load_pipeline_state. A shader without any
// is not copied.
#include <algorithm>
#include <utility>

#include "compiler/link/link.h"
#include "compiler/link/passes.h"
#include "compiler/nir/form/rewriter.h"
#include "util/bits.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

class KeySettler {
public:
    KeySettler(nir::Shader& shader, const VariantKey& key)
        : shader_(shader), interface_(shader.interface), key_(key), uses_(std::exchange(interface_.key_uses, {})),
          shades_all_samples_(shader.stage() == Stage::Fragment && key.multisampled && key.sample_shading) {}

    bool run() {
        settle_rows();
        interface_.fragment.per_sample = shades_all_samples_ || (key_.multisampled && uses_.shades_samples);
        nir::OpSet ops{Op::load_depth_mode, Op::load_pipeline_state};
        const auto add_if = [&](bool is_affected, std::initializer_list<Op> more) {
            for (const Op op : more)
                if (is_affected)
                    ops.add(op);
        };
        add_if(uses_.mask_needs_multisampling && !key_.multisampled, {Op::store_output});
        add_if(!key_.multisampled, {Op::load_sample_id, Op::load_sample_pos});
        add_if(!key_.multisampled || made_flat_.any(), {Op::load_varying_sample, Op::load_varying_at_sample});
        add_if(shades_all_samples_ || made_flat_.any(),
               {Op::load_varying, Op::load_varying_centroid, Op::load_varying_at_offset});
        add_if(shades_all_samples_ || !key_.multisampled, {Op::load_barycentrics});
        add_if(interface_.fragment.per_sample, {Op::load_sample_mask_in});
        if (!shader_.ops.has_any(ops))
            return false;
        nir::lower_instructions(shader_, ops, [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
            return settle(b, instr, sources);
        });
        return true;
    }

private:
    void settle_rows() {
        if (shader_.stage() != Stage::Fragment)
            return;
        for (const uint32_t row : key_.flat_shade ? uses_.shade_model_inputs : std::vector<uint32_t>()) {
            interface_.inputs[row].interpolation = Interpolation::Flat;
            made_flat_.set(interface_.inputs[row].location);
        }
        for (Varying& row : interface_.inputs)
            if (row.interpolation == Interpolation::Smooth || row.interpolation == Interpolation::NoPerspective ||
                !key_.multisampled)
                row.sample_point = settled(row.sample_point);
    }

    // A pixel's only sample lies at its centre.
    SamplePoint settled(SamplePoint point) const {
        if (shades_all_samples_)
            return SamplePoint::Sample;
        return point == SamplePoint::Sample && !key_.multisampled ? SamplePoint::Center : point;
    }

    std::optional<Value> settle(nir::Builder& b, const nir::Instr& instr, nir::Values sources) {
        switch (instr.op) {
        case Op::load_depth_mode: return b.u32(uint32_t(depth_mode_of(interface_.resources[instr.resource()])));
        case Op::load_pipeline_state: return pipeline_state(b, PipelineState(instr.kind()));
        case Op::store_output: return instr.location() == location::sample_mask ? std::optional(Value()) : std::nullopt;
        case Op::load_sample_id: return b.u32(0);
        case Op::load_sample_pos: return b.f32(0.5F).splat(2);
        case Op::load_sample_mask_in: {
            // Hardware gives the whole pixel's coverage to each of its samples.
            const Value covered = b.load_sample_mask_in(), sample = b.load_sample_id();
            return b.iand(covered, b.ishl(b.u32(1), sample));
        }
        case Op::load_barycentrics: {
            const Value sample = key_.multisampled ? sources[1] : Value();
            const SamplePoint point =
                sources[0] || sources[1] ? SamplePoint::Center : settled(SamplePoint(instr.kind()));
            return b.load_barycentrics(sources[0], sample, uint32_t(point), instr.interpolation());
        }
        default: return settle_varying(b, instr);
        }
    }

    std::optional<Value> settle_varying(nir::Builder& b, nir::Instr load) const {
        if (made_flat_[load.location()])
            load.imm[2] = uint32_t(Interpolation::Flat);
        const bool names_sample = load.op == Op::load_varying_sample || load.op == Op::load_varying_at_sample;
        // A flat input is the same at every point of the pixel.
        if (load.interpolation() == Interpolation::Flat || (names_sample && !key_.multisampled))
            load.op = Op::load_varying;
        else if (shades_all_samples_ && load.source_count == 0)
            load.op = Op::load_varying_sample;
        else
            return std::nullopt;
        return b.intrinsic(load.op, load.components, 32, {}, {load.imm[0], load.imm[1], load.imm[2]}, load.flags);
    }

    DepthMode depth_mode_of(const Resource& sampler) const {
        const auto entry = std::ranges::find(key_.depth_modes, sampler.name, &SamplerDepthMode::sampler);
        return entry != key_.depth_modes.end() ? entry->mode : DepthMode::Luminance;
    }

    Value pipeline_state(nir::Builder& b, PipelineState state) {
        const TessellationInfo& patch = interface_.tessellation;
        if (state == PipelineState::PatchVertices)
            return b.u32(shader_.stage() == Stage::TessControl ? patch.input_vertices : patch.output_vertices);
        if (state == PipelineState::DomainIsTriangles)
            return b.u32(patch.mode.domain == TessDomain::Triangles ? 1 : 0);
        if (std::popcount(key_.view_mask) < 2)
            return b.u32(key_.view_mask == 0 ? 0 : std::countr_zero(key_.view_mask));
        if (!view_offset_) {
            view_offset_ = align_up(interface_.uniform_bytes, 16);
            interface_.uniforms.push_back(
                {.name = view_index_uniform, .type = BaseType::Uint, .offset = *view_offset_});
            interface_.uniform_bytes = *view_offset_ + 4;
        }
        return b.load_uniform(1, 32, b.u32(*view_offset_));
    }

    nir::Shader& shader_;
    Interface& interface_;
    const VariantKey& key_;
    const KeyUses uses_;
    const bool shades_all_samples_; // the key asks for it, so every input is taken at the sample
    LocationSet made_flat_;
    std::optional<uint32_t> view_offset_;
};

} // namespace

bool settle_key_uses(nir::Shader& shader, const VariantKey& key) {
    if (shader.interface.tessellation.input_vertices == 0)
        settle_tessellation({&shader, 1}, key);
    return KeySettler(shader, key).run();
}

} // namespace tepui::link
