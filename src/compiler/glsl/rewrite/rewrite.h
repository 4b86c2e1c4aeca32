// Edits a source's tokens where glslang would crash on them or mistranslate them, and notes what its SPIR-V leaves out.
// Newer glslang packages give no access to the syntax tree, so this has a parser of its own. It follows declarations
// and types as far as the edits need, and leaves every mistake for glslang to report.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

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

// A call of a function whose name starts with this stands for one of Declarations::literals. Its first three arguments
// are the digits of the index, the highest first.
inline constexpr std::string_view literal_function = "tepui_literal";
inline constexpr uint32_t literal_index_base = 128;
// The private variable that stands for gl_LocalGroupSizeARB.
inline constexpr std::string_view group_size_variable = "tepui_group_size";

using Names = std::set<std::string, std::less<>>;

struct ImplicitLength {
    size_t id = 0; // from 1
    uint32_t value = 1;

    std::string constant_name() const { return "tepui_length_" + std::to_string(id); }
};

// As text, with parameters named tepui_0, tepui_1 and so on.
struct Signature {
    std::string result;
    std::vector<std::string> parameters;

    bool returns_value() const { return !result.starts_with("void "); }
};

struct SubroutineType {
    size_t source = 0; // the first that declares it
    Signature signature;
    bool has_uniform = false;
};

struct SubroutineFunction {
    std::string name;
    size_t source = 0;
    Names types;
    std::optional<int64_t> index;
    Place place;
    bool fits_its_types = true;
};

// Of all sources of a stage. Blocks go by their type's name.
struct Declarations {
    size_t sources = 1;
    Names with_binding;
    Names smooth_colors;
    Names fetched; // the variables that start with the framebuffer's colours
    Names called; // outside the branches that a constant condition rules out
    Names called_in_dead_code;
    Names defined;
    Names stage_layouts; // those of the layout qualifiers that hold for the stage, and that glslang is not shown
    std::map<std::pair<std::string, bool>, uint32_t> hidden_locations; // by name, and whether it is an output's
    std::map<std::string, ImplicitLength> implicit_lengths;
    std::map<std::string, SubroutineType, std::less<>> subroutine_types;
    std::vector<SubroutineFunction> subroutines;
    // The constants that glslang is not shown, as their scalars: see large_constants.cpp.
    std::map<std::string, std::vector<double>, std::less<>> initializers; // of private variables
    std::vector<std::vector<double>> literals;
    bool has_precise = false;
};

struct Findings {
    // Some `const` variable is initialised with what is not a constant expression.
    bool has_variable_const = false;
    bool has_old_lookup = false; // such as texture2D()
    unsigned least_version = 0; // that the edits need
    // By subject, the declarations of gl_FragCoord and gl_FragDepth, and those about the stage's primitives. The text
    // is empty for a variable that is used without one.
    std::map<std::string_view, std::string> layouts;
    std::vector<const ImplicitLength*> implicit_lengths; // whose constants the edits name
    std::map<std::string_view, std::pair<size_t, Signature>> prototypes; // the first of each name, with its semicolon
    // Where the parser gave up. It is the error to report if glslang has none.
    std::optional<Error> unread;
};

// `index` tells the sources of a stage apart. Throws ErrorKind::Limit past the limits above.
Findings rewrite(Tokens& tokens, size_t index, Stage stage, Rules rules, Declarations& declarations);

// Defines the functions that calls through subroutine uniforms have become. Returns the subroutines' names by index.
std::vector<std::string> define_subroutine_calls(std::span<Tokens* const> sources, const Declarations& declarations);

Error parser_depth_error(const Place& place);

} // namespace tepui::glsl
