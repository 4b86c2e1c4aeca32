// The fixed text round a generated program, for each stage. Whichever stage does the work, its hash must reach a buffer
// or a pixel unchanged, so the other stages only pass it on.
#include "tools/fuzz/frame.h"

#include <algorithm>

#include "util/error.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

using OmissionField = std::pair<std::string_view, bool Omissions::*>;
constexpr OmissionField omission_fields[] = {{"nans", &Omissions::nans},
                                             {"readonly-aliases", &Omissions::readonly_aliases},
                                             {"sized-types", &Omissions::sized_types},
                                             {"doubles", &Omissions::doubles},
                                             {"wide-atomics", &Omissions::wide_atomics},
                                             {"subgroups", &Omissions::subgroups},
                                             {"multisampling", &Omissions::multisampling},
                                             {"es", &Omissions::es},
                                             {"resources", &Omissions::resources},
                                             {"size", &Omissions::size}};

constexpr const char* common_declarations =
    "layout(binding = 0) uniform highp isampler2D numbers;\n"
    "layout(binding = 1) uniform highp sampler2D levels;\n"
    "layout(binding = 2) uniform highp sampler2D quarters;\n"
    "const uvec4 constants[3] = uvec4[](uvec4(7, 1, 90, 4000), uvec4(-5), uvec4(2, 3, 5, 8));\n"
    "uint id;\n";
constexpr const char* writable_declarations =
    "layout(std430, binding = 0) buffer Results { uint counters[4]; uvec4 results[]; };\n"
    "layout(std430, binding = 1) readonly buffer Inputs { uvec4 inputs[]; };\n"
    "layout(r32i, binding = 4) coherent uniform highp iimage2D cells;\n";
constexpr const char* subgroup_extensions = "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
                                            "#extension GL_KHR_shader_subgroup_ballot : require\n"
                                            "#extension GL_KHR_shader_subgroup_clustered : require\n"
                                            "#extension GL_KHR_shader_subgroup_quad : require\n"
                                            "#extension GL_KHR_shader_subgroup_shuffle : require\n"
                                            "#extension GL_KHR_shader_subgroup_vote : require\n";
constexpr const char* memory_lookups[] = {"table[$ & 7u]", "table[$ % 3u + 2u]", "constants[$ % 3u]"};
constexpr const char* texture_lookups[] = {
    "uvec4(texelFetch(numbers, ivec2($ & 15u, $ & 15u), 0).xxwx)",
    "uvec4(textureLod(numbers, (vec2($ & 15u, $ & 15u) + 0.5) / 16.0, 0.0).xyxx)",
    "uvec4(textureGather(numbers, vec2($ % 15u + 1u, $ % 15u + 1u) / 16.0))",
    "uvec4(textureLod(levels, vec2(0.5), float($ & 3u)) * 9.0 + 0.5)",
    "uvec4(textureGrad(levels, vec2(0.5), vec2(1u << ($ & 3u), 0) / 8.0, vec2(0.0, 0.125)) * 3.0 + 0.5)",
    "uvec4(textureLodOffset(quarters, vec2($ & 7u, $ & 7u) / 8.0 + 0.0625, 0.0, ivec2(1, -2)) * 5.0 + 0.5)",
};

std::string working_declarations(const Frame& frame) {
    return std::string(frame.table_in_block ? "layout(std140) uniform Block { uvec4 table[8]; };\n"
                                            : "uniform uvec4 table[8];\n") +
           (frame.side_effects ? writable_declarations : "") + common_declarations + "$";
}

// In the other stages of GLSL ES, highp is the default.
constexpr const char* fragment_precisions = "precision highp float;\nprecision highp int;\n";

std::string working_header(const Frame& frame) {
    return fmt::format("[{} shader]\n{}{}{}{}{}", stage_name(frame.stage), frame.more_extensions,
                       frame.sized_types ? "#extension GL_EXT_shader_explicit_arithmetic_types : require\n" : "",
                       frame.int64 ? "#extension GL_ARB_gpu_shader_int64 : require\n" : "",
                       frame.subgroups ? subgroup_extensions : "", frame.es ? fragment_precisions : "");
}

std::string compute_sections(const Frame& frame) {
    return working_header(frame) +
           fmt::format("layout(local_size_x = {}) in;\nshared uint exchange[{}];\n", frame.local_size,
                       frame.local_size) +
           working_declarations(frame) + "void main() {\nid = gl_GlobalInvocationID.x;\nresults[id] = work();\n}\n";
}

// At a pixel's centre each ramp is a whole number.
std::string fragment_sections(const Frame& frame) {
    std::string outputs, inputs, stores;
    for (unsigned i = 0; i < frame.varyings; ++i) {
        const char* qualifier = i % 3 != 2 ? "" : frame.es ? "mediump " : "noperspective ";
        append_format(outputs, "layout(location = {}) {}out vec4 ramp{};\n", i, qualifier, i);
        append_format(inputs, "layout(location = {}) {}in vec4 ramp{};\n", i, qualifier, i);
        append_format(stores, "ramp{} = piglit_vertex.xyyx * vec4(8, 8, -16, 24) + {}.0;\n", i, 32 + i);
    }
    return "[vertex shader]\nlayout(location = 0) in vec4 piglit_vertex;\n" + outputs +
           "void main() {\ngl_Position = piglit_vertex;\n" + stores + "}\n" + working_header(frame) + inputs +
           "layout(location = 0) out ivec4 colour;\n" + working_declarations(frame) +
           "void main() {\nid = uint(gl_FragCoord.x) + 8u * uint(ramp0.y * 0.5 - 12.0);\ncolour = ivec4(work());\n}\n";
}

// A patch has four vertices, and becomes four points of a line. The control shader's invocations pass their hashes
// through outputs of both kinds, with dynamic indices, and each takes a word of its neighbour's.
std::string tessellation_sections(const Frame& frame, const std::string& outputs, const std::string& stores) {
    const bool control_works = frame.stage == Stage::TessControl;
    const std::string control =
        "layout(vertices = 4) out;\nlayout(location = 0) in uint vertex[];\n"
        "layout(location = 0) out Words { uint word[4]; } words[];\nlayout(location = 4) patch out uint "
        "borrowed[4];\n" +
        (control_works ? working_declarations(frame) : "uint id;\nuvec4 work() { return uvec4(id); }\n") +
        "void main() {\nid = vertex[gl_InvocationID];\nuvec4 hash = work();\n"
        "for (uint i = 0u; i < 4u; ++i) words[gl_InvocationID].word[(i + id) & 3u] = hash[i];\nbarrier();\n"
        "borrowed[gl_InvocationID] = words[(gl_InvocationID + 1) & 3].word[hash.x & 3u];\n"
        "gl_TessLevelOuter[0] = 1.0;\ngl_TessLevelOuter[1] = 3.0;\n}\n";
    const std::string evaluation =
        "layout(isolines, point_mode) in;\n"
        "layout(location = 0) in Words { uint word[4]; } words[];\nlayout(location = 4) patch in uint borrowed[4];\n" +
        outputs + (control_works ? "uint id;\nuvec4 work() { return uvec4(0); }\n" : working_declarations(frame)) +
        "void main() {\nuint point = uint(gl_TessCoord.x * 3.0 + 0.5);\nid = 4u * uint(gl_PrimitiveID) + point;\n"
        "uvec4 hash = work() + borrowed[point];\n"
        "for (uint i = 0u; i < 4u; ++i) hash[i] += words[point].word[(i + id) & 3u];\n" +
        stores + "}\n";
    return (control_works ? working_header(frame) : "[tessellation control shader]\n") + control +
           (control_works ? "[tessellation evaluation shader]\n" : working_header(frame)) + evaluation;
}

// Each invocation draws one point, whose varyings the fragment stage adds up.
std::string point_sections(const Frame& frame) {
    std::string outputs, inputs, stores, sums;
    for (unsigned i = 0; i < frame.varyings; ++i) {
        const std::string lanes = std::array{"xyzw", "y", "zwx", "wy"}[i % 4];
        const std::string type = type_name(Kind::Uint, lanes.size());
        append_format(outputs, "layout(location = {}) flat out {} part{};\n", i, type, i);
        append_format(inputs, "layout(location = {}) flat in {} part{};\n", i, type, i);
        append_format(stores, "part{} = hash.{} >> {};\n", i, lanes, i);
        append_format(sums, "sum.{} += part{};\n", lanes, i);
    }
    stores += "gl_Position = vec4((vec2(id & 7u, id >> 3) + 0.5) / 4.0 - 1.0, 0.0, 1.0);\n";
    stores += frame.es ? "gl_PointSize = 1.0;\n" : "";
    const std::string fragment = std::string("[fragment shader]\n") + (frame.es ? fragment_precisions : "") + inputs +
                                 "layout(location = 0) out ivec4 colour;\n" + "void main() {\nuvec4 sum = uvec4(0);\n" +
                                 sums + "colour = ivec4(sum);\n}\n";
    if (frame.stage == Stage::Vertex)
        return working_header(frame) + outputs + working_declarations(frame) +
               "void main() {\nid = uint(gl_VertexID);\nuvec4 hash = work();\n" + stores + "}\n" + fragment;
    const std::string vertex = "[vertex shader]\nlayout(location = 0) out uint vertex;\n"
                               "void main() { vertex = uint(gl_VertexID); gl_Position = vec4(0.0); }\n";
    if (is_tessellation(frame.stage))
        return vertex + tessellation_sections(frame, outputs, stores) + fragment;
    return vertex + working_header(frame) +
           "layout(points) in;\nlayout(points, max_vertices = 2) out;\nlayout(location = 0) in uint vertex[];\n" +
           outputs + working_declarations(frame) +
           "void main() {\nfor (uint turn = 0u; turn < 2u; ++turn) {\n"
           "id = 2u * (turn == 0u ? vertex[0] : uint(gl_PrimitiveIDIn)) + turn;\nuvec4 hash = work();\n"
           "if (hash.x % 8u == 0u) continue;\n" +
           stores + "EmitVertex();\n}\n}\n" + fragment;
}

std::string frame_commands(const Frame& frame, Random& random) {
    std::string text = "texture integer 0 (16, 16) (16, 123456789) GL_R32I\ntexture miptree 1\ntexture rgbw 2 (8, 8)\n";
    for (unsigned i = 0; i < 8; ++i) {
        const uint32_t x = random.word(), y = random.word(), z = random.below(9), w = random.word();
        append_format(text, "uniform uvec4 table[{}] {} {} {} {}\n", i, x, y, z, w);
    }
    if (frame.side_effects) {
        append_format(text,
                      "texture integer 4 (16, 16) (16, 5) GL_R32I\nimage texture 4 GL_R32I\nssbo 0 {}\nssbo 1 128\n",
                      4 * frame.buffer_words());
        for (unsigned i = 0; i < 32; ++i)
            append_format(text, "ssbo 1 subdata int {} {}\n", 4 * i, int32_t(random.word()));
    }
    if (frame.stage == Stage::Compute)
        return text + "compute 2 1 1\n";
    append_format(text, "texture storage 3 2D GL_RGBA32I (1 {} {})\nfb tex 2d 3\n", window_side, window_side);
    if (frame.stage == Stage::Fragment)
        return text + "draw rect -1 -1 2 2\n";
    if (is_tessellation(frame.stage))
        return text + fmt::format("patch parameter vertices 4\ndraw arrays GL_PATCHES 0 {}\n", frame.invocations());
    return text + fmt::format("draw arrays GL_POINTS 0 {}\n",
                              window_side * window_side / (frame.stage == Stage::Vertex ? 1 : 2));
}

} // namespace

Omissions parse_omissions(std::string_view names) {
    Omissions omissions;
    for (const std::string_view name : split_words(names, ",")) {
        const auto* const found = std::ranges::find(omission_fields, name, &OmissionField::first);
        if (found == std::end(omission_fields))
            fail(ErrorKind::Usage, "--without: '{}' is none of {}", name, omission_names());
        omissions.*found->second = true;
    }
    return omissions;
}

std::string omission_names() {
    std::vector<std::string> names;
    for (const auto& [name, field] : omission_fields)
        names.emplace_back(name);
    return join(names, ", ");
}

Frame::Frame(Random& random, Stage working_stage, const Omissions& omissions)
    : without(omissions), stage(working_stage), local_size(random.among({7U, 16U, 48U, 64U, 96U})),
      varyings(random.among({1U, 1U, 3U, 6U, 14U})), table_in_block(random.percent(50)),
      side_effects(stage == Stage::Compute || (stage == Stage::Fragment && random.percent(40))),
      derivatives(stage == Stage::Fragment && random.percent(50)),
      es(!without.es && stage != Stage::Geometry && !is_tessellation(stage) &&
         random.percent(stage == Stage::Fragment ? 35 : 10)),
      sized_types(!without.sized_types && !es && random.percent(15)),
      int64(sized_types || (!without.sized_types && !es && random.percent(15))),
      subgroups(!without.subgroups && stage == Stage::Compute && !es && local_size % 16 == 0 && random.percent(25)) {}

std::string Frame::text(Random& random, const std::string& more_commands) const {
    const std::string sections = stage == Stage::Compute    ? compute_sections(*this)
                                 : stage == Stage::Fragment ? fragment_sections(*this)
                                                            : point_sections(*this);
    const char* version = es ? "GL ES >= 3.2\nGLSL ES >= 3.20" : "GL CORE >= 4.5\nGLSL >= 4.50";
    return fmt::format("[require]\n{}\nSIZE {} {}\n", version, window_side, window_side) + sections + "[test]\n" +
           more_commands + frame_commands(*this, random);
}

std::vector<std::string> Frame::lookups(Random& random) const {
    std::vector<std::string> all;
    if (random.percent(70))
        all.assign(std::begin(memory_lookups), std::end(memory_lookups));
    if (random.percent(50))
        all.insert(all.end(), std::begin(texture_lookups), std::end(texture_lookups));
    if (side_effects && !derivatives && random.percent(60))
        all.insert(all.end(),
                   {"results[id]", "inputs[$ & 7u]", "uvec4(imageLoad(cells, ivec2(id & 15u, id >> 4)).xxxx)"});
    for (unsigned i = 0; i < varyings && stage == Stage::Fragment; ++i)
        all.push_back(fmt::format(fmt::runtime(es ? "uvec4(wide(ramp{}) + 0.5)" : "uvec4(ramp{} + 0.5)"), i));
    return all;
}

uint32_t Frame::invocations() const {
    return stage == Stage::Compute ? 2 * local_size : window_side * window_side;
}

uint32_t Frame::buffer_words() const {
    return side_effects ? counter_count + 4 * invocations() : 0;
}

} // namespace tepui::fuzz
