#include <algorithm>

#include <nlohmann/json.hpp>

#include "tools/explain/gates.h"
#include "tools/explain/tests/explaining.h"

namespace tepui::tools {
namespace {

constexpr const char* accumulators = R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(push_constant) uniform Push { uint turns; };
void main() {
    uint at = gl_GlobalInvocationID.x;
    vec4 sum[COUNT];
    for (int i = 0; i < COUNT; ++i) sum[i] = vec4(0.0);
    for (uint k = 0; k < turns; ++k) {
        vec4 factor = data[at + k];
        for (int i = 0; i < COUNT; ++i) sum[i] = sum[i] * factor + float(i + 1);
    }
    for (int i = 0; i < COUNT; ++i) data[at * COUNT + i] = sum[i];
})";

constexpr const char* dependent_lookups = R"(#version 450
layout(binding = 0) uniform sampler2D map;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec4 first = texture(map, uv);
    vec4 aside = texture(map, uv.yx);
    vec4 second = texture(map, first.xy);
    vec4 third = texture(map, second.zw);
    vec4 fourth = texture(map, third.xy);
    colour = aside + texture(map, fourth.yx); // </script><b>
})";

class Explain : public Explaining {
protected:
    Findings with_accumulators(const char* target, unsigned count) const {
        return explain(target, load("sums.comp", accumulators, count));
    }
};

TEST_F(Explain, NamesTheArrayAndItsLoop) {
    for (const char* target : native_targets) {
        const Findings findings = with_accumulators(target, 14);
        const VariableGroup& cause = findings.variables.at(0);
        EXPECT_EQ(findings.limited_by, "registers") << target;
        EXPECT_EQ(cause.title(), "sum") << target;
        EXPECT_EQ(cause.registers, 56) << target;
        EXPECT_EQ(findings.role_text(cause), "carried round the loop at line 9") << target;
        EXPECT_TRUE(findings.missing.empty()) << target;
    }
}

TEST_F(Explain, TheVariablesAddUpToThePeak) {
    for (const char* target : native_targets) {
        const Findings findings = with_accumulators(target, 14);
        double sum = 0;
        for (const VariableGroup& group : findings.variables)
            sum += group.registers;
        EXPECT_NEAR(sum, findings.facts().pressure.peak().registers, 0.5) << target;
    }
}

TEST_F(Explain, PressureDoesNotDipAtALoopsHead) {
    const std::vector<PressurePoint> profile = with_accumulators("v3d42", 10).facts().pressure.profile;
    const auto is_high = [](const PressurePoint& point) { return point.registers >= 40; };
    EXPECT_TRUE(std::all_of(std::find_if(profile.begin(), profile.end(), is_high),
                            std::find_if(profile.rbegin(), profile.rend(), is_high).base(), is_high));
}

TEST_F(Explain, TheFiguresAgree) {
    for (const char* target : native_targets) {
        const auto json = nlohmann::json::parse(explain_json(report_of(with_accumulators(target, 18))))["shaders"][0];
        const auto sum_of = [](const nlohmann::json& rows, const char* key) {
            uint64_t sum = 0;
            for (const nlohmann::json& row : rows)
                sum += row[key].get<uint64_t>();
            return sum;
        };
        EXPECT_EQ(json["peak"]["registers"].get<int>() + json["peak"]["spare"].get<int>(),
                  json["occupancy_limit"]["registers_needed"])
            << target;
        EXPECT_EQ(json["cost"]["total"], json["cycles"]["total"]) << target;
        EXPECT_EQ(sum_of(json["code"], "cost"), json["cycles"]["total"]) << target;
        EXPECT_EQ(sum_of(json["cycles"]["units"], "issuing") + sum_of(json["cycles"]["units"], "waiting"),
                  json["cycles"]["overlapped"])
            << target;
    }
}

TEST_F(Explain, OneThreadIsBlamedOnItsOwnCause) {
    const auto verdict = [&](const std::string& body) {
        return explain(
                   "v3d33",
                   load("a.frag",
                        "#version 450\nlayout(binding = 0) uniform sampler2D map;\nlayout(location = 0) in vec4 at;\n"
                        "layout(location = 0) out vec4 colour;\nvoid main() { colour = at; " +
                            body + " }"))
            .verdict.at(0);
    };
    EXPECT_TRUE(contains(verdict("").text, "limited by having no lookup"));
    EXPECT_EQ(verdict("").severity, Remark::Severity::Note);
    EXPECT_TRUE(contains(verdict("while (colour.x < 1.0) colour += textureLod(map, colour.xy, 0.0);").text,
                         "a last lookup in control flow"));
}

TEST_F(Explain, AShaderAtFullOccupancyGetsNoAdviceOnRegisters) {
    for (const char* target : native_targets) {
        const Findings findings = with_accumulators(target, 1);
        EXPECT_EQ(findings.limited_by, "nothing") << target;
        EXPECT_EQ(findings.verdict.size(), 1U) << target;
        for (const Remark& remark : findings.advice)
            EXPECT_FALSE(contains(remark.text, "cut")) << remark.text;
    }
}

TEST_F(Explain, TheCompilersOwnTradeIsNotBlamedOnTheShader) {
    const Findings findings = explain("a630", load("layers.frag", R"(#version 450
layout(binding = 0) uniform sampler2DArray materials;
layout(location = 0) in vec3 at;
layout(location = 0) out vec4 colour;
void main() {
    colour = vec4(0.0);
    for (int i = 0; i < 16; ++i) colour += texture(materials, vec3(at.xy, i)) * abs(at.z - i);
})"));
    EXPECT_EQ(findings.limited_by, "room kept for lookups");
    EXPECT_TRUE(findings.advice.empty());
}

TEST_F(Explain, AskingChangesNoByte) {
    const PipelineSource source = load("sums.comp", accumulators, 18);
    for (const char* target : {"v3d42", "v3d71", "a630", "gfx1030", "softpipe"})
        EXPECT_EQ(explain(target, source).shader.code,
                  compile(find_backend(target), source.modules, {}, {}).shaders.at(0).code)
            << target;
}

TEST_F(Explain, SpillsAreCountedByVariable) {
    const Findings findings = with_accumulators("v3d42", 18);
    const std::vector<SpilledVariable>& rows = findings.facts().spills;
    ASSERT_FALSE(rows.empty());
    EXPECT_EQ(rows.front().name, "sum");
    uint32_t stores = 0, reloads = 0;
    for (const SpilledVariable& row : rows) {
        stores += row.stores;
        reloads += row.reloads;
    }
    EXPECT_EQ(stores, findings.shader.statistics.spills);
    EXPECT_EQ(reloads, findings.shader.statistics.fills);
}

TEST_F(Explain, SpillCodeIsMarked) {
    const PipelineSource source = load("sums.comp", accumulators, 6);
    for (const char* target : native_targets) {
        const Findings findings = explain_pipeline(find_backend(target), source, {.stress = {.spill_all = true}}).at(0);
        for (const SpillRole role : {SpillRole::None, SpillRole::Store, SpillRole::Reload})
            EXPECT_NE(std::ranges::count(findings.facts().code, role, &MachineInstruction::spill), 0) << target;
        for (const MachineInstruction& instruction : findings.facts().code)
            EXPECT_EQ(instruction.line.file(), 0U) << target;
    }
}

TEST_F(Explain, InstructionsKeepTheirOwnLines) {
    const PipelineSource source = load("lines.comp", R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float data[]; };
void main() {
    float x = data[gl_GlobalInvocationID.x];
    x = exp2(x);
    x = inversesqrt(x + 1.0);
    data[gl_GlobalInvocationID.x] = x;
})");
    for (const char* target : {"v3d42", "v3d71", "a630", "gfx1030", "softpipe"}) {
        std::vector<uint32_t> lines;
        const Findings findings = explain(target, source);
        for (const MachineInstruction& instruction : findings.facts().code)
            for (const char* name : {"exp ", "exp2 ", "exp_f32", "ex2 ", "rsq"})
                if (contains(to_lower(instruction.text), name))
                    lines.push_back(instruction.line.line());
        EXPECT_EQ(lines, (std::vector<uint32_t>{6, 7})) << target;
    }
}

TEST_F(Explain, LookupsInFlightTogetherAreWaitedForOnce) {
    const auto wait = [&](const char* second_index) {
        const Findings findings = explain("v3d42", load("two.comp", fmt::format(R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data {{ uint data[]; }};
void main() {{ uint i = gl_GlobalInvocationID.x, a = data[i]; data[i] = a + data[{}]; }})",
                                                                                second_index)));
        uint64_t cycles = 0;
        for (const UnitCycles& unit : findings.flow.whole.units)
            cycles += unit.wait_alone;
        return double(cycles);
    };
    EXPECT_NEAR(wait("a") - wait("i * 8u"), 100, 15);
}

TEST_F(Explain, TheChainOfLookupsLeavesOutIndependentOnes) {
    for (const char* target : {"i915", "r300"}) {
        const Findings findings = explain(target, load("chain.frag", dependent_lookups));
        std::vector<uint32_t> lines;
        for (const uint32_t index : findings.facts().lookup_chain)
            lines.push_back(findings.facts().code[index].line.line());
        EXPECT_EQ(lines, (std::vector<uint32_t>{6, 8, 9, 10, 11})) << target;
        EXPECT_EQ(findings.verdict.at(0).severity, Remark::Severity::Error);
        EXPECT_EQ(findings.advice.at(0).line.line(), 11U);
    }
}

TEST_F(Explain, DiagnosticsPointAtTheVariable) {
    const std::string text = explain_diagnostics(report_of(with_accumulators("v3d42", 10)));
    EXPECT_TRUE(contains(text, "sums.comp:9:5: note: The cause is sum")) << text;
    for (const std::string_view line : split_words(text, "\n"))
        EXPECT_TRUE(line.starts_with(folder.path("sums.comp:"))) << line;
}

TEST_F(Explain, SavedWithAnotherEditorItReadsTheSame) {
    std::string saved = "\xef\xbb\xbf";
    for (const char c : std::string_view(accumulators))
        saved += c == '\n' ? std::string("\r\n") : std::string(1, c);
    EXPECT_EQ(explain_html(report_of(explain("a630", load("sums.comp", saved, 14)))),
              explain_html(report_of(with_accumulators("a630", 14))));
}

TEST_F(Explain, AnIncludedFileIsNamed) {
    folder.write("wave.glsl", "float wave(float x) {\n    return sin(x);\n}\n");
    const auto json = nlohmann::json::parse(explain_json(report_of(explain("gfx1030", load("main.comp", R"(#version 450
#extension GL_GOOGLE_include_directive : require
#include "wave.glsl"
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_GlobalInvocationID.x] = wave(data[gl_GlobalInvocationID.x]); })")))));
    const nlohmann::json& code = json["shaders"][0]["code"];
    const auto sine =
        std::find_if(code.begin(), code.end(), [](const nlohmann::json& row) { return contains(row["text"], "sin"); });
    ASSERT_NE(sine, code.end());
    EXPECT_EQ((*sine)["file"], folder.path("wave.glsl"));
    EXPECT_EQ((*sine)["line"], 2);
}

TEST_F(Explain, SourceTextStaysText) {
    EXPECT_FALSE(contains(explain_html(report_of(explain("a630", load("<b>.frag", dependent_lookups)))), "<b>"));
    std::string loud = dependent_lookups;
    loud.replace(loud.find("</script>"), 1, "\x1b[2J");
    const std::string text = explain_text(report_of(explain("i915", load("loud.frag", loud))));
    EXPECT_TRUE(contains(text, "[2J"));
    EXPECT_FALSE(contains(text, "\x1b"));
}

TEST_F(Explain, GatesFailOnlyWhatBreaksThem) {
    const Backend& backend = find_backend("v3d42");
    const auto failures = [&](const Gates& gates, unsigned count) {
        const PipelineSource source = load("sums.comp", accumulators, count);
        return gates.check(backend, source, {}, compile(backend, source.modules, {}, {}));
    };
    const Gates both{.min_occupancy = 4, .no_spills = true};
    EXPECT_TRUE(failures(both, 2).empty());
    EXPECT_TRUE(failures({.min_occupancy = 2, .no_spills = true}, 10).empty());
    EXPECT_TRUE(failures({}, 18).empty());
    const std::vector<Error> low = failures(both, 10);
    ASSERT_EQ(low.size(), 1U);
    EXPECT_TRUE(contains(low[0].what(), "--min-occupancy 4"));
    EXPECT_NE(low[0].place().column, 0U);
    EXPECT_EQ(failures(both, 18).size(), 2U);
}

} // namespace
} // namespace tepui::tools
