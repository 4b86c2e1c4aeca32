#include "mesa/shim/buffer.h"

#include <cinttypes>
#include <cstdio>
#include <fstream>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "mesa/shim/request.h"

namespace tepui::shim {
namespace {

uint64_t whole_host_pages(uint64_t size) {
    const uint64_t page = sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

struct Mapping {
    uintptr_t start = 0, end = 0;
    uint64_t offset = 0;
    int protection = 0;
};

// All of this process's mappings of a file. Asking the kernel spares the shim from following every munmap().
std::vector<Mapping> mappings_of(int file) {
    struct stat status {};
    checked(fstat(file, &status), "fstat");
    std::ifstream list("/proc/self/maps");
    if (!list)
        refuse(ENOSYS, "exporting a buffer needs /proc");
    std::vector<Mapping> mappings;
    for (std::string line; std::getline(list, line);) {
        Mapping mapping;
        char rights[5] = {};
        unsigned device_major = 0, device_minor = 0;
        uint64_t inode = 0;
        std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %x:%x %" SCNu64, &mapping.start,
                    &mapping.end, rights, &mapping.offset, &device_major, &device_minor, &inode);
        mapping.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0);
        if (inode == status.st_ino && makedev(device_major, device_minor) == status.st_dev)
            mappings.push_back(mapping);
    }
    return mappings;
}

} // namespace

Heap::Heap() : file(make_memory_file(FileKind::Other, 0)), owner(getpid()) {}

bool Heap::belongs_to_this_process() const {
    return owner == getpid();
}

Buffer::Buffer(std::shared_ptr<Heap> heap, uint64_t size) : heap_(std::move(heap)), heap_offset_(heap_->size) {
    // The gap keeps the kernel from merging the mappings of two buffers, so that each can be moved alone.
    heap_->size += whole_host_pages(size) + whole_host_pages(1);
    checked(ftruncate(heap_->file.get(), heap_->size), "ftruncate");
    map_for_gpu(size);
}

Buffer::Buffer(Descriptor dma_buffer, uint64_t size) : dma_buffer_(std::move(dma_buffer)) {
    map_for_gpu(size);
}

Buffer::~Buffer() {
    placement = {};
    if (!is_lent_)
        munmap(bytes_.data(), bytes_.size());
    free_heap_range();
}

void Buffer::map_for_gpu(uint64_t size) {
    const int file = heap_ ? heap_->file.get() : dma_buffer_.get();
    bytes_ = {static_cast<uint8_t*>(map_file(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, heap_offset_)),
              static_cast<size_t>(size)};
}

void Buffer::free_heap_range() {
    if (heap_ && heap_->belongs_to_this_process())
        fallocate(heap_->file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, heap_offset_,
                  whole_host_pages(bytes_.size()));
    heap_.reset();
    heap_offset_ = 0;
}

void* Buffer::map(void* address, size_t length, int protection, int flags, uint64_t offset) const {
    if (is_lent_)
        refuse(EPERM, "a buffer in the program's own memory cannot be mapped again");
    if (offset + length > whole_host_pages(bytes_.size()))
        refuse(EINVAL, "a mapping of {} bytes is longer than its buffer of {}", length, bytes_.size());
    if ((flags & MAP_SHARED) == 0)
        refuse(EINVAL, "a buffer's mapping must be shared");
    return map_file(address, length, protection, flags, heap_ ? heap_->file.get() : dma_buffer_.get(),
                    heap_offset_ + offset);
}

int Buffer::dma_buffer() {
    if (dma_buffer_)
        return dma_buffer_.get();
    if (is_lent_)
        refuse(EPERM, "a buffer in the program's own memory cannot be exported");
    const std::vector<Mapping> mappings = mappings_of(heap_->file.get());
    Descriptor file = make_memory_file(FileKind::DmaBuffer, bytes_.size());
    for (size_t done = 0; done < bytes_.size();)
        done += checked(pwrite(file.get(), &bytes_[done], bytes_.size() - done, done), "pwrite");
    // Every mapping keeps its address, the GPU's among them.
    for (const Mapping& mapping : mappings)
        if (mapping.offset - heap_offset_ < bytes_.size())
            map_file(reinterpret_cast<void*>(mapping.start), // NOLINT(performance-no-int-to-ptr)
                     mapping.end - mapping.start, mapping.protection, MAP_SHARED | MAP_FIXED, file.get(),
                     mapping.offset - heap_offset_);
    free_heap_range();
    dma_buffer_ = std::move(file);
    return dma_buffer_.get();
}

} // namespace tepui::shim
