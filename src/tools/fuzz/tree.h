// A generated program as a tree of text, in which any node can give way to something simpler.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tepui::fuzz {

// What keeps a program's result defined, such as a mask on an index, is in a node's text and never in a child. So the
// program stays defined when a node is replaced by its `simplest` text, or by a descendant of the same sort.
struct Node {
    std::string text; // each $ stands for the next child
    std::vector<Node> children;
    std::optional<std::string> simplest;
    uint8_t sort = 0; // 0 if no descendant can stand in for it
};

// Indents the lines by their braces.
std::string render(const Node& root);

// Makes the tree smaller for as long as `still_fails` holds, calling it at most `max_attempts` times.
// Greedy and outermost first, repeated until a round gains nothing.
void shrink(Node& root, const std::function<bool(const Node&)>& still_fails, unsigned max_attempts);

} // namespace tepui::fuzz
