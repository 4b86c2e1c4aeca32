// What the rules know of a stage, and the groups of rules.
#pragma once

#include "compiler/link/rules/declarations.h"
#include "compiler/link/rules/rules.h"
#include "compiler/link/rules/source_text.h"

namespace tepui::link {

// The newest version of GLSL among a program's shaders, which decides the rules for all.
struct Language {
    uint32_t version = 0;
    bool es = false;

    bool before(uint32_t desktop_version, uint32_t es_version) const {
        return version < (es ? es_version : desktop_version);
    }
};

struct DeclaredStage {
    Stage stage = Stage::Vertex;
    Module* module = nullptr;
    std::vector<Declaration> declarations;
    std::vector<SourceText> texts;

    const char* name() const { return stage_name(stage); }
    const Declaration* find(Storage storage, std::string_view name, bool is_block = false) const;
    // A built-in may be a variable or a member of a block.
    const Declaration* find_built_in(Storage storage, std::string_view name) const;
    // As in SourceText, for any of the stage's shaders.
    bool has(SourceText::Words words) const;
    bool may_have(SourceText::Words words) const;

    // Throws the link error, at the line where `subject` first stands.
    [[noreturn]] void refuse(std::string_view subject, const std::string& complaint) const;
};

void check_varying_rules(const DeclaredStage& producer, const DeclaredStage& consumer, Language language,
                         Linkage linkage);
// Variables may share a location only if they can share an interpolator.
void check_shared_locations(const DeclaredStage& stage, Storage storage);
void check_uniform_rules(const DeclaredStage& earlier, const DeclaredStage& later, Language language);

// A binding that one stage states holds for all.
void share_bindings(const DeclaredStage& from, const DeclaredStage& to);
// Between separate programs, an input whose name no output has is undefined. Like Mesa, which numbers each side in the
// order of its names, this gives such an input the spare output of the same rank, if their types agree.
void pair_spare_varyings(const DeclaredStage& producer, const DeclaredStage& consumer);

} // namespace tepui::link
