// A name stands for registers, which are GLSL expressions. Only an array that an address register indexes needs a GLSL
// array, and not even that if it is one range of parameters.
#include "compiler/arb/names.h"

#include "compiler/arb/arb.h"
#include "util/text.h"

namespace tepui::arb {

std::string Names::declarations() const {
    std::string text;
    for (const auto& [name, size] : parameter_counts_)
        append_format(text, "uniform vec4 {}[{}]; ", name, size);
    for (const uint32_t index : attributes_)
        append_format(text, "layout(location = {0}) in vec4 attrib{0}; ", index);
    return text;
}

std::string Names::new_variable(const char* value) {
    std::string name = fmt::format("v{}", variable_count_++);
    append_format(locals_, "vec4 {} = {}; ", name, value);
    return name;
}

void Names::declare(const std::string& name, Symbol symbol) {
    if (!rows_.emplace(name, symbols_.size()).second)
        in_.refuse(fmt::format("'{}' is declared twice", name));
    symbols_.push_back(std::move(symbol));
}

size_t Names::read_declared_name() {
    const std::string name = in_.take_name();
    const auto found = rows_.find(name);
    if (found == rows_.end())
        in_.refuse(fmt::format("'{}' is not declared", name));
    return found->second;
}

void Names::read_variables(Kind kind) {
    do
        declare(in_.take_name(), {{{kind, new_variable("vec4(0)")}}});
    while (in_.accept(","));
}

void Names::read_declaration(const std::string& keyword) {
    const std::string name = in_.take_name();
    if (keyword == "PARAM" && in_.accept("["))
        return declare(name, read_array());
    in_.expect("=");
    if (keyword == "ALIAS") {
        if (!rows_.emplace(name, read_declared_name()).second)
            in_.refuse(fmt::format("'{}' is declared twice", name));
        return;
    }
    const Register bound = read_one_binding();
    const bool is_attribute = bound.kind == Kind::Attribute || bound.kind == Kind::GenericAttribute;
    if (keyword != (bound.kind == Kind::Result ? "OUTPUT" : is_attribute ? "ATTRIB" : "PARAM"))
        in_.refuse(fmt::format("{} cannot name this binding", keyword));
    declare(name, {{bound}});
}

Names::Symbol Names::read_array() {
    const uint32_t size = in_.peek() == "]" ? 0 : in_.take_index(max_parameters + 1);
    for (const char* token : {"]", "=", "{"})
        in_.expect(token);
    Symbol array{.is_array = true};
    do {
        for (const Register& element : read_binding(in_, stage_)) {
            if (element.kind != Kind::Constant && !element.is_parameter())
                in_.refuse("an array holds only parameters");
            if (++array_elements_ > 4 * max_parameters || array.registers.size() == max_parameters)
                in_.refuse(fmt::format("an array holds at most {} parameters, and all arrays {}", max_parameters,
                                       4 * max_parameters),
                           ErrorKind::Limit);
            array.registers.push_back(element);
        }
    } while (in_.accept(","));
    in_.expect("}");
    if (size != 0 && size != array.registers.size())
        in_.refuse(fmt::format("the array has {} elements, and {} are given", size, array.registers.size()));
    return array;
}

Register Names::read_one_binding() {
    const std::vector<Register> registers = read_binding(in_, stage_);
    if (registers.size() != 1)
        in_.refuse("only an array can hold several parameters");
    return registers[0];
}

// Only what is read is declared, since a program may name more parameters than a chip has.
std::string Names::use_parameters(const Register& last) {
    std::string name = parameter_array(stage_, last.kind == Kind::Local);
    parameter_counts_[name] = std::max(parameter_counts_[name], last.index + 1);
    return name;
}

std::string Names::value_of(const Register& source) {
    if (source.kind == Kind::Result || source.kind == Kind::Address)
        in_.refuse("a result or an address register cannot be read");
    if (source.kind == Kind::GenericAttribute)
        return fmt::format("attrib{}", *attributes_.insert(source.index).first);
    return source.is_parameter() ? fmt::format("{}[{}]", use_parameters(source), source.index) : source.glsl;
}

// An index outside the array is undefined. Here it reads the nearest element.
Register Names::read_relative_element(Symbol& array) {
    const Register address = symbols_[read_declared_name()].registers[0];
    if (address.kind != Kind::Address)
        in_.refuse("only an address register can index an array");
    in_.expect(".");
    in_.expect("x");
    const float offset = in_.peek() == "]" ? 0 : in_.take_float();
    const std::vector<Register>& all = array.registers;
    const std::string index = fmt::format("clamp({}.x + {:.8e}, 0.0, {}.0)", address.glsl, offset, all.size() - 1);
    bool is_range = all[0].is_parameter();
    for (size_t i = 0; i < all.size() && is_range; ++i)
        is_range = all[i].kind == all[0].kind && all[i].index == all[0].index + i;
    if (is_range)
        return {Kind::Constant, fmt::format("{}[int({} + {}.0)]", use_parameters(all.back()), index, all[0].index)};
    if (array.table.empty()) {
        std::vector<std::string> values(all.size());
        for (size_t i = 0; i < all.size(); ++i)
            values[i] = value_of(all[i]);
        array.table = fmt::format("v{}", variable_count_++);
        append_format(locals_, "vec4 {0}[{1}] = vec4[{1}]({2}); ", array.table, all.size(), join(values, ", "));
    }
    return {Kind::Constant, fmt::format("{}[int({})]", array.table, index)};
}

Register Names::read_register() {
    if (at_binding(in_))
        return read_one_binding();
    Symbol& symbol = symbols_[read_declared_name()];
    if (!symbol.is_array)
        return symbol.registers[0];
    in_.expect("[");
    Register element =
        in_.at_number() ? symbol.registers[in_.take_index(symbol.registers.size())] : read_relative_element(symbol);
    in_.expect("]");
    return element;
}

} // namespace tepui::arb
