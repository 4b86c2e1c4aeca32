// One pass over the statements. An instruction becomes "a = ...; b = ...; r = OPERATION; target.mask = r.mask;", so it
// may read what it writes. Results are kept in variables until the end, since GLSL cannot mask the writes to some.
#include <map>
#include <set>

#include "compiler/arb/arb.h"
#include "compiler/arb/bindings.h"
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
    Translator(Stage stage, const glsl::Source& source) : stage_(stage), in_(source), line_(source.first_line) {}

    // All declarations share the first line with the start of main(), which keeps the other lines' numbers.
    std::string run() {
        in_.expect(stage_ == Stage::Vertex ? "!!ARBvp1.0" : "!!ARBfp1.0");
        while (!in_.accept("END")) {
            body_.append(in_.line() - line_, '\n');
            line_ = in_.line();
            read_statement();
            in_.expect(";");
        }
        return fmt::format("{}{} void main() {{ vec4 a, b, c, r; {}{} {}}}\n", directives(), declarations(), locals_,
                           body_, ending());
    }

    static constexpr uint32_t directive_lines = 4;

private:
    using Kind = Register::Kind;
    struct Symbol {
        std::vector<Register> registers;
        bool is_array = false;
        std::string table; // an array's GLSL name, once an address register has indexed it
    };

    // Old chips need GLSL 1.20's small integers, so the version rises only for a layout qualifier.
    std::string directives() const {
        const bool has_layouts = !samplers_.empty() || !attributes_.empty() || !coordinate_layout().empty();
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
        for (const auto& [name, size] : parameter_counts_)
            append_format(text, "uniform vec4 {}[{}]; ", name, size);
        for (const uint32_t index : attributes_)
            append_format(text, "layout(location = {0}) in vec4 attrib{0}; ", index);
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
            do
                declare(in_.take_name(), {{{word == "TEMP" ? Kind::Temporary : Kind::Address, new_variable()}}});
            while (in_.accept(","));
        } else if (word == "ATTRIB" || word == "OUTPUT" || word == "PARAM" || word == "ALIAS") {
            read_declaration(word);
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

    // What nothing has written is undefined, but programs rely on these values.
    std::string new_variable(const char* value = "vec4(0)") {
        std::string name = fmt::format("v{}", variable_count_++);
        append_format(locals_, "vec4 {} = {}; ", name, value);
        return name;
    }

    void declare(const std::string& name, Symbol symbol) {
        if (!names_.emplace(name, symbols_.size()).second)
            in_.refuse(fmt::format("'{}' is declared twice", name));
        symbols_.push_back(std::move(symbol));
    }

    size_t read_declared_name() {
        const std::string name = in_.take_name();
        const auto found = names_.find(name);
        if (found == names_.end())
            in_.refuse(fmt::format("'{}' is not declared", name));
        return found->second;
    }

    void read_declaration(const std::string& keyword) {
        const std::string name = in_.take_name();
        if (keyword == "PARAM" && in_.accept("["))
            return declare(name, read_array());
        in_.expect("=");
        if (keyword == "ALIAS") {
            if (!names_.emplace(name, read_declared_name()).second)
                in_.refuse(fmt::format("'{}' is declared twice", name));
            return;
        }
        const Register bound = read_one_binding();
        const bool is_attribute = bound.kind == Kind::Attribute || bound.kind == Kind::GenericAttribute;
        if (keyword != (bound.kind == Kind::Result ? "OUTPUT" : is_attribute ? "ATTRIB" : "PARAM"))
            in_.refuse(fmt::format("{} cannot name this binding", keyword));
        declare(name, {{bound}});
    }

    Symbol read_array() {
        const uint32_t size = in_.peek() == "]" ? 0 : in_.take_index(max_parameters + 1);
        for (const char* token : {"]", "=", "{"})
            in_.expect(token);
        Symbol array{.is_array = true};
        do {
            for (const Register& element : read_binding(in_, stage_)) {
                if (element.kind != Kind::Constant && !element.is_parameter())
                    in_.refuse("an array holds only parameters");
                if (++array_elements_ > 4 * max_parameters || array.registers.size() == max_parameters)
                    in_.refuse(fmt::format("an array holds at most {} parameters, and all arrays {}", max_parameters,
                                           4 * max_parameters),
                               ErrorKind::Limit);
                array.registers.push_back(element);
            }
        } while (in_.accept(","));
        in_.expect("}");
        if (size != 0 && size != array.registers.size())
            in_.refuse(fmt::format("the array has {} elements, and {} are given", size, array.registers.size()));
        return array;
    }

    Register read_one_binding() {
        const std::vector<Register> registers = read_binding(in_, stage_);
        if (registers.size() != 1)
            in_.refuse("only an array can hold several parameters");
        return registers[0];
    }

    // Only what is read is declared, since a program may name more parameters than a chip has.
    std::string use_parameters(const Register& last) {
        std::string name = parameter_array(stage_, last.kind == Kind::Local);
        parameter_counts_[name] = std::max(parameter_counts_[name], last.index + 1);
        return name;
    }

    std::string value_of(const Register& source) {
        if (source.kind == Kind::Result || source.kind == Kind::Address)
            in_.refuse("a result or an address register cannot be read");
        if (source.kind == Kind::GenericAttribute)
            return fmt::format("attrib{}", *attributes_.insert(source.index).first);
        return source.is_parameter() ? fmt::format("{}[{}]", use_parameters(source), source.index) : source.glsl;
    }

    // An index outside the array is undefined. Here it reads the nearest element.
    Register read_relative_element(Symbol& array) {
        const Register address = symbols_[read_declared_name()].registers[0];
        if (address.kind != Kind::Address)
            in_.refuse("only an address register can index an array");
        in_.expect(".");
        in_.expect("x");
        const float offset = in_.peek() == "]" ? 0 : in_.take_float();
        const std::vector<Register>& all = array.registers;
        const std::string index = fmt::format("clamp({}.x + {:.8e}, 0.0, {}.0)", address.glsl, offset, all.size() - 1);
        bool is_range = all[0].is_parameter();
        for (size_t i = 0; i < all.size() && is_range; ++i)
            is_range = all[i].kind == all[0].kind && all[i].index == all[0].index + i;
        if (is_range)
            return {Kind::Constant, fmt::format("{}[int({} + {}.0)]", use_parameters(all.back()), index, all[0].index)};
        if (array.table.empty()) {
            std::vector<std::string> values(all.size());
            for (size_t i = 0; i < all.size(); ++i)
                values[i] = value_of(all[i]);
            array.table = fmt::format("v{}", variable_count_++);
            append_format(locals_, "vec4 {0}[{1}] = vec4[{1}]({2}); ", array.table, all.size(), join(values, ", "));
        }
        return {Kind::Constant, fmt::format("{}[int({})]", array.table, index)};
    }

    Register read_register() {
        if (at_binding(in_))
            return read_one_binding();
        Symbol& symbol = symbols_[read_declared_name()];
        if (!symbol.is_array)
            return symbol.registers[0];
        in_.expect("[");
        Register element =
            in_.at_number() ? symbol.registers[in_.take_index(symbol.registers.size())] : read_relative_element(symbol);
        in_.expect("]");
        return element;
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
        const std::string value = value_of(read_register());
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
        const Register target = read_register();
        if (is_address ? target.kind != Kind::Address : target.kind != Kind::Temporary && target.kind != Kind::Result)
            in_.refuse("the instruction cannot write this register");
        if (target.kind != Kind::Result)
            return target.glsl;
        if (target.glsl.starts_with("gl_Position") && options_.contains("ARB_position_invariant"))
            in_.refuse("a position-invariant program cannot write result.position");
        std::string& variable = results_[target.glsl];
        if (variable.empty())
            variable = new_variable("vec4(0, 0, 0, 1)");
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
    uint32_t line_;
    std::string locals_, body_;
    uint32_t variable_count_ = 0, array_elements_ = 0;
    std::set<std::string> options_;
    std::vector<Symbol> symbols_;
    std::map<std::string, size_t> names_; // rows of symbols_
    std::map<std::string, uint32_t> parameter_counts_; // by the uniform's name
    std::set<uint32_t> attributes_;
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
