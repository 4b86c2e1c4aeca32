#include "compiler/link/rules/stage.h"

#include <algorithm>

namespace tepui::link {

const Declaration* DeclaredStage::find(Storage storage, std::string_view name, bool is_block) const {
    const auto found = std::find_if(declarations.begin(), declarations.end(), [&](const Declaration& declared) {
        return declared.storage == storage && declared.is_block() == is_block && declared.name == name;
    });
    return found == declarations.end() ? nullptr : &*found;
}

const Declaration* DeclaredStage::find_built_in(Storage storage, std::string_view name) const {
    for (const Declaration& block : declarations)
        for (const Declaration& member : block.members)
            if (block.storage == storage && member.name == name)
                return &member;
    return find(storage, name);
}

bool DeclaredStage::has(SourceText::Words words) const {
    return std::any_of(texts.begin(), texts.end(), [&](const SourceText& text) { return text.has(words); });
}

bool DeclaredStage::may_have(SourceText::Words words) const {
    return std::any_of(texts.begin(), texts.end(), [&](const SourceText& text) { return text.may_have(words); });
}

void DeclaredStage::refuse(std::string_view subject, const std::string& complaint) const {
    std::optional<Place> place;
    for (size_t i = 0; i < texts.size() && !place; ++i)
        place = texts[i].place_of(subject);
    fail_at(place.value_or(Place{module->path}), ErrorKind::InvalidInput, "the program does not link: {}", complaint);
}

} // namespace tepui::link
