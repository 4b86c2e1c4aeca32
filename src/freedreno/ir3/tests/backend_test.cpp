// Compiles small shaders, looks at the code, and runs it against the nir interpreter.
#include <algorithm>

#include <gtest/gtest.h>

#include "driver/tests/compare_draws.h"
#include "freedreno/ir3/emit.h"
#include "freedreno/ir3/tests/built.h"
#include "freedreno/isa/hazards.h"

namespace tepui::ir3 {
namespace {

Listing listing_of(const char* text) {
    Listing listing;
    for (const adreno::Instruction& instruction : adreno::assemble(text))
        listing.add(instruction, {});
    return listing;
}

// Each access needs the other index's last result, so neither value of a0.x can finish before the other starts.
TEST(Ir3, RecomputesTheAddressAtADeadEnd) {
    const Built built(kernel("", "uint a[16]; for (uint k = 0u; k < 16u; ++k) a[k] = x + k;\n"
                                 "uint i = x & 15u, j = x >> 4 & 15u;\n"
                                 "a[j] = a[i] + 1u; a[i] = a[j] * 3u; a[j] ^= 5u; data[id] = a[i] + a[7];"));
    EXPECT_GT(built.count("mova "), 2U);
    EXPECT_EQ(built.launch.private_bytes, 0U);
    EXPECT_TRUE(built.matches_interpreter());
}

// Six conditions are used in turn, twice over.
TEST(Ir3, RecomputesPredicatesAtADeadEnd) {
    std::string body = "data[id] = 1u;\n";
    for (unsigned turn = 0; turn < 12; ++turn)
        body += fmt::format("if ((x & 63u) > {}u) atomicXor(data[id], x + {}u);\natomicAdd(data[id], {}u);\n",
                            5 + 9 * (turn % 6), turn, turn + 1);
    const Built four(kernel("", body));
    const Built one(kernel("", body), {.tight_registers = true});
    EXPECT_GT(four.count("p0.y"), 0U);
    EXPECT_GT(four.count(" p0.x, ") + four.count(" p0.y, ") + four.count(" p0.z, ") + four.count(" p0.w, "), 6U);
    EXPECT_EQ(one.count("p0.y") + one.count("p0.z") + one.count("p0.w"), 0U);
    EXPECT_GE(one.count(" p0.x, "), 12U);
    EXPECT_TRUE(four.matches_interpreter());
    EXPECT_TRUE(one.matches_interpreter());
    // Here the allocator moves predicates about.
    const Built moved(kernel("", body), {.skip_optimistic_ra = true});
    EXPECT_GT(moved.count("not.b p0"), 0U);
    EXPECT_TRUE(moved.matches_interpreter());
}

TEST(Ir3, FillsDelaySlotsWithShallowerWork) {
    const Built built(kernel("", "uvec4 q = uvec4(x) ^ uvec4(1, 2, 3, 4);\n"
                                 "for (int k = 0; k < 8; ++k) q.x = (q.x + 9u) ^ x;\n"
                                 "for (int k = 0; k < 8; ++k) q.y = (q.y + 7u) ^ x;\n"
                                 "for (int k = 0; k < 8; ++k) q.zw = (q.zw + 5u) ^ x;\n"
                                 "for (int k = 0; k < 4; ++k) data[4u * id + k] = q[k];"));
    // Left in source order, the four chains would need over 100 idle slots.
    EXPECT_LT(built.statistics().instructions, 64U + 40U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3, ReadsEveryVaryingBeforeAnyKill) {
    const Built built(
        fragment("void main() { if (v.x < 0.2) discard; color = v;\n"
                 "for (float f = 0.0; f < v.y; f += 0.25) { color += w; if (color.x > 9.0) discard; } }"));
    bool killed = false;
    const adreno::Instruction* last = nullptr;
    for (const adreno::Instruction& instruction : built.code) {
        killed |= instruction.op == adreno::Op::Kill;
        if (adreno::info(instruction.op).is_varying) {
            EXPECT_FALSE(killed);
            last = &instruction;
        }
    }
    EXPECT_TRUE(killed && last != nullptr && last->ei);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3, LeavesEiOutIfAVaryingStaysBehindABranch) {
    Listing listing = listing_of("bary.f r1.x, 0, r0.x\n br p0.x, #2\n bary.f r1.y, 1, r0.x\n end");
    legalize(listing, {}, adreno::a630_core);
    EXPECT_TRUE(
        std::none_of(listing.code.begin(), listing.code.end(), [](const adreno::Instruction& i) { return i.ei; }));
}

TEST(Ir3, LoopLeftOnlyByKillEnds) {
    const Built built(fragment("void main() { color = v; float f = v.x;\n"
                               "if (v.y < 0.5) { while (true) { f += 0.25; if (f > 2.0) discard; } } }"));
    EXPECT_TRUE(built.matches_interpreter());
    EXPECT_TRUE(
        Built(fragment("void main() { for (float f = v.x;; f += 0.25) if (f > 2.0) discard; }")).matches_interpreter());
}

TEST(Ir3, LegalizesAroundLoops) {
    Listing listing = listing_of("top: add.f r0.x, r0.x, r0.y\n rcp r0.y, r1.x\n mov.u32u32 r2.x, r0.x\n"
                                 "add.f r0.x, r2.x, r2.x\n br p0.x, #top\n end");
    ASSERT_TRUE(adreno::find_hazard(listing.code, adreno::a630_core));
    legalize(listing, {}, adreno::a630_core);
    EXPECT_FALSE(adreno::find_hazard(listing.code, adreno::a630_core));
    // Both hazards of the first instruction come round the back edge.
    EXPECT_EQ(listing.code[0].slots(), 3U);
    EXPECT_TRUE(listing.code[0].ss || listing.code[1].ss);
}

TEST(Ir3, AnIdleSlotAfterResinfoCarriesItsWait) {
    Listing listing =
        listing_of("mov.u32u32 r1.x, 0\n resinfo.b.untyped.1d.u32.1.imm r0.x, 0\n add.u r1.y, r1.x, 1\n end");
    legalize(listing, {}, adreno::a630_core);
    EXPECT_FALSE(adreno::find_hazard(listing.code, adreno::a630_core));
}

TEST(Ir3, MergesRepeatsButNotChains) {
    Listing listing = listing_of("mul.f r1.x, r0.x, c0.x\n mul.f r1.y, r0.x, c0.y\n mul.f r1.z, r0.x, c0.z\n"
                                 "add.u r2.y, r2.x, 1\n add.u r2.z, r2.y, 1");
    merge_repeats(listing);
    EXPECT_EQ(listing.code,
              adreno::assemble("(rpt2)mul.f r1.x, r0.x, (r)c0.x\n add.u r2.y, r2.x, 1\n add.u r2.z, r2.y, 1"));
}

TEST(Ir3, UniformWorkGoesToThePreamble) {
    const Built built(kernel("uniform uint n = 77u, m = 5u;", "data[id] = x + n / m + (n % m) * 100u;", 128));
    EXPECT_EQ(built.count("shps"), 1U);
    EXPECT_LT(built.statistics().instructions, 40U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3, ShortDivergentArmsArePredicated) {
    const Built built(kernel("", "if ((x & 1u) == 0u) data[id] = x;"));
    EXPECT_EQ(built.count("prede"), 1U);
    EXPECT_TRUE(built.matches_interpreter());
}

TEST(Ir3, MediumpUsesHalvesAndPrefetches) {
    const Built built(fragment("uniform sampler2D s; void main() { color = texture(s, v.xy) * w + 0.25; }", "300 es"));
    EXPECT_EQ(built.count("mad.f16"), 4U);
    EXPECT_EQ(built.count("cov.") + built.count("sam "), 0U);
    EXPECT_EQ(built.launch.prefetches.size(), 1U);
    EXPECT_TRUE(built.launch.outputs.at(0).half);
}

TEST(Ir3, SubgroupOperationsUnderDivergence) {
    const std::string extensions = "#extension GL_KHR_shader_subgroup_arithmetic : enable\n"
                                   "#extension GL_KHR_shader_subgroup_ballot : enable\n"
                                   "#extension GL_KHR_shader_subgroup_vote : enable\n"
                                   "#extension GL_KHR_shader_subgroup_shuffle : enable\n";
    const Built built(
        kernel(extensions,
               "uint r = subgroupShuffleXor(id, 33u);\n"
               "if (id % 4u == 1u) r = subgroupAdd(id) + 10000u * subgroupExclusiveAdd(1u);\n"
               "else if (id == 2u || id == 40u) r = subgroupBallot(true).y + subgroupBroadcastFirst(id) +\n"
               "    (subgroupElect() ? 1000u : 0u) + (subgroupAny(id > 9u) && !subgroupAll(id > 9u) ? 5000u : 0u);\n"
               "data[id] = r;"));
    ASSERT_GT(built.ours.recorded.size(), 40U) << built.ours.message;
    EXPECT_EQ(built.ours.recorded[0], 33U);
    EXPECT_EQ(built.ours.recorded[9], 496U + 20000U);
    EXPECT_EQ(built.ours.recorded[2], 256U + 2U + 1000U + 5000U);
    EXPECT_EQ(built.ours.recorded[40], 256U + 2U + 5000U);
}

TEST(Ir3, StressModesBite) {
    std::string body = "uint sum = 0u;\n";
    for (unsigned i = 0; i < 12; ++i) {
        body.insert(0, fmt::format("uint v{} = data[(id + {}u) & 63u] + x * {}u;\n", i, i, 2 * i + 3));
        append_format(body, "sum = sum * 3u + (v{} ^ v{});\n", i, 11 - i);
    }
    const std::string text = kernel("", body + "data[64u + id] = sum;");
    const Built plain(text);
    const Built spilled(text, {.spill_all = true});
    const Built slow(text, {.fallback_scheduler = true, .skip_optimistic_ra = true, .min_threads = true});
    EXPECT_EQ(plain.statistics().spills, 0U);
    EXPECT_GT(spilled.statistics().spills, 0U);
    EXPECT_EQ(slow.statistics().schedule_mode, ScheduleMode::Fallback);
    EXPECT_LT(slow.statistics().occupancy, plain.statistics().occupancy);
    for (const Built* built : {&plain, &spilled, &slow})
        EXPECT_TRUE(built->matches_interpreter());
}

TEST(Ir3, BinningVariantComputesThePosition) {
    const Built built("[require]\nGLSL >= 1.50\n[vertex shader]\n#version 150\nin vec4 p; uniform mat4 m; out vec4 v;\n"
                      "void main() { gl_Position = m * p; v = sin(p); }\n"
                      "[fragment shader]\n#version 150\nin vec4 v; out vec4 c; void main() { c = v; }\n");
    const CompiledShader* binning = built.pipeline.shader(Stage::Vertex, true);
    ASSERT_NE(binning, nullptr);
    EXPECT_LT(binning->statistics.instructions, built.pipeline.shader(Stage::Vertex)->statistics.instructions);
    EXPECT_EQ(binning->source_lines.size(), binning->code.size() / 8);

    // In place of the whole vertex shader, it must cover the same pixels.
    shader_test::File coverage = built.file;
    coverage.shaders[unsigned(Stage::Fragment)][0].text = "#version 150\nout vec4 c; void main() { c = vec4(1); }\n";
    const std::vector<Module> modules = shader_test::compile_modules(coverage);
    EXPECT_TRUE(driver::draws_like_interpreter("binning", modules, [&](const CompiledPipeline&) {
        CompiledPipeline pipeline = compile(find_backend("a630"), modules, {}, {});
        pipeline.shaders[0] = *binning;
        pipeline.shaders[0].binning = false;
        return pipeline;
    }));
}

TEST(Ir3, GeometryIsChainedThroughLocalMemory) {
    const Built built("[require]\nGLSL >= 1.50\nSIZE 8 8\n[vertex shader]\n#version 150\nin vec4 piglit_vertex;\n"
                      "void main() { gl_Position = piglit_vertex; }\n"
                      "[geometry shader]\n#version 150\nlayout(triangles) in; layout(triangle_strip, max_vertices = "
                      "99) out; out vec4 v;\n"
                      "void main() { for (int i = 0; i < 90; ++i) { gl_Position = gl_in[i % 3].gl_Position;\n"
                      "v = vec4(i / 3) / 32.0; EmitVertex(); if (i % 3 == 2) EndPrimitive(); } }\n"
                      "[fragment shader]\n#version 150\nin vec4 v; out vec4 c; void main() { c = v; }\n"
                      "[test]\ndraw rect -1 -1 2 2\n" +
                      pixel_probes());
    const std::string vertex =
        adreno::disassemble(adreno::decode_program(built.pipeline.shaders[0].code, adreno::a630_core));
    for (const char* name : {"stlw", "chmask", "chsh"})
        EXPECT_NE(vertex.find(name), std::string::npos) << name;
    EXPECT_TRUE(built.matches_interpreter());
}

} // namespace
} // namespace tepui::ir3
