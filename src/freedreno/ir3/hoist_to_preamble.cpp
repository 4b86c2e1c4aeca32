// The preamble runs once for each draw, in one lane, and leaves its results in the constant file. Here every value
// that depends only on uniforms is a candidate, wherever it stands; the ones that per-lane code reads are stored. Two
// walks to choose, and one to rewrite.
#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// A preamble has about this many instructions besides its work, so it must save the main part enough to be worth it.
constexpr uint32_t least_preamble_saving = 4;

enum class Uniformity : uint8_t {
    None,
    Free, // an operand as it is: a constant, a word of the constant file, or one of those with a modifier
    Computed,
};

class PreamblePlan {
public:
    PreamblePlan(const nir::Shader& shader, uint32_t room)
        : kinds(shader.size()), needed(shader.size()), stored(shader.size()), shader_(shader), room_(room) {
        for (uint32_t index = 1; index < shader.size(); ++index)
            kinds[index] = classify(shader[index]);
        const std::vector<uint8_t> live = nir::find_live(shader);
        std::vector<uint8_t> in_main(shader.size());
        for (uint32_t index = shader.size() - 1; index != 0; --index) {
            if (live[index] == 0)
                continue;
            const nir::Instr& instr = shader[index];
            if (kinds[index] == Uniformity::Computed && in_main[index] != 0 && take(index, in_main[index]))
                in_main[index] = 0;
            const bool stays = kinds[index] == Uniformity::None || in_main[index] != 0;
            saving += stays || kinds[index] != Uniformity::Computed ? 0 : cost_of(instr);
            for (const Value source : shader.sources(instr)) {
                needed[source.index()] |= needed[index];
                for (unsigned i = 0; i < source.components() && stays; ++i)
                    in_main[source.index()] |= 1U << source.swizzle(i);
            }
        }
    }

    std::vector<Uniformity> kinds;
    std::vector<uint8_t> needed; // by the preamble
    std::vector<uint8_t> stored; // a mask of components
    uint32_t words = 0;
    uint32_t saving = 0;

private:
    static uint32_t cost_of(const nir::Instr& instr) {
        return instr.has(nir::trait::slow) ? 3 : instr.has(nir::trait::alu) ? 1 : 4;
    }

    Uniformity classify(const nir::Instr& instr) const {
        const bool loads = instr.op == Op::load_const_file || instr.op == Op::load_ubo_row ||
                           instr.op == Op::tex_size || instr.op == Op::tex_levels || instr.op == Op::image_size ||
                           instr.op == Op::ssbo_size;
        if (instr.is_constant_or_undef() || instr.op == Op::load_driver_constant)
            return Uniformity::Free;
        if (!instr.has(nir::trait::alu) && !loads)
            return Uniformity::None;
        for (const Value source : shader_.sources(instr))
            if (source && kinds[source.index()] == Uniformity::None)
                return Uniformity::None;
        const Value first = shader_.source(instr, 0);
        if (!instr.has(nir::trait::alu) && instr.op != Op::load_const_file && first && !shader_.constant(first))
            return Uniformity::None; // a guard may be what keeps the descriptor index in range
        const bool modifier =
            instr.op == Op::fneg || instr.op == Op::fabs || (instr.op == Op::f2f && instr.bit_size == 16);
        const bool free =
            modifier ? kinds[first.index()] == Uniformity::Free : instr.op == Op::load_const_file && !first;
        return free ? Uniformity::Free : Uniformity::Computed;
    }

    // A stored boolean must be compared with zero again, which costs what its own comparison with a constant does.
    bool is_as_cheap_in_place(const nir::Instr& instr) const {
        if (instr.op == Op::fneg || instr.op == Op::pack_64 || instr.op == Op::inot)
            return instr.op != Op::inot || instr.bit_size == 1;
        if (instr.bit_size != 1 || instr.source_count != 2)
            return false;
        const auto is_small = [&](unsigned i) {
            const uint64_t constant = shader_.constant(shader_.source(instr, i)).value_or(512);
            return constant < 512 || constant == as_bits(1.0F) || constant == as_bits(0.5F);
        };
        return is_small(0) || is_small(1);
    }

    bool take(uint32_t index, uint8_t components) {
        if (words + std::popcount(components) > room_ || is_as_cheap_in_place(shader_[index]))
            return false;
        words += std::popcount(components);
        stored[index] = components;
        needed[index] = 1;
        return true;
    }

    const nir::Shader& shader_;
    uint32_t room_;
};

class PreambleBuilder : public nir::Rewriter {
public:
    PreambleBuilder(nir::Shader& shader, const PreamblePlan& plan)
        : Rewriter(shader), plan_(plan), slots_(old.size()) {}

    void build(uint32_t slot) {
        b.begin_if(b.preamble_lane(), nir::Hint::Keep);
        for (uint32_t index = 1; index < old.size(); ++index) {
            const nir::Instr& instr = old[index];
            if (plan_.needed[index] == 0 || instr.is_constant_or_undef())
                continue;
            b.line = instr.line;
            Rewriter::visit(index, instr);
            slots_[index] = slot;
            for_each_bit(plan_.stored[index], [&](unsigned i) {
                pending_.push_back(to_word(instr, translate(old.result(index).channel(i))));
                if (++slot % 4 == 0)
                    flush(slot);
            });
        }
        flush(slot);
        b.end_if();
        run();
    }

private:
    void flush(uint32_t end) {
        if (!pending_.empty())
            b.store_const_file(b.vec(pending_), end - uint32_t(pending_.size()));
        pending_.clear();
    }

    static bool holds_float(const nir::Instr& instr) { return instr.info().result_type.base == BaseType::Float; }

    Value to_word(const nir::Instr& instr, Value value) {
        return instr.bit_size == 1 ? b.b2i(value) : holds_float(instr) ? b.f2f(value, 32) : b.u2u(value, 32);
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (plan_.stored[index] == 0)
            return Rewriter::visit(index, instr);
        std::array<Value, 4> parts;
        uint32_t slot = slots_[index];
        for (unsigned i = 0; i < instr.components; ++i) {
            const Value word = (plan_.stored[index] >> i & 1) != 0 ? b.load_const_file({}, slot++) : b.u32(0);
            parts[i] = instr.bit_size == 1 ? b.ine(word, b.u32(0))
                                           : b.convert(holds_float(instr) ? Op::f2f : Op::u2u, word, instr.bit_size);
        }
        map(index, b.vec(nir::Values(parts.data(), instr.components)));
    }

    const PreamblePlan& plan_;
    std::vector<uint32_t> slots_;
    std::vector<Value> pending_;
};

} // namespace

void hoist_to_preamble(Context& context) {
    if (!context.shader.ops.has_any({Op::load_const_file, Op::load_ubo_row, Op::load_driver_constant, Op::tex_size}))
        return;
    const PreamblePlan plan(context.shader, context.consts.room());
    if (plan.saving >= least_preamble_saving)
        PreambleBuilder(context.shader, plan).build(context.consts.take_range(plan.words));
}

} // namespace tepui::ir3
