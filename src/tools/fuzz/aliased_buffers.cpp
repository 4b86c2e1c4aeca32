// Several storage blocks that are views of one buffer: of different types and qualifiers, at the buffer's own binding
// or at another that has a range of it. None is `restrict`, so a write through one shows through all. Each invocation
// keeps to its own cell of the buffer.
#include <utility>

#include "tools/fuzz/resources.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr unsigned viewed_binding = 2;
constexpr unsigned cell_bytes = 32;
// A view can start this far into the buffer, which is as coarse as any driver's alignment. The cells follow.
constexpr unsigned range_offset = 256;

struct ElementType {
    const char* name;
    unsigned stride;
    unsigned bits;
    const char* load; // a uvec4, of the element @. Floats are only stored, as other bits might be denormals or NaNs
    const char* store;
};

constexpr ElementType element_types[] = {
    {"uint", 4, 32, "uvec4(@)", "@ = $"},
    {"ivec2", 8, 32, "uvec4(@.xyyx)", "@ = ivec2($, $)"},
    {"uvec3", 16, 32, "@.xyzx", "@ = uvec3($, $, ~id)"},
    {"uvec4", 16, 32, "@", "@ = uvec4($, id, $, 5)"},
    {"uvec4", 16, 32, "@.wyyw", "@.zx = uvec2($, $)"},
    {"vec2", 8, 32, nullptr, "@ = vec2($ & 4095u, -3)"},
    {"uint64_t", 8, 64, "unpackUint2x32(@ * 3ul).xyyx", "@ = uint64_t($) * 0x9e3779b97f4a7c15ul"},
    {"i64vec2", 16, 64, "uvec4(@.xyxy >> ivec4(0, 7, 32, 45))", "@ = i64vec2(int($), $) << 17"},
    {"u64vec3", 32, 64, "uvec4(@.xyzz >> uvec4(9, 20, 32, 0))", "@ = u64vec3($, $, id) * 0xfedcba9876543ul"},
    {"i64vec4", 32, 64, "uvec4(@ >> 23)", "@.wy = -i64vec2($, $)"},
    {"uint16_t", 2, 16, "uvec4(@)", "@ = uint16_t($)"},
    {"i16vec4", 8, 16, "uvec4(@)", "@.yzw = i16vec3($, $, id)"},
    {"int8_t", 1, 8, "uvec4(@)", "@ = int8_t($)"},
    {"u8vec2", 2, 8, "uvec4(@.xyyx)", "@ = u8vec2($, $)"},
};

struct View {
    std::string name;
    ElementType type;
    std::string_view qualifier;
    unsigned first_cell = 0; // of the first invocation

    bool readable() const { return type.load != nullptr && qualifier != "writeonly "; }
    bool writable() const { return qualifier != "readonly "; }
};

class AliasWriter {
public:
    AliasWriter(Random& random, const Frame& frame, Resources& resources)
        : random_(random), frame_(frame), resources_(resources) {}

    void write() {
        const unsigned bytes = frame_.invocations() * cell_bytes;
        append_format(resources_.commands, "ssbo {} {}\n", viewed_binding, range_offset + bytes);
        add_view(element_types[0], "", bytes);
        for (unsigned count = random_.between(2, 4); views_.size() < count;) {
            const ElementType type = random_.pick(element_types);
            const char* const readonly = frame_.without.readonly_aliases ? "" : "readonly ";
            if (type.bits == 32 || frame_.sized_types || (type.bits == 64 && frame_.int64))
                add_view(type,
                         type.load == nullptr
                             ? "writeonly "
                             : random_.among({"", "", readonly, readonly, "writeonly ", "coherent ", "volatile "}),
                         bytes);
        }
        for (unsigned i = 0; i < 6; ++i)
            resources_.statements.push_back(accesses("id"));
        // With one invocation's number for `id`, an address is uniform, and can take another path to memory.
        for (unsigned i = 0; i < 2; ++i) {
            const std::string one = fmt::format("{}u", random_.below(frame_.invocations()));
            resources_.statements.push_back("if (id == " + one + ") {\n" + accesses(one) + "}\n");
        }
        for (const View& view : views_)
            if (view.readable() && !frame_.derivatives)
                resources_.lookups.push_back(access(view.type.load, view, "id"));
        std::vector<std::string> words;
        for (unsigned i = 0; i < cell_bytes / 4; ++i) {
            words.push_back(element(views_[0], "id", fmt::format("{}u", i)));
            if (words.size() == 4)
                resources_.final_lookups.push_back("uvec4(" + join(std::exchange(words, {}), ", ") + ")");
        }
    }

private:
    void add_view(const ElementType& type, const char* qualifier, unsigned cells_bytes) {
        View view{fmt::format("view{}", views_.size()), type, qualifier, range_offset / cell_bytes};
        unsigned binding = viewed_binding;
        if (!views_.empty() && random_.percent(50)) {
            const unsigned offset = random_.among({0U, range_offset});
            binding += views_.size();
            view.first_cell -= offset / cell_bytes;
            append_format(resources_.commands, "ssbo {} range {} {} {}\n", binding, viewed_binding, offset,
                          range_offset + cells_bytes - offset);
        }
        resources_.declarations.push_back(fmt::format("layout(std430, binding = {}) {}buffer View{} {{ {} {}[]; }};\n",
                                                      binding, qualifier, views_.size(), type.name, view.name));
        resources_.lookups.push_back("uvec4(" + view.name + ".length())");
        views_.push_back(view);
    }

    static std::string element(const View& view, const std::string& id, const std::string& within_cell) {
        return fmt::format("{}[({} + {}u) * {}u + {}]", view.name, id, view.first_cell, cell_bytes / view.type.stride,
                           within_cell);
    }

    // The pattern, with an element of the invocation's cell for its @. Most are in the first half, so that they meet.
    std::string access(std::string pattern, const View& view, const std::string& id) {
        const unsigned count = cell_bytes / view.type.stride;
        const std::string index = random_.percent(25) ? fmt::format("$ % {}u", count)
                                                      : fmt::format("{}u", random_.below(std::max(count / 2, 1U)));
        return pattern.replace(pattern.find('@'), 1, element(view, id, index));
    }

    // A run of loads, stores and atomics, which tempts a compiler to merge or reorder them.
    std::string accesses(const std::string& id) {
        std::string text, last_load;
        for (unsigned left = random_.between(2, 6); left > 0; --left) {
            const View& view = random_.pick(views_);
            if (view.readable() && (!view.writable() || random_.percent(40)))
                text += last_load = "tally = tally * 3u + " + access(view.type.load, view, id) + ";\n";
            else if (&view == views_.data() && random_.percent(30))
                text += access(fmt::format("tally.w += atomic{}(@, $);\n",
                                           random_.among({"Add", "Min", "Max", "And", "Or", "Xor", "Exchange"})),
                               view, id);
            else
                text += access(view.type.store, view, id) + ";\n" + (random_.percent(50) ? last_load : "");
        }
        return text;
    }

    Random& random_;
    const Frame& frame_;
    Resources& resources_;
    std::vector<View> views_;
};

} // namespace

void add_aliased_buffers(Random& random, const Frame& frame, Resources& resources) {
    AliasWriter(random, frame, resources).write();
}

} // namespace tepui::fuzz
