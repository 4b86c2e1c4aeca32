// Each buffer gets one range, from the first to the last word that a constant offset reads. If room is left, buffers
// that are read at variable offsets are then uploaded whole. It takes one walk over the shader, and those of
// nir::OffsetAnalysis if there is such an offset.
#include "freedreno/ir3/uniform_uploads.h"

#include "compiler/nir/analysis/analysis.h"
#include "freedreno/ir3/lower.h"

namespace tepui::ir3 {
namespace {

using nir::Op;
using nir::Value;

// The last vec4 that c<a0.x + N> can name, since N is at most 511.
constexpr uint32_t relative_reach = 508;

} // namespace

uint32_t buffer_row(const Interface& interface, const nir::Instr& load) {
    if (load.op == Op::load_ubo)
        return load.resource();
    return uint32_t(interface.resources.size()) + (load.op == Op::load_uniform ? default_block_row : constant_data_row);
}

UniformUploads::UniformUploads(Context& context) : interface_(context.shader.interface) {
    for (const nir::Instr& instr : context.shader.instrs)
        if (instr.op == Op::load_uniform || instr.op == Op::load_constant || instr.op == Op::load_ubo)
            note(context.shader, instr, context.key.robust_buffer_access);
    if (!variable_offsets_.empty()) {
        const nir::OffsetAnalysis analysis(context.shader);
        for (auto& [load, sum] : variable_offsets_)
            sum = analysis.decompose(context.shader.sources(*load).back());
    }
    // The words at constant offsets come first, since they are the most used for their size.
    uint32_t room = context.consts.room();
    for (auto& [key, range] : ranges_) {
        range.end = std::min(align_up(range.end, 4), range.first + room);
        room -= range.words();
    }
    for (auto& [key, range] : ranges_) {
        const uint32_t whole_words = std::max(range.indexed_words, range.end);
        range.whole = range.indexed_words != 0 && whole_words - range.words() <= room;
        if (range.whole) {
            room -= whole_words - range.words();
            range.first = 0;
            range.end = whole_words;
        }
        if (range.words() == 0)
            continue;
        range.first_const = context.consts.take_range(range.words());
        context.launch.uploads.push_back({key.first, key.second, range.first, range.words(), range.first_const});
    }
}

// Only a buffer that is known at compile time can be uploaded.
std::optional<UniformUploads::Key> UniformUploads::key_of(const nir::Code& code, const nir::Instr& load) const {
    const bool is_ubo = load.op == Op::load_ubo;
    const std::optional<uint64_t> element = is_ubo && code.source(load, 0) ? code.constant(code.source(load, 0)) : 0;
    if (!element || (is_ubo && *element >= interface_.resources[load.resource()].array_size) || load.bit_size != 32)
        return std::nullopt;
    return Key(buffer_row(interface_, load), *element);
}

void UniformUploads::note(const nir::Code& code, const nir::Instr& load, bool robust) {
    const std::optional<Key> key = key_of(code, load);
    if (!key)
        return;
    Range& range = ranges_[*key];
    if (const std::optional<uint64_t> offset = code.constant(code.sources(load).back())) {
        range.first = std::min(range.first, uint32_t(*offset / 16 * 4));
        range.end = std::max(range.end, uint32_t(*offset / 4 + load.components));
        return;
    }
    // ldc checks an offset against the buffer's size. In the constant file, a bad one could reach other buffers.
    if (robust && load.op == Op::load_ubo)
        return;
    variable_offsets_.try_emplace(&load);
    const uint32_t bytes = load.op == Op::load_ubo       ? interface_.resources[load.resource()].size
                           : load.op == Op::load_uniform ? interface_.uniform_bytes
                                                         : uint32_t(4 * interface_.constant_data.size());
    range.indexed_words = 4 * divide_up(bytes, 16);
}

Value UniformUploads::load(nir::Builder& b, const nir::Code& code, const nir::Instr& load,
                           const std::function<Value(Value)>& translate) const {
    const std::optional<Key> key = key_of(code, load);
    const auto found = key ? ranges_.find(*key) : ranges_.end();
    if (found == ranges_.end())
        return {};
    const Range& range = found->second;
    // With the constant brought out of an offset such as (i + 1) * stride, neighbouring elements share a value of a0.x.
    nir::SplitOffset split = nir::split_offset(b.shader(), translate(code.sources(load).back()));
    if (const auto sum = variable_offsets_.find(&load); sum != variable_offsets_.end() && range.whole) {
        split = {b.u32(0), int32_t(sum->second.constant)};
        for (const auto& [value, factor] : std::span(sum->second.terms).first(sum->second.term_count)) {
            const Value term = translate(value);
            split.base = b.iadd(split.base, b.imul(term, b.u32(factor)));
        }
    }
    const int64_t word = split.constant / 4;
    if (split.base ? !range.whole || split.constant % 4 != 0 : word < range.first || word + load.components > range.end)
        return {};
    auto slot = uint32_t(range.first_const + word - range.first);
    Value index;
    if (split.base) {
        // What the operand cannot hold is added to a0.x, in large steps so that neighbouring loads still share it.
        const uint32_t excess = slot > relative_reach ? slot & ~255U : 0;
        const Value words = word_index(b, split.base);
        index = b.u2u(b.iadd(words, b.u32(excess)), 16);
        slot -= excess;
    }
    std::array<Value, 4> words;
    for (unsigned i = 0; i < load.components; ++i)
        words[i] = b.load_const_file(index, slot + i);
    return b.vec(nir::Values(words.data(), load.components));
}

} // namespace tepui::ir3
