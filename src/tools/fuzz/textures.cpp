// A texture of any shape and format, with a few functions that each look it up in one of GLSL's ways.
//
// Filters are nearest. A coordinate lies at a texel's centre, or for a gather at its corner; a level is a whole number,
// a layer is within a quarter of one, and a depth reference lies midway between stored values. So no hardware's
// precision can change which texel is read. Levels halve exactly, as their sizes are powers of two.
#include <algorithm>
#include <bit>

#include "tools/fuzz/resources.h"
#include "tools/fuzz/texels.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr unsigned sample_count = 4;

enum class Form : uint8_t { Plain, Bias, Lod, Grad, Fetch, Gather, Size, Levels, QueryLod };

class TextureWriter {
public:
    TextureWriter(Random& random, const Frame& frame, unsigned unit, Resources& resources)
        : random_(random), frame_(frame), resources_(resources), unit_(unit), name_(fmt::format("sampled{}", unit)) {
        do
            shape_ = random.pick(shapes);
        while (frame.es && (is(ImageDim::D1) || is(ImageDim::Rect)));
        multisampled_ = !frame.without.multisampling && is(ImageDim::D2) && random.percent(20);
        if (multisampled_)
            shape_.name = shape_.target = shape_.arrayed ? "2DMSArray" : "2DMS";
        shadow_ = !is(ImageDim::D3) && !only_fetches() && random.percent(30);
        format_ = shadow_ ? TexelFormat::any_depth(random) : TexelFormat::any_color(random, shape_);
        choose_size();
    }

    void write() {
        const bool narrow = frame_.es && format_.bits == 8 && random_.percent(70);
        resources_.declarations.push_back(fmt::format("layout(binding = {}) uniform {} {}sampler{}{} {};\n", unit_,
                                                      narrow ? "mediump" : "highp", format_.prefix(), shape_.name,
                                                      shadow_ ? "Shadow" : "", name_));
        write_commands();
        for (unsigned made = 0; made < 3;)
            if (const Form form =
                    random_.among({Form::Plain, Form::Plain, Form::Bias, Form::Lod, Form::Lod, Form::Grad, Form::Grad,
                                   Form::Fetch, Form::Gather, Form::Gather, Form::Size, Form::Levels, Form::QueryLod});
                allows(form))
                write_function(form, fmt::format("look{}_{}", unit_, made++));
    }

private:
    bool is(ImageDim dim) const { return shape_.dim == dim; }
    bool only_fetches() const { return is(ImageDim::Buffer) || multisampled_; }
    bool has_levels() const { return !is(ImageDim::Rect) && !only_fetches(); }
    std::string floats() const { return vector_type("", shape_.axes); }
    std::string integers() const { return vector_type("i", shape_.axes); }
    std::string size_constant(const char* prefix) const { return vector_constant(prefix, shape_.axes, size_); }

    void choose_size() {
        const bool mipmapped = has_levels() && random_.percent(65);
        for (unsigned i = 0; i < shape_.axes; ++i)
            size_[i] = int(mipmapped ? 1U << random_.between(i == 0 ? 1 : 0, 3) : random_.between(2, 11));
        if (is(ImageDim::Cube))
            size_[1] = size_[0];
        levels_ = mipmapped ? std::bit_width(unsigned(std::ranges::max(size_))) : 1;
        base_level_ = mipmapped && random_.percent(20) ? 1 : 0;
        layers_ = random_.between(1, 4);
    }

    void write_commands() {
        std::array<unsigned, 3> stored{};
        for (unsigned i = 0; i < shape_.axes; ++i)
            stored[i] = unsigned(size_[i]) << base_level_;
        if (shape_.arrayed)
            stored[shape_.axes] = layers_ * (is(ImageDim::Cube) ? 6 : 1);
        resources_.commands += texture_commands(random_, unit_, shape_, format_,
                                                multisampled_ ? sample_count : levels_ + base_level_, stored);
        if (only_fetches())
            return;
        const auto set = [&](const std::string& name, const char* value) {
            append_format(resources_.commands, "texparameter {} {} {}\n", shape_.target, name, value);
        };
        set("min", levels_ > 1 ? "nearest_mipmap_nearest" : "nearest");
        set("mag", "nearest");
        if (base_level_ != 0)
            set("base_level", "1");
        for (unsigned i = 0; i < shape_.axes && !is(ImageDim::Rect) && !is(ImageDim::Cube); ++i)
            set(fmt::format("wrap_{:c}", "str"[i]), random_.among({"repeat", "mirrored_repeat", "clamp_to_edge"}));
        if (shadow_)
            set("compare_func", random_.among({"less", "lequal", "greater", "gequal"}));
        else if (random_.percent(20))
            set(fmt::format("swizzle_{:c}", random_.among({'r', 'g', 'b', 'a'})),
                random_.among({"red", "green", "blue", "alpha", "zero", "one"}));
    }

    bool allows(Form form) const {
        const bool cube_array = is(ImageDim::Cube) && shape_.arrayed;
        switch (form) {
        case Form::Plain: return !only_fetches() && (frame_.stage != Stage::Fragment || frame_.derivatives);
        case Form::Bias: return frame_.derivatives && has_levels() && !(shadow_ && shape_.arrayed && shape_.axes == 2);
        case Form::Lod:
            return has_levels() && !(shadow_ && (is(ImageDim::Cube) || (shape_.arrayed && shape_.axes == 2)));
        case Form::Grad: return !only_fetches() && !(shadow_ && cube_array);
        case Form::Fetch: return !is(ImageDim::Cube) && !shadow_;
        case Form::Gather: return shape_.axes == 2 && !multisampled_;
        case Form::Size: return true;
        case Form::Levels: return (has_levels() || multisampled_) && !frame_.es;
        case Form::QueryLod: return frame_.derivatives && levels_ > 1 && !frame_.es;
        }
        return false;
    }

    // The function takes the texel from the bits of `a`, and all else from those of `b`.
    void write_function(Form form, const std::string& function) {
        const bool implicit =
            form == Form::Bias || form == Form::QueryLod || (form == Form::Plain && frame_.stage == Stage::Fragment);
        std::string text = "uvec4 " + function + "(uint a, uint b) {\n";
        // An implicit level is the same in the whole quad. In a cube it is 0, so that the quad fits on one face.
        if (implicit)
            append_format(text, "int level = {};\n", is(ImageDim::Cube) ? 0 : random_.below(levels_));
        else
            append_format(text, "int level = int(b % {}u);\n",
                          form == Form::Plain || form == Form::Gather ? 1 : levels_);
        if (form == Form::Size) {
            const std::string size = "textureSize(" + name_ + (has_levels() ? ", level)" : ")");
            text += "return " + padded_to_uints(size, shape_.axes + (shape_.arrayed ? 1 : 0));
        } else if (form == Form::Levels) {
            text += fmt::format("return uvec4(texture{}({}))", multisampled_ ? "Samples" : "QueryLevels", name_);
        } else if (form == Form::QueryLod) {
            text += position(form, true) + "return uvec4(textureQueryLod(" + name_ + ", at).xyxy + 8.5)";
        } else {
            text += form == Form::Fetch ? texel(false) : position(form, implicit);
            const std::string call = form == Form::Fetch ? fetch() : form == Form::Gather ? gather() : sample(form);
            append_format(text, "{}vec4 found = {}vec4({});\nreturn {}", format_.prefix(), format_.prefix(), call,
                          format_.to_uints("found"));
        }
        resources_.declarations.push_back(text + ";\n}\n");
        (implicit ? resources_.quad_lookups : resources_.lookups).push_back(function + "($, $)");
    }

    // Declares `texel`, which lies inside the level unless it may wrap.
    std::string texel(bool may_wrap) const {
        const std::string bits = integers() + "(uvec3(a, a >> 5, a >> 10) & 31u)";
        return integers() + " texel = " + bits +
               (may_wrap ? " - 9" : " % max(" + size_constant("i") + " >> level, 1)") + ";\n";
    }

    // Declares `at`: the coordinates without the layer, or a cube's direction.
    std::string position(Form form, bool implicit) {
        const bool cube = is(ImageDim::Cube), by_pixel = implicit && levels_ > 1;
        std::string text = texel(!cube);
        if (by_pixel)
            text = integers() + " texel = " + integers() + "(ivec3(gl_FragCoord.xy, 0) + ivec3(table[2].xyz & 6u))" +
                   (cube ? fmt::format(" % {};\n", size_[0]) : ";\n");
        // A gather stays off a cube's edges, where it would read other faces.
        if (form == Form::Gather && cube)
            text += "texel = max(texel, 1);\n";
        text += floats() +
                " stride = " + (is(ImageDim::Rect) ? "vec2(1.0)" : "float(1 << level) / " + size_constant("")) + ";\n";
        const std::string scaled =
            "(" + floats() + (form == Form::Gather ? "(texel)) * stride" : "(texel) + 0.5) * stride");
        if (!cube)
            return text + floats() + " at = " + scaled + ";\n";
        append_format(text, "uint face = {} % 6u;\nvec3 at = vec3({} * 2.0 - 1.0, face < 3u ? 1 : -1) * 4.0;\n",
                      by_pixel ? "table[3].x" : "(a >> 15)", scaled);
        return text + "at = " + turned_to_face("at") + ";\n";
    }

    static std::string turned_to_face(const std::string& vector) {
        return "(face % 3u == 0u ? " + vector + ".zxy : face % 3u == 1u ? " + vector + ".xzy : " + vector + ")";
    }

    // One layer below and one above the array are clamped into it.
    std::string layer() {
        return fmt::format("float((b >> 4) % {}u) - {}", layers_ + 2, random_.among({"0.75", "1.0", "1.25"}));
    }

    static std::string reference() { return "(float((b >> 8) % 15u) + 0.5) / 15.0"; }

    std::string offset() {
        const auto number = [&] { return int(random_.below(16)) - 8; };
        return vector_constant("i", shape_.axes, {number(), number(), number()});
    }

    // `at`, and what follows it in the same vector.
    std::string coordinates(const std::vector<std::string>& rest) const {
        const unsigned width = (is(ImageDim::Cube) ? 3 : shape_.axes) + rest.size();
        return rest.empty() ? "at" : vector_type("", width) + "(at, " + join(rest, ", ") + ")";
    }

    // One of the two spans a texel of the level along one axis, and the other is shorter.
    std::string gradients() {
        const auto along_an_axis = [&](const char* scale) {
            std::array<int, 3> axis{};
            axis[random_.below(shape_.axes)] = random_.among({1, -1});
            const std::string vector = "stride * " + vector_constant("", shape_.axes, axis) + scale;
            return is(ImageDim::Cube) ? turned_to_face("vec3(" + vector + " * 8.0, 0)") : vector;
        };
        const std::string longer = along_an_axis(""), shorter = along_an_axis(" * 0.125");
        return random_.percent(50) ? longer + ", " + shorter : shorter + ", " + longer;
    }

    std::string sample(Form form) {
        const bool cube = is(ImageDim::Cube), projects = !cube && !shape_.arrayed && random_.percent(30);
        const bool shadow_2d_array = shadow_ && shape_.arrayed && shape_.axes == 2;
        const bool offsets = !cube && !(frame_.es && shadow_2d_array && form != Form::Grad) && random_.percent(40);
        std::vector<std::string> rest;
        if (shape_.arrayed)
            rest.push_back(layer());
        else if (shadow_ && shape_.axes == 1)
            rest.emplace_back("7.0"); // unused
        const bool reference_apart = shadow_ && cube && shape_.arrayed;
        if (shadow_ && !reference_apart)
            rest.push_back(reference());
        if (projects && random_.percent(50))
            rest.resize(3 - shape_.axes, "7.0");
        if (projects)
            rest.emplace_back("1.0");
        std::string text = fmt::format("texture{}{}{}({}, {}{}", projects ? "Proj" : "",
                                       form == Form::Lod    ? "Lod"
                                       : form == Form::Grad ? "Grad"
                                                            : "",
                                       offsets ? "Offset" : "", name_, coordinates(rest),
                                       projects ? " * (float(b >> 12 & 3u) - 1.5)" : "");
        if (reference_apart)
            text += ", " + reference();
        if (form == Form::Lod || form == Form::Grad)
            text += ", " + (form == Form::Lod ? "float(level)" : gradients());
        if (offsets)
            text += ", " + offset();
        return text + (form == Form::Bias ? ", float(b & 1u))" : ")");
    }

    std::string fetch() {
        const std::string by = !only_fetches() && random_.percent(40) ? offset() : "";
        std::string at = by.empty() ? "texel" : "texel - " + by;
        if (shape_.arrayed)
            at = fmt::format("ivec{}({}, (b >> 4) % {}u)", shape_.axes + 1, at, layers_);
        if (multisampled_)
            append_format(at, ", int((b >> 8) % {}u)", sample_count);
        return std::string(by.empty() ? "texelFetch(" : "texelFetchOffset(") + name_ + ", " + at +
               (has_levels() ? ", level" : "") + (by.empty() ? ")" : ", " + by + ")");
    }

    std::string gather() {
        std::string arguments = name_ + ", " + (shape_.arrayed ? coordinates({layer()}) : "at");
        if (shadow_)
            arguments += ", " + reference();
        const uint32_t choice = is(ImageDim::Cube) ? 0 : random_.below(4);
        if (choice == 1 || choice == 2)
            arguments += ", " + (choice == 1 ? offset() : "ivec2(uvec2(b >> 14, b >> 18) & 15u) - 8");
        else if (choice == 3)
            arguments += ", ivec2[](" + join({offset(), offset(), offset(), offset()}, ", ") + ")";
        if (!shadow_)
            append_format(arguments, ", {}", random_.below(4));
        return std::string("textureGather") + std::array{"(", "Offset(", "Offset(", "Offsets("}[choice] + arguments +
               ")";
    }

    Random& random_;
    const Frame& frame_;
    Resources& resources_;
    unsigned unit_;
    std::string name_;
    Shape shape_{};
    TexelFormat format_{};
    bool shadow_ = false;
    bool multisampled_ = false;
    std::array<int, 3> size_{1, 1, 1}; // of the base level
    unsigned levels_ = 1; // from the base level on
    unsigned base_level_ = 0;
    unsigned layers_ = 1; // or cubes
};

} // namespace

void add_texture(Random& random, const Frame& frame, unsigned unit, Resources& resources) {
    TextureWriter(random, frame, unit, resources).write();
}

} // namespace tepui::fuzz
