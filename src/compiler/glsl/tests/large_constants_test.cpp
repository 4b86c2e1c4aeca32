// The constants that glslang is not shown must keep their values, and their mistakes.
#include <gtest/gtest.h>

#include "compiler/tests/harness.h"
#include "util/text.h"

namespace tepui::test {
namespace {

// `pattern` with each number from 0 in the place of {0}.
std::string repeated(size_t count, std::string_view pattern, std::string_view separator = ", ") {
    std::vector<std::string> parts;
    while (parts.size() < count)
        parts.push_back(fmt::format(fmt::runtime(pattern), parts.size()));
    return join(parts, separator);
}

const std::string table_list = repeated(100, "1000u + {0}u");
const std::string table_declaration = "const uint t[] = uint[](" + table_list + ");";

} // namespace

TEST(GlslLargeConstants, TablesKeepTheirValues) {
    const std::string structs = "struct S { bool odd; mat2 m; int i[2]; }; const S s[] = {" +
                                repeated(20, "{{ {0} % 2 == 1, mat2({0}, 0.5, 2, 3), {{ 1, -{0} }} }}") + "};";
    const std::pair<std::string, std::string> cases[] = {
        {table_declaration, "data[0] = t[data[0]] + t[3] - t[t.length() - 97];"},
        {table_declaration + "const uint u[] = t; uint f(uint a[100]) { return a[data[0]]; }",
         "data[0] = f(t) + u[data[0]] - f(u);"},
        {"", table_declaration + "uint a[t[1] - 999u]; data[0] = t[data[0]] + a.length() - 2;"},
        {"uint t[] = {" + table_list + "};", "t[1] += 6u; data[0] = t[data[0] - 6];"},
        {"", "for (int i = 0; i < 2; ++i) { uint t[] = {" + table_list + "}; data[0] = t[7]++; }"},
        {"", "data[0] = uint[](" + table_list + ")[data[0]];"},
        {"const uint64_t t[] = {" + repeated(100, "1000ul + {0}") + "};", "data[0] = uint(t[data[0]]);"},
        {structs, "S one = s[data[0]]; data[0] = one.odd ? uint(one.m[0][1] * 2000.0) - s[data[0]].i[1] : 0u;"},
    };
    for (const auto& [globals, body] : cases)
        EXPECT_EQ(run(kernel(globals, body), {7}), Words{1007}) << body.substr(0, 80);
}

TEST(GlslLargeConstants, ReadsShareOneCopy) {
    const Module module = kernel(table_declaration, repeated(50, "data[0] += t[data[{0}]];", ""));
    EXPECT_LT(count(spirv::read(module), nir::Op::store_var), 200U);
}

TEST(GlslLargeConstants, MistakesAreStillFound) {
    const auto is_refused = [](const std::string& globals, const std::string& body) {
        return error_of([&] { kernel(globals, body); }).kind() == ErrorKind::InvalidInput;
    };
    EXPECT_TRUE(is_refused("const uint t[] = {" + table_list + ", 1.5};", "data[0] = t[data[0]];"));
    EXPECT_TRUE(is_refused("uint t[99] = {" + table_list + "};", "data[0] = t[data[0]];"));
    for (const char* body : {"t[data[0]] = 1u;", "t[data[0]]++;", "f(t[data[0]]);", "t[1] = 1u;", "data[0] = t[100];"})
        EXPECT_TRUE(is_refused(table_declaration + "void f(out uint x) { x = 1u; }", body)) << body;
    EXPECT_TRUE(is_refused("", repeated(600, "data[0] += 1{0}000u;", "") + "data[0] += 777u + true;"));
}

TEST(GlslLargeConstants, LiteralsPastTheFirstKeepTheirValues) {
    const std::string body =
        "vec2 v = vec2(data[1]);" + repeated(400, "data[0] += 1000u + {0}u; v += vec2({0}, 0.5);", "");
    EXPECT_EQ(run(kernel("", body + "data[1] = uint(v.x + v.y);"), {0, 0}), (Words{400000 + 79800, 79800 + 200}));
}

} // namespace tepui::test
