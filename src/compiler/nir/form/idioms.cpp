#include "compiler/nir/form/idioms.h"

namespace tepui::nir {

Value reduce_components(Builder& b, Op op, Value vector) {
    Value result = vector.channel(0);
    for (unsigned i = 1; i < vector.components(); ++i)
        result = b.alu(op, result, vector.channel(i));
    return result;
}

Value extract_component(Builder& b, Value vector, Value index) {
    if (const std::optional<uint64_t> constant = b.shader().constant(index))
        return vector.channel(*constant % vector.components());
    Value result = vector.channel(0);
    for (unsigned i = 1; i < vector.components(); ++i)
        result = b.bcsel(b.ieq(index, b.u32(i)), vector.channel(i), result);
    return result;
}

Value insert_component(Builder& b, Value vector, Value index, Value scalar) {
    const std::optional<uint64_t> constant = b.shader().constant(index);
    return for_each_component(b, vector, [&](Value old, unsigned i) {
        if (constant)
            return *constant == i ? scalar : old;
        return b.bcsel(b.ieq(index, b.u32(i)), scalar, old);
    });
}

Value pack_normalized(Builder& b, Value floats, bool is_signed) {
    const unsigned count = floats.components(), width = 32 / count, mask = (1U << width) - 1;
    const auto scale = float(is_signed ? mask / 2 : mask);
    const Value above = is_signed ? b.fmax(floats, b.f32(-1)) : Value();
    const Value clamped = is_signed ? b.fmin(above, b.f32(1)) : b.fsat(floats);
    const Value rounded = b.fround_even(b.fmul(clamped, b.f32(scale)));
    const Value fields = is_signed ? b.f2i(rounded) : b.f2u(rounded);
    Value packed = b.u32(0);
    for (unsigned i = 0; i < count; ++i) {
        const Value field = is_signed && i + 1 < count ? b.iand(fields.channel(i), b.u32(mask)) : fields.channel(i);
        packed = b.ior(packed, b.ishl(field, b.u32(i * width)));
    }
    return packed;
}

Value unpack_normalized(Builder& b, Value word, unsigned count, bool is_signed) {
    const unsigned width = 32 / count, mask = (1U << width) - 1;
    const Value fields = for_each_component(b, word.splat(count), [&](Value packed, unsigned i) {
        const Value offset = b.u32(i * width);
        return b.alu(is_signed ? Op::bitfield_iextract : Op::bitfield_uextract, packed, offset, b.u32(width));
    });
    const Value floats = is_signed ? b.i2f(fields) : b.u2f(fields);
    const Value scaled = b.fdiv(floats, b.f32(float(is_signed ? mask / 2 : mask)));
    return is_signed ? b.fmax(scaled, b.f32(-1)) : scaled;
}

Value move_between_lanes(Builder& b, Op op, Value vector, Value lane) {
    auto move = [&](Value word) {
        return lane ? b.intrinsic(op, 1, 32, {word, lane}) : b.intrinsic(op, 1, 32, {word});
    };
    return for_each_component(b, vector, [&](Value value, unsigned) {
        const unsigned bits = b.bit_size(value);
        if (bits == 64) {
            const Value low = move(b.unpack_64_low(value));
            return b.pack_64(low, move(b.unpack_64_high(value)));
        }
        const Value moved = move(bits == 1 ? b.b2i(value) : b.u2u(value, 32));
        return bits == 1 ? b.ine(moved, b.u32(0)) : b.u2u(moved, bits);
    });
}

Value combine_lanes(Builder& b, Op kind, Op reduction, Value vector, uint32_t cluster_size) {
    return for_each_component(b, vector, [&](Value value, unsigned) {
        const bool is_boolean = b.bit_size(value) == 1;
        if (is_boolean && kind == Op::reduce && cluster_size == 0 && (reduction == Op::iand || reduction == Op::ior))
            return reduction == Op::iand ? b.vote_all(value) : b.vote_any(value);
        value = is_boolean ? b.b2i(value) : value;
        if (cluster_size != 1)
            value = b.intrinsic(kind, 1, b.bit_size(value), {value}, {uint32_t(reduction), cluster_size});
        return is_boolean ? b.ine(value, b.u32(0)) : value;
    });
}

Value lanes_below(Builder& b, Value lane) {
    return for_each_component(b, lane.splat(4), [&](Value end, unsigned word) {
        const Value rest = b.isub(end, b.u32(32 * word));
        const Value count = b.imax(rest, b.u32(0));
        const Value partial = b.inot(b.ishl(b.u32(~0U), count));
        const Value is_full = b.ige(count, b.u32(32));
        return b.bcsel(is_full, b.u32(~0U), partial);
    });
}

Value has_lane(Builder& b, Value ballot, Value lane) {
    const Value word = extract_component(b, ballot, b.ushr(lane, b.u32(5)));
    const Value shifted = b.ushr(word, lane);
    const Value bit = b.iand(shifted, b.u32(1));
    return b.ine(bit, b.u32(0));
}

Value count_lanes(Builder& b, Value ballot, Value end) {
    return reduce_components(b, Op::iadd, b.bit_count(b.iand(ballot, lanes_below(b, end))));
}

Value find_lane(Builder& b, Value ballot, bool lowest) {
    const Value present = b.iand(ballot, lanes_below(b, b.load_subgroup_size()));
    // A word without bits gives -1, which loses both comparisons.
    const Value positions = for_each_component(b, present, [&](Value bits, unsigned word) {
        const Value position = lowest ? b.find_lsb(bits) : b.ufind_msb(bits);
        return b.ior(position, b.u32(32 * word));
    });
    return reduce_components(b, lowest ? Op::umin : Op::imax, positions);
}

} // namespace tepui::nir
