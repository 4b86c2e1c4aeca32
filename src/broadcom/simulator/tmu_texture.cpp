// Texture lookups and image accesses. This file decodes the configuration words and checks that the request is
// complete; sampling itself is the runtime's, and is shared with the other simulators.
#include <algorithm>

#include "broadcom/simulator/texture_request.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"

namespace tepui::qpu {
namespace {

using runtime::Dimension;

std::array<int32_t, 3> offset_fields(uint32_t word, unsigned lowest) {
    const auto axis = [&](unsigned i) { return int32_t(sign_extend(word >> (lowest + 4 * i), 4)); };
    return {axis(0), axis(1), axis(2)};
}

template <typename State>
const State& state_at(const std::vector<State>& states, uint32_t address, const char* kind) {
    const size_t index = address / ListedTextureStates::state_address(0) - 1;
    if (index >= states.size() || ListedTextureStates::state_address(index) != address)
        fail(ErrorKind::Fault, "there is no {} state at 0x{:x}", kind, address);
    return states[index];
}

// Whether the result depends on the level of detail, and so on the neighbouring lanes' coordinates.
bool level_matters(const runtime::Texture& texture, const runtime::Sampler& sampler) {
    return sampler.min_filter != sampler.mag_filter ||
           (sampler.mip_filter != runtime::MipFilter::None && texture.query_levels() > 1);
}

// Without 32-bit returns, a word holds two channels as 16-bit floats or integers.
uint32_t returned_word(const runtime::Texel& texel, unsigned word, bool is_32_bit, bool is_integer) {
    if (is_32_bit)
        return texel[word];
    const auto half = [&](uint32_t channel) -> uint32_t {
        return is_integer ? channel & 0xffff : float_to_half(as_float(channel));
    };
    return half(texel[2 * word]) | half(texel[2 * word + 1]) << 16;
}

} // namespace

TextureState ListedTextureStates::find(runtime::Memory&, const TextureQuery& query) const {
    TextureState state = state_at(textures, query.texture_address, "texture");
    if (query.sampler_address != 0)
        state.sampler = state_at(samplers, query.sampler_address, "sampler");
    return state;
}

void Tmu::access_texture(Magic last, LaneState lanes) {
    TextureRequest(*this, last).run(lanes);
}

Tmu::TextureRequest::TextureRequest(Tmu& tmu, Magic last) : tmu_(tmu) {
    if (last == Magic::Tmul)
        decode_ordered();
    else
        decode_named(last);
}

// From 4.1 on, each parameter has a register of its own, and the register that takes S says what kind of lookup it is.
// The configuration words are the texture state, the sampler state and the modes; trailing ones may be left out.
void Tmu::TextureRequest::decode_named(Magic last) {
    if (tmu_.config_count_ == 0)
        fail(ErrorKind::Fault, "a texture request has no configuration word");
    returned_words = tmu_.config_[0] & 15;
    is_fetch = last == Magic::Tmusf;
    is_cube = last == Magic::Tmuscm;
    has_explicit_lod = last == Magic::Tmuslod;
    const uint32_t sampler_address = tmu_.config_count_ > 1 ? tmu_.config_[1] & ~7U : 0;
    if (sampler_address == 0 && !is_fetch)
        fail(ErrorKind::Fault, "there is no sampler state at 0x0");
    const TextureState state = tmu_.states_.find(tmu_.memory_, {tmu_.config_[0] & ~15U, sampler_address});
    texture = state.texture;
    sampler = state.sampler;
    if (tmu_.config_count_ > 1) {
        returns_32_bit = tmu_.config_[1] & 1;
        sampler.unnormalized = tmu_.config_[1] & 2;
        per_pixel = tmu_.config_[1] & 4;
    }
    if (tmu_.config_count_ > 2) {
        const uint32_t word = tmu_.config_[2];
        if (word & 0xfa00001d)
            fail(ErrorKind::Fault, "the simulator does not model the modes of TMU configuration word 0x{:08x}", word);
        if (is_fetch && get_field(word, 1, 1))
            fail(ErrorKind::Fault, "a texel fetch must not turn off the automatic level");
        has_explicit_lod |= get_field(word, 1, 1);
        gather_component = get_field(word, 5, 2);
        is_gather = get_field(word, 7, 1);
        offset = offset_fields(word, 8);
        operation = get_field(word, 20, 4);
        queries_lod = get_field(word, 24, 1);
        converts_writes = get_field(word, 26, 1);
    }
}

// On 3.3, all parameters go to one register in a fixed order: the coordinates (at least two), the layer, the reference,
// then the bias or level. The first configuration word says which of them are there.
void Tmu::TextureRequest::decode_ordered() {
    static constexpr runtime::Wrap wraps[] = {runtime::Wrap::Repeat, runtime::Wrap::ClampToEdge,
                                              runtime::Wrap::MirroredRepeat, runtime::Wrap::ClampToBorder,
                                              runtime::Wrap::MirrorClampToEdge};
    // By lookup type: 2D, 2D array, 3D, cube, 1D, 1D array.
    static constexpr std::array<Parameter, 3> coordinates[] = {
        {S, T, ParameterCount},    {S, T, Index}, {S, T, R}, {S, T, R}, {S, T, ParameterCount},
        {S, Index, ParameterCount}};
    const uint32_t mode = tmu_.config_[0], type = get_field(mode, 0, 3);
    if (tmu_.config_count_ != 2 || !get_field(mode, 9, 1) || get_field(mode, 7, 1) || type >= std::size(coordinates))
        fail(ErrorKind::Fault, "a lookup needs two configuration words, in a mode that the simulator models");
    const TextureState state = tmu_.states_.find(tmu_.memory_, {tmu_.config_[1] & ~15U});
    texture = state.texture;
    sampler = state.sampler;
    returns_32_bit = state.returns_32_bit;
    returned_words = tmu_.config_[1] & 15;
    is_cube = type == 3;
    is_fetch = get_field(mode, 3, 1);
    is_gather = get_field(mode, 4, 1);
    has_explicit_lod = get_field(mode, 6, 1);
    offset = offset_fields(mode, 19);
    per_pixel = get_field(mode, 31, 1);
    sampler.unnormalized = false;
    if (state.returns_32_bit && (get_field(mode, 8, 1) || blends_texels(state.sampler)))
        fail(ErrorKind::Fault, "this TMU can neither filter nor compare with 32-bit results");
    for (unsigned axis = 0; axis < 3; ++axis)
        sampler.wrap[axis] = wraps[std::min(get_field(mode, 10 + 3 * axis, 3), 4U)];

    unsigned next = 0;
    for (const Parameter parameter : coordinates[type])
        if (parameter != ParameterCount)
            tmu_.set(parameter, tmu_.data_[next++]);
    if (get_field(mode, 8, 1))
        tmu_.set(Reference, tmu_.data_[next++]);
    if (get_field(mode, 5, 1) || ((has_explicit_lod || is_fetch) && next < tmu_.data_count_))
        tmu_.set(Bias, tmu_.data_[next++]);
    base_level = has(Bias) && !get_field(mode, 5, 1) ? state.texture.base_level : 0;
    if (next != tmu_.data_count_)
        fail(ErrorKind::Fault, "this kind of lookup takes {} words, but {} were written", next, tmu_.data_count_);
    tmu_.data_count_ = 0;
}

void Tmu::TextureRequest::check_parameters() const {
    if (!returns_32_bit && returned_words > 3)
        fail(ErrorKind::Fault, "a lookup with 16-bit results asks for more than two words");
    if (!is_fetch && (tmu_.data_count_ > 0 || operation != tmu_regular_operation))
        fail(ErrorKind::Fault, "a filtered lookup cannot write");
    // Nothing is bound, so there is no shape to check the coordinates against.
    if (texture.address == 0)
        return;
    const bool cube = texture.dimension == Dimension::Cube;
    const bool needs_t = texture.dimension != Dimension::D1 && texture.dimension != Dimension::Buffer;
    const bool needs_r = texture.dimension == Dimension::D3 || (cube && !is_fetch);
    const bool needs_index = (texture.is_array && !queries_lod) || (cube && is_fetch);
    if ((needs_t && !has(T)) || (needs_r && !has(R)) || (needs_index && !has(Index)))
        fail(ErrorKind::Fault, "the request lacks a coordinate that its texture has");
    if (!is_fetch && is_cube != cube)
        fail(ErrorKind::Fault, "cube maps, and only they, are read by cube lookups");
}

std::array<int32_t, 3> Tmu::TextureRequest::offset_of(unsigned lane) const {
    return has(Offset) ? offset_fields(tmu_.parameters_[Offset].lanes[lane], 0) : offset;
}

runtime::TexelIndex Tmu::TextureRequest::texel_index_of(unsigned lane) const {
    const auto word = [&](Parameter parameter) { return has(parameter) ? tmu_.parameters_[parameter].lanes[lane] : 0; };
    const std::array<int32_t, 3> by = offset_of(lane);
    const bool has_rows = texture.dimension != Dimension::D1;
    const auto x = int32_t(word(S) + by[0]), y = has_rows ? int32_t(word(T) + by[1]) : 0;
    const auto level = int32_t(word(Bias) - base_level);
    if (texture.samples == 1)
        return {{x, y, int32_t(word(R) + by[2])}, int32_t(word(Index)), level};
    // The samples of a pixel are a square of texels.
    if (texture.samples != 4)
        fail(ErrorKind::Fault, "the texture has {} samples, but V3D knows only 1 and 4", texture.samples);
    return {{x >> 1, y >> 1, 0}, int32_t(word(Index)), level, (x & 1) + 2 * (y & 1)};
}

runtime::Lookup Tmu::TextureRequest::lookup_of(unsigned lane) const {
    const auto real = [&](Parameter parameter) {
        return has(parameter) ? as_float(tmu_.parameters_[parameter].lanes[lane]) : 0.0F;
    };
    runtime::Lookup lookup;
    lookup.coord = {real(S), real(T), real(R)};
    lookup.layer = real(Index);
    lookup.offset = offset_of(lane);
    if (has_explicit_lod)
        lookup.lod = real(Bias) - float(base_level);
    else
        lookup.bias = real(Bias);
    if (has(Reference))
        lookup.reference = real(Reference);
    return lookup;
}

// One lane of a fetch, an image load, an image store or an image atomic.
runtime::Texel Tmu::TextureRequest::access_texel(unsigned lane) {
    const runtime::TexelIndex index = texel_index_of(lane);
    if (operation != tmu_regular_operation) {
        const AtomicOperands atomic = tmu_.atomic_operands(operation, lane);
        return {runtime::image_atomic(tmu_.memory_, texture, index, atomic.op, atomic.operand, atomic.compare)};
    }
    if (tmu_.data_count_ == 0)
        return runtime::fetch(tmu_.memory_, texture, index);

    const unsigned words = converts_writes ? texture.format.channels() : divide_up(texture.format.bytes(), 4);
    if (tmu_.data_count_ > 4 || (tmu_.data_count_ < words && texture.address != 0))
        fail(ErrorKind::Fault, "an image store writes {} words, but a texel has {}", tmu_.data_count_, words);
    runtime::Texel texel{};
    for (unsigned i = 0; i < std::min<unsigned>(words, tmu_.data_count_); ++i) {
        tmu_.data_[i].require(1 << lane, "a stored texel");
        texel[i] = tmu_.data_[i].lanes[lane];
    }
    if (!converts_writes)
        texel = texture.format.decode(reinterpret_cast<const uint8_t*>(texel.data()));
    runtime::image_store(tmu_.memory_, texture, index, texel);
    return {};
}

// Filtered lookups go by quads, because the level of detail comes from the differences between a quad's coordinates.
void Tmu::TextureRequest::filter_quads(LaneMask lanes, std::array<runtime::Texel, lane_count>& texels) {
    if (has(Reference))
        texture.swizzle = runtime::Texture{}.swizzle;
    for (unsigned first = 0; first < lane_count; first += 4) {
        if ((lanes >> first & 15) == 0)
            continue;
        std::array<runtime::Lookup, 4> quad;
        for (unsigned i = 0; i < 4; ++i)
            quad[i] = lookup_of(first + i);
        if (!has_explicit_lod)
            runtime::set_quad_gradients(quad);
        for_each_bit(lanes >> first & 15, [&](unsigned i) {
            runtime::Texel& texel = texels[first + i];
            if (queries_lod) {
                const std::array<float, 2> levels = runtime::query_lod(texture, sampler, quad[i]);
                texel = {as_bits(levels[0]), as_bits(levels[1])};
            } else if (is_gather) {
                texel = runtime::gather(tmu_.memory_, texture, sampler, quad[i], gather_component);
                // Row by row, where the APIs go round the square.
                texel = {texel[3], texel[2], texel[0], texel[1]};
            } else {
                texel = runtime::sample(tmu_.memory_, texture, sampler, quad[i]);
            }
        });
    }
}

void Tmu::TextureRequest::run(LaneState lanes) {
    check_parameters();
    const bool writes = tmu_.data_count_ > 0 || operation != tmu_regular_operation;
    const bool uses_neighbours =
        !is_fetch && !is_gather && !has_explicit_lod && (queries_lod || level_matters(texture, sampler));
    LaneMask active = lanes.written & (per_pixel ? lanes.live : whole_quads(lanes.live));

    // A lookup cannot leave its texture, so an undefined coordinate only spoils the result.
    Value spoiled;
    spoiled.fill(0);
    spoiled.spoil(~active, {Origin::MaskedLane});
    for_each_bit(tmu_.parameters_written_, [&](unsigned parameter) {
        const Value& value = tmu_.parameters_[parameter];
        if (writes)
            value.require(active, "an image coordinate");
        const LaneMask undefined = uses_neighbours && parameter <= R ? whole_quads(value.undefined) : value.undefined;
        spoiled.spoil(undefined & active, value.origin);
    });
    active &= ~spoiled.undefined;

    std::array<runtime::Texel, lane_count> texels{};
    if (is_fetch)
        for_each_bit(active, [&](unsigned lane) { texels[lane] = access_texel(lane); });
    else
        filter_quads(active, texels);

    const bool is_integer = texture.format.is_integer() && !queries_lod;
    for_each_bit(returned_words, [&](unsigned word) {
        Value& result = tmu_.push_result() = spoiled;
        for (unsigned lane = 0; lane < lane_count; ++lane)
            result.lanes[lane] = returned_word(texels[lane], word, returns_32_bit, is_integer);
    });
    if (writes && returned_words == 0)
        tmu_.note_write();
}

} // namespace tepui::qpu
