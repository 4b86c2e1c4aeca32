// Placing regions, atomic operations, and the messages of faults. The accesses themselves are inline, in the header.
#include "runtime/memory.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::runtime {

namespace {

constexpr uint64_t heap_start = 0x100000;
constexpr uint64_t heap_end = uint64_t{1} << 32;
// A pattern that is neither zero nor a small number, so that a use of undefined memory shows in results too.
constexpr uint8_t undefined_byte = 0xcd;
// For faults and misaligned atomics, which are too rare to earn each Memory a lock that would keep it from moving.
std::mutex rare_access_mutex;

void check_region_size(const std::string& name, uint64_t size) {
    if (size > Memory::max_region_bytes)
        fail(ErrorKind::Limit, "{} needs {} bytes, and a memory region holds at most {}", name, size,
             Memory::max_region_bytes);
}

template <typename Word>
Word updated_word(AtomicOp op, Word old, Word operand, Word compare) {
    using Signed = std::make_signed_t<Word>;
    const auto real = [](Word bits) {
        return std::bit_cast<std::conditional_t<sizeof(Word) == 4, float, double>>(bits);
    };
    switch (op) {
    case AtomicOp::Add: return old + operand;
    case AtomicOp::Sub: return old - operand;
    case AtomicOp::SMin: return std::min(Signed(old), Signed(operand));
    case AtomicOp::UMin: return std::min(old, operand);
    case AtomicOp::SMax: return std::max(Signed(old), Signed(operand));
    case AtomicOp::UMax: return std::max(old, operand);
    case AtomicOp::And: return old & operand;
    case AtomicOp::Or: return old | operand;
    case AtomicOp::Xor: return old ^ operand;
    case AtomicOp::Exchange: return operand;
    case AtomicOp::CompareExchange: return old == compare ? operand : old;
    case AtomicOp::FAdd: return std::bit_cast<Word>(real(old) + real(operand));
    // Of two zeros, the negative one is the lesser.
    case AtomicOp::FMin:
        return real(old) == real(operand) ? old | operand : std::bit_cast<Word>(std::fmin(real(old), real(operand)));
    case AtomicOp::FMax:
        return real(old) == real(operand) ? old & operand : std::bit_cast<Word>(std::fmax(real(old), real(operand)));
    case AtomicOp::FCompareExchange: return real(old) == real(compare) ? operand : old;
    case AtomicOp::Increment: return old >= operand ? 0 : old + 1;
    case AtomicOp::Decrement: return old == 0 || old > operand ? operand : old - 1;
    }
    fail(ErrorKind::Internal, "unknown atomic operation {}", unsigned(op));
}

} // namespace

uint32_t apply_atomic(AtomicOp op, uint32_t old, uint32_t operand, uint32_t compare) {
    return updated_word(op, old, operand, compare);
}

uint64_t apply_atomic64(AtomicOp op, uint64_t old, uint64_t operand, uint64_t compare) {
    return updated_word(op, old, operand, compare);
}

Region::Region(std::string name, uint64_t address, uint64_t size, Fill fill)
    : name_(std::move(name)), address_(address), owned_(size, fill == Fill::Zero ? 0 : undefined_byte), bytes_(owned_),
      defined_(fill == Fill::Zero ? 0 : size + 1, 0) {}

Region::Region(std::string name, uint64_t address, std::span<uint8_t> host)
    : name_(std::move(name)), address_(address), bytes_(host) {}

Region& Memory::map(std::string name, uint64_t address, uint64_t size, Fill fill) {
    check_region_size(name, size);
    return insert(std::make_unique<Region>(std::move(name), address, size, fill));
}

Region& Memory::map_borrowed(std::string name, uint64_t address, std::span<uint8_t> host) {
    return insert(std::make_unique<Region>(std::move(name), address, host));
}

Region& Memory::allocate(std::string name, uint64_t size, Fill fill) {
    check_region_size(name, size);
    return map(std::move(name), find_room(size), size, fill);
}

Region& Memory::allocate_copy(std::string name, std::span<const uint8_t> content) {
    Region& region = allocate(std::move(name), content.size());
    std::copy(content.begin(), content.end(), region.bytes().begin());
    return region;
}

Region& Memory::allocate_words(std::string name, std::span<const uint32_t> content) {
    return allocate_copy(std::move(name), {reinterpret_cast<const uint8_t*>(content.data()), content.size_bytes()});
}

Region& Memory::allocate_borrowed(std::string name, std::span<uint8_t> host) {
    check_region_size(name, host.size());
    return map_borrowed(std::move(name), find_room(host.size()), host);
}

void Memory::unmap(const Region& region) {
    // Empty regions can share an address.
    size_t position = count_at_or_below(region.address());
    while (position != 0 && regions_[position - 1].get() != &region)
        --position;
    if (position == 0)
        return;
    set_pages(region, nullptr);
    packed_regions_ = std::min(packed_regions_, position - 1);
    regions_.erase(regions_.begin() + position - 1);
}

void track_atomic(Region& region, AtomicOp op, uint64_t address, uint32_t operand) {
    const bool is_bitwise = op == AtomicOp::And || op == AtomicOp::Or;
    const bool was_defined = region.is_defined(address, 4);
    for (unsigned byte = 0; byte < 4 && !was_defined; ++byte) {
        const bool overwritten = op == AtomicOp::Exchange || (op == AtomicOp::And && uint8_t(operand >> 8 * byte) == 0);
        if (overwritten || !is_bitwise)
            region.set_defined(address + byte, 1, overwritten);
    }
}

template <typename Word>
Word Memory::atomic_word(AtomicOp op, uint64_t address, Word operand, Word compare) {
    constexpr size_t size = sizeof(Word);
    if (address % size != 0)
        fail(ErrorKind::Fault, "atomic operation at 0x{:x}, which is not a multiple of {}", address, size);
    readable(address, size);
    Region& region = writable(address, size);
    if (!region.is_resident(address))
        return 0;
    uint8_t* const bytes = region.at(address, size).data();
    Word old = 0;
    if (reinterpret_cast<uintptr_t>(bytes) % size == 0) {
        const std::atomic_ref word(*reinterpret_cast<Word*>(bytes));
        old = word.load();
        while (!word.compare_exchange_weak(old, updated_word(op, old, operand, compare))) {
        }
    } else {
        // Borrowed bytes need not be aligned as their simulated address is.
        const std::scoped_lock lock(rare_access_mutex);
        std::memcpy(&old, bytes, size);
        const Word result = updated_word(op, old, operand, compare);
        std::memcpy(bytes, &result, size);
    }
    for (size_t offset = 0; offset < size; offset += 4)
        track_atomic(region, op, address + offset, uint32_t(operand >> 8 * offset));
    return old;
}

uint32_t Memory::atomic(AtomicOp op, uint64_t address, uint32_t operand, uint32_t compare) {
    return atomic_word(op, address, operand, compare);
}

uint64_t Memory::atomic64(AtomicOp op, uint64_t address, uint64_t operand, uint64_t compare) {
    return atomic_word(op, address, operand, compare);
}

size_t Memory::count_at_or_below(uint64_t address) const {
    const auto is_below = [&](const auto& region) { return region->address() <= address; };
    return std::partition_point(regions_.begin(), regions_.end(), is_below) - regions_.begin();
}

Region* Memory::search(uint64_t address, uint64_t size) const {
    const size_t below = count_at_or_below(address);
    return below != 0 && regions_[below - 1]->contains(address, size) ? regions_[below - 1].get() : nullptr;
}

void Memory::set_pages(const Region& region, Region* entry) {
    const uint64_t end = region.address() + std::min(region.size(), max_region_bytes);
    for (uint64_t page = region.address() / page_bytes; region.size() != 0 && page * page_bytes < end; ++page) {
        std::unique_ptr<PageTable>& table = directory_[table_index(page)];
        if (!table)
            table = std::make_unique<PageTable>();
        (*table)[page % pages_per_table] = entry;
    }
}

// First fit, with an unmapped page on each side.
uint64_t Memory::find_room(uint64_t size) {
    const auto first_address_before = [&](size_t position) {
        if (position == 0)
            return heap_start;
        const uint64_t end = regions_[position - 1]->address() + regions_[position - 1]->size();
        return std::max(heap_start, (end + 2 * page_bytes - 1) / page_bytes * page_bytes);
    };
    const auto fits_before = [&](size_t position, uint64_t bytes) {
        return position == regions_.size() ||
               regions_[position]->address() >= first_address_before(position) + bytes + page_bytes;
    };
    while (!fits_before(packed_regions_, 0))
        ++packed_regions_;
    size_t position = packed_regions_;
    while (!fits_before(position, size))
        ++position;
    const uint64_t address = first_address_before(position);
    if (address + size > heap_end)
        fail(ErrorKind::Limit, "no room for {} more bytes in the 4 GiB of simulated memory", size);
    return address;
}

Region& Memory::insert(std::unique_ptr<Region> region) {
    const uint64_t start = region->address();
    const uint64_t end = start + region->size();
    const size_t below = count_at_or_below(start);
    const Region* other = nullptr;
    if (below > 0 && regions_[below - 1]->address() + regions_[below - 1]->size() > start)
        other = regions_[below - 1].get();
    else if (below < regions_.size() && regions_[below]->address() < end)
        other = regions_[below].get();
    if (other != nullptr)
        fail(ErrorKind::InvalidInput, "memory region {} overlaps {}", region->name(), other->name());
    if (end < start)
        fail(ErrorKind::InvalidInput, "memory region {} passes the end of the address space", region->name());
    set_pages(*region, region.get());
    return **regions_.insert(regions_.begin() + below, std::move(region));
}

void Memory::fault(const char* access, uint64_t address, uint64_t size) {
    const std::scoped_lock lock(rare_access_mutex);
    fault_address = address;
    const size_t below = count_at_or_below(address);
    if (below == 0)
        fail(ErrorKind::Fault, "{}-byte {} at 0x{:x} is outside mapped memory", size, access, address);
    const Region& nearest = *regions_[below - 1];
    fail(ErrorKind::Fault, "{}-byte {} at 0x{:x} is {} (offset {} from {}, of {} bytes)", size, access, address,
         nearest.contains(address, size) ? "in read-only memory" : "outside mapped memory", address - nearest.address(),
         nearest.name(), nearest.size());
}

void Memory::fault_undefined(const Region& region, uint64_t address) {
    fail(ErrorKind::Fault, "an undefined value is stored at offset {} of {}", address - region.address(),
         region.name());
}

} // namespace tepui::runtime
