#include <gtest/gtest.h>

#include <filesystem>

#include "amd/compiler/machine_code.h"
#include "amd/isa/rdna_build.h"
#include "api/compile.h"
#include "compiler/glsl/glsl.h"
#include "tools/shader_test/run.h"

namespace tepui::rdna {
namespace {

TEST(RdnaCompiler, CasesPassInBothWaveSizesUnderEachStressMode) {
    const Stress modes[] = {
        {}, {.fallback_scheduler = true}, {.skip_optimistic_ra = true, .tight_registers = true}, {.spill_all = true}};
    unsigned runs = 0;
    for (const auto& entry : std::filesystem::directory_iterator(TEPUI_SOURCE_DIR "/src/amd/compiler/tests/cases")) {
        for (const uint32_t wave_size : {32, 64}) {
            for (const Stress& stress : modes) {
                const shader_test::RunResult result =
                    shader_test::run(entry.path().string(),
                                     {"gfx1030", {.stress = stress, .validate = true, .wave_size = wave_size}, true});
                EXPECT_EQ(result.outcome, shader_test::Outcome::Pass)
                    << entry.path() << " wave" << wave_size << ": " << result.message;
                ++runs;
            }
        }
    }
    EXPECT_GE(runs, 96U);
}

TEST(RdnaCompiler, CasesPassOnRdna3) {
    const std::pair<uint32_t, Stress> settings[] = {{32, {}}, {64, {}}, {64, {.spill_all = true}}};
    unsigned passes = 0;
    for (const auto& entry : std::filesystem::directory_iterator(TEPUI_SOURCE_DIR "/src/amd/compiler/tests/cases")) {
        for (const auto& [wave_size, stress] : settings) {
            const shader_test::RunResult result = shader_test::run(
                entry.path().string(), {"gfx1100", {.stress = stress, .validate = true, .wave_size = wave_size}, true});
            if (entry.path().stem() == "lookup-extras")
                EXPECT_NE(result.message.find("gathers with a level"), std::string::npos) << result.message;
            else
                EXPECT_EQ(result.outcome, shader_test::Outcome::Pass)
                    << entry.path() << " wave" << wave_size << ": " << result.message;
            passes += result.outcome == shader_test::Outcome::Pass ? 1 : 0;
        }
    }
    EXPECT_GE(passes, 51U);
}

CompiledShader compile_kernel(const std::string& body, const Stress& stress = {}, const std::string& globals = "") {
    const std::string text = "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                             "layout(local_size_x = 64) in;\n"
                             "layout(binding = 0) buffer B { uint u[64]; vec4 f[]; };\n"
                             "layout(push_constant) uniform P { uint n; };\n" +
                             globals + "void main() { uint i = gl_LocalInvocationIndex;\n" + body + "\n}\n";
    const Module module{glsl::compile(Stage::Compute, {"kernel.comp", text}).spirv};
    return compile(find_backend("gfx1030"), {&module, 1}, {}, {.stress = stress, .validate = true, .listing = true})
        .shaders.at(0);
}

TEST(RdnaCompiler, UsesTheHardwaresOwnForms) {
    const std::pair<const char*, const char*> cases[] = {
        {"u[i] = n * n + 3u;", "s_mul_i32"},
        {"for (uint k = 0u; k < n; ++k) u[i] *= k;", "s_cbranch_scc"},
        {"while (u[i] > i) u[i] /= 2u;", "v_cmpx_"},
        {"f[i].x = clamp(f[i].y * -abs(f[i].z), 0.0, 1.0);", "| clamp"},
        {"f[i].x = sqrt(f[i].y) * 2.0;", "mul:2"},
        {"f[i].x = float(u[i] >> 8 & 255u);", "src0_sel:BYTE_1"},
        {"u[i] = packHalf2x16(unpackHalf2x16(u[i]) * unpackHalf2x16(n));", "v_pk_mul_f16"},
        {"f[i].x *= unpackHalf2x16(u[i]).y;", "v_fma_mix_f32"},
        {"u[i] = packFloat2x16(sqrt(unpackFloat2x16(u[i])));", "v_sqrt_f16"},
        {"if (unpackFloat2x16(u[i]).x < 0.5hf) u[i] = 0u;", "v_cmp_gt_f16"},
        {"u[i] = pack32(unpack16(u[i]) * unpack16(n) + unpack16(i));", "v_pk_mad_u16"},
        {"u[i] = uint(max(int16_t(u[i]), int16_t(n)));", "v_max_i16"},
        {"u[i] = u[i] ^ i ^ n;", "v_xor3_b32"},
        {"u[i] = n / (n + 3u);", "s_mul_hi_u32"},
        {"u[i] *= 12u;", "v_lshl_add_u32"},
        {"u[i] = i * uint(-6);", "v_mul_i32_i24"},
        {"u[i] = u[i] * n * gl_WorkGroupID.x;", "s_mul_i32"},
        {"f[i] = f[i + 64u] + f[i + 128u];", "s_clause"},
    };
    for (const auto& [body, expected] : cases) {
        const std::string listing = compile_kernel(body).listing;
        EXPECT_NE(listing.find(expected), std::string::npos) << body << "\n" << listing;
    }
}

TEST(RdnaCompiler, SharedMemoryThatNothingReadsCostsNoWave) {
    const auto occupancy = [](const char* result) {
        const std::string body = std::string("tile[u[i]] = i; barrier(); u[i] = ") + result + ";";
        return compile_kernel(body, {}, "shared uint tile[8192];").statistics.occupancy;
    };
    EXPECT_EQ(occupancy("n"), 32U);
    EXPECT_LT(occupancy("tile[n]"), 8U);
}

TEST(RdnaCompiler, WavesAreGivenUpOnlyWhereLoadsThenOverlap) {
    const auto occupancy = [](const char* index) {
        std::string body = "vec4 sum = f[i], a = f[i + 100u], b = f[i + 200u], c = f[i + 300u];";
        for (unsigned tap = 1; tap < 48; ++tap)
            body += "sum = (sum * a + b) * c + f[" + std::string(index) + " + " + std::to_string(tap) + "u];";
        return compile_kernel(body + "f[i] = sum;").statistics.occupancy;
    };
    EXPECT_LT(occupancy("i"), 32U);
    EXPECT_EQ(occupancy("uint(sum.x)"), 32U);
}

TEST(RdnaCompiler, ManyEarlyExitsNeedNoSpill) {
    std::string body = "uint x = u[i]; for (uint k = 0u; k < n; ++k) {";
    for (unsigned exit = 0; exit < 965; ++exit)
        body += "x = x * 5u + k; if (x % 1024u == " + std::to_string(exit) + "u) continue;";
    const Statistics statistics = compile_kernel(body + "} u[i] = x;").statistics;
    EXPECT_EQ(statistics.spills, 0U);
    EXPECT_EQ(statistics.occupancy, 32U);
}

TEST(RdnaCompiler, StressModesBite) {
    const char* body =
        "vec4 a = f[i], b = f[i + 1u]; for (uint k = 0u; k < n; ++k) { a = a.yzwx * b + f[k]; b += a; } f[i] = a * b;";
    const CompiledShader plain = compile_kernel(body), spilled = compile_kernel(body, {.spill_all = true});
    EXPECT_EQ(plain.statistics.spills, 0U);
    EXPECT_EQ(plain.statistics.occupancy, 32U);
    EXPECT_NE(spilled.listing.find("v_writelane_b32"), std::string::npos);
    EXPECT_NE(spilled.listing.find("scratch_store_dword"), std::string::npos);
    EXPECT_LT(compile_kernel(body, {.min_threads = true}).statistics.occupancy, 32U);
    EXPECT_EQ(compile_kernel(body, {.fallback_scheduler = true}).statistics.schedule_mode, ScheduleMode::Fallback);
    EXPECT_EQ(plain.source_lines.size(), plain.statistics.instructions);
}

TEST(RdnaCompiler, LongBranchesGoByWayOfOthers) {
    MachineCode code;
    const Label end = code.new_label();
    code.add(build::s_cbranch_scc0(), 0).label = end;
    for (unsigned i = 0; i < 100000; ++i)
        code.add(build::v_mov_b32(vgpr(0), zero), 0);
    code.place_label(end);
    code.add(build::s_endpgm(), 0);
    resolve_branches(code);
    size_t at = 0;
    while (info(code.lines.at(at).instr.op).unit == Unit::Branch)
        at += 1 + int16_t(code.lines[at].instr.imm);
    EXPECT_EQ(code.lines[at].instr.op, Op::s_endpgm);
}

} // namespace
} // namespace tepui::rdna
