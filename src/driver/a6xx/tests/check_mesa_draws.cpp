// Draws with Mesa's a630 code on the simulator, and with the source on the nir interpreter, and compares the images:
// a630-check-mesa-draws SHADER_DB_DIR LISTINGS_DIR. This checks the simulator's graphics side against outside code.
#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "driver/tests/compare_draws.h"
#include "freedreno/ir3/launch.h"
#include "freedreno/isa/instruction.h"
#include "tools/shader_test/file.h"
#include "util/archive.h"
#include "util/error.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::driver {
namespace {

// What a listing does not say: the names of Mesa's attributes and uniforms, in its order, separated by blanks.
struct A630Case {
    const char* name;
    const char* attributes;
    const char* vertex_uniforms;
    const char* fragment_uniforms;
    const char* samplers = "";
};

const A630Case a630_cases[] = {
    {"glmark/1-21", "position uvIn", "", "color1 color2"},
    {"chromeos/16-2", "position localCoord", "sk_RTAdjust", "", "uTextureSampler_0_Stage0"},
    {"humus-dynamicbranching/4", "gl_Vertex textureCoord tangent binormal normal",
     "camPos gl_ModelViewProjectionMatrix", "plxCoeffs hasParallax", "Base Bump"},
};

template <typename Row>
const Row& named(const std::vector<Row>& rows, std::string_view name) {
    const auto found = std::find_if(rows.begin(), rows.end(), [&](const Row& row) { return row.name == name; });
    if (found == rows.end())
        fail(ErrorKind::Internal, "the interface has no '{}'", name);
    return *found;
}

// `name` starts with a register, such as "hr4.x".
ir3::RegisterBinding binding_at(std::string_view name, ir3::Semantic semantic, uint32_t location, uint8_t mask) {
    const bool half = name.starts_with('h');
    const size_t dot = name.find('.');
    const int64_t vector = parse_integer(name.substr(half ? 2 : 1, dot - (half ? 2 : 1))).value_or(0);
    return {semantic, location, mask, uint8_t(4 * vector + std::string_view("xyzw").find(name.at(dot + 1))), half};
}

class MesaShaderReader {
public:
    MesaShaderReader(const A630Case& test, const Interface& interface) : test_(test), interface_(interface) {
        launch_.full_registers = adreno::lane_registers / 4;
        launch_.varying_words = 8;
        launch_.slots.resize(interface.resources.size() + 2);
        uint32_t unit = 0;
        for (const std::string_view name : split_words(is_vertex() ? "" : test.samplers)) {
            launch_.slots[&named(interface.resources, name) - interface.resources.data()] = {unit, unit};
            ++unit;
        }
    }

    CompiledShader read(const std::string& listing) {
        const size_t start = listing.find(is_vertex() ? " VERT shader" : " FRAG shader");
        const std::string text = listing.substr(start, listing.find("Native code", start) - start);
        for (const std::string_view line : split(text, '\n'))
            read_line(std::string(line));
        shader_.stage = interface_.stage;
        shader_.launch = to_archive(launch_);
        return shader_;
    }

private:
    bool is_vertex() const { return interface_.stage == Stage::Vertex; }

    void read_line(const std::string& line) {
        uint64_t word = 0;
        std::array<unsigned, 5> n{};
        if (std::sscanf(line.c_str(), "0x%16" SCNx64, &word) == 1 && !line.ends_with(':')) {
            for (unsigned byte = 0; byte < 8; ++byte)
                shader_.code.push_back(uint8_t(word >> 8 * byte));
        } else if (std::sscanf(line.c_str(), "@const(c%u.x) %x, %x, %x, %x", &n[0], &n[1], &n[2], &n[3], &n[4]) == 5) {
            launch_.first_const_word = 4 * n[0] - uint32_t(launch_.const_words.size());
            for (unsigned i = 1; i < 5; ++i)
                launch_.const_words.push_back({ir3::ConstKind::Immediate, n[i]});
        } else if (std::sscanf(line.c_str(), "; ubo_ranges c%u.x", &n[0]) == 1) {
            upload_uniforms(4 * n[0]);
        } else if (std::sscanf(line.c_str(), "@tex%*s src=%u, bindless=0, samp=%u, tex=%u, wrmask=%x", &n[0], &n[1],
                               &n[2], &n[3]) == 4) {
            const ir3::RegisterBinding place = binding_at(line.substr(5), {}, 0, uint8_t(n[3]));
            launch_.prefetches.push_back(
                {n[0], uint8_t(n[2]), uint8_t(n[1]), place.mask, place.first_register, place.half});
        } else if (line.starts_with("@in(") && is_vertex()) {
            const std::string_view name = split_words(test_.attributes).at(launch_.inputs.size());
            launch_.inputs.push_back(
                binding_at(line.substr(4), ir3::Semantic::Location, named(interface_.inputs, name).location, 15));
        } else if (line.starts_with("@in(")) {
            launch_.inputs.push_back(binding_at(line.substr(4), ir3::Semantic::PerspectiveWeights, 0, 3));
        } else if (line.find(": outputs:") != std::string::npos) {
            const std::vector<std::string_view> words = split_words(line);
            for (size_t i = 3; i + 1 < words.size(); i += 2) {
                const uint32_t place = !is_vertex() ? 0 : i == 3 ? location::position : uint32_t(i - 5) / 2;
                launch_.outputs.push_back(binding_at(words[i], ir3::Semantic::Location, place, 15));
            }
        }
    }

    // Mesa packs them with no padding.
    void upload_uniforms(uint32_t first_const) {
        for (const std::string_view name : split_words(is_vertex() ? test_.vertex_uniforms : test_.fragment_uniforms)) {
            const Uniform& uniform = named(interface_.uniforms, name);
            for (unsigned column = 0; column < uniform.columns; ++column, first_const += uniform.rows)
                launch_.uploads.push_back({uint32_t(interface_.resources.size()), 0,
                                           (uniform.offset + column * uniform.matrix_stride) / 4, uniform.rows,
                                           first_const});
        }
    }

    const A630Case& test_;
    const Interface& interface_;
    CompiledShader shader_;
    ir3::ShaderLaunch launch_;
};

bool check_a630_case(const A630Case& test, const std::string& sources, const std::string& listings) {
    const std::vector<Module> modules =
        shader_test::compile_modules(shader_test::read(sources + "/" + test.name + ".shader_test"));
    const std::string listing = read_text_file(listings + "/" + test.name + ".txt");
    return draws_like_interpreter(std::string("a630, Mesa's ") + test.name, modules, [&](CompiledPipeline pipeline) {
        pipeline.target = "a630";
        for (const CompiledStage& stage : pipeline.stages)
            pipeline.shaders.push_back(MesaShaderReader(test, stage.interface).read(listing));
        return pipeline;
    });
}

} // namespace
} // namespace tepui::driver

int main(int argc, char** argv) try {
    if (argc != 3)
        tepui::fail(tepui::ErrorKind::Usage, "usage: a630-check-mesa-draws SHADER_DB_DIR LISTINGS_DIR");
    bool all_pass = true;
    for (const auto& test : tepui::driver::a630_cases)
        all_pass &= tepui::driver::check_a630_case(test, argv[1], argv[2]);
    return all_pass ? 0 : 1;
} catch (const std::exception& error) {
    tepui::print_to(stderr, "{}\n", error.what());
    return 1;
}
