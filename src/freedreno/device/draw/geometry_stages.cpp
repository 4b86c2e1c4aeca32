#include "freedreno/device/draw/geometry_stages.h"

#include <algorithm>
#include <numeric>

#include "freedreno/device/draw/wave_registers.h"
#include "freedreno/device/registers.h"
#include "util/error.h"

namespace tepui::adreno {
namespace {

Stage last_geometry_stage(const DrawCall& draw) {
    if (draw.get(reg::CP_DRAW_INDX_OFFSET_0_GS_ENABLE) != 0)
        return Stage::Geometry;
    return draw.get(reg::CP_DRAW_INDX_OFFSET_0_TESS_ENABLE) != 0 ? Stage::TessEvaluation : Stage::Vertex;
}

unsigned corners_of_output(uint32_t output) {
    return output == reg::TESS_POINTS ? 1 : output == reg::TESS_LINES ? 2 : 3;
}

runtime::TessMode decode_tess_mode(const Words& registers, const DrawCall& draw) {
    runtime::TessMode mode;
    switch (const uint32_t domain = draw.get(reg::CP_DRAW_INDX_OFFSET_0_PATCH_TYPE)) {
    case reg::TESS_QUADS: mode.domain = runtime::TessDomain::Quads; break;
    case reg::TESS_TRIANGLES: mode.domain = runtime::TessDomain::Triangles; break;
    case reg::TESS_ISOLINES: mode.domain = runtime::TessDomain::Isolines; break;
    default: fail(ErrorKind::Fault, "the draw has the unknown patch type {}", domain);
    }
    switch (const uint32_t spacing = registers.get(reg::PC_TESS_CNTL_SPACING)) {
    case reg::TESS_EQUAL: mode.spacing = runtime::TessSpacing::Equal; break;
    case reg::TESS_FRACTIONAL_ODD: mode.spacing = runtime::TessSpacing::FractionalOdd; break;
    case reg::TESS_FRACTIONAL_EVEN: mode.spacing = runtime::TessSpacing::FractionalEven; break;
    default: fail(ErrorKind::Fault, "PC_TESS_CNTL has the unknown spacing {}", spacing);
    }
    const uint32_t output = registers.get(reg::PC_TESS_CNTL_OUTPUT);
    mode.point_mode = output == reg::TESS_POINTS;
    mode.clockwise = (output == reg::TESS_CW_TRIS) != registers.is_set(reg::PC_PRIMITIVE_CNTL_0_D3D_VERTEX_ORDERING);
    if (!mode.point_mode && (output == reg::TESS_LINES) != (mode.domain == runtime::TessDomain::Isolines))
        fail(ErrorKind::Fault, "PC_TESS_CNTL's output does not suit the draw's patch type");
    return mode;
}

ChainShape decode_hull_shape(const Words& registers, uint32_t patch_vertices) {
    ChainShape shape{.input_vertices = patch_vertices,
                     .outputs = registers.get(reg::PC_TESS_NUM_VERTEX),
                     .is_hull = true,
                     .slot_bytes = 16 * registers.get(reg::PC_HS_INPUT_SIZE_SIZE)};
    // The wave's share of local memory is given in words for each lane.
    if (shape.slot_bytes != 0)
        shape.max_slots = 4 * single_wave_lanes * registers.get(reg::SP_HS_WAVE_INPUT_SIZE) / shape.slot_bytes;
    return shape;
}

// The seventh generation is told only the words of a vertex, in a register that the drivers clamp to about 64.
uint32_t geometry_slot_bytes(const Words& registers, uint32_t vertices) {
    constexpr uint32_t first_clamped_words = 63, most_words = 256;
    if (registers.generation() < 7)
        return 16 * registers.get(reg::PC_PRIMITIVE_CNTL_6_STRIDE_IN_VPC);
    const uint32_t words = registers.get(reg::SP_GS_PRIM_SIZE);
    return 4 * vertices * (words < first_clamped_words ? align_up(words, 4) : most_words);
}

} // namespace

GeometryStages::GeometryStages(Gpu& gpu, const DrawCall& draw, const runtime::DrawCall& call,
                               runtime::Provoking provoking)
    : registers_(gpu.registers), memory_(gpu.memory), provoking_(provoking),
      input_corners_(runtime::vertices_per_primitive(call.topology)), vertex_(gpu.load_shader(Stage::Vertex)),
      fetch_(gpu.registers, gpu.memory), outputs_(gpu.registers, last_geometry_stage(draw)) {
    if ((draw.get(reg::CP_DRAW_INDX_OFFSET_0_TESS_ENABLE) != 0) != (call.patch_vertices != 0))
        fail(ErrorKind::Fault, "a draw has patches if it enables tessellation, and only then");
    if (call.patch_vertices != 0) {
        hull_.emplace(gpu.load_shader(Stage::TessControl));
        domain_.emplace(gpu.load_shader(Stage::TessEvaluation));
        tess_mode_ = decode_tess_mode(registers_, draw);
        hull_shape_ = decode_hull_shape(registers_, call.patch_vertices);
        input_corners_ = corners_of_output(registers_.get(reg::PC_TESS_CNTL_OUTPUT));
    }
    if (last_geometry_stage(draw) == Stage::Geometry) {
        geometry_.emplace(gpu.load_shader(Stage::Geometry));
        geometry_shape_ = {.input_vertices = input_corners_,
                           .outputs = registers_.get(reg::PC_PRIMITIVE_CNTL_5_GS_VERTICES_OUT) + 1,
                           .invocations = registers_.get(reg::PC_PRIMITIVE_CNTL_5_GS_INVOCATIONS) + 1,
                           .slot_bytes = geometry_slot_bytes(registers_, input_corners_)};
    }
}

unsigned GeometryStages::corners() const {
    if (geometry_)
        return corners_of_output(registers_.get(reg::PC_PRIMITIVE_CNTL_5_GS_OUTPUT));
    // Adjacent vertices are dropped.
    return input_corners_ > 3 ? input_corners_ / 2 : input_corners_;
}

uint32_t GeometryStages::batch_primitives() const {
    if (hull_)
        return geometry_ ? 4 : 16;
    return geometry_ ? std::clamp(8192 / (geometry_shape_.outputs * geometry_shape_.invocations), 1U, 512U) : 512;
}

bool GeometryStages::has_side_effects() const {
    const auto writes = [](const std::optional<ShaderState>& shader) {
        return shader && shader->program->writes_memory;
    };
    // Every hull shader stores by address, but to its own patch's part of the buffers.
    const auto is_shared_write = [](const Step& step) {
        return step.instruction.op == Op::StibB || info(step.instruction.op).is_atomic;
    };
    return vertex_.program->writes_memory || writes(domain_) || writes(geometry_) ||
           (hull_ && std::any_of(hull_->program->steps.begin(), hull_->program->steps.end(), is_shared_write));
}

void GeometryStages::shade(runtime::AssembledBatch batch, const GeometryJob& job) {
    job.out.vertices.reset(outputs_.words());
    job.out.input_primitives = batch.primitives.size();
    job.out.vertex_invocations = batch.vertices.size();
    if (!hull_)
        return finish(job, vertex_, uint32_t(batch.vertices.size()), std::move(batch.primitives),
                      [&](const LaneItems& items, LaneMask lanes) { load_vertices(job, batch, items, lanes); });

    shade_patches(job, batch);
    std::vector<DomainPoint> points;
    std::vector<runtime::Primitive> primitives;
    for (uint32_t patch = 0; patch < batch.primitives.size(); ++patch)
        tessellate(job, job.first_patch + patch, points, primitives);
    job.out.domain_invocations = points.size();
    finish(job, *domain_, uint32_t(points.size()), std::move(primitives),
           [&](const LaneItems& items, LaneMask lanes) { load_points(job, points, items, lanes); });
}

void GeometryStages::load_vertices(const GeometryJob& job, const runtime::AssembledBatch& batch, const LaneItems& items,
                                   LaneMask lanes) {
    WaveVertices vertices;
    for_each_lane(lanes, [&](unsigned lane) { vertices[lane] = batch.vertices[items[lane]]; });
    fetch_.load(job.wave, vertices, lanes);
    set_input(job.wave, registers_.get(reg::VFD_CONTROL_1_REGID4VIEWID), lanes, [&](unsigned) { return job.view; });
}

void GeometryStages::load_points(const GeometryJob& job, std::span<const DomainPoint> points, const LaneItems& items,
                                 LaneMask lanes) {
    const auto load = [&](Field number, auto value_of) {
        set_input(job.wave, registers_.get(number), lanes,
                  [&](unsigned lane) { return value_of(points[items[lane]]); });
    };
    load(reg::VFD_CONTROL_3_REGID_TESSX, [](const DomainPoint& point) { return as_bits(point.place.u); });
    load(reg::VFD_CONTROL_3_REGID_TESSY, [](const DomainPoint& point) { return as_bits(point.place.v); });
    load(reg::VFD_CONTROL_3_REGID_DSRELPATCHID, [](const DomainPoint& point) { return point.patch; });
    load(reg::VFD_CONTROL_3_REGID_DSPRIMID, [](const DomainPoint& point) { return point.primitive_id; });
}

void GeometryStages::shade_patches(const GeometryJob& job, const runtime::AssembledBatch& batch) {
    ChainedWaves waves(hull_shape_, uint32_t(batch.primitives.size()));
    while (waves.start_next(job.wave, vertex_)) {
        const auto patch_of = [&](unsigned lane) -> auto& {
            return batch.primitives[waves[lane].primitive];
        };
        LaneItems items;
        for_each_lane(waves.first_stage_lanes(),
                      [&](unsigned lane) { items[lane] = patch_of(lane).vertices[0] + waves[lane].vertex; });
        load_vertices(job, batch, items, waves.first_stage_lanes());
        const auto load = [&](Field number, auto value_of) {
            set_input(job.wave, registers_.get(number), waves.all_lanes(), value_of);
        };
        load(reg::VFD_CONTROL_2_REGID_INVOCATIONID, [&](unsigned lane) { return waves[lane].header; });
        load(reg::VFD_CONTROL_2_REGID_HSRELPATCHID,
             [&](unsigned lane) { return job.first_patch + waves[lane].primitive; });
        load(reg::VFD_CONTROL_1_REGID4PRIMID, [&](unsigned lane) { return patch_of(lane).id; });
        waves.run(job.wave, *hull_);
    }
}

void GeometryStages::tessellate(const GeometryJob& job, uint32_t patch, std::vector<DomainPoint>& points,
                                std::vector<runtime::Primitive>& primitives) {
    const auto [id, levels] =
        read_patch_factors(memory_, registers_.address(reg::PC_TESSFACTOR_ADDR), tess_mode_.domain, patch);
    const runtime::TessellatedPatch& result = job.tessellator.tessellate(tess_mode_, levels);
    const auto first = uint32_t(points.size());
    for (const runtime::TessPoint& place : result.points)
        points.push_back({place, patch, id});
    result.append_primitives(first, id, provoking_, primitives);
}

// Runs the vertex or domain shader on the vertices or points, and the geometry shader if there is one.
void GeometryStages::finish(const GeometryJob& job, ShaderState& shader, uint32_t items,
                            std::vector<runtime::Primitive> primitives, const LoadInputs& load) {
    if (geometry_)
        return shade_geometry(job, shader, primitives, load);
    for (uint32_t first = 0; first < items; first += single_wave_lanes) {
        const LaneMask lanes = first_lanes(std::min(items - first, single_wave_lanes));
        LaneItems numbers;
        std::iota(numbers.begin(), numbers.end(), first);
        job.wave.start(shader, lanes);
        load(numbers, lanes);
        run_stage(job.wave);
        outputs_.collect(job.wave, shader, lanes, job.view, job.out.vertices);
    }
    job.out.streams[0] = std::move(primitives);
}

void GeometryStages::shade_geometry(const GeometryJob& job, ShaderState& first,
                                    std::span<const runtime::Primitive> primitives, const LoadInputs& load) {
    const uint32_t id_register =
        registers_.get(hull_ ? reg::VFD_CONTROL_3_REGID_DSPRIMID : reg::VFD_CONTROL_1_REGID4PRIMID);
    std::vector<uint32_t> flags;
    ChainedWaves waves(geometry_shape_, uint32_t(primitives.size()));
    while (waves.start_next(job.wave, first)) {
        const auto primitive_of = [&](unsigned lane) -> auto& {
            return primitives[waves[lane].primitive];
        };
        LaneItems items;
        for_each_lane(waves.first_stage_lanes(),
                      [&](unsigned lane) { items[lane] = primitive_of(lane).vertices[waves[lane].vertex]; });
        load(items, waves.first_stage_lanes());
        set_input(job.wave, registers_.get(reg::VFD_CONTROL_5_REGID_GSHEADER), waves.all_lanes(),
                  [&](unsigned lane) { return waves[lane].header; });
        set_input(job.wave, id_register, waves.all_lanes(), [&](unsigned lane) { return primitive_of(lane).id; });
        waves.run(job.wave, *geometry_);

        const LaneMask emitting = job.wave.alive;
        outputs_.collect(job.wave, *geometry_, emitting, job.view, job.out.vertices);
        Row buffer;
        const uint32_t* row =
            read_output(job.wave, *geometry_, registers_.get(reg::SP_GS_PRIMITIVE_CNTL_FLAGS_REGID), emitting, buffer);
        for_each_lane(emitting, [&](unsigned lane) { flags.push_back(row[lane]); });
    }
    job.out.geometry_invocations = primitives.size() * geometry_shape_.invocations;
    assemble_strips(flags, job.out);
}

void GeometryStages::assemble_strips(std::span<const uint32_t> flags, ShadedBatch& out) const {
    using enum runtime::Topology;
    const runtime::Topology topology = std::array{Points, LineStrip, TriangleStrip}[corners() - 1];
    for_each_strip(flags, [&](uint32_t first, uint32_t count, uint32_t stream) {
        runtime::assemble(topology, first, count, out.streams[stream], provoking_);
    });
}

} // namespace tepui::adreno
