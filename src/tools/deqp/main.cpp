// deqp-tepui: runs .shader_test files behind dEQP's command line, so that Mesa's deqp-runner can drive them unchanged.
#include "tools/deqp/protocol.h"
#include "tools/test/case_target.h"

int main(int argc, char** argv) {
    using namespace tepui::tools;
    DeqpArguments arguments;
    CaseTarget target;
    return run_deqp_program({argv + 1, argv + argc}, [&](Command& program) {
        target.declare(program);
        arguments.declare(program);
        program.action([&] {
            return run_deqp_cases(arguments, {target.renderer(), CaseTarget::version(), target.roots, target.runner()},
                                  stdout);
        });
    });
}
