// Connects the runner of cases, which knows only paths and statuses, to the .shader_test runner.
#include "tools/test/case_target.h"

#include <filesystem>
#include <utility>

#include "driver/program.h"
#include "tepui_config.h"
#include "tools/shader_test/run.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::tools {

void CaseTarget::declare(Command& command) {
    CompileArguments::declare(command);
    command.option("--root", roots, "Where the cases of a list are").value_name("DIR");
    command.flag("--no-skips", no_skips, "Fail a case that needs a feature which the target lacks");
    command.flag("--skip-limits", skip_limits, "Skip a case whose shaders are past a limit of the target");
    command.flag("--shade-all", shade_all, "Also shade the pixels that no probe depends on");
    command.flag("--trap-undefined", trap_undefined, trap_undefined_help);
}

std::vector<std::string> CaseTarget::words() const {
    std::vector<std::string> all{"--target", target};
    if (!stress.empty())
        all.insert(all.end(), {"--stress", join(stress, ",")});
    if (wave_size != 0)
        all.insert(all.end(), {"--wave-size", std::to_string(wave_size)});
    for (const auto& [given, flag] : {std::pair{validate, "--validate"},
                                      {no_skips, "--no-skips"},
                                      {skip_limits, "--skip-limits"},
                                      {shade_all, "--shade-all"},
                                      {trap_undefined, "--trap-undefined"}})
        if (given)
            all.emplace_back(flag);
    for (const std::string& root : roots)
        all.insert(all.end(), {"--root", std::filesystem::absolute(root).string()});
    return all;
}

CaseRunner CaseTarget::runner() const {
    if (target.empty())
        fail(ErrorKind::Usage, "--target is required");
    driver::check_runnable(target);
    return [settings = shader_test::RunOptions{.target = target,
                                               .compile = options(),
                                               .shade_all = shade_all,
                                               .skip_limits = skip_limits,
                                               .trap_undefined = trap_undefined},
            skip = no_skips ? Status::Fail : Status::Skip](const std::string& path) {
        using enum shader_test::Outcome;
        shader_test::RunResult result = shader_test::run(path, settings);
        return CaseOutcome{result.outcome == Pass   ? Status::Pass
                           : result.outcome == Warn ? Status::Warn
                           : result.outcome == Skip ? skip
                                                    : Status::Fail,
                           std::move(result.message),
                           std::move(result.log),
                           result.width,
                           result.height,
                           std::move(result.rgba8)};
    };
}

std::string CaseTarget::version() {
    return TEPUI_VERSION;
}

} // namespace tepui::tools
