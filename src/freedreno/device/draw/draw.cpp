// One draw, from its indices to memory:
//
//     assembly -> geometry stages -> streamout -> the runtime's renderer, which calls the fragment stage
//
// The draw is cut into batches. The workers shade a round of batches at once, and its results then go on in the draw's
// order, so that nothing depends on the number of threads.
#include "freedreno/device/draw/fragment_stage.h"
#include "freedreno/device/draw/geometry_stages.h"
#include "freedreno/device/registers.h"
#include "util/error.h"

namespace tepui::adreno {

// What outlasts a draw, because it is costly to make.
class Graphics {
public:
    struct Worker {
        explicit Worker(Gpu& gpu) : counters(gpu.counters.fresh()), wave(gpu.memory, counters) {}

        runtime::Counters counters;
        Wave wave;
        runtime::Tessellator tessellator;
        VaryingTables varyings;
    };

    explicit Graphics(Gpu& gpu) : renderer(gpu.memory, gpu.workers), workers(gpu.workers) {}

    runtime::Renderer renderer;
    runtime::PerWorker<Worker> workers;
};

namespace {

// One patch can become thousands of triangles, and a round keeps them all.
constexpr size_t batches_in_round = 16, tessellated_batches_in_round = 4;

runtime::Topology decode_topology(uint32_t type) {
    using enum runtime::Topology;
    switch (type) {
    case reg::DI_PT_POINTLIST: return Points;
    case reg::DI_PT_LINELIST:
    case reg::DI_PT_RECTLIST: return Lines;
    case reg::DI_PT_LINESTRIP: return LineStrip;
    case reg::DI_PT_LINELOOP: return LineLoop;
    case reg::DI_PT_TRILIST: return Triangles;
    case reg::DI_PT_TRISTRIP: return TriangleStrip;
    case reg::DI_PT_TRIFAN: return TriangleFan;
    case reg::DI_PT_LINE_ADJ: return LinesAdjacency;
    case reg::DI_PT_LINESTRIP_ADJ: return LineStripAdjacency;
    case reg::DI_PT_TRI_ADJ: return TrianglesAdjacency;
    case reg::DI_PT_TRISTRIP_ADJ: return TriangleStripAdjacency;
    default: fail(ErrorKind::Fault, "a draw cannot have the type {}", reg::name_of(reg::pc_di_primtype(type)));
    }
}

runtime::DrawCall decode_call(Gpu& gpu, const DrawCall& draw) {
    runtime::DrawCall call{
        .count = draw.count, .instances = draw.instances, .base_vertex = gpu.registers.get(reg::VFD_INDEX_OFFSET)};
    const uint32_t type = draw.get(reg::CP_DRAW_INDX_OFFSET_0_PRIM_TYPE);
    if (type > reg::DI_PT_PATCHES0)
        call.patch_vertices = type - reg::DI_PT_PATCHES0;
    else
        call.topology = decode_topology(type);
    if (draw.get(reg::CP_DRAW_INDX_OFFSET_0_SOURCE_SELECT) != reg::DI_SRC_SEL_DMA)
        return call;

    const uint32_t size = draw.get(reg::CP_DRAW_INDX_OFFSET_0_INDEX_SIZE);
    if (size > reg::INDEX4_SIZE_32_BIT)
        fail(ErrorKind::Fault, "the draw has the unknown index size {}", size);
    call.index_bytes = uint8_t(1 << size);
    if (gpu.registers.is_set(reg::PC_PRIMITIVE_CNTL_0_PRIMITIVE_RESTART))
        call.restart_index = gpu.registers.get(reg::PC_RESTART_INDEX);
    if (draw.first_index < draw.max_indices)
        call.indices =
            gpu.memory.view(draw.index_address + uint64_t{draw.first_index} * call.index_bytes,
                            uint64_t{std::min(draw.count, draw.max_indices - draw.first_index)} * call.index_bytes);
    return call;
}

runtime::Provoking decode_provoking(const Words& registers) {
    return registers.is_set(reg::PC_PRIMITIVE_CNTL_0_PROVOKING_VTX_LAST) ? runtime::Provoking::Last
                                                                         : runtime::Provoking::First;
}

// A bit for each view. Chips that have no mask of views leave its register 0.
uint32_t decode_views(const Words& registers) {
    if (!registers.is_set(reg::PC_MULTIVIEW_CNTL_ENABLE))
        return 1;
    const uint32_t mask = registers.get(reg::PC_MULTIVIEW_MASK);
    return uint32_t(low_mask(registers.get(reg::PC_MULTIVIEW_CNTL_VIEWS))) & (mask != 0 ? mask : ~0U);
}

class DrawRunner {
public:
    DrawRunner(Gpu& gpu, const DrawCall& draw)
        : gpu_(gpu), graphics_(*gpu.graphics), call_(decode_call(gpu, draw)),
          draws_rectangles_(draw.get(reg::CP_DRAW_INDX_OFFSET_0_PRIM_TYPE) == reg::DI_PT_RECTLIST),
          stages_(gpu, draw, call_, decode_provoking(gpu.registers)) {
        rules_ = {.batch_primitives = stages_.batch_primitives(),
                  .provoking = decode_provoking(gpu.registers),
                  .keeps_adjacency = stages_.has_geometry_shader(),
                  .provoking_leads = gpu.registers.is_set(reg::PC_PRIMITIVE_CNTL_0_D3D_VERTEX_ORDERING)};
        if (draws_rectangles_ && stages_.has_geometry_shader())
            fail(ErrorKind::Fault, "rectangles cannot go through a geometry shader");
        if (stages_.tessellates()) {
            // The batches of a round lie side by side in the tessellation buffers. Drivers set the size 0 if the hull
            // shader has no outputs, and the levels of one batch always fit.
            const uint32_t room =
                draw.subdraw_size != 0 ? draw.subdraw_size / call_.patch_vertices : rules_.batch_primitives;
            if (room == 0)
                fail(ErrorKind::Fault, "CP_SET_SUBDRAW_SIZE leaves no room for a patch");
            rules_.batch_primitives = std::min(rules_.batch_primitives, room);
            round_size_ = std::min<size_t>(tessellated_batches_in_round, room / rules_.batch_primitives);
        }
        if (!gpu.registers.is_set(reg::PC_RASTER_CNTL_DISCARD))
            prepare_rendering();
    }

    void run(uint32_t view) {
        gpu_.count(Statistic::InputVertices, uint64_t{runtime::count_vertices(call_)} * call_.instances);
        for (runtime::DrawPosition next; !next.is_at_end(call_);) {
            std::vector<runtime::DrawPosition> starts;
            for (; !next.is_at_end(call_) && starts.size() < round_size_;
                 next = runtime::skip_batch(call_, rules_, next))
                starts.push_back(next);
            std::vector<runtime::Geometry> geometry;
            for (ShadedBatch& batch : shade_round(starts, view)) {
                count_and_stream_out(batch);
                geometry.push_back({std::move(batch.vertices),
                                    std::move(batch.streams[gpu_.registers.get(reg::PC_RASTER_CNTL_STREAM)])});
                gpu_.count(Statistic::ClipperInvocations, geometry.back().primitives.size());
                if (draws_rectangles_)
                    turn_lines_into_rectangles(gpu_.registers, geometry.back());
            }
            if (targets_)
                render(geometry);
        }
    }

private:
    Graphics::Worker& worker(unsigned number) { return graphics_.workers.get(number, gpu_); }

    void prepare_rendering() {
        const Shapes shapes = draws_rectangles_ ? Shapes::Rectangles : Shapes(stages_.corners() - 1);
        state_.setup = decode_setup(gpu_.registers, gpu_.model.core, stages_.outputs().raster_inputs(), shapes);
        targets_.emplace(gpu_.registers, gpu_.model.core, state_);
        const unsigned raster_samples = state_.setup.rules.samples.count;
        if (raster_samples != 1 && state_.samples != 1 && raster_samples != state_.samples)
            fail(ErrorKind::Fault, "GRAS has {} samples in a pixel, and RB has {}", raster_samples, state_.samples);
        // A geometry shader's own primitive id is an ordinary varying.
        const uint32_t id_location = gpu_.registers.get(reg::VPC_CNTL_0_PRIMIDLOC);
        const bool supplies_id = !stages_.has_geometry_shader() || !stages_.outputs().writes(id_location);
        fragment_.emplace(gpu_, state_, supplies_id ? id_location : no_location, [this](unsigned number) {
            return FragmentStage::Tools{worker(number).wave, worker(number).varyings};
        });
    }

    std::vector<ShadedBatch> shade_round(std::span<const runtime::DrawPosition> starts, uint32_t view) {
        std::vector<ShadedBatch> batches(starts.size());
        const auto shade = [&](size_t i, unsigned number) {
            Graphics::Worker& own = worker(number);
            stages_.shade(runtime::assemble_batch(call_, rules_, starts[i]),
                          {own.wave, own.tessellator, view, uint32_t(i) * rules_.batch_primitives, batches[i]});
        };
        gpu_.workers.for_each(starts.size(), shade,
                              starts.size() == 1 || stages_.has_side_effects() ? 1 : gpu_.workers.size());
        return batches;
    }

    void count_and_stream_out(const ShadedBatch& batch) {
        gpu_.count(Statistic::InputPrimitives, batch.input_primitives);
        gpu_.count(Statistic::VertexInvocations, batch.vertex_invocations);
        gpu_.count(Statistic::TessControlPatches, stages_.tessellates() ? batch.input_primitives : 0);
        gpu_.count(Statistic::TessEvaluationInvocations, batch.domain_invocations);
        gpu_.count(Statistic::GeometryInvocations, batch.geometry_invocations);
        for (unsigned stream = 0; stream < vertex_streams; ++stream) {
            gpu_.count(Statistic::GeometryPrimitives, stages_.has_geometry_shader() ? batch.streams[stream].size() : 0);
            stream_out(gpu_, stream, batch.vertices, batch.streams[stream]);
        }
    }

    void render(std::span<const runtime::Geometry> geometry) {
        const runtime::DrawCounts counts = graphics_.renderer.draw(state_, geometry, &*fragment_);
        gpu_.count(Statistic::ClipperPrimitives, counts.clipper_outputs);
        gpu_.count(Statistic::FragmentInvocations, counts.fragment_invocations);
        if (!gpu_.registers.is_set(reg::RB_SAMPLE_COUNT_CONTROL_DISABLE))
            gpu_.samples_passed += counts.samples_passed;
    }

    Gpu& gpu_;
    Graphics& graphics_;
    runtime::DrawCall call_;
    bool draws_rectangles_;
    GeometryStages stages_;
    runtime::AssemblyRules rules_;
    size_t round_size_ = batches_in_round;

    // These are not set if the primitives are discarded before the rasteriser.
    runtime::DrawState state_;
    std::optional<RenderTargets> targets_;
    std::optional<FragmentStage> fragment_;
};

} // namespace

void run_draw(Gpu& gpu, const DrawCall& draw) {
    if (draw.count == 0 || draw.instances == 0)
        return;
    if (gpu.registers.get(reg::VFD_MODE_CNTL_RENDER_MODE) != reg::RENDERING_PASS)
        fail(ErrorKind::Fault, "VFD_MODE_CNTL asks for a binning pass, which the simulator does not model");
    if (!gpu.graphics)
        gpu.graphics = std::make_shared<Graphics>(gpu);
    gpu.graphics->workers.for_each_made([&](Graphics::Worker& worker) { worker.counters = gpu.counters.fresh(); });
    DrawRunner runner(gpu, draw);
    for_each_bit(decode_views(gpu.registers), [&](unsigned view) { runner.run(view); });
    gpu.graphics->workers.for_each_made([&](const Graphics::Worker& worker) { gpu.counters.add(worker.counters); });
}

} // namespace tepui::adreno
