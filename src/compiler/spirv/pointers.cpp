// Access chains. A Pointer is a place that is worked out while reading, and nir never sees one.
//
// A step into a private variable or an input changes the slot or the element, and a step into memory adds to a byte
// offset. Constant steps stay plain integers, and only dynamic ones build instructions. A constant index past the end
// of a slot is clamped, so that it cannot leave the variable.
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {
namespace {

bool has_offsets(Space space) {
    return space >= Space::Shared && space <= Space::Global;
}

bool has_slots(Space space) {
    return space <= Space::Input || space == Space::Uniform;
}

} // namespace

// The reference lasts until the next pointer is defined or looked up.
const Pointer& Reader::pointer_at(uint32_t operand) {
    Id& id = id_at(operand);
    if (id.kind == IdKind::Pointer)
        return pointers_[id.data];
    if (id.kind == IdKind::Resource) {
        bind_variable(id);
        return pointers_[id.data];
    }
    if (id.kind != IdKind::Value || types_[id.type].kind != TypeKind::Pointer)
        wrong_id(operand, "a pointer");
    return pointers_.emplace_back(value_as_pointer(id.value, types_[id.type]));
}

void Reader::add_offset(Pointer& pointer, uint32_t stride, uint32_t index, Value dynamic) {
    if (!dynamic && (pointer.space != Space::Global || pointer.offset + uint64_t(index) * stride <= max_type_bytes)) {
        pointer.offset += index * stride;
        return;
    }
    const unsigned bits = pointer.space == Space::Global ? 64 : 32;
    dynamic = dynamic ? dynamic : b.u32(index);
    dynamic = b.bit_size(dynamic) == bits ? dynamic : b.i2i(dynamic, bits);
    const Value bytes = std::has_single_bit(stride) ? b.ishl(dynamic, b.u32(std::countr_zero(stride)))
                                                    : b.imul(dynamic, b.constant(stride, bits));
    pointer.dynamic_offset = pointer.dynamic_offset ? b.iadd(pointer.dynamic_offset, bytes) : bytes;
}

// Moves to a member, element, column or component. If `dynamic` is present, `index` is 0.
void Reader::step_into(Pointer& pointer, uint32_t index, Value dynamic) {
    const Type& type = types_[pointer.type];
    if (type.kind == TypeKind::Struct) {
        require(!dynamic && index < type.length, "the struct has no such member");
        return step_into_member(pointer, type, index);
    }
    if (type.kind == TypeKind::Number)
        return step_into_component(pointer, type, index, dynamic);
    require(type.is_composite(), "there are more indices than levels in the type");
    pointer.type = type.element;
    if (pointer.before_outer_index && pointer.space == Space::Input) {
        pointer.before_outer_index = false;
        const uint32_t last_vertex =
            (entry_.stage == Stage::Geometry ? vertex_count(interface_.geometry.input) : type.length) - 1;
        pointer.outer = dynamic ? b.u2u(dynamic, 32) : b.u32(std::min(index, last_vertex));
        return;
    }
    if (has_slots(pointer.space) || pointer.before_outer_index) {
        ElementIndex& element = pointer.element;
        element.constant = element.constant * type.length + std::min(index, type.length - 1);
        element.scale *= type.length;
        if (dynamic && (pointer.space != Space::Uniform || type.has_handles)) {
            const Value inner = to_32_bits(dynamic, BaseType::Uint);
            element.range = element.dynamic ? element.range * element.scale : type.length;
            element.dynamic = element.dynamic ? b.iadd(b.imul(element.dynamic, b.u32(element.scale)), inner) : inner;
            element.scale = 1;
        }
    }
    if (pointer.before_outer_index) {
        pointer.before_outer_index = types_[type.element].kind == TypeKind::Array;
    } else if (has_offsets(pointer.space)) {
        uint32_t stride = type.stride[unsigned(pointer.layout)];
        if (type.kind == TypeKind::Matrix && pointer.matrix_stride != 0)
            stride = pointer.matrix_stride;
        if (type.kind == TypeKind::Matrix && (pointer.qualifiers & qualifier::row_major) != 0) {
            pointer.component_stride = stride;
            stride = type.bit_size / 8;
        }
        add_offset(pointer, stride, index, dynamic);
    }
}

void Reader::step_into_member(Pointer& pointer, const Type& type, uint32_t index) {
    const Member& member = members_[type.detail + index];
    pointer.type = member.type;
    if (has_slots(pointer.space))
        pointer.slot += member.first_slot;
    if (!has_offsets(pointer.space))
        return;
    pointer.offset += member.offset[unsigned(pointer.layout)];
    pointer.qualifiers = (pointer.qualifiers & ~qualifier::row_major) | member.decorations.qualifiers;
    if (pointer.layout == Layout::Explicit)
        pointer.matrix_stride = member.decorations.stride;
    else if (pointer.layout <= Layout::Std430RowMajor)
        pointer.layout = member_layout(pointer.layout, pointer.qualifiers);
    else
        pointer.qualifiers &= ~qualifier::row_major;
}

void Reader::step_into_component(Pointer& pointer, const Type& type, uint32_t index, Value dynamic) {
    require(type.components > 1, "there are more indices than levels in the type");
    pointer.type = type.element;
    index = std::min(index, type.components - 1U);
    // A back end can keep a uniform in registers only if its offset is constant.
    const bool picks_from_vector = !has_offsets(pointer.space) || (pointer.space == Space::Uniform && dynamic);
    if (picks_from_vector) {
        pointer.vector_size = type.components;
        pointer.component = dynamic ? b.u2u(dynamic, 32) : b.u32(index);
    } else {
        add_offset(pointer, pointer.component_stride != 0 ? pointer.component_stride : type.stride[0], index, dynamic);
    }
}

void Reader::read_access_chain(bool has_element) {
    Pointer pointer = pointer_at(3);
    b.alu_flags = 0;
    spend(count_ / 4);
    for (uint32_t operand = 4; operand < count_; ++operand) {
        const Value index = number(operand);
        require(index.components() == 1 && b.bit_size(index) != 1, "an index is not an integer");
        if ((id_at(operand).flags & nir::flag::non_uniform) != 0)
            pointer.qualifiers |= qualifier::non_uniform;
        const std::optional<uint64_t> constant = shader_.constant(index);
        if (has_element && operand == 4) {
            if (constant != 0)
                step_sideways(pointer, types_[id_at(3).type], index);
        } else if (constant && *constant <= INT32_MAX) {
            step_into(pointer, uint32_t(*constant));
        } else {
            step_into(pointer, 0, index);
        }
    }
    set_pointer(2, type_row(1), pointer);
}

Value Reader::index_value(const ElementIndex& index) {
    if (!index.dynamic)
        return b.u32(index.constant);
    const Value scaled = index.scale == 1 ? index.dynamic : b.imul(index.dynamic, b.u32(index.scale));
    return index.constant == 0 ? scaled : b.iadd(scaled, b.u32(index.constant));
}

Value Reader::offset_value(const Pointer& pointer, uint32_t extra) {
    const uint32_t constant = pointer.offset + extra;
    if (!pointer.dynamic_offset)
        return b.u32(constant);
    if (constant == 0)
        return pointer.dynamic_offset;
    return b.iadd(pointer.dynamic_offset, b.constant(constant, b.bit_size(pointer.dynamic_offset)));
}

// The GLSL name of what walk() is visiting.
std::string Reader::path_name(std::string_view root, bool with_indices) {
    std::string name(root);
    for (const PathStep& step : path_) {
        const Type& type = types_[step.pointer.type];
        if (type.kind == TypeKind::Struct) {
            const std::string_view member = text_at(members_[type.detail + step.index].decorations.name);
            name += name.empty() ? "" : ".";
            name += member.empty() ? std::to_string(step.index) : std::string(member);
        } else if (with_indices) {
            name += "[" + std::to_string(step.index) + "]";
        }
    }
    spend(name.size() / 16);
    return name;
}

void Reader::skip_other_elements() {
    if (!path_.empty())
        if (const Type& type = types_[path_.back().pointer.type]; type.kind != TypeKind::Struct)
            path_.back().index = type.length - 1;
}

// The length of the slot that walk() is visiting.
uint32_t Reader::path_length() const {
    uint64_t length = 1;
    for (const PathStep& step : path_)
        if (const Type& type = types_[step.pointer.type]; type.kind != TypeKind::Struct)
            length = std::min<uint64_t>(length * type.length, max_type_bytes);
    return uint32_t(length);
}

} // namespace tepui::spirv
