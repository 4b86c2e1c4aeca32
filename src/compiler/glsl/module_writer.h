// Writing SPIR-V instructions, and constants of the types that a module already has.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <spirv/unified1/spirv.h>

namespace tepui::glsl {

using Words = std::span<const uint32_t>;

inline constexpr size_t max_instruction_words = 0xffff;

// A composite constant that is too long for one instruction is continued as in SPV_INTEL_long_constant_composite.
void append(std::vector<uint32_t>& out, SpvOp op, Words operands);
void append(std::vector<uint32_t>& out, SpvOp op, std::initializer_list<uint32_t> operands);
void append_with_string(std::vector<uint32_t>& out, SpvOp op, std::vector<uint32_t> operands, std::string_view text);

class ConstantWriter {
public:
    explicit ConstantWriter(uint32_t first_free_id) : bound_(first_free_id) {}

    // Every type and constant of the module must be noted, in order. The words must stay where they are.
    void note(SpvOp op, Words instruction);
    uint32_t pointee_of(uint32_t pointer_type) const { return definitions_.at(pointer_type)[3]; }

    // Appends the constant of this type with these scalars, matrices by column, and returns its id. It may use the
    // scalars of earlier ones, so they must go into the module in the same order.
    uint32_t write(std::vector<uint32_t>& out, uint32_t type, std::span<const double> scalars);
    // The same for a vector of integers, whose components are the specialization constants from 0 on, all 1.
    uint32_t write_specializable(std::vector<uint32_t>& out, std::vector<uint32_t>& decorations, uint32_t type);

    uint32_t bound() const { return bound_; }
    bool has_written_long_constant() const { return has_written_long_constant_; }

private:
    // Takes its scalars from the front of `rest`.
    uint32_t write_part(std::vector<uint32_t>& out, uint32_t type, std::span<const double>& rest);
    void write_scalar(std::vector<uint32_t>& out, Words type, uint32_t id, double value) const;

    std::unordered_map<uint32_t, Words> definitions_;
    std::map<std::pair<uint32_t, uint64_t>, uint32_t> scalars_; // by their type and the bits of their double
    uint32_t bound_;
    bool has_written_long_constant_ = false;
};

} // namespace tepui::glsl
