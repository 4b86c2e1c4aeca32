// A storage image of any shape and format. Either nothing writes it, or each invocation keeps to a texel of its own.
#include "tools/fuzz/resources.h"
#include "tools/fuzz/texels.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr TexelFormat atomic_formats[] = {
    {"r32ui", Channel::Uint, 32}, {"r32i", Channel::Sint, 32}, {"r32f", Channel::Float, 32}};

// Sizes with at least `texels` in all. A cube's faces are its third coordinate.
std::array<unsigned, 3> image_size(Random& random, const Shape& shape, unsigned coordinates, unsigned texels) {
    std::array<unsigned, 3> size{1, 1, 1};
    if (shape.dim == ImageDim::Cube) {
        size[2] = shape.arrayed ? 6 * random.between(1, 3) : 6;
        while (size[0] * size[1] * size[2] < texels)
            size[1] = ++size[0];
        return size;
    }
    for (unsigned i = 1; i < coordinates; ++i)
        size[i] = random.between(2, 7);
    size[0] = divide_up(texels, size[1] * size[2]);
    return size;
}

// `image` and `place` are the first two arguments.
std::string atomic_statement(Random& random, const TexelFormat& texels, const std::string& arguments) {
    if (texels.channel == Channel::Float)
        return "tally.x += uint(int(imageAtomicExchange(" + arguments + ", float($ & 4095u))));\n";
    const std::string operand = vector_type(texels.prefix(), 1) + "($)";
    // Random words would never be equal.
    if (random.percent(20))
        return "tally.y += uint(imageAtomicCompSwap(" + arguments + ", imageLoad(" + arguments + ").x ^ " +
               vector_type(texels.prefix(), 1) + "($ & 1u), " + operand + "));\n";
    const std::string call = std::string("imageAtomic") +
                             random.among({"Add", "Min", "Max", "And", "Or", "Xor", "Exchange"}) + "(" + arguments +
                             ", " + operand + ")";
    return random.percent(70) ? "tally.z += uint(" + call + ");\n" : call + ";\n";
}

} // namespace

void add_image(Random& random, const Frame& frame, unsigned unit, Resources& resources) {
    const Shape shape = random.pick(shapes);
    const bool read_only = random.percent(25), atomics = !read_only && random.percent(35);
    const TexelFormat texels = atomics ? random.pick(atomic_formats) : TexelFormat::any_color(random, shape);
    const unsigned size_width = shape.axes + (shape.arrayed ? 1 : 0);
    const unsigned coordinates = shape.dim == ImageDim::Cube ? 3 : size_width;
    const std::array<unsigned, 3> size = image_size(random, shape, coordinates, frame.invocations());
    resources.commands += texture_commands(random, unit, shape, texels, 1, size) +
                          fmt::format("image texture {} {}\n", unit, texels.gl_name());

    const auto declare = [&](const char* qualifier, const char* stem) {
        std::string name = fmt::format("{}{}", stem, unit);
        resources.declarations.push_back(fmt::format("layout({}, binding = {}) {}uniform {}image{} {};\n", texels.name,
                                                     unit, qualifier, texels.prefix(), shape.name, name));
        return name;
    };
    // Two variables for one image may alias, unless they are `restrict`.
    const bool twins = !frame.without.readonly_aliases && !read_only && !atomics && random.percent(40);
    const std::string loaded =
        declare(read_only || twins ? "readonly " : random.among({"", "coherent ", "restrict "}), "image");
    const std::string stored = twins ? declare("writeonly ", "twin") : loaded;
    const std::string type = vector_type("i", coordinates);
    resources.declarations.push_back(
        fmt::format("{} place{}(uint i) {{ return {}(uvec3(i % {}u, i / {}u % {}u, i / {}u)); }}\n", type, unit, type,
                    size[0], size[0], size[1], size[0] * size[1]));
    resources.lookups.push_back(padded_to_uints("imageSize(" + stored + ")", size_width));

    const std::string place = read_only ? fmt::format(", place{}($ % {}u)", unit, size[0] * size[1] * size[2])
                                        : fmt::format(", place{}(id)", unit);
    const std::string load = texels.to_uints("imageLoad(" + loaded + place + ")");
    if (read_only || !frame.derivatives)
        resources.lookups.push_back(load);
    if (read_only)
        return;
    const std::string store = "imageStore(" + stored + place + ", " + texels.from_uints("uvec4($, $, $, id)") + ");\n";
    resources.statements.push_back(store);
    resources.statements.push_back("tally += " + load + ";\n" + store + "tally ^= " + load + ";\n");
    for (unsigned i = 0; i < 3 && atomics; ++i)
        resources.statements.push_back(atomic_statement(random, texels, loaded + place));
    resources.final_lookups.push_back(load);
}

} // namespace tepui::fuzz
