// A program is a set of global variables, functions that change them, and a final hash of them, which keeps them all
// live. Every loop has a counter that nothing else writes. Invocations meet only through commutative atomics whose
// results are unused, and through barriers and derivatives outside all control flow.
#include "tools/fuzz/generator.h"

#include <algorithm>

#include "tools/fuzz/expressions.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr uint8_t statement_sort = 6;
constexpr unsigned window_side = 8;
constexpr unsigned counter_count = 4;

constexpr const char* common_declarations =
    "layout(binding = 0) uniform isampler2D numbers;\n"
    "layout(binding = 1) uniform sampler2D levels;\n"
    "layout(binding = 2) uniform sampler2D quarters;\n"
    "const uvec4 constants[3] = uvec4[](uvec4(7, 1, 90, 4000), uvec4(-5), uvec4(2, 3, 5, 8));\n"
    "uint id;\n";
constexpr const char* memory_lookups[] = {"table[$ & 7u]", "table[$ % 3u + 2u]", "constants[$ % 3u]"};
constexpr const char* texture_lookups[] = {
    "uvec4(texelFetch(numbers, ivec2($ & 15u, $ & 15u), 0).xxwx)",
    "uvec4(textureLod(numbers, (vec2($ & 15u, $ & 15u) + 0.5) / 16.0, 0.0).xyxx)",
    "uvec4(textureGather(numbers, vec2($ % 15u + 1u, $ % 15u + 1u) / 16.0))",
    "uvec4(textureLod(levels, vec2(0.5), float($ & 3u)) * 9.0 + 0.5)",
    "uvec4(textureLodOffset(quarters, vec2($ & 7u, $ & 7u) / 8.0 + 0.0625, 0.0, ivec2(1, -2)) * 5.0 + 0.5)",
};
constexpr const char* copy_to_colour = "[fragment shader]\n"
                                       "layout(location = 0) flat in uvec4 result;\n"
                                       "layout(location = 0) out ivec4 colour;\n"
                                       "void main() { colour = ivec4(result); }\n";
constexpr const char* pixel_position = "gl_Position = vec4((vec2(id & 7u, id >> 3) + 0.5) / 4.0 - 1.0, 0.0, 1.0);\n";

Node sequence(std::vector<Node> nodes) {
    return {std::string(nodes.size(), '$'), std::move(nodes)};
}

Node removable(Node node) {
    node.simplest = "";
    node.sort = statement_sort;
    return node;
}

class Generator {
public:
    Generator(uint64_t seed, Stage stage)
        : random_(seed), expressions_(random_), stage_(stage), depth_(random_.between(1, 4)),
          control_percent_(random_.among({0U, 10U, 25U, 40U})), local_size_(random_.among({7U, 16U, 48U, 64U, 96U})),
          derivatives_(stage == Stage::Fragment && random_.percent(50)), table_in_block_(random_.percent(50)) {}

    Program generate() {
        if (random_.percent(70))
            expressions_.lookups.assign(std::begin(memory_lookups), std::end(memory_lookups));
        if (random_.percent(50))
            expressions_.lookups.insert(expressions_.lookups.end(), std::begin(texture_lookups),
                                        std::end(texture_lookups));
        if (stage_ == Stage::Compute && random_.percent(50))
            expressions_.lookups.insert(expressions_.lookups.end(), {"results[id]", "inputs[$ & 7u]"});
        const Node body = shader_body();
        return {
            {"[require]\nGL CORE >= 4.5\nGLSL >= 4.50\nSIZE 8 8\n" + stage_frame() + "[test]\n" + commands(), {body}},
            stage_ == Stage::Compute ? 4 * (1 + 2 * local_size_) : 0};
    }

private:
    // The shader sections, with a $ for the functions that end in `uvec4 work()`.
    std::string stage_frame() const {
        const std::string table =
            table_in_block_ ? "layout(std140) uniform Block { uvec4 table[8]; };\n" : "uniform uvec4 table[8];\n";
        const std::string work = table + common_declarations + "$";
        const std::string flat_result = "layout(location = 0) flat out uvec4 result;\n";
        switch (stage_) {
        case Stage::Compute:
            return format("[compute shader]\nlayout(local_size_x = %u) in;\nshared uint exchange[%u];\n"
                          "layout(std430, binding = 0) buffer Results { uint counters[%u]; uvec4 results[]; };\n"
                          "layout(std430, binding = 1) readonly buffer Inputs { uvec4 inputs[]; };\n",
                          local_size_, local_size_, counter_count) +
                   work + "void main() {\nid = gl_GlobalInvocationID.x;\nresults[id] = work();\n}\n";
        case Stage::Vertex:
            return "[vertex shader]\n" + flat_result + work +
                   "void main() {\nid = uint(gl_VertexID);\nresult = work();\n" + pixel_position + "}\n" +
                   copy_to_colour;
        case Stage::Geometry:
            return "[vertex shader]\nlayout(location = 0) out uint vertex;\n"
                   "void main() { vertex = uint(gl_VertexID); gl_Position = vec4(0.0); }\n"
                   "[geometry shader]\nlayout(points) in;\nlayout(points, max_vertices = 2) out;\n"
                   "layout(location = 0) in uint vertex[];\n" +
                   flat_result + work +
                   "void main() {\nfor (uint part = 0u; part < 2u; ++part) {\n"
                   "id = 2u * (part == 0u ? vertex[0] : uint(gl_PrimitiveIDIn)) + part;\nuvec4 hash = work();\n"
                   "if (hash.x % 8u == 0u)\ncontinue;\nresult = hash;\n" +
                   pixel_position + "EmitVertex();\n}\n}\n" + copy_to_colour;
        case Stage::Fragment: break;
        }
        return "[vertex shader]\nlayout(location = 0) in vec4 piglit_vertex;\nlayout(location = 0) out vec2 pixel;\n"
               "void main() { gl_Position = piglit_vertex; pixel = piglit_vertex.xy * 4.0 + 4.0; }\n"
               "[fragment shader]\nlayout(location = 0) in vec2 pixel;\nlayout(location = 0) out ivec4 colour;\n" +
               work + "void main() {\nid = uint(gl_FragCoord.x) + 8u * uint(pixel.y);\ncolour = ivec4(work());\n}\n";
    }

    std::string commands() {
        std::string text =
            "texture integer 0 (16, 16) (16, 123456789) GL_R32I\ntexture miptree 1\ntexture rgbw 2 (8, 8)\n";
        const auto words = [&] {
            const uint32_t a = random_.word(), b = random_.word(), c = random_.below(9), d = random_.word();
            return format("%u %u %u %u\n", a, b, c, d);
        };
        for (unsigned i = 0; i < 8; ++i)
            text += format("uniform uvec4 table[%u] ", i) + words();
        if (stage_ != Stage::Compute)
            return text + format("texture storage 3 2D GL_RGBA32I (1 %u %u)\nfb tex 2d 3\n", window_side, window_side) +
                   (stage_ == Stage::Fragment
                        ? "draw rect -1 -1 2 2\n"
                        : format("draw arrays GL_POINTS 0 %u\n", stage_ == Stage::Vertex ? 64 : 32));
        text += format("ssbo 0 %u\nssbo 1 128\n", 16 * (1 + 2 * local_size_));
        for (unsigned i = 0; i < 32; ++i)
            text += format("ssbo 1 subdata int %u %d\n", 4 * i, int32_t(random_.word()));
        return text + "compute 2 1 1\n";
    }

    Node shader_body() {
        // An OpenGL driver drops the elements of a uniform that nothing reads, and piglit then fails to set them.
        std::vector<Node> declarations, start, hash{removable({"hash ^= table[id & 7u];\n"})};
        expressions_.variables = {{"id"}};
        const unsigned count = random_.among(
            {random_.between(2, 8), random_.between(8, 24), random_.between(8, 40), random_.between(24, 120)});
        const unsigned array_percent = random_.among({0U, 5U, 20U});
        for (unsigned i = 0; i < count; ++i) {
            Variable variable{format("v%u", i), random_.among({Kind::Uint, Kind::Uint, Kind::Uint, Kind::Float,
                                                               Kind::Float, Kind::Bool})};
            variable.width = variable.kind == Kind::Bool ? 1 : random_.between(1, 4);
            if (i < 24 && random_.percent(array_percent))
                variable.length = random_.among({2U, 3U, 4U, 5U, 8U, 13U});
            declare(variable, declarations, start, hash);
            expressions_.variables.push_back(variable);
            writable_.push_back(variable);
        }
        std::vector<Node> functions;
        for (unsigned left = random_.below(4); left > 0; --left) {
            in_function_ = true;
            statements_left_ = random_.between(3, 15);
            functions.push_back(removable({format("void f%u() {\n$}\n", function_count_), {block(1, 5)}}));
            ++function_count_;
        }
        in_function_ = false;
        std::vector<Node> work;
        for (statements_left_ = random_.among({5, 20, 40, 100}); statements_left_ > 0;)
            work.push_back(removable(random_.percent(12) ? convergent_statement() : statement(0)));
        return {"$$uvec4 work() {\n$$uvec4 hash = uvec4(id);\n$return hash;\n}\n",
                {sequence(declarations), sequence(functions), sequence(start), sequence(work), sequence(hash)}};
    }

    // Each variable starts at zero, so that the program stays defined without its first assignment.
    void declare(const Variable& variable, std::vector<Node>& declarations, std::vector<Node>& start,
                 std::vector<Node>& hash) {
        const std::string type = type_name(variable.kind, variable.width), zero = type + "(0)";
        const char* name = variable.name.c_str();
        const std::string zeros = "{" + join(std::vector(variable.length, zero), ", ") + "}";
        declarations.push_back(removable(
            {variable.length == 0 ? format("%s %s = %s;\n", type.c_str(), name, zero.c_str())
                                  : format("%s %s[%u] = %s;\n", type.c_str(), name, variable.length, zeros.c_str())}));
        for (unsigned i = 0; i < std::max(variable.length, 1U); ++i) {
            const std::string element = variable.length == 0 ? variable.name : format("%s[%u]", name, i);
            const std::string uint_type = type_name(Kind::Uint, variable.width);
            if (variable.kind == Kind::Uint && random_.percent(70))
                start.push_back(removable({element + format(" = (id + %uu) * 2654435761u + $;\n", random_.below(99)),
                                           {expressions_.uints(variable.width, 1)}}));
            else
                start.push_back(
                    removable({element + " = $;\n", {expressions_.of_kind(variable.kind, variable.width, 2)}}));
            const std::string lanes = expressions_.swizzle(4, variable.width, true);
            hash.push_back(removable(
                {format("hash%s = hash%s * 33u + %s(%s%s);\n", lanes.c_str(), lanes.c_str(), uint_type.c_str(),
                        element.c_str(), variable.kind == Kind::Float ? " + 255.0" : "")}));
        }
    }

    Node block(unsigned nesting, unsigned most_statements = 4) {
        const size_t variables = expressions_.variables.size();
        std::vector<Node> statements;
        for (unsigned left = random_.between(1, most_statements); left > 0; --left)
            statements.push_back(removable(statement(nesting)));
        expressions_.variables.resize(variables);
        return removable(sequence(std::move(statements)));
    }

    // A quarter of them are the same in all invocations, since those take other code.
    Node branch_condition() {
        expressions_.only_uniform = random_.percent(25);
        Node node = expressions_.condition(random_.below(3));
        expressions_.only_uniform = false;
        return node;
    }

    Node statement(unsigned nesting) {
        --statements_left_;
        if (statements_left_ > 0 && nesting < 5 && random_.percent(control_percent_)) {
            const uint32_t choice = random_.below(10);
            if (choice < 3 && loop_depth_ < 3)
                return loop(nesting);
            if (choice == 3)
                return selection(nesting);
            return choice < 7 ? Node{"if ($) {\n$}\n", {branch_condition(), block(nesting + 1)}}
                              : Node{"if ($) {\n$} else {\n$}\n",
                                     {branch_condition(), block(nesting + 1), block(nesting + 1)}};
        }
        const uint32_t choice = random_.below(100);
        if (choice < 20 && loop_depth_ > 0)
            return jump(random_.percent(50) ? "break" : "continue");
        if (choice >= 20 && choice < 28 && in_function_)
            return jump("return");
        if (choice == 28 && stage_ == Stage::Fragment && !derivatives_)
            return {"if ($ % 16u == id % 16u)\ndiscard;\n", {expressions_.uints(1, 1)}};
        if (choice >= 30 && choice < 36 && function_count_ > 0 && loop_depth_ < 2 && calls_left_ > 0) {
            --calls_left_;
            return {format("f%u();\n", random_.below(function_count_))};
        }
        if (choice >= 36 && choice < 42 && stage_ == Stage::Compute)
            return side_effect();
        if (choice >= 42 && choice < 50)
            return rotation();
        return assignment();
    }

    Node jump(const std::string& keyword) {
        return {"if ($) {\n$" + keyword + ";\n}\n", {branch_condition(), removable(assignment())}};
    }

    Node assignment() {
        const Variable variable = writable_[random_.below(writable_.size())];
        const unsigned width = random_.percent(50) ? variable.width : random_.between(1, variable.width);
        const char* operation = variable.kind == Kind::Uint ? random_.among({"=", "+=", "^=", "+="}) : "=";
        return {"$" + expressions_.swizzle(variable.width, width, true) + " " + operation + " $;\n",
                {expressions_.element(variable, 2),
                 expressions_.of_kind(variable.kind, width, random_.between(0, depth_))}};
    }

    // In a loop, this makes a cycle of copies on the back edge.
    Node rotation() {
        const Variable first = writable_[random_.below(writable_.size())];
        std::string last = first.length == 0 ? first.name : first.name + "[0]";
        std::string text = "{\n" + type_name(first.kind, first.width) + " held = " + last + ";\n";
        unsigned left = random_.between(1, 4);
        for (const Variable& other : writable_)
            if (left > 0 && other.kind == first.kind && other.width == first.width && other.length == 0 &&
                other.name != last) {
                text += last + " = " + other.name + expressions_.swizzle(other.width, other.width, true) + ";\n";
                last = other.name;
                --left;
            }
        return {text + last + " = held;\n}\n"};
    }

    Node side_effect() {
        constexpr const char* atomics[counter_count] = {"Add", "Max", "Xor", "Or"};
        const uint32_t choice = random_.below(counter_count + 2);
        if (choice >= counter_count)
            return {"results[id]" + expressions_.swizzle(4, choice - 2, true) + " = $;\n",
                    {expressions_.uints(choice - 2, 2)}};
        return {format("atomic%s(counters[%u], $);\n", atomics[choice], choice), {expressions_.uints(1, 2)}};
    }

    Node loop(unsigned nesting) {
        const std::string i = format("i%u", counters_++);
        const char* c = i.c_str();
        expressions_.only_uniform = random_.percent(30);
        const Node bound = random_.percent(30) ? Node{format("%uu", random_.between(1, 5))}
                                               : Node{"$ % 5u", {expressions_.uints(1, 1)}};
        expressions_.only_uniform = false;
        expressions_.variables.push_back({i});
        ++loop_depth_;
        const Node body = block(nesting + 1, 6);
        --loop_depth_;
        expressions_.variables.pop_back();
        switch (random_.below(4)) {
        case 0: return {format("{\nuint %s = 0u;\ndo {\n$} while (++%s < $);\n}\n", c, c), {body, bound}};
        case 1: return {format("for (uint %s = 0u;;) {\nif (%s++ >= $)\nbreak;\n$}\n", c, c), {bound, body}};
        default: return {format("for (uint %s = 0u; %s < $; ++%s) {\n$}\n", c, c, c), {bound, body}};
        }
    }

    Node selection(unsigned nesting) {
        const unsigned cases = random_.between(2, 5), default_case = random_.below(cases + 1);
        Node node{format("switch ($ %% %uu) {\n", cases + 1), {expressions_.uints(1, 1)}};
        for (unsigned i = 0; i < cases; ++i) {
            node.text += (i == default_case ? "default:" : format("case %uu:", i)) + " {\n$}\n" +
                         (random_.percent(70) ? "break;\n" : "");
            node.children.push_back(block(nesting + 1, 2));
        }
        node.text += "}\n";
        return node;
    }

    // One that all invocations must reach together.
    Node convergent_statement() {
        const Variable variable = writable_[random_.below(writable_.size())];
        const std::string type = type_name(variable.kind, variable.width);
        if (variable.kind != Kind::Uint || (stage_ != Stage::Compute && !derivatives_))
            return statement(0);
        --statements_left_;
        const Node target = expressions_.element(variable, 1);
        if (stage_ == Stage::Compute)
            return {format("exchange[gl_LocalInvocationIndex] = $;\nbarrier();\n$ += exchange[$ %% %uu];\nbarrier();\n",
                           local_size_),
                    {expressions_.uints(1, 2), target, expressions_.uints(1, 1)}};
        if (random_.percent(30))
            return {"$ += uint(texture(quarters, vec2($ & 7u, $ & 7u) / 8.0 + 0.0625).g * 7.0 + 0.5);\n",
                    {target, expressions_.uints(1, 1), expressions_.uints(1, 1)}};
        // The operand has a statement of its own, so that no ?: in it can enclose the derivative.
        return {format("{\n%s operand = $;\n$ += %s(%s(operand) + 4096.0);\n}\n",
                       type_name(Kind::Float, variable.width).c_str(), type.c_str(),
                       random_.among({"dFdxFine", "dFdyFine"})),
                {expressions_.floats(variable.width, 2, 1023), target}};
    }

    Random random_;
    Expressions expressions_;
    Stage stage_;
    unsigned depth_;
    unsigned control_percent_;
    unsigned local_size_;
    bool derivatives_; // which exclude discards
    bool table_in_block_; // not both: piglit cannot set a loose array's elements in a program that has a block

    std::vector<Variable> writable_;
    int statements_left_ = 0;
    unsigned calls_left_ = 6;
    unsigned function_count_ = 0;
    unsigned counters_ = 0;
    unsigned loop_depth_ = 0;
    bool in_function_ = false;
};

} // namespace

std::string Program::text(const Node& shrunk_tree, std::span<const uint32_t> expected) const {
    std::string out = render(shrunk_tree);
    const auto word = [&](size_t i) { return expected.empty() ? 0 : expected[i]; };
    for (uint32_t i = 0; i < buffer_words; ++i)
        append_format(out, "probe ssbo uint 0 %u == %u\n", 4 * i, word(i));
    const double step = 1.0 / window_side;
    for (unsigned y = 0, i = 0; y < window_side && buffer_words == 0; ++y)
        for (unsigned x = 0; x < window_side; ++x, i += 4)
            append_format(out, "relative probe rect rgba int (%g, %g, %g, %g) (%d, %d, %d, %d)\n", x * step, y * step,
                          step, step, int32_t(word(i)), int32_t(word(i + 1)), int32_t(word(i + 2)),
                          int32_t(word(i + 3)));
    return out;
}

Program generate(uint64_t seed, Stage stage) {
    return Generator(seed, stage).generate();
}

} // namespace tepui::fuzz
