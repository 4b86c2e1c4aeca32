// It is the first frame, with the mouse at rest. Every texture is the same square of noise.
#include "tools/run/player_inputs.h"

#include <algorithm>
#include <random>

#include "compiler/spirv/binary.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

constexpr uint32_t noise_side = 256;

std::vector<uint8_t> noise_texels() {
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): each run must draw the same picture
    std::vector<uint8_t> bytes(size_t{4} * noise_side * noise_side);
    std::ranges::generate(bytes, [&] { return uint8_t(random() >> 8); });
    return bytes;
}

std::string size_and_reciprocal(uint32_t width, uint32_t height) {
    return fmt::format("f32:{},{},{},{}", width, height, 1.0 / width, 1.0 / height);
}

} // namespace

std::string PlayerInputs::value_of(std::string_view name, const Picture& picture) const {
    if (const auto parameter = parameters_.find(std::string(name)); parameter != parameters_.end())
        return fmt::format("f32:{}", parameter->second);
    if (name == "iResolution")
        return fmt::format("f32:{},{},1", picture.width, picture.height);
    if (name == "iChannelResolution")
        return fmt::format("f32:{0},{0},1,{0},{0},1,{0},{0},1,{0},{0},1", noise_side);
    if (name == "MVP") // from the unit square to clip space
        return "f32:2,0,0,0,0,2,0,0,0,0,1,0,-1,-1,0,1";
    if (name == "FrameDirection")
        return "i32:1";
    if (name == "OutputSize" || name == "FinalViewportSize")
        return size_and_reciprocal(picture.width, picture.height);
    // Such as SourceSize and PassOutputSize2.
    if (name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("Size"))
        return size_and_reciprocal(noise_side, noise_side);
    return {};
}

std::vector<uint8_t> PlayerInputs::buffer_content(const Resource& buffer, const Picture& picture) const {
    std::vector<uint8_t> bytes(align_up(buffer.size, 4));
    for (const Module& module : modules_) {
        std::map<uint32_t, std::string_view> types;
        std::map<std::pair<uint32_t, uint32_t>, std::string_view> members;
        for (spirv::Binary in(module); in.advance();) {
            if (in.opcode() == SpvOpName)
                types[in.word(1)] = in.string(2);
            if (in.opcode() == SpvOpMemberName)
                members[{in.word(1), in.word(2)}] = in.string(3);
            if (in.opcode() != SpvOpMemberDecorate || in.word(3) != SpvDecorationOffset ||
                types[in.word(1)] != buffer.name)
                continue;
            const std::string value = value_of(members[{in.word(1), in.word(2)}], picture);
            const std::vector<uint8_t> content = value.empty() ? std::vector<uint8_t>() : load_content(value);
            if (in.word(4) + content.size() <= bytes.size())
                std::ranges::copy(content, bytes.begin() + in.word(4));
        }
    }
    return bytes;
}

std::vector<std::string> PlayerInputs::supply(const CompiledPipeline& pipeline, const Picture& picture,
                                              runtime::Memory& memory, ArgumentBindings& bindings) const {
    std::vector<std::string> uniforms;
    for (const CompiledStage& stage : pipeline.stages) {
        for (const Resource& resource : stage.interface.resources)
            if (resource.kind == ResourceKind::UniformBuffer)
                bindings.bind_default(memory, resource, buffer_content(resource, picture));
            else if (resource.kind == ResourceKind::SampledImage && resource.dim == ImageDim::D2)
                bindings.bind_default(memory, resource, noise_texels(), noise_side);
        for (const Uniform& uniform : stage.interface.uniforms) {
            const std::string value = value_of(split(uniform.name, '.').back(), picture);
            if (value.empty())
                continue;
            // A file may declare it with fewer components, as in `uniform vec2 iResolution`.
            const std::vector<std::string_view> given = split(split(value, ':').back(), ',');
            std::vector<std::string> words(given.begin(), given.end());
            words.resize(size_t{uniform.rows} * uniform.columns * std::max(uniform.array_size, 1U), "0");
            uniforms.push_back(uniform.name + "=" + join(words, ","));
        }
    }
    return uniforms;
}

} // namespace tepui::tools
