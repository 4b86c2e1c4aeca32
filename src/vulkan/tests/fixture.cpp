#include "vulkan/tests/fixture.h"

#include <filesystem>
#include <map>
#include <numeric>

#include "compiler/glsl/glsl.h"
#include "tepui/tepui.h"
#include "util/bits.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::vk::testing {
namespace {

// Under `tepui exec`, which sets these two, the tests run on Mesa's driver for that target instead of on tepui's own.
const char* mesa_target() {
    return std::getenv("TEPUI_COMPILER") != nullptr ? std::getenv("TEPUI_TARGET") : nullptr;
}

std::vector<std::string> device_names() {
    if (const char* target = mesa_target())
        return {target};
    std::vector<std::string> names;
    for (size_t i = 0; const tepui_target* target = tepui_get_target(i); ++i)
        if (target->subgroup_size != 0)
            names.emplace_back(target->name);
    return names;
}

VkBufferImageCopy copy_region(const Image& image, ImagePart part) {
    const auto side = [&](uint32_t largest) { return std::max(largest >> part.level, 1U); };
    if (part.extent.width == 0)
        part.extent = {side(image.extent.width), side(image.extent.height), side(image.extent.depth)};
    return {0, 0, 0, {aspect_of(image.format), part.level, part.layer, part.layers}, part.offset, part.extent};
}

template <typename Properties>
Properties chained_properties(VkPhysicalDevice physical, VkStructureType type) {
    Properties chained{type};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &chained};
    vkGetPhysicalDeviceProperties2(physical, &properties);
    return chained;
}

} // namespace

void Driver::SetUp() {
    const std::filesystem::path build = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    if (mesa_target() == nullptr) {
        setenv("VK_ICD_FILENAMES", (build / "tepui_icd.json").c_str(), 1);
        setenv("TEPUI_TARGET", GetParam().c_str(), 1);
    }
    folder = ::testing::TempDir() + fmt::format("tepui-vulkan-{}", int(getpid()));
    std::filesystem::create_directories(folder);
    configure("<application><option name='validate' value='true'/></application>");
}

void Driver::TearDown() {
    std::filesystem::remove_all(folder);
}

void Driver::configure(const std::string& options) const {
    write_text_file(folder + "/drirc", "<driconf><device>" + options + "</device></driconf>");
    setenv("TEPUI_CONFIG", (folder + "/drirc").c_str(), 1);
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Driver);
INSTANTIATE_TEST_SUITE_P(Vulkan, Driver, ::testing::ValuesIn(device_names()),
                         [](const auto& name) { return name.param; });

// Every device runs the same sources, and glslang takes longer than the rest of most tests.
Words kernel_code(const std::string& body) {
    static std::map<std::string, Words> compiled;
    if (!compiled.contains(body)) {
        std::string source = "#version 460\n";
        for (const std::string_view extension :
             split_words("EXT_buffer_reference EXT_nonuniform_qualifier EXT_null_initializer EXT_scalar_block_layout "
                         "EXT_samplerless_texture_functions EXT_shader_explicit_arithmetic_types "
                         "EXT_shader_atomic_float EXT_shader_atomic_float2 KHR_shader_subgroup_quad "
                         "EXT_shader_image_load_formatted EXT_shader_subgroup_extended_types_float16 "
                         "EXT_shader_subgroup_extended_types_int8 EXT_shader_subgroup_extended_types_int16 "
                         "EXT_shader_subgroup_extended_types_int64 KHR_shader_subgroup_arithmetic "
                         "KHR_shader_subgroup_ballot KHR_shader_subgroup_clustered KHR_shader_subgroup_shuffle "
                         "KHR_shader_subgroup_shuffle_relative KHR_shader_subgroup_vote"))
            source += "#extension GL_" + std::string(extension) + " : require\n";
        source += "#line 1\n" + body;
        compiled[body] = glsl::compile(Stage::Compute, {"test.comp", source}, {.target_env = "vulkan1.2"}).spirv;
    }
    return compiled[body];
}

Words contents(const MappedBuffer& buffer) {
    return {buffer.words.begin(), buffer.words.end()};
}

Floats float_contents(const MappedBuffer& buffer) {
    Floats values(buffer.words.size());
    std::transform(buffer.words.begin(), buffer.words.end(), values.begin(), as_float);
    return values;
}

Words bits_of(const Floats& values) {
    Words words(values.size());
    std::transform(values.begin(), values.end(), words.begin(), as_bits);
    return words;
}

Words counting(size_t count, uint32_t first) {
    Words words(count);
    std::iota(words.begin(), words.end(), first);
    return words;
}

Bound storage(const MappedBuffer& buffer, VkDeviceSize range, VkDeviceSize offset) {
    return {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {buffer.handle, offset, range}};
}

Bound uniform(const MappedBuffer& buffer, VkDeviceSize range, VkDeviceSize offset) {
    return {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {buffer.handle, offset, range}};
}

Bound sampled(VkImageView view, VkSampler sampler) {
    return {.type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, .image = {sampler, view, VK_IMAGE_LAYOUT_GENERAL}};
}

Bound storage(VkImageView view) {
    return {.type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .image = {nullptr, view, VK_IMAGE_LAYOUT_GENERAL}};
}

MappedBuffer TestClient::filled(const Words& words) {
    const MappedBuffer made = buffer(words.size());
    std::copy(words.begin(), words.end(), made.words.begin());
    return made;
}

VkDeviceAddress TestClient::address_of(const MappedBuffer& buffer) {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.handle};
    return vkGetBufferDeviceAddress(device, &info);
}

Bound TestClient::texel_buffer(VkDescriptorType type, const MappedBuffer& buffer, VkFormat format, VkDeviceSize range,
                               VkDeviceSize offset) {
    const VkBufferViewCreateInfo info{
        VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, nullptr, 0, buffer.handle, format, offset, range};
    return {.type = type, .texels = make(vkCreateBufferView, vkDestroyBufferView, info)};
}

Image TestClient::create(Image made) {
    VkImageUsageFlags usage =
        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
    if ((format_features(made.format).optimalTilingFeatures & VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT) != 0 ||
        (made.flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) != 0)
        usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    VkImageFormatProperties allowed;
    check(vkGetPhysicalDeviceImageFormatProperties(physical, made.format, made.type, made.tiling, usage, made.flags,
                                                   &allowed));
    made.handle = image({VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, nullptr, made.flags, made.type, made.format, made.extent,
                         made.levels, made.layers, VK_SAMPLE_COUNT_1_BIT, made.tiling, usage});
    return made;
}

Image TestClient::row_image(VkFormat format, uint32_t width, const Words& content) {
    // Only a graphics queue may copy to a depth image, so the host writes that.
    const bool is_depth = aspect_of(format) == VK_IMAGE_ASPECT_DEPTH_BIT;
    const Image made = create({.format = format,
                               .extent = {width, 1, 1},
                               .tiling = is_depth ? VK_IMAGE_TILING_LINEAR : VK_IMAGE_TILING_OPTIMAL});
    if (is_depth)
        std::copy(content.begin(), content.end(), map(image_memory.at(made.handle)));
    else
        upload(made, content);
    return made;
}

void TestClient::upload(const Image& image, const Words& content, const ImagePart& part) {
    const MappedBuffer source = filled(content);
    const VkBufferImageCopy region = copy_region(image, part);
    check(run([&](VkCommandBuffer commands) {
        vkCmdCopyBufferToImage(commands, source.handle, image.handle, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    }));
}

Words TestClient::download(const Image& image, size_t words, const ImagePart& part) {
    const MappedBuffer copy = buffer(words);
    const VkBufferImageCopy region = copy_region(image, part);
    check(run([&](VkCommandBuffer commands) {
        vkCmdCopyImageToBuffer(commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, copy.handle, 1, &region);
    }));
    return contents(copy);
}

VkImageView TestClient::view_of(const Image& image, const View& view) {
    const VkFormat format = view.format != VK_FORMAT_UNDEFINED ? view.format : image.format;
    const VkImageSubresourceRange range{aspect_of(format), view.level, view.levels, view.layer, view.layers};
    const bool can_store = (format_features(format).optimalTilingFeatures & VK_FORMAT_FEATURE_2_STORAGE_IMAGE_BIT) != 0;
    const VkImageViewUsageCreateInfo only_sampled{VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, nullptr,
                                                  VK_IMAGE_USAGE_SAMPLED_BIT};
    return make(vkCreateImageView, vkDestroyImageView,
                VkImageViewCreateInfo{VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, can_store ? nullptr : &only_sampled, 0,
                                      image.handle, view.type, format, view.swizzle, range});
}

VkSampler TestClient::sampler(VkSamplerAddressMode mode, VkSamplerCreateInfo info) {
    info.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO;
    info.addressModeU = info.addressModeV = info.addressModeW = mode;
    return make(vkCreateSampler, vkDestroySampler, info);
}

VkPipelineCache TestClient::pipeline_cache(const std::string& data) {
    return make(
        vkCreatePipelineCache, vkDestroyPipelineCache,
        VkPipelineCacheCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0, data.size(), data.data()});
}

std::string TestClient::data_of(VkPipelineCache cache) {
    size_t size = 0;
    check(vkGetPipelineCacheData(device, cache, &size, nullptr));
    std::string data(size, '\0');
    check(vkGetPipelineCacheData(device, cache, &size, data.data()));
    return data;
}

void TestClient::dispatch(const Kernel& kernel, const Launch& launch) {
    check(run([&](VkCommandBuffer commands) {
        kernel.bind(commands, launch.push, launch.dynamic_offsets);
        vkCmdDispatch(commands, launch.workgroups[0], launch.workgroups[1], launch.workgroups[2]);
    }));
}

void TestClient::dispatch(const std::string& body, const std::vector<Bound>& bindings, const Launch& launch) {
    dispatch(kernel(kernel_code(body), bindings), launch);
}

VkFormatProperties3 TestClient::format_features(VkFormat format) const {
    VkFormatProperties3 wide{VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    VkFormatProperties2 properties{VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, &wide};
    vkGetPhysicalDeviceFormatProperties2(physical, format, &properties);
    return wide;
}

VkPhysicalDeviceVulkan11Properties TestClient::properties_11() const {
    return chained_properties<VkPhysicalDeviceVulkan11Properties>(
        physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
}

VkPhysicalDeviceVulkan12Properties TestClient::properties_12() const {
    return chained_properties<VkPhysicalDeviceVulkan12Properties>(
        physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
}

} // namespace tepui::vk::testing
