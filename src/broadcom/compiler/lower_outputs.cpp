// Turns the outputs of vertex and geometry shaders into stores to VPM rows.
//
// The hardware after these stages reads fixed rows first (the position on the screen, depth, 1 / w and the point size)
// and then the varyings, in the order in which the next shader loads them. It has no viewport transform, so the shader
// does that too. The rendering and the binning variant differ only in the RequiredOutputs given here; whatever a
// variant does not store becomes dead code.
//
// A vertex shader stores all rows at its end. A geometry shader stores a vertex at each emit_vertex, together with the
// headers that GeometryLaunch describes.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/lowering/outputs.h"
#include "compiler/nir/passes.h"

namespace tepui::v3d {
namespace {

// A vertex header has eight bits for the vertex's rows.
constexpr uint32_t max_rows_per_vertex = 255;
// A geometry shader's output has 16 sectors of 8 rows and 16 lanes, all of which can go to one invocation.
constexpr uint32_t max_geometry_rows = 16 * 8 * qpu::lane_count;

uint32_t number_of(Slot slot) {
    return slot.location * 4 + slot.component;
}

VertexOutputs lay_out_vertex(const RequiredOutputs& required) {
    VertexOutputs layout;
    int16_t row = 0;
    const auto take = [&row](int16_t count) { return std::exchange(row, int16_t(row + count)); };
    if (required.feeds_rasteriser) {
        if (required.binning)
            layout.clip_position = take(4);
        layout.screen_xy = take(2);
        if (!required.binning)
            layout.screen_z = take(2);
        if (required.has_point_size)
            layout.point_size = take(1);
    }
    layout.first_varying = uint16_t(row);
    layout.varyings = required.varyings;
    return layout;
}

// Calls store(row, value) for each row; output(number) gives location * 4 + component.
void write_rows(nir::Builder& b, const CompileContext& context, const VertexOutputs& layout, auto output, auto store) {
    const auto position = [&](unsigned axis) { return output(location::position * 4 + axis); };
    for (unsigned axis = 0; layout.clip_position != no_row && axis < 4; ++axis)
        store(layout.clip_position + axis, position(axis));
    if (layout.screen_xy != no_row) {
        const nir::Value inverse_w = b.frcp(position(3));
        const auto project = [&](unsigned axis) {
            const nir::Value coordinate = position(axis);
            return b.fmul(b.fmul(coordinate, context.abi.global_word(UniformKind::ViewportScale, axis).load(b)),
                          inverse_w);
        };
        for (unsigned axis = 0; axis < 2; ++axis) {
            const nir::Value fixed = project(axis);
            store(layout.screen_xy + axis,
                  b.f2i(context.device.rounds_positions_again ? b.ffloor(fixed) : b.fround_even(fixed)));
        }
        if (layout.screen_z != no_row) {
            const nir::Value depth = project(2);
            store(layout.screen_z, b.fadd(depth, context.abi.global_word(UniformKind::ViewportDepthOffset).load(b)));
            store(layout.screen_z + 1, inverse_w);
        }
    }
    if (layout.point_size != no_row)
        store(layout.point_size, b.fmax(output(location::point_size * 4), b.f32(1)));
    for (uint32_t i = 0; i < layout.varyings.size(); ++i)
        store(layout.first_varying + i, output(number_of(layout.varyings[i])));
}

void store_row(nir::Builder& b, uint32_t row, nir::Value value) {
    b.store_output(value, row / 4, row % 4);
}

class GeometryOutputLowering final : public nir::GeometryRewriter {
public:
    GeometryOutputLowering(nir::Shader& shader, const CompileContext& context, const Launch& launch)
        : GeometryRewriter(shader, {.drops_extra_vertices = false}), context_(context), layout_(launch.outputs),
          header_rows_(launch.geometry.header_rows), next_row_(b.add_local(b.u32(header_rows_))) {}

    // Row 0 tells the hardware how many vertices there are.
    void finish() {
        const nir::Value count = emitted();
        const nir::Value count_field = b.ishl(count, b.u32(16));
        store_row(b, 0, b.ior(count_field, b.u32(header_rows_)));
    }

private:
    // A vertex past the declared number would overwrite another invocation's rows. It is dropped here, together with
    // the counting of it, so that the final count needs no clamp.
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op != nir::Op::emit_vertex)
            return GeometryRewriter::visit(index, instr);
        const nir::Value count = emitted(), row = b.load_local(next_row_);
        b.begin_if(b.ult(count, b.u32(header_rows_ - 1)));
        GeometryRewriter::visit(index, instr);
        b.store_local(next_row_, b.iadd(row, b.u32(layout_.rows())));
        b.end_if();
    }

    void write_vertex() override {
        const nir::Value first_row = b.load_local(next_row_);
        write_rows(
            b, context_, layout_, [&](uint32_t number) { return output(number); },
            [&](uint32_t row, nir::Value value) { b.store_output_row(b.iadd(first_row, b.u32(row)), value); });
        const nir::Value starts_strip = strip_start(), count = emitted();
        nir::Value header = b.ior(starts_strip, b.u32(layout_.rows() << 8));
        if (is_stored(location::layer * 4)) {
            // The binner would write out of bounds for a layer that the framebuffer lacks.
            const nir::Value layer = output(location::layer * 4);
            const nir::Value exists = b.ult(layer, context_.abi.global_word(UniformKind::FramebufferLayers).load(b));
            header = b.ior(header, b.bcsel(exists, b.ishl(layer, b.u32(16)), b.u32(0)));
        }
        b.store_output_row(b.iadd(count, b.u32(1)), header);
    }

    const CompileContext& context_;
    const VertexOutputs& layout_;
    uint32_t header_rows_;
    nir::VariableId next_row_;
};

} // namespace

std::vector<Slot> stored_outputs(const nir::Shader& shader) {
    std::vector<Slot> slots;
    for (const uint32_t number : nir::stored_output_words(shader))
        slots.push_back({uint16_t(number / 4), uint8_t(number % 4)});
    return slots;
}

void lower_vertex_outputs(nir::Shader& shader, const CompileContext& context, const RequiredOutputs& required,
                          Launch& launch) {
    launch.outputs = lay_out_vertex(required);
    // The segment is as large with or without a geometry shader to read it.
    if (required.binning && required.feeds_rasteriser)
        context.chip.check_limit(launch.outputs.rows(), qpu::max_geometry_inputs,
                                 "words for its position and transform feedback");
    nir::rewrite_outputs(shader, [&](nir::Builder& b, const nir::OutputValues& values) {
        const auto written = [&](uint32_t number) { return values[number] ? values[number] : b.u32(0); };
        const auto output = [&](uint32_t number) {
            const auto is_it = [number](Slot slot) { return number_of(slot) == number; };
            const nir::Value value = written(number);
            b.resume_line_of_store(values[number]);
            return std::any_of(required.times_w.begin(), required.times_w.end(), is_it)
                       ? b.fmul(value, written(location::position * 4 + 3))
                       : value;
        };
        write_rows(b, context, launch.outputs, output,
                   [&](uint32_t row, nir::Value value) { store_row(b, row, value); });
    });
}

void lower_geometry_outputs(nir::Shader& shader, const CompileContext& context, const RequiredOutputs& required,
                            Launch& launch) {
    launch.outputs = lay_out_vertex(required);
    const uint32_t vertices = shader.interface.geometry.max_vertices, rows = launch.outputs.rows();
    context.chip.check_limit(rows, max_rows_per_vertex, "words for each vertex that it emits");
    context.chip.check_limit(1 + uint64_t{vertices} * (1 + rows), max_geometry_rows,
                             "words for the vertices that it emits");
    launch.geometry.header_rows = 1 + vertices;
    GeometryOutputLowering lowering(shader, context, launch);
    lowering.run();
    lowering.finish();
    nir::promote_variables(shader);
    // Rows that have turned out constant become store_output, whose order the scheduler is free to change.
    nir::lower_instructions(shader, {nir::Op::store_output_row},
                            [](nir::Builder& b, const nir::Instr&, nir::Values sources) -> std::optional<nir::Value> {
                                const std::optional<uint64_t> row = b.shader().constant(sources[0]);
                                if (!row)
                                    return std::nullopt;
                                store_row(b, uint32_t(*row), sources[1]);
                                return nir::Value();
                            });
}

} // namespace tepui::v3d
