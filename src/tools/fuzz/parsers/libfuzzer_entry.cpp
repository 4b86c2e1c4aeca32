// One program holds every libFuzzer target, and the name that it is started by chooses the parser.
#include <cerrno>

#include "tools/fuzz/parsers/parsers.h"

// An exception that leaves this ends the program, which libFuzzer reports with its message.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
    tepui::fuzz::feed_parser(program_invocation_short_name, {bytes, size});
    return 0;
}
