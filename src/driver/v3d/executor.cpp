// V3D renders in tiles, and so shades each vertex twice: the *binning* pass computes only positions, to sort primitives
// into tiles, and the *rendering* pass computes everything. The executor runs both variants and checks that they agree,
// although the rasteriser needs only the second. Transform feedback takes its words from the first.
#include "driver/v3d/executor.h"

#include <algorithm>

#include "api/compile.h"
#include "broadcom/compiler/backend.h"
#include "driver/v3d/fragment.h"
#include "driver/v3d/geometry.h"

namespace tepui::driver {
namespace {

// The hardware runs the binning and the rendering pass, so side effects happen twice, which the APIs allow. The other
// targets run them once; to give the same results, a pipeline that can write memory is not binned here, unless it
// has transform feedback.
bool v3d_can_bin(const CompiledPipeline& pipeline) {
    if (std::ranges::any_of(pipeline.stages,
                            [](const CompiledStage& stage) { return !stage.interface.feedback.outputs.empty(); }))
        return true;
    const auto is_writable = [](const Resource& resource) {
        return resource.kind == ResourceKind::StorageBuffer || resource.kind == ResourceKind::AtomicCounterBuffer ||
               resource.kind == ResourceKind::StorageImage;
    };
    for (const Stage stage : {Stage::Vertex, Stage::Geometry})
        if (const Interface* interface = pipeline.interface(stage))
            if (!pipeline.shader(stage, true) ||
                std::any_of(interface->resources.begin(), interface->resources.end(), is_writable))
                return false;
    return true;
}

// What the hardware lacks, and the shaders cannot make up for.
void check_v3d_draw(const Launch& launch, const v3d::FragmentLaunch* fragment) {
    const runtime::DrawState& draw = *launch.draw;
    if (draw.samples != 1 && draw.samples != qpu::tile_samples)
        fail(ErrorKind::Unsupported, "V3D has 1 or 4 samples in a pixel, and not {}", draw.samples);
    if (!(draw.depth && draw.tests.writes_depth) && !(draw.stencil && draw.tests.tests_stencil))
        return;
    // Only the fragment shader clips, so it must run before depth and stencil are written.
    if (fragment == nullptr && (draw.setup.clip_mask | draw.setup.cull_mask) != 0)
        fail(ErrorKind::Unsupported, "V3D needs a fragment shader to apply clip and cull distances");
    if (fragment != nullptr && fragment->clips_after_tests)
        fail(ErrorKind::Unsupported, "V3D cannot keep clipped pixels from writing depth or stencil in early fragment "
                                     "tests, if the shader discards or writes memory or the sample mask");
}

class V3dExecutor final : public Executor {
public:
    V3dExecutor(const qpu::Device& device, const CompiledPipeline& pipeline) {
        if (const CompiledShader* shader = pipeline.shader(Stage::Compute))
            compute_.emplace(device, *shader);
        if (const CompiledShader* shader = pipeline.shader(Stage::Fragment))
            fragment_.emplace(device, *shader);
        if (pipeline.shader(Stage::Vertex))
            rendering_.emplace(device, pipeline, false);
        if (rendering_ && v3d_can_bin(pipeline))
            binning_.emplace(device, pipeline, true);
        if (rendering_ && fragment_)
            check_varyings();
    }

    void begin(const Launch& launch) override {
        if (launch.draw != nullptr)
            check_v3d_draw(launch, fragment_ ? &fragment_->info() : nullptr);
        const auto bind = [&launch](auto& part) {
            if (part)
                part->bind(launch);
        };
        bind(compute_);
        bind(rendering_);
        bind(binning_);
        bind(fragment_);
    }

    void dispatch(const Launch& launch) override { compute_.value().dispatch(launch); }

    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        run_passes(launch, batch, {}, out);
    }

    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        std::vector<uint32_t> starts = run_passes(launch, batch, primitives, out.vertices);
        starts.push_back(out.vertices.size());
        for (size_t i = 0; i + 1 < starts.size(); ++i)
            out.add_strip(launch.stage(Stage::Geometry).interface->geometry.output, starts[i],
                          starts[i + 1] - starts[i]);
    }

    std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const override {
        const std::vector<v3d::Slot>& captured = binning_.value().outputs().varyings;
        const auto found = std::ranges::find(captured, v3d::Slot{uint16_t(location), uint8_t(component)});
        if (found == captured.end())
            fail(ErrorKind::Internal, "the binning variant does not write what transform feedback captures");
        return uint32_t(rendering_.value().outputs().varyings.size() + (found - captured.begin()));
    }

    unsigned wave_quads() const override { return qpu::lane_count / 4; }
    void shade_fragments(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs) override {
        fragment_.value().shade(launch, fragments, outputs);
    }

private:
    // The hardware matches varyings by their order alone.
    void check_varyings() const {
        const std::vector<v3d::Slot>& written = rendering_->outputs().varyings;
        const std::vector<v3d::Varying>& read = fragment_->info().varyings;
        if (!std::equal(written.begin(), written.end(), read.begin(), read.end(),
                        [](const v3d::Slot& slot, const v3d::Varying& varying) { return slot == varying.slot; }))
            fail(ErrorKind::Internal, "the fragment shader does not read the varyings that the stage before it writes");
    }

    // Returns the vertices that start a geometry shader's strips.
    std::vector<uint32_t> run_passes(const Launch& launch, const VertexBatch& batch,
                                     std::span<const runtime::Primitive> primitives, runtime::ShadedVertices& out) {
        const V3dVertices binned = binning_ ? binning_->run(launch, batch, primitives) : V3dVertices{};
        V3dVertices rendered = rendering_.value().run(launch, batch, primitives);
        to_shaded_vertices(launch.viewport, rendered, binning_ ? &binned : nullptr, out);
        return std::move(rendered.strip_starts);
    }

    std::optional<V3dShader> compute_;
    std::optional<V3dGeometryPass> rendering_, binning_;
    std::optional<V3dFragmentStage> fragment_;
};

} // namespace

std::unique_ptr<Executor> make_v3d_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<V3dExecutor>(v3d::device_of(find_backend(pipeline.target).chip()), pipeline);
}

} // namespace tepui::driver
