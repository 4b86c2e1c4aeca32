// The TGSI targets' limits, from GLSL: the largest shader that fits draws the right picture, and the next is refused.
#include <gtest/gtest.h>

#include "tools/shader_test/run.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

// `text` for each number below `count`, which stands for each # in it.
std::string for_each_number(const std::string& text, unsigned count) {
    std::string all;
    for (unsigned i = 0; i < count; ++i)
        for (const char c : text)
            all += c == '#' ? std::to_string(i) : std::string(1, c);
    return all;
}

// A case in which one stage computes `float x`, which must come out as `expected`.
struct Computation {
    std::string declarations;
    std::string code;
    std::string commands;
    float expected = 0;
    std::string vertex_declarations; // for a fragment computation
    std::string vertex_code;
    const char* version = "1.20";
};

std::string edge_case_text(const Computation& c, Stage stage) {
    const std::string start = fmt::format("[require]\nGLSL >= {}\nSIZE 2 2\n[vertex shader]\n", c.version);
    const std::string body = c.declarations + "\nvoid main() { float x = 0.0;\n" + c.code + "\n";
    const std::string stages =
        stage == Stage::Vertex ? "varying float result;\n" + body +
                                     "result = x; gl_Position = gl_Vertex; }\n[fragment shader]\n"
                                     "varying float result; void main() { gl_FragColor = vec4(result); }\n"
                               : c.vertex_declarations + "\nvoid main() { gl_Position = gl_Vertex;\n" + c.vertex_code +
                                     " }\n[fragment shader]\n" + body + "gl_FragColor = vec4(x); }\n";
    return start + stages + "[test]\n" + c.commands +
           fmt::format("draw rect -1 -1 2 2\nprobe all rgba {:g} {:g} {:g} {:g}\n", c.expected, c.expected, c.expected,
                       c.expected);
}

void expect_edge(const char* targets, Stage stage, unsigned most, const char* refusal,
                 const std::function<Computation(unsigned)>& make) {
    for (const std::string_view target : split_words(targets)) {
        const auto run = [&](unsigned n) {
            return shader_test::run(shader_test::parse("case", edge_case_text(make(n), stage)),
                                    {std::string(target), {.validate = true}});
        };
        const shader_test::RunResult fitting = run(most), past = run(most + 1);
        EXPECT_EQ(fitting.outcome, shader_test::Outcome::Pass) << target << ": " << fitting.message;
        EXPECT_NE(past.message.find(refusal), std::string::npos) << target << ", " << refusal << ": " << past.message;
    }
}

// Each varying is u, times its number plus one, over a quad.
Computation sum_of_varyings(unsigned n) {
    const std::string varyings = for_each_number("varying vec4 v#;", n);
    return {varyings,
            for_each_number("x += dot(v#, vec4(0.001));", n),
            "uniform vec4 u 1 2 3 4\n",
            0.005F * float(n * (n + 1)),
            "uniform vec4 u;" + varyings,
            for_each_number("v# = u * (#.0 + 1.0);", n)};
}

TEST(TgsiEdges, Varyings) {
    expect_edge("i915 r300", Stage::Fragment, 8, "needs 9 generic inputs", sum_of_varyings);
    expect_edge("r500", Stage::Fragment, 10, "needs 11 outputs", sum_of_varyings);
}

TEST(TgsiEdges, TwoColoursComeOnTopOfEightVaryings) {
    expect_edge("i915 r300 r500", Stage::Fragment, 8, "needs 11 ", [](unsigned n) {
        Computation c = sum_of_varyings(n);
        c.vertex_code += "gl_FrontColor = u * 0.125; gl_FrontSecondaryColor = u * 0.03125;";
        c.code += "x += dot(gl_Color, vec4(0.1)) + dot(gl_SecondaryColor.rgb, vec3(1));";
        c.expected += 0.125F + 0.1875F;
        return c;
    });
}

TEST(TgsiEdges, Attributes) {
    expect_edge("r300 r500", Stage::Vertex, 15, "needs 17 inputs", [](unsigned n) {
        // An attribute without an array is (0, 0, 0, 1).
        return Computation{for_each_number("attribute vec4 a#;", n), for_each_number("x += a#.w / 32.0;", n), "",
                           float(n) / 32};
    });
}

TEST(TgsiEdges, Samplers) {
    const auto make = [](unsigned n) {
        return Computation{for_each_number("uniform sampler2D t#;", n),
                           for_each_number("x += texture2D(t#, vec2(0.25)).r / 32.0;", n),
                           for_each_number("texture rgbw # (2, 2)\nuniform int t# #\n", n), float(n) / 32};
    };
    expect_edge("i915", Stage::Fragment, 8, "needs 9 samplers", make);
    expect_edge("r300 r500", Stage::Fragment, 16, "needs 17 samplers", make);
}

TEST(TgsiEdges, DependentLookups) {
    // Red leads to green, and green to blue, which leads to red.
    expect_edge("i915 r300", Stage::Fragment, 4, "needs 5 texture indirections", [](unsigned n) {
        return Computation{"uniform sampler2D t; varying vec2 at;",
                           "vec4 c = vec4(at, 0, 0);" + for_each_number("c = texture2D(t, c.xy);", n) + "x = c.r;",
                           "texture rgbw 0 (2, 2)\nuniform vec2 u 0.25 0.25\n",
                           1,
                           "uniform vec2 u; varying vec2 at;",
                           "at = u;"};
    });
}

TEST(TgsiEdges, Instructions) {
    // Each step is one instruction, and depends on the one before.
    const auto make = [](unsigned n) {
        return Computation{"uniform vec2 u;", "x = u.x;" + for_each_number("x = x * u.y + u.x;", n),
                           "uniform vec2 u 0.25 0.5\n", 0.5F};
    };
    expect_edge("i915 r300", Stage::Fragment, 64, "needs 65 ALU instructions", make);
    expect_edge("r500", Stage::Fragment, 512, "needs 513 instructions", make);
    expect_edge("r300", Stage::Vertex, 255, "needs 257 instructions", make);
    expect_edge("r500", Stage::Vertex, 1023, "needs 1025 instructions", make);
}

TEST(TgsiEdges, Constants) {
    const auto sum = [](unsigned n) {
        return Computation{fmt::format("uniform vec4 u[{}];", n), for_each_number("x += u[#].x;", n),
                           fmt::format("uniform vec4 u[{}] 0.75 0 0 0\n", n - 1), 0.75F};
    };
    expect_edge("i915 r300", Stage::Fragment, 32, "needs 33 constants", sum);
    expect_edge("r500", Stage::Fragment, 256, "needs 257 constants", sum);
    const auto indexed = [](unsigned n) {
        return Computation{fmt::format("uniform vec4 u[{}]; uniform int i;", n), "x = u[i].x;",
                           fmt::format("uniform vec4 u[{}] 0.75 0 0 0\nuniform int i {}\n", n - 1, n - 1), 0.75F};
    };
    expect_edge("r300 r500", Stage::Vertex, 255, "needs 257 constants", indexed);
    expect_edge("softpipe", Stage::Vertex, 32767, "needs 32769 constants", indexed);
    expect_edge("i915 r300", Stage::Fragment, 25, "no indexed constants; with selects in their place", indexed);
}

TEST(TgsiEdges, LoopTurns) {
    const auto make = [](unsigned n) {
        return Computation{"uniform float u;",
                           fmt::format("for (int i = 0; i < {}; i++) x += u; x -= {}.0 - 0.5;", n, n),
                           "uniform float u 1\n", 0.5F};
    };
    expect_edge("r500", Stage::Vertex, 128 * 128 - 1, "needs 16384 turns of a loop", make);
    expect_edge("r500", Stage::Fragment, 255 * 255 - 1, "needs 65025 turns of a loop", make);
    // Past the count that the compiler follows, a loop must not pass for one with a run-time bound.
    const shader_test::File huge = shader_test::parse("case", edge_case_text(make(200'000), Stage::Fragment));
    EXPECT_NE(shader_test::run(huge, {"r500"}).message.find("turns of a loop or more"), std::string::npos);
    expect_edge("r300", Stage::Vertex, 255, "needs 257 instructions", make);
}

// In each nest that compiles, the innermost loop makes more turns than the hardware counts.
TEST(TgsiEdges, NestedLoopsWithRunTimeBounds) {
    const auto make = [](unsigned n) {
        return Computation{"uniform int two, many;",
                           for_each_number("for (int i# = 0; i# < two; i#++)", n - 1) +
                               "for (int k = 0; k < many; k++) x += 1.0 / 1024.0;",
                           "uniform int two 2\nuniform int many 300\n", float(150U << n) / 1024};
    };
    expect_edge("r500", Stage::Vertex, 1, "no loop with a run-time bound in so deep a nest", make);
    expect_edge("r500", Stage::Fragment, 2, "no loop with a run-time bound in so deep a nest", make);
}

TEST(TgsiEdges, SoftpipesArraysAndBuffers) {
    expect_edge("softpipe", Stage::Fragment, 32767, "needs 32769 temporaries", [](unsigned n) {
        return Computation{"uniform int i, j;", fmt::format("vec4 a[{}]; a[i] = vec4(0.75); x = a[j].y;", n),
                           fmt::format("uniform int i {}\nuniform int j {}\n", n - 1, n - 1), 0.75F};
    });
    expect_edge("softpipe", Stage::Fragment, 4096, "needs 65552 bytes, and a constant buffer has 65536",
                [](unsigned n) {
                    return Computation{.declarations = fmt::format("layout(std140) uniform B {{ vec4 u[{}]; }};", n),
                                       .code = fmt::format("x = u[{}].x;", n - 1),
                                       .commands = fmt::format("uniform vec4 u[{}] 0.75 0 0 0\n", n - 1),
                                       .expected = 0.75F,
                                       .version = "1.40"};
                });
}

// An else-if ladder is as deep as it is long. The lookups keep its branches from becoming selects.
TEST(TgsiEdges, BranchesPastTheStackAreFlattened) {
    for (const unsigned chosen : {0U, 30U, 31U, 32U, 35U, 36U}) {
        const Computation ladder{
            "uniform int i, n; uniform sampler2D t;",
            for_each_number("if (i == #) x = texture2D(t, vec2(0.25, #.25)).r * #.0 / 64.0; else ", 36) +
                "for (int k = 0; k < n; k++) { if (k > 0) x += texture2D(t, vec2(x, 0.25)).r * 0.25; }",
            fmt::format("texture rgbw 0 (2, 2)\ntexparameter 2D wrap_t repeat\nuniform int n 3\nuniform int i {}\n",
                        chosen),
            chosen < 36 ? float(chosen) / 64 : 0.5F};
        for (const char* target : {"softpipe", "r500"}) {
            const shader_test::File file = shader_test::parse("case", edge_case_text(ladder, Stage::Fragment));
            const shader_test::RunResult result = shader_test::run(file, {target, {.validate = true}});
            EXPECT_EQ(result.outcome, shader_test::Outcome::Pass) << target << " " << chosen << ": " << result.message;
        }
    }
}

} // namespace
} // namespace tepui::driver
