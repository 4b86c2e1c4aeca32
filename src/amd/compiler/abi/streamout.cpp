// Transform feedback, which AMD calls streamout. On RDNA2 only the legacy vertex stage has it: the hardware
// tells each wave how many of its vertices fit in the buffers and where, and the shader stores them.
//
// A geometry shader must then be a legacy one too. It stores each vertex in a ring in memory, and announces it by a
// message. For each vertex of each stream the hardware later runs a copy shader in the vertex stage, which loads it
// again, captures it, and exports it if it belongs to stream 0.
#include <algorithm>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/geometry_inputs.h"
#include "amd/compiler/lower.h"
#include "compiler/nir/passes.h"

namespace tepui::rdna {
namespace {

using nir::Builder;
using nir::Value;

using StreamWords = std::array<std::vector<uint32_t>, max_streams>;

// The output words of each stream, in the order in which they lie in the ring.
StreamWords find_stream_words(const nir::Shader& geometry) {
    std::array<uint8_t, nir::output_word_count> streams{};
    for (const Varying& row : geometry.interface.outputs)
        std::fill_n(streams.begin() + 4 * row.location + row.component, row.components, row.stream % max_streams);
    StreamWords words;
    for (const uint32_t word : nir::stored_output_words(geometry))
        words[streams[word]].push_back(word);
    return words;
}

void capture_outputs(Builder& b, const FeedbackInfo& feedback, unsigned stream, const nir::OutputValues& outputs) {
    const auto is_ours = [&](const FeedbackOutput& output) { return output.stream == stream; };
    if (std::ranges::none_of(feedback.outputs, is_ours))
        return;
    b.begin_if(b.lowest_lanes(system_sgpr(b, SystemSgpr::StreamoutConfig), 16));
    const Value lane = b.load_subgroup_invocation(), vertex = b.iadd(lane, system_sgpr(b, SystemSgpr::StreamoutIndex));
    for (const FeedbackOutput& output : feedback.outputs) {
        if (!is_ours(output))
            continue;
        std::array<Value, 4> words;
        for (unsigned i = 0; i < output.components; ++i) {
            const Value word = outputs[4 * output.location + output.component + i];
            words[i] = word ? word : b.u32(0);
        }
        const Value first_word = system_sgpr(b, SystemSgpr::StreamoutOffset, output.buffer);
        const Value start = b.ishl(first_word, b.u32(2));
        const Value record = b.iadd(start, b.imul(vertex, b.u32(feedback.strides[output.buffer])));
        const Value buffer = driver_descriptor(b, TableEntry::Kind::FeedbackBuffer, output.buffer);
        b.store_buffer(buffer, {}, record, {}, b.vec(nir::Values(words.data(), output.components)), BufferStreaming,
                       output.offset, nir::flag::bindless);
    }
    b.end_if();
}

// A thread's record in a stream's ring has the first word of all its vertices, then the second, and so on.
class GeometryToRing final : public GeometryWithInputs {
public:
    GeometryToRing(nir::Shader& shader, const VertexLayout& inputs, const StreamWords& words)
        : GeometryWithInputs(shader, {.drops_extra_vertices = false}, inputs, 0), words_(words) {
        for (nir::VariableId& count : counts_)
            count = b.add_local(b.u32(0));
    }

private:
    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (instr.op == nir::Op::emit_vertex || instr.op == nir::Op::end_primitive)
            stream_ = instr.stream() % max_streams;
        if (instr.op == nir::Op::end_primitive && geometry_.output != Primitive::Points)
            send_geometry_message(b, message_gs | message_cuts | stream_ << 8);
        GeometryWithInputs::visit(index, instr);
    }

    void write_vertex() override {
        const Value count = b.load_local(counts_[stream_]);
        b.begin_if(b.ult(count, b.u32(geometry_.max_vertices)));
        const Value ring = driver_descriptor(b, TableEntry::Kind::GeometryRing, stream_);
        const Value offset = b.ishl(count, b.u32(2)), wave = b.load_scalar_argument(1, 32, merged_sgpr::ring_offset, 0);
        for (uint32_t i = 0; i < words_[stream_].size(); ++i)
            b.store_buffer(ring, {}, offset, wave, output(words_[stream_][i]), BufferCoherent | BufferStreaming,
                           4 * i * geometry_.max_vertices, nir::flag::bindless);
        send_geometry_message(b, message_gs | message_emits | stream_ << 8);
        b.end_if();
        b.store_local(counts_[stream_], b.iadd(count, b.u32(1)));
    }

    const StreamWords& words_;
    std::array<nir::VariableId, max_streams> counts_; // of the vertices emitted
    uint32_t stream_ = 0; // of the instruction at hand
};

// The hardware gives the place of the vertex's first word as its number. The ring interleaves the threads' words.
nir::OutputValues load_emitted_vertex(Builder& b, std::span<const uint32_t> words, uint32_t max_vertices) {
    const Value first = b.load_vector_argument(1, 32, vertex_vgpr::vertex_id, 0), offset = b.ishl(first, b.u32(2));
    const Value ring = driver_descriptor(b, TableEntry::Kind::CopyRing);
    nir::OutputValues outputs;
    for (uint32_t i = 0; i < words.size(); ++i)
        outputs[words[i]] =
            b.load_buffer(1, 32, ring, {}, offset, {}, BufferCoherent | BufferStreaming,
                          4 * i * max_vertices * interleaved_ring_lanes, nir::flag::bindless | nir::flag::reorderable);
    return outputs;
}

} // namespace

void store_rasterized_outputs(Builder& b, const nir::OutputValues& outputs, uint32_t rasterized) {
    for (uint32_t word = 0; word < outputs.size(); ++word)
        if (outputs[word] && (word / 4 < rasterized || word / 4 >= location::first_builtin))
            b.store_output(outputs[word], word / 4, word % 4);
}

void send_geometry_message(nir::Builder& b, uint32_t message) {
    const Value info = b.load_scalar_argument(1, 32, merged_sgpr::wave_info, 0);
    b.target_effect(bit_field_of(b, info, 16, 8), {}, {}, uint32_t(Op::s_sendmsg), message);
}

void add_streamout(nir::Shader& shader, uint32_t rasterized) {
    nir::rewrite_outputs(shader, [&](Builder& b, const nir::OutputValues& outputs) {
        capture_outputs(b, b.shader().interface.feedback, 0, outputs);
        store_rasterized_outputs(b, outputs, rasterized);
    });
}

// A subgroup is one wave.
Parts merge_legacy_geometry(const nir::Shader* before, const nir::Shader& geometry, const Chip& chip,
                            ShaderLaunch& launch) {
    const GeometryInfo& info = geometry.interface.geometry;
    const VertexLayout inputs(geometry, nir::Op::load_vertex_input);
    const StreamWords words = find_stream_words(geometry);
    for (unsigned stream = 0; stream < max_streams; ++stream) {
        launch.stream_words[stream] = words[stream].size();
        chip.check_limit(uint64_t{4} * words[stream].size() * info.max_vertices, max_buffer_stride,
                         "bytes for the vertices that one invocation emits to a stream");
    }
    const uint32_t corners = vertex_count(info.input), bytes = corners * inputs.bytes();
    const uint32_t fitting = chip.limits.shared_bytes / 4 / std::max(bytes, 1U);
    const uint32_t primitives = std::max(std::min(fitting, launch.wave_size / std::max(corners, info.invocations)), 1U);
    launch.max_primitives = primitives * info.invocations;
    launch.max_vertices = primitives * corners;
    launch.lds_bytes = primitives * bytes;

    Parts parts{before ? *before : empty_part(geometry), geometry};
    store_geometry_inputs(parts[0], inputs, 0);
    GeometryToRing(parts[1], inputs, words).run();
    nir::promote_variables(parts[1]);
    return parts;
}

Parts make_copy_shader(const nir::Shader& geometry, uint32_t rasterized) {
    const Interface& interface = geometry.interface;
    const StreamWords words = find_stream_words(geometry);
    Parts parts(interface.feedback.outputs.empty() ? 1 : std::bit_width(interface.geometry.streams | 1U),
                empty_part(geometry));
    parts.back().interface.outputs = interface.outputs;
    for (unsigned stream = 0; stream < parts.size(); ++stream) {
        Builder b(parts[parts.size() - 1 - stream]);
        const nir::OutputValues outputs = load_emitted_vertex(b, words.at(stream), interface.geometry.max_vertices);
        capture_outputs(b, interface.feedback, stream, outputs);
        if (stream == 0)
            store_rasterized_outputs(b, outputs, rasterized);
    }
    return parts;
}

} // namespace tepui::rdna
