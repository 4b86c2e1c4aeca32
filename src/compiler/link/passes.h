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
using LocationSet = std::bitset<location::count>;
using ChannelValues = std::array<nir::Value, channel_count>;

inline uint32_t first_channel(const Varying& row) {
    return row.location * 4 + row.component;
}

inline uint32_t first_channel(const nir::Instr& access) {
    return access.location() * 4 + access.component();
}

// How many locations an access can reach, from its own on.
inline uint32_t locations_reached(const nir::Instr& access) {
    const bool may_index = access.op == nir::Op::load_indexed_input || access.op == nir::Op::load_output ||
                           access.op == nir::Op::store_indexed_output;
    return may_index ? std::max(access.rows(), 1U) : 1;
}

// channels.cpp
const nir::OpSet& input_loads();
bool has_any_channel(const Varying& row, const ChannelSet& channels);
// Drops the rows that have none of these channels.
void keep_rows_in(std::vector<Varying>& rows, const ChannelSet& channels);
ChannelSet find_read_inputs(const nir::Shader& shader, const nir::OpSet& loads = input_loads());
// `edit` sees the scalars of each vertex, or of the fragment, and what it leaves is stored, a run of components at a
// time. Stores of nothing but undef are dropped. Rows that are no longer stored leave the interface. An emitted
// vertex only gets the rows of its stream.
void rewrite_outputs(nir::Shader& shader, const std::function<void(nir::Builder&, ChannelValues&)>& edit);
// `replace` gives the value of each channel that a load reads. `load` fetches another channel in the same manner.
using LoadChannel = std::function<nir::Value(uint32_t channel)>;
void rewrite_inputs(nir::Shader& shader,
                    const std::function<nir::Value(nir::Builder&, uint32_t channel, const LoadChannel& load)>& replace,
                    const nir::OpSet& loads = input_loads());

// match.cpp: the producer's channel for each channel of the consumer, or `unmatched`.
inline constexpr uint16_t unmatched = 0xffff;
using ChannelMap = std::array<uint16_t, channel_count>;
ChannelMap match_varyings(const Interface& producer, const Interface& consumer);

// attributes.cpp: drops the attributes that nothing reads, and numbers those that state no location.
void place_attributes(nir::Shader& shader);

// hoist.cpp. Both stages must be scalar. `shares_uniforms` lets one stage read the other's loose uniforms.
void hoist_to_vertex_stage(nir::Shader& vertex, nir::Shader& fragment, bool shares_uniforms);

// varyings.cpp
void link_varyings(nir::Shader& producer, nir::Shader& consumer, const nir::Tuning& producer_tuning,
                   const nir::Tuning& consumer_tuning);

// pack.cpp: new channels for the `kept` ones of the rows, which are rewritten to match.
ChannelMap pack_varyings(std::vector<Varying>& rows, const ChannelSet& kept, bool scalar);
// The same for what a tessellation stage reads. Pinned locations are indexed, so they stay whole and in order.
ChannelMap pack_patch_varyings(std::vector<Varying>& rows, const ChannelSet& kept, const LocationSet& pinned);

// tessellation.cpp: gives each tessellation stage the whole of its TessellationInfo.
void settle_tessellation(std::span<nir::Shader> stages, const VariantKey& key);

// patches.cpp
LocationSet find_indexed_inputs(const nir::Shader& shader);
void link_patches(nir::Shader& control, nir::Shader& evaluation, const nir::Tuning& control_tuning,
                  const nir::Tuning& evaluation_tuning);
// For a tessellation stage at the end or at the start of what is compiled.
void pack_unlinked_outputs(nir::Shader& control);
void pack_unlinked_inputs(nir::Shader& shader);

// feedback.cpp
void capture_named_outputs(Interface& interface, const VariantKey& key);
ChannelSet find_captured_channels(const Interface& interface);
struct ChannelCopy {
    uint32_t from;
    uint32_t to;
};
// Moves Interface::feedback to the final outputs, and adds rows for what is not among them. `passed` has the final
// place of each channel that is. The caller then makes the copies, as it rewrites the outputs.
std::vector<ChannelCopy> place_captured_outputs(nir::Shader& shader, ChannelMap passed);
void copy_captured(nir::Builder& b, std::span<const ChannelCopy> copies, const ChannelValues& from, ChannelValues& to);

} // namespace tepui::link
