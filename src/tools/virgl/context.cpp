// Sends virgl's commands to the library in this process, as a virtual machine's guest would. A command is a header word
// with its operation, object type and length, followed by its payload.
#include "tools/virgl/context.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <sys/uio.h>
extern "C" {
#include <virgl/virglrenderer.h>
}

#include "util/error.h"
#include "util/text.h"

// The library's header leaves this undefined.
struct virgl_box {
    uint32_t x, y, z, width, height, depth;
};

namespace tepui::tools::virgl {
namespace {

constexpr uint32_t context_id = 1;
constexpr uint32_t max_command_words = 0xffff;

// Errors in the GLSL that it writes show nowhere but in its log.
std::string& complaints() {
    static std::string text;
    return text;
}

void check_virgl(int status, std::string_view what) {
    const std::string text = std::exchange(complaints(), {});
    if (status != 0 || !text.empty())
        fail(ErrorKind::Fault, "virglrenderer: {} gave status {}: {}", what, status, text);
}

bool start_virgl() {
    static virgl_renderer_callbacks callbacks{.version = 1, .write_fence = [](void*, uint32_t) {}};
    virgl_set_debug_callback([](const char* pattern, va_list arguments) {
        std::array<char, 1024> line{};
        std::vsnprintf(line.data(), line.size(), pattern, arguments);
        complaints() += line.data();
    });
    const int status =
        virgl_renderer_init(&callbacks, VIRGL_RENDERER_USE_EGL | VIRGL_RENDERER_USE_SURFACELESS, &callbacks);
    // It also announces the version of OpenGL there.
    if (status == 0)
        complaints().clear();
    check_virgl(status, "starting");
    return true;
}

} // namespace

uint32_t stage_number(Stage stage) {
    return std::array{0, 2, 1, 5, 3, 4}[unsigned(stage)];
}

Context::Context() {
    [[maybe_unused]] static const bool started = start_virgl();
    complaints().clear();
    check_virgl(virgl_renderer_context_create(context_id, 5, "tepui"), "making a context");
}

Context::~Context() {
    virgl_renderer_context_destroy(context_id);
    for (uint32_t handle = 1; handle <= resources_; ++handle)
        virgl_renderer_resource_unref(handle);
}

void Context::submit(Op op, std::vector<uint32_t> payload, Object object) {
    if (payload.size() > max_command_words)
        fail(ErrorKind::Unsupported, "this check sends no command of over {} words", max_command_words);
    payload.insert(payload.begin(), uint32_t(op) | uint32_t(object) << 8 | uint32_t(payload.size()) << 16);
    check_virgl(virgl_renderer_submit_cmd(payload.data(), context_id, int(payload.size())),
                fmt::format("command {}/{}", unsigned(op), unsigned(object)));
}

uint32_t Context::create(Object object, std::vector<uint32_t> payload) {
    payload.insert(payload.begin(), ++objects_);
    submit(Op::Create, std::move(payload), object);
    return objects_;
}

void Context::create_and_bind(Object object, std::vector<uint32_t> payload) {
    submit(Op::Bind, {create(object, std::move(payload))}, object);
}

void Context::load(const CompiledPipeline& pipeline) {
    constexpr uint32_t piece_bytes = 4 * 60000, continues = 1U << 31;
    std::vector<uint32_t> handles(6);
    for (const CompiledShader& shader : pipeline.shaders) {
        const uint32_t stage = stage_number(shader.stage), length = shader.code.size() + 1;
        handles[stage] = ++objects_;
        for (uint32_t first = 0; first < length; first += piece_bytes) {
            std::vector<uint32_t> payload{objects_, stage, first == 0 ? length : first | continues, length,
                                          pipeline.interface(shader.stage)->shared_bytes};
            const uint32_t size = std::min(piece_bytes, length - first);
            payload.resize(5 + (size + 3) / 4);
            std::memcpy(&payload[5], shader.code.data() + first, std::min(size, length - 1 - first));
            submit(Op::Create, std::move(payload), Object::Shader);
        }
    }
    for (const CompiledShader& shader : pipeline.shaders)
        submit(Op::BindShader, {handles[stage_number(shader.stage)], stage_number(shader.stage)});
    linked_ = std::move(handles);
}

void Context::link() {
    submit(Op::Link, linked_);
}

uint32_t Context::resource(uint32_t target, uint32_t format, Bind bind, uint32_t width, uint32_t height,
                           uint32_t levels) {
    // Gallium's windows have row 0 at the top, so gl_FragCoord and gl_FrontFacing are right only if the target has too.
    const uint32_t row_0_on_top = bind == Bind::RenderTarget ? 1 : 0;
    virgl_renderer_resource_create_args arguments{
        ++resources_, target, format, uint32_t(bind), width, height, 1, 1, levels - 1, 0, row_0_on_top};
    check_virgl(virgl_renderer_resource_create(&arguments, nullptr, 0), "making a resource");
    virgl_renderer_ctx_attach_resource(context_id, int(resources_));
    return resources_;
}

uint32_t Context::buffer(Bind bind, std::span<const uint8_t> bytes) {
    constexpr uint32_t r8 = 64;
    const uint32_t handle = resource(0, r8, bind, bytes.size(), 1, 1);
    write(handle, 0, bytes.size(), 1, bytes);
    return handle;
}

uint32_t Context::image(Bind bind, uint32_t width, uint32_t height, uint32_t levels) {
    return resource(2, rgba32f, bind, width, height, levels);
}

void Context::write(uint32_t resource, uint32_t level, uint32_t width, uint32_t height,
                    std::span<const uint8_t> bytes) {
    virgl_box box{0, 0, 0, width, height, 1};
    iovec data{const_cast<uint8_t*>(bytes.data()), bytes.size()};
    check_virgl(virgl_renderer_transfer_write_iov(resource, context_id, int(level), 0, 0, &box, 0, &data, 1),
                "writing");
}

void Context::read(uint32_t resource, uint32_t width, uint32_t height, std::span<uint8_t> bytes) {
    virgl_box box{0, 0, 0, width, height, 1};
    iovec data{bytes.data(), bytes.size()};
    check_virgl(virgl_renderer_transfer_read_iov(resource, context_id, 0, 0, 0, &box, 0, &data, 1), "reading");
}

} // namespace tepui::tools::virgl
