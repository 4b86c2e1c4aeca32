#include "compiler/glsl/whole_stage.h"

namespace tepui::glsl {
namespace {

struct Contradiction {
    const char *layout, *other, *complaint;
};

constexpr Contradiction contradictions[] = {
    {"bindless_sampler", "bound_sampler", "samplers are declared both bindless and bound"},
    {"bindless_image", "bound_image", "images are declared both bindless and bound"},
    {"local_size_variable", "local_size_x", "the workgroup's size is declared both fixed and variable"},
    {"pixel_center_integer", "pixel_center_half", "gl_FragCoord redeclarations must match across shaders"},
};

// As in Mesa, a function needs no body if constant conditions rule out all its calls. glslang wants one all the same.
void define_unreached_functions(std::span<Unit> units, const Declarations& declarations) {
    for (const std::string& name : declarations.called_in_dead_code) {
        if (declarations.called.contains(name) || declarations.defined.contains(name) ||
            declarations.subroutine_types.contains(name))
            continue;
        for (Unit& unit : units)
            if (const auto found = unit.findings.prototypes.find(name); found != unit.findings.prototypes.end()) {
                const auto& [semicolon, signature] = found->second;
                const std::string body = signature.result + "tepui_none; return tepui_none;";
                unit.tokens->replace(semicolon, semicolon, "{ " + (signature.returns_value() ? body : "") + " }");
                break;
            }
    }
}

} // namespace

void complete_stage(std::span<Unit> units, const Declarations& declarations, Result& result) {
    const Names& layouts = declarations.stage_layouts;
    for (const auto& [layout, other, complaint] : contradictions)
        if (layouts.contains(layout) && layouts.contains(other))
            fail_at({units.front().tokens->place(0).file}, ErrorKind::InvalidInput, "Linking the stage: {}", complaint);
    result.has_variable_group_size = layouts.contains("local_size_variable");

    define_unreached_functions(units, declarations);
    std::vector<Tokens*> sources;
    for (Unit& unit : units) {
        sources.push_back(unit.tokens.get());
        Names declared;
        for (const ImplicitLength* length : unit.findings.implicit_lengths)
            if (declared.insert(length->constant_name()).second)
                unit.tokens->declare(fmt::format("const int {} = {};", length->constant_name(), length->value));
    }
    result.subroutines = define_subroutine_calls(sources, declarations);
}

} // namespace tepui::glsl
