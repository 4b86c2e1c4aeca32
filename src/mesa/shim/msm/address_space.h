// Where one open file's buffers lie for the GPU. turnip chooses the addresses itself, and freedreno leaves that to the
// kernel.
#pragma once

#include <map>

#include "mesa/shim/buffer.h"

namespace tepui::shim {

class AddressSpace {
public:
    // As on the board, no buffer lies below 4 GiB, so an address that has lost its high word faults.
    static constexpr uint64_t start = uint64_t{1} << 32, size = uint64_t{16} << 30;
    static constexpr uint64_t page_bytes = runtime::Memory::page_bytes;

    explicit AddressSpace(runtime::Memory& memory) : memory_(memory) {}

    // 0 if it has none.
    uint64_t address_of(const Buffer& buffer) const;
    // The lowest address that leaves an unmapped page on each side.
    uint64_t find_room(const Buffer& buffer) const;
    void map(const Buffer& buffer, uint32_t handle, uint64_t address, bool is_read_only);
    void unmap(const Buffer& buffer);

private:
    runtime::Memory& memory_;
    std::map<const Buffer*, runtime::ScopedRegion> regions_;
    std::map<uint64_t, uint64_t> ends_; // by the start of each region
};

} // namespace tepui::shim
