// Compiles SPIR-V modules for every target, and prints a line for each result, for ci/check-arm64 to compare.
//
// usage: hash-code MODULE.spv...
// Neighbouring modules whose names are alike up to the first dot are the stages of one pipeline. A line has a hash of
// the whole container, so of the code, its launch state and its statistics; or else the reason for a refusal.
#include <cstdio>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "tepui/tepui.h"

namespace {

std::string pipeline_of(const std::string& path) {
    return path.substr(0, path.find('.', path.rfind('/') + 1));
}

// FNV-1a.
unsigned long long hash_of(std::span<const unsigned char> bytes) {
    unsigned long long hash = 0xcbf29ce484222325;
    for (const unsigned char byte : bytes)
        hash = (hash ^ byte) * 0x100000001b3;
    return hash;
}

void print_hashes(std::span<char*> paths) {
    std::vector<std::vector<char>> files;
    std::vector<tepui_module> modules(paths.size());
    std::vector<const tepui_module*> stages;
    for (size_t i = 0; i < paths.size(); ++i) {
        std::ifstream file(paths[i], std::ios::binary);
        const auto& bytes = files.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
        modules[i] = {sizeof(tepui_module), reinterpret_cast<const uint32_t*>(bytes.data()), bytes.size() / 4};
        stages.push_back(&modules[i]);
    }
    for (size_t i = 0; const tepui_target* target = tepui_get_target(i); ++i) {
        const tepui_compile_info info{sizeof info, target->name, stages.data(), stages.size()};
        tepui_pipeline* pipeline = nullptr;
        tepui_error* error = nullptr;
        std::printf("%s %s ", pipeline_of(paths[0]).c_str(), target->name);
        if (tepui_compile(&info, &pipeline, &error) == TEPUI_OK) {
            size_t size = 0;
            const auto* bytes = static_cast<const unsigned char*>(tepui_pipeline_bytes(pipeline, &size));
            std::printf("compiled %016llx\n", hash_of({bytes, size}));
        } else {
            std::printf("refused: %s\n", tepui_error_message(error));
        }
        tepui_pipeline_destroy(pipeline);
        tepui_error_destroy(error);
    }
}

} // namespace

int main(int argc, char** argv) {
    for (int first = 1, end = 1; first < argc; first = end) {
        while (end < argc && pipeline_of(argv[end]) == pipeline_of(argv[first]))
            ++end;
        print_hashes({argv + first, argv + end});
    }
    return 0;
}
