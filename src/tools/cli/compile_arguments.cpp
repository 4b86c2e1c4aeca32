#include "tools/cli/compile_arguments.h"

#include "api/compile.h"
#include "api/stress.h"
#include "util/text.h"

namespace tepui::tools {

Stress parse_stress(const std::vector<std::string>& words) {
    return parse_stress_modes(join(words, ","));
}

Argument CompileArguments::declare(Command& command, const std::string& more_on_target) {
    const Argument target_argument =
        command.option("--target", target, "One of: " + backend_names() + more_on_target).value_name("T");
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
