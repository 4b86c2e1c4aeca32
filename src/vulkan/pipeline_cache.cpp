// Stored pipeline caches: Vulkan's header, a digest of the rest, and the containers in util/archive.h's form. The
// header's UUID stands for the release and the target, so it is also the format's version.
#include <cstring>

#include "util/archive.h"
#include "vulkan/objects.h"

namespace tepui::vk {
namespace {

struct CacheEntry {
    Digest key{};
    std::string container;

    void fields(auto& archive) { archive(key, container); }
};

std::string_view as_text(std::span<const uint8_t> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string cache_header(VkDevice device) {
    VkPipelineCacheHeaderVersionOne header{sizeof header, VK_PIPELINE_CACHE_HEADER_VERSION_ONE, 0, 0, {}};
    std::memcpy(header.pipelineCacheUUID, device->physical->cache_uuid().data(), VK_UUID_SIZE);
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

// Nothing if the data is damaged, or from another driver, device or release.
std::vector<CacheEntry> read_entries(VkDevice device, std::span<const uint8_t> data) {
    const std::string header = cache_header(device);
    if (data.size() < header.size() + sizeof(Digest) || !as_text(data).starts_with(header))
        return {};
    const std::span<const uint8_t> payload = data.subspan(header.size() + sizeof(Digest));
    if (as_text(data.subspan(header.size(), sizeof(Digest))) != as_text(digest_of(as_text(payload))))
        return {};
    return from_archive<std::vector<CacheEntry>>(payload);
}

std::string stored_form(const VkPipelineCache_T::Entry& entry) {
    const auto* compiled = std::get_if<std::shared_ptr<const tepui_pipeline>>(&entry);
    return compiled != nullptr ? std::string(as_text(container_of(**compiled))) : std::get<std::string>(entry);
}

} // namespace

std::span<const uint8_t> container_of(const tepui_pipeline& pipeline) {
    size_t size = 0;
    const void* bytes = tepui_pipeline_bytes(&pipeline, &size);
    if (bytes == nullptr)
        throw std::bad_alloc();
    return {static_cast<const uint8_t*>(bytes), size};
}

VkResult CreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo* pCreateInfo,
                             const VkAllocationCallbacks*, VkPipelineCache* pPipelineCache) {
    auto cache = std::make_unique<VkPipelineCache_T>();
    for (CacheEntry& entry :
         read_entries(device, {static_cast<const uint8_t*>(pCreateInfo->pInitialData), pCreateInfo->initialDataSize}))
        cache->entries.emplace(entry.key, std::move(entry.container));
    *pPipelineCache = cache.release();
    return VK_SUCCESS;
}

void DestroyPipelineCache(VkDevice, VkPipelineCache pipelineCache, const VkAllocationCallbacks*) {
    delete pipelineCache;
}

VkResult GetPipelineCacheData(VkDevice device, VkPipelineCache pipelineCache, size_t* pDataSize, void* pData) {
    std::vector<CacheEntry> entries;
    {
        const std::lock_guard lock(pipelineCache->mutex);
        for (const auto& [key, entry] : pipelineCache->entries)
            entries.push_back({key, stored_form(entry)});
    }
    const std::vector<uint8_t> payload = to_archive(entries);
    std::string data = cache_header(device);
    const size_t header_bytes = data.size();
    (data += as_text(digest_of(as_text(payload)))) += as_text(payload);
    if (pData == nullptr) {
        *pDataSize = data.size();
        return VK_SUCCESS;
    }
    // A header alone is a valid, empty cache.
    *pDataSize = data.copy(static_cast<char*>(pData), *pDataSize >= data.size()    ? data.size()
                                                      : *pDataSize >= header_bytes ? header_bytes
                                                                                   : 0);
    return *pDataSize == data.size() ? VK_SUCCESS : VK_INCOMPLETE;
}

VkResult MergePipelineCaches(VkDevice, VkPipelineCache dstCache, uint32_t srcCacheCount,
                             const VkPipelineCache* pSrcCaches) {
    for (VkPipelineCache source : std::span(pSrcCaches, srcCacheCount)) {
        const std::scoped_lock lock(dstCache->mutex, source->mutex);
        dstCache->entries.insert(source->entries.begin(), source->entries.end());
    }
    return VK_SUCCESS;
}

} // namespace tepui::vk
