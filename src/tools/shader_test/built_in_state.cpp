// Only what a command has set is stored. Everything else has OpenGL's initial value, which a table gives by name.
#include "tools/shader_test/built_in_state.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "util/bits.h"

namespace tepui::shader_test {

namespace {

// OpenGL's initial state. The first entry whose two parts begin and end a name applies; all else is zero.
struct InitialValue {
    std::string_view prefix;
    std::string_view suffix;
    std::array<float, 4> value;
};
constexpr InitialValue initial_values[] = {
    {"gl_DepthRange", ".far", {1}},
    {"gl_DepthRange", ".diff", {1}},
    {"gl_NormalScale", "", {1}},
    {"gl_", "PlaneS", {1}},
    {"gl_", "PlaneT", {0, 1}},
    {"gl_Fog", ".density", {1}},
    {"gl_Fog", ".end", {1}},
    {"gl_Fog", ".scale", {1}},
    {"gl_Point", ".size", {1}},
    {"gl_Point", ".sizeMax", {1024}},
    {"gl_Point", ".fadeThresholdSize", {1}},
    {"gl_Point", ".distanceConstantAttenuation", {1}},
    {"gl_LightModel", ".ambient", {0.2F, 0.2F, 0.2F, 1}},
    {"gl_LightSource[0]", ".diffuse", {1, 1, 1, 1}},
    {"gl_LightSource[0]", ".specular", {1, 1, 1, 1}},
    {"gl_LightSource", ".position", {0, 0, 1, 0}},
    {"gl_LightSource", ".halfVector", {0, 0, 1, 1}},
    {"gl_LightSource", ".spotDirection", {0, 0, -1}},
    {"gl_LightSource", ".spotCutoff", {180}},
    {"gl_LightSource", ".spotCosCutoff", {-1}},
    {"gl_LightSource", ".constantAttenuation", {1}},
    {"gl_", "Material.ambient", {0.2F, 0.2F, 0.2F, 1}},
    {"gl_", "Material.diffuse", {0.8F, 0.8F, 0.8F, 1}},
    {"gl_", "LightProduct[0].diffuse", {0.8F, 0.8F, 0.8F, 1}},
    {"gl_", "LightModelProduct.sceneColor", {0.04F, 0.04F, 0.04F, 1}},
    {"gl_", ".ambient", {0, 0, 0, 1}},
    {"gl_", ".diffuse", {0, 0, 0, 1}},
    {"gl_", ".specular", {0, 0, 0, 1}},
    {"gl_", ".emission", {0, 0, 0, 1}},
};

constexpr Choice<const char*> light_members[] = {
    {"GL_AMBIENT", "ambient"},
    {"GL_DIFFUSE", "diffuse"},
    {"GL_SPECULAR", "specular"},
    {"GL_POSITION", "position"},
    {"GL_SPOT_CUTOFF", "spotCutoff"},
    {"GL_SPOT_DIRECTION", "spotDirection"},
    {"GL_SPOT_EXPONENT", "spotExponent"},
    {"GL_CONSTANT_ATTENUATION", "constantAttenuation"},
    {"GL_LINEAR_ATTENUATION", "linearAttenuation"},
    {"GL_QUADRATIC_ATTENUATION", "quadraticAttenuation"},
};

} // namespace

// Also the state that derives from it. No command changes the material or the model-view matrix.
void BuiltInState::set_light(const Command& command) {
    const auto set_member = [&](const char* array, const std::string& member, const Vec4& value) {
        set_[fmt::format("{}[{}].{}", array, command.whole(0), member)] = value;
    };
    const auto normalized = [](const Vec4& v) {
        const float length = std::max(std::hypot(v[0], v[1], v[2]), 1e-30F);
        return Vec4{v[0] / length, v[1] / length, v[2] / length, 1};
    };
    const std::string member = choose(command.words[0], light_members, "light parameter");
    auto value = std::bit_cast<Vec4>(command.floats(1));
    set_member("gl_LightSource", member, value);
    if (member == "position") {
        value = normalized(value);
        value[2] += 1; // toward the eye
        set_member("gl_LightSource", "halfVector", normalized(value));
    } else if (member == "spotCutoff") {
        set_member("gl_LightSource", "spotCosCutoff", {std::cos(value[0] * std::numbers::pi_v<float> / 180)});
    } else if (member == "ambient" || member == "diffuse" || member == "specular") {
        const std::vector<float> material = value_of("gl_FrontMaterial." + member, 0);
        for (const char* side : {"gl_FrontLightProduct", "gl_BackLightProduct"})
            set_member(side, member,
                       {value[0] * material[0], value[1] * material[1], value[2] * material[2], material[3]});
    }
}

bool BuiltInState::run(const Command& command, uint32_t width, uint32_t height) {
    std::vector<float> n(command.numbers.begin(), command.numbers.end());
    switch (command.verb) {
    case Verb::ClipPlane:
        set_[fmt::format("gl_ClipPlane[{}]", command.whole(0))] = {n[1], n[2], n[3], n[4]};
        return true;
    case Verb::Light: set_light(command); return true;
    case Verb::Ortho:
    case Verb::Frustum: break;
    default: return false;
    }
    if (n.empty())
        n = {0, float(width), 0, float(height)};
    // The view volume's size and the sum of its bounds, on each axis.
    const float w = n[1] - n[0], h = n[3] - n[2], x = n[1] + n[0], y = n[3] + n[2];
    if (command.verb == Verb::Ortho) {
        projection_ = {2 / w, 0, 0, 0, 0, 2 / h, 0, 0, 0, 0, -1, 0, -x / w, -y / h, 0, 1};
        inverse_projection_ = {w / 2, 0, 0, 0, 0, h / 2, 0, 0, 0, 0, -1, 0, x / 2, y / 2, 0, 1};
        return true;
    }
    const float d = n[5] - n[4], z = n[5] + n[4], near2 = 2 * n[4], both = near2 * n[5];
    projection_ = {near2 / w, 0, 0, 0, 0, near2 / h, 0, 0, x / w, y / h, -z / d, -1, 0, 0, -both / d, 0};
    inverse_projection_ = {w / near2, 0, 0, 0,         0,         h / near2, 0,  0,
                           0,         0, 0, -d / both, x / near2, y / near2, -1, z / both};
    return true;
}

// No command changes the model-view or texture matrices.
std::vector<float> BuiltInState::matrix(std::string_view name, unsigned side) const {
    const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
    const Matrix& projection = has("Inverse") ? inverse_projection_ : projection_;
    std::vector<float> result;
    for (unsigned column = 0; column < side; ++column)
        for (unsigned row = 0; row < side; ++row)
            result.push_back(!has("Projection") ? (row == column ? 1 : 0)
                                                : projection[has("Transpose") ? row * 4 + column : column * 4 + row]);
    return result;
}

std::vector<float> BuiltInState::value_of(const std::string& name, uint32_t index) const {
    for (const std::string& key : {name, fmt::format("{}[{}]", name, index)})
        if (const auto found = set_.find(key); found != set_.end())
            return {found->second.begin(), found->second.end()};
    if (name.find("Matrix") != std::string_view::npos)
        return matrix(name, name == "gl_NormalMatrix" ? 3 : 4);
    if (name == "gl_NumSamples")
        return {float(samples)};
    for (const InitialValue& initial : initial_values)
        if (name.starts_with(initial.prefix) && name.ends_with(initial.suffix))
            return {initial.value.begin(), initial.value.end()};
    return {};
}

} // namespace tepui::shader_test
