// Inputs and outputs. An input is loaded where it is used, and a dynamic index picks among loads. An output lives in a
// private variable, which is copied out at the end of the shader or at each emitted vertex.
#include <bitset>

#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

uint32_t location_of_built_in(uint32_t built_in) {
    switch (built_in) {
    case SpvBuiltInPosition: return location::position;
    case SpvBuiltInPointSize: return location::point_size;
    case SpvBuiltInClipDistance: return location::clip_distance;
    case SpvBuiltInCullDistance: return location::cull_distance;
    case SpvBuiltInLayer: return location::layer;
    case SpvBuiltInViewportIndex: return location::viewport_index;
    case SpvBuiltInPrimitiveId: return location::primitive_id;
    case SpvBuiltInFragDepth: return location::depth;
    case SpvBuiltInSampleMask: return location::sample_mask;
    default: return none;
    }
}

} // namespace

void Reader::declare_io() {
    first_output_variable_ = uint32_t(shader_.variables.size());
    for (const uint32_t number : entry_.interface) {
        require(number < ids_.size(), "the entry point names an id past the bound");
        Id& id = ids_[number];
        const uint32_t storage_class = id.kind == IdKind::Resource ? types_[id.type].detail : none;
        if (storage_class == SpvStorageClassInput || storage_class == SpvStorageClassOutput)
            declare_io_variable(id, storage_class == SpvStorageClassOutput);
    }
    assign_locations(interface_.inputs, inputs_);
    assign_locations(interface_.outputs, outputs_);
}

// Gives each part of the variable a row in the interface. Locations count up from the last one that was stated.
void Reader::declare_io_variable(Id& id, bool is_output) {
    seek(id.data);
    const TypeRow type = types_[id.type].element;
    require(!types_[type].has_handles, "an input or output holds an image or a sampler");
    Pointer pointer = is_output ? add_private_variable(type, add_name(id)) : private_pointer(type, 0);
    Pointer root = pointer;
    if (is_output) {
        stored_.resize(shader_.variables.size() - first_output_variable_);
        if (count_ > 4)
            store(pointer, parts_like(4, types_[type]));
    } else {
        require_sized(types_[type]);
        pointer.space = Space::Input;
        pointer.slot = uint32_t(input_slots_.size());
        input_slots_.resize(pointer.slot + types_[type].slots);
        root = pointer;
        pointer.before_outer_index = entry_.stage == Stage::Geometry && types_[type].kind == TypeKind::Array;
        root.type = pointer.before_outer_index ? types_[type].element : type;
    }

    // Blocks are matched by their type's name, and the members of built-in blocks by their own.
    const Type& inner = innermost(types_[type]);
    std::string_view name = text_at((inner.qualifiers & qualifier::block) != 0 ? ids_[inner.id].name : id.name);
    if (name == "gl_PerVertex" || name == "gl_PerFragment")
        name = {};
    const Decorations decorations = decorations_of(id);
    uint32_t next_location = decorations.location;
    for_each_part(root, [&](const Pointer& part) {
        Decorations current = decorations;
        for (const PathStep& step : path_) {
            if (const Type& outer = types_[step.pointer.type]; outer.kind == TypeKind::Struct) {
                const Member& member = members_[outer.detail + step.index];
                current.qualifiers |= member.decorations.qualifiers;
                current.built_in = std::min(current.built_in, member.decorations.built_in);
                current.component = member.decorations.component;
                const bool starts_member =
                    part.slot == step.pointer.slot + member.first_slot && part.element.constant == 0;
                if (member.decorations.location != none && starts_member)
                    next_location = member.decorations.location;
            }
        }
        current.location = next_location == none ? none : next_location++;
        declare_io_part(part, name, current, is_output);
    });
    id.kind = IdKind::Pointer;
    id.data = uint32_t(pointers_.size());
    pointers_.push_back(pointer);
}

void Reader::declare_io_part(const Pointer& part, std::string_view name, const Decorations& current, bool is_output) {
    const Type& type = types_[part.type];
    if (type.bit_size == 64)
        unsupported("64-bit inputs and outputs are not supported");
    IoPart io{none, current.location, current.component, none, part.variable(), part.element.constant, part.type};
    Varying row{path_name(name, false)};
    if (current.built_in != none)
        place_built_in(io, current.built_in, is_output);
    else if (entry_.stage == Stage::Compute)
        invalid("a compute shader has an input or output that is no built-in");
    else if (io.location != none && io.location >= location::first_builtin - 1)
        over_limit("a location", io.location, location::first_builtin - 2);
    else if (io.location != none && (current.qualifiers & qualifier::second_source) != 0)
        ++io.location;
    else if (is_output && (row.name == "gl_FragColor" || row.name == "gl_FragData") && io.element < 32)
        io.location = io.element;
    else if (is_output && row.name == "gl_ClipVertex")
        io.location = location::clip_vertex;

    if (io.built_in == none) {
        require(io.component < 4 && io.component + type.components <= 4, "an input or output crosses a location");
        require(type.bit_size != 1, "an input or output is a boolean");
        const uint16_t qualifiers = current.qualifiers;
        if ((qualifiers & qualifier::flat) != 0 || type.base != BaseType::Float)
            row.interpolation = Interpolation::Flat;
        else if ((qualifiers & qualifier::no_perspective) != 0)
            row.interpolation = Interpolation::NoPerspective;
        else if ((qualifiers & qualifier::smooth) == 0 && !is_output && entry_.stage == Stage::Fragment &&
                 (row.name == "gl_Color" || row.name == "gl_SecondaryColor"))
            interface_.key_uses.shade_model_inputs.push_back(uint32_t(interface_.inputs.size()));
        if ((qualifiers & (qualifier::centroid | qualifier::sample)) != 0)
            row.sample_point = (qualifiers & qualifier::sample) != 0 ? SamplePoint::Sample : SamplePoint::Centroid;
        row.has_location = io.location != none;
        row.location = io.location;
        row.component = uint8_t(io.component);
        row.components = type.components;
        row.type = type.base;
        row.relaxed_precision = (qualifiers & qualifier::relaxed) != 0 || type.bit_size == 16;
        row.element = io.element;
        std::vector<Varying>& rows = is_output ? interface_.outputs : interface_.inputs;
        if (rows.size() == location::count * 4)
            over_limit("the number of inputs or outputs", rows.size() + 1, rows.size());
        io.row = uint32_t(rows.size());
        rows.push_back(std::move(row));
    }
    if (is_output) {
        // Only the same operations, unfused and in the same order, give the same result in another shader.
        if ((current.qualifiers & qualifier::invariant) != 0 && entry_.stage != Stage::Fragment)
            forced_flags_ |= nir::flag::exact;
        outputs_.push_back(io);
        return;
    }
    InputSlot& slot = input_slots_[part.slot];
    if (io.element == 0) {
        slot = {uint32_t(inputs_.size()), path_length()};
        inputs_.resize(inputs_.size() + slot.length);
    }
    inputs_[slot.first_part + io.element] = io;
}

// A built-in is either a varying at a fixed location, or a system value.
void Reader::place_built_in(IoPart& part, uint32_t built_in, bool is_output) const {
    part.location = location_of_built_in(built_in);
    part.component = 0;
    const bool is_fragment = entry_.stage == Stage::Fragment;
    // A built-in without a location has `none`, which is greater than location::depth.
    const bool is_system_value = part.location >= location::depth ||
                                 (built_in == SpvBuiltInPrimitiveId && !is_fragment) || entry_.stage == Stage::Vertex ||
                                 entry_.stage == Stage::Compute;
    if (!is_output && is_system_value) {
        part.built_in = built_in;
        return;
    }
    if (part.location == none)
        unsupported("built-in {} is not supported as an output", name_of(NameKind::BuiltIn, built_in));
    require(!is_output || (entry_.stage != Stage::Compute && is_fragment == (part.location >= location::depth)),
            "the built-in is no output of this stage");
    require(types_[part.type].components == (built_in == SpvBuiltInPosition ? 4 : 1), "a built-in has the wrong type");
    if (built_in == SpvBuiltInClipDistance || built_in == SpvBuiltInCullDistance) {
        if (part.element >= 8)
            over_limit("the number of clip or cull distances", path_length(), 8);
        part.location += part.element / 4;
        part.component = part.element % 4;
    }
}

// OpenGL's variables without a location take the free ones in order. Linking packs them later.
void Reader::assign_locations(std::vector<Varying>& rows, std::vector<IoPart>& parts) const {
    std::bitset<location::count> taken;
    for (const Varying& row : rows)
        if (row.has_location)
            taken.set(row.location);
    uint32_t next = 0;
    for (Varying& row : rows) {
        if (row.has_location)
            continue;
        while (next < location::first_builtin && taken[next])
            ++next;
        if (next == location::first_builtin)
            fail_at(place(), ErrorKind::Limit, "the inputs or outputs take more than the limit of {} locations", next);
        row.location = next++;
    }
    for (IoPart& part : parts)
        if (part.row != none)
            part.location = rows[part.row].location;
}

// Inputs cannot be indexed, so a dynamic index selects among loads of every element that it could mean.
Value Reader::load_input(const Pointer& pointer, Op interpolate, Value pixel_offset) {
    const InputSlot slot = input_slots_[pointer.slot];
    const ElementIndex& index = pointer.element;
    auto load_element = [&](uint32_t element) {
        return load_input_part(inputs_[slot.first_part + element], pointer.outer, interpolate, pixel_offset);
    };
    Value value = load_element(index.constant);
    for (uint32_t i = 1; index.dynamic && i < index.range && index.constant + i * index.scale < slot.length; ++i) {
        spend(1);
        const Value chosen = b.ieq(index.dynamic, b.u32(i));
        value = b.bcsel(chosen, load_element(index.constant + i * index.scale), value);
    }
    return value;
}

Value Reader::load_input_part(const IoPart& part, Value vertex, Op interpolate, Value pixel_offset) {
    const Type& type = types_[part.type];
    if (part.built_in != none) {
        const Value value = load_built_in(part.built_in);
        require(value.components() >= type.components && b.bit_size(value) == type.bit_size,
                "a built-in has the wrong type");
        return value.channels(0, type.components);
    }
    Value value;
    const Varying& row = interface_.inputs[part.row];
    if (entry_.stage == Stage::Vertex) {
        value = b.load_input(type.components, 32, part.location, part.component);
    } else if (entry_.stage == Stage::Geometry) {
        require(bool(vertex), "a geometry shader's input is not an array of vertices");
        value = b.load_vertex_input(type.components, 32, vertex, part.location, part.component);
    } else {
        if (interpolate == Op::nop && row.sample_point == SamplePoint::Centroid)
            interpolate = Op::load_varying_centroid;
        if (interpolate == Op::nop || row.interpolation == Interpolation::Flat)
            interpolate = Op::load_varying;
        const std::array immediates{part.location, part.component, uint32_t(row.interpolation)};
        const uint8_t flags = row.relaxed_precision ? nir::flag::relaxed : 0;
        value = interpolate == Op::load_varying_at_offset
                    ? b.intrinsic(interpolate, type.components, 32, {pixel_offset}, immediates, flags)
                    : b.intrinsic(interpolate, type.components, 32, {}, immediates, flags);
    }
    return type.bit_size == 32 ? value
                               : b.convert(type.base == BaseType::Float ? Op::f2f : Op::u2u, value, type.bit_size);
}

void Reader::store_outputs() {
    spend(outputs_.size());
    for (const IoPart& part : outputs_) {
        // In a geometry shader's loop, a store that comes later in the text can run earlier.
        if (stored_[part.variable - first_output_variable_] == 0 && entry_.stage != Stage::Geometry)
            continue;
        interface_.key_uses.mask_needs_multisampling |= part.location == location::sample_mask && opengl_;
        const Value value = to_32_bits(b.load_element(part.variable, part.element), types_[part.type].base);
        b.store_output(value, part.location, part.component);
    }
}

} // namespace tepui::spirv
