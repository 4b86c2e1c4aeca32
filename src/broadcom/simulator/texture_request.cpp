// Decodes the configuration words of a texture request, and checks that the request is complete.
#include "broadcom/simulator/texture_request.h"

#include <algorithm>

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

template <typename State>
const State& state_at(const std::vector<State>& states, uint32_t address, const char* kind) {
    const size_t index = address / ListedTextureStates::state_address(0) - 1;
    if (index >= states.size() || ListedTextureStates::state_address(index) != address)
        fail(ErrorKind::Fault, "there is no {} state at 0x{:x}", kind, address);
    return states[index];
}

} // namespace

TextureState ListedTextureStates::find(runtime::Memory&, const TextureQuery& query) const {
    TextureState state = state_at(textures, query.texture_address, "texture");
    if (query.sampler_address != 0)
        state.sampler = state_at(samplers, query.sampler_address, "sampler");
    return state;
}

Tmu::TextureRequest::TextureRequest(Tmu& tmu, Magic last) : tmu_(tmu) {
    if (last == Magic::Tmul)
        decode_ordered();
    else
        decode_named(last);
    check_parameters();
}

// From 4.1 on, each parameter has a register of its own, and the register that takes S says what kind of lookup it is.
// The configuration words are the texture state, the sampler state and the modes; trailing ones may be left out.
void Tmu::TextureRequest::decode_named(Magic last) {
    using runtime::Dimension;
    if (tmu_.config_count_ == 0)
        fail(ErrorKind::Fault, "a texture request has no configuration word");
    constexpr uint32_t default_sampler_word = 4;
    const uint32_t texture_word = tmu_.config_[0];
    const uint32_t sampler_word = tmu_.config_count_ > 1 ? tmu_.config_[1] : default_sampler_word;
    returned_words_ = texture_word & 15;
    returns_32_bit_ = sampler_word & 1;
    per_pixel_ = sampler_word & 4;
    is_fetch_ = last == Magic::Tmusf;
    is_cube_ = last == Magic::Tmuscm;
    has_explicit_lod_ = last == Magic::Tmuslod;
    if (tmu_.config_count_ > 2)
        decode_modes(tmu_.config_[2]);
    if ((sampler_word & ~7U) == 0 && !is_fetch_)
        fail(ErrorKind::Fault, "a filtered lookup has no sampler state");

    const Dimension row = is_fetch_ ? Dimension::Buffer : Dimension::D1;
    const Dimension dimension = is_cube_ ? Dimension::Cube : has(R) ? Dimension::D3 : has(T) ? Dimension::D2 : row;
    state_ = tmu_.states_.find(tmu_.memory_,
                               {texture_word & ~15U, sampler_word & ~7U, dimension, has(Index), returns_32_bit_});
    state_.sampler.unnormalized = sampler_word & 2;
}

void Tmu::TextureRequest::decode_modes(uint32_t word) {
    if (word & 0xfa00001d)
        fail(ErrorKind::Fault, "the simulator does not model the modes of TMU configuration word 0x{:08x}", word);
    if (is_fetch_ && get_field(word, 1, 1))
        fail(ErrorKind::Fault, "a texel fetch must not turn off the automatic level");
    has_explicit_lod_ |= get_field(word, 1, 1);
    gather_component_ = get_field(word, 5, 2);
    is_gather_ = get_field(word, 7, 1);
    offset_fields_ = get_field(word, 8, 12);
    operation_ = get_field(word, 20, 4);
    queries_lod_ = get_field(word, 24, 1);
    converts_writes_ = get_field(word, 26, 1);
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
    state_ = tmu_.states_.find(tmu_.memory_, {tmu_.config_[1] & ~15U});
    returns_32_bit_ = state_.returns_32_bit;
    returned_words_ = tmu_.config_[1] & 15;
    is_cube_ = type == 3;
    is_fetch_ = get_field(mode, 3, 1);
    is_gather_ = get_field(mode, 4, 1);
    has_explicit_lod_ = get_field(mode, 6, 1);
    offset_fields_ = get_field(mode, 19, 12);
    per_pixel_ = get_field(mode, 31, 1);
    state_.sampler.unnormalized = false;
    if (state_.returns_32_bit && (get_field(mode, 8, 1) || blends_texels(state_.sampler)))
        fail(ErrorKind::Fault, "this TMU can neither filter nor compare with 32-bit results");
    for (unsigned axis = 0; axis < 3; ++axis)
        state_.sampler.wrap[axis] = wraps[std::min(get_field(mode, 10 + 3 * axis, 3), 4U)];

    unsigned next = 0;
    for (const Parameter parameter : coordinates[type])
        if (parameter != ParameterCount)
            tmu_.set(parameter, tmu_.data_[next++]);
    if (get_field(mode, 8, 1))
        tmu_.set(Reference, tmu_.data_[next++]);
    if (get_field(mode, 5, 1) || ((has_explicit_lod_ || is_fetch_) && next < tmu_.data_count_))
        tmu_.set(Bias, tmu_.data_[next++]);
    base_level_ = has(Bias) && !get_field(mode, 5, 1) ? state_.texture.base_level : 0;
    if (next != tmu_.data_count_)
        fail(ErrorKind::Fault, "this kind of lookup takes {} words, but {} were written", next, tmu_.data_count_);
    tmu_.data_count_ = 0;
}

void Tmu::TextureRequest::check_parameters() const {
    using runtime::Dimension;
    const runtime::Texture& texture = state_.texture;
    if (!returns_32_bit_ && returned_words_ > 3)
        fail(ErrorKind::Fault, "a lookup with 16-bit results asks for more than two words");
    if (!is_fetch_ && writes())
        fail(ErrorKind::Fault, "a filtered lookup cannot write");
    // There may be no shape to check the coordinates against.
    if (texture.address == 0 || !state_.suits_shader)
        return;
    const bool cube = texture.dimension == Dimension::Cube;
    const bool needs_t = texture.dimension != Dimension::D1 && texture.dimension != Dimension::Buffer;
    const bool needs_r = texture.dimension == Dimension::D3 || (cube && !is_fetch_);
    const bool needs_index = (texture.is_array && !queries_lod_) || (cube && is_fetch_);
    if ((needs_t && !has(T)) || (needs_r && !has(R)) || (needs_index && !has(Index)))
        fail(ErrorKind::Fault, "the request lacks a coordinate that its texture has");
    if (!is_fetch_ && is_cube_ != cube)
        fail(ErrorKind::Fault, "cube maps, and only they, are read by cube lookups");
}

} // namespace tepui::qpu
