// The graphics stages of a TGSI pipeline. Each plays the fixed-function side of a Gallium driver: it fills the inputs
// and system values that its shader declares, runs up to 64 invocations at a time, and collects the outputs.
//
// Stages meet as they do in Gallium: an input takes the output with the same semantic. A vertex's varyings are laid out
// as the next stage's input registers.
#pragma once

#include <map>
#include <optional>

#include "driver/executor.h"
#include "driver/tessellation.h"
#include "driver/tgsi/shader.h"

namespace tepui::driver {

// Calls value(lane, channel) for each channel of each lane.
void fill_register(tgsi::Machine& machine, const tgsi::Declaration& entry, unsigned lanes, auto value,
                   uint32_t vertex = 0) {
    for (unsigned c = 0; c < 4; ++c) {
        tgsi::Lanes& channel = machine.channel(entry.file, entry.first, c, vertex);
        for (unsigned lane = 0; lane < lanes; ++lane)
            channel.words[lane] = value(lane, c);
    }
}

[[noreturn]] void refuse_semantic(const tgsi::Declaration& entry);

// A shader with its machine, and where its outputs go.
class TgsiStage : public TgsiShader, public tgsi::Host {
public:
    TgsiStage(const CompiledShader& compiled, const Interface& interface, const tgsi::Driver& driver);

    // Finds the input of `next`, which may be null, that each output feeds.
    void connect(TgsiStage* next);
    // As Executor::output_word().
    std::optional<uint32_t> output_word(uint32_t location, uint32_t component) const;

protected:
    void store_vertex(unsigned lane, runtime::ShadedVertices& out, uint32_t index);
    // Fills the inputs of the first `count` vertices. vertex_of(lane, n) says which of `vertices` is the lane's nth.
    void load_vertices(const runtime::ShadedVertices& vertices, unsigned lanes, uint32_t count, auto vertex_of) {
        for (const tgsi::Declaration* input : inputs_) {
            for (uint32_t n = 0; n < (program().is_per_vertex(*input) ? count : 1); ++n) {
                const auto word = [&](unsigned lane, unsigned c) {
                    return vertices.varyings(vertex_of(lane, n))[4 * input->first + c];
                };
                fill_register(machine_, *input, lanes, word, n);
            }
        }
    }
    // The lanes run in step, so none has to wait at a barrier.
    void run(unsigned lanes, tgsi::LaneMask helpers = 0);
    uint32_t number_property(const char* name) const;

    const Interface& interface_;
    tgsi::Machine machine_;
    const std::vector<const tgsi::Declaration*> inputs_, outputs_, system_values_;
    uint32_t varying_words_ = 0;
    std::map<uint32_t, uint32_t> back_colors_; // for an input that has one, its first word among the varyings

private:
    struct Route {
        const tgsi::Declaration* output;
        std::optional<uint32_t> word; // among the varyings
        std::optional<uint32_t> built_in; // the location of what the rasteriser reads itself
        bool clamped = false;
    };
    std::vector<Route> routes_;
};

class TgsiVertexStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;
    void shade(const Launch& state, const VertexBatch& batch, runtime::ShadedVertices& out);
};

// What the control shader hands on. A patch's own varyings lie with those of its first vertex.
struct TgsiPatches {
    DomainBatch domain; // each point's `patch` is that first vertex
    runtime::ShadedVertices vertices;
    uint32_t vertices_in_each = 0;
};

class TgsiControlStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;
    TgsiPatches shade(const Launch& state, const runtime::ShadedVertices& vertices,
                      std::span<const runtime::Primitive> patches);

private:
    TessLevels written_levels();
};

class TgsiEvaluationStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;
    // Makes a vertex of each point.
    void shade(const TgsiPatches& patches, runtime::ShadedVertices& out);
};

class TgsiGeometryStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;
    void shade(const runtime::ShadedVertices& vertices, std::span<const runtime::Primitive> primitives,
               GeometryOutput& out);

private:
    // What one invocation has emitted to one stream.
    struct Emitted {
        runtime::ShadedVertices vertices;
        std::vector<uint32_t> strip_ends;
    };

    void emit_vertex(tgsi::LaneMask lanes, uint32_t stream) override;
    void end_primitive(tgsi::LaneMask lanes, uint32_t stream) override;
    Emitted& emitted(unsigned lane, uint32_t stream);
    void append_strips(const Emitted& emitted, uint32_t stream, GeometryOutput& out) const;

    uint32_t max_vertices_ = 0;
    std::vector<std::array<Emitted, max_streams>> emitted_; // by lane
};

class TgsiFragmentStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;
    void shade(const Fragments& fragments, runtime::FragmentOutputs& results);

private:
    void fill_input(const tgsi::Declaration& entry);
    void fill_varying(const tgsi::Declaration& entry);
    runtime::Texel interpolate(tgsi::Opcode opcode, uint32_t input, unsigned lane,
                               std::array<uint32_t, 2> where) override;
    runtime::Texel stored_color(uint32_t output, unsigned lane) override;
    void store_fragments(runtime::FragmentOutputs& results);

    const Fragments* fragments_ = nullptr;
};

} // namespace tepui::driver
