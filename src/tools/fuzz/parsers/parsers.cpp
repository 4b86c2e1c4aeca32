#include "tools/fuzz/parsers/parsers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "api/c_pipeline.h"
#include "api/container.h"
#include "compiler/arb/arb.h"
#include "compiler/link/link.h"
#include "compiler/nir/form/text.h"
#include "compiler/nir/form/validate.h"
#include "compiler/nir/lowering/lower_types.h"
#include "compiler/nir/named_passes.h"
#include "compiler/spirv/read.h"
#include "driver/program.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "gallium/drivers/drivers.h"
#include "tools/machine/machine.h"
#include "tools/report/statistics.h"
#include "tools/shader_test/commands.h"
#include "tools/shader_test/run.h"
#include "tools/test/cases.h"
#include "tools/test/expectations.h"
#include "tools/test/suite.h"
#include "util/file.h"
#include "util/text.h"
#include "vulkan/config.h"

namespace tepui::fuzz {

namespace {

using Bytes = std::span<const uint8_t>;

// As read_text_file() gives it.
std::string text_of(Bytes input) {
    const std::string text(input.begin(), std::find(input.begin(), input.end(), 0));
    return normalize_text(text);
}

void may_refuse(const auto& work) {
    try {
        work();
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::Internal)
            throw;
    }
}

// For what tepui printed itself.
auto must_take(const auto& read) {
    try {
        return read();
    } catch (const Error& error) {
        fail(ErrorKind::Internal, "printed text does not read back: {}", error.describe());
    }
}

void feed_spirv(Bytes input) {
    const Module module{spirv::words_from_bytes(input.first(input.size() & ~size_t{3}), "input"), "input"};
    const nir::Tuning tuning{.scalar = input.size() % 8 < 4};
    spirv::inspect(module);
    nir::Shader shader = spirv::read(module, tuning);
    nir::validate(shader, "reading", nir::Strictness::AsRead);
    nir::optimize(shader, tuning);
    link::lower_for_key({&shader, 1}, {&tuning, 1}, {.clip_planes = 5, .two_sided_color = true, .color_targets = 2});
    link::link({&shader, 1}, {&tuning, 1});
    if (tuning.scalar) {
        nir::lower_int64(shader);
        nir::lower_small_types(shader);
    }
    nir::validate(shader, "lowering");
}

void feed_nir(Bytes input) {
    nir::Shader shader = nir::parse(text_of(input));
    const std::string printed = nir::print(shader);
    TEPUI_CHECK(must_take([&] { return nir::parse(printed); }).size() == shader.size());
    nir::run_named_passes(shader, "optimize");
}

// The first byte chooses the instruction set, and whether the rest is text or code.
void feed_assembly(Bytes input) {
    constexpr const char* targets[] = {"v3d33", "v3d42", "v3d71", "a630", "gfx1030", "gfx1030-wave32"};
    if (input.empty())
        return;
    const std::string target = targets[input[0] % 8 % std::size(targets)];
    const tools::Machine& machine = tools::find_machine(target, ErrorKind::Internal);
    const Bytes rest = input.subspan(1);
    const bool is_code = (input[0] & 8) != 0;
    const std::vector<uint8_t> code =
        is_code ? std::vector(rest.begin(), rest.end()) : machine.assemble(target, text_of(rest), false);
    const std::string printed = machine.disassemble(target, code, false);
    const std::vector<uint8_t> again = must_take([&] { return machine.assemble(target, printed, false); });
    TEPUI_CHECK(is_code || again == code);
    machine.disassemble(target, code, true);
}

void feed_tgsi(Bytes input) {
    const tgsi::Program program = tgsi::parse(text_of(input));
    const std::string printed = tgsi::print(program);
    TEPUI_CHECK(tgsi::print(must_take([&] { return tgsi::parse(printed); })) == printed);
    for (const Chip& chip : gallium::chips())
        may_refuse([&] { tgsi::measure(program, gallium::driver_of(chip).limits(program.stage)); });
}

// The header says which stage it is for, and the other stage refuses it there.
void feed_arb(Bytes input) {
    for (const Stage stage : {Stage::Vertex, Stage::Fragment})
        may_refuse([&] { arb::to_glsl(stage, {"input", text_of(input)}); });
}

// Whether it asks for more work than a fuzzer can wait for, and yet too little to be refused at once.
bool is_slow(const shader_test::Command& command) {
    using shader_test::Verb;
    const bool makes_work = (command.verb >= Verb::Ssbo && command.verb <= Verb::TextureShadow) ||
                            command.verb == Verb::DrawArrays || command.verb == Verb::FbMultisampled ||
                            command.has(shader_test::form::instanced);
    const double most = command.verb == Verb::Compute ? 4 : makes_work ? 64 : INFINITY;
    return std::any_of(command.numbers.begin(), command.numbers.end(),
                       [&](double number) { return number > most && number <= (1 << 30); });
}

std::vector<Module> stand_in_modules(const char* sections) {
    return shader_test::compile_modules(shader_test::parse("stand-in", sections));
}

// glslang is not ours to fuzz, so the commands run on fixed shaders.
void feed_shader_test(Bytes input) {
    static const std::vector<Module> compute = stand_in_modules(R"([compute shader]
        #version 450
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Data { vec4 data[]; };
        layout(binding = 0) uniform atomic_uint counter;
        layout(r32i) uniform iimage2D img;
        uniform Block { mat3 m[2]; };
        void main() { data[0].xyz = m[1][2] + atomicCounterIncrement(counter) + imageAtomicAdd(img, ivec2(1), 1); })");
    static const std::vector<Module> graphics = stand_in_modules(R"([vertex shader]
        attribute vec4 piglit_vertex, vertex;
        void main() { gl_Position = gl_ModelViewProjectionMatrix * gl_Vertex + piglit_vertex + vertex; }
        [fragment shader]
        uniform sampler2D tex;
        uniform vec4 color[2];
        void main() { gl_FragColor = texture2D(tex, gl_FragCoord.xy / 4.0) + color[1]; })");
    shader_test::File file = shader_test::parse("input", text_of(input));
    const std::vector<shader_test::Command> commands = shader_test::parse_commands(file);
    if (std::any_of(commands.begin(), commands.end(), is_slow))
        return;
    file.width = std::min(file.width, 8U);
    file.height = std::min(file.height, 8U);
    const shader_test::RunResult result =
        shader_test::run(file, {.target = std::string(driver::unoptimized_nir_target),
                                .modules = file.shaders[unsigned(Stage::Compute)].empty() ? graphics : compute});
    if (result.log.find("internal error") != std::string::npos)
        fail(ErrorKind::Internal, "{}", result.log);
}

// Expectation, pattern and case lists, suite files, statistics and the Vulkan driver's options.
void feed_lists(Bytes input) {
    static const int descriptor = memfd_create("list", 0);
    TEPUI_CHECK(ftruncate(descriptor, 0) == 0 &&
                (input.empty() || pwrite(descriptor, input.data(), input.size(), 0) == ssize_t(input.size())));
    const std::string path = fmt::format("/proc/self/fd/{}", descriptor), text = text_of(input);
    may_refuse([&] {
        std::map<std::string, tools::BaselineChange> changes{{"added", {tools::Status::Fail, "cause"}}};
        for (const auto& [name, status] : tools::read_baseline(path))
            changes[name] = {name.size() % 2 == 0 ? tools::Status::Pass : tools::Status::Crash};
        tools::rewrite_baseline(text, changes);
    });
    may_refuse([&] {
        tools::PatternList patterns;
        patterns.add_file(path);
        patterns.matches("spec@glsl-1.10@execution@fs-loop");
    });
    if (text.find(".txt") == std::string::npos) // which would include another file
        may_refuse([&] { tools::read_case_list(path); });
    may_refuse([&] { tools::read_suite(path); });
    may_refuse([&] {
        const tools::StatisticsFile statistics = tools::parse_statistics(text, "input");
        tools::find_path_prefixes(statistics, statistics);
    });
    may_refuse([&] { vk::Config(text, "input").settings_for({.target = "v3d42"}); });
}

// The payload gets a header that fits it, since no mutation would pass the checksum.
void feed_container(Bytes input) {
    may_refuse([&] { from_container(input, "input"); });
    const Bytes payload = input.subspan(std::min(input.size(), container_header_bytes));
    const tepui_pipeline loaded(from_container(wrap_in_container(payload), "input"), {});
    TEPUI_CHECK(to_container(from_container(loaded.container(), "again")) == loaded.container());
    for (const CompiledShader& shader : loaded.pipeline.shaders)
        TEPUI_CHECK(*stage_name(shader.stage) != 0 && *schedule_mode_name(shader.statistics.schedule_mode) != 0);
}

} // namespace

void feed_parser(std::string_view parser, Bytes input) {
    constexpr std::pair<std::string_view, void (*)(Bytes)> parsers[] = {
        {"spirv", feed_spirv},         {"nir", feed_nir},     {"assembly", feed_assembly},       {"tgsi", feed_tgsi},
        {"container", feed_container}, {"lists", feed_lists}, {"shader_test", feed_shader_test}, {"arb", feed_arb},
    };
    for (const auto& entry : parsers)
        if (entry.first == parser)
            return may_refuse([&] { entry.second(input); });
    fail(ErrorKind::Usage, "there is no parser named '{}'", parser);
}

} // namespace tepui::fuzz
