// Vertex and geometry outputs become VPM rows: first what the fixed-function hardware reads, then the varyings.
#include <algorithm>
#include <utility>

#include "broadcom/compiler/lower.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::v3d {
namespace {

constexpr uint32_t output_components = location::count * 4;
// A vertex header has eight bits for the vertex's rows.
constexpr uint32_t most_rows_per_vertex = 255;
// A geometry shader's output has 16 sectors of 8 rows and 16 lanes, all of which can go to one invocation.
constexpr uint32_t most_geometry_rows = 16 * 8 * qpu::lane_count;
constexpr uint32_t most_geometry_invocations = 32;

uint32_t number_of(Slot slot) {
    return slot.location * 4 + slot.component;
}

VertexOutputs lay_out_vertex(const OutputRequest& request) {
    VertexOutputs layout;
    int16_t row = 0;
    const auto take = [&row](int16_t count) { return std::exchange(row, int16_t(row + count)); };
    if (request.feeds_rasteriser) {
        if (request.binning)
            layout.clip_position = take(4);
        layout.screen_xy = take(2);
        if (!request.binning)
            layout.screen_z = take(2);
        if (request.has_point_size)
            layout.point_size = take(1);
    }
    layout.first_varying = uint16_t(row);
    layout.varyings = request.varyings;
    return layout;
}

// Calls store(row, value) for each row; output(number) gives location * 4 + component.
void write_vertex(nir::Builder& b, const qpu::Device& device, const VertexOutputs& layout, auto output, auto store) {
    const auto position = [&](unsigned axis) { return output(location::position * 4 + axis); };
    for (unsigned axis = 0; layout.clip_position != no_row && axis < 4; ++axis)
        store(layout.clip_position + axis, position(axis));
    if (layout.screen_xy != no_row) {
        const nir::Value inverse_w = b.frcp(position(3));
        const auto project = [&](unsigned axis) {
            return b.fmul(b.fmul(position(axis), load_stream_word(b, {UniformKind::ViewportScale, 0, axis})),
                          inverse_w);
        };
        for (unsigned axis = 0; axis < 2; ++axis) {
            const nir::Value fixed = project(axis);
            store(layout.screen_xy + axis,
                  b.f2i(device.rounds_positions_again ? b.ffloor(fixed) : b.fround_even(fixed)));
        }
        if (layout.screen_z != no_row) {
            store(layout.screen_z, b.fadd(project(2), load_stream_word(b, {UniformKind::ViewportDepthOffset})));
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

class VertexOutputLowering : public nir::Rewriter {
public:
    using Rewriter::Rewriter;

    void finish(const qpu::Device& device, const VertexOutputs& layout, const std::vector<Slot>& times_w) {
        const auto written = [&](uint32_t number) { return outputs_[number] ? outputs_[number] : b.u32(0); };
        const auto output = [&](uint32_t number) {
            const auto is_it = [number](Slot slot) { return number_of(slot) == number; };
            return std::any_of(times_w.begin(), times_w.end(), is_it)
                       ? b.fmul(written(number), written(location::position * 4 + 3))
                       : written(number);
        };
        write_vertex(b, device, layout, output, [&](uint32_t row, nir::Value value) { store_row(b, row, value); });
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op != nir::Op::store_output)
            return Rewriter::visit(index, instr);
        const nir::Value value = translate(old.source(instr, 0));
        for (unsigned i = 0; i < value.components(); ++i)
            outputs_[instr.location() * 4 + instr.component() + i] = b.shader().scalar(value, i);
    }

    std::array<nir::Value, output_components> outputs_{};
};

// Outputs and the state of the strip live in variables, which are promoted afterwards.
class GeometryOutputLowering : public nir::Rewriter {
public:
    GeometryOutputLowering(nir::Shader& shader, const qpu::Device& device, const Launch& launch,
                           const std::vector<Slot>& stored)
        : Rewriter(shader), device_(device), layout_(launch.outputs), header_rows_(launch.geometry.header_rows),
          count_(add_variable(0)), next_row_(add_variable(header_rows_)), starts_strip_(add_variable(1)) {
        for (const Slot slot : stored)
            outputs_[number_of(slot)] = add_variable(0);
    }

    void finish() { store_row(b, 0, b.ior(b.ishl(get(count_), b.u32(16)), b.u32(header_rows_))); }

private:
    uint32_t add_variable(uint32_t initial) {
        const uint32_t variable = b.shader().add_variable({});
        set(variable, b.u32(initial));
        return variable;
    }
    nir::Value get(uint32_t variable) { return b.load_var(variable, b.u32(0)); }
    void set(uint32_t variable, nir::Value value) { b.store_var(variable, b.u32(0), value); }
    nir::Value output(uint32_t number) { return outputs_[number] ? get(*outputs_[number]) : b.u32(0); }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op == nir::Op::store_output) {
            const nir::Value value = translate(old.source(instr, 0));
            for (unsigned i = 0; i < value.components(); ++i)
                set(outputs_[instr.location() * 4 + instr.component() + i].value(), value.channel(i));
        } else if (instr.op == nir::Op::emit_vertex) {
            emit_vertex();
        } else if (instr.op == nir::Op::end_primitive) {
            set(starts_strip_, b.u32(1));
        } else {
            Rewriter::visit(index, instr);
        }
    }

    // Vertices past the declared number would overwrite another invocation's rows.
    void emit_vertex() {
        const nir::Value count = get(count_);
        const nir::Value first_row = get(next_row_);
        b.begin_if(b.ult(count, b.u32(header_rows_ - 1)));
        write_vertex(
            b, device_, layout_, [&](uint32_t number) { return output(number); },
            [&](uint32_t row, nir::Value value) { b.store_output_row(b.iadd(first_row, b.u32(row)), value); });
        nir::Value header = b.ior(get(starts_strip_), b.u32(layout_.rows() << 8));
        if (outputs_[location::layer * 4]) {
            // The binner would write out of bounds for a layer that the framebuffer lacks.
            const nir::Value layer = output(location::layer * 4);
            const nir::Value exists = b.ult(layer, load_stream_word(b, {UniformKind::FramebufferLayers}));
            header = b.ior(header, b.bcsel(exists, b.ishl(layer, b.u32(16)), b.u32(0)));
        }
        b.store_output_row(b.iadd(count, b.u32(1)), header);
        set(count_, b.iadd(count, b.u32(1)));
        set(next_row_, b.iadd(first_row, b.u32(layout_.rows())));
        set(starts_strip_, b.u32(0));
        b.end_if();
    }

    const qpu::Device& device_;
    const VertexOutputs& layout_;
    uint32_t header_rows_;
    uint32_t count_, next_row_, starts_strip_;
    std::array<std::optional<uint32_t>, output_components> outputs_{};
};

} // namespace

std::vector<Slot> stored_outputs(const nir::Shader& shader) {
    std::array<bool, output_components> stored{};
    for (const nir::Instr& instr : shader.instrs)
        if (instr.op == nir::Op::store_output)
            std::fill_n(stored.begin() + instr.location() * 4 + instr.component(), shader.source(instr, 0).components(),
                        true);
    std::vector<Slot> slots;
    for (uint32_t number = 0; number < output_components; ++number)
        if (stored[number])
            slots.push_back({uint16_t(number / 4), uint8_t(number % 4)});
    return slots;
}

void lower_vertex_outputs(nir::Shader& shader, const qpu::Device& device, const OutputRequest& request,
                          Launch& launch) {
    launch.outputs = lay_out_vertex(request);
    VertexOutputLowering lowering(shader);
    lowering.run();
    lowering.finish(device, launch.outputs, request.times_w);
}

void lower_geometry_outputs(nir::Shader& shader, const qpu::Device& device, const OutputRequest& request,
                            Launch& launch) {
    launch.outputs = lay_out_vertex(request);
    if (launch.outputs.rows() > most_rows_per_vertex)
        fail(ErrorKind::Limit, "a geometry shader's vertex needs {} words, but {} has room for {}",
             launch.outputs.rows(), device.name, most_rows_per_vertex);
    const GeometryInfo& geometry = shader.interface.geometry;
    if (geometry.invocations > most_geometry_invocations)
        fail(ErrorKind::Limit, "the geometry shader has {} invocations, but {} allows {}", geometry.invocations,
             device.name, most_geometry_invocations);
    const uint64_t rows = 1 + uint64_t{geometry.max_vertices} * (1 + launch.outputs.rows());
    if (rows > most_geometry_rows)
        fail(ErrorKind::Limit, "a geometry shader's {} vertices need {} words, but {} has room for {}",
             geometry.max_vertices, rows, device.name, most_geometry_rows);
    launch.geometry.header_rows = 1 + geometry.max_vertices;
    const std::vector<Slot> stored = stored_outputs(shader);
    GeometryOutputLowering lowering(shader, device, launch, stored);
    lowering.run();
    lowering.finish();
    nir::promote_variables(shader);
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
