// Selection of texture lookups and queries, and of derivatives, which the texture unit also computes. A lookup reads
// two tuples of consecutive registers: the coordinates with the comparator, layer and gradients, and the texel offset
// with the level or bias.
#include "freedreno/ir3/selector.h"

namespace tepui::ir3 {
namespace {

constexpr size_t max_prefetches = 4;
constexpr uint32_t max_cached_words = 32;

// Only fragment shaders have quads from which to compute a level. Other stages sample level 0.
adreno::Op lookup_op(const nir::Instr& instr, bool has_quads) {
    using adreno::Op;
    switch (instr.op) {
    case nir::Op::tex: return has_quads ? Op::Sam : Op::Saml;
    case nir::Op::tex_bias: return has_quads ? Op::Samb : Op::Saml;
    case nir::Op::tex_lod: return Op::Saml;
    case nir::Op::tex_grad: return Op::Samgq;
    case nir::Op::tex_gather: return adreno::gather_ops[instr.channel()];
    case nir::Op::tex_fetch: return Op::Isaml;
    case nir::Op::tex_fetch_sample: return Op::Isamm;
    case nir::Op::tex_query_lod: return Op::Getlod;
    case nir::Op::tex_size: return Op::Getsize;
    default: return Op::Getinfo;
    }
}

bool is_fetch(adreno::Op op) {
    return op == adreno::Op::Isaml || op == adreno::Op::Isamm;
}

} // namespace

// The instruction with all but its operands and descriptors. It returns halves if all its users want them.
adreno::Instruction Selector::lookup_for(nir::InstrId index, const nir::Instr& instr) const {
    const ImageShape shape = ImageShape::of(instr);
    Instruction lookup{.op = lookup_op(instr, shader_.stage() == Stage::Fragment), .mask = uses_.components[index]};
    lookup.three_d = shape.axes() == 3;
    lookup.array = shape.arrayed && lookup.op != adreno::Op::Getlod;
    lookup.shadow = bool(shader_.source(instr, nir::tex_source::comparator));
    lookup.texel_offset = bool(shader_.source(instr, nir::tex_source::texel_offset));
    if (instr.has(nir::trait::query) || shape.texel_type == BaseType::Int)
        lookup.type = adreno::Type::S32;
    else if (shape.texel_type == BaseType::Float)
        lookup.type = read_wide_[index] != 0 ? adreno::Type::F32 : adreno::Type::F16;
    else
        lookup.type = adreno::Type::U32;
    return lookup;
}

// Sets how `instruction` finds its texture and sampler. Small constant numbers go into the instruction itself. Returns
// the pair of registers that holds any others, and a1.x if a bindless lookup needs it for a large number or a second
// set.
std::array<Source, 2> Selector::texture_descriptor(Instruction& instruction, Value texture_number,
                                                   Value sampler_number) {
    const DescriptorNumber texture = descriptor_number(texture_number);
    const DescriptorNumber sampler = descriptor_number(sampler_number);
    const uint64_t largest = std::max(texture.constant, sampler.constant);
    const bool direct = texture.bindless ? largest < 256 : texture.constant < 128 && sampler.constant < 16;
    instruction.access = adreno::access_of(texture.bindless, direct, texture.per_lane || sampler.per_lane);
    instruction.base = texture.set;
    instruction.uses_a1 =
        texture.bindless && ((sampler.value && sampler.set != texture.set) || (direct && largest >= 16));
    instruction.a1_has_sampler = instruction.uses_a1 && direct && context_.core.generation >= 7;
    const uint64_t in_a1 = !direct ? 0 : instruction.a1_has_sampler ? sampler.constant : texture.constant;
    const Source a1 = instruction.uses_a1 ? a1_register(uint32_t(in_a1 << 3) | sampler.set) : Source();
    if (direct) {
        instruction.texture = uint8_t(instruction.uses_a1 && !instruction.a1_has_sampler ? 0 : texture.constant);
        instruction.sampler = uint8_t(instruction.a1_has_sampler ? 0 : sampler.constant);
        return {Source(), a1};
    }
    const auto held = [&](Value number) {
        return number ? in_register(number) : immediate(0, class_of(texture.value));
    };
    return {b_.collect({held(texture.value), held(sampler.value)}), a1};
}

// A buffer is a texture with one row of one-word texels.
void Selector::load_through_texture_unit(nir::InstrId index, const nir::Instr& load) {
    Instruction fetch{.op = adreno::Op::Isam, .type = adreno::Type::U32, .mask = 1};
    const auto [number, a1] = texture_descriptor(fetch, shader_.source(load, 0), {});
    const Value offset = shader_.source(load, 1);
    if (context_.core.has_buffer_offsets) {
        const Class type = class_of(Value(index));
        fetch.op = adreno::Op::IsamV;
        fetch.type = type == Half ? adreno::Type::U16 : adreno::Type::U32;
        fetch.mask = uint8_t(low_mask(std::bit_width(unsigned(uses_.components[index]))));
        define(index, b_.value(type, std::popcount(fetch.mask)));
        return void(emit(fetch, selected_[index].value, {in_register(offset), {}, number, a1}));
    }
    const nir::SplitOffset split = nir::split_offset(shader_, offset);
    std::array<mir::Operand, 4> words;
    for (unsigned i = 0; i < load.components; ++i) {
        words[i] = mir::Operand::undefined(Full);
        if ((uses_.components[index] >> i & 1) == 0)
            continue;
        const auto distance = int32_t(split.constant + i);
        const mir::Operand word = i == 0       ? fresh_register(offset)
                                  : split.base ? binary(adreno::Op::AddU, Full, source(split.base, Consts), distance)
                                               : immediate(distance);
        words[i] = b_.value(Full);
        emit(fetch, words[i], {b_.collect({word, immediate(0)}), {}, number, a1});
    }
    define(index, b_.collect({words.data(), load.components}));
}

// The texture unit's cache answers much sooner than memory does, but without isam.v each word takes three instructions.
// It then serves vectors only in a block that loads few words.
bool Selector::suits_texture_unit(const nir::Instr& load) {
    const auto can_be_cached = [](const nir::Instr& instr) {
        return instr.op == nir::Op::load_ssbo && instr.has_flag(nir::flag::reorderable);
    };
    if (!context_.conventions.buffers_are_textures || !can_be_cached(load) || load.bit_size == 8)
        return false;
    if (context_.core.has_buffer_offsets)
        return true;
    if (cacheable_words_.first != b_.block()) {
        cacheable_words_ = {b_.block(), 0};
        for (nir::InstrId at = block_start_ + 1; at < shader_.size() && !shader_[at].has(nir::trait::control); ++at)
            cacheable_words_.second += can_be_cached(shader_[at]) ? shader_[at].components : 0;
    }
    return load.components == 1 || cacheable_words_.second <= max_cached_words;
}

// Lookups that share a coordinate get a copy each. Sharing its register would make each wait until the one before has
// read its sources.
mir::Operand Selector::own_tuple(std::span<mir::Operand> parts) {
    if (parts.size() == 1)
        return parts[0];
    for (mir::Operand& part : parts)
        if (!in_lookup_tuple_.insert({b_.block(), part.value}).second)
            part = convert(adreno::Type::U32, adreno::Type::U32, part);
    return b_.collect(parts);
}

// The first tuple, which lookups at the same place in one block share. There are no one-dimensional lookups, so such a
// texture is one texel high, and is sampled at half its height.
mir::Operand Selector::coordinates(const nir::Instr& instr, const Instruction& lookup) {
    namespace from = nir::tex_source;
    const unsigned axes = ImageShape::of(instr).axes();
    const Value coordinate = shader_.source(instr, from::coord);
    const auto bits = [&](unsigned source) { return shader_.source(instr, source).bits(); };
    mir::Operand& tuple = lookup_tuples_[{b_.block(), bits(from::coord), bits(from::comparator), bits(from::ddx),
                                          bits(from::ddy), lookup.op == adreno::Op::Isamm ? bits(from::lod) : 0,
                                          4 * axes + 2 * lookup.array + is_fetch(lookup.op)}];
    if (tuple.is_register())
        return tuple;
    std::array<mir::Operand, 12> parts;
    unsigned count = 0;
    const auto add_axes = [&](Value vector, uint32_t height) {
        for (unsigned axis = 0; axis < std::max(axes, 2U); ++axis)
            parts[count++] = axis < axes ? fresh_register(vector.channel(axis)) : immediate(height);
    };
    add_axes(coordinate, is_fetch(lookup.op) ? 0 : as_bits(0.5F));
    if (lookup.shadow)
        parts[count++] = fresh_register(shader_.source(instr, from::comparator));
    if (lookup.array)
        parts[count++] = fresh_register(coordinate.channel(axes));
    if (lookup.op == adreno::Op::Isamm)
        parts[count++] = fresh_register(shader_.source(instr, from::lod));
    if (lookup.op == adreno::Op::Samgq) {
        while (count < 4)
            parts[count++] = immediate(0);
        add_axes(shader_.source(instr, from::ddx), 0);
        add_axes(shader_.source(instr, from::ddy), 0);
    }
    return tuple = own_tuple({parts.data(), count});
}

// The second tuple, or no register if the lookup has none.
mir::Operand Selector::lookup_extras(const nir::Instr& instr, const Instruction& lookup) {
    const Value offset = shader_.source(instr, nir::tex_source::texel_offset);
    const Value level = shader_.source(instr, nir::tex_source::lod);
    std::array<mir::Operand, 4> parts;
    unsigned count = 0;
    for (; offset && count < (lookup.three_d ? 3U : 2U); ++count)
        parts[count] = count < offset.components() ? fresh_register(offset.channel(count)) : immediate(0);
    if (lookup.op == adreno::Op::Saml || lookup.op == adreno::Op::Samb || lookup.op == adreno::Op::Isaml)
        parts[count++] = !level ? immediate(0) : offset ? fresh_register(level) : in_register(level);
    return count == 0 ? mir::Operand{} : own_tuple({parts.data(), count});
}

// The hardware can make up to four lookups before a fragment shader starts, which hides their latency. Each must be a
// plain 2D lookup before any control flow, at two neighbouring varyings that are interpolated at the centre of the
// pixel. Returns whether this lookup became one.
bool Selector::prefetch(nir::InstrId index, const nir::Instr& instr, const Instruction& lookup) {
    std::vector<TexturePrefetch>& prefetches = context_.launch.prefetches;
    const ImageShape shape = ImageShape::of(instr);
    const DescriptorNumber texture = descriptor_number(shader_.source(instr, nir::tex_source::index));
    const DescriptorNumber sampler = descriptor_number(shader_.source(instr, nir::tex_source::sampler_index));
    const bool can_be_named =
        texture.constant < (texture.bindless ? 256 : 32) && sampler.constant < (texture.bindless ? 256 : 16);
    if (lookup.op != adreno::Op::Sam || shape.dim != ImageDim::D2 || lookup.array || lookup.shadow ||
        lookup.texel_offset || !can_be_named || !is_float(lookup.type) || !in_first_block_ ||
        prefetches.size() == max_prefetches)
        return false;
    std::array<uint32_t, 2> words{};
    for (unsigned axis = 0; axis < 2; ++axis) {
        const Value value = shader_.scalar(shader_.source(instr, nir::tex_source::coord), axis);
        const nir::Instr& load = shader_.def(value);
        if (load.op != nir::Op::load_varying || load.interpolation() != Interpolation::Smooth)
            return false;
        words[axis] = 4 * load.location() + load.component() + value.swizzle();
    }
    if (words[1] != words[0] + 1)
        return false;
    input(Semantic::PerspectiveWeights, 2);
    code_.input_owners.push_back(~uint32_t(prefetches.size()));
    prefetches.push_back({words[0], uint8_t(texture.constant), uint8_t(sampler.constant), lookup.mask, 0,
                          is_half(lookup.type), texture.bindless, texture.set, sampler.set});
    define(index, b_.input(is_half(lookup.type) ? Half : Full, std::bit_width(unsigned(lookup.mask))));
    return true;
}

void Selector::select_texture_query(nir::InstrId index, const nir::Instr& instr) {
    const ImageShape shape = ImageShape::of(instr);
    Instruction query = lookup_for(index, instr);
    Source level;
    // Which component of the hardware's answer gives each of the result.
    std::array<unsigned, 4> places = {0, 1, 2, 3};
    if (instr.op != nir::Op::tex_size) {
        places[0] = instr.op == nir::Op::tex_levels ? 2 : 3;
    } else if (shape.dim == ImageDim::Buffer) {
        query.op = adreno::Op::Getbuf;
    } else {
        const Value value = shader_.source(instr, nir::tex_source::lod);
        level = value ? in_register(value) : immediate(0);
        if (shape.arrayed)
            places[instr.components - 1] = 3;
    }
    query.mask = 0;
    for_each_bit(uses_.components[index], [&](unsigned i) { query.mask |= 1U << places[i]; });
    const auto [number, a1] = texture_descriptor(query, shader_.source(instr, nir::tex_source::index), {});
    const mir::Operand answer = b_.value(Full, std::bit_width(unsigned(query.mask)));
    emit(query, answer, {level, {}, number, a1});
    std::array<mir::Operand, 4> parts;
    for (unsigned i = 0; i < instr.components; ++i)
        parts[i] = places[i] < answer.count ? b_.split(answer, places[i]) : mir::Operand::undefined(Full);
    define(index, b_.collect({parts.data(), instr.components}));
}

void Selector::select_texture(nir::InstrId index, const nir::Instr& instr) {
    if (instr.op == nir::Op::tex_size || instr.op == nir::Op::tex_levels || instr.op == nir::Op::tex_samples)
        return select_texture_query(index, instr);
    Instruction lookup = lookup_for(index, instr);
    if (prefetch(index, instr, lookup))
        return;
    const auto [number, a1] = texture_descriptor(lookup, shader_.source(instr, nir::tex_source::index),
                                                 shader_.source(instr, nir::tex_source::sampler_index));
    const mir::Operand place = coordinates(instr, lookup);
    const mir::Operand extras = lookup_extras(instr, lookup);
    mir::Operand result = b_.value(is_half(lookup.type) ? Half : Full, std::bit_width(unsigned(lookup.mask)));
    // Before the rasteriser, samgq must be issued for each lane of a quad in turn.
    const bool by_lane = lookup.op == adreno::Op::Samgq && !context_.is_wide();
    emit(lookup, by_lane ? result.early_clobber() : result,
         {place, extras.is_register() ? extras : Source(), number, a1}, by_lane ? GradientQuad : Plain);
    if (lookup.op == adreno::Op::Getlod) {
        // Levels come with eight bits of fraction.
        const auto level = [&](unsigned i) {
            if ((lookup.mask >> i & 1) == 0)
                return mir::Operand::undefined(Full);
            return compute({.op = adreno::Op::MulF}, Full,
                           {convert(adreno::Type::S32, adreno::Type::F32, b_.split(result, i)),
                            constant_source(as_bits(1.0F / 256), Full, Consts | Floats)});
        };
        result = b_.collect({level(0), level(1)});
    }
    define(index, result);
}

// Fine derivatives exist only for full registers.
void Selector::select_derivative(nir::InstrId index, const nir::Instr& instr) {
    using adreno::Op;
    using adreno::Type;
    const mir::Operand value = in_register(shader_.source(instr, 0));
    const bool half = value.type == Half;
    if (instr.op == nir::Op::ddx || instr.op == nir::Op::ddy)
        return define(index, compute({.op = instr.op == nir::Op::ddx ? Op::Dsx : Op::Dsy,
                                      .type = half ? Type::F16 : Type::F32,
                                      .mask = 1},
                                     Class(value.type), {value}));
    if (shader_.stage() != Stage::Fragment)
        refuse(instr);
    const mir::Operand slope = b_.value(Full);
    emit({.op = instr.op == nir::Op::ddx_fine ? Op::Dsxpp1 : Op::Dsypp1, .mask = 1}, slope,
         {half ? convert(Type::F16, Type::F32, value) : value}, FineDerivative);
    define(index, half ? convert(Type::F32, Type::F16, slope, adreno::Rounding::Even) : slope);
}

void pin_prefetches(MachineCode& code, uint32_t units) {
    const std::span<mir::Operand> inputs = code.program.defs(code.program.instrs[0]);
    mir::Register next_unit(4); // after the weights
    for (size_t i = 0; i < inputs.size(); ++i) {
        const uint32_t size = inputs[i].type == Half ? 1 : 2;
        if (int32_t(code.input_owners[i]) >= 0 || units <= size * (adreno::max_prefetch_register + 1))
            continue;
        inputs[i] = inputs[i].fixed(next_unit);
        next_unit += align_up(size * inputs[i].count, 2);
    }
}

} // namespace tepui::ir3
