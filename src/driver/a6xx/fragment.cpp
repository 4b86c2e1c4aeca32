#include "driver/a6xx/fragment.h"

#include <cmath>

#include "freedreno/simulator/chain.h"

namespace tepui::driver {
namespace {

// A point's weights are its coordinates.
void find_a6xx_weights(const Fragments& fragments, runtime::PixelPlace place, bool is_linear, adreno::Row& i,
                       adreno::Row& j) {
    if (fragments.primitive().corners != 1)
        return is_linear ? fragments.linear_weights(fragments.effective(place), i.data(), j.data())
                         : fragments.perspective_weights(fragments.effective(place), i.data(), j.data());
    for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
        const std::array<float, 2> coordinates = fragments.point_coord(lane);
        i[lane] = as_bits(coordinates[0]);
        j[lane] = as_bits(coordinates[1]);
    }
}

// x and y count sixteenths of a pixel, and the hardware's pixel centres are always at halves.
std::array<uint32_t, 4> raw_frag_coord(const Fragments& fragments, const FragmentInfo& info, unsigned lane) {
    const std::array<float, 4> place = fragments.frag_coord(lane);
    const auto sixteenths = [&](float value) {
        return uint32_t(std::lround(16 * value) + (info.pixel_center_integer ? 8 : 0));
    };
    return {sixteenths(place[0]), sixteenths(place[1]), as_bits(place[2]), as_bits(place[3])};
}

} // namespace

A6xxFragment::A6xxFragment(const Launch& launch, A6xxStage& stage, adreno::Wave& wave, adreno::DescriptorWriter& writer,
                           A6xxDrawMemory& added)
    : launch_(launch), interface_(*launch.stage(Stage::Fragment).interface), stage_(stage), wave_(wave),
      is_flat_(stage.info.varying_words), varyings_(stage.info.varying_words) {
    stage.state.set_sample_positions(launch.draw->setup.rules.samples);
    for (const ir3::TexturePrefetch& prefetch : stage.info.prefetches)
        prefetches_.push_back({.varying = prefetch.varying,
                               .texture = {prefetch.texture, prefetch.bindless, prefetch.texture_set},
                               .sampler = {prefetch.sampler, prefetch.bindless, prefetch.sampler_set},
                               .result = {prefetch.first_register, prefetch.half, 0},
                               .mask = prefetch.mask});
    for (const Varying& input : interface_.inputs)
        for (uint32_t i = 0, first = 4 * input.location + input.component; i < input.components; ++i)
            if (first + i < is_flat_.size())
                is_flat_[first + i] = input.interpolation == Interpolation::Flat;
    describe_targets(writer, added);
}

// The hardware cannot describe the runtime's packed rows, so the shader reads a copy that update_targets() keeps fresh.
void A6xxFragment::describe_targets(adreno::DescriptorWriter& writer, A6xxDrawMemory& added) {
    added.targets.resize(std::bit_width(unsigned(interface_.fragment.fetched_targets)));
    for_each_bit(interface_.fragment.fetched_targets, [&](unsigned target) {
        if (!launch_.draw->colors[target]) {
            added.targets[target] = writer.describe_texture({.size = {0, 0, 0}}, false);
            return;
        }
        const runtime::Attachment& attachment = launch_.draw->colors[target]->attachment;
        const runtime::Format format = attachment.texture.format;
        const runtime::Texture shape{
            .address = attachment.texture.address, // only says that it is bound
            .format = {runtime::Layout::RGBA32, format.is_integer() ? format.numeric : runtime::Numeric::Float},
            .size = {attachment.texture.level_size(attachment.level)[0], launch_.framebuffer_height, 1},
            .layers = attachment.layers,
            .samples = attachment.texture.samples};
        fetched_.emplace_back(target, writer.allocate_texture(shape, added.targets[target]));
    });
}

void A6xxFragment::update_targets(const Fragments& fragments) const {
    for (const auto& [target, image] : fetched_) {
        const runtime::Texture& texture = image.texture();
        const uint32_t slice = image.slice_offset(0, std::min(fragments.primitive().layer, texture.layers - 1));
        for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
            const std::array<uint32_t, 4> place = raw_frag_coord(fragments, interface_.fragment, lane);
            const uint32_t x = place[0] / 16, y = place[1] / 16;
            for (unsigned sample = 0; sample < texture.samples && x < texture.size[0] && y < texture.size[1];
                 ++sample) {
                const runtime::Texel texel = fragments.stored_color(lane, target, sample);
                launch_.memory.write(texture.address + slice + image.surface().offset(x, y) + sample * sizeof texel,
                                     texel.data(), sizeof texel);
            }
        }
    }
}

// The rasteriser puts the point coordinate, the primitive id and the layer among the varyings.
void A6xxFragment::set_up_varyings(const Fragments& fragments) {
    const std::array corners{fragments.varyings(0), fragments.varyings(1), fragments.varyings(2)};
    for (uint32_t word = 0; word < varyings_.size(); ++word)
        varyings_[word] = is_flat_[word]
                              ? adreno::Varying{fragments.flat(word)}
                              : adreno::Varying::through(corners[0][word], corners[1][word], corners[2][word]);
    const ir3::ShaderLaunch& info = stage_.info;
    if (info.primitive_id_varying != ir3::no_varying)
        varyings_.at(info.primitive_id_varying) = {fragments.primitive().id};
    if (info.layer_varying != ir3::no_varying)
        varyings_.at(info.layer_varying) = {fragments.primitive().layer};
    if (info.point_coord_varying != ir3::no_varying) {
        varyings_.at(info.point_coord_varying) = {0, 1, 0};
        varyings_.at(info.point_coord_varying + 1) = {0, 0, 1};
    }
    wave_.varyings.fill(varyings_);
}

void A6xxFragment::find_input(const Fragments& fragments, ir3::Semantic semantic, InputRows& rows) const {
    using enum ir3::Semantic;
    using runtime::PixelPlace;
    const auto weights = [&](PixelPlace place, bool is_linear) {
        find_a6xx_weights(fragments, place, is_linear, rows[0], rows[1]);
    };
    const auto each_lane = [&](auto value_of) {
        for (unsigned lane = 0; lane < fragments.lanes(); ++lane)
            rows[0][lane] = value_of(lane);
    };
    switch (semantic) {
    case PerspectiveWeights:
    case LinearWeights: return weights(PixelPlace::Centre, semantic == LinearWeights);
    case PerspectiveCentroidWeights:
    case LinearCentroidWeights: return weights(PixelPlace::Centroid, semantic == LinearCentroidWeights);
    case PerspectiveSampleWeights:
    case LinearSampleWeights: return weights(PixelPlace::Sample, semantic == LinearSampleWeights);
    case FrontFacing: return each_lane([&](unsigned) { return fragments.primitive().front_facing ? 0 : ~0U; });
    case SampleId: return each_lane([&](unsigned lane) { return fragments.sample_id(lane); });
    case SampleMask: return each_lane([&](unsigned lane) { return fragments.sample_mask_in(lane); });
    case FragCoord:
        for (unsigned lane = 0; lane < fragments.lanes(); ++lane) {
            const std::array<uint32_t, 4> place = raw_frag_coord(fragments, interface_.fragment, lane);
            for (unsigned i = 0; i < 4; ++i)
                rows[i][lane] = place[i];
        }
        return;
    default: fail(ErrorKind::InvalidInput, "a fragment shader cannot have the input {}", unsigned(semantic));
    }
}

void A6xxFragment::shade(const Fragments& fragments, runtime::FragmentOutputs& outputs) {
    wave_.start(stage_.state, low_mask(fragments.lanes()));
    wave_.has_quads = true;
    wave_.alive = fragments.covered();
    set_up_varyings(fragments);
    update_targets(fragments);

    // A shader with prefetches has the weights for them among its inputs.
    InputRows centre, other;
    for (const ir3::RegisterBinding& input : stage_.info.inputs) {
        InputRows& rows = input.semantic == ir3::Semantic::PerspectiveWeights ? centre : other;
        find_input(fragments, input.semantic, rows);
        for_each_bit(input.mask, [&](unsigned i) {
            wave_.set_input({uint8_t(input.first_register + i), input.half, 0}, {rows.at(i).data(), fragments.lanes()});
        });
    }
    for (const adreno::Prefetch& prefetch : prefetches_)
        wave_.prefetch(prefetch, centre[0].data(), centre[1].data());
    adreno::run_stage(wave_);
    collect(fragments, outputs);
}

void A6xxFragment::collect(const Fragments& fragments, runtime::FragmentOutputs& outputs) const {
    for (size_t quad = 0; quad < fragments.quads.size(); ++quad)
        outputs.alive[quad] = uint8_t(wave_.alive >> 4 * quad & 15);
    stage_.read_outputs(wave_, wave_.alive,
                        [&](const ir3::RegisterBinding& output, unsigned i, const uint32_t* values) {
                            runtime::WaveWords& to = output.location < runtime::max_color_targets
                                                         ? outputs.colors[output.location].at(i)
                                                     : output.location == location::depth   ? outputs.depth
                                                     : output.location == location::stencil ? outputs.stencil
                                                                                            : outputs.sample_mask;
                            adreno::for_each_lane(wave_.alive, [&](unsigned lane) { to[lane] = values[lane]; });
                        });
    for_each_bit(stage_.info.aliased_components, [&](unsigned bit) {
        outputs.colors[bit / 4][bit % 4].fill(stage_.state.aliased_output(bit / 4, bit % 4, adreno::Widen::Float));
    });
}

} // namespace tepui::driver
