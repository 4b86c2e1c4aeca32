// The buffers and push constants that `tepui run` takes from its arguments.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/device.h"

namespace tepui::tools {

// An argument such as "0.1=out.bin". An element of an array of buffers is "0.1[2]=out.bin".
struct BufferArgument {
    std::array<uint32_t, 3> slot{}; // set, binding, element
    std::string value;

    // Throws a usage Error that names `option`.
    static BufferArgument parse(const char* option, const std::string& text);
    std::string slot_name() const;
};

// Integers, and floats, which have a point or an exponent, between commas.
std::vector<uint32_t> parse_push_words(const std::vector<std::string>& arguments);

class ArgumentBindings final : public driver::Bindings {
public:
    ArgumentBindings(runtime::Memory& memory, const std::vector<std::string>& buffers, std::vector<uint32_t> push);

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override;
    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override;

    // Throws a usage Error if no --buffer gave it.
    const runtime::Region& buffer(const BufferArgument& argument) const;

private:
    std::map<std::array<uint32_t, 3>, const runtime::Region*> buffers_;
    std::vector<uint32_t> push_;
};

} // namespace tepui::tools
