// The habits of Vulkan's interface: chains of structs, two-call enumeration, fixed strings, and results.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include <vulkan/vulkan_core.h>

namespace tepui::vk {

inline constexpr uint32_t api_version = VK_MAKE_API_VERSION(0, 1, 2, VK_HEADER_VERSION);

// Vulkan's results carry no text, so the cause of a failure goes to stderr, as with Mesa's drivers.
void report(std::string_view message);
bool has_extensions(std::span<const VkExtensionProperties> offered, std::span<const char* const> wanted);
// Reports the exception that is being handled.
VkResult result_of_exception(const char* command);
// For a command that needs a queue or a feature which is not offered. A recorded one loses the device when it runs.
[[noreturn]] void refuse_command(const char* name);
void record_refusal(VkCommandBuffer commands, const char* name);

template <typename Struct>
Struct* find_in_chain(const void* chain, VkStructureType type) {
    const auto* link = static_cast<const VkBaseInStructure*>(chain);
    while (link != nullptr && link->sType != type)
        link = link->pNext;
    return reinterpret_cast<Struct*>(const_cast<VkBaseInStructure*>(link));
}

// Calls fill(position, out[position]) for as many of `total` elements as the caller has room for.
template <typename Out, typename Fill>
VkResult enumerate(size_t total, uint32_t* count, Out* out, Fill fill) {
    *count = uint32_t(out == nullptr ? total : std::min<size_t>(*count, total));
    for (uint32_t i = 0; out != nullptr && i < *count; ++i)
        fill(i, out[i]);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

template <size_t size>
void set_text(char (&field)[size], std::string_view text) {
    field[text.copy(field, size - 1)] = '\0';
}

} // namespace tepui::vk
