// The few facts about a shader that its SPIR-V does not keep, such as which built-ins it redeclares.
//
// The text is not preprocessed. So each question has an answer that is sure, from the words outside conditionals and
// directives, and one that is possible, from all words. A rule refuses a program only on what is sure.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/glsl/glsl.h"
#include "util/error.h"

namespace tepui::link {

class SourceText {
public:
    using Words = std::initializer_list<std::string_view>;

    explicit SourceText(const glsl::Source& source);

    // Whether these words follow one another.
    bool has(Words words) const { return find(words, true) != nullptr; }
    bool may_have(Words words) const { return includes_ || find(words, false) != nullptr; }
    // The word after these.
    std::optional<std::string_view> after(Words words) const;
    // Where a name first stands.
    std::optional<Place> place_of(std::string_view name) const;
    // The global variables that surely have an initialiser.
    std::vector<std::string_view> initialized_globals() const;

private:
    struct Word {
        std::string_view text; // a name, a number or one other character
        bool sure = false;
    };

    const Word* find(Words words, bool only_sure) const;

    const glsl::Source* source_;
    std::vector<Word> words_;
    bool includes_ = false;
};

} // namespace tepui::link
