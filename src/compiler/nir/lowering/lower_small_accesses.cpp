// Makes 8- and 16-bit loads and stores out of whole words, for memory that the hardware can only address by words.
//
// A load reads the word and shifts its field down. A store cannot read, merge and write back, since another invocation
// may own the rest of the word, so it clears and sets its field with two atomics. Where the offset's low two bits are
// known, the components of a vector share words; otherwise each finds its own at run time. The pass runs before
// lower_small_types(), while the types still show the widths, and is one analysis and one copy.
#include <algorithm>

#include "compiler/nir/analysis/linear_offset.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/lowering/lower_types.h"
#include "util/bits.h"

namespace tepui::nir {
namespace {

constexpr uint8_t not_small = 0xff, unknown_byte = 4;

class SmallAccessLowering final : public Rewriter {
public:
    SmallAccessLowering(Shader& shader, const OpSet& ops, std::vector<uint8_t> first_bytes)
        : Rewriter(shader), first_bytes_(std::move(first_bytes)) {
        visit_only(ops);
    }

private:
    // Where a component lies: the offset of its word, and its first bit there. Shifts take their count modulo 32.
    struct Field {
        Value word_offset;
        Value shift;
    };

    void visit(InstrId index, const Instr& instr) override {
        if (first_bytes_[index] == not_small)
            return Rewriter::visit(index, instr);
        const Values translated = translate_sources(instr);
        std::copy(translated.begin(), translated.end(), sources_.begin());
        offset_ = sources_[instr.info().offset_source];
        first_byte_ = first_bytes_[index];
        if (instr.components != 0)
            map(index, load(instr));
        else
            store(instr);
    }

    Field field_at(uint32_t byte) {
        const unsigned bits = b.bit_size(offset_);
        if (first_byte_ != unknown_byte) {
            const int64_t word = int64_t((first_byte_ + byte) & ~3U) - first_byte_;
            return {b.iadd(offset_, b.constant(word, bits)), b.u32((first_byte_ + byte) % 4 * 8)};
        }
        // Whole words of a constant stay outside the mask, so that neighbouring accesses share it.
        const SplitOffset split = split_offset(b.shader(), offset_);
        const int64_t constant = split.constant + byte;
        const Value near = b.iadd(split.base ? split.base : b.constant(0, bits), b.constant(constant & 3, bits));
        const Value word = b.iand(near, b.constant(~uint64_t{3}, bits));
        const Value word_offset = b.iadd(word, b.constant(constant & ~3, bits));
        return {word_offset, b.ishl(b.u2u(near, 32), b.u32(3))};
    }

    Value access_word(Instr access, Value offset, Value value = {}) {
        sources_[access.info().offset_source] = offset;
        if (value) {
            sources_[access.info().value_source] = value;
        } else {
            access.components = 1;
            access.bit_size = 32;
        }
        return b.copy(access, Values(sources_.data(), access.source_count));
    }

    Value load(const Instr& instr) {
        std::array<Value, 4> parts;
        for (unsigned i = 0; i < instr.components; ++i) {
            const Field field = field_at(i * instr.bit_size / 8);
            parts[i] = b.u2u(b.ushr(access_word(instr, field.word_offset), field.shift), instr.bit_size);
        }
        return b.vec(Values(parts.data(), instr.components));
    }

    void store(const Instr& instr) {
        const Value value = sources_[instr.info().value_source];
        const unsigned bits = b.bit_size(value);
        for (unsigned i = 0; i < value.components();) {
            const Value word_offset = field_at(i * bits / 8).word_offset;
            Value word = b.u32(0), mask = word;
            for (; i < value.components() && field_at(i * bits / 8).word_offset == word_offset; ++i) {
                const Value shift = field_at(i * bits / 8).shift;
                word = b.ior(word, b.ishl(b.u2u(value.channel(i), 32), shift));
                mask = b.ior(mask, b.ishl(b.u32(uint32_t(low_mask(bits))), shift));
                if (first_byte_ == unknown_byte) {
                    ++i;
                    break;
                }
            }
            if (b.shader().constant(mask) == ~0U) {
                access_word(instr, word_offset, word);
            } else {
                update_word(instr, word_offset, AtomicOp::And, b.inot(mask));
                update_word(instr, word_offset, AtomicOp::Or, word);
            }
        }
    }

    void update_word(const Instr& store, Value offset, AtomicOp op, Value value) {
        TEPUI_CHECK(store.op != Op::store_scratch);
        if (store.op == Op::store_ssbo)
            b.atomic_ssbo(sources_[0], offset, value, {}, store.resource(), op, store.flags & flag::non_uniform);
        else if (store.op == Op::store_shared)
            b.atomic_shared(offset, value, {}, op);
        else
            b.atomic_global(offset, value, {}, op);
    }

    std::vector<uint8_t> first_bytes_; // for each access, its offset modulo 4
    std::array<Value, 4> sources_;
    Value offset_;
    unsigned first_byte_ = 0;
};

} // namespace

OpSet lower_small_accesses(Shader& shader, const OpSet& ops, const OpSet& bytes_only) {
    auto is_small = [&](const Instr& instr) {
        return ops.has(instr.op) && instr.info().offset_source >= 0 &&
               accessed_bits(shader, instr) < (bytes_only.has(instr.op) ? 16 : 32);
    };
    if (std::none_of(shader.instrs.begin(), shader.instrs.end(), is_small))
        return {};
    OpSet widened;
    std::vector<uint8_t> first_bytes(shader.size(), not_small);
    const OffsetAnalysis offsets(shader);
    for (const InstrId index : shader.ids()) {
        if (!is_small(shader[index]))
            continue;
        widened.add(shader[index].op);
        first_bytes[index] = unknown_byte;
        const Value offset = shader.source(shader[index], shader[index].info().offset_source);
        if (shader.bit_size(offset) == 32)
            if (const LinearOffset linear = offsets.decompose(offset); linear.align >= 4)
                first_bytes[index] = linear.constant % 4;
    }
    SmallAccessLowering(shader, widened, std::move(first_bytes)).run();
    return widened;
}

} // namespace tepui::nir
