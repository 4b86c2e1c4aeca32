// Plays the part of the hardware that comes before the waves. It cuts a draw into NGG subgroups and a primitive into
// pixel waves, and hands them to the simulator's launchers.
#include "driver/rdna/executor.h"

#include <algorithm>

#include "amd/simulator/graphics/pixels.h"
#include "amd/simulator/graphics/primitives.h"
#include "driver/rdna/bound_shader.h"
#include "util/error.h"

namespace tepui::driver {
namespace {

// A batch's attributes as an application's buffers: indexed by vertex number, or by instance.
class RdnaVertexBuffers {
public:
    RdnaVertexBuffers(runtime::Memory& memory, const VertexBatch& batch) {
        if (batch.size() == 0 || batch.locations == 0)
            return;
        const auto [lowest, highest] = std::minmax_element(batch.vertex_ids.begin(), batch.vertex_ids.end());
        const uint32_t stride = 16 * batch.locations;
        region_ = {memory, memory.allocate("vertex attributes", (uint64_t{*highest} - *lowest + 1) * stride)};
        for (uint32_t i = 0; i < batch.size(); ++i)
            memory.write(region_->address() + uint64_t{batch.vertex_ids[i] - *lowest} * stride, &batch.attribute(i, 0),
                         stride);
        for (uint32_t location = 0; location < batch.locations; ++location) {
            const bool per_instance = location < 32 && (batch.instance_attributes >> location & 1) != 0;
            const uint32_t first = per_instance ? batch.instance_id : *lowest;
            buffers.push_back({(region_->address() - uint64_t{first} * stride + 16 * location) & rdna::address_mask,
                               (per_instance ? first : *highest) + 1,
                               stride,
                               false,
                               {runtime::Layout::RGBA32, runtime::Numeric::Uint}});
        }
    }

    std::vector<rdna::Buffer> buffers;

private:
    runtime::ScopedRegion region_;
};

class RdnaExecutor : public Executor {
public:
    explicit RdnaExecutor(const CompiledPipeline& pipeline) {
        for (const CompiledShader& shader : pipeline.shaders)
            (shader.stage == Stage::Fragment ? fragment_ : first_) = std::make_unique<RdnaShader>(shader, images_);
    }

    void begin(const Launch& launch) override {
        images_.copy_in(launch);
        if (fragment_)
            pixels_ = &fragment_->bind<rdna::PixelLauncher>(launch);
    }

    void end(const Launch& launch) override { images_.copy_out(launch.memory); }

    void dispatch(const Launch& launch) override {
        const rdna::ShaderLaunch& info = first_->info();
        first_->bind<rdna::ComputeLauncher>(launch).dispatch({launch.stage(Stage::Compute).interface->workgroup_size,
                                                              info.has_workgroup_id, info.has_group_info,
                                                              info.local_id_components},
                                                             launch.workgroups, launch.base_workgroup);
    }

    bool needs_primitives() const override { return first_->info().exports_primitive_id; }

    // The caller assembles primitives afterwards, so each vertex goes through as a point.
    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        std::vector<runtime::Primitive> points, passed;
        runtime::assemble(runtime::Topology::Points, 0, batch.size(), points);
        pass_through(launch, batch, points, out, passed);
        for (uint32_t i = 0; i < batch.size(); ++i)
            if (passed[i].vertices[0] != i)
                fail(ErrorKind::Fault, "the vertex shader does not pass its primitives through");
    }

    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        if (const Interface* geometry = launch.stage(Stage::Geometry).interface)
            return run_subgroups(launch, batch, primitives, geometry->geometry, out.vertices, out.primitives);
        std::vector<runtime::Primitive> drawn(primitives.size());
        std::transform(primitives.begin(), primitives.end(), drawn.begin(), runtime::without_adjacency);
        pass_through(launch, batch, drawn, out.vertices, out.primitives);
    }

    void shade_quads(const Launch& launch, const runtime::QuadBatch& batch,
                     std::span<runtime::QuadOutput> outputs) override {
        const rdna::ShaderLaunch& info = fragment_->info();
        parameters_.clear();
        for (const rdna::Attribute& attribute : info.attributes)
            for (unsigned channel = 0; channel < 4; ++channel)
                parameters_.push_back(parameter(batch, attribute, channel));
        const bool has_position = get_field(info.pixel_inputs, unsigned(rdna::PixelInput::PositionX), 4) != 0;
        for (size_t first = 0; first < batch.quads.size(); first += info.wave_size / 4) {
            const size_t count = std::min<size_t>(info.wave_size / 4, batch.quads.size() - first);
            for (unsigned lane = 0; has_position && lane < 4 * count; ++lane) {
                positions_[lane] = launch.frag_coord(batch.quads[first + lane / 4], lane % 4);
                positions_[lane][3] = 1 / positions_[lane][3];
            }
            pixels_->run({info.pixel_inputs, batch.quads.subspan(first, count), positions_, parameters_,
                          batch.front_facing, info.color_targets},
                         outputs.subspan(first, count));
        }
    }

private:
    // One channel of an attribute, in the form that v_interp reads.
    rdna::Parameter parameter(const runtime::QuadBatch& batch, rdna::Attribute attribute, unsigned channel) const {
        using Kind = rdna::Attribute::Kind;
        if (attribute.kind == Kind::PrimitiveId) {
            if (!first_->info().exports_primitive_id || attribute.parameter != first_->info().parameters ||
                attribute != fragment_->info().attributes.back())
                fail(ErrorKind::Fault, "gl_PrimitiveID must be the last parameter exported and the last attribute");
            return {batch.primitive_id};
        }
        if (attribute.kind == Kind::PointCoord)
            return {0, as_bits(channel == 0 ? 1 : 0), as_bits(channel == 1 ? 1 : 0)};
        const uint32_t word = 4 * attribute.parameter + channel;
        if (word >= batch.varyings[0].size())
            return {};
        const uint32_t p0 = batch.flat(word);
        auto difference = [&](unsigned vertex) {
            const uint32_t other = batch.varyings[vertex][word];
            return attribute.kind == Kind::Flat || other == p0 ? 0 : as_bits(as_float(other) - as_float(p0));
        };
        return {p0, difference(1), difference(2)};
    }

    void pass_through(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                      runtime::ShadedVertices& vertices, std::vector<runtime::Primitive>& out) {
        run_subgroups(launch, batch, primitives, {}, vertices, out);
        if (out.size() != primitives.size())
            fail(ErrorKind::Fault, "the vertex shader does not pass its primitives through");
        // The hardware takes the provoking vertex from the draw's state.
        for (size_t i = 0; i < out.size(); ++i)
            out[i].provoking = primitives[i].provoking;
    }

    void run_subgroups(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                       std::optional<GeometryInfo> geometry, runtime::ShadedVertices& vertices,
                       std::vector<runtime::Primitive>& out) {
        const rdna::ShaderLaunch& info = first_->info();
        const RdnaVertexBuffers attributes(launch.memory, batch);
        auto& launcher = first_->bind<rdna::PrimitiveLauncher>(launch, attributes.buffers);
        const rdna::PrimitiveShaderState state{!geometry,
                                               info.amplification,
                                               {info.misc_outputs, info.distance_exports, info.parameters},
                                               info.exports_primitive_id,
                                               geometry ? vertex_count(geometry->output) : primitives[0].count,
                                               info.first_vertex_provokes,
                                               info.max_vertices,
                                               {.vertex = std::min(info.vgprs - 5, 4U)},
                                               geometry.has_value()};
        const uint32_t invocations = geometry ? geometry->invocations : 1;
        if (info.max_primitives != 1 && info.max_primitives % invocations != 0)
            fail(ErrorKind::Fault, "a subgroup takes all the invocations of its primitives, or a single one");
        vertices.reset(4 * info.parameters);
        std::vector<rdna::VertexInput> inputs(batch.size());
        for (uint32_t i = 0; i < batch.size(); ++i)
            inputs[i] = {batch.vertex_ids[i] - launch.base_vertex, 0, 0, batch.instance_id - launch.base_instance};
        rdna::form_subgroups({info.max_vertices, info.max_primitives, invocations}, inputs, primitives,
                             [&](const rdna::Subgroup& subgroup) { launcher.run(state, subgroup, vertices, out); });
    }

    StagedImages images_;
    std::unique_ptr<RdnaShader> first_, fragment_; // the first is a compute or a primitive shader
    rdna::PixelLauncher* pixels_ = nullptr;
    std::vector<rdna::Parameter> parameters_;
    std::array<std::array<float, 4>, 64> positions_{};
};

} // namespace

std::unique_ptr<Executor> make_rdna_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<RdnaExecutor>(pipeline);
}

} // namespace tepui::driver
