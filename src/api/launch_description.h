// A back end's launch struct as named numbers and tables: the form in which the C API and the JSON give it out.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "compiler/compiled.h"

namespace tepui {

struct LaunchDescription {
    struct Value {
        const char* name;
        uint32_t value;
    };
    struct Table {
        const char* name;
        const char* columns; // separated by single spaces
        std::vector<uint32_t> words;
    };

    std::vector<Value> values;
    std::vector<Table> tables;

    void add(const char* name, auto value) { values.push_back({name, uint32_t(value)}); }

    // `row` turns an element into a std::array of as many words as there are columns.
    void add_table(const char* name, const char* columns, const auto& elements, auto row) {
        Table table{name, columns, {}};
        for (const auto& element : elements)
            for (const uint32_t word : row(element))
                table.words.push_back(word);
        tables.push_back(std::move(table));
    }
};

// A row for add_table().
template <typename... Members>
std::array<uint32_t, sizeof...(Members)> launch_row(Members... members) {
    return {uint32_t(members)...};
}

// Empty for a target that this build lacks.
LaunchDescription describe_launch(std::string_view target, const CompiledShader& shader);

} // namespace tepui
