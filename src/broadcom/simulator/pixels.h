// What a fragment thread exchanges with the fixed-function hardware: its varyings, and its reads and writes of the tile
// buffer. Lanes 4q to 4q + 3 are a quad, row by row. The quads of one thread may come from different primitives.
//
// Writes are only recorded here. Whoever started the thread tests and blends them once it has ended, which gives the
// hardware's result because the scoreboard lets one thread at a time at a pixel, in the order of the primitives.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "broadcom/qpu/device.h"
#include "broadcom/simulator/value.h"

namespace tepui::qpu {

inline constexpr unsigned tile_color_targets = 8;
inline constexpr unsigned tile_samples = 4;
inline constexpr uint32_t all_sample_flags = (1U << tile_samples) - 1;

// A varying's value is varying_term * W + constant_term; without perspective, the plain sum; when flat, the constant.
// The constant is the same in the lanes of a quad.
struct VaryingTerms {
    Lanes varying_term{};
    Lanes constant_term{};
};

// Red, green, blue and alpha, as 32-bit floats or integers.
using ColorLanes = std::array<Lanes, 4>;

// The multisample flags of a thread whose live pixels are wholly covered.
Lanes whole_pixel_flags(LaneMask live);

class Pixels {
public:
    explicit Pixels(const Device& device) : device_(device) {}

    // Inputs.
    Lanes x{}, y{};
    Lanes back_facing{}; // 0 or 1
    Lanes sample_flags = whole_pixel_flags(all_lanes); // the multisample flags at the start
    Lanes sample_id{}; // 0 unless each sample is shaded apart
    // By sample_id: where in its pixel a lane is shaded.
    std::array<std::array<float, 2>, tile_samples> shaded_at{{{0.5F, 0.5F}}};
    std::vector<VaryingTerms> varyings;
    // The depth test is over before the thread starts.
    bool tested_early = false;
    // The scoreboard is the lock on the thread's pixels. The shader record says at which switch the thread takes it.
    enum class Scoreboard : uint8_t { AtStart, AtFirstSwitch, AtLastSwitch } scoreboard = Scoreboard::AtStart;
    // Gives what a target holds for one sample of each pixel. Without it, reading the tile buffer is a fault.
    std::function<ColorLanes(unsigned target, unsigned sample)> read_color;

    // Outputs.
    struct Color {
        // Only the first, unless the shader wrote each sample apart.
        std::array<ColorLanes, tile_samples> samples{};
        uint8_t channels = 0; // that were written
        bool per_sample = false;
    };
    std::array<Color, tile_color_targets> colors;
    uint8_t written_targets = 0;
    enum class Depth : uint8_t { NotWritten, Interpolated, PerPixel } depth_kind = Depth::NotWritten;
    Lanes depth{};
    // The multisample flags at the first write to the tile buffer, and the lanes that had one.
    Lanes surviving_flags{};
    LaneMask survivors = 0;

    // Forgets the outputs and starts the varyings again.
    void reset();
    void next_varying(Value& term, Value& constant);
    // What fxcd (axis 0) and fycd (axis 1) give.
    Lanes float_coordinate(unsigned axis) const;
    void note_switch(bool is_last);
    // The uniform of tlbu and ldtlbu: a byte for each of the next values, the lowest first.
    void configure(uint32_t word);
    void write(const Value& value, const Lanes& flags, LaneMask live);
    void read(Value& value);
    // Throws a fault if the thread has written depth, after which the multisample flags may not be used.
    void check_flags_readable() const;
    void check_finished() const;

private:
    struct ColorAccess;

    ColorAccess color_access(bool is_read);
    void advance(const ColorAccess& access);
    void write_depth(const Value& value, LaneMask live);
    void write_color(const Value& value, LaneMask live);
    void check_scoreboard() const;

    const Device& device_;
    size_t varyings_read_ = 0;
    uint32_t config_ = ~0U;
    // How far the colour that is being read or written has come.
    uint8_t channels_done_ = 0, samples_done_ = 0;
    bool is_reading_ = false;
    ColorLanes color_read_{};
    bool has_written_ = false;
    bool has_switched_ = false, is_past_last_switch_ = false;
};

} // namespace tepui::qpu
