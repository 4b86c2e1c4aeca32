#include "mesa/shim/amdgpu/address_space.h"

#include <sys/mman.h>

#include "mesa/shim/request.h"

namespace tepui::shim {
namespace {

constexpr uint64_t gpu_page_bytes = runtime::Memory::page_bytes;

uint8_t* map_zeros(void* address, uint64_t size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != nullptr ? MAP_FIXED : 0);
    return static_cast<uint8_t*>(map_file(address, size, PROT_READ | PROT_WRITE, flags, -1, 0));
}

} // namespace

AddressSpace::Mapping::~Mapping() {
    region = {};
    if (!sparse_bytes.empty())
        munmap(sparse_bytes.data(), sparse_bytes.size());
}

void AddressSpace::Mapping::bind(Range part, const Backing& pages) {
    const uint64_t start = part.address - range.address;
    if (pages.buffer)
        pages.buffer->map(&sparse_bytes[start], part.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                          pages.offset);
    else
        map_zeros(&sparse_bytes[start], part.size);
    std::fill_n(&resident[start / gpu_page_bytes], part.size / gpu_page_bytes, pages.buffer ? 1 : 0);
}

AddressSpace::Mappings::iterator AddressSpace::first_ending_after(uint64_t address) {
    const auto later = mappings_.upper_bound(address);
    return later != mappings_.begin() && std::prev(later)->second.range.end() > address ? std::prev(later) : later;
}

void AddressSpace::map(Range range, const Backing& backing) {
    if (const auto other = first_ending_after(range.address); other != mappings_.end() && other->first < range.end())
        refuse(EINVAL, "the range at {:#x} is in use", range.address);
    constexpr uint64_t max_sparse_bytes = uint64_t{1} << 38;
    if (!backing.buffer && range.size > max_sparse_bytes)
        refuse(ENOMEM, "a sparse range has {} bytes", range.size);
    const std::span<uint8_t> bytes = backing.buffer ? backing.buffer->bytes().subspan(backing.offset, range.size)
                                                    : std::span(map_zeros(nullptr, range.size), range.size);
    Mapping& mapping = mappings_[range.address];
    mapping.range = range;
    mapping.backing = backing;
    const std::string name = fmt::format("the {} at {:#x}", backing.buffer ? "buffer" : "sparse range", range.address);
    mapping.region = {memory_, memory_.map_borrowed(name, range.address, bytes)};
    mapping.region->read_only = !backing.is_writable;
    if (!backing.buffer) {
        mapping.sparse_bytes = bytes;
        mapping.resident.resize(range.size / gpu_page_bytes);
        mapping.region->resident = mapping.resident;
        has_been_sparse_ = true;
    }
}

void AddressSpace::replace(Range range, const Backing& backing) {
    const auto found = first_ending_after(range.address);
    if (found != mappings_.end() && !found->second.backing.buffer && found->first <= range.address &&
        range.end() <= found->second.range.end())
        return found->second.bind(range, backing);
    clear(range);
    map(range, backing);
}

// What is left of a mapping on either side of the range stays. In a sparse range, the cleared pages become absent.
void AddressSpace::clear(Range range) {
    for (auto next = first_ending_after(range.address); next != mappings_.end() && next->first < range.end();) {
        const auto found = next++;
        const Range whole = found->second.range;
        const Backing backing = found->second.backing;
        const uint64_t start = std::max(whole.address, range.address), end = std::min(whole.end(), range.end());
        if (!backing.buffer && end - start != whole.size) {
            found->second.bind({start, end - start}, {});
            continue;
        }
        mappings_.erase(found);
        if (whole.address < start)
            map({whole.address, start - whole.address}, backing);
        if (end < whole.end())
            map({end, whole.end() - end}, {backing.buffer, backing.offset + end - whole.address, backing.is_writable});
    }
}

void AddressSpace::unmap(uint64_t address, const std::shared_ptr<Buffer>& buffer) {
    const auto found = mappings_.find(address);
    if (found == mappings_.end() || found->second.backing.buffer != buffer)
        refuse(ENOENT, "the buffer is not mapped at {:#x}", address);
    mappings_.erase(found);
}

void AddressSpace::unmap_all(const std::shared_ptr<Buffer>& buffer) {
    // Mostly the driver has unmapped it, and only its handle is left.
    if (buffer.use_count() > 1)
        std::erase_if(mappings_, [&](const auto& entry) { return entry.second.backing.buffer == buffer; });
}

// The advice clears private pages, and leaves the content of shared ones.
void AddressSpace::discard_absent_writes() {
    if (!has_been_sparse_)
        return;
    for (const auto& [address, mapping] : mappings_)
        if (!mapping.sparse_bytes.empty())
            madvise(mapping.sparse_bytes.data(), mapping.sparse_bytes.size(), MADV_DONTNEED);
}

} // namespace tepui::shim
