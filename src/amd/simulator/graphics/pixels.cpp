// An export is converted in all the wave's lanes, active or not. Only those of the last export stay alive.
// Helpers may take part, as they do in ACO's code when nothing is discarded: they have no samples to write.
#include "amd/simulator/graphics/pixels.h"

#include <algorithm>

#include "runtime/host_vectors.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

// The wave's parameters start at some place in LDS that the shader cannot know.
constexpr uint32_t pixel_primitive_mask = 0x180;

bool is_packed(ExportFormat format) {
    return format >= ExportFormat::Float16 && format <= ExportFormat::Sint16;
}

// From one half of each word to the 32 bits that blending takes.
void unpack_halves(ExportFormat format, const uint32_t* __restrict from, unsigned shift, unsigned count,
                   uint32_t* __restrict to) {
    const auto each = [&](auto convert) {
        runtime::vectorized([&] {
            for (unsigned lane = 0; lane < count; ++lane)
                to[lane] = convert(uint16_t(from[lane] >> shift));
        });
    };
    switch (format) {
    case ExportFormat::Float16: return each([](uint16_t x) { return as_bits(half_to_float(x)); });
    case ExportFormat::Unorm16: return each([](uint16_t x) { return as_bits(float(x) / 65535); });
    case ExportFormat::Snorm16:
        return each([](uint16_t x) { return as_bits(std::max(float(int16_t(x)) / 32767, -1.0F)); });
    case ExportFormat::Sint16: return each([](uint16_t x) { return uint32_t(int16_t(x)); });
    default: return each([](uint16_t x) { return uint32_t{x}; });
    }
}

// Which of an export's four words has red, green, blue and alpha in a format of 32 bits, or 4 for none.
std::array<uint8_t, 4> words_of(ExportFormat format) {
    switch (format) {
    case ExportFormat::R32: return {0, 4, 4, 4};
    case ExportFormat::GR32: return {0, 1, 4, 4};
    case ExportFormat::AR32: return {0, 4, 4, 1};
    default: return {0, 1, 2, 3};
    }
}

} // namespace

void PixelLauncher::load_inputs(Wave& wave, const PixelSource& source) const {
    const uint32_t inputs = state_->inputs;
    if ((inputs & barycentric_inputs) == 0)
        fail(ErrorKind::Fault, "a pixel shader must enable at least one pair of barycentrics");
    if ((inputs >> unsigned(PixelInput::PositionW) & 1) != 0 && (inputs & perspective_inputs) == 0)
        fail(ErrorKind::Fault, "the position's w needs a pair of perspective barycentrics to be enabled");
    unsigned next = 0;
    for_each_bit(inputs | state_->allocated_inputs, [&](unsigned bit) {
        const unsigned first = std::exchange(next, next + vgprs_of(PixelInput(bit)));
        if ((inputs >> bit & 1) == 0)
            return;
        if (next > wave.config().vgpr_count)
            fail(ErrorKind::Fault, "the wave has fewer VGPRs than the hardware fills at its start");
        std::array<uint32_t*, 3> vgprs{};
        for (unsigned index = first; index < next; ++index)
            vgprs[index - first] = wave.write_lanes(vgpr(index), low_mask(lanes_)).data();
        source.fill(PixelInput(bit), vgprs);
    });
}

void PixelLauncher::run(const PixelShaderState& state, const PixelSource& source, runtime::FragmentOutputs& outputs) {
    state_ = &state;
    outputs_ = &outputs;
    lanes_ = 4 * source.quad_count;
    Wave& wave = start_waves(lanes_)[0];
    Reg next = load_user_sgprs(wave, sgpr(0));
    const auto load = [&](uint32_t value) { wave.set_sgpr(std::exchange(next, next + 1), value); };
    load(environment_.primitive_mask = pixel_primitive_mask);
    // No wave overlaps one that is still running, and vertices are not rotated for a shader that asks.
    if (state.has_collision_sgpr)
        load(0);
    if (state.has_provoking_sgpr)
        load(0);
    load_scratch_offset(wave, next);
    wave.set_exec(source.covered);
    environment_.helpers = ~source.covered;
    environment_.parameters = source.parameters;
    std::copy(source.quad_parameters.begin(), source.quad_parameters.end(), environment_.quad_parameters.begin());
    load_inputs(wave, source);

    exported_targets_ = 0;
    exported_ = done_ = false;
    run_workgroup({&wave, 1});
    if (!done_ && (state.must_export || exported_))
        fail(ErrorKind::Fault, "the pixel shader ends without an export that is marked `done`");
    for_each_bit(state.color_targets & ~exported_targets_, [&](unsigned target) {
        for (runtime::WaveWords& channel : outputs.colors[target])
            std::fill_n(channel.begin(), lanes_, 0);
    });
}

void PixelLauncher::receive_color(const Instr& instr, unsigned number, const std::array<const Lanes*, 4>& channels) {
    ExportFormat format = state_->color_formats[number];
    uint32_t targets = state_->color_targets;
    for (unsigned i = 0; i < number; ++i)
        targets &= targets - 1;
    // Room for an export that goes to no target is how a driver lets a shader discard.
    if (format == ExportFormat::Zero || (targets == 0 && format == ExportFormat::Implied))
        fail(ErrorKind::Fault, "colour exports are numbered without gaps, and this one is past the last target");
    if (format == ExportFormat::Implied)
        format = instr.compr ? ExportFormat::Float16 : ExportFormat::ABGR32;
    if (targets == 0 || channels == std::array<const Lanes*, 4>{})
        return;
    if (traits().has_export_flags && is_packed(format) != (instr.compr != 0))
        fail(ErrorKind::Fault, "a colour is exported with `compr` exactly if its format has 16 bits");
    const int target = std::countr_zero(targets);
    exported_targets_ |= 1U << target;
    for (unsigned i = 0; i < 4; ++i) {
        uint32_t* const to = outputs_->colors[target][i].data();
        const unsigned word = is_packed(format) ? i / 2 : words_of(format)[i];
        if (word == 4 || channels[word] == nullptr)
            std::fill_n(to, lanes_, word == 4 && i == 3 ? as_bits(1) : 0);
        else if (is_packed(format))
            unpack_halves(format, channels[word]->data(), 16 * (i % 2), lanes_, to);
        else
            std::copy_n(channels[word]->begin(), lanes_, to);
    }
}

// The channels are depth, stencil, the sample mask, and the alpha that becomes coverage. Without a depth or an alpha,
// a sample mask goes in 16 bits.
void PixelLauncher::receive_depth(const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    ExportFormat format = state_->depth_format;
    if (format == ExportFormat::Implied)
        format = channels[0] == nullptr ? ExportFormat::Uint16 : ExportFormat::ABGR32;
    if (format == ExportFormat::Zero)
        fail(ErrorKind::Fault, "no room has been allocated for a depth export");
    if (traits().has_export_flags && is_packed(format) != (instr.compr != 0))
        fail(ErrorKind::Fault, "a sample mask is exported with `compr` exactly if there is no depth");
    const std::array to{&outputs_->depth, &outputs_->stencil, &outputs_->sample_mask, &outputs_->coverage_alpha};
    for (unsigned i = 0; i < 4; ++i) {
        const unsigned word = is_packed(format) ? i / 2 : words_of(format)[i];
        if (word == 4 || channels[word] == nullptr)
            continue;
        if (!is_packed(format))
            std::copy_n(channels[word]->begin(), lanes_, to[i]->begin());
        else if (i == 1 || i == 2)
            unpack_halves(ExportFormat::Uint16, channels[word]->data(), 16 * (i % 2), lanes_, to[i]->data());
    }
}

// The first colour of each odd lane and the second of each even one have come in each other's place.
void PixelLauncher::unshuffle_dual_source() {
    for (unsigned channel = 0; channel < 4; ++channel)
        for (unsigned lane = 0; lane < lanes_; lane += 2)
            std::swap(outputs_->colors[0][channel][lane + 1], outputs_->colors[1][channel][lane]);
}

void PixelLauncher::receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    const bool has_flags = traits().has_export_flags;
    if (done_ || export_kind(instr) != ExportKind::Pixel || (has_flags && instr.done && !instr.vm))
        fail(ErrorKind::Fault, "a pixel shader exports colours and depth, and the last of them with `done{}`",
             has_flags ? " vm" : "");
    exported_ = true;
    done_ = instr.done != 0;
    const LaneMask lanes = wave.active();
    const bool is_null = has_flags ? instr.target == NullTarget : instr.dmask == 0;
    if (lanes == 0 && (!is_null || !done_))
        fail(ErrorKind::Fault, "an export with no active lane can hang the chip, unless it is {}",
             has_flags ? "`exp null done vm`" : "the last and has no channel");
    if (!is_null && instr.target != MrtZ)
        receive_color(instr, instr.target - (instr.target >= DualSource0 ? DualSource0 : Mrt0), channels);
    else if (!is_null)
        receive_depth(instr, channels);
    if (instr.target == DualSource1) {
        if ((exported_targets_ & 3) != 3)
            fail(ErrorKind::Fault, "the two exports of dual-source blending go to the first two targets, in order");
        unshuffle_dual_source();
    }
    for (unsigned quad = 0; done_ && quad < lanes_ / 4; ++quad)
        outputs_->alive[quad] &= get_field(lanes, 4 * quad, 4);
}

} // namespace tepui::rdna
