// A position in one kind of array. Each kind is a type of its own, so a block cannot be passed, assigned or compared
// where a value is meant, and a plain number becomes an index only where the code says so. It reads as a number without
// a cast, so that side tables can be plain vectors.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>

namespace tepui {

template <typename Kind>
class Index {
public:
    constexpr Index() = default;
    template <std::integral Number>
    constexpr explicit Index(Number number) : number_(uint32_t(number)) {}

    constexpr operator uint32_t() const { return number_; }

    constexpr Index& operator++() { return *this += 1; }
    constexpr Index& operator--() { return *this -= 1; }
    constexpr Index operator++(int) { return Index(number_++); }
    constexpr Index operator--(int) { return Index(number_--); }
    constexpr Index& operator+=(std::integral auto distance) { return *this = *this + distance; }
    constexpr Index& operator-=(std::integral auto distance) { return *this = *this - distance; }
    constexpr Index operator+(std::integral auto distance) const { return Index(number_ + distance); }
    constexpr Index operator-(std::integral auto distance) const { return Index(number_ - distance); }

    template <typename Other>
    requires(!std::same_as<Kind, Other>) bool operator==(Index<Other>) const = delete;
    template <typename Other>
    requires(!std::same_as<Kind, Other>) std::strong_ordering operator<=>(Index<Other>) const = delete;

private:
    uint32_t number_ = 0;
};

} // namespace tepui
