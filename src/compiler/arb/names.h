// The names that a program declares, and the GLSL variables, uniforms and attributes that its operands need.
#pragma once

#include <map>
#include <set>

#include "compiler/arb/bindings.h"

namespace tepui::arb {

class Names {
public:
    using Kind = Register::Kind;

    Names(Stage stage, Scanner& in) : stage_(stage), in_(in) {}

    // What follows TEMP or ADDRESS.
    void read_variables(Kind kind);
    // What follows ATTRIB, OUTPUT, PARAM or ALIAS.
    void read_declaration(const std::string& keyword);
    // An operand up to its swizzle: a binding, a name, or an element of an array.
    Register read_register();
    // The vec4 that an instruction reads from it.
    std::string value_of(const Register& source);
    // What nothing has written is undefined, but programs rely on a first `value`.
    std::string new_variable(const char* value);

    // GLSL for before main(), and for its start.
    std::string declarations() const;
    const std::string& locals() const { return locals_; }
    bool has_generic_attributes() const { return !attributes_.empty(); }

private:
    struct Symbol {
        std::vector<Register> registers;
        bool is_array = false;
        std::string table; // an array's GLSL name, once an address register has indexed it
    };

    void declare(const std::string& name, Symbol symbol);
    size_t read_declared_name();
    Symbol read_array();
    Register read_one_binding();
    Register read_relative_element(Symbol& array);
    std::string use_parameters(const Register& last);

    Stage stage_;
    Scanner& in_;
    std::string locals_;
    uint32_t variable_count_ = 0, array_elements_ = 0;
    std::vector<Symbol> symbols_;
    std::map<std::string, size_t> rows_; // of symbols_
    std::map<std::string, uint32_t> parameter_counts_; // by the uniform's name
    std::set<uint32_t> attributes_;
};

} // namespace tepui::arb
