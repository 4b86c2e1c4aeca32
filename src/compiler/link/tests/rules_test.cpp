// Each rule has a program that breaks it, and next to it the nearest one that links.
#include <gtest/gtest.h>

#include "tools/shader_test/run.h"

namespace tepui::test {
namespace {

// The message is empty if the program links.
std::string link_message(const std::string& version, const std::string& sections) {
    const std::string text = "[require]\nGLSL " + version + "\n" + sections + "\n[test]\nlink success\n";
    return shader_test::run(shader_test::parse("a", text), {.target = "nir"}).message;
}

std::string vertex_shader(const std::string& globals, const std::string& body = "") {
    return "[vertex shader]\n" + globals + "\nvoid main() { gl_Position = vec4(0); " + body + " }\n";
}

std::string fragment_shader(const std::string& globals, const std::string& value = "0") {
    return "[fragment shader]\n" + globals + "\nout mediump vec4 colour; void main() { colour = vec4(" + value +
           "); }\n";
}

std::string geometry_shader(const std::string& globals, const std::string& value) {
    return "[geometry shader]\nlayout(points) in; layout(points, max_vertices = 1) out;\n" + globals +
           "\nvoid main() { gl_Position = vec4(" + value + "); EmitVertex(); }\n";
}

// `complaint` is empty for a program that links.
void expect_link(const char* version, const std::string& sections, const std::string& complaint) {
    const std::string message = link_message(version, sections);
    if (complaint.empty())
        EXPECT_EQ(message, "") << sections;
    else if (complaint == "share a location" && message.find("'location' :") != std::string::npos)
        EXPECT_NE(message.find("aliases sharing the location"), std::string::npos); // glslang 16 finds it first
    else
        EXPECT_TRUE(message.find("does not link") != std::string::npos && message.find(complaint) != std::string::npos)
            << sections << "gave: " << message;
}

struct DeclarationPair {
    const char *version, *vertex, *fragment, *complaint;
};

void expect_links(std::initializer_list<DeclarationPair> pairs) {
    for (const DeclarationPair& pair : pairs)
        expect_link(pair.version, vertex_shader(pair.vertex) + fragment_shader(pair.fragment), pair.complaint);
}

} // namespace

TEST(LinkRules, AnErrorNamesTheVariableAndItsLine) {
    EXPECT_EQ(link_message(">= 1.50", vertex_shader("out vec3 v[2];") + fragment_shader("// v\nin vec4 v[2];")),
              "a:8: the program does not link: the fragment shader's input 'v' and the vertex shader's output differ "
              "in type: vec4[2] and vec3[2]");
}

TEST(LinkRules, VaryingsAgreeEvenIfUnused) {
    expect_links({
        {">= 1.50", "out vec4 v[2];", "in vec4 v[2];", ""},
        {">= 1.50", "out vec4 v[2];", "in vec4 v[3];", "type"},
        {">= 1.50", "struct A { float x; }; out A v;", "struct B { float x; }; in B v;", ""},
        {">= 1.50", "struct A { float x; }; out A v;", "struct A { float y; }; in A v;", "members"},
        {">= 1.50", "out B { vec4 a, b; } x;", "in B { vec4 a, b; };", ""},
        {">= 1.50", "out B { vec4 a, b; } x;", "in B { vec4 b, a; };", "members"},
        {">= 1.50", "out B { vec4 a; } x[2];", "in B { vec4 a; } x;", "array sizes"},
        {">= 1.50", "out B { flat vec4 a; };", "in B { vec4 a; };", "interpolation"},
        {">= 4.30", "out float v;", "flat in float v;", "interpolation"},
        {">= 4.40", "out float v;", "flat in float v;", ""},
        {">= 1.50", "out float v;", "centroid in float v;", ""},
        {">= 4.10", "out float v;", "sample in float v;", "sample"},
        {">= 4.10", "invariant out float v;", "in float v;", "invariant"},
        {">= 4.20", "invariant out float v;", "in float v;", ""},
        {">= 1.50", "#pragma STDGL invariant(all)\nout float v;", "in float v;", ""},
        {">= 4.40", "layout(location = 1) out vec2 a;", "layout(location = 1) in vec2 b;", ""},
        {">= 4.40", "layout(location = 1) out vec2 a;", "layout(location = 1) in vec3 b;", "type"},
        {">= 4.40", "layout(location = 0) out vec4 a[2];", "layout(location = 1) in vec4 a[2];", "location"},
        {">= 4.40", "layout(location = 0) out float a; layout(location = 0, component = 1) out float b;", "", ""},
        {">= 4.40", "layout(location = 0) out float a; layout(location = 0, component = 1) flat out float b;", "",
         "share a location"},
        {">= 4.40", "layout(location = 0) out dvec3 a[2]; layout(location = 3, component = 2) out double b;",
         "layout(location = 3, component = 2) flat in double c;", ""},
        {">= 4.40", "layout(location = 0) out dvec3 a[2]; layout(location = 2, component = 2) out double b;", "",
         "overlap"},
        {">= 4.40", "layout(location = 0) out double a; layout(location = 0, component = 2) out float b;", "",
         "share a location"},
    });
}

TEST(LinkRules, TessellationNeedsItsNeighbours) {
    const std::string control =
        "[tessellation control shader]\nlayout(vertices = 2) out; out float v[]; void main() {}\n";
    const auto evaluation = [](const std::string& input) {
        return "[tessellation evaluation shader]\nlayout(quads) in;" + input + "void main() {}\n";
    };
    expect_link(">= 4.00", vertex_shader("") + control + evaluation("in float v[];"), "");
    expect_link(">= 4.00", vertex_shader("") + control + evaluation("patch in float v;"), "'patch'");
    expect_link(">= 4.00", vertex_shader("") + control, "needs a tessellation evaluation shader");
    expect_link(">= 4.00", control + evaluation(""), "needs a vertex shader");
}

TEST(LinkRules, OnlyStreamZeroIsRasterized) {
    const std::string start = vertex_shader("") + geometry_shader("layout(stream = 1) out float v;", "0");
    expect_link(">= 4.00", start + fragment_shader(""), "");
    expect_link(">= 4.00", start + fragment_shader("in float v;", "v"), "stream");
    expect_link(">= 4.00", vertex_shader("") + geometry_shader("int f() { EmitStreamVertex(4); return 0; }", "f()"),
                "stream from 0 to 3");
}

TEST(LinkRules, AnInputThatIsReadNeedsAnOutput) {
    const std::string reads = fragment_shader("in float v;", "v");
    expect_link(">= 4.10", vertex_shader("") + reads, "");
    expect_link(">= 4.20", vertex_shader("") + reads, "does not declare");
    expect_link(">= 4.20", vertex_shader("") + fragment_shader("in float v;"), "");
    expect_link(">= 4.20\nSSO ENABLED", vertex_shader("") + reads, "");
    expect_link(">= 1.50", vertex_shader("") + fragment_shader("in B { float v; };", "v"), "does not declare");

    const auto old = [](const char* body) {
        return "[fragment shader]\nvarying vec4 v; void main() { " + std::string(body) + " }";
    };
    expect_link(">= 1.20", vertex_shader("varying vec4 v;") + old("gl_FragColor = v;"), "does not write");
    expect_link(">= 1.20", vertex_shader("varying vec4 v;") + old("vec4 dead = v; gl_FragColor = vec4(0);"), "");
    expect_link(">= 1.20", old("gl_FragColor = v;"), "");
}

TEST(LinkRules, UniformsAgreeAcrossStages) {
    expect_links({
        {">= 1.30", "uniform vec4 u;", "uniform vec3 u;", "types"},
        {">= 1.30", "uniform float u = 1;", "uniform float u;", ""},
        {">= 1.30", "uniform float u = 1;", "uniform float u = 2;", "initialisers"},
        {">= 1.50", "uniform B { mat4 m; } a;", "uniform B { mat4 m; } b;", ""},
        {">= 1.50", "uniform B { mat4 m; };", "uniform B { layout(row_major) mat4 m; };", "layouts"},
        {">= 4.30", "layout(std140) buffer B { float f[2]; };", "layout(std430) buffer B { float f[2]; };", "layouts"},
        {">= 4.30", "layout(binding = 1) uniform sampler2D s;", "uniform sampler2D s;", ""},
        {">= 4.30", "layout(binding = 1) uniform sampler2D s;", "layout(binding = 2) uniform sampler2D s;", "bindings"},
        {">= 4.30", "layout(location = 0) uniform mat4 a[2];", "layout(location = 2) uniform float b;", ""},
        {">= 4.30", "layout(location = 0) uniform mat4 a[2];", "layout(location = 1) uniform float b;",
         "both take location 1"},
        {"ES >= 3.00", "uniform highp float u;", "uniform highp float u;", ""},
        {"ES >= 3.00", "uniform highp float u;", "uniform mediump float u;", "precisions"},
    });
}

TEST(LinkRules, BuiltInsAreRedeclaredAlike) {
    const std::string reads_color = fragment_shader("smooth in vec4 gl_Color;", "gl_Color");
    expect_link(">= 1.30", vertex_shader("smooth out vec4 gl_FrontColor;", "gl_FrontColor = vec4(1);") + reads_color,
                "");
    expect_link(">= 1.30", vertex_shader("", "gl_FrontColor = vec4(1);") + reads_color, "different interpolation");
    expect_link(">= 1.30", vertex_shader("flat out vec4 gl_FrontColor;") + reads_color, "");

    const std::string narrowed = vertex_shader("out gl_PerVertex { vec4 gl_Position; };");
    expect_link(">= 1.50",
                narrowed + geometry_shader("in gl_PerVertex { vec4 gl_Position; } gl_in[];", "gl_in[0].gl_Position"),
                "");
    expect_link(">= 1.50", narrowed + geometry_shader("", "gl_in[0].gl_Position"), "gl_PerVertex has gl_PointSize");
    expect_link(">= 1.50\nSEPARABLE PROGRAM ENABLED", narrowed + fragment_shader(""), "");
    expect_link(">= 1.50\nSEPARABLE PROGRAM ENABLED", vertex_shader("") + fragment_shader(""), "must redeclare");
}

TEST(LinkRules, TheShadersOfAStageShareOneConstantInitialiser) {
    const std::string first = vertex_shader("vec2 g = vec2(1, 2);", "g = vec2(5);") + "[vertex shader]\n";
    expect_link(">= 1.20", first + "vec2 g = vec2(1, 1 + 1);", "");
    expect_link(">= 1.20", first + "vec2 g;\n#if 0\nvec2 g = vec2(0);\n#endif", "");
    expect_link(">= 1.20", first + "vec2 g = vec2(1, 3);", "initialisers of 'g'");
}

TEST(LinkRules, AProgramThatRunsIsComplete) {
    expect_link(">= 1.30", "[vertex shader]\nvoid main() {}", "must write gl_Position");
    expect_link(">= 1.40", "[vertex shader]\nvoid main() {}", "");
    expect_link(">= 4.30", "[compute shader]\nvoid main() {}", "workgroup's size");
    expect_link(">= 1.50", geometry_shader("", "0"), "needs a vertex shader");
    EXPECT_EQ(shader_test::compile_modules(shader_test::parse("a", geometry_shader("", "0"))).size(), 1U);
}

} // namespace tepui::test
