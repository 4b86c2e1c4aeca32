// Turns a shader's outputs into the hardware's exports. These are numbered without gaps, so the launch description
// must tell the driver what each one holds.
#include <algorithm>

#include "amd/compiler/abi/driver_values.h"
#include "amd/compiler/abi/lower_abi.h"
#include "amd/compiler/abi/merged_stages.h"
#include "amd/compiler/lower.h"

namespace tepui::rdna {
namespace {

constexpr uint32_t max_parameters = 32, max_distances = 8;

void add_export(nir::Builder& b, uint32_t target, const OutputChannels& channels, uint32_t flags = 0) {
    b.resume_line_of_store(channels[0]);
    b.export_channels(channels[0], channels[1], channels[2], channels[3], target, flags);
}

// Converts four floats to 16 bits each, in two words.
OutputChannels compress_color(nir::Builder& b, const OutputChannels& color) {
    OutputChannels words;
    b.resume_line_of_store(color[0]);
    const auto channel = [&](unsigned i) { return color[i] ? color[i] : b.undef(1, 32); };
    for (unsigned i = 0; i < 4; i += 2) {
        if (color[i] || color[i + 1]) {
            const nir::Value low = channel(i);
            words[i / 2] = machine_alu(b, Op::v_cvt_pkrtz_f16_f32, low, channel(i + 1));
        }
    }
    return words;
}

OutputChannels channels_at(const Outputs& outputs, uint32_t location) {
    const auto found = outputs.find(location);
    return found != outputs.end() ? found->second : OutputChannels{};
}

bool writes_floats(const Interface& interface, uint32_t location) {
    return std::all_of(interface.outputs.begin(), interface.outputs.end(), [&](const Varying& output) {
        return output.location != location || output.type == BaseType::Float;
    });
}

uint32_t clip_distances_of(const Interface& interface) {
    uint32_t count = 0;
    for (const Varying& output : interface.outputs)
        if (output.location == location::clip_distance || output.location == location::clip_distance + 1)
            count =
                std::max(count, 4 * (output.location - location::clip_distance) + output.component + output.components);
    return count;
}

// The clip and the cull distances share two exports, with the cull distances after the others.
std::array<OutputChannels, 2> pack_distances(const Interface& interface, const Outputs& outputs, const Chip& chip) {
    std::array<OutputChannels, 2> packed;
    const auto pack = [&](uint32_t first_location, uint32_t first_index) {
        for (uint32_t i = 0; i < max_distances; ++i) {
            if (const nir::Value distance = channels_at(outputs, first_location + i / 4)[i % 4]) {
                const uint32_t index = first_index + i;
                chip.check_limit(index + 1, max_distances, "clip and cull distances together");
                packed[index / 4][index % 4] = distance;
            }
        }
    };
    pack(location::clip_distance, 0);
    pack(location::cull_distance, clip_distances_of(interface));
    return packed;
}

// MiscOutput describes this export.
OutputChannels pack_misc_outputs(nir::Builder& b, const Outputs& outputs, ShaderLaunch& launch) {
    const auto take = [&](uint32_t location, MiscOutput bit) {
        const nir::Value value = channels_at(outputs, location)[0];
        launch.misc_outputs |= value ? unsigned{bit} : 0;
        return value;
    };
    nir::Value layer = take(location::layer, MiscLayer);
    if (const nir::Value viewport = take(location::viewport_index, MiscViewport)) {
        const nir::Value shifted = b.ishl(viewport, b.u32(16));
        layer = layer ? b.ior(shifted, layer) : shifted;
    }
    nir::Value rate = take(location::shading_rate, MiscShadingRate);
    if (rate) {
        // The chip's coarsest is two pixels each way, with the width in bits 2 and 3 and the height above it.
        const nir::Value one = b.u32(1), width = b.umin(bit_field_of(b, rate, 2, 2), one);
        const nir::Value height = b.umin(bit_field_of(b, rate, 0, 2), one), upper = b.ishl(height, b.u32(4));
        rate = b.ior(upper, b.ishl(width, b.u32(2)));
    }
    return {take(location::point_size, MiscPointSize), rate, layer};
}

} // namespace

void export_vertex(nir::Builder& b, const Outputs& outputs, const Chip& chip, ShaderLaunch& launch) {
    for (const auto& [location, channels] : outputs)
        if (location < location::first_builtin)
            launch.parameters = location + 1;
    chip.check_limit(launch.parameters + launch.exports_primitive_id, max_parameters, "varyings of four components");

    OutputChannels position = channels_at(outputs, location::position);
    for (unsigned i = 0; i < 4; ++i)
        position[i] = position[i] ? position[i] : b.f32(i == 3 ? 1 : 0);
    const OutputChannels misc = pack_misc_outputs(b, outputs, launch);
    const std::array distances = pack_distances(b.shader().interface, outputs, chip);
    launch.has_misc_export = launch.misc_outputs != 0;
    launch.distance_exports = distances[1] != OutputChannels{} ? 2 : distances[0] != OutputChannels{};

    uint32_t target = Pos0;
    const auto add_position = [&](const OutputChannels& channels) {
        const bool is_last = target == Pos0 + launch.has_misc_export + launch.distance_exports;
        add_export(b, target++, channels, is_last ? uint32_t{ExportDone} : 0);
    };
    add_position(position);
    if (launch.has_misc_export)
        add_position(misc);
    for (uint32_t i = 0; i < launch.distance_exports; ++i)
        add_position(distances[i]);
    for (const auto& [location, channels] : outputs)
        if (location < location::first_builtin)
            add_export(b, Param0 + location, channels);
    if (launch.exports_primitive_id && launch.hardware_stage == HardwareStage::LegacyVertex) {
        const unsigned id = launch.evaluates ? vertex_vgpr::patch_id : vertex_vgpr::primitive_id;
        add_export(b, Param0 + launch.parameters, {b.load_vector_argument(1, 32, id, 0)});
    }
}

// The hardware gives the subgroup's place in the ring in units of 512 bytes.
void store_attribute(nir::Builder& b, uint32_t parameter, nir::Value value) {
    const nir::Value place = b.load_scalar_argument(1, 32, merged_sgpr::attribute_offset, 0);
    const nir::Value units = bit_field_of(b, place, 0, 15), offset = b.ishl(units, b.u32(9));
    const nir::Value ring = driver_descriptor(b, TableEntry::Kind::AttributeRing);
    b.store_buffer(ring, b.load_local_invocation_index(), {}, offset, value, BufferCoherent, 16 * parameter,
                   nir::flag::bindless);
}

// Whole vectors are stored, since the memory system would have to merge anything less into the line.
void store_attributes(nir::Shader& shader, uint32_t rasterized, ShaderLaunch& launch) {
    nir::rewrite_outputs(shader, [&](nir::Builder& b, const nir::OutputValues& outputs) {
        for (uint32_t location = 0; location < std::min(rasterized, location::first_builtin); ++location) {
            OutputChannels channels;
            std::copy_n(outputs.begin() + 4 * location, 4, channels.begin());
            if (channels == OutputChannels{})
                continue;
            std::ranges::replace(channels, nir::Value(), b.u32(0));
            store_attribute(b, location, b.vec(channels));
            launch.parameters = location + 1;
        }
        store_rasterized_outputs(b, outputs, 0);
    });
}

void export_fragment(nir::Builder& b, const Outputs& outputs, const VariantKey& key, ShaderLaunch& launch) {
    const nir::Value depth = channels_at(outputs, location::depth)[0];
    const nir::Value stencil = channels_at(outputs, location::stencil)[0];
    const nir::Value sample_mask = channels_at(outputs, location::sample_mask)[0];
    const auto colors = uint32_t(std::distance(outputs.begin(), outputs.lower_bound(location::first_builtin)));
    const uint32_t depth_flags = colors == 0 ? uint32_t{ExportDone} : 0;
    launch.depth_outputs =
        (depth ? WritesDepth : 0) | (stencil ? WritesStencil : 0) | (sample_mask ? WritesSampleMask : 0);
    // Without a depth the channels have 16 bits, so the stencil is in the high half of the first register.
    if (depth)
        add_export(b, MrtZ, {depth, stencil, sample_mask}, depth_flags);
    else if (stencil || sample_mask)
        add_export(b, MrtZ, {stencil ? b.ishl(stencil, b.u32(16)) : stencil, sample_mask},
                   depth_flags | ExportCompressed);

    launch.color_targets = 0;
    const bool are_paired =
        b.shader().interface.fragment.dual_source && colors == 2 && !traits(launch.generation).has_export_flags;
    uint32_t target = 0;
    for (const auto& [location, channels] : outputs) {
        if (location >= location::first_builtin)
            break;
        const uint32_t flags = target + 1 == colors ? uint32_t{ExportDone} : 0;
        const bool is_packed = key.narrow_color_targets && writes_floats(b.shader().interface, location);
        launch.packed_colors |= is_packed ? 1 << target : 0;
        add_export(b, target++ + (are_paired ? DualSource0 : Mrt0), is_packed ? compress_color(b, channels) : channels,
                   flags | (is_packed ? uint32_t{ExportCompressed} : 0));
        launch.color_targets |= 1 << location;
    }
}

} // namespace tepui::rdna
