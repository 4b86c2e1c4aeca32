// The memory that a simulated GPU sees: named regions at 64-bit addresses, with nothing between them.
//
// A look-up goes through a hashed page table, and if that misses, searches a sorted list. Neither changes anything, so
// any number of threads may look up, read, write and use atomics at once. Mapping and unmapping need the Memory alone.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tepui::runtime {

// What a new region holds. An undefined region remembers which of its bytes have been written since.
enum class Fill : uint8_t { Zero, Undefined };

enum class AtomicOp : uint8_t {
    Add,
    Sub,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange, // stores the operand if the old value equals `compare`
    FAdd,
    FMin,
    FMax,
    FCompareExchange, // compares as floats
    Increment, // gives 0 after the operand
    Decrement, // gives the operand after 0, and for anything above it
};

// The value that an atomic operation leaves in memory.
uint32_t apply_atomic(AtomicOp op, uint32_t old, uint32_t operand, uint32_t compare = 0);
uint64_t apply_atomic64(AtomicOp op, uint64_t old, uint64_t operand, uint64_t compare = 0);

class Region {
public:
    Region(std::string name, uint64_t address, uint64_t size, Fill fill);
    // Borrows bytes that outlive the region.
    Region(std::string name, uint64_t address, std::span<uint8_t> host);

    const std::string& name() const { return name_; }
    uint64_t address() const { return address_; }
    uint64_t size() const { return bytes_.size(); }
    // The host's view. Writing through it does not make undefined bytes defined: see set_defined().
    std::span<uint8_t> bytes() const { return bytes_; }

    // The part of it for a range that the region contains.
    std::span<uint8_t> at(uint64_t address, uint64_t size) const { return bytes_.subspan(address - address_, size); }

    bool contains(uint64_t address, uint64_t size) const {
        const uint64_t offset = address - address_;
        return offset <= bytes_.size() && size <= bytes_.size() - offset;
    }

    // Both take a range that the region contains.
    bool is_defined(uint64_t address, uint64_t size) const {
        return defined_.empty() || std::memchr(&defined_[address - address_], 0, size) == nullptr;
    }
    void set_defined(uint64_t address, uint64_t size, bool defined) {
        if (!defined_.empty())
            std::memset(&defined_[address - address_], defined ? 1 : 0, size);
    }
    // True for a region made with Fill::Undefined. Only such a region can hold an undefined value.
    bool tracks_undefined() const { return !defined_.empty(); }
    // Hands a tracking region to its next user, such as the next workgroup. Unless that is to be `undefined`, what the
    // last user left counts as its content.
    void reuse(bool undefined) { set_defined(address_, size(), !undefined); }

    // Takes an address that the region contains.
    bool is_resident(uint64_t address) const { return resident.empty() || resident[(address - address_) / 4096] != 0; }

    bool read_only = false;
    // Of a sparse region: a byte for each 4 KiB, which is 0 where nothing is bound. The host's bytes there are zeros,
    // and whoever stores must leave them so.
    std::span<const uint8_t> resident;

private:
    std::string name_;
    uint64_t address_;
    std::vector<uint8_t> owned_;
    std::span<uint8_t> bytes_;
    std::vector<uint8_t> defined_;
};

// Updates which bytes of a word are defined after an atomic operation. Clearing whole bytes defines them, which is how
// hardware with only word accesses stores a byte.
void track_atomic(Region& region, AtomicOp op, uint64_t address, uint32_t operand);

// Every access outside one region, and every store to a read-only one, throws ErrorKind::Fault. The message names the
// address and the nearest region; a simulator catches it once, around its loop, to add the instruction.
class Memory {
public:
    static constexpr uint64_t max_region_bytes = uint64_t{1} << 30;
    // Allocations are aligned to this, and at least this far apart, so that an overrun faults.
    static constexpr uint64_t page_bytes = 4096;

    // A region at a chosen address. It must not overlap another. References stay valid until unmap().
    Region& map(std::string name, uint64_t address, uint64_t size, Fill fill = Fill::Zero);
    Region& map_borrowed(std::string name, uint64_t address, std::span<uint8_t> host);

    // A region at a free address. That address is never 0 and always lies below 4 GiB, so that every GPU can reach it.
    Region& allocate(std::string name, uint64_t size, Fill fill = Fill::Zero);
    Region& allocate_copy(std::string name, std::span<const uint8_t> content);
    Region& allocate_words(std::string name, std::span<const uint32_t> content);
    Region& allocate_borrowed(std::string name, std::span<uint8_t> host);
    void unmap(const Region& region);
    const std::vector<std::unique_ptr<Region>>& regions() const { return regions_; }

    // The region that holds the whole range, or null.
    Region* find(uint64_t address, uint64_t size) const {
        const uint64_t page = address / page_bytes;
        const PageTable* table = directory_[table_index(page)].get();
        Region* region = table != nullptr ? (*table)[page % pages_per_table] : nullptr;
        return region != nullptr && region->contains(address, size) ? region : search(address, size);
    }

    // The same, but a miss is a fault.
    Region& readable(uint64_t address, uint64_t size) {
        Region* region = find(address, size);
        if (region == nullptr)
            fault("load", address, size);
        return *region;
    }
    Region& writable(uint64_t address, uint64_t size) {
        Region* region = find(address, size);
        if (region == nullptr || region->read_only)
            fault("store", address, size);
        return *region;
    }

    // The host's view of a range, which is valid until its region is unmapped. Undefined bytes are not tracked.
    std::span<const uint8_t> view(uint64_t address, uint64_t size) { return readable(address, size).at(address, size); }
    std::span<uint8_t> writable_view(uint64_t address, uint64_t size) {
        return writable(address, size).at(address, size);
    }

    // Says whether every byte read was defined.
    bool read(uint64_t address, void* to, size_t size) {
        const Region& region = readable(address, size);
        std::memcpy(to, region.at(address, size).data(), size);
        return region.is_defined(address, size);
    }
    // With `defined` false the bytes become undefined, as when a register that nothing wrote is spilled. That is a
    // fault in a region that does not track undefined bytes.
    void write(uint64_t address, const void* from, size_t size, bool defined = true) {
        Region& region = writable(address, size);
        if (!defined && !region.tracks_undefined())
            fault_undefined(region, address);
        if (!region.is_resident(address))
            return;
        std::memcpy(region.at(address, size).data(), from, size);
        region.set_defined(address, size, defined);
    }

    template <typename T = uint32_t>
    T load(uint64_t address) {
        T value;
        read(address, &value, sizeof(T));
        return value;
    }
    template <typename T>
    void store(uint64_t address, T value) {
        write(address, &value, sizeof(T));
    }

    // Returns the old word, and is atomic among the host's threads too. A misaligned address is a fault.
    uint32_t atomic(AtomicOp op, uint64_t address, uint32_t operand, uint32_t compare = 0);
    uint64_t atomic64(AtomicOp op, uint64_t address, uint64_t operand, uint64_t compare = 0);

    // Of the last access that faulted. Whoever knows what is bound can then say which buffer the shader overran.
    std::optional<uint64_t> fault_address;

private:
    static constexpr size_t pages_per_table = 1024;
    using PageTable = std::array<Region*, pages_per_table>;

    // Drivers start their heaps at multiples of 4 GiB, so each of those gets another place in the directory.
    static size_t table_index(uint64_t page) { return (page / pages_per_table + (page >> 20) * 389) % 1024; }

    template <typename Word>
    Word atomic_word(AtomicOp op, uint64_t address, Word operand, Word compare);
    Region* search(uint64_t address, uint64_t size) const;
    void set_pages(const Region& region, Region* entry);
    size_t count_at_or_below(uint64_t address) const;
    uint64_t find_room(uint64_t size);
    Region& insert(std::unique_ptr<Region> region);
    [[noreturn]] void fault(const char* access, uint64_t address, uint64_t size);
    [[noreturn]] static void fault_undefined(const Region& region, uint64_t address);

    std::vector<std::unique_ptr<Region>> regions_; // by address
    size_t packed_regions_ = 0; // so many at the start have no room before or between them
    // An entry is only a hint, since regions can share it: it is null or a region that is still mapped.
    std::array<std::unique_ptr<PageTable>, 1024> directory_;
};

// A region that is unmapped when its owner goes: a launch's code, uniforms, scratch or shared memory.
class ScopedRegion {
public:
    ScopedRegion() = default;
    ScopedRegion(Memory& memory, Region& region) : region_(&region, Unmap{&memory}) {}

    explicit operator bool() const { return region_ != nullptr; }
    Region& operator*() const { return *region_; }
    Region* operator->() const { return region_.get(); }

private:
    struct Unmap {
        Memory* memory;
        void operator()(const Region* region) const { memory->unmap(*region); }
    };
    std::unique_ptr<Region, Unmap> region_{nullptr, Unmap{nullptr}};
};

} // namespace tepui::runtime
