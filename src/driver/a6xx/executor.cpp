// Plays the driver and the fixed-function parts that feed Adreno waves. This file binds the stages and runs dispatches;
// geometry.cpp and fragment.cpp pack the waves of a draw.
#include "driver/a6xx/executor.h"

#include "api/compile.h"
#include "driver/a6xx/fragment.h"
#include "driver/a6xx/geometry.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/simulator/dispatch.h"
#include "util/error.h"

namespace tepui::driver {
namespace {

class A6xxExecutor : public Executor {
public:
    explicit A6xxExecutor(const CompiledPipeline& pipeline) {
        const adreno::Core& core = ir3::core_of(find_backend(pipeline.target).chip());
        for (const CompiledShader& shader : pipeline.shaders)
            if (!shader.binning)
                stages_.at(unsigned(shader.stage)) = std::make_unique<A6xxStage>(core, shader);
    }

    void begin(const Launch& launch) override {
        for (const Stage stage : stages_in_order)
            if ((launch.stage(stage).interface != nullptr) != (stages_[unsigned(stage)] != nullptr))
                fail(ErrorKind::InvalidInput, "the pipeline has only a part of its {} shader", stage_name(stage));
        descriptors_.emplace(launch.memory);
        wave_ = std::make_unique<adreno::Wave>(launch.memory, launch.counters);
        A6xxDrawMemory added;
        if (launch.draw != nullptr)
            geometry_.emplace(launch, stages_, *wave_, added);
        if (const std::unique_ptr<A6xxStage>& fragment = stages_[unsigned(Stage::Fragment)])
            fragment_.emplace(launch, *fragment, *wave_, *descriptors_, added);
        for (const std::unique_ptr<A6xxStage>& each : stages_)
            if (each)
                each->bind(launch, *descriptors_, added);
    }

    void end(const Launch&) override {
        descriptors_->copy_back();
        fragment_.reset();
        geometry_.reset();
        descriptors_.reset();
    }

    void dispatch(const Launch& launch) override {
        A6xxStage& compute = *stages_[unsigned(Stage::Compute)];
        const Interface& interface = *launch.stage(Stage::Compute).interface;
        if (launch.base_workgroup != std::array<uint32_t, 3>{} && !compute.info.dispatch_base)
            fail(ErrorKind::Usage, "a dispatch with a base needs a shader compiled with VariantKey::dispatch_base");
        const std::vector<ir3::RegisterBinding>& inputs = compute.info.inputs;
        adreno::run_dispatch(compute.state,
                             {launch.workgroups, interface.workgroup_size, interface.shared_bytes,
                              inputs.empty() ? uint32_t{adreno::no_register} : inputs[0].first_register,
                              adreno::first_shared_register},
                             launch.memory, launch.counters);
    }

    void shade_vertices(const Launch&, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        geometry_->shade_vertices(batch, out);
    }

    void shade_geometry(const Launch&, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        geometry_->shade_geometry(batch, primitives, out);
    }

    void shade_patches(const Launch&, const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                       GeometryOutput& out) override {
        geometry_->shade_patches(batch, patches, out);
    }

    std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const override {
        return 4 * location + component;
    }

    void shade_fragments(const Launch&, const Fragments& fragments, runtime::FragmentOutputs& outputs) override {
        fragment_->shade(fragments, outputs);
    }

private:
    A6xxStages stages_;
    // These last as long as a launch.
    std::optional<adreno::DescriptorWriter> descriptors_;
    std::unique_ptr<adreno::Wave> wave_;
    std::optional<A6xxGeometry> geometry_;
    std::optional<A6xxFragment> fragment_;
};

} // namespace

std::unique_ptr<Executor> make_a6xx_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<A6xxExecutor>(pipeline);
}

} // namespace tepui::driver
