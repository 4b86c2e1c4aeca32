// A narrow value lives in the low bits of a word whose other bits are arbitrary, so sums, products and bit operations
// cost nothing extra. An operation that depends on the other bits extends its sources first. A 16-bit float is unpacked
// for each operation and packed after it, which rounds as the narrow operation would.
#include <algorithm>
#include <utility>

#include "compiler/nir/lower_types.h"
#include "compiler/nir/rewriter.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

bool needs_only_low_bits(Op op) {
    return op == Op::iadd || op == Op::isub || op == Op::imul || op == Op::ineg || op == Op::inot || op == Op::iand ||
           op == Op::ior || op == Op::ixor || op == Op::ishl || op == Op::bcsel;
}

// lower_int64() has already run, so an address is added to by halves.
Value advance_offset(Builder& b, Value offset, uint32_t bytes) {
    const Shader& shader = b.shader();
    if (bytes == 0 || shader.def(offset).op != Op::pack_64)
        return b.iadd(offset, b.constant(bytes, b.bit_size(offset)));
    const Value low = b.unpack_64_low(offset), high = b.unpack_64_high(offset), sum = b.iadd(low, b.u32(bytes));
    return b.pack_64(sum, b.iadd(high, b.uadd_carry(low, b.u32(bytes))));
}

class SmallTypeLowering final : public Rewriter {
public:
    SmallTypeLowering(Shader& shader, std::vector<uint8_t> narrow_bits)
        : Rewriter(shader), narrow_bits_(std::move(narrow_bits)) {}

private:
    // 0 for a value that keeps its size.
    unsigned narrow_bits(Value old_value) const { return narrow_bits_[old_value.index()]; }

    void visit(uint32_t index, const Instr& instr) override {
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

    Value extend(Value old_value, BaseType type) {
        const Value word = translate(old_value);
        const unsigned bits = narrow_bits(old_value);
        if (bits == 0)
            return word;
        if (type == BaseType::Uint)
            return zero_extend(word, bits);
        // A field that was shifted down is taken straight from its place.
        const Shader& shader = b.shader();
        const Instr& def = shader.def(word);
        const uint64_t shift = def.op == Op::ushr ? shader.constant(shader.source(def, 1)).value_or(32) : 32;
        const Value whole = shift <= 32 - bits ? shader.source(def, 0) : Value();
        if (type == BaseType::Int)
            return b.bitfield_iextract(whole ? whole : word, b.u32(whole ? uint32_t(shift) : 0), b.u32(bits));
        return shift == 16 ? b.unpack_half_high(whole) : b.unpack_half_low(word);
    }

    Value compute(uint32_t index, const Instr& instr) {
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
        return result_bits != 0 && op.result_type.base == BaseType::Float ? b.pack_half(result, b.f32(0)) : result;
    }

    void access(uint32_t index, const Instr& instr) {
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
            return b.pack_half(result, b.f32(0));
        // The first lane of an exclusive scan gets the identity, which for these two does not survive truncation.
        if (instr.op == Op::exclusive_scan && type == BaseType::Int)
            return b.alu(op, result, b.u32(op == Op::imin ? uint32_t(low_mask(bits - 1)) : ~0U << (bits - 1)));
        return result;
    }

    std::vector<uint8_t> narrow_bits_;
};

} // namespace

void lower_small_types(Shader& shader, unsigned smallest_bits) {
    auto is_narrow = [&](const auto& sized) { return sized.bit_size > 1 && sized.bit_size < smallest_bits; };
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(), is_narrow))
        return;
    TEPUI_CHECK(shader.form.scalar);
    // Resizing in place lets the rewriter carry constants, phis and variables over as they are.
    std::vector<uint8_t> narrow_bits(shader.size());
    for (uint32_t index = 1; index < shader.size(); ++index)
        if (is_narrow(shader[index]))
            narrow_bits[index] = std::exchange(shader.instrs[index].bit_size, uint8_t{32});
    for (Variable& variable : shader.variables)
        if (is_narrow(variable))
            variable.bit_size = 32;
    SmallTypeLowering(shader, std::move(narrow_bits)).run();
}

} // namespace tepui::nir
