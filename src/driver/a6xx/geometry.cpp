#include "driver/a6xx/geometry.h"

#include "freedreno/simulator/chain.h"

namespace tepui::driver {
namespace {

// The sizes that turnip gives the tessellation buffers. A draw with more patches goes through them in rounds.
constexpr uint32_t tess_factor_bytes = 8 * 1024, tess_parameter_bytes = 128 * 1024;

uint32_t domain_point_input(const DomainPoint& point, ir3::Semantic semantic, unsigned component) {
    if (semantic == ir3::Semantic::TessCoord)
        return as_bits(component == 0 ? point.u : point.v);
    return semantic == ir3::Semantic::PatchInBatch ? point.patch : point.primitive_id;
}

} // namespace

A6xxGeometry::A6xxGeometry(const Launch& launch, const A6xxStages& stages, adreno::Wave& wave, A6xxDrawMemory& added)
    : launch_(launch), stages_(stages), wave_(wave) {
    if (stages[unsigned(Stage::Fragment)])
        vertex_words_ = stage(Stage::Fragment).info.varying_words;
    for (const StageState& each : launch.stages)
        for (size_t i = 0; each.interface != nullptr && i < each.interface->feedback.outputs.size(); ++i)
            vertex_words_ = std::max(vertex_words_, 4 * (each.interface->feedback.outputs[i].location + 1));
    if (!stages[unsigned(Stage::TessControl)])
        return;
    const TessDomain domain = launch.stage(Stage::TessControl).interface->tessellation.mode.domain;
    const uint32_t stride = std::max(stage(Stage::TessControl).info.patch_stride, 16U);
    buffered_patches_ =
        std::clamp(tess_parameter_bytes / stride, 1U, tess_factor_bytes / 4 / adreno::factor_record_words(domain));
    runtime::Memory& memory = launch.memory;
    factors_ = {memory, memory.allocate("tessellation factors", tess_factor_bytes)};
    parameters_ = {memory, memory.allocate("tessellation parameters", uint64_t{buffered_patches_} * stride)};
    added.tess_factors = factors_->address();
    added.tess_parameters = parameters_->address();
}

A6xxGeometry::Inputs A6xxGeometry::vertex_inputs(const VertexBatch& batch) const {
    return [&batch, base = launch_.base_instance](const ir3::RegisterBinding& input, unsigned i, uint32_t vertex) {
        if (input.semantic == ir3::Semantic::Location)
            return input.location < batch.locations ? batch.attribute(vertex, input.location).at(i) : 0;
        if (input.semantic == ir3::Semantic::InstanceInDraw)
            return batch.instance_id - base;
        return input.semantic == ir3::Semantic::VertexId ? batch.vertex_ids[vertex] : batch.instance_id;
    };
}

void A6xxGeometry::shade_vertices(const VertexBatch& batch, runtime::ShadedVertices& out) {
    out.reset(vertex_words_);
    run_alone(stage(Stage::Vertex), batch.size(), vertex_inputs(batch), out);
}

void A6xxGeometry::shade_geometry(const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                                  GeometryOutput& out) {
    out.vertices.reset(vertex_words_);
    run_with_geometry(stage(Stage::Vertex), primitives, vertex_inputs(batch), out);
}

void A6xxGeometry::shade_patches(const VertexBatch& batch, std::span<const runtime::Primitive> patches,
                                 GeometryOutput& out) {
    out.vertices.reset(vertex_words_);
    DomainBatch domain(launch_);
    for (size_t first = 0; first < patches.size(); first += buffered_patches_) {
        const auto count = uint32_t(std::min<size_t>(patches.size() - first, buffered_patches_));
        run_control(batch, patches.subspan(first, count));
        domain.clear();
        for (uint32_t patch = 0; patch < count; ++patch) {
            const adreno::PatchFactors factors =
                adreno::read_patch_factors(launch_.memory, factors_->address(), domain.mode.domain, patch);
            domain.add_patch(factors.levels, patch, factors.primitive_id);
        }
        run_evaluation(domain, out);
    }
}

void A6xxGeometry::run_alone(A6xxStage& shader, uint32_t items, const Inputs& inputs, runtime::ShadedVertices& out) {
    for (uint32_t first = 0; first < items; first += adreno::single_wave_lanes) {
        const adreno::LaneMask lanes = low_mask(std::min(items - first, adreno::single_wave_lanes));
        wave_.start(shader.state, lanes);
        shader.set_inputs(wave_, lanes, [&](const ir3::RegisterBinding& input, unsigned i, unsigned lane) {
            return inputs(input, i, first + lane);
        });
        adreno::run_stage(wave_);
        collect(shader, lanes, out);
    }
}

// A wave starts with a lane for each input vertex, and goes on with one for each vertex that may be emitted.
void A6xxGeometry::run_with_geometry(A6xxStage& first, std::span<const runtime::Primitive> primitives,
                                     const Inputs& inputs, GeometryOutput& out) {
    A6xxStage& geometry = stage(Stage::Geometry);
    const GeometryInfo& shape = launch_.stage(Stage::Geometry).interface->geometry;
    const unsigned corners = vertex_count(shape.input);
    adreno::ChainedWaves waves({.input_vertices = corners,
                                .outputs = shape.max_vertices,
                                .invocations = shape.invocations,
                                .slot_bytes = corners * geometry.info.vertex_stride},
                               uint32_t(primitives.size()));
    const auto input_of = [&](const ir3::RegisterBinding& input, unsigned i, unsigned lane) {
        const runtime::Primitive& primitive = primitives[waves[lane].primitive];
        if (input.semantic == ir3::Semantic::GeometryHeader)
            return waves[lane].header;
        if (input.semantic == ir3::Semantic::PrimitiveId)
            return primitive.id;
        return inputs(input, i, primitive.vertices[waves[lane].vertex]);
    };
    const uint32_t first_vertex = out.vertices.size();
    std::vector<uint32_t> flags;
    while (waves.start_next(wave_, first.state)) {
        first.set_inputs(wave_, waves.all_lanes(), input_of);
        waves.run(wave_, geometry.state);
        if (shape.max_vertices != 0)
            collect(geometry, wave_.alive, out.vertices, &flags);
    }
    adreno::for_each_strip(flags, [&](uint32_t start, uint32_t count, uint32_t stream) {
        out.add_strip(shape.output, first_vertex + start, count, stream);
    });
}

void A6xxGeometry::run_control(const VertexBatch& batch, std::span<const runtime::Primitive> patches) {
    A6xxStage& vertex = stage(Stage::Vertex);
    A6xxStage& control = stage(Stage::TessControl);
    const TessellationInfo& shape = launch_.stage(Stage::TessControl).interface->tessellation;
    const uint32_t slot_bytes = shape.input_vertices * control.info.vertex_stride;
    adreno::ChainedWaves waves({.input_vertices = shape.input_vertices,
                                .outputs = shape.output_vertices,
                                .is_hull = true,
                                .slot_bytes = slot_bytes,
                                .max_slots = control.state.core.hull_input_bytes / std::max(slot_bytes, 1U)},
                               uint32_t(patches.size()));
    const Inputs inputs = vertex_inputs(batch);
    const auto input_of = [&](const ir3::RegisterBinding& input, unsigned i, unsigned lane) {
        const adreno::ChainedWaves::Lane& own = waves[lane];
        switch (input.semantic) {
        case ir3::Semantic::ControlHeader: return own.header;
        case ir3::Semantic::PatchInBatch: return own.primitive;
        case ir3::Semantic::PrimitiveId: return patches[own.primitive].id;
        default: return inputs(input, i, patches[own.primitive].vertices[0] + own.vertex);
        }
    };
    while (waves.start_next(wave_, vertex.state)) {
        vertex.set_inputs(wave_, waves.all_lanes(), input_of);
        waves.run(wave_, control.state);
    }
}

void A6xxGeometry::run_evaluation(const DomainBatch& domain, GeometryOutput& out) {
    A6xxStage& evaluation = stage(Stage::TessEvaluation);
    const Inputs inputs = [&](const ir3::RegisterBinding& input, unsigned i, uint32_t point) {
        return domain_point_input(domain.points[point], input.semantic, i);
    };
    if (stages_[unsigned(Stage::Geometry)])
        return run_with_geometry(evaluation, domain.primitives, inputs, out);
    const uint32_t first_vertex = out.vertices.size();
    run_alone(evaluation, uint32_t(domain.points.size()), inputs, out.vertices);
    for (runtime::Primitive primitive : domain.primitives) {
        for (uint32_t& vertex : std::span(primitive.vertices).first(primitive.count))
            vertex += first_vertex;
        out.primitives.push_back(primitive);
    }
}

void A6xxGeometry::collect(const A6xxStage& from, adreno::LaneMask lanes, runtime::ShadedVertices& out,
                           std::vector<uint32_t>* flags) const {
    const Interface& interface = *launch_.stage(from.stage).interface;
    const uint32_t first = out.size();
    out.resize(first + std::popcount(uint64_t(lanes)));
    from.read_outputs(wave_, lanes, [&](const ir3::RegisterBinding& output, unsigned i, const uint32_t* values) {
        uint32_t vertex = first;
        adreno::for_each_lane(lanes, [&](unsigned lane) {
            if (output.semantic == ir3::Semantic::VertexFlags && flags != nullptr)
                flags->push_back(values[lane]);
            else if (output.location >= location::first_builtin)
                set_builtin_output(interface, output.location, i, values[lane], out[vertex]);
            else if (4 * output.location + i < vertex_words_)
                out.varyings(vertex)[4 * output.location + i] = values[lane];
            ++vertex;
        });
    });
}

} // namespace tepui::driver
