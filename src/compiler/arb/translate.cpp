// One pass over the statements. An instruction becomes "a = ...; b = ...; r = OPERATION; target.mask = r.mask;", so it
// may read what it writes. Results are kept in variables until the end, since GLSL cannot mask the writes to some.
#include <map>
#include <set>

#include "compiler/arb/arb.h"
#include "compiler/arb/names.h"
#include "util/text.h"

namespace tepui::arb {
namespace {

struct Operation {
    std::string_view name;
    unsigned sources;
    std::string_view glsl; // a vec4, or a float for all four components
    std::optional<Stage> only = std::nullopt;
};

constexpr Operation operations[] = {
    {"ABS", 1, "abs(a)"},
    {"ADD", 2, "a + b"},
    {"ARL", 1, "floor(a.x)", Stage::Vertex},
    {"CMP", 3, "a.x < 0.0 ? b.x : c.x, a.y < 0.0 ? b.y : c.y, a.z < 0.0 ? b.z : c.z, a.w < 0.0 ? b.w : c.w",
     Stage::Fragment},
    {"COS", 1, "cos(a.x)", Stage::Fragment},
    {"DP3", 2, "dot(a.xyz, b.xyz)"},
    {"DP4", 2, "dot(a, b)"},
    {"DPH", 2, "dot(a.xyz, b.xyz) + b.w"},
    {"DST", 2, "1, a.y * b.y, a.z, b.w"},
    {"EX2", 1, "exp2(a.x)"},
    {"EXP", 1, "exp2(floor(a.x)), fract(a.x), exp2(a.x), 1", Stage::Vertex},
    {"FLR", 1, "floor(a)"},
    {"FRC", 1, "fract(a)"},
    {"LG2", 1, "log2(a.x)"},
    // Unlike pow(), this defines zero to the power of zero.
    {"LIT", 1,
     "1, max(a.x, 0.0), a.x <= 0.0 ? 0.0 : a.w == 0.0 ? 1.0 : pow(max(a.y, 0.0), clamp(a.w, -128.0, 128.0)), 1"},
    {"LOG", 1, "floor(log2(abs(a.x))), abs(a.x) / exp2(floor(log2(abs(a.x)))), log2(abs(a.x)), 1", Stage::Vertex},
    {"LRP", 3, "mix(c, b, a)", Stage::Fragment},
    {"MAD", 3, "a * b + c"},
    {"MAX", 2, "max(a, b)"},
    {"MIN", 2, "min(a, b)"},
    {"MOV", 1, "a"},
    {"MUL", 2, "a * b"},
    {"POW", 2, "pow(a.x, b.x)"},
    {"RCP", 1, "1.0 / a.x"},
    {"RSQ", 1, "inversesqrt(abs(a.x))"},
    {"SCS", 1, "cos(a.x), sin(a.x), 0, 1", Stage::Fragment},
    {"SGE", 2, "greaterThanEqual(a, b)"},
    {"SIN", 1, "sin(a.x)", Stage::Fragment},
    {"SLT", 2, "lessThan(a, b)"},
    {"SUB", 2, "a - b"},
    {"SWZ", 1, ""},
    {"TEX", 1, "", Stage::Fragment},
    {"TXB", 1, "", Stage::Fragment},
    {"TXP", 1, "", Stage::Fragment},
    {"XPD", 2, "cross(a.xyz, b.xyz), 1"},
};

struct TextureTarget {
    std::string_view name, sampler, function, coordinates;
};

constexpr TextureTarget texture_targets[] = {
    {"1D", "sampler1D", "texture1D", "x"},
    {"2D", "sampler2D", "texture2D", "xy"},
    {"3D", "sampler3D", "texture3D", "xyz"},
    {"CUBE", "samplerCube", "textureCube", "xyz"},
    {"RECT", "sampler2DRect", "texture2DRect", "xy"},
    {"SHADOW1D", "sampler1DShadow", "shadow1D", "xyz"},
    {"SHADOW2D", "sampler2DShadow", "shadow2D", "xyz"},
    {"SHADOWRECT", "sampler2DRectShadow", "shadow2DRect", "xyz"},
};

// How much of the fragment's own colour is left.
constexpr std::pair<std::string_view, std::string_view> fog_options[] = {
    {"ARB_fog_linear", "(gl_Fog.end - gl_FogFragCoord) * gl_Fog.scale"},
    {"ARB_fog_exp", "exp(-gl_Fog.density * gl_FogFragCoord)"},
    {"ARB_fog_exp2", "exp(-gl_Fog.density * gl_Fog.density * gl_FogFragCoord * gl_FogFragCoord)"}};

constexpr std::string_view other_fragment_options[] = {"ARB_precision_hint_fastest",
                                                       "ARB_precision_hint_nicest",
                                                       "ARB_fragment_program_shadow",
                                                       "ARB_draw_buffers",
                                                       "ATI_draw_buffers",
                                                       "ARB_fragment_coord_origin_upper_left",
                                                       "ARB_fragment_coord_pixel_center_integer"};

class Translator {
public:
    Translator(Stage stage, const glsl::Source& source)
        : stage_(stage), in_(source), names_(stage, in_), line_(source.first_line) {}

    // All declarations share the first line with the start of main(), which keeps the other lines' numbers.
    std::string run() {
        in_.expect(stage_ == Stage::Vertex ? "!!ARBvp1.0" : "!!ARBfp1.0");
        while (!in_.accept("END")) {
            body_.append(in_.line() - line_, '\n');
            line_ = in_.line();
            read_statement();
            in_.expect(";");
        }
        return fmt::format("{}{} void main() {{ vec4 a, b, c, r; {}{} {}}}\n", directives(), declarations(),
                           names_.locals(), body_, ending());
    }

    static constexpr uint32_t directive_lines = 4;

private:
    using Kind = Register::Kind;

    // Old chips need GLSL 1.20's small integers, so the version rises only for a layout qualifier.
    std::string directives() const {
        const bool has_layouts = !samplers_.empty() || names_.has_generic_attributes() || !coordinate_layout().empty();
        const std::string_view enable = has_layouts ? " : enable\n" : " : disable\n";
        return fmt::format("#version {0}\n#extension GL_ARB_shading_language_420pack{1}#extension GL_ARB_{2}{1}"
                           "#extension GL_ARB_texture_rectangle{1}",
                           has_layouts ? 130 : 120, enable,
                           stage_ == Stage::Vertex ? "explicit_attrib_location" : "fragment_coord_conventions");
    }

    std::string coordinate_layout() const {
        std::vector<std::string> words;
        for (const std::string word : {"origin_upper_left", "pixel_center_integer"})
            if (options_.contains("ARB_fragment_coord_" + word))
                words.push_back(word);
        return join(words, ", ");
    }

    std::string declarations() const {
        std::string text;
        if (const std::string layout = coordinate_layout(); !layout.empty())
            append_format(text, "layout({}) in vec4 gl_FragCoord; ", layout);
        text += names_.declarations();
        for (const auto& [unit, target] : samplers_)
            append_format(text, "layout(binding = {0}) uniform {1} unit{0}; ", unit, target->sampler);
        return text;
    }

    std::string ending() const {
        std::string text;
        if (options_.contains("ARB_position_invariant"))
            text = "gl_Position = ftransform(); gl_ClipVertex = gl_ModelViewMatrix * gl_Vertex; ";
        const bool has_draw_buffers = options_.contains("ARB_draw_buffers") || options_.contains("ATI_draw_buffers");
        for (const auto& [store, variable] : results_) {
            const bool is_color = store.starts_with("gl_FragData[0]");
            for (const auto& [option, factor] : fog_options)
                if (is_color && options_.contains(std::string(option)))
                    append_format(text, "{0}.rgb = mix(gl_Fog.color.rgb, {0}.rgb, clamp({1}, 0.0, 1.0)); ", variable,
                                  factor);
            text += fmt::format(fmt::runtime(is_color && !has_draw_buffers ? "gl_FragColor = {}" : store), variable);
            text += "; ";
        }
        return text;
    }

    void read_statement() {
        const std::string word = in_.take_name();
        if (word == "OPTION")
            return read_option();
        if (word == "TEMP" || (word == "ADDRESS" && stage_ == Stage::Vertex)) {
            names_.read_variables(word == "TEMP" ? Kind::Temporary : Kind::Address);
        } else if (word == "ATTRIB" || word == "OUTPUT" || word == "PARAM" || word == "ALIAS") {
            names_.read_declaration(word);
        } else if (word == "KIL" && stage_ == Stage::Fragment) {
            append_format(body_, "if (any(lessThan({}, vec4(0)))) discard; ", read_source());
        } else {
            read_instruction(word);
        }
    }

    void read_option() {
        const std::string name = in_.take_name();
        bool known = stage_ == Stage::Vertex && name == "ARB_position_invariant";
        for (const std::string_view option : other_fragment_options)
            known |= stage_ == Stage::Fragment && name == option;
        for (const auto& [option, factor] : fog_options)
            known |= stage_ == Stage::Fragment && name == option;
        if (!known)
            in_.refuse(fmt::format("the option {} is not supported in a {} program", name, stage_name(stage_)),
                       ErrorKind::Unsupported);
        options_.insert(name);
    }

    std::string read_components() {
        if (!in_.accept("."))
            return "xyzw";
        const std::optional<std::string> components = components_of(in_.peek());
        if (!components)
            in_.refuse(fmt::format("'{}' is no swizzle or write mask", in_.peek()));
        in_.take();
        return *components;
    }

    const char* read_sign() { return !in_.accept("+") && in_.accept("-") ? "-" : ""; }

    std::string read_source() {
        const char* sign = read_sign();
        const std::string value = names_.value_of(names_.read_register());
        const std::string swizzle = read_components();
        if (swizzle.size() != 1 && swizzle.size() != 4)
            in_.refuse("a swizzle has one component or four");
        return fmt::format("vec4({}{}.{})", sign, value, swizzle);
    }

    std::string read_extended_swizzle() {
        std::vector<std::string> parts(4);
        for (std::string& part : parts) {
            in_.expect(",");
            part = read_sign();
            const std::string_view word = in_.take();
            const std::string component = components_of(word).value_or("");
            if (word != "0" && word != "1" && component.size() != 1)
                in_.refuse(fmt::format("expected 0, 1 or a component, not '{}'", word));
            part += component.empty() ? fmt::format("{}.0", word) : "a." + component;
        }
        return join(parts, ", ");
    }

    std::string read_lookup(std::string_view operation) {
        constexpr uint32_t texture_units = 32;
        in_.expect(",");
        in_.expect("texture");
        uint32_t unit = 0;
        if (in_.accept("[")) {
            unit = in_.take_index(texture_units);
            in_.expect("]");
        }
        in_.expect(",");
        for (const TextureTarget& target : texture_targets) {
            if (!in_.accept(target.name))
                continue;
            if (samplers_.emplace(unit, &target).first->second != &target)
                in_.refuse(fmt::format("texture unit {} is used with two targets", unit));
            // A rectangle has no levels to bias, and a direction needs no projection.
            const bool biased = operation == "TXB" && !target.name.ends_with("RECT");
            const bool projected = operation == "TXP" && target.name != "CUBE";
            return fmt::format("{}(unit{}, a.{}{}{})", target.function, unit, target.coordinates,
                               projected ? " / a.w" : "", biased ? ", a.w" : "");
        }
        in_.refuse(fmt::format("unknown texture target '{}'", in_.peek()));
    }

    std::string read_target(bool is_address) {
        const Register target = names_.read_register();
        if (is_address ? target.kind != Kind::Address : target.kind != Kind::Temporary && target.kind != Kind::Result)
            in_.refuse("the instruction cannot write this register");
        if (target.kind != Kind::Result)
            return target.glsl;
        if (target.glsl.starts_with("gl_Position") && options_.contains("ARB_position_invariant"))
            in_.refuse("a position-invariant program cannot write result.position");
        std::string& variable = results_[target.glsl];
        if (variable.empty())
            variable = names_.new_variable("vec4(0, 0, 0, 1)");
        return variable;
    }

    const Operation& find_operation(std::string_view name) const {
        for (const Operation& operation : operations)
            if (operation.name == name && operation.only.value_or(stage_) == stage_)
                return operation;
        in_.refuse(fmt::format("a {} program has no instruction '{}'", stage_name(stage_), name));
    }

    void read_instruction(std::string_view word) {
        const bool saturates = stage_ == Stage::Fragment && word.ends_with("_SAT");
        const Operation& operation = find_operation(word.substr(0, word.size() - (saturates ? 4 : 0)));
        const std::string target = read_target(operation.name == "ARL");
        const std::string mask = read_components();
        for (size_t i = 1; i < mask.size(); ++i)
            if (std::string_view("xyzw").find(mask[i]) <= std::string_view("xyzw").find(mask[i - 1]))
                in_.refuse("a write mask has its components once each, and in order");
        for (unsigned i = 0; i < operation.sources; ++i) {
            in_.expect(",");
            append_format(body_, "{} = {}; ", "abc"[i], read_source());
        }
        const std::string value = !operation.glsl.empty()   ? std::string(operation.glsl)
                                  : operation.name == "SWZ" ? read_extended_swizzle()
                                                            : read_lookup(operation.name);
        append_format(body_, "r = vec4({0}); {1}{2}.{3} = r.{3}; ", value, saturates ? "r = clamp(r, 0.0, 1.0); " : "",
                      target, mask);
    }

    Stage stage_;
    Scanner in_;
    Names names_;
    uint32_t line_;
    std::string body_;
    std::set<std::string> options_;
    std::map<uint32_t, const TextureTarget*> samplers_; // by unit
    std::map<std::string, std::string> results_; // the variable for each statement that stores a result
};

} // namespace

glsl::Source to_glsl(Stage stage, const glsl::Source& program) {
    TEPUI_CHECK(stage == Stage::Vertex || stage == Stage::Fragment);
    // The directives stand on the lines before the program, if the file has so many.
    const uint32_t first_line = std::max(program.first_line, Translator::directive_lines + 1);
    return {program.name, Translator(stage, program).run(), first_line - Translator::directive_lines};
}

} // namespace tepui::arb
