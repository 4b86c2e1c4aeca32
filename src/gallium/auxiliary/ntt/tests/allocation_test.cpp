#include <gtest/gtest.h>

#include "gallium/auxiliary/ntt/virtual_program.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"

namespace tepui::ntt {
namespace {

VirtualProgram virtual_program(const std::string& body) {
    VirtualProgram program{tgsi::parse("VERT\nDCL IN[0]\nDCL OUT[0]\nDCL TEMP[0..5]\n" + body + "END")};
    std::erase_if(program.declarations,
                  [](const tgsi::Declaration& entry) { return entry.file == tgsi::File::Temporary; });
    program.pinned.resize(6);
    program.outputs = 1;
    return program;
}

Allocation allocation_of(const VirtualProgram& program, bool pack = true) {
    Liveness liveness = find_liveness(program);
    const Webs webs = coalesce(program, liveness.channels, gallium::softpipe_driver().limits(Stage::Vertex));
    Allocation allocation = allocate(program, webs, liveness.arrays, pack);
    check_allocation(program, allocation);
    return allocation;
}

size_t finished_length(const VirtualProgram& program) {
    return apply_allocation(program, allocation_of(program)).instructions.size();
}

TEST(ChannelLiveness, EachChannelDiesAtItsOwnLastRead) {
    const Liveness liveness =
        find_liveness(virtual_program("FRC TEMP[0].xy, IN[0]\nFRC OUT[0].x, TEMP[0]\nFRC OUT[0].y, TEMP[0]\n"));
    EXPECT_EQ(liveness.channels[0], (LiveRange{{1, 3, ChannelId(0)}}));
    EXPECT_EQ(liveness.channels[1], (LiveRange{{1, 5, ChannelId(1)}}));
    EXPECT_TRUE(liveness.channels[2].empty());
}

TEST(ChannelLiveness, AConditionalWriteInALoopLivesForThatLoopAlone) {
    const Liveness liveness =
        find_liveness(virtual_program("FRC OUT[0].y, IN[0]\nBGNLOOP\nIF IN[0]\nFRC TEMP[0].x, IN[0]\nENDIF\n"
                                      "IF TEMP[0]\nBRK\nENDIF\nENDLOOP\nFRC OUT[0].x, IN[0]\n"));
    // Not before the loop, nor where it is about to be written, nor on the way out.
    EXPECT_EQ(liveness.channels[0], (LiveRange{{4, 6}, {7, 12}, {16, 18}}));
}

TEST(ChannelLiveness, AValueCrossesWholeConstructsAndSkipsABranchThatDoesNotReadIt) {
    const Liveness liveness =
        find_liveness(virtual_program("FRC TEMP[0].x, IN[0]\nIF IN[0]\nELSE\nENDIF\nBGNLOOP\nIF IN[0]\nBRK\nENDIF\n"
                                      "ENDLOOP\nIF IN[0]\nELSE\nFRC OUT[0].x, TEMP[0]\nENDIF\n"));
    EXPECT_EQ(liveness.channels[0], (LiveRange{{1, 20}, {22, 23}}));
}

const char* const four_scalars =
    "FRC TEMP[0].x, IN[0]\nFLR TEMP[1].x, IN[0]\nSSG TEMP[2].x, IN[0]\nCEIL TEMP[3].x, IN[0]\n"
    "ADD OUT[0].x, TEMP[0], TEMP[1]\nADD OUT[0].y, TEMP[2].xxxx, TEMP[3].xxxx\n";

TEST(ChannelPacking, ScalarsShareATemporary) {
    EXPECT_EQ(allocation_of(virtual_program(four_scalars)).temporaries, 1U);
    EXPECT_EQ(allocation_of(virtual_program(four_scalars), false).temporaries, 4U);
}

TEST(Coalescing, RemovesGathersAndOutputCopies) {
    EXPECT_EQ(
        finished_length(virtual_program("FRC TEMP[0].x, IN[0]\nFLR TEMP[1].xy, IN[0]\nMOV TEMP[2].z, TEMP[0].xxxx\n"
                                        "MOV TEMP[2].xy, TEMP[1].yxxx\nADD TEMP[3].xyz, TEMP[2], TEMP[0].xxxx\n"
                                        "MOV OUT[0].yzw, TEMP[3].xxyz\n")),
        4U);
}

TEST(Coalescing, KeepsTheCopyOfAValueThatIsReadAgain) {
    EXPECT_EQ(
        finished_length(virtual_program("FRC TEMP[0].x, IN[0]\nMOV OUT[0].x, TEMP[0]\nFLR OUT[0].y, TEMP[0].xxxx\n")),
        4U);
}

TEST(Coalescing, KeepsAValueOutOfAnOutputAcrossAnEmit) {
    VirtualProgram program = virtual_program("IMM UINT32 {0, 0, 0, 0}\nFRC TEMP[0].x, IN[0]\nEMIT IMM[0]\n"
                                             "MOV OUT[0].x, TEMP[0]\nEMIT IMM[0]\n");
    program.stage = Stage::Geometry;
    Allocation allocation = allocation_of(program);
    EXPECT_EQ(allocation.homes[0].file, tgsi::File::Temporary);
    allocation.homes[0] = allocation.homes[program.temporaries()];
    EXPECT_THROW(check_allocation(program, allocation), Error);
}

TEST(AllocationChecker, CatchesACorruptedAllocation) {
    const VirtualProgram program = virtual_program(four_scalars);
    Allocation allocation = allocation_of(program);
    allocation.homes[2] = allocation.homes[0];
    EXPECT_THROW(check_allocation(program, allocation), Error);
}

TEST(AllocationChecker, FollowsTheBackEdge) {
    const VirtualProgram program = virtual_program("FRC TEMP[0].x, IN[0]\nBGNLOOP\nIF TEMP[0]\nBRK\nENDIF\n"
                                                   "FLR TEMP[1].x, IN[0]\nFLR OUT[0].x, TEMP[1]\nENDLOOP\n");
    Allocation allocation = allocation_of(program);
    allocation.homes[1] = allocation.homes[0];
    EXPECT_THROW(check_allocation(program, allocation), Error);
}

} // namespace
} // namespace tepui::ntt
