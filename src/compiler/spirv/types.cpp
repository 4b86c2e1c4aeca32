// Types. Everything that later needs a walk over a type (sizes, offsets, counts of parts) is computed here, once,
// from the types that it is made of.
#include "compiler/spirv/reader.h"
#include "util/bits.h"

namespace tepui::spirv {
namespace {

constexpr auto explicit_layout = unsigned(Layout::Explicit);

uint64_t mix_shape(uint64_t shape, uint64_t more) {
    shape = (std::rotl(shape, 23) ^ more) * 0x9e3779b97f4a7c15;
    return shape ^ shape >> 31;
}

uint32_t saturate_parts(uint64_t count) {
    return uint32_t(std::min<uint64_t>(count, max_value_parts + 1));
}

// What arrays and structs are aligned to at the least.
uint8_t composite_alignment(unsigned layout) {
    return layout <= unsigned(Layout::Std140RowMajor) || layout == unsigned(Layout::Slots) ? 16 : 1;
}

} // namespace

bool Reader::read_type() {
    Type type;
    switch (opcode()) {
    case SpvOpTypeVoid: break;
    case SpvOpTypeFunction: type.kind = TypeKind::Function; break;
    case SpvOpTypeBool: type = number_type(BaseType::Bool, 1, 1); break;
    case SpvOpTypeInt:
        require(word(2) >= 8 && word(2) <= 64 && std::has_single_bit(word(2)), "an integer has 8, 16, 32 or 64 bits");
        type = number_type(word(3) != 0 ? BaseType::Int : BaseType::Uint, word(2), 1);
        break;
    case SpvOpTypeFloat:
        require((word(2) == 16 || word(2) == 32 || word(2) == 64) && count_ == 3, "a float has 16, 32 or 64 bits");
        type = number_type(BaseType::Float, word(2), 1);
        break;
    case SpvOpTypeVector: {
        const Type& scalar = types_[type_row(2)];
        require(scalar.kind == TypeKind::Number && scalar.components == 1 && word(3) >= 2 && word(3) <= 4,
                "a vector has 2 to 4 scalars");
        type = number_type(scalar.base, scalar.bit_size, word(3));
        type.element = type_row(2);
        break;
    }
    case SpvOpTypeMatrix: {
        const Type& column = types_[type_row(2)];
        require(column.kind == TypeKind::Number && column.components > 1 && column.base == BaseType::Float &&
                    word(3) >= 2 && word(3) <= 4,
                "a matrix has 2 to 4 float vectors");
        type = sequence_type(TypeKind::Matrix, type_row(2), word(3));
        break;
    }
    case SpvOpTypeArray: {
        const uint64_t length = constant_at(3);
        require(length != 0, "an array's length is 0");
        if (length > max_type_bytes)
            over_limit("an array's length", length, max_type_bytes);
        type = sequence_type(TypeKind::Array, type_row(2), uint32_t(length));
        break;
    }
    case SpvOpTypeRuntimeArray: type = sequence_type(TypeKind::Array, type_row(2), 0); break;
    case SpvOpTypeStruct: type = struct_type(); break;
    case SpvOpTypeForwardPointer: type = pointer_type(word(2)); break;
    case SpvOpTypePointer:
        type = pointer_type(word(2));
        type.element = type_row(3);
        type.stride[explicit_layout] = decorations_of(id_at(1)).stride;
        has_shared_blocks_ |=
            word(2) == SpvStorageClassWorkgroup && (types_[type.element].qualifiers & qualifier::block) != 0;
        if (Id& id = id_at(1); id.kind == IdKind::Type) {
            Type& declared = types_[id.data];
            require(declared.kind == TypeKind::Pointer && declared.element == 0 && declared.detail == type.detail,
                    "a type is defined twice");
            declared = type;
            return true;
        }
        break;
    case SpvOpTypeImage:
        require(types_[type_row(2)].kind == TypeKind::Number && word(3) <= SpvDimSubpassData && count_ >= 9,
                "the image type is malformed");
        type = handle_type(TypeKind::Image);
        type.base = types_[type_row(2)].base;
        type.detail = at_;
        break;
    case SpvOpTypeSampler: type = handle_type(TypeKind::Sampler); break;
    case SpvOpTypeSampledImage:
        require(types_[type_row(2)].kind == TypeKind::Image, "a sampled image needs an image type");
        type = handle_type(TypeKind::SampledImage);
        type.base = types_[type_row(2)].base;
        type.detail = types_[type_row(2)].detail;
        break;
    default: return false;
    }
    if (type.depth > max_type_depth)
        over_limit("the nesting of a type", type.depth, max_type_depth);
    spend(2);
    type.id = word(1);
    define(1, IdKind::Type).data = uint32_t(types_.size());
    types_.push_back(type);
    return true;
}

Type Reader::number_type(BaseType base, uint32_t bit_size, uint32_t components) const {
    Type type{TypeKind::Number, base, uint8_t(components), uint8_t(bit_size)};
    type.has_numbers = true;
    type.length = components;
    type.parts = type.slots = 1;
    type.shape = bit_size << 8 | components;
    const uint32_t bytes = bit_size == 1 ? 4 : bit_size / 8;
    type.size.fill(bytes * components);
    type.stride.fill(bytes);
    type.alignment.fill(uint8_t(bytes * std::bit_ceil(components)));
    type.alignment[unsigned(Layout::Slots)] = 16;
    type.size[unsigned(Layout::Slots)] = align_up(bytes * components, 16);
    type.alignment[unsigned(Layout::Packed)] = uint8_t(bytes);
    return type;
}

Type Reader::sequence_type(TypeKind kind, TypeRow element_row, uint32_t length) {
    const Type& element = types_[element_row];
    require(element.kind != TypeKind::Void && element.kind != TypeKind::Function, "an array's elements have no size");
    Type type{kind, element.base, element.components, element.bit_size, uint8_t(element.depth + 1)};
    type.has_handles = element.has_handles;
    type.has_numbers = element.has_numbers;
    type.element = element_row;
    type.length = length;
    type.parts = saturate_parts(length == 0 ? ~0U : uint64_t(element.parts) * length);
    type.slots = element.slots;
    type.shape = mix_shape(mix_shape(1, element.shape), length);
    for (unsigned layout = 0; layout < layout_count; ++layout) {
        type.alignment[layout] = std::max(element.alignment[layout], composite_alignment(layout));
        type.stride[layout] = align_up(element.size[layout], type.alignment[layout]);
        if (const uint32_t stride = layout == explicit_layout ? decorations_of(id_at(1)).stride : 0; stride != 0)
            type.stride[layout] = stride;
        // The other layouts stop just past the limit, and are checked if they are used.
        const uint64_t bytes = uint64_t(type.stride[layout]) * length;
        type.size[layout] =
            layout == explicit_layout ? checked_size(bytes) : uint32_t(std::min<uint64_t>(bytes, max_type_bytes + 16));
    }
    if (kind == TypeKind::Matrix) {
        for (const auto layout : {unsigned(Layout::Std140RowMajor), unsigned(Layout::Std430RowMajor)}) {
            const auto row = uint8_t(std::bit_ceil(length) * element.bit_size / 8);
            type.stride[layout] = type.alignment[layout] = std::max(row, composite_alignment(layout));
            type.size[layout] = type.stride[layout] * element.components;
        }
    }
    return type;
}

Type Reader::struct_type() {
    Type type{TypeKind::Struct};
    type.length = count_ - std::min(count_, 2U);
    type.detail = uint32_t(members_.size());
    type.qualifiers = decorations_of(id_at(1)).qualifiers;
    type.shape = 2;
    spend(type.length);
    for (uint32_t operand = 2; operand < count_; ++operand) {
        const Type& member = types_[type_row(operand)];
        require(member.kind != TypeKind::Void && member.kind != TypeKind::Function, "a member has no size");
        members_.push_back({type_row(operand), type.parts, type.slots});
        type.parts = saturate_parts(type.parts + member.parts);
        type.slots = saturate_parts(type.slots + member.slots);
        type.depth = std::max(type.depth, uint8_t(member.depth + 1));
        type.has_handles |= member.has_handles;
        type.has_numbers |= member.has_numbers;
        type.shape = mix_shape(type.shape, member.shape);
    }
    for (uint32_t row = id_at(1).first_decoration; row != 0; row = decorations_[row].next)
        if (decorations_[row].member < type.length)
            decode(decorations_[row], members_[type.detail + decorations_[row].member].decorations);
    for (unsigned layout = 0; layout < layout_count; ++layout)
        lay_out_struct(type, Layout(layout));
    return type;
}

void Reader::lay_out_struct(Type& type, Layout layout) {
    const auto column = unsigned(layout);
    uint32_t end = 0;
    uint8_t alignment = composite_alignment(column);
    for (Member& member : std::span(members_).subspan(type.detail)) {
        const Type& inner = types_[member.type];
        const auto inner_column = unsigned(member_layout(layout, member.decorations.qualifiers));
        alignment = std::max(alignment, inner.alignment[inner_column]);
        member.offset[column] = align_up(end, inner.alignment[inner_column]);
        if ((layout == Layout::Explicit || layout <= Layout::Std140RowMajor) && member.decorations.offset != none)
            member.offset[column] = checked_size(member.decorations.offset);
        if (layout == Layout::Explicit)
            end = std::max(end, checked_size(uint64_t(member.offset[column]) + explicit_size(member)));
        else
            end = std::min(member.offset[column] + inner.size[inner_column], max_type_bytes + 16);
    }
    type.alignment[column] = alignment;
    type.size[column] = layout == Layout::Explicit ? end : align_up(end, alignment);
}

uint32_t Reader::explicit_size(const Member& member) const {
    const Type& type = types_[member.type];
    if (type.kind != TypeKind::Matrix || member.decorations.stride == 0)
        return type.size[explicit_layout];
    const bool row_major = (member.decorations.qualifiers & qualifier::row_major) != 0;
    return checked_size(uint64_t(member.decorations.stride) * (row_major ? type.components : type.length));
}

Type Reader::pointer_type(uint32_t storage_class) const {
    Type type; // variable_pointers.cpp says what the values are
    if (storage_class == SpvStorageClassPhysicalStorageBuffer)
        type = number_type(BaseType::Uint, 64, 1);
    else if (storage_class == SpvStorageClassStorageBuffer || storage_class == SpvStorageClassWorkgroup)
        type = number_type(BaseType::Uint, 32, 3);
    type.length = 0;
    type.stride.fill(0);
    type.kind = TypeKind::Pointer;
    type.detail = storage_class;
    if (type.components == 0) {
        type.parts = max_value_parts + 1;
        type.alignment.fill(1);
    }
    return type;
}

Type Reader::handle_type(TypeKind kind) const {
    Type type{kind};
    type.has_handles = true;
    type.parts = type.slots = 1;
    type.shape = 3;
    type.alignment.fill(1);
    return type;
}

uint32_t Reader::checked_size(uint64_t bytes) const {
    if (bytes > max_type_bytes)
        over_limit("a size in bytes", bytes, max_type_bytes);
    return uint32_t(bytes);
}

// The type under all arrays.
const Type& Reader::innermost(const Type& type) const {
    const Type* inner = &type;
    while (inner->kind == TypeKind::Array)
        inner = &types_[inner->element];
    return *inner;
}

void Reader::require_sized(const Type& type) const {
    require(type.kind != TypeKind::Void && type.kind != TypeKind::Function, "the type has no values");
    require(type.kind != TypeKind::Pointer || type.components != 0, "a pointer of this storage class is no value");
    if (type.parts > max_value_parts)
        fail_at(place(), ErrorKind::Limit,
                "a value or private variable is unsized, or has more scalars and vectors than the limit of {}",
                max_value_parts);
}

} // namespace tepui::spirv
