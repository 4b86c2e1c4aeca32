// The text of the files that a shader's lines refer to.
#pragma once

#include <memory>

#include "compiler/source_trace.h"
#include "tools/compile/pipelines.h"
#include "tools/explain/line_directives.h"

namespace tepui::tools {

struct SourceFile {
    std::string name;
    std::vector<std::string> lines; // none if the text was not found
    bool is_alias = false; // only a name that a #line directive gives to a part of another file
};

// Every function takes a line as the compiler has it, which may be inlined or renumbered by #line.
class SourceFiles {
public:
    // A text is the one in the module, or else that of a file which the pipeline read, or which is named like a shader
    // and lies in the module's folder or an include folder. So a module cannot have just any file copied into a report.
    SourceFiles(const std::vector<std::string>& names, const PipelineSource& pipeline,
                std::shared_ptr<const SourceTrace> trace = std::make_shared<SourceTrace>());

    const std::vector<SourceFile>& files() const { return files_; }
    const SourceTrace& trace() const { return *trace_; }
    // The line of files() that an editor would show. It is unknown if there is none.
    SourceLine locate(SourceLine line) const;
    std::string_view text(SourceLine line) const;
    // Its column is that of `word` if the line has it, or else of the first character that is not blank.
    Place place(SourceLine line, std::string_view word = {}) const;
    // "line 7", or "blur.glsl:7" if there are several files.
    std::string label(SourceLine line) const;
    // "lines 3, 7-9", cut short if there are many.
    std::string label(std::vector<SourceLine> lines) const;
    // "noise()", for a row of SourceTrace::calls.
    std::string function_label(uint32_t call) const;
    // "hash(), called at line 9 in noise(), called at line 30", or nothing for the entry point.
    std::string chain_label(uint32_t call) const;

private:
    void add_file(const std::string& name, const std::string& text);

    std::shared_ptr<const SourceTrace> trace_;
    LineDirectives directives_;
    bool has_several_ = false; // files, so that a label must name its own
    std::vector<SourceFile> files_;
    std::string fallback_; // the file that stands for an unknown line
};

// The same error, with a column if it has a line.
Error with_column(const Error& error, const PipelineSource& pipeline);

} // namespace tepui::tools
