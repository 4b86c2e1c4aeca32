// The image instructions. Their descriptors and address registers are turned into lookups for the runtime, which does
// the filtering and the formats.
#include <cmath>

#include "amd/simulator/descriptor.h"
#include "amd/simulator/memory_access.h"
#include "util/bits.h"
#include "util/error.h"

namespace tepui::rdna {
namespace {

using runtime::Dimension;
using runtime::Lookup;
using runtime::Texel;

class ImageAccess {
public:
    ImageAccess(Wave& wave, const Step& step)
        : wave_(wave), step_(step), instr_(step.instr), memory_(wave.environment().memory), lanes_(wave.active()),
          layout_(image_address(instr_)) {}

    void execute() {
        if (instr_.a16 || instr_.d16)
            fail(ErrorKind::Fault, "the simulator does not model 16-bit image operands");
        if (lanes_ != 0) {
            texture_ = unpack_texture(read_descriptor<8>(wave_, instr_, Src1));
            for (unsigned i = 0; i < layout_.size; ++i) {
                const Reg reg = operand_reg(instr_, Src0, i);
                address_[i] = step_.op->has(OpFlag::Stores) ? &wave_.read_defined_lanes(reg, lanes_, "the address")
                                                            : &wave_.read_lanes(reg, lanes_);
                undefined_ |= wave_.undefined_lanes(reg);
            }
            if (step_.op->has(OpFlag::Sampled))
                sample();
            else
                for_each_bit(lanes_, [&](unsigned lane) { access(lane); });
        }
        result_.undefined.fill(undefined_);
        wave_.deliver(step_, lanes_, result_.data, result_.undefined);
    }

private:
    unsigned axes() const { return instr_.dim == Dim3D ? 3 : instr_.dim == Dim1D || instr_.dim == Dim1DArray ? 1 : 2; }
    bool has_layer() const { return instr_.dim >= DimCube && instr_.dim != Dim2DMsaa; }

    void put(unsigned lane, const Texel& texel) {
        unsigned next = 0;
        for_each_bit(step_.op->has(OpFlag::Gather) ? 15 : instr_.dmask,
                     [&](unsigned channel) { result_.set(next++, lane, texel[channel]); });
    }

    Texel data(unsigned lane) const {
        Texel texel{};
        unsigned next = 0;
        for_each_bit(instr_.dmask, [&](unsigned channel) {
            texel[channel] = wave_.read_defined_lanes(instr_.reg[Src3] + next++, lanes_, "the data")[lane];
        });
        return texel;
    }

    Texel resource_info(uint32_t level) const {
        Texel size = texture_.query_size(level);
        if (texture_.dimension == Dimension::Cube)
            size[2] = texture_.layers;
        size[3] = texture_.query_levels();
        return size;
    }

    void access(unsigned lane) {
        unsigned next = 0;
        auto take = [&] { return int32_t((*address_[next++])[lane]); };
        if (instr_.op == Op::image_get_resinfo)
            return put(lane, resource_info(take()));
        runtime::TexelIndex index;
        for (unsigned axis = 0; axis < axes(); ++axis)
            index.coord[axis] = take();
        index.layer = has_layer() ? take() : 0;
        index.sample = instr_.dim >= Dim2DMsaa ? take() : 0;
        index.level = step_.op->has(OpFlag::Level) ? take() : 0;
        if (step_.op->is_atomic()) {
            const Texel operands = data(lane);
            const runtime::AtomicOp op = atomic_operation(*step_.op);
            result_.set(0, lane, runtime::image_atomic(memory_, texture_, index, op, operands[0], operands[1]));
        } else if (step_.op->has(OpFlag::Stores)) {
            runtime::image_store(memory_, texture_, index, undo_swizzle(data(lane), texture_.swizzle));
        } else {
            put(lane, runtime::fetch(memory_, texture_, index));
        }
    }

    // A cube's coordinates run from 1 to 2 on the face, and the third is 8 * layer + face.
    static void to_direction(Lookup& lookup) {
        const float slice = lookup.layer > 0 ? std::min(lookup.layer, 1e6F) : 0;
        const unsigned face = std::min(unsigned(slice) % 8, 5U);
        const float s = lookup.coord[0] - 1, t = lookup.coord[1] - 1;
        lookup.layer = std::floor(slice / 8);
        lookup.coord = runtime::cube_direction(face, s, t);
        for (std::array<float, 3>* gradient : {&lookup.ddx, &lookup.ddy}) {
            *gradient = runtime::cube_direction(face, s + (*gradient)[0], t + (*gradient)[1]);
            for (unsigned axis = 0; axis < 3; ++axis)
                (*gradient)[axis] -= lookup.coord[axis];
        }
    }

    Lookup lookup(unsigned lane) const {
        Lookup result;
        unsigned next = 0;
        auto take = [&] { return as_float((*address_[next++])[lane]); };
        if (step_.op->has(OpFlag::Offset)) {
            const uint32_t offsets = (*address_[next++])[lane];
            for (unsigned axis = 0; axis < axes(); ++axis)
                result.offset[axis] = int32_t(sign_extend(offsets >> 8 * axis, 6));
        }
        result.bias = step_.op->has(OpFlag::Bias) ? take() : 0;
        if (step_.op->has(OpFlag::Compare))
            result.reference = take();
        for (std::array<float, 3>* gradient : {&result.ddx, &result.ddy})
            for (unsigned axis = 0; axis < layout_.gradients; ++axis)
                (*gradient)[axis] = take();
        for (unsigned axis = 0; axis < axes(); ++axis)
            result.coord[axis] = take();
        result.layer = has_layer() ? std::floor(take()) : 0;
        if (step_.op->has(OpFlag::Level | OpFlag::LevelZero))
            result.lod = step_.op->has(OpFlag::Level) ? take() : 0;
        if (instr_.dim == DimCube)
            to_direction(result);
        return result;
    }

    // An implicit level comes from the coordinates in lanes 0, 1 and 2 of each quad, whether they are active or not.
    void read_neighbours() {
        const bool mipmapped = sampler_.mip_filter != runtime::MipFilter::None && texture_.query_levels() > 1;
        if (!mipmapped && sampler_.min_filter == sampler_.mag_filter && instr_.op != Op::image_get_lod)
            return;
        for (unsigned i = layout_.size - layout_.coordinates; i < layout_.size; ++i) {
            const LaneMask undefined = wave_.undefined_lanes(operand_reg(instr_, Src0, i));
            undefined_ |= ((undefined | undefined >> 1 | undefined >> 2) & 0x1111111111111111) * 15;
        }
    }

    Texel filter(const Lookup& at) const {
        if (instr_.op == Op::image_get_lod) {
            const std::array<float, 2> levels = runtime::query_lod(texture_, sampler_, at);
            // Where the coordinate does not change, the hardware gives 0 for the unclamped level.
            const bool constant = at.ddx == std::array<float, 3>{} && at.ddy == at.ddx;
            return {as_bits(levels[0]), constant ? 0 : as_bits(levels[1])};
        }
        return step_.op->has(OpFlag::Gather)
                   ? runtime::gather(memory_, texture_, sampler_, at, std::countr_zero(instr_.dmask))
                   : runtime::sample(memory_, texture_, sampler_, at);
    }

    void sample() {
        sampler_ = unpack_sampler(read_descriptor<4>(wave_, instr_, Src2), memory_, wave_.environment().border_colors);
        sampler_.unnormalized |= instr_.unorm != 0;
        if (step_.op->has(OpFlag::Level | OpFlag::LevelZero | OpFlag::Gradients))
            return for_each_bit(lanes_, [&](unsigned lane) { put(lane, filter(lookup(lane))); });
        read_neighbours();
        for (unsigned first = 0; first < wave_.size(); first += 4) {
            if (get_field(lanes_, first, 4) == 0)
                continue;
            std::array<Lookup, 4> quad = {lookup(first), lookup(first + 1), lookup(first + 2), lookup(first + 3)};
            runtime::set_quad_gradients(quad);
            for_each_bit(get_field(lanes_, first, 4), [&](unsigned i) { put(first + i, filter(quad[i])); });
        }
    }

    Wave& wave_;
    const Step& step_;
    const Instr& instr_;
    runtime::Memory& memory_;
    LaneMask lanes_;
    ImageAddress layout_;
    runtime::Texture texture_;
    runtime::Sampler sampler_;
    std::array<const Lanes*, max_image_addresses> address_{};
    LaneMask undefined_ = 0;
    LoadResult result_;
};

} // namespace

void execute_image(Wave& wave, const Step& step) {
    ImageAccess(wave, step).execute();
}

} // namespace tepui::rdna
