#include "amd/simulator/descriptor.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::Layout;
using runtime::Numeric;
using runtime::Swizzle;
using Swizzles = std::array<Swizzle, 4>;

// The hardware's format number for each Numeric; 0 where there is none.
struct FormatRow {
    Layout layout;
    std::array<uint8_t, 8> numbers;
};
// The hardware's names list the channels from the highest bit down, and so backwards from these.
constexpr FormatRow format_rows[] = {
    {Layout::R8, {1, 2, 5, 6, 0, 128, 3, 4}},
    {Layout::R16, {7, 8, 11, 12, 13, 0, 9, 10}},
    {Layout::RG8, {14, 15, 18, 19, 0, 129, 16, 17}},
    {Layout::R32, {0, 0, 20, 21, 22}},
    {Layout::RG16, {23, 24, 27, 28, 29, 0, 25, 26}},
    {Layout::RG11B10, {30, 31, 34, 35, 36, 0, 32, 33}},
    {Layout::R2GBA10, {44, 45, 48, 49, 0, 0, 46, 47}},
    {Layout::RGB10A2, {50, 51, 54, 55, 0, 0, 52, 53}},
    {Layout::RGBA8, {56, 57, 60, 61, 0, 130, 58, 59}},
    {Layout::RG32, {0, 0, 62, 63, 64}},
    {Layout::RGBA16, {65, 66, 69, 70, 71, 0, 67, 68}},
    {Layout::RGB32, {0, 0, 72, 73, 74}},
    {Layout::RGBA32, {0, 0, 75, 76, 77}},
    {Layout::RGB9E5, {0, 0, 0, 0, 132}},
    {Layout::R5G6B5, {133}},
    {Layout::RGB5A1, {134}},
    {Layout::R1GBA5, {135}},
    {Layout::RGBA4, {136}},
    {Layout::RG4, {137}},
    {Layout::R24X8, {141}},
    {Layout::Bc1, {169, 0, 0, 0, 0, 170}},
    {Layout::Bc2, {171, 0, 0, 0, 0, 172}},
    {Layout::Bc3, {173, 0, 0, 0, 0, 174}},
    {Layout::Bc4, {175, 176}},
    {Layout::Bc5, {177, 178}},
    {Layout::Bc6, {0, 0, 0, 0, 179}},
    {Layout::Bc6Signed, {0, 0, 0, 0, 180}},
    {Layout::Bc7, {181, 0, 0, 0, 0, 182}},
};

struct NumberedFormat {
    runtime::Format format;
    bool is_known = false;
};
constexpr auto formats_by_number = [] {
    std::array<NumberedFormat, 256> formats{};
    for (const FormatRow& row : format_rows)
        for (unsigned numeric = 0; numeric < row.numbers.size(); ++numeric)
            formats[row.numbers[numeric]] = {{row.layout, Numeric(numeric)}, row.numbers[numeric] != 0};
    return formats;
}();

} // namespace

uint32_t format_number(runtime::Format format) {
    const Layout layout = format.layout == Layout::BGRA8 ? Layout::RGBA8 : format.layout;
    for (const FormatRow& row : format_rows)
        if (row.layout == layout && row.numbers[unsigned(format.numeric)] != 0)
            return row.numbers[unsigned(format.numeric)];
    fail(ErrorKind::Unsupported, "RDNA2 has no format of {} such channels in {} bytes", format.channels(),
         format.bytes());
}

runtime::Format numbered_format(uint32_t number) {
    if (number >= formats_by_number.size() || !formats_by_number[number].is_known)
        fail(ErrorKind::Fault, "the descriptor has format {}, which the simulator does not know", number);
    return formats_by_number[number].format;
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

BufferDescriptor pack_descriptor(const Buffer& buffer) {
    constexpr uint32_t swizzle_enable = 1U << 31, index_stride_16 = 1 << 21, add_tid = 1 << 23;
    return {uint32_t(buffer.address),
            get_field(buffer.address, 32, 16) | buffer.stride << 16 | (buffer.interleaves_lanes ? swizzle_enable : 0),
            buffer.records,
            pack_swizzle(buffer.swizzle, buffer.format) | format_number(buffer.format) << 12 | 1 << 24 |
                (buffer.interleaves_lanes ? index_stride_16 | add_tid : 0) | (buffer.raw ? 3 : 1) << 28};
}

runtime::Texel undo_swizzle(const runtime::Texel& texel, const Swizzles& swizzle) {
    runtime::Texel result{};
    for (unsigned i = 4; i-- > 0;)
        if (swizzle[i] <= Swizzle::A)
            result[unsigned(swizzle[i])] = texel[i];
    return result;
}

} // namespace tepui::rdna
