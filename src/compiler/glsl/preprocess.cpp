// Runs glslang's preprocessor on its own, with the command line's macros and the added extensions in a preamble. Its
// output is what the rewriter edits, so the rewriter never meets a macro.
#include "compiler/glsl/preprocess.h"

#include <algorithm>

#include "compiler/glsl/extensions.h"
#include "compiler/glsl/glslang_calls.h"
#include "util/text.h"

namespace tepui::glsl {
namespace {

Version version_of(const Source& source, Stage stage, Rules rules, const Options& options) {
    if (std::optional<Version> declared = declared_version(normalize_text(source.text)))
        return *declared;
    if (rules == Rules::Vulkan)
        fail_at({source.name}, ErrorKind::InvalidInput, "a Vulkan shader must start with a #version");
    const bool es = options.default_es && options.default_version >= 300;
    const bool is_given = options.default_version != Options().default_version && !es;
    const unsigned first = first_version_with(stage, es);
    const unsigned least = es && first != 0 && stage != Stage::Compute ? 320 : is_given ? 0 : first;
    return {std::max(options.default_version, least == 420 ? 430 : least), es ? "es" : ""};
}

// Only the first line, the #extension, shows in the preprocessor's output. preprocess() takes it out again.
std::string preamble_for(const Version& version, Rules rules, const Options& options) {
    std::string preamble = "#extension GL_GOOGLE_include_directive : enable\n";
    for (const std::string_view name : added_extensions(version))
        if (rules == Rules::OpenGl)
            append_format(preamble, "#ifndef {0}\n#define {0} 1\n#endif\n", name);
    for (const std::string& name : options.hidden_extensions)
        append_format(preamble, "#undef {}\n", name);
    // glslang expands these by itself, but does not count them as defined.
    preamble += "#define __VERSION__\n#define __LINE__\n#define __FILE__\n";
    return preamble + macro_definitions(options) + "\n";
}

// Complaints that do not stop a compile: those about an extension that tepui adds or hides, and about syntax that Mesa
// accepts at every version, on which real shaders rely.
bool is_tolerated(const Complaint& complaint, const Version& version, bool starts_with_version) {
    const bool is_in_preamble = complaint.file.empty();
    return (is_in_preamble && complaint.mentions("'#undef'")) || complaint.mentions("'line continuation'") ||
           complaint.mentions("'floating-point suffix'") ||
           (complaint.mentions("'token pasting (##)' : not supported") && !version.is_es()) ||
           (starts_with_version && complaint.mentions("#version") && complaint.mentions(" first in ")) ||
           (complaint.mentions("extension not supported") && complaint.missing_extension(version).empty());
}

} // namespace

std::string macro_definitions(const Options& options) {
    std::string lines;
    for (std::string define : options.defines) {
        if (define.empty() || define.front() == '=' || define.find_first_of("\r\n") != std::string::npos)
            fail(ErrorKind::Usage, "'{}' is not a macro definition: write NAME or NAME=VALUE", define);
        if (const size_t equals = define.find('='); equals != std::string::npos)
            define[equals] = ' ';
        else
            define += " 1";
        lines += "#define " + define + "\n";
    }
    return lines;
}

unsigned first_version_with(Stage stage, bool es) {
    if (stage == Stage::Compute)
        return es ? 310 : 420;
    return stage == Stage::Vertex || stage == Stage::Fragment ? 0 : es ? 310 : 150;
}

std::unique_ptr<Tokens> preprocess(const Source& source, Stage stage, Rules rules, const Options& options,
                                   std::vector<std::string>& included_files) {
    const Version version = version_of(source, stage, rules, options);
    // glslang 12 crashes on a continued line at the very end.
    const std::string text = clean_source(source.text) + "\n\n";
    const bool has_stage = version.number >= first_version_with(stage, version.is_es());
    Includer includer(source.name, options);
    std::string output;
    const std::vector<Complaint> complaints =
        Glslang(has_stage ? stage : Stage::Vertex, rules, options)
            .preprocess(text, preamble_for(version, rules, options), version, includer, output);
    for (const Complaint& complaint : complaints) {
        if (!complaint.is_error || is_tolerated(complaint, version, declared_version(text).has_value()))
            continue;
        const bool is_own = complaint.file == source_label;
        const Place place{is_own || complaint.file.empty() ? source.name : complaint.file,
                          complaint.line + (is_own ? source.first_line - 1 : 0)};
        throw includer.failure().value_or(error_for(complaint, place, complaints, version));
    }
    for (const std::string& file : includer.files())
        if (std::find(included_files.begin(), included_files.end(), file) == included_files.end())
            included_files.push_back(file);
    output.erase(0, output.find('\n') + 1);
    return std::make_unique<Tokens>(std::move(output), source, version);
}

} // namespace tepui::glsl
