// One group is in flight at a time, so each uses the start of the rings.
#include "driver/rdna/geometry.h"

#include <algorithm>

#include "amd/simulator/graphics/hull.h"
#include "amd/simulator/graphics/primitives.h"
#include "driver/tessellation.h"

namespace tepui::driver {
namespace {

using rdna::HardwareStage;

// A batch's attributes as an application's buffers: indexed by vertex number, or by instance.
runtime::ScopedRegion store_attributes(runtime::Memory& memory, const VertexBatch& batch,
                                       std::vector<rdna::Buffer>& buffers) {
    buffers.clear();
    if (batch.size() == 0 || batch.locations == 0)
        return {};
    const auto [lowest, highest] = std::minmax_element(batch.vertex_ids.begin(), batch.vertex_ids.end());
    const uint32_t stride = 16 * batch.locations;
    runtime::ScopedRegion region{memory,
                                 memory.allocate("vertex attributes", (uint64_t{*highest} - *lowest + 1) * stride)};
    for (uint32_t i = 0; i < batch.size(); ++i)
        memory.write(region->address() + uint64_t{batch.vertex_ids[i] - *lowest} * stride, &batch.attribute(i, 0),
                     stride);
    for (uint32_t location = 0; location < batch.locations; ++location) {
        const bool per_instance = location < 32 && (batch.instance_attributes >> location & 1) != 0;
        const uint32_t first = per_instance ? batch.instance_id : *lowest;
        buffers.push_back({(region->address() - uint64_t{first} * stride + 16 * location) & rdna::address_mask,
                           (per_instance ? first : *highest) + 1,
                           stride,
                           false,
                           {runtime::Layout::RGBA32, runtime::Numeric::Uint}});
    }
    return region;
}

// The hardware counts vertices and instances from 0.
std::vector<rdna::VertexInput> vertex_inputs(const Launch& launch, const VertexBatch& batch) {
    std::vector<rdna::VertexInput> inputs(batch.size());
    for (uint32_t i = 0; i < batch.size(); ++i)
        inputs[i] = {batch.vertex_ids[i] - launch.base_vertex, 0, 0, batch.instance_id - launch.base_instance};
    return inputs;
}

rdna::Buffer allocate_ring(runtime::Memory& memory, const char* name, uint32_t bytes, runtime::ScopedRegion& region) {
    if (!region)
        region = {memory, memory.allocate(name, std::max(bytes, 4U))};
    return {region->address(), bytes};
}

rdna::VertexLayout exported_layout(const rdna::ShaderLaunch& info) {
    const bool has_id = info.exports_primitive_id && info.hardware_stage == HardwareStage::LegacyVertex;
    return {info.misc_outputs, info.distance_exports, info.parameters + (has_id ? 1 : 0)};
}

rdna::GeometryStageState ring_layout(const rdna::ShaderLaunch& info, const GeometryInfo& geometry) {
    rdna::GeometryStageState state{.vgprs = {.vertex = std::min(info.vgprs - 5, 4U)},
                                   .max_vertices = geometry.max_vertices,
                                   .vertex_words = info.stream_words};
    uint32_t words = 0;
    for (unsigned stream = 0; stream < rdna::stream_count; ++stream) {
        state.stream_offsets[stream] = words;
        words += info.stream_words[stream] * geometry.max_vertices;
    }
    state.ring_bytes_per_wave = 4 * words * info.wave_size;
    return state;
}

rdna::SubgroupLimits subgroup_limits(const rdna::ShaderLaunch& info, const Interface* geometry) {
    const uint32_t invocations = geometry != nullptr ? geometry->geometry.invocations : 1;
    if (info.max_primitives != 1 && info.max_primitives % invocations != 0)
        fail(ErrorKind::Fault, "a subgroup takes all the invocations of its primitives, or a single one");
    return {info.max_vertices, info.max_primitives, invocations};
}

// A primitive shader gets just the part of each buffer that whole primitives of its stream can still take.
void narrow_feedback(const Feedback& feedback, unsigned stream, RdnaBuffers& buffers) {
    const uint32_t vertices = feedback.capacity(stream, buffers.captured_vertices) * buffers.captured_vertices;
    for_each_bit(feedback.buffers_of(stream), [&](unsigned i) {
        buffers.feedback[i] = {feedback.buffer(i).address + feedback.buffer(i).offset, vertices * feedback.stride(i)};
    });
}

} // namespace

RdnaGeometry::RdnaGeometry(const CompiledPipeline& pipeline, const StagedImages& images) {
    for (const CompiledShader& shader : pipeline.shaders) {
        if (!precedes(shader.stage, Stage::Fragment))
            continue;
        auto bound = std::make_unique<RdnaShader>(shader, images);
        const auto stage = unsigned(bound->info().hardware_stage);
        if (stage >= programs_.size())
            fail(ErrorKind::InvalidInput, "the shader is for an unknown hardware stage");
        programs_[stage] = std::move(bound);
    }
}

const rdna::ShaderLaunch* RdnaGeometry::last() const {
    for (const HardwareStage stage : {HardwareStage::LegacyVertex, HardwareStage::Primitive})
        if (program(stage) != nullptr)
            return &program(stage)->info();
    return nullptr;
}

void RdnaGeometry::begin_batch(const Launch& launch, GeometryOutput& out) {
    const RdnaShader* const legacy = program(HardwareStage::LegacyGeometry);
    const Interface* const geometry = launch.stage(Stage::Geometry).interface;
    if (last() == nullptr || (legacy != nullptr && (geometry == nullptr || !program(HardwareStage::LegacyVertex))))
        fail(ErrorKind::InvalidInput, "the pipeline lacks a shader for one of its stages");
    out.vertices.reset(4 * exported_layout(*last()).parameters);
    for (unsigned i = 0; i < max_feedback_buffers; ++i)
        buffers_.feedback[i] = launch.feedback != nullptr && launch.feedback->is_active()
                                   ? rdna::Buffer{launch.feedback->buffer(i).address, launch.feedback->buffer(i).size}
                                   : rdna::Buffer{};
    if (legacy == nullptr)
        return;
    const rdna::GeometryStageState state = ring_layout(legacy->info(), geometry->geometry);
    const uint32_t lanes = legacy->info().wave_size;
    buffers_.copy_ring = allocate_ring(launch.memory, "the geometry ring", state.ring_bytes_per_wave, geometry_ring_);
    for (unsigned stream = 0; stream < rdna::stream_count; ++stream)
        buffers_.geometry_rings[stream] = {.address = buffers_.copy_ring.address +
                                                      uint64_t{4} * lanes * state.stream_offsets[stream],
                                           .records = lanes,
                                           .stride = 4 * state.vertex_words[stream] * state.max_vertices,
                                           .raw = false,
                                           .interleaves_lanes = true};
}

void RdnaGeometry::run_primitives(const Launch& launch, const VertexBatch& batch,
                                  std::span<const runtime::Primitive> primitives, GeometryOutput& out) {
    const runtime::ScopedRegion attributes = store_attributes(launch.memory, batch, buffers_.attributes);
    begin_batch(launch, out);
    std::vector<runtime::Primitive> kept(primitives.begin(), primitives.end());
    if (launch.stage(Stage::Geometry).interface == nullptr)
        std::ranges::transform(kept, kept.begin(), runtime::without_adjacency);
    finish(launch, {vertex_inputs(launch, batch), kept}, out);
}

void RdnaGeometry::run_patches(const Launch& launch, const VertexBatch& batch,
                               std::span<const runtime::Primitive> patches, GeometryOutput& out) {
    RdnaShader* const hull = program(HardwareStage::Hull);
    const Interface* const control = launch.stage(Stage::TessControl).interface;
    if (hull == nullptr || control == nullptr || hull->info().patches == 0)
        fail(ErrorKind::InvalidInput, "the pipeline lacks a hull shader");
    const runtime::ScopedRegion attributes = store_attributes(launch.memory, batch, buffers_.attributes);
    begin_batch(launch, out);
    DomainBatch domain(launch);
    const uint32_t per_group = hull->info().patches, factor_bytes = 4 * rdna::factor_words(domain.mode.domain);
    buffers_.offchip_ring =
        allocate_ring(launch.memory, "the off-chip ring", hull->info().offchip_bytes, offchip_ring_);
    buffers_.factor_ring = allocate_ring(launch.memory, "the factor ring", per_group * factor_bytes, factor_ring_);
    auto& launcher = hull->bind<rdna::HullLauncher>(launch, buffers_);
    const std::vector<rdna::VertexInput> inputs = vertex_inputs(launch, batch);
    for (size_t first = 0; first < patches.size(); first += per_group) {
        const auto group = patches.subspan(first, std::min<size_t>(per_group, patches.size() - first));
        std::vector<rdna::VertexInput> vertices;
        for (const runtime::Primitive& patch : group)
            std::copy_n(inputs.begin() + patch.vertices[0], launch.patch_vertices, std::back_inserter(vertices));
        launcher.run({vertices, group, control->tessellation.output_vertices});

        domain.clear();
        for (uint32_t patch = 0; patch < group.size(); ++patch)
            domain.add_patch(launcher.levels(factor_ring_->address(), domain.mode.domain, patch), patch,
                             group[patch].id);
        vertices.clear();
        for (const DomainPoint& point : domain.points)
            vertices.push_back({as_bits(point.u), as_bits(point.v), point.patch, point.primitive_id});
        finish(launch, {vertices, domain.primitives}, out);
    }
}

void RdnaGeometry::finish(const Launch& launch, Input input, GeometryOutput& out) {
    if (input.primitives.empty())
        return;
    if (program(HardwareStage::LegacyGeometry) != nullptr)
        run_legacy_geometry(launch, input, out);
    else if (program(HardwareStage::LegacyVertex) != nullptr)
        run_legacy_vertices(launch, input, 0, out);
    else
        run_primitive_shader(launch, input, out);
}

void RdnaGeometry::run_primitive_shader(const Launch& launch, Input input, GeometryOutput& out) {
    RdnaShader& shader = *program(HardwareStage::Primitive);
    const rdna::ShaderLaunch& info = shader.info();
    const Interface* const geometry = launch.stage(Stage::Geometry).interface;
    rdna::PrimitiveShaderState state{geometry == nullptr,
                                     info.amplification,
                                     exported_layout(info),
                                     info.exports_primitive_id,
                                     geometry != nullptr ? vertex_count(geometry->geometry.output)
                                                         : input.primitives[0].count,
                                     info.first_vertex_provokes,
                                     info.max_vertices,
                                     {.vertex = std::min(info.vgprs - 5, 4U)},
                                     geometry != nullptr};
    if (rdna::traits(info.generation).has_attribute_ring) {
        state.attribute_ring =
            allocate_ring(launch.memory, "the attribute ring", state.attribute_bytes(), attribute_ring_).address;
        buffers_.attribute_ring = {state.attribute_ring, 256, state.attribute_stride(), false};
        buffers_.attribute_ring.is_attribute_ring = true;
    }
    buffers_.captured_vertices = state.output_vertices;
    for_each_bit(info.counted_streams, [&](unsigned stream) { narrow_feedback(*launch.feedback, stream, buffers_); });
    auto& launcher = shader.bind<rdna::PrimitiveLauncher>(launch, buffers_);
    streamout_ = {};
    launcher.environment().streamout = info.counted_streams != 0 ? &streamout_ : nullptr;
    const size_t earlier = out.primitives.size();
    rdna::form_subgroups(
        subgroup_limits(info, geometry), input.vertices, input.primitives,
        [&](const rdna::Subgroup& subgroup) { launcher.run(state, subgroup, out.vertices, out.primitives); });
    for_each_bit(info.counted_streams, [&](unsigned stream) {
        launch.feedback->reserve(stream, streamout_.counters.at(rdna::first_stream_counter + stream),
                                 state.output_vertices);
    });
    if (geometry != nullptr)
        return;
    if (out.primitives.size() - earlier != input.primitives.size())
        fail(ErrorKind::Fault, "the vertex shader does not pass its primitives through");
    // The hardware takes the provoking vertex from the draw's state.
    for (size_t i = 0; i < input.primitives.size(); ++i)
        out.primitives[earlier + i].provoking = input.primitives[i].provoking;
}

void RdnaGeometry::run_legacy_geometry(const Launch& launch, Input input, GeometryOutput& out) {
    RdnaShader& shader = *program(HardwareStage::LegacyGeometry);
    const Interface& geometry = *launch.stage(Stage::Geometry).interface;
    const rdna::GeometryStageState state = ring_layout(shader.info(), geometry.geometry);
    const runtime::Topology topology = geometry.geometry.output == Primitive::Points ? runtime::Topology::Points
                                       : geometry.geometry.output == Primitive::Lines
                                           ? runtime::Topology::LineStrip
                                           : runtime::Topology::TriangleStrip;
    auto& launcher = shader.bind<rdna::GeometryStageLauncher>(launch, buffers_);
    const auto run = [&](const rdna::Subgroup& subgroup) {
        launcher.run(state, subgroup);
        for (unsigned stream = 0; stream < rdna::stream_count; ++stream) {
            std::vector<rdna::VertexInput> vertices;
            std::vector<runtime::Primitive> primitives;
            launcher.assemble_stream(stream, topology, {.provoking = launch.provoking}, vertices, primitives);
            if (!primitives.empty())
                run_legacy_vertices(launch, {vertices, primitives}, stream, out);
        }
    };
    rdna::form_subgroups(subgroup_limits(shader.info(), &geometry), input.vertices, input.primitives, run);
}

// The hardware only counts for streamout: it tells each wave how many of its lanes fit in the buffers, and where.
void RdnaGeometry::run_legacy_vertices(const Launch& launch, Input input, uint32_t stream, GeometryOutput& out) {
    RdnaShader& shader = *program(HardwareStage::LegacyVertex);
    const rdna::ShaderLaunch& info = shader.info();
    auto& launcher = shader.bind<rdna::VertexStageLauncher>(launch, buffers_);
    const rdna::VertexStageState state{exported_layout(info), 4, info.streamout_buffers != 0, info.evaluates,
                                       info.streamout_buffers};
    const unsigned corners = input.primitives[0].count;
    const auto run = [&](std::span<const rdna::VertexInput> vertices) {
        const Feedback::Room room = launch.feedback->reserve(stream, vertices.size() / corners, corners);
        rdna::VertexWave wave{.vertices = vertices, .stream = stream, .captured = room.primitives * corners};
        std::ranges::transform(room.offsets, wave.streamout_offsets.begin(), [](uint32_t bytes) { return bytes / 4; });
        if (stream == 0 || wave.captured != 0)
            launcher.run(state, wave, out.vertices);
    };
    rdna::form_vertex_waves({info.wave_size, true, info.exports_primitive_id && !info.evaluates}, input.vertices,
                            input.primitives, out.vertices.size(), stream == 0 ? &out.primitives : nullptr, run);
}

} // namespace tepui::driver
