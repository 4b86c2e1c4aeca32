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
    const size_t index = address / TextureStates::state_address(0) - 1;
    if (index >= states.size() || TextureStates::state_address(index) != address)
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

const TextureStates::TextureState& Tmu::find_texture(uint32_t config) const {
    return state_at(states_.textures, config & ~15U, "texture");
}

// From 4.1 on, each parameter has a register of its own, and the register that takes S says what kind of lookup it is.
// The configuration words are the texture state, the sampler state and the modes; trailing ones may be left out.
Tmu::TextureRequest Tmu::decode_named_request(Magic last) const {
    if (config_count_ == 0)
        fail(ErrorKind::Fault, "a texture request has no configuration word");
    TextureRequest request{find_texture(config_[0]).texture};
    request.returned_words = config_[0] & 15;
    request.is_fetch = last == Magic::Tmusf;
    request.is_cube = last == Magic::Tmuscm;
    request.has_explicit_lod = last == Magic::Tmuslod;
    const uint32_t sampler_address = config_count_ > 1 ? config_[1] & ~7U : 0;
    if (sampler_address != 0 || !request.is_fetch)
        request.sampler = state_at(states_.samplers, sampler_address, "sampler");
    if (config_count_ > 1) {
        request.returns_32_bit = config_[1] & 1;
        request.sampler.unnormalized = config_[1] & 2;
        request.per_pixel = config_[1] & 4;
    }
    if (config_count_ > 2) {
        const uint32_t word = config_[2];
        if (word & 0xfa00001d)
            fail(ErrorKind::Fault, "the simulator does not model the modes of TMU configuration word 0x{:08x}", word);
        if (request.is_fetch && get_field(word, 1, 1))
            fail(ErrorKind::Fault, "a texel fetch must not turn off the automatic level");
        request.has_explicit_lod |= get_field(word, 1, 1);
        request.gather_component = get_field(word, 5, 2);
        request.is_gather = get_field(word, 7, 1);
        request.offset = offset_fields(word, 8);
        request.operation = get_field(word, 20, 4);
        request.queries_lod = get_field(word, 24, 1);
        request.converts_writes = get_field(word, 26, 1);
    }
    return request;
}

// On 3.3, all parameters go to one register in a fixed order: the coordinates (at least two), the layer, the reference,
// then the bias or level. The first configuration word says which of them are there.
Tmu::TextureRequest Tmu::decode_ordered_request() {
    static constexpr runtime::Wrap wraps[] = {runtime::Wrap::Repeat, runtime::Wrap::ClampToEdge,
                                              runtime::Wrap::MirroredRepeat, runtime::Wrap::ClampToBorder,
                                              runtime::Wrap::MirrorClampToEdge};
    // By lookup type: 2D, 2D array, 3D, cube, 1D, 1D array.
    static constexpr std::array<Parameter, 3> coordinates[] = {
        {S, T, ParameterCount},    {S, T, Index}, {S, T, R}, {S, T, R}, {S, T, ParameterCount},
        {S, Index, ParameterCount}};
    const uint32_t mode = config_[0], type = get_field(mode, 0, 3);
    if (config_count_ != 2 || !get_field(mode, 9, 1) || get_field(mode, 7, 1) || type >= std::size(coordinates))
        fail(ErrorKind::Fault, "a lookup needs two configuration words, in a mode that the simulator models");
    const TextureStates::TextureState& state = find_texture(config_[1]);
    TextureRequest request{state.texture, state.sampler};
    request.returns_32_bit = state.returns_32_bit;
    request.returned_words = config_[1] & 15;
    request.is_cube = type == 3;
    request.is_fetch = get_field(mode, 3, 1);
    request.is_gather = get_field(mode, 4, 1);
    request.has_explicit_lod = get_field(mode, 6, 1);
    request.offset = offset_fields(mode, 19);
    request.per_pixel = get_field(mode, 31, 1);
    request.sampler.unnormalized = false;
    if (state.returns_32_bit && (get_field(mode, 8, 1) || blends_texels(state.sampler)))
        fail(ErrorKind::Fault, "this TMU can neither filter nor compare with 32-bit results");
    for (unsigned axis = 0; axis < 3; ++axis)
        request.sampler.wrap[axis] = wraps[std::min(get_field(mode, 10 + 3 * axis, 3), 4U)];

    unsigned next = 0;
    for (const Parameter parameter : coordinates[type])
        if (parameter != ParameterCount)
            set(parameter, data_[next++]);
    if (get_field(mode, 8, 1))
        set(Reference, data_[next++]);
    if (get_field(mode, 5, 1) || ((request.has_explicit_lod || request.is_fetch) && next < data_count_))
        set(Bias, data_[next++]);
    request.base_level = has(Bias) && !get_field(mode, 5, 1) ? state.texture.base_level : 0;
    if (next != data_count_)
        fail(ErrorKind::Fault, "this kind of lookup takes {} words, but {} were written", next, data_count_);
    data_count_ = 0;
    return request;
}

void Tmu::check_parameters(const TextureRequest& request) const {
    const runtime::Texture& texture = request.texture;
    if (!request.returns_32_bit && request.returned_words > 3)
        fail(ErrorKind::Fault, "a lookup with 16-bit results asks for more than two words");
    if (!request.is_fetch && (data_count_ > 0 || request.operation != tmu_regular_operation))
        fail(ErrorKind::Fault, "a filtered lookup cannot write");
    // Nothing is bound, so there is no shape to check the coordinates against.
    if (texture.address == 0)
        return;
    const bool is_cube = texture.dimension == Dimension::Cube;
    const bool needs_t = texture.dimension != Dimension::D1 && texture.dimension != Dimension::Buffer;
    const bool needs_r = texture.dimension == Dimension::D3 || (is_cube && !request.is_fetch);
    const bool needs_index = (texture.is_array && !request.queries_lod) || (is_cube && request.is_fetch);
    if ((needs_t && !has(T)) || (needs_r && !has(R)) || (needs_index && !has(Index)))
        fail(ErrorKind::Fault, "the request lacks a coordinate that its texture has");
    if (!request.is_fetch && request.is_cube != is_cube)
        fail(ErrorKind::Fault, "cube maps, and only they, are read by cube lookups");
}

std::array<int32_t, 3> Tmu::offset_of(const TextureRequest& request, unsigned lane) const {
    return has(Offset) ? offset_fields(parameters_[Offset].lanes[lane], 0) : request.offset;
}

runtime::TexelIndex Tmu::texel_index_of(const TextureRequest& request, unsigned lane) const {
    const auto word = [&](Parameter parameter) { return has(parameter) ? parameters_[parameter].lanes[lane] : 0; };
    const std::array<int32_t, 3> offset = offset_of(request, lane);
    const bool has_rows = request.texture.dimension != Dimension::D1;
    const auto x = int32_t(word(S) + offset[0]), y = has_rows ? int32_t(word(T) + offset[1]) : 0;
    const auto level = int32_t(word(Bias) - request.base_level);
    if (request.texture.samples == 1)
        return {{x, y, int32_t(word(R) + offset[2])}, int32_t(word(Index)), level};
    // The samples of a pixel are a square of texels.
    if (request.texture.samples != 4)
        fail(ErrorKind::Fault, "the texture has {} samples, but V3D knows only 1 and 4", request.texture.samples);
    return {{x >> 1, y >> 1, 0}, int32_t(word(Index)), level, (x & 1) + 2 * (y & 1)};
}

runtime::Lookup Tmu::lookup_of(const TextureRequest& request, unsigned lane) const {
    const auto real = [&](Parameter parameter) {
        return has(parameter) ? as_float(parameters_[parameter].lanes[lane]) : 0.0F;
    };
    runtime::Lookup lookup;
    lookup.coord = {real(S), real(T), real(R)};
    lookup.layer = real(Index);
    lookup.offset = offset_of(request, lane);
    if (request.has_explicit_lod)
        lookup.lod = real(Bias) - float(request.base_level);
    else
        lookup.bias = real(Bias);
    if (has(Reference))
        lookup.reference = real(Reference);
    return lookup;
}

// One lane of a fetch, an image load, an image store or an image atomic.
runtime::Texel Tmu::access_texel(const TextureRequest& request, unsigned lane) {
    const runtime::Texture& texture = request.texture;
    const runtime::TexelIndex index = texel_index_of(request, lane);
    if (request.operation != tmu_regular_operation) {
        const AtomicOperands atomic = atomic_operands(request.operation, lane);
        return {runtime::image_atomic(memory_, texture, index, atomic.op, atomic.operand, atomic.compare)};
    }
    if (data_count_ == 0)
        return runtime::fetch(memory_, texture, index);

    const unsigned words = request.converts_writes ? texture.format.channels() : divide_up(texture.format.bytes(), 4);
    if (data_count_ > 4 || (data_count_ < words && texture.address != 0))
        fail(ErrorKind::Fault, "an image store writes {} words, but a texel has {}", data_count_, words);
    runtime::Texel texel{};
    for (unsigned i = 0; i < std::min<unsigned>(words, data_count_); ++i) {
        data_[i].require(1 << lane, "a stored texel");
        texel[i] = data_[i].lanes[lane];
    }
    if (!request.converts_writes)
        texel = texture.format.decode(reinterpret_cast<const uint8_t*>(texel.data()));
    runtime::image_store(memory_, texture, index, texel);
    return {};
}

// Filtered lookups go by quads, because the level of detail comes from the differences between a quad's coordinates.
void Tmu::filter_quads(const TextureRequest& request, LaneMask lanes, std::array<runtime::Texel, lane_count>& texels) {
    runtime::Texture texture = request.texture;
    if (has(Reference))
        texture.swizzle = runtime::Texture{}.swizzle;
    for (unsigned first = 0; first < lane_count; first += 4) {
        if ((lanes >> first & 15) == 0)
            continue;
        std::array<runtime::Lookup, 4> quad;
        for (unsigned i = 0; i < 4; ++i)
            quad[i] = lookup_of(request, first + i);
        if (!request.has_explicit_lod)
            runtime::set_quad_gradients(quad);
        for_each_bit(lanes >> first & 15, [&](unsigned i) {
            runtime::Texel& texel = texels[first + i];
            if (request.queries_lod) {
                const std::array<float, 2> levels = runtime::query_lod(texture, request.sampler, quad[i]);
                texel = {as_bits(levels[0]), as_bits(levels[1])};
            } else if (request.is_gather) {
                texel = runtime::gather(memory_, texture, request.sampler, quad[i], request.gather_component);
                // Row by row, where the APIs go round the square.
                texel = {texel[3], texel[2], texel[0], texel[1]};
            } else {
                texel = runtime::sample(memory_, texture, request.sampler, quad[i]);
            }
        });
    }
}

void Tmu::access_texture(const TextureRequest& request, LaneState lanes) {
    check_parameters(request);
    const bool writes = data_count_ > 0 || request.operation != tmu_regular_operation;
    const bool uses_neighbours = !request.is_fetch && !request.is_gather && !request.has_explicit_lod &&
                                 (request.queries_lod || level_matters(request.texture, request.sampler));
    LaneMask active = lanes.written & (request.per_pixel ? lanes.live : whole_quads(lanes.live));

    // A lookup cannot leave its texture, so an undefined coordinate only spoils the result.
    Value spoiled;
    spoiled.fill(0);
    spoiled.spoil(~active, {Origin::MaskedLane});
    for_each_bit(parameters_written_, [&](unsigned parameter) {
        const Value& value = parameters_[parameter];
        if (writes)
            value.require(active, "an image coordinate");
        const LaneMask undefined = uses_neighbours && parameter <= R ? whole_quads(value.undefined) : value.undefined;
        spoiled.spoil(undefined & active, value.origin);
    });
    active &= ~spoiled.undefined;

    std::array<runtime::Texel, lane_count> texels{};
    if (request.is_fetch)
        for_each_bit(active, [&](unsigned lane) { texels[lane] = access_texel(request, lane); });
    else
        filter_quads(request, active, texels);

    const bool is_integer = request.texture.format.is_integer() && !request.queries_lod;
    for_each_bit(request.returned_words, [&](unsigned word) {
        Value& result = push_result() = spoiled;
        for (unsigned lane = 0; lane < lane_count; ++lane)
            result.lanes[lane] = returned_word(texels[lane], word, request.returns_32_bit, is_integer);
    });
    if (writes && request.returned_words == 0)
        note_write();
}

} // namespace tepui::qpu
