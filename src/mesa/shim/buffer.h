// Buffer objects: pages that the program maps and the simulated GPU reads and writes, with no copy in between.
//
// A program may have tens of thousands, which is more than it may have descriptors. So a buffer starts as a range of
// one sparse memory file, and moves to a file of its own only when it is exported as a dma-buf.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <sys/types.h>

#include "mesa/shim/descriptor.h"
#include "runtime/memory.h"

namespace tepui::shim {

// A range is never used twice, so a new buffer is always zero, and a mapping that outlives its buffer harms no other.
struct Heap {
    Heap();
    // A child of fork() shares the buffers that exist, but takes new ones from a heap of its own, and frees only those.
    bool belongs_to_this_process() const;

    Descriptor file;
    uint64_t size = 0;
    pid_t owner;
};

class Buffer {
public:
    Buffer(std::shared_ptr<Heap> heap, uint64_t size);
    // Imports a dma-buf, perhaps from another process.
    Buffer(Descriptor dma_buffer, uint64_t size);
    // Lends the GPU the program's own pages. Such a buffer can be neither mapped nor exported.
    explicit Buffer(std::span<uint8_t> pages) : bytes_(pages), is_lent_(true) {}
    Buffer(const Buffer&) = delete;
    ~Buffer();

    std::span<uint8_t> bytes() const { return bytes_; }
    bool is_lent() const { return is_lent_; }
    // As mmap(), with an offset that counts from the buffer's first byte.
    void* map(void* address, size_t length, int protection, int flags, uint64_t offset = 0) const;
    // The buffer's own descriptor of its dma-buf. While the first call lasts, no other thread may write to the buffer.
    int dma_buffer();

    // Where the GPU sees it, if it is the kernel that chooses the address.
    runtime::ScopedRegion placement;

private:
    void map_for_gpu(uint64_t size);
    void free_heap_range();

    std::shared_ptr<Heap> heap_;
    uint64_t heap_offset_ = 0;
    Descriptor dma_buffer_;
    std::span<uint8_t> bytes_;
    bool is_lent_ = false;
};

} // namespace tepui::shim
