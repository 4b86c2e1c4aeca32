#include "tools/cli/compile_arguments.h"

#include <algorithm>

#include "api/compile.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

struct StressMode {
    const char* name;
    bool Stress::*field;
};

constexpr StressMode stress_modes[] = {
    {"fallback-scheduler", &Stress::fallback_scheduler},
    {"skip-optimistic-ra", &Stress::skip_optimistic_ra},
    {"tight-registers", &Stress::tight_registers},
    {"spill-all", &Stress::spill_all},
    {"min-threads", &Stress::min_threads},
};

std::string stress_mode_names() {
    std::vector<std::string> names;
    for (const StressMode& mode : stress_modes)
        names.emplace_back(mode.name);
    return join(names, ", ");
}

} // namespace

Stress parse_stress(const std::vector<std::string>& words) {
    Stress stress;
    for (const std::string& word : words) {
        for (const std::string_view name : split_words(word, ", ")) {
            const auto* mode = std::find_if(std::begin(stress_modes), std::end(stress_modes),
                                            [&](const StressMode& known) { return name == known.name; });
            if (mode == std::end(stress_modes))
                fail(ErrorKind::Usage, "unknown stress mode '%s'; there are: %s", std::string(name).c_str(),
                     stress_mode_names().c_str());
            stress.*mode->field = true;
        }
    }
    return stress;
}

Argument CompileArguments::declare(Command& command) {
    const Argument target_argument = command.option("--target", target, "One of: " + backend_names()).value_name("T");
    command.option("--stress", stress, "Force the rare paths: " + stress_mode_names()).value_name("NAME[,NAME]");
    command.flag("--validate", validate, "Check the IR, the register allocation and the hardware's rules");
    command.option("--wave-size", wave_size, "32 or 64, on a target that has both").value_name("N");
    return target_argument;
}

CompileOptions CompileArguments::options() const {
    if (wave_size != 0 && wave_size != 32 && wave_size != 64)
        fail(ErrorKind::Usage, "--wave-size must be 32 or 64");
    CompileOptions options;
    options.stress = parse_stress(stress);
    options.validate = validate;
    options.wave_size = wave_size;
    return options;
}

} // namespace tepui::tools
