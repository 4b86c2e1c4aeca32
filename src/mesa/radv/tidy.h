// What is left of RADV's optimisation loops for a shader that tepui will optimise anyway.
#pragma once

struct nir_shader;

namespace tepui::mesa {

// For a stage that was tidied for tepui, and is now merged with one that only ACO takes: does the lowering that ACO
// needs.
void finish_for_aco(nir_shader* shader);

} // namespace tepui::mesa
