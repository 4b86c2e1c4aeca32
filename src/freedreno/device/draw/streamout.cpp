#include "freedreno/device/draw/streamout.h"

#include <algorithm>

#include "freedreno/device/registers.h"

namespace tepui::adreno {
namespace {

// One word of each vertex.
struct CapturedWord {
    uint32_t location;
    uint32_t buffer;
    uint32_t offset;
};

// Each word of a stream's program serves two neighbouring locations.
std::vector<CapturedWord> decode_streamout_program(const Streamout& streamout, unsigned stream) {
    struct Half {
        Field enabled, buffer, offset;
    };
    constexpr std::array<Half, 2> halves{{{reg::VPC_SO_PROG_A_EN, reg::VPC_SO_PROG_A_BUF, reg::VPC_SO_PROG_A_OFF},
                                          {reg::VPC_SO_PROG_B_EN, reg::VPC_SO_PROG_B_BUF, reg::VPC_SO_PROG_B_OFF}}};
    const auto words = uint32_t(streamout.program.size() / vertex_streams);
    std::vector<CapturedWord> captured;
    for (uint32_t location = 0; location < 2 * words; ++location) {
        const uint32_t word = streamout.program[stream * words + location / 2];
        const auto get = [word](Field field) { return get_field(word, field.low, field.width) << field.shift; };
        const Half& half = halves[location % 2];
        if (get(half.enabled) != 0)
            captured.push_back({location, get(half.buffer), get(half.offset)});
    }
    return captured;
}

// A buffer's field holds its stream plus one.
unsigned buffers_of_stream(const Words& registers, unsigned stream) {
    constexpr std::array owners{reg::VPC_SO_STREAM_CNTL_BUF0_STREAM, reg::VPC_SO_STREAM_CNTL_BUF1_STREAM,
                                reg::VPC_SO_STREAM_CNTL_BUF2_STREAM, reg::VPC_SO_STREAM_CNTL_BUF3_STREAM};
    unsigned buffers = 0;
    for (unsigned buffer = 0; buffer < owners.size(); ++buffer)
        buffers |= unsigned{registers.get(owners[buffer]) == stream + 1} << buffer;
    return buffers;
}

} // namespace

void stream_out(Gpu& gpu, unsigned stream, const runtime::ShadedVertices& vertices,
                std::span<const runtime::Primitive> primitives) {
    RegisterFile& registers = gpu.registers;
    if (primitives.empty() || registers.is_set(reg::VPC_SO_DISABLE_DISABLE) ||
        (registers.get(reg::VPC_SO_STREAM_CNTL_STREAM_ENABLE) >> stream & 1) == 0)
        return;

    const unsigned buffers = buffers_of_stream(registers, stream);
    uint64_t fitting = primitives.size();
    for_each_bit(buffers, [&](unsigned buffer) {
        const uint32_t size = registers.get(reg::VPC_SO_BUFFER_SIZE, buffer);
        const uint32_t room = size - std::min(size, registers.get(reg::VPC_SO_BUFFER_OFFSET, buffer));
        if (const uint32_t bytes = registers.get(reg::VPC_SO_BUFFER_STRIDE, buffer) * primitives[0].count)
            fitting = std::min<uint64_t>(fitting, room / bytes);
    });

    for (const CapturedWord& word : decode_streamout_program(gpu.streamout, stream)) {
        if ((buffers >> word.buffer & 1) == 0)
            continue;
        const uint32_t stride = registers.get(reg::VPC_SO_BUFFER_STRIDE, word.buffer);
        uint64_t address = registers.address(reg::VPC_SO_BUFFER_BASE, word.buffer) +
                           registers.get(reg::VPC_SO_BUFFER_OFFSET, word.buffer) + word.offset;
        for (const runtime::Primitive& primitive : primitives.first(fitting)) {
            for (unsigned corner = 0; corner < primitive.count; ++corner, address += stride) {
                const std::span<const uint32_t> words = vertices.varyings(primitive.vertices[corner]);
                gpu.memory.store(address, word.location < words.size() ? words[word.location] : 0);
            }
        }
    }

    for_each_bit(buffers, [&](unsigned buffer) {
        const uint64_t bytes = fitting * primitives[0].count * registers.get(reg::VPC_SO_BUFFER_STRIDE, buffer);
        registers.set(reg::VPC_SO_BUFFER_OFFSET, registers.get(reg::VPC_SO_BUFFER_OFFSET, buffer) + bytes, buffer);
    });
    gpu.streamout.counts[stream].written += fitting;
    gpu.streamout.counts[stream].generated += primitives.size();
}

} // namespace tepui::adreno
