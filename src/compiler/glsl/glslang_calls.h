// The calls into glslang, through the public headers that every version from 12 on installs.
#pragma once

#include <list>
#include <string>
#include <vector>

#include <glslang/Public/ShaderLang.h>

#include "compiler/glsl/includer.h"
#include "compiler/glsl/version.h"

namespace tepui::glsl {

// A line of glslang's log.
struct Complaint {
    bool is_error = true;
    std::string file; // empty if glslang knows the text by a number
    uint32_t line = 0;
    std::string text;

    bool mentions(std::string_view part) const { return text.find(part) != std::string::npos; }
    // The extension that it calls unknown, unless tepui adds that one.
    std::string missing_extension(const Version& version) const;
};

// A shader that enables a missing extension may well be valid, so its error is ErrorKind::Unsupported and names that.
Error error_for(const Complaint& complaint, const Place& place, std::span<const Complaint> all, const Version& version);

// glslang's SPIR-V modes refuse old GLSL and the compatibility profile. So OpenGL shaders are parsed as plain OpenGL,
// and only then handed to the SPIR-V generator.
class Glslang {
public:
    Glslang(Stage stage, Rules rules, const Options& options);

    // These go on after an error, and return all complaints. The step has failed if one is an error.
    std::vector<Complaint> preprocess(const std::string& text, const std::string& preamble, const Version& version,
                                      Includer& includer, std::string& output);
    std::vector<Complaint> parse(const std::string& text);
    // Preprocesses too. `source` must outlive this object.
    std::vector<Complaint> parse_hlsl(const Source& source, const std::string& preamble, Includer& includer);
    // Before link(): makes HLSL's registers t, s and u count from these bindings.
    void shift_registers(unsigned t, unsigned s, unsigned u);
    // Links the texts that were parsed.
    std::vector<Complaint> link();
    std::vector<Complaint> generate(std::vector<uint32_t>& words);

private:
    // Returns the flags that go with the shader.
    EShMessages set_environment(glslang::TShader& shader) const;

    EShLanguage language_;
    Rules rules_;
    const Options& options_;
    std::list<glslang::TShader> shaders_;
    glslang::TProgram program_;
};

} // namespace tepui::glsl
