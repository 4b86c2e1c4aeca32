// Lowers 8- and 16-bit values to 32-bit registers and operations. It needs a scalar shader after lower_int64(), and
// leaves narrow types only on scalar accesses and, with HalfFloats::Native, on 16-bit arithmetic. It is one copy
// of the shader.
//
// A narrow value lives in the low bits of a word whose other bits are arbitrary, so sums, products and bit operations
// cost nothing extra. An operation that depends on the other bits extends its sources first.
//
// With HalfFloats::Packed, a 16-bit float is unpacked for each operation and packed after it, which rounds as the
// narrow operation would. Two like operations share one pack_half, which a back end can select as one packed
// instruction. With HalfFloats::Native, a 16-bit float or integer is cut from its word and widened again, and between
// two operations the builder folds both away.
#include <algorithm>
#include <utility>

#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_types.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

bool needs_only_low_bits(Op op) {
    static const OpSet ops{Op::iadd, Op::isub, Op::imul, Op::ineg, Op::inot,
                           Op::iand, Op::ior,  Op::ixor, Op::ishl, Op::bcsel};
    return ops.has(op);
}

// lower_int64() has already run, so an address is added to by halves.
Value advance_offset(Builder& b, Value offset, uint32_t bytes) {
    const Shader& shader = b.shader();
    if (bytes == 0 || shader.def(offset).op != Op::pack_64)
        return b.iadd(offset, b.constant(bytes, b.bit_size(offset)));
    const Value low = b.unpack_64_low(offset), high = b.unpack_64_high(offset), sum = b.iadd(low, b.u32(bytes));
    return b.pack_64(sum, b.iadd(high, b.uadd_carry(low, b.u32(bytes))));
}

bool has_native_half_form(Op op) {
    static const OpSet ops{Op::fneg, Op::fabs, Op::fsat, Op::fsign, Op::ffloor, Op::fceil, Op::ftrunc, Op::fround_even,
                           Op::fadd, Op::fmul, Op::ffma, Op::fmin,  Op::fmax,   Op::flt,   Op::fge,    Op::feq,
                           Op::fneu, Op::frcp, Op::frsq, Op::fsqrt, Op::fexp2,  Op::flog2, Op::ffract, Op::flrp,
                           Op::ineg, Op::iabs, Op::iadd, Op::isub,  Op::imul,   Op::imin,  Op::imax,   Op::umin,
                           Op::umax, Op::inot, Op::iand, Op::ior,   Op::ixor,   Op::ishl,  Op::ishr,   Op::ushr,
                           Op::ilt,  Op::ige,  Op::ult,  Op::uge,   Op::ieq,    Op::ine};
    return ops.has(op);
}

bool makes_float(const Instr& instr) {
    return instr.has(trait::alu) && instr.info().result_type.base == BaseType::Float;
}

// Whether two widened halves come from one word, in an order that packed arithmetic can read, or are both constants.
bool share_word(const Code& code, Value low, Value high) {
    const auto without_sign = [&](Value value) -> const Instr& {
        return code.def(code.def(value).op == Op::fneg ? code.source(code.def(value), 0) : value);
    };
    const Instr &first = without_sign(low), &second = without_sign(high);
    if (first.op == Op::constant)
        return second.op == Op::constant;
    const bool in_order = first.op == Op::unpack_half_low ? second.op == first.op || second.op == Op::unpack_half_high
                                                          : first.op == Op::unpack_half_high && second.op == first.op;
    return in_order && code.source(first, 0) == code.source(second, 0);
}

class SmallTypeLowering final : public Rewriter {
public:
    SmallTypeLowering(Shader& shader, std::vector<uint8_t> narrow_bits, HalfFloats halves)
        : Rewriter(shader), narrow_bits_(std::move(narrow_bits)), native_(halves == HalfFloats::Native),
          phi_forms_(old.size()), block_starts_(old.size()) {
        for (const InstrId index : old.ids()) {
            block_starts_[index] = old[index].has(trait::control) ? index : block_starts_[index - 1];
            if (native_)
                find_half_phis(index);
            else if (old[index].op == Op::loop)
                find_phi_pairs(index);
            else if (old[index].op == Op::break_)
                keep_pairs_at_exit(index);
        }
    }

private:
    // How a phi holds a 16-bit value: in a word, in 16 bits, or in a word whose high half stands for the next phi.
    enum class PhiForm : uint8_t { Word, Half, Pair };

    // The last operation with some opcode, if the high half of its result word is still free.
    struct Unpaired {
        InstrId index;
        std::array<Value, 4> sources;
        Value result;
    };

    // 0 for a value that keeps its size.
    unsigned narrow_bits(Value old_value) const { return narrow_bits_[old_value.index()]; }
    bool is_half_result(Value old_value) const {
        const Instr& def = old.def(old_value);
        return narrow_bits(old_value) == 16 && (makes_float(def) || (native_ && has_native_half_form(def.op)));
    }

    // A phi keeps its 16 bits if this instruction feeds it a result that has them, or computes on them.
    void find_half_phis(InstrId index) {
        const Instr& instr = old[index];
        const bool is_edge = instr.has(trait::control) && instr.op != Op::if_;
        for (unsigned i = 0; i < instr.source_count && (is_edge || instr.has(trait::alu)); ++i) {
            const Value source = old.scalar(old.source(instr, i));
            if (is_edge && (is_half_result(source) ||
                            (old.def(source).op == Op::phi && phi_forms_[source.index()] == PhiForm::Half)))
                phi_forms_[old.destination(index) + 1 + i] = PhiForm::Half;
            else if (!is_edge && narrow_bits(source) == 16 &&
                     (instr.info().source_types[i].base == BaseType::Float || has_native_half_form(instr.op)))
                phi_forms_[source.index()] = PhiForm::Half;
        }
    }

    // Pairs neighbouring phis whose next values come from nearby operations of one kind, as a vector's components do. A
    // packed accumulator then stays packed round the loop.
    void find_phi_pairs(InstrId loop) {
        constexpr uint32_t reach = 4;
        const Instr& back_edge = old[old[loop].partner()];
        const auto may_pair = [&](uint32_t position) {
            return is_live(loop + 1 + position) && !is_invariant_phi(old, loop, position) &&
                   is_half_result(old.source(back_edge, position));
        };
        for (uint32_t i = 0; i + 1 < back_edge.source_count; ++i) {
            const Value low = old.source(back_edge, i), high = old.source(back_edge, i + 1);
            if (may_pair(i) && may_pair(i + 1) && old.def(low).op == old.def(high).op &&
                high.index() - low.index() - 1 < reach) {
                phi_forms_[loop + 1 + i] = PhiForm::Pair;
                drop_phi(loop + 1 + ++i);
            }
        }
    }

    // A pair that leaves its loop stays a pair in the phis after the loop.
    void keep_pairs_at_exit(InstrId jump) {
        const Values sources = old.sources(old[jump]);
        const auto is_free = [&](InstrId phi) { return is_live(phi) && phi_forms_[phi] == PhiForm::Word; };
        for (uint32_t i = 0; i + 1 < sources.size(); ++i) {
            const InstrId phi = old.destination(jump) + 1 + i;
            if (phi_forms_[sources[i].index()] == PhiForm::Pair && sources[i + 1].index() == sources[i].index() + 1 &&
                narrow_bits(sources[i + 1]) == 16 && is_free(phi) && is_free(phi + 1)) {
                phi_forms_[phi] = PhiForm::Pair;
                drop_phi(phi + 1);
            }
        }
    }

    Value pass_to_phi(InstrId marker, const Instr& edge, uint32_t position) override {
        const Value word = translate(old.source(edge, position));
        switch (phi_forms_[marker + 1 + position]) {
        case PhiForm::Word: return word;
        case PhiForm::Half: return low_half(word);
        case PhiForm::Pair: break;
        }
        const auto defined = [&](Value value) { return b.shader().def(value).op == Op::undef ? b.u32(0) : value; };
        const Value low = zero_extend(defined(word), 16);
        return b.ior(low, b.ishl(defined(translate(old.source(edge, position + 1))), b.u32(16)));
    }

    void receive_phi(InstrId old_phi, Value phi) override {
        map(old_phi, phi_forms_[old_phi] == PhiForm::Half ? b.u2u(phi, 32) : phi);
        if (phi_forms_[old_phi] == PhiForm::Pair)
            map(old_phi + 1, b.ushr(phi, b.u32(16)));
    }

    Value low_half(Value word) { return b.shader().def(word).op == Op::undef ? b.undef(1, 16) : b.u2u(word, 16); }
    Value narrow_float(Value wide) { return native_ ? b.u2u(b.f2f(wide, 16), 32) : b.pack_half(wide, b.f32(0)); }

    bool is_widened_half(Value old_value) {
        const Value word = translate(old_value);
        const Shader& shader = b.shader();
        return shader.def(word).op == Op::u2u && shader.bit_size(shader.source(shader.def(word), 0)) == 16;
    }

    void visit(InstrId index, const Instr& instr) override {
        const Values sources = old.sources(instr);
        const bool is_narrow = narrow_bits_[index] != 0 || std::any_of(sources.begin(), sources.end(),
                                                                       [&](Value v) { return narrow_bits(v) != 0; });
        b.alu_flags = instr.flags & flag::exact;
        if (is_narrow && instr.has(trait::alu))
            map(index, compute(index, instr));
        else if (is_narrow && instr.info().offset_source >= 0)
            access(index, instr);
        else if (is_narrow &&
                 (instr.op == Op::reduce || instr.op == Op::inclusive_scan || instr.op == Op::exclusive_scan))
            map(index, reduce(instr, narrow_bits_[index]));
        else
            Rewriter::visit(index, instr);
        b.alu_flags = 0;
    }

    Value zero_extend(Value word, unsigned bits) {
        const Shader& shader = b.shader();
        const Instr& def = shader.def(word);
        const bool is_clean = (def.op == Op::u2u && shader.bit_size(shader.source(def, 0)) <= bits) ||
                              (def.op == Op::pack_half && bits == 16 && shader.constant(shader.source(def, 1)) == 0U);
        return is_clean ? word : b.iand(word, b.u32(uint32_t(low_mask(bits))));
    }

    // The value as a 32-bit number of that type.
    Value extend(Value old_value, BaseType type, unsigned depth = 0) {
        const Value word = translate(old_value);
        const unsigned bits = narrow_bits(old_value);
        if (bits == 0)
            return word;
        if (type == BaseType::Uint)
            return zero_extend(word, bits);
        if (type == BaseType::Float && native_)
            return b.f2f(low_half(word), 32);
        if (native_ && bits == 16 && is_widened_half(old_value))
            return b.i2i(low_half(word), 32);
        // A change of sign needs no rounding.
        if (const Instr& made = old.def(old_value);
            type == BaseType::Float && depth < 2 && (made.op == Op::fneg || made.op == Op::fabs))
            return b.alu(made.op, extend(old.source(made, 0), type, depth + 1));
        // A field that was shifted down is taken straight from its place.
        const Shader& shader = b.shader();
        const Instr& def = shader.def(word);
        const uint64_t shift = def.op == Op::ushr ? shader.constant(shader.source(def, 1)).value_or(32) : 32;
        const Value whole = shift <= 32 - bits ? shader.source(def, 0) : Value();
        if (type == BaseType::Int)
            return b.bitfield_iextract(whole ? whole : word, b.u32(whole ? uint32_t(shift) : 0), b.u32(bits));
        return shift == 16 ? b.unpack_half_high(whole) : b.unpack_half_low(word);
    }

    // Nothing if the operation has to be widened.
    Value compute_on_halves(InstrId index, const Instr& instr) {
        const Values sources = old.sources(instr);
        if (instr.op == Op::bcsel && narrow_bits_[index] == 16 &&
            (is_widened_half(sources[1]) || is_widened_half(sources[2]) ||
             (old.constant(sources[1]) && old.constant(sources[2])))) {
            const Value if_true = low_half(translate(sources[1])), if_false = low_half(translate(sources[2]));
            return b.u2u(b.bcsel(translate(sources[0]), if_true, if_false), 32);
        }
        if ((instr.op == Op::i2f || instr.op == Op::u2f) && narrow_bits_[index] == 16) {
            const Value number = narrow_bits(sources[0]) == 16 ? low_half(translate(sources[0]))
                                                               : extend(sources[0], instr.info().source_types[0].base);
            return b.u2u(b.convert(instr.op, number, 16), 32);
        }
        if (!has_native_half_form(instr.op) || narrow_bits(sources[0]) != 16)
            return {};
        std::array<Value, 3> halves;
        for (size_t i = 0; i < sources.size(); ++i)
            halves[i] = narrow_bits(sources[i]) == 16 ? low_half(translate(sources[i])) : translate(sources[i]);
        const Value result = b.alu(instr.op, halves[0], halves[1], halves[2]);
        return narrow_bits_[index] != 0 ? b.u2u(result, 32) : result;
    }

    // Gives the result the high half of a word whose low half is the like operation before it, where there is one.
    Value pack_result(InstrId index, const Instr& instr, const std::array<Value, 4>& sources, Value result) {
        Unpaired& last = unpaired_[unsigned(instr.op)];
        bool pairs = last.index > block_starts_[index] && !instr.info().converts;
        for (unsigned i = 0; i < instr.source_count; ++i)
            pairs = pairs && share_word(b.shader(), last.sources[i], sources[i]);
        if (!pairs) {
            last = {index, sources, result};
            return narrow_float(result);
        }
        const Value word = b.pack_half(last.result, result);
        map(std::exchange(last.index, no_instr), word);
        return b.ushr(word, b.u32(16));
    }

    Value compute(InstrId index, const Instr& instr) {
        if (const Value result = native_ ? compute_on_halves(index, instr) : Value())
            return result;
        const OpInfo& op = instr.info();
        const unsigned bits = narrow_bits(old.source(instr, 0)), result_bits = narrow_bits_[index];
        const bool truncates = (instr.op == Op::u2u || instr.op == Op::i2i) && result_bits != 0 && result_bits <= bits;
        std::array<Value, 4> s;
        for (unsigned i = 0; i < op.source_count; ++i)
            s[i] = needs_only_low_bits(instr.op) || truncates ? translate(old.source(instr, i))
                                                              : extend(old.source(instr, i), op.source_types[i].base);
        switch (instr.op) {
        case Op::ishl:
        case Op::ishr:
        case Op::ushr: return b.alu(instr.op, s[0], b.iand(s[1], b.u32(bits - 1)));
        case Op::imul_high:
        case Op::umul_high: return b.ushr(b.imul(s[0], s[1]), b.u32(bits));
        case Op::uadd_carry: return b.ushr(b.iadd(s[0], s[1]), b.u32(bits));
        default: break;
        }
        const Value result =
            op.converts ? b.convert(instr.op, s[0], instr.bit_size) : b.alu(instr.op, s[0], s[1], s[2], s[3]);
        if (result_bits == 0 || !makes_float(instr))
            return result;
        return native_ ? narrow_float(result) : pack_result(index, instr, s, result);
    }

    void access(InstrId index, const Instr& instr) {
        const OpInfo& op = instr.info();
        std::array<Value, 4> sources, loaded;
        std::copy_n(translate_sources(instr).begin(), instr.source_count, sources.begin());
        const Value offset = sources[op.offset_source],
                    stored = op.value_source >= 0 ? sources[op.value_source] : Value();
        const unsigned bits = stored ? narrow_bits(old.source(instr, op.value_source)) : narrow_bits_[index];
        const unsigned components = stored ? stored.components() : instr.components;
        Instr scalar = instr;
        scalar.components = stored ? 0 : 1;
        scalar.bit_size = uint8_t(stored ? 0 : bits);
        for (unsigned i = 0; i < components; ++i) {
            sources[op.offset_source] = advance_offset(b, offset, i * bits / 8);
            if (stored)
                sources[op.value_source] = b.u2u(stored.channel(i), bits);
            if (const Value result = b.copy(scalar, Values(sources.data(), instr.source_count)))
                loaded[i] = b.u2u(result, 32);
        }
        if (!stored)
            map(index, b.vec(Values(loaded.data(), components)));
    }

    Value reduce(const Instr& instr, unsigned bits) {
        const Op op = instr.reduction();
        const BaseType type = info(op).source_types[0].base;
        const Value result = b.copy(instr, std::array{extend(old.source(instr, 0), type)});
        if (type == BaseType::Float)
            return narrow_float(result);
        // The first lane of an exclusive scan gets the 32-bit identity. That of imin or imax does not survive
        // truncation, so it is clamped to the narrow one.
        if (instr.op == Op::exclusive_scan && type == BaseType::Int)
            return b.alu(op, result, b.u32(op == Op::imin ? uint32_t(low_mask(bits - 1)) : ~0U << (bits - 1)));
        return result;
    }

    std::vector<uint8_t> narrow_bits_;
    bool native_;
    std::vector<PhiForm> phi_forms_;
    std::vector<InstrId> block_starts_;
    std::array<Unpaired, op_count> unpaired_{};
};

} // namespace

void lower_small_types(Shader& shader, HalfFloats halves) {
    auto is_narrow = [](const auto& sized) { return sized.bit_size > 1 && sized.bit_size < 32; };
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(), is_narrow))
        return;
    TEPUI_CHECK(shader.form.scalar);
    // Resizing in place lets the rewriter carry constants, phis and variables over as they are.
    std::vector<uint8_t> narrow_bits(shader.size());
    for (const InstrId index : shader.ids())
        if (is_narrow(shader[index]))
            narrow_bits[index] = std::exchange(shader.instrs[index].bit_size, uint8_t{32});
    for (Variable& variable : shader.variables)
        if (is_narrow(variable))
            variable.bit_size = 32;
    SmallTypeLowering(shader, std::move(narrow_bits), halves).run();
}

} // namespace tepui::nir
