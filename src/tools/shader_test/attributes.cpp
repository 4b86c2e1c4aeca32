// Values are kept as four 32-bit words each, whatever type the file names, and are matched to the vertex shader's
// inputs by name when a draw needs them.
#include "tools/shader_test/attributes.h"

#include <algorithm>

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
        if (input.has_location && input.location == location)
            return &input;
    for (const Varying& input : stage.inputs)
        if (location == 0 && !input.has_location && !input.name.starts_with("gl_") && input.name != "piglit_texcoord")
            return &input;
    return nullptr;
}

driver::VertexAttribute attribute_from(uint32_t location, std::span<const runtime::Texel> values, uint32_t stride) {
    return {location,
            {runtime::Layout::RGBA32, runtime::Numeric::Uint},
            {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()},
            stride};
}

} // namespace

Attributes::Attributes(const File& file) {
    constexpr uint32_t one = as_bits(1);
    current_ = {{"gl_Color", {one, one, one, one}}, {"gl_Normal", {0, 0, one, one}}};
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
    constexpr Choice<BaseType> stored_types[] = {
        {"float", BaseType::Float}, {"int", BaseType::Int},  {"uint", BaseType::Uint}, {"short", BaseType::Int},
        {"ushort", BaseType::Uint}, {"byte", BaseType::Int}, {"ubyte", BaseType::Uint}};
    if (parts[1] == "double" || parts[1] == "half")
        fail(ErrorKind::Unsupported, "vertex data of the type '{}' is not supported", parts[1]);
    ValueType type{choose(parts[1], stored_types, "vertex data type")};
    const std::optional<int64_t> count = parse_integer(parts[2]);
    if (count && *count >= 1 && *count <= 4)
        type.rows = *count;
    else
        type = parse_type(parts[2]);
    if (type.words != 1)
        fail(ErrorKind::Unsupported, "64-bit attributes are not supported");
    const std::optional<int64_t> column = parts.size() == 4 ? parse_integer(parts[3]) : 0;
    if (!column || *column < 0 || *column >= location::first_builtin)
        fail(ErrorKind::InvalidInput, "'{}' names no column of its type", heading);
    const auto [name, index] = split_array_index(parts[0]);
    return {std::string(name), index * type.columns + uint32_t(*column), type.base, type.rows};
}

void Attributes::read_row(const Line& line) {
    const std::vector<std::string_view> words = split_words(line.text);
    size_t next = 0;
    for (Column& column : columns_) {
        if (next + column.components > words.size())
            fail(ErrorKind::InvalidInput, "the row has no values for '{}'", column.name);
        runtime::Texel& value =
            column.rows.emplace_back(runtime::Texel{0, 0, 0, column.type == BaseType::Float ? as_bits(1) : 1});
        for (uint32_t c = 0; c < column.components; ++c)
            value[c] = parse_value(column.type, words[next++]);
    }
}

std::vector<driver::VertexAttribute> Attributes::bind(const Interface& vertex_stage,
                                                      std::span<const Column> columns) const {
    std::vector<driver::VertexAttribute> attributes;
    for (const Varying& input : vertex_stage.inputs) {
        const auto column = std::find_if(columns.begin(), columns.end(), [&](const Column& candidate) {
            return candidate.name == input.name && candidate.element == input.element;
        });
        if (column != columns.end())
            attributes.push_back(attribute_from(input.location, column->rows, sizeof(runtime::Texel)));
        else if (const auto current = current_.find(input.name); current != current_.end())
            attributes.push_back(attribute_from(input.location, {&current->second, 1}, 0));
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
        Column& column = rectangle_.emplace_back(Column{input->name, input->element});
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
