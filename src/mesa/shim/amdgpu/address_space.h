// The GPU's view of one open file's buffers, at the addresses that the program has chosen for them.
//
// A mapping is a region of the simulated memory that borrows its buffer's bytes. A sparse range is one region too, so
// that an access may cross from one of its pages to the next: it borrows a range of the host's addresses, into which
// the bound buffers are mapped a second time.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "mesa/shim/buffer.h"

namespace tepui::shim {

class AddressSpace {
public:
    struct Range {
        uint64_t address, size;

        uint64_t end() const { return address + size; }
    };
    // Without a buffer, the pages are absent: they read as zero, and writes to them are lost.
    struct Backing {
        std::shared_ptr<Buffer> buffer;
        uint64_t offset = 0;
        bool is_writable = true;
    };

    explicit AddressSpace(runtime::Memory& memory) : memory_(memory) {}

    // Refuses a range that is in use.
    void map(Range range, const Backing& backing);
    void replace(Range range, const Backing& backing);
    void clear(Range range);
    // Removes the buffer's mapping that starts at this address.
    void unmap(uint64_t address, const std::shared_ptr<Buffer>& buffer);
    void unmap_all(const std::shared_ptr<Buffer>& buffer);
    // Fixed-function units write to absent pages like to any other. This makes them zero again.
    void discard_absent_writes();

private:
    struct Mapping {
        ~Mapping();
        void bind(Range part, const Backing& pages);

        Range range;
        Backing backing;
        std::span<uint8_t> sparse_bytes;
        std::vector<uint8_t> resident; // for each page of a sparse range
        runtime::ScopedRegion region;
    };
    using Mappings = std::map<uint64_t, Mapping>;

    Mappings::iterator first_ending_after(uint64_t address);

    runtime::Memory& memory_;
    Mappings mappings_;
    bool has_been_sparse_ = false;
};

} // namespace tepui::shim
