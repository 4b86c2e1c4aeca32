// The name by which a profile knows a program's code: its 64-bit FNV-1a hash. A GPU sees only as much of a compiler's
// output as it can run, and this hash gives that of every prefix on the way to the whole.
#pragma once

#include <cstdint>
#include <span>

namespace tepui {

inline constexpr uint64_t empty_code_hash = 0xcbf29ce484222325;

inline uint64_t extend_code_hash(uint64_t hash, uint8_t byte) {
    return (hash ^ byte) * 0x100000001b3;
}

template <typename Word>
uint64_t hash_of_code(std::span<const Word> code) {
    uint64_t hash = empty_code_hash;
    for (const std::byte byte : std::as_bytes(code))
        hash = extend_code_hash(hash, uint8_t(byte));
    return hash;
}

} // namespace tepui
