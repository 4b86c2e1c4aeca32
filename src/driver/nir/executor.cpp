// The executor of the nir targets. It cuts a draw or dispatch into waves for the interpreter, and has a StageIo for
// each stage, which feeds a wave its inputs and collects its outputs.
#include "driver/nir/executor.h"

#include <deque>
#include <optional>
#include <utility>

#include "driver/nir/wave.h"

namespace tepui::driver {

namespace {

using interpreter::Wave;
using interpreter::wave_lanes;

// Where varyings lie between two stages: four words for each location that the later one reads.
class InputLayout {
public:
    explicit InputLayout(const Interface* reader) {
        first_word_.fill(-1);
        for (size_t i = 0; reader != nullptr && i < reader->inputs.size(); ++i)
            if (int32_t& first = first_word_.at(reader->inputs[i].location); first < 0)
                first = int32_t(std::exchange(words_, words_ + 4));
    }

    uint32_t words() const { return words_; }
    bool has(uint32_t location) const { return first_word_.at(location) >= 0; }
    uint32_t word(uint32_t location, uint32_t component) const {
        if (!has(location))
            fail(ErrorKind::Internal, "location {} is not among the shader's inputs", location);
        return first_word_[location] + component;
    }

private:
    std::array<int32_t, location::count> first_word_;
    uint32_t words_ = 0;
};

class ComputeIo final : public interpreter::StageIo {
public:
    ComputeIo(const Launch& launch, uint32_t wave, const std::array<uint32_t, 3>& workgroup)
        : launch_(launch), wave_(wave), workgroup_(workgroup) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c,
                  const std::array<uint32_t, 2>& /*source*/) override {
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

// The stages that write vertices. Lane n writes vertex first + n.
class VertexWriter : public interpreter::StageIo {
public:
    VertexWriter(const Interface& interface, const InputLayout& layout, runtime::ShadedVertices& out)
        : interface_(interface), layout_(layout), out_(out) {}

    void store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) final {
        set_builtin_output(interface_, location, component, bits, out_[first + lane]);
        if (layout_.has(location))
            out_.varyings(first + lane)[layout_.word(location, component)] = bits;
    }

    uint32_t first = 0;

private:
    const Interface& interface_;
    const InputLayout& layout_;
    runtime::ShadedVertices& out_;
};

class VertexIo final : public VertexWriter {
public:
    VertexIo(const Launch& launch, const VertexBatch& batch, const InputLayout& layout, runtime::ShadedVertices& out)
        : VertexWriter(*launch.stage(Stage::Vertex).interface, layout, out), launch_(launch), batch_(batch) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c,
                  const std::array<uint32_t, 2>& /*source*/) override {
        switch (instr.op) {
        case nir::Op::load_input: return batch_.attribute(first + lane, instr.location())[instr.component() + c];
        case nir::Op::load_vertex_id: return batch_.vertex_ids[first + lane];
        case nir::Op::load_instance_id: return batch_.instance_id;
        case nir::Op::load_base_vertex: return launch_.base_vertex;
        case nir::Op::load_base_instance: return launch_.base_instance;
        case nir::Op::load_draw_id: return launch_.draw_id;
        default: refuse(instr.info().name);
        }
    }

private:
    const Launch& launch_;
    const VertexBatch& batch_;
};

// One wave of geometry invocations. `current` has a vertex for each lane, which its outputs are stored in.
class GeometryIo final : public VertexWriter {
public:
    struct Inputs {
        const runtime::ShadedVertices& vertices;
        const InputLayout& layout;
        std::span<const runtime::Primitive> primitives;
        uint32_t first_invocation;
    };

    GeometryIo(const Interface& interface, const Inputs& inputs, const InputLayout& layout,
               runtime::ShadedVertices& current, GeometryOutput& out)
        : VertexWriter(interface, layout, current), info_(interface.geometry), inputs_(inputs), current_(current),
          out_(out) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const std::array<uint32_t, 2>& source) override {
        const uint32_t invocation = inputs_.first_invocation + lane;
        const runtime::Primitive& primitive = inputs_.primitives[invocation / info_.invocations];
        switch (instr.op) {
        case nir::Op::load_vertex_input:
            return inputs_.vertices.varyings(primitive.vertices[std::min<uint32_t>(
                source[0], primitive.count - 1)])[inputs_.layout.word(instr.location(), instr.component() + c)];
        case nir::Op::load_primitive_id: return primitive.id;
        case nir::Op::load_invocation_id: return invocation % info_.invocations;
        default: refuse(instr.info().name);
        }
    }

    // Lanes emit in turn, so each keeps its own strip and primitives, and finish() puts those in the order of the
    // lanes.
    void emit_vertex(unsigned lane) override {
        if (emitted_[lane]++ >= info_.max_vertices)
            return;
        const uint32_t index = out_.vertices.append();
        out_.vertices[index] = current_[lane];
        std::copy(current_.varyings(lane).begin(), current_.varyings(lane).end(),
                  out_.vertices.varyings(index).begin());
        strips_[lane].push_back(index);
    }

    void end_primitive(unsigned lane) override {
        GeometryOutput strip;
        strip.add_strip(info_.output, 0, strips_[lane].size());
        for (runtime::Primitive& primitive : strip.primitives) {
            for (uint32_t& vertex : primitive.vertices)
                vertex = strips_[lane][vertex];
            finished_[lane].push_back(primitive);
        }
        strips_[lane].clear();
    }

    void finish() {
        for (unsigned lane = 0; lane < wave_lanes; ++lane) {
            end_primitive(lane);
            out_.primitives.insert(out_.primitives.end(), finished_[lane].begin(), finished_[lane].end());
        }
    }

private:
    const GeometryInfo& info_;
    Inputs inputs_;
    runtime::ShadedVertices& current_;
    GeometryOutput& out_;
    std::array<uint32_t, wave_lanes> emitted_{};
    std::array<std::vector<uint32_t>, wave_lanes> strips_;
    std::array<std::vector<runtime::Primitive>, wave_lanes> finished_;
};

class FragmentIo final : public interpreter::StageIo {
public:
    FragmentIo(const Launch& launch, const InputLayout& layout, const runtime::QuadBatch& batch,
               std::span<runtime::QuadOutput> outputs)
        : launch_(launch), layout_(layout), batch_(batch), outputs_(outputs) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const std::array<uint32_t, 2>& source) override {
        const runtime::Quad& quad = batch_.quads[first_quad + lane / 4];
        lane %= 4;
        switch (instr.op) {
        case nir::Op::load_varying:
        case nir::Op::load_varying_centroid:
        case nir::Op::load_varying_at_offset: return varying(instr, quad, lane, c, source);
        case nir::Op::load_frag_coord: return as_bits(launch_.frag_coord(quad, lane)[c]);
        case nir::Op::load_point_coord: return as_bits(c == 0 ? quad.linear[lane].i : quad.linear[lane].j);
        case nir::Op::load_front_facing: return batch_.front_facing ? 1 : 0;
        case nir::Op::load_primitive_id: return batch_.primitive_id;
        case nir::Op::load_sample_id: return 0;
        case nir::Op::load_sample_mask_in: return quad.coverage >> lane & 1;
        default: refuse(instr.info().name);
        }
    }

    void store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) override {
        runtime::QuadOutput& output = outputs_[first_quad + lane / 4];
        if (location < runtime::max_color_targets)
            output.color[location][lane % 4][component] = bits;
        else if (location == location::depth)
            output.depth[lane % 4] = as_float(bits);
    }

    uint32_t first_quad = 0;

private:
    uint32_t varying(const nir::Instr& instr, const runtime::Quad& quad, unsigned lane, unsigned c,
                     const std::array<uint32_t, 2>& pixel_offset) const {
        if (instr.location() == location::primitive_id && launch_.stage(Stage::Geometry).interface == nullptr)
            return batch_.primitive_id;
        const uint32_t word = layout_.word(instr.location(), instr.component() + c);
        if (instr.interpolation() == Interpolation::Flat)
            return batch_.flat(word);
        const auto& weights = instr.interpolation() == Interpolation::Smooth ? quad.perspective : quad.linear;
        runtime::Barycentric at = weights[lane];
        for (unsigned axis = 0; axis < 2 && instr.op == nir::Op::load_varying_at_offset; ++axis) {
            const runtime::Barycentric &from = weights[lane & ~(axis + 1)], &to = weights[lane | (axis + 1)];
            at.i += as_float(pixel_offset[axis]) * (to.i - from.i);
            at.j += as_float(pixel_offset[axis]) * (to.j - from.j);
        }
        return as_bits(batch_.interpolate(word, at));
    }

    const Launch& launch_;
    const InputLayout& layout_;
    const runtime::QuadBatch& batch_;
    std::span<runtime::QuadOutput> outputs_;
};

class NirExecutor final : public Executor {
public:
    explicit NirExecutor(std::vector<nir::Shader> stages) {
        for (nir::Shader& shader : stages)
            shaders_[unsigned(shader.stage())].emplace(std::move(shader));
        geometry_inputs_ = InputLayout(interface(Stage::Geometry));
        fragment_inputs_ = InputLayout(interface(Stage::Fragment));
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
        run_vertex_stage(launch, batch, fragment_inputs_, out);
    }

    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        runtime::ShadedVertices inputs, current;
        run_vertex_stage(launch, batch, geometry_inputs_, inputs);
        out.vertices.reset(fragment_inputs_.words());
        const Interface& info = *interface(Stage::Geometry);
        const uint32_t invocations = primitives.size() * info.geometry.invocations;
        for (uint32_t first = 0; first < invocations; first += wave_lanes) {
            const uint32_t lanes = std::min(invocations - first, wave_lanes);
            current.reset(fragment_inputs_.words());
            current.resize(lanes);
            GeometryIo io(info, {inputs, geometry_inputs_, primitives, first}, fragment_inputs_, current, out);
            run_to_end(Stage::Geometry, launch, io, lanes);
            io.finish();
        }
    }

    void shade_quads(const Launch& launch, const runtime::QuadBatch& batch,
                     std::span<runtime::QuadOutput> outputs) override {
        FragmentIo io(launch, fragment_inputs_, batch, outputs);
        for (; io.first_quad < outputs.size(); io.first_quad += wave_lanes / 4) {
            const uint32_t quads = std::min<uint32_t>(outputs.size() - io.first_quad, wave_lanes / 4);
            interpreter::LaneMask covered = 0;
            for (uint32_t q = 0; q < quads; ++q)
                covered |= uint32_t{batch.quads[io.first_quad + q].coverage} << 4 * q;
            const interpreter::LaneMask silenced = run_to_end(Stage::Fragment, launch, io, 4 * quads, ~covered);
            for (uint32_t q = 0; q < quads; ++q)
                outputs[io.first_quad + q].alive &= ~(silenced >> 4 * q);
        }
    }

private:
    const Interface* interface(Stage stage) const {
        const auto& prepared = shaders_[unsigned(stage)];
        return prepared ? &prepared->shader.interface : nullptr;
    }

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

    void run_vertex_stage(const Launch& launch, const VertexBatch& batch, const InputLayout& layout,
                          runtime::ShadedVertices& out) {
        out.reset(layout.words());
        out.resize(batch.size());
        for (VertexIo io(launch, batch, layout, out); io.first < batch.size(); io.first += wave_lanes)
            run_to_end(Stage::Vertex, launch, io, std::min(batch.size() - io.first, wave_lanes));
    }

    std::array<std::optional<interpreter::PreparedShader>, stage_count> shaders_;
    std::array<std::deque<Wave>, stage_count> waves_;
    InputLayout geometry_inputs_{nullptr};
    InputLayout fragment_inputs_{nullptr};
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
