// Builds binning lists by hand. Inputs and outputs share the VPM, so the shaders here do nothing at all: the vertex
// arrays hold what real ones would compute.
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "broadcom/device/binning/bins.h"
#include "broadcom/device/packets/tests/list_writer.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::v3d_device {

struct BenchVertex {
    std::array<float, 4> clip;
    std::array<int32_t, 2> binning_xy, rendering_xy;
    float z, inverse_w, varying;
};

// A primitive as a tile gets it.
struct BinnedPrimitive {
    ScreenPrimitive primitive;
    std::array<ScreenVertex, 3> corners;
    std::array<float, 3> varyings;
    float flat;
};

// The frame has 2 by 2 tiles, and the viewport fills it.
class BinningBench : public testing::TestWithParam<const Model*> {
protected:
    static constexpr uint32_t frame_pixels = 128;
    using Attribute = cle::GlShaderStateAttributeRecord;

    BinningBench() {
        gpu.counters.trap_undefined = false;
        record.coordinate_shader_code_address = record.vertex_shader_code_address = upload_shader("nop");
        record.coordinate_shader_uniforms_address = record.vertex_shader_uniforms_address = zeros;
        record.address_of_default_attribute_values = upload<float>({0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1});
        record.coordinate_shader_start_in_final_thread_section = true;
        record.vertex_shader_start_in_final_thread_section = true;
        record.coordinate_shader_output_vpm_segment_size = record.vertex_shader_output_vpm_segment_size = 2;
        record.enable_clipping = true;
        record.number_of_varyings_in_fragment_shader = 1;
        config.enable_forward_facing_primitive = config.enable_reverse_facing_primitive = true;
        config.z_clipping_mode = cle::ZClipMode::MinOneToOne;
        list.add(cle::NumberOfLayers{2})
            .add(cle::TileBinningModeCfg{.height_in_pixels = frame_pixels,
                                         .width_in_pixels = frame_pixels,
                                         .number_of_render_targets = 1,
                                         .log2_tile_height = 3,
                                         .log2_tile_width = 3})
            .add(cle::StartTileBinning{})
            .add(cle::ClipWindow{frame_pixels, frame_pixels, 0, 0})
            .add(cle::ViewportOffset{.fine_y = 64, .coarse_x = -1, .fine_x = 128})
            .add(cle::ClipperXyScaling{64 * 256, 64 * 256, 64 * 64, 64 * 64})
            .add(cle::ClipperZScaleAndOffset{0.5F, 0.5F})
            .add(cle::ClipperZMinMaxClippingPlanes{1, 0})
            .add(cle::VcmCacheSize{2, 2});
    }

    template <typename T>
    uint32_t upload(const std::vector<T>& items) {
        const auto address = uint32_t(gpu.memory.allocate("test data", items.size() * sizeof(T)).address());
        gpu.memory.write(address, items.data(), items.size() * sizeof(T));
        return address;
    }

    uint32_t upload_shader(const std::string& text) {
        return upload(qpu::assemble(gpu.model.core, text + "\nvpmwt -\nthrsw\nnop\nnop").words);
    }

    BenchVertex vertex(float x, float y, float varying = 0, float z = 0, float w = 1) const {
        const float scale = 64.0F * gpu.model.core.subpixels_per_pixel / w;
        const std::array<int32_t, 2> xy{int32_t(x * scale), int32_t(y * scale)};
        return {{x, y, z, w}, xy, xy, z / w / 2 + 0.5F, 1 / w, varying};
    }

    // Vertex i has the varying i. No three are in line, and all lie in the first tile.
    std::vector<BenchVertex> numbered_vertices(unsigned count) const {
        std::vector<BenchVertex> vertices(count);
        for (unsigned i = 0; i < count; ++i)
            vertices[i] = vertex(0.4F * std::cos(2.4F * i) - 0.5F, 0.4F * std::sin(2.4F * i) - 0.5F, float(i));
        return vertices;
    }

    static Attribute array_at(uint32_t address, unsigned binning_values, unsigned rendering_values) {
        return {.address = address,
                .type = Attribute::AttributeFloat,
                .number_of_values_read_by_coordinate_shader = binning_values,
                .number_of_values_read_by_vertex_shader = rendering_values,
                .stride = sizeof(BenchVertex),
                .maximum_index = 0xffffff};
    }

    // The coordinate shader also gets the varying, as its row 6.
    std::vector<Attribute> arrays_of(const std::vector<BenchVertex>& vertices) {
        const uint32_t base = upload(vertices);
        return {array_at(base, 4, 0), array_at(base + offsetof(BenchVertex, binning_xy), 2, 0),
                array_at(base + offsetof(BenchVertex, rendering_xy), 0, 4),
                array_at(base + offsetof(BenchVertex, varying), 1, 1)};
    }

    void add_records(cle::ListWriter& records, const std::vector<Attribute>& attributes) const {
        records.add(record);
        for (const Attribute& attribute : attributes)
            records.add(attribute);
    }

    void bind(const std::vector<Attribute>& attributes) {
        cle::ListWriter records(gpu.model.version, gpu.memory);
        add_records(records, attributes);
        list.add(config).add(cle::GlShaderState{records.start(), uint32_t(attributes.size())});
    }

    void draw(cle::Primitive mode, const std::vector<BenchVertex>& vertices) {
        bind(arrays_of(vertices));
        list.add(cle::VertexArrayPrims{0, uint32_t(vertices.size()), mode});
    }

    // Returns the fault's message, or "".
    std::string run(bool flush = true) {
        if (flush)
            list.add(cle::Flush{});
        try {
            gpu.bins().clear();
            run_binning(gpu, {list.list(), {}, zeros, 4096, zeros});
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    std::vector<BinnedPrimitive> tile(unsigned number) {
        std::vector<BinnedPrimitive> found;
        gpu.bins().read(zeros + 64 * number, gpu.counters, [&](const TileRun& run) {
            const auto varying = [&](uint32_t vertex) { return as_float(run.vertices.varyings(vertex)[0]); };
            for (const ScreenPrimitive& primitive : run.primitives) {
                const auto [a, b, c] = primitive.vertices;
                const std::vector<ScreenVertex>& at = run.vertices.positions;
                found.push_back({primitive,
                                 {at[a], at[b], at[c]},
                                 {varying(a), varying(b), varying(c)},
                                 varying(primitive.provoking)});
            }
        });
        return found;
    }

    // For each primitive of a tile: "ID:VARYINGS/FLAT".
    std::string listing(unsigned number = 0) {
        std::string text;
        for (const BinnedPrimitive& each : tile(number)) {
            text += fmt::format("{}{}:", text.empty() ? "" : " ", each.primitive.id);
            for (unsigned i = 0; i < each.primitive.count; ++i)
                text += fmt::format("{:g}", each.varyings[i]);
            text += fmt::format("/{:g}", each.flat);
        }
        return text;
    }

    Gpu gpu{*GetParam(), 3};
    uint32_t zeros = upload(std::vector<uint8_t>(4096));
    cle::ListWriter list{gpu.model.version, gpu.memory};
    cle::GlShaderStateRecord record;
    cle::CfgBits config;
};

} // namespace tepui::v3d_device
