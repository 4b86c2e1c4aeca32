// What the buffer, LDS and image instructions share.
#pragma once

#include "amd/simulator/wave.h"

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

} // namespace tepui::rdna
