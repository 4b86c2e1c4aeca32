// One walk over the module. Names and decorations come before the types and variables that they describe, and those
// before their uses.
#include "compiler/link/rules/declarations.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

#include "compiler/spirv/binary.h"
#include "compiler/spirv/read.h"
#include "util/text.h"

namespace tepui::link {
namespace {

uint64_t hash_with(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 29) + 1;
}

class DeclarationReader : spirv::Binary {
public:
    explicit DeclarationReader(const Module& module) : Binary(module), stage_(spirv::stage_of(module)) {}

    std::vector<Declaration> run() {
        while (advance() && opcode() != SpvOpFunction)
            read_global();
        while (advance())
            read_use();
        return std::move(declarations_);
    }

private:
    // What is known of an id, or of a member of a struct.
    struct Facts {
        Declaration declared;
        uint64_t layout = 0; // a hash of its offset, strides and matrix order
        uint32_t element = 0; // of an array or a pointer
        uint32_t member_count = 0;
        uint32_t value = 0; // of a constant, whose hash is declared.initializer
        bool is_block = false, is_buffer_block = false;
    };
    struct Variable {
        size_t row = 0;
        uint32_t dimensions = 0; // the indices that come before a block's member
    };

    Facts& id_at(uint32_t operand) { return ids_[word(operand)]; }

    void read_global() {
        switch (opcode()) {
        case SpvOpName: id_at(1).declared.name = string(2); break;
        case SpvOpMemberName: members_[{word(1), word(2)}].declared.name = string(3); break;
        case SpvOpDecorate: decorate(id_at(1), 2); break;
        case SpvOpMemberDecorate: decorate(members_[{word(1), word(2)}], 3); break;
        case SpvOpTypePointer: id_at(1).element = word(3); break;
        case SpvOpTypeStruct: read_struct(); break;
        case SpvOpTypeArray:
        case SpvOpTypeRuntimeArray: read_array(); break;
        case SpvOpConstantTrue:
        case SpvOpConstantFalse:
        case SpvOpConstant:
        case SpvOpConstantComposite: read_constant(); break;
        case SpvOpVariable: read_variable(); break;
        default:
            if (opcode() >= SpvOpTypeBool && opcode() <= SpvOpTypeSampledImage)
                read_simple_type();
        }
    }

    void decorate(Facts& facts, uint32_t kind) {
        Declaration& declared = facts.declared;
        switch (word(kind)) {
        case SpvDecorationFlat: declared.flat = true; break;
        case SpvDecorationNoPerspective: declared.no_perspective = true; break;
        case SpvDecorationCentroid: declared.centroid = true; break;
        case SpvDecorationSample: declared.sample = true; break;
        case SpvDecorationPatch: declared.patch = true; break;
        case SpvDecorationPerVertexKHR: declared.uninterpolated = true; break;
        case SpvDecorationInvariant: declared.invariant = true; break;
        case SpvDecorationRelaxedPrecision: declared.relaxed_precision = true; break;
        case SpvDecorationLocation: declared.location = word(kind + 1); break;
        case SpvDecorationComponent: declared.component = word(kind + 1); break;
        case SpvDecorationStream: declared.stream = word(kind + 1); break;
        case SpvDecorationBinding: declared.binding = word(kind + 1); break;
        case SpvDecorationBufferBlock: facts.is_buffer_block = true; [[fallthrough]];
        case SpvDecorationBlock: facts.is_block = true; break;
        case SpvDecorationRowMajor: facts.layout += 1; break;
        case SpvDecorationOffset: declared.offset = word(kind + 1); [[fallthrough]];
        case SpvDecorationArrayStride:
        case SpvDecorationMatrixStride: facts.layout += hash_with(hash_with(0, word(kind)), word(kind + 1)); break;
        default: break;
        }
    }

    void read_simple_type() {
        DeclaredType type{.name = "an image or a sampler"};
        const bool has_inner_type = opcode() >= SpvOpTypeVector && opcode() != SpvOpTypeSampler;
        const DeclaredType inner = has_inner_type ? id_at(2).declared.type : DeclaredType{};
        if (opcode() <= SpvOpTypeFloat) {
            type.is_integer = opcode() == SpvOpTypeInt;
            type.is_64_bit = opcode() != SpvOpTypeBool && word(2) == 64;
            type.components = type.is_64_bit ? 2 : 1;
            type.name = opcode() == SpvOpTypeBool ? "bool" : !type.is_integer ? "float" : word(3) != 0 ? "int" : "uint";
            if (type.is_64_bit && !type.is_integer)
                type.name = "double";
            else if (opcode() != SpvOpTypeBool && word(2) != 32)
                append_format(type.name, "{}_t", word(2));
        } else if (opcode() == SpvOpTypeVector) {
            type = inner;
            type.components = uint8_t(word(3) * inner.components);
            type.locations = type.components > 4 ? 2 : 1;
            const size_t bits = inner.name.find_first_of("1368");
            const std::string size =
                bits == std::string::npos ? "" : inner.name.substr(bits, inner.name.size() - bits - 2);
            type.name =
                fmt::format("{}{}vec{}", inner.name == "float" ? "" : inner.name.substr(0, 1).c_str(), size, word(3));
        } else if (opcode() == SpvOpTypeMatrix) {
            type = inner;
            type.locations *= word(3);
            type.name = fmt::format("{}mat{}x{}", inner.is_64_bit ? "d" : "", word(3), inner.name.back());
        }
        type.shape = hash_with(inner.shape, opcode());
        for (uint32_t i = has_inner_type ? 3 : 2; i < word_count(); ++i)
            type.shape = hash_with(type.shape, word(i));
        type.element_shape = type.shape;
        id_at(1).declared.type = type;
    }

    void read_array() {
        const uint32_t length = opcode() == SpvOpTypeArray ? id_at(3).value : 0;
        DeclaredType type = id_at(2).declared.type;
        type.name.insert(std::min(type.name.find('['), type.name.size()),
                         length != 0 ? fmt::format("[{}]", length) : "[]");
        type.element_shape = type.shape;
        type.shape = hash_with(hash_with(type.shape, length), id_at(1).layout);
        type.locations *= length;
        type.uniform_locations *= length;
        id_at(1).declared.type = std::move(type);
        id_at(1).element = word(2);
    }

    void read_struct() {
        Facts& facts = id_at(1);
        DeclaredType type{.name = facts.declared.name, .locations = 0, .uniform_locations = 0};
        facts.member_count = word_count() - 2;
        for (uint32_t i = 0; i < facts.member_count; ++i) {
            Facts& member = members_[{word(1), i}];
            const DeclaredType& inner = member.declared.type = id_at(2 + i).declared.type;
            for (const uint64_t part :
                 {inner.shape, member.layout, uint64_t{std::hash<std::string>()(member.declared.name)}})
                type.shape = hash_with(type.shape, part);
            type.locations += inner.locations;
            type.uniform_locations += inner.uniform_locations;
        }
        type.element_shape = type.shape;
        facts.declared.type = std::move(type);
    }

    void read_constant() {
        uint64_t hash = hash_with(0, opcode());
        for (uint32_t i = 3; i < word_count(); ++i)
            hash = hash_with(hash, opcode() == SpvOpConstantComposite ? id_at(i).declared.initializer : word(i));
        id_at(2).declared.initializer = hash;
        id_at(2).value = opcode() == SpvOpConstant ? word(3) : 0;
    }

    Storage storage_of(const Facts& innermost) const {
        switch (word(3)) {
        case SpvStorageClassInput: return Storage::Input;
        case SpvStorageClassOutput: return Storage::Output;
        case SpvStorageClassStorageBuffer: return Storage::Buffer;
        case SpvStorageClassUniform:
        case SpvStorageClassUniformConstant:
        case SpvStorageClassAtomicCounter: return innermost.is_buffer_block ? Storage::Buffer : Storage::Uniform;
        default: return Storage::Private;
        }
    }

    bool is_per_vertex(const Declaration& declared) const {
        if (declared.patch || (declared.storage != Storage::Input && declared.storage != Storage::Output))
            return false;
        return stage_ == Stage::TessControl || declared.uninterpolated ||
               (declared.storage == Storage::Input && (stage_ == Stage::TessEvaluation || stage_ == Stage::Geometry));
    }

    void read_variable() {
        Variable& variable = variables_[word(2)] = {declarations_.size()};
        const uint32_t type = id_at(1).element;
        uint32_t innermost = type;
        for (; ids_[innermost].element != 0; ++variable.dimensions) {
            require(variable.dimensions < ids_.size(), "a type holds itself");
            innermost = ids_[innermost].element;
        }
        Declaration& declared = declarations_.emplace_back(id_at(2).declared);
        declared.id = word(2);
        declared.storage = storage_of(ids_[innermost]);
        // glslang marks only the members of a `patch` block.
        declared.patch |= ids_[innermost].is_block && members_[{innermost, 0}].declared.patch;
        const bool per_vertex = is_per_vertex(declared) && variable.dimensions != 0;
        declared.type = ids_[per_vertex ? ids_[type].element : type].declared.type;
        declared.initializer = word_count() > 4 ? id_at(4).declared.initializer : 0;
        if (!ids_[innermost].is_block)
            return;
        declared.name = ids_[innermost].declared.name;
        for (uint32_t i = 0; i < ids_[innermost].member_count; ++i)
            declared.members.push_back(members_[{innermost, i}].declared);
    }

    void read_use() {
        switch (opcode()) {
        case SpvOpStore:
            if (Declaration* declared = use(1); declared != nullptr && declared->storage == Storage::Private)
                declared->stored_values.push_back(word(2));
            break;
        case SpvOpAccessChain:
            if (Declaration* declared = use(3))
                if (const uint32_t index = 4 + variables_[word(3)].dimensions;
                    index < word_count() && id_at(index).value < declared->members.size())
                    declared->members[id_at(index).value].used = true;
            break;
        case SpvOpFunctionCall:
        case SpvOpExtInst:
            for (uint32_t i = opcode() == SpvOpExtInst ? 5 : 4; i < word_count(); ++i)
                use(i);
            break;
        case SpvOpLoad: use(3); break;
        default: break;
        }
    }

    Declaration* use(uint32_t operand) {
        const auto found = variables_.find(word(operand));
        if (found == variables_.end())
            return nullptr;
        declarations_[found->second.row].used = true;
        return &declarations_[found->second.row];
    }

    Stage stage_;
    std::unordered_map<uint32_t, Facts> ids_;
    std::map<std::pair<uint32_t, uint32_t>, Facts> members_;
    std::unordered_map<uint32_t, Variable> variables_;
    std::vector<Declaration> declarations_;
};

} // namespace

std::vector<Declaration> read_declarations(const Module& module) {
    return DeclarationReader(module).run();
}

void set_binding(Module& module, uint32_t id, uint32_t binding) {
    for (spirv::Binary in(module); in.advance();)
        if (in.opcode() >= SpvOpTypeVoid && in.opcode() <= SpvOpTypeFunction) { // decorations end at the first type
            module.words.insert(module.words.begin() + in.offset(),
                                {4 << SpvWordCountShift | SpvOpDecorate, id, SpvDecorationBinding, binding});
            return;
        }
}

void rename_variable(Module& module, uint32_t id, const std::string& name) {
    std::vector<uint32_t> renamed(3 + name.size() / 4);
    renamed[0] = uint32_t(renamed.size()) << SpvWordCountShift | SpvOpName;
    renamed[1] = id;
    std::memcpy(&renamed[2], name.data(), name.size());
    for (spirv::Binary in(module); in.advance();)
        if (in.opcode() == SpvOpName && in.word(1) == id) {
            const auto old = module.words.begin() + in.offset();
            module.words.insert(module.words.erase(old, old + in.word_count()), renamed.begin(), renamed.end());
            return;
        }
}

} // namespace tepui::link
