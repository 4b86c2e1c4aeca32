// A binding is a path such as state.light[2].diffuse. Without its index, it is looked up in a table of the built-in
// variables and uniforms that GLSL has for the same state.
#include "compiler/arb/bindings.h"

#include <array>

#include "compiler/arb/arb.h"
#include "util/text.h"

namespace tepui::arb {
namespace {

using Kind = Register::Kind;

// In `glsl`, # stands for the index and @ for the side, Front or Back.
struct Binding {
    std::string_view path;
    std::string_view glsl;
    uint32_t count = 1;
};

constexpr Binding vertex_bindings[] = {
    {"vertex.position", "gl_Vertex"},
    {"vertex.normal", "vec4(gl_Normal, 1)"},
    {"vertex.color", "gl_Color"},
    {"vertex.color.secondary", "gl_SecondaryColor"},
    {"vertex.fogcoord", "vec4(gl_FogCoord, 0, 0, 1)"},
    {"vertex.texcoord", "gl_MultiTexCoord#", 8},
    {"result.position", "gl_Position = {}"},
    {"result.color", "gl_@Color = {}"},
    {"result.color.secondary", "gl_@SecondaryColor = {}"},
    {"result.fogcoord", "gl_FogFragCoord = {}.x"},
    {"result.pointsize", "gl_PointSize = {}.x"},
    {"result.texcoord", "gl_TexCoord[#] = {}", 8},
};

constexpr Binding fragment_bindings[] = {
    {"fragment.position", "gl_FragCoord"},
    {"fragment.color", "gl_Color"},
    {"fragment.color.secondary", "gl_SecondaryColor"},
    {"fragment.fogcoord", "vec4(gl_FogFragCoord, 0, 0, 1)"},
    {"fragment.texcoord", "gl_TexCoord[#]", 8},
    {"result.color", "gl_FragData[#] = {}", 8},
    {"result.depth", "gl_FragDepth = {}.z"},
};

constexpr Binding state_bindings[] = {
    {"state.material.ambient", "gl_@Material.ambient"},
    {"state.material.diffuse", "gl_@Material.diffuse"},
    {"state.material.specular", "gl_@Material.specular"},
    {"state.material.emission", "gl_@Material.emission"},
    {"state.material.shininess", "vec4(gl_@Material.shininess, 0, 0, 1)"},
    {"state.light.ambient", "gl_LightSource[#].ambient", 8},
    {"state.light.diffuse", "gl_LightSource[#].diffuse", 8},
    {"state.light.specular", "gl_LightSource[#].specular", 8},
    {"state.light.position", "gl_LightSource[#].position", 8},
    {"state.light.attenuation",
     "vec4(gl_LightSource[#].constantAttenuation, gl_LightSource[#].linearAttenuation, "
     "gl_LightSource[#].quadraticAttenuation, gl_LightSource[#].spotExponent)",
     8},
    {"state.light.spot.direction", "vec4(gl_LightSource[#].spotDirection, gl_LightSource[#].spotCosCutoff)", 8},
    {"state.light.half", "gl_LightSource[#].halfVector", 8},
    {"state.lightmodel.ambient", "gl_LightModel.ambient"},
    {"state.lightmodel.scenecolor", "gl_@LightModelProduct.sceneColor"},
    {"state.lightprod.ambient", "gl_@LightProduct[#].ambient", 8},
    {"state.lightprod.diffuse", "gl_@LightProduct[#].diffuse", 8},
    {"state.lightprod.specular", "gl_@LightProduct[#].specular", 8},
    {"state.texgen.eye.s", "gl_EyePlaneS[#]", 8},
    {"state.texgen.eye.t", "gl_EyePlaneT[#]", 8},
    {"state.texgen.eye.r", "gl_EyePlaneR[#]", 8},
    {"state.texgen.eye.q", "gl_EyePlaneQ[#]", 8},
    {"state.texgen.object.s", "gl_ObjectPlaneS[#]", 8},
    {"state.texgen.object.t", "gl_ObjectPlaneT[#]", 8},
    {"state.texgen.object.r", "gl_ObjectPlaneR[#]", 8},
    {"state.texgen.object.q", "gl_ObjectPlaneQ[#]", 8},
    {"state.texenv.color", "gl_TextureEnvColor[#]", 8},
    {"state.fog.color", "gl_Fog.color"},
    {"state.fog.params", "vec4(gl_Fog.density, gl_Fog.start, gl_Fog.end, gl_Fog.scale)"},
    {"state.clip.plane", "gl_ClipPlane[#]", 8},
    {"state.point.size", "vec4(gl_Point.size, gl_Point.sizeMin, gl_Point.sizeMax, gl_Point.fadeThresholdSize)"},
    {"state.point.attenuation", "vec4(gl_Point.distanceConstantAttenuation, gl_Point.distanceLinearAttenuation, "
                                "gl_Point.distanceQuadraticAttenuation, 1)"},
    {"state.depth.range", "vec4(gl_DepthRange.near, gl_DepthRange.far, gl_DepthRange.diff, 1)"},
    {"state.matrix.modelview", "gl_ModelViewMatrix@"},
    {"state.matrix.projection", "gl_ProjectionMatrix@"},
    {"state.matrix.mvp", "gl_ModelViewProjectionMatrix@"},
    {"state.matrix.texture", "gl_TextureMatrix@[#]", 8},
};

// A program reads a matrix by rows, and GLSL by columns, so each modifier names the transpose of what it says.
constexpr std::pair<std::string_view, std::string_view> matrix_modifiers[] = {
    {"inverse", "InverseTranspose"}, {"transpose", ""}, {"invtrans", "Inverse"}};

struct Range {
    uint32_t first = 0, last = 0;
};

struct Path {
    std::string name; // without its indices, and without the words that only fill in @
    Range index;
    std::string_view side = "Front";
    std::string_view modifier = "Transpose";
    Range rows{0, 3};
};

Range read_range(Scanner& in, uint32_t limit) {
    Range range;
    range.first = in.take_index(limit);
    range.last = in.accept("..") ? in.take_index(limit) : range.first;
    if (range.last < range.first)
        in.refuse("the range ends before it starts");
    in.expect("]");
    return range;
}

void read_path_word(Scanner& in, Path& path) {
    const std::string word = in.take_name();
    for (const auto& [name, modifier] : matrix_modifiers)
        if (word == name) {
            path.modifier = modifier;
            return;
        }
    if (word == "row") {
        in.expect("[");
        path.rows = read_range(in, 4);
    } else if (word == "back") {
        path.side = "Back";
    } else if (word != "front" && word != "primary") {
        path.name += "." + word;
        if (in.accept("["))
            path.index = read_range(in, max_parameters);
    }
}

// It ends before a swizzle. Only a texture coordinate's name can look like one.
Path read_path(Scanner& in) {
    Path path{in.take_name()};
    while (in.peek() == "." &&
           (!components_of(in.peek(1)) || path.name.ends_with(".eye") || path.name.ends_with(".object"))) {
        in.take();
        read_path_word(in, path);
    }
    return path;
}

const Binding* find_binding(Stage stage, std::string_view name) {
    using Table = std::span<const Binding>;
    for (const Table table : {stage == Stage::Vertex ? Table(vertex_bindings) : fragment_bindings, {state_bindings}})
        for (const Binding& binding : table)
            if (binding.path == name)
                return &binding;
    return nullptr;
}

std::string fill_in(std::string_view pattern, uint32_t index, std::string_view word) {
    std::string text;
    for (const char c : pattern)
        text += c == '#' ? std::to_string(index) : c == '@' ? std::string(word) : std::string(1, c);
    return text;
}

// Braces that hold fewer than four numbers are filled up from 0, 0, 0, 1. A bare number is repeated.
Register read_literal(Scanner& in) {
    std::array<float, 4> value{0, 0, 0, 1};
    if (in.accept("{")) {
        for (size_t i = 0; i == 0 || (i < 4 && in.accept(",")); ++i)
            value[i] = in.take_float();
        in.expect("}");
    } else {
        value.fill(in.take_float());
    }
    return {Kind::Constant,
            fmt::format("vec4({:.8e}, {:.8e}, {:.8e}, {:.8e})", value[0], value[1], value[2], value[3])};
}

bool at_literal(const Scanner& in) {
    return in.at_number() || in.peek() == "{" || in.peek() == "-" || in.peek() == "+";
}

} // namespace

std::string parameter_array(Stage stage, bool is_local) {
    return fmt::format("{}_program_{}", stage_name(stage), is_local ? "local" : "env");
}

bool at_binding(const Scanner& in) {
    const std::string_view word = in.peek();
    return at_literal(in) || word == "vertex" || word == "fragment" || word == "result" || word == "state" ||
           word == "program";
}

std::vector<Register> read_binding(Scanner& in, Stage stage) {
    if (at_literal(in))
        return {read_literal(in)};
    const Path path = read_path(in);
    std::vector<Register> registers;
    if (path.name == "program.local" || path.name == "program.env") {
        for (uint32_t i = path.index.first; i <= path.index.last; ++i)
            registers.push_back({path.name == "program.env" ? Kind::Env : Kind::Local, "", i});
        return registers;
    }
    constexpr uint32_t generic_attributes = 16;
    const uint32_t index = path.index.last;
    if (path.name == "vertex.attrib" && stage == Stage::Vertex && index < generic_attributes)
        return {index == 0 ? Register{Kind::Attribute, "gl_Vertex"} : Register{Kind::GenericAttribute, "", index}};
    const Binding* binding = find_binding(stage, path.name);
    if (binding == nullptr && path.name.starts_with("state.matrix.p"))
        in.refuse(fmt::format("the binding {} is not supported", path.name), ErrorKind::Unsupported);
    if (binding == nullptr)
        in.refuse(fmt::format("a {} program has no binding {}", stage_name(stage), path.name));
    if (index >= binding->count || index != path.index.first)
        in.refuse(fmt::format("{} takes one index below {}", path.name, binding->count));
    if (!path.name.starts_with("state.matrix")) {
        const Kind kind = path.name.starts_with("state")    ? Kind::Constant
                          : path.name.starts_with("result") ? Kind::Result
                                                            : Kind::Attribute;
        return {{kind, fill_in(binding->glsl, index, path.side)}};
    }
    for (uint32_t row = path.rows.first; row <= path.rows.last; ++row)
        registers.push_back({Kind::Constant, fmt::format("{}[{}]", fill_in(binding->glsl, index, path.modifier), row)});
    return registers;
}

} // namespace tepui::arb
