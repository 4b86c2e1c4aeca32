// After "BLAKE3: one function, fast everywhere" (O'Connor, Aumasson, Neves and Wilcox-O'Hearn). The input is a binary
// tree of chunks, and each chunk a chain of blocks. Words are little-endian, as on every host of the simulated GPUs.
#include "tools/profile/blake3.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tepui::tools {
namespace {

using ChainingValue = std::array<uint32_t, 8>;

constexpr ChainingValue blake3_iv = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                     0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr size_t block_bytes = 64, chunk_bytes = 1024;
constexpr uint32_t chunk_start = 1, chunk_end = 2, parent_node = 4, root_node = 8;

std::string bytes_of_value(const ChainingValue& value) {
    return {reinterpret_cast<const char*>(value.data()), sizeof(value)};
}

ChainingValue compress_block(ChainingValue value, std::string_view block, uint64_t chunk, uint32_t flags) {
    constexpr unsigned permutation[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    std::array<uint32_t, 16> message{}, state{};
    block.copy(reinterpret_cast<char*>(message.data()), block.size());
    std::memcpy(state.data(), value.data(), sizeof(value));
    const uint32_t rest[8] = {blake3_iv[0],    blake3_iv[1],          blake3_iv[2],           blake3_iv[3],
                              uint32_t(chunk), uint32_t(chunk >> 32), uint32_t(block.size()), flags};
    std::memcpy(&state[8], rest, sizeof(rest));
    for (int round = 0; round < 7; ++round) {
        // The four columns are mixed, and then the four diagonals.
        for (unsigned i = 0; i < 8; ++i) {
            const auto at = [&](unsigned row) -> uint32_t& { return state[4 * row + (i + i / 4 * row) % 4]; };
            for (unsigned half = 0; half < 2; ++half) {
                at(0) += at(1) + message[2 * i + half];
                at(3) = std::rotr(at(3) ^ at(0), half == 0 ? 16 : 8);
                at(2) += at(3);
                at(1) = std::rotr(at(1) ^ at(2), half == 0 ? 12 : 7);
            }
        }
        const std::array<uint32_t, 16> before = message;
        for (unsigned i = 0; i < 16; ++i)
            message[i] = before[permutation[i]];
    }
    for (unsigned i = 0; i < 8; ++i)
        value[i] = state[i] ^ state[i + 8];
    return value;
}

std::string hash_subtree(std::string_view input, uint64_t first_chunk, uint32_t root) {
    if (input.size() > chunk_bytes) {
        const size_t left = std::bit_floor(input.size() - 1);
        const std::string children = hash_subtree(input.substr(0, left), first_chunk, 0) +
                                     hash_subtree(input.substr(left), first_chunk + left / chunk_bytes, 0);
        return bytes_of_value(compress_block(blake3_iv, children, 0, parent_node | root));
    }
    ChainingValue value = blake3_iv;
    uint32_t flags = chunk_start;
    for (; input.size() > block_bytes; input.remove_prefix(block_bytes), flags = 0)
        value = compress_block(value, input.substr(0, block_bytes), first_chunk, flags);
    return bytes_of_value(compress_block(value, input, first_chunk, flags | chunk_end | root));
}

} // namespace

std::string blake3(std::string_view input) {
    return hash_subtree(input, 0, root_node);
}

} // namespace tepui::tools
