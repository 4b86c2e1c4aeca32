// Links the tessellation control stage to the evaluation stage.
//
// Elsewhere a stage's outputs are values that it stores once, which link_varyings() can rearrange at will. A control
// shader's are memory: it stores them anywhere, reads them back, and both stages may index them. So here each access
// stays where it is, and is only dropped or given another place. Locations that an index can reach stay side by side,
// and the others are packed. The levels go to the tessellator; a shader that reads them gets a copy like any other
// varying of the patch.
#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/nir/form/rewriter.h"
#include "compiler/nir/passes.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

// The locations that one access with a dynamic index can reach.
struct IndexedRange {
    uint32_t first;
    uint32_t count;
};

void add_indexed_ranges(const nir::Shader& shader, const nir::OpSet& ops, std::vector<IndexedRange>& ranges,
                        const ChannelMap* moved = nullptr) {
    for (const nir::Instr& instr : shader.instrs)
        if (ops.has(instr.op) && locations_reached(instr) > 1)
            ranges.push_back({moved != nullptr ? (*moved)[first_channel(instr)] / 4U : instr.location(), instr.rows()});
}

// The locations of the ranges that hold a kept channel, and of those that overlap them.
LocationSet find_pinned(std::span<const IndexedRange> ranges, const ChannelSet& kept) {
    LocationSet joined_to_next;
    for (const IndexedRange& range : ranges)
        for (uint32_t i = 0; i + 1 < range.count; ++i)
            joined_to_next.set(range.first + i);
    LocationSet pinned;
    for (uint32_t first = 0, end = 1; first < location::first_builtin; first = end++) {
        while (joined_to_next[end - 1])
            ++end;
        bool is_used = false;
        for (uint32_t channel = 4 * first; channel < 4 * end; ++channel)
            is_used |= kept[channel];
        for (uint32_t where = first; where < end; ++where)
            pinned[where] = is_used && end - first > 1;
    }
    return pinned;
}

// Whether the producer has all that an indexed load can reach in the same arrangement as the consumer.
bool keeps_arrangement(const nir::Instr& load, const ChannelMap& source) {
    const uint32_t first = first_channel(load), start = source[first];
    if (start == unmatched || start % 4 + load.components > 4 || start / 4 + load.rows() > location::first_builtin)
        return false;
    for (uint32_t row = 0; row < load.rows(); ++row) {
        // Between the elements of a struct's member lie the other members, which may be narrower.
        bool has_location = false;
        for (uint32_t channel = 4 * (load.location() + row); channel < 4 * (load.location() + row + 1); ++channel) {
            if (source[channel] == unmatched)
                continue;
            has_location |= source[channel] / 4 == start / 4 + row;
            if (channel - (first + 4 * row) < load.components && source[channel] - start != channel - first)
                return false;
        }
        if (!has_location)
            return false;
    }
    return true;
}

// Stages may declare one array in different ways, or with different lengths. An index then selects among direct loads.
void lower_mismatched_indexing(nir::Shader& consumer, const ChannelMap& source) {
    const auto is_mismatched = [&](const nir::Instr& instr) {
        return instr.op == Op::load_indexed_input && locations_reached(instr) > 1 && !keeps_arrangement(instr, source);
    };
    if (std::ranges::none_of(consumer.instrs, is_mismatched))
        return;
    nir::lower_instructions(consumer, {Op::load_indexed_input},
                            [&](nir::Builder& b, const nir::Instr& instr, nir::Values sources) -> std::optional<Value> {
                                if (!is_mismatched(instr))
                                    return std::nullopt;
                                Value value;
                                for (uint32_t row = 0; row < instr.rows(); ++row) {
                                    const Value loaded =
                                        b.load_indexed_input(instr.components, 32, sources[0], {},
                                                             instr.location() + row, instr.component());
                                    value = row == 0 ? loaded : b.bcsel(b.ieq(sources[1], b.u32(row)), loaded, value);
                                }
                                return value;
                            });
}

ChannelSet find_stored_channels(const nir::Shader& control) {
    ChannelSet stored;
    for (const nir::Instr& instr : control.instrs)
        if (instr.op == Op::store_indexed_output)
            for (uint32_t row = 0; row < locations_reached(instr); ++row)
                for (unsigned i = 0; i < control.source(instr, 2).components(); ++i)
                    stored.set(first_channel(instr) + 4 * row + i);
    return stored;
}

// The channels that the tessellator reads, and a row for each of its two locations.
ChannelSet add_level_rows(Interface& control) {
    ChannelSet levels;
    const auto add = [&](const char* name, uint32_t where, unsigned count) {
        for (unsigned i = 0; i < count; ++i)
            levels.set(4 * where + i);
        if (count != 0)
            control.outputs.push_back(
                {.name = name, .location = where, .components = uint8_t(count), .per_patch = true});
    };
    add("gl_TessLevelOuter", location::tess_level_outer, outer_level_count(control.tessellation.mode.domain));
    add("gl_TessLevelInner", location::tess_level_inner, inner_level_count(control.tessellation.mode.domain));
    return levels;
}

// Stores each component where `place` says, those that stay neighbours in one instruction.
void copy_store(nir::Builder& b, nir::Instr store, nir::Values sources, auto place) {
    const uint32_t first = first_channel(store);
    const Value value = sources[2];
    for (unsigned start = 0, end = 1; start < value.components(); start = end++) {
        const uint32_t target = place(first + start);
        if (target == unmatched)
            continue;
        while (end < value.components() && place(first + end) == target + end - start &&
               (target + end - start) % 4 != 0)
            ++end;
        store.imm[0] = target / 4;
        store.imm[1] = target % 4;
        b.copy(store, std::array{sources[0], sources[1], value.channels(start, end - start)});
    }
}

void move_loads(nir::Shader& shader, const nir::OpSet& ops, const std::function<uint32_t(uint32_t)>& place) {
    rewrite_inputs(
        shader,
        [&](nir::Builder& b, uint32_t channel, const LoadChannel& load) {
            return place(channel) == unmatched ? b.u32(0) : load(place(channel));
        },
        ops);
}

// Packs the control shader's outputs, of which others read `wanted` and index `ranges`. Returns their new places.
ChannelMap pack_control_outputs(nir::Shader& control, const ChannelSet& wanted, std::vector<IndexedRange> ranges) {
    const nir::OpSet loads{Op::load_output};
    const ChannelSet kept = (wanted | find_read_inputs(control, loads)) & find_stored_channels(control);
    add_indexed_ranges(control, {Op::load_output, Op::store_indexed_output}, ranges);
    const ChannelMap packed = pack_patch_varyings(control.interface.outputs, kept, find_pinned(ranges, kept));
    const ChannelSet levels = add_level_rows(control.interface);

    nir::lower_instructions(
        control, {Op::store_indexed_output}, [&](nir::Builder& b, const nir::Instr& store, nir::Values sources) {
            copy_store(b, store, sources, [&](uint32_t channel) -> uint32_t { return packed[channel]; });
            copy_store(b, store, sources,
                       [&](uint32_t channel) -> uint32_t { return levels[channel] ? channel : unmatched; });
            return std::optional(Value());
        });
    move_loads(control, loads, [&](uint32_t channel) { return packed[channel]; });
    return packed;
}

} // namespace

LocationSet find_indexed_inputs(const nir::Shader& shader) {
    if (!shader.ops.has(Op::load_indexed_input))
        return {};
    std::vector<IndexedRange> ranges;
    add_indexed_ranges(shader, {Op::load_indexed_input}, ranges);
    return find_pinned(ranges, ChannelSet().set());
}

void link_patches(nir::Shader& control, nir::Shader& evaluation, const nir::Tuning& control_tuning,
                  const nir::Tuning& evaluation_tuning) {
    const ChannelMap source = match_varyings(control.interface, evaluation.interface);
    lower_mismatched_indexing(evaluation, source);
    const ChannelSet read = find_read_inputs(evaluation);
    ChannelSet wanted;
    for (uint32_t channel = 0; channel < channel_count; ++channel)
        if (read[channel] && source[channel] != unmatched)
            wanted.set(source[channel]);
    std::vector<IndexedRange> ranges;
    add_indexed_ranges(evaluation, {Op::load_indexed_input}, ranges, &source);

    const ChannelMap packed = pack_control_outputs(control, wanted, std::move(ranges));
    move_loads(evaluation, input_loads(),
               [&](uint32_t channel) { return source[channel] == unmatched ? unmatched : packed[source[channel]]; });
    evaluation.interface.inputs = control.interface.outputs;
    std::erase_if(evaluation.interface.inputs,
                  [](const Varying& row) { return row.location >= location::first_builtin; });
    nir::reoptimize(control, control_tuning);
    nir::reoptimize(evaluation, evaluation_tuning);
}

void pack_unlinked_outputs(nir::Shader& control) {
    ChannelSet wanted = ChannelSet().set();
    for (uint32_t channel = 4 * location::tess_level_outer; channel < 4 * (location::tess_level_inner + 1); ++channel)
        wanted.reset(channel);
    pack_control_outputs(control, wanted, {});
}

void pack_unlinked_inputs(nir::Shader& shader) {
    const ChannelMap packed =
        pack_patch_varyings(shader.interface.inputs, find_read_inputs(shader), find_indexed_inputs(shader));
    move_loads(shader, input_loads(), [&](uint32_t channel) { return packed[channel]; });
    nir::remove_dead_code(shader);
}

} // namespace tepui::link
