// A command may set a uniform before any program has been compiled, and each variant may lay uniforms out differently.
// So values are kept by name, and only written, and checked against the uniform's type, when a launch asks for a block.
// The built-in uniforms of the compatibility profile are supplied here too.
#include "tools/shader_test/uniforms.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "util/bits.h"
#include "util/text.h"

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
    {"gl_NumSamples", "", {1}},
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

void store_element(const Uniform& uniform, uint32_t index, const uint32_t* words, ValueType given,
                   std::span<uint8_t> block) {
    // A vector of 64-bit integers is like one that has twice as many words.
    const uint32_t rows = uniform.rows * (uniform.columns == 1 ? given.words : 1);
    for (uint32_t column = 0; column < uniform.columns; ++column)
        for (uint32_t row = 0; row < rows; ++row) {
            uint32_t word = *words++;
            if (uniform.type == BaseType::Bool)
                word = (given.base == BaseType::Float ? as_float(word) != 0 : word != 0) ? 1 : 0;
            const bool by_rows = uniform.row_major && uniform.columns > 1;
            const size_t offset =
                uniform.offset + size_t{index} * uniform.array_stride +
                (by_rows ? row * uniform.matrix_stride + column * 4 : column * uniform.matrix_stride + row * 4);
            if (offset + 4 <= block.size())
                std::memcpy(&block[offset], &word, 4);
        }
}

} // namespace

std::pair<std::string_view, uint32_t> split_array_index(std::string_view name) {
    const size_t open = name.rfind('[');
    if (!name.ends_with(']') || open == std::string_view::npos)
        return {name, 0};
    const std::optional<int64_t> index = parse_integer(name.substr(open + 1, name.size() - open - 2));
    if (!index || *index < 0 || *index > INT32_MAX)
        fail(ErrorKind::InvalidInput, "the array index in '{}' is not a whole number", name);
    return {name.substr(0, open), uint32_t(*index)};
}

// As in OpenGL, the shapes must be equal, and only a boolean may be set from another type. piglit also names a vector
// that is too wide, and then gives just the values that the uniform has.
void Uniforms::Value::check_fits(std::string_view name, ValueType declared) const {
    const bool converts = declared.base == BaseType::Bool && type.words == 1;
    const bool rows_fit =
        type.rows == declared.rows || (type.columns == 1 && type.rows > declared.rows && values_given == declared.rows);
    if (command.line != 0 &&
        (!rows_fit || type.columns != declared.columns || (type.base != declared.base && !converts)))
        fail_at(command, ErrorKind::InvalidInput, "the uniform '{}' has the type {}, and cannot be set as {}", name,
                type_name(declared), type_name(type));
}

Uniforms::Value& Uniforms::store(std::string_view name, ValueType type, std::span<const uint32_t> values) {
    const auto [base, index] = split_array_index(name);
    Value& value = values_[std::string(base)][{block_element_, index}];
    value = {.type = type, .time = ++time_};
    std::copy(values.begin(), values.end(), value.words.begin());
    return value;
}

void Uniforms::set(const Command& command, const std::string& path) {
    Value& value = store(command.words[0], command.type, command.values);
    value.command = {path, command.line};
    value.values_given = command.values_given;
}

// Also the state that derives from it. No command changes the material or the model-view matrix.
void Uniforms::set_light(const Command& command) {
    using Vec4 = std::array<float, 4>;
    const auto set_member = [&](const char* array, const std::string& member, const Vec4& value) {
        store(fmt::format("{}[{}].{}", array, command.whole(0), member), {}, std::bit_cast<runtime::Texel>(value));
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
        const std::vector<float> material = builtin("gl_FrontMaterial." + member);
        for (const char* side : {"gl_FrontLightProduct", "gl_BackLightProduct"})
            set_member(side, member,
                       {value[0] * material[0], value[1] * material[1], value[2] * material[2], material[3]});
    }
}

bool Uniforms::run(const Command& command, uint32_t width, uint32_t height) {
    std::vector<float> n(command.numbers.begin(), command.numbers.end());
    switch (command.verb) {
    case Verb::UboArrayIndex: block_element_ = command.whole(0); return true;
    case Verb::ClipPlane: store(fmt::format("gl_ClipPlane[{}]", command.whole(0)), {}, command.floats(1)); return true;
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
std::vector<float> Uniforms::builtin_matrix(std::string_view name, unsigned side) const {
    const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
    const Matrix& projection = has("Inverse") ? inverse_projection_ : projection_;
    std::vector<float> result;
    for (unsigned column = 0; column < side; ++column)
        for (unsigned row = 0; row < side; ++row)
            result.push_back(!has("Projection") ? (row == column ? 1 : 0)
                                                : projection[has("Transpose") ? row * 4 + column : column * 4 + row]);
    return result;
}

std::vector<float> Uniforms::builtin(std::string_view name) const {
    if (name.find("Matrix") != std::string_view::npos)
        return builtin_matrix(name, name == "gl_NormalMatrix" ? 3 : 4);
    for (const InitialValue& initial : initial_values)
        if (name.starts_with(initial.prefix) && name.ends_with(initial.suffix))
            return {initial.value.begin(), initial.value.end()};
    return {};
}

void Uniforms::fill(std::span<const Uniform> members, uint32_t block_element, uint32_t block_count,
                    std::span<uint8_t> block) const {
    for (const Uniform& uniform : members) {
        const uint32_t count = std::max(uniform.array_size, 1U);
        const size_t words = uniform.initial.size() / count;
        const ValueType initial_type{.base = BaseType::Uint, .words = uint8_t(words / uniform.rows / uniform.columns)};
        for (uint32_t i = 0; i < count && initial_type.words != 0; ++i)
            store_element(uniform, i, &uniform.initial[i * words], initial_type, block);
        if (uniform.name.starts_with("gl_")) {
            const std::vector<float> floats = builtin(uniform.name);
            std::array<uint32_t, 16> bits{};
            std::transform(floats.begin(), floats.end(), bits.begin(),
                           [&](float x) { return uniform.type == BaseType::Float ? as_bits(x) : uint32_t(x); });
            for (uint32_t i = 0; i < count; ++i)
                store_element(uniform, i, bits.data(), {}, block);
        }
        const auto found = values_.find(uniform.name);
        if (found == values_.end())
            continue;
        // Outside an array of blocks, it does not matter which element was chosen when a value was set.
        std::vector<std::pair<const Value*, uint32_t>> settings;
        for (const auto& [where, value] : found->second)
            if (where.second < count && (block_count == 1 || where.first == block_element))
                settings.emplace_back(&value, where.second);
        std::sort(settings.begin(), settings.end(), [](auto a, auto b) { return a.first->time < b.first->time; });
        for (const auto& [value, index] : settings) {
            value->check_fits(uniform.name, {uniform.type, uniform.rows, uniform.columns});
            store_element(uniform, index, value->words.data(), value->type, block);
        }
    }
}

const Uniforms::Value* Uniforms::find(std::string_view name) const {
    const auto [base, index] = split_array_index(name);
    const auto found = values_.find(std::string(base));
    if (found == values_.end())
        return nullptr;
    const Value* latest = nullptr;
    for (const auto& [where, value] : found->second)
        if (where.second == index && (latest == nullptr || value.time > latest->time))
            latest = &value;
    return latest;
}

uint32_t Uniforms::unit(const Resource& resource, uint32_t element) const {
    std::string name = fmt::format("{}[{}]", resource.name, element);
    for (const Uniform& member : resource.members)
        if (member.offset == element)
            name = member.name;
    if (const Value* value = find(name)) {
        value->check_fits(resource.name, {BaseType::Int});
        return value->words[0];
    }
    return resource.has_binding ? resource.binding + element : 0;
}

} // namespace tepui::shader_test
