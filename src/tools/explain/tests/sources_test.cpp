// Whether the report points at the right line of the source, and at the right call.
#include <set>

#include "tools/explain/tests/explaining.h"

namespace tepui::tools {
namespace {

using Sources = Explaining;

constexpr const char* head = R"(#version 450
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
)";

// The source text of the lines of the instructions that contain one of these words.
std::set<std::string> texts_of(const Findings& findings, std::initializer_list<const char*> words) {
    std::set<std::string> texts;
    for (const MachineInstruction& instruction : findings.facts().code)
        for (const char* word : words)
            if (contains(instruction.text, word))
                texts.emplace(trim(findings.sources->text(instruction.line)));
    return texts;
}

TEST_F(Sources, CostGoesToTheCallThatAsksForIt) {
    const PipelineSource source =
        load("calls.frag", std::string(head) + R"(float hash(float x) { return fract(sin(x) * 437.5); }
float noise(float x) { return mix(hash(floor(x)), hash(floor(x) + 1.0), fract(x)); }
void main() {
    float sum = noise(at.x);
    for (int i = 0; i < 300; ++i)
        sum += noise(sum);
    colour = vec4(sum);
})");
    for (const char* target : {"v3d42", "a630", "gfx1030", "softpipe"}) {
        const Findings findings = explain(target, source);
        const std::vector<CallCharge>& calls = findings.charges.calls;
        ASSERT_EQ(calls.size(), 4U) << target;
        EXPECT_EQ(calls[0].function + findings.sources->label(calls[0].lines) + calls[1].function,
                  "noise()line 9hash()");
        EXPECT_GT(calls[0].cycles, findings.flow.whole.cycles / 3) << target;
        EXPECT_LT(calls[2].cycles, findings.flow.whole.cycles / 20) << target;
        uint64_t sum = 0;
        for (const LineCharge& line : findings.charges.lines)
            sum += line.cycles;
        EXPECT_EQ(sum, findings.flow.whole.cycles) << target;
    }
}

TEST_F(Sources, PressureGoesToTheCallerOfASmallFunction) {
    const PipelineSource source = load("taps.frag", std::string(head) + R"(layout(binding = 0) uniform sampler2D map;
vec4 tap(float shift) { vec4 texel = texture(map, at.xy + shift); return texel; }
vec4 median() {
    vec4 taps[12];
    for (int i = 0; i < 12; ++i)
        taps[i] = tap(i);
    vec4 guess = at;
    while (guess.w < 9.0) guess += textureLod(map, guess.xy, 0.0).x + 1.0;
    for (int i = 0; i < 12; ++i) guess = guess * taps[i] + 1.0;
    return guess;
}
void main() { colour = median(); })");
    for (const char* target : native_targets)
        EXPECT_TRUE(explain(target, source)
                        .verdict.at(1)
                        .text.starts_with("The cause is results of tap(), called at line 9, unused but kept through "
                                          "the loop at line 11, with 48 "))
            << explain_text(report_of(explain(target, source)));
}

TEST_F(Sources, AnErrorInACalleeHasItsOwnLine) {
    const std::string text = std::string(head) +
                             "layout(binding = 0) uniform sampler2D map;\n"
                             "vec4 far() { return textureOffset(map, at.xy, ivec2(0)) * float(int(at.x) >> 3); }\n"
                             "void main() { colour = far(); }";
    const PipelineSource source = load("far.frag", text);
    const std::string plain = folder.error_of([&] { compile(find_backend("i915"), source.modules, {}, {}); });
    EXPECT_TRUE(plain.starts_with("far.frag:5")) << plain;
    EXPECT_EQ(folder.error_of([&] { explain("i915", source); }), plain);
}

TEST_F(Sources, LineDirectivesAreUndone) {
    for (const std::string directive : {"#line 1", "#line 40", " # line 7 2", "#line 1 \"piece.glsl\""}) {
        const Findings findings = explain(
            "gfx1030", load("pieces.frag", fmt::format(R"({0}#extension GL_GOOGLE_cpp_style_line_directive : enable
{1}
float wave(float x) {{
    return sin(x);
}}
{1}
void main() {{
    colour = vec4(exp2(wave(at.x)));
}})",
                                                       head, directive)));
        EXPECT_EQ(texts_of(findings, {"v_sin"}), std::set<std::string>{"return sin(x);"}) << directive;
        EXPECT_EQ(texts_of(findings, {"v_exp"}), std::set<std::string>{"colour = vec4(exp2(wave(at.x)));"})
            << directive;
        EXPECT_EQ(findings.sources->label(findings.charges.calls.at(0).lines), "line 11") << directive;
        EXPECT_TRUE(findings.missing.empty()) << directive;
    }
}

TEST_F(Sources, EachOutputIsStoredAtItsOwnLine) {
    const PipelineSource source = load("two.frag", std::string(head) + R"(layout(location = 1) out vec4 glow;
void main() {
    vec4 shared_part = sqrt(at);
    colour = shared_part;
    glow = shared_part * 3.0;
    for (int i = 0; i < 2; ++i) {}
})");
    const std::set<std::string> stores{"colour = shared_part;", "glow = shared_part * 3.0;"};
    EXPECT_EQ(texts_of(explain("gfx1030", source), {"exp mrt"}), stores);
    const std::set<std::string> on_v3d = texts_of(explain("v3d42", source), {"tlb"});
    EXPECT_TRUE(std::ranges::includes(on_v3d, stores));
}

TEST_F(Sources, AVariableIsDefinedWhereItIsAssigned) {
    const PipelineSource source = load("terrain.frag", read_text_file(TEPUI_SOURCE_DIR "/examples/terrain.frag"));
    for (const char* target : {"v3d42", "a630", "gfx1030", "softpipe"}) {
        const Findings findings = explain(target, source);
        for (const VariableGroup& group : findings.variables) {
            for (const SourceLine line : group.defined_at) {
                const std::string text(findings.sources->text(line));
                EXPECT_TRUE(group.first_name() != "at" || contains(text, " at = ") || contains(text, " at += "))
                    << target << text;
            }
        }
        const auto is_ray = [](const VariableGroup& group) { return group.title() == "the input ray"; };
        EXPECT_TRUE(target != std::string("v3d42") || std::ranges::any_of(findings.variables, is_ray));
        // It is in the loop that most is live, so nothing may fall to zero there.
        for (const PressurePoint& point : findings.facts().pressure.profile)
            EXPECT_TRUE(point.line.line() != 16 || point.registers != 0) << target;
    }
}

TEST_F(Sources, EveryStageOfATessellatedPipelineIsExplained) {
    folder.write("p.vert", "#version 450\nlayout(location = 0) in vec4 p;\nvoid main() { gl_Position = sqrt(p); }");
    folder.write("p.tesc", R"(#version 450
layout(vertices = 3) out;
float level(vec4 p) { for (int i = 0; i < 390; ++i) p = sin(p.yzwx); return p.x; }
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = gl_TessLevelInner[0] = level(gl_in[gl_InvocationID].gl_Position);
})");
    folder.write("p.tese", R"(#version 450
layout(triangles) in;
vec4 wave(vec4 p) { for (int i = 0; i < 360; ++i) p = cos(p.yzwx); return p; }
void main() { gl_Position = wave(gl_in[0].gl_Position * gl_TessCoord.x + gl_in[1].gl_Position); })");
    const PipelineSource source = load_pipelines({folder.path()}, {}, [](const Error& error) { throw error; }).at(0);
    for (const char* target : {"a630", "gfx1030"}) {
        std::set<std::string> found;
        for (const Findings& findings : explain_pipeline(find_backend(target), source, {}))
            for (const CodeLoop& loop : findings.flow.loops)
                found.insert(fmt::format("{} {} {}", findings.charges.calls.at(0).function,
                                         findings.sources->label(loop.line), loop.source.trips.turns));
        EXPECT_EQ(found, (std::set<std::string>{"level() p.tesc:3 390", "wave() p.tese:3 360"})) << target;
    }
}

} // namespace
} // namespace tepui::tools
