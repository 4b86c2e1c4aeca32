// The steps of link(). They see inputs and outputs as channels: a channel is 4 * location + component.
#pragma once

#include <bitset>
#include <functional>

#include "compiler/link/check_limits.h"
#include "compiler/nir/form/builder.h"
#include "compiler/nir/optimization/optimize.h"
#include "compiler/options.h"

namespace tepui::link {

inline constexpr uint32_t channel_count = location::count * 4;
inline constexpr uint32_t first_builtin_channel = location::first_builtin * 4;
using ChannelSet = std::bitset<channel_count>;
using ChannelValues = std::array<nir::Value, channel_count>;

inline uint32_t first_channel(const Varying& row) {
    return row.location * 4 + row.component;
}

inline uint32_t first_channel(const nir::Instr& access) {
    return access.location() * 4 + access.component();
}

inline uint32_t first_free_location(const std::vector<Varying>& rows) {
    return locations_spanned(rows);
}

// channels.cpp
const nir::OpSet& input_loads();
// Drops the rows that have none of these channels.
void keep_rows_in(std::vector<Varying>& rows, const ChannelSet& channels);
ChannelSet find_read_inputs(const nir::Shader& shader);
// `edit` sees the scalars of each vertex, or of the fragment, and what it leaves is stored, a run of components at a
// time. Stores of nothing but undef are dropped. Rows that are no longer stored leave the interface.
void rewrite_outputs(nir::Shader& shader, const std::function<void(nir::Builder&, ChannelValues&)>& edit);
// `replace` gives the value of each channel that a load reads. `load` fetches another channel in the same manner.
using LoadChannel = std::function<nir::Value(uint32_t channel)>;
void rewrite_inputs(nir::Shader& shader,
                    const std::function<nir::Value(nir::Builder&, uint32_t channel, const LoadChannel& load)>& replace);

// match.cpp: the producer's channel for each channel of the consumer, or `unmatched`.
inline constexpr uint16_t unmatched = 0xffff;
using ChannelMap = std::array<uint16_t, channel_count>;
ChannelMap match_varyings(const Interface& producer, const Interface& consumer);

// hoist.cpp. Both stages must be scalar. `shares_uniforms` lets one stage read the other's loose uniforms.
void hoist_to_vertex_stage(nir::Shader& vertex, nir::Shader& fragment, bool shares_uniforms);

// varyings.cpp
void link_varyings(nir::Shader& producer, nir::Shader& consumer, const nir::Tuning& producer_tuning,
                   const nir::Tuning& consumer_tuning);

// pack.cpp: new channels for the `kept` ones of the rows, which are rewritten to match.
ChannelMap pack_varyings(std::vector<Varying>& rows, const ChannelSet& kept, bool scalar);

} // namespace tepui::link
