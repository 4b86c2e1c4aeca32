// Stored form of plain data. A struct takes part by listing its members once:
//
//     void fields(auto& archive) { archive(threads, uniforms, name); }
//
// Each struct is stored with its length, and members missing from the end keep their defaults. So older files stay
// readable as long as members and enumerators are only ever appended.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "util/error.h"

namespace tepui {

template <typename T>
concept ArchivedAsNumber = std::is_integral_v<T> || std::is_enum_v<T>;

class ArchiveWriter {
public:
    void operator()(const auto&... members) { (write(members), ...); }
    const std::vector<uint8_t>& bytes() const { return bytes_; }

private:
    template <typename T>
    void write(const T& value) {
        if constexpr (ArchivedAsNumber<T>) {
            auto rest = uint64_t(value);
            for (; rest >= 0x80; rest >>= 7)
                bytes_.push_back(uint8_t(rest | 0x80));
            bytes_.push_back(uint8_t(rest));
        } else if constexpr (std::is_same_v<T, float>) {
            write(std::bit_cast<uint32_t>(value));
        } else if constexpr (std::is_same_v<T, std::vector<uint8_t>>) {
            write(value.size());
            write_bytes(value);
        } else if constexpr (requires { value.begin(); }) {
            write(value.size());
            for (const auto& element : value)
                write(element);
        } else {
            const size_t start = bytes_.size();
            bytes_.push_back(0);
            const_cast<T&>(value).fields(*this);
            set_length(start);
        }
    }

    // The same as a number for each, but with no branch.
    void write_bytes(std::span<const uint8_t> bytes) {
        const size_t start = bytes_.size();
        bytes_.resize(start + 2 * bytes.size());
        uint8_t* out = bytes_.data() + start;
        for (const uint8_t byte : bytes) {
            out[0] = byte;
            out[1] = 1;
            out += 1 + (byte >> 7);
        }
        bytes_.resize(size_t(out - bytes_.data()));
    }

    // Puts the length of what follows the byte at `start` in its place.
    void set_length(size_t start) {
        size_t rest = bytes_.size() - start - 1;
        for (; rest >= 0x80; rest >>= 7)
            bytes_.insert(bytes_.begin() + ptrdiff_t(start++), uint8_t(rest | 0x80));
        bytes_[start] = uint8_t(rest);
    }

    std::vector<uint8_t> bytes_;
};

class ArchiveReader {
public:
    explicit ArchiveReader(std::span<const uint8_t> bytes) : rest_(bytes) {}
    void operator()(auto&... members) { ((rest_.empty() ? void() : read(members)), ...); }

private:
    static void require(bool intact) {
        if (!intact)
            fail(ErrorKind::InvalidInput, "the stored data is damaged");
    }

    uint64_t read_number() {
        uint64_t number = 0;
        for (unsigned shift = 0;; shift += 7) {
            require(!rest_.empty() && shift < 64);
            const uint8_t byte = rest_.front();
            rest_ = rest_.subspan(1);
            number |= uint64_t(byte & 0x7f) << shift;
            if (byte < 0x80)
                return number;
        }
    }

    size_t read_length() {
        const uint64_t length = read_number();
        require(length <= rest_.size());
        return length;
    }

    template <typename T>
    void read(T& value) {
        if constexpr (ArchivedAsNumber<T>) {
            value = T(read_number());
        } else if constexpr (std::is_same_v<T, float>) {
            value = std::bit_cast<float>(uint32_t(read_number()));
        } else if constexpr (requires { value.begin(); }) {
            const size_t length = read_length();
            if constexpr (requires { value.resize(length); })
                value.resize(length);
            require(length <= value.size());
            for (size_t i = 0; i < length; ++i)
                read(value[i]);
        } else {
            const size_t length = read_length();
            ArchiveReader inner(rest_.first(length));
            rest_ = rest_.subspan(length);
            value.fields(inner);
        }
    }

    std::span<const uint8_t> rest_;
};

template <typename T>
std::vector<uint8_t> to_archive(const T& value) {
    ArchiveWriter writer;
    writer(value);
    return writer.bytes();
}

template <typename T>
T from_archive(std::span<const uint8_t> bytes) {
    T value{};
    ArchiveReader{bytes}(value);
    return value;
}

} // namespace tepui
