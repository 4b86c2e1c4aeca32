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

} // namespace

Format decoded_format(Format compressed) {
    if (compressed.layout == Layout::EacR11 || compressed.layout == Layout::EacRg11)
        return {compressed.channels() == 1 ? Layout::R32 : Layout::RG32, Numeric::Float};
    return {Layout::RGBA8, compressed.numeric};
}

const uint8_t* decoded_block(Format format, const uint8_t* block, BlockDecoder other_formats) {
    auto& cache = thread_cache<std::array<CachedBlock, 1 << block_cache_bits>>();
    BlockBits bits{};
    std::memcpy(&bits[0], block, 8);
    if (format.bytes() == 16)
        std::memcpy(&bits[1], block + 8, 8);
    // Fibonacci hashing: the top bits of the product depend on all of the block.
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    CachedBlock& entry = cache[(bits[0] * golden_ratio + bits[1]) * golden_ratio >> (64 - block_cache_bits)];
    if (entry.bits[0] != bits[0] || entry.bits[1] != bits[1] || entry.format != format) {
        const bool is_etc2 = format.layout >= Layout::Etc2Rgb8 && format.layout <= Layout::EacRg11;
        if (!is_etc2 && other_formats == nullptr)
            fail(ErrorKind::Unsupported, "BC and ASTC textures need Mesa's decoders, which this build lacks");
        (is_etc2 ? decode_etc2_block : other_formats)(format, block, entry.texels);
        entry.bits = bits;
        entry.format = format;
    }
    return entry.texels;
}

} // namespace tepui::runtime
