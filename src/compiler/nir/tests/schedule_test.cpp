#include "compiler/nir/scheduling/schedule.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "compiler/nir/form/builder.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/passes.h"

namespace tepui::nir {
namespace {

const ScheduleCallbacks default_callbacks;

constexpr ScheduleMode all_schedule_modes[] = {ScheduleMode::Latency, ScheduleMode::Pressure, ScheduleMode::Fallback};

// A compute shader with a buffer to read and one to write.
class Kernel {
public:
    Kernel() : b(prepared(shader)), base(b.ishl(b.load_local_invocation_index(), b.u32(12))) {}

    Value address(uint32_t word) { return b.iadd(base, b.u32(4 * word)); }
    Value load(uint32_t word) { return b.load_ssbo(1, 32, b.u32(0), address(word), 0, flag::reorderable); }
    void store(uint32_t word, Value value) { b.store_ssbo(b.u32(0), address(word), value, 1); }
    const Shader& finish() {
        remove_dead_code(shader);
        return shader;
    }

    Shader shader;
    Builder b;
    Value base;

private:
    static Shader& prepared(Shader& empty) {
        empty.form.scalar = true;
        empty.interface.resources.resize(2, {.kind = ResourceKind::StorageBuffer});
        return empty;
    }
};

std::vector<Op> ops_in_order(const Shader& shader, const Schedule& schedule, const OpSet& wanted) {
    std::vector<Op> ops;
    for (const InstrId index : schedule.order)
        if (wanted.has(shader[index].op))
            ops.push_back(shader[index].op);
    return ops;
}

// Each of `channels` independent grids is mixed along its rows and then its columns, but is written element by element.
void build_interleaved_transform(Kernel& kernel, uint32_t side, uint32_t channels) {
    std::vector<Value> grid(side * side * channels);
    for (uint32_t i = 0; i < grid.size(); ++i)
        grid[i] = kernel.load(i);
    for (const auto& [along, across] : {std::pair(1U, side), std::pair(side, 1U)}) {
        for (uint32_t line = 0; line < side * channels; ++line) {
            const auto at = [&, step = along, gap = across](uint32_t i) -> Value& {
                return grid[(line / channels * gap + i * step) * channels + line % channels];
            };
            for (uint32_t i = 1; i < side; ++i)
                at(i) = kernel.b.fadd(at(i), at(i - 1));
            for (uint32_t i = side - 1; i-- > 0;)
                at(i) = kernel.b.fmul(at(i), at(i + 1));
        }
    }
    for (uint32_t i = 0; i < grid.size(); ++i)
        kernel.store(i, grid[i]);
}

void build_random_kernel(Kernel& kernel, uint32_t seed) {
    std::mt19937 random(seed);
    Builder& b = kernel.b;
    std::vector<Value> values{kernel.load(0)};
    const auto pick = [&] { return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 30)]; };
    for (uint32_t i = 1; i < 200; ++i) {
        const Value x = pick(), y = pick();
        switch (random() % 16) {
        case 0: kernel.store(random() % 8, x); break;
        case 1: b.store_ssbo(b.u32(0), x, b.vec({y, x}), 1); break;
        case 2: values.push_back(b.load_ssbo(4, 32, b.u32(0), kernel.address(random() % 8), 1).channel(2)); break;
        case 3: {
            const Value turn = b.begin_loop(Values(&x, 1))[0];
            b.break_if(b.ult(y, turn), Values(&turn, 1));
            const Value next = b.iadd(b.ixor(turn, y), b.u32(1));
            values.push_back(b.end_loop(Values(&next, 1))[0]);
            break;
        }
        case 4:
        case 5:
        case 6: values.push_back(kernel.load(i)); break;
        default: values.push_back(b.imul(x, y));
        }
    }
    kernel.store(9, values.back());
}

TEST(Schedule, PressureModeTakesOneChannelAtATime) {
    Kernel kernel;
    build_interleaved_transform(kernel, 6, 4);
    Scheduler scheduler(kernel.finish(), default_callbacks);
    EXPECT_GE(scheduler.incoming_peak(), 144U);
    // One channel's values, the base, and an address or a new value.
    EXPECT_LE(scheduler.run(ScheduleMode::Pressure).peak, 36U + 3);
}

TEST(Schedule, RandomShadersStayValidAndWithinTheirBounds) {
    const ScheduleCallbacks callbacks;
    for (uint32_t seed = 0; seed < 60; ++seed) {
        Kernel kernel;
        build_random_kernel(kernel, seed);
        Scheduler scheduler(kernel.finish(), callbacks);
        const uint32_t incoming = scheduler.incoming_peak(), threshold = 4 + seed % 30;
        const uint32_t least = scheduler.run(ScheduleMode::Pressure).peak;
        EXPECT_LE(least, incoming);
        EXPECT_LE(scheduler.run(ScheduleMode::Pressure, threshold).peak, std::max(least, threshold));
        EXPECT_LE(scheduler.run(ScheduleMode::Latency, threshold).peak, std::max(incoming, threshold));
        for (const ScheduleMode mode : all_schedule_modes) {
            const Schedule schedule = scheduler.run(mode, threshold);
            Shader reordered = kernel.shader;
            apply_schedule(reordered, schedule);
            validate(reordered, "nir_schedule");
            EXPECT_EQ(Scheduler(reordered, callbacks).incoming_peak(), schedule.peak) << seed;
        }
    }
}

TEST(Schedule, LatencyModeIssuesLoadsEarlyUpToTheThreshold) {
    Kernel kernel;
    for (uint32_t i = 0; i < 20; ++i)
        kernel.store(i, kernel.load(i));
    Scheduler scheduler(kernel.finish(), default_callbacks);
    const auto loads_before_first_store = [&](uint32_t threshold) {
        const auto ops = ops_in_order(kernel.shader, scheduler.run(ScheduleMode::Latency, threshold),
                                      {Op::load_ssbo, Op::store_ssbo});
        return std::find(ops.begin(), ops.end(), Op::store_ssbo) - ops.begin();
    };
    EXPECT_EQ(loads_before_first_store(64), 20);
    EXPECT_GT(loads_before_first_store(12), 1);
    EXPECT_LT(loads_before_first_store(12), 12);
}

TEST(Schedule, FallbackTakesTheShortestWayToTheEndFirst) {
    Kernel kernel;
    Builder& b = kernel.b;
    kernel.store(0, b.fsin(b.fcos(kernel.base)));
    kernel.store(1, b.inot(kernel.base));
    Scheduler scheduler(kernel.finish(), default_callbacks);
    EXPECT_EQ(ops_in_order(kernel.shader, scheduler.run(ScheduleMode::Fallback), {Op::inot, Op::fcos, Op::fsin}),
              (std::vector{Op::inot, Op::fcos, Op::fsin}));
}

TEST(Schedule, AccessesThatMayOverlapKeepTheirOrder) {
    Kernel kernel;
    Builder& b = kernel.b;
    kernel.store(3, b.fsin(kernel.load(0)));
    const Value overlapping = b.load_ssbo(4, 32, b.u32(0), kernel.address(0), 1);
    b.control_barrier(memory_bit(Memory::Buffer), Scope::Workgroup);
    b.atomic_ssbo(b.u32(0), b.u32(0), b.u32(1), {}, 1, AtomicOp::Add);
    b.store_shared(b.u32(0), overlapping);
    Shader shader = kernel.finish();
    Scheduler scheduler(shader, default_callbacks);
    for (const ScheduleMode mode : all_schedule_modes)
        EXPECT_EQ(ops_in_order(shader, scheduler.run(mode, 64),
                               {Op::store_ssbo, Op::load_ssbo, Op::control_barrier, Op::atomic_ssbo}),
                  (std::vector{Op::load_ssbo, Op::store_ssbo, Op::load_ssbo, Op::control_barrier, Op::atomic_ssbo}));
}

TEST(Schedule, ExtraDependenciesBind) {
    struct IdBeforeShared : ScheduleCallbacks {
        ExtraDependencies dependencies(const Shader& shader, InstrId index) const override {
            return {.before = shader[index].op == Op::load_subgroup_id, .after = shader[index].op == Op::store_shared};
        }
    };
    Kernel kernel;
    Builder& b = kernel.b;
    kernel.store(0, b.fsin(b.load_subgroup_id()));
    b.store_shared(b.u32(0), b.u32(1));
    const Shader& shader = kernel.finish();
    const auto first = [&](const ScheduleCallbacks& callbacks, ScheduleMode mode) {
        return ops_in_order(shader, Scheduler(shader, callbacks).run(mode),
                            {Op::load_subgroup_id, Op::store_shared})[0];
    };
    EXPECT_EQ(first(ScheduleCallbacks(), ScheduleMode::Fallback), Op::store_shared);
    for (const ScheduleMode mode : all_schedule_modes)
        EXPECT_EQ(first(IdBeforeShared(), mode), Op::load_subgroup_id);
}

TEST(Schedule, PeaksAreInTheUnitsOfTheWeights) {
    struct Heavy : ScheduleCallbacks {
        uint32_t weight(const Shader&, InstrId) const override { return 3; }
    };
    Kernel kernel;
    build_interleaved_transform(kernel, 3, 1);
    const Shader& shader = kernel.finish();
    const Heavy heavy;
    EXPECT_EQ(Scheduler(shader, heavy).incoming_peak(), 3 * Scheduler(shader, default_callbacks).incoming_peak());
}

} // namespace
} // namespace tepui::nir
