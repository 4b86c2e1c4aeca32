// vulkan-shader-runner FILE: runs a generated compute program on the Vulkan loader's first device, and answers as
// piglit's shader_runner does. So `tepui fuzz --runner` can ask lavapipe for a second opinion.
//
// tepui reads the file and makes its buffers and textures. The shader goes from glslang straight to the driver.
#include <cstdio>
#include <cstring>
#include <iostream>
#include <map>

#include "compiler/spirv/read.h"
#include "driver/device.h"
#include "tools/shader_test/run.h"
#include "util/print.h"
#include "util/text.h"
#include "vulkan/tests/client.h"

namespace tepui::fuzz {
namespace {

using vk::testing::Bound;
using vk::testing::MappedBuffer;

// In Vulkan, all resources share one range of bindings. The loose uniform becomes a block: an array in push constants
// could only take an index that is the same in all invocations.
std::string with_vulkan_declarations(const std::string& source) {
    std::string text = "#version 450\n";
    unsigned binding = 0;
    for (const std::string_view line : split(source, '\n')) {
        const size_t end = line.find(')');
        if (line.starts_with("uniform "))
            text.append(fmt::format("layout(binding = {}) uniform Loose {{ ", binding++)).append(line.substr(8)) +=
                " };\n";
        else if (line.starts_with("layout(") && line.find("local_size") == std::string_view::npos)
            text.append(line.substr(0, end))
                .append(fmt::format(", binding = {}", binding++))
                .append(line.substr(end)) += '\n';
        else
            text.append(line) += '\n';
    }
    return text;
}

VkFormat vulkan_format(runtime::Format format) {
    if (format == runtime::Format{runtime::Layout::R32, runtime::Numeric::Sint})
        return VK_FORMAT_R32_SINT;
    if (format != runtime::Format{})
        fail(ErrorKind::Unsupported, "only the formats of generated programs are known");
    return VK_FORMAT_R8G8B8A8_UNORM;
}

class VulkanRenderer final : public driver::OutsideRenderer {
public:
    explicit VulkanRenderer(const glsl::Source& source)
        : module_{glsl::compile(Stage::Compute, {source.name, with_vulkan_declarations(source.text)}).spirv} {
        if (spirv::inspect(module_).opengl)
            fail(ErrorKind::Unsupported, "the shader breaks Vulkan's rules");
    }

    void dispatch(const CompiledPipeline& /*pipeline*/, const driver::Launch& launch) override {
        const driver::StageState& state = launch.stage(Stage::Compute);
        std::map<std::string, driver::Descriptor> descriptors;
        for (uint32_t row = 0; row < state.resources.size(); ++row)
            descriptors[state.interface->resources[row].name] = state.descriptor(row);

        std::vector<uint32_t> loose(state.interface->uniform_bytes / 4 + 1);
        for (uint32_t i = 0; i + 1 < loose.size(); ++i)
            loose[i] = state.uniform_word(4 * i);
        descriptors["Loose"] = {launch.memory.allocate_words("uniforms", loose).address(), uint32_t(4 * loose.size())};

        const Bound unused{.buffer = client_.buffer(4).whole()};
        std::vector<Bound> bindings;
        for (const nir::Shader shader = spirv::read(module_, {}, false);
             const Resource& resource : shader.interface.resources) {
            bindings.resize(std::max<size_t>(bindings.size(), resource.binding + 1), unused);
            bindings[resource.binding] = bind(launch.memory, resource.kind, descriptors.at(resource.name));
        }
        const vk::testing::Kernel kernel = client_.kernel(module_.words, bindings);
        vk::testing::check(client_.run([&](VkCommandBuffer commands) {
            vk::testing::barrier(commands);
            kernel.bind(commands);
            vkCmdDispatch(commands, launch.workgroups[0], launch.workgroups[1], launch.workgroups[2]);
        }));
        for (const auto& [address, buffer] : storage_)
            launch.memory.write(address, buffer.words.data(), buffer.words.size_bytes());
    }

    void draw(const CompiledPipeline& /*pipeline*/, const driver::Launch& /*launch*/, const Geometry& /*geometry*/,
              const driver::Framebuffer& /*framebuffer*/) override {
        fail(ErrorKind::Unsupported, "only compute shaders run here");
    }

private:
    MappedBuffer upload(runtime::Memory& memory, uint64_t address, uint64_t bytes) {
        const MappedBuffer buffer = client_.buffer(bytes / 4);
        memory.read(address, buffer.words.data(), bytes);
        return buffer;
    }

    VkImageView upload(runtime::Memory& memory, const runtime::Texture& texture) {
        const MappedBuffer texels = upload(memory, texture.address, texture.total_bytes());
        VkImage image = client_.image(vulkan_format(texture.format), texture.size[0], texture.size[1], texture.levels);
        vk::testing::check(client_.run([&](VkCommandBuffer commands) {
            for (uint32_t level = 0; level < texture.levels; ++level) {
                const std::array<uint32_t, 3> size = texture.level_size(level);
                const VkBufferImageCopy copy{.bufferOffset = texture.level_offset(level),
                                             .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, 1},
                                             .imageExtent = {size[0], size[1], 1}};
                vkCmdCopyBufferToImage(commands, texels.handle, image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
            }
        }));
        return client_.view(image, vulkan_format(texture.format));
    }

    VkSampler make_sampler(const runtime::Sampler& sampler) {
        // The filters and the ways to wrap are in Vulkan's order.
        return client_.make(
            vkCreateSampler, vkDestroySampler,
            VkSamplerCreateInfo{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                .magFilter = VkFilter(sampler.mag_filter),
                                .minFilter = VkFilter(sampler.min_filter),
                                .mipmapMode = sampler.mip_filter == runtime::MipFilter::Linear
                                                  ? VK_SAMPLER_MIPMAP_MODE_LINEAR
                                                  : VK_SAMPLER_MIPMAP_MODE_NEAREST,
                                .addressModeU = VkSamplerAddressMode(sampler.wrap[0]),
                                .addressModeV = VkSamplerAddressMode(sampler.wrap[1]),
                                .maxLod = sampler.mip_filter == runtime::MipFilter::None ? 0.25F : VK_LOD_CLAMP_NONE});
    }

    Bound bind(runtime::Memory& memory, ResourceKind kind, const driver::Descriptor& descriptor) {
        if (kind == ResourceKind::SampledImage || kind == ResourceKind::StorageImage)
            return {.type = kind == ResourceKind::SampledImage ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
                                                               : VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                    .image = {make_sampler(descriptor.sampler), upload(memory, descriptor.texture),
                              VK_IMAGE_LAYOUT_GENERAL}};
        const MappedBuffer buffer = upload(memory, descriptor.address, descriptor.size);
        if (kind == ResourceKind::UniformBuffer)
            return {.type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, .buffer = buffer.whole()};
        storage_[descriptor.address] = buffer;
        return {.buffer = buffer.whole()};
    }

    Module module_;
    vk::testing::Client client_;
    std::map<uint64_t, MappedBuffer> storage_;
};

int run_file(const std::string& path) {
    const shader_test::File file = shader_test::read(path);
    const std::vector<glsl::Source>& sources = file.shaders[unsigned(Stage::Compute)];
    if (sources.size() != 1)
        fail(ErrorKind::Unsupported, "only compute shaders run here");
    for (const shader_test::Line& line : file.test)
        if (line.text.starts_with("texture fill") || line.text.starts_with("ssbo 2"))
            fail(ErrorKind::Unsupported, "only 2D textures and buffers that do not alias run here");
    if (file.es)
        fail(ErrorKind::Unsupported, "GLSL ES does not run here");
    VulkanRenderer renderer(sources.front());
    const shader_test::RunResult result =
        shader_test::run(file, {.target = std::string(driver::unoptimized_nir_target), .renderer = &renderer});
    if (result.outcome == shader_test::Outcome::Pass)
        std::puts(R"(PIGLIT: {"result": "pass" })");
    else
        print_out("{}{}\n", result.outcome == shader_test::Outcome::Fail ? "Observed: " : "", result.message);
    return result.outcome == shader_test::Outcome::Pass ? 0 : 1;
}

// See run_with_compiler().
int run_named_files() {
    for (std::string path; std::getline(std::cin, path);) {
        try {
            run_file(path);
        } catch (const std::exception& error) {
            print_out("{}\n", error.what());
        }
        std::putchar('\0');
        std::fflush(stdout);
    }
    return 0;
}

} // namespace
} // namespace tepui::fuzz

int main(int argc, char** argv) {
    try {
        if (argc < 2)
            tepui::fail(tepui::ErrorKind::Usage, "usage: vulkan-shader-runner FILE|-");
        return std::strcmp(argv[1], "-") == 0 ? tepui::fuzz::run_named_files() : tepui::fuzz::run_file(argv[1]);
    } catch (const std::exception& error) {
        tepui::print_to(stderr, "{}\n", error.what());
        return 2;
    }
}
