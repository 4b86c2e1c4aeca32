// Moves work that is the same for all invocations into a preamble, which runs once for each draw, in one lane, and
// leaves its results in the constant file. Mesa's nir_opt_preamble has the same purpose.
//
// Arithmetic on constants and uniforms is a candidate wherever it stands, since it cannot fault. So is a lookup or a
// load of read-only memory with such sources, if every invocation reaches it. Those that the main part reads are stored
// for as long as there is room. The preamble also makes the copies that ConstFile::copies lists.
//
// The pass needs lower_bindings() and lower_offsets(), and leaves the preamble as an `if` on preamble_lane at the
// start. It takes three walks to choose and two to rewrite.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "freedreno/ir3/lower.h"
#include "util/half.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// A preamble has about this many instructions besides its work, so it must save the main part enough to be worth it.
constexpr uint32_t least_preamble_saving = 2;
// A product of two constants needs a move for one of them. In a long preamble, loading whole rows to registers is
// cheaper.
constexpr uint32_t least_saving_for_fetches = 64;
// A literal in the code takes a move and a register. With so many uses of literals, the preamble stores them.
constexpr uint32_t least_literal_uses = 8;
// Where the coordinates do not change across a quad, the level is below any that a sampler's bias could raise to 0.
constexpr float lowest_level = -16;

enum class Uniformity : uint8_t {
    None, // may differ between invocations
    Free, // needs no instruction: a constant, a word of the constant file, or one of those with a modifier
    Computed, // the same in all invocations, but takes an instruction
};

class PreamblePlan {
public:
    PreamblePlan(const nir::Shader& shader, uint32_t room)
        : kinds(shader.size()), needed(shader.size()), stored(shader.size()), in_main(shader.size()), shader_(shader),
          room_(room) {
        nir::InstrId guarded_until; // the end of the outermost construct, or of the shader after a discard
        for (const nir::InstrId index : shader.ids()) {
            const nir::Instr& instr = shader[index];
            if (instr.op == Op::if_ || instr.op == Op::loop || instr.has(nir::trait::discard))
                guarded_until =
                    std::max(guarded_until, instr.has(nir::trait::discard) ? shader.end_id() : shader.end_of(index));
            kinds[index] = classify(instr, index > guarded_until);
        }
        // Going backwards, a value is stored at the last point before per-lane code reads it. A value that cannot be
        // stored stays, and so needs its sources.
        const PoolVector<uint8_t> live = nir::find_live(shader);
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
    std::vector<uint8_t> in_main; // a mask of those that the main part still needs of the instruction itself
    uint32_t words = 0;
    uint32_t saving = 0; // roughly, the instructions that leave the main part

private:
    static uint32_t cost_of(const nir::Instr& instr) {
        return instr.has(nir::trait::slow) ? 3 : instr.has(nir::trait::alu) ? 1 : instr.op == Op::vec ? 0 : 4;
    }

    bool is_fixed(Value descriptor) const {
        const nir::Instr& def = shader_.def(descriptor);
        return shader_.constant(def.op == Op::bindless_handle ? shader_.source(def, 0) : descriptor).has_value();
    }

    // A variable descriptor number, an address or a bindless texture may be valid only because of an `if` around it.
    bool may_run_early(const nir::Instr& instr, bool is_always_reached) const {
        switch (instr.op) {
        case Op::vec:
        case Op::bindless_handle:
        case Op::load_const_file: return true;
        case Op::load_numbered_ubo:
        case Op::tex_size:
        case Op::tex_levels:
        case Op::tex_samples:
        case Op::image_size: return is_always_reached || is_fixed(shader_.source(instr, 0));
        case Op::tex:
        case Op::tex_bias:
        case Op::tex_lod:
        case Op::tex_gather:
        case Op::tex_fetch:
        case Op::tex_fetch_sample: return is_always_reached || shader_.constant(shader_.source(instr, 0));
        case Op::load_ssbo:
        case Op::load_global:
        case Op::image_load: return is_always_reached && instr.has_flag(nir::flag::reorderable);
        default: return instr.has(nir::trait::alu);
        }
    }

    Uniformity classify(const nir::Instr& instr, bool is_always_reached) const {
        if (instr.is_constant_or_undef())
            return Uniformity::Free;
        if (!may_run_early(instr, is_always_reached))
            return Uniformity::None;
        for (const Value source : shader_.sources(instr))
            if (source && kinds[source.index()] == Uniformity::None)
                return Uniformity::None;
        const Value first = shader_.source(instr, 0);
        const bool modifier =
            instr.op == Op::fneg || instr.op == Op::fabs || (instr.op == Op::f2f && instr.bit_size == 16);
        const bool free =
            modifier ? kinds[first.index()] == Uniformity::Free : instr.op == Op::load_const_file && !first;
        return free ? Uniformity::Free : Uniformity::Computed;
    }

    // Storing gains nothing for what its user absorbs. Nor does it for a comparison with an immediate, since a stored
    // boolean must be compared with zero again.
    bool is_as_cheap_in_place(const nir::Instr& instr) const {
        if (instr.op == Op::fneg || instr.op == Op::pack_64 || instr.op == Op::inot || instr.op == Op::vec ||
            instr.op == Op::bindless_handle)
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

bool reads_directly(const nir::Code& code, const nir::Instr& instr, const ConstCopy& range) {
    return instr.op == Op::load_const_file && !code.source(instr, 0) &&
           instr.slot() - range.target.first < range.target.words;
}

class PreambleBuilder : public nir::Rewriter {
public:
    // The driver's parameters were where the results go, and have moved up behind them. They end at `end_of_moved`.
    PreambleBuilder(nir::Shader& shader, const PreamblePlan& plan, ConstRange results, uint32_t end_of_moved)
        : Rewriter(shader), plan_(plan), results_(results), end_of_moved_(end_of_moved), slots_(old.size()) {}

    // The preamble makes `copies`, and reads the words of `fetched` from their buffers.
    void build(std::span<const ConstCopy> copies, std::span<const ConstCopy> fetched) {
        if (plan_.words != 0 || !copies.empty())
            build_preamble(copies, fetched);
        run();
    }

private:
    void build_preamble(std::span<const ConstCopy> copies, std::span<const ConstCopy> fetched) {
        uint32_t slot = results_.first;
        b.begin_if(b.preamble_lane(), nir::Hint::Keep);
        for (const ConstCopy& range : copies) {
            const Value buffer = buffer_of(range);
            b.copy_to_const_file(buffer, b.u32(range.first_row), range.target.first, range.target.words / 4);
        }
        for (const nir::InstrId index : old.ids()) {
            const nir::Instr& instr = old[index];
            if (plan_.needed[index] == 0 || instr.is_constant_or_undef())
                continue;
            b.line = instr.line;
            const auto range =
                std::ranges::find_if(fetched, [&](const ConstCopy& each) { return reads_directly(old, instr, each); });
            if (range != fetched.end())
                map(index, fetch_word(*range, instr.slot() - range->target.first));
            else if (instr.op == Op::tex || instr.op == Op::tex_bias)
                map(index, look_up_alone(instr));
            else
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
    }

    Value buffer_of(const ConstCopy& range) {
        return range.set ? b.bindless_handle(b.u32(range.descriptor), *range.set) : b.u32(range.descriptor);
    }

    Value fetch_word(const ConstCopy& range, uint32_t word) {
        const Value buffer = buffer_of(range);
        return b.load_numbered_ubo(4, 32, buffer, b.u32(range.first_row + word / 4)).channel(word % 4);
    }

    // The preamble's one lane has no quad.
    Value look_up_alone(nir::Instr lookup) {
        nir::TexSources sources;
        std::ranges::copy(translate_sources(lookup), sources.begin());
        sources[nir::tex_source::lod] = b.f32(lowest_level);
        lookup.op = Op::tex_lod;
        return b.copy(lookup, sources);
    }

    void copy(nir::InstrId index, const nir::Instr& instr) {
        if (instr.op == Op::load_const_file && !old.source(instr, 0) && instr.slot() >= results_.first &&
            instr.slot() < end_of_moved_)
            map(index, b.load_const_file({}, instr.slot() + results_.words));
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
    ConstRange results_;
    uint32_t end_of_moved_;
    std::vector<uint32_t> slots_; // for each stored instruction, that of its first word
    std::vector<Value> pending_;
};

// A copy is left out if only the preamble reads its words, or only the rest of a shader whose binning variant this is.
bool is_needed(const ConstCopy& copy, const nir::Shader& shader, const PreamblePlan& plan) {
    for (const nir::InstrId index : shader.ids()) {
        const nir::Instr& instr = shader[index];
        const bool is_indexed = instr.op == Op::load_const_file && shader.source(instr, 0);
        if (is_indexed ? copy.is_indexed : plan.in_main[index] != 0 && reads_directly(shader, instr, copy))
            return true;
    }
    return false;
}

// The operands of the main part's arithmetic that are too large to be immediates.
uint32_t count_literal_uses(const nir::Shader& shader, const PreamblePlan& plan) {
    const auto is_literal = [&](Value source) {
        const uint64_t bits = shader.constant(source).value_or(0);
        const float number = shader.bit_size(source) == 16 ? half_to_float(uint16_t(bits)) : as_float(uint32_t(bits));
        return bits > adreno::max_immediate && std::ranges::count(adreno::float_table, std::abs(number)) == 0;
    };
    uint32_t uses = 0;
    for (const nir::InstrId index : shader.ids())
        if (shader[index].has(nir::trait::alu) && plan.in_main[index] != 0)
            uses += uint32_t(std::ranges::count_if(shader.sources(shader[index]), is_literal));
    return uses;
}

} // namespace

void hoist_to_preamble(Context& context) {
    ConstFile& consts = context.consts;
    std::optional<PreamblePlan> plan(std::in_place, context.shader, consts.room_for_preamble());
    if (consts.copies.empty() && plan->words != 0 && plan->saving < least_preamble_saving)
        plan.emplace(context.shader, 0);
    context.stores_literals =
        !context.conventions.uploads_literals && count_literal_uses(context.shader, *plan) >= least_literal_uses;
    std::vector<ConstCopy> copies;
    std::vector<ConstCopy> fetched;
    for (const ConstCopy& copy : consts.copies) {
        const bool can_fetch = copy.descriptor != push_constant_registers;
        const bool is_made = !can_fetch || is_needed(copy, context.shader, *plan);
        if (is_made)
            copies.push_back(copy);
        if (!is_made || (can_fetch && plan->saving >= least_saving_for_fetches))
            fetched.push_back(copy);
    }
    const ConstRange results = consts.take_for_preamble(plan->words);
    const auto parameters = uint32_t(std::ranges::count_if(
        context.launch.const_words, [](const ConstWord& word) { return word.kind != ConstKind::Immediate; }));
    if (plan->words != 0 || !copies.empty() || (results.words != 0 && parameters != 0))
        PreambleBuilder(context.shader, *plan, results, results.first + parameters).build(copies, fetched);
}

} // namespace tepui::ir3
