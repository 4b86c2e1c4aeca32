// Builds and takes apart composites and vectors.
//
// A composite value is only a list of parts in the reader's tables, so constructing, extracting and inserting copy
// stretches of that list and build nothing. Only vectors need an instruction. A dynamic index into a vector becomes a
// chain of selects.
#include "compiler/spirv/newer_enums.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {

bool Reader::read_composite() {
    switch (opcode()) {
    case SpvOpCompositeConstruct: read_construct(); break;
    case newer::op_construct_replicate: read_construct(true); break;
    case SpvOpCompositeExtract: read_extract(); break;
    case SpvOpCompositeInsert: read_insert(); break;
    case SpvOpVectorShuffle: read_shuffle(); break;
    case SpvOpSelect: read_select(); break;
    case SpvOpCopyObject:
    case SpvOpExpectKHR:
    case SpvOpCopyLogical: read_copy(); break;
    case SpvOpVectorExtractDynamic: set_number(extract_component(b, number(3), number32(4))); break;
    case SpvOpVectorInsertDynamic: {
        const Value vector = number(3), index = number32(5);
        set_number(insert_component(b, vector, index, number(4, 1, b.bit_size(vector))));
        break;
    }
    default: return false;
    }
    return true;
}

// If it `replicates`, the one operand stands for every constituent.
void Reader::read_construct(bool replicates) {
    const Type& type = result_type();
    scratch_.clear();
    if (type.kind == TypeKind::Number) {
        if (replicates)
            return set_number(number(3, 1, type.bit_size).splat(type.components));
        if (vector_shadow_ && word(3) == vector_shadow_id_)
            return set_number(vector_shadow_);
        unsigned components = 0;
        for (uint32_t operand = 3; operand < count_; ++operand) {
            const Value part = scratch_.emplace_back(number(operand));
            components += part.components();
            require(components <= 4 && b.bit_size(part) == type.bit_size, "the constituents do not fit the vector");
        }
        require(components == type.components, "the constituents do not fit the vector");
        return set_number(b.vec(scratch_));
    }
    require(type.is_composite() && (replicates || count_ == type.length + 3), "the constituents do not fit the type");
    require_sized(type);
    spend(type.length / 4);
    for (uint32_t i = 0; i < type.length; ++i) {
        const TypeRow inner = type.kind == TypeKind::Struct ? members_[type.detail + i].type : type.element;
        const Values parts = parts_like(replicates ? 3 : 3 + i, types_[inner]);
        scratch_.insert(scratch_.end(), parts.begin(), parts.end());
    }
    set_result(scratch_);
}

// Where the literal indices from `first_operand` on lead. The component is `none` unless they enter a vector.
Position Reader::find_position(TypeRow root, uint32_t first_operand) {
    Position position{root, 0, none};
    for (uint32_t operand = first_operand; operand < count_; ++operand) {
        const Type& type = types_[position.type];
        const uint32_t index = word(operand);
        require(index < type.length && (type.is_composite() || type.components > 1), "an index is out of range");
        position.type = type.kind == TypeKind::Struct ? members_[type.detail + index].type : type.element;
        if (type.kind == TypeKind::Number)
            position.component = index;
        else if (type.kind == TypeKind::Struct)
            position.part += members_[type.detail + index].first_part;
        else
            position.part += index * types_[type.element].parts;
    }
    return position;
}

void Reader::read_extract() {
    const Id& composite = value_id(3);
    const Position position = find_position(composite.type, 4);
    const Values parts = parts_of(composite).subspan(position.part, types_[position.type].parts);
    if (position.component != none)
        return set_number(parts[0].channel(position.component));
    require(result_type().shape == types_[position.type].shape, "the result type is not that of the part");
    scratch_.assign(parts.begin(), parts.end());
    set_result(scratch_);
}

void Reader::read_insert() {
    const Values whole = parts_like(4, result_type());
    scratch_.assign(whole.begin(), whole.end());
    const Position position = find_position(type_row(1), 5);
    const Values inserted = parts_like(3, types_[position.type]);
    if (position.component != none)
        scratch_[position.part] = insert_component(b, scratch_[position.part], b.u32(position.component), inserted[0]);
    else
        std::copy(inserted.begin(), inserted.end(), scratch_.begin() + position.part);
    set_result(scratch_);
}

void Reader::read_shuffle() {
    const Value first = number(3), second = number(4);
    const unsigned components = number_result_type().components;
    require(b.bit_size(first) == b.bit_size(second), "the two vectors' types differ");
    Columns picked;
    for (unsigned i = 0; i < components; ++i) {
        const uint32_t index = word(5 + i);
        require(index == none || index < first.components() + second.components(), "an index is out of range");
        if (index == none)
            picked[i] = b.undef(1, b.bit_size(first));
        else
            picked[i] = index < first.components() ? first.channel(index) : second.channel(index - first.components());
    }
    set_number(b.vec(Values(picked.data(), components)));
}

void Reader::read_select() {
    const Type& type = result_type();
    require_sized(type);
    if (type.has_handles)
        unsupported("a choice between images or samplers is not supported");
    const Value condition = number(3);
    require(b.bit_size(condition) == 1 && (condition.components() == 1 || (type.kind == TypeKind::Number &&
                                                                           condition.components() == type.components)),
            "the condition does not fit the values");
    const Values on_true = parts_like(4, type), on_false = parts_like(5, type);
    spend(on_true.size());
    scratch_.clear();
    for (size_t i = 0; i < on_true.size(); ++i)
        scratch_.push_back(b.bcsel(condition, on_true[i], on_false[i]));
    set_result(scratch_);
}

void Reader::read_copy() {
    const Type& type = result_type();
    if (type.is_logical_pointer())
        return set_pointer(2, type_row(1), Pointer(pointer_at(3)));
    const Values parts = parts_like(3, type);
    scratch_.assign(parts.begin(), parts.end());
    set_result(scratch_);
}

} // namespace tepui::spirv
