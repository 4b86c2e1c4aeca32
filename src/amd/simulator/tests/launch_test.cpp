// The rules of exports and of initial registers. Each is broken by a piece of assembly that is otherwise sound.
#include <gtest/gtest.h>

#include "amd/isa/text.h"
#include "amd/simulator/descriptor.h"
#include "amd/simulator/graphics/legacy.h"
#include "amd/simulator/graphics/primitives.h"
#include "amd/simulator/graphics/rasterized_quads.h"

namespace tepui::rdna {
namespace {

// A program, and a buffer whose descriptor follows two user SGPRs.
template <typename Kind>
struct Bench {
    explicit Bench(const std::string& text) : executable(assemble(text + "\ns_endpgm"), {.vgpr_count = 16}) {
        const BufferDescriptor words = pack_descriptor(Buffer{memory.allocate("buffer", 4).address(), 4});
        launcher.user_sgprs = {0, 0, words[0], words[1], words[2], words[3]};
    }

    runtime::Memory memory;
    runtime::Counters counters;
    Executable executable;
    Kind launcher{executable, memory, counters, nullptr};
};

template <typename Run>
std::string launch_fault(Run run) {
    try {
        run();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

// One point, whose primitive has been exported before `body`.
std::string vertex_fault(const std::string& body, const PrimitiveShaderState& state = {}) {
    return launch_fault([&] {
        Bench<PrimitiveLauncher> bench("s_mov_b32 m0, 0x1001\ns_sendmsg sendmsg(MSG_GS_ALLOC_REQ)\ns_mov_b64 exec, 1\n"
                                       "exp prim v0, off, off, off done\n" +
                                       body);
        runtime::ShadedVertices vertices;
        std::vector<runtime::Primitive> primitives;
        vertices.reset(4 * state.layout.parameters);
        bench.launcher.run(state, {.vertices = {{}}, .primitives = {{}}}, vertices, primitives);
    });
}

// One quad, of which only the first lane is covered.
std::string pixel_fault(const std::string& body, PixelShaderState state = {.inputs = 2}) {
    return launch_fault([&] {
        Bench<PixelLauncher> bench("s_mov_b64 s[8:9], s[2:3]\ns_mov_b64 s[10:11], s[4:5]\n" + body);
        state.color_formats.fill(state.depth_format = ExportFormat::Implied);
        const runtime::DrawnPrimitive primitive;
        const runtime::FragmentQuad quad{.primitive = &primitive, .covered = 1, .coverage = 1};
        runtime::FragmentOutputs outputs{.alive = {1}};
        bench.launcher.run(state, RasterizedQuads({}, {{&quad, 1}, {}}, outputs), outputs);
    });
}

#define EXPECT_FAULT(fault, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, fault)

const std::string position = "exp pos0 v5, v5, v5, v5 done\n";

// The branches hide the missing waits from the static validator.
TEST(RdnaLaunch, AnExportHoldsExec) {
    EXPECT_FAULT(vertex_fault("s_branch 0\ns_mov_b64 exec, 1\n" + position), "EXEC is written");
    EXPECT_FAULT(vertex_fault("s_branch 0\nv_cmpx_eq_u32 0, v5\n" + position), "EXEC is written");
    EXPECT_EQ(vertex_fault("s_waitcnt expcnt(0)\ns_mov_b64 exec, 1\n" + position), "");
}

TEST(RdnaLaunch, OnlyExportsOfOneKindFinishInOrder) {
    const std::string exports = position + "exp param0 v2, off, off, off\ns_branch 0\ns_waitcnt expcnt(1)\n";
    EXPECT_FAULT(vertex_fault(exports + "v_mov_b32 v5, 0", {.layout = {.parameters = 1}}), "v5 needs an s_waitcnt");
    EXPECT_EQ(vertex_fault(exports + "v_mov_b32 v0, 0", {.layout = {.parameters = 1}}), "");
}

TEST(RdnaLaunch, StoresFinishBeforePixelWavesCanStart) {
    const std::string store = "buffer_store_dword v5, off, s[8:11], 0\n";
    EXPECT_FAULT(vertex_fault(store + position), "store is still outstanding");
    EXPECT_FAULT(vertex_fault("buffer_atomic_add v2, off, s[8:11], 0 glc\n" + position), "store is still outstanding");
    EXPECT_EQ(vertex_fault(store + "s_waitcnt_vscnt null, 0\n" + position), "");
    EXPECT_EQ(vertex_fault(store + position, {.layout = {.parameters = 1}}), "");
}

TEST(RdnaLaunch, APrimitiveShaderExportsWhatItsStatePromises) {
    EXPECT_FAULT(vertex_fault(position, {.has_primitive_id = true}), "without all the primitives");
    EXPECT_EQ(vertex_fault("exp param0 v2, off, off, off\n" + position, {.has_primitive_id = true}), "");
    EXPECT_FAULT(vertex_fault(position, {.layout = {.misc_outputs = MiscViewport}}), "`done` belongs");
    EXPECT_FAULT(vertex_fault("exp pos0 v5, v5, v5, v5\nexp pos1 v5, off, off, off done",
                              {.layout = {.misc_outputs = MiscViewport}}),
                 "layer or viewport");
    EXPECT_FAULT(vertex_fault("exp param0 v5, off, off, off"), "no room");
    EXPECT_FAULT(vertex_fault("s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)"), "asks once");
    EXPECT_FAULT(vertex_fault(position, {.max_vertices = 28}), "at least 29");
    EXPECT_EQ(vertex_fault(position, {.max_vertices = 29}), "");
}

TEST(RdnaLaunch, OnlyTheNullExportMayHaveNoLane) {
    EXPECT_FAULT(vertex_fault("s_waitcnt expcnt(0)\ns_mov_b64 exec, 0\n" + position), "no active lane");
    EXPECT_FAULT(pixel_fault("s_mov_b64 exec, 0\nexp mrt0 v0, v0, v0, v0 done vm"), "no active lane");
    EXPECT_EQ(pixel_fault("s_mov_b64 exec, 0\nexp null off, off, off, off done vm"), "");
}

TEST(RdnaLaunch, APixelShaderExportsWhatItsStatePromises) {
    EXPECT_FAULT(pixel_fault("exp mrt0 v0, v0, v0, v0"), "ends without");
    EXPECT_FAULT(pixel_fault("exp mrt0 v0, v0, v0, v0 done"), "`done vm`");
    EXPECT_FAULT(pixel_fault("exp mrt2 v0, v0, v0, v0 done vm", {.inputs = 2, .color_targets = 4}), "without gaps");
    EXPECT_FAULT(pixel_fault("exp mrtz off, off, v0, off done vm"), "sample mask");
    EXPECT_EQ(pixel_fault("exp mrtz off, off, v0, v0 done compr vm"), "");
}

TEST(RdnaLaunch, PixelInputsIncludeBarycentrics) {
    const std::string end = "exp null off, off, off, off done vm";
    EXPECT_FAULT(pixel_fault(end, {.inputs = 0x100}), "at least one pair");
    EXPECT_FAULT(pixel_fault(end, {.inputs = 0x820}), "perspective");
    EXPECT_EQ(pixel_fault(end, {.inputs = 0x822}), "");
}

TEST(RdnaLaunch, HelperLanesHaveNoEffect) {
    EXPECT_FAULT(pixel_fault("s_wqm_b64 exec, exec\nbuffer_store_dword v0, off, s[8:11], 0"), "helper lane 1 writes");
    EXPECT_EQ(pixel_fault("s_wqm_b64 exec, exec\nexp mrt0 v0, v0, v0, v0 done vm"), "");
}

TEST(RdnaLaunch, ADerivativeNeedsHelperLanes) {
    const std::string derivative =
        "v_mov_b32 v4, v0\nv_mov_b32_dpp v5, v4 quad_perm:[1,1,1,1] row_mask:0xf bank_mask:0xf fi:1\n"
        "s_mov_b64 exec, 1\nexp mrt0 v5, off, off, off done vm";
    EXPECT_FAULT(pixel_fault(derivative), "undefined");
    EXPECT_EQ(pixel_fault("s_wqm_b64 exec, exec\n" + derivative), "");
}

TEST(RdnaLaunch, APrimitiveShaderStartsWithoutExec) {
    EXPECT_FAULT(
        launch_fault([] {
            runtime::ShadedVertices vertices;
            std::vector<runtime::Primitive> primitives;
            Bench<PrimitiveLauncher>("v_mov_b32 v1, 0").launcher.run({}, {.vertices = {{}}}, vertices, primitives);
        }),
        "EXEC is undefined");
}

TEST(RdnaLaunch, AGeometryShaderTellsOfItsStripsByMessages) {
    const std::string start = "s_bfe_u32 m0, s3, 0x80010\ns_mov_b64 exec, 3\n";
    const std::string emit = "s_sendmsg 0x122\n", cut = "s_sendmsg 0x112\n", done = "s_sendmsg 3\n";
    const Subgroup subgroup{.vertices = {{}}, .primitives = {{}, {}}};
    Bench<GeometryStageLauncher> bench(start + emit + "s_mov_b64 exec, 2\n" + cut + emit + done);
    bench.launcher.run({.max_vertices = 2}, subgroup);
    EXPECT_EQ(bench.launcher.emitted(0, 1).vertices, 1U);
    EXPECT_EQ(bench.launcher.emitted(1, 1).vertices, 2U);
    EXPECT_EQ(bench.launcher.emitted(1, 1).cuts, std::vector{1U});
    EXPECT_EQ(bench.launcher.emitted(1, 0).vertices, 0U);

    const auto fault = [&](const std::string& body) {
        return launch_fault(
            [&] { Bench<GeometryStageLauncher>(start + body).launcher.run({.max_vertices = 1}, subgroup); });
    };
    EXPECT_FAULT(fault(emit), "without GS_DONE");
    EXPECT_FAULT(fault(emit + emit + done), "more than the 1 vertices");
    EXPECT_FAULT(fault("buffer_store_dword v0, off, s[8:11], 0\n" + done), "store is still outstanding");
}

TEST(RdnaLaunch, AGeometryShaderIsToldHowManyVerticesItMayEmit) {
    Bench<PrimitiveLauncher> bench("s_mov_b32 m0, 0x1001\ns_sendmsg sendmsg(MSG_GS_ALLOC_REQ)\ns_mov_b64 exec, 1\n"
                                   "v_mov_b32 v1, s2\nexp prim v0, off, off, off done\nexp pos0 v1, v1, v1, v1 done");
    runtime::ShadedVertices vertices;
    std::vector<runtime::Primitive> primitives;
    for (const bool has_geometry_shader : {false, true})
        bench.launcher.run({.amplification = 6, .has_geometry_shader = has_geometry_shader},
                           {.vertices = {{}}, .primitives = {{}, {}}}, vertices, primitives);
    EXPECT_EQ(as_bits(vertices[0].position[0]), 1U << 12 | 2U << 22);
    EXPECT_EQ(as_bits(vertices[1].position[0]), 12U << 12 | 2U << 22);
}

TEST(RdnaLaunch, ASubgroupSharesVerticesWithinItsLimits) {
    const std::vector<VertexInput> vertices(6);
    std::vector<runtime::Primitive> strip;
    runtime::assemble(runtime::Topology::TriangleStrip, 0, 6, strip);
    const auto sizes = [&](const SubgroupLimits& limits) {
        std::vector<size_t> counts;
        form_subgroups(limits, vertices, strip, [&](const Subgroup& subgroup) {
            counts.insert(counts.end(), {subgroup.vertices.size(), subgroup.primitives.size()});
        });
        return counts;
    };
    EXPECT_EQ(sizes({}), (std::vector<size_t>{6, 4}));
    EXPECT_EQ(sizes({.vertices = 5}), (std::vector<size_t>{5, 3, 3, 1}));
    EXPECT_EQ(sizes({.primitives = 4, .invocations = 2}), (std::vector<size_t>{4, 4, 4, 4}));
    EXPECT_EQ(sizes({.shares_provoking_vertices = false}), (std::vector<size_t>{9, 4}));
}

TEST(RdnaLaunch, AScratchAddressDoesNotWrap) {
    const auto fault = [](const std::string& base) {
        return launch_fault([&] {
            runtime::Memory memory;
            runtime::Counters counters;
            runtime::Region& scratch = memory.allocate("scratch", 1024, runtime::Fill::Undefined);
            const Executable executable(
                assemble("s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s0\ns_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s1\n"
                         "v_mov_b32 v1, " +
                         base + "\nscratch_store_dword v1, v0, off offset:4\ns_endpgm"),
                {.scratch_bytes_per_wave = 1024});
            ComputeLauncher launcher(executable, memory, counters, &scratch);
            launcher.user_sgprs = {uint32_t(scratch.address()), 0};
            launcher.dispatch({}, {1, 1, 1});
        });
    };
    EXPECT_EQ(fault("4"), "");
    EXPECT_FAULT(fault("-4"), "outside its scratch");
}

} // namespace
} // namespace tepui::rdna
