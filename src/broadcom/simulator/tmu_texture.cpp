// Carries out texture lookups and image accesses, all 16 lanes at once. Sampling itself is the runtime's, and is shared
// with the other simulators.
#include <algorithm>
#include <bit>

#include "broadcom/simulator/texture_request.h"
#include "runtime/cube.h"
#include "runtime/host_vectors.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::qpu {

static_assert(lane_count == runtime::batch_lanes);

namespace {

// Shaders divide each direction by its own major axis, so the plain difference of two that lie on different faces cuts
// the cube's corner, and is too short. Each lane therefore measures its quad in the plane of its own face.
void set_cube_gradients(runtime::Lookups<lane_count>& lookups) {
    const auto direction = [&](unsigned lane) {
        return runtime::Vec3{lookups.coord[0][lane], lookups.coord[1][lane], lookups.coord[2][lane]};
    };
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        const runtime::CubeFace& face = runtime::cube_faces[runtime::major_face(direction(lane))];
        const auto height = [&](unsigned other) { return lookups.coord[face.axis[2]][other] * face.sign[2]; };
        // A direction that points away from the plane never meets it, and counts as very far.
        const auto scale = [&](unsigned other) { return 1 / std::max(height(other) / height(lane), 0x1p-16F); };
        const unsigned first = lane & ~3U;
        const std::array<float, 3> scales{scale(first), scale(first + 1), scale(first + 2)};
        for (unsigned axis = 0; axis < 3; ++axis) {
            const auto in_plane = [&](unsigned i) { return lookups.coord[axis][first + i] * scales[i]; };
            const bool is_major = axis == face.axis[2];
            lookups.ddx[axis][lane] = is_major ? 0 : in_plane(1) - in_plane(0);
            lookups.ddy[axis][lane] = is_major ? 0 : in_plane(2) - in_plane(0);
        }
    }
    lookups.lod_source = runtime::LodSource::Gradients;
}

} // namespace

void Tmu::access_texture(Magic last, LaneState lanes) {
    TextureRequest(*this, last).run(lanes);
}

const Lanes& Tmu::TextureRequest::parameter(Parameter which) const {
    static constexpr Lanes zeros{};
    return has(which) ? tmu_.parameters_[which].lanes : zeros;
}

// A register can give each lane offsets of its own, in place of the configuration word's.
Tmu::TextureRequest::Offsets Tmu::TextureRequest::offsets() const {
    Offsets result;
    for (unsigned axis = 0; axis < 3; ++axis)
        for (unsigned lane = 0; lane < lane_count; ++lane)
            result[axis][lane] =
                int32_t(sign_extend((has(Offset) ? parameter(Offset)[lane] : offset_fields_) >> 4 * axis, 4));
    return result;
}

runtime::TexelIndices<lane_count> Tmu::TextureRequest::texel_indices() const {
    runtime::TexelIndices<lane_count> indices{has_offsets() ? offsets() : Offsets{}};
    for (const Parameter axis : {S, T, R})
        for (unsigned lane = 0; lane < lane_count; ++lane)
            indices.coord[axis][lane] = int32_t(indices.coord[axis][lane] + parameter(axis)[lane]);
    indices.layer = std::bit_cast<runtime::IntLanes<lane_count>>(parameter(Index));
    for (unsigned lane = 0; lane < lane_count; ++lane)
        indices.level[lane] = int32_t(parameter(Bias)[lane] - base_level_);
    if (state_.texture.samples == 1)
        return indices;
    // The samples of a pixel are a square of texels. A record in memory describes them as just that.
    if (state_.texture.samples != 4)
        fail(ErrorKind::Fault, "the texture has {} samples, but V3D knows only 1 and 4", state_.texture.samples);
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        indices.sample[lane] = (indices.coord[0][lane] & 1) + 2 * (indices.coord[1][lane] & 1);
        indices.coord[0][lane] >>= 1;
        indices.coord[1][lane] >>= 1;
    }
    return indices;
}

Tmu::TextureRequest::Texels Tmu::TextureRequest::filter(LaneMask lanes) const {
    const auto real = [&](Parameter which) { return std::bit_cast<runtime::FloatLanes<lane_count>>(parameter(which)); };
    runtime::Lookups<lane_count> lookups;
    for (const Parameter axis : {S, T, R})
        lookups.coord[axis] = real(axis);
    lookups.layer = real(Index);
    lookups.lod_source = has_explicit_lod_ ? runtime::LodSource::Explicit : runtime::LodSource::Quads;
    if (!has_explicit_lod_ && state_.texture.dimension == runtime::Dimension::Cube)
        set_cube_gradients(lookups);
    lookups.lod = real(Bias);
    for (unsigned lane = 0; base_level_ != 0 && lane < lane_count; ++lane)
        lookups.lod[lane] -= float(base_level_);
    lookups.has_offsets = has_offsets();
    if (has_offsets())
        lookups.offset = offsets();
    lookups.compares = has(Reference);
    lookups.reference = real(Reference);
    if (queries_lod_)
        return runtime::query_lod(state_.texture, state_.sampler, lookups);
    if (!is_gather_)
        return runtime::sample(tmu_.memory_, state_.texture, state_.sampler, lookups, lanes);
    const Texels around =
        runtime::gather(tmu_.memory_, state_.texture, state_.sampler, lookups, lanes, gather_component_);
    // Row by row, where the APIs go round the square.
    return {around[3], around[2], around[0], around[1]};
}

uint32_t Tmu::TextureRequest::update_texel(const runtime::TexelIndex& index, unsigned lane) const {
    const AtomicOperands atomic = tmu_.atomic_operands(operation_, lane);
    if (state_.suits_shader)
        return runtime::image_atomic(tmu_.memory_, state_.texture, index, atomic.op, atomic.operand, atomic.compare);
    const std::optional<uint64_t> address = runtime::address_to_write(state_.texture, index);
    return address ? tmu_.memory_.atomic(atomic.op, *address & ~uint64_t{3}, atomic.operand, atomic.compare) : 0;
}

void Tmu::TextureRequest::store_texel(const runtime::TexelIndex& index, unsigned lane) const {
    const runtime::Texture& texture = state_.texture;
    const unsigned words = converts_writes_ ? texture.format.channels() : divide_up(texture.format.bytes(), 4);
    if (tmu_.data_count_ > 4 || (tmu_.data_count_ < words && texture.address != 0 && state_.suits_shader))
        fail(ErrorKind::Fault, "an image store writes {} words, but a texel has {}", tmu_.data_count_, words);
    runtime::Texel texel{};
    for (unsigned i = 0; i < std::min<unsigned>(words, tmu_.data_count_); ++i) {
        tmu_.data_[i].require(1 << lane, "a stored texel");
        texel[i] = tmu_.data_[i].lanes[lane];
    }
    if (converts_writes_)
        runtime::image_store(tmu_.memory_, texture, index, texel);
    else if (const std::optional<uint64_t> address = runtime::address_to_write(texture, index))
        tmu_.memory_.write(*address, texel.data(), texture.format.bytes());
}

// Stores and atomics take effect lane by lane, the lowest first.
Tmu::TextureRequest::Texels Tmu::TextureRequest::write(LaneMask lanes) const {
    const runtime::TexelIndices<lane_count> all = texel_indices();
    Texels old{};
    for_each_bit(lanes, [&](unsigned lane) {
        const runtime::TexelIndex index{{all.coord[0][lane], all.coord[1][lane], all.coord[2][lane]},
                                        all.layer[lane],
                                        all.level[lane],
                                        all.sample[lane]};
        if (operation_ != tmu_regular_operation)
            old[0][lane] = update_texel(index, lane);
        else
            store_texel(index, lane);
    });
    return old;
}

// Without 32-bit returns, a word holds two channels as 16-bit floats or integers.
void Tmu::TextureRequest::return_results(const Texels& texels, const Value& spoiled) const {
    const bool is_integer = state_.texture.format.is_integer() && !queries_lod_;
    for_each_bit(returned_words_, [&](unsigned word) {
        Value& result = tmu_.push_result() = spoiled;
        if (returns_32_bit_) {
            result.lanes = texels[word];
            return;
        }
        const Lanes &low = texels[2 * word], &high = texels[2 * word + 1];
        result.lanes = runtime::vectorized([&] {
            Lanes pairs;
            for (unsigned lane = 0; is_integer && lane < lane_count; ++lane)
                pairs[lane] = (low[lane] & 0xffff) | high[lane] << 16;
            for (unsigned lane = 0; !is_integer && lane < lane_count; ++lane)
                pairs[lane] = float_to_half(as_float(low[lane])) | uint32_t{float_to_half(as_float(high[lane]))} << 16;
            return pairs;
        });
    });
}

void Tmu::TextureRequest::run(LaneState lanes) {
    const bool uses_neighbours = !is_fetch_ && !is_gather_ && !has_explicit_lod_ &&
                                 (queries_lod_ || runtime::depends_on_lod(state_.texture, state_.sampler));
    LaneMask active = lanes.written & (per_pixel_ ? lanes.live : whole_quads(lanes.live));

    // A lookup cannot leave its texture, so an undefined coordinate only spoils the result.
    Value spoiled;
    spoiled.fill(0);
    spoiled.spoil(~active, {Origin::MaskedLane});
    for_each_bit(tmu_.parameters_written_, [&](unsigned which) {
        const Value& value = tmu_.parameters_[which];
        if (writes())
            value.require(active, "an image coordinate");
        // A valid shader may look up under divergent control flow, where a neighbour's coordinate is garbage.
        const bool spreads = uses_neighbours && which <= R && lanes.traps_undefined;
        const LaneMask undefined = spreads ? whole_quads(value.undefined) : value.undefined;
        spoiled.spoil(undefined & active, value.origin);
    });
    active &= ~spoiled.undefined;

    if (!is_fetch_)
        return_results(filter(active), spoiled);
    else if (!writes())
        return_results(runtime::fetch(tmu_.memory_, state_.texture, texel_indices(), active), spoiled);
    else
        return_results(write(active), spoiled);
    if (writes() && returned_words_ == 0)
        tmu_.note_write();
}

} // namespace tepui::qpu
