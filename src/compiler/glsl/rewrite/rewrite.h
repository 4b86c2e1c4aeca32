// Edits a source's tokens where glslang would crash on them or mistranslate them, and notes what its SPIR-V leaves out.
// Newer glslang packages give no access to the syntax tree, so this has a parser of its own. It follows declarations
// and types as far as the edits need, and leaves every mistake for glslang to report.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "compiler/glsl/tokens.h"

namespace tepui::glsl {

inline constexpr unsigned max_expression_depth = 4096; // glslang takes time and stack for each level
inline constexpr unsigned max_parser_depth = 10000; // glslang's own, in states of its parser
inline constexpr uint64_t max_struct_members = 1U << 18; // with those of its members; glslang walks them all
// What one SPIR-V instruction can hold.
inline constexpr size_t max_direct_members = 65533;
inline constexpr size_t max_switch_cases = 32766;

// The results of shadow2D() and its kin pass through a function whose name starts with this.
inline constexpr std::string_view vector_shadow_function = "tepui_vector_shadow";

// Of all sources of a stage. Blocks go by their type's name.
struct Declarations {
    std::set<std::string, std::less<>> with_binding;
    std::set<std::string, std::less<>> smooth_colors;
    std::set<std::string, std::less<>> called; // outside the branches that a constant condition rules out
    bool has_precise = false;
};

struct Findings {
    // Some `const` variable is initialised with what is not a constant expression.
    bool has_variable_const = false;
    bool has_old_lookup = false; // such as texture2D()
    // The declarations of gl_FragCoord, gl_FragDepth and a geometry shader's input primitive ("in"). The text is empty
    // for a variable that is used without one.
    std::map<std::string_view, std::string> layouts;
    // Where the parser gave up. It is the error to report if glslang has none.
    std::optional<Error> unread;
};

// `index` tells the sources of a stage apart. Throws ErrorKind::Limit past the limits above.
Findings rewrite(Tokens& tokens, size_t index, Stage stage, Rules rules, Declarations& declarations);

Error parser_depth_error(const Place& place);

} // namespace tepui::glsl
