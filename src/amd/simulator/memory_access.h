// What the buffer, LDS and image instructions share.
#pragma once

#include "amd/simulator/wave.h"
#include "runtime/format_lanes.h"
#include "util/half.h"

namespace tepui::rdna {

// The result of a load, before it goes to its registers.
struct LoadResult {
    std::array<Lanes, 5> data;
    std::array<LaneMask, 5> undefined{};

    void set(unsigned dword, unsigned lane, uint32_t value, bool defined = true) {
        data[dword][lane] = value;
        undefined[dword] |= LaneMask{!defined} << lane;
    }
};

template <size_t Size>
std::array<uint32_t, Size> read_descriptor(const Wave& wave, const Instr& instr, Slot slot) {
    std::array<uint32_t, Size> words;
    for (unsigned i = 0; i < Size; ++i)
        words[i] = wave.read_defined(instr.reg[slot] + i, 1, instr, "the descriptor");
    return words;
}

runtime::AtomicOp atomic_operation(const OpInfo& op);

// A channel as a 16-bit load gives it, and back. Integers saturate.
inline uint32_t narrow_channel(uint32_t value, runtime::Numeric numeric) {
    if (numeric == runtime::Numeric::Uint)
        return std::min(value, 0xffffU);
    if (numeric == runtime::Numeric::Sint)
        return uint16_t(std::clamp(int32_t(value), -0x8000, 0x7fff));
    return float_to_half(as_float(value));
}

inline uint32_t widen_channel(uint16_t half, runtime::Numeric numeric) {
    if (numeric == runtime::Numeric::Uint)
        return half;
    return numeric == runtime::Numeric::Sint ? uint32_t(int16_t(half)) : as_bits(half_to_float(half));
}

// How much of each register a plain load or store moves, and where that part lies.
struct AccessWidth {
    explicit AccessWidth(const OpInfo& op)
        : bytes(!op.is_atomic() && (op.variant == 1 || op.variant == 2) ? op.variant : 4),
          shift(op.has(OpFlag::HighHalf) ? 16 : 0) {}

    unsigned bytes, shift;
};
// Extends the bytes or shorts that a load has read, and for a 16-bit load adds the other half of its register.
void finish_narrow_load(const Wave& wave, const Step& step, unsigned count, Lanes& data);

// Both move `size` bytes between the host's memory and one lane of consecutive registers.
template <size_t size>
void load_lane(const uint8_t* from, Lanes* registers, unsigned lane) {
    for (size_t i = 0; 4 * i < size; ++i) {
        uint32_t word = 0;
        std::memcpy(&word, from + 4 * i, std::min<size_t>(size - 4 * i, 4));
        registers[i][lane] = word;
    }
}
template <size_t size>
void store_lane(uint8_t* to, const Lanes* registers, unsigned lane, unsigned shift) {
    for (size_t i = 0; 4 * i < size; ++i) {
        const uint32_t word = registers[i][lane] >> (size < 4 ? shift : 0);
        std::memcpy(to + 4 * i, &word, std::min<size_t>(size - 4 * i, 4));
    }
}

} // namespace tepui::rdna
