// Finds, for each 32-bit value, an upper bound and the bits that are certainly zero. They prove the alignment of
// offsets, and let back ends use short multiplications.
//
// It is one forward walk with no iteration to a fixed point, so a loop phi is understood only if it is a counter with a
// constant step. Anything else is taken to be unknown.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

// Every driver keeps a dispatch below this many workgroups along each axis.
constexpr uint32_t max_workgroup_count = 65535;

// Makes a bound and a mask agree, each tightening the other. A `maximum` beyond 32 bits means that the value may wrap.
KnownBits bounded(uint64_t maximum, uint32_t zeros = 0) {
    if (maximum > ~0U)
        return {zeros, ~zeros};
    zeros |= ~uint32_t(low_mask(std::bit_width(maximum)));
    return {zeros, std::min(uint32_t(maximum), ~zeros)};
}

unsigned low_zeros(KnownBits bits) {
    return std::countr_one(bits.zeros);
}

uint32_t zeros_below(unsigned count) {
    return uint32_t(low_mask(count));
}

// What holds for a value that is one of the two.
KnownBits either(KnownBits a, KnownBits b) {
    return bounded(std::max(a.maximum, b.maximum), a.zeros & b.zeros);
}

KnownBits system_value_bits(const Shader& shader, Value value) {
    const Interface& interface = shader.interface;
    switch (shader.def(value).op) {
    case Op::load_local_invocation_id: return bounded(interface.workgroup_size[value.swizzle()] - 1);
    case Op::load_scalar_argument:
    case Op::load_vector_argument:
        return shader.def(value).maximum() != 0 ? bounded(shader.def(value).maximum()) : KnownBits();
    case Op::load_local_invocation_index:
    case Op::load_subgroup_id: return bounded(interface.workgroup_invocations() - 1);
    case Op::load_workgroup_id:
    case Op::load_num_workgroups: return bounded(max_workgroup_count);
    case Op::load_subgroup_invocation:
    case Op::load_subgroup_size: return bounded(128);
    default: return {};
    }
}

class KnownBitsFinder {
public:
    explicit KnownBitsFinder(const Shader& shader) : shader_(shader), known_(shader.size()) {}

    std::vector<KnownBits> run() {
        for (const InstrId index : shader_.ids()) {
            const Instr& instr = shader_[index];
            if (instr.op == Op::constant && instr.bit_size <= 32)
                known_[index] = {~instr.imm[0], instr.imm[0]};
            else if (instr.bit_size == 32)
                known_[index] = instr.components == 1 ? compute(index, instr) : all_components(index);
        }
        return std::move(known_);
    }

private:
    // The table has one entry for all components of a result, but each axis of the local id has a bound of its own.
    KnownBits of(Value value) const {
        return shader_.def(value).op == Op::load_local_invocation_id ? system_value_bits(shader_, value)
                                                                     : known_[value.index()];
    }

    KnownBits all_components(InstrId index) const {
        KnownBits bits = system_value_bits(shader_, Value(index));
        for (unsigned i = 1; i < shader_[index].components; ++i)
            bits = either(bits, system_value_bits(shader_, shader_.result(index).channel(i)));
        return bits;
    }

    KnownBits compute(InstrId index, const Instr& instr) const {
        if (instr.op == Op::phi)
            return phi_bits(index, instr.partner());
        if (instr.op == Op::count_lanes_below)
            return bounded(uint64_t(of(shader_.source(instr, 1)).maximum) + 32 - instr.slot());
        if (instr.op == Op::read_first_lane)
            return of(shader_.source(instr, 0));
        if (!instr.has(trait::alu))
            return system_value_bits(shader_, Value(index));
        const KnownBits a = of(shader_.source(instr, 0));
        const KnownBits b = instr.source_count > 1 ? of(shader_.source(instr, 1)) : KnownBits();
        // Whether the second operand is a constant, which is then b.maximum.
        const bool fixed =
            b.zeros == ~b.maximum && instr.source_count > 1 && shader_.constant(shader_.source(instr, 1));
        const uint32_t shift = b.maximum & 31;
        switch (instr.op) {
        case Op::iand: return bounded(std::min(a.maximum, b.maximum), a.zeros | b.zeros);
        case Op::ior:
        case Op::ixor: return bounded(uint64_t(a.maximum) + b.maximum, a.zeros & b.zeros);
        case Op::iadd:
            return bounded(uint64_t(a.maximum) + b.maximum, zeros_below(std::min(low_zeros(a), low_zeros(b))));
        case Op::isub: return bounded(~0U, zeros_below(std::min(low_zeros(a), low_zeros(b))));
        case Op::imul:
        case Op::umul24: return bounded(uint64_t(a.maximum) * b.maximum, zeros_below(low_zeros(a) + low_zeros(b)));
        case Op::umul_high: return bounded(uint64_t(a.maximum) * b.maximum >> 32);
        case Op::ishl:
            return fixed ? bounded(uint64_t(a.maximum) << shift, a.zeros << shift | zeros_below(shift))
                         : bounded(~0U, zeros_below(low_zeros(a)));
        case Op::ishr:
            if (a.maximum >> 31 != 0)
                return {};
            [[fallthrough]];
        case Op::ushr: return fixed ? bounded(a.maximum >> shift, a.zeros >> shift) : bounded(a.maximum);
        case Op::udiv: return fixed && b.maximum != 0 ? bounded(a.maximum / b.maximum) : KnownBits();
        case Op::umod: return fixed && b.maximum != 0 ? bounded(std::min(a.maximum, b.maximum - 1)) : KnownBits();
        case Op::umin: return bounded(std::min(a.maximum, b.maximum), a.zeros & b.zeros);
        case Op::umax:
        case Op::imin:
        case Op::imax: return either(a, b);
        case Op::bcsel: return either(b, of(shader_.source(instr, 2)));
        case Op::b2i: return bounded(1);
        case Op::clz:
        case Op::bit_count: return bounded(64);
        case Op::u2u: return bounded(low_mask(shader_.bit_size(shader_.source(instr, 0))));
        case Op::bitfield_uextract: return bounded(low_mask(of(shader_.source(instr, 2)).maximum));
        default: return {};
        }
    }

    KnownBits phi_bits(InstrId phi, InstrId marker) const {
        const Instr& last_edge = shader_[marker];
        if (last_edge.op == Op::endloop)
            return {};
        const Instr& other_edge =
            shader_[last_edge.op == Op::loop ? last_edge.partner() : shader_[last_edge.partner()].partner()];
        const uint32_t position = phi - marker - 1;
        if (position >= last_edge.source_count || position >= other_edge.source_count)
            return {};
        const KnownBits first = of(shader_.source(last_edge, position));
        if (last_edge.op == Op::endif)
            return either(first, of(shader_.source(other_edge, position)));

        // A counter keeps the low zero bits that its start and its step share, and ends less than one step past its
        // limit.
        const SplitOffset next = split_offset(shader_, shader_.source(other_edge, position));
        if (next.base != Value(phi))
            return {};
        const uint32_t zeros =
            zeros_below(std::min<unsigned>(low_zeros(first), std::countr_zero(uint32_t(next.constant))));
        const std::optional<uint64_t> limit =
            next.constant > 0 && next.constant < 1 << 30 ? counter_limit(marker, phi) : std::nullopt;
        return bounded(limit && first.maximum >> 31 == 0 ? std::max<uint64_t>(first.maximum, *limit + next.constant - 1)
                                                         : ~0U,
                       zeros);
    }

    // The constant in the loop's first `if counter >= limit { break }`, if nothing else branches before it.
    std::optional<uint64_t> counter_limit(InstrId loop, InstrId phi) const {
        const InstrId first = loop + 1 + shader_[loop].source_count;
        for (InstrId index = first; index < first + 8 && index < shader_.size(); ++index) {
            const Instr& instr = shader_[index];
            if (!instr.has(trait::control))
                continue;
            if (instr.op != Op::if_ || !shader_[instr.partner()].has_flag(flag::unreached))
                break;
            const Instr& test = shader_.def(shader_.source(instr, 0));
            if ((test.op != Op::uge && test.op != Op::ige) || shader_.source(test, 0) != Value(phi))
                break;
            const std::optional<uint64_t> limit = shader_.constant(shader_.source(test, 1));
            return limit < 1U << 30 ? limit : std::nullopt;
        }
        return std::nullopt;
    }

    const Shader& shader_;
    std::vector<KnownBits> known_;
};

} // namespace

std::vector<KnownBits> find_known_bits(const Shader& shader) {
    return KnownBitsFinder(shader).run();
}

} // namespace tepui::nir
