#include <gtest/gtest.h>

#include "compiler/tests/harness.h"

namespace tepui::test {

TEST(SpirvControlFlow, SwitchFallsThroughADefaultInTheMiddle) {
    const Module module = kernel("", R"(
        uint x = 0;
        switch (data[id]) {
        case 0: x += 1;
        default: x += 10;
        case 2: case 5: x += 100; if (id == 2) break;
        case 3: x += 1000; break;
        case 4: x += 7;
        }
        data[id] = x;)",
                                 6);
    EXPECT_EQ(run(module, {0, 1, 2, 3, 4, 5}), (Words{1111, 1110, 100, 1000, 7, 1100}));
}

TEST(SpirvControlFlow, SwitchInALoopBreaksContinuesAndReturns) {
    const Module module = kernel(R"(
        uint f(uint n) {
            uint sum = 0;
            for (uint i = 0; i < 6; ++i) {
                switch ((i + n) % 7) {
                case 0: continue;
                case 1: if (n == 0) break; sum += 100; break;
                case 6: return sum + 5000;
                default: sum += 1;
                }
                sum += 10;
            }
            return sum;
        })",
                                 "data[id] = f(data[id]) + f(6);", 3);
    EXPECT_EQ(run(module, {0, 1, 5}), (Words{5054, 10154, 10011}));
}

TEST(SpirvControlFlow, ALongSwitch) {
    std::string cases;
    for (int i = 0; i < 300; ++i)
        cases += "case " + std::to_string(i) + ": data[id] = " + std::to_string(3 * i + 1) + "; break;\n";
    EXPECT_EQ(run(kernel("", "switch (data[id]) {" + cases + "default: data[id] = 2; }", 3), {0, 299, 300}),
              (Words{1, 898, 2}));
}

TEST(SpirvControlFlow, ContinueRunsTheStepAndTheCondition) {
    const Module module = kernel("", R"(
        uint i = 0, sum = 0;
        do { if ((++i & 1) != 0) continue; sum += i; } while (i < data[id]);
        for (;; ++i) { if (i < 8) continue; sum += 100 * i; break; }
        data[id] = sum;)",
                                 2);
    EXPECT_EQ(run(module, {5, 10}), (Words{806, 1030}));
}

TEST(SpirvControlFlow, PlainLoopsAndCallsNeedNoBlock) {
    const Module module = kernel("uint twice(uint x) { if (x > 9) x = 9; return 2 * x; }",
                                 "for (uint i = 0; i < data[0]; ++i) { if (i == 7) break; data[1] += twice(i); }");
    EXPECT_EQ(count(spirv::read(module), nir::Op::block), 0U);
    EXPECT_EQ(run(module, {4, 0}), (Words{4, 12}));
}

TEST(SpirvControlFlow, ASplatTakesOnePhi) {
    const Module module = kernel(
        "", "uvec3 v = uvec3(data[0]); if (v.x > 1) v = uvec3(atomicAdd(data[1], 1)); data[0] = v.x + v.y * v.z;");
    EXPECT_EQ(count(prepared(module), nir::Op::phi), 1U);
    EXPECT_EQ(run(module, {2, 5}), (Words{30, 6}));
}

TEST(SpirvControlFlow, PhisSwapOnTheBackEdgeOfAOneBlockLoop) {
    const Module module = assemble(kernel_assembly(R"(
        %turns = OpLoad %uint %p0
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %c1 %entry %next %loop
        %x = OpPhi %uint %c3 %entry %y %loop
        %y = OpPhi %uint %c4 %entry %x %loop
        %next = OpIAdd %uint %i %c1
        %again = OpULessThan %bool %i %turns
        OpLoopMerge %done %loop None
        OpBranchConditional %again %loop %done
        %done = OpLabel
        OpStore %p1 %x
        OpStore %p2 %y
        OpReturn)"));
    EXPECT_EQ(run(module, {2, 0, 0}), (Words{2, 4, 3}));
    EXPECT_EQ(run(module, {3, 0, 0}), (Words{3, 3, 4}));
}

// spirv-opt turns early returns into breaks out of a switch that has only a default.
TEST(SpirvControlFlow, PhiAfterBreaksFromAOneCaseSwitch) {
    const Module module = assemble(kernel_assembly(R"(
        %n = OpLoad %uint %p0
        OpSelectionMerge %done None
        OpSwitch %c0 %body
        %body = OpLabel
        %small = OpULessThan %bool %n %c2
        OpSelectionMerge %rest None
        OpBranchConditional %small %done %rest
        %rest = OpLabel
        %square = OpIMul %uint %n %n
        %medium = OpULessThan %bool %n %c4
        OpBranchConditional %medium %done %last
        %last = OpLabel
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %c3 %body %square %rest %c1 %last
        OpStore %p0 %result
        OpReturn)"));
    EXPECT_EQ(run(module, {1}), Words{3});
    EXPECT_EQ(run(module, {3}), Words{9});
    EXPECT_EQ(run(module, {8}), Words{1});
}

TEST(SpirvControlFlow, SwitchOnSixtyFourBits) {
    const Module module = assemble(kernel_assembly(R"(
        %n = OpLoad %uint %p0
        %long_n = OpUConvert %ulong %n
        %selector = OpShiftLeftLogical %ulong %long_n %c4
        OpSelectionMerge %done None
        OpSwitch %selector %done 16 %low 4294967312 %high
        %low = OpLabel
        OpBranch %high
        %high = OpLabel
        %how = OpPhi %uint %c1 %entry %c2 %low
        OpBranch %done
        %done = OpLabel
        %result = OpPhi %uint %c4 %entry %how %high
        OpStore %p0 %result
        OpReturn)",
                                                   "%ulong = OpTypeInt 64 0"));
    EXPECT_EQ(run(module, {1}), Words{2});
    EXPECT_EQ(run(module, {0x10000001}), Words{1});
    EXPECT_EQ(run(module, {2}), Words{4});
}

} // namespace tepui::test
