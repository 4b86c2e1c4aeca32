// Runs a pipeline's programs: a dispatch and pixel waves here, and the stages before the rasteriser in geometry.cpp.
#include "driver/rdna/executor.h"

#include <algorithm>

#include "amd/simulator/graphics/rasterized_quads.h"
#include "driver/rdna/geometry.h"
#include "util/archive.h"
#include "util/error.h"

namespace tepui::driver {
namespace {

// The position follows the shader's origin and pixel centre, which a driver arranges through the viewport.
class PlacedQuads final : public rdna::RasterizedQuads {
public:
    PlacedQuads(const rdna::PixelControls& controls, const Fragments& fragments,
                const runtime::FragmentOutputs& outputs, bool inner_coverage)
        : RasterizedQuads(controls, fragments, outputs), fragments_(fragments), inner_coverage_(inner_coverage) {}

    void fill(rdna::PixelInput input, const std::array<uint32_t*, 3>& vgprs) const override {
        using enum rdna::PixelInput;
        RasterizedQuads::fill(input, vgprs);
        for (unsigned lane = 0; lane < fragments_.lanes() && (input == PositionX || input == PositionY); ++lane)
            vgprs[0][lane] = as_bits(fragments_.frag_coord(lane)[input == PositionX ? 0 : 1]);
        // Only conservative rasterisation, which this driver lacks, can tell that a whole pixel is covered.
        if (input == SampleCoverage && inner_coverage_)
            std::fill_n(vgprs[0], fragments_.lanes(), 0);
    }

private:
    const Fragments& fragments_;
    bool inner_coverage_;
};

rdna::PixelShaderState pixel_state(const rdna::ShaderLaunch& info) {
    rdna::PixelShaderState state{.inputs = info.pixel_inputs,
                                 .has_collision_sgpr = info.has_collision_sgpr,
                                 .has_provoking_sgpr = info.has_provoking_sgpr,
                                 .color_targets = info.color_targets};
    state.color_formats.fill(state.depth_format = rdna::ExportFormat::Implied);
    for_each_bit(info.packed_colors, [&](unsigned i) { state.color_formats[i] = rdna::ExportFormat::Float16; });
    if (info.depth_outputs != 0 && (info.depth_outputs & rdna::WritesDepth) == 0)
        state.depth_format = rdna::ExportFormat::Uint16;
    return state;
}

class RdnaExecutor : public Executor {
public:
    explicit RdnaExecutor(const CompiledPipeline& pipeline)
        : images_(from_archive<rdna::ShaderLaunch>(pipeline.shaders.at(0).launch).generation),
          geometry_(pipeline, images_) {
        if (const CompiledShader* compute = pipeline.shader(Stage::Compute))
            compute_ = std::make_unique<RdnaShader>(*compute, images_);
        if (const CompiledShader* fragment = pipeline.shader(Stage::Fragment))
            fragment_ = std::make_unique<RdnaShader>(*fragment, images_);
    }

    void begin(const Launch& launch) override {
        images_.copy_in(launch);
        if (fragment_)
            pixels_ = &fragment_->bind<rdna::PixelLauncher>(launch);
    }

    void end(const Launch& launch) override { images_.copy_out(launch.memory); }

    void dispatch(const Launch& launch) override {
        if (!compute_)
            fail(ErrorKind::InvalidInput, "the pipeline lacks a compute shader");
        const rdna::ShaderLaunch& info = compute_->info();
        compute_->bind<rdna::ComputeLauncher>(launch).dispatch({launch.stage(Stage::Compute).interface->workgroup_size,
                                                                info.has_workgroup_id, info.has_group_info,
                                                                info.local_id_components},
                                                               launch.workgroups, launch.base_workgroup);
    }

    bool needs_primitives() const override {
        return writes_feedback() || (geometry_.last() != nullptr && geometry_.last()->exports_primitive_id);
    }
    bool writes_feedback() const override {
        const rdna::ShaderLaunch* const last = geometry_.last();
        return last != nullptr &&
               (last->hardware_stage == rdna::HardwareStage::LegacyVertex || last->counted_streams != 0);
    }

    // The caller assembles primitives afterwards, so each vertex goes through as a point.
    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        std::vector<runtime::Primitive> points;
        runtime::assemble(runtime::Topology::Points, 0, batch.size(), points);
        GeometryOutput passed;
        geometry_.run_primitives(launch, batch, points, passed);
        for (uint32_t i = 0; i < batch.size(); ++i)
            if (passed.primitives[i].vertices[0] != i)
                fail(ErrorKind::Fault, "the vertex shader does not pass its primitives through");
        out = std::move(passed.vertices);
    }

    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        geometry_.run_primitives(launch, batch, primitives, out);
    }

    void shade_patches(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                       GeometryOutput& out) override {
        geometry_.run_patches(launch, batch, patches, out);
    }

    unsigned wave_quads() const override { return fragment_ ? fragment_->info().wave_size / 4 : 16; }

    void shade_fragments(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs) override {
        const rdna::ShaderLaunch& info = fragment_->info();
        const FragmentInfo& declared = launch.stage(Stage::Fragment).interface->fragment;
        rdna::PixelControls controls{.position_place = fragments.effective(runtime::PixelPlace::Sample),
                                     .shades_samples = launch.shades_samples(),
                                     .post_depth_coverage = declared.post_depth_coverage,
                                     .sample_mask = launch.draw->sample_mask};
        parameters_.clear();
        for (const rdna::Attribute& attribute : info.attributes) {
            controls.has_sprite_attribute |= attribute.kind == rdna::Attribute::Kind::PointCoord;
            for (unsigned channel = 0; channel < 4; ++channel)
                parameters_.push_back(parameter(fragments.primitive(), attribute, channel));
        }
        for_each_bit(declared.fetched_targets, [&](unsigned target) { images_.refresh(launch, target, fragments); });
        PlacedQuads quads(controls, fragments, outputs, info.inner_coverage);
        quads.parameters = parameters_;
        pixels_->run(pixel_state(info), quads, outputs);
    }

private:
    // One channel of an attribute, in the form that v_interp reads.
    rdna::Parameter parameter(const runtime::DrawnPrimitive& primitive, rdna::Attribute attribute,
                              unsigned channel) const {
        using Kind = rdna::Attribute::Kind;
        using Mode = rdna::ParameterMode;
        if (attribute.kind == Kind::PrimitiveId) {
            if (!geometry_.last()->exports_primitive_id || attribute.parameter != geometry_.last()->parameters ||
                attribute != fragment_->info().attributes.back())
                fail(ErrorKind::Fault, "gl_PrimitiveID must be the last parameter exported and the last attribute");
            return {primitive.id};
        }
        // The second coordinate falls as y rises.
        if (attribute.kind == Kind::PointCoord)
            return channel == 0 ? rdna::Parameter{0, as_bits(1), 0} : rdna::Parameter{as_bits(1), 0, as_bits(-1)};
        const Mode mode = attribute.kind == Kind::Flat        ? Mode::Flat
                          : attribute.kind == Kind::PerVertex ? Mode::PerVertex
                                                              : Mode::Smooth;
        return rdna::make_parameter(primitive, 4 * attribute.parameter + channel, mode);
    }

    StagedImages images_;
    RdnaGeometry geometry_;
    std::unique_ptr<RdnaShader> compute_, fragment_;
    rdna::PixelLauncher* pixels_ = nullptr;
    std::vector<rdna::Parameter> parameters_;
};

} // namespace

std::unique_ptr<Executor> make_rdna_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<RdnaExecutor>(pipeline);
}

} // namespace tepui::driver
