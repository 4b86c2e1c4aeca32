// The values of an OpenGL program's uniforms, kept by name so that they outlast any one compiled variant.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>

#include "tools/shader_test/built_in_state.h"
#include "util/error.h"

namespace tepui::shader_test {

class Uniforms {
public:
    explicit Uniforms(const File& file) : file_(file) {}

    // Sets `name` as a `uniform` command does. Its type is checked when a shader first needs the value.
    void set(std::string_view name, const Command& command);
    void set_words(std::string_view name, ValueType type, std::span<const uint32_t> words) { store(name, type, words); }
    // Runs such a command in a program that has no names, on the block and the offset that have been chosen.
    void set_in_block(const Command& command);
    // Runs a command that sets a parameter or chooses what `uniform` writes, and says whether it was one.
    bool run(const Command& command);

    // These write the initial and set values, into the default block and into one element of an array of blocks.
    void fill_default_block(const Interface& interface, std::span<uint8_t> block) const;
    void fill_block(const Resource& resource, uint32_t element, std::span<uint8_t> block) const;
    // The unit that an element of a sampler or image reads.
    uint32_t unit(Stage stage, const Resource& resource, uint32_t element) const;

    // What the `block` commands have chosen.
    struct BlockChoice {
        uint32_t element = 0;
        std::optional<uint32_t> binding, offset;
        uint32_t matrix_stride = 0;
        bool row_major = false;
    };
    const BlockChoice& block() const { return block_; }
    // Of separate programs, the one that `active shader program` has chosen.
    std::optional<Stage> active_stage() const { return active_stage_; }

    BuiltInState built_ins;

private:
    struct Value {
        ValueType type;
        std::array<uint32_t, 32> words{};
        uint64_t time = 0;
        Place command; // unknown for the state that other commands set
        size_t values_given = 0;
    };
    struct Slot {
        uint32_t block_element = 0, index = 0;
        uint32_t stage = stage_count; // unless it belongs to one of several separate programs

        bool operator<(const Slot& other) const {
            return std::tie(block_element, index, stage) < std::tie(other.block_element, other.index, other.stage);
        }
    };
    struct BlockWrite {
        uint32_t binding = 0;
        Uniform layout;
        Value value;
    };
    using Elements = std::map<Slot, Value>;

    // `name` may end in an array index. `values` are in column order.
    Value& store(std::string_view name, ValueType type, std::span<const uint32_t> values);
    // The values that a stage sees, or else a block, with their array indices, from the oldest on.
    std::vector<std::pair<const Value*, uint32_t>> settings(const std::string& name, std::optional<Stage> stage,
                                                            std::optional<uint32_t> block_element) const;
    void check_fits(const Value& value, std::string_view name, ValueType declared) const;
    void fill(const Uniform& uniform, std::optional<Stage> stage, std::optional<uint32_t> block_element,
              std::span<uint8_t> block) const;
    void choose_block(const Command& command);
    void set_parameter(const Command& command);

    const File& file_;
    std::unordered_map<std::string, Elements> values_;
    std::vector<BlockWrite> block_writes_;
    uint64_t time_ = 0;
    uint64_t reload_time_ = 0; // loading a program binary forgets the program's own uniforms
    BlockChoice block_;
    std::optional<Stage> active_stage_;
};

// Splits "a[1][2]" into "a[1]" and 2. A name that ends in no index has index 0.
std::pair<std::string_view, uint32_t> split_array_index(std::string_view name);

} // namespace tepui::shader_test
