// Prints a program's tree, and shrinks it. The method is hierarchical delta debugging (Misherghi and Su, ICSE 2006): on
// each level of the tree, ever shorter runs of nodes are replaced by their simplest form while the failure stays.
#include "tools/fuzz/tree.h"

#include <algorithm>
#include <utility>

#include "util/text.h"

namespace tepui::fuzz {

namespace {

void append_node(const Node& node, std::string& out) {
    size_t next = 0;
    for (const char c : node.text)
        if (c == '$')
            append_node(node.children[next++], out);
        else
            out.push_back(c);
}

class Shrinker {
public:
    Shrinker(Node& root, const std::function<bool(const Node&)>& still_fails, unsigned max_attempts)
        : root_(root), still_fails_(still_fails), attempts_left_(max_attempts) {}

    // Level by level, so that whole statements go before any expression is looked into.
    bool round() {
        bool gained = false;
        for (std::vector<Node*> level{&root_}; !level.empty();) {
            std::vector<Node*> below;
            gained |= remove_runs(level);
            for (Node* node : level) {
                while (hoist(*node))
                    gained = true;
                for (Node& child : node->children)
                    below.push_back(&child);
            }
            level = std::move(below);
        }
        return gained;
    }

private:
    bool accepted() {
        if (attempts_left_ == 0)
            return false;
        --attempts_left_;
        return still_fails_(root_);
    }

    // Simplifies long runs of nodes at once, then ever shorter ones. Later nodes go first, as they use the earlier.
    bool remove_runs(std::vector<Node*> nodes) {
        bool gained = false;
        std::reverse(nodes.begin(), nodes.end());
        for (size_t run = std::max<size_t>(nodes.size() / 2, 1); run > 0; run /= 2) {
            std::erase_if(nodes, [](const Node* node) { return !node->simplest || node->text == node->simplest; });
            for (size_t first = 0; first < nodes.size(); first += run) {
                std::vector<Node> saved;
                for (size_t i = first; i < std::min(first + run, nodes.size()); ++i)
                    saved.push_back(
                        std::exchange(*nodes[i], Node{nodes[i]->simplest.value_or(""), {}, {}, nodes[i]->sort}));
                if (accepted())
                    gained = true;
                else
                    for (size_t i = 0; i < saved.size(); ++i)
                        *nodes[first + i] = std::move(saved[i]);
            }
        }
        return gained;
    }

    bool hoist(Node& node) {
        for (size_t i = 0; i < node.children.size() && node.sort != 0; ++i) {
            if (node.children[i].sort != node.sort)
                continue;
            Node saved = std::exchange(node, Node(node.children[i]));
            if (accepted())
                return true;
            node = std::move(saved);
        }
        return false;
    }

    Node& root_;
    const std::function<bool(const Node&)>& still_fails_;
    unsigned attempts_left_;
};

} // namespace

std::string render(const Node& root) {
    std::string flat, out;
    append_node(root, flat);
    size_t depth = 0;
    for (const std::string_view line : split_words(flat, "\n")) {
        depth -= line.starts_with('}') ? 1 : 0;
        out.append(line.starts_with('[') && !out.empty() ? "\n" : "")
            .append(4 * depth, ' ')
            .append(line)
            .push_back('\n');
        depth += line.ends_with('{') ? 1 : 0;
    }
    return out;
}

void shrink(Node& root, const std::function<bool(const Node&)>& still_fails, unsigned max_attempts) {
    Shrinker shrinker(root, still_fails, max_attempts);
    while (shrinker.round()) {
    }
}

} // namespace tepui::fuzz
