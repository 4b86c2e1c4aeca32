// Sets uniforms from arguments such as "tint=1,0.5,0,1", on top of the other bindings of `tepui run`.
#pragma once

#include <map>
#include <string>

#include "driver/device.h"

namespace tepui::tools {

class NamedUniforms final : public driver::Bindings {
public:
    // With `has_push`, the block starts as `others` fills it. Otherwise it starts with its initialisers, and zeros.
    NamedUniforms(driver::Bindings& others, const std::vector<std::string>& arguments, bool has_push);

    // Throws a usage Error if an argument names nothing that the pipeline has.
    void check_names(const CompiledPipeline& pipeline) const;

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override;
    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override {
        return others_.descriptor(resource, element);
    }

private:
    driver::Bindings& others_;
    std::map<std::string, std::string> values_;
    bool has_push_;
};

} // namespace tepui::tools
