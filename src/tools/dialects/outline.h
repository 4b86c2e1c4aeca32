// A first look at a source in GLSL or HLSL, before any preprocessing: enough to tell what kind of file it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tepui::tools {

// The text with blanks in place of its comments, so that everything keeps its place.
std::string without_comments(std::string_view text);

// A declaration or a definition at file scope. Both sides of an #if count.
struct Definition {
    std::string head; // up to its ';' or '{'
    std::string body; // between its braces
    std::string function; // its name, if it defines one
    unsigned line = 0; // where the head ends

    bool head_has(std::string_view word) const;
};

std::vector<Definition> outline(std::string_view text);
// The first definition of a function, or null.
const Definition* find_function(const std::vector<Definition>& definitions, std::string_view name);

// The identifiers and numbers of a text.
std::vector<std::string_view> words_in(std::string_view text);

} // namespace tepui::tools
