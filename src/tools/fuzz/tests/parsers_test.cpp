#include <filesystem>

#include <gtest/gtest.h>

#include "tools/fuzz/parsers/parsers.h"
#include "util/error.h"
#include "util/file.h"

namespace tepui::fuzz {

// Each folder has seeds for the parser of its name, and the inputs on which it once failed.
TEST(Parsers, TakeOrRefuseTheStoredInputs) {
    namespace fs = std::filesystem;
    size_t count = 0;
    for (const auto& file : fs::recursive_directory_iterator(TEPUI_SOURCE_DIR "/src/tools/fuzz/parsers/inputs")) {
        if (file.is_directory())
            continue;
        EXPECT_NO_THROW(feed_parser(file.path().parent_path().filename().string(), read_file(file.path())))
            << file.path();
        ++count;
    }
    EXPECT_GE(count, 6U);
    EXPECT_THROW(feed_parser("glsl", {}), Error);
}

} // namespace tepui::fuzz
