// Loads of inputs and stores of outputs, all in 32-bit words.
//
// An input is loaded where it is used. An output lives in a private variable, which is copied out at the end of the
// shader or at each emitted vertex. A control shader's outputs are the exception: the other invocations of the patch
// see them, so each access goes straight to them, as to an input.
//
// The tessellation stages keep their varyings in memory, and so can index them. Elsewhere a dynamic index selects among
// accesses to every element that it could mean.
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"

namespace tepui::spirv {
namespace {

Value words_of_64_bits(nir::Builder& b, Value numbers) {
    Columns words;
    for (unsigned i = 0; i < numbers.components(); ++i) {
        words[2 * i] = b.unpack_64_low(numbers.channel(i));
        words[2 * i + 1] = b.unpack_64_high(numbers.channel(i));
    }
    return b.vec(Values(words.data(), 2 * numbers.components()));
}

// The numbers of `type` that one row's words hold.
Value numbers_of_words(nir::Builder& b, Value words, const Type& type) {
    if (type.bit_size == 32)
        return words;
    if (type.bit_size < 32)
        return b.convert(type.base == BaseType::Float ? Op::f2f : Op::u2u, words, type.bit_size);
    const Value first = b.pack_64(words.channel(0), words.channel(1));
    return words.components() == 2 ? first : b.vec({first, b.pack_64(words.channel(2), words.channel(3))});
}

// How many elements of a slot of `length` the index could mean.
uint32_t reachable_elements(const ElementIndex& index, uint32_t length) {
    return index.dynamic ? std::min(index.range, (length - 1 - index.constant) / index.scale + 1) : 1;
}

} // namespace

const Varying& Reader::row_of(const IoPart& part, const IoAccess& access, unsigned half) const {
    return (access.is_output ? interface_.outputs : interface_.inputs)[part.row + half];
}

// Turns a dynamic index into a number of locations, if the stage and the variable's layout allow that.
bool Reader::index_locations(const Pointer& pointer, IoAccess& access) {
    const InputSlot slot = input_slots_[pointer.slot];
    const ElementIndex& index = pointer.element;
    const uint32_t count = reachable_elements(index, slot.length);
    const auto part = [&](uint32_t i) { return inputs_[slot.first_part + index.constant + i * index.scale]; };
    if (count < 2 || !is_tessellation(entry_.stage) || part(0).built_in != none)
        return false;
    // No other variable may lie in between, since the linker moves the whole range as one.
    const uint32_t stride = part(1).row - part(0).row, rows = (count - 1) * stride + 1;
    const bool is_wide = types_[part(0).type].bit_size == 64 && types_[part(0).type].components > 2;
    spend(rows / 8);
    for (uint32_t i = 0; i < count; ++i)
        if (part(i).row != part(0).row + i * stride)
            return false;
    for (uint32_t i = 0; i < rows + (is_wide ? 1 : 0); ++i) {
        const uint32_t where = row_of(part(0), access, i).location;
        if (where != row_of(part(0), access, 0).location + i || where >= location::first_builtin)
            return false;
    }
    const Value clamped = b.umin(index.dynamic, b.u32(count - 1));
    access.row = b.imul(clamped, b.u32(stride));
    access.rows = rows;
    return true;
}

Value Reader::load_input(const Pointer& pointer, IoAccess access) {
    const InputSlot slot = input_slots_[pointer.slot];
    const ElementIndex& index = pointer.element;
    access.is_output = slot.is_output;
    access.vertex = access.vertex ? access.vertex : pointer.outer;
    const uint32_t count = index_locations(pointer, access) ? 1 : reachable_elements(index, slot.length);
    Value value = load_input_part(inputs_[slot.first_part + index.constant], access);
    for (uint32_t i = 1; i < count; ++i) {
        spend(1);
        const Value chosen = b.ieq(index.dynamic, b.u32(i));
        value = b.bcsel(chosen, load_input_part(inputs_[slot.first_part + index.constant + i * index.scale], access),
                        value);
    }
    return value;
}

Value Reader::load_input_part(const IoPart& part, const IoAccess& access) {
    const Type& type = types_[part.type];
    if (part.built_in != none) {
        Value value = load_barycentrics(part, access);
        value = value ? value : load_built_in(part.built_in);
        // GL_ARB_shader_ballot has its masks as 64-bit integers.
        if (type.bit_size == 64 && type.components == 1 && value.components() == 4)
            return numbers_of_words(b, value.channels(0, 2), type);
        require(value.components() >= type.components && b.bit_size(value) == type.bit_size,
                "a built-in has the wrong type");
        return value.channels(0, type.components);
    }
    const Value lower = numbers_of_words(b, load_row(row_of(part, access, 0), access), type);
    if (lower.components() == type.components)
        return lower;
    return b.vec({lower, numbers_of_words(b, load_row(row_of(part, access, 1), access), type)});
}

Value Reader::load_row(const Varying& row, const IoAccess& access) {
    if (entry_.stage == Stage::Vertex)
        return b.load_input(row.components, 32, row.location, row.component);
    if (entry_.stage == Stage::Fragment && row.interpolation != Interpolation::PerVertex)
        return interpolate(row, access);
    // HLSL's per-vertex inputs and AMD's may be read as they stand, which gives the provoking vertex.
    const Value vertex = !access.vertex && entry_.stage == Stage::Fragment ? b.u32(0) : access.vertex;
    require(bool(vertex) != row.per_patch, "the input or output is not an array of vertices");
    if (is_tessellation(entry_.stage))
        return b.intrinsic(access.is_output ? Op::load_output : Op::load_indexed_input, row.components, 32,
                           {vertex, access.row}, {row.location, row.component, access.rows});
    const auto load = [&](Value from) {
        return b.load_vertex_input(row.components, 32, from, row.location, row.component);
    };
    if (entry_.stage == Stage::Geometry)
        return load(vertex);
    // Hardware names a triangle's vertices in the instruction.
    Value value = load(b.u32(0));
    for (uint32_t i = 1; i < 3; ++i) {
        const Value chosen = b.ieq(vertex, b.u32(i));
        value = b.bcsel(chosen, load(b.u32(i)), value);
    }
    return value;
}

Value Reader::interpolate(const Varying& row, const IoAccess& access) {
    constexpr Op as_declared[] = {Op::load_varying, Op::load_varying_centroid, Op::load_varying_sample};
    Op op = access.interpolate == Op::nop ? as_declared[unsigned(row.sample_point)] : access.interpolate;
    if (row.interpolation == Interpolation::Flat)
        op = Op::load_varying;
    const std::array<uint32_t, 3> immediates{row.location, row.component, uint32_t(row.interpolation)};
    const uint8_t flags = row.relaxed_precision ? nir::flag::relaxed : 0;
    return nir::info(op).source_count != 0 ? b.intrinsic(op, row.components, 32, {access.at}, immediates, flags)
                                           : b.intrinsic(op, row.components, 32, {}, immediates, flags);
}

// The operand of interpolateAtCentroid() and its kin.
Value Reader::load_interpolant(const Pointer& pointer, const IoAccess& access) {
    require_stage(Stage::Fragment);
    require(pointer.space == Space::Input && types_[pointer.type].kind == TypeKind::Number,
            "the interpolant is not an input");
    if (access.interpolate == Op::load_varying_at_sample)
        need(ShaderFeature::SampleShading);
    const Value value = load_input(pointer, access);
    return pointer.component ? extract_component(b, value, pointer.component) : value;
}

// Stores `value` to the part's components from `first` on.
void Reader::store_output_part(const IoPart& part, const IoAccess& access, Value value, unsigned first) {
    const Type& type = types_[part.type];
    const unsigned in_row = type.bit_size == 64 ? 2 : 4;
    for (unsigned done = 0; done < value.components();) {
        const unsigned at = first + done, count = std::min(value.components() - done, in_row - at % in_row);
        const Value numbers = value.channels(done, count);
        const Value words = type.bit_size == 64 ? words_of_64_bits(b, numbers) : to_32_bits(numbers, type.base);
        const Varying& row = row_of(part, access, at / in_row);
        const uint32_t component = row.component + at % in_row * (4 / in_row);
        if (entry_.stage == Stage::TessControl) {
            require(bool(access.vertex) != row.per_patch, "the output is not an array of vertices");
            b.store_indexed_output(access.vertex, access.row, words, row.location, component, access.rows);
        } else {
            b.store_output(words, row.location, component);
        }
        done += count;
    }
}

// It must write nothing but what the pointer names, since another invocation may be writing the rest.
void Reader::store_control_output(const Pointer& pointer, Value value) {
    const InputSlot slot = input_slots_[pointer.slot];
    require(slot.is_output, "an input cannot be written");
    const ElementIndex& index = pointer.element;
    IoAccess access{.is_output = true, .vertex = pointer.outer};
    const auto for_each_choice = [&](Value selector, uint32_t count, auto build) {
        if (count == 1)
            return build(0);
        for (uint32_t i = 0; i < count; ++i) {
            spend(4);
            b.begin_if(b.ieq(selector, b.u32(i)));
            build(i);
            b.end_if();
        }
    };
    const uint32_t elements = index_locations(pointer, access) ? 1 : reachable_elements(index, slot.length);
    for_each_choice(index.dynamic, elements, [&](uint32_t element) {
        const IoPart& part = inputs_[slot.first_part + index.constant + element * index.scale];
        for_each_choice(pointer.component, pointer.component ? pointer.vector_size : 1,
                        [&](uint32_t component) { store_output_part(part, access, value, component); });
    });
}

void Reader::store_outputs(uint32_t stream) {
    spend(outputs_.size());
    for (const IoPart& part : outputs_) {
        const Varying& row = interface_.outputs[part.row];
        const std::optional<SourceLine> stored = stored_[part.variable - first_output_variable_];
        // In a geometry shader's loop, a store that comes later in the text can run earlier.
        if (entry_.stage == Stage::Geometry ? row.stream != stream : !stored)
            continue;
        if (entry_.stage != Stage::Geometry)
            b.line = stored.value_or(b.line);
        interface_.key_uses.mask_needs_multisampling |= row.location == location::sample_mask && opengl_;
        store_output_part(part, {.is_output = true}, b.load_element(part.variable, part.element), 0);
    }
}

// Starts a private variable's element with what a colour target holds. That differs from sample to sample.
void Reader::fetch_color(nir::VariableId variable, uint32_t element, const Type& type, const Varying& row) {
    require(row.location < 8 && type.bit_size <= 32 && type.bit_size != 1, "only a colour target can be fetched");
    need(ShaderFeature::FramebufferFetch);
    interface_.key_uses.shades_samples = true;
    const Value words = b.load_output(type.components, 32, {}, {}, row.location, row.component);
    b.store_element(variable, element, numbers_of_words(b, words, type));
}

// gl_LastFragData is a private array, whose elements are the colour targets in turn.
void Reader::fetch_if_marked(const Id& id, const Pointer& pointer) {
    if (entry_.stage != Stage::Fragment || !decorations_of(id).fetches)
        return;
    for_each_part(pointer, [&](const Pointer& part) {
        if (part.element.constant < 8)
            fetch_color(part.variable(), part.element.constant, types_[part.type], {.location = part.element.constant});
    });
}

void Reader::shade_samples() {
    need(ShaderFeature::SampleShading);
    interface_.key_uses.shades_samples = true;
}

} // namespace tepui::spirv
