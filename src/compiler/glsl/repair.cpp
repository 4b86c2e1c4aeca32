// Two linear walks over a module that glslang has just written: one to find the ids, one to copy and patch.
#include "compiler/glsl/repair.h"

#include <algorithm>
#include <cstring>

#include <spirv/unified1/spirv.h>

#include "compiler/spirv/marks.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

constexpr std::string_view label_prefix = "tepui-source-";
constexpr size_t header_words = 5;

using Words = std::span<const uint32_t>;

template <typename Visit>
void for_each_instruction(Words module, Visit visit) {
    for (size_t at = header_words; at < module.size(); at += module[at] >> SpvWordCountShift)
        visit(SpvOp(module[at] & SpvOpCodeMask), module.subspan(at, module[at] >> SpvWordCountShift));
}

std::string_view string_at(Words instruction, size_t word) {
    return reinterpret_cast<const char*>(&instruction[word]);
}

void append_with_string(std::vector<uint32_t>& out, SpvOp op, std::initializer_list<uint32_t> operands,
                        std::string_view text) {
    const size_t text_words = text.size() / 4 + 1;
    out.push_back(uint32_t(1 + operands.size() + text_words) << SpvWordCountShift | op);
    out.insert(out.end(), operands);
    out.resize(out.size() + text_words);
    std::memcpy(&out[out.size() - text_words], text.data(), text.size());
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

class Repairer {
public:
    Repairer(Words module, std::span<const Source> sources, const Repairs& repairs)
        : module_(module), sources_(sources), repairs_(repairs), ids_(module[3]) {}

    std::vector<uint32_t> run() {
        for_each_instruction(module_, [&](SpvOp op, Words words) { survey(op, words); });
        out_.reserve(module_.size() + decorations_.size() + 64);
        out_.assign(module_.begin(), module_.begin() + header_words);
        for_each_instruction(module_, [&](SpvOp op, Words words) { copy(op, words); });
        return std::move(out_);
    }

private:
    struct IdFacts {
        bool without_binding = false;
        bool is_block = false;
        bool is_comparison = false;
        uint32_t line_offset = 0;
    };

    void survey(SpvOp op, Words words) {
        switch (op) {
        case SpvOpName:
            ids_[words[1]].without_binding = lists(repairs_.without_binding, string_at(words, 2));
            if (lists(repairs_.explicitly_smooth, string_at(words, 2)))
                append_with_string(decorations_, SpvOpDecorateString, {words[1], SpvDecorationUserSemantic},
                                   spirv::smooth_mark);
            break;
        case SpvOpMemberName:
            if (lists(repairs_.explicitly_smooth, string_at(words, 3)))
                append_with_string(decorations_, SpvOpMemberDecorateString,
                                   {words[1], words[2], SpvDecorationUserSemantic}, spirv::smooth_mark);
            break;
        case SpvOpDecorate:
            ids_[words[1]].is_block |= words[2] == SpvDecorationBlock || words[2] == SpvDecorationBufferBlock;
            break;
        case SpvOpTypeArray:
        case SpvOpTypeRuntimeArray: ids_[words[1]] = ids_[words[2]]; break;
        case SpvOpTypePointer: ids_[words[1]] = ids_[words[3]]; break;
        case SpvOpVariable:
            if (ids_[words[1]].is_block)
                ids_[words[2]].without_binding = ids_[words[1]].without_binding;
            if (repairs_.invariant_outputs && words[3] == SpvStorageClassOutput)
                decorations_.insert(decorations_.end(),
                                    {3 << SpvWordCountShift | SpvOpDecorate, words[2], SpvDecorationInvariant});
            break;
        case SpvOpImageSampleDrefImplicitLod:
        case SpvOpImageSampleDrefExplicitLod:
        case SpvOpImageSampleProjDrefImplicitLod:
        case SpvOpImageSampleProjDrefExplicitLod: ids_[words[2]].is_comparison = true; break;
        case SpvOpCompositeConstruct:
            if (repairs_.vector_shadow_lookups && words.size() == 7 && ids_[words[3]].is_comparison &&
                std::count(words.begin() + 3, words.end(), words[3]) == 4)
                append_with_string(decorations_, SpvOpDecorateString, {words[3], SpvDecorationUserSemantic},
                                   spirv::vector_shadow_mark);
            break;
        default: break;
        }
    }

    void copy(SpvOp op, Words words) {
        if (op == SpvOpString) {
            if (const Source* source = find_labelled_source(sources_, string_at(words, 2))) {
                ids_[words[1]].line_offset = source->first_line - 1;
                return append_with_string(out_, op, {words[1]}, source->name);
            }
        }
        if (op == SpvOpDecorate && words[2] == SpvDecorationBinding && ids_[words[1]].without_binding)
            return;
        if (op == SpvOpSource && repairs_.opengl)
            append_with_string(out_, SpvOpSourceExtension, {}, spirv::opengl_mark);
        if (op >= SpvOpTypeVoid && op <= SpvOpTypeForwardPointer) {
            out_.insert(out_.end(), decorations_.begin(), decorations_.end());
            decorations_.clear();
        }
        out_.insert(out_.end(), words.begin(), words.end());
        if (op == SpvOpLine)
            out_[out_.size() - 2] += ids_[words[1]].line_offset;
    }

    Words module_;
    std::span<const Source> sources_;
    const Repairs& repairs_;
    std::vector<IdFacts> ids_;
    std::vector<uint32_t> decorations_;
    std::vector<uint32_t> out_;
};

} // namespace

std::string source_label(size_t index) {
    return std::string(label_prefix) + std::to_string(index);
}

const Source* find_labelled_source(std::span<const Source> sources, std::string_view label) {
    if (!label.starts_with(label_prefix))
        return nullptr;
    const auto index = size_t(parse_integer(label.substr(label_prefix.size())).value_or(-1));
    return index < sources.size() ? &sources[index] : nullptr;
}

std::vector<uint32_t> repair(const std::vector<uint32_t>& module, std::span<const Source> sources,
                             const Repairs& repairs) {
    return Repairer(module, sources, repairs).run();
}

} // namespace tepui::glsl
