// The text of the files that a shader's lines refer to.
#pragma once

#include "compiler/source_line.h"
#include "tools/compile/pipelines.h"

namespace tepui::tools {

struct SourceFile {
    std::string name;
    std::vector<std::string> lines; // none if the text was not found
};

class SourceFiles {
public:
    // A text is the one in the module, or else that of a file which the pipeline read, or which is named like a shader
    // and lies in the module's folder or an include folder. So a module cannot have just any file copied into a report.
    SourceFiles(const std::vector<std::string>& names, const PipelineSource& pipeline);

    const std::vector<SourceFile>& files() const { return files_; }
    std::string_view text(SourceLine line) const;
    // Its column is that of `word` if the line has it, or else of the first character that is not blank.
    Place place(SourceLine line, std::string_view word = {}) const;
    // "line 7", or "blur.glsl:7" if there are several files.
    std::string label(SourceLine line) const;
    // "lines 3, 7-9", cut short if there are many.
    std::string label(std::vector<SourceLine> lines) const;

private:
    std::vector<SourceFile> files_;
    std::string fallback_; // the file that stands for an unknown line
};

// The same error, with a column if it has a line.
Error with_column(const Error& error, const PipelineSource& pipeline);

} // namespace tepui::tools
