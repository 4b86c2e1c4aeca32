// A configuration byte describes one depth value, or all the words of one colour:
//
//     bits 6-7   3: halves, two to a word    2: depth    0, 1: a word for each channel
//     bits 3-5   7 minus the target
//     bit 2      clear if the four samples follow one another
//     bits 0-1   words minus one; for halves, bit 0 asks for four channels and bit 1 puts the earlier one low
#include "broadcom/simulator/pixels.h"

#include "runtime/host_vectors.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::qpu {
namespace {

constexpr uint32_t tile_type_depth = 2, tile_type_half = 3;

// Bytes that no uniform gave stand for four halves in target 0.
constexpr uint32_t next_configuration(uint32_t config) {
    return config >> 8 | 0xff000000;
}

void split_halves(const uint32_t* __restrict words, uint32_t* __restrict low, uint32_t* __restrict high) {
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        low[lane] = as_bits(half_to_float(uint16_t(words[lane])));
        high[lane] = as_bits(half_to_float(uint16_t(words[lane] >> 16)));
    }
}

} // namespace

struct Pixels::ColorAccess {
    unsigned target, channels;
    bool is_half, per_sample;
    unsigned first_shift; // of the half that holds the earlier channel
};

Lanes whole_pixel_flags(LaneMask live) {
    Lanes flags;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        flags[lane] = (live & lane_bits[lane]) != 0 ? all_sample_flags : 0;
    return flags;
}

void Pixels::reset() {
    for_each_bit(written_targets, [this](unsigned target) { colors[target].channels = 0; });
    written_targets = 0;
    depth_kind = Depth::NotWritten;
    varyings_read_ = channels_done_ = samples_done_ = 0;
    config_ = ~0U;
    has_written_ = has_switched_ = is_past_last_switch_ = false;
    survivors = 0;
}

void Pixels::next_varying(Value& term, Value& constant) {
    if (varyings_read_ == varyings.size())
        fail(ErrorKind::Fault, "ldvary reads past the thread's {} varyings", varyings.size());
    const VaryingTerms& terms = varyings[varyings_read_++];
    term.lanes = terms.varying_term;
    constant.lanes = terms.constant_term;
    term.undefined = constant.undefined = 0;
}

Lanes Pixels::float_coordinate(unsigned axis) const {
    Lanes lanes = axis == 0 ? x : y;
    for (unsigned lane = 0; lane < lane_count; ++lane)
        lanes[lane] = as_bits(float(int32_t(lanes[lane])) + shaded_at[sample_id[lane]][axis]);
    return lanes;
}

void Pixels::note_switch(bool is_last) {
    has_switched_ = true;
    is_past_last_switch_ |= is_last;
}

// The hardware hangs on an access without the lock.
void Pixels::check_scoreboard() const {
    if (scoreboard == Scoreboard::AtFirstSwitch && !has_switched_)
        fail(ErrorKind::Fault, "the tile buffer is used before the first switch has taken the scoreboard");
    if (scoreboard == Scoreboard::AtLastSwitch && !is_past_last_switch_)
        fail(ErrorKind::Fault, "the tile buffer is used before the last switch, at which the shader record has the "
                               "thread take the scoreboard");
}

void Pixels::configure(uint32_t word) {
    if (channels_done_ != 0 || config_ != ~0U)
        fail(ErrorKind::Fault, "tlbu replaces a configuration that is not used up");
    config_ = word;
}

Pixels::ColorAccess Pixels::color_access(bool is_read) {
    if ((channels_done_ != 0 || samples_done_ != 0) && is_reading_ != is_read)
        fail(ErrorKind::Fault, "reads and writes of the tile buffer meet in the middle of a colour");
    is_reading_ = is_read;
    const unsigned target = 7 - get_field(config_, 3, 3);
    if (target >= device_.color_targets)
        fail(ErrorKind::Fault, "the tile buffer of {} has no colour target {}", device_.name, target);
    if (channels_done_ == 0 && samples_done_ == 0 && (written_targets >> target & 1) != 0)
        fail(ErrorKind::Fault, "the simulator does not model using colour target {} again after a write", target);
    const bool is_half = get_field(config_, 6, 2) == tile_type_half;
    return {target, is_half ? 2 + 2 * (config_ & 1) : 1 + (config_ & 3), is_half, (config_ & 4) == 0,
            (config_ & 2) != 0 ? 0U : 16U};
}

// Steps past one word.
void Pixels::advance(const ColorAccess& access) {
    channels_done_ += access.is_half ? 2 : 1;
    if (channels_done_ < access.channels)
        return;
    channels_done_ = 0;
    if (access.per_sample && ++samples_done_ < tile_samples)
        return;
    samples_done_ = 0;
    config_ = next_configuration(config_);
}

void Pixels::write(const Value& value, const Lanes& flags, LaneMask live) {
    check_scoreboard();
    if (!has_written_) {
        surviving_flags = flags;
        survivors = live;
    }
    if (get_field(config_, 6, 2) == tile_type_depth)
        write_depth(value, live);
    else
        write_color(value, live);
    has_written_ = true;
}

void Pixels::write_depth(const Value& value, LaneMask live) {
    if (get_field(config_, 4, 2) != 0)
        fail(ErrorKind::Fault, "the simulator does not model stencil and alpha writes to the tile buffer");
    if (has_written_)
        fail(ErrorKind::Fault, "depth must be the first write to the tile buffer");
    depth_kind = (config_ >> device_.per_pixel_depth_bit & 1) != 0 ? Depth::PerPixel : Depth::Interpolated;
    if (depth_kind == Depth::PerPixel) {
        value.require(live, "the depth");
        depth = value.lanes;
    }
    config_ = next_configuration(config_);
}

void Pixels::write_color(const Value& value, LaneMask live) {
    const ColorAccess access = color_access(false);
    value.require(live, "a colour");
    Color& color = colors[access.target];
    ColorLanes& channels = color.samples[samples_done_];
    if (access.is_half) {
        const unsigned low = access.first_shift == 0 ? 0 : 1;
        runtime::vectorized([&] {
            split_halves(value.lanes.data(), channels[channels_done_ + low].data(),
                         channels[channels_done_ + 1 - low].data());
        });
    } else {
        channels[channels_done_] = value.lanes;
    }
    color.channels = access.channels;
    color.per_sample = access.per_sample;
    written_targets |= 1U << access.target;
    advance(access);
}

void Pixels::read(Value& value) {
    check_scoreboard();
    if (!read_color || get_field(config_, 6, 2) == tile_type_depth)
        fail(ErrorKind::Fault, "the simulator does not model this read of the tile buffer");
    const ColorAccess access = color_access(true);
    if (channels_done_ == 0)
        color_read_ = read_color(access.target, samples_done_);
    value.lanes = color_read_[channels_done_];
    value.undefined = 0;
    if (access.is_half) {
        const Lanes& later = color_read_[channels_done_ + 1];
        for (unsigned lane = 0; lane < lane_count; ++lane)
            value.lanes[lane] = uint32_t{float_to_half(as_float(value.lanes[lane]))} << access.first_shift |
                                uint32_t{float_to_half(as_float(later[lane]))} << (16 - access.first_shift);
    }
    advance(access);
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
    if (channels_done_ != 0 || samples_done_ != 0)
        fail(ErrorKind::Fault, "the thread ends in the middle of a colour");
}

} // namespace tepui::qpu
