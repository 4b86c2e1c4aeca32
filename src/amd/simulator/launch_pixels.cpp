// Pixel waves: their initial registers, and the rules of their exports.
#include "amd/simulator/launch.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

// One primitive in the wave, whose parameters start at some place in LDS that the shader cannot know.
constexpr uint32_t pixel_primitive_mask = 0x180;

uint32_t pixel_input(const PixelWork& work, PixelInput input, unsigned part, unsigned lane) {
    const runtime::Quad& quad = work.quads[lane / 4];
    if (input < PixelInput::PositionX) {
        const runtime::Barycentric at = (input < PixelInput::LinearSample ? quad.perspective : quad.linear)[lane % 4];
        return as_bits(part == 0 ? at.i : at.j);
    }
    switch (input) {
    case PixelInput::FrontFace: return as_bits(work.front_facing ? 1 : -1);
    case PixelInput::Ancillary: return work.sample << 8;
    case PixelInput::SampleCoverage: return (quad.coverage >> lane % 4 & 1) * work.covered_samples;
    default: return as_bits(work.positions[lane][unsigned(input) - unsigned(PixelInput::PositionX)]);
    }
}

} // namespace

void PixelLauncher::run(const PixelWork& work, std::span<runtime::QuadOutput> outputs) {
    if ((work.inputs & barycentric_inputs) == 0)
        fail(ErrorKind::Fault, "a pixel shader must enable at least one pair of barycentrics");
    if ((work.inputs >> unsigned(PixelInput::PositionW) & 1) != 0 && (work.inputs & perspective_inputs) == 0)
        fail(ErrorKind::Fault, "the position's w needs a pair of perspective barycentrics to be enabled");
    const uint32_t lanes = 4 * work.quads.size();
    Wave& wave = start_waves(lanes)[0];
    const Reg next = load_user_sgprs(wave, sgpr(0));
    wave.set_sgpr(next, environment_.primitive_mask = pixel_primitive_mask);
    load_scratch_offset(wave, next + 1);
    environment_.parameters = work.parameters;

    LaneMask covered = 0;
    for (size_t i = 0; i < work.quads.size(); ++i)
        covered |= LaneMask{work.quads[i].coverage} << 4 * i;
    wave.set_exec(covered);
    environment_.helpers = ~covered;
    unsigned index = 0;
    for_each_bit(work.inputs, [&](unsigned bit) {
        for (unsigned part = 0; part < vgprs_of(PixelInput(bit)); ++part)
            load_vgpr(wave, index++, lanes,
                      [&](unsigned lane) { return pixel_input(work, PixelInput(bit), part, lane); });
    });
    outputs_ = outputs;
    color_targets_ = work.color_targets;
    done_ = false;
    masked_out_ = 0;
    run_workgroup({&wave, 1});
    if (!done_)
        fail(ErrorKind::Fault, "the pixel shader ends without an export that is marked `done`");
}

void PixelLauncher::receive_color(const Instr& instr, const std::array<const Lanes*, 4>& channels, LaneMask lanes) {
    uint32_t targets = color_targets_;
    for (unsigned i = 0; i < instr.target; ++i)
        targets &= targets - 1;
    if (targets == 0)
        fail(ErrorKind::Fault, "colour exports are numbered without gaps, and this one is past the last target");
    const int target = std::countr_zero(targets);
    for_each_bit(lanes, [&](unsigned lane) {
        for (unsigned i = 0; i < 4; ++i)
            if (const Lanes* values = channels[instr.compr ? i / 2 : i])
                outputs_[lane / 4].color[target][lane % 4][i] =
                    instr.compr ? as_bits(half_to_float((*values)[lane] >> 16 * (i % 2))) : (*values)[lane];
    });
}

// The sample mask is the third channel, which is 16 bits wide unless there is a depth.
void PixelLauncher::receive_depth(const Instr& instr, const std::array<const Lanes*, 4>& channels, LaneMask lanes) {
    const Lanes *depth = channels[0], *mask = channels[instr.compr ? 1 : 2];
    if ((depth == nullptr) != (instr.compr != 0))
        fail(ErrorKind::Fault, "a sample mask is exported with `compr` exactly if there is no depth");
    for_each_bit(lanes, [&](unsigned lane) {
        if (depth != nullptr)
            outputs_[lane / 4].depth[lane % 4] = as_float((*depth)[lane]);
        if (mask != nullptr && ((*mask)[lane] & 1) == 0)
            masked_out_ |= LaneMask{1} << lane;
    });
}

void PixelLauncher::receive(const Wave& wave, const Instr& instr, const std::array<const Lanes*, 4>& channels) {
    if (done_ || instr.target > NullTarget || (instr.done && !instr.vm))
        fail(ErrorKind::Fault, "a pixel shader exports colours and depth, and the last of them with `done vm`");
    done_ = instr.done != 0;
    const LaneMask lanes = wave.active();
    if (lanes == 0 && (instr.target != NullTarget || !done_))
        fail(ErrorKind::Fault, "an export with no active lane can hang the chip, unless it is `exp null done vm`");
    if (const LaneMask helpers = lanes & environment_.helpers; helpers != 0)
        fail(ErrorKind::Fault, "helper lane {} takes part in the export", std::countr_zero(helpers));
    if (instr.target < MrtZ)
        receive_color(instr, channels, lanes);
    else if (instr.target == MrtZ)
        receive_depth(instr, channels, lanes);
    for (size_t i = 0; i < outputs_.size() && done_; ++i)
        outputs_[i].alive &= get_field(lanes & ~masked_out_, 4 * i, 4);
}

} // namespace tepui::rdna
