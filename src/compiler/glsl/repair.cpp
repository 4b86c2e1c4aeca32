// Patches the module that glslang has just written. It restores the real files and lines, drops the bindings that
// glslang made up for OpenGL resources, adds the decorations and constants that glslang omits or was not shown, and
// splits constants too long for one instruction. One walk gathers facts about ids, and a second copies the module with
// the patches.
#include "compiler/glsl/repair.h"

#include <algorithm>
#include <utility>

#include "compiler/glsl/module_writer.h"
#include "compiler/spirv/marks.h"

namespace tepui::glsl {
namespace {

constexpr size_t header_words = 5;
constexpr size_t bound_word = 3;

std::string_view string_at(Words instruction, size_t word) {
    return reinterpret_cast<const char*>(&instruction[word]);
}

class Repairer {
public:
    Repairer(Words module, const Repairs& repairs)
        : module_(module), repairs_(repairs), ids_(module[bound_word]),
          constants_(file_id(repairs.lines.files.size())) {}

    std::vector<uint32_t> run() {
        for_each_instruction([&](SpvOp op, Words words) { survey(op, words); });
        out_.reserve(module_.size() + decorations_.size() + 64);
        out_.assign(module_.begin(), module_.begin() + header_words);
        out_[bound_word] = constants_.bound();
        has_long_constant_ |= constants_.has_written_long_constant();
        if (has_long_constant_)
            append(out_, SpvOpCapability, {SpvCapabilityLongConstantCompositeINTEL});
        for_each_instruction([&](SpvOp op, Words words) { copy(op, words); });
        return std::move(out_);
    }

private:
    struct IdFacts {
        std::string_view name;
        bool has_binding = false;
        bool is_block = false;
        bool is_comparison = false;
        uint32_t constant = 0;
        uint32_t array_length = 0;
        uint32_t repeated_comparison = 0; // for a vector of four copies of one
        uint32_t added_constant = 0; // a variable's initialiser, or a call's value
    };

    // An instruction's length has 16 bits, and glslang lets it overflow. For an array composite, the type gives the
    // true length.
    template <typename Visit>
    void for_each_instruction(Visit visit) {
        for (size_t at = header_words, length = 0; at < module_.size(); at += length) {
            const auto op = SpvOp(module_[at] & SpvOpCodeMask);
            const bool is_composite =
                op == SpvOpConstantComposite || op == SpvOpSpecConstantComposite || op == SpvOpCompositeConstruct;
            length = module_[at] >> SpvWordCountShift;
            if (is_composite && at + 1 < module_.size())
                length = std::max<size_t>(length, 3 + size_t{ids_.at(module_[at + 1]).array_length});
            if (length == 0 || length > module_.size() - at ||
                (length > max_instruction_words && op == SpvOpCompositeConstruct))
                fail_at({repairs_.lines.files.front()}, ErrorKind::Limit,
                        "the shader needs a SPIR-V instruction of more than the limit of {} words",
                        max_instruction_words);
            visit(op, module_.subspan(at, length));
        }
    }

    void survey(SpvOp op, Words words) {
        const Declarations& declared = repairs_.declarations;
        has_long_constant_ |= words.size() > max_instruction_words;
        constants_.note(op, words);
        switch (op) {
        case SpvOpSource: main_file_ = words.size() > 3 ? words[3] : 0; break;
        case SpvOpExecutionMode:
            if (words[2] == SpvExecutionModeLocalSize)
                group_size_.assign(words.begin() + 3, words.end());
            break;
        case SpvOpName:
            ids_[words[1]].has_binding = declared.with_binding.contains(string_at(words, 2));
            ids_[words[1]].name = string_at(words, 2);
            if (declared.smooth_colors.contains(string_at(words, 2)))
                append_with_string(decorations_, SpvOpDecorateString, {words[1], SpvDecorationUserSemantic},
                                   spirv::smooth_mark);
            break;
        case SpvOpMemberName:
            if (declared.smooth_colors.contains(string_at(words, 3)))
                append_with_string(decorations_, SpvOpMemberDecorateString,
                                   {words[1], words[2], SpvDecorationUserSemantic}, spirv::smooth_mark);
            break;
        case SpvOpDecorate:
            ids_[words[1]].is_block |= words[2] == SpvDecorationBlock || words[2] == SpvDecorationBufferBlock;
            break;
        case SpvOpConstant: ids_[words[2]].constant = words[3]; break;
        case SpvOpTypeArray:
            ids_[words[1]] = ids_[words[2]];
            ids_[words[1]].array_length = ids_[words[3]].constant;
            break;
        case SpvOpTypeRuntimeArray: ids_[words[1]] = ids_[words[2]]; break;
        case SpvOpTypePointer: ids_[words[1]] = ids_[words[3]]; break;
        case SpvOpVariable: survey_variable(words); break;
        case SpvOpImageSampleDrefImplicitLod:
        case SpvOpImageSampleDrefExplicitLod:
        case SpvOpImageSampleProjDrefImplicitLod:
        case SpvOpImageSampleProjDrefExplicitLod: ids_[words[2]].is_comparison = true; break;
        case SpvOpCompositeConstruct:
            if (words.size() == 7 && ids_[words[3]].is_comparison)
                ids_[words[2]].repeated_comparison = words[3];
            break;
        case SpvOpExtInst: // glslang applies `precise` only to operators
            if (declared.has_precise)
                append(decorations_, SpvOpDecorate, {words[2], SpvDecorationNoContraction});
            break;
        case SpvOpFunctionCall: survey_call(words); break;
        default: break;
        }
    }

    void survey_variable(Words words) {
        const Declarations& declared = repairs_.declarations;
        const uint32_t id = words[2];
        IdFacts& facts = ids_[id];
        const bool is_output = words[3] == SpvStorageClassOutput, is_private = words[3] == SpvStorageClassPrivate;
        if (ids_[words[1]].is_block)
            facts.has_binding = ids_[words[1]].has_binding;
        if (repairs_.invariant_outputs && is_output)
            append(decorations_, SpvOpDecorate, {id, SpvDecorationInvariant});
        if ((is_output || is_private) && declared.fetched.contains(facts.name))
            append_with_string(decorations_, SpvOpDecorateString, {id, SpvDecorationUserSemantic}, spirv::fetch_mark);
        if (is_output || words[3] == SpvStorageClassInput)
            if (const auto hidden = declared.hidden_locations.find({std::string(facts.name), is_output});
                hidden != declared.hidden_locations.end())
                append(decorations_, SpvOpDecorate, {id, SpvDecorationLocation, hidden->second});
        if (!is_private)
            return;
        const uint32_t type = constants_.pointee_of(words[1]);
        if (const auto value = declared.initializers.find(facts.name); value != declared.initializers.end()) {
            facts.added_constant = constants_.write(initializers_[id], type, value->second);
        } else if (facts.name == group_size_variable && declared.stage_layouts.contains("local_size_variable")) {
            facts.added_constant = constants_.write_specializable(initializers_[id], decorations_, type);
            append(decorations_, SpvOpDecorate, {facts.added_constant, SpvDecorationBuiltIn, SpvBuiltInWorkgroupSize});
        } else if (facts.name == group_size_variable && !group_size_.empty()) {
            facts.added_constant = constants_.write(initializers_[id], type, group_size_);
        }
    }

    void survey_call(Words words) {
        const std::string_view callee = ids_[words[3]].name;
        if (callee.starts_with(vector_shadow_function) && ids_[words[4]].repeated_comparison != 0)
            append_with_string(decorations_, SpvOpDecorateString,
                               {ids_[words[4]].repeated_comparison, SpvDecorationUserSemantic},
                               spirv::vector_shadow_mark);
        if (!callee.starts_with(literal_function) || words.size() != 8)
            return;
        size_t index = 0;
        for (const uint32_t digit : words.subspan(4, 3))
            index = index * literal_index_base + ids_[digit].constant;
        if (const auto& literals = repairs_.declarations.literals; index < literals.size())
            ids_[words[2]].added_constant = constants_.write(literals_, words[1], literals[index]);
    }

    uint32_t file_id(size_t file) const { return module_[bound_word] + uint32_t(file); }

    void copy_source(Words words) {
        for (size_t file = 0; file < repairs_.lines.files.size(); ++file)
            append_with_string(out_, SpvOpString, {file_id(file)}, repairs_.lines.files[file]);
        if (repairs_.opengl)
            append_with_string(out_, SpvOpSourceExtension, {}, spirv::opengl_mark);
        const std::optional<Version>& own = repairs_.version;
        append(out_, SpvOpSource,
               {own && own->is_es() ? uint32_t{SpvSourceLanguageESSL} : words[1], own ? own->number : words[2],
                file_id(0)});
    }

    // Moves these instructions to the output.
    void flush(std::vector<uint32_t>& words) {
        out_.insert(out_.end(), words.begin(), words.end());
        words.clear();
    }

    void copy(SpvOp op, Words words) {
        if (op != SpvOpCapability && std::exchange(has_long_constant_, false))
            append_with_string(out_, SpvOpExtension, {}, "SPV_INTEL_long_constant_composite");
        if ((op == SpvOpString && words[1] == main_file_) ||
            (op == SpvOpDecorate && words[2] == SpvDecorationBinding && repairs_.opengl && !ids_[words[1]].has_binding))
            return;
        if (op == SpvOpSource)
            return copy_source(words);
        if (op == SpvOpLine) {
            const LineTable::Line& line = repairs_.lines.at(words[2]);
            return append(out_, op, {file_id(line.file), line.number, 0});
        }
        if (op == SpvOpFunctionCall && ids_[words[3]].name.starts_with(vector_shadow_function))
            return append(out_, SpvOpCopyObject, {words[1], words[2], words[4]});
        if (op == SpvOpFunctionCall && ids_[words[2]].added_constant != 0)
            return append(out_, SpvOpCopyObject, {words[1], words[2], ids_[words[2]].added_constant});
        if (op == SpvOpVariable && ids_[words[2]].added_constant != 0) {
            flush(initializers_[words[2]]);
            return append(out_, op, {words[1], words[2], words[3], ids_[words[2]].added_constant});
        }
        if (op >= SpvOpTypeVoid && op <= SpvOpTypeForwardPointer)
            flush(decorations_);
        if (op == SpvOpFunction)
            flush(literals_);
        append(out_, op, words.subspan(1));
        if (op == SpvOpEntryPoint && repairs_.declarations.stage_layouts.contains("pixel_center_integer"))
            append(out_, SpvOpExecutionMode, {words[2], SpvExecutionModePixelCenterInteger});
    }

    Words module_;
    const Repairs& repairs_;
    std::vector<IdFacts> ids_;
    ConstantWriter constants_;
    std::unordered_map<uint32_t, std::vector<uint32_t>> initializers_; // the instructions that a variable's needs
    std::vector<uint32_t> literals_;
    std::vector<double> group_size_;
    uint32_t main_file_ = 0;
    bool has_long_constant_ = false;
    std::vector<uint32_t> decorations_;
    std::vector<uint32_t> out_;
};

} // namespace

std::vector<uint32_t> repair(const std::vector<uint32_t>& module, const Repairs& repairs) {
    return Repairer(module, repairs).run();
}

} // namespace tepui::glsl
