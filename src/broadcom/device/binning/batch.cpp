// The hardware runs the binning shaders, notes in the tile lists which primitives survive, and runs the rendering
// shaders for those when it gets to a tile. Here the rendering shaders run straight after the binning ones, once and
// not for each tile. Their results are kept as far apart as there: the first decide what is clipped and which tiles
// hear of a primitive, and the second where its corners are drawn.
#include "broadcom/device/binning/batch.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "broadcom/device/binning/screen_space.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

uint32_t binning_rows_read(const Draw& draw) {
    uint32_t rows = binning_row::Count + draw.pipeline->record.point_size_in_shaded_vertex_data;
    for (const cle::TransformFeedbackOutputDataSpec& spec : draw.capture_specs)
        rows = std::max(rows, spec.first_shaded_vertex_value_to_output +
                                  spec.number_of_consecutive_vertex_values_to_output_as_32_bit_values);
    return rows;
}

class RenderingPass {
public:
    RenderingPass(const ShadingContext& context, const Draw& draw, const AssembledBatch& input,
                  const ShadedBatch& binned)
        : context_(context), draw_(draw), pipeline_(*draw.pipeline), input_(input), binned_(binned),
          first_varying_(rendering_row::Count + pipeline_.record.point_size_in_shaded_vertex_data),
          varying_count_(pipeline_.record.number_of_varyings_in_fragment_shader) {}

    BatchGeometry run(ClippedBatch clipped) {
        renumber_vertices(clipped);
        const VertexRows rows = pipeline_.rendering.geometry ? shade_with_geometry_shader() : shade_used_vertices();
        BatchGeometry out{{}, std::move(clipped.primitives), std::move(clipped.boxes)};
        out.vertices.varying_count = varying_count_;
        out.vertices.positions.reserve(used_.size() + clipped.cuts.size());
        out.vertices.words.reserve((used_.size() + clipped.cuts.size()) * varying_count_);
        add_shaded_vertices(rows, out.vertices);
        for (const CutVertex& cut : clipped.cuts)
            add_cut_vertex(cut, out.vertices);
        finish_primitives(rows, out);
        return out;
    }

private:
    // Only the vertices of what survived are shaded again. They come first, and the cuts after them.
    void renumber_vertices(ClippedBatch& clipped) {
        const uint32_t first_cut = binned_.vertices.size();
        const auto for_each_use = [&](auto visit) {
            for (ScreenPrimitive& primitive : clipped.primitives) {
                std::for_each(primitive.vertices.begin(), primitive.vertices.end(), visit);
                visit(primitive.provoking);
            }
            for (CutVertex& cut : clipped.cuts)
                std::for_each(cut.sources.begin(), cut.sources.end(), visit);
        };
        std::vector<uint32_t> numbers(first_cut + clipped.cuts.size());
        for_each_use([&](uint32_t vertex) { numbers[vertex] = 1; });
        used_.reserve(first_cut);
        for (uint32_t vertex = 0; vertex < first_cut; ++vertex)
            if (std::exchange(numbers[vertex], used_.size()) != 0)
                used_.push_back(vertex);
        std::iota(numbers.begin() + first_cut, numbers.end(), used_.size());
        for_each_use([&](uint32_t& vertex) { vertex = numbers[vertex]; });
    }

    VertexRows shade_used_vertices() const {
        std::vector<InputVertex> vertices(used_.size());
        std::transform(used_.begin(), used_.end(), vertices.begin(), [&](uint32_t v) { return input_.vertices[v]; });
        return shade_vertices(context_, draw_, pipeline_.rendering, vertices, first_varying_ + varying_count_);
    }

    // A tile list names an emitted vertex by its invocation and its place in that invocation's output.
    VertexRows shade_with_geometry_shader() const {
        const ShadedBatch all =
            shade_primitives(context_, draw_, pipeline_.rendering, input_, first_varying_ + varying_count_);
        // A shader that writes memory may well see something else on its second run, and the GPU survives that.
        if (all.invocation_starts != binned_.invocation_starts && !pipeline_.writes_memory)
            fail(ErrorKind::Fault, "the binning and rendering geometry shaders emit different numbers of vertices");
        VertexRows out{all.vertices.rows, std::vector<uint32_t>(used_.size() * all.vertices.rows)};
        for (size_t i = 0, invocation = 0; i < used_.size(); ++i) {
            while (binned_.invocation_starts[invocation + 1] <= used_[i])
                ++invocation;
            const uint32_t vertex =
                all.invocation_starts[invocation] + used_[i] - binned_.invocation_starts[invocation];
            if (vertex < all.invocation_starts[invocation + 1])
                std::copy_n(all.vertices[vertex], out.rows, &out.words[i * out.rows]);
        }
        return out;
    }

    void add_shaded_vertices(const VertexRows& rows, ScreenVertices& out) const {
        const ScreenSpace screen(context_.gpu.model.core, draw_.viewport);
        for (uint32_t vertex = 0; vertex < used_.size(); ++vertex) {
            const uint32_t* words = rows[vertex];
            ScreenVertex& position = out.positions.emplace_back(screen.from_shader(words + rendering_row::ScreenX));
            position.z = as_float(words[rendering_row::ScreenZ]);
            position.inverse_w = as_float(words[rendering_row::InverseW]);
            out.words.insert(out.words.end(), words + first_varying_, words + rows.rows);
        }
    }

    void add_cut_vertex(const CutVertex& cut, ScreenVertices& out) const {
        out.positions.push_back(cut.position);
        for (uint32_t varying = 0; varying < varying_count_; ++varying) {
            const auto& weights =
                draw_.state.noperspective_flags >> varying & 1 ? cut.linear_weights : cut.perspective_weights;
            const auto word = [&](unsigned source) { return out.varyings(cut.sources[source])[varying]; };
            const auto term = [&](unsigned source) { return weights[source] * as_float(word(source)); };
            // A value that the vertices share stays exact, even if it is infinite.
            const bool is_constant = word(0) == word(1) && word(0) == word(2);
            out.words.push_back(is_constant ? word(0) : as_bits(float(term(0) + term(1) + term(2))));
        }
    }

    // Set-up for rendering knows only the rendering shaders' output, so it finds sizes and facing anew.
    void finish_primitives(const VertexRows& rows, BatchGeometry& out) const {
        const std::vector<ScreenVertex>& positions = out.vertices.positions;
        size_t kept = 0;
        for (size_t i = 0; i < out.primitives.size(); ++i) {
            ScreenPrimitive& primitive = out.primitives[i];
            const auto [a, b, c] = primitive.vertices;
            if (primitive.count == 1 && pipeline_.record.point_size_in_shaded_vertex_data)
                primitive.size = usable_size(as_float(rows[a][rendering_row::Count]));
            if (primitive.count == 3) {
                const int64_t area = signed_area(positions[a], positions[b], positions[c]);
                primitive.front_facing = faces_front(draw_.state.config, area > 0);
                if (area == 0 || is_culled(draw_.state.config, primitive.front_facing))
                    continue;
            }
            out.primitives[kept] = primitive;
            out.boxes[kept++] = out.boxes[i];
        }
        out.primitives.resize(kept);
        out.boxes.resize(kept);
    }

    const ShadingContext& context_;
    const Draw& draw_;
    const Pipeline& pipeline_;
    const AssembledBatch& input_;
    const ShadedBatch& binned_;
    uint32_t first_varying_, varying_count_;
    // In rising order, by their numbers in the binning pass.
    std::vector<uint32_t> used_;
};

} // namespace

size_t BatchGeometry::bytes() const {
    const auto of = [](const auto& vector) { return vector.capacity() * sizeof(vector[0]); };
    return of(vertices.positions) + of(vertices.words) + of(primitives) + of(boxes);
}

BatchResult run_batch(const ShadingContext& context, const TileGrid& grid, const Batch& batch) {
    const Draw& draw = *batch.draw;
    const ShaderPass& pass = draw.pipeline->binning;
    AssembledBatch input = assemble_batch(draw.call, draw.assembly_rules(), batch.start);
    ShadedBatch binned = pass.geometry
                             ? shade_primitives(context, draw, pass, input, binning_rows_read(draw))
                             : ShadedBatch{shade_vertices(context, draw, pass, input.vertices, binning_rows_read(draw)),
                                           std::move(input.primitives)};
    BatchResult result{.primitives_generated = uint32_t(binned.primitives.size())};
    if (ClippedBatch clipped = clip_batch(context.gpu.model, grid, draw, binned); !clipped.primitives.empty())
        result.geometry = RenderingPass(context, draw, input, binned).run(std::move(clipped));
    if (draw.captures)
        result.captured = std::move(binned);
    return result;
}

} // namespace tepui::v3d_device
