#include "mesa/shim/msm/address_space.h"

#include "mesa/shim/request.h"

namespace tepui::shim {

uint64_t AddressSpace::address_of(const Buffer& buffer) const {
    const auto found = regions_.find(&buffer);
    return found == regions_.end() ? 0 : found->second->address();
}

uint64_t AddressSpace::find_room(const Buffer& buffer) const {
    uint64_t address = start;
    for (const auto& [first, end] : ends_) {
        if (address + buffer.bytes().size() + page_bytes <= first)
            break;
        address = (end + 2 * page_bytes - 1) / page_bytes * page_bytes;
    }
    return address;
}

void AddressSpace::map(const Buffer& buffer, uint32_t handle, uint64_t address, bool is_read_only) {
    const uint64_t bytes = buffer.bytes().size();
    if (address % page_bytes != 0 || address - start >= size || bytes > size - (address - start))
        refuse(ENOSPC, "a buffer cannot lie at {:#x}", address);
    const auto after = ends_.lower_bound(address + bytes);
    if (after != ends_.begin() && std::prev(after)->second > address)
        refuse(ENOSPC, "another buffer lies at {:#x}", address);
    runtime::Region& region = memory_.map_borrowed(fmt::format("buffer {}", handle), address, buffer.bytes());
    region.read_only = is_read_only;
    regions_[&buffer] = {memory_, region};
    ends_[address] = address + bytes;
}

void AddressSpace::unmap(const Buffer& buffer) {
    ends_.erase(address_of(buffer));
    regions_.erase(&buffer);
}

} // namespace tepui::shim
