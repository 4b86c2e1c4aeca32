// Descriptor sets: their limits, indexed arrays, copies, templates and immutable samplers.
#include "util/text.h"
#include "vulkan/tests/fixture.h"

namespace tepui::vk::testing {
namespace {

// Element i of each array holds a number that tells it from every other descriptor.
struct FullStage {
    explicit FullStage(TestClient& client) {
        const VkPhysicalDeviceLimits& limits = client.limits;
        // One storage buffer is the output.
        const uint32_t storage_buffers = limits.maxPerStageDescriptorStorageBuffers - 1;
        const MappedBuffer rows =
            client.buffer(64 * std::max(storage_buffers, limits.maxPerStageDescriptorUniformBuffers));
        for (uint32_t i = 0; i < rows.words.size(); i += 64)
            rows.words[i] = 100 + i / 64;
        bindings = {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {rows.handle, 0, 256}},
                    {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {rows.handle, 0, 256}},
                    {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE},
                    {VK_DESCRIPTOR_TYPE_SAMPLER},
                    {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE}};
        bindings[0].count = limits.maxPerStageDescriptorUniformBuffers;
        bindings[1].count = storage_buffers;
        const auto image = [&](uint32_t first) {
            VkImageView view = client.view_of(client.row_image(VK_FORMAT_R32_UINT, 2, {first, first + 1000}));
            return VkDescriptorImageInfo{nullptr, view, VK_IMAGE_LAYOUT_GENERAL};
        };
        for (uint32_t i = 0; i < limits.maxPerStageDescriptorSampledImages; ++i)
            bindings[2].images.push_back(image(200 + i));
        for (uint32_t i = 0; i < limits.maxPerStageDescriptorSamplers; ++i)
            bindings[3].images.push_back(
                {client.sampler(clamps(i) ? VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE : VK_SAMPLER_ADDRESS_MODE_REPEAT)});
        for (uint32_t i = 0; i < limits.maxPerStageDescriptorStorageImages; ++i)
            bindings[4].images.push_back(image(300 + i));
    }

    static bool clamps(uint32_t sampler) { return sampler % 3 == 0; }

    // READ(i, wrap) reads the elements of that number, or the last where an array is shorter.
    std::string declarations() const {
        return fmt::format("const uint uniforms = {}, buffers = {}, textures = {}, samplers = {}, images = {};",
                           bindings[0].count, bindings[1].count, bindings[2].images.size(), bindings[3].images.size(),
                           bindings[4].images.size()) +
               R"(
            layout(binding = 0) uniform U { uint word; } u[uniforms];
            layout(binding = 1) buffer B { uint word; } b[buffers];
            layout(binding = 2) uniform utexture2D t[textures];
            layout(binding = 3) uniform sampler s[samplers];
            layout(binding = 4, r32ui) uniform uimage2D m[images];
            layout(binding = 5) buffer Out { uvec4 results[]; };
            #define AT(array, i, count, wrap) array[wrap(min(i, count - 1))]
            #define READ(i, wrap) results[i] = uvec4( \
                AT(u, i, uniforms, wrap).word, AT(b, i, buffers, wrap).word, \
                textureLod(wrap(usampler2D(AT(t, i, textures, wrap), AT(s, i, samplers, wrap))), vec2(1.25), 0).x, \
                imageLoad(AT(m, i, images, wrap), ivec2(0)).x);
        )";
    }

    Words expected(uint32_t count) const {
        Words words;
        for (uint32_t i = 0; i < count; ++i) {
            const auto at = [&](size_t size) { return std::min(i, uint32_t(size) - 1); };
            const uint32_t texel = clamps(at(bindings[3].images.size())) ? 1200 : 200;
            words.insert(words.end(), {100 + at(bindings[0].count), 100 + at(bindings[1].count),
                                       texel + at(bindings[2].images.size()), 300 + at(bindings[4].images.size())});
        }
        return words;
    }

    std::vector<Bound> bindings;
};

TEST_P(Driver, UsesTheMostDescriptorsOfEveryKindWithEveryKindOfIndex) {
    TestClient client;
    const FullStage stage(client);
    const VkPhysicalDeviceLimits& limits = client.limits;
    const uint32_t count =
        std::max({limits.maxPerStageDescriptorUniformBuffers, limits.maxPerStageDescriptorSamplers,
                  limits.maxPerStageDescriptorStorageBuffers, limits.maxPerStageDescriptorSampledImages,
                  limits.maxPerStageDescriptorStorageImages});
    std::string constant;
    for (uint32_t i = 0; i < count; ++i)
        constant += fmt::format("READ({}u, )", i);
    const std::pair<std::string, uint32_t> ways[] = {
        {"void main() {" + constant + "}", 1},
        {"void main() { READ(gl_WorkGroupID.x, ) }", count},
        {fmt::format("layout(local_size_x = {}) in; void main() {{ READ(gl_LocalInvocationIndex, nonuniformEXT) }}",
                     count),
         1}};
    for (const auto& [code, workgroups] : ways) {
        const MappedBuffer out = client.buffer(4 * count);
        std::vector<Bound> bindings = stage.bindings;
        bindings.push_back(storage(out));
        client.dispatch(stage.declarations() + code, bindings, {{workgroups, 1, 1}});
        EXPECT_EQ(contents(out), stage.expected(count)) << code;
    }
}

TEST_P(Driver, BindsTheMostSetsWithADynamicOffsetInEach) {
    TestClient client;
    const uint32_t count = client.limits.maxBoundDescriptorSets;
    const auto step = uint32_t(client.limits.minStorageBufferOffsetAlignment);
    const MappedBuffer data = client.buffer(count * step / 4);
    std::vector<DescriptorSet> sets;
    std::string blocks, stores;
    Launch launch;
    Words expected = contents(data);
    for (uint32_t set = 0; set < count; ++set) {
        sets.push_back(client.descriptor_set({{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, {data.handle, 0, 4}}}));
        append_format(blocks, "layout(set = {}, binding = 0) buffer B{} {{ uint word{}; }};", set, set, set);
        append_format(stores, "word{} = {};", set, set + 1);
        launch.dynamic_offsets.push_back((count - 1 - set) * step);
        expected[launch.dynamic_offsets.back() / 4] = set + 1;
    }
    client.dispatch(client.kernel_with_sets(kernel_code(blocks + "void main() {" + stores + "}"), sets), launch);
    EXPECT_EQ(contents(data), expected);
}

// No stage sees these descriptors, so only the limits on a whole layout bind them.
TEST_P(Driver, MakesTheLargestLayoutOfEachKind) {
    TestClient client;
    const VkPhysicalDeviceLimits& limits = client.limits;
    const std::pair<VkDescriptorType, uint32_t> kinds[] = {
        {VK_DESCRIPTOR_TYPE_SAMPLER, limits.maxDescriptorSetSamplers},
        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, limits.maxDescriptorSetSampledImages},
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, limits.maxDescriptorSetStorageImages},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, limits.maxDescriptorSetUniformBuffers},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, limits.maxDescriptorSetStorageBuffers},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, limits.maxDescriptorSetUniformBuffersDynamic},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, limits.maxDescriptorSetStorageBuffersDynamic}};
    for (const auto& [type, count] : kinds) {
        EXPECT_LE(count, client.properties_11().maxPerSetDescriptors);
        const VkDescriptorSetLayoutBinding binding{0, type, count, 0};
        const VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                                                   &binding};
        VkDescriptorSetLayoutSupport support{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_SUPPORT};
        vkGetDescriptorSetLayoutSupport(client.device, &info, &support);
        EXPECT_EQ(support.supported, VK_TRUE);
        VkDescriptorSetLayout layout = client.make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info);
        EXPECT_NO_THROW(client.make(
            vkCreatePipelineLayout, vkDestroyPipelineLayout,
            VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &layout}));
    }
}

// Past the right edge, a sampler that clamps gives the last texel, and one that repeats the first.
TEST_P(Driver, ACopyTakesAnImmutableSamplerAlongAndDoesNotReplaceOne) {
    TestClient client;
    VkImageView first = client.view_of(client.row_image(VK_FORMAT_R32_UINT, 2, {10, 40}));
    VkImageView second = client.view_of(client.row_image(VK_FORMAT_R32_UINT, 2, {11, 41}));
    VkSampler clamping = client.sampler(), repeating = client.sampler(VK_SAMPLER_ADDRESS_MODE_REPEAT);
    const auto result_of_copy = [&](bool from_immutable) {
        const MappedBuffer out = client.buffer(1);
        Bound from = sampled(first, repeating), to = sampled(second, repeating);
        (from_immutable ? from : to).immutable_sampler = clamping;
        const DescriptorSet source = client.descriptor_set({from}), target = client.descriptor_set({to, storage(out)});
        const VkCopyDescriptorSet copy{
            VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, source.handle, 0, 0, target.handle, 0, 0, 1};
        vkUpdateDescriptorSets(client.device, 0, nullptr, 1, &copy);
        client.dispatch(client.kernel_with_sets(kernel_code(R"(
            layout(binding = 0) uniform usampler2D image;
            layout(binding = 1) buffer Out { uint texel; };
            void main() { texel = textureLod(image, vec2(1.25, 0.5), 0).x; })"),
                                                {target}));
        return out.words[0];
    };
    EXPECT_EQ(result_of_copy(true), 40U);
    EXPECT_EQ(result_of_copy(false), 40U);
}

TEST_P(Driver, TemplatesAndCopiesRunOnIntoTheNextBinding) {
    TestClient client;
    const MappedBuffer data = client.buffer(5 * 16), unused = client.buffer(3 * 16);
    const std::vector<Bound> bindings = {{.buffer = {unused.handle, 0, 64}, .count = 2}, storage(unused)};
    const DescriptorSet written = client.descriptor_set(bindings), copied = client.descriptor_set(bindings);
    // The template takes every second of these.
    std::vector<VkDescriptorBufferInfo> infos;
    for (VkDeviceSize i = 0; i < 5; ++i)
        infos.push_back({data.handle, 64 * i, 4});
    const VkDescriptorUpdateTemplateEntry entry{
        0, 1, 2, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sizeof(VkDescriptorBufferInfo), 2 * sizeof(VkDescriptorBufferInfo)};
    VkDescriptorUpdateTemplate update =
        client.make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
                    VkDescriptorUpdateTemplateCreateInfo{
                        VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO, nullptr, 0, 1, &entry,
                        VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET, written.layout});
    vkUpdateDescriptorSetWithTemplate(client.device, written.handle, update, infos.data());
    const VkCopyDescriptorSet copy{
        VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, written.handle, 0, 1, copied.handle, 0, 1, 2};
    vkUpdateDescriptorSets(client.device, 0, nullptr, 1, &copy);
    client.dispatch(client.kernel_with_sets(kernel_code(R"(
        layout(binding = 0) buffer Pair { uint word; } pair[2];
        layout(binding = 1) buffer Last { uint last; };
        layout(set = 3, binding = 9) buffer NeverUsed { uint never_used; };
        void main() { pair[0].word = 1; pair[1].word = 2; last = 3; })"),
                                            {copied}));
    EXPECT_EQ((Words{unused.words[0], data.words[16], data.words[48]}), (Words{1, 2, 3}));
}

} // namespace
} // namespace tepui::vk::testing
