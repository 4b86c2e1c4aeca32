// A draw, from indices to pixels. Each view is a launch. Within it, each batch of each instance goes through the whole
// pipeline before the next begins, which keeps the order of primitives.
#include "driver/bound_launch.h"
#include "runtime/draw/renderer.h"
#include "runtime/tessellator.h"
#include "util/error.h"

namespace tepui::driver {

namespace {

// Few enough primitives that what tessellation and a geometry shader can make of them fits in memory.
uint32_t batch_size(const CompiledPipeline& pipeline) {
    constexpr uint64_t most_vertices = 1 << 20, most_primitives = 8192;
    uint64_t made = 1;
    if (pipeline.interface(Stage::TessEvaluation) != nullptr)
        made = 2 * uint64_t{runtime::max_tess_level} * runtime::max_tess_level;
    if (const Interface* geometry = pipeline.interface(Stage::Geometry))
        made *= std::max<uint64_t>(uint64_t{geometry->geometry.invocations} * geometry->geometry.max_vertices, 1);
    return uint32_t(std::clamp<uint64_t>(most_vertices / made, 1, most_primitives));
}

// Decodes one attribute of every vertex into four words, as the hardware in front of a vertex shader does.
void fetch_attribute(const VertexAttribute& attribute, VertexBatch& batch) {
    for (uint32_t v = 0; v < batch.size() && attribute.location < batch.locations; ++v) {
        const uint32_t index = attribute.per_instance ? batch.instance_id : batch.vertex_ids[v];
        const size_t offset = size_t{index} * attribute.stride;
        if (offset + attribute.format.bytes() > attribute.data.size())
            fail(ErrorKind::InvalidInput, "the draw uses {} {}, which is past the end of the vertex data",
                 attribute.per_instance ? "instance" : "vertex", index);
        batch.attributes[size_t{v} * batch.locations + attribute.location] =
            attribute.format.decode(&attribute.data[offset]);
    }
}

VertexBatch fetch_vertices(const Interface& interface, const Draw& draw, std::span<const runtime::InputVertex> vertices,
                           uint32_t instance) {
    VertexBatch batch{.instance_id = draw.call.base_instance + instance};
    for (const runtime::InputVertex& vertex : vertices)
        batch.vertex_ids.push_back(vertex.index);
    for (const Varying& input : interface.inputs)
        batch.locations = std::max(batch.locations, input.location + 1);
    batch.attributes.assign(size_t{batch.locations} * batch.size(), {0, 0, 0, as_bits(1)});
    for (const VertexAttribute& attribute : draw.attributes) {
        if (attribute.per_instance && attribute.location < 32)
            batch.instance_attributes |= 1U << attribute.location;
        fetch_attribute(attribute, batch);
    }
    return batch;
}

// Calls visit(batch) for each part of one instance that has primitives.
void for_each_batch(const CompiledPipeline& pipeline, const Draw& draw, const auto& visit) {
    runtime::DrawCall call = draw.call;
    call.instances = std::min(call.instances, 1U);
    const bool has_patches = call.patch_vertices != 0;
    const runtime::AssemblyRules rules{batch_size(pipeline), draw.provoking, true};
    for (runtime::DrawPosition at; !at.is_at_end(call); at = runtime::skip_batch(call, rules, at)) {
        runtime::AssembledBatch batch = runtime::assemble_batch(call, rules, at);
        // Hardware numbers triangles, and OpenGL the quads and polygons that they were cut from.
        using runtime::Topology;
        for (runtime::Primitive& primitive : batch.primitives)
            if (!has_patches && (call.topology == Topology::Quads || call.topology == Topology::QuadStrip))
                primitive.id /= 2;
            else if (!has_patches && call.topology == Topology::Polygon)
                primitive.id = 0;
        if (!batch.primitives.empty())
            visit(batch);
    }
}

void check_patches(const Interface* control, const Interface* evaluation, uint32_t patch_vertices) {
    if ((evaluation != nullptr) != (patch_vertices != 0) || (control != nullptr) != (evaluation != nullptr))
        fail(ErrorKind::InvalidInput, "patches need both tessellation stages, and tessellation needs patches");
    if (patch_vertices > max_patch_vertices)
        fail(ErrorKind::Limit, "a patch has at most {} vertices", max_patch_vertices);
    if (control != nullptr && control->tessellation.input_vertices != patch_vertices)
        fail(ErrorKind::InvalidInput,
             "the program was compiled for patches of {} vertices, and the draw has ones of {}",
             control->tessellation.input_vertices, patch_vertices);
}

void check_draw(const CompiledPipeline& pipeline, const runtime::DrawCall& call) {
    if (pipeline.interface(Stage::Vertex) == nullptr)
        fail(ErrorKind::InvalidInput, "a draw needs a vertex shader");
    if (uint64_t{call.count} * call.instances > max_draw_vertices)
        fail(ErrorKind::Limit, "a draw has at most {} vertices in all its instances", max_draw_vertices);
    const Interface* evaluation = pipeline.interface(Stage::TessEvaluation);
    check_patches(pipeline.interface(Stage::TessControl), evaluation, call.patch_vertices);
    unsigned corners = runtime::vertices_per_primitive(call.topology);
    if (evaluation != nullptr) {
        const TessMode& mode = evaluation->tessellation.mode;
        corners = mode.point_mode ? 1 : mode.domain == TessDomain::Isolines ? 2 : 3;
    }
    if (const Interface* geometry = pipeline.interface(Stage::Geometry);
        geometry != nullptr && vertex_count(geometry->geometry.input) != corners)
        fail(ErrorKind::InvalidInput,
             "the geometry shader takes primitives of {} vertices, and the draw has ones of {}",
             vertex_count(geometry->geometry.input), corners);
}

const Interface& last_vertex_stage(const CompiledPipeline& pipeline) {
    for (const Stage stage : {Stage::Geometry, Stage::TessEvaluation})
        if (const Interface* interface = pipeline.interface(stage))
            return *interface;
    return *pipeline.interface(Stage::Vertex);
}

// The one layer of each attachment that a view is drawn into.
Framebuffer framebuffer_of_view(Framebuffer framebuffer, unsigned view) {
    const auto narrow = [view](Attachment& attachment) {
        if (view >= attachment.layers)
            fail(ErrorKind::InvalidInput, "the draw has a view {}, and an attachment has only {} layers", view,
                 attachment.layers);
        attachment.first_layer += view;
        attachment.layers = 1;
    };
    std::for_each(framebuffer.colors.begin(), framebuffer.colors.end(), narrow);
    for (std::optional<Attachment>* other : {&framebuffer.depth, &framebuffer.stencil})
        if (*other)
            narrow(**other);
    return framebuffer;
}

// One launch of a draw. It is also the Renderer's way back to the executor.
class ViewDraw final : private runtime::WaveShader {
public:
    ViewDraw(Device& device, const Program& program, Bindings& bindings, const Draw& draw,
             const Framebuffer& framebuffer, Feedback& feedback, uint32_t view)
        : pipeline_(program.pipeline()), executor_(program.executor()), draw_(draw),
          fragment_(pipeline_.interface(Stage::Fragment)),
          state_(make_draw_state(draw.raster, framebuffer, last_vertex_stage(pipeline_), fragment_)),
          launch_(device, pipeline_, bindings, view) {
        if (fragment_ != nullptr)
            state_.shader.wave_quads = executor_.wave_quads();
        if (draw.short_cuts && fragment_ != nullptr && !fragment_->fragment.has_side_effects)
            state_.short_cuts = {draw.last_read, divide_up(framebuffer.width, 2), draw.now,
                                 !fragment_->fragment.depends_on_position && fragment_->fragment.fetched_targets == 0};
        launch_.draw = &state_;
        launch_.viewport = state_.setup.viewports[0].transform;
        launch_.framebuffer_height = framebuffer.height;
        launch_.base_vertex = draw.call.index_bytes != 0 ? draw.call.base_vertex : 0;
        launch_.base_instance = draw.call.base_instance;
        launch_.draw_id = draw.draw_id;
        launch_.provoking = draw.provoking;
        launch_.patch_vertices = draw.call.patch_vertices;
        launch_.feedback = &feedback;
    }

    void run() {
        runtime::WorkerPool pool(1);
        runtime::Renderer renderer(launch_.memory, pool);
        executor_.begin(launch_);
        for (uint32_t instance = 0; instance < draw_.call.instances && draw_.call.count != 0; ++instance)
            for_each_batch(pipeline_, draw_, [&](const runtime::AssembledBatch& batch) {
                GeometryOutput out = shade_primitives(fetch(batch, instance), batch.primitives);
                if (!executor_.writes_feedback())
                    launch_.feedback->capture(launch_.memory, executor_, out);
                const runtime::Geometry drawn{std::move(out.vertices), std::move(out.primitives)};
                if (!draw_.raster.discards_primitives)
                    renderer.draw(state_, {&drawn, 1}, fragment_ != nullptr ? this : nullptr);
            });
        executor_.end(launch_);
    }

    void run_outside(OutsideRenderer& renderer, const Framebuffer& framebuffer) {
        if (draw_.raster.discards_primitives || launch_.feedback->is_active() || launch_.patch_vertices != 0)
            fail(ErrorKind::Unsupported, "this renderer has no tessellation and no transform feedback");
        for_each_batch(pipeline_, draw_, [&](const runtime::AssembledBatch& batch) {
            renderer.draw(pipeline_, launch_, {fetch(batch, 0), batch.primitives, draw_.call.instances}, framebuffer);
        });
    }

private:
    VertexBatch fetch(const runtime::AssembledBatch& batch, uint32_t instance) const {
        return fetch_vertices(*pipeline_.interface(Stage::Vertex), draw_, batch.vertices, instance);
    }

    GeometryOutput shade_primitives(const VertexBatch& vertices, const std::vector<runtime::Primitive>& primitives) {
        GeometryOutput out{.provoking = draw_.provoking};
        if (launch_.patch_vertices != 0) {
            executor_.shade_patches(launch_, vertices, primitives, out);
        } else if (pipeline_.interface(Stage::Geometry) != nullptr || executor_.needs_primitives()) {
            executor_.shade_geometry(launch_, vertices, primitives, out);
        } else {
            executor_.shade_vertices(launch_, vertices, out.vertices);
            out.primitives = primitives;
        }
        return out;
    }

    void shade(unsigned /*worker*/, const runtime::FragmentWave& wave, runtime::FragmentOutputs& outputs) override {
        const Fragments fragments(launch_, wave);
        // What a shader leaves unwritten must not depend on the wave before.
        const auto preset = [&](runtime::WaveWords& words, uint8_t byte) {
            std::memset(words.data(), byte, sizeof(uint32_t) * fragments.lanes());
        };
        // Colours 0 and 1 count even without a target, for alpha to coverage and as a second source.
        for (unsigned target = 0; target < runtime::max_color_targets && (target < 2 || state_.colors[target]);
             ++target)
            for (runtime::WaveWords& channel : outputs.colors[target])
                preset(channel, 0);
        if (state_.shader.writes_depth)
            wave.depth(fragments.effective(runtime::PixelPlace::Sample), outputs.depth.data());
        preset(outputs.stencil, 0);
        preset(outputs.sample_mask, 0xff);
        executor_.shade_fragments(launch_, fragments, outputs);
        if (state_.alpha_to_coverage)
            outputs.coverage_alpha = outputs.colors[0][3];
    }

    const CompiledPipeline& pipeline_;
    Executor& executor_;
    const Draw& draw_;
    const Interface* fragment_;
    runtime::DrawState state_;
    BoundLaunch launch_;
};

} // namespace

PrimitiveCounts Device::draw(const Program& program, Bindings& bindings, const Draw& draw,
                             const Framebuffer& framebuffer) {
    check_draw(program.pipeline(), draw.call);
    Feedback feedback(last_vertex_stage(program.pipeline()), draw.feedback);
    for_each_bit(std::max(draw.view_mask, 1U), [&](unsigned view) {
        const Framebuffer target = draw.view_mask != 0 ? framebuffer_of_view(framebuffer, view) : framebuffer;
        ViewDraw launch(*this, program, bindings, draw, target, feedback, view);
        if (renderer != nullptr)
            launch.run_outside(*renderer, target);
        else
            launch.run();
    });
    return feedback.counts;
}

} // namespace tepui::driver
