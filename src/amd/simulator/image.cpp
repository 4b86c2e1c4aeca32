// The image instructions. Their descriptors and address registers are turned into lookups for the runtime, which does
// the filtering and the formats, 16 lanes at a time.
#include <cmath>
#include <cstring>

#include "amd/simulator/image_descriptor.h"
#include "amd/simulator/memory_access.h"
#include "runtime/texture_lanes.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::rdna {
namespace {

using runtime::batch_lanes;
using ImageLookups = runtime::Lookups<batch_lanes>;
using ImageIndices = runtime::TexelIndices<batch_lanes>;
using ImageTexels = runtime::TexelLanes<batch_lanes>;

// Takes the values that a list of registers holds for one batch of lanes, in turn. 16-bit values lie two to a register.
class OperandReader {
public:
    OperandReader(const Lanes* const* registers, unsigned first_lane) : next_(registers), first_lane_(first_lane) {}

    template <typename Value, typename Widen>
    void take(std::array<Value, batch_lanes>& values, bool is_half, Widen widen) {
        const uint32_t* words = &(**next_)[first_lane_];
        if (!is_half)
            std::memcpy(values.data(), words, sizeof values);
        for (unsigned lane = 0; is_half && lane < batch_lanes; ++lane)
            values[lane] = widen(uint16_t(words[lane] >> (in_upper_half_ ? 16 : 0)));
        in_upper_half_ = is_half && !in_upper_half_;
        next_ += in_upper_half_ ? 0 : 1;
    }
    void take(runtime::FloatLanes<batch_lanes>& values, bool is_half) { take(values, is_half, half_to_float); }
    void take(runtime::IntLanes<batch_lanes>& values, bool is_half) {
        take(values, is_half, [](uint16_t half) { return int16_t(half); });
    }
    // Leaves the rest of a register unused.
    void end_register() { next_ += std::exchange(in_upper_half_, false) ? 1 : 0; }

private:
    const Lanes* const* next_;
    unsigned first_lane_;
    bool in_upper_half_ = false;
};

// A cube's coordinates run from 1 to 2 on the face, and the third is 8 * layer + face.
void faces_to_directions(ImageLookups& lookups) {
    for (unsigned lane = 0; lane < batch_lanes; ++lane) {
        const auto slice = int32_t(std::floor(std::min(std::max(-1e6F, lookups.layer[lane]), 1e6F)));
        const unsigned face = std::min(slice & 7, 5);
        const float s = lookups.coord[0][lane] - 1, t = lookups.coord[1][lane] - 1;
        const std::array<float, 3> direction = runtime::cube_direction(face, s, t);
        lookups.layer[lane] = float(slice >> 3);
        for (unsigned axis = 0; axis < 3; ++axis)
            lookups.coord[axis][lane] = direction[axis];
        if (lookups.lod_source != runtime::LodSource::Gradients)
            continue;
        for (auto* gradient : {&lookups.ddx, &lookups.ddy}) {
            const auto moved = runtime::cube_direction(face, s + (*gradient)[0][lane], t + (*gradient)[1][lane]);
            for (unsigned axis = 0; axis < 3; ++axis)
                (*gradient)[axis][lane] = moved[axis] - direction[axis];
        }
    }
}

class ImageAccess {
public:
    ImageAccess(Wave& wave, const Step& step, LaneMask lanes, LoadResult& result)
        : wave_(wave), op_(*step.op), instr_(step.instr), memory_(wave.environment().memory), lanes_(lanes),
          layout_(image_address(instr_)), result_(result),
          image_(unpack_image(read_descriptor<8>(wave, instr_, Src1), wave.environment().images, wave.generation())),
          texture_(image_.texture) {
        for (unsigned i = 0; i < layout_.size; ++i) {
            const Reg reg = operand_reg(instr_, Src0, i);
            address_[i] = op_.has(OpFlag::Stores) ? &wave_.read_defined_lanes(reg, lanes_, "the address")
                                                  : &wave_.read_lanes(reg, lanes_);
            undefined_ |= wave_.undefined_lanes(reg);
        }
        for (unsigned i = 0; op_.has(OpFlag::Stores) && i < step.sizes[Src3]; ++i)
            data_[i] = &wave_.read_defined_lanes(instr_.reg[Src3] + i, lanes_, "the data");
        if (op_.has(OpFlag::Sampled)) {
            sampler_ = unpack_sampler(read_descriptor<4>(wave, instr_, Src2), image_, memory_,
                                      wave.environment().border_colors, wave.generation());
            sampler_.unnormalized |= instr_.unorm != 0;
            if (!op_.has(OpFlag::Level | OpFlag::LevelZero | OpFlag::Gradients))
                read_neighbours();
        }
    }

    void execute() {
        for (first_ = 0; first_ < wave_.size(); first_ += batch_lanes) {
            batch_ = get_field(lanes_, first_, batch_lanes);
            absent_ = 0;
            if (batch_ == 0)
                continue;
            if (op_.has(OpFlag::Sampled))
                put(sample());
            else if (op_.is_atomic())
                update_atomically();
            else if (op_.has(OpFlag::Stores))
                store();
            else
                put(instr_.op == Op::image_get_resinfo ? resource_info() : fetch());
        }
        result_.undefined.fill(undefined_);
    }

private:
    unsigned axes() const { return instr_.dim == Dim3D ? 3 : instr_.dim == Dim1D || instr_.dim == Dim1DArray ? 1 : 2; }
    bool has_layer() const { return layout_.coordinates > axes() && instr_.dim != Dim2DMsaa; }
    bool reports_residency() const { return (instr_.tfe | instr_.lwe) != 0; }

    // An implicit level comes from the coordinates in lanes 0, 1 and 2 of each quad, whether they are active or not.
    void read_neighbours() {
        if (!runtime::depends_on_lod(texture_, sampler_) && instr_.op != Op::image_get_lod)
            return;
        const unsigned first = std::popcount(op_.flags & (OpFlag::Offset | OpFlag::Bias | OpFlag::Compare));
        for (unsigned i = 0; i < (instr_.a16 ? divide_up(layout_.coordinates, 2) : layout_.coordinates); ++i) {
            const LaneMask undefined = wave_.undefined_lanes(operand_reg(instr_, Src0, first + i));
            undefined_ |= ((undefined | undefined >> 1 | undefined >> 2) & 0x1111111111111111) * 15;
        }
    }

    void put(const ImageTexels& texels) {
        unsigned count = 0;
        for_each_bit(op_.has(OpFlag::Gather) ? 15 : instr_.dmask, [&](unsigned channel) {
            if (instr_.d16)
                put_halves(count++, texels[channel]);
            else
                std::memcpy(&result_.data[count++][first_], &texels[channel], sizeof texels[channel]);
        });
        for (unsigned lane = 0; reports_residency() && lane < batch_lanes; ++lane)
            result_.data[instr_.d16 ? divide_up(count, 2) : count][first_ + lane] = absent_ >> lane & 1;
    }

    // An odd last value leaves the upper half of its register as it was.
    void put_halves(unsigned position, const std::array<uint32_t, batch_lanes>& values) {
        Lanes& words = result_.data[position / 2];
        const Lanes& kept = position % 2 == 0 ? wave_.read_lanes(instr_.reg[Dst] + position / 2, 0) : words;
        const unsigned shift = position % 2 * 16;
        const runtime::Numeric numeric =
            instr_.op == Op::image_get_lod ? runtime::Numeric::Float : texture_.format.numeric;
        for (unsigned lane = 0; lane < batch_lanes; ++lane)
            words[first_ + lane] = (kept[first_ + lane] & ~(0xffffU << shift)) | narrow_channel(values[lane], numeric)
                                                                                     << shift;
    }

    // The instruction's dimension says which coordinates there are, and the descriptor's what they mean.
    ImageIndices indices() {
        OperandReader reader(address_.data(), first_);
        ImageIndices at;
        for (unsigned axis = 0; axis < std::min(axes(), 2U); ++axis)
            reader.take(at.coord[axis], instr_.a16);
        if (has_layer() || axes() == 3)
            reader.take(texture_.dimension == runtime::Dimension::D3 ? at.coord[2] : at.layer, instr_.a16);
        if (instr_.dim >= Dim2DMsaa)
            reader.take(at.sample, instr_.a16);
        if (op_.has(OpFlag::Level))
            reader.take(at.level, instr_.a16);
        at.absent = reports_residency() ? &absent_ : nullptr;
        return at;
    }

    ImageTexels fetch() {
        ImageTexels texels = runtime::fetch(memory_, texture_, indices(), batch_);
        // A texel that the image lacks is zero before the swizzle.
        for (unsigned i = 0; i < 4; ++i)
            if (texture_.swizzle[i] == runtime::Swizzle::One && texture_.address != 0)
                texels[i].fill(texture_.format.one());
        return texels;
    }

    ImageTexels resource_info() const {
        runtime::IntLanes<batch_lanes> levels;
        OperandReader(address_.data(), first_).take(levels, instr_.a16);
        ImageTexels sizes;
        for (unsigned lane = 0; lane < batch_lanes; ++lane) {
            runtime::Texel size = texture_.query_size(levels[lane]);
            if (texture_.dimension == runtime::Dimension::Cube)
                size[2] = texture_.layers;
            size[3] = texture_.query_levels();
            runtime::set_lane<batch_lanes>(sizes, lane, size);
        }
        return sizes;
    }

    // Channels outside the mask are stored as zero. Data go through the swizzle backwards.
    void store() {
        OperandReader reader(data_.data(), first_);
        ImageTexels given{}, texels{};
        for_each_bit(instr_.dmask, [&](unsigned channel) {
            reader.take(given[channel], instr_.d16,
                        [&](uint16_t half) { return widen_channel(half, texture_.format.numeric); });
        });
        for (unsigned i = 4; i-- > 0;)
            if (texture_.swizzle[i] <= runtime::Swizzle::A)
                texels[unsigned(texture_.swizzle[i])] = given[i];
        runtime::image_store(memory_, texture_, indices(), texels, batch_);
    }

    void update_atomically() {
        const runtime::AtomicOp op = atomic_operation(op_);
        const bool compares = op == runtime::AtomicOp::CompareExchange || op == runtime::AtomicOp::FCompareExchange;
        const unsigned words = std::popcount(instr_.dmask) / (compares ? 2 : 1);
        if (texture_.address != 0 && texture_.format.bytes() != 4 * words)
            fail(ErrorKind::Fault, "an atomic operation on {} bytes, in an image whose texels have {}", 4 * words,
                 texture_.format.bytes());
        const ImageIndices at = indices();
        for_each_bit(batch_, [&](unsigned i) {
            const auto operand = [&](unsigned first) {
                return (*data_[first])[first_ + i] | (words == 2 ? uint64_t{(*data_[first + 1])[first_ + i]} << 32 : 0);
            };
            uint64_t old = 0;
            const runtime::TexelIndex index{
                {at.coord[0][i], at.coord[1][i], at.coord[2][i]}, at.layer[i], 0, at.sample[i]};
            if (const std::optional<uint64_t> address = runtime::address_to_write(texture_, index)) {
                const uint64_t compare = compares ? operand(words) : 0;
                old = words == 2 ? memory_.atomic64(op, *address, operand(0), compare)
                                 : memory_.atomic(op, *address, operand(0), compare);
            }
            result_.data[0][first_ + i] = old;
            result_.data[1][first_ + i] = old >> 32;
        });
    }

    void read_lookups(ImageLookups& lookups) {
        OperandReader reader(address_.data(), first_);
        lookups.has_offsets = op_.has(OpFlag::Offset);
        if (lookups.has_offsets) {
            runtime::IntLanes<batch_lanes> packed;
            reader.take(packed, false);
            for (unsigned axis = 0; axis < 3; ++axis)
                for (unsigned lane = 0; lane < batch_lanes; ++lane)
                    lookups.offset[axis][lane] = int32_t(sign_extend(packed[lane] >> 8 * axis, 6));
        }
        lookups.lod = {};
        if (op_.has(OpFlag::Bias))
            reader.take(lookups.lod, instr_.a16);
        reader.end_register();
        lookups.compares = op_.has(OpFlag::Compare);
        if (lookups.compares)
            reader.take(lookups.reference, false);
        lookups.lod_source =
            op_.has(OpFlag::Level | OpFlag::LevelZero) ? runtime::LodSource::Explicit : runtime::LodSource::Quads;
        if (op_.has(OpFlag::Gradients)) {
            lookups.lod_source = runtime::LodSource::Gradients;
            for (auto* gradient : {&lookups.ddx, &lookups.ddy}) {
                *gradient = {};
                for (unsigned axis = 0; axis < layout_.gradients; ++axis)
                    reader.take((*gradient)[axis], op_.has(OpFlag::HalfGradients));
                reader.end_register();
            }
        }
        lookups.coord = {};
        for (unsigned axis = 0; axis < axes(); ++axis)
            reader.take(lookups.coord[axis], instr_.a16);
        lookups.layer = {};
        if (has_layer())
            reader.take(lookups.layer, instr_.a16);
        lookups.has_min_lod = op_.has(OpFlag::MinLevel);
        if (op_.has(OpFlag::Level | OpFlag::MinLevel))
            reader.take(lookups.has_min_lod ? lookups.min_lod : lookups.lod, instr_.a16);
        lookups.absent = reports_residency() ? &absent_ : nullptr;
    }

    ImageTexels sample() {
        if (std::ranges::count(texture_.swizzle, runtime::Swizzle::Zero) == 4 && texture_.address == 0)
            return {};
        ImageLookups lookups;
        read_lookups(lookups);
        if (instr_.dim == DimCube)
            faces_to_directions(lookups);
        // Compilers round the layer, since the hardware may not.
        for (unsigned lane = 0; has_layer() && sampler_.subtexel_bits == 0 && lane < batch_lanes; ++lane)
            lookups.layer[lane] = std::floor(lookups.layer[lane]);
        if (instr_.op == Op::image_get_lod)
            return query_lod(lookups);
        return op_.has(OpFlag::Gather) ? gather(lookups)
                                       : runtime::sample(memory_, texture_, sampler_, lookups, batch_);
    }

    // Where the coordinate does not change, the hardware gives 0 for the unclamped level.
    ImageTexels query_lod(const ImageLookups& lookups) const {
        ImageTexels levels = runtime::query_lod(texture_, sampler_, lookups);
        for (uint32_t& unclamped : levels[1])
            unclamped = as_float(unclamped) == -INFINITY ? 0 : unclamped;
        return levels;
    }

    // The runtime gathers from the base level, so each other level is made the base in its turn.
    ImageTexels gather(const ImageLookups& lookups) const {
        const unsigned component = std::countr_zero(instr_.dmask);
        if (op_.has(OpFlag::LevelZero))
            return runtime::gather(memory_, texture_, sampler_, lookups, batch_, component);
        runtime::Sampler nearest_level = sampler_;
        nearest_level.mip_filter = std::min(sampler_.mip_filter, runtime::MipFilter::Nearest);
        const auto levels = runtime::query_lod(texture_, nearest_level, lookups)[0];
        ImageTexels result{};
        for (uint32_t left = batch_; left != 0;) {
            const uint32_t level = levels[std::countr_zero(left)];
            uint32_t here = 0;
            for_each_bit(left, [&](unsigned lane) { here |= uint32_t{levels[lane] == level} << lane; });
            left &= ~here;
            runtime::Texture view = texture_;
            view.base_level += unsigned(as_float(level));
            const ImageTexels texels = runtime::gather(memory_, view, sampler_, lookups, here, component);
            for_each_bit(here, [&](unsigned lane) {
                runtime::set_lane<batch_lanes>(result, lane, runtime::texel_of_lane<batch_lanes>(texels, lane));
            });
        }
        return result;
    }

    Wave& wave_;
    const OpInfo& op_;
    const Instr& instr_;
    runtime::Memory& memory_;
    LaneMask lanes_;
    ImageAddress layout_;
    LoadResult& result_;
    const ImageView& image_;
    const runtime::Texture& texture_;
    runtime::Sampler sampler_;
    std::array<const Lanes*, max_image_addresses> address_{};
    std::array<const Lanes*, 4> data_{};
    LaneMask undefined_ = 0;
    // The current batch: its first lane, its active lanes, and those that have read an absent page.
    unsigned first_ = 0;
    uint32_t batch_ = 0, absent_ = 0;
};

} // namespace

void execute_image(Wave& wave, const Step& step) {
    const LaneMask lanes = wave.active();
    LoadResult result;
    if (lanes != 0)
        ImageAccess(wave, step, lanes, result).execute();
    wave.deliver(step, lanes, result.data, result.undefined);
}

} // namespace tepui::rdna
