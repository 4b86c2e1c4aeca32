#include <gtest/gtest.h>

#include "broadcom/device/packets/tests/list_writer.h"
#include "util/error.h"

namespace tepui::v3d_device::cle {
namespace {

// The packets' names, or the fault.
std::string trace_list(runtime::Memory& memory, const ControlList& list, Version version = 42,
                       ListKind kind = ListKind::Binning) {
    std::string trace;
    try {
        walk(version, memory, kind, list, [&](const Packet& packet) { trace += fmt::format("{};", packet.title()); });
    } catch (const Error& error) {
        return error.what();
    }
    return trace;
}

TEST(Packets, DecodeEachKindOfField) {
    const uint8_t viewport[] = {0x80, 0x01, 0xc0, 0xff, 0x00, 0x02, 0x40, 0x00};
    const auto offset = decode<ViewportOffset>(42, viewport);
    EXPECT_EQ(offset.fine_x, 1.5F);
    EXPECT_EQ(offset.coarse_x, -1);
    EXPECT_EQ(offset.fine_y, 2.0F);
    EXPECT_EQ(offset.coarse_y, 1);

    const uint8_t word[] = {0x63, 0x10, 0x00, 0x00};
    EXPECT_EQ(decode<GlShaderState>(42, word).address, 0x1060U);
    EXPECT_EQ(decode<GlShaderState>(42, word).number_of_attribute_arrays, 3U);
    EXPECT_EQ(decode<TmuConfigParameter0>(71, word).texture_state_address, 0x1060U);
    EXPECT_EQ(decode<NumberOfLayers>(71, word).number_of_layers, 0x64U);

    const uint8_t sample_state[] = {0x05, 0x00, 0x80, 0x3f};
    EXPECT_EQ(decode<SampleState>(71, sample_state).coverage, 1.0F);
}

TEST(Packets, RefuseUnknownValuesAndBits) {
    const uint8_t depth_bounds[] = {0x20, 0, 0}, bit_8[] = {0, 1, 0};
    EXPECT_TRUE(decode<CfgBits>(71, depth_bounds).depth_bounds_test_enable);
    EXPECT_THROW(decode<CfgBits>(42, depth_bounds), Error);
    EXPECT_THROW(decode<CfgBits>(71, bit_8), Error);
}

TEST(ControlLists, FollowBranchesAndSubLists) {
    runtime::Memory memory;
    ListWriter first(42, memory), second(42, memory), sub_list(42, memory);
    sub_list.add(PointSize{}).add(ReturnFromSubList{});
    first.add(Nop{}).add(BranchToSubList{sub_list.start()}).add(Branch{second.start()});
    second.add(BranchToSubList{sub_list.start()}).add(TransformFeedbackSpecs{true, 1}).add_bytes({2, 2}).add(Flush{});
    EXPECT_EQ(trace_list(memory, {first.start(), second.end()}),
              "Point size;Point size;Transform Feedback Specs;Flush;");
}

TEST(ControlLists, TellPacketsApartByVersionAndSubId) {
    runtime::Memory memory;
    ListWriter list(71, memory);
    list.add(TileRenderingModeCfgZsClearValues{});
    EXPECT_EQ(trace_list(memory, list.list(), 71, ListKind::Rendering), "Tile Rendering Mode Cfg (ZS Clear Values);");
    EXPECT_EQ(trace_list(memory, list.list(), 42, ListKind::Rendering), "Tile Rendering Mode Cfg (Color);");
}

TEST(ControlLists, NameThePacketThatFaults) {
    runtime::Memory memory;
    ListWriter unknown(42, memory), loop(42, memory), recursion(42, memory), misplaced(42, memory), wild(42, memory);
    const auto expect_fault = [&](const ListWriter& list, const std::string& title, const std::string& cause) {
        const std::string expected = fmt::format("binning list: {} at 0x{:08x}: {}", title, list.start(), cause);
        EXPECT_EQ(trace_list(memory, list.list()).substr(0, expected.size()), expected);
    };
    expect_fault(unknown.add_bytes({200}), "the packet", "no packet has the code 200");
    expect_fault(loop.add(Branch{loop.start()}), "\"Branch\"", "the list never ends");
    expect_fault(recursion.add(BranchToSubList{recursion.start()}), "\"Branch to Sub-list\"", "sub-lists are nested");
    expect_fault(misplaced.add(EndOfLoads{}), "\"End of Loads\"", "the packet does not belong in a binning list");
    expect_fault(wild.add_bytes({uint8_t(PointSize::description.code)}), "\"Point size\"", "the list ends inside");
}

} // namespace
} // namespace tepui::v3d_device::cle
