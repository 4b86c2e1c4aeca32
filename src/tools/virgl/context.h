// A context of virglrenderer, which turns TGSI text into GLSL and runs it on the host's OpenGL.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/compiled.h"

namespace tepui::tools::virgl {

// The numbers of virgl's protocol.
enum class Op : uint8_t {
    Create = 1,
    Bind = 2,
    Viewport = 4,
    Framebuffer = 5,
    VertexBuffers = 6,
    Draw = 8,
    SamplerViews = 10,
    IndexBuffer = 11,
    Constants = 12,
    Samplers = 18,
    UniformBuffer = 27,
    BindShader = 31,
    ShaderBuffers = 34,
    MemoryBarrier = 36,
    LaunchGrid = 37,
    Link = 52,
};
enum class Object : uint8_t {
    None,
    Blend,
    Rasterizer,
    DepthStencil,
    Shader,
    VertexElements,
    SamplerView,
    Sampler,
    Surface
};
enum class Bind : uint32_t {
    RenderTarget = 2,
    Texture = 8,
    Vertices = 16,
    Indices = 32,
    Uniforms = 64,
    Storage = 16384
};
inline constexpr uint32_t rgba32f = 31;

uint32_t stage_number(Stage stage);

// Whatever the library refuses or complains of is thrown as a fault. One context exists at a time.
class Context {
public:
    Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();

    void submit(Op op, std::vector<uint32_t> payload, Object object = Object::None);
    // Returns the handle, which goes before the payload.
    uint32_t create(Object object, std::vector<uint32_t> payload);
    void create_and_bind(Object object, std::vector<uint32_t> payload);
    void load(const CompiledPipeline& pipeline);
    // A draw or a launch does this too.
    void link();

    uint32_t buffer(Bind bind, std::span<const uint8_t> bytes);
    // Of four floats a texel.
    uint32_t image(Bind bind, uint32_t width, uint32_t height, uint32_t levels);
    // A buffer's width is in bytes.
    void write(uint32_t resource, uint32_t level, uint32_t width, uint32_t height, std::span<const uint8_t> bytes);
    void read(uint32_t resource, uint32_t width, uint32_t height, std::span<uint8_t> bytes);

private:
    uint32_t resource(uint32_t target, uint32_t format, Bind bind, uint32_t width, uint32_t height, uint32_t levels);

    std::vector<uint32_t> linked_;
    uint32_t objects_ = 0;
    uint32_t resources_ = 0;
};

template <typename T>
std::span<uint8_t> bytes_of(std::vector<T>& values) {
    return {reinterpret_cast<uint8_t*>(values.data()), values.size() * sizeof(T)};
}

} // namespace tepui::tools::virgl
