// The executor of the nir targets. It cuts a draw or dispatch into waves for the interpreter, and takes a StageIo for
// each stage, which feeds a wave its inputs and collects its outputs.
#include "driver/nir/executor.h"

#include <deque>
#include <optional>
#include <utility>

#include "driver/nir/fragment_stage.h"

namespace tepui::driver {

namespace {

using interpreter::Wave;
using interpreter::wave_lanes;

class ComputeIo final : public interpreter::StageIo {
public:
    ComputeIo(const Launch& launch, uint32_t wave, const std::array<uint32_t, 3>& workgroup)
        : launch_(launch), wave_(wave), workgroup_(workgroup) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c,
                  const interpreter::IoSources& /*sources*/) override {
        const Interface& interface = *launch_.stage(Stage::Compute).interface;
        const std::array<uint32_t, 3>& size = interface.workgroup_size;
        const uint32_t index = wave_ * wave_lanes + lane;
        switch (instr.op) {
        case nir::Op::load_local_invocation_index: return index;
        case nir::Op::load_local_invocation_id: return index / std::array{1U, size[0], size[0] * size[1]}[c] % size[c];
        case nir::Op::load_workgroup_id: return launch_.base_workgroup[c] + workgroup_[c];
        case nir::Op::load_num_workgroups: return launch_.workgroups[c];
        case nir::Op::load_subgroup_id: return wave_;
        case nir::Op::load_num_subgroups: return divide_up(interface.workgroup_invocations(), wave_lanes);
        default: refuse(instr.info().name);
        }
    }

private:
    const Launch& launch_;
    uint32_t wave_;
    const std::array<uint32_t, 3>& workgroup_;
};

class NirExecutor final : public Executor {
public:
    explicit NirExecutor(std::vector<nir::Shader> stages) {
        for (nir::Shader& shader : stages)
            shaders_[unsigned(shader.stage())].emplace(std::move(shader));
        const Interface* writer = nullptr;
        for (const Stage stage : stages_in_order) {
            if (writer != nullptr && (interface(stage) != nullptr || stage == Stage::Fragment))
                layouts_[unsigned(stage)] = interpreter::VaryingLayout(writer, interface(stage));
            writer = interface(stage) != nullptr ? interface(stage) : writer;
        }
    }

    void begin(const Launch& /*launch*/) override {}

    void dispatch(const Launch& launch) override {
        const Interface& info = *interface(Stage::Compute);
        const runtime::ScopedRegion shared(launch.memory, launch.memory.allocate("shared memory", info.shared_bytes));
        std::array<uint32_t, 3> id{};
        std::vector<ComputeIo> ios;
        for (uint32_t i = 0; i < divide_up(info.workgroup_invocations(), wave_lanes); ++i)
            ios.emplace_back(launch, i, id);
        for (id[2] = 0; id[2] < launch.workgroups[2]; ++id[2])
            for (id[1] = 0; id[1] < launch.workgroups[1]; ++id[1])
                for (id[0] = 0; id[0] < launch.workgroups[0]; ++id[0]) {
                    launch.counters.workgroup = id;
                    run_workgroup(launch, ios, *shared);
                }
    }

    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        run_vertex_stage(launch, batch, {inputs_of(Stage::Fragment), out});
    }

    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        runtime::ShadedVertices inputs;
        run_vertex_stage(launch, batch, {inputs_of(Stage::Geometry), inputs});
        run_geometry_stage(launch, inputs, primitives, out);
    }

    void shade_patches(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                       GeometryOutput& out) override {
        runtime::ShadedVertices inputs, evaluated;
        run_vertex_stage(launch, batch, {inputs_of(Stage::TessControl), inputs});
        const bool has_geometry = interface(Stage::Geometry) != nullptr;
        const interpreter::VertexList points{inputs_of(has_geometry ? Stage::Geometry : Stage::Fragment),
                                             has_geometry ? evaluated : out.vertices};
        points.vertices.reset(points.layout.words());
        DomainBatch domain(launch);
        interpreter::ControlIo control(*interface(Stage::TessControl), {inputs_of(Stage::TessControl), inputs});
        interpreter::EvaluationIo evaluation(*interface(Stage::TessEvaluation), control, domain, points);
        for (const runtime::Primitive& patch : patches) {
            control.start(patch);
            run_to_end(Stage::TessControl, launch, control,
                       interface(Stage::TessControl)->tessellation.output_vertices);
            domain.add_patch(control.levels(), 0, patch.id);
            add_vertices(Stage::TessEvaluation, launch, evaluation, points.vertices, domain.points.size());
        }
        if (has_geometry)
            run_geometry_stage(launch, evaluated, domain.primitives, out);
        else
            out.primitives = std::move(domain.primitives);
    }

    std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const override {
        return inputs_of(Stage::Fragment).word(location, component);
    }

    unsigned wave_quads() const override { return wave_lanes / 4; }

    void shade_fragments(const Launch& launch, const Fragments& fragments, runtime::FragmentOutputs& outputs) override {
        interpreter::FragmentIo io(launch, inputs_of(Stage::Fragment), fragments, outputs);
        const interpreter::LaneMask silenced =
            run_to_end(Stage::Fragment, launch, io, fragments.lanes(), ~interpreter::LaneMask(fragments.covered()));
        for (size_t q = 0; q < fragments.quads.size(); ++q)
            outputs.alive[q] &= ~(silenced >> 4 * q);
    }

private:
    const Interface* interface(Stage stage) const {
        const auto& prepared = shaders_[unsigned(stage)];
        return prepared ? &prepared->shader.interface : nullptr;
    }

    const interpreter::VaryingLayout& inputs_of(Stage stage) const { return layouts_[unsigned(stage)]; }

    Wave& wave(Stage stage, uint32_t index = 0) {
        std::deque<Wave>& waves = waves_[unsigned(stage)];
        while (waves.size() <= index)
            waves.emplace_back(shaders_[unsigned(stage)].value());
        return waves[index];
    }

    interpreter::LaneMask run_to_end(Stage stage, const Launch& launch, interpreter::StageIo& io, unsigned lanes,
                                     interpreter::LaneMask helpers = 0) {
        Wave& only = wave(stage);
        only.start(launch, io, lanes, helpers);
        while (!only.run()) {
        }
        return only.silenced();
    }

    // The waves take turns, each running to its next barrier, so none passes one before all have reached it.
    void run_workgroup(const Launch& launch, std::span<ComputeIo> ios, runtime::Region& shared) {
        const uint32_t invocations = interface(Stage::Compute)->workgroup_invocations();
        const interpreter::PreparedShader& prepared = shaders_[unsigned(Stage::Compute)].value();
        constexpr uint64_t max_register_bytes = uint64_t{1} << 30;
        if (uint64_t{prepared.register_count} * sizeof(interpreter::Register) * ios.size() > max_register_bytes)
            fail(ErrorKind::Limit, "a workgroup's values and private arrays need over 1 GiB in the interpreter");
        for (uint32_t i = 0; i < ios.size(); ++i)
            wave(Stage::Compute, i)
                .start(launch, ios[i], std::min(invocations - i * wave_lanes, wave_lanes), 0, &shared);
        const uint64_t before = launch.counters.executed_instructions;
        for (bool ended = false; !ended;) {
            launch.counters.check_steps(launch.counters.executed_instructions - before);
            ended = true;
            for (uint32_t i = 0; i < ios.size(); ++i)
                ended &= wave(Stage::Compute, i).run();
        }
    }

    // Runs the stage for each vertex that `out` lacks to have `count`.
    void add_vertices(Stage stage, const Launch& launch, interpreter::VertexWriter& io, runtime::ShadedVertices& out,
                      uint32_t count) {
        io.first = out.size();
        for (out.resize(count); io.first < count; io.first += wave_lanes)
            run_to_end(stage, launch, io, std::min(count - io.first, wave_lanes));
    }

    void run_vertex_stage(const Launch& launch, const VertexBatch& batch, interpreter::VertexList out) {
        out.vertices.reset(out.layout.words());
        interpreter::VertexIo io(launch, batch, out);
        add_vertices(Stage::Vertex, launch, io, out.vertices, batch.size());
    }

    void run_geometry_stage(const Launch& launch, runtime::ShadedVertices& inputs,
                            std::span<const runtime::Primitive> primitives, GeometryOutput& out) {
        const interpreter::VaryingLayout& layout = inputs_of(Stage::Fragment);
        const Interface& info = *interface(Stage::Geometry);
        const uint32_t invocations = primitives.size() * info.geometry.invocations;
        out.vertices.reset(layout.words());
        runtime::ShadedVertices current;
        for (uint32_t first = 0; first < invocations; first += wave_lanes) {
            const uint32_t lanes = std::min(invocations - first, wave_lanes);
            current.reset(layout.words());
            current.resize(lanes);
            interpreter::GeometryIo io(info, {{inputs_of(Stage::Geometry), inputs}, primitives, first},
                                       {layout, current}, out);
            run_to_end(Stage::Geometry, launch, io, lanes);
            io.finish();
        }
    }

    std::array<std::optional<interpreter::PreparedShader>, stage_count> shaders_;
    std::array<std::deque<Wave>, stage_count> waves_;
    std::array<interpreter::VaryingLayout, stage_count> layouts_; // of each stage's inputs
};

class InterpreterBackend final : public Backend {
public:
    using Backend::Backend;

    nir::Tuning tuning(Stage /*stage*/, const CompileOptions& /*options*/) const override { return {}; }
    std::vector<CompiledShader> compile(std::span<nir::Shader> /*stages*/, const VariantKey& /*key*/,
                                        const CompileOptions& /*options*/) const override {
        return {};
    }
};

} // namespace

const Backend& interpreter_backend() {
    static const Chip chip{.name = "nir",
                           .hardware = "the reference interpreter",
                           .stages = {std::begin(stages_in_order), std::end(stages_in_order)}};
    static const InterpreterBackend backend(chip);
    return backend;
}

std::unique_ptr<Executor> make_nir_executor(std::vector<nir::Shader> stages) {
    return std::make_unique<NirExecutor>(std::move(stages));
}

} // namespace tepui::driver
