// Turns the entry point's input and output variables into rows of the interface, and gives each row a location.
//
// A variable is walked part by part: each scalar, vector and matrix column takes a row, and a 64-bit vector of over
// four words takes two. The array of vertices round a variable of a geometry or tessellation stage is no part of that.
#include <bitset>

#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"

namespace tepui::spirv {
namespace {

constexpr uint32_t location_of_built_in(uint32_t built_in) {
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
    case SpvBuiltInFragStencilRefEXT: return location::stencil;
    case SpvBuiltInTessLevelOuter: return location::tess_level_outer;
    case SpvBuiltInTessLevelInner: return location::tess_level_inner;
    case SpvBuiltInPrimitiveShadingRateKHR: return location::shading_rate;
    default: return none;
    }
}

bool is_tess_level(uint32_t where) {
    return where == location::tess_level_outer || where == location::tess_level_inner;
}

bool is_built_in_output(Stage stage, uint32_t where) {
    if (where >= location::depth && where <= location::stencil)
        return stage == Stage::Fragment;
    return is_tess_level(where) ? stage == Stage::TessControl : precedes(stage, Stage::Fragment);
}

// Whether a built-in input comes from the stage before. The others are system values.
bool is_built_in_varying(Stage stage, uint32_t where) {
    if (is_tess_level(where))
        return stage == Stage::TessEvaluation;
    if (where == location::primitive_id)
        return stage == Stage::Fragment;
    return where < location::depth && stage != Stage::Vertex && stage != Stage::Compute;
}

// How many floats a built-in array packs into its locations; 0 for the other built-ins.
uint32_t longest_packed_array(uint32_t where) {
    if (where == location::clip_distance || where == location::cull_distance)
        return 8;
    return where == location::tess_level_outer ? 4 : where == location::tess_level_inner ? 2 : 0;
}

// OpenGL's outputs that have a fixed place but no SPIR-V built-in.
uint32_t location_of_name(const std::string& name, uint32_t element) {
    if ((name == "gl_FragColor" || name == "gl_FragData") && element < 32)
        return element;
    if ((name == "gl_SecondaryFragColorEXT" || name == "gl_SecondaryFragDataEXT") && element == 0)
        return 1;
    return name == "gl_ClipVertex" ? location::clip_vertex : none;
}

Interpolation interpolation_of(const Decorations& decorations, const Type& type) {
    if (decorations.per_vertex || decorations.explicit_interpolation)
        return Interpolation::PerVertex;
    if ((decorations.qualifiers & qualifier::flat) != 0 || type.base != BaseType::Float || type.bit_size == 64)
        return Interpolation::Flat;
    return (decorations.qualifiers & qualifier::no_perspective) != 0 ? Interpolation::NoPerspective
                                                                     : Interpolation::Smooth;
}

SamplePoint sample_point_of(uint32_t qualifiers) {
    if ((qualifiers & qualifier::sample) != 0)
        return SamplePoint::Sample;
    return (qualifiers & qualifier::centroid) != 0 ? SamplePoint::Centroid : SamplePoint::Center;
}

bool takes_two_locations(const Type& type) {
    return type.bit_size == 64 && type.components > 2;
}

} // namespace

void Reader::declare_io() {
    first_output_variable_ = uint32_t(shader_.variables.size());
    std::vector<std::pair<uint32_t, uint32_t>> initialized; // a control shader's outputs: word offset and pointer
    for (const uint32_t number : entry_.interface) {
        require(number < ids_.size(), "the entry point names an id past the bound");
        Id& id = ids_[number];
        const uint32_t storage_class = id.kind == IdKind::Resource ? types_[id.type].detail : none;
        if (storage_class != SpvStorageClassInput && storage_class != SpvStorageClassOutput)
            continue;
        declare_io_variable(id, storage_class == SpvStorageClassOutput);
        if (count_ > 4 && storage_class == SpvStorageClassOutput && entry_.stage == Stage::TessControl)
            initialized.emplace_back(at_, id.data);
    }
    assign_locations(interface_.inputs);
    assign_locations(interface_.outputs);
    locate_feedback();

    for (const IoPart& part : outputs_)
        if (part.fetches)
            fetch_color(part.variable, part.element, types_[part.type], interface_.outputs[part.row]);
    for (const auto& [word_offset, pointer] : initialized) {
        seek(word_offset);
        store(pointers_[pointer], parts_like(4, types_[pointers_[pointer].type]));
    }
    // Every invocation has stored the initialisers, and none may do so after another has stored a result.
    if (!initialized.empty())
        b.control_barrier(nir::memory_bit(nir::Memory::Output), nir::Scope::Workgroup);
}

// The variable's own decorations, and those that a block states on its members although they hold for the whole.
Decorations Reader::io_decorations_of(const Id& id, const Type& inner) {
    Decorations decorations = decorations_of(id);
    // Producers differ in which built-ins they mark as the patch's.
    if (decorations.built_in != none)
        decorations.per_patch = is_tess_level(location_of_built_in(decorations.built_in));
    if (inner.kind == TypeKind::Struct && inner.length != 0) {
        decorations.per_patch |= members_[inner.detail].decorations.per_patch;
        decorations.per_vertex |= members_[inner.detail].decorations.per_vertex;
    }
    return decorations;
}

bool Reader::has_vertex_array(const Type& type, const Decorations& decorations, bool is_output) const {
    if (type.kind != TypeKind::Array || decorations.per_patch)
        return false;
    if (entry_.stage == Stage::Fragment)
        return decorations.per_vertex && !is_output;
    return entry_.stage == Stage::TessControl ||
           (!is_output && (entry_.stage == Stage::TessEvaluation || entry_.stage == Stage::Geometry));
}

// Gives each part of the variable a row in the interface. Locations count up from the last one that was stated.
void Reader::declare_io_variable(Id& id, bool is_output) {
    seek(id.data);
    const TypeRow type = types_[id.type].element;
    require(!types_[type].has_handles, "an input or output holds an image or a sampler");
    const Type& inner = innermost(types_[type]);
    const Decorations decorations = io_decorations_of(id, inner);
    require(!decorations.per_patch || entry_.stage == (is_output ? Stage::TessControl : Stage::TessEvaluation),
            "only a control shader's outputs and an evaluation shader's inputs can belong to the patch");

    // Other invocations see a control shader's outputs, so they cannot be held in a private variable.
    const bool is_private = is_output && entry_.stage != Stage::TessControl;
    Pointer pointer = is_private ? add_private_variable(type, add_name(id)) : private_pointer(type, 0);
    Pointer root = pointer;
    if (is_private) {
        stored_.resize(shader_.variables.size() - first_output_variable_);
        if (count_ > 4)
            store(pointer, parts_like(4, types_[type]));
    } else {
        require_sized(types_[type]);
        pointer.space = Space::Input;
        pointer.slot = uint32_t(input_slots_.size());
        input_slots_.resize(pointer.slot + types_[type].slots);
        root = pointer;
        pointer.before_outer_index = has_vertex_array(types_[type], decorations, is_output);
        root.type = pointer.before_outer_index ? types_[type].element : type;
    }

    // Blocks are matched by their type's name, and the members of built-in blocks by their own.
    std::string_view name = text_at((inner.qualifiers & qualifier::block) != 0 ? ids_[inner.id].name : id.name);
    if (name == "gl_PerVertex" || name == "gl_PerFragment")
        name = {};
    uint32_t next_location = decorations.location, next_offset = decorations.offset;
    for_each_part(root, [&](const Pointer& part) {
        const Decorations current = part_decorations(part, decorations, next_location);
        const size_t first_row = interface_.outputs.size();
        declare_io_part(part, name, current, is_output);
        if (is_private && entry_.stage != Stage::Fragment)
            note_feedback(part, name, decorations, next_offset, uint32_t(first_row));
    });
    id.kind = IdKind::Pointer;
    id.data = uint32_t(pointers_.size());
    pointers_.push_back(pointer);
}

// What holds for the part that walk() is visiting: the variable's decorations, and those of the members round it.
Decorations Reader::part_decorations(const Pointer& part, Decorations current, uint32_t& next_location) const {
    for (const PathStep& step : path_) {
        const Type& outer = types_[step.pointer.type];
        if (outer.kind != TypeKind::Struct)
            continue;
        const Member& member = members_[outer.detail + step.index];
        current.qualifiers |= member.decorations.qualifiers;
        current.explicit_interpolation |= member.decorations.explicit_interpolation;
        current.built_in = std::min(current.built_in, member.decorations.built_in);
        current.component = member.decorations.component;
        current.stream = std::max(current.stream, member.decorations.stream);
        const bool starts_member = part.slot == step.pointer.slot + member.first_slot && part.element.constant == 0;
        if (member.decorations.location != none && starts_member)
            next_location = member.decorations.location;
    }
    current.location = next_location;
    if (next_location != none)
        next_location += takes_two_locations(types_[part.type]) && !has_wide_attributes() ? 2 : 1;
    return current;
}

// OpenGL counts one location for an attribute of three or four 64-bit numbers, and Vulkan counts two.
bool Reader::has_wide_attributes() const {
    return opengl_ && entry_.stage == Stage::Vertex && word(3) == SpvStorageClassInput;
}

void Reader::declare_io_part(const Pointer& part, std::string_view name, const Decorations& current, bool is_output) {
    IoPart io{.variable = part.variable(),
              .element = part.element.constant,
              .type = part.type,
              .sample_point = sample_point_of(current.qualifiers),
              .fetches = current.fetches && is_output && entry_.stage == Stage::Fragment};
    if (current.built_in != none && !is_output &&
        !is_built_in_varying(entry_.stage, location_of_built_in(current.built_in))) {
        io.built_in = current.built_in;
    } else {
        io.row = uint32_t((is_output ? interface_.outputs : interface_.inputs).size());
        add_io_rows(describe_io(io, path_name(name, false), current, is_output), types_[part.type], is_output);
    }
    if (io.sample_point == SamplePoint::Sample && entry_.stage == Stage::Fragment && !is_output)
        shade_samples();
    // Only the same operations, unfused and in the same order, give the same result in another shader.
    if (is_output && (current.qualifiers & qualifier::invariant) != 0 && entry_.stage != Stage::Fragment)
        forced_flags_ |= nir::flag::exact;

    if (part.space == Space::Private)
        return outputs_.push_back(io);
    InputSlot& slot = input_slots_[part.slot];
    if (io.element == 0) {
        slot = {uint32_t(inputs_.size()), path_length(), is_output};
        inputs_.resize(inputs_.size() + slot.length);
    }
    inputs_[slot.first_part + io.element] = io;
}

// The part's first row. Its location is `none` if the shader leaves that open.
Varying Reader::describe_io(const IoPart& part, std::string name, const Decorations& current, bool is_output) {
    const Type& type = types_[part.type];
    require(type.bit_size != 1, "an input or output is a boolean");
    require(current.component < 4, "an input or output crosses a location");
    if (current.stream >= max_streams)
        over_limit("a stream's number", current.stream, max_streams - 1);
    Varying row{.name = std::move(name),
                .location = current.location,
                .component = uint8_t(current.component),
                .type = type.base,
                .interpolation = interpolation_of(current, type),
                .sample_point = part.sample_point,
                .relaxed_precision = (current.qualifiers & qualifier::relaxed) != 0 || type.bit_size == 16,
                .element = part.element,
                .bit_size = std::max<uint8_t>(type.bit_size, 32),
                .per_patch = current.per_patch,
                .stream = uint8_t(is_output && entry_.stage == Stage::Geometry ? current.stream : 0)};
    if (current.built_in != none)
        place_built_in(row, type, current.built_in, is_output);
    else if (entry_.stage == Stage::Compute)
        invalid("a compute shader has an input or output that is no built-in");
    else if (row.location != none)
        row.location = stated_location(current, is_output);
    else if (is_output)
        row.location = location_of_name(row.name, part.element);
    row.has_location = row.location != none;

    if (entry_.stage != Stage::Fragment)
        return row;
    interface_.fragment.dual_source |=
        is_output && ((current.qualifiers & qualifier::second_source) != 0 || row.name.starts_with("gl_SecondaryFrag"));
    if (!is_output && row.interpolation == Interpolation::Smooth && (current.qualifiers & qualifier::smooth) == 0 &&
        (row.name == "gl_Color" || row.name == "gl_SecondaryColor"))
        interface_.key_uses.shade_model_inputs.push_back(uint32_t(interface_.inputs.size()));
    return row;
}

// The patch's locations are counted apart from those of its vertices.
uint32_t Reader::stated_location(const Decorations& current, bool is_output) const {
    const bool is_between_tessellation = entry_.stage == (is_output ? Stage::TessControl : Stage::TessEvaluation);
    const uint32_t first = current.per_patch ? location::first_patch : 0;
    // The last location is kept back for a second source, or for the upper half of a 64-bit vector.
    const uint32_t end =
        (is_between_tessellation && !current.per_patch ? location::first_patch : location::first_builtin) - 1;
    if (current.location >= end - first)
        over_limit("a location", current.location, end - first - 1);
    const bool is_second_source =
        entry_.stage == Stage::Fragment && (current.qualifiers & qualifier::second_source) != 0;
    return first + current.location + (is_second_source ? 1 : 0);
}

void Reader::add_io_rows(Varying row, const Type& type, bool is_output) {
    std::vector<Varying>& rows = is_output ? interface_.outputs : interface_.inputs;
    if (rows.size() >= location::count * 4)
        over_limit("the number of inputs or outputs", rows.size() + 1, rows.size());
    if (type.bit_size == 16)
        need(ShaderFeature::InputOutput16);
    const unsigned words = type.components * row.bit_size / 32;
    row.components = uint8_t(std::min(words, 4U));
    require(row.component + row.components <= 4, "an input or output crosses a location");
    if (words <= 4)
        return rows.push_back(std::move(row));
    rows.push_back(row);
    row.components = uint8_t(words - 4);
    row.upper_half = true;
    // Linking finds the place of an attribute's upper half, from the row before it.
    row.location = row.has_location && !has_wide_attributes() ? row.location + 1 : none;
    if (row.has_location && row.location == location::first_builtin)
        over_limit("a location", row.location, location::first_builtin - 1);
    rows.push_back(std::move(row));
}

void Reader::place_built_in(Varying& row, const Type& type, uint32_t built_in, bool is_output) {
    const uint32_t where = location_of_built_in(built_in);
    if (where == none)
        unsupported("built-in {} is not supported as an output", name_of(NameKind::BuiltIn, built_in));
    require(!is_output || is_built_in_output(entry_.stage, where), "the built-in is no output of this stage");
    require(type.components == (built_in == SpvBuiltInPosition ? 4 : 1) && type.bit_size != 64,
            "a built-in has the wrong type");
    const uint32_t longest = longest_packed_array(where), element = longest != 0 ? row.element : 0;
    if (longest != 0 && element >= longest)
        over_limit(is_tess_level(where) ? "the number of tessellation levels" : "the number of clip or cull distances",
                   path_length(), longest);
    if (is_output && where == location::viewport_index)
        need(ShaderFeature::MultiViewport);
    if (is_output && (where == location::layer || where == location::viewport_index) && entry_.stage != Stage::Geometry)
        need(ShaderFeature::VertexLayer);
    row.location = where + element / 4;
    row.component = uint8_t(element % 4);
    row.per_patch = is_tess_level(where);
}

// OpenGL's variables without a location take the free ones in order. Linking packs them later.
void Reader::assign_locations(std::vector<Varying>& rows) const {
    std::bitset<location::count> taken;
    for (const Varying& row : rows)
        if (row.location != none)
            taken.set(row.location);
    uint32_t next = 0;
    for (Varying& row : rows) {
        if (row.location != none)
            continue;
        while (next < location::first_builtin && taken[next])
            ++next;
        if (next == location::first_builtin)
            fail_at(place(), ErrorKind::Limit, "the inputs or outputs take more than the limit of {} locations", next);
        row.location = next++;
    }
}

} // namespace tepui::spirv
