#include "util/pool_vector.h"

#include <bit>

namespace tepui {
namespace {

constexpr size_t smallest_block = 128;
constexpr size_t largest_kept_block = size_t{1} << 20;
// Sanitizers can find a use of a freed block only if it really is freed.
#ifdef _GLIBCXX_ASSERTIONS
constexpr size_t most_kept_bytes = 0;
#else
constexpr size_t most_kept_bytes = size_t{8} << 20;
#endif

struct FreeBlock {
    FreeBlock* next;
};

// It has no destructor, so vectors that outlive the thread's other objects can still be dropped.
struct BlockPool {
    FreeBlock* lists[std::countr_zero(largest_kept_block) + 1];
    size_t room; // for further bytes; none until the thread has a PoolCloser, and none after that has run
};
thread_local constinit BlockPool block_pool{};

struct PoolCloser {
    PoolCloser() { block_pool.room = most_kept_bytes; }
    ~PoolCloser() {
        for (FreeBlock*& list : block_pool.lists)
            while (list != nullptr)
                ::operator delete(std::exchange(list, list->next));
        block_pool.room = 0;
    }
};

[[gnu::noinline]] void* new_block(size_t bytes) {
    thread_local const PoolCloser closer;
    return ::operator new(bytes);
}

void* take_block(size_t bytes) {
    BlockPool& pool = block_pool;
    if (bytes > largest_kept_block || pool.lists[std::countr_zero(bytes)] == nullptr)
        return new_block(bytes);
    pool.room += bytes;
    FreeBlock*& list = pool.lists[std::countr_zero(bytes)];
    return std::exchange(list, list->next);
}

} // namespace

void PoolStorage::grow(size_t more_bytes) {
    const auto used = size_t(end_ - first_);
    size_t bytes = std::max({used + more_bytes, 2 * used, smallest_block});
    if (bytes <= largest_kept_block)
        bytes = std::bit_ceil(bytes);
    auto* block = static_cast<std::byte*>(take_block(bytes));
    if (first_ != nullptr) {
        std::memcpy(block, first_, used);
        release();
    }
    first_ = block;
    end_ = block + used;
    limit_ = block + bytes;
}

void PoolStorage::release() noexcept {
    BlockPool& pool = block_pool;
    const auto bytes = size_t(limit_ - first_);
    if (bytes > std::min(largest_kept_block, pool.room))
        return ::operator delete(first_);
    pool.room -= bytes;
    FreeBlock*& list = pool.lists[std::countr_zero(bytes)];
    list = ::new (first_) FreeBlock{list};
}

} // namespace tepui
