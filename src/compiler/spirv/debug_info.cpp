// Source lines, variables' names and source text, from OpLine and OpSource or from NonSemantic.Shader.DebugInfo.100.
// They ride on nir's instructions, so that errors and `tepui explain` can point into the user's source.
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <map>
#include <utility>

#include "compiler/explanation.h"
#include "compiler/spirv/read.h"
#include "compiler/spirv/reader.h"

namespace tepui::spirv {
namespace {

constexpr std::string_view debug_info_set = "NonSemantic.Shader.DebugInfo.100";

// For SPIR-V 1.0, glslang writes its options above the text.
std::string without_glslang_header(const std::string& text) {
    constexpr std::string_view end = "\n#line 1\n";
    const size_t at = text.starts_with("// OpModuleProcessed") ? text.find(end) : std::string::npos;
    return at == std::string::npos ? text : text.substr(at + end.size());
}

} // namespace

void Reader::note_instruction_set() {
    if (string(2) == debug_info_set)
        debug_set_ = word(1);
}

void Reader::set_line(Id& file, uint32_t line) {
    if (file.data == 0) {
        spend(text_at(file.name).size() / 64);
        std::vector<std::string>& files = shader_.source_files;
        // To be explained, a stage keeps the numbers that the stages before it gave to their files.
        const auto known = shader_.log ? std::find(files.begin(), files.end(), text_at(file.name)) : files.end();
        file.data = uint32_t(known - files.begin()) + 1;
        if (known == files.end() && files.size() < SourceTrace::spill_file) {
            files.emplace_back(text_at(file.name));
            if (shader_.log)
                shader_.log->trace->files.push_back(files.back());
        }
    }
    b.line = file.data <= SourceTrace::spill_file ? SourceLine(file.data - 1, line) : SourceLine();
    if (shader_.log)
        b.line = shader_.log->trace->inlined(b.line, traced_call_);
}

void Reader::trace_call(uint32_t function_id) {
    SourceTrace& trace = *shader_.log->trace;
    // glslang appends the types of the parameters to the name.
    const std::string_view name = text_at(ids_[function_id].name).substr(0, 256);
    // It also wraps an HLSL entry point, and puts '@' before its name. To the author that call is none.
    if (traced_call_ != 0 || !name.starts_with('@'))
        traced_call_ = trace.add_call(name.substr(0, name.find('(')), b.line, traced_call_);
    b.line = trace.inlined({}, traced_call_);
}

void Reader::trace_return() {
    traced_call_ = shader_.log->trace->calls[traced_call_].caller;
}

void Reader::read_line() {
    set_line(id_at(1, IdKind::String, "a string"), word(2));
}

// These have no meaning, so one that is malformed or that names something unknown is passed over.
void Reader::read_non_semantic() {
    const auto operand = [&](uint32_t index, IdKind kind) {
        return index < count_ && word(index) < ids_.size() && ids_[word(index)].kind == kind ? &ids_[word(index)]
                                                                                             : nullptr;
    };
    if (word(3) != debug_set_)
        return;
    switch (word(4)) {
    case NonSemanticShaderDebugInfo100DebugSource:
    case NonSemanticShaderDebugInfo100DebugLocalVariable:
        if (operand(5, IdKind::String) != nullptr && operand(2, IdKind::Undefined) != nullptr)
            define(2, IdKind::DebugName).data = word(5);
        break;
    case NonSemanticShaderDebugInfo100DebugLine:
        if (const Id* source = operand(5, IdKind::DebugName), *line = operand(6, IdKind::Value);
            source != nullptr && line != nullptr && line->value)
            set_line(ids_[source->data], uint32_t(shader_.constant(line->value).value_or(0)));
        break;
    case NonSemanticShaderDebugInfo100DebugValue:
        if (const Id* variable = operand(5, IdKind::DebugName), *value = operand(6, IdKind::Value);
            variable != nullptr && value != nullptr && value->value && !types_[value->type].has_handles)
            b.name(value->value, add_name(ids_[variable->data]));
        break;
    default: break;
    }
}

void Reader::read_lines_of(const Block& block) {
    for (seek(block.start); at_ < block.terminator; seek(next_)) {
        spend(1);
        if (opcode() == SpvOpLine)
            read_line();
        else if (opcode() == SpvOpExtInst && word(4) == NonSemanticShaderDebugInfo100DebugLine)
            read_non_semantic();
    }
}

std::vector<EmbeddedSource> embedded_sources(const Module& module) {
    Binary in(module);
    std::map<uint32_t, std::string> strings;
    std::vector<EmbeddedSource> sources;
    uint32_t debug_set = 0;
    while (in.advance() && in.opcode() != SpvOpFunction) {
        const bool is_debug_info = in.opcode() == SpvOpExtInst && in.word(3) == debug_set && in.word_count() > 5;
        if (in.opcode() == SpvOpString)
            strings[in.word(1)] = in.string(2);
        else if (in.opcode() == SpvOpExtInstImport && in.string(2) == debug_info_set)
            debug_set = in.word(1);
        else if (in.opcode() == SpvOpSource && in.word_count() > 4)
            sources.push_back({strings[in.word(3)], std::string(in.string(4))});
        else if (in.opcode() == SpvOpSourceContinued && !sources.empty())
            sources.back().text += in.string(1);
        // A text is used once, so taking it away keeps the result as small as the module.
        else if (is_debug_info && in.word(4) == NonSemanticShaderDebugInfo100DebugSource && in.word_count() > 6)
            sources.push_back({strings[in.word(5)].substr(0, 1024), std::exchange(strings[in.word(6)], {})});
        else if (is_debug_info && in.word(4) == NonSemanticShaderDebugInfo100DebugSourceContinued && !sources.empty())
            sources.back().text += std::exchange(strings[in.word(5)], {});
    }
    for (EmbeddedSource& source : sources)
        source.text = without_glslang_header(source.text);
    return sources;
}

} // namespace tepui::spirv
