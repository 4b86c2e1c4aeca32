// A primitive is written whole, vertex by vertex, or not at all if some buffer lacks the room.
#include "broadcom/device/binning/transform_feedback.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::v3d_device {

void TransformFeedback::set_specs(const cle::Packet& packet) {
    if (needs_flush_)
        fail(ErrorKind::Fault, "the GPU may hang: no \"Transform Feedback Flush and Count\" follows the last draw");
    using Spec = cle::TransformFeedbackOutputDataSpec;
    enabled_ = packet.as<cle::TransformFeedbackSpecs>().enable;
    specs_.clear();
    for (size_t at = cle::size_of<cle::TransformFeedbackSpecs>(packet.version); at < packet.body.size();
         at += cle::size_of<Spec>(packet.version)) {
        specs_.push_back(cle::decode<Spec>(packet.version, &packet.body[at]));
        if (specs_.back().stream_number != 0)
            fail(ErrorKind::Fault, "vertex stream {} is not simulated", specs_.back().stream_number);
    }
}

void TransformFeedback::set_buffer(const cle::TransformFeedbackBuffer& buffer) {
    buffers_[buffer.buffer_number] = {buffer.buffer_address, buffer.buffer_size_in_32_bit_words};
}

void TransformFeedback::attach_to(Draw& draw) {
    if (!enabled_)
        return;
    draw.captures = needs_flush_ = true;
    draw.capture_specs = specs_;
}

void TransformFeedback::store_counts(const cle::PrimitiveCountsFeedback& request) {
    if (request.op > cle::PrimitiveCountsFeedback::StorePrimitiveCountsAndZero || request.read_write_64byte)
        fail(ErrorKind::Fault, "only the 32-byte store of the counts is simulated, not op {} of {} bytes", request.op,
             request.read_write_64byte ? 64 : 32);
    memory_.store(request.address, counts_);
    if (request.op == cle::PrimitiveCountsFeedback::StorePrimitiveCountsAndZero)
        counts_ = {};
}

void TransformFeedback::check_finished() const {
    if (enabled_)
        fail(ErrorKind::Fault, "transform feedback must be turned off before the list ends (SWVC5-718)");
}

void TransformFeedback::write_vertex(const Draw& draw, const uint32_t* rows) {
    for (const cle::TransformFeedbackOutputDataSpec& spec : draw.capture_specs) {
        const uint32_t words = spec.number_of_consecutive_vertex_values_to_output_as_32_bit_values;
        Buffer& buffer = buffers_[spec.output_buffer_to_write_to];
        memory_.write(buffer.address, rows + spec.first_shaded_vertex_value_to_output, words * sizeof(uint32_t));
        buffer.address += words * sizeof(uint32_t);
        buffer.words_left -= words;
        count(cle::PrimitiveCounters::TfWordsBuffer0, spec.output_buffer_to_write_to) += words;
    }
}

void TransformFeedback::add(const Draw& draw, const BatchResult& result) {
    count(cle::PrimitiveCounters::Written) += result.primitives_generated;
    std::array<uint32_t, buffer_count> words_per_vertex{};
    for (const cle::TransformFeedbackOutputDataSpec& spec : draw.capture_specs)
        words_per_vertex[spec.output_buffer_to_write_to] +=
            spec.number_of_consecutive_vertex_values_to_output_as_32_bit_values;
    for (const runtime::Primitive& primitive : result.captured.primitives) {
        const bool fits = std::equal(
            buffers_.begin(), buffers_.end(), words_per_vertex.begin(),
            [&](const Buffer& buffer, uint32_t words) { return primitive.count * words <= buffer.words_left; });
        ++count(fits ? cle::PrimitiveCounters::TfWritten : cle::PrimitiveCounters::TfOverflow);
        for (unsigned corner = 0; fits && corner < primitive.count; ++corner)
            write_vertex(draw, result.captured.vertices[primitive.vertices[corner]]);
    }
}

} // namespace tepui::v3d_device
