// What all graphics stages share, and the stages before the rasteriser.
#include "driver/tgsi/stage.h"

#include <algorithm>
#include <utility>

#include "util/text.h"

namespace tepui::driver {
namespace {

// The cull distances lie behind the clip distances, as they do in a runtime::Vertex.
std::optional<uint32_t> built_in_location(const tgsi::Declaration& output) {
    constexpr std::pair<const char*, uint32_t> built_ins[] = {{"POSITION", location::position},
                                                              {"PSIZE", location::point_size},
                                                              {"CLIPDIST", location::clip_distance},
                                                              {"LAYER", location::layer},
                                                              {"VIEWPORT_INDEX", location::viewport_index}};
    for (const auto& [semantic, place] : built_ins)
        if (output.semantic() == semantic)
            return place + output.semantic_index();
    return std::nullopt;
}

} // namespace

void refuse_semantic(const tgsi::Declaration& entry) {
    fail(ErrorKind::Fault, "nothing supplies {} to this stage", entry.semantic());
}

TgsiStage::TgsiStage(const CompiledShader& compiled, const Interface& interface, const tgsi::Driver& driver)
    : TgsiShader(compiled, driver), interface_(interface), machine_(executable, bindings, *this),
      inputs_(declared(tgsi::File::Input)), outputs_(declared(tgsi::File::Output)),
      system_values_(declared(tgsi::File::SystemValue)) {}

// A back colour has no input of its own, and nor may what is only captured, so those go after the input registers.
void TgsiStage::connect(TgsiStage* next) {
    varying_words_ = next != nullptr ? 4 * next->program().file_size(tgsi::File::Input) : 0;
    const auto add_words = [this] { return std::exchange(varying_words_, varying_words_ + 4); };
    for (const tgsi::Declaration* output : outputs_) {
        Route route{output, std::nullopt, built_in_location(*output)};
        const bool back = output->semantic() == "BCOLOR";
        const std::string wanted = back ? "COLOR" : output->semantic();
        for (size_t i = 0; next != nullptr && i < next->inputs_.size(); ++i) {
            const tgsi::Declaration& input = *next->inputs_[i];
            if (input.semantic() != wanted || input.semantic_index() != output->semantic_index())
                continue;
            const std::optional<tgsi::Interpolators>& interpolators = next->executable.limits.interpolators;
            route.clamped = wanted == "COLOR" && interpolators && interpolators->clamp_colors;
            route.word = 4 * input.first;
            if (back)
                route.word = next->back_colors_[input.first] = add_words();
        }
        if (!route.word && !interface_.feedback.outputs.empty())
            route.word = add_words();
        routes_.push_back(route);
    }
}

std::optional<uint32_t> TgsiStage::output_word(uint32_t location, uint32_t component) const {
    for (const Route& route : routes_)
        if (route.word && route.output->semantic() == "GENERIC" && route.output->semantic_index() == location)
            return *route.word + component;
    return std::nullopt;
}

void TgsiStage::store_vertex(unsigned lane, runtime::ShadedVertices& out, uint32_t index) {
    for (const Route& route : routes_) {
        for (unsigned c = 0; c < 4; ++c) {
            const tgsi::Lanes& value = machine_.channel(tgsi::File::Output, route.output->first, c);
            if ((value.undefined >> lane & 1) != 0)
                continue;
            const uint32_t word = value.words[lane];
            if (route.word)
                out.varyings(index)[*route.word + c] =
                    route.clamped ? as_bits(std::clamp(as_float(word), 0.0F, 1.0F)) : word;
            if (route.built_in)
                set_builtin_output(interface_, *route.built_in, c, word, out[index]);
        }
    }
}

void TgsiStage::run(unsigned lanes, tgsi::LaneMask helpers) {
    machine_.start(lanes, helpers);
    while (!machine_.run()) {
    }
}

uint32_t TgsiStage::number_property(const char* name) const {
    return parse_integer(program().property(name)).value_or(0);
}

void TgsiVertexStage::shade(const Launch& state, const VertexBatch& batch, runtime::ShadedVertices& out) {
    out.reset(varying_words_);
    out.resize(batch.size());
    const uint32_t instance = batch.instance_id - (launch.instance_id_has_base ? 0 : state.base_instance);
    for (uint32_t first = 0; first < batch.size(); first += tgsi::max_lanes) {
        const unsigned lanes = std::min(batch.size() - first, tgsi::max_lanes);
        for (const tgsi::Declaration* input : inputs_)
            fill_register(machine_, *input, lanes, [&](unsigned lane, unsigned c) {
                return batch.attribute(first + lane, launch.attributes.at(input->first))[c];
            });
        for (const tgsi::Declaration* entry : system_values_) {
            const std::string name = entry->semantic();
            const uint32_t fixed = name == "INSTANCEID"     ? instance
                                   : name == "BASEVERTEX"   ? state.base_vertex
                                   : name == "BASEINSTANCE" ? state.base_instance
                                                            : state.draw_id;
            const bool per_vertex = name == "VERTEXID";
            fill_register(machine_, *entry, lanes,
                          [&](unsigned lane, unsigned) { return per_vertex ? batch.vertex_ids[first + lane] : fixed; });
        }
        run(lanes);
        for (unsigned lane = 0; lane < lanes; ++lane)
            store_vertex(lane, out, first + lane);
    }
}

// A level that nothing wrote is zero.
TessLevels TgsiControlStage::written_levels() {
    TessLevels levels;
    for (const tgsi::Declaration* output : outputs_) {
        const std::string name = output->semantic();
        const std::span<float> values = name == "TESSOUTER"   ? std::span<float>(levels.outer)
                                        : name == "TESSINNER" ? std::span<float>(levels.inner)
                                                              : std::span<float>();
        for (unsigned c = 0; c < values.size(); ++c) {
            const tgsi::Lanes& level = machine_.channel(tgsi::File::Output, output->first, c);
            values[c] = (level.undefined & 1) != 0 ? 0 : as_float(level.words[0]);
        }
    }
    return levels;
}

TgsiPatches TgsiControlStage::shade(const Launch& state, const runtime::ShadedVertices& vertices,
                                    std::span<const runtime::Primitive> patches) {
    const uint32_t lanes = number_property("TCS_VERTICES_OUT");
    if (lanes == 0 || std::max(lanes, state.patch_vertices) > max_patch_vertices)
        fail(ErrorKind::Fault, "a patch must have from 1 to {} vertices", max_patch_vertices);
    TgsiPatches out{DomainBatch(state), {}, lanes};
    out.vertices.reset(varying_words_);
    for (const runtime::Primitive& patch : patches) {
        load_vertices(vertices, lanes, state.patch_vertices,
                      [&](unsigned, uint32_t n) { return patch.vertices[0] + n; });
        for (const tgsi::Declaration* entry : system_values_) {
            const bool is_id = entry->semantic() == "PRIM_ID";
            if (!is_id && entry->semantic() != "INVOCATIONID")
                refuse_semantic(*entry);
            fill_register(machine_, *entry, lanes, [&](unsigned lane, unsigned) { return is_id ? patch.id : lane; });
        }
        run(lanes);
        out.domain.add_patch(written_levels(), out.vertices.size(), patch.id);
        for (unsigned lane = 0; lane < lanes; ++lane)
            store_vertex(lane, out.vertices, out.vertices.append());
    }
    return out;
}

void TgsiEvaluationStage::shade(const TgsiPatches& patches, runtime::ShadedVertices& out) {
    const auto total = uint32_t(patches.domain.points.size());
    const bool has_third = patches.domain.mode.domain == TessDomain::Triangles;
    out.reset(varying_words_);
    out.resize(total);
    for (uint32_t first = 0; first < total; first += tgsi::max_lanes) {
        const unsigned lanes = std::min(total - first, tgsi::max_lanes);
        const DomainPoint* const points = &patches.domain.points[first];
        load_vertices(patches.vertices, lanes, patches.vertices_in_each,
                      [&](unsigned lane, uint32_t n) { return points[lane].patch + n; });
        for (const tgsi::Declaration* entry : system_values_) {
            const bool is_id = entry->semantic() == "PRIM_ID";
            if (!is_id && entry->semantic() != "TESSCOORD")
                refuse_semantic(*entry);
            fill_register(machine_, *entry, lanes, [&](unsigned lane, unsigned c) {
                const DomainPoint& at = points[lane];
                return is_id ? at.primitive_id
                             : as_bits(std::array{at.u, at.v, has_third ? 1 - at.u - at.v : 0.0F, 0.0F}[c]);
            });
        }
        run(lanes);
        for (unsigned lane = 0; lane < lanes; ++lane)
            store_vertex(lane, out, first + lane);
    }
}

void TgsiGeometryStage::shade(const runtime::ShadedVertices& vertices, std::span<const runtime::Primitive> primitives,
                              GeometryOutput& out) {
    const uint32_t invocations = std::max(number_property("GS_INVOCATIONS"), 1U);
    const uint32_t total = primitives.size() * invocations;
    max_vertices_ = number_property("GS_MAX_OUTPUT_VERTICES");
    out.vertices.reset(varying_words_);
    for (uint32_t first = 0; first < total; first += tgsi::max_lanes) {
        const unsigned lanes = std::min(total - first, tgsi::max_lanes);
        const auto primitive = [&](unsigned lane) -> const runtime::Primitive& {
            return primitives[(first + lane) / invocations];
        };
        load_vertices(vertices, lanes, executable.input_vertices,
                      [&](unsigned lane, uint32_t n) { return primitive(lane).vertices[n]; });
        for (const tgsi::Declaration* input : inputs_)
            if (input->semantic() == "PRIM_ID")
                fill_register(machine_, *input, lanes, [&](unsigned lane, unsigned) { return primitive(lane).id; });
        for (const tgsi::Declaration* entry : system_values_) {
            if (entry->semantic() != "INVOCATIONID")
                refuse_semantic(*entry);
            fill_register(machine_, *entry, lanes,
                          [&](unsigned lane, unsigned) { return (first + lane) % invocations; });
        }
        Emitted nothing;
        nothing.vertices.reset(varying_words_);
        emitted_.resize(lanes);
        for (std::array<Emitted, max_streams>& streams : emitted_)
            streams.fill(nothing);
        run(lanes);
        for (uint32_t stream = 0; stream < max_streams; ++stream) {
            end_primitive(low_mask(lanes), stream);
            for (unsigned lane = 0; lane < lanes; ++lane)
                append_strips(emitted(lane, stream), stream, out);
        }
    }
}

TgsiGeometryStage::Emitted& TgsiGeometryStage::emitted(unsigned lane, uint32_t stream) {
    if (stream >= max_streams)
        fail(ErrorKind::Fault, "there is no stream {}", stream);
    return emitted_[lane][stream];
}

void TgsiGeometryStage::emit_vertex(tgsi::LaneMask lanes, uint32_t stream) {
    for_each_bit(lanes, [&](unsigned lane) {
        runtime::ShadedVertices& vertices = emitted(lane, stream).vertices;
        if (vertices.size() < max_vertices_)
            store_vertex(lane, vertices, vertices.append());
    });
}

void TgsiGeometryStage::end_primitive(tgsi::LaneMask lanes, uint32_t stream) {
    for_each_bit(lanes, [&](unsigned lane) {
        Emitted& so_far = emitted(lane, stream);
        if (so_far.vertices.size() != (so_far.strip_ends.empty() ? 0 : so_far.strip_ends.back()))
            so_far.strip_ends.push_back(so_far.vertices.size());
    });
}

void TgsiGeometryStage::append_strips(const Emitted& emitted, uint32_t stream, GeometryOutput& out) const {
    const std::string name = program().property("GS_OUTPUT_PRIMITIVE");
    const Primitive kind = name == "POINTS"       ? Primitive::Points
                           : name == "LINE_STRIP" ? Primitive::Lines
                                                  : Primitive::Triangles;
    const uint32_t base = out.vertices.size();
    for (uint32_t i = 0; i < emitted.vertices.size(); ++i) {
        out.vertices[out.vertices.append()] = emitted.vertices[i];
        std::ranges::copy(emitted.vertices.varyings(i), out.vertices.varyings(base + i).begin());
    }
    uint32_t start = 0;
    for (const uint32_t end : emitted.strip_ends) {
        out.add_strip(kind, base + start, end - start, stream);
        start = end;
    }
}

} // namespace tepui::driver
