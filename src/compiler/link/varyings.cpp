// Links one stage to the next, so that as few varyings as possible pass between them.
//
// A value that the consumer can know without a varying, such as a constant, moves into it. Varyings that carry the same
// value become one, unread ones go, and the rest are packed. Afterwards both stages use the same locations, and the
// producer has lost the code that only fed what was dropped. Mesa does the same in nir_opt_varyings. Each step copies a
// shader once.
#include <algorithm>

#include "compiler/link/passes.h"
#include "compiler/link/transplant.h"
#include "compiler/nir/passes.h"

namespace tepui::link {
namespace {

using nir::Op;
using nir::Value;

// It analyses both stages when it is made, so each step that changes them needs a new one.
class VaryingLinker {
public:
    VaryingLinker(nir::Shader& producer, nir::Shader& consumer)
        : producer_(producer), consumer_(consumer), source_(match_varyings(producer.interface, consumer.interface)),
          read_(find_read_inputs(consumer)), indexed_(find_indexed_inputs(consumer)) {
        find_stored_values();
        // Without a geometry shader, the rasteriser supplies the primitive's id.
        from_rasteriser_ = consumer.stage() == Stage::Fragment && producer.stage() != Stage::Geometry &&
                           read_[4 * location::primitive_id];
    }

    // Constants move, and so do uniforms with at most one operation on them, which is no dearer than interpolating.
    bool propagate_known_values(bool scalar, bool shares_uniforms) {
        Transplant transplant(producer_, shares_uniforms && scalar);
        auto is_known = [&](uint32_t channel) {
            const Value value = stored_value(channel);
            return !indexed_[channel / 4] && (!value || (!varies_[source_[channel]] && transplant.is_uniform(value) &&
                                                         transplant.cost(value) <= 1));
        };
        ChannelSet known;
        for (const Varying& row : consumer_.interface.inputs) {
            ChannelSet in_row;
            bool whole_row = true;
            for_each_read_channel(row, [&](uint32_t channel) {
                in_row[channel] = is_known(channel);
                whole_row &= in_row[channel];
            });
            // On a vector target, a constant in one component costs a move.
            if (whole_row || scalar)
                known |= in_row;
        }
        if (known.none())
            return false;
        rewrite_inputs(consumer_, [&](nir::Builder& b, uint32_t channel, const LoadChannel& load) {
            if (!known[channel])
                return load(channel);
            return stored_value(channel) ? transplant.copy(b, std::array{stored_value(channel)})[0] : b.u32(0);
        });
        return true;
    }

    // Gives the channels that are still read their final places, in both stages. One that nothing stores gets zero.
    void pack(bool scalar) {
        std::vector<Varying>& rows = consumer_.interface.inputs;
        ChannelSet kept;
        const ChannelMap representative = merge_duplicates(kept, scalar);
        std::vector<Varying> supplied;
        for (const Varying& row : rows)
            if (from_rasteriser_ && row.location == location::primitive_id)
                supplied.push_back(row);
        const ChannelMap packed = consumer_.stage() == Stage::TessControl ? pack_patch_varyings(rows, kept, indexed_)
                                                                          : pack_varyings(rows, kept, scalar);

        std::erase_if(producer_.interface.outputs,
                      [&](const Varying& row) { return !is_for_rasteriser(row.location); });
        producer_.interface.outputs.insert(producer_.interface.outputs.end(), rows.begin(), rows.end());
        rows.insert(rows.end(), supplied.begin(), supplied.end());
        const std::vector<ChannelCopy> captured = place_captured(kept, packed);
        rewrite_outputs(producer_, [&](nir::Builder& b, ChannelValues& values) {
            const ChannelValues before = values;
            for (uint32_t location = 0; location < location::count; ++location)
                if (!is_for_rasteriser(location))
                    std::fill_n(&values[4 * location], 4, Value());
            for (uint32_t channel = 0; channel < channel_count; ++channel) {
                if (!kept[channel])
                    continue;
                const bool is_stored = source_[channel] != unmatched && before[source_[channel]];
                values[packed[channel]] = is_stored ? before[source_[channel]] : b.u32(0);
            }
            copy_captured(b, captured, before, values);
        });
        rewrite_inputs(consumer_, [&](nir::Builder& b, uint32_t channel, const LoadChannel& load) {
            if (from_rasteriser_ && channel == 4 * location::primitive_id)
                return load(channel);
            return read_[channel] ? load(packed[representative[channel]]) : b.undef(1, 32);
        });
    }

private:
    // What the consumer reads can be captured in place, unless a chip may narrow it on the way.
    std::vector<ChannelCopy> place_captured(const ChannelSet& kept, const ChannelMap& packed) {
        if (producer_.interface.feedback.outputs.empty())
            return {};
        LocationSet narrowed;
        for (const Varying& row : consumer_.interface.inputs)
            narrowed[row.location] = narrowed[row.location] || row.relaxed_precision;
        ChannelMap passed;
        passed.fill(unmatched);
        for (uint32_t channel = 0; channel < channel_count; ++channel)
            if (kept[channel] && source_[channel] != unmatched && !narrowed[packed[channel] / 4])
                passed[source_[channel]] = packed[channel];
        return place_captured_outputs(producer_, passed);
    }

    // One value for a channel if every store agrees on it; `varies_` where they do not.
    void find_stored_values() {
        for (const nir::Instr& instr : producer_.instrs) {
            if (instr.op != Op::store_output)
                continue;
            const Value value = producer_.source(instr, 0);
            for (unsigned i = 0; i < value.components(); ++i) {
                const Value scalar = producer_.scalar(value, i);
                const uint32_t channel = first_channel(instr) + i;
                if (producer_.def(scalar).op == Op::undef)
                    continue;
                varies_[channel] = varies_[channel] || (stored_[channel] && stored_[channel] != scalar);
                stored_[channel] = scalar;
            }
        }
    }

    // These take a channel of the consumer.
    Value stored_value(uint32_t channel) const {
        return source_[channel] == unmatched ? Value() : stored_[source_[channel]];
    }

    bool carry_the_same(uint32_t x, uint32_t y) const {
        return stored_value(x) && stored_value(x) == stored_value(y) && !varies_[source_[x]] && !varies_[source_[y]] &&
               producer_.stage() != Stage::Geometry && !indexed_[x / 4] && !indexed_[y / 4];
    }

    template <typename Visit>
    void for_each_read_channel(const Varying& row, Visit visit) const {
        if (from_rasteriser_ && row.location == location::primitive_id)
            return;
        for (uint32_t channel = first_channel(row); channel < first_channel(row) + row.components; ++channel)
            if (read_[channel])
                visit(channel);
    }

    bool is_for_rasteriser(uint32_t location) const {
        return consumer_.stage() == Stage::Fragment && location >= location::first_builtin &&
               location != location::primitive_id && location != location::clip_vertex;
    }

    // Maps each read channel to the one that stands for it, and marks those as kept.
    ChannelMap merge_duplicates(ChannelSet& kept, bool scalar) const {
        struct Kept {
            uint32_t channel;
            const Varying* row;
        };
        std::vector<Kept> earlier;
        ChannelMap representative{};
        for (const Varying& row : consumer_.interface.inputs) {
            const Varying* donor = nullptr;
            bool one_donor = true;
            for_each_read_channel(row, [&](uint32_t channel) {
                const auto twin = std::find_if(earlier.begin(), earlier.end(), [&](const Kept& other) {
                    return carry_the_same(channel, other.channel) && other.row->interpolation == row.interpolation &&
                           other.row->sample_point == row.sample_point &&
                           (row.relaxed_precision || !other.row->relaxed_precision);
                });
                const Kept found = twin == earlier.end() ? earlier.emplace_back(Kept{channel, &row}) : *twin;
                representative[channel] = uint16_t(found.channel);
                one_donor &= donor == nullptr || donor == found.row;
                donor = found.row;
            });
            for_each_read_channel(row, [&](uint32_t channel) {
                if (!scalar && !one_donor) // gathering a vector from two costs a move
                    representative[channel] = uint16_t(channel);
                kept.set(representative[channel]);
            });
        }
        return representative;
    }

    nir::Shader& producer_;
    nir::Shader& consumer_;
    ChannelMap source_; // for each channel of the consumer, the producer's
    ChannelSet read_; // by the consumer
    LocationSet indexed_; // by the consumer, so they must stay as they are
    ChannelValues stored_; // by the producer
    ChannelSet varies_;
    bool from_rasteriser_ = false;
};

} // namespace

void link_varyings(nir::Shader& producer, nir::Shader& consumer, const nir::Tuning& producer_tuning,
                   const nir::Tuning& consumer_tuning) {
    const bool scalar = producer_tuning.scalar && consumer_tuning.scalar;
    // Only OpenGL lets a varying go without a location.
    const bool is_opengl = std::any_of(consumer.interface.inputs.begin(), consumer.interface.inputs.end(),
                                       [](const Varying& row) { return !row.has_location; });
    if (VaryingLinker(producer, consumer).propagate_known_values(scalar, is_opengl))
        nir::reoptimize(consumer, consumer_tuning);
    if (scalar && producer.stage() != Stage::Geometry && consumer.stage() == Stage::Fragment)
        hoist_to_vertex_stage(producer, consumer, is_opengl);
    VaryingLinker(producer, consumer).pack(scalar);
    nir::remove_dead_code(consumer);
    nir::reoptimize(producer, producer_tuning);
}

} // namespace tepui::link
