// Runs each stage of a TGSI pipeline on the interpreter, 64 invocations at a time. It plays the fixed-function side of
// a Gallium driver: it fills the inputs and system values that a shader declares, and collects its outputs.
//
// Stages meet as they do in Gallium: an input takes the output with the same semantic. A vertex's varyings are laid out
// as the next stage's input registers.
#include "driver/tgsi/executor.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "api/compile.h"
#include "driver/tgsi/shader.h"
#include "gallium/drivers/drivers.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

// Calls value(lane, channel) for each channel of each lane.
void fill_register(tgsi::Machine& machine, const tgsi::Declaration& entry, unsigned lanes, auto value,
                   uint32_t vertex = 0) {
    for (unsigned c = 0; c < 4; ++c) {
        tgsi::Lanes& channel = machine.channel(entry.file, entry.first, c, vertex);
        for (unsigned lane = 0; lane < lanes; ++lane)
            channel.words[lane] = value(lane, c);
    }
}

[[noreturn]] void refuse_semantic(const tgsi::Declaration& entry) {
    fail(ErrorKind::Fault, "nothing supplies {} to this stage", entry.semantic());
}

// A shader with its machine, and where its outputs go.
class TgsiStage : public TgsiShader, public tgsi::Host {
public:
    TgsiStage(const CompiledShader& compiled, const tgsi::Driver& driver)
        : TgsiShader(compiled, driver), machine(executable, bindings, *this), inputs(declared(tgsi::File::Input)),
          outputs(declared(tgsi::File::Output)), system_values(declared(tgsi::File::SystemValue)) {}

    // Finds the input of `next` that each output feeds. A back colour has no input of its own, so it goes after the
    // input registers.
    void connect(TgsiStage* next) {
        varying_words = next != nullptr ? 4 * next->program().file_size(tgsi::File::Input) : 0;
        for (const tgsi::Declaration* output : outputs) {
            Route route{output->first, output->semantic(), output->semantic_index()};
            const bool back = route.semantic == "BCOLOR";
            const std::string wanted = back ? "COLOR" : route.semantic;
            for (size_t i = 0; next != nullptr && i < next->inputs.size(); ++i) {
                const tgsi::Declaration& input = *next->inputs[i];
                if (input.semantic() != wanted || input.semantic_index() != route.index)
                    continue;
                const std::optional<tgsi::Interpolators>& interpolators = next->executable.limits.interpolators;
                route.clamped = wanted == "COLOR" && interpolators && interpolators->clamp_colors;
                route.word = 4 * input.first;
                if (back)
                    route.word = next->back_colors[input.first] = std::exchange(varying_words, varying_words + 4);
            }
            routes_.push_back(route);
        }
    }

    void store_vertex(unsigned lane, runtime::ShadedVertices& out, uint32_t index) {
        for (const Route& route : routes_) {
            for (unsigned c = 0; c < 4; ++c) {
                const tgsi::Lanes& value = machine.channel(tgsi::File::Output, route.output, c);
                if ((value.undefined >> lane & 1) != 0)
                    continue;
                if (route.word)
                    out.varyings(index)[*route.word + c] =
                        route.clamped ? as_bits(std::clamp(as_float(value.words[lane]), 0.0F, 1.0F))
                                      : value.words[lane];
                if (route.semantic == "POSITION")
                    out[index].position[c] = as_float(value.words[lane]);
                else if (route.semantic == "PSIZE" && c == 0)
                    out[index].point_size = as_float(value.words[lane]);
                else if (route.semantic == "CLIPDIST" && route.index < 2)
                    out[index].distances[4 * route.index + c] = as_float(value.words[lane]);
            }
        }
    }

    void run_to_end() {
        while (!machine.run()) {
        }
    }

    tgsi::Machine machine;
    const std::vector<const tgsi::Declaration*> inputs, outputs, system_values;
    uint32_t varying_words = 0;
    std::map<uint32_t, uint32_t> back_colors; // for an input that has one, its first word among the varyings

private:
    struct Route {
        uint32_t output;
        std::string semantic;
        uint32_t index;
        std::optional<uint32_t> word;
        bool clamped = false;
    };
    std::vector<Route> routes_;
};

class TgsiVertexStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;

    void shade(const Launch& state, const VertexBatch& batch, runtime::ShadedVertices& out) {
        out.reset(varying_words);
        out.resize(batch.size());
        for (uint32_t first = 0; first < batch.size(); first += tgsi::max_lanes) {
            const unsigned lanes = std::min(batch.size() - first, tgsi::max_lanes);
            for (const tgsi::Declaration* input : inputs)
                fill_register(machine, *input, lanes, [&](unsigned lane, unsigned c) {
                    return batch.attribute(first + lane, launch.attributes.at(input->first))[c];
                });
            for (const tgsi::Declaration* entry : system_values) {
                const std::string name = entry->semantic();
                const uint32_t fixed = name == "INSTANCEID"     ? batch.instance_id
                                       : name == "BASEVERTEX"   ? state.base_vertex
                                       : name == "BASEINSTANCE" ? state.base_instance
                                                                : state.draw_id;
                const bool per_vertex = name == "VERTEXID";
                fill_register(machine, *entry, lanes, [&](unsigned lane, unsigned) {
                    return per_vertex ? batch.vertex_ids[first + lane] : fixed;
                });
            }
            machine.start(lanes);
            run_to_end();
            for (unsigned lane = 0; lane < lanes; ++lane)
                store_vertex(lane, out, first + lane);
        }
    }
};

class TgsiGeometryStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;

    void shade(const runtime::ShadedVertices& vertices, std::span<const runtime::Primitive> primitives,
               GeometryOutput& out) {
        const uint32_t invocations = std::max(number("GS_INVOCATIONS"), 1U), total = primitives.size() * invocations;
        max_vertices_ = number("GS_MAX_OUTPUT_VERTICES");
        out.vertices.reset(varying_words);
        for (uint32_t first = 0; first < total; first += tgsi::max_lanes) {
            const unsigned lanes = std::min(total - first, tgsi::max_lanes);
            const auto primitive = [&](unsigned lane) -> const runtime::Primitive& {
                return primitives[(first + lane) / invocations];
            };
            for (const tgsi::Declaration* input : inputs) {
                const bool id = input->semantic() == "PRIM_ID";
                for (uint32_t vertex = 0; vertex < executable.input_vertices; ++vertex) {
                    const auto value = [&](unsigned lane, unsigned c) {
                        return id ? primitive(lane).id
                                  : vertices.varyings(primitive(lane).vertices[vertex])[4 * input->first + c];
                    };
                    fill_register(machine, *input, lanes, value, vertex);
                }
            }
            for (const tgsi::Declaration* entry : system_values) {
                if (entry->semantic() != "INVOCATIONID")
                    refuse_semantic(*entry);
                fill_register(machine, *entry, lanes,
                              [&](unsigned lane, unsigned) { return (first + lane) % invocations; });
            }
            emitted_.assign(lanes, {});
            for (Emitted& lane : emitted_)
                lane.vertices.reset(varying_words);
            machine.start(lanes);
            run_to_end();
            end_primitive(low_mask(lanes));
            for (const Emitted& lane : emitted_)
                append_strips(lane, out);
        }
    }

private:
    struct Emitted {
        runtime::ShadedVertices vertices;
        std::vector<uint32_t> strip_ends;
    };

    uint32_t number(const char* property) const { return parse_integer(program().property(property)).value_or(0); }

    void emit_vertex(tgsi::LaneMask lanes) override {
        for_each_bit(lanes, [&](unsigned lane) {
            runtime::ShadedVertices& vertices = emitted_[lane].vertices;
            if (vertices.size() < max_vertices_)
                store_vertex(lane, vertices, vertices.append());
        });
    }

    void end_primitive(tgsi::LaneMask lanes) override {
        for_each_bit(lanes, [&](unsigned lane) {
            std::vector<uint32_t>& ends = emitted_[lane].strip_ends;
            if (ends.empty() || ends.back() != emitted_[lane].vertices.size())
                ends.push_back(emitted_[lane].vertices.size());
        });
    }

    void append_strips(const Emitted& lane, GeometryOutput& out) const {
        const std::string name = program().property("GS_OUTPUT_PRIMITIVE");
        const Primitive kind = name == "POINTS"       ? Primitive::Points
                               : name == "LINE_STRIP" ? Primitive::Lines
                                                      : Primitive::Triangles;
        const uint32_t base = out.vertices.size();
        for (uint32_t i = 0; i < lane.vertices.size(); ++i) {
            out.vertices[out.vertices.append()] = lane.vertices[i];
            std::copy_n(lane.vertices.varyings(i).begin(), varying_words, out.vertices.varyings(base + i).begin());
        }
        uint32_t start = 0;
        for (const uint32_t end : lane.strip_ends) {
            out.add_strip(kind, base + start, end - start);
            start = end;
        }
    }

    uint32_t max_vertices_ = 0;
    std::vector<Emitted> emitted_;
};

class TgsiFragmentStage final : public TgsiStage {
public:
    using TgsiStage::TgsiStage;

    void shade(const Launch& state, const runtime::QuadBatch& batch, std::span<runtime::QuadOutput> results) {
        batch_ = &batch;
        for (size_t first = 0; first < batch.quads.size(); first += tgsi::max_lanes / 4) {
            quads_ = batch.quads.subspan(first, std::min<size_t>(batch.quads.size() - first, tgsi::max_lanes / 4));
            tgsi::LaneMask covered = 0;
            for (size_t i = 0; i < quads_.size(); ++i)
                covered |= tgsi::LaneMask{quads_[i].coverage} << 4 * i;
            for (const std::vector<const tgsi::Declaration*>* list : {&inputs, &system_values})
                for (const tgsi::Declaration* entry : *list)
                    fill_input(state, *entry, covered);
            machine.start(4 * quads_.size(), ~covered);
            run_to_end();
            store_fragments(results.subspan(first, quads_.size()));
        }
    }

private:
    void fill_input(const Launch& state, const tgsi::Declaration& entry, tgsi::LaneMask covered) {
        const std::string name = entry.semantic();
        const auto fill = [&](auto value) { fill_register(machine, entry, 4 * quads_.size(), value); };
        const auto weights = entry.has_word("LINEAR") ? &runtime::Quad::linear : &runtime::Quad::perspective;
        const bool old_chip = executable.limits.interpolators.has_value();
        const auto back = back_colors.find(entry.first);
        const uint32_t word = back != back_colors.end() && !batch_->front_facing ? back->second : 4 * entry.first;
        if (name == "POSITION")
            fill([&](unsigned lane, unsigned c) {
                // The old chips know only their own rows and columns.
                const runtime::Quad& quad = quads_[lane / 4];
                return as_bits(old_chip && c < 2 ? float(c == 0 ? quad.lane_x(lane % 4) : quad.lane_y(lane % 4)) + 0.5F
                                                 : state.frag_coord(quad, lane % 4)[c]);
            });
        else if (name == "PCOORD")
            fill([&](unsigned lane, unsigned c) {
                const runtime::Barycentric at = quads_[lane / 4].linear[lane % 4];
                return as_bits(std::array{at.i, at.j, 0.0F, 1.0F}[c]);
            });
        else if (name == "FACE")
            fill([&](unsigned, unsigned) { return as_bits(batch_->front_facing ? 1 : old_chip ? 0 : -1); });
        else if (name == "PRIM_ID")
            fill([&](unsigned, unsigned) { return batch_->primitive_id; });
        else if (name == "SAMPLEID" || name == "SAMPLEMASK")
            fill([&](unsigned lane, unsigned) { return name == "SAMPLEID" ? 0 : covered >> lane & 1; });
        else if (name == "HELPER_INVOCATION")
            fill([&](unsigned lane, unsigned) { return uint32_t(covered >> lane & 1) - 1; });
        else if (entry.file == tgsi::File::SystemValue)
            refuse_semantic(entry);
        else if (entry.has_word("CONSTANT"))
            fill([&](unsigned, unsigned c) { return batch_->flat(word + c); });
        else
            fill([&](unsigned lane, unsigned c) {
                return as_bits(batch_->interpolate(word + c, (quads_[lane / 4].*weights)[lane % 4]));
            });
    }

    // Moves the barycentrics along their slopes across the quad.
    uint32_t interpolate(uint32_t input, unsigned channel, unsigned lane, float x, float y) override {
        const tgsi::Declaration& entry = *program().declaration(tgsi::File::Input, input);
        if (entry.has_word("CONSTANT"))
            return batch_->flat(4 * input + channel);
        const std::array<runtime::Barycentric, 4>& at =
            entry.has_word("LINEAR") ? quads_[lane / 4].linear : quads_[lane / 4].perspective;
        const unsigned own = lane % 4;
        const auto moved = [&](float runtime::Barycentric::*weight) {
            return at[own].*weight + x * (at[own | 1].*weight - at[own & 2].*weight) +
                   y * (at[own | 2].*weight - at[own & 1].*weight);
        };
        return as_bits(batch_->interpolate(4 * input + channel,
                                           {moved(&runtime::Barycentric::i), moved(&runtime::Barycentric::j)}));
    }

    void store_fragments(std::span<runtime::QuadOutput> results) {
        for (size_t i = 0; i < results.size(); ++i)
            results[i].alive &= machine.alive() >> 4 * i;
        for (const tgsi::Declaration* output : outputs) {
            const std::string name = output->semantic();
            const uint32_t target = output->semantic_index();
            const bool color = name == "COLOR" && target < runtime::max_color_targets, depth = name == "POSITION",
                       mask = name == "SAMPLEMASK";
            for (unsigned c = 0; c < 4; ++c) {
                const tgsi::Lanes& value = machine.channel(tgsi::File::Output, output->first, c);
                for_each_bit(machine.alive() & ~value.undefined, [&](unsigned lane) {
                    runtime::QuadOutput& result = results[lane / 4];
                    if (color)
                        result.color[target][lane % 4][c] = value.words[lane];
                    else if (depth && c == 2)
                        result.depth[lane % 4] = as_float(value.words[lane]);
                    else if (mask && c == 0 && (value.words[lane] & 1) == 0)
                        result.alive &= ~(1U << lane % 4);
                });
            }
        }
    }

    const runtime::QuadBatch* batch_ = nullptr;
    std::span<const runtime::Quad> quads_;
};

// A workgroup takes a machine for each 64 invocations, and they run in turn from one barrier to the next.
class TgsiComputeStage final : public TgsiShader, private tgsi::Host {
public:
    using TgsiShader::TgsiShader;

    void dispatch(const Launch& state) {
        const Interface& interface = *state.stage(Stage::Compute).interface;
        const runtime::ScopedRegion shared(
            state.memory,
            state.memory.allocate("shared memory", std::max(interface.shared_bytes, 4U), runtime::Fill::Undefined));
        bindings.shared = {shared->address(), interface.shared_bytes};
        while (machines_.size() * tgsi::max_lanes < interface.workgroup_invocations())
            machines_.emplace_back(executable, bindings, static_cast<tgsi::Host&>(*this));
        for (uint32_t z = 0; z < state.workgroups[2]; ++z) {
            for (uint32_t y = 0; y < state.workgroups[1]; ++y) {
                for (uint32_t x = 0; x < state.workgroups[0]; ++x) {
                    shared->reuse(state.counters.trap_undefined);
                    start_workgroup(state, {x, y, z});
                    run_workgroup(state.counters);
                }
            }
        }
    }

private:
    void start_workgroup(const Launch& state, const std::array<uint32_t, 3>& id) {
        const Interface& interface = *state.stage(Stage::Compute).interface;
        const std::array<uint32_t, 3>& size = interface.workgroup_size;
        for (uint32_t i = 0; i < machines_.size(); ++i) {
            const uint32_t first = i * tgsi::max_lanes,
                           lanes = std::min(interface.workgroup_invocations() - first, tgsi::max_lanes);
            for (const tgsi::Declaration* entry : declared(tgsi::File::SystemValue)) {
                const std::string name = entry->semantic();
                const auto fill = [&](auto value) {
                    fill_register(machines_[i], *entry, lanes,
                                  [&](unsigned lane, unsigned c) { return c < 3 ? value(lane, c) : 0; });
                };
                if (name == "THREAD_ID")
                    fill([&](unsigned lane, unsigned c) {
                        return (first + lane) / std::array{1U, size[0], size[0] * size[1]}[c] % size[c];
                    });
                else if (name == "BLOCK_ID")
                    fill([&](unsigned, unsigned c) { return state.base_workgroup[c] + id[c]; });
                else if (name == "GRID_SIZE")
                    fill([&](unsigned, unsigned c) { return state.workgroups[c]; });
                else
                    refuse_semantic(*entry);
            }
            machines_[i].start(lanes);
        }
    }

    void run_workgroup(const runtime::Counters& counters) {
        const uint64_t before = counters.executed_instructions;
        std::vector<bool> ended(machines_.size());
        while (std::find(ended.begin(), ended.end(), false) != ended.end()) {
            counters.check_steps(counters.executed_instructions - before);
            for (size_t i = 0; i < machines_.size(); ++i)
                ended[i] = ended[i] || machines_[i].run();
        }
    }

    std::deque<tgsi::Machine> machines_;
};

class TgsiExecutor final : public Executor {
public:
    explicit TgsiExecutor(const CompiledPipeline& pipeline) {
        const tgsi::Driver& driver = gallium::driver_of(find_backend(pipeline.target).chip());
        const auto load = [&](auto& stage, Stage which) {
            if (const CompiledShader* compiled = pipeline.shader(which)) {
                stage = std::make_unique<typename std::decay_t<decltype(stage)>::element_type>(*compiled, driver);
                shaders_.push_back(stage.get());
            }
        };
        load(vertex_, Stage::Vertex);
        load(geometry_, Stage::Geometry);
        load(fragment_, Stage::Fragment);
        load(compute_, Stage::Compute);
        if (vertex_)
            vertex_->connect(geometry_ ? static_cast<TgsiStage*>(geometry_.get()) : fragment_.get());
        if (geometry_)
            geometry_->connect(fragment_.get());
    }

    void begin(const Launch& launch) override {
        for (TgsiShader* shader : shaders_)
            shader->bind(launch);
    }
    void dispatch(const Launch& launch) override { compute_->dispatch(launch); }
    void shade_vertices(const Launch& launch, const VertexBatch& batch, runtime::ShadedVertices& out) override {
        vertex_->shade(launch, batch, out);
    }
    void shade_geometry(const Launch& launch, const VertexBatch& batch, std::span<const runtime::Primitive> primitives,
                        GeometryOutput& out) override {
        runtime::ShadedVertices vertices;
        vertex_->shade(launch, batch, vertices);
        geometry_->shade(vertices, primitives, out);
    }
    void shade_quads(const Launch& launch, const runtime::QuadBatch& batch,
                     std::span<runtime::QuadOutput> outputs) override {
        fragment_->shade(launch, batch, outputs);
    }

private:
    std::unique_ptr<TgsiVertexStage> vertex_;
    std::unique_ptr<TgsiGeometryStage> geometry_;
    std::unique_ptr<TgsiFragmentStage> fragment_;
    std::unique_ptr<TgsiComputeStage> compute_;
    std::vector<TgsiShader*> shaders_;
};

} // namespace

std::unique_ptr<Executor> make_tgsi_executor(const CompiledPipeline& pipeline) {
    return std::make_unique<TgsiExecutor>(pipeline);
}

} // namespace tepui::driver
