// Parses --buffer, --image, --sampler and --push into simulated memory. The launch then asks for each resource that the
// shader uses, and a missing or unsuitable one is an error that says which option to give.
#include "tools/run/buffers.h"

#include <cmath>
#include <cstring>

#include "driver/image_shape.h"
#include "runtime/format_names.h"
#include "tools/run/elements.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

runtime::Sampler parse_sampler(const std::string& text) {
    using runtime::Wrap;
    const std::map<std::string, Wrap> wraps = {{"repeat", Wrap::Repeat},
                                               {"mirror", Wrap::MirroredRepeat},
                                               {"clamp", Wrap::ClampToEdge},
                                               {"border", Wrap::ClampToBorder}};
    runtime::Sampler sampler;
    for (const std::string_view part : split(text, ',')) {
        const std::string word = to_lower(trim(part));
        if (word == "nearest" || word == "linear")
            sampler.min_filter = sampler.mag_filter =
                word == "linear" ? runtime::Filter::Linear : runtime::Filter::Nearest;
        else if (wraps.contains(word))
            sampler.wrap.fill(wraps.at(word));
        else
            fail(ErrorKind::Usage, "--sampler: '{}' is not nearest, linear, repeat, mirror, clamp or border", word);
    }
    return sampler;
}

uint32_t parse_push_word(std::string_view text) {
    if (const std::optional<int64_t> whole = parse_integer(text)) {
        if (*whole >= INT32_MIN && *whole <= UINT32_MAX)
            return uint32_t(*whole);
    } else if (const std::optional<double> real = parse_float(text);
               real && text.find_first_not_of("+-0123456789") != std::string_view::npos) {
        return as_bits(float(*real));
    }
    fail(ErrorKind::Usage, "--push: '{}' is neither a 32-bit integer nor a float", text);
}

} // namespace

BufferArgument BufferArgument::parse(const char* option, const std::string& text) {
    const size_t equals = text.find('=');
    const std::vector<std::string_view> numbers = split_words(std::string_view(text).substr(0, equals), " .[]");
    bool valid =
        equals != std::string::npos && equals + 1 < text.size() && (numbers.size() == 2 || numbers.size() == 3);
    BufferArgument argument;
    for (size_t i = 0; valid && i < numbers.size(); ++i) {
        const std::optional<int64_t> number = parse_integer(numbers[i]);
        valid = number && *number >= 0 && *number <= UINT32_MAX;
        argument.slot[i] = uint32_t(number.value_or(0));
    }
    if (!valid)
        fail(ErrorKind::Usage, "{}: expected SET.BINDING=FILE, such as 0.1=data.bin, not '{}'", option, text);
    argument.value = text.substr(equals + 1);
    return argument;
}

std::string BufferArgument::slot_name() const {
    return fmt::format("{}.{}", slot[0], slot[1]) + (slot[2] != 0 ? fmt::format("[{}]", slot[2]) : "");
}

std::vector<uint32_t> parse_push_words(const std::vector<std::string>& arguments) {
    std::vector<uint32_t> words;
    for (const std::string& argument : arguments) {
        for (std::string_view text : split(argument, ',')) {
            text = trim(text);
            const std::optional<ElementType> type = ElementType::take_prefix(text);
            if (!type) {
                words.push_back(parse_push_word(text));
                continue;
            }
            // A typed value takes whole words, so one of 64 bits takes two.
            const std::vector<uint8_t> bytes = type->parse(text);
            const size_t first = words.size();
            words.resize(first + divide_up(type->bytes, 4));
            std::memcpy(&words[first], bytes.data(), bytes.size());
        }
    }
    return words;
}

std::vector<uint8_t> load_content(std::string_view text) {
    if (const std::optional<ElementType> type = ElementType::take_prefix(text))
        return type->parse(text);
    constexpr std::string_view zero = "zero:";
    if (!text.starts_with(zero))
        return read_file(std::string(text));
    const std::optional<int64_t> bytes = parse_integer(trim(text.substr(zero.size())));
    if (!bytes || *bytes < 0 || uint64_t(*bytes) > runtime::Memory::max_region_bytes)
        fail(ErrorKind::Usage, "'{}' does not give a number of bytes from 0 to {}", text,
             runtime::Memory::max_region_bytes);
    return std::vector<uint8_t>(*bytes);
}

ArgumentBindings::ArgumentBindings(runtime::Memory& memory, const ResourceArguments& arguments)
    : push_(parse_push_words(arguments.push)) {
    for (const std::string& text : arguments.buffers) {
        const BufferArgument argument = BufferArgument::parse("--buffer", text);
        std::vector<uint8_t> bytes = load_content(argument.value);
        const auto size = uint32_t(bytes.size());
        // A GPU maps whole pages, so compilers count on reading the whole of a buffer's last word.
        bytes.resize(align_up(bytes.size(), 4));
        bind(argument, {&memory.allocate_copy("buffer " + argument.slot_name(), bytes), size});
    }
    for (const std::string& text : arguments.images) {
        const BufferArgument argument = BufferArgument::parse("--image", text);
        bind(argument, load_image(memory, argument));
    }
    for (const std::string& text : arguments.samplers) {
        const BufferArgument argument = BufferArgument::parse("--sampler", text);
        samplers_[argument.slot] = parse_sampler(argument.value);
    }
}

void ArgumentBindings::bind(const BufferArgument& argument, const Bound& bound) {
    if (!bound_.emplace(argument.slot, bound).second)
        fail(ErrorKind::Usage, "{} is given twice", argument.slot_name());
}

void ArgumentBindings::bind_default(runtime::Memory& memory, const Resource& resource, std::span<const uint8_t> bytes,
                                    uint32_t image_side) {
    const Slot slot{resource.set, resource.binding, 0};
    if (bound_.contains(slot))
        return;
    Bound& bound = bound_[slot] = {&memory.allocate_copy(resource.name, bytes), uint32_t(bytes.size())};
    if (image_side == 0)
        return;
    bound.image_format = runtime::format_from_name("rgba8");
    bound.image_size = {image_side, image_side, 1};
    samplers_.try_emplace(slot, parse_sampler("linear"));
}

// FORMAT:SIZE, and perhaps @SAMPLES and :CONTENT.
ArgumentBindings::Bound ArgumentBindings::load_image(runtime::Memory& memory, const BufferArgument& argument) {
    const std::vector<std::string_view> parts = split(argument.value, ':');
    const std::string_view shape = parts.size() > 1 ? parts[1] : "";
    const size_t at = shape.find('@');
    const std::vector<std::string_view> sides = split_words(shape.substr(0, at), "xX ");
    const std::optional<runtime::Format> texel_format = runtime::format_from_name(parts[0]);
    if (!texel_format || sides.empty() || sides.size() > 3)
        fail(ErrorKind::Usage, "--image: expected a format and a size, such as rgba8:64x64, not '{}'", argument.value);
    Bound image{.image_format = texel_format};
    if (at != std::string_view::npos) {
        const int64_t samples = parse_integer(trim(shape.substr(at + 1))).value_or(0);
        if (samples != 1 && samples != 2 && samples != 4 && samples != 8)
            fail(ErrorKind::Usage, "--image: a texel has 1, 2, 4 or 8 samples, not '{}'", shape.substr(at + 1));
        image.samples = uint8_t(samples);
    }
    uint64_t bytes = uint64_t{texel_format->bytes()} * image.samples;
    for (size_t axis = 0; axis < sides.size(); ++axis) {
        const std::optional<int64_t> side = parse_integer(sides[axis]);
        if (!side || *side < 1 || uint64_t(*side) > runtime::Memory::max_region_bytes / bytes)
            fail(ErrorKind::Usage, "--image: '{}' is not the size of an image of at most 1 GiB", parts[1]);
        image.image_size[axis] = uint32_t(*side);
        bytes *= *side;
    }
    const std::string name = "image " + argument.slot_name();
    const size_t content_start = parts[0].size() + parts[1].size() + 2;
    image.region =
        parts.size() == 2
            ? &memory.allocate(name, bytes)
            : &memory.allocate_copy(name, load_content(std::string_view(argument.value).substr(content_start)));
    if (image.region->size() != bytes)
        fail(ErrorKind::InvalidInput, "{} takes {} bytes, and its content has {}", name, bytes, image.region->size());
    image.size = uint32_t(bytes);
    return image;
}

void ArgumentBindings::fill_uniforms(const Interface& interface, std::span<uint8_t> block) {
    if (push_.size() * 4 < block.size())
        fail(ErrorKind::Usage, "the shader has {} bytes of push constants, and --push gives {}",
             interface.uniform_bytes, push_.size() * 4);
    std::copy_n(reinterpret_cast<const uint8_t*>(push_.data()), block.size(), block.begin());
}

driver::Descriptor ArgumentBindings::descriptor(const Resource& resource, uint32_t element) {
    const BufferArgument wanted{{resource.set, resource.binding, element}};
    driver::Descriptor result{.sampler = samplers_[wanted.slot]};
    if (resource.kind == ResourceKind::Sampler)
        return result;
    const std::string slot = wanted.slot_name();
    const bool is_buffer = resource.kind <= ResourceKind::AtomicCounterBuffer;
    const auto found = bound_.find(wanted.slot);
    if (found == bound_.end() || found->second.image_format.has_value() == is_buffer)
        fail(ErrorKind::Usage,
             fmt::runtime(is_buffer ? "the shader uses the buffer '{}': add --buffer {}=FILE or =zero:BYTES"
                                    : "the shader uses the image '{}': add --image {}=FORMAT:SIZE[:FILE]"),
             resource.name, slot);
    const Bound& bound = found->second;
    result.address = bound.region->address();
    result.size = bound.size;
    if (!bound.image_format) {
        if (result.size < resource.size)
            fail(ErrorKind::InvalidInput, "buffer {} has {} bytes, and the shader's block '{}' has {}", slot,
                 result.size, resource.name, resource.size);
        return result;
    }
    result.texture = driver::shape_texture(resource.dim, resource.arrayed, *bound.image_format, bound.image_size);
    result.texture.address = result.address;
    result.texture.samples = resource.multisampled ? bound.samples : 1;
    result.sampler.unnormalized = resource.dim == ImageDim::Rect;
    if (result.texture.total_bytes() != result.size ||
        bound.image_format->is_integer() == (resource.texel_type == BaseType::Float))
        fail(ErrorKind::InvalidInput, "the size or format of image {} does not suit the type of '{}'", slot,
             resource.name);
    return result;
}

std::span<uint8_t> ArgumentBindings::content(const BufferArgument& argument) const {
    const auto found = bound_.find(argument.slot);
    if (found == bound_.end())
        fail(ErrorKind::Usage, "no --buffer or --image gives {}", argument.slot_name());
    return found->second.region->bytes().first(found->second.size);
}

} // namespace tepui::tools
