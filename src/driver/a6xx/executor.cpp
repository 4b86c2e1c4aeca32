// Plays the fixed-function parts that feed Adreno waves: it packs vertices, primitives and quads into lanes, fills the
// input registers that the launch names, and collects the output registers.
#include "driver/a6xx/executor.h"

#include <cmath>

#include "api/compile.h"
#include "driver/a6xx/stage.h"
#include "freedreno/ir3/backend.h"
#include "freedreno/isa/geometry_header.h"
#include "freedreno/simulator/chain.h"
#include "freedreno/simulator/dispatch.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::driver {
namespace {

class A6xxExecutor : public Executor {
public:
    explicit A6xxExecutor(const CompiledPipeline& pipeline) {
        const adreno::Core& core = ir3::core_of(find_backend(pipeline.target).chip());
        for (const CompiledShader& shader : pipeline.shaders)
            if (!shader.binning)
                stages_.at(unsigned(shader.stage)) = std::make_unique<A6xxStage>(core, shader);
    }

    void begin(const Launch& launch) override {
        descriptors_.emplace(launch.memory);
        for (const std::unique_ptr<A6xxStage>& each : stages_)
            if (each)
                each->bind(launch, *descriptors_);
        wave_ = std::make_unique<adreno::Wave>(launch.memory, launch.counters);
    }

    void end(const Launch&) override {
        descriptors_->copy_back();
        descriptors_.reset();
    }

    void dispatch(const Launch& launch) override {
        A6xxStage& compute = stage(Stage::Compute);
        const Interface& interface = *launch.stage(Stage::Compute).interface;
        if (launch.base_workgroup != std::array<uint32_t, 3>{} && !compute.info.dispatch_base)
            fail(ErrorKind::Usage, "a dispatch with a base needs a shader compiled with VariantKey::dispatch_base");
        const std::vector<ir3::RegisterBinding>& inputs = compute.info.inputs;
        adreno::run_dispatch(compute.state,
                             {launch.workgroups, interface.workgroup_size, interface.shared_bytes,
                              inputs.empty() ? uint32_t{adreno::no_register} : inputs[0].first_register,
                              adreno::first_shared_register},
                             launch.memory, launch.counters);
    }

    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        A6xxStage& vertex = stage(Stage::Vertex);
        out.reset(varying_words());
        for (uint32_t first = 0; first < batch.size(); first += adreno::single_wave_lanes) {
            const unsigned lanes = std::min(batch.size() - first, adreno::single_wave_lanes);
            wave_->start(vertex.state, low_mask(lanes));
            vertex.set_inputs(*wave_, low_mask(lanes),
                              [&](const ir3::RegisterBinding& input, unsigned i, unsigned lane) {
                                  return vertex_input(launch, batch, first + lane, input, i);
                              });
            adreno::run_stage(*wave_);
            for (unsigned lane = 0; lane < lanes; ++lane)
                collect_vertex(launch, vertex, lane, out);
        }
    }

    // A wave starts as the vertex shader, with a lane for each input vertex, and goes on as the geometry shader.
    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        A6xxStage& vertex = stage(Stage::Vertex);
        A6xxStage& geometry = stage(Stage::Geometry);
        const GeometryInfo& shape = launch.stage(Stage::Geometry).interface->geometry;
        const unsigned inputs = vertex_count(shape.input);
        adreno::ChainedWaves waves({.input_vertices = inputs,
                                    .outputs = shape.max_vertices,
                                    .invocations = shape.invocations,
                                    .slot_bytes = inputs * geometry.info.vertex_stride},
                                   uint32_t(primitives.size()));
        const auto input_of = [&](const ir3::RegisterBinding& input, unsigned i, unsigned lane) {
            const runtime::Primitive& primitive = primitives[waves[lane].primitive];
            if (input.semantic == ir3::Semantic::GeometryHeader)
                return waves[lane].header;
            if (input.semantic == ir3::Semantic::PrimitiveId)
                return primitive.id;
            return vertex_input(launch, batch, primitive.vertices[waves[lane].vertex], input, i);
        };
        out.vertices.reset(varying_words());
        uint32_t strip_start = 0;
        const auto end_strip = [&](uint32_t end) {
            out.add_strip(shape.output, strip_start, end - strip_start);
            strip_start = end;
        };
        while (waves.start_next(*wave_, vertex.state)) {
            vertex.set_inputs(*wave_, waves.all_lanes(), input_of);
            waves.run(*wave_, geometry.state);
            adreno::for_each_lane(shape.max_vertices != 0 ? wave_->alive : 0, [&](unsigned lane) {
                if ((collect_vertex(launch, geometry, lane, out.vertices) & adreno::strip_start_flag) != 0)
                    end_strip(out.vertices.size() - 1);
            });
        }
        end_strip(out.vertices.size());
    }

    void shade_quads(const Launch& launch, const runtime::QuadBatch& batch,
                     std::span<runtime::QuadOutput> outputs) override {
        set_up_varyings(batch);
        for (size_t first = 0; first < batch.quads.size(); first += adreno::single_wave_lanes / 4) {
            const size_t count = std::min<size_t>(batch.quads.size() - first, adreno::single_wave_lanes / 4);
            run_fragment_wave(launch, batch, batch.quads.subspan(first, count), outputs.subspan(first, count));
        }
    }

private:
    A6xxStage& stage(Stage which) const {
        if (!stages_[unsigned(which)])
            fail(ErrorKind::InvalidInput, "the pipeline has no {} shader", stage_name(which));
        return *stages_[unsigned(which)];
    }

    uint32_t varying_words() const {
        return stages_[unsigned(Stage::Fragment)] ? stage(Stage::Fragment).info.varying_words : 0;
    }

    static uint32_t vertex_input(const Launch& launch, const VertexBatch& batch, uint32_t vertex,
                                 const ir3::RegisterBinding& input, unsigned component) {
        if (input.semantic == ir3::Semantic::Location)
            return input.location < batch.locations ? batch.attribute(vertex, input.location).at(component) : 0;
        if (input.semantic == ir3::Semantic::InstanceInDraw)
            return batch.instance_id - launch.base_instance;
        return input.semantic == ir3::Semantic::VertexId ? batch.vertex_ids[vertex] : batch.instance_id;
    }

    // Returns the vertex's flags, if it has any.
    uint32_t collect_vertex(const Launch& launch, const A6xxStage& from, unsigned lane,
                            runtime::ShadedVertices& out) const {
        const uint32_t vertex = out.append();
        uint32_t flags = 0;
        from.read_outputs(*wave_, lane, [&](const ir3::RegisterBinding& output, unsigned i, uint32_t bits) {
            if (output.semantic == ir3::Semantic::VertexFlags)
                flags = bits;
            else if (output.location >= location::first_builtin)
                set_builtin_output(*launch.stage(from.stage).interface, output.location, i, bits, out[vertex]);
            else if (4 * output.location + i < varying_words())
                out.varyings(vertex)[4 * output.location + i] = bits;
        });
        return flags;
    }

    // The rasteriser puts the point coordinate and the primitive id among the varyings.
    void set_up_varyings(const runtime::QuadBatch& batch) {
        const ir3::ShaderLaunch& info = stage(Stage::Fragment).info;
        varyings_.assign(info.varying_words, {});
        for (size_t word = 0; word < std::min(varyings_.size(), batch.varyings[0].size()); ++word)
            varyings_[word] =
                adreno::Varying::through(batch.varyings[0][word], batch.varyings[1][word], batch.varyings[2][word]);
        if (info.primitive_id_varying != ir3::no_varying)
            varyings_.at(info.primitive_id_varying) = {batch.primitive_id};
        if (info.point_coord_varying != ir3::no_varying) {
            varyings_.at(info.point_coord_varying) = {0, 1, 0};
            varyings_.at(info.point_coord_varying + 1) = {0, 0, 1};
        }
    }

    // There is one sample, at the centre, so the centroid and sample weights are those of the centre.
    static uint32_t fragment_input(const Launch& launch, const runtime::QuadBatch& batch, const runtime::Quad& quad,
                                   unsigned lane, ir3::Semantic semantic, unsigned i) {
        using ir3::Semantic;
        switch (semantic) {
        case Semantic::PerspectiveWeights:
        case Semantic::PerspectiveSampleWeights:
        case Semantic::PerspectiveCentroidWeights:
            return as_bits(i == 0 ? quad.perspective[lane].i : quad.perspective[lane].j);
        case Semantic::LinearWeights:
        case Semantic::LinearSampleWeights:
        case Semantic::LinearCentroidWeights: return as_bits(i == 0 ? quad.linear[lane].i : quad.linear[lane].j);
        case Semantic::FragCoord: {
            // The hardware's pixel centres are always at halves.
            const float value = launch.frag_coord(quad, lane).at(i);
            return i < 2 ? uint32_t(int32_t(std::floor(value)) * 16 + 8) : as_bits(value);
        }
        case Semantic::FrontFacing: return batch.front_facing ? 0 : ~0U;
        case Semantic::SampleMask: return quad.coverage >> lane & 1;
        default: return 0;
        }
    }

    void run_fragment_wave(const Launch& launch, const runtime::QuadBatch& batch, std::span<const runtime::Quad> quads,
                           std::span<runtime::QuadOutput> outputs) {
        A6xxStage& fragment = stage(Stage::Fragment);
        const auto lanes = unsigned(4 * quads.size());
        wave_->start(fragment.state, low_mask(lanes));
        wave_->varyings.fill(varyings_);
        wave_->has_quads = true;
        wave_->alive = 0;
        adreno::Row i{}, j{};
        for (unsigned lane = 0; lane < lanes; ++lane) {
            wave_->alive |= adreno::LaneMask{quads[lane / 4].coverage >> lane % 4 & 1U} << lane;
            i[lane] = as_bits(quads[lane / 4].perspective[lane % 4].i);
            j[lane] = as_bits(quads[lane / 4].perspective[lane % 4].j);
        }
        fragment.set_inputs(*wave_, low_mask(lanes), [&](const ir3::RegisterBinding& input, unsigned n, unsigned lane) {
            return fragment_input(launch, batch, quads[lane / 4], lane % 4, input.semantic, n);
        });
        for (const ir3::TexturePrefetch& prefetch : fragment.info.prefetches)
            wave_->prefetch({.varying = prefetch.varying,
                             .texture = {prefetch.texture, prefetch.bindless, prefetch.texture_set},
                             .sampler = {prefetch.sampler, prefetch.bindless, prefetch.sampler_set},
                             .result = {prefetch.first_register, prefetch.half, 0},
                             .mask = prefetch.mask},
                            i.data(), j.data());
        adreno::run_stage(*wave_);
        wave_->has_quads = false;
        for (size_t quad = 0; quad < quads.size(); ++quad)
            outputs[quad].alive = uint8_t(wave_->alive >> 4 * quad & 15);
        adreno::for_each_lane(wave_->alive, [&](unsigned lane) {
            runtime::QuadOutput& result = outputs[lane / 4];
            fragment.read_outputs(*wave_, lane, [&](const ir3::RegisterBinding& output, unsigned i, uint32_t bits) {
                if (output.location < runtime::max_color_targets)
                    result.color[output.location][lane % 4].at(i) =
                        output.half ? as_bits(half_to_float(uint16_t(bits))) : bits;
                else if (output.location == location::depth)
                    result.depth[lane % 4] = as_float(bits);
                else if (output.location == location::sample_mask && (bits & 1) == 0)
                    result.alive &= ~(1U << lane % 4);
            });
        });
    }

    std::array<std::unique_ptr<A6xxStage>, stage_count> stages_;
    std::optional<adreno::DescriptorWriter> descriptors_; // during a launch
    std::unique_ptr<adreno::Wave> wave_;
    std::vector<adreno::Varying> varyings_;
};

} // namespace

std::unique_ptr<Executor> make_a6xx_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<A6xxExecutor>(pipeline);
}

} // namespace tepui::driver
