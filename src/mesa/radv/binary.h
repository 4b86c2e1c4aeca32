// A finished program in the form that RADV takes it, from either compiler.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "ac_binary.h"
#include "mesa/radv/request.h"

namespace tepui::mesa {

struct RadvBinary {
    ac_shader_config config{};
    std::vector<uint32_t> words; // the code, its padding, and constant data
    uint32_t code_bytes = 0; // without the last two; 0 says that the compile has failed
    std::string ir, listing;
    std::array<uint32_t, aco_num_statistics> statistics{};
};

// Fills in the listing if the request asks for one, and those statistics that follow from the code alone.
void describe_code(const RadvRequest& request, RadvBinary& binary);

// With TEPUI_ESTIMATES=1, the code of both compilers is described by tepui, and its loops stand for its branches.
bool compares_compilers();

// Calls ACO, and keeps what it makes.
RadvBinary compile_with_aco(const RadvRequest& request);

void hand_over(const RadvRequest& request, RadvBinary& binary, aco_callback* build_binary, void** result);

} // namespace tepui::mesa
