// The fields of registers and of packets, and the register file. registers.h, which the build generates from Mesa's
// XML, has a Field for each of them.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "util/bits.h"

namespace tepui::adreno {

struct Field {
    uint32_t word; // the register's number, or the word's place in its packet
    uint8_t low;
    uint8_t width; // over 32 for an address, which goes on in the next word
    uint8_t stride; // in words, if the register is an element of an array
    uint8_t shift; // so many low bits of the value are not stored
    uint8_t radix; // the bits of a fixed-point number's fraction
    bool is_signed;
    uint16_t later; // if the seventh generation has it elsewhere or lacks it, its place in later_fields, from 1
};

// One that is lacking has no width.
extern const Field later_fields[];

// Reads fields from words. `index` picks an element of an array, and is not checked.
class Words {
public:
    explicit Words(std::span<const uint32_t> words = {}) : words_(words) {}

    size_t size() const { return words_.size(); }
    std::span<const uint32_t> from(size_t first) const { return words_.subspan(first); }
    uint32_t operator[](size_t word) const { return words_[word]; }
    // Two words, the low one first.
    uint64_t pair(size_t word) const { return words_[word] | uint64_t{words_[word + 1]} << 32; }

    // Of the chip, if these are its registers. Packets have their fields in the same places on all chips.
    uint32_t generation() const { return generation_; }
    Field placed(Field field) const { return field.later != 0 && generation_ >= 7 ? placed_later(field) : field; }

    uint32_t get(Field field, unsigned index = 0) const {
        field = placed(field);
        const uint32_t bits = get_field(words_[field.word + index * field.stride], field.low, field.width);
        return (field.is_signed ? uint32_t(sign_extend(bits, field.width)) : bits) << field.shift;
    }
    bool is_set(Field field, unsigned index = 0) const { return get(field, index) != 0; }
    // For a field of 64 bits.
    uint64_t address(Field field, unsigned index = 0) const {
        field = placed(field);
        return (pair(field.word + index * field.stride) >> field.low & low_mask(field.width)) << field.shift;
    }
    // For a float or a fixed-point number.
    float real(Field field, unsigned index = 0) const {
        const uint32_t bits = get(field, index);
        return field.radix == 0 ? as_float(bits) : float(int32_t(bits)) / float(1 << field.radix);
    }

protected:
    static Field placed_later(Field field);

    std::span<const uint32_t> words_;
    uint32_t generation_ = 6;
};

// Every register starts as 0. Using a number that Mesa's XML does not list is a fault.
class RegisterFile : public Words {
public:
    // `unlisted` are those that Mesa writes by number.
    RegisterFile(uint32_t generation, std::span<const uint32_t> unlisted);
    RegisterFile(const RegisterFile&) = delete;

    uint32_t read(uint32_t number) const { return values_[checked(number)]; }
    void write(uint32_t number, uint32_t value) { values_[checked(number)] = value; }
    // Leaves the register's other bits alone.
    void set(Field field, uint64_t value, unsigned index = 0);

private:
    static constexpr uint32_t register_count = 0x10000;

    uint32_t checked(uint32_t number) const;

    std::vector<uint32_t> values_;
    std::bitset<register_count> exists_;
};

struct NamedValue {
    uint32_t value;
    const char* name;
};

std::span<const NamedValue> register_names(uint32_t generation);
// The value in hexadecimal, if it has no name.
std::string find_name(std::span<const NamedValue> names, uint32_t value);

} // namespace tepui::adreno
