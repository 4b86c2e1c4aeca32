// A vertex index past the end of a primitive or patch is undefined, and reads or writes the last vertex here.
#include "driver/nir/vertex_stages.h"

#include <utility>

namespace tepui::driver::interpreter {

VaryingLayout::VaryingLayout(const Interface* writer, const Interface* reader) {
    first_word_.fill(-1);
    for (size_t i = 0; reader != nullptr && i < reader->inputs.size(); ++i)
        add(reader->inputs[i].location);
    for (size_t i = 0; writer != nullptr && i < writer->feedback.outputs.size(); ++i)
        add(writer->feedback.outputs[i].location);
}

void VaryingLayout::add(uint32_t location) {
    if (!has(location))
        first_word_[location] = int32_t(std::exchange(words_, words_ + 4));
}

uint32_t VaryingLayout::word(uint32_t location, uint32_t component) const {
    if (!has(location))
        fail(ErrorKind::Internal, "location {} is not among the shader's inputs", location);
    return first_word_[location] + component;
}

void VertexWriter::store_output(unsigned lane, uint32_t location, uint32_t component, uint32_t bits) {
    set_builtin_output(interface_, location, component, bits, out_.vertices[first + lane]);
    if (out_.layout.has(location))
        out_.vertices.varyings(first + lane)[out_.layout.word(location, component)] = bits;
}

uint32_t VertexIo::load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& /*sources*/) {
    switch (instr.op) {
    case nir::Op::load_input: return batch_.attribute(first + lane, instr.location())[instr.component() + c];
    case nir::Op::load_vertex_id: return batch_.vertex_ids[first + lane];
    case nir::Op::load_instance_id: return batch_.instance_id - (instr.from_zero() != 0 ? launch_.base_instance : 0);
    case nir::Op::load_base_vertex: return launch_.base_vertex;
    case nir::Op::load_base_instance: return launch_.base_instance;
    case nir::Op::load_draw_id: return launch_.draw_id;
    default: refuse(instr.info().name);
    }
}

void ControlIo::start(const runtime::Primitive& patch) {
    patch_ = patch;
    outputs_.assign(size_t{info_.output_vertices + 1} * location::count * 4, 0);
}

size_t ControlIo::output_word(std::optional<uint32_t> vertex, uint32_t location, uint32_t component) const {
    TEPUI_CHECK(location < location::count);
    const uint32_t record = vertex ? std::min(*vertex, info_.output_vertices - 1) : info_.output_vertices;
    return (size_t{record} * location::count + location) * 4 + component;
}

uint32_t ControlIo::output(const nir::Instr& instr, unsigned c, const IoSources& sources) const {
    return outputs_[output_word(sources.first, instr.location() + sources.second.value_or(0), instr.component() + c)];
}

void ControlIo::store_indexed_output(const nir::Instr& instr, unsigned c, const IoSources& sources, uint32_t bits) {
    outputs_[output_word(sources.first, instr.location() + sources.second.value_or(0), instr.component() + c)] = bits;
}

uint32_t ControlIo::load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) {
    switch (instr.op) {
    case nir::Op::load_indexed_input: {
        const uint32_t vertex = patch_.vertices[0] + std::min(sources.first.value_or(0), info_.input_vertices - 1);
        const uint32_t location = instr.location() + sources.second.value_or(0);
        return inputs_.vertices.varyings(vertex)[inputs_.layout.word(location, instr.component() + c)];
    }
    case nir::Op::load_output: return output(instr, c, sources);
    case nir::Op::load_invocation_id: return lane;
    case nir::Op::load_primitive_id: return patch_.id;
    default: refuse(instr.info().name);
    }
}

runtime::TessLevels ControlIo::levels() const {
    runtime::TessLevels levels;
    std::memcpy(levels.outer.data(), &outputs_[output_word({}, location::tess_level_outer, 0)], sizeof levels.outer);
    std::memcpy(levels.inner.data(), &outputs_[output_word({}, location::tess_level_inner, 0)], sizeof levels.inner);
    return levels;
}

uint32_t EvaluationIo::load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) {
    const DomainPoint& point = domain_.points[first + lane];
    switch (instr.op) {
    case nir::Op::load_indexed_input: return control_.output(instr, c, sources);
    case nir::Op::load_tess_coord: return as_bits(c == 0 ? point.u : point.v);
    case nir::Op::load_primitive_id: return point.primitive_id;
    default: refuse(instr.info().name);
    }
}

uint32_t GeometryIo::load(const nir::Instr& instr, unsigned lane, unsigned c, const IoSources& sources) {
    const uint32_t invocation = inputs_.first_invocation + lane, invocations = interface_.geometry.invocations;
    const runtime::Primitive& primitive = inputs_.primitives[invocation / invocations];
    switch (instr.op) {
    case nir::Op::load_vertex_input: {
        const uint32_t vertex = primitive.vertices[std::min<uint32_t>(sources.first.value_or(0), primitive.count - 1)];
        return inputs_.list.vertices.varyings(
            vertex)[inputs_.list.layout.word(instr.location(), instr.component() + c)];
    }
    case nir::Op::load_primitive_id: return primitive.id;
    case nir::Op::load_invocation_id: return invocation % invocations;
    default: refuse(instr.info().name);
    }
}

void GeometryIo::emit_vertex(unsigned lane, unsigned stream) {
    if (counts_[lane]++ >= interface_.geometry.max_vertices)
        return;
    const uint32_t index = emitted_.vertices.append();
    emitted_.vertices[index] = out_.vertices[lane];
    std::copy_n(out_.vertices.varyings(lane).begin(), out_.layout.words(), emitted_.vertices.varyings(index).begin());
    streams_[lane].at(stream).strip.push_back(index);
}

void GeometryIo::end_primitive(unsigned lane, unsigned stream) {
    auto& [strip, finished] = streams_[lane].at(stream);
    if (strip.empty())
        return;
    GeometryOutput assembled{.provoking = emitted_.provoking};
    assembled.add_strip(interface_.geometry.output, 0, strip.size());
    for (runtime::Primitive& primitive : assembled.primitives) {
        for (uint32_t& vertex : primitive.vertices)
            vertex = strip[vertex];
        finished.push_back(primitive);
    }
    strip.clear();
}

void GeometryIo::finish() {
    for (unsigned lane = 0; lane < wave_lanes; ++lane)
        for (unsigned stream = 0; stream < max_streams; ++stream) {
            end_primitive(lane, stream);
            const std::vector<runtime::Primitive>& finished = streams_[lane][stream].finished;
            emitted_.stream(stream).insert(emitted_.stream(stream).end(), finished.begin(), finished.end());
        }
}

} // namespace tepui::driver::interpreter
