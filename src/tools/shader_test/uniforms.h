// The values of an OpenGL program's uniforms, kept by name so that they outlast any one compiled variant.
#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>

#include "tools/shader_test/commands.h"
#include "util/error.h"

namespace tepui::shader_test {

class Uniforms {
public:
    // Runs a `uniform` command of that file. Its type is checked when a shader first needs the value.
    void set(const Command& command, const std::string& path);
    // Runs a command that sets compatibility state or chooses a uniform block, and says whether it was one.
    bool run(const Command& command, uint32_t width, uint32_t height);

    // Writes the initial and set values of `members` into one element of an array of blocks.
    void fill(std::span<const Uniform> members, uint32_t block_element, uint32_t block_count,
              std::span<uint8_t> block) const;
    // The unit that an element of a sampler or image reads.
    uint32_t unit(const Resource& resource, uint32_t element) const;

private:
    struct Value {
        ValueType type;
        std::array<uint32_t, 16> words{};
        uint64_t time = 0;
        Place command; // unknown for the state that other commands set
        size_t values_given = 0;

        void check_fits(std::string_view name, ValueType declared) const;
    };
    using Matrix = std::array<float, 16>; // in column order
    using Elements = std::map<std::pair<uint32_t, uint32_t>, Value>; // by block element, then array index

    // `name` may end in an array index. `values` are in column order.
    Value& store(std::string_view name, ValueType type, std::span<const uint32_t> values);
    const Value* find(std::string_view name) const;
    void set_light(const Command& command);
    std::vector<float> builtin(std::string_view name) const;
    std::vector<float> builtin_matrix(std::string_view name, unsigned side) const;

    std::unordered_map<std::string, Elements> values_;
    uint64_t time_ = 0;
    uint32_t block_element_ = 0;
    Matrix projection_{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    Matrix inverse_projection_ = projection_;
};

// Splits "a[1][2]" into "a[1]" and 2. A name that ends in no index has index 0.
std::pair<std::string_view, uint32_t> split_array_index(std::string_view name);

} // namespace tepui::shader_test
