// A draw is cut into batches of primitives. Where its stages allow, a round of batches is shaded on all cores and then
// drawn; otherwise batches go one by one. Neither depends on the number of cores.
#include "amd/device/draw/draw_engine.h"

#include <algorithm>

#include "amd/device/draw/pixel_stage.h"
#include "amd/device/draw/tessellation.h"

namespace tepui::amd_device {
namespace {

constexpr size_t batches_in_round = 32;
// A geometry shader multiplies its input, and a batch's output must stay small.
constexpr uint32_t geometry_threads_in_batch = 256;
// So much shaded geometry is drawn before more is made.
constexpr size_t most_waiting_primitives = 16384;
// A real GPU would be reset long before it finished more.
constexpr uint64_t max_draw_vertices = uint64_t{1} << 28;

void check_stages(reg::VGT_SHADER_STAGES_EN stages, bool has_patches) {
    refuse_if(stages.gs_fast_launch != 0, "a mesh shader");
    refuse_if(stages.dispatch_draw_en, "VGT_SHADER_STAGES_EN.DISPATCH_DRAW_EN");
    using Export = reg::VGT_STAGES_ES_EN;
    using Vertex = reg::VGT_STAGES_VS_EN;
    const bool has_export_stage = stages.gs_en || stages.primgen_en;
    const uint32_t exporting = stages.hs_en ? Export::ES_STAGE_DS : Export::ES_STAGE_REAL;
    const uint32_t vertex = stages.gs_en   ? Vertex::VS_STAGE_COPY_SHADER
                            : stages.hs_en ? Vertex::VS_STAGE_DS
                                           : Vertex::VS_STAGE_REAL;
    if (stages.ls_en != stages.hs_en || stages.es_en != (has_export_stage ? exporting : 0) ||
        stages.vs_en != (stages.primgen_en ? 0 : vertex))
        fail(ErrorKind::Fault, "VGT_SHADER_STAGES_EN enables stages that do not fit together");
    if (has_patches != (stages.hs_en != 0))
        fail(ErrorKind::Fault, "a draw is of patches exactly if the hull stage is on");
}

// The hardware rotates a triangle's vertices before it interpolates. Its rule is not published; here the one opposite
// the longest edge comes first. On half a rectangle, a value that varies along one side then depends on one weight
// only, and rounds alike in a whole row or column, which zink's blits count on.
void rotate_triangle(const runtime::ShadedVertices& vertices, runtime::Primitive& triangle) {
    std::array<float, 3> x, y, opposite_edges;
    for (unsigned v = 0; v < 3; ++v) {
        const auto& position = vertices[triangle.vertices[v]].position;
        x[v] = position[0] / position[3];
        y[v] = position[1] / position[3];
    }
    for (unsigned v = 0; v < 3; ++v) {
        const float dx = x[(v + 1) % 3] - x[(v + 2) % 3], dy = y[(v + 1) % 3] - y[(v + 2) % 3];
        opposite_edges[v] = dx * dx + dy * dy;
    }
    const auto first = std::max_element(opposite_edges.begin(), opposite_edges.end()) - opposite_edges.begin();
    std::rotate(triangle.vertices.begin(), triangle.vertices.begin() + first, triangle.vertices.begin() + 3);
    triangle.provoking = (triangle.provoking + 3 - first) % 3;
}

class Draw {
public:
    Draw(const DrawContext& context, runtime::Renderer& renderer, const DrawCall& call)
        : gpu_(context.gpu), renderer_(renderer), call_(decode_draw_call(gpu_.memory, context.registers, call)),
          rules_(decode_assembly_rules(context.registers)) {
        const Registers& registers = context.registers;
        const auto stages = registers.get<reg::VGT_SHADER_STAGES_EN>();
        check_stages(stages, call_.patch_vertices != 0);
        if (!stages.primgen_en && !gpu_.model.traits().has_legacy_stages)
            fail(ErrorKind::Fault, "VGT_SHADER_STAGES_EN enables a legacy stage, and the chip has only NGG");
        last_stage_ = stages.primgen_en ? make_primitive_stage(context) : make_legacy_stages(context);
        varying_words_ = 4 * decode_vertex_layout(registers).parameters;
        if (stages.hs_en)
            rules_.batch_primitives = tessellation_.emplace(context).patches_per_group();
        else if (stages.gs_en)
            rules_.batch_primitives =
                divide_up(geometry_threads_in_batch, decode_subgroup_limits(registers).invocations);
        if (registers.get<reg::PA_CL_CLIP_CNTL>().dx_rasterization_kill)
            return;
        output_.emplace(gpu_, registers);
        if (output_->runs_pixel_shader)
            pixel_stage_.emplace(context, output_->draw);
    }

    void run() {
        gpu_.queries.add(InputVertices, uint64_t{runtime::count_vertices(call_)} * call_.instances);
        runtime::Geometry waiting;
        waiting.vertices.reset(varying_words_);
        runtime::DrawPosition next;
        // Until a shader has run, it is not known which code it jumps to, and so whether it writes memory.
        for (bool has_run = false; !next.is_at_end(call_) && (tessellation_ || !has_run || !last_stage_->is_parallel());
             next = runtime::skip_batch(call_, rules_, next)) {
            StageOutput output{0, waiting};
            shade_in_order(fetch(next, output), output);
            add_statistics(output);
            has_run |= output.statistics[InputPrimitives] != 0;
        }
        draw_and_clear(waiting);
        while (!next.is_at_end(call_))
            next = run_round(next);
    }

private:
    StageInput fetch(runtime::DrawPosition start, StageOutput& output) const {
        runtime::AssembledBatch batch = runtime::assemble_batch(call_, rules_, start);
        StageInput input{std::vector<rdna::VertexInput>(batch.vertices.size()), std::move(batch.primitives)};
        for (uint32_t i = 0; i < batch.vertices.size(); ++i)
            input.vertices[i] = {batch.vertices[i].index, tessellation_ ? i : 0, 0, batch.vertices[i].instance};
        output.statistics[InputPrimitives] += input.primitives.size();
        return input;
    }

    void shade_in_order(const StageInput& input, StageOutput& output) {
        const auto finish = [&](const StageInput& last_input) {
            last_stage_->shade(last_input, output);
            if (std::max<size_t>(output.geometry.primitives.size(), output.geometry.vertices.size()) >=
                most_waiting_primitives)
                draw_and_clear(output.geometry);
        };
        if (tessellation_)
            tessellation_->run(input, output, finish);
        else
            finish(input);
    }

    // Returns where the next round starts.
    runtime::DrawPosition run_round(runtime::DrawPosition next) {
        std::vector<runtime::DrawPosition> starts;
        for (; !next.is_at_end(call_) && starts.size() < batches_in_round;
             next = runtime::skip_batch(call_, rules_, next))
            starts.push_back(next);
        std::vector<runtime::Geometry> batches(starts.size());
        std::vector<StageOutput> outputs;
        outputs.reserve(batches.size());
        for (runtime::Geometry& batch : batches) {
            batch.vertices.reset(varying_words_);
            outputs.push_back({0, batch});
        }
        gpu_.workers().for_each(starts.size(), [&](size_t i, unsigned worker) {
            outputs[i].worker = worker;
            last_stage_->shade(fetch(starts[i], outputs[i]), outputs[i]);
        });
        for (const StageOutput& output : outputs)
            add_statistics(output);
        draw(batches);
        return next;
    }

    void add_statistics(const StageOutput& output) {
        for (unsigned i = 0; i < StatisticCount; ++i)
            gpu_.queries.add(Statistic(i), output.statistics[i]);
    }

    // The order stays where it would show: in an outline's stipple, or to a shader that reads single vertices.
    bool rotates_triangles() const {
        const runtime::SetupState& setup = output_->draw.setup;
        return setup.front.mode == runtime::PolygonMode::Fill && setup.back.mode == runtime::PolygonMode::Fill &&
               !(pixel_stage_ && pixel_stage_->sees_vertex_order());
    }

    void draw(std::span<runtime::Geometry> batches) {
        if (!output_) {
            for (const runtime::Geometry& batch : batches)
                gpu_.queries.add(ClipperInvocations, batch.primitives.size());
            return;
        }
        if (rotates_triangles())
            for (runtime::Geometry& batch : batches)
                for (runtime::Primitive& primitive : batch.primitives)
                    if (primitive.count == 3)
                        rotate_triangle(batch.vertices, primitive);
        const runtime::DrawCounts counts =
            renderer_.draw(output_->draw, batches, pixel_stage_ ? &*pixel_stage_ : nullptr);
        gpu_.queries.add(ClipperInvocations, counts.clipper_inputs);
        gpu_.queries.add(ClipperPrimitives, counts.clipper_outputs);
        gpu_.queries.add(PixelInvocations, counts.fragment_invocations);
        gpu_.queries.samples_passed += output_->counts_samples ? counts.samples_passed : 0;
    }

    void draw_and_clear(runtime::Geometry& geometry) {
        draw({&geometry, 1});
        geometry.vertices.resize(0);
        geometry.primitives.clear();
    }

    Gpu& gpu_;
    runtime::Renderer& renderer_;
    runtime::DrawCall call_;
    runtime::AssemblyRules rules_;
    uint32_t varying_words_ = 0;
    std::optional<TessellationStages> tessellation_;
    std::unique_ptr<LastStage> last_stage_;
    std::optional<OutputState> output_; // unless primitives are discarded
    std::optional<PixelStage> pixel_stage_;
};

} // namespace

struct DrawEngine::Units {
    runtime::Renderer renderer;
    runtime::PerWorker<WorkerLaunchers> launchers;
};

DrawEngine::DrawEngine(Gpu& gpu)
    : gpu_(gpu), units_(new Units{{gpu.memory, gpu.workers()}, runtime::PerWorker<WorkerLaunchers>(gpu.workers())}) {}

DrawEngine::~DrawEngine() = default;

void DrawEngine::draw(const Registers& registers, const DrawCall& call) {
    if (call.count == 0 || call.instances == 0)
        return;
    if (uint64_t{call.count} * call.instances > max_draw_vertices)
        fail(ErrorKind::Limit, "a draw has at most {} vertices in all its instances", max_draw_vertices);
    const DrawContext context{gpu_, registers, units_->launchers};
    const auto collect_counts = [&] {
        units_->launchers.for_each_made(
            [&](WorkerLaunchers& worker) { gpu_.counters.add(std::exchange(worker.counters, gpu_.counters.fresh())); });
    };
    try {
        // As a task, it runs with the default rounding and denormals whatever the application has set.
        gpu_.workers().for_each(1, [&](size_t, unsigned) { Draw(context, units_->renderer, call).run(); });
    } catch (const Error&) {
        collect_counts();
        throw;
    }
    collect_counts();
}

} // namespace tepui::amd_device
