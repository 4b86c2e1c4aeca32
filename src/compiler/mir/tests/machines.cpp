#include "compiler/mir/tests/machines.h"

namespace tepui::mir::test {

const Machine& v3d_like() {
    static const Machine machine{"v3d",
                                 {{{.name = "flags", .size = 1},
                                   {.name = "rf",
                                    .size = 64,
                                    .extra_first = 64,
                                    .extra_count = 5,
                                    .lendable = 4,
                                    .spill_reserve = 1,
                                    .spill_clobbers = 1,
                                    .spill_batch = 4},
                                   {.name = "scratch", .memory = true}},
                                  {{"r", 1, 1, 1, 0, 0x1f}, {"slot", 2}, {"flag", 0, 1, 0}},
                                  {{1, 64, 5}, {0, 0, 1}}},
                                 {{0, false, 12, 1}, {0, true, 2, 1}, {2, false, 1, 1}},
                                 {1, 16},
                                 true};
    return machine;
}

const Machine& adreno_like() {
    constexpr Edges kLanes = Edges::Logical;
    static const Machine machine{
        "adreno",
        {{{.name = "a0", .edges = kLanes, .size = 1},
          {.name = "p", .edges = kLanes, .size = 4},
          {.name = "gpr",
           .edges = kLanes,
           .size = 384,
           .round_robin = true,
           .cheap_swap = true,
           .spill_temporary = 0,
           .spill_batch = 4,
           .spill_vectors = true},
          {.name = "private", .edges = kLanes, .memory = true},
          {.name = "shared", .size = 32},
          {.name = "shared_slots", .memory = true}},
         {{"full", 2, 2, 2},
          {"half", 2, 1, 3, 40},
          {"full_slot", 3, 2},
          {"half_slot", 3},
          {"a", 0},
          {"p", 1, 1, 1},
          {"shared", 4, 1, 7},
          {"shared_slot", 5}},
         {{2, 2, 2}}},
        {{0, false, 10, 4}, {6, true, 1, 1}, {1, false, 5, 3}, {4, false, 1, 1, true}, {5, false, 2, 1}},
        {1, 2, 64, 0, 12}};
    return machine;
}

const Machine& rdna_like() {
    static const Machine machine{
        "rdna",
        {{{.name = "scc", .size = 1},
          {.name = "s", .size = 104, .tuple_alignment = 4, .extra_first = 106, .extra_count = 2},
          {.name = "lanes", .memory = true, .host = 3, .slots_per_host = 64},
          {.name = "v", .edges = Edges::Logical, .size = 256, .cheap_swap = true},
          {.name = "scratch", .edges = Edges::Logical, .memory = true}},
         {{"v", 3, 1, 1},
          {"slot", 4},
          {"s", 1, 1, 3},
          {"lane", 2},
          {"mask", 1, 2, 5, 0, 3},
          {"lane_pair", 2, 2},
          {"scc", 0, 1, 2}},
         {{1, 106, 2}, {0, 0, 1}}},
        {{0, false, 10, 4}, {2, true, 6, 4}, {4, true, 2, 1}, {6, true, 1, 1}},
        {1, 36, 0, 36}};
    return machine;
}

Timing TestModel::timing(const Program&, const Instr& instr) const {
    Timing timing;
    timing.latency = instr.opcode == kLoad || instr.opcode == pseudo::Reload ? 20 : 3;
    timing.clause = instr.opcode == kLoad ? 1 : 0;
    timing.writes = instr.opcode == kStore ? 1 : 0;
    timing.barrier = instr.opcode >= kTest && !instr.is_pseudo();
    return timing;
}

} // namespace tepui::mir::test
