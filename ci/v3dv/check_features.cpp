// What v3dv offers and tepui's own Vulkan driver does not, for ci/check-v3dv: multiview, input attachments, linked
// varyings and variable pointers. It reads this folder's shaders, as SPIR-V, from the current folder.
#include <cstring>

#include <gtest/gtest.h>

#include "util/file.h"
#include "vulkan/tests/client.h"

namespace tepui::vk::testing {
namespace {

constexpr uint32_t side = 4, views = 2, all_views = (1U << views) - 1;
constexpr VkFormat texel_format = VK_FORMAT_R32_UINT;

std::vector<uint32_t> read_spirv(const std::string& name) {
    const std::vector<uint8_t> bytes = read_file(name + ".spv");
    std::vector<uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), 4 * words.size());
    return words;
}

std::pair<VkImage, VkImageView> make_attachment(Client& client) {
    VkImage image = client.image({.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                  .imageType = VK_IMAGE_TYPE_2D,
                                  .format = texel_format,
                                  .extent = {side, side, 1},
                                  .mipLevels = 1,
                                  .arrayLayers = views,
                                  .samples = VK_SAMPLE_COUNT_1_BIT,
                                  .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT |
                                           VK_IMAGE_USAGE_TRANSFER_SRC_BIT});
    return {image, client.make(vkCreateImageView, vkDestroyImageView,
                               VkImageViewCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                                     .image = image,
                                                     .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
                                                     .format = texel_format,
                                                     .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, views}})};
}

// The second subpass reads what the first has drawn.
VkRenderPass make_render_pass(Client& client) {
    const VkAttachmentDescription attachment{.format = texel_format,
                                             .samples = VK_SAMPLE_COUNT_1_BIT,
                                             .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                             .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                             .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    const VkAttachmentDescription attachments[] = {attachment, attachment};
    const VkAttachmentReference first{0, VK_IMAGE_LAYOUT_GENERAL}, second{1, VK_IMAGE_LAYOUT_GENERAL};
    const VkSubpassDescription subpasses[] = {{.colorAttachmentCount = 1, .pColorAttachments = &first},
                                              {.inputAttachmentCount = 1,
                                               .pInputAttachments = &first,
                                               .colorAttachmentCount = 1,
                                               .pColorAttachments = &second}};
    const VkSubpassDependency dependency{0,
                                         1,
                                         VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                         VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
                                         VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                                         VK_ACCESS_INPUT_ATTACHMENT_READ_BIT};
    const uint32_t masks[] = {all_views, all_views};
    const VkRenderPassMultiviewCreateInfo multiview{VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO, nullptr, 2,
                                                    masks};
    return client.make(vkCreateRenderPass, vkDestroyRenderPass,
                       VkRenderPassCreateInfo{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, &multiview, 0, 2, attachments,
                                              2, subpasses, 1, &dependency});
}

VkResult create_pipeline(VkDevice device, const VkGraphicsPipelineCreateInfo* info, const VkAllocationCallbacks*,
                         VkPipeline* pipeline) {
    return vkCreateGraphicsPipelines(device, nullptr, 1, info, nullptr, pipeline);
}

VkPipeline make_pipeline(Client& client, VkPipelineLayout layout, VkRenderPass pass, uint32_t subpass,
                         const char* fragment) {
    const auto stage = [&](VkShaderStageFlagBits kind, const char* name) {
        const std::vector<uint32_t> code = read_spirv(name);
        VkShaderModule shader = client.make(vkCreateShaderModule, vkDestroyShaderModule,
                                            VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                                                     nullptr, 0, 4 * code.size(), code.data()});
        return VkPipelineShaderStageCreateInfo{
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, shader, "main"};
    };
    const VkPipelineShaderStageCreateInfo stages[] = {stage(VK_SHADER_STAGE_VERTEX_BIT, "views.vert"),
                                                      stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment)};
    const VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const VkViewport viewport{0, 0, side, side, 0, 1};
    const VkRect2D scissor{{}, {side, side}};
    const VkPipelineViewportStateCreateInfo viewports{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples{.sType =
                                                           VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                       .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineColorBlendAttachmentState target{.colorWriteMask = VK_COLOR_COMPONENT_R_BIT};
    const VkPipelineColorBlendStateCreateInfo blend{.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                    .attachmentCount = 1,
                                                    .pAttachments = &target};
    return client.make(create_pipeline, vkDestroyPipeline,
                       VkGraphicsPipelineCreateInfo{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, nullptr, 0, 2,
                                                    stages, &input, &assembly, nullptr, &viewports, &raster, &samples,
                                                    nullptr, &blend, nullptr, layout, pass, subpass});
}

TEST(V3dv, EachViewReadsItsOwnLayerOfAnInputAttachment) {
    Client client;
    const auto first = make_attachment(client), second = make_attachment(client);
    const VkImageView attachments[] = {first.second, second.second};
    VkRenderPass pass = make_render_pass(client);
    VkFramebuffer framebuffer = client.make(vkCreateFramebuffer, vkDestroyFramebuffer,
                                            VkFramebufferCreateInfo{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr,
                                                                    0, pass, 2, attachments, side, side, 1});
    const DescriptorSet set = client.descriptor_set(
        {{.type = VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT, .image = {nullptr, first.second, VK_IMAGE_LAYOUT_GENERAL}}});
    VkPipelineLayout layout = client.make(
        vkCreatePipelineLayout, vkDestroyPipelineLayout,
        VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set.layout});
    const VkPipeline pipelines[] = {make_pipeline(client, layout, pass, 0, "first.frag"),
                                    make_pipeline(client, layout, pass, 1, "second.frag")};
    const MappedBuffer texels = client.buffer(size_t{views} * side * side);

    check(client.run([&](VkCommandBuffer commands) {
        const VkRenderPassBeginInfo begin{
            VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, pass, framebuffer, {{}, {side, side}}};
        vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        for (VkPipeline pipeline : pipelines) {
            if (pipeline != pipelines[0])
                vkCmdNextSubpass(commands, VK_SUBPASS_CONTENTS_INLINE);
            vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
            vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, layout, 0, 1, &set.handle, 0, nullptr);
            vkCmdDraw(commands, 3, 1, 0, 0);
        }
        vkCmdEndRenderPass(commands);
        barrier(commands);
        const VkBufferImageCopy region{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, views},
                                       .imageExtent = {side, side, 1}};
        vkCmdCopyImageToBuffer(commands, second.first, VK_IMAGE_LAYOUT_GENERAL, texels.handle, 1, &region);
    }));
    for (uint32_t view = 0; view < views; ++view)
        for (uint32_t pixel = 0; pixel < side * side; ++pixel)
            ASSERT_EQ(texels.words[view * side * side + pixel], 2 * (100 * view + 7 + pixel) + view);
}

TEST(V3dv, APointerThatMayBeNullKeepsItsBuffer) {
    Client client;
    const MappedBuffer first = client.buffer(4), second = client.buffer(4);
    std::fill(first.words.begin(), first.words.end(), 5);
    const Kernel kernel =
        client.kernel(read_spirv("pointers"), {{.buffer = first.whole()}, {.buffer = second.whole()}});
    check(client.run([&](VkCommandBuffer commands) {
        kernel.bind(commands);
        vkCmdDispatch(commands, 1, 1, 1);
    }));
    EXPECT_EQ(std::vector(first.words.begin(), first.words.end()), std::vector(4, 5U));
    EXPECT_EQ(std::vector(second.words.begin(), second.words.end()), (std::vector{6U, 6U, 0U, 0U}));
}

} // namespace
} // namespace tepui::vk::testing
