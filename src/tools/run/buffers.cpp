#include "tools/run/buffers.h"

#include <cmath>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

runtime::Region& load_buffer(runtime::Memory& memory, const BufferArgument& argument) {
    const std::string name = "buffer " + argument.slot_name();
    constexpr std::string_view zero = "zero:";
    if (!argument.value.starts_with(zero))
        return memory.allocate_copy(name, read_file(argument.value));
    const std::optional<int64_t> bytes = parse_integer(trim(std::string_view(argument.value).substr(zero.size())));
    if (!bytes || *bytes < 0)
        fail(ErrorKind::Usage, "--buffer: '%s' does not give a number of bytes", argument.value.c_str());
    return memory.allocate(name, *bytes);
}

uint32_t parse_push_word(std::string_view text) {
    if (const std::optional<int64_t> whole = parse_integer(text)) {
        if (*whole >= INT32_MIN && *whole <= UINT32_MAX)
            return uint32_t(*whole);
    } else if (const std::optional<double> real = parse_float(text);
               real && text.find_first_not_of("+-0123456789") != std::string_view::npos) {
        return as_bits(float(*real));
    }
    fail(ErrorKind::Usage, "--push: '%s' is neither a 32-bit integer nor a float", std::string(text).c_str());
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
        fail(ErrorKind::Usage, "%s: expected SET.BINDING=FILE, such as 0.1=data.bin, not '%s'", option, text.c_str());
    argument.value = text.substr(equals + 1);
    return argument;
}

std::string BufferArgument::slot_name() const {
    return format("%u.%u", slot[0], slot[1]) + (slot[2] != 0 ? format("[%u]", slot[2]) : "");
}

std::vector<uint32_t> parse_push_words(const std::vector<std::string>& arguments) {
    std::vector<uint32_t> words;
    for (const std::string& argument : arguments)
        for (const std::string_view text : split(argument, ','))
            words.push_back(parse_push_word(trim(text)));
    return words;
}

ArgumentBindings::ArgumentBindings(runtime::Memory& memory, const std::vector<std::string>& buffers,
                                   std::vector<uint32_t> push)
    : push_(std::move(push)) {
    for (const std::string& text : buffers) {
        const BufferArgument argument = BufferArgument::parse("--buffer", text);
        if (!buffers_.emplace(argument.slot, &load_buffer(memory, argument)).second)
            fail(ErrorKind::Usage, "--buffer: %s is given twice", argument.slot_name().c_str());
    }
}

void ArgumentBindings::fill_uniforms(const Interface& interface, std::span<uint8_t> block) {
    if (push_.size() * 4 < block.size())
        fail(ErrorKind::Usage, "the shader has %u words of push constants, and --push gives %zu",
             divide_up(interface.uniform_bytes, 4), push_.size());
    std::copy_n(reinterpret_cast<const uint8_t*>(push_.data()), block.size(), block.begin());
}

driver::Descriptor ArgumentBindings::descriptor(const Resource& resource, uint32_t element) {
    const BufferArgument wanted{{resource.set, resource.binding, element}};
    const std::string slot = wanted.slot_name();
    if (resource.kind != ResourceKind::UniformBuffer && resource.kind != ResourceKind::StorageBuffer &&
        resource.kind != ResourceKind::AtomicCounterBuffer)
        fail(ErrorKind::Unsupported, "'%s' at %s is an image or a sampler: run binds only buffers, and test binds both",
             resource.name.c_str(), slot.c_str());
    if (!buffers_.contains(wanted.slot))
        fail(ErrorKind::Usage, "the shader uses the buffer '%s': add --buffer %s=FILE or --buffer %s=zero:BYTES",
             resource.name.c_str(), slot.c_str(), slot.c_str());
    const runtime::Region& region = buffer(wanted);
    if (region.size() < resource.size)
        fail(ErrorKind::InvalidInput, "buffer %s has %u bytes, and the shader's block '%s' has %u", slot.c_str(),
             uint32_t(region.size()), resource.name.c_str(), resource.size);
    return {region.address(), uint32_t(region.size())};
}

const runtime::Region& ArgumentBindings::buffer(const BufferArgument& argument) const {
    const auto found = buffers_.find(argument.slot);
    if (found == buffers_.end())
        fail(ErrorKind::Usage, "no --buffer gives %s", argument.slot_name().c_str());
    return *found->second;
}

} // namespace tepui::tools
