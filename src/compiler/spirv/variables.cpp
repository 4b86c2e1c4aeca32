// Gives each variable its storage. Uniforms, buffers and shared variables get theirs at their first use, so that
// unused ones cost neither space nor a binding.
#include "compiler/spirv/names.h"
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"
#include "util/bits.h"

namespace tepui::spirv {
namespace {

bool is_zero(const nir::Code& code, Value value) {
    for (unsigned i = 0; i < value.components(); ++i)
        if (code.constant(value, i) != 0)
            return false;
    return true;
}

} // namespace

void Reader::read_variable() {
    const TypeRow pointer_type = type_row(1);
    require(types_[pointer_type].is_logical_pointer() && types_[pointer_type].detail == word(3),
            "a variable's type is not a pointer to its storage class");
    const TypeRow type = types_[pointer_type].element;
    const bool is_private = word(3) == SpvStorageClassFunction || word(3) == SpvStorageClassPrivate;
    require(is_private || constructs_.empty(), "a variable in a function must have the Function storage class");
    if (!is_private) {
        Id& id = define(2, IdKind::Resource);
        id.type = with_descriptor_count(id, pointer_type);
        id.data = at_;
        if (count_ > 4 && word(3) == SpvStorageClassWorkgroup) {
            const Values parts = parts_like(4, types_[type]);
            require(std::all_of(parts.begin(), parts.end(), [&](Value part) { return is_zero(shader_, part); }),
                    "a shared variable's initialiser is not null");
            zeroed_shared_variables_.push_back(word(2));
        }
        if (count_ > 4 && word(3) == SpvStorageClassUniformConstant)
            initialized_uniforms_.push_back(word(2));
        return;
    }
    if (const Pointer* table = shared_table(2)) {
        require(table->type == type, "a variable is given a value of another type");
        return set_pointer(2, pointer_type, Pointer(*table));
    }
    const Pointer pointer = add_private_variable(type, add_name(id_at(2)));
    if (count_ > 4)
        store(pointer, parts_like(4, types_[type]));
    if (word(3) == SpvStorageClassPrivate)
        fetch_if_marked(id_at(2), pointer);
    set_pointer(2, pointer_type, pointer);
}

Pointer Reader::private_pointer(TypeRow type, uint32_t variable) const {
    Pointer pointer;
    pointer.type = type;
    pointer.slot = variable;
    return pointer;
}

Pointer Reader::add_private_variable(TypeRow type, uint32_t name) {
    Pointer pointer = private_pointer(type, uint32_t(shader_.variables.size()));
    if (types_[type].kind == TypeKind::Number) {
        b.add_variable({name, types_[type].components, types_[type].bit_size, 1});
        return pointer;
    }
    require_sized(types_[type]);
    spend(types_[type].parts / 4);
    if (types_[type].has_handles) {
        if (types_[type].has_numbers)
            unsupported("a private struct that holds images or samplers is not supported");
        pointer.space = Space::Handles;
        pointer.slot = uint32_t(handle_slots_.size());
        handle_slots_.resize(handle_slots_.size() + types_[type].slots);
        return pointer;
    }
    walk(pointer, [&](const Pointer& part) {
        const Type& inner = types_[part.type];
        if (!inner.is_composite())
            b.add_variable({name, inner.components, inner.bit_size, path_length()});
        skip_other_elements();
        return true;
    });
    return pointer;
}

void Reader::bind_variable(Id& id) {
    const uint32_t resume = at_;
    seek(id.data);
    const TypeRow type = types_[id.type].element;
    const uint32_t storage_class = word(3);
    require(types_[type].kind != TypeKind::Void && types_[type].kind != TypeKind::Function, "a variable has no size");
    Pointer pointer;
    switch (storage_class) {
    case SpvStorageClassWorkgroup: pointer = add_shared_variable(type); break;
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer: pointer = add_buffer(id, type, storage_class); break;
    case SpvStorageClassAtomicCounter: pointer = add_atomic_counter(id, type); break;
    case SpvStorageClassUniformConstant:
    case SpvStorageClassPushConstant: pointer = add_default_block_variable(id, type, storage_class); break;
    case SpvStorageClassInput:
    case SpvStorageClassOutput: wrong_id(2, "in the entry point's interface");
    default: unsupported("storage class {} is not supported", name_of(NameKind::StorageClass, storage_class));
    }
    pointer.qualifiers |= decorations_of(id).qualifiers & ~qualifier::row_major;
    id.kind = IdKind::Pointer;
    id.data = uint32_t(pointers_.size());
    pointers_.push_back(pointer);
    seek(resume);
}

Pointer Reader::add_buffer(const Id& id, TypeRow type, uint32_t storage_class) {
    const Type& block = innermost(types_[type]);
    require(block.kind == TypeKind::Struct && !block.has_handles, "a buffer's type is not a block");
    const bool is_storage =
        storage_class == SpvStorageClassStorageBuffer || (block.qualifiers & qualifier::buffer_block) != 0;
    Pointer pointer{is_storage ? Space::StorageBuffer : Space::UniformBuffer};
    for (const Member& member : std::span(members_).subspan(block.detail, block.length))
        if (member.decorations.offset == none)
            pointer.layout = is_storage ? Layout::Std430 : Layout::Std140;
    spend(block.length / 8);

    Resource resource = describe_resource(id, is_storage ? ResourceKind::StorageBuffer : ResourceKind::UniformBuffer);
    if (block.id != 0 && ids_[block.id].name != 0)
        resource.name = text_at(ids_[block.id].name);
    resource.array_size = descriptor_count(id, types_[type]);
    resource.size = checked_size(block.size[unsigned(pointer.layout)]);
    if (opengl_) {
        pointer.type = TypeRow(ids_[block.id].data);
        reflect(pointer, text_at(id.name).empty() ? "" : resource.name, {}, resource.members);
    }
    pointer.type = type;
    pointer.before_outer_index = types_[type].kind == TypeKind::Array;
    pointer.slot = add_resource(std::move(resource));
    return pointer;
}

Pointer Reader::add_atomic_counter(const Id& id, TypeRow type) {
    const Decorations decorations = decorations_of(id);
    Pointer pointer{Space::StorageBuffer, Layout::Packed};
    pointer.type = type;
    pointer.qualifiers = qualifier::coherent;
    pointer.offset = decorations.offset == none ? 0 : checked_size(decorations.offset);
    Resource resource = describe_resource(id, ResourceKind::AtomicCounterBuffer);
    resource.has_binding = true;
    resource.size = checked_size(pointer.offset + types_[type].size[unsigned(Layout::Packed)]);
    pointer.slot = add_resource(std::move(resource));
    return pointer;
}

// Push constants, loose uniforms, images and samplers. An OpenGL struct can mix the last three.
Pointer Reader::add_default_block_variable(const Id& id, TypeRow type, uint32_t storage_class) {
    const Type& described = types_[type];
    const bool is_loose = storage_class == SpvStorageClassUniformConstant;
    Pointer pointer{Space::Uniform, is_loose ? loose_layout_ : Layout::Explicit};
    pointer.type = type;
    if (described.has_numbers) {
        const auto layout = unsigned(pointer.layout);
        pointer.offset = is_loose ? align_up(interface_.uniform_bytes, described.alignment[layout]) : 0;
        interface_.uniform_bytes =
            std::max(interface_.uniform_bytes, align_up(checked_size(pointer.offset + described.size[layout]), 4));
        reflect(pointer, is_loose ? text_at(id.name) : "", count_ > 4 ? parts_like(4, described) : Values(),
                interface_.uniforms);
    }
    if (described.has_handles) {
        pointer.slot = uint32_t(handle_slots_.size());
        add_handle_slots(id, pointer);
    }
    return pointer;
}

} // namespace tepui::spirv
