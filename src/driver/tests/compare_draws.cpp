#include "driver/tests/compare_draws.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>

#include "driver/device.h"
#include "util/bits.h"
#include "util/print.h"

namespace tepui::driver {
namespace {

// Reproducible values, chosen so that triangles land on the screen and nothing is steep.
class ArbitraryState final : public Bindings {
public:
    explicit ArbitraryState(runtime::Memory& memory) : memory_(memory) {}

    // In sixteenths, so that without perspective vertices fall exactly on subpixels.
    float between(float low, float high) {
        return std::round(16 * (low + (high - low) * float(random_() % 1024) / 1024)) / 16;
    }

    void fill_uniforms(const Interface& interface, std::span<uint8_t> block) override {
        for (const Uniform& uniform : interface.uniforms) {
            for (unsigned i = 0; i < unsigned{uniform.columns} * uniform.rows; ++i) {
                const unsigned column = i / uniform.rows, row = i % uniform.rows;
                const bool is_scale = uniform.columns > 1 ? column == row : row % 2 == 0;
                const float value = is_scale ? between(0.7F, 1) : between(-0.2F, 0.2F);
                const uint32_t word = uniform.type == BaseType::Float ? as_bits(value) : 1;
                std::memcpy(&block[uniform.offset + column * uniform.matrix_stride + 4 * row], &word, 4);
            }
        }
    }

    Descriptor descriptor(const Resource&, uint32_t) override {
        std::vector<uint32_t> texels(4);
        std::generate(texels.begin(), texels.end(), std::ref(random_));
        Descriptor bound;
        bound.texture.address = memory_.allocate_words("texture", texels).address();
        bound.texture.size = {2, 2, 1};
        bound.sampler.mag_filter = bound.sampler.min_filter = runtime::Filter::Linear;
        return bound;
    }

private:
    runtime::Memory& memory_;
    std::mt19937 random_{1};
};

constexpr uint32_t image_side = 96, drawn_vertices = 24;
// No shader writes this.
constexpr float background = -100;

std::vector<float> draw_image(const std::function<Program()>& make_program) {
    Device device;
    const Program program = make_program();
    ArbitraryState state(device.memory);
    const std::vector<Varying>& inputs = program.pipeline().interface(Stage::Vertex)->inputs;
    std::vector<float> vertex_data(inputs.size() * drawn_vertices * 4);
    for (size_t i = 0; i < vertex_data.size(); ++i)
        vertex_data[i] = i % 4 == 3 ? state.between(0.8F, 2) : state.between(-1, 1);
    Draw draw{{runtime::Topology::Triangles, drawn_vertices}};
    const runtime::Format vec4{runtime::Layout::RGBA32, runtime::Numeric::Float};
    for (size_t i = 0; i < inputs.size(); ++i) {
        const auto* first = reinterpret_cast<const uint8_t*>(&vertex_data[i * drawn_vertices * 4]);
        draw.attributes.push_back({inputs[i].location, vec4, {first, drawn_vertices * 16}, 16});
    }
    std::vector<float> image(image_side * image_side * 4, background);
    auto* bytes = reinterpret_cast<uint8_t*>(image.data());
    const Attachment target = borrow_attachment(device.memory, {vec4, image_side, image_side, bytes});
    device.draw(program, state, draw, {image_side, image_side, {target}});
    return image;
}

} // namespace

// Colours pass through 16-bit floats, and vertices snap to subpixels, which moves a few pixels on the edges.
bool draws_like_interpreter(const std::string& label, std::span<const Module> modules, const PipelineMaker& make) {
    const auto interpreted = [&] { return Program(nir_target, modules, {}, {}); };
    const std::vector<float> expected = draw_image(interpreted);
    const std::vector<float> actual = draw_image([&] { return Program(make(interpreted().pipeline())); });

    unsigned drawn = 0, different = 0;
    for (size_t pixel = 0; pixel < expected.size(); pixel += 4) {
        bool same = true;
        for (size_t i = pixel; i < pixel + 4; ++i)
            same &= std::abs(actual[i] - expected[i]) <= 1e-3 + 3e-3 * std::abs(expected[i]);
        drawn += expected[pixel] != background;
        different += !same;
    }
    const bool passes = drawn >= 500 && different * 400 <= drawn;
    print_out("{}: {} of {} drawn pixels differ from the nir interpreter's{}\n", label, different, drawn,
              passes ? "" : ": FAILED");
    return passes;
}

} // namespace tepui::driver
