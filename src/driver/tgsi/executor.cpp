// Runs a TGSI pipeline on the interpreter: it chains the graphics stages of stage.h, and runs workgroups itself.
#include "driver/tgsi/executor.h"

#include <algorithm>
#include <deque>

#include "api/compile.h"
#include "driver/tgsi/stage.h"
#include "gallium/drivers/drivers.h"

namespace tepui::driver {
namespace {

// A workgroup takes a machine for each 64 invocations, and they run in turn from one barrier to the next.
class TgsiComputeStage final : public TgsiShader, private tgsi::Host {
public:
    using TgsiShader::TgsiShader;

    void dispatch(const Launch& state) {
        const Interface& interface = *state.stage(Stage::Compute).interface;
        const runtime::ScopedRegion shared(
            state.memory,
            state.memory.allocate("shared memory", std::max(interface.shared_bytes, 4U), runtime::Fill::Undefined));
        bindings.shared = {shared->address(), interface.shared_bytes};
        while (machines_.size() * tgsi::max_lanes < interface.workgroup_invocations())
            machines_.emplace_back(executable, bindings, static_cast<tgsi::Host&>(*this));
        for (uint32_t z = 0; z < state.workgroups[2]; ++z) {
            for (uint32_t y = 0; y < state.workgroups[1]; ++y) {
                for (uint32_t x = 0; x < state.workgroups[0]; ++x) {
                    shared->reuse(state.counters.trap_undefined);
                    start_workgroup(state, {x, y, z});
                    run_workgroup(state.counters);
                }
            }
        }
    }

private:
    void start_workgroup(const Launch& state, const std::array<uint32_t, 3>& id) {
        const Interface& interface = *state.stage(Stage::Compute).interface;
        const std::array<uint32_t, 3>& size = interface.workgroup_size;
        for (uint32_t i = 0; i < machines_.size(); ++i) {
            const uint32_t first = i * tgsi::max_lanes,
                           lanes = std::min(interface.workgroup_invocations() - first, tgsi::max_lanes);
            for (const tgsi::Declaration* entry : declared(tgsi::File::SystemValue)) {
                const std::string name = entry->semantic();
                const auto fill = [&](auto value) {
                    fill_register(machines_[i], *entry, lanes,
                                  [&](unsigned lane, unsigned c) { return c < 3 ? value(lane, c) : 0; });
                };
                if (name == "THREAD_ID")
                    fill([&](unsigned lane, unsigned c) {
                        return (first + lane) / std::array{1U, size[0], size[0] * size[1]}[c] % size[c];
                    });
                else if (name == "BLOCK_ID")
                    fill([&](unsigned, unsigned c) { return state.base_workgroup[c] + id[c]; });
                else if (name == "GRID_SIZE")
                    fill([&](unsigned, unsigned c) { return state.workgroups[c]; });
                else
                    refuse_semantic(*entry);
            }
            machines_[i].start(lanes);
        }
    }

    void run_workgroup(const runtime::Counters& counters) {
        const uint64_t before = counters.executed_instructions;
        std::vector<bool> ended(machines_.size());
        while (std::find(ended.begin(), ended.end(), false) != ended.end()) {
            counters.check_steps(counters.executed_instructions - before);
            for (size_t i = 0; i < machines_.size(); ++i)
                ended[i] = ended[i] || machines_[i].run();
        }
    }

    std::deque<tgsi::Machine> machines_;
};

class TgsiExecutor final : public Executor {
public:
    explicit TgsiExecutor(const CompiledPipeline& pipeline) {
        const tgsi::Driver& driver = gallium::driver_of(find_backend(pipeline.target).chip());
        if (const CompiledShader* compiled = pipeline.shader(Stage::Compute))
            shaders_.push_back(&compute_.emplace(*compiled, driver));
        const auto load = [&](auto& stage, Stage which) {
            const CompiledShader* compiled = pipeline.shader(which);
            if (compiled == nullptr)
                return;
            shaders_.push_back(&stage.emplace(*compiled, *pipeline.interface(which), driver));
            if (before_rasteriser_ != nullptr)
                before_rasteriser_->connect(&*stage);
            if (which != Stage::Fragment)
                before_rasteriser_ = &*stage;
        };
        load(vertex_, Stage::Vertex);
        load(control_, Stage::TessControl);
        load(evaluation_, Stage::TessEvaluation);
        load(geometry_, Stage::Geometry);
        load(fragment_, Stage::Fragment);
        if (before_rasteriser_ != nullptr && !fragment_)
            before_rasteriser_->connect(nullptr);
    }

    void begin(const Launch& launch) override {
        for (TgsiShader* shader : shaders_)
            shader->bind(launch);
    }
    void dispatch(const Launch& launch) override { compute_.value().dispatch(launch); }
    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        vertex_.value().shade(launch, batch, out);
    }
    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        runtime::ShadedVertices vertices;
        shade_vertices(launch, batch, vertices);
        geometry_.value().shade(vertices, primitives, out);
    }
    void shade_patches(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                       GeometryOutput& out) override {
        runtime::ShadedVertices vertices;
        shade_vertices(launch, batch, vertices);
        TgsiPatches shaded = control_.value().shade(launch, vertices, patches);
        evaluation_.value().shade(shaded, geometry_ ? vertices : out.vertices);
        if (geometry_)
            geometry_->shade(vertices, shaded.domain.primitives, out);
        else
            out.primitives = std::move(shaded.domain.primitives);
    }
    std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const override {
        return before_rasteriser_->output_word(location, component);
    }
    unsigned wave_quads() const override { return tgsi::max_lanes / 4; }
    void shade_fragments(const Launch&, const Fragments& fragments, runtime::FragmentOutputs& outputs) override {
        fragment_.value().shade(fragments, outputs);
    }

private:
    std::optional<TgsiVertexStage> vertex_;
    std::optional<TgsiControlStage> control_;
    std::optional<TgsiEvaluationStage> evaluation_;
    std::optional<TgsiGeometryStage> geometry_;
    std::optional<TgsiFragmentStage> fragment_;
    std::optional<TgsiComputeStage> compute_;
    TgsiStage* before_rasteriser_ = nullptr;
    std::vector<TgsiShader*> shaders_;
};

} // namespace

std::unique_ptr<Executor> make_tgsi_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<TgsiExecutor>(pipeline);
}

} // namespace tepui::driver
