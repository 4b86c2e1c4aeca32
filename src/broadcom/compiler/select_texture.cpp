// Selects texture lookups and image accesses, as writes to the TMU's registers and its configuration words. The first
// two words are the binding ABI's descriptors, to which the bits that describe this lookup are added. The TMU returns
// only the words that a mask asks for, so components that nothing reads cost nothing.
#include <algorithm>

#include "broadcom/compiler/selector.h"
#include "util/bits.h"

namespace tepui::v3d {
namespace {

// The second configuration word, whose upper bits are the sampler's address.
namespace sampler_word {
constexpr uint32_t returns_32_bit = 1, unnormalized = 2, per_pixel = 4;
}

// The third configuration word.
namespace mode_word {
constexpr uint32_t no_automatic_level = 1 << 1, gather = 1 << 7, level_query = 1 << 24;
constexpr unsigned gather_channel_shift = 5, offset_shift = 8, operation_shift = 20;
constexpr uint32_t plain = tmu_config::load_or_store << operation_shift;
} // namespace mode_word

// The first of the two words that a TMU with no named registers takes.
namespace ordered_word {
constexpr uint32_t fetch = 1 << 3, gather = 1 << 4, has_bias = 1 << 5, explicit_level = 1 << 6, shadow = 1 << 8,
                   always = 1 << 9;
constexpr unsigned offset_shift = 19;

uint32_t lookup_type(TextureShape texture) {
    switch (texture.dim) {
    case ImageDim::D3: return 2;
    case ImageDim::Cube: return 3;
    case ImageDim::D1: return texture.arrayed ? 5 : 4;
    default: return texture.arrayed ? 1 : 0;
    }
}
} // namespace ordered_word

// Where a gather returns the API's x, y, z and w.
constexpr unsigned gather_channels[] = {2, 3, 1, 0};

} // namespace

// The texel offset as four bits for each axis, if it is constant. An absent offset is zero.
std::optional<uint32_t> Selector::constant_offsets(nir::Value offset) const {
    uint32_t fields = 0;
    for (unsigned axis = 0; offset && axis < offset.components(); ++axis) {
        const std::optional<uint64_t> bits = shader_.constant(offset, axis);
        if (!bits)
            return std::nullopt;
        fields |= (*bits & 15) << 4 * axis;
    }
    return fields;
}

// All but the first, whose write starts the request. A component past the axes is the layer.
void Selector::add_coordinates(nir::Value coord, unsigned axes) {
    for (unsigned i = 1; i < coord.components() && i <= axes; ++i)
        add_write(i == axes ? qpu::Magic::Tmui : i == 1 ? qpu::Magic::Tmut : qpu::Magic::Tmur, scalar(coord, i));
}

// From 4.1 on. `state` is the first configuration word, complete with its mask of result words.
void Selector::add_named_lookup(const nir::Instr& instr, StreamWord state) {
    using nir::Op;
    using qpu::Magic;
    const auto given = [&](unsigned which) { return shader_.source(instr, which); };
    const TextureShape texture = TextureShape::of(instr);
    const bool is_fetch = instr.op == Op::tex_fetch, is_cube = texture.dim == ImageDim::Cube;
    const nir::Value coord = given(nir::tex_source::coord), level = given(nir::tex_source::lod);
    add_coordinates(coord, texture.axes);
    // The bias register is zero unless it is written.
    if (level && shader_.constant(level) != 0)
        add_write(Magic::Tmub, scalar(level));
    if (const nir::Value reference = given(nir::tex_source::comparator))
        add_write(Magic::Tmudref, scalar(reference));
    const nir::Value offset = given(nir::tex_source::texel_offset);
    const std::optional<uint32_t> offsets = constant_offsets(offset);
    if (!offsets) {
        Scalar fields = compute(qpu::Op::And, scalar(offset, 0), constant(15));
        for (unsigned axis = 1; axis < offset.components(); ++axis) {
            const Scalar field = compute(qpu::Op::And, scalar(offset, axis), constant(15));
            fields = compute(qpu::Op::Or, fields, compute(qpu::Op::Shl, field, constant(4 * axis)));
        }
        add_write(Magic::Tmuoff, fields);
    }

    uint32_t mode = mode_word::plain | offsets.value_or(0) << mode_word::offset_shift;
    if (instr.op == Op::tex_gather)
        mode |= mode_word::gather | mode_word::no_automatic_level | instr.channel() << mode_word::gather_channel_shift;
    mode |= instr.op == Op::tex_lod && is_cube ? mode_word::no_automatic_level : 0;
    mode |= instr.op == Op::tex_query_lod ? mode_word::level_query : 0;
    // Trailing words may be left out if they would hold only defaults.
    const uint32_t format = texture.words == ResultWords::Whole ? sampler_word::returns_32_bit : 0;
    add_word(SourceRole::Config, state);
    if (!is_fetch)
        add_word(SourceRole::Config,
                 stream_word(given(nir::tex_source::sampler_index))
                     .plus(format | (texture.dim == ImageDim::Rect ? sampler_word::unnormalized : 0)));
    else if (format != 0 || mode != mode_word::plain || analysis_.uses_quads)
        add_word(SourceRole::Config, StreamWord::constant(format));
    if (mode != mode_word::plain)
        add_word(SourceRole::Config, StreamWord::constant(mode));
    add_write(is_fetch                  ? Magic::Tmusf
              : is_cube                 ? Magic::Tmuscm
              : instr.op == Op::tex_lod ? Magic::Tmuslod
                                        : Magic::Tmus,
              scalar(coord));
}

// On 3.3, the coordinates (at least two), the reference and the level go to one register in turn, and the first two
// writes each take a configuration word.
void Selector::add_ordered_lookup(const nir::Instr& instr, StreamWord state) {
    using nir::Op;
    const auto given = [&](unsigned which) { return shader_.source(instr, which); };
    const TextureShape texture = TextureShape::of(instr);
    const std::optional<uint32_t> offsets = constant_offsets(given(nir::tex_source::texel_offset));
    const std::pair<bool, const char*> missing_features[] = {
        {!offsets, "texel offsets that are not constants"},
        {instr.op == Op::tex_query_lod, "level-of-detail queries"},
        {instr.op == Op::tex_gather && instr.channel() != 0, "gathering any channel but the first"},
        {texture.dim == ImageDim::Buffer, "buffer textures"},
        {texture.dim == ImageDim::Cube && texture.arrayed, "cube map arrays"}};
    for (const auto& [is_used, feature] : missing_features)
        if (is_used)
            refuse(instr, feature);

    std::vector<Scalar> values;
    const nir::Value coord = given(nir::tex_source::coord);
    for (unsigned i = 0; i < coord.components(); ++i)
        values.push_back(scalar(coord, i));
    if (values.size() < 2)
        values.push_back(constant(instr.op == Op::tex_fetch ? 0 : as_bits(0.5F)));
    for (const unsigned which : {nir::tex_source::comparator, nir::tex_source::lod})
        if (given(which))
            values.push_back(scalar(given(which)));

    uint32_t mode = ordered_word::always | ordered_word::lookup_type(texture) | *offsets << ordered_word::offset_shift;
    mode |= given(nir::tex_source::comparator) ? ordered_word::shadow : 0;
    mode |= instr.op == Op::tex_fetch    ? ordered_word::fetch
            : instr.op == Op::tex_gather ? ordered_word::gather
            : instr.op == Op::tex_bias   ? ordered_word::has_bias
            : instr.op == Op::tex_lod    ? ordered_word::explicit_level
                                         : 0;
    const std::array config{stream_word(given(nir::tex_source::sampler_index)).plus(mode), state};
    for (size_t i = 0; i < values.size(); ++i) {
        add_write(i + 1 == values.size() ? qpu::Magic::Tmul : qpu::Magic::Tmu, values[i]);
        if (i < config.size())
            add_word(SourceRole::Sideband, config[i]);
    }
}

// A float's half is a modifier of its users. An integer's takes operations, whose shift counts are modulo 32.
Scalar Selector::half_of(Scalar word, bool is_high, ResultWords format) {
    using qpu::Op;
    if (format == ResultWords::FloatHalves)
        return with_unpack(word, is_high ? qpu::Unpack::H : qpu::Unpack::L);
    const Scalar sixteen = constant(uint32_t(-16));
    if (format == ResultWords::IntHalves)
        return compute(Op::Asr, is_high ? word : compute(Op::Shl, word, sixteen), sixteen);
    return is_high ? compute(Op::Shr, word, sixteen) : compute(Op::And, word, constant(0xffff));
}

// Returns the components that have a bit in `read`.
std::array<Scalar, 4> Selector::look_up(const nir::Instr& instr, uint32_t read, nir::Value state, ResultWords format) {
    const bool halves = format != ResultWords::Whole;
    const auto channel_of = [&](unsigned component) {
        return instr.op == nir::Op::tex_gather ? gather_channels[component] : component;
    };
    const auto word_of = [&](unsigned component) { return channel_of(component) / (halves ? 2 : 1); };
    uint32_t words = 0;
    for_each_bit(read, [&](unsigned i) { words |= 1U << word_of(i); });
    if (device_.has_named_tmu_registers)
        add_named_lookup(instr, stream_word(state).plus(words));
    else
        add_ordered_lookup(instr, stream_word(state).plus(words));
    const std::array<Scalar, 4> returned = send_request(std::popcount(words), false, request::reads_fixed_memory);
    std::array<Scalar, 4> components;
    for_each_bit(read, [&](unsigned i) {
        components[i] = returned[std::popcount(words & low_mask(word_of(i)))];
        if (halves)
            components[i] = half_of(components[i], channel_of(i) % 2 != 0, format);
    });
    return components;
}

void Selector::select_texture(nir::InstrId index, const nir::Instr& instr) {
    const uint32_t read = analysis_.uses.components[index];
    const nir::Value state = shader_.source(instr, nir::tex_source::index);
    std::array<Scalar, 4> components = look_up(instr, read, shader_.scalar(state, 0), TextureShape::of(instr).words);
    // The lookup in both widths that bindings.h describes. As one nir instruction, the two cannot be scheduled apart,
    // which would only cost registers.
    if (state.components() == 3) {
        const std::array<Scalar, 4> halves = look_up(instr, read, shader_.scalar(state, 1), ResultWords::FloatHalves);
        const qpu::Cond is_narrow = push({{qpu::Op::Mov, scalar(state, 2)}});
        for_each_bit(read, [&](unsigned i) { components[i] = choose(is_narrow, halves[i], components[i]); });
    }
    std::copy_n(components.begin(), instr.components, &result(index));
}

// An image access is a fetch that may bring data and an operation.
void Selector::select_image(nir::InstrId index, const nir::Instr& instr) {
    const TextureShape image = TextureShape::of(instr);
    if (!device_.has_named_tmu_registers)
        refuse(instr, "storage images");
    const bool writes = instr.has(nir::trait::writes);
    const nir::Value coord = shader_.source(instr, 1);
    // A cube image is an array of faces.
    add_coordinates(coord, image.dim == ImageDim::Cube ? 2 : image.axes);
    uint32_t operation = tmu_config::load_or_store;
    if (instr.op == nir::Op::image_atomic)
        operation = add_atomic_data(instr);
    for (unsigned i = 0; instr.op == nir::Op::image_store && i < shader_.source(instr, 3).components(); ++i)
        add_write(qpu::Magic::Tmud, scalar(shader_.source(instr, 3), i));

    // An atomic returns its word even if nothing reads it.
    const uint32_t words = instr.op == nir::Op::image_atomic ? 1 : writes ? 0 : analysis_.uses.components[index];
    add_word(SourceRole::Config, stream_word(shader_.source(instr, 0)).plus(words));
    add_word(SourceRole::Config,
             StreamWord::constant(sampler_word::returns_32_bit | (writes ? sampler_word::per_pixel : 0)));
    if (operation != tmu_config::load_or_store)
        add_word(SourceRole::Config, StreamWord::constant(operation << mode_word::operation_shift));
    add_write(qpu::Magic::Tmusf, scalar(coord));
    const std::array<Scalar, 4> returned =
        send_request(std::popcount(words), writes, writes ? request::writes_memory : 0);
    for_each_bit(words, [&](unsigned i) { result(index, i) = returned[std::popcount(words & low_mask(i))]; });
}

} // namespace tepui::v3d
