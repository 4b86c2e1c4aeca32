// The built-in variables of extensions that glslang lacks or mistranslates. Those of framebuffer fetch and of a
// variable workgroup size become ordinary ones, and repair() gives them their meaning.
#include <algorithm>

#include "compiler/glsl/extensions.h"
#include "compiler/glsl/rewrite/rewriter.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr std::string_view last_data_variable = "tepui_LastFragData";
constexpr unsigned first_version_with_subgroups = 140;

} // namespace

void Rewriter::note_fetch(Qualifiers& qualifiers, size_t name_token) {
    const bool is_last_data = tokens_[name_token] == "gl_LastFragData";
    if (!(is_last_data || qualifiers.has("inout")) || in_function_ || stage_ != Stage::Fragment)
        return;
    // Without the coherent extension, a shader must say that it does not rely on the order.
    if (!has_extension(qualifiers.has_layout("noncoherent") ? noncoherent_fetch : coherent_fetch))
        return;
    drop_layouts(qualifiers, {"noncoherent"});
    replace_word(qualifiers, "inout", "out");
    if (is_last_data)
        use_added_variable(name_token, true);
    else
        declarations_.fetched.emplace(tokens_[name_token]);
}

void Rewriter::use_added_variable(size_t token, bool is_declared) {
    if (rules_ == Rules::Vulkan)
        return;
    if (tokens_[token] == "gl_LocalGroupSizeARB" && has_extension("GL_ARB_compute_variable_group_size")) {
        declare_once(fmt::format("uvec3 {};", group_size_variable));
        tokens_.replace(token, token, fmt::format("uvec3({})", group_size_variable));
    } else if (tokens_[token] == "gl_SubGroupSizeARB" && has_extension("GL_ARB_shader_ballot")) {
        // For OpenGL, glslang makes this one a uniform.
        tokens_.enable("GL_KHR_shader_subgroup_basic");
        findings_.least_version = std::max(findings_.least_version, first_version_with_subgroups);
        tokens_.replace(token, token, "gl_SubgroupSize");
    } else if (tokens_[token] == "gl_LastFragData" && stage_ == Stage::Fragment &&
               (is_declared || has_extension(coherent_fetch))) {
        if (!is_declared)
            declare_once(fmt::format("{}vec4 {}[gl_MaxDrawBuffers];", tokens_.version().is_es() ? "mediump " : "",
                                     last_data_variable));
        declarations_.fetched.emplace(last_data_variable);
        tokens_.replace(token, token, std::string(last_data_variable));
    }
}

} // namespace tepui::glsl
