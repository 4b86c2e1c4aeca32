// The vertex stage is built in nir from the fragment stage's own rows, so the two link whatever the inputs' names and
// shapes are.
#include "tools/run/picture.h"

#include "api/compile.h"
#include "compiler/nir/form/builder.h"
#include "compiler/spirv/read.h"
#include "driver/nir/executor.h"
#include "util/text.h"

namespace tepui::tools {

namespace {

// Its one attribute is the corner's normalised position. The linker must see neither constants nor copies among the
// varyings, or it would fold away the code that is to be counted. So each has its own multiple of the attribute's z
// added.
nir::Shader corner_shader(const Interface& fragment, const nir::Tuning& tuning) {
    nir::Shader shader;
    shader.form.scalar = tuning.scalar;
    shader.interface = {.stage = Stage::Vertex,
                        .inputs = {{.name = "corner", .components = 3}},
                        .outputs = {{.name = "gl_Position", .location = location::position}}};
    nir::Builder b(shader);
    const nir::Value attribute = b.load_input(3, 32, 0, 0), corner = attribute.channels(0, 2);
    const nir::Value zero = b.f32(0), one = b.f32(1);
    const nir::Value doubled = b.fadd(corner, corner);
    const nir::Value clip = b.fsub(doubled, one);
    b.store_output(b.vec({clip, zero, one}), location::position, 0);
    const nir::Value place = b.vec({corner, zero, one});
    float multiple = 1;
    for (const Varying& input : fragment.inputs) {
        if (input.location >= location::first_builtin)
            continue;
        shader.interface.outputs.push_back(input);
        const bool is_float = input.type == BaseType::Float && input.bit_size == 32;
        std::array<nir::Value, 4> words;
        for (unsigned i = 0; i < input.components; ++i)
            words[i] = b.ffma(attribute.channel(2), b.f32(++multiple), is_float ? place.channel(i) : zero);
        b.store_output(b.vec(nir::Values(words.data(), input.components)), input.location, input.component);
    }
    return shader;
}

// A target for each location up to the last that is written, so that no output's cost is left out.
std::vector<runtime::Format> target_formats(const Interface& fragment) {
    std::vector<runtime::Format> formats(1);
    for (const Varying& output : fragment.outputs) {
        if (output.location >= (fragment.fragment.dual_source ? 1 : runtime::max_color_targets))
            continue;
        formats.resize(std::max<size_t>(formats.size(), output.location + 1));
        if (output.type != BaseType::Float)
            formats[output.location].numeric =
                output.type == BaseType::Int ? runtime::Numeric::Sint : runtime::Numeric::Uint;
    }
    return formats;
}

} // namespace

driver::Program compile_for_picture(std::string_view target, std::span<const Module> modules, const VariantKey& key,
                                    const CompileOptions& options) {
    const bool is_interpreted = target == driver::nir_target;
    const Backend& backend = is_interpreted ? driver::interpreter_backend() : find_backend(target);
    std::vector<nir::Shader> stages = read_stages(backend, modules, options);
    // Vulkan's y counts rows in memory. Flipping it would also flip the sign of a derivative.
    stages.back().interface.fragment.origin_upper_left &= spirv::inspect(modules.back()).opengl;
    if (stages.size() == 1)
        stages.insert(stages.begin(), corner_shader(stages[0].interface, backend.tuning(Stage::Vertex, options)));
    for (nir::Shader& stage : stages)
        optimize_stage(backend, stage, options);
    lower_stages_for_key(backend, stages, key, options);
    link_stages(backend, stages, options);
    return is_interpreted ? driver::Program(std::move(stages))
                          : driver::Program(compile_nir(backend, std::move(stages), key, options));
}

Picture Picture::of_size(const std::string& text) {
    constexpr int64_t longest_side = 4096;
    const std::vector<std::string_view> sides = split_words(text, "xX, ");
    const auto side = [&](size_t i) {
        const int64_t pixels = sides.size() == 2 ? parse_integer(sides[i]).value_or(0) : 0;
        if (pixels < 1 || pixels > longest_side)
            fail(ErrorKind::Usage, "--size: expected WIDTHxHEIGHT, each from 1 to {}, not '{}'", longest_side, text);
        return uint32_t(pixels);
    };
    return {side(0), side(1)};
}

void shade_picture(driver::Device& device, const driver::Program& program, driver::Bindings& bindings,
                   Picture& picture) {
    driver::Framebuffer framebuffer{picture.width, picture.height};
    for (const runtime::Format format : target_formats(*program.pipeline().interface(Stage::Fragment)))
        framebuffer.colors.push_back(driver::allocate_attachment(device.memory, format, picture.width, picture.height));
    static constexpr uint8_t corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    constexpr runtime::Format corner_format{runtime::Layout::RG8, runtime::Numeric::Uscaled};
    const driver::Draw draw{.call = {runtime::Topology::TriangleStrip, 4},
                            .attributes = {{0, corner_format, corners, 2}, {1, corner_format, corners, 2}}};
    device.draw(program, bindings, draw, framebuffer);
    const driver::Surface surface = driver::surface_of(device.memory, framebuffer.colors[0]);
    picture.rgba.assign(surface.bytes, surface.texel(0, picture.height));
}

} // namespace tepui::tools
