// Vertex attributes by name: the [vertex data] section, the corners of `draw rect`, and OpenGL's current values.
#pragma once

#include <string>
#include <vector>

#include "driver/device.h"
#include "tools/shader_test/commands.h"

namespace tepui::shader_test {

class Attributes {
public:
    explicit Attributes(const File& file);

    // `name` may be a location.
    void set_current(const std::string& name, const runtime::Texel& value);

    // The results point into this object, until the next call.
    std::vector<driver::VertexAttribute> for_arrays(const Interface& vertex_stage) const;
    // Each rectangle is x, y, width and height. The vertices make a triangle strip.
    std::vector<driver::VertexAttribute> for_rectangle(const Interface& vertex_stage,
                                                       const std::array<float, 4>& position,
                                                       const std::optional<std::array<float, 4>>& texture);

private:
    struct Column {
        std::string name;
        uint32_t element = 0; // the location, counted from the variable's first
        ValueType type; // as the shader sees it
        ValueType stored; // one component, as the file has it
        bool is_half = false;
        bool is_constant = false; // one row serves all vertices
        std::vector<std::array<uint32_t, 8>> rows;

        bool feeds(const Varying& input) const;
        uint64_t parse(std::string_view text) const;
    };

    static Column parse_heading(std::string_view heading);
    void read_row(const Line& line);
    std::vector<driver::VertexAttribute> bind(const Interface& vertex_stage, std::span<const Column> columns) const;

    std::vector<Column> columns_;
    std::vector<Column> rectangle_;
    std::vector<Column> current_;
};

} // namespace tepui::shader_test
