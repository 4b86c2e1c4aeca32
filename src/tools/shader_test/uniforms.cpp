// A command may set a uniform before any program has been compiled, and each variant may lay uniforms out differently.
// So values are kept by name, and only written, and checked against the uniform's type, when a launch asks for a block.
#include "tools/shader_test/uniforms.h"

#include <algorithm>
#include <cstring>

#include "compiler/arb/arb.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

void store_element(const Uniform& uniform, uint32_t index, const uint32_t* words, ValueType given,
                   std::span<uint8_t> block) {
    const uint32_t bytes = 4 * given.words;
    const bool by_rows = uniform.row_major && uniform.columns > 1;
    for (size_t column = 0; column < uniform.columns; ++column)
        for (size_t row = 0; row < std::min(uniform.rows, given.rows); ++row, words += given.words) {
            const uint32_t truth = (given.base == BaseType::Float ? as_float(*words) != 0 : *words != 0) ? 1 : 0;
            const size_t offset =
                uniform.offset + size_t{index} * uniform.array_stride +
                (by_rows ? row * uniform.matrix_stride + column * bytes : column * uniform.matrix_stride + row * bytes);
            if (offset + bytes <= block.size())
                std::memcpy(&block[offset], uniform.type == BaseType::Bool ? &truth : words, bytes);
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
void Uniforms::check_fits(const Value& value, std::string_view name, ValueType declared) const {
    const ValueType& type = value.type;
    const bool converts = declared.base == BaseType::Bool && type.words == 1;
    const bool rows_fit = type.rows == declared.rows ||
                          (type.columns == 1 && type.rows > declared.rows && value.values_given == declared.rows);
    if (value.command.line == 0 || (rows_fit && type.columns == declared.columns && type.words == declared.words &&
                                    (type.base == declared.base || converts)))
        return;
    // The front end has made a handle of each sampler and image, and such a one can still be set to a unit.
    if (type_name(type) == "int" && type_name(declared) == "uvec2" && file_.mentions("GL_ARB_bindless_texture"))
        return;
    fail_at(value.command, ErrorKind::InvalidInput, "the uniform '{}' has the type {}, and cannot be set as {}", name,
            type_name(declared), type_name(type));
}

Uniforms::Value& Uniforms::store(std::string_view name, ValueType type, std::span<const uint32_t> values) {
    const auto [base, index] = split_array_index(name);
    Value& value =
        values_[std::string(base)][{block_.element, index, active_stage_ ? unsigned(*active_stage_) : stage_count}];
    value = {.type = type, .time = ++time_};
    std::copy(values.begin(), values.end(), value.words.begin());
    return value;
}

void Uniforms::set(std::string_view name, const Command& command) {
    Value& value = store(name, command.type, command.values);
    value.command = {file_.path, command.line};
    value.values_given = command.values_given;
}

void Uniforms::set_in_block(const Command& command) {
    if (!block_.binding || !block_.offset)
        fail(ErrorKind::InvalidInput, "SPIR-V has no names, so a uniform needs a location, or else a 'block binding' "
                                      "and a 'block offset'");
    const ValueType& type = command.type;
    BlockWrite& write = block_writes_.emplace_back(BlockWrite{*block_.binding + block_.element});
    write.layout = {.type = type.base,
                    .rows = type.rows,
                    .columns = type.columns,
                    .row_major = block_.row_major,
                    .offset = *block_.offset,
                    .matrix_stride = block_.matrix_stride};
    write.value.type = type;
    std::copy(command.values.begin(), command.values.end(), write.value.words.begin());
}

void Uniforms::choose_block(const Command& command) {
    const uint32_t value = command.whole(0);
    switch (find_choice(join(command.words, " "), {"array index", "binding", "offset", "matrix stride", "row major"},
                        "property of a block")) {
    case 0: block_.element = value; break;
    case 1: block_.binding = value; break;
    case 2: block_.offset = value; break;
    case 3: block_.matrix_stride = value; break;
    default: block_.row_major = value != 0; break;
    }
}

void Uniforms::set_parameter(const Command& command) {
    const size_t kind = find_choice(command.words[0], {"env_vp", "local_vp", "env_fp", "local_fp"}, "parameter");
    if (command.whole(0) >= arb::max_parameters)
        fail(ErrorKind::Limit, "a program has at most {} parameters of a kind", arb::max_parameters);
    const std::string array = arb::parameter_array(kind < 2 ? Stage::Vertex : Stage::Fragment, kind % 2 == 1);
    store(fmt::format("{}[{}]", array, command.whole(0)), {BaseType::Float, 4}, command.floats(1));
}

bool Uniforms::run(const Command& command) {
    switch (command.verb) {
    case Verb::Block: choose_block(command); break;
    case Verb::Parameter: set_parameter(command); break;
    case Verb::ProgramBinary: reload_time_ = time_; break;
    case Verb::ActiveProgram:
        if (file_.linkage != link::Linkage::ProgramForEachStage)
            fail(ErrorKind::InvalidInput, "the file has only one program, since it lacks 'SSO ENABLED'");
        active_stage_ = parse_shader_type(command.words[0]);
        break;
    default: return false;
    }
    return true;
}

std::vector<std::pair<const Uniforms::Value*, uint32_t>>
Uniforms::settings(const std::string& name, std::optional<Stage> stage, std::optional<uint32_t> block_element) const {
    std::vector<std::pair<const Value*, uint32_t>> seen;
    const auto found = values_.find(name);
    if (found == values_.end())
        return seen;
    for (const auto& [slot, value] : found->second)
        if (stage ? value.time > reload_time_ && (slot.stage == stage_count || slot.stage == unsigned(*stage))
                  : block_element.value_or(slot.block_element) == slot.block_element)
            seen.emplace_back(&value, slot.index);
    std::sort(seen.begin(), seen.end(), [](auto a, auto b) { return a.first->time < b.first->time; });
    return seen;
}

void Uniforms::fill(const Uniform& uniform, std::optional<Stage> stage, std::optional<uint32_t> block_element,
                    std::span<uint8_t> block) const {
    const uint32_t count = std::max(uniform.array_size, 1U);
    const size_t words = uniform.initial.size() / count;
    const ValueType declared{uniform.type, uniform.rows, uniform.columns, uint8_t(uniform.bit_size == 64 ? 2 : 1)};
    for (uint32_t i = 0; i < count && words != 0; ++i)
        store_element(uniform, i, &uniform.initial[i * words], declared, block);
    for (uint32_t i = 0; i < count && uniform.name.starts_with("gl_"); ++i) {
        const std::vector<float> floats = built_ins.value_of(uniform.name, i);
        std::array<uint32_t, 16> bits{};
        std::transform(floats.begin(), floats.end(), bits.begin(),
                       [&](float x) { return uniform.type == BaseType::Float ? as_bits(x) : uint32_t(x); });
        store_element(uniform, i, bits.data(), declared, block);
    }
    for (const auto& [value, index] : settings(uniform.name, stage, block_element))
        if (index < count) {
            // In a block glslang makes a uint of a boolean.
            ValueType type = declared;
            if (!stage && type.base == BaseType::Uint && type.words == 1 && value->type.base != type.base)
                type.base = BaseType::Bool;
            // There piglit also writes just the first components of a vector, if that is the command's type.
            if (!stage && type.columns == 1)
                type.rows = std::min(type.rows, value->type.rows);
            check_fits(*value, uniform.name, type);
            store_element(uniform, index, value->words.data(), value->type, block);
        }
}

void Uniforms::fill_default_block(const Interface& interface, std::span<uint8_t> block) const {
    for (const Uniform& uniform : interface.uniforms)
        fill(uniform, interface.stage, std::nullopt, block);
}

void Uniforms::fill_block(const Resource& resource, uint32_t element, std::span<uint8_t> block) const {
    for (const BlockWrite& write : block_writes_)
        if (write.binding == resource.binding + element)
            store_element(write.layout, 0, write.value.words.data(), write.value.type, block);
    // Outside an array of blocks, it does not matter which element was chosen when a value was set.
    for (const Uniform& uniform : resource.members)
        fill(uniform, std::nullopt, resource.array_size > 1 ? std::optional(element) : std::nullopt, block);
}

uint32_t Uniforms::unit(Stage stage, const Resource& resource, uint32_t element) const {
    std::string name = fmt::format("{}[{}]", resource.name, element);
    for (const Uniform& member : resource.members)
        if (member.offset == element)
            name = member.name;
    const auto [base, wanted] = split_array_index(name);
    uint32_t unit = resource.has_binding ? resource.binding + element : 0;
    for (const auto& [value, index] : settings(std::string(base), stage, std::nullopt))
        if (index == wanted) {
            check_fits(*value, resource.name, {BaseType::Int});
            unit = value->words[0];
        }
    return unit;
}

} // namespace tepui::shader_test
