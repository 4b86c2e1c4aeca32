// Findings for a terminal, for an editor, as JSON and as a page.
#pragma once

#include "tools/explain/findings.h"

namespace tepui::tools {

// A target that did not take a pipeline.
struct TargetRefusal {
    std::string target;
    Error error;
};

struct ExplainReport {
    std::vector<Findings> shaders;
    std::vector<TargetRefusal> refusals;
    bool compares_targets = false;
};

std::string explain_text(const ExplainReport& report);
// "file:line:column: severity: message".
std::string explain_diagnostics(const ExplainReport& report);
std::string explain_json(const ExplainReport& report);
// The title is by default the first shader's file. `preface` is HTML for the top of the page.
std::string explain_html(const ExplainReport& report, std::string title = {}, std::string_view preface = {});

const char* topic_name(Decision::Topic topic);
const char* severity_name(Remark::Severity severity);

} // namespace tepui::tools
