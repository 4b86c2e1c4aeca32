// A program's uniforms, blocks, inputs and outputs as OpenGL's queries list them: one resource for each scalar, vector
// or matrix, or innermost array of them.
#pragma once

#include <map>
#include <span>

#include "compiler/link/rules/declarations.h"
#include "compiler/link/rules/source_text.h"
#include "tools/shader_test/file.h"
#include "tools/shader_test/values.h"

namespace tepui::shader_test {

struct ActiveResource {
    std::string_view interface; // such as GL_UNIFORM
    std::string name; // with "[0]" if it is an array
    std::optional<uint32_t> binding; // of a block, or of the block that it lies in
    std::map<std::string, std::string> properties; // those that are known, by their names, such as GL_OFFSET
};

class ActiveResources {
public:
    // The modules are the file's, in pipeline order.
    ActiveResources(const File& file, std::span<const Module> modules);

    const std::vector<ActiveResource>& all() const { return resources_; }
    // Without names, a block is known by its binding.
    bool nameless() const { return nameless_; }
    // The name of the element at an explicit location, in one stage or in any. Throws an Error if there is none.
    std::string uniform_at(int64_t location, std::optional<Stage> stage) const;

    // A part of a variable. The name goes on from the variable's.
    struct Leaf {
        std::string name;
        std::optional<ValueType> type; // none for a sampler or an image
        uint32_t array_size = 0; // 0 if it is no array
        uint32_t member = 0; // of the outermost struct
    };

private:
    struct LocatedUniform {
        std::string name;
        Stage stage;
        uint32_t location, count;
    };

    ActiveResource& add(std::string_view interface, const std::string& name, std::optional<uint32_t> binding = {});
    ActiveResource& add_leaf(std::string_view interface, const std::string& prefix, const Leaf& leaf,
                             std::optional<uint32_t> binding = {});
    void add_uniform(const link::Declaration& declared, std::span<const Leaf> leaves, Stage stage);
    void add_block(const link::Declaration& declared, std::span<const Leaf> leaves, bool has_instance_name,
                   const Interface& compiled);
    std::optional<ValueType> declared_type(const Leaf& member) const;
    void add_varying(const link::Declaration& declared, std::span<const Leaf> leaves, bool is_outermost);

    bool nameless_;
    std::vector<link::SourceText> texts_; // of all stages
    std::vector<ActiveResource> resources_;
    std::map<std::string, size_t> rows_; // by all that tells resources apart
    std::vector<LocatedUniform> located_;
};

} // namespace tepui::shader_test
