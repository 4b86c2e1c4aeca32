// Each load asks for the granules that it may read. Those at constant offsets are served first, since they are the most
// used for their size, and then the arrays that are indexed. Ranges that lie close together become one. It takes one
// walk over the shader and a sort, and the walks of nir::OffsetAnalysis if there is a variable offset.
#include "freedreno/ir3/uniform_uploads.h"

#include <algorithm>

#include "compiler/nir/analysis/analysis.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// The last vec4 that c<a0.x + N> can name, since N is at most 511.
constexpr uint32_t relative_reach = 508;
// Mesa's drivers keep no more.
constexpr size_t max_ranges = 32;
// Each range costs a packet, or an instruction and its delay slots, so a gap of this many words is loaded too.
constexpr uint32_t widest_gap = 32;
// One ldc.k copies no more.
constexpr uint32_t max_copied_words = 1024;

} // namespace

uint32_t buffer_row(const Interface& interface, const nir::Instr& load) {
    if (load.op == Op::load_ubo)
        return load.resource();
    return uint32_t(interface.resources.size()) + (load.op == Op::load_uniform ? default_block_row : constant_data_row);
}

UniformUploads::UniformUploads(Context& context, std::span<const DescriptorPlace> places)
    : context_(context), places_(places), room_(context.consts.room(upload_granule_words)) {
    const nir::Shader& shader = context.shader;
    std::vector<Range> wanted;
    for (const nir::Instr& instr : shader.instrs) {
        if (instr.op != Op::load_uniform && instr.op != Op::load_constant && instr.op != Op::load_ubo)
            continue;
        const std::optional<Range> reach = is_resident(instr) ? std::nullopt : reach_of(shader, instr);
        if (reach)
            wanted.push_back(*reach);
        if ((reach || is_resident(instr)) && !shader.constant(shader.sources(instr).back()))
            variable_offsets_.try_emplace(&instr);
    }
    if (!variable_offsets_.empty()) {
        const nir::OffsetAnalysis analysis(shader);
        for (auto& [load, sum] : variable_offsets_)
            sum = analysis.decompose(shader.sources(*load).back());
    }
    std::ranges::stable_sort(wanted, {}, [](const Range& range) { return std::pair(range.is_indexed, range.start()); });
    for (const Range& range : wanted)
        admit(range);

    for (Range& range : ranges_) {
        const uint32_t words = range.end - range.first;
        range.first_const = context.consts.take_range(words, upload_granule_words);
        const DescriptorPlace& place = places[range.row];
        if (!context.conventions.copies_all_uniforms && (!place.set || !context.conventions.copies_bindless_uniforms)) {
            context.launch.uploads.push_back({range.row, range.element, range.first, words, range.first_const});
            continue;
        }
        for (uint32_t done = 0; done < words; done += max_copied_words)
            context.consts.copies.push_back({place.set,
                                             place.first + range.element,
                                             (range.first + done) / 4,
                                             {range.first_const + done, std::min(words - done, max_copied_words)},
                                             range.is_indexed});
    }
}

bool UniformUploads::is_resident(const nir::Instr& load) const {
    return load.op == Op::load_uniform && context_.conventions.default_block_is_resident;
}

// The words that a load may read, if its buffer and their extent are known at compile time.
std::optional<UniformUploads::Range> UniformUploads::reach_of(const nir::Code& code, const nir::Instr& load) const {
    const Interface& interface = context_.shader.interface;
    const bool is_ubo = load.op == Op::load_ubo;
    const std::optional<uint64_t> element = is_ubo && code.source(load, 0) ? code.constant(code.source(load, 0)) : 0;
    if (!element || (is_ubo && *element >= interface.resources[load.resource()].array_size) || load.bit_size != 32)
        return std::nullopt;
    const uint32_t row = buffer_row(interface, load);
    const DescriptorPlace& place = places_[row];
    Range range{.buffer = uint64_t(place.set.value_or(~0U)) << 32 | (place.first + *element),
                .row = row,
                .element = uint32_t(*element)};
    if (const std::optional<uint64_t> offset = code.constant(code.sources(load).back())) {
        range.first = uint32_t(*offset / 4);
        range.end = range.first + load.components;
        return range;
    }
    // ldc checks an offset against the buffer's size. In the constant file, a bad one could reach other buffers.
    if (is_ubo && context_.key.robust_buffer_access)
        return std::nullopt;
    const uint32_t bytes = is_ubo                        ? interface.resources[row].size
                           : load.op == Op::load_uniform ? interface.uniform_bytes
                                                         : uint32_t(4 * interface.constant_data.size());
    range.is_indexed = true;
    range.first = place.first_indexed_byte / 4;
    range.end = divide_up(bytes, 4);
    return range.first < range.end ? std::optional(range) : std::nullopt;
}

// Joins `wanted` with the ranges around it, if there is room for the words that this adds.
void UniformUploads::admit(Range wanted) {
    wanted.first -= wanted.first % upload_granule_words;
    wanted.end = align_up(wanted.end, upload_granule_words);
    for (const uint32_t gap : {widest_gap, 0U}) {
        const auto is_near = [&](const Range& range) {
            return range.buffer == wanted.buffer && range.first <= wanted.end + gap && wanted.first <= range.end + gap;
        };
        Range joined = wanted;
        uint32_t freed = 0;
        for (const Range& range : ranges_) {
            if (!is_near(range))
                continue;
            joined.first = std::min(joined.first, range.first);
            joined.end = std::max(joined.end, range.end);
            joined.is_indexed |= range.is_indexed;
            freed += range.end - range.first;
        }
        if (joined.end - joined.first > room_ + freed || (freed == 0 && ranges_.size() == max_ranges))
            continue;
        room_ = room_ + freed - (joined.end - joined.first);
        std::erase_if(ranges_, is_near);
        ranges_.insert(std::ranges::upper_bound(ranges_, joined.start(), {}, &Range::start), joined);
        return;
    }
}

Value UniformUploads::load(nir::Builder& b, const nir::Code& code, const nir::Instr& load,
                           const std::function<Value(Value)>& translate) const {
    uint32_t origin = 0; // where word 0 of the buffer would be
    if (!is_resident(load)) {
        const std::optional<Range> reach = reach_of(code, load);
        const auto found =
            std::ranges::find_if(ranges_, [&](const Range& range) { return reach && range.covers(*reach); });
        if (found == ranges_.end())
            return {};
        origin = found->first_const - found->first;
    }
    uint32_t bytes = uint32_t(code.constant(code.sources(load).back()).value_or(0));
    Value words;
    // With the constant brought out of an offset such as (i + 1) * stride, neighbouring elements share a value of a0.x.
    if (const auto found = variable_offsets_.find(&load); found != variable_offsets_.end()) {
        const nir::LinearOffset& sum = found->second;
        const auto terms = std::span(sum.terms).first(sum.term_count);
        const bool in_words = std::ranges::all_of(terms, [](const auto& term) { return term.factor % 4 == 0; });
        bytes = sum.constant & ~3U;
        words = b.u32(sum.constant - bytes);
        // a0.x keeps 16 bits, for which a short product is enough.
        for (const auto& [value, factor] : terms) {
            const uint32_t scale = in_words ? factor / 4 : factor;
            const Value term = translate(value);
            words = b.iadd(words, b.alu(std::has_single_bit(scale) ? Op::imul : Op::umul24, term, b.u32(scale)));
        }
        words = in_words ? words : word_index(b, words);
    }
    uint32_t slot = origin + uint32_t(int32_t(bytes) >> 2);
    if (const std::optional<uint64_t> constant = words ? b.shader().constant(words) : std::nullopt) {
        slot += uint32_t(*constant);
        words = {};
    }
    Value index;
    if (words) {
        // What the operand cannot hold is added to a0.x, in large steps so that neighbouring loads still share it.
        const uint32_t excess = slot > relative_reach ? slot & ~255U : 0;
        index = b.u2u(b.iadd(words, b.u32(excess)), 16);
        slot -= excess;
    } else if (slot > adreno::const_words - uint32_t{load.components}) {
        return b.u32(0).splat(load.components);
    }
    std::array<Value, 4> parts;
    for (unsigned i = 0; i < load.components; ++i)
        parts[i] = b.load_const_file(index, slot + i);
    return b.vec(nir::Values(parts.data(), load.components));
}

} // namespace tepui::ir3
