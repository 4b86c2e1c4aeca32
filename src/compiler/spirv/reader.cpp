// The order in which a module is read, and the table of ids.
//
// The accessors here fetch an operand and check in the same step that it is of the kind wanted. The other files rely on
// that, so a malformed module gives an Error and never reaches nir's builder.
#include "compiler/spirv/reader.h"

#include <cstring>

#include "compiler/explanation.h"
#include "compiler/nir/analysis/aliasing.h"

namespace tepui::spirv {

nir::Shader read(const Module& module, const nir::Tuning& tuning, bool simplify, std::shared_ptr<DecisionLog> log) {
    nir::Shader shader;
    shader.log = std::move(log);
    if (shader.log)
        shader.source_files = shader.log->trace->files;
    shader.form.simplify = simplify;
    shader.form.scalar = tuning.scalar;
    const size_t expected_size = std::min<size_t>(64 + module.words.size() / 8, 1 << 15);
    shader.instrs.reserve(expected_size);
    shader.source_pool.reserve(2 * expected_size);
    try {
        Reader(module, shader, tuning).run();
    } catch (const Error& error) {
        throw error.in_file(module.path);
    }
    return shader;
}

Reader::Reader(const Module& module, nir::Shader& shader, const nir::Tuning& tuning)
    : Binary(module), shader_(shader), interface_(shader.interface), b(shader),
      descriptor_counts_(module.descriptor_counts),
      loose_layout_(tuning.pack_uniforms ? Layout::Packed : Layout::Slots),
      has_byte_dot_products_(tuning.has_byte_dot_products), opengl_(module.opengl), ids_(id_bound()) {
    types_.reserve(64);
    decorations_.reserve(64);
    pointers_.reserve(std::min<size_t>(words_.size() / 16, 4096));
}

void Reader::run() {
    entry_ = find_entry_point();
    interface_.stage = entry_.stage;
    do {
        require(advance(), "the module ends before its first function");
        read_declaration();
    } while (opcode() != SpvOpFunction);
    const uint32_t first_function = at_;
    b.alu_flags = 0;
    finish_workgroup_size();
    finish_arithmetic_modes();
    declare_io();
    if (!zeroed_shared_variables_.empty())
        zero_shared_variables();

    seek(first_function);
    index_functions();
    require(entry_.function < ids_.size() && ids_[entry_.function].kind == IdKind::Function,
            "the entry point's function is missing");
    share_constant_tables();
    enter_function(ids_[entry_.function].data, 0);
    read_body();
    if (entry_.stage != Stage::Geometry)
        store_outputs();

    b.finish();
    settle_read_only_loads(shader_, first_aliasing_write_);

    // Another stage may use a uniform that only this one initialises.
    for (const uint32_t id : initialized_uniforms_)
        if (ids_[id].kind == IdKind::Resource)
            bind_variable(ids_[id]);
    // This renumbers the values, so it comes last.
    settle_buffer_choices();
}

void Reader::read_declaration() {
    if (read_preamble() || read_type() || read_constant())
        return;
    if (is_extended()) {
        id_at(3, IdKind::IgnoredInstructions, "a non-semantic instruction set");
        return read_non_semantic();
    }
    switch (opcode()) {
    case SpvOpVariable: return read_variable();
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpNop:
    case SpvOpFunction: return;
    default: unsupported("this instruction is not supported outside a function");
    }
}

void Reader::read_instruction() {
    if (opcode() == SpvOpLine)
        return read_line();
    // Where there is a result, word 2 is its id. Elsewhere the flags have no effect.
    const uint8_t flags = count_ > 2 && current_[2] < ids_.size() ? ids_[current_[2]].flags : 0;
    b.alu_flags = forced_flags_ | (flags & (nir::flag::exact | nir::flag::relaxed));
    if (read_memory() || read_alu() || read_composite() || read_control_flow() || read_other_alu() || read_matrix() ||
        read_image() || read_atomics() || read_synchronization() || read_subgroup() || read_integer_function())
        return;
    if (is_extended())
        return read_extended();
    switch (opcode()) {
    case SpvOpUndef: return read_null_or_undef(false);
    case SpvOpNoLine: b.line = {}; return;
    case SpvOpAssumeTrueKHR:
    case SpvOpNop: return;
    default: unsupported("this instruction is not supported");
    }
}

Place Reader::place() const {
    const Place source = shader_.place(b.line);
    return b.line.known() && !source.file.empty() ? source : Place{module_.path};
}

std::string_view Reader::text_at(uint32_t word_offset) const {
    constexpr size_t longest = 1024; // names are copied for each element and each inlined call
    if (word_offset == 0)
        return {};
    const char* text = reinterpret_cast<const char*>(&words_[word_offset]);
    return {text, strnlen(text, longest)};
}

uint32_t Reader::add_name(const Id& id) {
    const std::string_view name = text_at(id.name);
    if (name.empty() || name == "param") // glslang's name for every copy of an argument
        return 0;
    spend(name.size() / 64);
    return shader_.add_name(std::string(name));
}

void Reader::wrong_id(uint32_t operand, const char* expected) const {
    invalid("%{} is not {}", word(operand), expected);
}

const Type& Reader::number_result_type() {
    const Type& type = result_type();
    if (type.kind != TypeKind::Number)
        wrong_id(1, "a scalar or vector type");
    return type;
}

// Some pointers are values too.
const Id& Reader::pointer_id(uint32_t operand) {
    Id& id = id_at(operand);
    if (id.kind != IdKind::Pointer && id.kind != IdKind::Resource)
        wrong_id(operand, "a value that is defined here");
    id.value = pointer_as_value(pointer_at(operand), types_[id.type]);
    return id;
}

Value Reader::number(uint32_t operand, unsigned components, unsigned bit_size) {
    const Value value = number(operand);
    if (value.components() != components || b.bit_size(value) != bit_size)
        wrong_id(operand, "of the type that the instruction needs");
    return value;
}

Value Reader::float_number(uint32_t operand) {
    const Value value = number(operand);
    if (type_of(operand).base != BaseType::Float)
        wrong_id(operand, "a float");
    return value;
}

Value Reader::number32(uint32_t operand, unsigned components) {
    const Value value = number(operand);
    if (value.components() < components || b.bit_size(value) == 1)
        wrong_id(operand, "of the type that the instruction needs");
    return to_32_bits(value.channels(0, components), type_of(operand).base);
}

Value Reader::to_32_bits(Value value, BaseType base) {
    if (b.bit_size(value) == 32)
        return value;
    return b.convert(base == BaseType::Float ? Op::f2f : base == BaseType::Int ? Op::i2i : Op::u2u, value, 32);
}

// For a signed count or position, which SPIR-V lets have any size.
Value Reader::to_result_size(Value integer) {
    require(number_result_type().bit_size != 1, "the result type is not an integer");
    return b.i2i(integer, result_type().bit_size);
}

uint64_t Reader::constant_at(uint32_t operand) {
    const std::optional<uint64_t> constant = shader_.constant(number(operand));
    if (!constant)
        wrong_id(operand, "a constant");
    return constant.value_or(0);
}

Values Reader::parts_of(const Id& id) const {
    const uint32_t count = types_[id.type].parts;
    return count == 1 ? Values(&id.value, 1) : Values(parts_.data() + id.data, count);
}

Values Reader::parts_like(uint32_t operand, const Type& type) {
    const Id& id = value_id(operand);
    if (types_[id.type].shape != type.shape || types_[id.type].parts != type.parts)
        wrong_id(operand, "of the type that the instruction needs");
    return parts_of(id);
}

// Values and pointers are defined again each time that their function is inlined.
Id& Reader::define(uint32_t operand, IdKind kind) {
    Id& id = id_at(operand);
    const bool was_local = id.kind == IdKind::Value || id.kind == IdKind::Pointer;
    if (id.kind != IdKind::Undefined && (!was_local || constructs_.empty()))
        invalid("%{} is defined twice", word(operand));
    id.kind = kind;
    return id;
}

void Reader::set_number(Value value) {
    const TypeRow row = type_row(1);
    const Type& type = types_[row];
    require(type.components == value.components() && type.bit_size == b.bit_size(value) && !type.is_composite(),
            "the result type does not fit the operands");
    Id& id = define(2, IdKind::Value);
    id.type = row;
    id.value = value;
    if (type.bit_size != 32 && type.bit_size != 1 && !shader_.constant(value))
        need_arithmetic_on(type);
    if (id.name != 0)
        b.name(value, add_name(id));
}

// The parts must fit the type, and must not lie in `parts_`.
void Reader::set_parts(uint32_t operand, TypeRow type, Values parts) {
    require(parts.size() == types_[type].parts, "the result type does not fit the operands");
    Id& id = define(operand, IdKind::Value);
    id.type = type;
    if (parts.size() == 1) {
        id.value = parts[0];
        return;
    }
    spend(parts.size() / 4);
    id.value = {};
    id.data = uint32_t(parts_.size());
    parts_.insert(parts_.end(), parts.begin(), parts.end());
}

void Reader::set_pointer(uint32_t operand, TypeRow type, const Pointer& pointer) {
    require(types_[type].kind == TypeKind::Pointer, "the result type is not a pointer");
    require(types_[type].is_address() == (pointer.space == Space::Global),
            "the result type has the wrong storage class");
    Id& id = define(operand, IdKind::Pointer);
    id.type = type;
    id.data = uint32_t(pointers_.size());
    pointers_.push_back(pointer);
    if ((id.flags & nir::flag::non_uniform) != 0)
        pointers_.back().qualifiers |= qualifier::non_uniform;
}

} // namespace tepui::spirv
