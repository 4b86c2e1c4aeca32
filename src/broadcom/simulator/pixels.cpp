#include "broadcom/simulator/pixels.h"

#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::qpu {
namespace {

// Bits 6-7 of a configuration byte. The others are 32-bit colours.
constexpr uint32_t tile_type_depth = 2, tile_type_half = 3;

} // namespace

void Pixels::reset() {
    for (Color& color : colors)
        color.channels = 0;
    depth_kind = Depth::NotWritten;
    varyings_read_ = channels_done_ = 0;
    config_ = ~0U;
    has_written_ = false;
    survivors = 0;
}

const VaryingTerms& Pixels::next_varying() {
    if (varyings_read_ == varyings.size())
        fail(ErrorKind::Fault, "ldvary reads past the thread's {} varyings", varyings.size());
    return varyings[varyings_read_++];
}

void Pixels::configure(uint32_t word) {
    if (channels_done_ != 0 || config_ != ~0U)
        fail(ErrorKind::Fault, "tlbu replaces a configuration that is not used up");
    config_ = word;
}

// A configuration byte is used up by one depth value, or by all the words of one colour.
void Pixels::write(const Value& value, LaneMask live) {
    if (!has_written_)
        survivors = live;
    if (get_field(config_, 6, 2) == tile_type_depth) {
        write_depth(value, live);
        config_ = config_ >> 8 | 0xff000000;
    } else if (write_color(value, live)) {
        config_ = config_ >> 8 | 0xff000000;
    }
    has_written_ = true;
}

void Pixels::write_depth(const Value& value, LaneMask live) {
    if (get_field(config_, 4, 2) != 0)
        fail(ErrorKind::Fault, "the simulator does not model stencil and alpha writes to the tile buffer");
    if (has_written_)
        fail(ErrorKind::Fault, "depth must be the first write to the tile buffer");
    depth_kind = config_ >> device_.per_pixel_depth_bit & 1 ? Depth::PerPixel : Depth::Interpolated;
    if (depth_kind == Depth::PerPixel)
        value.require(live, "the depth");
    depth = value.lanes;
}

// Says whether that was the colour's last word.
bool Pixels::write_color(const Value& value, LaneMask live) {
    if (get_field(config_, 2, 1) == 0)
        fail(ErrorKind::Fault, "the simulator does not model writes to single samples");
    value.require(live, "a colour");
    const uint32_t target = 7 - get_field(config_, 3, 3);
    if (target >= device_.color_targets)
        fail(ErrorKind::Fault, "the tile buffer of {} has no colour target {}", device_.name, target);
    Color& color = colors[target];
    const bool is_half = get_field(config_, 6, 2) == tile_type_half;
    if (is_half) {
        // Bit 1 of the configuration says which half of the word holds the earlier channel.
        const unsigned first_shift = config_ & 2 ? 0 : 16;
        for (const unsigned shift : {first_shift, 16 - first_shift}) {
            Lanes& channel = color.values[channels_done_++];
            for (unsigned lane = 0; lane < lane_count; ++lane)
                channel[lane] = as_bits(half_to_float(uint16_t(value.lanes[lane] >> shift)));
        }
    } else {
        color.values[channels_done_++] = value.lanes;
    }
    color.channels = channels_done_;
    if (channels_done_ == (is_half ? 2 + 2 * (config_ & 1) : 1 + (config_ & 3)))
        channels_done_ = 0;
    return channels_done_ == 0;
}

void Pixels::check_flags_readable() const {
    if (depth_kind != Depth::NotWritten)
        fail(ErrorKind::Fault, "the multisample flags are used after the depth write");
}

void Pixels::check_finished() const {
    if (varyings_read_ != varyings.size())
        fail(ErrorKind::Fault, "the thread ends having read {} of its {} varyings", varyings_read_, varyings.size());
    if (!has_written_ && (!tested_early || device_.always_needs_tile_write))
        fail(ErrorKind::Fault, "a fragment thread ends without a write to the tile buffer");
    if (channels_done_ != 0)
        fail(ErrorKind::Fault, "the thread ends in the middle of a colour");
}

} // namespace tepui::qpu
