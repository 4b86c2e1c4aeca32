// `precise` and `invariant` on every target, with operands for which each short cut of the optimiser would show.
#include <cmath>

#include <gtest/gtest.h>

#include "api/compile.h"
#include "tools/shader_test/run.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {
namespace {

std::vector<std::string> targets_with_integers() {
    std::vector<std::string> targets{"nir"};
    for (const char* name : {"v3d33", "v3d42", "v3d71", "a630", "gfx1030", "softpipe"})
        if (backend_names().find(name) != std::string::npos)
            targets.emplace_back(name);
    return targets;
}

// What a vertex shader leaves in `result`. a * a lies half way between two floats, and b is minus the even one.
float vertex_result(const std::string& target, const std::string& declarations, const std::string& body) {
    const std::string text = R"([require]
GLSL >= 4.50
SIZE 2 2
[vertex shader]
in vec4 piglit_vertex;
uniform float a, b, huge;
flat out float result, other;
)" + declarations + "\nvoid main() { gl_Position = piglit_vertex; other = 0.0;\n" +
                             body + R"(}
[fragment shader]
flat in float result, other;
out uvec4 bits;
void main() { bits = floatBitsToUint(vec4(result, other, 0, 0)); }
[test]
uniform float a 1.000244140625
uniform float b -1.00048828125
uniform float huge 3e38
texture storage 0 2D GL_RGBA32UI (1 2 2)
fb tex 2d 0
draw rect -1 -1 2 2
relative probe rect rgba int (0, 0, 1, 1) (0, 0, 0, 0)
)";
    const RunResult result =
        run(parse("case", text), {.target = target, .compile = {.validate = true}, .record = true});
    EXPECT_EQ(result.message, "") << target << ": " << body;
    return as_float(result.recorded.at(0));
}

TEST(Precision, PreciseArithmeticRoundsEachStepAsWritten) {
    const std::pair<const char*, float> cases[] = {
        {"a * a + b", 0},
        {"-b - a * a", 0},
        {"(a + 1e8) - 1e8", 0},
        {"(a + huge) - huge", 0},
        {"huge * 4.0 * 0.125", INFINITY},
        {"huge * huge * 0.0", NAN},
        {"huge * huge - huge * huge", NAN},
    };
    unsigned short_cuts = 0;
    for (const std::string& target : targets_with_integers()) {
        for (const auto& [expression, expected] : cases) {
            const auto is_expected = [&, wanted = expected, text = expression](const char* qualifier) {
                const float found =
                    vertex_result(target, "", fmt::format("{} float r = {}; result = r;", qualifier, text));
                return std::isnan(wanted) ? std::isnan(found) : found == wanted;
            };
            EXPECT_TRUE(is_expected("precise")) << target << ": " << expression;
            short_cuts += target == "nir" && !is_expected("") ? 1 : 0;
        }
    }
    EXPECT_GE(short_cuts, 3U);
}

TEST(Precision, AnInvariantOutputDoesNotDependOnTheRestOfItsShader) {
    const char* alone = "result = a * a + b;";
    const char* with_shared_product = "result = a * a + b; other = sqrt(a * a);";
    for (const std::string& target : targets_with_integers()) {
        EXPECT_EQ(vertex_result(target, "invariant result;", alone),
                  vertex_result(target, "invariant result;", with_shared_product))
            << target;
        if (target == "gfx1030") {
            EXPECT_NE(vertex_result(target, "", alone), vertex_result(target, "", with_shared_product));
        }
    }
}

} // namespace
} // namespace tepui::shader_test
