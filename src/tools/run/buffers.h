// The buffers, images and push constants that `tepui run` takes from its arguments.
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

// Integers, and floats, which have a point or an exponent, between commas. "f64:0.1" names its type.
std::vector<uint32_t> parse_push_words(const std::vector<std::string>& arguments);

// The bytes that "FILE", "zero:BYTES" or "TYPE:VALUE,..." stands for.
std::vector<uint8_t> load_content(std::string_view text);

struct ResourceArguments {
    std::vector<std::string> buffers;
    std::vector<std::string> images;
    std::vector<std::string> samplers;
    std::vector<std::string> push;
};

class ArgumentBindings final : public driver::Bindings {
public:
    ArgumentBindings(runtime::Memory& memory, const ResourceArguments& arguments);

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override;
    driver::Descriptor descriptor(const Resource& resource, uint32_t element) override;

    // For a resource that no argument gives: a buffer, or a square image in rgba8 with a linear sampler.
    void bind_default(runtime::Memory& memory, const Resource& resource, std::span<const uint8_t> bytes,
                      uint32_t image_side = 0);

    // The bytes of a buffer or an image. Throws a usage Error if no argument gave it.
    std::span<uint8_t> content(const BufferArgument& argument) const;

private:
    using Slot = std::array<uint32_t, 3>;
    struct Bound {
        const runtime::Region* region = nullptr;
        uint32_t size = 0; // in bytes; a buffer's region may be a little larger
        std::optional<runtime::Format> image_format;
        std::array<uint32_t, 3> image_size{1, 1, 1};
        uint8_t samples = 1;
    };

    static Bound load_image(runtime::Memory& memory, const BufferArgument& argument);
    void bind(const BufferArgument& argument, const Bound& bound);

    std::map<Slot, Bound> bound_;
    std::map<Slot, runtime::Sampler> samplers_;
    std::vector<uint32_t> push_;
};

} // namespace tepui::tools
