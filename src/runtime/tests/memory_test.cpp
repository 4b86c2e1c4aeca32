#include "runtime/memory.h"

#include <gtest/gtest.h>

#include "runtime/counters.h"
#include "util/error.h"

namespace tepui::runtime {

TEST(Memory, FaultsJustOutsideARegion) {
    Memory memory;
    const uint64_t first = memory.allocate("first", 4096).address();
    memory.allocate("second", 16);
    memory.store<uint32_t>(first + 4092, 7);
    EXPECT_EQ(memory.load(first + 4092), 7U);
    EXPECT_THROW(memory.load(first + 4093), Error);
    EXPECT_THROW(memory.load(first + 4096), Error);
    EXPECT_THROW(memory.load(first - 1), Error);
    EXPECT_THROW(memory.load(~uint64_t{0}), Error);
}

TEST(Memory, RefusesOverlapsAndReadOnlyStores) {
    Memory memory;
    memory.map("high", uint64_t{1} << 40, 64).read_only = true;
    EXPECT_THROW(memory.map("other", (uint64_t{1} << 40) - 4, 8), Error);
    EXPECT_THROW(memory.store<uint32_t>(uint64_t{1} << 40, 1), Error);
    EXPECT_LT(memory.allocate("low", 64).address(), uint64_t{1} << 32);
}

TEST(Memory, TracksUndefinedBytes) {
    Memory memory;
    Region& shared = memory.allocate("shared", 16, Fill::Undefined);
    uint32_t word = 5;
    memory.write(shared.address(), &word, 2);
    EXPECT_TRUE(memory.read(shared.address(), &word, 2));
    EXPECT_FALSE(memory.read(shared.address(), &word, 4));
    shared.reuse(true);
    EXPECT_FALSE(memory.read(shared.address(), &word, 2));
    EXPECT_THROW(memory.write(memory.allocate("output", 4).address(), &word, 4, false), Error);
}

TEST(Memory, AtomicsReturnTheOldWord) {
    Memory memory;
    const uint64_t address = memory.allocate("counter", 8).address();
    EXPECT_EQ(memory.atomic(AtomicOp::Sub, address, 3), 0U);
    EXPECT_EQ(memory.atomic(AtomicOp::SMax, address, 1), uint32_t(-3));
    EXPECT_EQ(memory.atomic(AtomicOp::CompareExchange, address, 9, 2), 1U);
    EXPECT_EQ(memory.load(address), 1U);
    EXPECT_THROW(memory.atomic(AtomicOp::Add, address + 2, 1), Error);
}

TEST(Memory, ClearingBytesAtomicallyDefinesJustThose) {
    Memory memory;
    const Region& shared = memory.allocate("shared", 4, Fill::Undefined);
    memory.atomic(AtomicOp::And, shared.address(), 0xff0f0000);
    memory.atomic(AtomicOp::Or, shared.address(), 0x1234);
    EXPECT_TRUE(shared.is_defined(shared.address(), 2));
    EXPECT_FALSE(shared.is_defined(shared.address() + 2, 1));
    memory.atomic(AtomicOp::Add, shared.address(), 1);
    EXPECT_FALSE(shared.is_defined(shared.address(), 1));
}

TEST(Memory, ScopedRegionsFreeTheirAddresses) {
    Memory memory;
    uint64_t address = 0;
    {
        const ScopedRegion region(memory, memory.allocate("scratch", 64));
        address = region->address();
    }
    EXPECT_EQ(memory.find(address, 4), nullptr);
    EXPECT_EQ(memory.allocate("again", 64).address(), address);
}

TEST(Counters, StopARunPastTheStepLimit) {
    Counters counters;
    counters.step_limit = 10;
    EXPECT_NO_THROW(counters.check_steps(10));
    EXPECT_THROW(counters.check_steps(11), Error);
}

} // namespace tepui::runtime
