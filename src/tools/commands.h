// The subcommands of `tepui`. Each lives in the folder of its job.
#pragma once

#include "tools/cli/command.h"

namespace tepui::tools {

void add_compile_command(Command& program);
void add_explain_command(Command& program);
void add_opt_command(Command& program);
void add_test_command(Command& program);
void add_junit_command(Command& program);
void add_shader_db_command(Command& program);
void add_report_command(Command& program);
void add_asm_command(Command& program);
void add_disasm_command(Command& program);
void add_replay_command(Command& program);
void add_info_command(Command& program);
void add_targets_command(Command& program);
void add_run_command(Command& program);
void add_exec_command(Command& program);
void add_fuzz_command(Command& program);

} // namespace tepui::tools
