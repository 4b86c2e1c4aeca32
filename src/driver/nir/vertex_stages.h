// The interpreter's inputs and outputs in the stages before the rasteriser.
#pragma once

#include "driver/executor.h"
#include "driver/nir/wave.h"
#include "driver/tessellation.h"

namespace tepui::driver::interpreter {

// Where varyings lie between two stages: four words for each location that the later one reads or feedback captures.
class VaryingLayout {
public:
    VaryingLayout(const Interface* writer = nullptr, const Interface* reader = nullptr);

    uint32_t words() const { return words_; }
    bool has(uint32_t location) const { return first_word_.at(location) >= 0; }
    uint32_t word(uint32_t location, uint32_t component) const;

private:
    void add(uint32_t location);

    std::array<int32_t, location::count> first_word_;
    uint32_t words_ = 0;
};

// Some vertices, and how their varyings are laid out.
struct VertexList {
    const VaryingLayout& layout;
    runtime::ShadedVertices& vertices;
};

// The stages that write vertices. Lane n writes vertex first + n.
class VertexWriter : public StageIo {
public:
    VertexWriter(const Interface& interface, VertexList out) : interface_(interface), out_(out) {}

    void store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) final;

    uint32_t first = 0;

protected:
    const Interface& interface_;
    VertexList out_;
};

class VertexIo final : public VertexWriter {
public:
    VertexIo(const Launch& launch, const VertexBatch& batch, VertexList out)
        : VertexWriter(*launch.stage(Stage::Vertex).interface, out), launch_(launch), batch_(batch) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) override;

private:
    const Launch& launch_;
    const VertexBatch& batch_;
};

// One wave runs all invocations of a patch, so a barrier has nothing to wait for.
class ControlIo final : public StageIo {
public:
    ControlIo(const Interface& interface, VertexList inputs) : info_(interface.tessellation), inputs_(inputs) {}

    void start(const runtime::Primitive& patch);
    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) override;
    void store_indexed_output(const nir::Instr& instr, unsigned c, const IoSources& sources, uint32_t bits) override;

    // What an instruction that indexes the outputs, in either tessellation stage, reads.
    uint32_t output(const nir::Instr& instr, unsigned c, const IoSources& sources) const;
    runtime::TessLevels levels() const;

private:
    size_t output_word(std::optional<uint32_t> vertex, uint32_t location, uint32_t component) const;

    const TessellationInfo& info_;
    VertexList inputs_;
    runtime::Primitive patch_;
    std::vector<uint32_t> outputs_; // every location of each vertex, and then of the patch
};

// Runs on points of the patch that `control` has just shaded. Point n of the domain becomes vertex n.
class EvaluationIo final : public VertexWriter {
public:
    EvaluationIo(const Interface& interface, const ControlIo& control, const DomainBatch& domain, VertexList out)
        : VertexWriter(interface, out), control_(control), domain_(domain) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) override;

private:
    const ControlIo& control_;
    const DomainBatch& domain_;
};

// One wave of geometry invocations. `current` has a vertex for each lane, which its outputs are stored in.
class GeometryIo final : public VertexWriter {
public:
    struct Inputs {
        VertexList list;
        std::span<const runtime::Primitive> primitives;
        uint32_t first_invocation;
    };

    GeometryIo(const Interface& interface, const Inputs& inputs, VertexList current, GeometryOutput& emitted)
        : VertexWriter(interface, current), inputs_(inputs), emitted_(emitted) {}

    uint32_t load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) override;
    void emit_vertex(unsigned lane, unsigned stream) override;
    void end_primitive(unsigned lane, unsigned stream) override;
    // Lanes emit in turn, so each keeps its own strips and primitives. This puts those in the order of the lanes.
    void finish();

private:
    struct Stream {
        std::vector<uint32_t> strip;
        std::vector<runtime::Primitive> finished;
    };

    Inputs inputs_;
    GeometryOutput& emitted_;
    std::array<uint32_t, wave_lanes> counts_{};
    std::array<std::array<Stream, max_streams>, wave_lanes> streams_;
};

} // namespace tepui::driver::interpreter
