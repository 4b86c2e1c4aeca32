#include "amd/simulator/descriptor.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;
using Swizzles = std::array<Swizzle, 4>;

// The hardware's format number in each generation for each Numeric; 0 where there is none.
struct FormatRow {
    Layout layout;
    uint8_t numbers[generation_count][8];
};
// The hardware's names list the channels from the highest bit down, and so backwards from these.
constexpr FormatRow format_rows[] = {
    {Layout::R8, {{1, 2, 5, 6, 0, 128, 3, 4}, {1, 2, 5, 6, 0, 64, 3, 4}}},
    {Layout::R16, {{7, 8, 11, 12, 13, 0, 9, 10}, {7, 8, 11, 12, 13, 0, 9, 10}}},
    {Layout::RG8, {{14, 15, 18, 19, 0, 129, 16, 17}, {14, 15, 18, 19, 0, 65, 16, 17}}},
    {Layout::R32, {{0, 0, 20, 21, 22}, {0, 0, 20, 21, 22}}},
    {Layout::RG16, {{23, 24, 27, 28, 29, 0, 25, 26}, {23, 24, 27, 28, 29, 0, 25, 26}}},
    {Layout::RG11B10, {{30, 31, 34, 35, 36, 0, 32, 33}, {0, 0, 0, 0, 30}}},
    {Layout::R2GBA10, {{44, 45, 48, 49, 0, 0, 46, 47}, {32, 33, 34, 35}}},
    {Layout::RGB10A2, {{50, 51, 54, 55, 0, 0, 52, 53}, {36, 37, 40, 41, 0, 0, 38, 39}}},
    {Layout::RGBA8, {{56, 57, 60, 61, 0, 130, 58, 59}, {42, 43, 46, 47, 0, 66, 44, 45}}},
    {Layout::RG32, {{0, 0, 62, 63, 64}, {0, 0, 48, 49, 50}}},
    {Layout::RGBA16, {{65, 66, 69, 70, 71, 0, 67, 68}, {51, 52, 55, 56, 57, 0, 53, 54}}},
    {Layout::RGB32, {{0, 0, 72, 73, 74}, {0, 0, 58, 59, 60}}},
    {Layout::RGBA32, {{0, 0, 75, 76, 77}, {0, 0, 61, 62, 63}}},
    {Layout::RGB9E5, {{0, 0, 0, 0, 132}, {0, 0, 0, 0, 67}}},
    {Layout::R5G6B5, {{133}, {68}}},
    {Layout::RGB5A1, {{134}, {69}}},
    {Layout::R1GBA5, {{135}, {70}}},
    {Layout::RGBA4, {{136}, {71}}},
    {Layout::RG4, {{137}, {72}}},
    {Layout::R24X8, {{141}, {76}}},
    {Layout::Bc1, {{169, 0, 0, 0, 0, 170}, {109, 0, 0, 0, 0, 110}}},
    {Layout::Bc2, {{171, 0, 0, 0, 0, 172}, {111, 0, 0, 0, 0, 112}}},
    {Layout::Bc3, {{173, 0, 0, 0, 0, 174}, {113, 0, 0, 0, 0, 114}}},
    {Layout::Bc4, {{175, 176}, {115, 116}}},
    {Layout::Bc5, {{177, 178}, {117, 118}}},
    {Layout::Bc6, {{0, 0, 0, 0, 179}, {0, 0, 0, 0, 119}}},
    {Layout::Bc6Signed, {{0, 0, 0, 0, 180}, {0, 0, 0, 0, 120}}},
    {Layout::Bc7, {{181, 0, 0, 0, 0, 182}, {121, 0, 0, 0, 0, 122}}},
};

struct NumberedFormat {
    runtime::Format format;
    bool is_known = false;
};
constexpr auto formats_by_number = [] {
    std::array<std::array<NumberedFormat, 256>, generation_count> formats{};
    for (unsigned generation = 0; generation < generation_count; ++generation)
        for (const FormatRow& row : format_rows)
            for (unsigned numeric = 0; const uint8_t number : row.numbers[generation])
                formats[generation][number] = {{row.layout, Numeric(numeric++)}, number != 0};
    return formats;
}();

} // namespace

uint32_t format_number(runtime::Format format, Generation generation) {
    const Layout layout = format.layout == Layout::BGRA8 ? Layout::RGBA8 : format.layout;
    for (const FormatRow& row : format_rows)
        if (row.layout == layout && row.numbers[unsigned(generation)][unsigned(format.numeric)] != 0)
            return row.numbers[unsigned(generation)][unsigned(format.numeric)];
    fail(ErrorKind::Unsupported, "{} has no format of {} such channels in {} bytes", traits(generation).name,
         format.channels(), format.bytes());
}

runtime::Format numbered_format(uint32_t number, Generation generation) {
    const auto& formats = formats_by_number[unsigned(generation)];
    if (number >= formats.size() || !formats[number].is_known)
        fail(ErrorKind::Fault, "the descriptor has format {}, which the simulator does not know", number);
    return formats[number].format;
}

uint32_t pack_swizzle(const Swizzles& swizzle, runtime::Format format) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < 4; ++i) {
        auto from = unsigned(swizzle[i]);
        if (format.layout == Layout::BGRA8 && (from == 0 || from == 2))
            from ^= 2;
        bits |= (from ^ 4) << 3 * i; // 0 and 1 are the constants, 4 to 7 the channels
    }
    return bits;
}

Swizzles unpack_swizzle(uint32_t bits) {
    Swizzles swizzle;
    for (unsigned i = 0; i < 4; ++i)
        swizzle[i] = Swizzle(std::min(get_field(bits, 3 * i, 3) ^ 4, 5U));
    return swizzle;
}

BufferDescriptor pack_descriptor(const Buffer& buffer, Generation generation) {
    constexpr uint32_t index_stride_16 = 1 << 21, index_stride_32 = 2 << 21, add_tid = 1 << 23;
    const bool is_rdna2 = generation < Generation::Rdna3;
    const uint32_t swizzle_enable = buffer.is_attribute_ring ? 3 : !buffer.interleaves_lanes ? 0 : is_rdna2 ? 2 : 1;
    const uint32_t interleave = buffer.is_attribute_ring   ? index_stride_32
                                : buffer.interleaves_lanes ? index_stride_16 | add_tid
                                                           : 0;
    return {uint32_t(buffer.address), get_field(buffer.address, 32, 16) | buffer.stride << 16 | swizzle_enable << 30,
            buffer.records,
            pack_swizzle(buffer.swizzle, buffer.format) | format_number(buffer.format, generation) << 12 |
                uint32_t{is_rdna2} << 24 | interleave | (buffer.raw ? 3 : 1) << 28};
}

runtime::Texel undo_swizzle(const runtime::Texel& texel, const Swizzles& swizzle) {
    runtime::Texel result{};
    for (unsigned i = 4; i-- > 0;)
        if (swizzle[i] <= Swizzle::A)
            result[unsigned(swizzle[i])] = texel[i];
    return result;
}

} // namespace tepui::rdna
