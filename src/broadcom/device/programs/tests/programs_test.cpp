// The program cache, and compute jobs, which are the simplest way to run what it holds.
#include "broadcom/device/programs/programs.h"

#include <gtest/gtest.h>

#include "broadcom/device/compute/shared_memory.h"
#include "broadcom/device/gpu.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/text.h"
#include "util/error.h"

namespace tepui::v3d_device {
namespace {

class ComputeBench {
public:
    static constexpr uint32_t code = 0x10000, uniforms = 0x20000, output = 0x30000, shared = 0x40000;

    explicit ComputeBench(const Model& model = raspberry_pi_4, unsigned threads = 1) : gpu(model, threads) {
        for (const uint32_t address : {code, uniforms, output, shared})
            gpu.memory.map("buffer", address, 4096);
    }

    // Instructions are separated by '|'. The last switch and the end are added.
    Shader load(std::string text, const std::vector<uint32_t>& words = {}) {
        text += "|thrsw|thrsw|nop|thrsw|nop|nop";
        std::replace(text.begin(), text.end(), '|', '\n');
        const std::vector<uint64_t> assembled = qpu::assemble(gpu.model.core, text).words;
        gpu.memory.write(code, assembled.data(), 8 * assembled.size());
        for (uint32_t i = 0; i < words.size(); ++i)
            gpu.memory.store(uniforms + 4 * i, words[i]);
        return gpu.programs().load({code, uniforms, true, false});
    }

    // Workgroups of 16 invocations along x.
    CsdJob job(uint32_t workgroups) const {
        const bool is_42 = gpu.model.version == 42;
        return {{workgroups << 16, 1 << 16, 1 << 16, 1 << 8 | 16, workgroups - (is_42 ? 1 : 0), code | (is_42 ? 5 : 1),
                 uniforms}};
    }

    std::string fault_of(const CsdJob& job) {
        try {
            gpu.run(job);
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    Gpu gpu;
};

const std::string wait_for_store = "|thrsw|nop|nop|tmuwt -";
const std::string wait_for_load = "|thrsw|nop|nop|ldtmu.rf6";
constexpr uint32_t increment_config = 0xffffffc7;

#define EXPECT_MENTIONS(message, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, message)

TEST(V3dPrograms, AProgramIsKeptUntilItsBytesChange) {
    ComputeBench bench;
    const Shader first = bench.load("mov rf4, 1");
    EXPECT_EQ(first.program->instructions().size(), 7U);
    EXPECT_EQ(bench.load("mov rf4, 1").program, first.program);
    EXPECT_NE(bench.load("mov rf4, 2").program, first.program);
}

TEST(V3dPrograms, CodeThatDoesNotEndIsAFault) {
    ComputeBench bench;
    const uint64_t nop = qpu::encode(qpu::v3d42, {});
    for (uint32_t offset = 0; offset < 4096; offset += 8)
        bench.gpu.memory.store(ComputeBench::code + offset, nop);
    EXPECT_MENTIONS(bench.fault_of(bench.job(1)), "has not ended at instruction 512");
    bench.gpu.memory.store(ComputeBench::code + 24, uint64_t{0});
    EXPECT_MENTIONS(bench.fault_of(bench.job(1)), "instruction 3 ");
}

TEST(V3dPrograms, TellsSpillsStoresAndAtomicsApart) {
    ComputeBench bench;
    const MemoryUse spill =
        bench.load("tidx rf4|add rf4, rf4, 4|mov tmud, 0|mov tmua, rf4" + wait_for_store).memory_use;
    EXPECT_TRUE(spill.spills && !spill.writes);
    const MemoryUse store = bench.load("tidx rf4|ldunifrf.rf4|mov tmud, 0|mov tmua, rf4" + wait_for_store).memory_use;
    EXPECT_TRUE(store.writes && !store.spills && !store.atomics);
    const std::string request = "ldunifrf.rf4|mov tmuau, rf4" + wait_for_load;
    EXPECT_FALSE(bench.load(request, {0, 0xffffff7f}).memory_use.writes);
    EXPECT_TRUE(bench.load(request, {0, increment_config}).memory_use.atomics);
}

TEST(V3dPrograms, AResultIsReadOnlyAfterASwitch) {
    ComputeBench bench;
    const auto fault_of = [&](const std::string& rest) {
        bench.load("ldunifrf.rf4|mov tmua, rf4" + rest, {ComputeBench::output});
        return bench.fault_of(bench.job(1));
    };
    EXPECT_EQ(fault_of(wait_for_load), "");
    EXPECT_EQ(fault_of("|thrsw|nop|ldtmu.rf6"), "");
    EXPECT_MENTIONS(fault_of("|ldtmu.rf6"), "no thread switch has followed");
    EXPECT_MENTIONS(fault_of("|thrsw|nop|nop|mov tmua, rf4|ldtmu.rf6|ldtmu.rf6"), "instruction 7 ");
}

TEST(V3dCompute, AtomicsComeInTheSameOrderOnAnyNumberOfCores) {
    // Each workgroup stores the ticket that its last lane drew from the counter in the shared buffer.
    ComputeBench bench(raspberry_pi_4, 4);
    bench.load("ldunifrf.rf4|mov tmuau, rf4" + wait_for_load +
                   "|shl rf5, rf0, 2|ldunif|mov tmud, rf6|add tmua, rf5, r5" + wait_for_store,
               {ComputeBench::shared, increment_config, ComputeBench::output});
    ASSERT_EQ(bench.fault_of(bench.job(1000)), "");
    for (uint32_t i = 0; i < 1000; ++i)
        ASSERT_EQ(bench.gpu.memory.load(ComputeBench::output + 4 * i), 16 * i + 15);
}

TEST(V3dCompute, SlotsStayWithinTheSharedBufferOnAnyNumberOfCores) {
    // Each workgroup stores its x in its 1024 bytes of shared memory, which holds only four such parts.
    for (const unsigned threads : {1, 3}) {
        ComputeBench bench(raspberry_pi_5, threads);
        const Shader shader = bench.load("shr rf4, rf2, -16|and rf4, rf4, 15|shl rf4, rf4, 10|ldunif|add rf4, rf4, rf0|"
                                         "mov tmud, rf3|mov tmua, rf4" +
                                             wait_for_store,
                                         {ComputeBench::shared});
        EXPECT_EQ(count_shared_memory_slots(shader, bench.gpu.memory), 4U);
        ASSERT_EQ(bench.fault_of(bench.job(100)), "");
        for (uint32_t slot = 0; slot < 4; ++slot)
            EXPECT_EQ(bench.gpu.memory.load(ComputeBench::shared + 1024 * slot), 96 + slot);
        EXPECT_EQ(bench.gpu.counters.executed_instructions, 100 * shader.program->instructions().size());
    }
}

TEST(V3dCompute, RegistersThatDisagreeAreAFault) {
    ComputeBench bench;
    bench.load("nop");
    const auto fault_with = [&](unsigned index, uint32_t flipped) {
        CsdJob job = bench.job(5);
        job.cfg[index] ^= flipped;
        return bench.fault_of(job);
    };
    EXPECT_EQ(fault_with(3, 1 << 26), "");
    EXPECT_MENTIONS(fault_with(3, 1 << 12), "CFG3 gives a supergroup 2 batches");
    EXPECT_MENTIONS(fault_with(3, 1 << 30), "0x40000000");
    EXPECT_MENTIONS(fault_with(4, 1), "CFG4 gives the job 6 batches");
    EXPECT_MENTIONS(fault_with(5, 4), "NaNs");
    EXPECT_MENTIONS(fault_with(5, 1 << 30), "outside mapped memory");
}

TEST(V3dCompute, AnEndlessShaderNamesItsBranchAndItsFirstWorkgroup) {
    ComputeBench bench(raspberry_pi_4, 4);
    bench.gpu.counters.step_limit = 10'000;
    bench.load("sub.pushn -, rf0, 3|top: b.allna top|nop|nop|nop");
    EXPECT_MENTIONS(bench.fault_of(bench.job(50)), "in workgroup (3, 0, 0): instruction 1 (b.allna");
}

} // namespace
} // namespace tepui::v3d_device
