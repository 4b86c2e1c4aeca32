// Category 5: texture lookups and queries, derivatives, and the prefetches before a shader starts. Source a holds the
// coordinates, the shadow reference, the layer and then the sample or, from its fifth register, the gradients. Source b
// holds the texel offset, and then the level or bias.
#include <cmath>

#include "freedreno/simulator/wave.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::adreno {

const Descriptor& Wave::descriptor(const Instruction& instruction, const DescriptorTable& table,
                                   uint32_t number) const {
    const DescriptorTable& chosen = is_bindless(instruction.access) ? shader_->bindless[instruction.base] : table;
    if (number >= chosen.size())
        fail(ErrorKind::Fault, "descriptor {} is not one of the {} that are bound", number, chosen.size());
    return chosen[number];
}

float Wave::load_float(const Operand& operand, unsigned index, unsigned lane) const {
    const uint32_t bits = load(nth_register(operand, index), lane);
    return operand.half ? half_to_float(uint16_t(bits)) : as_float(bits);
}

int32_t Wave::load_integer(const Operand& operand, unsigned index, unsigned lane) const {
    const uint32_t bits = load(nth_register(operand, index), lane);
    return operand.half ? int16_t(bits) : int32_t(bits);
}

runtime::Lookup Wave::lookup_of(const Instruction& instruction, unsigned lane) const {
    const unsigned axes = instruction.three_d ? 3 : 2;
    // A lane that is off holds stale coordinates, so a difference with it counts as 0.
    const auto slope = [&](unsigned axis, unsigned step) {
        const unsigned first = lane & ~3U;
        const bool usable = (executing() >> first & 1) != 0 && (executing() >> (first + step) & 1) != 0;
        return usable ? load_float(instruction.a, axis, first + step) - load_float(instruction.a, axis, first) : 0;
    };
    runtime::Lookup lookup;
    for (unsigned axis = 0; axis < axes; ++axis) {
        lookup.coord[axis] = load_float(instruction.a, axis, lane);
        if (instruction.texel_offset)
            lookup.offset[axis] = load_integer(instruction.b, axis, lane);
        if (info(instruction.op).is_gradients) {
            const unsigned first = coordinate_registers(instruction) - 2 * axes;
            lookup.ddx[axis] = load_float(instruction.a, first + axis, lane);
            lookup.ddy[axis] = load_float(instruction.a, first + axes + axis, lane);
        } else if (info(instruction.op).is_quad && varyings != nullptr) {
            lookup.ddx[axis] = slope(axis, 1);
            lookup.ddy[axis] = slope(axis, 2);
        }
    }
    if (instruction.shadow)
        lookup.reference = load_float(instruction.a, axes, lane);
    // The chip drops the layer's fraction.
    if (instruction.array)
        lookup.layer = std::floor(load_float(instruction.a, axes + instruction.shadow, lane));
    if (instruction.op == Op::Saml)
        lookup.lod = load_float(instruction.b, extra_registers(instruction) - 1, lane);
    if (instruction.op == Op::Samb)
        lookup.bias = load_float(instruction.b, extra_registers(instruction) - 1, lane);
    return lookup;
}

runtime::Texel Wave::texel_of(const Instruction& instruction, unsigned lane) {
    const bool indirect = instruction.c.kind == Operand::Register;
    const auto number = [&](unsigned index, uint32_t direct) {
        return indirect ? need(instruction.c, index, lane, "the descriptor") : direct;
    };
    const runtime::Texture& texture =
        descriptor(instruction, shader_->textures, number(0, instruction.texture)).texture;
    const auto sampler = [&]() -> const runtime::Sampler& {
        return descriptor(instruction, shader_->samplers, number(1, instruction.sampler)).sampler;
    };
    const auto integer = [&](const Operand& operand, unsigned index) { return load_integer(operand, index, lane); };
    if (const OpInfo& op = info(instruction.op); op.is_gather)
        return runtime::gather(*memory_, texture, sampler(), lookup_of(instruction, lane), op.variant);
    const unsigned axes = instruction.three_d ? 3 : 2;
    switch (instruction.op) {
    case Op::Getbuf: return texture.query_size(0);
    case Op::Getinfo: return {0, 0, texture.query_levels(), texture.samples};
    case Op::Getsize: {
        if (texture.dimension == runtime::Dimension::Buffer)
            fail(ErrorKind::Fault, "a buffer's size needs getbuf");
        runtime::Texel size = texture.query_size(integer(instruction.a, 0));
        size[3] = size[texture.dimension == runtime::Dimension::D1 ? 1 : 2];
        return size;
    }
    case Op::Getlod: {
        const std::array<float, 2> levels = runtime::query_lod(texture, sampler(), lookup_of(instruction, lane));
        const auto fixed = [](float level) {
            return uint32_t(std::lround(std::fmin(std::fmax(level, -128), 127) * 256));
        };
        return {fixed(levels[0]), fixed(levels[1])};
    }
    case Op::Isam:
    case Op::Isaml:
    case Op::Isamm: {
        runtime::TexelIndex index;
        for (unsigned axis = 0; axis < axes; ++axis)
            index.coord[axis] = int32_t(uint32_t(integer(instruction.a, axis)) +
                                        uint32_t(instruction.texel_offset ? integer(instruction.b, axis) : 0));
        index.layer = instruction.array ? integer(instruction.a, axes) : 0;
        index.sample = instruction.op == Op::Isamm ? integer(instruction.a, axes + instruction.array) : 0;
        index.level = instruction.op == Op::Isaml ? integer(instruction.b, extra_registers(instruction) - 1) : 0;
        return runtime::fetch(*memory_, texture, index);
    }
    default: return runtime::sample(*memory_, texture, sampler(), lookup_of(instruction, lane));
    }
}

void Wave::store_texel(const Instruction& instruction, unsigned mask, unsigned lane, const runtime::Texel& texel,
                       bool is_defined) {
    for_each_bit(mask, [&](unsigned i) {
        const uint32_t bits = instruction.type == Type::F16 ? float_to_half_toward_zero(as_float(texel[i])) : texel[i];
        store(nth_register(instruction.dst, i), lane, bits, is_defined);
    });
}

// Derivatives and quad shuffles. A coarse derivative is taken at the first lane of the quad, and a fine one within the
// lane's own row or column.
void Wave::execute_quad_exchange(const Instruction& instruction) {
    const OpInfo& op = info(instruction.op);
    const bool horizontal =
        instruction.op == Op::Dsx || instruction.op == Op::Dsxpp1 || instruction.op == Op::QuadShuffleHoriz;
    const unsigned step = instruction.op == Op::QuadShuffleDiag ? 3 : horizontal ? 1 : 2;
    const LaneMask lanes = lanes_served_by(instruction);
    std::array<Row, 4> results;
    std::array<LaneMask, 4> is_defined{};
    for_each_bit(instruction.mask, [&](unsigned i) {
        const LaneMask usable = defined(nth_register(instruction.a, i)) | ~executing();
        for_each_lane(lanes, [&](unsigned lane) {
            const unsigned from = op.is_shuffle ? lane : lane & ~(op.is_paired ? step : 3U);
            const unsigned to = from ^ step;
            const float difference = load_float(instruction.a, i, to) - load_float(instruction.a, i, from);
            results[i][lane] = op.is_shuffle          ? load(nth_register(instruction.a, i), to)
                               : instruction.dst.half ? float_to_half(difference)
                                                      : as_bits(difference);
            is_defined[i] |= (usable >> from & usable >> to & 1) << lane;
        });
    });
    for_each_bit(instruction.mask, [&](unsigned i) {
        for_each_lane(lanes, [&](unsigned lane) {
            store(nth_register(instruction.dst, i), lane, results[i][lane], (is_defined[i] >> lane & 1) != 0);
        });
    });
}

void Wave::execute_texture(const Instruction& instruction) {
    if (info(instruction.op).is_exchange)
        return execute_quad_exchange(instruction);
    if (instruction.project)
        fail(ErrorKind::Fault, "this chip cannot project");
    if (instruction.op == Op::Samgq && !shader_->wide)
        fail(ErrorKind::Fault, "samgq does not work before the rasteriser");
    LaneMask lanes = executing();
    if (info(instruction.op).is_one_lane)
        lanes &= in_every_quad(1U << info(instruction.op).variant);
    LaneMask is_defined = lanes;
    for (const RegisterUse use : shader_->footprints[pc_].reads)
        is_defined &= defined(use);
    // The result may overwrite coordinates that other lanes of the quad still need.
    std::array<runtime::Texel, double_wave_lanes> texels;
    for_each_lane(lanes, [&](unsigned lane) {
        texels[lane] = (is_defined >> lane & 1) != 0 ? texel_of(instruction, lane) : runtime::Texel{};
    });
    for_each_lane(lanes, [&](unsigned lane) {
        store_texel(instruction, instruction.mask, lane, texels[lane], (is_defined >> lane & 1) != 0);
    });
}

void Wave::prefetch(const Prefetch& prefetch) {
    if (prefetch.lookup.dst.value > max_prefetch_register || prefetch.lookup.texture >= 32)
        fail(ErrorKind::Fault, "a texture prefetch cannot name this register or texture");
    if (varyings == nullptr || prefetch.varying + 1 >= varyings->varyings[0].size() ||
        (active_ & ~(defined({0, false, 0}) & defined({1, false, 0}))) != 0)
        fail(ErrorKind::Fault, "a texture prefetch needs two varyings, and the weights in r0.xy");
    Instruction lookup = prefetch.lookup;
    lookup.a = {};
    const Footprint footprint(lookup);
    for (const RegisterUse use : footprint.writes)
        check_number(use.number, use.half);
    scoreboard_.issue(lookup, footprint, active_, shader_->wide);
    const runtime::Texture& texture = descriptor(lookup, shader_->textures, lookup.texture).texture;
    const runtime::Sampler& sampler = descriptor(lookup, shader_->samplers, lookup.sampler).sampler;
    for (unsigned first = 0; first < width_; first += 4) {
        std::array<runtime::Lookup, 4> quad;
        for (unsigned i = 0; i < 4; ++i) {
            const runtime::Barycentric at{as_float(registers_[0][first + i]), as_float(registers_[1][first + i])};
            quad[i].coord = {varyings->interpolate(prefetch.varying, at),
                             varyings->interpolate(prefetch.varying + 1, at)};
        }
        runtime::set_quad_gradients(quad);
        for (unsigned i = 0; i < 4; ++i)
            store_texel(lookup, lookup.mask, first + i, runtime::sample(*memory_, texture, sampler, quad[i]), true);
    }
}

} // namespace tepui::adreno
