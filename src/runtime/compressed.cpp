// The cache of decoded blocks. Its key is a block's content and not its address, so no write can make it stale.
#include "runtime/compressed.h"

#include <cstring>

#include "runtime/thread_cache.h"
#include "util/error.h"

namespace tepui::runtime {

namespace {

using BlockBits = std::array<uint64_t, 2>;

struct CachedBlock {
    BlockBits bits{};
    Format format; // not a compressed one while the entry is empty
    uint8_t texels[12 * 12 * 4];
};

constexpr unsigned block_cache_bits = 9;

void decode_pair(Format format, const uint8_t* block, uint8_t* texels) {
    const unsigned green = format.layout == Layout::GBGR8 ? 0 : 1;
    for (unsigned x = 0; x < 2; ++x) {
        texels[3 * x] = block[3 - green];
        texels[3 * x + 1] = block[2 * x + green];
        texels[3 * x + 2] = block[1 - green];
    }
}

BlockDecoder decoder_of(Format format, BlockDecoder other_formats) {
    if (format.layout >= Layout::Etc2Rgb8 && format.layout <= Layout::EacRg11)
        return decode_etc2_block;
    if (format.info().block_height == 1)
        return decode_pair;
    if (other_formats == nullptr)
        fail(ErrorKind::Unsupported, "BC and ASTC textures need Mesa's decoders, which this build lacks");
    return other_formats;
}

} // namespace

Format decoded_format(Format compressed) {
    switch (compressed.layout) {
    case Layout::EacR11:
    case Layout::Bc4: return {Layout::R32, Numeric::Float};
    case Layout::EacRg11:
    case Layout::Bc5: return {Layout::RG32, Numeric::Float};
    case Layout::Bc6:
    case Layout::Bc6Signed: return {Layout::RGB32, Numeric::Float};
    case Layout::GBGR8:
    case Layout::BGRG8: return {Layout::RGB8, compressed.numeric};
    default: return {Layout::RGBA8, compressed.numeric};
    }
}

const uint8_t* decoded_block(Format format, const uint8_t* block, BlockDecoder other_formats) {
    auto& cache = thread_cache<std::array<CachedBlock, 1 << block_cache_bits>>();
    BlockBits bits{};
    std::memcpy(&bits[0], block, 4);
    if (format.bytes() >= 8)
        std::memcpy(&bits[0], block, 8);
    if (format.bytes() == 16)
        std::memcpy(&bits[1], block + 8, 8);
    // Fibonacci hashing: the top bits of the product depend on all of the block.
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    CachedBlock& entry = cache[(bits[0] * golden_ratio + bits[1]) * golden_ratio >> (64 - block_cache_bits)];
    if (entry.bits[0] != bits[0] || entry.bits[1] != bits[1] || entry.format != format) {
        decoder_of(format, other_formats)(format, block, entry.texels);
        entry.bits = bits;
        entry.format = format;
    }
    return entry.texels;
}

} // namespace tepui::runtime
