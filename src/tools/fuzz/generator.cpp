// A program is a set of global variables, functions that change them, and a final hash of them, which keeps them all
// live. Every loop has a counter that nothing else writes. Invocations meet only through commutative atomics whose
// results are unused, and through barriers and derivatives in uniform control flow.
#include "tools/fuzz/generator.h"

#include <algorithm>

#include "tools/fuzz/resources.h"
#include "tools/fuzz/special_floats.h"
#include "tools/fuzz/texels.h"
#include "util/text.h"

namespace tepui::fuzz {

namespace {

constexpr uint8_t statement_sort = 6;

// Of a uint `operand`, and of any uint $. No result depends on the size of a subgroup, which is at least 16.
constexpr const char* subgroup_expressions[] = {
    "subgroupShuffleXor(operand, $ & 15u)",
    "subgroupShuffle(operand, gl_SubgroupInvocationID & ~15u | $ & 15u)",
    "subgroupQuadSwapDiagonal(operand) + subgroupQuadBroadcast($, 2u)",
};
// These also hold where only some lanes are active.
constexpr const char* divergent_subgroup_expressions[] = {
    "subgroupClusteredAdd(operand, 16u) + $",
    "subgroupClusteredMax(operand, 4u) ^ subgroupClusteredXor($, 8u)",
    "subgroupInclusiveAdd(operand) - subgroupExclusiveAdd(operand) + $",
    "(subgroupBallot(operand > $)[gl_SubgroupInvocationID / 32u] >> (gl_SubgroupInvocationID & 16u) & 0xffffu)",
    "uint(subgroupAll(subgroupMin(operand) <= operand)) + subgroupBroadcastFirst(table[1].x) + $",
};

// What the expressions of the same names call: extended arithmetic, composites, and parameters that are written.
constexpr const char* helper_functions[] = {
    "uint carries(uint a, uint b) {\nuint high, low, carry, borrow;\nint top, bottom;\n"
    "umulExtended(a, b, high, low);\nimulExtended(int(a), int(b), top, bottom);\n"
    "low = uaddCarry(low, a, carry);\nhigh = usubBorrow(high, b, borrow);\n"
    "return high + low + carry * 5u + borrow * 9u + uint(top);\n}\n",
    "struct Record { uvec2 pair; uint words[3]; };\nuint records(uint a, uint b) {\n"
    "Record both[2] = Record[](Record(uvec2(a, b), uint[](1u, a, ~b)), Record(uvec2(7u), uint[](b, 2u, a + b)));\n"
    "both[a & 1u].words[b % 3u] += a;\nRecord copy = both[b >> 1 & 1u];\ncopy.pair[a >> 2 & 1u] ^= b;\n"
    "return copy.words[a % 3u] + copy.pair.x + uint(copy == both[0]);\n}\n",
    "uint search(uint a, inout uint sum, out uint turns) {\nfor (turns = 0u; turns < 3u; ++turns) {\n"
    "if ((a >> turns & 3u) == 0u) return a;\nsum += a;\n}\nreturn ~sum;\n}\n"
    "uint searches(uint a, uint b) {\nuint turns;\na = search(a, b, turns);\nreturn a + b * turns;\n}\n",
    ("uint matrices(uint a, uint b) {\nmat2x3 m = mat2x3(a & 15u, b & 7u, 2, a >> 28, -1, b >> 29);\n"
     "m[a & 1u][b % 3u] += 3.0;\nreturn uint((transpose(m) * m * vec2(1, b & 3u))[a >> 1 & 1u] + 4096.0);\n}\n"),
};

// For each type, narrow() gives a value as mediump, and wide() as highp.
std::vector<std::string> precision_functions() {
    std::vector<std::string> functions;
    for (const char* prefix : {"", "i", "u"})
        for (unsigned width = 1; width <= 4; ++width) {
            const std::string type = vector_type(prefix, width);
            functions.push_back(fmt::format("mediump {0} narrow({0} x) {{ return x; }}\n", type));
            functions.push_back(fmt::format("{0} wide({0} x) {{ return x; }}\n", type));
        }
    return functions;
}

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
    Generator(uint64_t seed, Stage stage, const Omissions& without)
        : random_(seed), expressions_(random_), frame_(random_, stage, without), depth_(random_.between(1, 4)),
          control_percent_(random_.among({0U, 10U, 25U, 40U})), has_precise_(random_.percent(20)), wide_random_(~seed) {
    }

    Program generate() {
        if (!frame_.without.resources)
            choose_resources();
        if (!frame_.es)
            choose_wide_values();
        expressions_.lookups = frame_.lookups(random_);
        expressions_.lookups.insert(expressions_.lookups.end(), resources_.lookups.begin(), resources_.lookups.end());
        expressions_.sized_types = frame_.sized_types;
        expressions_.int64 = frame_.int64;
        expressions_.mediump = frame_.es;
        expressions_.special_floats = !frame_.without.nans && random_.percent(25);
        expressions_.helpers = random_.percent(30);
        return {{frame_.text(random_, resources_.commands), {shader_body()}},
                frame_.buffer_words(),
                frame_.stage != Stage::Compute};
    }

private:
    // The frame has the units below 5. GLSL ES has too few kinds of image to be worth their rules.
    void choose_resources() {
        for (unsigned left = random_.among({0U, 0U, 0U, 1U, 1U, 2U}); left > 0; --left)
            add_texture(random_, frame_, 7 + left, resources_);
        if (!frame_.side_effects)
            return;
        for (unsigned left = frame_.es ? 0 : random_.among({0U, 0U, 0U, 1U, 1U, 2U}); left > 0; --left)
            add_image(random_, frame_, 4 + left, resources_);
        if (random_.percent(30))
            add_aliased_buffers(random_, frame_, resources_);
    }

    void choose_wide_values() {
        const bool wants_doubles = wide_random_.percent(15), wants_atomics = wide_random_.percent(15);
        if (wants_doubles && !frame_.without.doubles)
            add_doubles(resources_);
        if (wants_atomics && !frame_.without.wide_atomics && !frame_.without.resources && frame_.side_effects)
            add_wide_atomics(frame_, resources_);
    }

    std::vector<Node> fixed_declarations() const {
        std::vector<std::string> texts = frame_.es ? precision_functions() : std::vector<std::string>{};
        texts.emplace_back("uvec4 tally = uvec4(0);\n");
        if (expressions_.helpers)
            texts.insert(texts.end(), std::begin(helper_functions), std::end(helper_functions));
        if (expressions_.special_floats)
            texts.insert(texts.end(), special_float_functions().begin(), special_float_functions().end());
        texts.insert(texts.end(), resources_.declarations.begin(), resources_.declarations.end());
        std::vector<Node> nodes;
        nodes.reserve(texts.size());
        for (std::string& text : texts)
            nodes.push_back(removable({std::move(text)}));
        return nodes;
    }

    Node shader_body() {
        // An OpenGL driver drops the elements of a uniform that nothing reads, and piglit then fails to set them.
        std::vector<Node> declarations = fixed_declarations(), start,
                          hash{removable({"hash ^= table[id & 7u] + tally;\n"})};
        for (const std::string& lookup : resources_.final_lookups)
            hash.push_back(removable({"hash = hash * 33u + " + lookup + ";\n"}));
        expressions_.variables = {{"id"}};
        const bool is_small = frame_.without.size;
        const unsigned count = is_small ? random_.between(2, 8)
                                        : random_.among({random_.between(2, 8), random_.between(8, 24),
                                                         random_.between(8, 40), random_.between(24, 120)});
        const unsigned array_percent = random_.among({0U, 5U, 20U});
        for (unsigned i = 0; i < count; ++i) {
            Variable variable{fmt::format("v{}", i), random_.among({Kind::Uint, Kind::Uint, Kind::Uint, Kind::Float,
                                                                    Kind::Float, Kind::Bool})};
            variable.width = variable.kind == Kind::Bool ? 1 : random_.between(1, 4);
            if (variable.kind != Kind::Bool && frame_.sized_types && random_.percent(40))
                variable.bits = variable.kind == Kind::Float ? 16 : random_.among({8U, 16U, 64U});
            else if (variable.kind == Kind::Uint && frame_.int64 && random_.percent(20))
                variable.bits = 64;
            variable.mediump = variable.kind == Kind::Float && frame_.es && random_.percent(70);
            if (i < 24 && random_.percent(array_percent))
                variable.length = random_.among({2U, 3U, 4U, 5U, 8U, 13U});
            declare(variable, declarations, start, hash);
            expressions_.variables.push_back(variable);
            writable_.push_back(variable);
        }
        std::vector<Node> functions;
        for (unsigned left = random_.below(is_small ? 2 : 4); left > 0; --left) {
            in_function_ = true;
            statements_left_ = random_.between(3, 15);
            functions.push_back(removable({fmt::format("void f{}() {{\n$}}\n", function_count_), {block(1, 5)}}));
            ++function_count_;
        }
        in_function_ = false;
        std::vector<Node> work;
        for (statements_left_ = is_small ? 8 : random_.among({5, 20, 40, 100}); statements_left_ > 0;)
            work.push_back(removable(random_.percent(resources_.quad_lookups.empty() ? 12 : 25) ? convergent_statement()
                                                                                                : statement(0)));
        return {"$$uvec4 work() {\n$$uvec4 hash = uvec4(id);\n$return hash;\n}\n",
                {sequence(declarations), sequence(functions), sequence(start), sequence(work), sequence(hash)}};
    }

    // Each variable starts at zero, so that the program stays defined without its first assignment.
    void declare(const Variable& variable, std::vector<Node>& declarations, std::vector<Node>& start,
                 std::vector<Node>& hash) {
        const std::string type = (variable.mediump ? "mediump " : "") + variable.type(), zero = variable.type() + "(0)";
        const std::string& name = variable.name;
        const std::string zeros = variable.type() + "[](" + join(std::vector(variable.length, zero), ", ") + ")";
        declarations.push_back(
            removable({variable.length == 0 ? fmt::format("{} {} = {};\n", type, name, zero)
                                            : fmt::format("{} {}[{}] = {};\n", type, name, variable.length, zeros)}));
        for (unsigned i = 0; i < std::max(variable.length, 1U); ++i) {
            const std::string element = variable.length == 0 ? variable.name : fmt::format("{}[{}]", name, i);
            const std::string uint_type = type_name(Kind::Uint, variable.width);
            if (variable.kind == Kind::Uint && variable.bits == 32 && random_.percent(70))
                start.push_back(
                    removable({element + fmt::format(" = (id + {}u) * 2654435761u + $;\n", random_.below(99)),
                               {expressions_.uints(variable.width, 1)}}));
            else
                start.push_back(
                    removable({element + " = $;\n", {expressions_.value_for(variable, variable.width, 2)}}));
            const std::string lanes = expressions_.swizzle(4, variable.width, true);
            const std::string value = variable.bits == 64 ? fmt::format("{0} ^ {0} >> 32", element)
                                                          : variable.widened(element, variable.width);
            hash.push_back(removable({fmt::format("hash{} = hash{} * 33u + {}({}{});\n", lanes, lanes, uint_type, value,
                                                  variable.kind == Kind::Float ? " + 255.0" : "")}));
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
        if (choice >= 28 && choice < 30 && frame_.stage == Stage::Fragment && !frame_.derivatives)
            return {"if ($ % 16u == id % 16u) discard;\n", {expressions_.uints(1, 1)}};
        if (choice >= 30 && choice < 36 && function_count_ > 0 && loop_depth_ < 2 && calls_left_ > 0) {
            --calls_left_;
            return {fmt::format("f{}();\n", random_.below(function_count_))};
        }
        if (choice >= 36 && choice < 42 && frame_.side_effects)
            return side_effect();
        if (choice >= 42 && choice < 50)
            return rotation();
        if (choice >= 50 && choice < 62 && has_precise_)
            return precise_statement();
        if (choice >= 62 && choice < 74 && expressions_.special_floats)
            return special_statement();
        if (choice >= 74 && choice < 88 && !resources_.statements.empty())
            return expressions_.with_operands(random_.pick(resources_.statements), 2);
        if (choice >= 88 && choice < 96 && !resources_.lookups.empty())
            return tallied(random_.pick(resources_.lookups));
        return assignment();
    }

    Node tallied(const std::string& lookup) {
        return expressions_.with_operands("tally = tally * 3u + " + lookup + ";\n", 2);
    }

    Node special_statement() {
        const unsigned width = random_.among({1U, 1U, 2U, 4U});
        return special_float_statement(random_, expressions_, {"tally" + expressions_.swizzle(4, width, true)}, width);
    }

    Node jump(const std::string& keyword) {
        return {"if ($) {\n$" + keyword + ";\n}\n", {branch_condition(), removable(assignment())}};
    }

    Node assignment() {
        const Variable variable = random_.pick(writable_);
        const unsigned width = random_.percent(50) ? variable.width : random_.between(1, variable.width);
        if (width == 1 && variable.width > 1 && random_.percent(15))
            return {fmt::format("$[$ % {}u] = $;\n", variable.width),
                    {expressions_.element(variable, 2), expressions_.uints(1, 1),
                     expressions_.value_for(variable, 1, random_.between(0, depth_))}};
        const char* operation = variable.kind == Kind::Uint ? random_.among({"=", "+=", "^=", "+="}) : "=";
        return {
            "$" + expressions_.swizzle(variable.width, width, true) + " " + operation + " $;\n",
            {expressions_.element(variable, 2), expressions_.value_for(variable, width, random_.between(0, depth_))}};
    }

    Node precise_statement() {
        const Variable variable = random_.pick(writable_);
        if (variable.kind != Kind::Uint || variable.bits != 32)
            return assignment();
        return {
            fmt::format("{{\nprecise {} rounded = $;\n$ += floatBitsToUint(rounded) & 0x7fffffffu;\n}}\n",
                        type_name(Kind::Float, variable.width)),
            {expressions_.rounded_floats(variable.width, random_.between(1, 3)), expressions_.element(variable, 1)}};
    }

    // In a loop, this makes a cycle of copies on the back edge.
    Node rotation() {
        const Variable first = random_.pick(writable_);
        std::string last = first.length == 0 ? first.name : first.name + "[0]";
        std::string text = "{\n" + first.type() + " held = " + last + ";\n";
        unsigned left = random_.between(1, 4);
        for (const Variable& other : writable_)
            if (left > 0 && other.type() == first.type() && other.length == 0 && other.name != last) {
                text += last + " = " + other.name + expressions_.swizzle(other.width, other.width, true) + ";\n";
                last = other.name;
                --left;
            }
        return {text + last + " = held;\n}\n"};
    }

    Node side_effect() {
        constexpr const char* atomics[counter_count] = {"Add", "Max", "Xor", "Or"};
        if (random_.percent(25))
            return {random_.percent(50)
                        ? "imageStore(cells, ivec2(id & 15u, id >> 4), ivec4($));\n"
                        : "results[id].x += uint(imageAtomicAdd(cells, ivec2(id & 15u, id >> 4), int($)));\n",
                    {expressions_.uints(1, 2)}};
        const uint32_t choice = random_.below(counter_count + 2);
        if (choice >= counter_count)
            return {"results[id]" + expressions_.swizzle(4, choice - 2, true) + " = $;\n",
                    {expressions_.uints(choice - 2, 2)}};
        return {fmt::format("atomic{}(counters[{}], $);\n", atomics[choice], choice), {expressions_.uints(1, 2)}};
    }

    Node loop(unsigned nesting) {
        const std::string i = fmt::format("i{}", counters_++);
        expressions_.only_uniform = random_.percent(30);
        const Node bound = random_.percent(30) ? Node{fmt::format("{}u", random_.between(1, 5))}
                                               : Node{"$ % 5u", {expressions_.uints(1, 1)}};
        expressions_.only_uniform = false;
        expressions_.variables.push_back({i});
        ++loop_depth_;
        const Node body = block(nesting + 1, 6);
        --loop_depth_;
        expressions_.variables.pop_back();
        switch (random_.below(4)) {
        case 0: return {fmt::format("{{\nuint {0} = 0u;\ndo {{\n$}} while (++{0} < $);\n}}\n", i), {body, bound}};
        case 1: return {fmt::format("for (uint {0} = 0u;;) {{\nif ({0}++ >= $) break;\n$}}\n", i), {bound, body}};
        default: return {fmt::format("for (uint {0} = 0u; {0} < $; ++{0}) {{\n$}}\n", i), {bound, body}};
        }
    }

    Node selection(unsigned nesting) {
        const unsigned cases = random_.between(2, 5), default_case = random_.below(cases + 1);
        Node node{fmt::format("switch ($ % {}u) {{\n", cases + 1), {expressions_.uints(1, 1)}};
        for (unsigned i = 0; i < cases; ++i) {
            node.text += (i == default_case ? "default:" : fmt::format("case {}u:", i)) + " {\n$}\n" +
                         (random_.percent(70) ? "break;\n" : "");
            node.children.push_back(block(nesting + 1, 2));
        }
        node.text += "}\n";
        return node;
    }

    Node subgroup_statement(const Node& target) {
        const bool divergent = random_.percent(50);
        const char* expression = divergent || random_.percent(50) ? random_.pick(divergent_subgroup_expressions)
                                                                  : random_.pick(subgroup_expressions);
        return {fmt::format("if ($) {{\nuint operand = $;\n$ += {};\n}}\n", expression),
                {divergent ? expressions_.condition(1) : Node{"true"}, expressions_.uints(1, 2), target,
                 expressions_.uints(1, 0)}};
    }

    // One that all invocations must reach together.
    Node convergent_statement() {
        if (!resources_.quad_lookups.empty() && random_.percent(60))
            return tallied(random_.pick(resources_.quad_lookups));
        const Variable variable = random_.pick(writable_);
        const std::string type = type_name(variable.kind, variable.width);
        if (variable.kind != Kind::Uint || variable.bits != 32 ||
            (frame_.stage != Stage::Compute && !frame_.derivatives))
            return statement(0);
        --statements_left_;
        if (random_.percent(20))
            return {fmt::format(fmt::runtime(random_.percent(50)
                                                 ? "for (uint lap = table[{}].z % 3u; lap > 0u; --lap) {{\n$$}}\n"
                                                 : "if (table[{}].z > 2u) {{\n$$}}\n"),
                                random_.below(8)),
                    {block(3, 2), removable(convergent_statement())}};
        const Node target = expressions_.element(variable, 1);
        if (frame_.subgroups)
            return subgroup_statement(target);
        if (frame_.stage == Stage::Compute && random_.percent(30))
            return {fmt::format(
                        "exchange[gl_LocalInvocationIndex] = id;\nbarrier();\nif ($) atomic{}(exchange[$ % {}u], $);\n"
                        "barrier();\n$ += exchange[gl_LocalInvocationIndex];\nbarrier();\n",
                        random_.among({"Add", "Min", "Max", "And", "Xor"}), frame_.local_size),
                    {expressions_.condition(1), expressions_.uints(1, 1), expressions_.uints(1, 2), target}};
        if (frame_.stage == Stage::Compute)
            return {
                fmt::format("exchange[gl_LocalInvocationIndex] = $;\nbarrier();\n$ += exchange[$ % {}u];\nbarrier();\n",
                            frame_.local_size),
                {expressions_.uints(1, 2), target, expressions_.uints(1, 1)}};
        // GLSL ES has no fine derivatives.
        if (frame_.es || random_.percent(30))
            return {"$ += uint(texture(quarters, vec2($ & 7u, $ & 7u) / 8.0 + 0.0625).g * 7.0 + 0.5);\n",
                    {target, expressions_.uints(1, 1), expressions_.uints(1, 1)}};
        // The operand has a statement of its own, so that no ?: in it can enclose the derivative.
        return {fmt::format("{{\n{} operand = $;\n$ += {}({}(operand) + 4096.0);\n}}\n",
                            type_name(Kind::Float, variable.width), type, random_.among({"dFdxFine", "dFdyFine"})),
                {expressions_.floats(variable.width, 2, 1023), target}};
    }

    Random random_;
    Expressions expressions_;
    Frame frame_;
    Resources resources_;
    unsigned depth_;
    unsigned control_percent_;
    bool has_precise_; // in few programs, since it spreads to all that an operand depends on
    Random wide_random_; // apart, so that a target without these features gets the same other programs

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
        append_format(out, "probe ssbo uint 0 {} == {}\n", 4 * i, word(i));
    const double step = 1.0 / window_side;
    for (unsigned y = 0, i = buffer_words; y < window_side && draws; ++y)
        for (unsigned x = 0; x < window_side; ++x, i += 4)
            append_format(out, "relative probe rect rgba int ({:g}, {:g}, {:g}, {:g}) ({}, {}, {}, {})\n", x * step,
                          y * step, step, step, int32_t(word(i)), int32_t(word(i + 1)), int32_t(word(i + 2)),
                          int32_t(word(i + 3)));
    return out;
}

Program generate(uint64_t seed, Stage stage, const Omissions& without) {
    return Generator(seed, stage, without).generate();
}

Program subgroup_size_probe() {
    return {{"[require]\nGLSL >= 4.50\n[compute shader]\n#extension GL_KHR_shader_subgroup_basic : require\n"
             "layout(local_size_x = 16) in;\nlayout(std430, binding = 0) buffer Results { uint lanes; };\n"
             "void main() { atomicMax(lanes, min(gl_SubgroupSize, 16u)); }\n[test]\nssbo 0 4\ncompute 1 1 1\n"},
            1};
}

} // namespace tepui::fuzz
