// Moves work that is the same for all invocations into a preamble, which runs once for each draw, in one lane, and
// leaves its results in the constant file. Mesa's nir_opt_preamble has the same purpose.
//
// Every value that depends only on constants and uniforms is a candidate, wherever it stands, since none can fault.
// Those that the main part reads are stored for as long as there is room. The pass needs lower_bindings() and
// lower_offsets(), and leaves the preamble as an `if` on preamble_lane at the start. It takes three walks to choose and
// two to rewrite.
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
    None, // may differ between invocations
    Free, // needs no instruction: a constant, a word of the constant file, or one of those with a modifier
    Computed, // the same in all invocations, but takes an instruction
};

class PreamblePlan {
public:
    PreamblePlan(const nir::Shader& shader, uint32_t room)
        : kinds(shader.size()), needed(shader.size()), stored(shader.size()), shader_(shader), room_(room) {
        for (const nir::InstrId index : shader.ids())
            kinds[index] = classify(shader[index]);
        // Going backwards, a value is stored at the last point before per-lane code reads it. `in_main` has the
        // components that the main part still needs. A value that cannot be stored stays, and so needs its sources.
        const std::vector<uint8_t> live = nir::find_live(shader);
        std::vector<uint8_t> in_main(shader.size());
        for (nir::InstrId index = shader.end_id() - 1; index != 0; --index) {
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
    std::vector<uint8_t> needed; // whether the preamble must compute it
    std::vector<uint8_t> stored; // a mask of the components that go to the constant file
    uint32_t words = 0;
    uint32_t saving = 0; // roughly, the instructions that leave the main part

private:
    static uint32_t cost_of(const nir::Instr& instr) {
        return instr.has(nir::trait::slow) ? 3 : instr.has(nir::trait::alu) ? 1 : 4;
    }

    Uniformity classify(const nir::Instr& instr) const {
        const bool loads = instr.op == Op::load_const_file || instr.op == Op::load_numbered_ubo ||
                           instr.op == Op::tex_size || instr.op == Op::tex_levels || instr.op == Op::image_size ||
                           instr.op == Op::bindless_handle;
        if (instr.is_constant_or_undef())
            return Uniformity::Free;
        if (!instr.has(nir::trait::alu) && !loads)
            return Uniformity::None;
        for (const Value source : shader_.sources(instr))
            if (source && kinds[source.index()] == Uniformity::None)
                return Uniformity::None;
        const Value first = shader_.source(instr, 0);
        if (instr.op == Op::bindless_handle)
            return shader_.constant(first) ? Uniformity::Free : Uniformity::None;
        // A variable descriptor number may be in range only because of an `if` around this instruction.
        if (!instr.has(nir::trait::alu) && instr.op != Op::load_const_file && !shader_.constant(first) &&
            shader_.def(first).op != Op::bindless_handle)
            return Uniformity::None;
        const bool modifier =
            instr.op == Op::fneg || instr.op == Op::fabs || (instr.op == Op::f2f && instr.bit_size == 16);
        const bool free =
            modifier ? kinds[first.index()] == Uniformity::Free : instr.op == Op::load_const_file && !first;
        return free ? Uniformity::Free : Uniformity::Computed;
    }

    // Storing gains nothing for what its user absorbs. Nor does it for a comparison with an immediate, since a stored
    // boolean must be compared with zero again.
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

    bool take(nir::InstrId index, uint8_t components) {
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
    PreambleBuilder(nir::Shader& shader, const PreamblePlan& plan, uint32_t first_slot)
        : Rewriter(shader), plan_(plan), first_slot_(first_slot), slots_(old.size()) {}

    void build() {
        uint32_t slot = first_slot_;
        b.begin_if(b.preamble_lane(), nir::Hint::Keep);
        for (const nir::InstrId index : old.ids()) {
            const nir::Instr& instr = old[index];
            if (plan_.needed[index] == 0 || instr.is_constant_or_undef())
                continue;
            b.line = instr.line;
            copy(index, instr);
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
    // The preamble's results go where the driver parameters were, and those move up.
    void copy(nir::InstrId index, const nir::Instr& instr) {
        if (instr.op == Op::load_const_file && !old.source(instr, 0) && instr.slot() >= first_slot_)
            map(index, b.load_const_file({}, instr.slot() + align_up(plan_.words, 4)));
        else
            Rewriter::visit(index, instr);
    }

    // Stores the pending words, which end at slot `end`, with one instruction.
    void flush(uint32_t end) {
        if (!pending_.empty())
            b.store_const_file(b.vec(pending_), end - uint32_t(pending_.size()));
        pending_.clear();
    }

    static bool holds_float(const nir::Instr& instr) { return instr.info().result_type.base == BaseType::Float; }

    // The constant file holds 32-bit words, so booleans and halves are widened.
    Value to_word(const nir::Instr& instr, Value value) {
        return instr.bit_size == 1 ? b.b2i(value) : holds_float(instr) ? b.f2f(value, 32) : b.u2u(value, 32);
    }

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if (plan_.stored[index] == 0)
            return copy(index, instr);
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
    uint32_t first_slot_;
    std::vector<uint32_t> slots_; // for each stored instruction, that of its first word
    std::vector<Value> pending_;
};

} // namespace

void hoist_to_preamble(Context& context) {
    if (!context.shader.ops.has_any({Op::load_const_file, Op::load_numbered_ubo, Op::tex_size}))
        return;
    const PreamblePlan plan(context.shader, context.consts.room());
    if (plan.saving >= least_preamble_saving)
        PreambleBuilder(context.shader, plan, context.consts.take_range(plan.words)).build();
}

} // namespace tepui::ir3
