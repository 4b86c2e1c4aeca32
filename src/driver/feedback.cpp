// A primitive is written to all buffers of its stream or to none, as OpenGL and Vulkan demand.
#include "driver/feedback.h"

#include "driver/executor.h"

namespace tepui::driver {

namespace {

// A buffer that holds nothing but gaps goes with stream 0.
unsigned stream_of_buffer(const FeedbackInfo& info, unsigned buffer) {
    for (const FeedbackOutput& output : info.outputs)
        if (output.buffer == buffer)
            return output.stream;
    return 0;
}

// One word of each vertex's record.
struct CapturedWord {
    uint32_t buffer;
    uint32_t offset; // in bytes
    uint32_t varying;
};

std::vector<CapturedWord> captured_words(const FeedbackInfo& info, unsigned stream, const Executor& executor) {
    std::vector<CapturedWord> words;
    for (const FeedbackOutput& output : info.outputs)
        for (uint32_t i = 0; i < output.components && output.stream == stream; ++i)
            if (const std::optional<uint32_t> varying = executor.output_word(output.location, output.component + i))
                words.push_back({output.buffer, output.offset + 4 * i, *varying});
    return words;
}

} // namespace

Feedback::Feedback(const Interface& interface, FeedbackBuffers* buffers)
    : interface_(interface), buffers_(interface.feedback.outputs.empty() ? nullptr : buffers) {}

unsigned Feedback::buffers_of(unsigned stream) const {
    const FeedbackInfo& info = interface_.feedback;
    unsigned used = 0;
    for (unsigned i = 0; is_active() && i < max_feedback_buffers; ++i)
        used |= unsigned{info.strides[i] != 0 && stream_of_buffer(info, i) == stream} << i;
    return used;
}

uint32_t Feedback::capacity(unsigned stream, unsigned corners) const {
    const unsigned used = buffers_of(stream);
    uint32_t primitives = used != 0 ? UINT32_MAX : 0;
    for_each_bit(used, [&](unsigned i) {
        const uint32_t left = buffer(i).size - std::min(buffer(i).offset, buffer(i).size);
        primitives = std::min(primitives, left / corners / stride(i));
    });
    return primitives;
}

Feedback::Room Feedback::reserve(unsigned stream, uint32_t primitives, unsigned corners) {
    counts.generated.at(stream) += primitives;
    Room room{std::min(primitives, capacity(stream, corners))};
    for_each_bit(buffers_of(stream), [&](unsigned i) {
        room.offsets[i] = buffer(i).offset;
        (*buffers_)[i].offset += room.primitives * corners * stride(i);
    });
    counts.written[stream] += room.primitives;
    return room;
}

void Feedback::capture(runtime::Memory& memory, const Executor& executor, const GeometryOutput& geometry) {
    const FeedbackInfo& info = interface_.feedback;
    for (unsigned stream = 0; stream < max_streams; ++stream) {
        const std::vector<runtime::Primitive>& primitives = geometry.stream(stream);
        if (primitives.empty())
            continue;
        const unsigned corners = runtime::without_adjacency(primitives[0]).count;
        const Room room = reserve(stream, primitives.size(), corners);
        if (room.primitives == 0)
            continue;
        const std::vector<CapturedWord> words = captured_words(info, stream, executor);
        for (uint32_t record = 0; record < room.primitives * corners; ++record) {
            const uint32_t vertex = runtime::without_adjacency(primitives[record / corners]).vertices[record % corners];
            for (const CapturedWord& word : words) {
                const uint32_t start = room.offsets[word.buffer] + record * info.strides[word.buffer];
                memory.store(buffer(word.buffer).address + start + word.offset,
                             geometry.vertices.varyings(vertex)[word.varying]);
            }
        }
    }
}

} // namespace tepui::driver
