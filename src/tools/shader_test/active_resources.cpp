// Names, types and locations come from the declarations, which also have what the code never reads. Offsets and strides
// come from the reader, so that a query checks the layout which the code really uses.
#include "tools/shader_test/active_resources.h"

#include <algorithm>

#include "compiler/spirv/binary.h"
#include "compiler/spirv/read.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::shader_test {

namespace {

using Leaf = ActiveResources::Leaf;

constexpr size_t max_leaves = 1 << 16; // of a module

// The types of a module whose declarations the reader has accepted.
class TypeWalker : spirv::Binary {
public:
    explicit TypeWalker(const Module& module) : Binary(module) {
        while (advance() && opcode() != SpvOpFunction) {
            if (opcode() == SpvOpName)
                names_[{word(1), UINT32_MAX}] = string(2);
            else if (opcode() == SpvOpMemberName)
                names_[{word(1), word(2)}] = string(3);
            else if (opcode() >= SpvOpTypeBool && opcode() <= SpvOpTypePointer)
                offsets_[word(1)] = offset();
            else if (opcode() == SpvOpVariable || opcode() == SpvOpConstant || opcode() == SpvOpSpecConstant)
                offsets_[word(2)] = offset();
        }
    }

    bool has_name(uint32_t id) { return !names_[{id, UINT32_MAX}].empty(); }

    std::vector<Leaf> leaves_of(uint32_t variable) {
        std::vector<Leaf> leaves;
        walk(operand(operand(variable, 1), 3), {}, false, leaves);
        return leaves;
    }

private:
    uint32_t opcode_of(uint32_t id) {
        const auto found = offsets_.find(id);
        if (found == offsets_.end())
            unsupported("queries about a type that is sized by an expression are not supported");
        seek(found->second);
        return opcode();
    }
    uint32_t operand(uint32_t id, uint32_t index) {
        opcode_of(id);
        return word(index);
    }
    bool is_array(uint32_t type) { return opcode_of(type) == SpvOpTypeArray || opcode() == SpvOpTypeRuntimeArray; }

    std::optional<ValueType> value_type(uint32_t id) {
        switch (opcode_of(id)) {
        case SpvOpTypeBool: return ValueType{BaseType::Bool};
        case SpvOpTypeInt: return ValueType{word(3) != 0 ? BaseType::Int : BaseType::Uint, 1, 1, uint8_t(word(2) / 32)};
        case SpvOpTypeFloat: return ValueType{BaseType::Float, 1, 1, uint8_t(word(2) / 32)};
        case SpvOpTypeVector:
        case SpvOpTypeMatrix: break;
        default: return std::nullopt;
        }
        ValueType type = value_type(word(2)).value_or(ValueType());
        (opcode_of(id) == SpvOpTypeVector ? type.rows : type.columns) = uint8_t(operand(id, 3));
        return type;
    }

    void walk(uint32_t type, Leaf leaf, bool in_struct, std::vector<Leaf>& leaves) {
        if (++steps_ > max_leaves)
            fail(ErrorKind::Limit, "a shader that is queried has at most {} parts of variables", max_leaves);
        const std::string name = leaf.name;
        if (opcode_of(type) == SpvOpTypeStruct) {
            for (uint32_t i = 0, count = word_count() - 2; i < count; ++i)
                walk(operand(type, 2 + i), {name + "." + names_[{type, i}], {}, 0, in_struct ? leaf.member : i}, true,
                     leaves);
            return;
        }
        if (is_array(type)) {
            // An array without a size is listed as if it had one element.
            const uint32_t length = opcode() == SpvOpTypeArray ? operand(word(3), 3) : 1;
            type = operand(type, 2);
            if (is_array(type) || opcode() == SpvOpTypeStruct) {
                for (uint32_t i = 0; i < length; ++i)
                    walk(type, {fmt::format("{}[{}]", name, i), {}, 0, leaf.member}, in_struct, leaves);
                return;
            }
            leaf.array_size = length;
        }
        leaf.type = value_type(type);
        leaves.push_back(std::move(leaf));
    }

    std::map<std::pair<uint32_t, uint32_t>, std::string> names_; // by id and member
    std::map<uint32_t, uint32_t> offsets_; // by id
    size_t steps_ = 0;
};

// The reader lays out only the blocks that are used, and only the elements that an array is known to have. So it gets
// the declarations with a main function that names every block, and with one element in each array that has no size.
Interface lay_out_blocks(const Module& module, std::span<const link::Declaration> declarations) {
    constexpr size_t header_words = 5, bound_word = 3;
    Module stub = module;
    std::vector<uint32_t>& words = stub.words;
    words.resize(header_words);
    const auto emit = [&](SpvOp opcode, std::initializer_list<uint32_t> operands) {
        words.push_back(uint32_t(1 + operands.size()) << SpvWordCountShift | opcode);
        words.insert(words.end(), operands);
    };
    const auto new_id = [&] { return words[bound_word]++; };
    const uint32_t main_id = spirv::Binary(module).find_entry_point().function;
    std::map<uint32_t, uint32_t> pointer_types;
    spirv::Binary in(module);
    while (in.advance() && in.opcode() != SpvOpFunction) {
        if (in.opcode() == SpvOpVariable)
            pointer_types[in.word(2)] = in.word(1);
        if (in.opcode() != SpvOpTypeRuntimeArray) {
            words.insert(words.end(), &module.words[in.offset()], &module.words[in.offset()] + in.word_count());
            continue;
        }
        const uint32_t integer = new_id(), one = new_id();
        emit(SpvOpTypeInt, {integer, 32, 0});
        emit(SpvOpConstant, {integer, one, 1});
        emit(SpvOpTypeArray, {in.word(1), in.word(2), one});
    }
    while ((in.opcode() != SpvOpFunction || in.word(2) != main_id) && in.advance()) {
    }
    emit(SpvOpFunction, {in.word(1), main_id, in.word(3), in.word(4)});
    emit(SpvOpLabel, {new_id()});
    for (const link::Declaration& block : declarations)
        if (block.is_block() && (block.storage == link::Storage::Uniform || block.storage == link::Storage::Buffer))
            emit(SpvOpAccessChain, {pointer_types[block.id], new_id(), block.id});
    emit(SpvOpReturn, {});
    emit(SpvOpFunctionEnd, {});
    return spirv::read(stub).interface;
}

// Such as GL_UNSIGNED_INT_VEC2 or GL_DOUBLE_MAT2x3.
std::string gl_type_name(ValueType type) {
    std::string name = std::array{"GL_FLOAT", "GL_INT", "GL_UNSIGNED_INT", "GL_BOOL"}[unsigned(type.base)];
    const bool is_long = type.words == 2 && type.base != BaseType::Float;
    if (type.words == 2)
        name = is_long ? name + "64" : "GL_DOUBLE";
    if (type.columns > 1)
        name +=
            fmt::format(fmt::runtime(type.columns == type.rows ? "_MAT{0}" : "_MAT{0}x{1}"), type.columns, type.rows);
    else if (type.rows > 1)
        append_format(name, "_VEC{}", type.rows);
    return name + (is_long ? "_ARB" : "");
}

// Where a member ends, without the padding after its last element. An array without a size counts as one element.
uint32_t end_of(const Uniform& member, ValueType type) {
    const bool by_rows = member.row_major && member.columns > 1;
    const uint32_t vectors = by_rows ? type.rows : type.columns, components = by_rows ? type.columns : type.rows;
    return member.offset + (std::max(member.array_size, 1U) - 1) * member.array_stride +
           (vectors - 1) * member.matrix_stride + components * 4 * type.words;
}

void describe_layout(const Uniform& member, ActiveResource& resource) {
    const bool is_matrix = member.columns > 1;
    resource.properties["GL_OFFSET"] = std::to_string(member.offset);
    resource.properties["GL_ARRAY_STRIDE"] = std::to_string(member.array_stride);
    resource.properties["GL_MATRIX_STRIDE"] = std::to_string(is_matrix ? member.matrix_stride : 0);
    resource.properties["GL_IS_ROW_MAJOR"] = is_matrix && member.row_major ? "1" : "0";
}

// Of an array of aggregates that is a member of a storage block, OpenGL lists only the first element.
bool is_in_later_element(std::string_view member_path) {
    const size_t end = member_path.find_first_of(".[");
    return end != std::string_view::npos && member_path[end] == '[' && !member_path.substr(end).starts_with("[0]");
}

} // namespace

ActiveResources::ActiveResources(const File& file, std::span<const Module> modules) : nameless_(file.uses_spirv) {
    for (const std::vector<glsl::Source>& sources : file.shaders)
        for (const glsl::Source& source : sources)
            texts_.emplace_back(source);
    for (const Module& module : modules) {
        const std::vector<link::Declaration> declarations = link::read_declarations(module);
        const Interface compiled = lay_out_blocks(module, declarations);
        TypeWalker types(module);
        for (const link::Declaration& declared : declarations) {
            if (declared.storage == link::Storage::Private)
                continue;
            const std::vector<Leaf> leaves = types.leaves_of(declared.id);
            const bool is_input = declared.storage == link::Storage::Input;
            if (is_input || declared.storage == link::Storage::Output)
                add_varying(declared, leaves, &module == (is_input ? &modules.front() : &modules.back()));
            else if (declared.is_block())
                add_block(declared, leaves, types.has_name(declared.id), compiled);
            else
                add_uniform(declared, leaves, compiled.stage);
        }
    }
}

// What several stages declare is one resource.
ActiveResource& ActiveResources::add(std::string_view interface, const std::string& name,
                                     std::optional<uint32_t> binding) {
    const std::string key = fmt::format("{} {} {}", interface, name, nameless_ ? binding.value_or(0) : 0);
    const auto [row, is_new] = rows_.emplace(key, resources_.size());
    if (is_new)
        resources_.push_back({interface, name, binding, {{"GL_NAME_LENGTH", std::to_string(name.size() + 1)}}});
    return resources_[row->second];
}

ActiveResource& ActiveResources::add_leaf(std::string_view interface, const std::string& prefix, const Leaf& leaf,
                                          std::optional<uint32_t> binding) {
    ActiveResource& resource = add(interface, prefix + leaf.name + (leaf.array_size != 0 ? "[0]" : ""), binding);
    resource.properties["GL_ARRAY_SIZE"] = std::to_string(std::max(leaf.array_size, 1U));
    if (leaf.type)
        resource.properties["GL_TYPE"] = gl_type_name(*leaf.type);
    return resource;
}

void ActiveResources::add_uniform(const link::Declaration& declared, std::span<const Leaf> leaves, Stage stage) {
    // Only an atomic counter has an offset outside a block.
    const bool is_counter = declared.offset.has_value();
    uint32_t location = declared.location.value_or(0);
    for (const Leaf& leaf : leaves) {
        const uint32_t count = std::max(leaf.array_size, 1U);
        if (declared.location)
            located_.push_back({declared.name + leaf.name, stage, location, count});
        if (is_counter) {
            add_leaf("GL_UNIFORM", declared.name, leaf).properties["GL_TYPE"] = "GL_UNSIGNED_INT_ATOMIC_COUNTER";
            add("GL_ATOMIC_COUNTER_BUFFER", std::to_string(declared.binding.value_or(0)));
        } else if (declared.used) {
            auto& properties = add_leaf("GL_UNIFORM", declared.name, leaf).properties;
            for (const char* property : {"GL_BLOCK_INDEX", "GL_OFFSET", "GL_ARRAY_STRIDE", "GL_MATRIX_STRIDE"})
                properties[property] = "-1";
            properties["GL_IS_ROW_MAJOR"] = "0";
            if (declared.location)
                properties["GL_LOCATION"] = std::to_string(location);
        }
        location += count;
    }
}

// In a block glslang makes a uint of a boolean, so only the source tells them apart. Where it does not, there is none.
std::optional<ValueType> ActiveResources::declared_type(const Leaf& member) const {
    if (nameless_ || !member.type || member.type->base != BaseType::Uint || member.type->words != 1)
        return member.type;
    std::string name = member.name.substr(member.name.rfind('.') + 1);
    name = name.substr(0, name.find('['));
    const auto is_declared_as = [&](ValueType type) {
        return std::any_of(texts_.begin(), texts_.end(), [&](const link::SourceText& text) {
            return text.has({type_name(type), name});
        });
    };
    const ValueType boolean{BaseType::Bool, member.type->rows};
    if (is_declared_as(boolean) == is_declared_as(*member.type))
        return std::nullopt;
    return is_declared_as(boolean) ? boolean : member.type;
}

// Each element of an array of blocks is a block, and they all share one list of members.
void ActiveResources::add_block(const link::Declaration& declared, std::span<const Leaf> leaves, bool has_instance_name,
                                const Interface& compiled) {
    const bool is_storage = declared.storage == link::Storage::Buffer;
    const auto block = std::find_if(compiled.resources.begin(), compiled.resources.end(), [&](const Resource& row) {
        return row.kind == (is_storage ? ResourceKind::StorageBuffer : ResourceKind::UniformBuffer) &&
               (nameless_ ? row.binding == declared.binding.value_or(0) : row.name == declared.name);
    });
    TEPUI_CHECK(block != compiled.resources.end());
    std::map<std::string_view, const Uniform*> layouts;
    for (const Uniform& member : block->members)
        layouts[member.name] = &member;

    std::vector<std::string> elements;
    const std::string prefix = has_instance_name ? declared.name + "." : "";
    uint32_t variables = 0, size = 0;
    for (Leaf leaf : leaves) {
        const std::string element = leaf.name.substr(0, leaf.name.find('.'));
        if (elements.empty() || elements.back() != element)
            elements.push_back(element);
        leaf.name.erase(0, element.size() + 1);
        const auto layout = layouts.find(prefix + leaf.name);
        if (layout != layouts.end())
            size = std::max(size, end_of(*layout->second, leaf.type.value_or(ValueType())));
        if (elements.size() > 1 || (is_storage && is_in_later_element(leaf.name)))
            continue;
        ++variables;
        leaf.type = declared_type(leaf);
        ActiveResource& member =
            add_leaf(is_storage ? "GL_BUFFER_VARIABLE" : "GL_UNIFORM", prefix, leaf, declared.binding);
        if (layout != layouts.end())
            describe_layout(*layout->second, member);
    }
    for (uint32_t i = 0; i < elements.size(); ++i) {
        const uint32_t binding = declared.binding ? *declared.binding + i : 0;
        auto& properties =
            add(is_storage ? "GL_SHADER_STORAGE_BLOCK" : "GL_UNIFORM_BLOCK", declared.name + elements[i], binding)
                .properties;
        properties["GL_BUFFER_BINDING"] = std::to_string(binding);
        properties["GL_NUM_ACTIVE_VARIABLES"] = std::to_string(variables);
        properties["GL_BUFFER_DATA_SIZE"] = std::to_string(align_up(size, 16));
    }
}

// The program's own inputs and outputs are those of its first and last stage.
void ActiveResources::add_varying(const link::Declaration& declared, std::span<const Leaf> leaves, bool is_outermost) {
    const bool is_input = declared.storage == link::Storage::Input;
    const std::string name = nameless_ ? std::to_string(declared.id) : declared.name;
    for (const Leaf& leaf : leaves) {
        const link::Declaration& part = declared.is_block() ? declared.members[leaf.member] : declared;
        if (!is_input && (declared.offset || part.offset))
            add_leaf("GL_TRANSFORM_FEEDBACK_VARYING", name, leaf);
        if (!is_outermost || !declared.used)
            continue;
        auto& properties = add_leaf(is_input ? "GL_PROGRAM_INPUT" : "GL_PROGRAM_OUTPUT", name, leaf).properties;
        properties["GL_LOCATION_COMPONENT"] = std::to_string(part.component);
        properties["GL_IS_PER_PATCH"] = declared.patch || part.patch ? "1" : "0";
        if (declared.location && leaves.size() == 1)
            properties["GL_LOCATION"] = std::to_string(*declared.location);
    }
}

std::string ActiveResources::uniform_at(int64_t location, std::optional<Stage> stage) const {
    for (const LocatedUniform& uniform : located_)
        if (stage.value_or(uniform.stage) == uniform.stage && location >= uniform.location &&
            location - uniform.location < uniform.count)
            return fmt::format("{}[{}]", uniform.name, location - uniform.location);
    fail(ErrorKind::InvalidInput, "no uniform is declared at location {}", location);
}

} // namespace tepui::shader_test
