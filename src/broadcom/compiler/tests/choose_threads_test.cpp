// Each strategy of choose_threads() and each stress mode, on shaders that are built to need it.
#include <gtest/gtest.h>

#include <algorithm>

#include "broadcom/compiler/backend.h"
#include "compiler/nir/form/builder.h"

namespace tepui::v3d {
namespace {

using nir::Value;

class TestKernel {
public:
    TestKernel() : b(prepared(shader)), base_(b.ishl(b.load_local_invocation_index(), b.u32(12))) {
        b.line = SourceLine(0, 7);
    }

    // Words lie a line apart, so that they are not merged into vectors.
    Value load(uint32_t word) { return b.load_ssbo(1, 32, b.u32(0), address(word), 0, nir::flag::reorderable); }
    void store(uint32_t word, Value value) { b.store_ssbo(b.u32(0), address(word), value, 1); }

    CompiledShader compile(Stress stress = {}, const qpu::Device& device = qpu::v3d42) const {
        nir::Shader copy = shader;
        const auto is_it = [&](const Chip& chip) { return &device_of(chip) == &device; };
        const Chip& chip = *std::find_if(chips().begin(), chips().end(), is_it);
        return make_backend(chip)->compile({&copy, 1}, {}, {.stress = stress, .validate = true}).at(0);
    }

    // Every result needs every input, so no order has fewer live values than `count`.
    void add_dense_mix(uint32_t count) {
        std::vector<Value> values;
        Value sum = b.u32(0);
        for (uint32_t i = 0; i < count; ++i)
            sum = b.iadd(sum, values.emplace_back(load(i)));
        for (uint32_t i = 0; i < count; ++i)
            store(i, b.ixor(values[i], sum));
    }

    nir::Shader shader;
    nir::Builder b;

private:
    static nir::Shader& prepared(nir::Shader& empty) {
        empty.form.scalar = true;
        empty.interface.workgroup_size = {64, 1, 1};
        empty.interface.resources.resize(2, {.kind = ResourceKind::StorageBuffer});
        return empty;
    }
    Value address(uint32_t word) { return b.iadd(base_, b.u32(16 * word)); }

    Value base_;
};

uint32_t counter_of(const Statistics& statistics, std::string_view name) {
    const auto found = std::find_if(statistics.counters.begin(), statistics.counters.end(),
                                    [name](const Counter& counter) { return counter.name == name; });
    return found == statistics.counters.end() ? 0 : found->value;
}

void expect_choice(const TestKernel& kernel, uint32_t threads, ScheduleMode mode) {
    for (const qpu::Device* device : {&qpu::v3d42, &qpu::v3d71}) {
        const Statistics statistics = kernel.compile({}, *device).statistics;
        EXPECT_EQ(statistics.occupancy, threads) << device->name;
        EXPECT_EQ(statistics.schedule_mode, mode) << device->name;
        EXPECT_EQ(statistics.spills, 0U) << device->name;
    }
}

TEST(V3dThreads, FourThreadsWhenTheShaderFits) {
    TestKernel kernel;
    kernel.add_dense_mix(20);
    expect_choice(kernel, 4, ScheduleMode::Latency);
}

TEST(V3dThreads, NestedIfsShareTheRegistersOfTheirResults) {
    constexpr uint32_t count = 12;
    TestKernel kernel;
    nir::Builder& b = kernel.b;
    const std::vector<Value> zeros(count, b.u32(0));
    b.begin_if(b.ult(kernel.load(100), b.u32(5)), nir::Hint::Keep);
    b.begin_if(b.ult(kernel.load(101), b.u32(5)), nir::Hint::Keep);
    std::vector<Value> values;
    Value sum = b.u32(0);
    for (uint32_t i = 0; i < count; ++i)
        sum = b.iadd(sum, values.emplace_back(kernel.load(i)));
    for (Value& value : values)
        value = b.ixor(value, sum);
    for (int depth = 0; depth < 2; ++depth) {
        b.begin_else(values);
        const nir::Values phis = b.end_if(zeros);
        values.assign(phis.begin(), phis.end());
    }
    for (uint32_t i = 0; i < count; ++i)
        kernel.store(i, values[i]);
    EXPECT_LT(kernel.compile().statistics.registers, 2 * count + 8);
}

TEST(V3dThreads, ThePressureScheduleKeepsFourThreads) {
    // Four independent mixes, whose stores take turns. With less arithmetic to hide the loads behind, two threads would
    // be faster.
    constexpr uint32_t strands = 4, length = 20;
    TestKernel kernel;
    std::vector<Value> values, sums(strands, kernel.b.u32(0));
    for (uint32_t i = 0; i < strands * length; ++i)
        sums[i % strands] = kernel.b.iadd(sums[i % strands], values.emplace_back(kernel.load(i)));
    for (uint32_t i = 0; i < values.size(); ++i) {
        Value mixed = kernel.b.ixor(values[i], sums[i % strands]);
        for (int round = 0; round < 3; ++round)
            mixed = kernel.b.iadd(kernel.b.uror(mixed, kernel.b.u32(7)), values[i]);
        kernel.store(i, kernel.b.umin(mixed, values[i]));
    }
    expect_choice(kernel, 4, ScheduleMode::Pressure);
}

TEST(V3dThreads, TheFallbackScheduleKeepsFourThreads) {
    // The second chain reads every link of the first. Working on demand finishes the first and keeps all its links, as
    // each step of the second takes a register before it frees any. Working backwards, no step of the
    // first gains more than one of the second. The second has less delay, so the fallback keeps
    // up.
    constexpr uint32_t length = 48;
    TestKernel kernel;
    nir::Builder& b = kernel.b;
    std::vector<Value> inputs;
    Value first = kernel.load(length), second = kernel.load(length + 1);
    for (uint32_t i = 0; i < length; ++i)
        first =
            inputs.emplace_back(b.fmul(b.fadd(b.fceil(b.fmul(first, first)), first), b.ftrunc(b.fadd(first, first))));
    for (uint32_t i = 0; i < length; ++i)
        second = b.fmin(b.fadd(b.ffloor(second), inputs[i]), second);
    kernel.store(0, first);
    kernel.store(1, second);
    expect_choice(kernel, 4, ScheduleMode::Fallback);
}

TEST(V3dThreads, HalfTheThreadsBeforeSpilling) {
    TestKernel kernel;
    kernel.add_dense_mix(50);
    expect_choice(kernel, 2, ScheduleMode::Latency);
}

TEST(V3dThreads, SpillsLast) {
    TestKernel kernel;
    kernel.add_dense_mix(100);
    const Statistics statistics = kernel.compile().statistics;
    EXPECT_EQ(statistics.occupancy, 2U);
    EXPECT_GE(statistics.spills, 100U - 64);
    EXPECT_GE(statistics.scratch_bytes, (100U - 64) * 64);
    // Reloads and loads share their switches.
    EXPECT_LT(counter_of(statistics, "thread_switch_signals"), (100 + statistics.fills) / 3);
}

TEST(V3dThreads, EveryStressModeBites) {
    TestKernel kernel;
    kernel.add_dense_mix(20);
    const Statistics plain = kernel.compile().statistics;
    EXPECT_EQ(kernel.compile({.fallback_scheduler = true}).statistics.schedule_mode, ScheduleMode::Fallback);
    EXPECT_EQ(kernel.compile({.min_threads = true}).statistics.occupancy, 2U);
    EXPECT_GE(kernel.compile({.spill_all = true}).statistics.spills, 20U);
    EXPECT_GT(counter_of(kernel.compile({.skip_optimistic_ra = true}).statistics, "pessimistic_placements"),
              counter_of(plain, "pessimistic_placements"));
    EXPECT_LT(counter_of(kernel.compile({.tight_registers = true}).statistics, "register_budget"),
              counter_of(plain, "register_budget"));
}

TEST(V3dCode, EachInstructionHasASourceLine) {
    TestKernel kernel;
    kernel.add_dense_mix(4);
    const CompiledShader shader = kernel.compile();
    ASSERT_EQ(shader.source_lines.size(), shader.statistics.instructions);
    EXPECT_EQ(shader.source_lines.back().line(), 7U);
    EXPECT_GT(std::count(shader.source_lines.begin(), shader.source_lines.end(), SourceLine(0, 7)),
              shader.source_lines.size() / 2);
}

} // namespace
} // namespace tepui::v3d
