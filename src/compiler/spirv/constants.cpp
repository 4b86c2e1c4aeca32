// Constants and specialisation constants. They are nir values from the start, with the caller's specialisations filled
// in, so an OpSpecConstantOp is read as the ordinary instruction and the builder folds it.
#include "compiler/nir/form/evaluate.h"
#include "compiler/spirv/newer_enums.h"
#include "compiler/spirv/reader.h"
#include "compiler/spirv/walks.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::spirv {
namespace {

std::optional<uint64_t> parse_constant(std::string_view text, const Type& type) {
    if (type.base == BaseType::Float) {
        const std::optional<double> value = parse_float(text);
        return value ? std::optional(nir::float_to_bits(*value, type.bit_size)) : std::nullopt;
    }
    if (type.base == BaseType::Bool && (text == "true" || text == "false"))
        return text == "true";
    const std::optional<int64_t> value = parse_integer(text);
    if (!value)
        return std::nullopt;
    const bool fits = uint64_t(*value) <= low_mask(type.bit_size) ||
                      (type.base == BaseType::Int && sign_extend(uint64_t(*value), type.bit_size) == *value);
    return fits ? std::optional(uint64_t(*value)) : std::nullopt;
}

bool continues_constant(uint32_t opcode) {
    return opcode == SpvOpConstantCompositeContinuedINTEL || opcode == SpvOpSpecConstantCompositeContinuedINTEL;
}

} // namespace

bool Reader::read_constant() {
    switch (opcode()) {
    case SpvOpConstantTrue: set_number(b.boolean(true)); break;
    case SpvOpConstantFalse: set_number(b.boolean(false)); break;
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
        set_number(b.boolean(specialize(number_result_type(), opcode() == SpvOpSpecConstantTrue ? 1 : 0) != 0));
        break;
    case SpvOpConstant:
    case SpvOpSpecConstant: {
        const Type& type = number_result_type();
        uint64_t bits = word(3) | (type.bit_size == 64 ? uint64_t(word(4)) << 32 : 0);
        if (opcode() == SpvOpSpecConstant)
            bits = specialize(type, bits);
        set_number(b.constant(bits & low_mask(type.bit_size), type.bit_size));
        break;
    }
    case newer::op_constant_replicate:
    case newer::op_spec_constant_replicate:
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite: {
        // One instruction holds at most 65,532 constituents. Any more are in those that follow.
        PoolVector<uint32_t> whole(current_, current_ + count_);
        while (next_ < words_.size() && continues_constant(words_[next_] & SpvOpCodeMask) && advance())
            whole.insert(whole.end(), current_ + 1, current_ + count_);
        current_ = whole.data();
        count_ = uint32_t(whole.size());
        read_construct(opcode() >= newer::op_constant_replicate);
        if (decorations_of(id_at(2)).built_in == SpvBuiltInWorkgroupSize)
            workgroup_size_ = number(2, 3, 32);
        seek(at_);
        break;
    }
    case SpvOpConstantNull: read_null_or_undef(true); break;
    case SpvOpUndef: read_null_or_undef(false); break;
    case SpvOpSpecConstantOp: read_spec_constant_op(); break;
    default: return false;
    }
    return true;
}

uint64_t Reader::specialize(const Type& type, uint64_t default_bits) {
    const uint32_t spec_id = decorations_of(id_at(2)).spec_id;
    uint64_t bits = default_bits;
    for (const Specialization& given : module_.specializations) {
        if (given.id != spec_id || spec_id == none)
            continue;
        const std::optional<uint64_t> parsed =
            given.text.empty() ? given.bits : parse_constant(to_lower(trim(given.text)), type);
        constexpr const char* type_names[] = {"float", "signed integer", "unsigned integer", "boolean"};
        if (!parsed)
            fail_at(place(), ErrorKind::Usage, "specialization constant {} is a {}-bit {}, which '{}' is not", spec_id,
                    type.bit_size, type_names[unsigned(type.base)], given.text);
        bits = *parsed;
    }
    return bits;
}

void Reader::read_spec_constant_op() {
    std::vector<uint32_t> operation{word(3) & SpvOpCodeMask, word(1), word(2)};
    operation.insert(operation.end(), current_ + 4, current_ + count_);
    current_ = operation.data();
    count_ = uint32_t(operation.size());
    if (!read_alu() && !read_composite() && !read_other_alu())
        unsupported("this operation is not supported in a specialization constant");
    seek(at_);
}

void Reader::read_null_or_undef(bool null) {
    if (!null && result_type().kind == TypeKind::Void)
        return;
    scratch_.clear();
    for_each_part(private_pointer(type_row(1), 0), [&](const Pointer& part) {
        const Type& type = types_[part.type];
        if (type.is_handle())
            scratch_.push_back(add_handle({}));
        else
            scratch_.push_back(null ? b.constant(0, type.bit_size).splat(type.components)
                                    : b.undef(type.components, type.bit_size));
    });
    set_result(scratch_);
}

} // namespace tepui::spirv
