// Describes resources and uniforms in the shader's Interface, by which a driver binds them.
//
// OpenGL finds uniforms by name, so for its shaders structs and arrays are also flattened into rows with names such as
// "light[1].color".
#include <algorithm>

#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"

namespace tepui::spirv {

Resource Reader::describe_resource(const Id& id, ResourceKind kind) {
    const Decorations decorations = decorations_of(id);
    Resource resource;
    resource.name = text_at(id.name);
    resource.kind = kind;
    resource.set = decorations.set;
    resource.has_binding = decorations.binding != none;
    resource.binding = resource.has_binding ? decorations.binding : 0;
    return resource;
}

// Buffers that are declared several times on one binding share a row, so that passes see that they alias.
uint32_t Reader::add_resource(Resource resource) {
    std::vector<Resource>& rows = interface_.resources;
    spend(rows.size() / 8 + resource.array_size / 8);
    const bool can_share = resource.kind == ResourceKind::AtomicCounterBuffer ||
                           (resource.kind < ResourceKind::AtomicCounterBuffer && resource.has_binding && !opengl_);
    for (uint32_t i = 0; can_share && i < rows.size(); ++i) {
        Resource& row = rows[i];
        if (row.kind == resource.kind && row.has_binding && row.set == resource.set &&
            row.binding == resource.binding) {
            row.size = std::max(row.size, resource.size);
            row.array_size = std::max(row.array_size, resource.array_size);
            return i;
        }
    }
    rows.push_back(std::move(resource));
    return uint32_t(rows.size() - 1);
}

// For an unsized array whose binding has a count, a pointer to an array of that size.
TypeRow Reader::with_descriptor_count(const Id& id, TypeRow pointer_type) {
    Type pointer = types_[pointer_type];
    const Decorations decorations = decorations_of(id);
    const auto given = std::find_if(descriptor_counts_.begin(), descriptor_counts_.end(), [&](DescriptorCount row) {
        return row.set == decorations.set && row.binding == decorations.binding && row.count != 0;
    });
    if (types_[pointer.element].kind != TypeKind::Array || types_[pointer.element].length != 0 ||
        given == descriptor_counts_.end())
        return pointer_type;
    if (given->count > max_descriptors)
        over_limit("the size of an array of descriptors", given->count, max_descriptors);
    spend(4);
    types_.push_back(sequence_type(TypeKind::Array, types_[pointer.element].element, given->count));
    pointer.element = TypeRow(types_.size() - 1);
    types_.push_back(pointer);
    return TypeRow(types_.size() - 1);
}

uint32_t Reader::descriptor_count(const Id& id, const Type& type) {
    uint64_t count = 1;
    for (const Type* array = &type; array->kind == TypeKind::Array; array = &types_[array->element]) {
        if (array->length == 0) {
            const Resource resource = describe_resource(id, ResourceKind::Sampler);
            unsupported(
                "an unsized array of descriptors needs a count: in the layout, or with --descriptors {}.{}=COUNT",
                resource.set, resource.binding);
        }
        if ((count *= array->length) > max_descriptors)
            over_limit("the size of an array of descriptors", count, max_descriptors);
    }
    return uint32_t(count);
}

void Reader::describe_image(Resource& resource, const Type& type) {
    if (type.kind == TypeKind::Sampler) {
        resource.kind = ResourceKind::Sampler;
        return;
    }
    const uint32_t* image = &words_[type.detail];
    constexpr ImageDim dims[] = {ImageDim::D1,   ImageDim::D2,     ImageDim::D3, ImageDim::Cube,
                                 ImageDim::Rect, ImageDim::Buffer, ImageDim::D2};
    resource.dim = dims[image[3]];
    resource.shadow = image[4] == 1; // if it is unknown, the first comparison says so
    resource.arrayed = image[5] != 0;
    resource.multisampled = image[6] != 0;
    resource.texel_type = type.base;
    resource.format = image[8];
    require(type.base != BaseType::Bool && resource.format <= SpvImageFormatR64i, "the image has no valid format");
    // Such texels have only one format for each sign, so it is known even if the shader leaves it open.
    if (types_[ids_[image[2]].data].bit_size == 64) {
        require(type.base != BaseType::Float, "an image has 64-bit floats");
        resource.format = type.base == BaseType::Int ? SpvImageFormatR64i : SpvImageFormatR64ui;
    }
    if (resource.format >= SpvImageFormatR64ui)
        need(ShaderFeature::Int64Images);
    require(!resource.arrayed || resource.dim == ImageDim::D1 || resource.dim == ImageDim::D2 ||
                resource.dim == ImageDim::Cube,
            "images of this kind have no layers");
    require(!resource.multisampled || resource.dim == ImageDim::D2, "only 2D images are multisampled");
    if (image[3] == SpvDimSubpassData)
        resource.kind = ResourceKind::InputAttachment;
    else if (type.kind == TypeKind::SampledImage)
        resource.kind = ResourceKind::SampledImage;
    else
        resource.kind = image[7] == 2 ? ResourceKind::StorageImage : ResourceKind::Texture;
}

// A resource for each slot of a variable that holds images or samplers.
void Reader::add_handle_slots(const Id& id, const Pointer& root) {
    descriptor_count(id, types_[root.type]);
    require_sized(types_[root.type]);
    spend(types_[root.type].slots);
    handle_slots_.resize(root.slot + types_[root.type].slots);
    walk(root, [&](const Pointer& part) {
        const Type& type = types_[part.type];
        if (!type.is_handle())
            return type.has_handles;
        Handle& slot = handle_slots_[part.slot];
        if (part.element.constant == 0) {
            Resource resource = describe_resource(id, ResourceKind::Sampler);
            resource.name = path_name(text_at(id.name), false);
            resource.array_size = path_length();
            if (resource.array_size > max_descriptors)
                over_limit("the size of an array of descriptors", resource.array_size, max_descriptors);
            describe_image(resource, type);
            const uint32_t row = add_resource(std::move(resource));
            slot.image = type.kind != TypeKind::Sampler ? row : none;
            slot.sampler = type.kind != TypeKind::Image ? row : none;
        }
        if (path_.size() > 1 || (path_.size() == 1 && types_[root.type].kind == TypeKind::Struct)) {
            Uniform element{path_name(text_at(id.name), true), BaseType::Int};
            element.offset = part.element.constant;
            interface_.resources[std::min(slot.image, slot.sampler)].members.push_back(std::move(element));
        }
        return false;
    });
}

// A row for each scalar, vector or matrix, or innermost array of them. `initial` holds the root's parts, or nothing.
void Reader::reflect(const Pointer& root, std::string_view name, Values initial, std::vector<Uniform>& out) {
    constexpr size_t most_rows = 1 << 14; // past it, an array of structs is described by its first element
    const size_t first_row = out.size();
    walk(root, [&](const Pointer& pointer) {
        if (out.size() - first_row > most_rows && initial.empty())
            skip_other_elements();
        const Type& whole = types_[pointer.type];
        const Type& type = whole.kind == TypeKind::Array ? types_[whole.element] : whole;
        if (type.kind == TypeKind::Struct || type.kind == TypeKind::Array)
            return true;
        const Values parts = initial.first(std::min<size_t>(whole.parts, initial.size()));
        initial = initial.subspan(parts.size());
        if (!type.has_numbers)
            return false;
        const auto layout = unsigned(pointer.layout);
        Uniform row{path_name(name, true), type.base, type.components};
        row.offset = pointer.offset;
        row.bit_size = type.base == BaseType::Bool ? 32 : type.bit_size;
        if (whole.kind == TypeKind::Array) {
            row.array_size = std::max(whole.length, 1U);
            row.array_stride = whole.stride[layout];
        }
        if (type.kind == TypeKind::Matrix) {
            row.columns = uint8_t(type.length);
            row.row_major = (pointer.qualifiers & qualifier::row_major) != 0;
            row.matrix_stride = pointer.matrix_stride != 0 ? pointer.matrix_stride : type.stride[layout];
        }
        spend(parts.size());
        for (const Value part : parts)
            for (unsigned i = 0; i < part.components(); ++i)
                for (unsigned bit = 0; bit < type.bit_size; bit += 32) // the low word of a 64-bit integer first
                    row.initial.push_back(uint32_t(shader_.constant(part, i).value_or(0) >> bit));
        out.push_back(std::move(row));
        return false;
    });
}

} // namespace tepui::spirv
