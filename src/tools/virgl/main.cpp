// tgsi-check-virgl: hands the softpipe target's text to virglrenderer, a TGSI consumer that tepui did not write.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <utility>

#include "api/compile.h"
#include "compiler/spirv/read.h"
#include "gallium/auxiliary/tgsi/text.h"
#include "tools/cli/command.h"
#include "tools/shader_test/run.h"
#include "tools/test/results.h"
#include "tools/virgl/context.h"
#include "tools/virgl/renderer.h"
#include "util/file.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools::virgl {
namespace {

struct CheckArguments {
    std::string mode, output, baseline;
    std::vector<std::string> paths, caselists, roots;
    uint32_t fraction = 1, jobs = 0, least = 1;
};

CaseOutcome link_program(const std::string& path) {
    Context context;
    context.load(compile(find_backend("softpipe"), shader_test::compile_modules(shader_test::read(path)), {}, {}));
    context.link();
    return {Status::Pass};
}

// The other way round: tepui's parser reads the shaders of one of Mesa's listings, and prints the same instructions.
CaseOutcome reprint_listing(const std::string& path) {
    const std::string text = read_text_file(path);
    std::string shader;
    size_t shaders = 0;
    for (const std::string_view line : split(text, '\n')) {
        shader.append(line).append("\n");
        if (!line.ends_with(": END"))
            continue;
        const std::string theirs = std::exchange(shader, {}), ours = tgsi::print(tgsi::parse(theirs));
        // Qualifiers of image accesses are not kept.
        const bool has_image = theirs.find("IMAGE") != std::string::npos;
        if (!has_image && ours.substr(ours.find("  0: ")) != theirs.substr(theirs.find("  0: ")))
            return {Status::Fail, "the instructions print differently", ours};
        ++shaders;
    }
    return {shaders != 0 ? Status::Pass : Status::Fail, "there is no shader"};
}

CaseOutcome run_shader_test(const std::string& path) {
    Renderer renderer;
    shader_test::RunOptions options{"softpipe"};
    options.shade_all = true;
    options.renderer = &renderer;
    const shader_test::RunResult result = shader_test::run(path, options);
    return {std::array{Status::Pass, Status::Fail, Status::Skip, Status::Warn}[unsigned(result.outcome)],
            result.message,
            result.log,
            result.width,
            result.height,
            result.rgba8};
}

// The launch state that the shared kernels expect.
class KernelBindings final : public driver::Bindings {
public:
    KernelBindings(runtime::Memory& memory, const std::filesystem::path& folder)
        : input(memory.allocate_copy("input", read_file(folder / "input.bin"))),
          output(memory.allocate("output", 163840)) {}

    void fill_uniforms(const Interface&, std::span<uint8_t> block) override {
        if (!block.empty())
            block[0] = 8;
    }
    driver::Descriptor descriptor(const Resource& resource, uint32_t) override {
        const runtime::Region& region = resource.binding == 0 ? input : output;
        return {region.address(), uint32_t(region.size())};
    }

    const runtime::Region &input, &output;
};

CaseOutcome run_kernel(const std::string& path) {
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    const std::string name = std::filesystem::path(path).stem();
    Renderer renderer;
    driver::Device device;
    device.renderer = &renderer;
    KernelBindings bindings(device.memory, folder);
    const Module module{spirv::words_from_bytes(read_file(path), path), path};
    device.dispatch(driver::Program("softpipe", {&module, 1}, {}, {}), bindings, {4, 1, 1});

    const bool floats = read_text_file(folder / "types.csv").find("\n" + name + ",float") != std::string::npos;
    const std::vector<uint8_t> expected = read_file(folder / "expected" / (name + ".bin"));
    TEPUI_CHECK(expected.size() == bindings.output.size());
    for (size_t at = 0; at < expected.size(); at += 4) {
        uint32_t got = 0, wanted = 0;
        std::memcpy(&got, &bindings.output.bytes()[at], 4);
        std::memcpy(&wanted, &expected[at], 4);
        if (got != wanted &&
            !(floats && std::abs(as_float(got) - as_float(wanted)) <= 1e-3F * (1 + std::abs(as_float(wanted)))))
            return {Status::Fail, fmt::format("word {} is 0x{:x}, and 0x{:x} was expected", at / 4, got, wanted)};
    }
    return {Status::Pass};
}

int run_check(const CheckArguments& arguments) {
    const std::map<std::string, CaseOutcome (*)(const std::string&)> checks{
        {"link", link_program}, {"run", run_shader_test}, {"kernel", run_kernel}, {"reprint", reprint_listing}};
    if (!checks.contains(arguments.mode))
        fail(ErrorKind::Usage, "the mode is link, run, kernel or reprint");
    const auto check = checks.at(arguments.mode);
    CaseGroup group;
    group.run = [check](const std::string& path) -> CaseOutcome {
        try {
            return check(path);
        } catch (const Error& error) {
            return {Status::Fail, error.what(), error.describe()};
        }
    };
    CaseFinder finder(arguments.roots);
    for (const std::string& list : arguments.caselists)
        for (const std::string& entry : read_case_list(list))
            group.cases.push_back(finder.find(entry));
    // Programs of different applications share their stems.
    for (const std::string& place : arguments.paths)
        for (const std::string& path : find_shader_tests(place))
            group.cases.push_back({arguments.mode == "run" ? finder.name(path) : path, path});
    shuffle_cases(group.cases);
    keep_fraction(group.cases, arguments.fraction, 1);
    if (!arguments.baseline.empty())
        group.baseline = read_baseline(arguments.baseline);
    group.pool = {arguments.jobs,
                  300,
                  0,
                  {{"LP_NUM_THREADS", "0"}, {"GALLIVM_PERF", "nopt"}, {"MESA_SHADER_CACHE_DISABLE", "true"}}};
    group.repeat_command = {std::filesystem::read_symlink("/proc/self/exe"), arguments.mode};

    std::filesystem::create_directories(arguments.output);
    const std::vector<CaseResult> results = run_groups({group}, {arguments.output, false, stdout});
    write_result_files(arguments.output, results);
    size_t passed = 0, failed = 0;
    for (const CaseResult& result : results) {
        passed += result.status == Status::Pass;
        if (is_failing(result.status) && ++failed <= 25)
            print_out("  {},{}: {}\n", result.name, status_name(result.status), result.message);
    }
    return failed == 0 && passed >= arguments.least ? exit_success : exit_failure;
}

} // namespace
} // namespace tepui::tools::virgl

int main(int argc, char** argv) {
    using namespace tepui::tools;
    virgl::CheckArguments arguments;
    return run_program(
        "tgsi-check-virgl", "Check tepui's TGSI against virglrenderer", argc, argv, [&](Command& program) {
            program.option("mode", arguments.mode, "link or run .shader_test files, run a kernel, or reprint a listing")
                .required();
            program.option("paths", arguments.paths, "Files and folders");
            program.option("--output", arguments.output, "The folder for results and logs").required();
            program.option("--caselist", arguments.caselists, "Cases below --root");
            program.option("--root", arguments.roots, "Where the cases of a list are");
            program.option("--baseline", arguments.baseline, "Expected failures");
            program.option("--fraction", arguments.fraction, "Run every Nth case");
            program.option("--least", arguments.least, "Fail unless this many cases pass");
            program.option("-j,--jobs", arguments.jobs, "Worker processes");
            program.action([&] { return virgl::run_check(arguments); });
        });
}
