// Splits a vector operation where that is cheaper than gathering its sources.
//
// An operand is one register. Temporaries can usually be allocated side by side, but each input, constant or immediate
// in a mixed vector costs a MOV. Splitting the operation by its operands' registers often takes fewer instructions,
// needs no temporary, and lets the builder fold the constant part.
//
// It needs the whole-register loads of lower_loads(). It leaves no unneeded or repeated component in an ALU operation,
// and one component in each that TGSI has only for scalars. It is one analysis and one copy.
#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "compiler/nir/form/rewriter.h"
#include "gallium/auxiliary/ntt/nir_passes.h"
#include "util/bits.h"

namespace tepui::ntt {
namespace {

using nir::Op;
using nir::Value;

constexpr uint32_t any_temporary = 0;
constexpr uint32_t any_immediate = 1;

// Equal for two scalars that can be in one operand at no cost.
uint32_t operand_register(const nir::Code& code, Value scalar) {
    const Modified operand = peel_modifiers(code, scalar);
    const nir::Instr& def = code.def(operand.value);
    if (def.is_constant_or_undef())
        return any_immediate;
    const bool in_place = is_direct_load(code, def) || operand.negate || operand.absolute;
    return in_place ? operand.value.index() * 4 + operand.negate + 2 * operand.absolute : any_temporary;
}

class VectorSplitter : public nir::Rewriter {
public:
    VectorSplitter(nir::Shader& shader, const tgsi::Limits& limits)
        : Rewriter(shader), shares_gathers_(!limits.reuses_temporaries), needed_(find_needed_channels(old)),
          uses_(nir::find_uses(old).count) {}

private:
    using Sources = std::array<Value, 4>;

    void visit(nir::InstrId index, const nir::Instr& instr) override {
        if ((!instr.has(nir::trait::alu) && instr.op != Op::fdot) || needed_[index] == 0)
            return Rewriter::visit(index, instr);
        Sources sources;
        const nir::Values translated = translate_sources(instr);
        std::copy(translated.begin(), translated.end(), sources.begin());
        map(index, instr.op == Op::fdot ? split_dot(instr, sources) : split_alu(instr, sources, needed_[index]));
    }

    // Groups the components in `mask` so that each source of a group is one register. If that would add more
    // instructions than it saves MOVs, the one group is `mask`. A gathered vector's MOVs are shared among its users.
    std::vector<uint8_t> partition(const nir::Instr& instr, const Sources& sources, uint8_t mask) const {
        std::array<std::array<uint32_t, 4>, 4> registers{};
        float moves = 0;
        for (unsigned k = 0; k < instr.source_count; ++k) {
            std::vector<uint32_t> seen;
            for_each_bit(mask, [&](unsigned i) {
                registers[i][k] = operand_register(b.shader(), sources[k].channel(i));
                if (std::find(seen.begin(), seen.end(), registers[i][k]) == seen.end())
                    seen.push_back(registers[i][k]);
            });
            const bool repeated = std::find(sources.begin(), sources.begin() + k, sources[k]) != sources.begin() + k;
            if (seen.size() > 1 && !repeated && !(shares_gathers_ && uses_[old.source(instr, k).index()] > 1))
                moves += float(seen.size() - std::count(seen.begin(), seen.end(), any_temporary)) /
                         float(uses_[old.source(instr, k).index()]);
        }
        std::vector<uint8_t> groups;
        for (uint8_t rest = mask; rest != 0; rest &= ~groups.back()) {
            groups.push_back(0);
            for_each_bit(
                rest, [&](unsigned i) { groups.back() |= (registers[i] == registers[std::countr_zero(rest)]) << i; });
        }
        return float(groups.size() - 1) <= moves ? groups : std::vector<uint8_t>{mask};
    }

    Sources pick(const nir::Instr& instr, const Sources& sources, uint8_t mask) {
        Sources picked;
        for (unsigned k = 0; k < instr.source_count; ++k) {
            std::array<Value, 4> parts;
            unsigned count = 0;
            for_each_bit(mask, [&](unsigned i) { parts[count++] = sources[k].channel(i); });
            picked[k] = b.vec(nir::Values(parts.data(), count));
        }
        return picked;
    }

    // For each component in `mask`, the first that has the same sources.
    std::array<unsigned, 4> find_repeats(const nir::Instr& instr, const Sources& sources, uint8_t mask) const {
        std::array<unsigned, 4> first{0, 1, 2, 3};
        for_each_bit(mask, [&](unsigned i) {
            for_each_bit(mask & low_mask(i), [&](unsigned earlier) {
                const auto agrees = [&](Value source) {
                    return b.shader().scalar(source, i) == b.shader().scalar(source, earlier);
                };
                if (first[i] == i && std::all_of(sources.begin(), sources.begin() + instr.source_count, agrees))
                    first[i] = earlier;
            });
        });
        return first;
    }

    Value split_alu(const nir::Instr& instr, const Sources& sources, uint8_t mask) {
        const std::array<unsigned, 4> first = find_repeats(instr, sources, mask);
        for (unsigned i = 0; i < 4; ++i)
            mask &= ~(unsigned(first[i] != i) << i);
        std::vector<uint8_t> groups;
        if (is_scalar_operation(instr.op))
            for_each_bit(mask, [&](unsigned i) { groups.push_back(1U << i); });
        else if (instr.op == Op::fneg || instr.op == Op::fabs)
            groups = {mask};
        else
            groups = partition(instr, sources, mask);
        std::array<Value, 4> parts;
        parts.fill(b.undef(1, instr.bit_size));
        for (const uint8_t group : groups) {
            const Value result = b.copy(instr, nir::Values(pick(instr, sources, group).data(), instr.source_count));
            unsigned next = 0;
            for_each_bit(group, [&](unsigned i) { parts[i] = result.channel(next++); });
        }
        for (unsigned i = 0; i < 4; ++i)
            parts[i] = parts[first[i]];
        return b.vec(nir::Values(parts.data(), instr.components));
    }

    // dot(vec4(v, 1), m) becomes DP3 and ADD.
    Value split_dot(const nir::Instr& instr, const Sources& sources) {
        std::vector<uint8_t> groups = partition(instr, sources, low_mask(sources[0].components()));
        const auto wide =
            std::count_if(groups.begin(), groups.end(), [](uint8_t group) { return std::popcount(group) > 1; });
        if (wide > 1 || groups.size() == 1 || shares_gathers_ || instr.has_flag(nir::flag::exact))
            return b.copy(instr, nir::Values(sources.data(), 2));
        std::stable_sort(groups.begin(), groups.end(),
                         [](uint8_t x, uint8_t y) { return std::popcount(x) > std::popcount(y); });
        Value sum;
        for (const uint8_t group : groups) {
            const Sources part = pick(instr, sources, group);
            const Value term = std::popcount(group) > 1 ? b.fdot(part[0], part[1]) : b.fmul(part[0], part[1]);
            sum = sum ? b.fadd(sum, term) : term;
        }
        return sum;
    }

    const bool shares_gathers_; // temporaries cost nothing, so a vector with several users is best gathered once
    std::vector<uint8_t> needed_;
    std::vector<uint32_t> uses_;
};

} // namespace

void split_vectors(nir::Shader& shader, const tgsi::Limits& limits) {
    if (std::ranges::any_of(shader.instrs,
                            [](const nir::Instr& instr) { return instr.has(nir::trait::alu) || instr.op == Op::fdot; }))
        VectorSplitter(shader, limits).run();
}

// A store waits for its last component, and keeps the others in temporaries until then. Stored one by one, each can be
// computed straight into the output. Components from one register stay together, so that they take one MOV.
void split_stores(nir::Shader& shader) {
    const auto stores_gathered = [&](const nir::Instr& instr) {
        return instr.op == Op::store_output && shader.def(shader.source(instr, 0)).op == Op::vec;
    };
    if (std::ranges::none_of(shader.instrs, stores_gathered))
        return;
    nir::lower_instructions(
        shader, {Op::store_output}, [](nir::Builder& b, const nir::Instr& store, nir::Values sources) {
            const Value value = sources[0];
            const auto origin = [&](unsigned i) {
                const uint32_t reg = operand_register(b.shader(), value.channel(i));
                return reg != any_temporary ? reg : b.shader().scalar(value, i).index() * 4;
            };
            for (unsigned first = 0, end = 1; first < value.components(); first = end++) {
                for (unsigned i = first; i < end; ++i)
                    for (unsigned later = end; later < value.components(); ++later)
                        end = origin(later) == origin(i) ? later + 1 : end;
                b.store_output(value.channels(first, end - first), store.location(), store.component() + first);
            }
            return Value();
        });
}

} // namespace tepui::ntt
