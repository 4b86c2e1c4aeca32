// Values are kept as the shader sees them, in four components of 32 or 64 bits, and are matched to the vertex shader's
// inputs by name when a draw needs them.
#include "tools/shader_test/attributes.h"

#include <algorithm>
#include <cstring>

#include "tools/shader_test/uniforms.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

// piglit gives its own two attributes locations 0 and 1, and location 0 is also gl_Vertex.
const Varying* input_for_rectangle(const Interface& stage, std::initializer_list<std::string_view> names,
                                   uint32_t location) {
    for (const Varying& input : stage.inputs)
        if (std::find(names.begin(), names.end(), input.name) != names.end())
            return &input;
    for (const Varying& input : stage.inputs)
        if (input.has_location && input.attribute() == location)
            return &input;
    for (const Varying& input : stage.inputs)
        if (location == 0 && !input.has_location && !input.name.starts_with("gl_") && input.name != "piglit_texcoord")
            return &input;
    return nullptr;
}

} // namespace

Attributes::Attributes(const File& file) {
    constexpr uint32_t one = as_bits(1);
    set_current("gl_Color", {one, one, one, one});
    set_current("gl_Normal", {0, 0, one, one});
    for (const Line& line : file.vertex_data) {
        try {
            if (&line != file.vertex_data.data())
                read_row(line);
            else
                for (const std::string_view heading : split_words(line.text))
                    columns_.push_back(parse_heading(heading));
        } catch (const Error& error) {
            throw Error(error.kind(), error.what(), {file.path, line.number});
        }
    }
}

// NAME/TYPE/COUNT, or NAME/STORED_TYPE/GLSL_TYPE and perhaps /COLUMN for a further location.
Attributes::Column Attributes::parse_heading(std::string_view heading) {
    const std::vector<std::string_view> parts = split(heading, '/');
    if (parts.size() != 3 && parts.size() != 4)
        fail(ErrorKind::InvalidInput, "expected a column such as 'position/float/2', not '{}'", heading);
    constexpr Choice<ValueType> stored_types[] = {
        {"float", {BaseType::Float}}, {"half", {BaseType::Float}},  {"double", {BaseType::Float, 1, 1, 2}},
        {"int", {BaseType::Int}},     {"short", {BaseType::Int}},   {"byte", {BaseType::Int}},
        {"uint", {BaseType::Uint}},   {"ushort", {BaseType::Uint}}, {"ubyte", {BaseType::Uint}}};
    const ValueType stored = choose(parts[1], stored_types, "vertex data type");
    ValueType type = stored;
    const std::optional<int64_t> count = parse_integer(parts[2]);
    if (count && *count >= 1 && *count <= 4)
        type.rows = *count;
    else
        type = parse_type(parts[2]);
    // OpenGL converts only to 32-bit floats.
    const bool are_alike =
        type.words == stored.words && (type.base == BaseType::Float) == (stored.base == BaseType::Float);
    if (!are_alike && (type.base != BaseType::Float || type.words != 1))
        fail(ErrorKind::InvalidInput, "values of the type {} cannot feed a {}", parts[1], type_name(type));
    const std::optional<int64_t> column = parts.size() == 4 ? parse_integer(parts[3]) : 0;
    if (!column || *column < 0 || *column >= location::first_builtin)
        fail(ErrorKind::InvalidInput, "'{}' names no column of its type", heading);
    const auto [name, index] = split_array_index(parts[0]);
    return {std::string(name), index * type.columns + uint32_t(*column), type, stored, same_letters(parts[1], "half")};
}

uint64_t Attributes::Column::parse(std::string_view text) const {
    uint64_t bits = parse_component(stored, text);
    if (is_half) {
        constexpr runtime::Format half{runtime::Layout::R16, runtime::Numeric::Float};
        std::array<uint8_t, 2> bytes{uint8_t(bits), uint8_t(bits >> 8)};
        if (!text.starts_with("0x"))
            half.encode({uint32_t(bits)}, bytes.data());
        bits = half.decode(bytes.data())[0];
    }
    const bool converts = type.base == BaseType::Float && (stored.base != type.base || stored.words != type.words);
    return converts ? as_bits(float(component_as_number(stored, bits))) : bits;
}

bool Attributes::Column::feeds(const Varying& input) const {
    if (const std::optional<int64_t> location = parse_integer(name))
        return input.attribute() == *location + element;
    return name == input.name && element == input.element;
}

void Attributes::set_current(const std::string& name, const runtime::Texel& value) {
    std::erase_if(current_, [&](const Column& column) { return column.name == name; });
    current_.push_back({.name = name, .is_constant = true, .rows = {{value[0], value[1], value[2], value[3]}}});
}

void Attributes::read_row(const Line& line) {
    const std::vector<std::string_view> words = split_words(line.text);
    size_t next = 0;
    for (Column& column : columns_) {
        const ValueType& type = column.type;
        if (next + type.rows > words.size())
            fail(ErrorKind::InvalidInput, "the row has no values for '{}'", column.name);
        std::array<uint32_t, 8>& value = column.rows.emplace_back();
        for (size_t c = 0; c < 4; ++c) {
            const uint64_t bits =
                c < type.rows ? column.parse(words[next++]) : parse_component(type, c < 3 ? "0" : "1");
            std::memcpy(&value[c * type.words], &bits, size_t{4} * type.words);
        }
    }
}

std::vector<driver::VertexAttribute> Attributes::bind(const Interface& vertex_stage,
                                                      std::span<const Column> columns) const {
    std::vector<driver::VertexAttribute> attributes;
    for (const Varying& input : vertex_stage.inputs) {
        const Column* source = nullptr;
        for (const std::span<const Column> candidates : {std::span(current_), columns})
            for (const Column& column : candidates)
                source = column.feeds(input) ? &column : source;
        if (source == nullptr)
            continue;
        constexpr uint32_t stride = sizeof source->rows[0];
        const std::span bytes(reinterpret_cast<const uint8_t*>(source->rows.data()), source->rows.size() * stride);
        attributes.push_back({input.location,
                              {runtime::Layout::RGBA32, runtime::Numeric::Uint},
                              bytes.subspan(input.upper_half && !bytes.empty() ? stride / 2 : 0),
                              source->is_constant ? 0 : stride});
    }
    return attributes;
}

std::vector<driver::VertexAttribute> Attributes::for_arrays(const Interface& vertex_stage) const {
    return bind(vertex_stage, columns_);
}

std::vector<driver::VertexAttribute> Attributes::for_rectangle(const Interface& vertex_stage,
                                                               const std::array<float, 4>& position,
                                                               const std::optional<std::array<float, 4>>& texture) {
    rectangle_.clear();
    const auto add = [&](const Varying* input, const std::array<float, 4>& r) {
        if (input == nullptr)
            return;
        Column& column = rectangle_.emplace_back(Column{std::to_string(input->attribute())});
        for (unsigned corner = 0; corner < 4; ++corner)
            column.rows.push_back({as_bits(corner % 2 == 0 ? r[0] : r[0] + r[2]),
                                   as_bits(corner < 2 ? r[1] : r[1] + r[3]), 0, as_bits(1)});
    };
    add(input_for_rectangle(vertex_stage, {"piglit_vertex", "gl_Vertex"}, 0), position);
    if (texture)
        add(input_for_rectangle(vertex_stage, {"piglit_texcoord", "gl_MultiTexCoord0"}, 1), *texture);
    return bind(vertex_stage, rectangle_);
}

} // namespace tepui::shader_test
