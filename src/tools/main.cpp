// The `tepui` program, which only lists its subcommands.
#include "tools/commands.h"

int main(int argc, char** argv) {
    using namespace tepui::tools;
    return run_program("tepui", "Compile, run and measure GPU shaders, with no GPU", argc, argv, [](Command& program) {
        add_compile_command(program);
        add_explain_command(program);
        add_info_command(program);
        add_targets_command(program);
        add_run_command(program);
        add_exec_command(program);
        add_test_command(program);
        add_junit_command(program);
        add_shader_db_command(program);
        add_report_command(program);
        add_asm_command(program);
        add_disasm_command(program);
        add_replay_command(program);
        add_opt_command(program);
        add_fuzz_command(program);
    });
}
