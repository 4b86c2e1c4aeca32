// Draws with Mesa's V3D code on the simulator, and with the source on the nir interpreter, and compares the images:
// v3d-check-mesa-draws DEVICE SHADER_DB_DIR LISTINGS_DIR. This checks the simulator's graphics side against outside
// code.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "api/compile.h"
#include "broadcom/compiler/backend.h"
#include "broadcom/compiler/launch.h"
#include "broadcom/qpu/coding.h"
#include "broadcom/qpu/validate.h"
#include "driver/tests/compare_draws.h"
#include "tools/shader_test/file.h"
#include "util/archive.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

// What a listing does not say: how Mesa laid the shader's interface out. Lists are separated by blanks.
struct MesaCase {
    const char* name;
    // In VPM order, each with its number of components.
    std::vector<std::pair<const char*, unsigned>> attributes;
    // A letter for each varying: perspective, linear or flat.
    const char* varyings;
    // The vec4 slots of "push[N]". "+" continues a matrix, and "y" is the window's y transform.
    const char* vertex_slots;
    const char* fragment_slots;
    const char* samplers = "";
    bool discards = false;
};

const MesaCase mesa_cases[] = {
    {"glmark/1-21", {{"position", 2}, {"uvIn", 2}}, "pp", "", "color1 color2"},
    {"chromeos/16-2", {{"position", 2}, {"localCoord", 2}}, "pp", "sk_RTAdjust", "", "uTextureSampler_0_Stage0"},
    {"chromeos/43-2", {{"inPosition", 2}, {"inColor", 4}, {"inQuadEdge", 4}}, "pppppppp", "sk_RTAdjust", "y"},
    {"skia/61-10",
     {{"position", 2}, {"coverage", 1}, {"color", 4}},
     "lffff",
     "sk_RTAdjust",
     "uDstTextureUpperLeft_Stage1 uDstTextureCoordScale_Stage1 y",
     "uDstTextureSampler_Stage1",
     true},
    {"humus-dynamicbranching/4",
     {{"gl_Vertex", 4}, {"textureCoord", 2}, {"tangent", 3}, {"binormal", 3}, {"normal", 3}},
     "ppppp",
     "camPos gl_ModelViewProjectionMatrix + + +",
     "plxCoeffs hasParallax",
     "Base Bump"},
};

template <typename Row>
const Row& row_named(const std::vector<Row>& rows, std::string_view name) {
    for (const Row& row : rows)
        if (row.name == name)
            return row;
    fail(ErrorKind::Internal, "the interface has no '{}'", name);
}

uint32_t number_after(std::string_view text, std::string_view mark) {
    const std::string_view rest = text.substr(text.find(mark) + mark.size());
    return uint32_t(parse_integer(rest.substr(0, rest.find_first_of("]) "))).value());
}

v3d::Uniform pushed_word(uint32_t index, const char* slot_names, const Interface& interface) {
    const std::vector<std::string_view> slots = split_words(slot_names);
    uint32_t slot = index / 4, column = 0;
    for (; slots.at(slot) == "+"; --slot)
        ++column;
    if (slots[slot] == "y")
        return {v3d::UniformKind::Constant, 0, as_bits(index % 2 == 0 ? 1 : 0)};
    const Uniform& uniform = row_named(interface.uniforms, slots[slot]);
    return {v3d::UniformKind::BufferWord, 0, uniform.offset + column * uniform.matrix_stride + index % 4 * 4};
}

v3d::Uniform annotated_uniform(std::string_view note, const MesaCase& test, const Interface& interface) {
    using Kind = v3d::UniformKind;
    if (note.starts_with("(0x"))
        return {Kind::Constant, 0, number_after(note, "(")};
    if (note.starts_with("(push["))
        return pushed_word(number_after(note, "["),
                           interface.stage == Stage::Vertex ? test.vertex_slots : test.fragment_slots, interface);
    if (note.starts_with("(vp_"))
        return {note.ends_with("offset)") ? Kind::ViewportDepthOffset : Kind::ViewportScale, 0,
                uint32_t(note[4] - 'x')};
    const Resource& sampler = row_named(interface.resources, split_words(test.samplers).at(number_after(note, "tex[")));
    return {note.find(".p0") != note.npos ? Kind::TextureState : Kind::SamplerState,
            uint16_t(&sampler - interface.resources.data()), number_after(note, "| ")};
}

// Both vertex variants store the position as four varyings before the real ones.
void describe_interface(const MesaCase& test, const Interface& interface, bool binning, v3d::Launch& launch) {
    for (const char mode : std::string_view(binning ? "" : test.varyings)) {
        using Mode = v3d::VaryingMode;
        launch.outputs.varyings.emplace_back();
        launch.fragment.varyings.push_back({{},
                                            mode == 'p'   ? Mode::Perspective
                                            : mode == 'l' ? Mode::Linear
                                                          : Mode::Flat});
    }
    launch.fragment.writes_z = test.discards;
    if (interface.stage == Stage::Fragment)
        return;
    launch.outputs.clip_position = binning ? 0 : v3d::no_row;
    launch.outputs.screen_xy = binning ? 4 : 0;
    launch.outputs.screen_z = binning ? v3d::no_row : 2;
    launch.outputs.first_varying = binning ? 10 : 8;
    for (const auto& [name, components] : test.attributes)
        for (uint8_t component = 0; component < components; ++component)
            launch.vertex_inputs.attributes.push_back(
                {uint16_t(row_named(interface.inputs, name).location), component});
}

// `text` starts after "MESA_SHADER_". The uniform stream is the instructions' annotations, in order.
CompiledShader mesa_shader(std::string_view text, const MesaCase& test, const CompiledPipeline& pipeline) {
    CompiledShader shader{text.starts_with("FRAGMENT") ? Stage::Fragment : Stage::Vertex,
                          text.starts_with("VERTEX_BIN")};
    const Interface& interface = *pipeline.interface(shader.stage);
    v3d::Launch launch;
    std::vector<uint64_t> words;
    for (const std::string_view line : split(text, '\n')) {
        if (!line.starts_with("0x"))
            continue;
        words.push_back(std::stoull(std::string(line), nullptr, 16));
        if (const size_t note = line.find('('); note != line.npos)
            launch.uniforms.push_back(annotated_uniform(line.substr(note), test, interface));
    }
    const qpu::Device& device = v3d::device_of(find_backend(pipeline.target).chip());
    const qpu::Threading threading = qpu::infer_threading(device, qpu::decode_program(device, words));
    launch.threads = threading.threads;
    launch.single_segment = threading.single_segment;
    describe_interface(test, interface, shader.binning, launch);
    shader.code = qpu::bytes_from_words(words);
    shader.launch = to_archive(launch);
    return shader;
}

CompiledPipeline mesa_pipeline(const std::string& target, const std::string& listing, const MesaCase& test,
                               const CompiledPipeline& reference) {
    constexpr std::string_view header = "MESA_SHADER_";
    CompiledPipeline pipeline{target, reference.stages};
    for (size_t at = listing.find(header); at != listing.npos;) {
        const size_t first = at + header.size();
        at = listing.find(header, first);
        pipeline.shaders.push_back(mesa_shader(std::string_view(listing).substr(first, at - first), test, pipeline));
    }
    return pipeline;
}

bool check_mesa_case(const MesaCase& test, const std::string& target, const std::string& sources,
                     const std::string& listings) {
    const std::vector<Module> modules =
        shader_test::compile_modules(shader_test::read(sources + "/" + test.name + ".shader_test"));
    const std::string listing = read_text_file(listings + "/" + test.name + ".txt");
    return draws_like_interpreter(target + ", Mesa's " + test.name, modules, [&](const CompiledPipeline& interpreted) {
        return mesa_pipeline(target, listing, test, interpreted);
    });
}

} // namespace
} // namespace tepui::driver

int main(int argc, char** argv) try {
    if (argc != 4 || tepui::find_backend(argv[1]).chip().family != tepui::Family::V3d)
        tepui::fail(tepui::ErrorKind::Usage, "usage: v3d-check-mesa-draws DEVICE SHADER_DB_DIR LISTINGS_DIR");
    bool all_pass = true;
    for (const auto& test : tepui::driver::mesa_cases)
        all_pass &= tepui::driver::check_mesa_case(test, argv[1], argv[2], argv[3]);
    return all_pass ? 0 : 1;
} catch (const std::exception& error) {
    tepui::print_to(stderr, "{}\n", error.what());
    return 1;
}
