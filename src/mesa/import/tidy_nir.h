// What the adapters that skip Mesa's optimisation loops share.
#pragma once

struct nir_shader;

namespace tepui::mesa {

// Folds constants until no branch is decided by one, and removes the code that this leaves dead.
void remove_dead_branches(nir_shader* shader);

} // namespace tepui::mesa
