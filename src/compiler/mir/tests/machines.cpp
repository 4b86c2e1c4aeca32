#include "compiler/mir/tests/machines.h"

namespace tepui::mir::test {

const Machine& v3d_like() {
    static const Machine machine{.name = "v3d",
                                 .target = {.banks = {{.name = "rf", .size = 61, .first = 3, .spill_reserve = 1},
                                                      {.name = "scratch", .memory = true}},
                                            .classes = {{"r", 0, 1, 1}, {"slot", 1}}},
                                 .kinds = {{0, false, 12, 1}, {0, true, 2, 1}},
                                 .small_budget = {16},
                                 .software_masks = true};
    return machine;
}

// The linear bank is not the chip's. It holds the uniform values that generated programs branch on.
const Machine& adreno_like() {
    constexpr Edges lanes = Edges::Logical;
    static const Machine machine{
        .name = "adreno",
        .target = {.banks = {{.name = "a0", .edges = lanes, .size = 1},
                             {.name = "p", .edges = lanes, .size = 4},
                             {.name = "gpr",
                              .edges = lanes,
                              .size = 384,
                              .round_robin = true,
                              .spill_reserve = 2,
                              .spill_batch = 4,
                              .spill_vectors = true},
                             {.name = "private", .edges = lanes, .memory = true},
                             {.name = "shared", .size = 32},
                             {.name = "shared_slots", .memory = true}},
                   .classes = {{"full", 2, 2, 2},
                               {"half", 2, 1, 3, 40},
                               {"full_slot", 3, 2},
                               {"half_slot", 3},
                               {"a", 0},
                               {"p", 1},
                               {"shared", 4, 1, 7},
                               {"shared_slot", 5}}},
        .kinds = {{0, false, 10, 4}, {6, true, 1, 1}, {1, false, 5, 3}, {4, false, 1, 1, true}, {5, false, 2, 1, true}},
        .small_budget = {1, 2, 64, 0, 12}};
    return machine;
}

const Machine& rdna_like() {
    static const Machine machine{
        .name = "rdna",
        .target = {.banks = {{.name = "s", .size = 104, .tuple_alignment = 4, .extra_first = 106, .extra_count = 2},
                             {.name = "lanes", .memory = true, .host = 2, .slots_per_host = 64},
                             {.name = "v",
                              .edges = Edges::Logical,
                              .size = 256,
                              .cheap_swap = true,
                              .spill_batch = 4,
                              .spill_vectors = true},
                             {.name = "scratch", .edges = Edges::Logical, .memory = true}},
                   .classes = {{"v", 2, 1, 1},
                               {"slot", 3},
                               {"s", 0, 1, 3},
                               {"lane", 1},
                               {"mask", 0, 2, 5},
                               {"lane_pair", 1, 2}}},
        .kinds = {{0, false, 10, 4}, {2, true, 6, 4}, {4, true, 2, 1, false, 3}},
        .small_budget = {36, 0, 36}};
    return machine;
}

Timing TestModel::timing(const Program&, const Instr& instr) const {
    Timing timing;
    timing.latency = instr.opcode == Load || instr.opcode == pseudo::Reload ? 20 : 3;
    timing.clause = instr.opcode == Load ? 1 : 0;
    timing.writes = instr.opcode == Store ? 1 : 0;
    timing.barrier = instr.opcode >= TestLanes && !instr.is_pseudo();
    return timing;
}

} // namespace tepui::mir::test
