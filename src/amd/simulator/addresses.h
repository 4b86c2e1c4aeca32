// Where each lane of a buffer, global or scratch instruction goes, and which lanes are out of range.
#pragma once

#include "amd/simulator/descriptor.h"
#include "amd/simulator/wave.h"

namespace tepui::rdna {

using LaneAddresses = std::array<uint64_t, 64>;

// The fields of a buffer descriptor that make an address.
struct BufferRange {
    // OOB_SELECT: what is out of range.
    enum Check : uint8_t { IndexOrOffset, Index, OnlyIfEmpty, Bytes };

    BufferRange(const BufferDescriptor& words, Generation generation)
        : address((words[0] | uint64_t{words[1]} << 32) & address_mask), stride(get_field(words[1], 16, 14)),
          records(words[2]), element(swizzle_element_bytes(words[1] >> 30, generation)),
          interleave(element != 0 ? 8 << get_field(words[3], 21, 2) : 0), adds_lane(get_field(words[3], 23, 1) != 0),
          check(Check(get_field(words[3], 28, 2))) {}

    // From the top two bits of the second word. RDNA2 has one of them for this.
    static uint32_t swizzle_element_bytes(uint32_t bits, Generation generation) {
        return generation < Generation::Rdna3 ? bits / 2 * 4 : bits != 0 ? 2 << bits : 0;
    }

    uint64_t address;
    uint32_t stride, records;
    // A swizzled buffer has the same `element` bytes of `interleave` records side by side. They are 0 for any other.
    uint32_t element, interleave;
    bool adds_lane; // to the index
    Check check;
};

class AddressUnit {
public:
    // Reads the address operands of a wave that has an active lane.
    AddressUnit(Wave& wave, const Step& step, LaneMask lanes);

    const BufferDescriptor& descriptor() const { return descriptor_; }
    // Whether the dwords of one lane follow each other in memory.
    bool is_contiguous() const;
    // Finds the bytes that start `skipped` bytes into each lane's access. Gives the active lanes that are in range.
    LaneMask locate(uint32_t skipped, uint32_t bytes, LaneAddresses& out) const;

private:
    LaneMask locate_in_buffer(uint32_t skipped, uint32_t bytes, LaneAddresses& out) const;
    LaneMask locate_in_scratch(uint32_t skipped, LaneAddresses& out) const;

    const Wave& wave_;
    const Instr& instr_;
    LaneMask lanes_;
    unsigned count_;
    // A buffer's offset and index, or the two halves of an address. They are zeros where the instruction has none.
    const uint32_t *low_, *high_;
    uint64_t scalar_ = 0; // an offset or a base
    BufferDescriptor descriptor_{};
};

} // namespace tepui::rdna
