// What a fragment thread exchanges with the fixed-function hardware: its varyings, and its writes to the tile buffer.
// Lanes 4q to 4q + 3 are a quad, row by row.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "broadcom/qpu/device.h"
#include "broadcom/simulator/value.h"

namespace tepui::qpu {

inline constexpr unsigned tile_color_targets = 8;

// A varying's value is varying_term * W + constant_term; without perspective, the plain sum; when flat, the constant.
struct VaryingTerms {
    Lanes varying_term{};
    uint32_t constant_term = 0;
};

class Pixels {
public:
    explicit Pixels(const Device& device) : device_(device) {}

    // Inputs.
    Lanes x{}, y{};
    bool back_facing = false;
    std::vector<VaryingTerms> varyings;
    // The depth test is over before the thread starts.
    bool tested_early = false;

    // Outputs. A target's channels are 32-bit floats or integers; `channels` counts those that were written.
    struct Color {
        std::array<Lanes, 4> values{};
        uint8_t channels = 0;
    };
    std::array<Color, tile_color_targets> colors;
    enum class Depth : uint8_t { NotWritten, Interpolated, PerPixel } depth_kind = Depth::NotWritten;
    Lanes depth{};
    // The lanes that had a multisample flag at the first write to the tile buffer.
    LaneMask survivors = 0;

    // Forgets the outputs and starts the varyings again.
    void reset();
    const VaryingTerms& next_varying();
    // The uniform of tlbu: a byte for each of the next values, the lowest first.
    void configure(uint32_t word);
    void write(const Value& value, LaneMask live);
    // Throws a fault if the thread has written depth, after which the multisample flags may not be used.
    void check_flags_readable() const;
    void check_finished() const;

private:
    void write_depth(const Value& value, LaneMask live);
    bool write_color(const Value& value, LaneMask live);

    const Device& device_;
    size_t varyings_read_ = 0;
    uint32_t config_ = ~0U;
    // Of the colour that is being written.
    uint8_t channels_done_ = 0;
    bool has_written_ = false;
};

} // namespace tepui::qpu
